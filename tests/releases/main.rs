//! A store that a release has written opens whole. `make-sample` made the archive beside this file.

#![cfg(unix)]

#[path = "../support/mod.rs"]
mod support;

use std::fs;

use oops_store::Store;
use serde_json::{Value, json};
use support::World;

/// The sample's project and store, moved to a scratch directory.
fn sample() -> World {
    let world = World::empty();
    world.sh(concat!("tar -xpzf '", env!("CARGO_MANIFEST_DIR"), "/tests/releases/format-1.tar.gz' -C .."));
    let store = Store::locate(&world.home.join(".local/state/oops"), &world.root);
    fs::create_dir_all(store.dir.parent().unwrap()).unwrap();
    fs::rename(world.root.with_file_name("store"), &store.dir).unwrap();
    fs::write(store.file("store.json"), json!({"format": 1, "root": world.root}).to_string()).unwrap();
    world
}

/// Every row is listed as the release listed it, and holds the files that the release wrote out.
fn assert_whole(world: &World, round: &str) {
    let listed = world.records("oops-list --all --files");
    for row in world.records("cat ../rows.jsonl") {
        let id = row["id"].as_str().unwrap();
        let found: &Value = listed.iter().find(|found| found["id"] == id).expect(id);
        for (field, value) in row.as_object().unwrap().iter().filter(|(field, _)| *field != "root") {
            assert_eq!(&found[field], value, "{field} of {id}");
        }
        world.sh(&format!("oops-restore {id} --into ../{round}/{id} || test $? = 4"));
        let [written, wanted] = [round, "snapshots"].map(|dir| support::tree(&world.root.with_file_name(dir).join(id)));
        support::assert_same(&written, &wanted);
    }
    world.sh("oops-prune --check");
}

#[test]
fn every_row_and_file_is_there_before_and_after_a_prune() {
    let world = sample();
    assert_whole(&world, "first");
    world.sh("oops-prune --keep-within 100000d");
    assert_whole(&world, "second");
}

#[test]
fn redo_and_undo_carry_on_where_the_release_stopped() {
    let world = sample();
    world.sh("oops redo -f; test ! -e notes; test -z \"$(git branch --list side)\"");
    world.sh("oops undo --git -f; git rev-parse side; oops undo -f; oops undo -f -- .env");
    assert_eq!(world.sh("cat notes data/small.csv .env"), "private\nrows\nKEY=1\n");
    assert_eq!(fs::metadata(world.root.join("data/large.bin")).unwrap().len(), 1_100_000);
}

#[test]
fn the_first_write_marks_the_store_as_one_that_the_release_must_leave_alone() {
    let world = sample();
    let label = Store::locate(&world.home.join(".local/state/oops"), &world.root).file("store.json");
    let format = || serde_json::from_slice::<Value>(&fs::read(&label).unwrap()).unwrap()["format"].clone();
    assert_eq!(format(), 1);
    world.sh("oops snap");
    assert_eq!(format(), 2);
    assert_whole(&world, "after");
}
