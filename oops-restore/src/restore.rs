//! A restore from end to end: the snapshot before it, the work, and the snapshot after.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use oops_common::{
    Context, Error, Result,
    name::Name,
    record::{Outcome, PathNote, Request, trigger},
    term,
};
use oops_store::{
    Class, Id, Lock, Node, REPAIR, Store,
    git::Repository,
    identity, key,
    log::{self, Details, Entry, Log, Purpose, Restore},
    objects::{Batch, Kind, Objects},
    state::{self, Reader, Top},
    timeline::Timeline,
    usage::Usage,
};

use crate::{
    apply::{Done, Job, Piece, Scaffold, check},
    choose::{self, Choice},
    draft::{Draft, Drafter},
    git,
    order::{Order, Rows},
    plan::{Plan, Planner, rewind},
    scene::Scene,
};

/// Refuses a plan that is not the one with the fingerprint `agreed`. One that changes nothing is called `none`.
pub fn hold_to(fingerprint: Option<String>, agreed: Option<&str>) -> Result<()> {
    if agreed.is_some_and(|agreed| agreed != fingerprint.as_deref().unwrap_or("none")) {
        return Err(Error::refused(
            "the files have changed since the preview, so nothing was restored; look at it again",
        ));
    }
    Ok(())
}

/// Takes a store's locks for a restore, and tidies up after one that was killed.
pub fn lock(store: &Store) -> Result<(Option<Lock>, Lock)> {
    let locks = (store.lock_reading(), store.lock_writing(Store::PATIENCE)?);
    Scaffold::clear_after_crash(store);
    Ok(locks)
}

/// Plans an order under the write lock, and carries it out unless there is a conflict or nothing to do.
/// With a draft that was `shown`, it plans the same rows in the same way, whatever has become the last turn.
pub fn carry_out(order: &Order, shown: Option<&Draft>, agreed: Option<&str>) -> Result<(Choice, Outcome)> {
    let store = &order.store;
    let _locks = lock(store)?;
    let objects = store.objects();
    let reader = Reader::new(&objects);
    let scene = Scene::open(order, true)?;
    let history = scene.history(&reader);
    let choice = match shown {
        Some(shown) => Choice::Draft(Box::new(Drafter { order, scene: &scene, history: &history }.again(shown)?)),
        None => choose::choose(order, &scene, &history)?,
    };
    hold_to(choice.fingerprint(), agreed)?;
    let outcome = match &choice {
        Choice::Draft(draft) if !draft.is_blocked() && draft.fingerprint().is_some() => apply(order, draft, &reader)?,
        _ => Outcome::default(),
    };
    Ok((choice, outcome))
}

/// Carries out a draft that was planned under the write lock.
pub fn apply(order: &Order, draft: &Draft, reader: &Reader) -> Result<Outcome> {
    let store = &order.store;
    let stamps = check::replaced(&store.root, reader.objects, &draft.plan)?;
    if let Some((path, _)) = stamps.iter().find(|(_, stamp)| stamp.is_none()) {
        // A write through a shared mapping can leave the timestamps alone, and the next scan must see it.
        store.discard_cache()?;
        if order.revert {
            return Err(Error::refused(format!("{path} has just changed, so nothing was taken back; try again")));
        }
    }
    let job = Job { root: &store.root, reader, plan: &draft.plan, stamps, store: Some(store) };
    let pieces = job.pieces()?;
    let batch = Batch::new(reader.objects);
    all_there(reader.objects, pieces.iter().chain(&draft.git.files), &draft.plan)?;
    let start = record_start(order, draft, &batch).map_err(|error| store.cannot_write(&error))?;

    let result = job.run(&pieces, &draft.git.files, || git::carry_out(&draft.git, reader));
    if result.is_ok() && draft.plan.removes_root {
        let _ = std::fs::remove_dir(&store.root);
    }
    let recorded = record_end(store, draft, &start, result.as_ref().ok(), reader, &batch);
    // It may have made the project's directory again. Failing that, the next snapshot sees the likeness.
    let _ = identity::note(store);
    let _ = Usage::update(&store.home, |usage| usage.added += batch.written());
    let mut errors = result.context(|| "nothing was restored")?.errors;
    if let Err(error) = recorded {
        errors.push(PathNote::new(&".".into(), format!("the end of the restore was not recorded: {error}")));
    }
    Ok(Outcome { applied: true, undo: Some(start.id), errors, ..Outcome::default() })
}

fn record_start(order: &Order, draft: &Draft, batch: &Batch) -> std::io::Result<Entry> {
    for (id, bytes) in &draft.plan.blobs {
        batch.put_hashed(*id, Kind::Blob, bytes)?;
    }
    let mut start = Entry {
        message: label(order, draft),
        restore: Some(Restore { purpose: draft.restore.purpose, reverted: Vec::new(), moves: draft.git.moves() }),
        head: draft.present.head.clone(),
        ..Entry::new(trigger::PRE_RESTORE)
    };
    start.call = Some(start.id.clone());
    start.set_state(draft.present.state, draft.last.as_ref(), batch)?;
    batch.finish()?;
    let mut details = Details::default();
    details.rows = draft.context.subjects.iter().map(|subject| subject.entry.id.clone()).collect();
    log::append_with(&order.store, &start, &details, draft.last.as_ref())?;
    Ok(start)
}

/// The state afterwards is derived, not scanned, so the restore's span holds exactly what it did.
fn record_end(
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
        edit_git_dirs(&mut edits, store, draft.git.dirs(), reader)?;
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

/// Git itself has written in some directories, so only a look can tell what they have become.
fn edit_git_dirs(edits: &mut BTreeMap<Name, Node>, store: &Store, dirs: Vec<Name>, reader: &Reader) -> Result<()> {
    if dirs.is_empty() {
        return Ok(());
    }
    let (now, _) = state::peek(store, Request { locked: true, ..Request::default() })?;
    let now = reader.top(now)?;
    edits.retain(|path, _| !key::within_any(path, &dirs));
    for dir in dirs {
        let node = reader.lookup(&now, &dir)?;
        edits.insert(dir, node);
    }
    Ok(())
}

/// A missing object is found here, before anything is recorded. A damaged one is found while it is staged.
fn all_there<'a>(objects: &Objects, pieces: impl Iterator<Item = &'a Piece>, plan: &Plan) -> Result<()> {
    let is_there = |id: Id| plan.blobs.contains_key(&id) || objects.find(id).is_some() || objects.size(id).is_ok();
    let is_missing = |piece: &Piece| piece.node.blob().is_some_and(|id| !is_there(id));
    for piece in pieces {
        if let Some(Piece { path, .. }) = piece.find(&is_missing) {
            return Err(Error::new(format!(
                "the store is damaged: its copy of {path} is missing, so nothing was restored; {REPAIR}"
            )));
        }
    }
    Ok(())
}

/// The message of the snapshot before a restore. It does not repeat the row's own, which a search for that would find first.
fn label(order: &Order, draft: &Draft) -> String {
    let verb = match draft.restore.purpose {
        Purpose::Redo => "redo: took back",
        _ if order.revert => "took back",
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

/// `--into`: writes a snapshot to a directory that is empty or not there yet. It does not look at the project.
pub fn write_into(order: &Order, dir: &Path, dry_run: bool) -> Result<(Plan, Outcome)> {
    if oops_store::sys::if_present(fs_err::read_dir(dir))?.map_or(dir.exists(), |mut entries| entries.next().is_some())
    {
        return Err(Error::new(format!("{} is not an empty directory; name a new one for --into", dir.display())));
    }
    let (_reading, objects, log) = (order.store.lock_reading(), order.store.objects(), Log::read(&order.store)?);
    let Rows::Named(ids) = &order.rows else { return Err(Error::usage("--into takes the ID of a snapshot")) };
    let reader = Reader::new(&objects);
    let row = log::find(&log.entries, &ids[0])?;
    let scope = &order.options.scope;
    let timeline = Timeline::stored(&log.entries, &reader, || Ok(log.last().unwrap_or(&log.entries[row]).state()));
    let (nothing, doomed) = (Top::default(), BTreeSet::new());
    let mut plan = rewind::plan(Planner::new(&reader, &nothing, &order.options, &doomed, &|_| None), &timeline, row)?;
    // A `.git` file would tie the copy to the project's own repository.
    let asked_for = |path: &[u8]| {
        scope.git
            || scope.only.iter().any(|given| {
                key::parts(given).any(|part| part == b".git")
                    && key::within(path, key::parts(given).next().unwrap_or_default())
            })
    };
    plan.actions.retain(|path, action| !key::is_outside(path) && (!action.want.is(Class::Git) || asked_for(path)));
    plan.kept.retain(|path, _| !key::is_outside(path) && (key::base(path) != b".git" || scope.git));
    if let Some(path) = scope.only.iter().find(|path| key::is_outside(path)) {
        return Err(Error::new(format!(
            "{path} is outside the project, and --into writes only the project; restore it in place"
        )));
    }
    if dry_run {
        return Ok((plan, Outcome::default()));
    }
    let job = Job { root: dir, reader: &reader, plan: &plan, stamps: Default::default(), store: None };
    let errors = job.run(&job.pieces()?, &[], || Ok(fs_err::create_dir_all(dir)?))?.errors;
    Ok((plan, Outcome { applied: true, errors, ..Outcome::default() }))
}
