//! Input past the limits, and ordinary files as people save them. `tests/hook` has the hook's own.

use std::fs;

use crate::{
    rig::{self, Tools},
    support::{self, assert_same},
};

/// Two GiB of address space and a minute of processor time. Each thread reserves some of the first.
const CAPPED: &str = "ulimit -v 2097152 -t 60; export RAYON_NUM_THREADS=2";

const READERS: [&str; 3] = ["oops-restore -f", "oops-snap --stdin", "oops-prune --drop"];

#[test]
fn directories_past_the_depth_limit_are_named_and_left_alone() {
    // The deepest path is longer than any that a system call takes.
    let down = |depth: usize, then: &str| {
        let step = "a-rather-long-name-of-a-directory/".repeat(10);
        format!("(for n in $(seq {}); do mkdir -p {step}; cd {step}; done; {then})", depth / 10)
    };
    let world = rig::world(&[down(250, "echo 1 > f"), down(300, "echo 1 > f")].join(";"));
    // A request begins on the main thread, whose stack is this small on Windows.
    let served = world.sh("ulimit -s 1024; echo {} | OOPS_DIR=~/other oops-snap --stdin");
    assert!(served.contains("nested too deeply"), "{served}");
    let ran = world.exits(0, &format!("{CAPPED}; oops-snap"));
    assert!(ran.stderr.contains("nested too deeply"), "{ran:?}");
    let restore = format!("{CAPPED}; oops-restore -f {} >/dev/null", rig::text(&ran.records()[0]["id"]));
    world.sh(&[&down(250, "echo 2 > f"), &down(300, "echo 2 > f"), &*restore].join(";"));
    assert_eq!(world.sh(&[down(250, "cat f"), down(300, "cat f")].join(";")), "1\n2\n");
    world.exits(4, &format!("rm -r ./*; {restore}"));
    assert_eq!(world.sh(&down(250, "cat f; rm -r ./*")), "1\n");
    world.sh(&format!("{CAPPED}; oops-list --files; oops-prune; oops-prune --check"));
}

#[test]
fn endless_or_bottomless_input_is_refused_under_a_cap_on_memory_and_time() {
    let world = rig::world("echo a > a; oops-snap");
    if world.run(CAPPED).stderr.contains("ulimit") {
        return support::skip("there is no cap on memory here");
    }
    let nested = r#"{ printf '{"type":"snapshot","paths":'; head -c 1000000 /dev/zero | tr '\0' '['; }"#;
    for reader in READERS {
        for (source, cause) in [("cat /dev/zero", "over 256 MiB"), (nested, "standard input is not")] {
            let ran = world.exits(1, &format!("{CAPPED}; {source} | {reader}"));
            assert!(ran.stderr.contains(cause), "{reader}: {ran:?}");
        }
    }
    assert_eq!(world.listed().len(), 1);
}

/// A text in the forms that editors and shells give it.
fn as_saved(text: &str) -> [Vec<u8>; 6] {
    let crlf = text.replace('\n', "\r\n");
    let utf16 = |unit: fn(u16) -> [u8; 2]| format!("\u{feff}{crlf}").encode_utf16().flat_map(unit).collect();
    [
        format!("\u{feff}{text}").into(),
        crlf.clone().into(),
        format!("\n\n{}\n\n", text.replace('\n', "\n\n")).into(),
        text.trim_end().into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ]
}

#[test]
fn an_oopsignore_counts_however_it_was_saved() {
    for bytes in as_saved("first\n# a comment\nlast/\n") {
        let world = rig::world("mkdir last; echo private | tee first last/f; echo 1 > a");
        fs::write(world.root.join(".oopsignore"), &bytes).unwrap();
        let id = world.snap();
        assert!(!world.store_holds("private"), "{}", bytes.escape_ascii());
        let script = format!("echo 2 | tee a first last/f > last/new; oops-restore -f {id} >&2; cat a first last/*");
        assert_eq!(world.sh(&format!("{{ {script}; }} | tail -4")), "1\n2\n2\n2\n");
    }
}

#[test]
fn records_are_read_however_they_were_saved() {
    let world = rig::world("echo 1 > a");
    let (record, saved) = (world.records("oops-snap -m 'd\u{e9}j\u{e0}'").remove(0), world.tree());
    let texts = [format!("{{\"type\":\"newer\"}}\n{record}\n"), format!("{record:#}\n")];
    for bytes in texts.iter().flat_map(|text| as_saved(text)) {
        world.sh("echo 2 > a");
        let ran = world.feed("oops-restore -f", &bytes);
        assert_eq!(ran.code, 0, "{}: {ran:?}", bytes.escape_ascii());
        assert_same(&world.tree(), &saved);
        assert!(world.feed("oops-prune --drop -n", &bytes).stdout.contains(&rig::text(&record["id"])));
    }
    for bytes in as_saved("{\n\"message\": \"d\u{e9}j\u{e0}\"\n}\n") {
        assert_eq!(world.feed("oops-snap --stdin", &bytes).records()[0]["message"], "d\u{e9}j\u{e0}");
    }
}

#[test]
fn what_is_not_a_record_is_refused_with_its_cause() {
    let world = rig::world("echo 1 > a; oops-snap; echo 2 > a");
    for source in ["oops-list --text", "oops-list | head -c 50", "oops-list | iconv -t UTF-16LE"] {
        for reader in READERS {
            assert!(world.exits(1, &format!("{source} | {reader}")).stderr.contains("standard input is not"));
        }
    }
    assert!(world.read("a").unwrap() == "2\n" && world.listed().len() == 1);
}
