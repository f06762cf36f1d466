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
