//! What each row did, whatever came later.

use std::collections::HashMap;

use oops_common::{
    Result,
    name::Name,
    record::{Commit, Row, Snapshot, Step},
};
use oops_store::{
    Store,
    effect::{FileChange, History},
    gate::Gate,
    git::Item,
    held,
    linked::{self, Whereabouts},
    log::{self, Entry, Log},
    present::Present,
    state::Reader,
    timeline::{Role, change},
};

use crate::{
    file::{self, Aftermath, ShownFile},
    form::Form,
    wanted::Wanted,
};

/// About how much of the log a row takes.
const BYTES_OF_A_ROW: u64 = 4 << 10;
/// How much more is read at first, since a row depends on the snapshots before it.
const BYTES_BEFORE: u64 = 64 << 10;

/// All that is shown of a row.
#[derive(Debug, Default)]
pub struct Shown {
    pub row: Row,
    pub files: Vec<ShownFile>,
    /// What it changed in git, such as `refs/heads/main`.
    pub in_git: Vec<Name>,
    /// What else there is to say.
    pub remarks: Vec<String>,
}

/// Each of the rows, or why it cannot be shown. No more of the log is read than they need.
pub fn show(store: &Store, wanted: &[Wanted], form: Form) -> Result<Vec<Result<Shown>>> {
    let _reading = store.lock_reading();
    // If this fails, so does a look at the present, which reports it.
    let _ = held::settle(store);
    let objects = store.objects();
    let reader = Reader::new(&objects);
    let present = Present::of(store);
    let mut bytes = BYTES_BEFORE + BYTES_OF_A_ROW * wanted.len() as u64;
    loop {
        let log = Log::tail(store, bytes)?;
        let history = History::new(&log, &reader, |keys: &[Name]| present.state(keys));
        let kept = log.entries.iter().enumerate().filter(|(_, entry)| !entry.dropped);
        let by_id: HashMap<&str, usize> = kept.map(|(at, entry)| (&*entry.id, at)).collect();
        let position = |wanted: &Wanted| by_id.get(&*wanted.row.snapshot.id).copied();
        if log.cut && !wanted.iter().all(|row| position(row).is_some_and(|at| is_whole(&history, at))) {
            bytes = bytes.saturating_mul(8);
            continue;
        }
        let mut gate = Gate::for_log(&reader, &log.entries);
        let mut shown = Vec::new();
        for one in wanted {
            let found = match position(one) {
                Some(at) => Ok(at),
                None => log::find(&log.entries, &one.row.snapshot.id),
            };
            shown.push(found.and_then(|at| show_one(store, &history, &mut gate, at, &one.row, form)));
        }
        return Ok(shown);
    }
}

/// Whether enough of the log has been read to show a row. A restore needs the row that it was about.
fn is_whole(history: &History, at: usize) -> bool {
    history.is_in_view(at) && (history.log.details(at).rows.len() != 1 || history.subject_of(at).is_some())
}

fn show_one(store: &Store, history: &History, gate: &mut Gate, at: usize, given: &Row, form: Form) -> Result<Shown> {
    let timeline = &history.timeline;
    let entry = &history.log.entries[at];
    let is_the_users = given.what == "you" || (entry.is_automatic() && !entry.is_interim());
    let mut shown = Shown { row: given.clone(), ..Shown::default() };
    shown.row.snapshot = Snapshot {
        paths: given.snapshot.paths.clone(),
        paths_hex: given.snapshot.paths_hex.clone(),
        reverted: given.snapshot.reverted,
        ..entry.record(store)
    };
    shown.row.steps.clear();
    shown.row.commits.clear();
    if given.what.is_empty() {
        shown.row.what = if is_the_users { "you" } else { history.noun(at) }.into();
        shown.row.summary = history.summary(at);
    }
    // A record calls the root `.`, and its key is empty.
    let paths = given.snapshot.paths();
    let paths: Vec<Name> = paths.into_iter().map(|path| if *path == *b"." { Name::default() } else { path }).collect();

    if is_the_users && timeline.spans[at].role != Role::Gap {
        let changes = timeline.unowned(at)?.into_iter().map(FileChange::from).collect();
        shown.files = file::show_all(gate, changes, &paths, &Aftermath::on_disk(&store.root), form)?;
    } else if timeline.spans[at].role != Role::Import {
        let parts = timeline.parts(at);
        let mut aftermath = Aftermath::on_disk(&store.root);
        aftermath.hunks_taken_back = history.hunks_taken_back(at);
        shown.row.snapshot.reverted |= !parts.is_empty() && timeline.standing(at).is_empty();
        shown.files = file::show_all(gate, history.file_changes(&parts)?, &paths, &aftermath, form)?;
        add_git(&mut shown, history, &parts, store, store)?;
        if timeline.spans[at].role == Role::Turn {
            shown.row.steps = parts.iter().map(|step| step_at(history, *step)).collect::<Result<_>>()?;
        }
        add_other_projects(&mut shown, store, history, at, &paths, form)?;
    }
    shown.row.snapshot.changes = change::counts(&timeline.changes(at)?);
    shown.row.patches = shown.files.iter().map(|file| file.record.clone()).collect();
    Ok(shown)
}

fn step_at(history: &History, at: usize) -> Result<Step> {
    let Entry { id, trigger, message, .. } = &history.log.entries[at];
    let mut step = Step::default();
    step.id.clone_from(id);
    step.trigger.clone_from(trigger);
    step.message.clone_from(message);
    let effects = history.effects(&[at])?;
    step.changes = change::counts(&effects.net(FileChange::KINDS));
    Ok(step)
}

/// Adds what some spans of the project in `its_store` did in git. Repositories are named as `store` sees them.
fn add_git(shown: &mut Shown, history: &History, spans: &[usize], its_store: &Store, store: &Store) -> Result<()> {
    if !history.changes_git(spans)? {
        return Ok(());
    }
    shown.row.effects.git = true;
    for (work_tree, made) in history.commits_made(spans, &its_store.root)? {
        let mut commit = Commit::default();
        commit.id = made.id;
        commit.subject = made.subject;
        commit.repository = linked::translate(&work_tree, &its_store.root, &store.root);
        shown.row.commits.push(commit);
    }
    for effect in history.git_effects(spans)? {
        let changed = effect.changed().into_iter().filter(|item| !matches!(item, Item::OperationFile(_)));
        shown.in_git.extend(changed.map(|item| Name::from(item.name())));
    }
    shown.in_git.dedup();
    Ok(())
}

/// Adds the files and commits that a turn changed in other projects.
fn add_other_projects(
    shown: &mut Shown,
    store: &Store,
    history: &History,
    at: usize,
    paths: &[Name],
    form: Form,
) -> Result<()> {
    let elsewhere = linked::elsewhere(store, history, at)?;
    for part in elsewhere.parts.iter().filter(|part| part.whereabouts != Whereabouts::Passing) {
        part.ask(|there| {
            let spans = there.timeline.parts(part.row);
            let mut changes = there.file_changes(&spans)?;
            for change in &mut changes {
                change.delta.path = linked::translate(&change.delta.path, &part.store.root, &store.root);
            }
            changes.retain(|change| shown.files.iter().all(|file| file.record.file.path() != change.delta.path));
            let mut gate = Gate::for_log(there.reader, &there.log.entries);
            let aftermath = Aftermath { has_hunk_ids: false, ..Aftermath::on_disk(&store.root) };
            shown.files.extend(file::show_all(&mut gate, changes, paths, &aftermath, form)?);
            add_git(shown, there, &spans, &part.store, store)
        })?;
    }
    for root in elsewhere.pruned {
        shown.remarks.push(format!("It reached {root} too, whose snapshots of it have been pruned."));
    }
    Ok(())
}
