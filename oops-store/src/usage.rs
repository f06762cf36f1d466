//! How much the stores take, and when to prune them. A hook cannot afford to measure that, so
//! writers add to an estimate and `oops-prune` corrects it.

use std::{
    fs::File,
    io::{self, Read, Seek, Write},
    path::Path,
};

use jiff::{SignedDuration, Timestamp};
use oops_common::jsonl;
use serde::{Deserialize, Serialize};

use crate::{Store, sys};

/// The estimate, for all projects together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// Bytes on disk after the last prune of all projects.
    pub measured: u64,
    /// Bytes written since.
    pub added: u64,
    /// When that prune was.
    pub pruned: Timestamp,
}

impl Usage {
    /// Whether it is time to prune: a day or 128 MiB after the last time, or when the cap is passed.
    ///
    /// Pins can hold a store over its cap, so even then it has to grow by a fiftieth of the cap first.
    pub fn is_due(&self, cap: u64, now: Timestamp) -> bool {
        let over_cap = self.measured.saturating_add(self.added) > cap && self.added > cap / 50;
        over_cap || self.added > 128 << 20 || now.duration_since(self.pruned).abs() > SignedDuration::from_hours(24)
    }

    /// Changes the estimate in a state directory, and gives the result.
    pub fn update(home: &Path, change: impl FnOnce(&mut Usage)) -> io::Result<Usage> {
        let mut file =
            File::options().read(true).write(true).create(true).truncate(false).open(home.join("usage.json"))?;
        file.lock()?;
        let mut text = Vec::new();
        file.read_to_end(&mut text)?;
        let old = serde_json::from_slice(&text).ok();
        let mut usage = old.unwrap_or_else(|| Usage {
            added: disk_use(&home.join("projects")),
            pruned: Timestamp::now(),
            measured: 0,
        });
        change(&mut usage);
        if old != Some(usage) {
            // Always the same length, so one small write replaces all of it.
            file.rewind()?;
            file.write_all(format!("{:127}\n", serde_json::to_string(&usage)?).as_bytes())?;
        }
        Ok(usage)
    }
}

const EVICTION: &str = "evicted.json";

/// Leaves a sentence that says what a prune has removed from a project to stay under the cap. The project's next
/// snapshot passes it on to the user.
pub fn note_eviction(store: &Store, sentence: &str) {
    let _ = std::fs::write(store.file(EVICTION), jsonl::line(&sentence));
}

/// Gives the sentence that [`note_eviction`] has left, and removes it.
pub fn take_eviction(store: &Store) -> Option<String> {
    let text = sys::read_small(&store.file(EVICTION))?;
    let _ = std::fs::remove_file(store.file(EVICTION));
    serde_json::from_slice(&text).ok()
}

/// What everything under a directory takes on disk. Of a file that several stores share, each counts its part.
pub fn disk_use(dir: &Path) -> u64 {
    let size = |entry: std::fs::DirEntry| match entry.metadata() {
        Ok(meta) if meta.is_dir() => sys::disk_size(&meta) + disk_use(&entry.path()),
        Ok(meta) => sys::disk_size(&meta) / sys::link_count(&meta),
        Err(_) => 0,
    };
    std::fs::read_dir(dir).into_iter().flatten().flatten().map(size).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pruning_is_due_by_age_growth_or_cap() {
        const MIB: u64 = 1 << 20;
        for (measured, added, hours, due) in
            [(10, 1, 1, false), (10, 1, 25, true), (10, 129, 1, true), (990, 30, 1, true), (2000, 1, 1, false)]
        {
            let usage = Usage { measured: measured * MIB, added: added * MIB, pruned: Timestamp::UNIX_EPOCH };
            assert_eq!(usage.is_due(1000 * MIB, usage.pruned + SignedDuration::from_hours(hours)), due, "{usage:?}");
        }
    }
}
