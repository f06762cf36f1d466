//! Questions put to the timeline, and hunks taken back, each in a scratch directory.

#![cfg(unix)]

mod blame;
mod find;
mod hunks;
mod log;
mod picker;
mod points;
mod reading;
#[path = "../support/mod.rs"]
mod support;

use support::World;

/// Edits two places of `src/api.py` that are far enough apart to be two hunks.
const TWO_HUNKS: &str = "sed -e 's/^3$/three/' -e 's/^25$/twenty-five/' src/api.py > t && cat t > src/api.py && rm t";

/// The ID of the newest turn whose prompt holds a text.
#[track_caller]
fn turn(world: &World, prompt: &str) -> String {
    world.records(&format!("oops-list --trigger prompt --grep '{prompt}'"))[0]["id"].as_str().unwrap().into()
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in:\n{text}");
    }
}

#[track_caller]
fn assert_lacks(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(!text.contains(part), "`{part}` in:\n{text}");
    }
}
