//! The file system, reached through directory handles so that no symlink is followed by accident.

#[cfg(unix)]
mod sharing;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod win32;
#[cfg(windows)]
mod windows;

use std::{
    io::{self, Read},
    path::Path,
};

#[cfg(unix)]
pub(crate) use sharing::*;
#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

#[expect(deprecated)]
pub use crate::compat::terminal;
use crate::key;

/// What the names of a restore's temporary files start with. Snapshots pass over them.
pub const TEMP_PREFIX: &str = ".oops-tmp-";

/// The kinds of directory entry.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// A regular file.
    File,
    /// A directory.
    Dir,
    /// A symlink.
    Link,
    /// A FIFO, a socket or a device.
    #[default]
    Special,
}

/// What changes when a file does. The device number is left out: network mounts do not keep it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Stamp {
    /// The kind of entry.
    pub kind: Kind,
    /// The permission bits.
    pub mode: u16,
    /// The size in bytes.
    pub size: u64,
    /// The inode number.
    pub inode: u64,
    /// When the content last changed, in nanoseconds since 1970.
    pub mtime: i64,
    /// When anything about it last changed. Unlike `mtime`, this cannot be set.
    pub ctime: i64,
}

/// The answer of `lstat`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stat {
    /// What changes when the file does.
    pub stamp: Stamp,
    /// The file system that it is on.
    pub device: u64,
    /// Its user and its group.
    pub owner: (u32, u32),
}

/// The size of a file system, in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Space {
    /// What this user may still fill.
    pub free: u64,
    /// All of it.
    pub total: u64,
}

/// A running process.
#[derive(Clone, Debug)]
pub(crate) struct Program {
    pub pid: u32,
    pub name: String,
}

/// Whether an error says that there is nothing at a path.
pub fn is_missing(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

/// Takes "there is nothing at that path" for an answer.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if is_missing(&error) => Ok(None),
        result => result.map(Some),
    }
}

/// Has the drive with a directory store all that has been synced before anything that comes later. Only macOS needs telling.
pub(crate) fn flush_drive(dir: &Path) -> io::Result<()> {
    if cfg!(target_os = "macos") { sync_in_order(&std::fs::File::open(dir)?) } else { Ok(()) }
}

/// Reads a file of settings or rules, unless it is missing, special or absurdly large.
pub fn read_small(path: &Path) -> Option<Vec<u8>> {
    if !path.is_file() {
        return None;
    }
    read_bounded(std::fs::File::open(path).ok()?)
}

fn read_bounded(file: std::fs::File) -> Option<Vec<u8>> {
    let size = file.metadata().ok().filter(|meta| meta.is_file() && meta.len() <= 256 << 20)?.len();
    let mut bytes = Vec::with_capacity(size as usize);
    file.take(size).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

impl Dir {
    /// Opens the directory at a key, passing through no symlink below the key's top.
    pub fn at_key(root: &Path, key: &[u8]) -> io::Result<Dir> {
        let top = Dir::open(&key::to_path(key::top(key), root))?;
        key::parts(key).try_fold(top, |dir, name| dir.open_dir(name))
    }

    /// Like [`read_small`], for an entry that is not a symlink.
    pub fn read_small(&self, name: &[u8]) -> Option<Vec<u8>> {
        self.open_file(name).ok().and_then(read_bounded)
    }
}
