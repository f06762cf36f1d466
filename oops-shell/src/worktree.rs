//! Linked worktrees, as far as judging a command needs them. Each is a project of its own.

use std::{
    fs,
    path::{Path, PathBuf},
};

use crate::place::tidy;

/// Where a file of one line leads. Opening anything but a plain file could block.
fn pointee(file: &Path, label: &str) -> Option<PathBuf> {
    file.metadata().ok().filter(|meta| meta.is_file() && meta.len() < 8192)?;
    let text = fs::read(file).ok()?;
    let path = oops_common::name::to_path(text.strip_prefix(label.as_bytes())?.trim_ascii());
    Some(tidy(&file.parent()?.join(path), true))
}

/// The repository that a linked worktree shares.
fn common_dir(top: &Path) -> Option<PathBuf> {
    pointee(&pointee(&top.join(".git"), "gitdir:")?.join("commondir"), "")
}

/// Whether a directory is the top of a linked worktree.
pub fn is_linked(dir: &Path) -> bool {
    common_dir(dir).is_some()
}

/// The linked worktrees of the repository that is checked out at `top`.
pub fn all(top: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(common_dir(top).unwrap_or_else(|| top.join(".git")).join("worktrees"));
    let worktree = |entry: fs::DirEntry| Some(pointee(&entry.path().join("gitdir"), "")?.parent()?.to_owned());
    entries.into_iter().flatten().flatten().filter_map(worktree).collect()
}
