//! A failure is never silent, and neither are hooks that have gone.

use std::fs::File;

use serde_json::json;

use crate::support::World;

#[test]
fn a_failure_is_said_once_while_it_lasts_and_for_every_risky_call() {
    let world = World::project("git config oops.deadline 300ms");
    let agent = world.agent("s");
    let lock = File::open(world.store().join("oops/write.lock")).unwrap();
    let is_said = |command: &str| {
        agent.notices.take();
        agent.begin("Bash", json!({"command": command}));
        agent.told("not protecting")
    };
    for _ in 0..2 {
        lock.lock().unwrap();
        assert!(is_said("make"));
        // Running out of time and finding the lock taken are two failures.
        assert!((0..4).filter(|_| is_said("make")).count() <= 1);
        assert!(is_said("rm a") && is_said("rm a"));
        lock.unlock().unwrap();
        world.sh("git config oops.deadline 20s");
        assert!(!is_said("make"));
        world.sh("git config oops.deadline 300ms");
    }
}

#[test]
fn the_list_the_status_and_undo_say_when_no_hook_runs_any_more() {
    let says = |world: &World| {
        ["oops", "oops status", "oops undo -n"]
            .map(|command| world.run(command).stderr.contains("nothing new is saved"))
    };
    for fault in [
        "echo '{}' > ~/.claude/settings.json",
        "oops uninstall; oops install --agent codex",
        r#"mkdir .claude; echo '{"disableAllHooks": true}' > .claude/settings.local.json"#,
        r#"f=~/.claude/settings.json; sed 's|"/.*/oops-hook"|"/gone/oops-hook"|' $f > ~/new; mv ~/new $f"#,
    ] {
        let world = World::project("");
        world.agent("s").turn("go", &["rm a"]);
        assert_eq!(says(&world), [false; 3]);
        world.sh(fault);
        assert_eq!(says(&world), [true; 3], "{fault}");
    }
    assert_eq!(says(&World::project("oops snap")), [false; 3]);
}

#[test]
fn a_skills_command_and_the_removal_of_a_worktree_are_calls() {
    let world = World::project("echo mine > notes");
    let agent = world.agent("s");
    agent.prompt("/tidy");
    agent.fire(
        "PreSkillShellCommand",
        json!({"tool_name": "Bash", "tool_input": {"command": "rm notes"}, "tool_use_id": "1"}),
    );
    world.sh("rm notes");
    agent.stop();
    assert_eq!(world.sh("oops undo -f >/dev/null; cat notes"), "mine\n");

    world.sh("git worktree add -q .claude/worktrees/w; echo work > .claude/worktrees/w/new");
    agent.prompt("leave");
    agent.cwd.replace(world.root.join(".claude/worktrees/w"));
    let call = agent.begin("ExitWorktree", json!({"action": "remove"}));
    world.sh("git worktree remove -f .claude/worktrees/w");
    agent.cwd.replace(world.root.clone());
    agent.end(call);
    agent.stop();
    assert_eq!(world.sh("oops undo -f -C .claude/worktrees/w >/dev/null; cat .claude/worktrees/w/new"), "work\n");
}
