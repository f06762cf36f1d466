//! The commands that the README and the docs give, typed on a terminal.

use crate::support::{self, World};

/// The text of a page's code blocks in some language.
fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    page.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

/// A text without its IDs, times and padding.
fn shape(text: &str) -> Vec<String> {
    let word = |word: &str| {
        let is_time = word.contains(':') || word.ends_with(['s', 'm']);
        let is_id = word.bytes().filter(u8::is_ascii_hexdigit).count() == 12;
        if is_id || is_time && word.contains(|c: char| c.is_ascii_digit()) && !word.ends_with("):") {
            "_"
        } else {
            word
        }
        .to_owned()
    };
    text.lines().map(|line| line.split_whitespace().map(word).collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn the_readmes_disaster_is_what_the_terminal_shows() {
    let world = World::project("");
    let (agent, shown) = (world.agent("s"), blocks(include_str!("../../README.md"), "console")[0]);
    agent.prompt("move the login to OAuth");
    agent.write("src/oauth.py", "new\n");
    agent.write("src/api.py", "rewritten\n");
    agent.bash("rm src/session.py");
    agent.stop();
    world.sh("echo mine > todo.md");
    let typed: String = shown
        .lines()
        .filter_map(|line| line.strip_prefix("$ "))
        .map(|line| format!("echo '$ {line}'; {line}\n"))
        .collect();
    let Some(screen) = world.on_terminal(&typed, "y\ny\n") else { return };
    assert_eq!(shape(&screen.replace("[y/N] ", "[y/N] y\n")), shape(shown));
    assert_eq!(world.sh("git status --short"), "?? todo.md\n");
}

/// For each recipe: the turns before it, what the user did after them, and what must hold after it.
const RECIPES: &[(&str, &[&str], &str, &str)] = &[
    ("just wrecked", &["rm a"], "echo mine > b", "test -e a; grep -q mine b"),
    (
        "not installed",
        &["true"],
        r#"mkdir -p ~/.claude/projects/app; printf '{"timestamp":"2026-01-01T10:00:00Z","toolUseResult":{"filePath":"%s","content":"work"}}' \
            "$PWD/src/oauth.py" > ~/.claude/projects/app/s.jsonl"#,
        "grep -q work src/oauth.py",
    ),
    (
        "forget that turn",
        &["rm a"],
        r#"echo '{"type":"user","uuid":"u","promptId":"f06b328f-0"}' > ~/.claude/transcript.jsonl"#,
        "test -e a; grep -q /clear ~/screen",
    ),
    ("undid too much", &["rm a"], "oops undo -f", "test ! -e a"),
    ("A file is gone", &["rm src/session.py a", "rm b"], "", "test -e src/session.py; test ! -e a"),
    ("which files are gone", &["rm a"], "", "grep -q 'D a' ~/screen"),
    ("My function", &["echo refresh_token >> a", "echo > a"], "", "grep -q refresh_token a"),
    ("that turn do", &["echo work >> a"], "", "grep -q '^+work' ~/screen"),
    ("wrote this line", &["echo new >> src/api.py"], "", "grep -q 'work 31) new' ~/screen"),
    (
        "broke the tests",
        &[r"printf 'test:\n\ttest -e a\n' > Makefile", "rm b", "rm a", "rm -r src"],
        "",
        "grep -qF '$ rm a' ~/screen; test $(grep -c '^turn' ~/screen) = 1",
    ),
    ("three turns ago", &["rm a", "rm b", "rm -r src"], "", "test -e a; test ! -e b"),
    ("One command", &["echo work > a", "git reset --hard", "rm b"], "", "grep -q work a; test ! -e b"),
    ("a conflict", &["echo agent > a"], "echo mine > a", "grep -q '<<<' a; grep -q mine a"),
    ("before that prompt", &["rm a", "rm b"], "echo mine > c", "test -e a; test -e b; test ! -e c"),
    ("only want to look", &["rm a"], "", "test ! -e a; test -e ../before/a"),
    ("my database", &["echo x > .env; sh migrate"], "", "grep -q KEY .env; grep -q rows dev.db"),
    ("a stash is gone", &["git stash drop; git branch -D topic"], "", "git rev-parse stash topic"),
    ("whole project", &["cd ..; rm -rf app"], "ln -s \"$PWD\" ~/work", "git fsck; test -e a"),
    ("Two agents", &["rm a", "rm b"], "", "test -e a; test -e b"),
    (
        "A password",
        &["echo 1 > notes.txt", "rm notes.txt"],
        "",
        "oops-list --all --trigger pre-bash | oops-restore -f; test ! -e notes.txt",
    ),
];

#[test]
fn every_recipe_works() {
    for section in include_str!("../../docs/recipes.md").split("\n## ").skip(1) {
        let title = section.lines().next().unwrap();
        let (_, turns, then, holds) = RECIPES.iter().find(|recipe| title.contains(recipe.0)).expect(title);
        let world = World::project(
            "echo 1 >> a; git stash -q; git branch topic; printf '.env\\ndev.db\\n' > .gitignore
            echo KEY=1 > .env; echo rows > dev.db; echo 'echo junk > dev.db' > migrate",
        );
        let agent = world.agent("f06b328f");
        turns.iter().for_each(|command| agent.turn("work", &[command]));
        world.sh(then);
        let first_turn =
            world.records(&format!("oops-list -C '{}' --all --trigger prompt", world.root.display())).pop().unwrap();
        let typed = blocks(section, "sh").concat().replace("ID", first_turn["id"].as_str().unwrap());
        let Some(screen) = world.on_terminal(&typed, "y\ny\n") else { return };
        std::fs::write(world.home.join("screen"), &screen).unwrap();
        assert_eq!(world.run(&format!("set -e; {holds}")).code, 0, "{title}\n{screen}");
    }
}

#[test]
fn files_come_out_of_the_store_with_git_alone() {
    let world = World::project("echo dev.db > .gitignore; echo rows > dev.db; mkdir ~/rescued; oops-snap");
    if world.run("command -v jq").code != 0 {
        return support::skip("there is no jq");
    }
    let recipe = blocks(include_str!("../../docs/format.md"), "sh")[0];
    let listed = world.sh(&recipe.lines().take(2).collect::<Vec<_>>().join("\n"));
    let fields: Vec<&str> = listed.split('\t').collect();
    world.sh(&recipe.replace("COMMIT", fields[2]).replace("SIDE", fields[3]));
    assert_eq!(world.sh("cd ~/rescued; cat src/session.py dev.db"), "session\nrows\n");
}
