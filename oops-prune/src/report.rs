//! What `oops-prune` prints.

use jiff::Timestamp;
use oops_common::{
    Error, jsonl,
    name::Name,
    record::{is_default, millis},
    term,
};
use oops_store::{Store, log::Entry};
use serde::Serialize;

/// How many of a project's dropped snapshots the text lists.
const SHOWN: usize = 20;

/// What came of a run.
#[derive(Debug, Default)]
pub struct Outcome {
    pub lines: Vec<Line>,
    /// What is wrong, and did not stop the rest.
    pub errors: Vec<Error>,
    pub warnings: Vec<String>,
    /// After a prune: the bytes that the projects take.
    pub bytes: u64,
    /// After a prune: the bytes that it has freed.
    pub freed: u64,
}

/// One line of output.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum Line {
    /// A snapshot that goes.
    Dropped {
        id: String,
        #[serde(serialize_with = "millis")]
        time: Timestamp,
        trigger: String,
        message: String,
    },
    /// The sum for one project.
    Pruned { root: Name, applied: bool, dropped: usize, kept: usize, freed: u64, bytes: u64 },
    /// A turn or snapshot that was pinned or unpinned.
    Pinned { id: String, pinned: bool },
    /// A path that was taken out of snapshots.
    Forgotten { path: Name, snapshots: usize },
    /// Something that is damaged, or with `--repair` was lost.
    Damage {
        #[serde(skip_serializing_if = "is_default")]
        id: Option<String>,
        #[serde(skip_serializing_if = "is_default")]
        path: Option<Name>,
        reason: String,
    },
    /// The end of a check of one project.
    Checked { root: Name, snapshots: usize, objects: usize, sound: bool, repaired: bool },
}

impl Line {
    pub fn dropped(entry: &Entry) -> Line {
        Line::Dropped {
            id: entry.id.clone(),
            time: entry.time,
            trigger: entry.trigger.clone(),
            message: entry.message.clone(),
        }
    }

    pub fn root(store: &Store) -> Name {
        store.root.as_path().into()
    }

    pub fn text(&self) -> String {
        match self {
            Line::Dropped { id, time, trigger, message } => {
                let row = format!(
                    "  {id}  {:8} {:13} {}",
                    term::age(*time, Timestamp::now()),
                    term::one_line(trigger),
                    term::one_line(message)
                );
                term::cut(row.trim_end(), term::width())
            }
            Line::Pruned { root, applied, dropped, kept, freed, bytes } => {
                let dropped = term::count(*dropped, "snapshot");
                let freed = term::size(*freed);
                let bytes = term::size(*bytes);
                if *applied {
                    format!("{root}: dropped {dropped} and freed {freed}; {kept} stay, in {bytes}.")
                } else {
                    format!("{root}: would drop {dropped} and free about {freed}; {kept} would stay, in about {bytes}.")
                }
            }
            Line::Pinned { id, pinned: true } => format!("Pinned {id}: it is never pruned."),
            Line::Pinned { id, pinned: false } => format!("Unpinned {id}."),
            Line::Forgotten { path, snapshots } => {
                format!("Took {path} out of {}.", term::count(*snapshots, "snapshot"))
            }
            Line::Damage { id, path, reason } => {
                let id = id.as_ref().map(|id| format!("snapshot {id}: ")).unwrap_or_default();
                let path = path.as_ref().map(|path| format!("{path}: ")).unwrap_or_default();
                format!("{id}{path}{}", term::one_line(reason))
            }
            Line::Checked { root, snapshots, objects, sound, repaired } => {
                let verdict = if *repaired {
                    "repaired"
                } else if *sound {
                    "sound"
                } else {
                    "DAMAGED"
                };
                format!(
                    "{root}: {verdict} ({}, {}).",
                    term::count(*snapshots, "snapshot"),
                    term::count(*objects, "object")
                )
            }
        }
    }
}

pub fn json(lines: &[Line]) -> String {
    lines.iter().map(jsonl::line).collect()
}

/// The lines as text, in which a long run of dropped snapshots is cut short.
pub fn text(lines: &[Line]) -> String {
    let mut text = String::new();
    for run in lines.chunk_by(|a, b| matches!((a, b), (Line::Dropped { .. }, Line::Dropped { .. }))) {
        for line in run.iter().take(SHOWN) {
            text += &format!("{}\n", line.text());
        }
        if let Some(more) = term::and_more(run.len().saturating_sub(SHOWN)) {
            text += &format!("  {more}\n");
        }
    }
    text
}
