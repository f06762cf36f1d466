//! What `stat` says about a path.

use std::{thread, time::Duration};

use jiff::Timestamp;
use rustix::fs::{FileType, Mode, RawMode, Stat};
use serde::{Deserialize, Serialize};

/// A file, a directory or anything else. Times are in nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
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

impl From<Stat> for Entry {
    #[allow(clippy::unnecessary_cast, reason = "the widths of these fields vary by platform")]
    fn from(stat: Stat) -> Entry {
        Entry {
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

impl Entry {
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

    /// What changes whenever the entry does. A directory's leaves out what it holds.
    #[allow(clippy::useless_conversion, reason = "a mode has 16 bits on macOS")]
    pub fn stamp(&self) -> Stamp {
        let mode = u32::from(self.kind.as_raw_mode() | self.mode.bits());
        if self.is_dir() {
            return Stamp(mode, 0, 0, 0, 0, false);
        }
        Stamp(mode, self.inode, self.size, self.mtime as i64, self.ctime as i64, self.is_linked())
    }
}

/// Mode, inode, size, mtime, ctime, and whether there are other links.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp(u32, u64, u64, i64, i64, bool);

impl Stamp {
    /// Equality, but for the ctime of a file with other links. That moves when any of them comes
    /// or goes, as they do in the middle of a commit.
    pub fn fits(self, other: Stamp) -> bool {
        self == other
            || ((self.5 || other.5) && (self.0, self.1, self.2, self.3) == (other.0, other.1, other.2, other.3))
    }
}

/// Waits until a write can no longer get the same time as any of these entries, so that their
/// stamps show every later change. File systems that count in whole seconds are not covered.
pub fn outlast_tick<'a>(entries: impl Iterator<Item = &'a Entry>) {
    const LONGEST_TICK: i128 = 10_000_000;
    let now = Timestamp::now().as_nanosecond();
    let left =
        entries.filter(|entry| !entry.is_dir() && entry.ctime <= now).map(|entry| entry.ctime + LONGEST_TICK - now);
    if let Some(Ok(left)) = left.max().map(u64::try_from) {
        thread::sleep(Duration::from_nanos(left));
    }
}
