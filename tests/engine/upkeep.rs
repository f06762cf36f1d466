//! Retention, disk space, forgetting and importing.

use crate::*;

fn fill(world: &World, count: u32, file: &str) {
    world.sh(&format!("for n in $(seq {count}); do head -c 1100000 /dev/urandom > {file}; oops-snap -q -m s$n; done"));
}

fn messages(world: &World) -> Vec<String> {
    field(&world.records("oops-list --trigger manual,prompt"), "message")
}

fn megabytes(world: &World) -> f64 {
    world.records("oops-list --projects").iter().map(|status| status["bytes"].as_f64().unwrap() / 1e6).sum()
}

fn is_sound(world: &World) {
    world.sh(&format!("oops-prune --check; git --git-dir='{}' fsck --strict", world.store().display()));
}

#[test]
fn retention_gives_space_back_as_its_dry_run_said() {
    let world = World::project("");
    fill(&world, 8, "blob");
    world.sh("oops-prune; oops-prune --pin $(oops-list --grep s1 | cut -d'\"' -f8)");
    let (flags, before) = ("--keep-last 2 --keep-within 0s", megabytes(&world));
    let said = world.records(&format!("oops-prune -n {flags}"));
    assert_eq!(
        (field(&said, "message"), megabytes(&world)),
        (["s2", "s3", "s4", "s5", "s6"].map(String::from).to_vec(), before)
    );
    assert_eq!(
        world.sh(&format!("cd /; env -i HOME=\"$HOME\" $(command -v oops-prune) --all-projects -q {flags} 2>&1")),
        ""
    );
    assert_eq!(messages(&world), ["s8", "s7", "s1"]);
    let freed = before - megabytes(&world);
    assert!(
        freed > 4.4 && (freed - said.last().unwrap()["freed"].as_f64().unwrap() / 1e6).abs() < 0.3,
        "{freed} {said:?}"
    );
    is_sound(&world);
}

#[test]
fn a_turn_keeps_its_meaning_when_its_neighbours_are_dropped() {
    let world = World::project("");
    let (one, two) = (world.agent("one"), world.agent("two"));
    one.prompt("outer");
    let call = one.begin("Bash", serde_json::json!({"command": "./script"}));
    two.prompt("inner");
    two.write("b", "theirs\n");
    two.stop();
    world.sh("rm a");
    one.end(call);
    one.stop();
    world.sh("oops-list --grep inner | oops-prune --drop");
    assert_eq!(messages(&world), ["outer"]);
    assert_eq!(plan(&world.records("oops undo -f --json")), ["create a"]);
}

#[test]
fn a_pin_must_be_taken_away_before_a_drop() {
    let world = World::project("");
    let id = snap(&world);
    world.sh(&format!("oops-prune --pin {id}"));
    assert!(world.exits(1, &format!("oops drop {id}")).stderr.contains("--unpin"));
    world.sh(&format!("oops-prune --unpin {id}; oops drop {id}; oops clean"));
    assert_eq!(world.records("oops-list --all").len(), 0);
    comes_back(&world, &["rm -r src"], UNDO);
}

#[test]
fn the_cap_takes_large_files_first_and_then_the_oldest_snapshots_of_the_largest_project() {
    let world = World::project("echo data > .gitignore");
    fill(&world, 4, "data");
    world.sh("oops-prune --max-size 3m");
    assert!(messages(&world).len() == 4 && megabytes(&world) < 3.2);

    world.sh(
        "mkdir ../other; cd ../other; for n in $(seq 12); do head -c 400000 /dev/urandom > blob; oops-snap -q; done",
    );
    assert!(world.exits(0, "oops-prune --all-projects --max-size 4m").stderr.contains("has dropped"));
    assert!(messages(&world).len() == 4 && megabytes(&world) < 4.3);
    assert!((4..8).contains(&world.records("oops-list -C ../other").len()));
    assert!(world.exits(0, "oops-prune --all-projects -q --max-size 1k").stderr.contains("over the cap"));
    is_sound(&world);
}

#[test]
fn the_hook_prunes_when_the_cap_is_passed() {
    let world = World::project("git config --global oops.maxStore 6m");
    let agent = world.agent("s");
    (0..12).for_each(|_| agent.turn("fill", &["head -c 1100000 /dev/urandom > blob"]));
    world.sh("for try in $(seq 600); do [ $(du -sk ~/.local/state/oops | cut -f1) -gt 8000 ] || exit 0; sleep 0.1; done 2> /dev/null; exit 1");
    comes_back(&world, &["rm blob"], UNDO);
}

#[test]
fn only_two_versions_of_a_large_local_file_stay() {
    let world = World::project(
        "echo db > .gitignore; for n in 1 2 3 4; do head -c 9000000 /dev/urandom > db; cp db ~/v$n; oops-snap -m s$n; done",
    );
    world.sh("oops-prune; rm db; oops-list --grep s3 | oops-restore -f; cmp db ~/v3; rm db");
    assert!(megabytes(&world) < 20.0 && messages(&world).len() == 4);
    assert!(world.exits(4, "oops-list --grep s2 | oops-restore -f").stderr.contains("pruned to save space"));
}

#[test]
fn small_objects_are_packed_and_a_large_pack_is_not_rewritten_for_little() {
    let world = World::project("for n in $(seq 200); do seq $n 900 > f$n; done; oops-snap");
    let listing = format!("cd '{}/objects'; find . -type f", world.store().display());
    let first = world.sh(&listing);
    let before = world.sh("for n in $(seq 9); do echo $n >> f1; oops-snap -q; done; cat f1");
    world.sh(&format!("touch '{}/oops/tmp/left'; oops-prune --keep-last 9 --keep-within 0s", world.store().display()));
    let after = world.sh(&listing);
    assert!(
        first.lines().all(|file| after.contains(file)) && after.lines().count() == first.lines().count() + 2,
        "{after}"
    );
    assert!(!world.store().join("oops/tmp/left").exists());
    assert_eq!(world.sh("rm f1; oops undo -f > /dev/null; cat f1"), before);
    is_sound(&world);
}

#[test]
fn forget_takes_the_bytes_out_and_keeps_the_ids() {
    let world = World::project(
        "mkdir d; echo hunter2 > d/leak; for n in $(seq 40); do echo $n > f$n; done; oops-snap -m one; echo 2 > a; oops-snap -m two; rm -r d",
    );
    let ids = field(&world.records("oops-list"), "id");
    world.sh("oops-prune --forget d/leak");
    assert!(!world.store_holds("hunter2"));
    assert_eq!(field(&world.records("oops-list"), "id"), ids);
    world.sh("echo mine > ~/x; mkdir d; cp ~/x d/leak; oops-list --grep one | oops-restore -f");
    assert_eq!(world.sh("cat a d/leak"), "a\nmine\n");
    is_sound(&world);
}

#[test]
fn a_project_goes_thirty_days_after_a_prune_has_missed_it() {
    let world = World::project(
        "oops-snap; mkdir ../pinned; cd ../pinned; oops-prune --pin $(oops-snap | cut -d'\"' -f8); cd ..; rm -rf app pinned",
    );
    if world.run("command -v faketime").code != 0 {
        return support::skip("there is no faketime");
    }
    let gone =
        |days: u32| world.records(&format!("faketime -f +{days}d oops-prune --all-projects -q; oops-list --projects"));
    // Nothing has run for months, as when the disk is seldom plugged in.
    assert_eq!(gone(100).iter().map(|status| status["gone"] == true).collect::<Vec<_>>(), [true, true]);
    assert_eq!(gone(129).len(), 2);
    assert!(field(&gone(131), "root").concat().ends_with("/pinned") && gone(131).len() == 1);
}

#[test]
fn other_tools_snapshots_are_imported_once_and_delete_nothing() {
    let world = World::project(
        r#"echo old > a; echo untracked > u; git stash -qu; sha=$(git rev-parse stash); git update-ref refs/claude-oops/abc1234 $sha; git stash drop -q
        mkdir .git/claude-oops; echo "{\"id\":\"abc1234\",\"stash_sha\":\"$sha\",\"trigger\":\"pre-bash\",\"message\":\"rm a\",\"timestamp\":1700000000}" > .git/claude-oops/index.jsonl
        git update-ref refs/claude-snapshots/one HEAD; echo mine > new; oops-snap -m own"#,
    );
    assert_eq!(field(&world.records("oops-snap --import"), "message"), ["rm a", "first"]);
    assert_eq!(world.sh("oops-snap --import"), "");
    let oldest = world.records("oops-list").pop().unwrap();
    assert_eq!((&oldest["time"], &oldest["changes"]["added"]), (&"2023-11-14T22:13:20.000Z".into(), &0.into()));
    assert_eq!(plan(&world.records("oops-list --grep 'rm a' | oops-restore -f")), ["overwrite a", "create u"]);
    is_sound(&world);
}

#[test]
fn a_log_that_has_been_revised_twice_is_not_taken_for_the_one_that_was_read() {
    let world = World::project("echo 1 > .env");
    let agent = world.agent("s");
    let store = oops_store::Store::locate(&world.home.join(".local/state/oops"), &world.root);
    for number in 2..6 {
        let read = oops_store::log::Log::read(&store).unwrap();
        agent.turn("set up", &[hidden(&world, &format!("echo {number} >> .env")); 2]);
        assert!(read.added(&store).is_err());
    }
}
