//! Which directory is the root of the project that another belongs to.

use std::{
    fs,
    path::{Path, PathBuf},
};

use crate::{home, name};

/// Whether a directory is `/` or the home directory, which are never scanned.
pub fn is_off_limits(dir: &Path) -> bool {
    dir.parent().is_none() || home::home_dir().is_some_and(|home| home == dir)
}

/// The path that one of git's one-line files names after its `label`, as in `gitdir: ../main/.git`.
pub fn pointee(file: &Path, label: &str) -> Option<PathBuf> {
    // Opening anything but a plain file could block.
    if !file.metadata().is_ok_and(|meta| meta.is_file() && meta.len() < 8192) {
        return None;
    }
    let text = fs::read(file).ok()?;
    Some(home::resolve(&file.parent()?.join(name::to_path(text.strip_prefix(label.as_bytes())?.trim_ascii()))))
}

/// The repository that a directory shares, if it is the top of a linked worktree.
pub fn shared_repository(top: &Path) -> Option<PathBuf> {
    pointee(&pointee(&top.join(".git"), "gitdir:")?.join("commondir"), "")
}

/// The project root for a working directory: the nearest one from there up that has a `.git` or a timeline.
///
/// A session that began in `start` keeps its root inside a nested repository, but not inside a linked worktree.
pub fn find(cwd: &Path, start: Option<&Path>, has_timeline: impl Fn(&Path) -> bool) -> PathBuf {
    let is_root = |dir: &&Path| (dir.join(".git").exists() || has_timeline(dir)) && !is_off_limits(dir);
    let is_worktree = |dir: &&Path| shared_repository(dir).is_some() || !dir.exists() && has_timeline(dir);
    let session = start.map(|start| start.ancestors().find(is_root).unwrap_or(start));
    let root = match session {
        Some(root) if cwd.starts_with(root) && !is_off_limits(root) => {
            cwd.ancestors().take_while(|dir| *dir != root).find(is_worktree).unwrap_or(root)
        }
        _ => cwd.ancestors().find(is_root).or(session).unwrap_or(cwd),
    };
    root.to_owned()
}
