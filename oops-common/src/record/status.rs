//! What is saved of a project, and what is pending in it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{PathNote, Snapshot, is_default, millis};
use crate::name::Name;

/// How a project is covered.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Status {
    /// The project root.
    pub root: String,
    /// The root's bytes, when they are not UTF-8.
    #[serde(skip_serializing_if = "is_default")]
    pub root_hex: Option<String>,
    /// The root is no longer there.
    pub gone: bool,
    /// `oops.enabled`: whether hooks save this project.
    pub enabled: bool,
    /// The project's git directory in the store.
    pub store: String,
    /// How many snapshots it has.
    pub snapshots: usize,
    /// What they take on disk.
    pub bytes: u64,
    /// The newest one.
    pub latest: Option<Snapshot>,
    /// What could not be brought back.
    pub uncovered: Vec<PathNote>,
    /// The last snapshot that failed.
    pub last_error: Option<Failure>,
    /// The sandboxes that are pending in it.
    pub sandboxes: Vec<Sandbox>,
}

impl Status {
    /// The project root, losslessly.
    pub fn root(&self) -> Name {
        Name::from_fields(&self.root, self.root_hex.as_deref())
    }
}

/// A failure, and when it happened.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Failure {
    /// When.
    #[serde(serialize_with = "millis")]
    pub time: Timestamp,
    /// What.
    pub message: String,
}

/// A sandbox that waits for a commit or a discard.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sandbox {
    /// The directory that it covers.
    pub dir: Name,
    /// `overlay` or `clone`.
    pub backend: String,
    /// When a command last ran in it.
    #[serde(serialize_with = "millis")]
    pub time: Timestamp,
    /// That command.
    pub message: String,
}
