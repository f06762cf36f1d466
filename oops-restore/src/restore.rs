//! A restore in one project from end to end: the locks, the last checks, the work, and the snapshots around it.

use oops_common::{
    Context, Error, Result,
    record::{Outcome, PathNote},
};
use oops_store::{
    Id, Lock, REPAIR, Store, identity,
    objects::{Batch, Objects},
    state::Reader,
    usage::Usage,
};

use crate::{
    apply::{Job, Piece, Scaffold, check},
    choose::{self, Choice},
    draft::Draft,
    drafter::Drafter,
    git,
    plan::Plan,
    record,
    request::RestoreRequest,
    scene::{Scene, WriteLock},
};

/// Refuses a plan that is not the one with the fingerprint `agreed`. One that changes nothing is called `none`.
pub fn check_fingerprint(fingerprint: Option<String>, agreed: Option<&str>) -> Result<()> {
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

/// Plans a request under the write lock, and carries it out unless there is a conflict or nothing to do.
/// With a draft that was `shown`, it plans the same rows in the same way, whatever has become the last turn.
pub fn carry_out(request: &RestoreRequest, shown: Option<&Draft>, agreed: Option<&str>) -> Result<(Choice, Outcome)> {
    let store = &request.store;
    let _locks = lock(store)?;
    let objects = store.objects();
    let reader = Reader::new(&objects);
    let scene = Scene::open(request, WriteLock::Held)?;
    let history = scene.history(&reader);
    let drafter = Drafter { request, scene: &scene, history: &history };
    let choice = match shown {
        Some(shown) => Choice::Draft(Box::new(drafter.again(shown)?)),
        None => choose::choose(&drafter)?,
    };
    check_fingerprint(choice.fingerprint(), agreed)?;
    let outcome = match &choice {
        Choice::Draft(draft) if !draft.is_blocked() && draft.fingerprint().is_some() => apply(request, draft, &reader)?,
        _ => Outcome::default(),
    };
    Ok((choice, outcome))
}

/// Carries out a draft that was planned under the write lock.
pub fn apply(request: &RestoreRequest, draft: &Draft, reader: &Reader) -> Result<Outcome> {
    let store = &request.store;
    let stamps = check::replaced(&store.root, reader.objects, &draft.plan)?;
    if let Some((path, _)) = stamps.iter().find(|(_, stamp)| stamp.is_none()) {
        // A write through a shared mapping can leave the timestamps alone, and the next scan must see it.
        store.discard_cache()?;
        if request.revert {
            return Err(Error::refused(format!("{path} has just changed, so nothing was taken back; try again")));
        }
    }
    let job = Job { root: &store.root, reader, plan: &draft.plan, stamps, store: Some(store) };
    let pieces = job.pieces()?;
    let batch = Batch::new(reader.objects);
    check_objects_exist(reader.objects, pieces.iter().chain(&draft.git.files), &draft.plan)?;
    let start = record::start(request, draft, &batch).map_err(|error| store.cannot_write(&error))?;

    let result = job.run(&pieces, &draft.git.files, || git::carry_out(&draft.git, reader));
    if result.is_ok() && draft.plan.removes_root {
        let _ = std::fs::remove_dir(&store.root);
    }
    let recorded = record::end(store, draft, &start, result.as_ref().ok(), reader, &batch);
    // The restore may have made the project's directory again. If noting that fails, the next snapshot knows the
    // project by its files.
    let _ = identity::note(store);
    let _ = Usage::update(&store.home, |usage| usage.added += batch.written());
    let mut errors = result.context(|| "nothing was restored")?.errors;
    if let Err(error) = recorded {
        errors.push(PathNote::new(&".".into(), format!("the end of the restore was not recorded: {error}")));
    }
    Ok(Outcome { applied: true, undo: Some(start.id), errors, ..Outcome::default() })
}

/// A missing object is found here, before anything is recorded. A damaged one is found while it is staged.
fn check_objects_exist<'a>(objects: &Objects, pieces: impl Iterator<Item = &'a Piece>, plan: &Plan) -> Result<()> {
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
