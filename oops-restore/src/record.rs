//! The two snapshots around a restore, by which it can be taken back.

use std::collections::BTreeMap;

use oops_common::{
    Result,
    name::Name,
    record::{Request, trigger},
    term,
};
use oops_store::{
    Node, Store,
    git::Repository,
    key,
    log::{self, Details, Entry, Purpose, Restore},
    objects::{Batch, Kind},
    run_snap,
    state::{Reader, Top},
};

use crate::{apply::Done, draft::Draft, request::RestoreRequest};

/// Records the `pre-restore` snapshot, which has all that the restore replaces.
pub fn start(request: &RestoreRequest, draft: &Draft, batch: &Batch) -> std::io::Result<Entry> {
    for (id, bytes) in &draft.plan.blobs {
        batch.put_hashed(*id, Kind::Blob, bytes)?;
    }
    let mut start = Entry {
        message: label(request, draft),
        restore: Some(Restore { purpose: draft.restore.purpose, reverted: Vec::new(), moves: draft.git.moves() }),
        head: draft.present.head.clone(),
        ..Entry::new(trigger::PRE_RESTORE)
    };
    start.call = Some(start.id.clone());
    start.set_state(draft.present.state, draft.last.as_ref(), batch)?;
    batch.finish()?;
    let mut details = Details::default();
    details.rows = draft.context.subjects.iter().map(|subject| subject.entry.id.clone()).collect();
    log::append_with(&request.store, &start, &details, draft.last.as_ref())?;
    Ok(start)
}

/// Records the `post-restore` snapshot. Its files are derived from what was `done`, and not scanned, so that the
/// restore's span holds exactly what it did.
pub fn end(
    store: &Store,
    draft: &Draft,
    start: &Entry,
    done: Option<&Done>,
    reader: &Reader,
    batch: &Batch,
) -> Result<()> {
    let mut state = draft.present.state;
    if let Some(done) = done {
        let mut top = Top::clone(&*reader.top(state)?);
        top.meta.mode = store.root.is_dir().then(|| top.meta.mode.unwrap_or(draft.plan.root_mode));
        let mut edits = done.edits.clone();
        look_again(&mut edits, store, draft.git.dirs(), &done.respelled, reader)?;
        state = reader.edit(batch, &top, &edits)?;
    }
    let mut restore = Restore { purpose: draft.restore.purpose, ..Restore::default() };
    let mut details = Details::default();
    if done.is_some_and(|done| done.errors.is_empty()) {
        restore.reverted.clone_from(&draft.restore.reverted);
        details.taken_back.clone_from(&draft.taken_back);
        if draft.taken_back.is_some() && !draft.plan.has_conflict() {
            details.hunks.clone_from(&draft.options.hunks);
        }
    }
    let head = Repository::at(&store.root).and_then(|repository| repository.refs().head_commit());
    let mut end = Entry { call: start.call.clone(), restore: Some(restore), head, ..Entry::new(trigger::POST_RESTORE) };
    end.set_state(state, Some(start), batch)?;
    batch.finish()?;
    Ok(log::append_with(store, &end, &details, Some(start))?)
}

/// Scans the directories whose content does not follow from the edits: those that git itself has written in, and those
/// that have been renamed with all that they held.
fn look_again(
    edits: &mut BTreeMap<Name, Node>,
    store: &Store,
    git_dirs: Vec<Name>,
    respelled: &BTreeMap<Name, Name>,
    reader: &Reader,
) -> Result<()> {
    let dirs: Vec<Name> = git_dirs.into_iter().chain(respelled.keys().chain(respelled.values()).cloned()).collect();
    if dirs.is_empty() {
        return Ok(());
    }
    let outside = respelled.values().filter(|dir| key::is_outside(dir));
    let paths = outside.map(|dir| key::to_path(dir, &store.root).as_path().into()).collect();
    let (now, _) = run_snap::peek(store, Request { locked: true, paths, ..Request::default() })?;
    let now = reader.top(now)?;
    edits.retain(|path, _| !key::within_any(path, &dirs));
    for dir in dirs {
        let node = if respelled.contains_key(&dir) { Node::ABSENT } else { reader.lookup(&now, &dir)? };
        edits.insert(dir, node);
    }
    Ok(())
}

/// The message of the snapshot before a restore. It does not repeat the row's own, which a search for that would find
/// first.
fn label(request: &RestoreRequest, draft: &Draft) -> String {
    let verb = match draft.restore.purpose {
        Purpose::Redo => "redo: took back",
        _ if request.revert => "took back",
        _ => "went back to",
    };
    let rows = match &draft.context.subjects[..] {
        [subject] => subject.entry.id.clone(),
        subjects => term::count(subjects.len(), "row"),
    };
    match draft.options.scope.only.len() {
        0 => format!("{verb} {rows}"),
        paths => format!("{verb} {rows} ({})", term::count(paths, "path")),
    }
}
