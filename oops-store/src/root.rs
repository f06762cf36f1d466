//! Finding the project that a directory belongs to.

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
};

use oops_common::{Error, Result, home, name::Name, sibling, term};

use crate::{
    Store,
    git::Repository,
    key,
    log::{Entry, Log},
};

/// Whether a directory is `/` or the home directory, which are never scanned.
pub fn is_off_limits(dir: &Path) -> bool {
    dir.parent().is_none() || home::home_dir().is_some_and(|home| home == dir)
}

/// Whether a directory has a store with any snapshot in it.
pub fn has_timeline(state_dir: &Path, dir: &Path) -> bool {
    Store::locate(state_dir, dir).file("log.jsonl").metadata().is_ok_and(|meta| meta.len() > 0)
}

/// The nearest directory from `start` up that has a timeline or a `.git`.
fn nearest(state_dir: &Path, start: &Path) -> Option<PathBuf> {
    let is_root = |dir: &&Path| (dir.join(".git").exists() || has_timeline(state_dir, dir)) && !is_off_limits(dir);
    start.ancestors().find(is_root).map(Path::to_owned)
}

/// The project root for a working directory.
///
/// A session that began in `project_dir` keeps that root inside a nested repository, but not inside a linked worktree.
pub fn find(state_dir: &Path, cwd: &Path, project_dir: Option<&Path>) -> PathBuf {
    let session = project_dir.map(|dir| nearest(state_dir, dir).unwrap_or_else(|| dir.to_owned()));
    match session {
        Some(root) if cwd.starts_with(&root) && !is_off_limits(&root) => {
            let is_worktree = |dir: &&Path| match Repository::at(dir) {
                Some(repository) => repository.is_linked(),
                None => !dir.exists() && has_timeline(state_dir, dir),
            };
            cwd.ancestors().take_while(|dir| *dir != root).find(is_worktree).map_or(root, Path::to_owned)
        }
        _ => nearest(state_dir, cwd).or(session).unwrap_or_else(|| cwd.to_owned()),
    }
}

/// The project root for a directory that the user named, which must exist or belong to a timeline.
pub fn for_user(state_dir: &Path, dir: &Path) -> Result<PathBuf> {
    let root = find(state_dir, dir, None);
    // A shell may well be left in a directory that the agent has deleted. A mistyped -C is another matter.
    let was_here = || root == dir || home::working_dir().is_ok_and(|cwd| home::resolve(&cwd) == dir);
    if dir.is_dir() || has_timeline(state_dir, &root) && was_here() {
        return Ok(root);
    }
    let dir = dir.display();
    Err(Error::new(format!(
        "there is no directory {dir}, and no snapshot of one; `oops-list --projects` lists the projects"
    )))
}

/// What to say when a project has no snapshot: why that may be, and what to do.
pub fn explain_empty(state_dir: &Path, root: &Path) -> String {
    let way_out = match root.ancestors().skip(1).find(|dir| has_timeline(state_dir, dir)) {
        Some(outer) => format!("A project around it has some: try again with -C {}", term::quote(&Name::from(outer))),
        None if is_off_limits(root) => "Go into the project's directory, or name it with -C.\n\
                 `oops list --projects` shows the projects that have snapshots."
            .into(),
        None => "`oops install` has your agent save before each step, and `oops snap` saves now.\n\
                 `oops list --projects` shows the projects that do have snapshots."
            .into(),
    };
    format!("There is no snapshot of {} yet.\n{way_out}", root.display())
}

/// Has `oops-hook` say if the agent that last worked in a project no longer runs its hooks.
pub fn warn_if_unwired(store: &Store) {
    let has_agent = |entries: &[Entry]| entries.iter().any(|entry| entry.agent.is_some());
    let log = Log::tail_until(store, 256 << 10, has_agent).unwrap_or_default();
    sibling::warn_if_unwired(&store.root, log.entries.iter().rev().find_map(|entry| entry.agent.as_deref()));
}

/// The key of a path that the user gave in `dir`.
pub fn key_of(path: &OsStr, dir: &Path, root: &Path) -> Name {
    key::of(&home::resolve_parent(&dir.join(path)), root)
}
