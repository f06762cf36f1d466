//! Hashing every object again, to tell which objects are sound and which files are damaged.

use std::{path::PathBuf, sync::Arc};

use foldhash::HashSet;
use oops_common::Result;
use oops_store::{
    Id,
    objects::{Objects, Pack, Place},
};
use rayon::prelude::*;

use crate::{mark::Inventory, reclaim::files};

#[derive(Default)]
pub struct Survey {
    /// The objects of which some copy is sound.
    pub sound: HashSet<Id>,
    pub bad_loose: Vec<PathBuf>,
    pub bad_packs: Vec<Arc<Pack>>,
    /// Packs that cannot even be opened.
    pub lost_packs: Vec<PathBuf>,
    /// Packs with no index. A killed writer leaves those too, so they are no damage in themselves.
    pub bare_packs: Vec<PathBuf>,
}

impl Survey {
    pub fn take(objects: &Objects) -> Result<Survey> {
        let inventory = Inventory::take(objects)?;
        let (sound, bad): (Vec<Id>, Vec<Id>) =
            inventory.loose.par_iter().map(|(id, _)| *id).partition(|id| objects.check(*id, &Place::Loose).is_ok());
        let bad_loose = bad.into_iter().map(|id| objects.loose_path(id)).collect();
        let bare_packs = files::bare_packs(objects);
        let mut survey = Survey { sound: sound.into_iter().collect(), bad_loose, bare_packs, ..Survey::default() };
        for listed in &inventory.packs {
            survey.add_pack(objects, &listed.pack, &listed.entries);
        }
        for series in &inventory.series {
            survey.add_pack(objects, &series.pack, &series.pack.entries());
        }
        survey.lost_packs = lost_packs(objects);
        Ok(survey)
    }

    fn add_pack(&mut self, objects: &Objects, pack: &Arc<Pack>, entries: &[(Id, u64)]) {
        let is_sound = |at: usize, id: Id| objects.check(id, &Place::Packed(Arc::clone(pack), at as u32)).is_ok();
        let sound: Vec<Id> =
            entries.par_iter().enumerate().filter(|(at, (id, _))| is_sound(*at, *id)).map(|(_, (id, _))| *id).collect();
        // A pack that has vanished is a series that a hook has replaced meanwhile.
        if (sound.len() < entries.len() || !pack.is_intact()) && pack.path().exists() {
            self.bad_packs.push(Arc::clone(pack));
        }
        self.sound.extend(sound);
    }

    pub fn damaged_files(&self) -> impl Iterator<Item = PathBuf> {
        let bad_packs = self.bad_packs.iter().map(|pack| pack.path().to_owned());
        self.bad_loose.iter().chain(&self.lost_packs).cloned().chain(bad_packs)
    }
}

/// The packs that are there with their index, and cannot be opened. An index alone does not count: a power cut may leave
/// one, and if its pack is missed, the snapshots show that.
fn lost_packs(objects: &Objects) -> Vec<PathBuf> {
    let indexes = files::with_extension(objects, "idx");
    let open = objects.list_packs();
    let mut lost = Vec::new();
    for index in indexes {
        let path = index.with_extension("pack");
        if open.iter().all(|pack| pack.path() != path) && path.exists() && index.exists() {
            lost.push(path);
        }
    }
    lost
}
