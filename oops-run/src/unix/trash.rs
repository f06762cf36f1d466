//! Freeing space without making the user wait.
//!
//! What is finished with is renamed to `KEY.TIME.trash` in `sandboxes/`, which is instant whatever
//! its size. A detached process empties the trash, and if that is killed, the next one does.

use std::{
    io,
    path::{Path, PathBuf},
};

use fs_err as fs;
use jiff::Timestamp;
use oops_common::{Context, Result, name::Name, sibling};
use rustix::fs::{AtFlags, Mode, unlinkat};

use super::{backend::clone, files::Tree, sandbox};

/// Moves a sandbox's directory `store`, or something in it, to the trash.
pub fn throw(store: &Path, path: &Path) -> io::Result<PathBuf> {
    let trashed = store.with_extension(format!("{}.trash", Timestamp::now().as_nanosecond()));
    fs::rename(path, &trashed).map(|()| trashed)
}

/// Has the trash emptied in the background.
pub fn empty_soon(home: &Path) {
    if home.exists() && sibling::detach(sibling::command("oops-run").arg("--clean").current_dir("/")).is_err() {
        let _ = empty(home);
    }
}

/// Empties the trash, and removes `sandboxes/` if nothing else is in it.
pub fn empty(home: &Path) -> Result<()> {
    let items = std::fs::read_dir(home).into_iter().flatten().flatten();
    let outcomes: Vec<_> = items.map(|item| remove_if_finished(item.path())).collect();
    let _ = std::fs::remove_dir(home);
    outcomes.into_iter().collect()
}

fn remove_if_finished(mut item: PathBuf) -> Result<()> {
    let is_trash = item.extension().is_some_and(|extension| extension == "trash");
    // A set-up that was killed leaves a directory with no state.
    let is_abandoned = |item: &Path| sandbox::is_store(item) && !sandbox::is_pending(item);
    if !is_trash && !is_abandoned(&item) {
        return Ok(());
    }
    // Whoever holds the lock is setting it up, or already removing it.
    let lock = item.symlink_metadata().is_ok_and(|meta| meta.is_dir()).then(|| sandbox::try_lock(&item));
    match &lock {
        Some(Ok(None)) => return Ok(()),
        _ if is_trash => {}
        Some(Ok(Some(_))) if is_abandoned(&item) => item = throw(&item, &item)?,
        _ => return Ok(()),
    }
    // A clone that is kept elsewhere goes first, while the link to it is still there.
    clone::kept_away(&item).iter().chain([&item]).try_for_each(|top| remove(top))
}

/// Removes a tree of ours, whatever its modes and its depth.
pub fn remove(top: &Path) -> Result<()> {
    let mut tree = Tree::new(top);
    let mut work = || {
        let mut pending = Vec::from_iter(tree.stat(b"")?.map(|entry| (Name::default(), entry, false)));
        while let Some((path, entry, emptied)) = pending.pop() {
            if entry.is_dir() && !emptied {
                if !entry.mode.contains(Mode::RWXU) {
                    tree.chmod(&path, Mode::RWXU)?;
                }
                let children = tree.list(&path)?;
                pending.push((path, entry, true));
                pending.extend(children.into_iter().map(|(path, entry)| (path, entry, false)));
            } else {
                let (dir, name) = tree.at(&path)?;
                unlinkat(dir, name, if emptied { AtFlags::REMOVEDIR } else { AtFlags::empty() })?;
            }
        }
        io::Result::Ok(())
    };
    work().context(|| format!("cannot remove {}", Name::from(top)))
}
