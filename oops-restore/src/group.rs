//! A turn that has reached several projects is taken back in all of them, or in none. `gather` finds the projects.

use std::{collections::BTreeSet, path::PathBuf};

use oops_common::{Result, record::Outcome};
use oops_store::{Store, key, state::Reader};

use crate::{
    choose,
    draft::{Answers, Draft},
    drafter::{Drafter, with_drafter},
    request::RestoreRequest,
    restore,
    scene::WriteLock,
};

fn draft(drafter: &Drafter) -> Result<Draft> {
    let rows = choose::find(drafter.history, drafter.request.rows.ids())?;
    let draft = drafter.draft_with(&rows, drafter.request.options.clone())?;
    Ok(Draft { passed: drafter.request.remarks.clone(), ..draft })
}

/// Plans each project's share, and passes each draft through `each` while its project is still open.
pub fn plan<T>(
    requests: &[RestoreRequest],
    lock: WriteLock,
    each: impl Fn(Draft, &Drafter) -> Result<T>,
) -> Result<Vec<T>> {
    let mut answers = Answers::default();
    if requests[0].defaults {
        let drafts = requests.iter().map(|request| with_drafter(request, lock, draft)).collect::<Result<Vec<_>>>()?;
        answers = Answers::suggested_for(&drafts.iter().collect::<Vec<_>>());
    }
    let one = |drafter: &Drafter| {
        let plain = draft(drafter)?;
        each(if answers == Answers::default() { plain } else { drafter.widen(&plain, answers)? }, drafter)
    };
    requests.iter().map(|request| with_drafter(request, lock, one)).collect()
}

/// The paths that a draft writes.
fn paths(request: &RestoreRequest, draft: &Draft) -> Vec<PathBuf> {
    draft.plan.actions.keys().map(|path| key::to_path(path, &request.store.root)).collect()
}

/// Plans every share under its write lock, and carries all out unless one has a conflict. See [`restore::carry_out`].
pub fn carry_out(
    requests: &[RestoreRequest],
    shown: Option<&[&Draft]>,
    agreed: Option<&str>,
) -> Result<Vec<(Draft, Outcome)>> {
    // The locks are always taken in the same order, so that two restores cannot wait for each other.
    let mut stores: Vec<&Store> = requests.iter().map(|request| &request.store).collect();
    stores.sort_by_key(|store| &store.dir);
    let mut locks = Vec::new();
    for store in stores {
        locks.push(restore::lock(store)?);
    }
    let again = |request: &RestoreRequest, draft: &Draft| {
        with_drafter(request, WriteLock::Held, |drafter| drafter.again(draft))
    };
    let drafts = match shown {
        Some(shown) => {
            requests.iter().zip(shown).map(|(request, shown)| again(request, shown)).collect::<Result<_>>()?
        }
        None => plan(requests, WriteLock::Held, |draft, _| Ok(draft))?,
    };
    restore::check_fingerprint(Draft::fingerprint_of(&drafts.iter().collect::<Vec<_>>()), agreed)?;
    if drafts.iter().any(Draft::is_blocked) || drafts.iter().all(|draft| !draft.has_work()) {
        return Ok(drafts.into_iter().map(|draft| (draft, Outcome::default())).collect());
    }

    let mut done: Vec<(Draft, Outcome)> = Vec::new();
    let mut written = BTreeSet::new();
    for (request, mut draft) in requests.iter().zip(drafts) {
        // Two projects can have one repository, or have held the same file. The second then has less to do.
        let shares_git = draft.git.changes_anything() && done.iter().any(|(draft, _)| draft.changes_anything());
        if shares_git || paths(request, &draft).iter().any(|path| written.contains(path)) {
            draft = again(request, &draft)?;
        }
        written.extend(paths(request, &draft));
        let outcome = if draft.is_blocked() || draft.fingerprint().is_none() {
            Ok(Outcome::default())
        } else {
            restore::apply(request, &draft, &Reader::new(&request.store.objects()))
        };
        let outcome = outcome.map_err(|mut error| {
            if done.iter().any(|(_, outcome)| outcome.applied) {
                let root = request.store.root.display();
                error.message =
                    format!("in {root}: {}. Other projects are done; run this again to finish", error.message);
            }
            error
        })?;
        done.push((draft, outcome));
    }
    Ok(done)
}
