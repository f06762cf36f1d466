//! Choosing the files of objects that are not worth keeping, and copying what is live out of them. Nothing is removed
//! here, and no lock is held.

use std::{
    cmp::Reverse,
    path::{Path, PathBuf},
};

use foldhash::{HashMap, HashSet};
use oops_common::Result;
use oops_store::{
    Id,
    objects::{Batch, LARGE, Objects, Pack, Place, Series, Version},
    sys,
};

use super::compact;
use crate::mark::{Inventory, ListedPack, Marker, links};

/// Packs under this size are merged once there are more than [`FEW_PACKS`] of them.
const SMALL_PACK: u64 = 8 << 20;
const FEW_PACKS: usize = 6;

/// The most of a series that may be dead, in percent.
const WASTE_IN_SERIES: u64 = 10;

/// How readily a pack is written again to be rid of the dead objects in it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effort {
    Usual,
    /// The store is over its cap.
    Tight,
    /// Nothing dead may stay.
    Thorough,
}

impl Effort {
    /// The most of a pack that may be dead, in percent.
    fn tolerated_waste(self) -> u64 {
        match self {
            Effort::Usual => 25,
            Effort::Tight => 3,
            Effort::Thorough => 0,
        }
    }
}

/// A file to remove.
pub struct Victim {
    pub path: PathBuf,
    /// The dead objects of which it has the only copy. If one of them becomes live again, the file must stay.
    pub only_copies: Vec<Id>,
}

/// A loose object or a pack that is to go, with all the objects in it.
struct OldFile {
    path: PathBuf,
    ids: Vec<Id>,
}

/// Copies what is live out of the files that are not worth keeping, and gives those files. With no
/// `effort`, nothing is copied.
pub fn choose(
    objects: &Objects,
    inventory: &Inventory,
    marker: &Marker,
    effort: Option<Effort>,
) -> Result<Vec<Victim>> {
    let mut chooser = Chooser { objects, inventory, marker, effort, safe: HashSet::default() };
    let old_series = chooser.thin_series()?;
    let old_packs = chooser.old_packs();
    let mut files = chooser.old_loose_objects();
    for listed in &old_packs {
        files.push(OldFile { path: listed.pack.path().to_owned(), ids: listed.ids().collect() });
    }
    chooser.check_staying_copies(&files, &old_packs, &old_series)?;
    chooser.unpack_large_objects(&old_packs)?;
    let new_packs = chooser.repack(&files)?;
    // A new pack with just the objects of an old one has its very name.
    files.retain(|file| !new_packs.contains(&file.path));

    let mut victims = Vec::new();
    for OldFile { path, mut ids } in files {
        ids.retain(|id| !marker.is_live(id) && !chooser.safe.contains(id));
        victims.push(Victim { path, only_copies: ids });
    }
    for series in old_series {
        let dead = series.versions.iter().map(|version| version.id).filter(|id| !marker.is_live(id));
        victims.push(Victim { path: series.pack.path().to_owned(), only_copies: dead.collect() });
    }
    Ok(victims)
}

struct Chooser<'a> {
    objects: &'a Objects,
    inventory: &'a Inventory,
    marker: &'a Marker<'a>,
    effort: Option<Effort>,
    /// The objects that have a copy in a file that is known to stay. Each step adds to them.
    safe: HashSet<Id>,
}

impl<'a> Chooser<'a> {
    /// Whether an object is live, and no file that is known to stay has it.
    fn needs_a_home(&self, id: &Id) -> bool {
        self.marker.is_live(id) && !self.safe.contains(id)
    }

    /// Copies what is live out of the series that are not worth keeping, and gives those series. Afterwards every live
    /// version in any series is safe.
    ///
    /// A hook may replace a series at any time, but only by one that has all its versions. So a series relies on no other
    /// kind of file, and only on a longer one.
    fn thin_series(&mut self) -> Result<Vec<&'a Series>> {
        let marker = self.marker;
        let mut by_length: Vec<&Series> = self.inventory.series.iter().collect();
        by_length.sort_by_key(|series| Reverse(series.versions.len()));
        let mut going = Vec::new();
        // For each live version so far, the series that stays and has it.
        let mut homes: HashMap<Id, &Series> = HashMap::default();
        for series in by_length {
            let live: Vec<Id> =
                series.versions.iter().map(|version| version.id).filter(|id| marker.is_live(id)).collect();
            if are_in_intact_series(&live, &homes) {
                going.push(series);
                continue;
            }
            let mut is_copied = false;
            if live.len() < series.versions.len() && self.is_wasteful_series(series) {
                // If the series has vanished, a hook has put a longer one in its place. That is for the next prune.
                is_copied = sys::if_present(series.copy_only(self.objects, |id| marker.is_live(id)))?.is_some();
            }
            if is_copied {
                going.push(series);
            } else {
                homes.extend(live.iter().map(|id| (*id, series)));
            }
            self.safe.extend(live);
        }
        Ok(going)
    }

    /// Whether a series that has dead versions is worth writing again without them.
    fn is_wasteful_series(&self, series: &Series) -> bool {
        let Some(effort) = self.effort else { return false };
        if effort == Effort::Thorough {
            return true;
        }
        let total: u64 = series.versions.iter().map(Version::stored_size).sum();
        // The first live version will be stored whole, and so take about the room that the first of all takes now.
        let later_live = series.versions.iter().filter(|version| self.marker.is_live(&version.id)).skip(1);
        let staying: u64 = series.versions.first().into_iter().chain(later_live).map(Version::stored_size).sum();
        let dead = total - staying;
        dead * 100 > total * effort.tolerated_waste().min(WASTE_IN_SERIES) && self.may_rewrite(&series.pack)
    }

    /// To write a pack again that other stores share would only add a copy.
    fn may_rewrite(&self, pack: &Pack) -> bool {
        self.effort == Some(Effort::Thorough) || links(pack.path()) == 1
    }

    /// The packs of small objects that are to go. All that is in the others is safe.
    fn old_packs(&mut self) -> Vec<&'a ListedPack> {
        let packs = &self.inventory.packs;
        let may_merge = |listed: &&ListedPack| {
            listed.total_size() < SMALL_PACK && !listed.pack.is_fresh() && self.may_rewrite(&listed.pack)
        };
        let is_merging = packs.iter().filter(may_merge).count() > FEW_PACKS;
        let mut by_size: Vec<&ListedPack> = packs.iter().collect();
        by_size.sort_by_key(|listed| Reverse(listed.total_size()));
        let mut going = Vec::new();
        for listed in by_size {
            let total = listed.total_size();
            let waste: u64 = listed.entries.iter().filter(|(id, _)| !self.needs_a_home(id)).map(|(_, size)| size).sum();
            let is_worth_rewriting = self.effort.is_some_and(|effort| {
                let is_wasteful = waste * 100 > total * effort.tolerated_waste();
                listed.pack.is_fresh() || is_wasteful || (is_merging && total < SMALL_PACK)
            });
            if waste == total || (is_worth_rewriting && self.may_rewrite(&listed.pack)) {
                going.push(listed);
            } else {
                self.safe.extend(listed.ids());
            }
        }
        going
    }

    /// The loose objects that are to go. A large one that is live stays loose, since it can then be removed some day
    /// without rewriting anything.
    fn old_loose_objects(&mut self) -> Vec<OldFile> {
        let mut going = Vec::new();
        for &(id, stored_size) in &self.inventory.loose {
            if self.needs_a_home(&id) && (self.effort.is_none() || self.is_large(id, stored_size)) {
                self.safe.insert(id);
            } else {
                going.push(OldFile { path: self.objects.loose_path(id), ids: vec![id] });
            }
        }
        going
    }

    /// Whether an object's content is large. One that is tiny when compressed is not opened to find out.
    fn is_large(&self, id: Id, stored_size: u64) -> bool {
        stored_size >= LARGE || (stored_size >= LARGE / 64 && self.objects.size(id).is_ok_and(|size| size >= LARGE))
    }

    /// Fails if a live object in one of the `files` is to go as a second copy, and the copy that stays is not sound.
    fn check_staying_copies(&self, files: &[OldFile], old_packs: &[&ListedPack], old_series: &[&Series]) -> Result<()> {
        let leaving = old_packs.iter().map(|listed| &listed.pack).chain(old_series.iter().map(|series| &series.pack));
        let staying = self.objects.without(&leaving.cloned().collect::<Vec<_>>());
        for id in files.iter().flat_map(|file| &file.ids) {
            if !self.marker.is_live(id) || !self.safe.contains(id) {
                continue;
            }
            match staying.find_in_packs(*id) {
                Some(place) => staying.check(*id, &place)?,
                None => staying.copy(*id, &mut std::io::sink())?,
            }
        }
        Ok(())
    }

    /// Makes loose copies of the large live objects in packs that are to go.
    fn unpack_large_objects(&mut self, old_packs: &[&ListedPack]) -> Result<()> {
        let objects = self.objects;
        let batch = Batch::new(objects);
        for ListedPack { pack, entries } in old_packs {
            for (position, &(id, stored_size)) in entries.iter().enumerate() {
                if !self.needs_a_home(&id) || stored_size < LARGE || objects.size(id)? < LARGE {
                    continue;
                }
                objects.transfer(id, &Place::Packed(pack.clone(), position as u32), &batch)?;
                if objects.check(id, &Place::Loose).is_ok() {
                    self.safe.insert(id);
                }
            }
        }
        batch.finish()?;
        Ok(())
    }

    /// Writes the live objects that only these files have into new packs, and gives the paths of those.
    fn repack(&self, files: &[OldFile]) -> Result<Vec<PathBuf>> {
        let at_stake: HashSet<&Id> =
            files.iter().flat_map(|file| &file.ids).filter(|id| !self.safe.contains(id)).collect();
        let moving = self.marker.found.iter().filter(|found| at_stake.contains(&found.id)).copied().collect();
        let new_packs = compact::write_packs(self.objects, moving)?;
        // Listing them again makes the new ones known.
        self.objects.list_packs();
        Ok(new_packs)
    }
}

/// Whether each of some versions has a series in `homes`, and none of those is damaged.
fn are_in_intact_series(versions: &[Id], homes: &HashMap<Id, &Series>) -> bool {
    let mut distinct: HashMap<&Path, &Series> = HashMap::default();
    for id in versions {
        let Some(home) = homes.get(id) else { return false };
        distinct.insert(home.pack.path(), home);
    }
    distinct.values().all(|series| series.pack.is_intact())
}
