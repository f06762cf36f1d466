//! Freeing space without making the user wait.
//!
//! What is finished with is renamed to `KEY.TIME.trash` in `sandboxes/`, which is instant whatever
//! its size. Whoever comes next empties the trash, so a killed clean-up loses nothing.

use std::{
    io,
    path::{Path, PathBuf},
};

use fs_err as fs;
use jiff::Timestamp;
use oops_common::{Context, Result, name::Name, sibling};
use rustix::fs::{AtFlags, Mode, unlinkat};

use super::{backend::clone, files::Tree, sandbox};

/// How many entries are removed on the spot. A larger job goes on in the background.
const ON_THE_SPOT: usize = 64;

/// Moves a sandbox's directory `store`, or something in it, to the trash.
pub fn throw(store: &Path, path: &Path) -> io::Result<PathBuf> {
    let trashed = store.with_extension(format!("{}.trash", Timestamp::now().as_nanosecond()));
    fs::rename(path, &trashed).map(|()| trashed)
}

/// Empties the trash.
pub fn empty(home: &Path) -> Result<()> {
    empty_within(home, usize::MAX).map(drop)
}

/// Empties the trash, or has that done.
pub fn empty_soon(home: &Path) {
    if empty_within(home, ON_THE_SPOT) == Ok(false) {
        let _ = sibling::detach(sibling::command("oops-run").arg("--clean").current_dir("/"));
    }
}

/// Says whether the budget was enough.
fn empty_within(home: &Path, mut budget: usize) -> Result<bool> {
    let mut failure = Ok(true);
    for mut item in std::fs::read_dir(home).into_iter().flatten().flatten().map(|item| item.path()) {
        let is_trash = item.extension().is_some_and(|extension| extension == "trash");
        // A set-up that was killed leaves a directory with no state.
        let is_abandoned = |item: &Path| sandbox::is_store(item) && !sandbox::is_pending(item);
        if !is_trash && !is_abandoned(&item) {
            continue;
        }
        // Whoever holds the lock is setting it up, or already removing it.
        let lock = item.symlink_metadata().is_ok_and(|meta| meta.is_dir()).then(|| sandbox::try_lock(&item));
        match &lock {
            Some(Ok(Some(_))) if !is_trash && is_abandoned(&item) => item = throw(&item, &item)?,
            Some(Ok(Some(_))) | None if is_trash => {}
            _ => continue,
        }
        // A clone that is kept elsewhere goes first, while the link to it is still there.
        let tops: Vec<PathBuf> = clone::kept_away(&item).into_iter().chain([item]).collect();
        for top in tops {
            match remove(&top, &mut budget).context(|| format!("cannot remove {}", Name::from(&*top))) {
                Ok(true) => continue,
                Ok(false) => return Ok(false),
                Err(error) => failure = Err(error),
            }
            break;
        }
    }
    // This fails while any sandbox is left.
    let _ = std::fs::remove_dir(home);
    failure
}

/// Removes a tree of ours whatever its modes, and says whether the budget was enough.
pub fn remove(top: &Path, budget: &mut usize) -> io::Result<bool> {
    let mut tree = Tree::new(top);
    let mut pending = Vec::from_iter(tree.stat(b"")?.map(|entry| (Name::default(), entry, false)));
    while let Some((path, entry, emptied)) = pending.pop() {
        if entry.is_dir() && !emptied {
            if !entry.mode.contains(Mode::RWXU) {
                tree.chmod(&path, Mode::RWXU)?;
            }
            let children = tree.list(&path)?;
            let Some(left) = budget.checked_sub(children.len()) else { return Ok(false) };
            *budget = left;
            pending.push((path, entry, true));
            pending.extend(children.into_iter().map(|(path, entry)| (path, entry, false)));
        } else {
            let (dir, name) = tree.at(&path)?;
            unlinkat(dir, name, if emptied { AtFlags::REMOVEDIR } else { AtFlags::empty() })?;
        }
    }
    Ok(true)
}

/// Removes a tree of ours, however long that takes.
pub fn remove_now(top: &Path) -> Result<()> {
    remove(top, &mut { usize::MAX }).map(drop).context(|| format!("cannot remove {}", Name::from(top)))
}
