//! Tools that run at once, and a user who types while they do. `OOPS_TEST_SECONDS=N` races for longer.

use std::{
    fs,
    io::{Read, Write},
    path::Path,
    process::Stdio,
    thread,
    time::{Duration, Instant},
};

use serde_json::json;

use crate::{
    rig::{self, Tools},
    support::{self, World, assert_same},
    trace,
};

/// Counts up until the time is over, and at least to `least`.
fn rounds(least: usize) -> impl Iterator<Item = usize> {
    let end = Instant::now() + Duration::from_secs(rig::setting("OOPS_TEST_SECONDS").unwrap_or(3));
    (0..).take_while(move |round| *round < least || Instant::now() < end)
}

/// Writes a file so that nobody sees half of it.
fn put(world: &World, name: &str, content: impl AsRef<[u8]>) {
    let temp = world.top.join("tmp").join(name.replace('/', "-"));
    fs::write(&temp, content).and_then(|()| fs::rename(&temp, world.root.join(name))).unwrap();
}

#[test]
fn thirty_two_hooks_a_restore_and_a_prune_lose_no_snapshot() {
    // On a busy machine the queue can be longer than the usual deadline.
    let world = &rig::world("git config --global oops.deadline 100s; echo saved > restored");
    let first = world.snap();
    let (calls, restores, prunes) = thread::scope(|scope| {
        let agent = |agent: usize| {
            let call = move |round: usize| {
                let (file, command) = (format!("f{agent}"), format!("make {agent} {round}"));
                put(world, &file, &command);
                let event = json!({"hook_event_name": "PreToolUse", "session_id": file, "cwd": world.root,
                    "tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": command});
                let ran =
                    support::finish(&mut world.command(rig::bin_dir().join("oops-hook")), event.to_string().as_bytes());
                assert!(ran.code == 0 && !ran.stdout.contains("systemMessage"), "{ran:?}");
                (file, command)
            };
            scope.spawn(move || rounds(2).map(call).collect::<Vec<_>>())
        };
        let agents: Vec<_> = (0..32).map(agent).collect();
        let prunes = scope.spawn(|| rounds(2).inspect(|_| drop(world.ok("oops-prune"))).count());
        let restore = |round: &usize| {
            put(world, "restored", round.to_string());
            world.ok(&format!("oops-restore -f {first} -- restored"));
            assert_eq!(world.read("restored").unwrap(), "saved\n");
        };
        let restores = rounds(2).inspect(restore).count();
        let calls: Vec<_> = agents.into_iter().flat_map(|agent| agent.join().unwrap()).collect();
        (calls, restores, prunes.join().unwrap())
    });
    world.ok("oops-prune --check");
    // Stock git reads them all in one go.
    let log = oops_store::log::Log::parse(&fs::read(rig::store(world).join("oops/log.jsonl")).unwrap());
    let commit = |command: &str| log.entries.iter().find(|entry| entry.message == command).expect(command).commit;
    let wanted: String = calls.iter().map(|(file, command)| format!("{}:{file}\n", commit(command))).collect();
    let found = world.feed("git --git-dir ~/.local/state/oops/projects/* cat-file --batch=", wanted.as_bytes()).stdout;
    assert!(found.lines().filter(|line| !line.is_empty()).eq(calls.iter().map(|(_, command)| command)), "{found}");
    rig::report(format!("{} hooks, {restores} restores, {prunes} prunes", calls.len()));
}

/// Contents come round again, so a snapshot often needs an object that a prune has just found dead.
#[test]
fn every_snapshot_that_survives_racing_prunes_restores_exactly() {
    let world = &rig::world("mkdir many");
    let (taken, prunes) = thread::scope(|scope| {
        let work = scope.spawn(|| {
            let (mut dice, mut taken) = (rig::Dice(1), Vec::new());
            for round in rounds(12) {
                let version = dice.below(6);
                (0..if dice.one_in(3) { 30 } else { 2 })
                    .for_each(|n| put(world, &format!("many/{n}"), format!("{n} {version}")));
                put(world, "large", vec![version as u8; if version == 0 { 1 << 20 } else { 9 }]);
                taken.push((world.snap(), world.tree()));
                let (id, tree) = taken[taken.len().saturating_sub(1 + round % 3)].clone();
                let (before, ran) = (world.tree(), world.tool("oops-restore", &["-f", &id]));
                assert!(ran.code == 0 || ran.stderr.contains("no snapshot has the ID"), "{ran:?}");
                world.expect(if ran.code == 0 { &tree } else { &before });
                let undo = ran.records().pop().and_then(|result| result["undo"].as_str().map(String::from));
                taken.extend(undo.map(|undo| (undo, before)));
            }
            taken
        });
        let mut prunes = 0;
        while !work.is_finished() {
            world.ok("oops-prune --keep-last 4 --keep-within 0s");
            // Damage must not get the time to be pruned away.
            world.ok("oops-prune --check");
            prunes += 1;
        }
        (work.join().unwrap(), prunes)
    });
    let listed = world.listed();
    let survivors: Vec<_> = taken.iter().filter(|(id, _)| listed.iter().any(|(listed, _)| listed == id)).collect();
    // Of the four listed rows that stay, one can be the end of a restore, which is not among those taken here.
    assert!((3..taken.len()).contains(&survivors.len()), "{} of {} survive", survivors.len(), taken.len());
    for (id, tree) in &survivors {
        assert_same(&world.written_out(id), tree);
    }
    world.sh("oops-prune --check; git --git-dir ~/.local/state/oops/projects/* fsck --strict");
    rig::report(format!("{} snapshots, {prunes} prunes, {} survivors", taken.len(), survivors.len()));
}

/// A project whose restore would overwrite `a`, delete `new` and bring `gone` back.
fn edited() -> (World, String) {
    let world = rig::world("echo 1 | tee a gone");
    let id = world.snap();
    world.sh("echo 2 | tee a new; rm gone");
    (world, id)
}

#[test]
fn an_edit_after_a_dry_run_stops_its_plan() {
    for edit in
        ["echo 3 > a", "echo 3 > new", "echo 3 > gone", "echo 3 > newer", "cp -p a ../t; echo 3 > a; touch -r ../t a"]
    {
        let (world, id) = edited();
        let plan = rig::text(&world.records(&format!("oops-restore -n {id}")).pop().unwrap()["plan"]);
        world.sh(edit);
        let before = world.tree();
        world.exits(3, &format!("oops-restore -f {id} --plan {plan}"));
        world.expect(&before);
    }
}

#[test]
fn an_edit_while_the_question_is_on_the_terminal_stops_the_restore() {
    for (edit, code, left) in [(":", 0, "1\n"), ("echo 3 > a", 3, "3\n")] {
        let (world, id) = edited();
        if world.run("script -qec true /dev/null").code != 0 {
            return support::skip("there is no script from util-linux");
        }
        let mut script = world.command("script");
        script.args(["-qec", &format!("oops-restore {id}"), "/dev/null"]);
        let mut child = script.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut keyboard, mut screen) = (child.stdin.take().unwrap(), Vec::new());
        while !screen.ends_with(b"[y/N] ") {
            let mut byte = [0];
            child.stdout.as_mut().unwrap().read_exact(&mut byte).unwrap();
            screen.extend(byte);
        }
        // No lock is held while it asks.
        world.sh(&format!("{edit}; oops-snap; oops-prune"));
        keyboard.write_all(b"y\n").unwrap();
        assert_eq!(child.wait_with_output().unwrap().status.code(), Some(code));
        assert_eq!(world.read("a").unwrap(), left);
    }
}

#[test]
fn an_edit_after_the_snapshot_of_a_restore_is_kept() {
    if !trace::works() {
        return;
    }
    let (world, id) = edited();
    // The restore stops once it has staged a file, long after it has saved what it replaces.
    let script = format!(
        "strace -f -o $TMPDIR/trace -e inject=fchmod:signal=STOP:when=1 oops-restore -f {id} & tracer=$!
         until grep -qs 'stopped by SIGSTOP' $TMPDIR/trace; do kill -0 $tracer || exit; sleep 0.02; done
         echo mine | tee a new > gone
         while kill -CONT $(head -1 $TMPDIR/trace | cut -d' ' -f1) 2>/dev/null; do sleep 0.02; done; wait $tracer"
    );
    let errors = world.exits(4, &script).records().pop().unwrap()["errors"].clone();
    assert_eq!(errors.as_array().unwrap().len(), 3, "{errors}");
    let tree = world.tree();
    assert!(tree.keys().eq(["a", "gone", "new"].map(Path::new)) && tree.values().all(|(_, bytes)| bytes == b"mine\n"));
}
