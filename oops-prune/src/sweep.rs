//! Giving space back. All the slow work is done with no lock: marking, and writing new packs. Then
//! the log is replaced, and only after that are files removed, a few at a time under the lock.
//! Each time, whatever has become live meanwhile is marked first and spared.

use std::{
    fs::File,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use foldhash::{HashMap, HashSet};
use oops_common::Result;
use oops_store::{
    Id, Store,
    log::{Entry, Log, Rewrite},
    objects::{self, Batch, LARGE, Objects, Pack, Place, Series, Version},
    sys,
};
use rayon::prelude::*;

use crate::{
    compact,
    mark::{Inventory, Marker, links},
};

/// How long files are removed before the hooks get a turn.
const HOLD: Duration = Duration::from_millis(25);

/// Packs under this size are merged once there are more than [`FEW_PACKS`] of them.
const SMALL_PACK: u64 = 8 << 20;
const FEW_PACKS: usize = 6;

/// The most of a series that may be dead, in percent.
const WASTE_IN_SERIES: u64 = 10;

/// How much of a pack must be dead, in percent, before it is written again.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effort {
    Usual = 25,
    /// The store is over its cap.
    Tight = 3,
    /// Nothing dead may stay.
    Thorough = 0,
}

/// A file to remove, with the objects of which it has the only copy.
struct Victim {
    path: PathBuf,
    only_copies: Vec<Id>,
}

/// The log as it is to be, with the lines that hooks have added since it was read.
pub struct Swap {
    seen: Log,
    rewrite: Option<Rewrite>,
    /// Damaged lines are being dropped. A last one that has lost its newline is read again with what follows it.
    repairing: bool,
}

/// Whether the refs name just what `entries` do. A run that was killed between the two files leaves
/// refs to objects that are about to go, or objects that `git gc` would take for dead.
fn refs_fit(store: &Store, entries: &[Entry]) -> bool {
    let text = sys::read_small(&store.dir.join("packed-refs")).unwrap_or_default();
    let id = |line: &[u8]| Id::parse(str::from_utf8(line.get(..40)?).ok()?);
    let named: HashSet<Id> = text.split(|byte| *byte == b'\n').filter_map(id).collect();
    named == entries.iter().flat_map(|entry| [entry.commit, entry.side]).collect()
}

/// Freeing a full disk takes room for a new log. The files that a scan can make again give way to it.
fn make_room(store: &Store, error: std::io::Error) -> std::io::Result<()> {
    if !matches!(error.kind(), std::io::ErrorKind::StorageFull | std::io::ErrorKind::QuotaExceeded) {
        return Err(error);
    }
    let _writing = store.lock_writing(Store::PATIENCE).map_err(|_| error)?;
    for name in ["clock", "pruned.json"] {
        sys::if_present(fs_err::remove_file(store.file(name)))?;
    }
    store.discard_cache()
}

impl Swap {
    /// Prepares to make the log that was `read` into `entries`. A repair does even if they are the same.
    pub fn new(store: &Store, read: Log, entries: &[Entry], repairing: bool) -> Result<Swap> {
        let differs = repairing || read.entries != entries || !refs_fit(store, entries);
        let rewrite = || {
            Rewrite::new(store, entries)
                .or_else(|error| make_room(store, error).and_then(|()| Rewrite::new(store, entries)))
        };
        Ok(Swap {
            rewrite: differs.then(rewrite).transpose().map_err(|error| store.cannot_write(&error))?,
            seen: read,
            repairing,
        })
    }

    /// The entries that are new since the last call.
    fn catch_up(&mut self, store: &Store) -> Result<&[Entry]> {
        let added = self.seen.added(store)?;
        self.seen = if self.repairing { added } else { added.sound()? };
        self.rewrite.as_mut().map(|rewrite| rewrite.add(&self.seen.entries)).transpose()?;
        Ok(&self.seen.entries)
    }

    /// The caller holds the write lock, and has caught up under it.
    fn publish(&mut self, store: &Store) -> Result<()> {
        if let Some(rewrite) = self.rewrite.take() {
            rewrite.publish(store).map_err(|error| store.cannot_write(&error))?;
            self.seen = Log::tail(store, 1)?;
        }
        Ok(())
    }

    /// Replaces the log, and removes no object.
    pub fn commit(mut self, store: &Store) -> Result<()> {
        let _writing = store.lock_writing(Store::PATIENCE)?;
        self.catch_up(store)?;
        self.publish(store)
    }
}

/// Makes the log `entries`, and removes what they do not need. Tells whether something dead had to be spared.
pub fn sweep(store: &Store, mut swap: Swap, entries: &[Entry], effort: Effort) -> Result<bool> {
    let objects = store.objects();
    let (inventory, mut marker) = (Inventory::take(&objects)?, Marker::new(&objects));
    marker.add(entries.iter().rev())?;
    marker.add_cache(store)?;
    // On a full disk there is no room for new packs, and all the more reason to remove what is dead.
    let mut victims =
        choose(&objects, &inventory, &marker, Some(effort)).or_else(|error| match sys::space(&store.dir) {
            Some(space) if space.free < 128 << 20 && effort != Effort::Thorough => {
                choose(&objects, &inventory, &marker, None)
            }
            _ => Err(error),
        })?;

    // A pack with no index is a killed writer's, unless something is missing that it may hold.
    let mut litter = bare_packs(&objects);
    if !litter.is_empty() && marker.found.iter().any(|(id, _)| objects.find(*id).is_none()) {
        litter.clear();
    }
    if !victims.is_empty() {
        sync_survivors(store, &objects).map_err(|error| store.cannot_write(&error))?;
    }

    let mut spared = false;
    loop {
        marker.add(swap.catch_up(store)?.iter())?;
        marker.add_cache(store)?;
        // Freeing a large file is slow, and happens when it is closed: after the lock.
        let mut still_open = Vec::new();
        let (locks, start) = (store.lock_removing(Store::PATIENCE)?, Instant::now());
        marker.add(swap.catch_up(store)?.iter())?;
        marker.add_cache(store)?;
        swap.publish(store)?;
        loop {
            let some = victims.split_off(victims.len().saturating_sub(16));
            let (live, dead): (Vec<_>, Vec<_>) =
                some.iter().partition(|victim| victim.only_copies.iter().any(|id| marker.is_live(id)));
            spared |= !live.is_empty();
            still_open.extend(
                dead.par_iter().map(|victim| remove(&victim.path)).collect::<Result<Vec<_>>>()?.into_iter().flatten(),
            );
            if victims.is_empty() || start.elapsed() > HOLD || still_open.len() > 64 {
                break;
            }
        }
        if victims.is_empty() && start.elapsed() < HOLD {
            let mut bare = bare_packs(&objects);
            bare.retain(|path| litter.contains(path));
            still_open.extend(tidy(store, bare));
            drop(locks);
            // Each tells something of the content that it was made from.
            for sketch in objects.stale_sketches(|id| marker.is_live(id) || objects.size(*id).is_ok()) {
                sys::if_present(fs_err::remove_file(sketch))?;
            }
            return Ok(spared);
        }
        drop(locks);
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// Makes durable what others may have left unsynced and a removal relies on. After a power cut, an
/// older stat cache could name what has been removed, and a killed prune's pack or log could be gone.
fn sync_survivors(store: &Store, objects: &Objects) -> std::io::Result<()> {
    sys::if_present(File::options().write(true).open(store.cache_path()).and_then(|cache| sys::sync(&cache)))?;
    sys::sync_dir(&store.dir.join("oops"))?;
    sys::if_present(sys::sync_dir(&objects.pack_dir())).map(drop)
}

/// Copies what is live out of the files that are not worth keeping, and gives those files. With no
/// `effort`, nothing is copied.
fn choose(objects: &Objects, inventory: &Inventory, marker: &Marker, effort: Option<Effort>) -> Result<Vec<Victim>> {
    let total = |entries: &[(Id, u64)]| entries.iter().map(|(_, size)| size).sum::<u64>();
    // To write a pack again that other stores share would only add a copy.
    let may_rewrite = |pack: &Pack| effort == Some(Effort::Thorough) || links(pack.path()) == 1;
    let is_small =
        |pack: &Pack, entries: &[(Id, u64)]| total(entries) < SMALL_PACK && !pack.is_fresh() && may_rewrite(pack);
    let merging = inventory.packs.iter().filter(|(pack, entries)| is_small(pack, entries)).count() > FEW_PACKS;
    let mut safe = HashSet::default();
    let old_series = thin_series(objects, inventory, marker, effort, &mut safe)?;
    let mut going = Vec::new();
    let mut by_size: Vec<_> = inventory.packs.iter().collect();
    by_size.sort_by_key(|(_, entries)| std::cmp::Reverse(total(entries)));
    for both @ (pack, entries) in by_size {
        let dead: u64 =
            entries.iter().filter(|(id, _)| !marker.is_live(id) || safe.contains(id)).map(|(_, size)| size).sum();
        let wasteful = |effort: Effort| {
            pack.is_fresh() || dead * 100 > total(entries) * effort as u64 || merging && total(entries) < SMALL_PACK
        };
        if dead == total(entries) || effort.is_some_and(wasteful) && may_rewrite(pack) {
            going.push(both);
        } else {
            safe.extend(entries.iter().map(|(id, _)| *id));
        }
    }

    // A large object stays loose, or becomes so, where it can be removed without rewriting anything.
    let is_large = |id: Id, stored: u64| {
        stored >= LARGE || stored >= LARGE / 64 && objects.size(id).is_ok_and(|size| size >= LARGE)
    };
    let mut files = Vec::new();
    for &(id, size) in &inventory.loose {
        if marker.is_live(&id) && !safe.contains(&id) && (effort.is_none() || is_large(id, size)) {
            safe.insert(id);
        } else {
            files.push((objects.loose_path(id), vec![id]));
        }
    }
    // A second copy goes only if the one that stays is sound.
    let leaving = going.iter().map(|(pack, _)| pack).chain(old_series.iter().map(|series| &series.pack));
    let staying = objects.without(&leaving.cloned().collect::<Vec<_>>());
    let packed = going.iter().flat_map(|(_, entries)| entries).map(|(id, _)| id);
    for id in files.iter().flat_map(|(_, ids)| ids).chain(packed).filter(|id| marker.is_live(id) && safe.contains(id)) {
        match staying.find_in_packs(*id) {
            Some(place) => staying.check(*id, &place)?,
            None => staying.copy(*id, &mut std::io::sink())?,
        }
    }
    let batch = Batch::new(objects);
    for (pack, entries) in going {
        for (position, &(id, size)) in entries.iter().enumerate() {
            if marker.is_live(&id) && !safe.contains(&id) && size >= LARGE && objects.size(id)? >= LARGE {
                objects.transfer(id, &Place::Packed(pack.clone(), position as u32), &batch)?;
                safe.extend(objects.check(id, &Place::Loose).is_ok().then_some(id));
            }
        }
        files.push((pack.path().to_owned(), entries.iter().map(|(id, _)| *id).collect()));
    }
    batch.finish()?;

    let moving: HashSet<Id> = files.iter().flat_map(|(_, ids)| ids).filter(|id| !safe.contains(id)).copied().collect();
    let new_packs =
        compact::write_packs(objects, marker.found.iter().filter(|(id, _)| moving.contains(id)).copied().collect())?;
    objects.list_packs();
    files.retain(|(path, _)| !new_packs.contains(path));
    let victim = |(path, mut ids): (PathBuf, Vec<Id>)| {
        ids.retain(|id| !marker.is_live(id) && !safe.contains(id));
        Victim { path, only_copies: ids }
    };
    let series_victim = |series: &Series| {
        let dead = series.versions.iter().map(|version| version.id).filter(|id| !marker.is_live(id));
        Victim { path: series.pack.path().to_owned(), only_copies: dead.collect() }
    };
    Ok(files.into_iter().map(victim).chain(old_series.into_iter().map(series_victim)).collect())
}

/// Copies what is live out of the series that are not worth keeping, and gives those. All that is live in any is `safe`.
///
/// A hook may replace a series at any time, but only by one that has all its versions. So a series relies on no other
/// kind of file, and only on a longer one.
fn thin_series<'a>(
    objects: &Objects,
    inventory: &'a Inventory,
    marker: &Marker,
    effort: Option<Effort>,
    safe: &mut HashSet<Id>,
) -> Result<Vec<&'a Series>> {
    let mut by_length: Vec<&Series> = inventory.series.iter().collect();
    by_length.sort_by_key(|series| std::cmp::Reverse(series.versions.len()));
    let mut going = Vec::new();
    let mut homes: HashMap<Id, &Series> = HashMap::default();
    for series in by_length {
        let live: Vec<Id> = series.versions.iter().map(|version| version.id).filter(|id| marker.is_live(id)).collect();
        let others: Option<HashMap<&Path, &Series>> =
            live.iter().map(|id| homes.get(id).map(|other| (other.pack.path(), *other))).collect();
        if others.is_some_and(|others| others.values().all(|other| other.pack.is_intact())) {
            going.push(series);
            continue;
        }
        // The first live version will take about the room of the first of all.
        let total: u64 = series.versions.iter().map(Version::stored_size).sum();
        let later_live = series.versions.iter().filter(|version| marker.is_live(&version.id)).skip(1);
        let dead = total - series.versions.first().into_iter().chain(later_live).map(Version::stored_size).sum::<u64>();
        let is_wasteful = match effort {
            _ if live.len() == series.versions.len() => false,
            Some(Effort::Thorough) => true,
            Some(effort) => dead * 100 > total * (effort as u64).min(WASTE_IN_SERIES) && links(series.pack.path()) == 1,
            None => false,
        };
        // If it is not there any more, the longer one that has taken its place is for the next prune.
        if is_wasteful && sys::if_present(series.copy_only(objects, |id| marker.is_live(id)))?.is_some() {
            going.push(series);
        } else {
            homes.extend(live.iter().map(|id| (*id, series)));
        }
        safe.extend(live);
    }
    Ok(going)
}

/// Removes a loose object, or a pack with the files that git keeps beside it. Gives it, open, if it is large.
pub fn remove(path: &Path) -> Result<Option<File>> {
    let large = path.metadata().is_ok_and(|meta| meta.len() >= LARGE) && cfg!(unix);
    let open = large.then(|| File::open(path).ok()).flatten();
    objects::remove_file(path)?;
    Ok(open)
}

fn paths(dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    std::fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// The packs that have no index.
pub fn bare_packs(objects: &Objects) -> Vec<PathBuf> {
    let is_bare = |path: &PathBuf| {
        path.extension().is_some_and(|e| e == "pack") && path.with_extension("idx").try_exists().is_ok_and(|is| !is)
    };
    paths(&objects.pack_dir()).filter(is_bare).collect()
}

/// Removes what killed runs have left, and what someone's `git gc` has derived. No writer is at work.
fn tidy(store: &Store, bare_packs: Vec<PathBuf>) -> Vec<File> {
    let derived = ["objects/info/commit-graph", "objects/info/packs", "objects/pack/multi-pack-index", "info/refs"]
        .map(|name| store.dir.join(name));
    let is_bare_index = |path: &PathBuf| {
        path.extension().is_some_and(|e| e == "idx") && path.with_extension("pack").try_exists().is_ok_and(|is| !is)
    };
    let bare_indexes = paths(&store.objects().pack_dir()).filter(is_bare_index);
    let litter: Vec<PathBuf> = paths(&store.temp_dir()).chain(bare_packs).chain(bare_indexes).chain(derived).collect();
    for fan in paths(&store.dir.join("objects")).filter(|dir| dir.file_name().is_some_and(|name| name.len() == 2)) {
        // This fails unless it is empty.
        let _ = std::fs::remove_dir(fan);
    }
    litter.iter().filter_map(|path| remove(path).ok()?).collect()
}
