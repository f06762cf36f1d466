//! Recognising a directory after it has been renamed.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::sys;

/// What a directory keeps when it is renamed, and no copy of it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Identity {
    inode: u64,
    /// When it was made, if the file system knows. A new directory can get the inode of a deleted one, so the inode
    /// alone proves nothing.
    pub born: Option<Timestamp>,
}

impl Identity {
    /// That of a directory. A symlink has none.
    pub fn of(dir: &Path) -> Option<Identity> {
        let meta = dir.symlink_metadata().ok().filter(|meta| meta.is_dir())?;
        let born = meta.created().ok().and_then(|time| Timestamp::try_from(time).ok());
        Some(Identity { inode: sys::stat_path(dir).ok()?.stamp.inode, born: born.filter(|time| time.as_second() > 0) })
    }

    /// Whether `dir` is sure to be this very directory.
    pub fn is_proved_at(self, dir: &Path) -> bool {
        self.born.is_some() && Identity::of(dir) == Some(self)
    }

    /// Its new path, if it has only been renamed in the directory that it was in.
    pub fn find_beside(self, old: &Path) -> Option<PathBuf> {
        let entries = std::fs::read_dir(old.parent()?).ok()?.flatten().take(10_000);
        let dirs = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        dirs.map(|entry| entry.path()).find(|dir| self.is_proved_at(dir))
    }
}
