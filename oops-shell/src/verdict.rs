//! What a call may do.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use oops_common::home;
use serde::Serialize;

use crate::place::Place;

/// How much harm a call can do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Class {
    /// It provably changes no file.
    #[default]
    Read,
    /// It may change files.
    Write,
    /// It destroys or overwrites by design.
    Risky,
}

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
        let virtual_file = ["/dev", "/proc", "/sys"].iter().any(|dir| path.starts_with(dir));
        if virtual_file && !path.starts_with("/dev/shm") || !path.is_absolute() {
            return;
        }
        self.guard_store(&path, place);
        self.paths.insert(path);
    }

    /// Asks first if a path is in the store.
    pub(crate) fn guard_store(&mut self, path: &Path, place: &Place) {
        if place.store().is_some_and(|store| home::resolve(path).starts_with(store)) {
            self.ask = Some("write to the store that holds the snapshots");
        }
    }
}
