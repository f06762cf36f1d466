//! What the caller of a scan asks for.

use std::time::Instant;

use oops_common::name::Name;
use oops_store::settings::{Config, Settings};

/// How far a call may reach beyond what it names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sweep {
    /// Nowhere.
    Nothing,
    /// To what git does not ignore, as `git clean` does.
    Unignored,
    /// Anywhere in the project.
    Everything,
}

/// What to scan, and how.
#[derive(Clone, Debug)]
pub struct Options<'a> {
    /// Git's configuration for the project.
    pub config: &'a Config,
    /// The settings in it.
    pub settings: &'a Settings,
    /// The keys that a call names.
    pub named: Vec<Name>,
    /// The keys that a restore will replace.
    pub doomed: Vec<Name>,
    /// Which secrets count as named. Around a call they are held instead.
    pub sweep: Sweep,
    /// Trust nothing in the stat cache.
    pub rehash: bool,
    /// Another process is saving what earlier scans had no time for.
    pub leave_backlog: bool,
    /// The caller does not hold the write lock yet.
    pub unlocked: bool,
    /// When to start on no more files.
    pub stop_reading: Option<Instant>,
    /// When to start on no more directories.
    pub stop_walking: Option<Instant>,
}

impl<'a> Options<'a> {
    /// A plain scan, with no deadline.
    pub fn new(config: &'a Config, settings: &'a Settings) -> Options<'a> {
        Options {
            config,
            settings,
            named: Vec::new(),
            doomed: Vec::new(),
            sweep: Sweep::Nothing,
            rehash: false,
            leave_backlog: false,
            unlocked: false,
            stop_reading: None,
            stop_walking: None,
        }
    }
}
