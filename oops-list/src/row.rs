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
    objects::Objects,
    patch,
    state::Delta,
    timeline::change,
};

use crate::select::{Query, Selected};

/// A prompt of at most so many words and columns, such as "yes", says nothing about what was done.
const FEW_WORDS: usize = 3;
const FEW_COLUMNS: usize = 15;

/// A row, ready to be printed.
#[derive(Debug, Default)]
pub struct Shown {
    pub record: Row,
    /// What it is, in a word.
    pub word: String,
    /// Its message for people, on one line.
    pub text: String,
    /// Its changes are no agent's.
    pub is_the_users: bool,
    /// The ID of the turn that it is a step of.
    pub turn: Option<String>,
    /// Its files are back, and something else that it did is not.
    pub is_partly_undone: bool,
    /// The keys of its changes.
    pub changed: Vec<Name>,
    /// When its span ended, if it has.
    pub end: Option<jiff::Timestamp>,
    /// The paths of its other effects, each with what happened to it.
    pub other_paths: Vec<(Name, &'static str)>,
}

pub fn show(store: &Store, history: &History, query: &Query, row: &Selected, with_files: bool) -> Result<Shown> {
    let entry = &history.log.entries[row.at];

    let mut shown = Shown { is_the_users: row.is_the_users, ..Shown::default() };
    shown.changed = row.changes.iter().map(|change| change.path.clone()).collect();
    shown.end = history.log.entries.get(history.timeline.spans[row.at].end).map(|end| end.time);
    shown.record.others.clone_from(&row.others);
    shown.record.undoable = query.view.walks();
    shown.record.snapshot = Snapshot {
        changes: change::counts(&row.changes),
        files: with_files.then(|| row.changes.iter().map(|change| file(history.reader.objects, change)).collect()),
        ..entry.record(store)
    };
    shown.record.snapshot.set_paths(&row.paths);
    if row.trouble.is_none() && !row.is_the_users && !entry.is_automatic() {
        add_effects(&mut shown, history, row)?;
    }
    let is_own_trigger = entry.meaning().name != entry.trigger;
    shown.word = if row.is_the_users {
        "you".into()
    } else if is_own_trigger {
        term::cut(&term::one_line(&entry.trigger), 13)
    } else {
        history.noun(row.at).into()
    };
    shown.text = text(history, row, &shown);
    if !row.others.is_empty() {
        let also = if row.changes.is_empty() { "" } else { "also " };
        let names = row.others.iter().map(|root| Name::from(oops_store::key::base(root)));
        shown.text = format!("[{also}in {}] {}", term::some_of(names, 2), shown.text);
    }
    shown.turn = history.timeline.spans[row.at].turn.map(|turn| history.log.entries[turn].id.clone());
    shown.record.what.clone_from(&shown.word);
    shown.record.summary.clone_from(&shown.text);
    shown.record.step_of.clone_from(&shown.turn);
    Ok(shown)
}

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
    shown.other_paths.extend(data.into_iter().map(|delta| (delta.path, "local data")));
    shown.other_paths.extend(lost.into_iter().map(|delta| (delta.path, "lost")));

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

fn text(history: &History, row: &Selected, shown: &Shown) -> String {
    let changed = row.changes.iter().map(|change| &change.path);
    let files = term::some_of(changed.chain(shown.other_paths.iter().map(|(path, _)| path)), 2);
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
        None => node.is_absent().then(Vec::new),
    };
    let texts = content(&change.before).zip(content(&change.after));
    let (added, removed) = texts.and_then(|(old, new)| patch::count_lines(&old, &new)).unzip();
    File {
        path: change.path.lossy(),
        path_hex: change.path.hex_if_lossy(),
        status: change::status(change),
        added,
        removed,
    }
}
