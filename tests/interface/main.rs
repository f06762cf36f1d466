//! The help, the man pages and the completions, held to the tables of flags and verbs.

#![cfg(unix)]

mod completions;
mod manuals;
#[path = "../support/mod.rs"]
mod support;

use std::collections::BTreeSet;

use oops_common::cli::Tool;
use oops_toolkit::verbs::{self, VERBS};
use support::World;

const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");

const TOOLS: [&Tool; 12] = [
    &oops_chat::TOOL,
    &oops_find::TOOL,
    &oops_pick::TOOL,
    &oops_show::TOOL,
    &verbs::TOOL,
    &oops_hook::TOOL,
    &oops_list::TOOL,
    &oops_prune::TOOL,
    &oops_restore::TOOL,
    &oops_run::TOOL,
    &oops_snap::TOOL,
    &oops_watch::TOOL,
];

type Words = BTreeSet<String>;

fn words<'a>(words: impl IntoIterator<Item = &'a str>) -> Words {
    words.into_iter().map(String::from).collect()
}

/// Every spelling of every flag of a tool.
fn spellings(tool: &Tool) -> impl Iterator<Item = &'static str> {
    tool.all_flags().flat_map(|flag| flag.names).copied()
}

#[test]
fn every_binary_is_checked_here() {
    let mains = std::fs::read_dir(format!("{CHECKOUT}/src/bin")).unwrap().map(|entry| entry.unwrap().path());
    let binaries: Words = mains.map(|path| path.file_stem().unwrap().to_str().unwrap().into()).collect();
    assert_eq!(binaries, words(TOOLS.map(|tool| tool.name)));
}

#[test]
fn no_flag_or_verb_is_doubled() {
    let verbs = ("the verbs", VERBS.iter().map(|verb| verb.name).collect());
    for (table, names) in TOOLS.map(|tool| (tool.name, Vec::from_iter(spellings(tool)))).into_iter().chain([verbs]) {
        let mut seen = BTreeSet::new();
        assert_eq!(names.into_iter().find(|name| !seen.insert(*name)), None, "doubled in {table}");
    }
}

#[test]
fn the_help_has_every_flag_and_verb() {
    let world = World::empty();
    for tool in TOOLS {
        let help = world.sh(&format!("{} --help", tool.name));
        let said = words(help.split(|c: char| c != '-' && !c.is_alphanumeric()));
        assert_eq!(spellings(tool).find(|name| !said.contains(*name)), None, "missing from:\n{help}");
    }
    let help = world.sh("oops --help");
    let listed = words(help.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next()));
    assert_eq!(VERBS.iter().map(|verb| verb.name).find(|name| !listed.contains(*name)), None, "missing from:\n{help}");
}
