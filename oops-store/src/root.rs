//! Finding the project that a directory belongs to.

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
};

use oops_common::{Error, Result, home, name::Name, sibling, spelling, term};

use crate::{
    Store,
    identity::{self, Seeker},
    key,
    log::{Entry, Log},
    spellings,
};

/// Whether a directory is `/` or the home directory, which are never scanned.
pub fn is_off_limits(dir: &Path) -> bool {
    oops_common::root::is_off_limits(dir)
}

/// Whether a directory has a store with any snapshot in it.
pub fn has_timeline(state_dir: &Path, dir: &Path) -> bool {
    Store::locate(state_dir, dir).file("log.jsonl").metadata().is_ok_and(|meta| meta.len() > 0)
}

/// The project root for a working directory.
///
/// A session that began in `project_dir` keeps that root inside a nested repository, but not inside a linked worktree.
pub fn find(state_dir: &Path, cwd: &Path, project_dir: Option<&Path>) -> PathBuf {
    oops_common::root::find(cwd, project_dir, |dir| has_timeline(state_dir, dir))
}

/// Like [`find`], once the stores of projects that have moved or been replaced are where they belong.
pub fn settle(state_dir: &Path, cwd: &Path, project_dir: Option<&Path>, seeker: Seeker) -> Result<PathBuf> {
    let root = find(state_dir, cwd, project_dir);
    if root.is_dir() {
        return Ok(if identity::settle(state_dir, &root)? { find(state_dir, cwd, project_dir) } else { root });
    }
    if cwd.is_dir() {
        identity::claim(state_dir, cwd)?;
    }
    Ok(identity::trace(state_dir, &root, seeker)?.unwrap_or(root))
}

/// The project root for a directory that the user named, which must exist or belong to a timeline.
pub fn for_user(state_dir: &Path, dir: &Path) -> Result<PathBuf> {
    let root = settle(state_dir, dir, None, Seeker::Other)?;
    // A shell may well be left in a directory that the agent has deleted. A mistyped -C is another matter.
    let was_here =
        || root == dir || !dir.starts_with(&root) || home::working_dir().is_ok_and(|cwd| home::resolve(&cwd) == dir);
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
    if let Some(likely) = identity::suggest_adoption(state_dir, root) {
        return format!("There is no snapshot of {} yet.\n{likely}", root.display());
    }
    let way_out = match root.ancestors().skip(1).find(|dir| has_timeline(state_dir, dir)) {
        Some(outer) => format!("A project around it has some: try again with -C {}", term::quote(&Name::from(outer))),
        None if is_off_limits(root) => "Go into the project's directory, or name it with -C.\n\
                 `oops list --projects` shows the projects that have snapshots."
            .into(),
        None => "Lost a file already? `oops rescue` looks for it in Claude Code's transcripts.\n\
                 `oops install` has your agent save before each step, and `oops snap` saves now.\n\
                 `oops list --projects` shows the projects that do have snapshots."
            .into(),
    };
    let replaced = mention_replaced(state_dir, root).map(|sentence| format!("\n{sentence}")).unwrap_or_default();
    format!("There is no snapshot of {} yet.\n{way_out}{replaced}", root.display())
}

/// What to say if another project has been at this path, and its snapshots have made way.
pub fn mention_replaced(state_dir: &Path, root: &Path) -> Option<String> {
    let earlier =
        (1..).map(|number| identity::aside(root, number)).take_while(|dir| has_timeline(state_dir, dir)).last()?;
    let earlier = term::quote(&Name::from(earlier.as_path()));
    Some(format!("Another project was at this path before. To see its snapshots: `oops -C {earlier}`."))
}

/// Says if oops is switched off in a project, or has `oops-hook` say if its last agent no longer runs the hooks.
pub fn warn_if_unwired(store: &Store) {
    if !crate::settings::Settings::of(store).enabled {
        return term::say("oops.enabled is false here, so nothing new is saved.");
    }
    let has_agent = |entries: &[Entry]| entries.iter().any(|entry| entry.agent.is_some());
    let log = Log::tail_until(store, 256 << 10, has_agent).unwrap_or_default();
    sibling::warn_if_unwired(&store.root, log.entries.iter().rev().find_map(|entry| entry.agent.as_deref()));
}

/// The key of a path that the user gave in `dir`, spelled as on the disk, or else as in the last snapshot that has it.
pub fn key_of(path: &OsStr, dir: &Path, root: &Path) -> Name {
    keys_of(path, dir, root).swap_remove(0)
}

/// Like [`key_of`], with the path's earlier spellings after it. After `mv README.md readme.md` on a disk that ignores case,
/// either name stands for both.
pub fn keys_of(path: &OsStr, dir: &Path, root: &Path) -> Vec<Name> {
    let path = home::resolve_parent(&dir.join(path));
    let typed = key::of(&path, root);
    if !spelling::is_loose_at(&path) {
        return vec![typed];
    }
    let store = home::state_dir().and_then(|state_dir| Store::open(&state_dir, root)).ok().flatten();
    let mut keys = store.and_then(|store| spellings::in_snapshots(&store, &typed).ok()).unwrap_or_default();
    if keys.is_empty() || path.symlink_metadata().is_ok() {
        keys.retain(|key| *key != typed);
        keys.insert(0, typed);
    }
    keys
}
