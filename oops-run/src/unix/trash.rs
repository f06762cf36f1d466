//! Freeing space without making the user wait.
//!
//! What is finished with is renamed to `HASH.TIME.trash` in `sandboxes/`, which is instant whatever
//! its size. A detached process empties the trash, and if that is killed, the next one does.

use std::{
    io,
    path::{Path, PathBuf},
};

use fs_err as fs;
use jiff::Timestamp;
use oops_common::{Context, Result, name::Name, sibling};
use rustix::fs::{AtFlags, Mode};

use super::{
    files::{FileInfo, Tree},
    layout,
};

/// Moves `path` to the trash, and gives its path there. It is a sandbox's own directory, or something in that.
pub fn throw(own_dir: &Path, path: &Path) -> io::Result<PathBuf> {
    let trashed = own_dir.with_extension(format!("{}.trash", Timestamp::now().as_nanosecond()));
    fs::rename(path, &trashed)?;
    Ok(trashed)
}

/// Has the trash emptied in the background.
pub fn empty_soon(home: &Path) {
    if !home.exists() {
        return;
    }
    let started = sibling::detach(sibling::command("oops-run").arg("--clean").current_dir("/"));
    if started.is_err() {
        let _ = empty(home);
    }
}

/// Empties the trash, and removes `sandboxes/` if nothing else is in it. It goes on after a failure, and gives the first.
pub fn empty(home: &Path) -> Result<()> {
    let mut outcome = Ok(());
    for item in std::fs::read_dir(home).into_iter().flatten().flatten() {
        let removed = remove_if_finished(item.path());
        outcome = outcome.and(removed);
    }
    let _ = std::fs::remove_dir(home);
    outcome
}

/// Whether it is the own directory of a sandbox with no state. A set-up that was killed leaves one.
fn is_abandoned(item: &Path) -> bool {
    layout::is_own_dir(item) && !layout::is_pending(item)
}

fn remove_if_finished(mut item: PathBuf) -> Result<()> {
    let is_trash = item.extension().is_some_and(|extension| extension == "trash");
    if !is_trash && !is_abandoned(&item) {
        return Ok(());
    }
    let mut lock = None;
    if item.symlink_metadata().is_ok_and(|meta| meta.is_dir()) {
        match layout::try_lock(&item) {
            Ok(Some(taken)) => lock = Some(taken),
            // Whoever holds the lock is setting it up, or already removing it.
            Ok(None) => return Ok(()),
            // Trash goes even if it cannot be locked: a command may have given it any mode.
            Err(_) => {}
        }
    }
    if !is_trash {
        // A set-up may have been finished just before the lock was taken.
        if lock.is_none() || !is_abandoned(&item) {
            return Ok(());
        }
        item = throw(&item, &item)?;
    }
    // A clone that is kept elsewhere goes first, while the link to it is still there.
    if let Some(away) = layout::kept_away(&item) {
        remove(&away)?;
    }
    remove(&item)
}

/// Removes a tree of ours, whatever its modes and its depth.
pub fn remove(top: &Path) -> Result<()> {
    remove_tree(&mut Tree::new(top)).context(|| format!("cannot remove {}", Name::from(top)))
}

fn remove_tree(tree: &mut Tree) -> io::Result<()> {
    enum Task {
        Remove(Name, FileInfo),
        RemoveEmptiedDir(Name),
    }

    let Some(top) = tree.stat(b"")? else { return Ok(()) };
    let mut tasks = vec![Task::Remove(Name::default(), top)];
    while let Some(task) = tasks.pop() {
        match task {
            Task::Remove(path, info) if info.is_dir() => {
                if !info.mode.contains(Mode::RWXU) {
                    tree.chmod(&path, Mode::RWXU)?;
                }
                let children = tree.list(&path)?;
                tasks.push(Task::RemoveEmptiedDir(path));
                tasks.extend(children.into_iter().map(|(path, info)| Task::Remove(path, info)));
            }
            Task::Remove(path, _) => tree.unlink(&path, AtFlags::empty())?,
            Task::RemoveEmptiedDir(path) => tree.unlink(&path, AtFlags::REMOVEDIR)?,
        }
    }
    Ok(())
}
