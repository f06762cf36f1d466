//! Disasters played against the built tools, each in a scratch directory.

#![cfg(unix)]

mod databases;
mod extras;
mod git_state;
mod git_undo;
mod guesses;
mod held;
mod identity;
mod ignore_rules;
mod interleavings;
mod large;
mod listing;
mod projects;
mod rewind;
mod settings;
#[path = "../support/mod.rs"]
mod support;
mod undo;
mod upkeep;
mod watcher;
mod which_turn;
mod words;

use serde_json::Value;
use support::World;

/// The agent runs some commands in one turn, and `way_back` must put every file back.
#[track_caller]
fn comes_back(world: &World, commands: &[&str], way_back: &str) {
    let before = world.tree();
    world.agent("s").turn("do the task", commands);
    assert_ne!(world.tree(), before, "{commands:?} did no damage");
    world.sh(&way_back.replace("ROOT", world.root.to_str().unwrap()));
    world.expect(&before);
}

const UNDO: &str = "oops undo -f -C ROOT";
const REWIND: &str = "oops-list -C ROOT --trigger prompt --grep 'do the task' | oops-restore -f";

/// Plays a disaster twice: once for `oops undo`, and once for a plain restore.
#[track_caller]
fn comes_back_both_ways(set_up: &str, commands: &[&str]) {
    for way_back in [UNDO, REWIND] {
        comes_back(&World::project(set_up), commands, way_back);
    }
}

/// A command whose damage no classifier can see.
fn hidden(world: &World, script: &str) -> &'static str {
    std::fs::write(world.home.join("script"), script).unwrap();
    "sh ~/script"
}

/// One field of each record.
fn field(records: &[Value], name: &str) -> Vec<String> {
    records.iter().filter_map(|record| record[name].as_str().map(String::from)).collect()
}

/// A plan as `OP PATH` lines.
fn plan(records: &[Value]) -> Vec<String> {
    field(records, "op").iter().zip(field(records, "path")).map(|(op, path)| format!("{op} {path}")).collect()
}

fn snap(world: &World) -> String {
    field(&world.records("oops-snap"), "id").remove(0)
}
