//! What a call may do.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use crate::{class::Class, guard, place::Place};

/// All that is known about a call before it runs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Verdict {
    /// How much harm it can do.
    pub class: Class,
    /// What it is about to write, move or delete.
    pub paths: BTreeSet<PathBuf>,
    /// It may destroy files that are not among `paths`.
    pub sweep: bool,
    /// It may take any untracked file that git does not ignore.
    pub cleans: bool,
    /// It leaves something running.
    pub background: bool,
    /// It leaves the shell in another directory.
    pub wanders: bool,
    /// What it would do that only the user should, as in "restore a snapshot".
    pub ask: Option<&'static str>,
    /// The work that it took to find this out, in steps of constant cost.
    pub steps: usize,
}

impl Verdict {
    /// The verdict on a call that cannot be read: it may do anything.
    pub fn unreadable() -> Verdict {
        Verdict { class: Class::Write, sweep: true, ..Verdict::default() }
    }

    /// Adds what another reading of the same call has found.
    pub(crate) fn include(&mut self, other: Verdict) {
        self.at_least(other.class);
        self.paths.extend(other.paths);
        self.sweep |= other.sweep;
        self.cleans |= other.cleans;
        self.background |= other.background;
        self.wanders |= other.wanders;
        self.ask = self.ask.or(other.ask);
        self.steps += other.steps;
    }

    /// Raises its class.
    pub fn at_least(&mut self, class: Class) {
        self.class = self.class.max(class);
    }

    /// Records a path that the call changes. Devices have no content to save.
    pub fn name(&mut self, path: PathBuf, place: &Place) {
        if path.is_absolute() && !is_virtual(&path) {
            self.guard_store(&path, place);
            self.paths.insert(path);
        }
    }

    /// Has the agent ask first if a path that it writes is in the store.
    pub(crate) fn guard_store(&mut self, path: &Path, place: &Place) {
        self.ask = guard::writing(path, place).or(self.ask);
    }
}

/// Whether a path is a device or one of the kernel's own files. `/dev/shm` holds real ones.
fn is_virtual(path: &Path) -> bool {
    ["/dev", "/proc", "/sys"].iter().any(|dir| path.starts_with(dir)) && !path.starts_with("/dev/shm")
}
