//! The user's choices about what a restore covers.

use oops_store::log::Scope;

/// What to do when both a reverted step and later work changed the same thing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OnConflict {
    #[default]
    Abort,
    Markers,
    Skip,
}

/// The user's choices.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Which paths, and whether git and modified local data too.
    pub scope: Scope,
    /// Of local data, roll back only what a call has damaged. Leave what is new, and what a running program writes too.
    pub only_damaged_data: bool,
    /// A `.git` that is gone comes back as it last was, not as it was in the snapshot.
    pub prefers_last_git: bool,
    pub on_conflict: OnConflict,
    /// The IDs of the hunks to which a revert is limited, in the files that they are of.
    pub hunks: Vec<String>,
}
