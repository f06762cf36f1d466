//! Failing closed, and state that cannot be trusted.

use std::fs;

use crate::{rig::Rig, support};

suite!(both:
    no_place_for_state_means_no_run,
    sandboxes_never_overlap,
    damaged_state_is_refused_and_can_be_discarded,
    a_damaged_baseline_loses_nothing,
    clean_up_follows_no_link,
    a_set_up_that_was_killed_is_cleaned_up,
);

fn no_place_for_state_means_no_run(rig: &Rig) {
    for state in ["/dev/null/x", "relative", "$PWD/state"] {
        let ran = rig.exits(125, &format!("OOPS_DIR={state} run 'touch ran'"));
        assert!(ran.stderr.contains("OOPS_DIR") && ran.stderr.contains("was not run"), "{ran:?}");
    }
    assert_eq!(rig.sh("git status --porcelain --ignored"), "");
}

fn sandboxes_never_overlap(rig: &Rig) {
    rig.sh("run -C src 'rm api.py'");
    assert!(rig.exits(125, "run 'rm a'").stderr.contains("pending below"));
    assert!(rig.exits(0, "oops-run --commit").stderr.contains("There is one below"));
    let other = if rig.backend == "clone" { "overlay" } else { "clone" };
    rig.exits(125, &format!("oops-run --backend {other} -C src 'rm ../a'"));
    rig.sh("test -e a");
}

fn damaged_state_is_refused_and_can_be_discarded(rig: &Rig) {
    rig.sh("mkdir ../bystander; echo safe > ../bystander/file");
    let before = rig.world.tree();
    let damages: [fn(String) -> String; 4] = [
        |_| String::new(),
        |text| text[..text.len() / 2].into(),
        |text| text.replace("/work/app", "/work/bystander"),
        |text| text.replace(r#""version":1"#, r#""version":99"#),
    ];
    for damage in damages {
        rig.sh("run 'rm -r src; touch file'");
        let state = rig.store().join("sandbox.json");
        fs::write(&state, damage(fs::read_to_string(&state).unwrap())).unwrap();
        assert!(rig.exits(1, "oops-run --commit").stderr.contains("--discard"));
        rig.exits(125, "run true");
        assert!(rig.sh("oops-run --status").contains("damaged"));
        rig.sh("oops-run --discard -C ../bystander; oops-run --discard");
        rig.world.expect(&before);
        assert_eq!(rig.sh("ls ../bystander; cat ../bystander/file"), "file\nsafe\n");
        rig.expect_no_sandbox();
    }
}

fn a_damaged_baseline_loses_nothing(rig: &Rig) {
    rig.sh("run 'echo x > a; rm -r src; sleep 0.02'");
    fs::write(rig.store().join("baseline.json"), "[[\"../b\",").unwrap();
    assert_eq!(rig.porcelain(), "M a\nD src/\n");
    let ran = rig.run("echo mine > a; oops-run --commit");
    assert_eq!((ran.code, rig.world.read("a").unwrap()), (if rig.backend == "clone" { 0 } else { 3 }, "mine\n".into()));
}

fn clean_up_follows_no_link(rig: &Rig) {
    rig.sh("mkdir -p ../bystander/clone; echo safe > ../bystander/clone/file; run 'ln -s ../bystander link'");
    let bystander = rig.world.root.with_file_name("bystander");
    let before = support::tree(&bystander);
    rig.sh(&format!(
        "cd '{}'; mkdir a.1.trash; for link in a.1.trash/away a.1.trash/clone b.1.trash; do ln -s '{}' $link; done",
        rig.sandboxes().display(),
        bystander.display()
    ));
    rig.sh("oops-run --discard");
    rig.expect_no_sandbox();
    support::assert_same(&support::tree(&bystander), &before);
}

fn a_set_up_that_was_killed_is_cleaned_up(rig: &Rig) {
    rig.sh("run true");
    fs::remove_file(rig.store().join("sandbox.json")).unwrap();
    rig.sh("oops-run --clean");
    rig.expect_no_sandbox();
}
