//! A snapshot as the tools show it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Commit, Match, News, Patch, Step, is_default, millis};
use crate::{
    name::Name,
    term::{Color, Paint},
};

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

    /// Sets `paths`, and `paths_hex` if that is needed.
    pub fn set_paths(&mut self, paths: &[Name]) {
        let is_lossy = paths.iter().any(|path| path.hex_if_lossy().is_some());
        self.paths = paths.iter().map(|path| if path.is_empty() { ".".into() } else { path.lossy() }).collect();
        self.paths_hex = if is_lossy { paths.iter().map(|path| crate::name::hex(path)).collect() } else { Vec::new() };
    }

    /// `paths`, losslessly.
    pub fn paths(&self) -> Vec<Name> {
        let name = |(n, path): (usize, &String)| Name::from_fields(path, self.paths_hex.get(n).map(String::as_str));
        self.paths.iter().enumerate().map(name).collect()
    }
}

/// A `snapshot` record with all that a tool knows of the row.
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
    /// What it is, in a word, such as `turn`, `command`, `undo` or `you`.
    #[serde(skip_serializing_if = "is_default")]
    pub what: String,
    /// What the list says of it, on one line that is safe for a terminal.
    #[serde(skip_serializing_if = "is_default")]
    pub summary: String,
    /// The ID of the turn that it is a step of.
    #[serde(skip_serializing_if = "is_default")]
    pub step_of: Option<String>,
    /// From `oops-show`: a turn's calls.
    #[serde(skip_serializing_if = "is_default")]
    pub steps: Vec<Step>,
    /// From `oops-show`: the commits that it made.
    #[serde(skip_serializing_if = "is_default")]
    pub commits: Vec<Commit>,
    /// From `oops-show`: what it did to each file.
    #[serde(skip_serializing_if = "is_default")]
    pub patches: Vec<Patch>,
    /// From `oops-find`: the prompt that led to it.
    #[serde(skip_serializing_if = "is_default")]
    pub prompt: Option<String>,
    /// From `oops-find`: what was found.
    #[serde(skip_serializing_if = "is_default")]
    pub matches: Vec<Match>,
    /// From `oops-find`: it only added or moved the text, so a restore prefers a later record.
    #[serde(skip_serializing_if = "is_default")]
    pub only_added: bool,
    /// From `oops-pick`: a person has chosen it.
    #[serde(skip_serializing_if = "is_default")]
    pub picked: bool,
    /// From `oops-pick`: the IDs of the hunks that a revert is limited to, in the files that they are of.
    #[serde(skip_serializing_if = "is_default")]
    pub hunks: Vec<String>,
}

impl Row {
    /// What it did, such as `+2 ~1 -3 git`.
    pub fn tally(&self, paint: Paint) -> String {
        let counts = self.snapshot.changes;
        let mut parts = Vec::new();
        for (sign, count, color) in [
            ('+', counts.added, Color::Green),
            ('~', counts.modified, Color::Yellow),
            ('-', counts.deleted, Color::Red),
        ] {
            if count > 0 {
                parts.push(paint.with(color, format!("{sign}{count}")));
            }
        }
        let git_color = if self.snapshot.lost_refs { Color::Red } else { Color::Yellow };
        let others = [
            (self.effects.git, "git", git_color),
            (self.effects.data > 0, "data", Color::Yellow),
            (self.effects.lost > 0, "lost", Color::Red),
        ];
        for (is_there, word, color) in others {
            if is_there {
                parts.push(paint.with(color, word));
            }
        }
        parts.join(" ")
    }

    /// The `snapshot` records on standard input. Records of other types are passed over.
    pub fn read_stdin() -> crate::Result<Vec<Row>> {
        #[derive(Deserialize)]
        #[serde(tag = "type", rename_all = "kebab-case", expecting = "a record: an object with a \"type\"")]
        enum Piped {
            Snapshot(Box<Row>),
            #[serde(other)]
            Other,
        }
        let row = |piped| if let Piped::Snapshot(row) = piped { Some(*row) } else { None };
        Ok(crate::jsonl::read_stdin("records from oops-list")?.into_iter().filter_map(row).collect())
    }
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
