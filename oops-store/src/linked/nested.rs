//! Projects inside one another. The snapshots of the outer one hold the inner one's files too.

use std::path::Path;

use oops_common::{
    Error, Result,
    root::{is_off_limits, shared_repository},
};

use crate::{
    Store,
    effect::History,
    identity, key,
    log::{self, Log},
    root,
};

/// The stores that hold a project's files: its own if that has snapshots, and then those [`around`] it.
pub fn holders(home: &Path, root: &Path) -> Result<Vec<Store>> {
    let own = Store::open(home, root)?;
    let mut stores = around(home, root)?;
    if root::has_timeline(home, root) {
        stores.splice(..0, own);
    }
    Ok(stores)
}

/// The first of a project's [`holders`] that has the snapshot which `word` names, or else simply the first. With no
/// holder, it is the project's own store, which has no snapshots.
pub fn holder_of(home: &Path, root: &Path, word: Option<&str>) -> Result<Option<Store>> {
    let mut stores = holders(home, root)?;
    if stores.is_empty() {
        return Store::open(home, root);
    }
    if stores.len() == 1 {
        return Ok(stores.pop());
    }
    let has_it = |store: &Store| {
        word.is_some_and(|word| Log::read(store).is_ok_and(|log| log::find(&log.entries, word).is_ok()))
    };
    Ok(Some(stores.swap_remove(stores.iter().position(has_it).unwrap_or(0))))
}

/// The store for a command that the user runs in `dir`. `word` is the snapshot that the command names, if any.
pub fn store_at(dir: &Path, word: Option<&str>) -> Result<Store> {
    let home = oops_common::home::state_dir()?;
    let root = root::for_user(&home, dir)?;
    let store = holder_of(&home, &root, word)?.filter(|store| root::has_timeline(&home, &store.root));
    store.ok_or_else(|| Error::new(root::explain_empty(&home, &root)))
}

/// The projects around a directory whose snapshots hold its files too, the nearest first.
pub fn around(home: &Path, root: &Path) -> Result<Vec<Store>> {
    let mut stores = Vec::new();
    if oops_common::home::resolve(root) != root {
        return Ok(stores);
    }
    // No snapshot looks into a linked worktree.
    for (inner, dir) in root.ancestors().zip(root.ancestors().skip(1)) {
        if shared_repository(inner).is_some() || is_off_limits(dir) {
            break;
        }
        if root::has_timeline(home, dir) && identity::current(home, dir)? == dir {
            stores.extend(Store::open(home, dir)?);
        }
    }
    Ok(stores)
}

/// Whether a row did anything at or below a key.
pub fn touches(history: &History, row: usize, dir: &[u8]) -> Result<bool> {
    let spans = history.timeline.parts(row);
    if history.effects(&spans)?.iter().any(|effect| key::within(&effect.segment.path, dir)) {
        return Ok(true);
    }
    Ok(history.git_effects(&spans)?.iter().any(|effect| key::within(&effect.dirs.work_tree, dir))
        && history.changes_git(&spans)?)
}
