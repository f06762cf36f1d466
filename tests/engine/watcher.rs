//! The watcher: what it saves between events, what it must never make a snapshot miss, and how it ends.

use std::{
    thread,
    time::{Duration, Instant},
};

use crate::{World, field, hidden, support::Agent};

#[track_caller]
fn wait_until(world: &World, condition: &str) {
    let began = Instant::now();
    while world.run(condition).code != 0 {
        assert!(began.elapsed() < Duration::from_secs(60), "it never came to `{condition}`");
        thread::sleep(Duration::from_millis(50));
    }
}

const IS_WATCHED: &str = "oops-list --status | jq -e .watching";

/// Holds once the newest snapshot has a file.
fn is_saved(path: &str) -> String {
    format!("oops cat $(oops-list --all -n 1 | jq -r .id) {path}")
}

/// A project with a good turn behind it, and a watcher that saves.
fn watched(world: &World) -> Agent<'_> {
    world.sh("git config oops.watch true");
    let agent = world.agent("s");
    wait_until(world, IS_WATCHED);
    agent.turn("good", &["echo good > good"]);
    agent
}

fn pid(world: &World) -> String {
    world.records("oops-watch --status")[0]["pid"].to_string()
}

#[track_caller]
fn wait_for_the_end_of(world: &World, pid: &str) {
    wait_until(world, &format!("! ps -o stat= -p {pid} | grep -qv Z"));
}

/// What the watcher does two seconds after a change.
const AS_THE_WATCHER: &str = "oops-snap -q --trigger watcher --if-changed";

#[test]
fn a_file_that_is_written_and_lost_between_two_prompts_comes_back() {
    let world = World::project("");
    let agent = watched(&world);
    world.sh("mkdir -p new/deep; echo draft > new/deep/mine");
    wait_until(&world, &is_saved("new/deep/mine"));
    world.sh("echo precious > new/deep/mine");
    wait_until(&world, &(is_saved("new/deep/mine") + " | grep precious"));
    world.sh("rm -r new");
    agent.turn("next", &["echo x >> a"]);

    assert_eq!(field(&world.records("oops-list --no-steps"), "trigger"), ["prompt", "prompt", "session-start"]);
    assert_eq!(world.records("oops-find precious").len(), 2);
    world.sh("oops-list -- new/deep/mine | oops-restore -f");
    assert_eq!(world.read("new/deep/mine").unwrap(), "precious\n");
    assert_eq!(world.sh("git status -s --ignored"), " M a\n?? good\n?? new/\n");
}

#[test]
fn its_snapshots_change_no_row() {
    let rows_with = |save: &str| {
        let world = World::project("echo KEY=1 > .env");
        let agent = world.agent("s");
        let before = world.tree();
        let script = format!("rm a; echo 2 > .env; touch brief; {save}; rm b brief; echo x >> src/api.py; {save}");
        agent.turn("slow", &[hidden(&world, &script)]);
        world.sh(&format!("echo 1 > mine; {save}; echo 2 > more; {save}; oops-snap -q --if-changed -m cron"));
        let rows = world.sh("oops-list --steps | jq -c '[.what, .message, .changes]'; oops-list -- a | jq .trigger");
        world.sh("oops undo -f; rm mine more");
        world.expect(&before);
        (rows, field(&world.records("oops-list -- brief"), "trigger"))
    };
    let (rows, of_the_brief_file) = rows_with(AS_THE_WATCHER);
    assert_eq!(rows, rows_with(":").0);
    assert_eq!(of_the_brief_file, ["watcher"]);
}

#[test]
fn they_are_thinned_with_age_but_for_the_last_copy_of_a_lost_file() {
    let world = World::project("oops-snap");
    world.sh(&format!(
        "for n in 1 2 3 4 5 6; do echo $n > a; [ $n = 3 ] && echo only > lost || rm -f lost; {AS_THE_WATCHER}; done
         oops-snap; oops-prune"
    ));
    let count = || world.records("oops-list --all --trigger watcher").len();
    assert_eq!(count(), 6);
    world.sh("faketime -f +2d oops-prune");
    // The hour may have changed between two of them.
    assert!((1..=2).contains(&count()), "{}", count());
    world.sh("oops-list -- lost | oops-restore -f");
    assert_eq!(world.read("lost").unwrap(), "only\n");
}

#[test]
fn what_it_saw_of_a_turn_is_dropped_with_that() {
    let world = World::project("");
    let script = format!("echo hunter2 > leak; {AS_THE_WATCHER}; rm leak a");
    world.agent("s").turn("leak", &[hidden(&world, &script)]);
    world.sh("oops-snap; oops-list --trigger prompt | oops-prune --drop");
    assert!(!world.store_holds("hunter2"));
}

#[test]
fn a_command_with_no_hooks_is_a_turn_with_a_step_for_each_burst() {
    let world = World::project("echo mine > notes; echo KEY=1 > .env");
    let before = world.tree();
    let wait = "until [ $(oops-list --all --trigger pre-tool | wc -l) -eq 2 ]; do sleep 0.1; done";
    std::fs::write(
        world.home.join("agent"),
        format!("read word; echo $word; rm notes .env; {wait}; echo x > a; exit 7"),
    )
    .unwrap();
    let ran = world.feed(&format!("{} oops watch -- sh ~/agent", crate::support::WITHIN_A_MINUTE), b"typed\n");
    assert_eq!((ran.code, ran.stdout.as_str(), ran.stderr.as_str()), (7, "typed\n", ""));
    let rows = world.records("oops-list --steps --trigger pre-tool --files");
    let files: Vec<_> = rows.iter().map(|row| field(row["files"].as_array().unwrap(), "path")).collect();
    assert_eq!(files, [vec!["a"], vec![".env", "notes"]]);
    world.sh("oops undo -f");
    world.expect(&before);
}

#[test]
fn the_command_gets_our_signals_and_we_end_as_it_does() {
    let world = World::project("");
    let before = world.tree();
    world.exits(143, "oops watch -- sh -c 'rm a; kill $PPID; exec sleep 60'; exit $?");
    // Ctrl-C goes to the whole group, and an agent survives it.
    world
        .exits(5, "perl -e 'setpgrp; exec @ARGV' oops watch -- sh -c 'trap : INT; sleep 1; kill -INT 0; rm b; exit 5'");
    world.sh("oops undo -f; oops undo -f");
    world.expect(&before);
}

#[test]
fn no_command_runs_unprotected() {
    let world = World::project("");
    assert!(world.exits(127, "oops watch -- no-such-agent").stderr.contains("cannot run `no-such-agent`"));
    assert!(world.exits(2, "oops watch aider").stderr.contains("goes after --"));
    assert!(world.exits(125, "oops watch -C ~ -- touch ran").stderr.contains("never scanned"));
    assert!(world.exits(125, "git config oops.enabled false; oops watch -- touch ran").stderr.contains("oops.enabled"));
    assert!(world.read("ran").is_none() && !world.home.join("ran").exists());
}

#[test]
fn there_is_one_for_each_project_and_the_users_comes_first() {
    let world = World::project("");
    watched(&world);
    let first = pid(&world);
    world.sh("oops watch > ~/said 2>&1 &");
    wait_for_the_end_of(&world, &first);
    wait_until(&world, "grep -q 'is watching' ~/said");
    assert!(world.exits(1, "oops watch").stderr.contains("is being watched already"));
    // A run beside it is still a turn.
    world.sh("oops watch -- rm a; oops undo -f; test -e a; oops watch --stop");
    wait_until(&world, "grep -q 'no longer watched' ~/said");
    world.exits(1, IS_WATCHED);
}

#[test]
fn it_ends_on_uninstall_with_its_store_and_when_it_is_switched_off() {
    for cause in ["oops uninstall", "rm -r ~/.local/state/oops", "git config oops.watch false; echo x > a"] {
        let world = World::project("");
        watched(&world);
        let pid = pid(&world);
        world.sh(cause);
        wait_for_the_end_of(&world, &pid);
        assert_eq!(world.home.join(".local/state/oops").exists(), !cause.starts_with("rm"));
    }
}

#[test]
fn it_ends_on_an_upgrade() {
    let world = World::project("oops-snap; cp $(which oops-watch) ~");
    world.sh("~/oops-watch --auto > /dev/null 2>&1 &");
    wait_until(&world, IS_WATCHED);
    let pid = pid(&world);
    world.sh("sleep 1; cp ~/oops-watch ~/new; mv ~/new ~/oops-watch");
    wait_for_the_end_of(&world, &pid);
}

#[cfg(target_os = "linux")]
mod skipping {
    use super::*;

    /// A project that is large enough to get a watcher by default, in a turn whose scans pass over `many`.
    fn in_a_quick_turn(world: &World) -> Agent<'_> {
        world.sh("mkdir many; cd many; seq 2500 | split -l1 -a4");
        let agent = world.agent("s");
        wait_until(world, IS_WATCHED);
        agent.prompt("tidy");
        let call = r#"echo '{"trigger": "message"}' | strace -f -e trace=openat -o ~/trace oops-snap --stdin"#;
        wait_until(world, &format!("{call} && ! grep '\"many\"' ~/trace"));
        agent
    }

    #[test]
    fn a_small_project_gets_no_watcher_by_default_and_a_large_one_gets_one_that_does_not_save() {
        let world = World::project("");
        world.agent("s").turn("small", &["rm a"]);
        assert!(!world.store().join("oops/watch.lock").exists());
        in_a_quick_turn(&world);
        assert_eq!(world.records("oops-watch --status")[0]["saves"], false);
        assert_eq!(world.sh("ls -l ~/.local/state/oops/projects/*/oops/*.sock | cut -c-10"), "srw-------\n");
    }

    /// Something changes `src/session.py` behind the agent's back, and then a script of the agent's removes it.
    #[track_caller]
    fn assert_the_change_is_saved(world: &World, agent: &Agent, change: &str) {
        world.sh(change);
        let wanted = world.read("src/session.py");
        assert_ne!(wanted.as_deref(), Some("session\n"));
        agent.bash(hidden(world, "rm src/session.py"));
        world.sh("oops undo -f");
        assert_eq!(world.read("src/session.py"), wanted);
    }

    #[test]
    fn a_write_through_another_name_is_seen() {
        for (before, during) in [
            ("ln src/session.py ../twin", "echo linked > ../twin"),
            ("", "ln src/session.py many/twin; echo linked > many/twin"),
        ] {
            let world = World::project(before);
            assert_the_change_is_saved(&world, &in_a_quick_turn(&world), during);
        }
    }

    #[test]
    fn a_write_through_a_mapping_is_seen_whenever_that_was_made() {
        const SERVER: &str = "mkfifo ~/go; python3 -c \"
import mmap, os, time
file = open('src/session.py', 'r+b'); memory = mmap.mmap(file.fileno(), 0)
print('mapped', flush=True); open(os.path.expanduser('~/go')).read()
memory[:1] = b'M'; print('written', flush=True)
while os.path.exists('src/session.py'): time.sleep(0.1)\" > ~/server 2>&1 &
until grep -q mapped ~/server; do sleep 0.05; done";
        for (before, during) in [(SERVER, ""), ("", SERVER)] {
            let world = World::project(before);
            let agent = in_a_quick_turn(&world);
            world.sh(during);
            agent.bash("touch a");
            assert_the_change_is_saved(
                &world,
                &agent,
                "echo > ~/go; until grep -q written ~/server; do sleep 0.05; done",
            );
        }
    }

    #[test]
    fn a_stopped_watcher_and_a_replaced_parent_cost_no_file() {
        for change in [
            "kill -STOP PID; echo new > src/session.py",
            "cd ../..; mv work old; cp -a old work; echo new > work/app/src/session.py",
        ] {
            let world = World::project("");
            let agent = in_a_quick_turn(&world);
            let pid = pid(&world);
            assert_the_change_is_saved(&world, &agent, &change.replace("PID", &pid));
            world.run(&format!("kill -CONT {pid}"));
        }
    }

    #[test]
    fn a_named_path_is_looked_at_whatever_the_watcher_says() {
        let world = World::project("");
        let agent = in_a_quick_turn(&world);
        world.sh("ln src/session.py ../twin; echo linked > ../twin; rm ../twin");
        agent.bash("rm -r src");
        world.sh("oops undo -f");
        assert_eq!(world.read("src/session.py").unwrap(), "linked\n");
    }

    #[test]
    fn one_that_has_missed_a_change_is_no_longer_trusted_and_doctor_says_so() {
        let world = World::project("");
        let agent = in_a_quick_turn(&world);
        let unannounced = |text: &str| format!("ln src/session.py ../twin; echo {text} > ../twin; rm ../twin");
        // On a busy machine the watcher's answer may come too late to be checked.
        for attempt in 0..20 {
            world.sh(&unannounced(&attempt.to_string()));
            agent.prompt("next");
        }
        assert!(agent.told("missed a change to src/session.py"));
        assert!(world.exits(1, "oops doctor").stdout.contains("the watcher is no longer trusted"));
        assert_the_change_is_saved(&world, &agent, &unannounced("again"));
        world.sh("oops snap --rehash; oops doctor");
    }
}
