//! What `oops-show` and `oops-find` add to a row.

use serde::{Deserialize, Serialize};

use super::{Counts, File, is_default};
use crate::name::Name;

/// One of a turn's calls.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Step {
    /// The ID of the snapshot before it.
    pub id: String,
    /// What caused that.
    pub trigger: String,
    /// The command, or the tool and its file.
    pub message: String,
    /// What it changed.
    pub changes: Counts,
}

/// A commit in the project's repository.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Commit {
    /// Its ID.
    pub id: String,
    /// The first line of its message.
    pub subject: String,
    /// The working tree that it was made in, unless that is the root.
    #[serde(skip_serializing_if = "is_default")]
    pub repository: Name,
}

/// What happened to one file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, tag = "type", rename = "patch")]
#[non_exhaustive]
pub struct Patch {
    /// Its path, its status and its counts of lines.
    #[serde(flatten)]
    pub file: File,
    /// Why its lines are not shown.
    #[serde(skip_serializing_if = "is_default")]
    pub hidden: Option<String>,
    /// Its changed lines.
    #[serde(skip_serializing_if = "is_default")]
    pub hunks: Vec<Hunk>,
    /// The change is no longer in the file.
    #[serde(skip_serializing_if = "is_default")]
    pub reverted: bool,
}

/// Some changed lines, with those around them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Hunk {
    /// What `oops-restore --hunk` takes. There is none if the file can only be taken back whole.
    #[serde(skip_serializing_if = "is_default")]
    pub id: Option<String>,
    /// Such as `@@ -4,7 +4,6 @@`, or with no lines `mode 644 to 755`.
    pub header: String,
    /// Each starts with its sign. Bytes that are not UTF-8 are replaced.
    pub lines: Vec<String>,
    /// It has been taken back.
    #[serde(skip_serializing_if = "is_default")]
    pub reverted: bool,
}

/// What happened to something that was searched for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Fate {
    /// The text came into a file.
    #[default]
    Added,
    /// The text left a file.
    Removed,
    /// The file was deleted.
    Deleted,
    /// The file was deleted, and had not been saved.
    Lost,
    /// The file got another name.
    Moved,
}

/// One thing that a search has found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Match {
    /// What happened.
    pub change: Fate,
    /// Relative to the root, or absolute outside it.
    pub path: String,
    /// The path's bytes, when they are not UTF-8.
    #[serde(skip_serializing_if = "is_default")]
    pub path_hex: Option<String>,
    /// The line's number, from 1, in the version that has it.
    #[serde(skip_serializing_if = "is_default")]
    pub line: Option<usize>,
    /// The line, or a moved file's new path.
    #[serde(skip_serializing_if = "is_default")]
    pub text: Option<String>,
}

impl Match {
    /// One about a whole file.
    pub fn new(change: Fate, path: &Name) -> Match {
        Match { change, path: path.lossy(), path_hex: path.hex_if_lossy(), line: None, text: None }
    }

    /// The path, losslessly.
    pub fn path(&self) -> Name {
        Name::from_fields(&self.path, self.path_hex.as_deref())
    }
}
