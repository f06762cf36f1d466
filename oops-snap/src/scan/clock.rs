//! The racy-timestamp rule. A file can change again within one tick of its file system's clock
//! and keep its stamp, so a stamp proves nothing unless it is older than the scan.

use std::io::{self, Write};

use oops_store::{
    Store,
    sys::{self, Stat},
};

/// Another file system may tick as slowly as FAT does.
const FOREIGN_TICK: i64 = 2_000_000_000;

/// The start of a scan, by the clock that stamps files. The process's own clock runs ahead of that.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    pub(super) time: i64,
    pub(super) device: u64,
}

impl Clock {
    /// Touches a marker in the store, and reads its time.
    pub fn start(store: &Store) -> io::Result<Clock> {
        let mut marker = fs_err::File::options().write(true).create(true).truncate(false).open(store.file("clock"))?;
        // Having been asked for the old time, Linux makes the new one fine-grained.
        sys::stat_of(marker.file())?;
        marker.write_all(b"\n")?;
        sys::stat_of(marker.file()).map(|stat| Clock { time: stat.stamp.mtime, device: stat.device })
    }

    /// Whether any later change to a file is sure to change its stamp.
    pub fn trusts(&self, stat: &Stat) -> bool {
        let margin = if stat.device == self.device && cfg!(unix) { 0 } else { FOREIGN_TICK };
        stat.stamp.mtime.max(stat.stamp.ctime) < self.time.saturating_sub(margin)
    }
}

/// The seconds since 1970, by the process's own clock.
pub fn unix_seconds() -> u64 {
    jiff::Timestamp::now().as_second().max(0) as u64
}

#[cfg(all(test, unix))]
mod tests {
    use oops_store::sys::Stamp;

    use super::*;

    #[test]
    fn only_a_stamp_from_before_the_scan_is_trusted() {
        const NOW: i64 = 10_000_000_000;
        let clock = Clock { time: NOW, device: 1 };
        for (mtime, ctime, device, trusted) in [
            (NOW - 1, NOW - 1, 1, true),
            (NOW, NOW - 1, 1, false),
            (0, NOW, 1, false),
            (NOW + 1, 0, 1, false),
            (NOW - FOREIGN_TICK, 0, 2, false),
            (NOW - FOREIGN_TICK - 1, 0, 2, true),
        ] {
            let stat = Stat { stamp: Stamp { mtime, ctime, ..Stamp::default() }, device, ..Stat::default() };
            assert_eq!(clock.trusts(&stat), trusted, "{stat:?}");
        }
    }
}
