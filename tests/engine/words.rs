//! What the screens say and ask.

use crate::*;

const DATA: &str = "echo data/ > .gitignore; git add -A; git commit -qm ignore; mkdir data; seq 50 > data/rows
git clone -q --bare . ../origin; git remote add origin ../origin; git fetch -q; git branch -qu origin/main\n";

#[test]
fn on_a_terminal_each_kind_is_asked_about_and_enter_gives_the_safe_answer() {
    let everything = "echo x > a; git commit -qam x; : > data/rows";
    for (command, typed, wanted) in [
        (everything, "y\n\n\n", "a ignore 0"),
        (everything, "d\ny\nn\ny\n", "a x 50"),
        (everything, "\n", "x x 0"),
        ("echo x > a; git commit -qam x; git push -q", "y\n\n", "a x 50"),
        (": > data/rows", "\n", "a ignore 50"),
        (": > data/rows", "n\n", "a ignore 0"),
        ("git commit -qm x --allow-empty", "\n", "a ignore 50"),
    ] {
        let world = World::project(DATA);
        world.agent("s").turn("do the task", &[hidden(&world, command)]);
        let Some(screen) = world.on_terminal("oops undo", typed) else { return };
        let found = world.sh("echo $(cat a; git log -1 --format=%s; wc -l < data/rows)");
        assert_eq!(found.trim(), wanted, "{command}, {typed:?}\n{screen}");
        assert_eq!(screen.contains("\n-50\n"), typed.starts_with('d'), "{screen}");
    }
}

#[test]
fn a_long_preview_ends_with_the_turns_name() {
    let world = World::project("");
    world.agent("s").turn("make many files", &["seq 40 | split -l 1"]);
    let Some(screen) = world.on_terminal("oops undo", "n\n") else { return };
    let last: Vec<&str> = screen.lines().rev().take(5).collect();
    assert!(screen.contains("Will delete (40)") && last.contains(&"  make many files"), "{screen}");
    assert!(screen.lines().all(|line| line.chars().count() <= 80), "{screen}");
}

#[test]
fn only_what_a_command_did_not_name_is_marked_with_it() {
    let world = World::project("");
    world.agent("s").turn("work", &["rm a", hidden(&world, "echo mine > notes; echo 2 > package-lock.json")]);
    let said = world.sh("oops undo -n");
    assert!(
        said.contains("\n  a\n") && said.contains("notes  during `sh ~/script`") && said.contains("--except"),
        "{said}"
    );
    assert!(world.sh("oops undo -f").contains("npm install"));
}

#[test]
fn a_conflict_names_the_later_turn_and_the_command_for_both() {
    let world = World::project("");
    let (agent, before) = (world.agent("s"), world.tree());
    agent.turn("first", &["echo 1 > a"]);
    agent.turn("second", &["echo 2 | tee a b"]);
    agent.turn("third", &["echo 3 > b"]);
    agent.turn("unrelated", &["echo 4 > c"]);
    let said = world.exits(3, "oops-list --grep first | COLUMNS=200 oops-restore --revert --text -f").stdout;
    assert!(said.contains("the turn \"second\"") && !said.contains("unrelated"), "{said}");
    world.sh(&format!("{} -f; rm c", said.lines().find(|line| line.starts_with("  oops revert")).unwrap()));
    world.expect(&before);
}

#[test]
fn the_list_speaks_plainly() {
    let world = World::project("");
    world.agent("first").turn("yes", &["rm a"]);
    world.sh("echo mine > todo");
    world.agent("second").turn("move the login to OAuth", &["git commit -qam x", "touch new"]);
    let table = world.sh("oops undo -f > /dev/null; oops");
    let row = |line: &str| line.split_whitespace().skip(3).collect::<Vec<_>>().join(" ");
    assert_eq!(
        table.lines().map(row).collect::<Vec<_>>(),
        [
            "AGENT WHAT CHANGES MESSAGE",
            "undo -1 \"move the login to OAuth\"",
            "claude seco turn +1 git [partly undone] move the login to OAuth",
            "you +1 todo",
            "claude firs turn -1 yes (a)",
            "claude firs command -1 rm a",
            "claude firs start",
        ]
    );
    let help = world.sh("oops help undo");
    assert!(help.contains("Usage: oops undo") && help.contains("--except") && !help.contains("--into"), "{help}");
}

#[test]
fn the_alarm_is_only_for_what_is_really_gone() {
    for (command, is_gone) in [
        ("git mv comp parts", false),
        ("mv comp parts; perl -pi -e s/$/x/ parts/1", false),
        ("mv lib other", false),
        ("git checkout -q old", false),
        ("git worktree remove ../tree", false),
        ("rm -r comp", true),
        ("rm -rf lib", true),
        ("git worktree remove --force ../dirty", true),
    ] {
        let world = World::project(
            "git branch old; mkdir comp; for n in $(seq 12); do echo $n > comp/$n; done; git add -A; git commit -qm c
            git init -q lib; git worktree add -q ../tree; git worktree add -q ../dirty; seq 100 112 | split -l 1 - ../dirty/",
        );
        let agent = world.agent("s");
        agent.turn("tidy", &[command]);
        assert_eq!(agent.told("this turn deleted"), is_gone, "{command}: {:?}", agent.notices);
    }
}

#[test]
fn a_shuffled_file_is_a_conflict_and_not_a_long_wait() {
    let world = World::project("seq 60000 > long");
    world.agent("s").turn("shuffle", &["seq 60000 | awk '{print $1 * 7919 % 60013}' > long"]);
    assert!(world.exits(3, "echo mine >> long; oops undo -f").stdout.contains("too many lines have moved"));
}
