//! Large files, large histories, and the cap.

use crate::{
    hidden, snap,
    support::{self, WITHIN_A_MINUTE, World},
};

const MIB: u64 = 1 << 20;

fn stored(world: &World) -> u64 {
    support::size(&world.home.join(".local/state/oops/projects"))
}

/// Waits for what the hooks have left running.
fn settle(world: &World) {
    world.sh("sleep 0.3");
    for lock in [world.store().join("oops/catch-up.lock"), world.home.join(".local/state/oops/prune.lock")] {
        if let Ok(file) = std::fs::File::open(lock) {
            file.lock().unwrap();
        }
    }
}

#[test]
fn each_version_of_a_large_file_costs_what_changed_and_stock_git_reads_it() {
    let world = World::project(
        "echo data > .gitignore; head -c 3145728 /dev/urandom > source; head -c 3145728 /dev/urandom > data",
    );
    let mut versions = Vec::new();
    for round in 0..5 {
        versions.push((snap(&world), world.tree()));
        world.sh(&format!("echo {round} >> source; printf changed | dd of=data bs=1 seek={round}00000 conv=notrunc"));
    }
    assert!(stored(&world) < 7 * MIB, "{}", stored(&world));
    let store = world.store();
    let git = format!("git --git-dir '{}'", store.display());
    world.sh(&format!("{git} fsck --strict; {git} gc -q; oops-prune; oops-prune --check"));
    assert!(stored(&world) < 7 * MIB, "{}", stored(&world));
    for (id, saved) in versions {
        world.sh(&format!("oops-restore -f --ignored {id}"));
        world.expect(&saved);
        let field =
            |name: &str| format!("$(jq -r 'select(.id == \"{id}\").{name}' '{}/oops/log.jsonl')", store.display());
        world.sh(&format!("set -e; {git} archive {} | tar -xO source | cmp - source", field("commit")));
        world.sh(&format!("{git} show {}:project/+data | cmp - data", field("side")));
    }
}

#[test]
fn a_prune_frees_the_versions_that_are_gone_and_forgetting_leaves_none() {
    let world = World::project("head -c 4194304 /dev/urandom > big");
    for round in 0..4 {
        snap(&world);
        world.sh(&format!("head -c 614400 /dev/urandom | dd of=big bs=1048576 seek={round} conv=notrunc"));
    }
    let (id, saved) = (snap(&world), world.tree());
    world.sh("oops-prune --keep-last 1 --keep-within 0s");
    assert!(stored(&world) < 9 * MIB / 2, "{}", stored(&world));
    world.sh(&format!("rm big; oops-restore -f {id}"));
    world.expect(&saved);
    world.sh("rm big; oops-prune --forget big; test -z \"$(ls ~/.local/state/oops/projects/*/oops/sketches)\"");
    assert!(stored(&world) < MIB / 2, "{}", stored(&world));
}

#[test]
fn an_edit_in_a_very_large_directory_does_not_cost_its_listing() {
    let world = World::project("mkdir d; cd d; seq -f '%0200.0f' 5000 | xargs touch");
    let (first, saved) = (snap(&world), world.tree());
    let objects = || support::size(&world.store().join("objects"));
    world.sh("echo 0 > d/new; oops-snap");
    let before = objects();
    world.sh("for n in 1 2 3; do echo $n > d/new; oops-snap; done");
    assert!(objects() - before < 100_000, "{}", objects() - before);
    world.sh(&format!("oops-prune --check; oops-restore -f {first}"));
    world.expect(&saved);
}

const GROWING: &str = "echo big > .gitignore; head -c 9437184 /dev/urandom > big";

/// A turn in which `big` has twice changed with no call at work.
fn with_a_busy_file(world: &World) -> crate::support::Agent<'_> {
    let agent = world.agent("s");
    agent.turn("good work", &["echo good > good"]);
    world.sh("echo 1 >> big");
    agent.prompt("task");
    world.sh("echo 2 >> big");
    agent
}

fn has_big(world: &World) -> bool {
    !world.sh("grep -v catch-up ~/.local/state/oops/projects/*/oops/log.jsonl | tail -1").contains(r#""busy":["big"]"#)
}

#[test]
fn a_busy_file_is_saved_at_a_turns_ends_and_for_calls_that_threaten_it() {
    let world = World::project(GROWING);
    let agent = with_a_busy_file(&world);
    for (command, is_saved) in [("touch x", false), ("rm x", true), ("./script", false), ("echo 3 >> big", true)] {
        world.sh("echo more >> big");
        let call = agent.begin("Bash", serde_json::json!({"command": command}));
        assert_eq!(has_big(&world), is_saved, "{command}");
        agent.end(call);
    }
    world.sh("echo more >> big");
    agent.stop();
    assert!(has_big(&world));
    assert_eq!(*agent.notices.borrow(), [""; 0]);
}

#[test]
fn the_background_saves_a_busy_file_without_ending_the_call() {
    let world = World::project(GROWING);
    let agent = with_a_busy_file(&world);

    let saved = world.tree();
    let call = agent.begin("Bash", serde_json::json!({"command": "./script"}));
    assert!(world.sh("cat ~/.local/state/oops/projects/*/oops/log.jsonl").contains("busy"));
    let wait = "until grep -q catch-up ~/.local/state/oops/projects/*/oops/log.jsonl; do sleep 0.1; done";
    world.sh(&format!("{WITHIN_A_MINUTE} sh -c '{wait}'; rm big a"));
    agent.end(call);
    agent.stop();
    world.sh("oops undo -f");
    world.expect(&saved);
}

#[test]
fn a_busy_file_that_a_script_destroys_comes_back_from_its_last_copy_with_its_age() {
    for (script, flag) in [("rm big", ""), (": > big", "--ignored")] {
        let world = World::project(GROWING);
        let agent = with_a_busy_file(&world);
        agent.bash(hidden(&world, script));
        agent.stop();
        let said = world.run(&format!("oops undo -f --text {flag}"));
        assert!(format!("{said:?}").contains("the last saved copy, from "), "{said:?}");
        assert_eq!(world.sh("tail -c 2 big; cat good"), "1\ngood\n");
    }
}

#[test]
fn a_busy_source_file_does_not_keep_undo_from_the_rest() {
    let world = World::project("head -c 9437184 /dev/urandom > big");
    let agent = with_a_busy_file(&world);
    agent.bash("rm a");
    agent.bash(hidden(&world, "echo 3 >> big; rm b"));
    agent.stop();
    let said = world.exits(0, "echo 4 >> big; oops undo -f --text");
    assert!(format!("{said:?}").contains("big (something else writes there too)"), "{said:?}");
    assert_eq!(world.sh("cat a b; tail -c 2 big"), "a\nb\n4\n");
}

#[test]
fn going_back_to_a_snapshot_that_lacks_a_busy_file_takes_the_copy_before_it() {
    let world = World::project(GROWING);
    with_a_busy_file(&world).bash("touch x");
    let said = world.run("rm big; oops-list --steps --grep touch | oops-restore -f --text");
    assert!(said.stdout.contains("the last saved copy, from "), "{said:?}");
    assert_eq!(world.sh("tail -c 2 big"), "1\n");
}

#[test]
fn a_file_that_never_stops_growing_is_saved_as_far_as_it_had_got() {
    let world = World::project("seq 2000000 > log");
    let grow =
        "python3 -c 'f = open(\"log\", \"ab\", 0)\nwhile True: f.write(b\"x\")' & trap 'kill $!' EXIT; sleep 0.3";
    world.sh(&format!("set -e; {grow}; oops-snap -m grown"));
    world.sh("set -e; oops-list --grep grown | oops-restore --into ../out; cmp -n $(wc -c < ../out/log) log ../out/log; grep -q x ../out/log");
}

#[test]
fn worktrees_share_history_packed_or_loose_and_each_stands_alone() {
    for pack in ["git gc -q", ":"] {
        let world = World::project(&format!(
            "for n in $(seq 40); do head -c 102400 /dev/urandom > h$n; done; git add -A; git commit -qm h
            git rm -q h*; git commit -qm r; {pack}; for n in 1 2 3; do git worktree add -q ../tree$n; done"
        ));
        world.sh("oops-snap; for n in 1 2 3; do oops-snap -C ../tree$n; done; oops-prune --all-projects");
        assert!(stored(&world) < 5 * MIB, "{pack}: {}", stored(&world));
        let counted: u64 = world.records("oops-list --projects").iter().filter_map(|one| one["bytes"].as_u64()).sum();
        assert!(counted < 7 * MIB, "{counted}");
        world.sh("oops-list --all | oops-prune --drop; oops-prune --all-projects --check");
    }
}

#[test]
fn a_repack_costs_what_is_new_in_it() {
    let world = World::project(
        "for n in $(seq 40); do head -c 102400 /dev/urandom > h$n; done; git add -A; git commit -qm h
        git rm -q h*; git commit -qm r; git gc -q",
    );
    let first = snap(&world);
    world.sh("for n in 1 2 3; do echo $n >> a; git commit -qam $n; git gc -q; oops-snap; done");
    assert!(stored(&world) < 5 * MIB, "{}", stored(&world));
    world.sh(&format!("set -e; oops-restore {first} --git --into ../out; git -C ../out fsck"));
}

#[test]
fn history_that_cannot_fit_is_said_once_and_stores_nothing() {
    for remote in [":", "git update-ref refs/remotes/origin/main HEAD"] {
        let world = World::project(&format!(
            "{remote}; git config oops.maxGit 1m; for n in $(seq 20); do head -c 102400 /dev/urandom > h$n; done
            git add -A; git commit -qm h; git rm -q h*; git commit -qm r"
        ));
        let agent = world.agent("s");
        agent.turn("work", &["echo 1 >> a; git commit -qam one", "echo 2 >> a; git commit -qam two"]);
        let notices = agent.notices.borrow();
        assert!(notices.len() == 1 && notices[0].contains("not protecting .git/objects"), "{notices:?}");
        assert!(stored(&world) < MIB / 2, "{}", stored(&world));
    }
}

#[test]
fn the_cap_takes_old_versions_from_the_largest_project_and_no_turn() {
    let world = World::project(
        "git config --global oops.maxStore 9m; echo precious > notes; head -c 2097152 /dev/urandom > big
        mkdir ../small; cd ../small; git init -q; echo 1 > f; oops-snap; echo 2 > f; oops-snap",
    );
    let start = world.tree();
    let agent = world.agent("s");
    agent.prompt("long task");
    agent.bash("rm notes");
    for _ in 0..10 {
        agent.bash(hidden(&world, "head -c 2097152 /dev/urandom > big"));
    }
    settle(&world);
    assert!(stored(&world) < 10 * MIB, "{}", stored(&world));
    agent.stop();
    world.sh("oops undo -f");
    world.expect(&start);
    assert_eq!(world.records("oops-list -C ../small").len(), 2);
    assert!(!agent.told("has dropped"), "{:?}", agent.notices);
}

#[test]
fn undo_says_that_the_version_it_needs_was_pruned() {
    let world = World::project("head -c 2097152 /dev/urandom > big");
    let agent = world.agent("s");
    agent.turn("first", &["head -c 2097152 /dev/urandom > big", "rm a"]);
    agent.turn("second", &["head -c 2097152 /dev/urandom > big"]);
    agent.turn("third", &["head -c 2097152 /dev/urandom > big"]);
    let newest = world.tree()[std::path::Path::new("big")].clone();
    world.sh("oops-prune --max-size 5m");
    let said = world.exits(4, "oops-list --grep first | oops-restore --revert -f --text");
    assert!(format!("{said:?}").contains("pruned to save space"), "{said:?}");
    assert!(world.read("a").is_some() && world.tree()[std::path::Path::new("big")] == newest);
}

#[test]
fn no_turn_goes_when_that_would_not_help() {
    let world = World::project("head -c 3145728 /dev/urandom > big");
    let agent = world.agent("s");
    ["rm a", "rm b", "touch c"].iter().for_each(|command| agent.turn(command, &[command]));
    let ran = world.exits(0, "oops-prune --max-size 1m");
    assert!(ran.stderr.contains("over the cap"), "{ran:?}");
    assert_eq!(world.records("oops-list --trigger prompt").len(), 3);
}

#[test]
fn the_user_is_told_when_the_cap_takes_turns() {
    let world = World::project("git config --global oops.maxStore 2m");
    let agent = world.agent("s");
    for turn in 0..8 {
        agent.turn(&format!("turn {turn}"), &["head -c 409600 /dev/urandom > blob"]);
        settle(&world);
    }
    agent.prompt("next");
    assert!(agent.told("oops has dropped") && agent.told("oops.maxStore"), "{:?}", agent.notices);
}
