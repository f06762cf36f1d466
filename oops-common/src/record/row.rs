//! A snapshot as the tools show it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{News, is_default, millis};
use crate::name::Name;

/// A row of the timeline.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Snapshot {
    /// Twelve hexadecimal digits.
    pub id: String,
    /// When it was taken.
    #[serde(serialize_with = "millis")]
    pub time: Timestamp,
    /// The project root.
    pub root: String,
    /// The root's bytes, when they are not UTF-8.
    #[serde(skip_serializing_if = "is_default")]
    pub root_hex: Option<String>,
    /// What caused it.
    pub trigger: String,
    /// The prompt, the command or the user's note.
    pub message: String,
    /// The call destroys or overwrites by design.
    pub risky: bool,
    /// The host that asked for it.
    pub agent: Option<String>,
    /// The host's conversation.
    pub session: Option<String>,
    /// The turn that it belongs to.
    pub turn: Option<String>,
    /// The commit in the store that holds the source files.
    pub commit: String,
    /// The project's HEAD at the time.
    pub head: Option<String>,
    /// What happened in its span.
    pub changes: Counts,
    /// Its changes have been taken back.
    #[serde(skip_serializing_if = "is_default")]
    pub reverted: bool,
    /// It changed no file, and a branch, a tag, a stash or a part of `.git` was lost in it.
    #[serde(skip_serializing_if = "is_default")]
    pub lost_refs: bool,
    /// It is never pruned.
    #[serde(skip_serializing_if = "is_default")]
    pub pinned: bool,
    /// The paths that a restore of this record is limited to, relative to the root or absolute.
    #[serde(skip_serializing_if = "is_default")]
    pub paths: Vec<String>,
    /// The bytes of each of `paths`, when any is not UTF-8.
    #[serde(skip_serializing_if = "is_default")]
    pub paths_hex: Vec<String>,
    /// Its changes, file by file.
    #[serde(skip_serializing_if = "is_default")]
    pub files: Option<Vec<File>>,
    /// From `oops-snap`: what the caller may want to act on.
    #[serde(skip_serializing_if = "is_default")]
    pub news: News,
}

impl Snapshot {
    /// The project root, losslessly.
    pub fn root(&self) -> Name {
        Name::from_fields(&self.root, self.root_hex.as_deref())
    }

    /// `paths`, losslessly.
    pub fn paths(&self) -> Vec<Name> {
        let name = |(n, path): (usize, &String)| Name::from_fields(path, self.paths_hex.get(n).map(String::as_str));
        self.paths.iter().enumerate().map(name).collect()
    }
}

/// A `snapshot` record with all that `oops-list` knows of the row.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, tag = "type", rename = "snapshot")]
#[non_exhaustive]
pub struct Row {
    /// The fields that every such record has.
    #[serde(flatten)]
    pub snapshot: Snapshot,
    /// What it did beside its `changes`.
    #[serde(skip_serializing_if = "is_default")]
    pub effects: OtherEffects,
    /// The roots of the other projects in which its turn did something.
    #[serde(skip_serializing_if = "is_default")]
    pub others: Vec<Name>,
    /// It was listed as a row that undo or redo would take back.
    #[serde(skip_serializing_if = "is_default")]
    pub undoable: bool,
}

/// What a row did that is no change to a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct OtherEffects {
    /// How many paths of local data it modified.
    pub data: usize,
    /// How many paths are lost that had not been saved.
    pub lost: usize,
    /// It changed a branch, the index or something else in git.
    pub git: bool,
}

/// How many paths changed. A directory counts only when nothing in it does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Counts {
    /// Paths that are new.
    pub added: usize,
    /// Paths whose content, mode or kind is another.
    pub modified: usize,
    /// Paths that are gone.
    pub deleted: usize,
}

/// One changed path of a row.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct File {
    /// Relative to the root, or absolute outside it.
    pub path: String,
    /// The path's bytes, when they are not UTF-8.
    #[serde(skip_serializing_if = "is_default")]
    pub path_hex: Option<String>,
    /// `A`, `M` or `D`.
    pub status: char,
    /// Lines added, for text.
    pub added: Option<u32>,
    /// Lines removed, for text.
    pub removed: Option<u32>,
}

impl File {
    /// The path, losslessly.
    pub fn path(&self) -> Name {
        Name::from_fields(&self.path, self.path_hex.as_deref())
    }
}
