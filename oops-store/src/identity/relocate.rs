//! Giving a store another root. The label changes first and the directory's name last, and every step can be repeated,
//! so whoever comes after a kill finishes the work.

use std::{
    collections::BTreeMap,
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use jiff::Timestamp;
use oops_common::{Error, Result, name::Name};

use crate::{
    Lock, Store,
    dir_identity::Identity,
    log::{self, Log, Revision},
    objects::{Batch, Objects, Place, Series},
    state::Reader,
    sys,
};

/// A hook may be waiting for this.
const PATIENCE: Duration = Duration::from_secs(3);

/// So many earlier paths still lead to a project.
const MOST_FORMER: usize = 8;

/// The root that a store gets when another project has taken its path, such as `app.replaced-1`. No directory is there.
pub(crate) fn aside(root: &Path, number: usize) -> PathBuf {
    root.with_added_extension(format!("replaced-{number}"))
}

/// Keeps all others from moving stores.
fn lock_moving(home: &Path) -> Result<Lock> {
    Lock::exclusive(&home.join("moving.lock"), PATIENCE)?
        .ok_or_else(|| Error::new("another oops command is moving a project's snapshots; try again"))
}

/// Moves a store after its project, which is proved to be at `root` now. A store that is there makes way.
pub(super) fn follow(store: &Store, root: &Path) -> Result<()> {
    let _moving = lock_moving(&store.home)?;
    let Some(label) = store.label()? else { return Ok(()) };
    let there = Store::locate(&store.home, root);
    if let Some(other) = there.label()? {
        // The project has had snapshots here since, in a store of its own.
        if other.identity == label.identity {
            absorb(store, &there)?;
        } else {
            make_way(&there)?;
        }
    }
    rename(store, root, NewRoot::HasTheProject)
}

/// Moves a store out of the way of another project, to a root where there is none.
pub(super) fn set_aside(store: &Store) -> Result<()> {
    let _moving = lock_moving(&store.home)?;
    match store.label()? {
        Some(label) if label.identity != Identity::of(&store.root) => make_way(store),
        _ => Ok(()),
    }
}

/// Moves a store to `root`, and adds to it the snapshots of the one that is there.
pub(super) fn merge(store: &Store, root: &Path) -> Result<()> {
    let _moving = lock_moving(&store.home)?;
    if let Some(there) = Store::open(&store.home, root)? {
        absorb(store, &there)?;
    }
    rename(store, root, NewRoot::HasTheProject)
}

fn make_way(store: &Store) -> Result<()> {
    let is_free = |root: &PathBuf| !root.exists() && !Store::locate(&store.home, root).dir.exists();
    let mut roots = (1..).map(|number| aside(&store.root, number));
    rename(store, &roots.find(is_free).unwrap_or_default(), NewRoot::IsAside)
}

/// What is at the root that a store is given.
#[derive(PartialEq)]
enum NewRoot {
    /// The project's directory.
    HasTheProject,
    /// Nothing: it is only a name, from [`aside`].
    IsAside,
}

fn rename(store: &Store, root: &Path, what_is_there: NewRoot) -> Result<()> {
    let locks = store.lock_removing(PATIENCE)?;
    let Some(mut label) = store.label()? else { return Ok(()) };
    let new_root = Name::from(root);
    if what_is_there == NewRoot::HasTheProject {
        correct_false_deletion(store)?;
        label.identity = Identity::of(root);
        if label.root != new_root {
            label.former.retain(|former| *former != label.root && *former != new_root);
            label.former.push(label.root.clone());
            label.former.drain(..label.former.len().saturating_sub(MOST_FORMER));
            label.moved = Some(Timestamp::now());
        }
    }
    label.root = new_root;
    let new = Store::locate(&store.home, root);
    let work = || {
        store.write_label(label)?;
        let _locks = keep_on_unix(locks);
        // A store whose making was cut short has no label, and no snapshot.
        if new.dir.exists() && !new.file("store.json").exists() {
            fs_err::remove_dir_all(&new.dir)?;
        }
        fs_err::rename(&store.dir, &new.dir)?;
        sys::sync_dir(&store.home.join("projects"))
    };
    work().map_err(|error| store.cannot_write(&error))
}

/// Lets go of a store's locks on Windows, which renames no directory with an open file in it.
fn keep_on_unix(locks: [Lock; 2]) -> Option<[Lock; 2]> {
    if cfg!(unix) { Some(locks) } else { None }
}

/// The last snapshots may say that the project had been deleted, when it had only moved. They get the files that it
/// had.
fn correct_false_deletion(store: &Store) -> Result<()> {
    let log = Log::read(store)?;
    let objects = store.objects();
    let reader = Reader::new(&objects);
    let is_gone = |at: &usize| reader.top(log.entries[*at].state()).is_ok_and(|top| top.meta.mode.is_none());
    let own = (0..log.entries.len()).rev().filter(|at| !log.entries[*at].is_import());
    let gone: Vec<usize> = own.clone().take_while(is_gone).collect();
    if gone.is_empty() {
        return Ok(());
    }
    let Some(whole) = own.clone().nth(gone.len()).map(|at| &log.entries[at]) else { return Ok(()) };
    let mut revisions = BTreeMap::new();
    for at in gone {
        let mut revision = Revision::of(&log, at);
        revision.entry.commit = whole.commit;
        revision.entry.tree = whole.tree;
        revision.entry.side = whole.side;
        revision.entry.head.clone_from(&whole.head);
        revisions.insert(at, revision);
    }
    log::revise(store, &log, &revisions).map_err(|error| store.cannot_write(&error))
}

/// Adds the snapshots of a `newer` store to another, and removes the newer one.
fn absorb(store: &Store, newer: &Store) -> Result<()> {
    let _locks = store.lock_removing(PATIENCE)?;
    let newer_locks = newer.lock_removing(PATIENCE)?;
    correct_false_deletion(store)?;
    let log = Log::read(newer)?.sound()?;
    let known = Log::read(store)?;
    let from = newer.objects();
    let objects = store.objects();
    let work = || {
        copy_objects(&from, &objects)?;
        log::append_log(store, &log, &known)?;

        let _locks = keep_on_unix(newer_locks);
        let aside = store.home.join("absorbed");
        sys::if_present(fs_err::remove_dir_all(&aside))?;
        fs_err::rename(&newer.dir, &aside)?;
        fs_err::remove_dir_all(aside)
    };
    work().map_err(|error| store.cannot_write(&error))
}

/// Gives one store every object of another that can be read, durably.
fn copy_objects(from: &Objects, to: &Objects) -> io::Result<()> {
    let batch = Batch::new(to);
    let mut places: Vec<_> = from.loose()?.into_iter().map(|(id, _)| (id, Place::Loose)).collect();
    for pack in from.list_packs().iter() {
        // A series is linked as it is. If its versions were copied one by one, each would be stored whole.
        if Series::of(pack).is_some() && batch.link_pack(pack).is_ok() {
            continue;
        }
        for (position, (id, _)) in pack.entries().into_iter().enumerate() {
            places.push((id, Place::Packed(pack.clone(), position as u32)));
        }
    }
    for (id, place) in places {
        if !batch.reuse(id) {
            from.transfer(id, &place, &batch)?;
        }
    }
    batch.finish()
}
