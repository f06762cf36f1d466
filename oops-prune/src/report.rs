//! What `oops-prune` prints.

use jiff::Timestamp;
use oops_common::{
    jsonl,
    name::Name,
    record::{is_default, millis},
    term,
};
use oops_store::{Store, log::Entry};
use serde::Serialize;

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
                let (dropped, freed, bytes) =
                    (term::count(*dropped, "snapshot"), term::size(*freed), term::size(*bytes));
                match applied {
                    true => format!("{root}: dropped {dropped} and freed {freed}; {kept} stay, in {bytes}."),
                    false => format!(
                        "{root}: would drop {dropped} and free about {freed}; {kept} would stay, in about {bytes}."
                    ),
                }
            }
            Line::Pinned { id, pinned: true } => format!("Pinned {id}: it is never pruned."),
            Line::Pinned { id, pinned: false } => format!("Unpinned {id}."),
            Line::Forgotten { path, snapshots } => {
                format!("Took {path} out of {}.", term::count(*snapshots, "snapshot"))
            }
            Line::Damage { id, path, reason } => {
                let place =
                    [id.as_ref().map(|id| format!("snapshot {id}: ")), path.as_ref().map(|path| format!("{path}: "))];
                format!("{}{}", place.into_iter().flatten().collect::<String>(), term::one_line(reason))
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

/// All the lines as JSON, or as text in which a long run of dropped snapshots is cut short.
pub fn render(lines: &[Line], text: bool) -> String {
    const SHOWN: usize = 20;
    if !text {
        return lines.iter().map(jsonl::line).collect();
    }
    let run = |run: &[Line]| {
        let more = (run.len() > SHOWN).then(|| format!("  and {} more", run.len() - SHOWN));
        run.iter().take(SHOWN).map(Line::text).chain(more).map(|line| line + "\n").collect::<String>()
    };
    lines.chunk_by(|a, b| matches!((a, b), (Line::Dropped { .. }, Line::Dropped { .. }))).map(run).collect()
}
