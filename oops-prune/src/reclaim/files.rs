//! Finding and removing the files of a store, whatever objects are in them.

use std::{
    fs::File,
    path::{Path, PathBuf},
};

use oops_common::Result;
use oops_store::{
    Store,
    objects::{self, LARGE, Objects},
};

/// What someone's `git gc` derives from the objects and the refs.
const DERIVED: [&str; 4] =
    ["objects/info/commit-graph", "objects/info/packs", "objects/pack/multi-pack-index", "info/refs"];

/// Removes a loose object, or a pack with the files that git keeps beside it. A large file is given back open: its
/// space is freed when it is closed, which is slow, so the caller can put that off.
pub fn remove(path: &Path) -> Result<Option<File>> {
    let is_large = path.metadata().is_ok_and(|meta| meta.len() >= LARGE);
    let open = if is_large && cfg!(unix) { File::open(path).ok() } else { None };
    objects::remove_file(path)?;
    Ok(open)
}

fn paths_in(dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    std::fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// The files in the directory of packs that have some extension.
pub fn with_extension(objects: &Objects, extension: &str) -> Vec<PathBuf> {
    paths_in(&objects.pack_dir()).filter(|path| path.extension().is_some_and(|its| its == extension)).collect()
}

fn is_certainly_missing(path: &Path) -> bool {
    matches!(path.try_exists(), Ok(false))
}

/// The packs that have no index.
pub fn bare_packs(objects: &Objects) -> Vec<PathBuf> {
    let mut packs = with_extension(objects, "pack");
    packs.retain(|pack| is_certainly_missing(&pack.with_extension("idx")));
    packs
}

/// Removes the packs that Windows would not remove while they were mapped.
pub fn remove_discarded(store: &Store) {
    for path in with_extension(&store.objects(), objects::DISCARDED) {
        let _ = std::fs::remove_file(path);
    }
}

/// Removes what killed runs have left, and what someone's `git gc` has derived. Gives the large files, open, as
/// [`remove`] does. The caller sees to it that no writer is at work.
pub fn remove_litter(store: &Store, abandoned_packs: Vec<PathBuf>) -> Vec<File> {
    let mut bare_indexes = with_extension(&store.objects(), "idx");
    bare_indexes.retain(|index| is_certainly_missing(&index.with_extension("pack")));
    let derived = DERIVED.map(|name| store.dir.join(name));
    let litter: Vec<PathBuf> =
        paths_in(&store.temp_dir()).chain(abandoned_packs).chain(bare_indexes).chain(derived).collect();
    // Loose objects are in directories such as `objects/3f`. Removing one fails unless it is empty.
    for dir in paths_in(&store.dir.join("objects")) {
        if dir.file_name().is_some_and(|name| name.len() == 2) {
            let _ = std::fs::remove_dir(dir);
        }
    }
    let mut still_open = Vec::new();
    for path in litter {
        if let Ok(Some(file)) = remove(&path) {
            still_open.push(file);
        }
    }
    still_open
}
