//! Linked worktrees, as far as judging a command needs them. Each is a project of its own.

use std::{
    fs,
    path::{Path, PathBuf},
};

use oops_common::root;

/// The linked worktrees of the repository that is checked out at `top`.
pub fn all(top: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(root::shared_repository(top).unwrap_or_else(|| top.join(".git")).join("worktrees"));
    let worktree = |entry: fs::DirEntry| Some(root::pointee(&entry.path().join("gitdir"), "")?.parent()?.to_owned());
    entries.into_iter().flatten().flatten().filter_map(worktree).collect()
}
