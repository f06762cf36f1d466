//! What is shown of a selected snapshot: its record, and what the table says beside that.

use oops_common::{
    Result,
    name::Name,
    record::{File, Row, Snapshot},
    term,
};
use oops_store::{
    Node, Store,
    effect::{History, Kind},
    key,
    objects::Objects,
    patch,
    state::Delta,
    timeline::change,
};

use crate::{query::Query, select::Selected};

/// A prompt of at most so many words and columns, such as "yes", says nothing about what was done.
const FEW_WORDS: usize = 3;
const FEW_COLUMNS: usize = 15;

/// A row, ready to be printed.
#[derive(Debug, Default)]
pub struct Shown {
    pub record: Row,
    /// Its changes are no agent's.
    pub is_the_users: bool,
    /// Its files are back, but what it did in git or to local data still stands.
    pub is_partly_undone: bool,
    /// The keys of its changes.
    pub changed: Vec<Name>,
    /// When its span ended, if it has.
    pub end: Option<jiff::Timestamp>,
    pub other_effects: Vec<OtherEffect>,
}

/// Something that a row did to a path, and that does not count among its changes.
#[derive(Debug)]
pub struct OtherEffect {
    pub path: Name,
    /// `local data` or `lost`.
    pub label: &'static str,
}

pub fn show(store: &Store, history: &History, query: &Query, row: &Selected) -> Result<Shown> {
    let entry = &history.log.entries[row.at];

    let mut shown = Shown { is_the_users: row.is_the_users, ..Shown::default() };
    shown.changed = row.changes.iter().map(|change| change.path.clone()).collect();
    shown.end = history.log.entries.get(history.timeline.spans[row.at].end).map(|end| end.time);
    shown.record.others.clone_from(&row.others);
    shown.record.undoable = query.view.walks();
    shown.record.snapshot = Snapshot {
        changes: change::counts(&row.changes),
        files: query
            .with_files
            .then(|| row.changes.iter().map(|change| file(history.reader.objects, change)).collect()),
        ..entry.record(store)
    };
    shown.record.snapshot.set_paths(&row.paths);
    if row.trouble.is_none() && !row.is_the_users && !entry.is_automatic() {
        add_effects(&mut shown, history, row)?;
    }
    shown.record.what = what(history, row);
    shown.record.summary = other_projects(row) + &summary(history, row, &shown);
    shown.record.step_of = history.timeline.spans[row.at].turn.map(|turn| history.log.entries[turn].id.clone());
    Ok(shown)
}

/// What the row is, in a word. A trigger that oops does not know, such as a script's own, is shown as it is.
fn what(history: &History, row: &Selected) -> String {
    let entry = &history.log.entries[row.at];
    if row.is_the_users {
        "you".into()
    } else if entry.meaning().name != entry.trigger {
        term::cut(&term::one_line(&entry.trigger), 13)
    } else {
        history.noun(row.at).into()
    }
}

/// Such as `[also in api, web] `, for a turn that reached other projects.
fn other_projects(row: &Selected) -> String {
    if row.others.is_empty() {
        return String::new();
    }
    let also = if row.changes.is_empty() { "" } else { "also " };
    let names = row.others.iter().map(|root| Name::from(key::base(root)));
    format!("[{also}in {}] ", term::some_of(names, 2))
}

/// Adds what the row did beside its changes, and whether it has been taken back.
fn add_effects(shown: &mut Shown, history: &History, row: &Selected) -> Result<()> {
    let timeline = &history.timeline;
    let parts = timeline.parts(row.at);
    let effects = history.effects(&parts)?;
    let data = effects.net(&[Kind::Data]);
    let lost = effects.net(&[Kind::Loss]);
    let record = &mut shown.record;
    record.effects.data = data.len();
    record.effects.lost = lost.len();
    record.effects.git = history.changes_git(&parts)?;
    shown.other_effects.extend(data.into_iter().map(|delta| OtherEffect { path: delta.path, label: "local data" }));
    shown.other_effects.extend(lost.into_iter().map(|delta| OtherEffect { path: delta.path, label: "lost" }));

    let standing = timeline.standing(row.at);
    if row.changes.is_empty() {
        let has_effects = record.effects != Default::default();
        let is_undone_elsewhere = !row.others.is_empty() && history.attempts_on(row.at).next().is_some();
        record.snapshot.reverted = (has_effects || is_undone_elsewhere) && standing.is_empty();
        record.snapshot.lost_refs =
            record.snapshot.risky && history.git_effects(&parts)?.iter().any(|it| it.has_lost_refs());
    } else {
        record.snapshot.reverted = change::net(timeline.segments(&standing)?).is_empty();
    }
    shown.is_partly_undone = record.snapshot.reverted
        && (history.changes_git(&history.unreverted_in_git(&parts))? || history.has_standing_data(&parts)?);
    Ok(())
}

/// The row's message for people, on one line.
fn summary(history: &History, row: &Selected, shown: &Shown) -> String {
    let changed = row.changes.iter().map(|change| &change.path);
    let files = term::some_of(changed.chain(shown.other_effects.iter().map(|effect| &effect.path)), 2);
    if row.is_the_users {
        return files;
    }
    let message = history.summary(row.at);
    let says_little = message.split(' ').count() <= FEW_WORDS && term::columns(&message) <= FEW_COLUMNS;
    if history.timeline.spans[row.at].role.is_turn() && says_little && !files.is_empty() {
        return format!("{message} ({files})").trim_start().into();
    }
    message
}

fn file(objects: &Objects, change: &Delta) -> File {
    let content = |node: &Node| match node.blob() {
        Some(id) => objects.read_at_most(id, patch::MAX_TEXT).ok()?,
        None if node.is_absent() => Some(Vec::new()),
        None => None,
    };
    let (added, removed) = match (content(&change.before), content(&change.after)) {
        (Some(old), Some(new)) => patch::count_lines(&old, &new).unzip(),
        _ => (None, None),
    };
    File {
        path: change.path.lossy(),
        path_hex: change.path.hex_if_lossy(),
        status: change::status(change),
        added,
        removed,
    }
}
