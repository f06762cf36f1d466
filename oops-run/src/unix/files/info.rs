//! What `stat` says about a path.

use std::{thread, time::Duration};

use jiff::Timestamp;
use rustix::fs::{FileType, Mode, RawMode, Stat};
use serde::{Deserialize, Serialize};

/// A file, a directory or anything else. Times are in nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileInfo {
    pub kind: FileType,
    pub mode: Mode,
    pub uid: u32,
    pub gid: u32,
    pub size: u64,
    /// The file system, or the btrfs subvolume, in which `inode` is unique.
    pub volume: u64,
    pub inode: u64,
    pub links: u64,
    /// Which device a device file stands for.
    pub device: u64,
    pub mtime: i128,
    pub ctime: i128,
}

impl From<Stat> for FileInfo {
    #[allow(clippy::unnecessary_cast, reason = "the widths of these fields vary by platform")]
    fn from(stat: Stat) -> FileInfo {
        FileInfo {
            kind: FileType::from_raw_mode(stat.st_mode as RawMode),
            mode: Mode::from_raw_mode(stat.st_mode as RawMode),
            uid: stat.st_uid,
            gid: stat.st_gid,
            size: stat.st_size as u64,
            volume: stat.st_dev as u64,
            inode: stat.st_ino as u64,
            links: stat.st_nlink as u64,
            device: stat.st_rdev as u64,
            mtime: stat.st_mtime as i128 * 1_000_000_000 + stat.st_mtime_nsec as i128,
            ctime: stat.st_ctime as i128 * 1_000_000_000 + stat.st_ctime_nsec as i128,
        }
    }
}

impl FileInfo {
    pub fn is_dir(&self) -> bool {
        self.kind.is_dir()
    }

    /// Whether the same file has another name.
    pub fn is_linked(&self) -> bool {
        !self.is_dir() && self.links > 1
    }

    /// Whether this is how OverlayFS marks a deletion.
    pub fn is_whiteout(&self) -> bool {
        self.kind.is_char_device() && self.device == 0
    }

    /// What changes whenever the file does. A directory's stamp is only its mode, and says nothing of what it holds.
    #[allow(clippy::useless_conversion, reason = "a mode has 16 bits on macOS")]
    pub fn stamp(&self) -> Stamp {
        let mode = u32::from(self.kind.as_raw_mode() | self.mode.bits());
        if self.is_dir() {
            return Stamp { mode, ..Stamp::default() };
        }
        Stamp {
            mode,
            inode: self.inode,
            size: self.size,
            mtime: self.mtime as i64,
            ctime: self.ctime as i64,
            is_linked: self.is_linked(),
        }
    }
}

/// Whether something is there, and is a directory.
pub fn is_dir(info: Option<FileInfo>) -> bool {
    info.is_some_and(|info| info.is_dir())
}

/// What tells, without reading a file, that it has not changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "StoredStamp", into = "StoredStamp")]
pub struct Stamp {
    /// The kind and the permissions.
    mode: u32,
    inode: u64,
    size: u64,
    mtime: i64,
    ctime: i64,
    is_linked: bool,
}

/// A stamp in `baseline.json`: an array, since there may be one for every file of a project.
type StoredStamp = (u32, u64, u64, i64, i64, bool);

impl From<StoredStamp> for Stamp {
    fn from((mode, inode, size, mtime, ctime, is_linked): StoredStamp) -> Stamp {
        Stamp { mode, inode, size, mtime, ctime, is_linked }
    }
}

impl From<Stamp> for StoredStamp {
    fn from(Stamp { mode, inode, size, mtime, ctime, is_linked }: Stamp) -> StoredStamp {
        (mode, inode, size, mtime, ctime, is_linked)
    }
}

impl Stamp {
    /// Equality, but for the ctime of a file with other links. That moves when any of them comes
    /// or goes, as they do in the middle of a commit.
    pub fn fits(self, other: Stamp) -> bool {
        if self.is_linked || other.is_linked {
            self.mode == other.mode && self.inode == other.inode && self.size == other.size && self.mtime == other.mtime
        } else {
            self == other
        }
    }
}

/// Waits until a write can no longer get the same time as any of these files, so that their
/// stamps show every later change. File systems that count in whole seconds are not covered.
pub fn wait_for_next_tick<'a>(files: impl Iterator<Item = &'a FileInfo>) {
    const LONGEST_TICK: i128 = 10_000_000;
    let now = Timestamp::now().as_nanosecond();
    let last_written = files.filter(|file| !file.is_dir() && file.ctime <= now).map(|file| file.ctime).max();
    if let Some(last_written) = last_written
        && let Ok(left) = u64::try_from(last_written + LONGEST_TICK - now)
    {
        thread::sleep(Duration::from_nanos(left));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stamp_is_stored_as_an_array() {
        let stamp = Stamp { mode: 1, inode: 2, size: 3, mtime: 4, ctime: 5, is_linked: true };
        assert_eq!(serde_json::to_string(&stamp).unwrap(), "[1,2,3,4,5,true]");
        assert_eq!(serde_json::from_str::<Stamp>("[1,2,3,4,5,true]").unwrap(), stamp);
    }
}
