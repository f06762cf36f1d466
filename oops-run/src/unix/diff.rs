//! What a sandbox has changed, whichever its backend.

use oops_common::{Error, Result, name::Name};

use super::{
    files::{self, Change, Pair, Tree},
    selection::Selection,
};

#[derive(Debug)]
pub struct Diff {
    /// The files as they were.
    pub old: Tree,
    /// The files as the command left them.
    pub new: Tree,
    /// Sorted by path.
    pub changes: Vec<Change>,
    /// The changed paths whose real file has changed too, sorted.
    pub conflicts: Vec<Name>,
    /// Directories that may not be read, so that the changes in them are unknown.
    pub unreadable: Vec<Name>,
}

impl Diff {
    /// Whether some change that the user would see is not selected.
    pub fn goes_beyond(&self, selection: &Selection) -> bool {
        self.changes.iter().any(|change| change.visible && !selection.needs(change))
    }

    /// Keeps only the selected changes.
    pub fn limit(&mut self, selection: &Selection) {
        self.changes.retain(|change| selection.needs(change));
        self.conflicts.retain(|path| self.changes.binary_search_by(|change| change.path.cmp(path)).is_ok());
        self.unreadable.retain(|dir| selection.covers(dir) || selection.reaches_into(dir));
    }

    /// Refuses to go on with a comparison that has holes.
    pub fn require_complete(&self) -> Result<()> {
        match self.unreadable.first() {
            Some(dir) => Err(Error::new(format!("cannot read the directory {}; `chmod u+rx` it", files::shown(dir)))),
            None => Ok(()),
        }
    }
}

pub fn unreadable_dirs(pairs: &[Pair]) -> Vec<Name> {
    pairs.iter().filter(|pair| pair.unreadable).map(|pair| pair.path.clone()).collect()
}
