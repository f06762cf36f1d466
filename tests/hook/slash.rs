//! `/oops`, with the real tools behind it.

use std::thread;

use serde_json::json;

use crate::support::{Agent, World};

/// Types `/oops`, and gives the answer, which must fit and end with what to do next.
#[track_caller]
fn slash(agent: &Agent, arguments: &str) -> String {
    agent.prompt(&format!("/oops {arguments}"));
    let answer = agent.fire("UserPromptExpansion", json!({"command_name": "oops", "command_args": arguments}));
    assert_eq!(
        (&answer["decision"], &answer["hookSpecificOutput"]["suppressOriginalPrompt"]),
        (&json!("block"), &json!(true))
    );
    let text = answer["reason"].as_str().unwrap();
    assert!(
        text.lines().all(|line| line.chars().count() <= 80) && text.lines().last().unwrap().contains("oops"),
        "{text}"
    );
    text.into()
}

#[test]
fn undo_and_redo_preview_and_then_apply() {
    let world = World::project("");
    let (before, agent) = (world.tree(), world.agent("s"));
    assert!(slash(&agent, "undo").contains("nothing to undo"));
    agent.turn("move to OAuth", &["rm -r src"]);
    let after = world.tree();
    assert!(slash(&agent, "").contains("move to OAuth"));
    for (verb, from, to) in [("undo", &after, &before), ("redo", &before, &after)] {
        assert!(slash(&agent, verb).contains("src/api.py"));
        world.expect(from);
        slash(&agent, "yes");
        world.expect(to);
        assert!(slash(&agent, "yes").contains("no preview"));
    }
}

#[test]
fn undo_includes_git_where_that_is_safe_and_takes_the_terminals_flags() {
    for (pushes, arguments, wanted) in [
        (false, "undo", "a b first 0"),
        (true, "undo", "a b x 0"),
        (true, "undo --all", "a b first 1"),
        (false, "undo --except b", "a x first 0"),
        (false, "undo a", "a x x 0"),
    ] {
        let world = World::project(
            "echo db > .git/info/exclude; echo rows > db; git init -q --bare ../origin; git remote add origin ../origin",
        );
        let agent = world.agent("s");
        world.sh("echo ': > db' > ~/script");
        agent.turn(
            "work",
            &[
                "echo x | tee a b; git commit -qam x",
                if pushes { "git push -q origin main" } else { "true" },
                "sh ~/script",
            ],
        );
        slash(&agent, arguments);
        slash(&agent, "yes");
        assert_eq!(world.sh("echo $(cat a b; git log -1 --format=%s; wc -l < db)").trim(), wanted, "{arguments}");
    }
}

#[test]
fn status_snap_and_diff_answer_at_once() {
    let world = World::project("");
    let agent = world.agent("s");
    agent.turn("edit", &[r"printf '\033[2Jnew\n' > a"]);
    assert!(slash(&agent, "status").contains("Snapshots"));
    assert!(slash(&agent, "diff").contains("-a\n+\\u{1b}[2Jnew"));
    assert!(slash(&agent, "snap -m 'all green'").contains("Saved"));
    assert!(slash(&agent, "list --trigger manual").contains("all green"));
}

#[test]
fn undo_prefers_its_own_session_and_says_when_it_offers_anothers() {
    let world = World::project("");
    let (agent, other) = (world.agent("s"), world.agent("other"));
    agent.turn("mine", &["rm a"]);
    other.turn("theirs", &["rm b"]);
    assert!(slash(&agent, "undo").contains("Passed over the turn \"theirs\""));
    slash(&agent, "yes");
    assert_eq!((world.read("a").is_some(), world.read("b")), (true, None));
    assert!(slash(&agent, "undo").contains("This turn is another session's"));
}

#[test]
fn the_model_hears_of_a_restore_once() {
    let world = World::project("");
    let agent = world.agent("s");
    agent.turn("tidy", &["rm src/api.py"]);
    slash(&agent, "undo");
    slash(&agent, "yes");
    let answer = agent.prompt("go on");
    assert!(answer["hookSpecificOutput"]["additionalContext"].to_string().contains("src/api.py"), "{answer}");
    agent.stop();
    assert!(agent.prompt("and again").is_null());
}

#[test]
fn yes_means_only_the_plan_that_this_session_just_saw() {
    let world = World::project("");
    let (agent, other) = (world.agent("s"), world.agent("other"));
    agent.turn("tidy", &["rm a; echo new > c"]);
    let id = world.records("oops-list --trigger prompt")[0]["id"].as_str().unwrap().to_owned();
    let spoilers: [&dyn Fn(); 3] =
        [&|| drop(world.sh("echo mine > d")), &|| agent.turn("a question", &[]), &|| drop(slash(&agent, "ffffffff"))];
    for spoil in spoilers {
        assert!(slash(&agent, &id).contains("/oops yes"));
        slash(&other, "yes");
        agent.prompt("/oops yes");
        spoil();
        slash(&agent, "yes");
        assert_eq!((world.read("a"), world.read("c").unwrap()), (None, "new\n".into()));
    }
}

#[test]
fn paths_are_the_users_own_words_from_where_the_agent_is() {
    let world = World::project("git init -q lib; echo 1 > 'lib/$(touch x); y'; echo 2 > lib/z");
    let agent = world.agent("s");
    agent.cwd.replace(world.root.join("lib"));
    agent.turn("tidy", &["rm *"]);
    let id = world.records("oops-list --trigger prompt")[0]["id"].as_str().unwrap().to_owned();
    slash(&agent, &format!("{} '$(touch x); y'", &id[..6]));
    slash(&agent, "yes");
    assert_eq!(world.sh("ls lib"), "$(touch x); y\n");
}

#[test]
fn a_conflict_offers_no_yes() {
    let world = World::project("");
    let agent = world.agent("s");
    agent.turn("edit", &["echo agent > a; rm b"]);
    world.sh("echo mine > a");
    let before = world.tree();
    let text = slash(&agent, "undo");
    assert!(text.contains("--on-conflict") && !text.contains("/oops yes"), "{text}");
    slash(&agent, "yes");
    world.expect(&before);
}

#[test]
fn a_command_delivered_twice_at_once_is_carried_out_once() {
    let world = World::project("");
    let (before, agent) = (world.tree(), world.agent("s"));
    agent.turn("tidy", &["rm a"]);
    slash(&agent, "undo");
    let event = json!({"hook_event_name": "UserPromptExpansion", "session_id": "s", "prompt_id": "twice",
        "cwd": world.root, "command_name": "oops:oops", "command_args": "yes"});
    let deliver = || world.feed("oops-hook", event.to_string().as_bytes()).stdout;
    let answers = thread::scope(|scope| [scope.spawn(deliver), scope.spawn(deliver)].map(|hook| hook.join().unwrap()));
    assert!(answers[0] == answers[1] && !answers[0].contains("no preview"), "{answers:?}");
    world.expect(&before);
    assert_eq!(world.records("oops-list --all --trigger pre-restore").len(), 1);
}
