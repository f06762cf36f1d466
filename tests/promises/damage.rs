//! One flipped bit, in each kind of file that a store has.

use std::{fs, path::PathBuf};

use crate::{
    rig::{self, Tools},
    scene::{Scene, Verb},
    support::{self, Tree, assert_same},
};

/// Flips bits of the store's files that are `wanted`, one at a time, with a restore and a repair after each.
fn flip_each(wanted: fn(&str) -> bool, places: usize, harmless: bool) {
    let (scene, mut flips) = (Scene::new(Verb::Revert), 0);
    let (world, store) = (&scene.world, rig::store(&scene.world));
    let snapshots: Vec<(String, Tree)> =
        world.listed().into_iter().map(|(id, _)| (id.clone(), world.written_out(&id))).collect();
    scene.reset();
    let files: Vec<(PathBuf, Vec<u8>)> = (support::tree(&store).into_iter())
        .filter(|(path, entry)| !rig::is_dir(entry) && wanted(path.to_str().unwrap()))
        .map(|(path, (_, bytes))| (store.join(path), bytes))
        .collect();
    let places = if rig::is_long() { places * 8 } else { places };
    for (path, bytes) in &files {
        // The ends of a loose object are zlib's own, and no part of its content.
        let (start, end) =
            if path.extension().is_some() || harmless { (0, bytes.len() - 1) } else { (4, bytes.len() - 12) };
        for at in (0..places).map(|place| end - (end - start) * place / (places - 1).max(1)) {
            println!("byte {at} of {path:?}");
            let mut flipped = bytes.clone();
            flipped[at] ^= 1 << (flips % 8);
            scene.reset();
            fs::write(path, flipped).unwrap();
            flips += 1;

            let (check, ran) = (world.run("oops-prune --check"), scene.run(""));
            assert!(ran.code == 0 || ran.code == 1 && !harmless && ran.stderr.contains("--repair"), "{ran:?}");
            assert!(check.code == 1 || check.code == 0 && ran.code == 0, "the check missed it: {check:?}");
            world.expect(if ran.code == 0 { &scene.after } else { &scene.before });

            let repair = world.ok("oops-prune --check --repair");
            world.sh("oops-prune --check; oops-snap");
            // An index holds nothing that its pack does not.
            let is_redundant = harmless || path.extension().is_some_and(|extension| extension == "idx");
            let lost =
                repair.records().iter().any(|line| line["reason"].as_str().is_some_and(|why| why.contains("lost")));
            assert!(!lost || !is_redundant, "{repair:?}");
            for (id, saved) in &snapshots {
                let out = world.top.join("tmp/out");
                world.tool("oops-restore", &[id, "--into", out.to_str().unwrap()]);
                let (found, mut wanted) = (support::tree(&out), saved.clone());
                wanted.retain(|path, _| !lost || found.contains_key(path));
                assert_same(&found, &wanted);
                rig::remove(&out);
            }
        }
    }
    assert!(flips >= places, "there is no such file");
    rig::report(format!("{flips} flipped bits"));
}

#[test]
fn in_a_loose_object() {
    flip_each(|path| path.starts_with("objects/") && !path.contains("pack"), 1, false);
}

#[test]
fn in_a_pack() {
    flip_each(|path| path.ends_with(".pack"), 8, false);
}

#[test]
fn in_the_index_of_a_pack() {
    flip_each(|path| path.ends_with(".idx"), 8, false);
}

#[test]
fn in_the_log() {
    flip_each(|path| path.ends_with("log.jsonl"), 5, false);
}

#[test]
fn in_the_stat_cache() {
    flip_each(|path| path.ends_with("oops/cache"), 5, true);
}

#[test]
fn a_pack_that_has_lost_its_index_is_spared_and_then_repaired() {
    let world = rig::world("seq 3000 > a");
    let snapshots = [1, 2, 3].map(|line| (world.sh(&format!("echo {line} >> a")), world.snap(), world.tree()));
    world.sh("oops-prune; rm a ~/.local/state/oops/projects/*/objects/pack/*.idx");
    world.exits(1, "oops-prune");
    world.exits(1, "oops-prune --check");
    world.ok("oops-prune --check --repair");
    for (_, id, tree) in snapshots {
        assert_same(&world.written_out(&id), &tree);
    }
}

#[test]
fn a_prune_keeps_the_sound_copy_of_an_object_that_is_damaged_elsewhere() {
    let world = rig::world("seq 30000 > a");
    let (id, saved) = (world.snap(), world.tree());
    world.sh("rm a; cd ~/.local/state/oops/projects/*; cp -r objects ~; oops-prune --all-projects; cp -r ~/objects .
        printf damage | dd of=\"$(echo objects/pack/pack-*.pack)\" bs=1 seek=9000 conv=notrunc");
    world.exits(1, "oops-prune");
    world.ok("oops-prune --check --repair");
    assert_same(&world.written_out(&id), &saved);
}

#[test]
fn a_repair_removes_no_file_that_it_merely_cannot_read() {
    for (setup, files) in [(":", "??/*"), (":", "pack/*"), ("oops-prune", "pack/*")] {
        let world = rig::world("seq 50000 > a");
        let (id, saved, files) =
            (world.snap(), world.tree(), format!("~/.local/state/oops/projects/*/objects/{files}"));
        let ran = world
            .exits(1, &format!("{setup}; rm a; chmod 0 {files}; {} oops-prune --check --repair", rig::unprivileged()));
        assert!(ran.stderr.contains("Permission denied"), "{ran:?}");
        world.sh(&format!("chmod 600 {files}"));
        assert_same(&world.written_out(&id), &saved);
    }
}
