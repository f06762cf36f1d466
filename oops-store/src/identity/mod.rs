//! Keeping each store with its project. A store is found by its project's path, so when the project's directory is
//! moved, or another takes its place, the store has to move too.
//!
//! This module decides, `likeness` tells whether a new directory holds an old project, and `relocate` moves stores.

mod likeness;
mod relocate;

use std::path::{Component, Path, PathBuf};

use jiff::Timestamp;
use oops_common::{Error, Result, name::Name, root::is_off_limits, term};
pub(crate) use relocate::aside;

use crate::{
    Store, dir_identity::Identity, label::Label, log::Log, state::Reader, timeline::Timeline, trigger::ABANDONED_AFTER,
};

/// Every store that can be read, with its label.
fn stores_with_labels(home: &Path) -> Vec<(Store, Label)> {
    let stores = Store::all(home).unwrap_or_default().into_iter().flatten();
    stores.filter_map(|store| store.label().ok().flatten().map(|label| (store, label))).collect()
}

/// Brings the stores of a directory, and of those above it, from where they were before it was moved. Tells if any
/// came.
pub(crate) fn claim(home: &Path, dir: &Path) -> Result<bool> {
    let dirs = dir.ancestors().filter(|dir| !is_off_limits(dir));
    let known: Vec<(&Path, Identity)> = dirs.filter_map(|dir| Some((dir, Identity::of(dir)?))).collect();
    let mut has_claimed = false;
    for (store, label) in stores_with_labels(home) {
        let Some((root, identity)) = known.iter().find(|(_, identity)| label.identity == Some(*identity)) else {
            continue;
        };
        // A bind mount shows one directory at two paths, so it has moved only if it is gone from the old one.
        let has_left = store.root == *root || Identity::of(&store.root) != Some(*identity);
        if identity.born.is_some() && has_left && Store::locate(home, root).dir != store.dir {
            relocate::follow(&store, root)?;
            has_claimed = true;
        }
    }
    Ok(has_claimed)
}

/// Makes sure that the store at a directory's path is that directory's. Tells whether any store has moved.
pub(crate) fn settle(home: &Path, root: &Path) -> Result<bool> {
    if is_off_limits(root) {
        return Ok(false);
    }
    let Some(now) = Identity::of(root) else { return Ok(false) };
    let store = Store::locate(home, root);
    let label = store.label()?;
    if label.as_ref().is_some_and(|label| label.identity == Some(now) && label.root.to_path() == root) {
        return Ok(false);
    }
    let has_claimed = claim(home, root)?;
    let Some(then) = store.label()?.and_then(|label| label.identity) else { return Ok(has_claimed) };
    // Some file systems give a directory another inode at each mount, so that alone shows nothing.
    let may_be_the_same = now.born.is_none() || (then.born == now.born && then.find_beside(root).is_none());
    // If a running call has replaced the directory, the store stays, so that undo can take that back.
    if then == now || may_be_the_same || is_at_work(&store) {
        note(&store)?;
    } else if let Some(renamed) = then.find_beside(root) {
        return claim(home, &renamed);
    } else if likeness::is_empty_project(root) {
        // It may be a mount point, or have been made for `oops undo` to fill.
    } else if likeness::holds_the_project_of(root, &store) {
        note(&store)?;
    } else {
        relocate::set_aside(&store)?;
        return Ok(true);
    }
    Ok(has_claimed)
}

/// Whether an agent's call is running in a project.
fn is_at_work(store: &Store) -> bool {
    let log = Log::recent(store, |_| true).unwrap_or_default();
    let is_recent = log.last().is_some_and(|last| Timestamp::now().duration_since(last.time) < ABANDONED_AFTER);
    is_recent && !Timeline::outline(&log.entries).at_work().is_empty()
}

/// Whether a call has taken the project's directory away, so that undo should bring it back where it was.
pub(crate) fn was_taken_by_a_call(store: &Store) -> bool {
    let objects = store.objects();
    let last = Log::recent(store, |_| true).ok().and_then(|log| Reader::new(&objects).top(log.last()?.state()).ok());
    last.is_some_and(|top| top.meta.mode.is_none()) || is_at_work(store)
}

/// Who looks for a project.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Seeker {
    /// An agent that is about to make another call.
    Step,
    /// The user, or any other event.
    Other,
}

/// Finds the project that was at `old`, where there is no directory now.
///
/// If an agent's call has renamed it, it is not looked for, so that undo can put it back at `old`. But if the agent
/// goes on working, the store follows the project.
pub(crate) fn trace(home: &Path, old: &Path, seeker: Seeker) -> Result<Option<PathBuf>> {
    let store = Store::locate(home, old);
    let Some(label) = store.label()? else {
        let old = Name::from(old);
        let heirs = stores_with_labels(home).into_iter().filter(|(_, label)| label.former.contains(&old));
        return Ok(heirs.max_by_key(|(_, label)| label.moved).map(|(store, _)| store.root));
    };
    let Some(identity) = label.identity else { return Ok(None) };
    let mut renamed = Some(oops_common::home::resolve(old)).filter(|dir| identity.is_proved_at(dir));
    if renamed.is_none() && (seeker == Seeker::Step || !was_taken_by_a_call(&store)) {
        renamed = identity.find_beside(old);
    }
    if let Some(renamed) = &renamed {
        claim(home, renamed)?;
    }
    Ok(renamed)
}

/// Where the project is now that once had this root.
pub fn current(home: &Path, root: &Path) -> Result<PathBuf> {
    if !root.is_absolute() || root.components().any(|part| part == Component::ParentDir) {
        return Ok(root.to_owned());
    }
    if Identity::of(root).is_some() && oops_common::home::resolve(root) == root {
        settle(home, root)?;
        return Ok(root.to_owned());
    }
    Ok(trace(home, root, Seeker::Other)?.unwrap_or_else(|| root.to_owned()))
}

/// The stores of the projects that have been at a path, and have moved or made way.
pub(crate) fn heirs(home: &Path, old: &Path) -> Vec<Store> {
    let has_made_way = |store: &Store| store.root.with_extension("") == old && !store.root.exists();
    let heirs = stores_with_labels(home)
        .into_iter()
        .filter(|(store, label)| label.former.contains(&old.into()) || has_made_way(store));
    heirs.map(|(store, _)| store).collect()
}

/// Every root that a project is known to have had.
pub fn roots(store: &Store) -> Vec<Name> {
    let mut roots = store.label().ok().flatten().map(|label| label.former).unwrap_or_default();
    roots.push(store.root.as_path().into());
    roots
}

/// Whether a project's directory is known to have been made after some time.
pub(crate) fn was_born_after(store: &Store, time: Timestamp) -> bool {
    store.label().ok().flatten().and_then(|label| label.identity?.born).is_some_and(|born| born > time)
}

/// Records that the directory which is at a store's root now is its project.
pub fn note(store: &Store) -> Result<()> {
    let identity = Identity::of(&store.root);
    let root = Name::from(store.root.as_path());
    match store.label()? {
        Some(label) if identity.is_some() && (label.identity != identity || label.root != root) => {
            store.write_label(Label { identity, root, ..label }).map_err(|error| store.cannot_write(&error))
        }
        _ => Ok(()),
    }
}

/// The path that a project has last been moved from, if that was after some time.
pub fn moved_since(store: &Store, time: Timestamp) -> Option<Name> {
    let label = store.label().ok()??;
    if label.moved.is_some_and(|moved| moved > time) { label.former.last().cloned() } else { None }
}

/// What to say if a directory looks like a project that has gone from elsewhere, and no move can be proved.
pub fn suggest_adoption(home: &Path, root: &Path) -> Option<String> {
    if is_off_limits(root) || likeness::is_empty_project(root) {
        return None;
    }
    let mut gone: Vec<Store> = Store::all(home).ok()?.into_iter().flatten().collect();
    gone.retain(|store| !store.root.exists());
    gone.sort_by_key(|store| store.root.file_name() != root.file_name());
    let likely = gone.into_iter().take(20).find(|store| likeness::holds_the_project_of(root, store))?;
    let old = Name::from(likely.root.as_path());
    Some(format!(
        "This may be the project that was at {old}. To take its snapshots over: `oops adopt {}`.",
        term::quote(&old)
    ))
}

/// Gives the project at `root` the store of the one that was at `old`. Its own snapshots follow those.
pub fn adopt(home: &Path, old: &Path, root: &Path) -> Result<Store> {
    let shown = old.display();
    if is_off_limits(root) || !root.is_dir() {
        return Err(Error::new(format!("{} is not a project; go into the one that has moved", root.display())));
    }
    let Some(store) = Store::open(home, old)? else {
        if trace(home, old, Seeker::Other)?.as_deref() == Some(root) {
            return Store::create(home, root);
        }
        return Err(Error::new(format!("there is no snapshot of {shown}; `oops list --projects` lists the projects")));
    };
    if old == root {
        return Err(Error::usage("that is this project; name the path that it had before"));
    }
    if old.is_dir() && !likeness::is_empty_project(old) {
        return Err(Error::refused(format!(
            "{shown} is still there, and keeps its snapshots; remove it, and try again"
        )));
    }
    relocate::merge(&store, root)?;
    Store::create(home, root)
}
