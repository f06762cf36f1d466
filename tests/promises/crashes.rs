//! Killing each tool at each of its writing system calls in turn, and failing each with an I/O error.

use crate::{
    rig,
    scene::{Scene, Verb},
    trace::{self, Thread, WRITES},
};

/// Injects a fault into one of every `stride` writing calls.
fn sweep(verb: Verb, fault: &str, stride: usize) {
    if !trace::works() {
        return;
    }
    let (scene, mut struck, mut midway) = (Scene::new(verb), 0, 0);
    for thread in [Thread::Main, if verb == Verb::Prune { Thread::Either } else { Thread::Worker }] {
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
