//! What the terminal shows: the trycmd cases beside this file, and the commands in the README and the docs.

#![cfg(unix)]

mod docs;
#[path = "../support/mod.rs"]
mod support;

use std::{fs, path::Path};

use support::World;

const TOOLS: [&str; 12] = [
    "oops",
    "oops-chat",
    "oops-find",
    "oops-pick",
    "oops-show",
    "oops-hook",
    "oops-list",
    "oops-prune",
    "oops-restore",
    "oops-run",
    "oops-snap",
    "oops-watch",
];

/// Runs `NAME.trycmd` in a project of its own.
fn play(name: &str) {
    let text =
        fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/transcripts/{name}.trycmd")))
            .unwrap();
    // trycmd would pass over a command that it cannot find, and call that success.
    for program in text.lines().filter_map(|line| line.strip_prefix("$ ")?.split(' ').find(|word| !word.contains('=')))
    {
        assert!(
            program == "sh" || TOOLS.contains(&program) && support::bin_dir().join(program).is_file(),
            "no {program}"
        );
    }
    let world = World::project("mv ../app ../app.in");
    let case = world.root.with_extension("trycmd");
    fs::write(&case, text).unwrap();

    let cases = trycmd::TestCases::new();
    cases
        .register_bins(TOOLS.map(|tool| (tool, support::bin_dir().join(tool))))
        .register_bin("sh", Path::new("/bin/sh"));
    // trycmd keeps the rest of the environment.
    let own = [
        ("OOPS_DIR", "state"),
        ("XDG_CONFIG_HOME", ".config"),
        ("CLAUDE_CONFIG_DIR", ".claude"),
        ("GIT_CONFIG_GLOBAL", ".gitconfig"),
    ];
    for (name, value) in own
        .map(|(name, path)| (name.to_owned(), world.home.join(path).display().to_string()))
        .into_iter()
        .chain(world.env.clone())
    {
        cases.env(name, value);
    }
    cases.env("COLUMNS", "80").case(case).run();
}

#[test]
fn each_tool() {
    play("tools");
}

#[test]
fn pipelines() {
    play("pipelines");
}

#[test]
fn history() {
    play("history");
}

#[test]
fn chat() {
    play("chat");
}

#[test]
fn watch() {
    play("watch");
}

#[test]
fn bad_input() {
    play("bad-input");
}
