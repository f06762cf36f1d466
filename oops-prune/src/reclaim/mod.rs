//! Giving space back. All the slow work is done with no lock: marking, and writing new packs. Then
//! the log is replaced, and only after that are files removed, a few at a time under the lock.
//! Each time, whatever has become live meanwhile is marked first and spared.

mod compact;
mod delta;
pub mod files;
mod victims;

use std::{
    fs::File,
    io,
    time::{Duration, Instant},
};

use oops_common::Result;
use oops_store::{Store, log::Entry, objects::Objects, sys};
use rayon::prelude::*;
pub use victims::Effort;
use victims::Victim;

use crate::{
    log_swap::LogSwap,
    mark::{Inventory, Marker},
};

/// How long files are removed before the hooks get the lock again.
const LONGEST_HOLD: Duration = Duration::from_millis(25);

/// How many files are removed side by side.
const AT_ONCE: usize = 16;

/// With more removed files than this still open, the lock is given up so that they can be closed.
const MOST_OPEN: usize = 64;

/// A disk with less room than this counts as full.
const NEARLY_FULL: u64 = 128 << 20;

/// Whether all the files went that were chosen to go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reclaimed {
    All,
    /// A file had to stay, with its dead objects, because a hook has made one of them live again meanwhile.
    Partly,
}

/// Makes the log `entries`, and removes the objects that they do not need.
pub fn reclaim(store: &Store, swap: LogSwap, entries: &[Entry], effort: Effort) -> Result<Reclaimed> {
    let reclaimed = swap_and_remove(store, swap, entries, effort)?;
    files::remove_discarded(store);
    Ok(reclaimed)
}

fn swap_and_remove(store: &Store, mut swap: LogSwap, entries: &[Entry], effort: Effort) -> Result<Reclaimed> {
    let objects = store.objects();
    let inventory = Inventory::take(&objects)?;
    let mut marker = Marker::new(&objects);
    marker.add(entries.iter().rev())?;
    marker.add_cache(store)?;
    let is_disk_full = || sys::space(&store.dir).is_some_and(|space| space.free < NEARLY_FULL);
    let mut victims = match victims::choose(&objects, &inventory, &marker, Some(effort)) {
        // There is no room for new packs, and all the more reason to remove the files in which everything is dead.
        Err(_) if effort != Effort::Thorough && is_disk_full() => victims::choose(&objects, &inventory, &marker, None)?,
        chosen => chosen?,
    };

    // A pack with no index is a killed writer's, unless something is missing that it may hold.
    let mut abandoned_packs = files::bare_packs(&objects);
    if !abandoned_packs.is_empty() && marker.found.iter().any(|found| objects.find(found.id).is_none()) {
        abandoned_packs.clear();
    }
    if !victims.is_empty() {
        sync_survivors(store, &objects).map_err(|error| store.cannot_write(&error))?;
    }

    let mut reclaimed = Reclaimed::All;
    loop {
        // Most of what is new is marked before the lock is taken, so that little is left to mark under it.
        mark_what_is_new(store, &mut swap, &mut marker)?;
        // Freeing a large file is slow, and happens when it is closed: after the lock.
        let mut still_open = Vec::new();
        let locks = store.lock_removing(Store::PATIENCE)?;
        let locked_at = Instant::now();
        mark_what_is_new(store, &mut swap, &mut marker)?;
        swap.publish(store)?;
        if remove_for_a_while(&mut victims, &marker, locked_at, &mut still_open)? == Reclaimed::Partly {
            reclaimed = Reclaimed::Partly;
        }
        if victims.is_empty() && locked_at.elapsed() < LONGEST_HOLD {
            let mut still_bare = files::bare_packs(&objects);
            still_bare.retain(|path| abandoned_packs.contains(path));
            still_open.extend(files::remove_litter(store, still_bare));
            drop(locks);
            remove_stale_sketches(&objects, &marker)?;
            return Ok(reclaimed);
        }
        drop(locks);
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// Marks what hooks have added to the log and to the stat cache since the last call.
fn mark_what_is_new(store: &Store, swap: &mut LogSwap, marker: &mut Marker) -> Result<()> {
    marker.add(swap.take_new_entries(store)?)?;
    marker.add_cache(store)
}

/// Takes victims off the list and removes them, until none is left or it is time to give up the lock.
fn remove_for_a_while(
    victims: &mut Vec<Victim>,
    marker: &Marker,
    locked_at: Instant,
    still_open: &mut Vec<File>,
) -> Result<Reclaimed> {
    let mut reclaimed = Reclaimed::All;
    loop {
        let some = victims.split_off(victims.len().saturating_sub(AT_ONCE));
        let (live, dead): (Vec<_>, Vec<_>) =
            some.iter().partition(|victim| victim.only_copies.iter().any(|id| marker.is_live(id)));
        if !live.is_empty() {
            reclaimed = Reclaimed::Partly;
        }
        let removed = dead.par_iter().map(|victim| files::remove(&victim.path)).collect::<Result<Vec<_>>>()?;
        still_open.extend(removed.into_iter().flatten());
        if victims.is_empty() || locked_at.elapsed() > LONGEST_HOLD || still_open.len() > MOST_OPEN {
            return Ok(reclaimed);
        }
    }
}

/// Removes the sketches of large files that are gone. A sketch tells something of the content that it was made from.
fn remove_stale_sketches(objects: &Objects, marker: &Marker) -> Result<()> {
    for sketch in objects.stale_sketches(|id| marker.is_live(id) || objects.size(*id).is_ok()) {
        sys::if_present(fs_err::remove_file(sketch))?;
    }
    Ok(())
}

/// Makes durable what others may have left unsynced and a removal relies on. After a power cut, an
/// older stat cache could name what has been removed, and a killed prune's pack or log could be gone.
fn sync_survivors(store: &Store, objects: &Objects) -> io::Result<()> {
    sys::if_present(File::options().write(true).open(store.cache_path()).and_then(|cache| sys::sync(&cache)))?;
    sys::sync_dir(&store.dir.join("oops"))?;
    sys::if_present(sys::sync_dir(&objects.pack_dir()))?;
    Ok(())
}
