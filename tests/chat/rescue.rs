//! `oops rescue`.

use serde_json::json;

use crate::{support::World, transcript::Transcript};

fn session(world: &World) -> Transcript<'_> {
    let mut transcript = Transcript::new(world, "projects/-work-app/s.jsonl");
    transcript.add(json!({"type": "user", "message": {"content": "work"}}));
    transcript
}

fn listed(world: &World, words: &str) -> Vec<String> {
    let fields =
        |file: &serde_json::Value| ["path", "status", "fidelity"].map(|name| file[name].as_str().unwrap()).join(" ");
    world.records(&format!("oops-chat --rescue -n {words}")).iter().map(fields).collect()
}

#[test]
fn only_what_is_missing_and_whole_comes_back_unnamed_and_undo_takes_that_back() {
    let world = World::project(r"printf 'one\r\ntwo\r\n' > dos; chmod 750 dos");
    let mut chat = session(&world);
    chat.back_up("dos");
    chat.edit("dos", "two", "2");
    chat.write("new/deep/file", "written\n");
    chat.write("a", "the agent's\n");
    chat.read("b", "b\n", 1, 2);
    chat.read("read", "only read", 1, 1);
    chat.read("part", "3\n4", 3, 11);
    chat.write("../elsewhere", "not this project's");
    chat.write(".git/config", "nor this");
    world.sh("rm dos");
    let before = world.tree();
    let all = [
        "a differs exact",
        "dos missing exact",
        "new/deep/file missing exact",
        "part missing partial",
        "read missing may-differ",
    ];
    assert_eq!(listed(&world, ""), all);
    assert!(world.run("oops").stderr.contains("oops rescue"));
    world.sh("oops rescue; test ! -e ~/.local/state/oops/projects");
    world.exits(3, "oops rescue dos");
    world.exits(3, "oops rescue -f part");
    world.expect(&before);

    assert!(world.exits(4, "oops rescue -f").stderr.contains("1 partial"));
    assert_eq!(
        world.sh("cat a dos new/deep/file read; test ! -e part; ls -l dos | cut -c-10"),
        "a\none\r\n2\r\nwritten\nonly read-rwxr-x---\n"
    );
    assert_eq!(listed(&world, ""), ["a differs exact", "part missing partial"]);
    world.sh("oops undo -f");
    world.expect(&before);

    world.sh("cd src; oops rescue -f ../a; oops-prune --check");
    assert_eq!(world.sh("git status -s; cat a"), " M a\nthe agent's\n");
    world.sh("oops undo -f; oops-list --all --trigger import --limit 1 | oops-restore -f");
    assert_eq!(world.sh("git status -s"), " M a\n");
}

#[test]
fn it_previews_and_asks_on_a_terminal() {
    let world = World::project("");
    session(&world).write("lost", "found\n");
    let Some(screen) = world.on_terminal("oops rescue lost", "y\n") else { return };
    assert!(screen.contains("exact") && screen.contains("Will bring back (1):\n  lost"), "{screen}");
    assert_eq!(world.read("lost").unwrap(), "found\n");
}

#[test]
fn into_a_directory_a_partial_file_has_another_name() {
    let world = World::project("");
    let mut chat = session(&world);
    chat.write("src/new", "whole\n");
    chat.read("part", "3\n4", 3, 11);
    world.exits(4, "oops rescue --into ~/out");
    assert_eq!(world.sh("cd ~/out; find . -type f | sort; cat src/new"), "./part.partial\n./src/new\nwhole\n");
    world.exits(3, "oops rescue --into ~/out");
    world.sh("oops rescue --into ~/one src; test ! -e src/new; cat ~/one/src/new");
}

#[test]
fn sessions_forks_and_subagents_are_one_history() {
    let world = World::project("");
    let mut first = session(&world);
    first.write("f", "x\n");
    first.edit("f", "x", "xx");
    world.sh("cd ~/.claude/projects/*; cp s.jsonl fork.jsonl");
    let mut helper = Transcript::new(&world, "projects/-elsewhere/a/subagents/agent-1.jsonl");
    helper.count = 120;
    helper.edit("f", "xx", "xx and more");
    world.sh("oops rescue --until 2026-01-01T10:01:00 --into ~/earlier; oops rescue -f");
    assert_eq!(world.sh("cat ~/earlier/f f"), "xx\nxx and more\n");
}

#[test]
fn work_that_git_has_reset_is_found_though_the_client_has_seen_the_file_since() {
    let world = World::project("");
    let mut chat = session(&world);
    chat.write("a", "hours of it\n");
    chat.back_up("a");
    chat.read("a", "a\n", 1, 2);
    world.sh("oops rescue -f; git diff --quiet; oops rescue -f a");
    assert_eq!(world.read("a").unwrap(), "hours of it\n");
}

#[test]
fn a_name_that_was_a_file_and_a_directory_comes_back_as_the_later() {
    let world = World::project("");
    let mut chat = session(&world);
    for path in ["grown", "grown/part", "shrunk/part", "shrunk"] {
        chat.write(path, "x");
    }
    assert_eq!(world.sh("oops rescue -f > /dev/null; cat grown/part shrunk"), "xx");
}

#[test]
fn a_project_that_is_gone_comes_back() {
    let world = World::project("");
    session(&world).write("src/new", "whole\n");
    world.sh("cd ..; rm -rf app; oops rescue -C app -f");
    assert_eq!(world.read("src/new").unwrap(), "whole\n");
}

#[test]
fn secrets_follow_the_setting_and_are_never_shown() {
    let world = World::project("echo .env > .gitignore; git config oops.secrets never; oops-snap");
    session(&world).write(".env", "KEY=hunter2\n");
    assert!(world.exits(3, "oops rescue -f").stdout.contains("oops.secrets"));
    world.exits(4, "oops rescue --into ~/out");
    assert!(!world.store_holds("hunter2") && !world.home.join("out/.env").exists());

    world.sh("git config --unset oops.secrets; oops rescue -f");
    assert_eq!(world.sh("cat .env; ls -l .env | cut -c-10"), "KEY=hunter2\n-rw-------\n");
    world.sh("echo KEY=newer > .env; oops rescue -f .env; grep -q hunter2 .env; oops undo -f; grep -q newer .env");
    assert!(!world.sh("oops log -p --all; oops find KEY").contains("hunter2"));
}

#[test]
fn what_cannot_be_read_is_said_and_stops_nothing() {
    let world = World::project("");
    assert!(world.exits(0, "oops rescue").stderr.contains("No transcript"));
    let mut chat = session(&world);
    chat.write("lost", "found\n");
    for line in [json!([1]), json!({"toolUseResult": "Error: filePath"}), json!({"snapshot": 1, "backupFileName": 2})] {
        chat.append(&line);
    }
    chat.read("odd", "x", 99, 0);
    chat.back_up("a");
    world.sh(r#"rm -r ~/.claude/file-history; printf '\xff\n{"cwd":"%s","filePath":"torn' "$PWD" >> ~/.claude/projects/*/s.jsonl"#);
    assert!(world.exits(0, "oops rescue -f").stderr.contains("cannot read 1 line"));
    assert_eq!(world.read("lost").unwrap(), "found\n");
    assert!(world.exits(1, "oops rescue never-seen").stderr.contains("never-seen"));
}
