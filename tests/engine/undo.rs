//! Taking back one turn or command, and nothing else.

use serde_json::json;

use crate::*;

const NUMBERED: &str = "sed -n '3p;15p;28p' src/api.py | xargs";

fn replace(line: u32, with: &str) -> String {
    format!("sed 's/^{line}$/{with}/' src/api.py > edited; mv edited src/api.py")
}

#[test]
fn the_users_work_before_during_and_after_a_turn_is_kept() {
    let world = World::project("");
    let agent = world.agent("s");
    agent.prompt("edit");
    world.sh("echo mine > cleaned");
    agent.bash(&replace(3, "first"));
    world.sh(&format!("{}; echo mine > during", replace(15, "mine")));
    agent.fire("UserPromptSubmit", json!({"prompt": "and this too"}));
    agent.bash(&format!("{}; rm cleaned", replace(28, "second")));
    agent.write("new/dir/file", "agent\n");
    agent.stop();
    agent.turn("what did you do?", &["git status"]);
    world.sh("echo mine > new/after; oops undo -f; test ! -e new/dir");
    assert_eq!(world.sh(&format!("{NUMBERED}; cat cleaned during new/after")), "3 mine 28\nmine\nmine\nmine\n");
}

#[test]
fn an_old_turn_or_one_command_comes_out_of_the_middle() {
    let world = World::project("");
    let agent = world.agent("s");
    agent.turn("bad turn", &["rm a", &replace(3, "broken")]);
    agent.turn("good turn", &[&replace(28, "good"), "rm b"]);
    world.sh("oops-list --grep 'rm b' | oops-restore --revert -f; oops-list --grep bad | oops-restore --revert -f");
    assert_eq!(world.sh(&format!("{NUMBERED}; cat a b")), "3 15 good\na\nb\n");
    assert_eq!(plan(&world.records("oops undo -f --json")), ["merge src/api.py"]);
}

#[test]
fn a_formatter_and_a_background_call_belong_to_their_turn() {
    let world = World::project("");
    let (agent, before) = (world.agent("s"), world.tree());
    agent.prompt("work");
    agent.write("a", "x=1\n");
    world.sh("echo 'x = 1' > a");
    agent.end(agent.begin("Bash", json!({"command": "./watch", "run_in_background": true})));
    world.sh("echo late > b");
    agent.stop();
    assert!(world.sh("oops undo -f").contains("may include your own edits"));
    world.expect(&before);
}

#[test]
fn one_sessions_work_comes_out_and_the_others_stays() {
    let world = World::project("");
    let (one, two) = (world.agent("one"), world.agent("two"));
    for (agent, line, with) in [(&one, 3, "one"), (&two, 15, "two"), (&one, 28, "one")] {
        agent.turn("edit", &[&replace(line, with)]);
    }
    world.sh("oops-list --session on | oops-restore --revert -f");
    assert_eq!(world.sh(NUMBERED), "3 two 28\n");
}

#[test]
fn undo_and_redo_walk_as_in_an_editor() {
    let world = World::project("");
    let (agent, mut states) = (world.agent("s"), vec![world.tree()]);
    for n in 1..=2 {
        agent.turn("append", &[&format!("echo {n} >> a")]);
        states.push(world.tree());
    }
    for (verb, state) in [("undo", 1), ("undo", 0), ("undo", 0), ("redo", 1), ("redo", 2), ("redo", 2), ("undo", 1)] {
        world.sh(&format!("oops {verb} -f"));
        world.expect(&states[state]);
    }
    agent.turn("just talking", &[]);
    assert_eq!(world.records("oops-list --redoable").len(), 1);
    agent.turn("something else", &["rm b"]);
    assert!(world.exits(0, "oops redo -f").stderr.contains("nothing to redo"));
}

#[test]
fn a_plain_restore_is_undone_first_and_a_turn_undone_by_hand_is_passed() {
    let world = World::project("");
    let agent = world.agent("s");
    agent.turn("first", &["rm a"]);
    agent.turn("second", &["rm b"]);
    world.sh("oops-list --grep first | oops-restore -f; oops undo -f; test ! -e a; git checkout -q b");
    assert!(world.sh("oops undo -f").contains("Passed over the turn \"second\""));
    assert_eq!(world.sh("cat a b"), "a\nb\n");
}

#[test]
fn an_interrupted_call_is_undone_and_later_edits_are_not_its_own() {
    let world = World::project("");
    let agent = world.agent("s");
    agent.prompt("tidy up");
    agent.begin("Bash", json!({"command": "rm -rf src"}));
    world.sh("rm src/api.py; oops undo -f; test -e src/api.py; echo mine > b; oops redo -f; oops undo -f");
    assert_eq!(world.read("b").unwrap(), "mine\n");
}

#[test]
fn a_conflict_changes_nothing_until_the_user_chooses() {
    for (turn, since, why) in [
        ("echo agent > a", "echo mine > a", "same lines"),
        ("echo agent > a", "rm a", "deleted since"),
        ("rm a", "echo mine > a", "something else is there"),
        ("printf '1\\0' > a", "printf '2\\0' > a", "binary"),
        ("echo agent > a", "rm a; ln -s b a", "replaced"),
        ("chmod 600 a", "chmod 755 a", "mode"),
        ("echo agent > c", "echo mine >> c", "created then"),
        ("rm src/api.py", "rm -r src; echo f > src", "no longer a directory"),
    ] {
        let world = World::project("");
        world.agent("s").turn("edit", &[&format!("{turn}; rm b")]);
        world.sh(since);
        let mut before = world.tree();
        let text = world.exits(3, "oops undo -f").stdout;
        assert!(text.contains(why) && text.contains("--on-conflict skip") && text.contains("oops to "), "{text}");
        world.expect(&before);
        world.exits(4, "oops undo -f --on-conflict skip");
        before.insert("b".into(), (0o100644, b"b\n".into()));
        world.expect(&before);
    }
}

#[test]
fn only_a_finished_revert_lets_undo_move_on() {
    let world = World::project("");
    let agent = world.agent("s");
    agent.turn("first", &["rm src/api.py"]);
    agent.turn("second", &["rm b src/session.py; echo agent > a"]);
    world.sh("echo mine > a; oops undo -f -- b; oops redo -f; test ! -e b; oops undo -f -- b");
    assert_eq!(
        plan(&world.exits(4, "oops undo -f --json --on-conflict skip").records()),
        ["create src/session.py", "keep a"]
    );
    world.exits(3, "oops undo -f");
    world.exits(4, "oops undo -f --on-conflict skip");
    assert_eq!(plan(&world.records("oops undo -f --json")), ["create src/api.py"]);
}

#[test]
fn markers_keep_both_versions() {
    let world = World::project("");
    world.agent("s").turn("edit", &["echo agent > a; chmod +x a"]);
    world.sh("echo mine > a");
    world.exits(4, "oops undo -f --on-conflict markers");
    assert_eq!(world.sh("test ! -x a; cat a"), "<<<<<<< now\nmine\n=======\na\n>>>>>>> before the change\n");
}

#[test]
fn each_event_protects_when_it_is_wired_alone() {
    for event in ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure", "Stop"] {
        let world = World::project("echo mine > a");
        world.sh(&format!("oops install --events {event}"));
        let payload = json!({"hook_event_name": event, "session_id": "s", "cwd": world.root, "prompt": "p", "prompt_id": "1",
            "tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": "t"});
        assert_eq!(world.feed("oops-hook", payload.to_string().as_bytes()).stdout, "");
        world.sh("rm a; oops-list | oops-restore -f");
        assert_eq!(world.read("a").unwrap(), "mine\n", "{event}");
    }
}

#[test]
fn the_diff_is_a_patch_that_git_applies() {
    let world =
        World::project(r"ln -s a link; printf 'x\r\ny\r\n' > dos; printf 'b\0' > bin; : > empty; seq 99 > long");
    let id = snap(&world);
    world.sh(r#"printf 'no newline' >> a; rm b empty link; echo file > link; ln -s a b; printf 'x\r\nz\r\n' > dos; : > 'new é "q"'
        echo n > 'with space'; echo t > $'tab\there'; chmod +x src/api.py; rm src/session.py; mkdir src/session.py; echo x > src/session.py/in
        seq 99 | sed '1d;9s/$/!/;17d;50s/$/!/;$d' > long; printf 'c\0d' > bin"#);
    assert!(world.sh(&format!("oops diff {id}")).contains("Binary files a/bin and b/bin differ"));
    world.sh(&format!("oops to {id} --into ../copy; oops diff {id} --binary | (cd ../copy; git apply)"));
    support::assert_same(&support::tree(&world.root.join("../copy")), &world.tree());
}
