//! A quiet list that answers the question.

use serde_json::json;

use crate::*;

fn rows(world: &World, flags: &str) -> Vec<String> {
    let records = world.records(&format!("oops-list {flags}"));
    field(&records, "trigger")
        .iter()
        .zip(field(&records, "message"))
        .map(|(trigger, message)| format!("{trigger} {message}").trim().into())
        .collect()
}

#[test]
fn a_turn_is_one_row_and_the_filters_find_the_rest() {
    let world = World::project("");
    let agent = world.agent("s");
    agent.prompt("move to OAuth");
    (0..3).for_each(|n| agent.write(format!("src/new{n}.py"), "x\ny\n"));
    ["rm -f nothing", "rm src/session.py", "echo 'echo 2 >> a' | sh"].iter().for_each(|command| agent.bash(command));
    agent.stop();
    agent.turn("just talking", &["ls"]);
    let quiet = ["pre-bash rm src/session.py", "prompt move to OAuth", "session-start"];
    assert_eq!(rows(&world, ""), quiet);
    assert_eq!(rows(&world, "--since '5 minutes' --session s --limit 2"), quiet[..2]);
    assert_eq!((rows(&world, "--steps").len(), rows(&world, "--all").len()), (7, 17));
    assert_eq!(rows(&world, "--grep 'ECHO 2'"), ["pre-bash echo 'echo 2 >> a' | sh"]);
    assert_eq!(rows(&world, "-- src/session.py"), quiet[..2]);
    assert!(world.exits(0, "oops-list --grep talking").stderr.contains("Add --all"));

    let turn = world.records("oops-list --trigger prompt --files").remove(0);
    assert_eq!(turn["changes"], json!({"added": 3, "modified": 1, "deleted": 1}));
    assert_eq!(turn["files"][0], json!({"path": "a", "status": "M", "added": 1, "removed": 0}));
    assert_eq!(turn["files"][4], json!({"path": "src/session.py", "status": "D", "added": 0, "removed": 1}));
}

#[test]
fn what_the_user_lost_alone_is_found_too() {
    let world = World::project("");
    let agent = world.agent("s");
    agent.turn("edit", &["echo 2 >> a"]);
    world.sh("rm a");
    assert_eq!(rows(&world, "--limit 1"), ["post-turn"]);
    agent.prompt("just talking");
    world.sh("rm b");
    agent.stop();
    world.sh("oops-list -- b | oops-restore -f; oops-list -- a | oops-restore -f");
    assert_eq!(world.sh("cat a b"), "a\n2\nb\n");
}

#[test]
fn a_risky_call_is_listed_while_it_runs() {
    let world = World::project("");
    let agent = world.agent("s");
    agent.prompt("tidy");
    agent.begin("Bash", json!({"command": "rm -rf src"}));
    assert_eq!(rows(&world, ""), ["pre-bash rm -rf src", "session-start"]);
}

#[test]
fn a_limit_gives_the_start_of_the_whole_list() {
    let world = World::project("");
    let agent = world.agent("s");
    agent.prompt("a long turn");
    (0..45).for_each(|n| agent.write("a", &n.to_string()));
    agent.stop();
    let whole = world.records("oops-list");
    assert_eq!((world.records("oops-list --limit 1")[..].to_vec(), whole.len()), (whole[..1].to_vec(), 2));
}

#[test]
fn a_name_that_is_not_utf8_goes_through_the_pipe() {
    let world = World::project("");
    if world.run(r"echo 1 > $'latin\xe9'").code != 0 {
        return support::skip("this file system takes only UTF-8 names");
    }
    let before = world.tree();
    world.sh(r"oops-snap; rm $'latin\xe9'; oops-list -- $'latin\xe9' | oops-restore -f | grep -q 6c6174696ee9");
    world.expect(&before);
}

#[test]
fn a_session_keeps_its_root_in_a_nested_repository_and_follows_into_a_worktree() {
    let world = World::project("git init -q lib; git worktree add -q .claude/worktrees/w");
    let agent = world.agent("s");
    for dir in ["lib", ".claude/worktrees/w/src"] {
        agent.cwd.replace(world.root.join(dir));
        agent.turn("write", &["echo x > new"]);
    }
    assert_eq!(plan(&world.records("oops undo -f --json")), ["delete lib/new"]);
    assert_eq!(plan(&world.records("oops undo -f --json -C .claude/worktrees/w")), ["delete src/new"]);
    assert_eq!(field(&world.records("oops-list -C lib --trigger prompt"), "root"), [world.root.to_str().unwrap()]);
}
