//! Killing each tool at each of its writing system calls in turn, and failing each with an I/O error.

use crate::{
    rig,
    scene::{Scene, Verb},
    support::World,
    trace::{self, Thread, WRITES},
};

/// Injects a fault into one of every `stride` writing calls.
fn sweep(verb: Verb, fault: &str, stride: usize) {
    if !trace::works() {
        return;
    }
    let (scene, mut struck, mut midway) = (Scene::new(verb), 0, 0);
    let threads: &[Thread] = match verb {
        Verb::FirstSnap | Verb::Snap => &[Thread::Only],
        Verb::Restore | Verb::Revert => &[Thread::Main, Thread::Worker],
        Verb::Prune => &[Thread::Main, Thread::Either],
    };
    for &thread in threads {
        scene.reset();
        let (_, all) = trace::run(&scene, thread, &format!("-e trace={WRITES}"));
        // The worker of a prune only reads and removes.
        let wanted = |name: &str, rest: &str| {
            trace::is_write(name, rest) && (thread != Thread::Either || name.starts_with("unlink"))
        };
        for (name, number) in trace::calls(&all, wanted).into_iter().step_by(stride) {
            println!("{fault} at {name} {number} of the {thread:?} thread");
            scene.reset();
            let (ran, seen) =
                trace::run(&scene, thread, &format!("-e trace={name} -e inject={name}:{fault}:when={number}"));
            struck += usize::from(seen.contains("(INJECTED)") || seen.contains("killed by SIGKILL"));
            let found = scene.world.tree();
            midway += usize::from(found != scene.before && found != scene.after);
            scene.assert_whole();
            match ran.code {
                0 => scene.world.expect(&scene.after),
                // A read-only directory that cannot be made writable is reported as read-only.
                1 | 4 => {
                    assert!(
                        ["output error", "no permission"].iter().any(|why| format!("{ran:?}").contains(why)),
                        "{ran:?}"
                    )
                }
                _ => assert!(ran.code == 137 && fault.contains("KILL"), "{ran:?}"),
            }
            scene.assert_recovers(&ran);
        }
    }
    rig::report(format!("{struck} faults, {midway} of them with the files half restored"));
    assert!(struck * stride >= 25, "only {struck} faults struck");
    assert!(scene.before == scene.after || midway > 0, "no fault struck while files were being written");
}

macro_rules! sweeps {
    ($($name:ident: $verb:ident,)*) => {$(
        mod $name {
            use super::*;

            #[test]
            fn killed_anywhere_is_finished_by_running_it_again() {
                sweep(Verb::$verb, "signal=KILL", 1);
            }

            #[test]
            fn failing_anywhere_says_so_and_is_finished_by_running_it_again() {
                sweep(Verb::$verb, "error=EIO", if rig::is_long() { 1 } else { 5 });
            }
        }
    )*};
}

sweeps! {
    a_first_snapshot: FirstSnap,
    a_snapshot: Snap,
    a_restore: Restore,
    a_revert: Revert,
    a_prune: Prune,
}

#[test]
fn an_undo_of_a_turn_that_was_killed_is_finished_by_the_next_undo() {
    if !trace::works() {
        return;
    }
    for call in ["unlinkat", "renameat2"] {
        let world = rig::world("mkdir d; echo 1 | tee a b d/c");
        let agent = world.agent("session");
        agent.turn("earlier", &["echo 1 > earlier"]);
        let saved = world.tree();
        agent.turn("later", &["rm -r a b d; mkdir a; echo 2 | tee a/f d new"]);
        world.exits(137, &format!(
            "oops-list --undoable --limit 1 | strace -o /dev/null -e inject={call}:signal=KILL:when=2 oops-restore -f --revert; exit $?"
        ));
        assert_ne!(world.tree(), saved);
        world.sh("oops undo -f");
        world.expect(&saved);
    }
}

/// Kills a command at each of its writing calls in turn, in a new world each time, and has `check` look at what is left.
fn kill_everywhere(make: impl Fn() -> World, command: &str, check: impl Fn(&World)) {
    if !trace::works() {
        return;
    }
    let world = make();
    world.sh(&format!("cd ~/../work; strace -o ~/trace -e trace={WRITES} {command}"));
    let calls = trace::calls(&world.read(world.home.join("trace")).unwrap(), trace::is_write);
    assert!(calls.len() >= 5, "{calls:?}");
    for (name, number) in &calls {
        println!("{command}: killed at {name} {number}");
        let world = make();
        let inject = format!("inject={name}:signal=KILL:when={number}");
        let ran = world.run(&format!("cd ~/../work; strace -o /dev/null -e {inject} {command}; exit $?"));
        // How many directories an object needs depends on its ID, and so on the time.
        assert!(ran.code == 137 || ran.code == 0 && name.starts_with("mkdir"), "{ran:?}");
        check(&world);
    }
    rig::report(format!("{command}: {} kills", calls.len()));
}

#[test]
fn a_move_that_is_killed_anywhere_loses_nothing() {
    let moved = || {
        let world = rig::world(
            "echo mine > notes; echo a > a; mkdir ../shop; echo x > ../shop/x; oops snap -C ../shop; rm -r ../shop",
        );
        world.agent("s").turn("rename", &["rm notes", "mv ../app ../shop"]);
        world
    };
    kill_everywhere(moved, "oops-list -C shop --limit 0", |world| {
        let script = format!(
            "cd '{}/work/shop'; oops undo -f >/dev/null; oops-prune --check >/dev/null; cat notes",
            world.top.display()
        );
        assert_eq!(world.sh(&script), "mine\n");
        assert_eq!(world.records("oops-list --projects").len(), 2);
    });
}

#[test]
fn a_worktree_that_is_killed_anywhere_while_it_borrows_history_leaves_both_stores_sound() {
    if !trace::works() {
        return;
    }
    let world = rig::world(
        "git init -q; for n in $(seq 30); do echo $n > $n; done; head -c 2097152 /dev/urandom > big; git add -A; git commit -qm one
        git worktree add -q ../tree; oops-snap; cp -a ~/.local ~/start",
    );
    for number in 1..=3 {
        let kill = format!("RAYON_NUM_THREADS=1 strace -f -o /dev/null -e inject=linkat:signal=KILL:when={number}");
        world.exits(137, &format!("rm -r ~/.local; cp -a ~/start ~/.local; {kill} oops-snap -C ../tree; exit $?"));
        world.sh("set -e; oops-prune --all-projects --check; oops-snap -C ../tree; oops-prune --all-projects
            oops-prune --all-projects --check; for store in ~/.local/state/oops/projects/*; do git --git-dir $store fsck; done");
    }
}

#[test]
fn an_adoption_that_is_killed_anywhere_is_finished_by_running_it_again() {
    let copied = || {
        let world = rig::world("echo mine > notes; echo a > a");
        world.agent("s").turn("tidy", &["rm notes"]);
        world.sh("cd ..; cp -a app shop; rm -r app; echo new > shop/new; oops snap -m own -C shop");
        world
    };
    kill_everywhere(copied, "oops-snap -C shop --adopt ../app", |world| {
        let script = format!(
            "cd '{}/work/shop'; {{ oops adopt ../app; oops-prune --check; oops-list --grep own | oops-restore --into ../own; \
             oops-list --grep tidy | oops-restore --revert -f; }} >/dev/null; cat notes ../own/new",
            world.top.display()
        );
        assert_eq!(world.sh(&script), "mine\nnew\n");
    });
}

#[test]
fn an_undo_in_two_projects_that_is_killed_anywhere_is_finished_by_running_it_again() {
    let damaged = || {
        let world = rig::world("mkdir -p ../web/.git; echo a | tee a ../web/a");
        let agent = world.agent("s");
        agent.turn("earlier", &["echo good | tee good ../web/good"]);
        agent.turn("later", &["rm a ../web/a"]);
        world
    };
    kill_everywhere(damaged, "oops-restore -C app --undo -f", |world| {
        let is_done = world.records("oops-list --undoable")[0]["message"] == "earlier";
        world.sh(if is_done { "true" } else { "oops undo -f -C ../web" });
        assert_eq!(world.sh("cat a ../web/a good ../web/good"), "a\na\ngood\ngood\n");
        world.sh("oops redo -f; test ! -e a -a ! -e ../web/a");
    });
}
