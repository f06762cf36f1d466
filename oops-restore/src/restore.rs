//! A restore from end to end: the snapshot before it, the work, and the snapshot after.

use std::{collections::BTreeSet, path::Path};

use oops_common::{
    Context, Error, Result,
    record::{Outcome, trigger},
    term,
};
use oops_store::{
    Class, Id, REPAIR, Store, key,
    log::{self, Entry, Log, Purpose, Restore},
    objects::{Batch, Kind, Objects},
    state::{Reader, Top},
    timeline::Timeline,
    usage::Usage,
};

use crate::{
    apply::{Job, Piece, Scaffold, check},
    draft::{self, Draft},
    git,
    order::Order,
    plan::{OnConflict, Plan, Planner, rewind},
};

/// Whether a conflict stops a draft.
pub fn is_blocked(order: &Order, draft: &Draft) -> bool {
    draft.plan.has_conflict() && order.options.on_conflict == OnConflict::Abort
}

/// Refuses a plan that is not the one with the fingerprint `agreed`.
pub fn hold_to(draft: &Draft, agreed: Option<&str>) -> Result<()> {
    match agreed.is_none() || agreed == draft.fingerprint().as_deref() {
        true => Ok(()),
        false => {
            Err(Error::refused("the files have changed since the preview, so nothing was restored; look at it again"))
        }
    }
}

/// Plans an order under the write lock, and carries it out unless there is a conflict or nothing to do.
pub fn carry_out(order: &Order, agreed: Option<&str>) -> Result<(Draft, Outcome)> {
    let store = &order.store;
    let (_reading, _writing) = (store.lock_reading(), store.lock_writing(Store::PATIENCE)?);
    Scaffold::clear_after_crash(store);
    let objects = store.objects();
    let reader = Reader::new(&objects);
    let draft = draft::make(order, &reader, true)?;
    hold_to(&draft, agreed)?;
    if is_blocked(order, &draft) || draft.fingerprint().is_none() {
        return Ok((draft, Outcome::default()));
    }

    let stamps = check::replaced(&store.root, &objects, &draft.plan)?;
    if let Some((path, _)) = stamps.iter().find(|(_, stamp)| stamp.is_none()) {
        // A write through a shared mapping can leave the timestamps alone, and the next scan must see it.
        store.discard_cache()?;
        if order.revert {
            return Err(Error::refused(format!("{path} has just changed, so nothing was taken back; try again")));
        }
    }
    let job = Job { root: &store.root, reader: &reader, plan: &draft.plan, stamps, store: Some(store) };
    let pieces = job.pieces()?;
    let (batch, cannot_write) = (Batch::new(&objects), |error| store.cannot_write(&error));
    for (id, bytes) in &draft.plan.blobs {
        batch.put_hashed(*id, Kind::Blob, bytes).map_err(cannot_write)?;
    }
    let restore = Restore { purpose: draft.restore.purpose, reverted: Vec::new(), moves: draft.git.moves() };
    let mut pre = Entry {
        message: label(order, &draft),
        restore: Some(restore),
        head: draft.head.clone(),
        ..Entry::new(trigger::PRE_RESTORE)
    };
    pre.call = Some(pre.id.clone());
    pre.set_state(draft.present, draft.last.as_ref(), &batch).and_then(|()| batch.finish()).map_err(cannot_write)?;
    all_there(&objects, pieces.iter().chain(&draft.git.files))?;
    log::append(store, &pre, draft.last.as_ref()).map_err(cannot_write)?;

    let result = job.run(&pieces, &draft.git.files, || git::carry_out(&draft.git, &objects));
    let finished = result.as_ref().is_ok_and(|done| done.errors.is_empty());
    let reverted = if finished { draft.restore.reverted.clone() } else { Vec::new() };
    let restore = Restore { purpose: draft.restore.purpose, reverted, moves: Vec::new() };
    let head = oops_store::git::Repository::at(&store.root).and_then(|repository| repository.refs().head_commit());
    let mut post = Entry { call: pre.call.clone(), restore: Some(restore), head, ..Entry::new(trigger::POST_RESTORE) };
    // The state after is derived, not scanned, so the restore's span holds exactly what it did.
    let mut close = || -> Result<()> {
        let mut top = Top::clone(&*reader.top(draft.present)?);
        top.meta.mode = top.meta.mode.or(store.root.is_dir().then_some(draft.plan.root_mode));
        let state = result.as_ref().map_or(Ok(draft.present), |done| reader.edit(&batch, &top, &done.edits))?;
        post.set_state(state, Some(&pre), &batch)?;
        batch.finish()?;
        Ok(log::append(store, &post, Some(&pre))?)
    };
    let closed = close();
    let _ = Usage::update(&store.home, |usage| usage.added += batch.written());
    let mut errors = result.context(|| "nothing was restored")?.errors;
    errors.extend(closed.err().map(|error| {
        oops_common::record::PathNote::new(&".".into(), format!("the end of the restore was not recorded: {error}"))
    }));
    Ok((draft, Outcome { applied: true, undo: Some(pre.id), errors, ..Outcome::default() }))
}

/// A missing object is found here, before anything is recorded. A damaged one is found while it is staged.
fn all_there<'a>(objects: &Objects, pieces: impl Iterator<Item = &'a Piece>) -> Result<()> {
    let is_there = |id: Id| objects.find(id).is_some() || objects.size(id).is_ok();
    let mut missing = None;
    for piece in pieces {
        piece.each(&mut |piece| {
            missing =
                missing.take().or_else(|| piece.node.blob().filter(|id| !is_there(*id)).map(|_| piece.path.clone()))
        });
    }
    missing.map_or(Ok(()), |path| {
        Err(Error::new(format!(
            "the store is damaged: its copy of {path} is missing, so nothing was restored; {REPAIR}"
        )))
    })
}

/// The message of the snapshot before a restore. It does not repeat the row's own, which a search for that would find first.
fn label(order: &Order, draft: &Draft) -> String {
    let verb = match draft.restore.purpose {
        Purpose::Redo => "redo: took back",
        _ if order.revert => "took back",
        _ => "went back to",
    };
    let rows = match &draft.rows[..] {
        [(_, entry)] => entry.id.clone(),
        rows => term::count(rows.len(), "row"),
    };
    let limited = if order.options.paths.is_empty() {
        String::new()
    } else {
        format!(" ({})", term::count(order.options.paths.len(), "path"))
    };
    format!("{verb} {rows}{limited}")
}

/// `--into`: writes a snapshot to a directory that is empty or not there yet. It does not look at the project.
pub fn write_into(order: &Order, dir: &Path, dry_run: bool) -> Result<(Plan, Outcome)> {
    if oops_store::sys::if_present(fs_err::read_dir(dir))?.map_or(dir.exists(), |mut entries| entries.next().is_some())
    {
        return Err(Error::new(format!("{} is not an empty directory; name a new one for --into", dir.display())));
    }
    let (_reading, objects, log) = (order.store.lock_reading(), order.store.objects(), Log::read(&order.store)?);
    let (reader, row) = (Reader::new(&objects), log::find(&log.entries, &order.ids[0])?);
    let timeline = Timeline::stored(&log.entries, &reader, || Ok(log.last().unwrap_or(&log.entries[row]).state()));
    let (nothing, doomed) = (Top::default(), BTreeSet::new());
    let mut plan = rewind::plan(Planner::new(&reader, &nothing, &order.options, &doomed, &|_| false), &timeline, row)?;
    // A `.git` file would tie the copy to the project's own repository.
    let asked_for = |path: &[u8]| {
        order.git
            || order.options.paths.iter().any(|given| {
                key::parts(given).any(|part| part == b".git")
                    && key::within(path, key::parts(given).next().unwrap_or_default())
            })
    };
    plan.actions.retain(|path, action| !key::is_outside(path) && (!action.want.is(Class::Git) || asked_for(path)));
    plan.kept.retain(|path, _| !key::is_outside(path) && (key::base(path) != b".git" || order.git));
    if let Some(path) = order.options.paths.iter().find(|path| key::is_outside(path)) {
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
