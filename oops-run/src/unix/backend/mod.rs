//! The two ways to make a sandbox, and the one way to ask what it has changed.

pub mod clone;
#[cfg_attr(not(target_os = "linux"), path = "no_namespace.rs")]
pub mod namespace;
pub mod overlay;

use oops_common::{Error, Result, name::Name};

use super::{
    files::{self, Change, Tree, is_within},
    sandbox::{Sandbox, State},
};
use crate::cli::Backend;

/// The paths that a verb is limited to, relative to the covered directory. None means all.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selection(pub Vec<Name>);

impl Selection {
    pub fn has(&self, path: &[u8]) -> bool {
        self.0.is_empty() || self.0.iter().any(|chosen| is_within(path, chosen))
    }

    /// Whether a change is chosen, or makes a directory for one that is.
    pub fn needs(&self, change: &Change) -> bool {
        let makes_dir = change.new.is_some_and(|new| new.is_dir()) && !change.same_content;
        self.has(&change.path) || (makes_dir && self.0.iter().any(|chosen| is_within(chosen, &change.path)))
    }
}

/// What a sandbox has changed.
#[derive(Debug)]
pub struct Diff {
    /// The files as they were.
    pub old: Tree,
    /// The files as the command left them.
    pub new: Tree,
    pub changes: Vec<Change>,
    /// The changed paths whose real file has changed too, sorted.
    pub conflicts: Vec<Name>,
    /// Directories that may not be read.
    pub sealed: Vec<Name>,
}

impl Diff {
    pub fn of(sandbox: &Sandbox, state: &State) -> Result<Diff> {
        match sandbox.backend() {
            Backend::Overlay => overlay::diff(sandbox, state, &overlay::baseline(sandbox, state)?),
            Backend::Clone => clone::diff(sandbox),
        }
    }

    /// Keeps the selected changes, and says whether any that shows is left out.
    pub fn limit(&mut self, selection: &Selection) -> bool {
        let partial = self.changes.iter().any(|change| change.visible && !selection.needs(change));
        self.changes.retain(|change| selection.needs(change));
        self.conflicts.retain(|path| self.changes.binary_search_by(|change| change.path.cmp(path)).is_ok());
        self.sealed.retain(|dir| selection.has(dir) || selection.0.iter().any(|chosen| is_within(chosen, dir)));
        partial
    }

    /// Refuses to go on with a comparison that has holes.
    pub fn require_complete(&self) -> Result<()> {
        let refuse =
            |dir: &Name| Err(Error::new(format!("cannot read the directory {}; `chmod u+rx` it", files::shown(dir))));
        self.sealed.first().map_or(Ok(()), refuse)
    }
}

/// Refuses a directory with another file system inside. A layer would not cover it, and a replay
/// would take its files for the sandbox's.
pub fn require_no_mounts(sandbox: &Sandbox) -> Result<()> {
    files::mount_under(&sandbox.dir).map_or(Ok(()), |point| {
        let point = Name::from(&*point);
        Err(Error::new(format!(
            "{point} is a mount point, which a sandbox cannot cover; unmount it, or work in another directory"
        )))
    })
}

fn sealed(pairs: &[files::Pair]) -> Vec<Name> {
    pairs.iter().filter(|pair| pair.sealed).map(|pair| pair.path.clone()).collect()
}
