//! Finding the objects that snapshots need, and what each takes on disk.

use std::{hash::BuildHasher, path::Path, sync::Arc};

use foldhash::{HashMap, HashSet, fast::FixedState};
use oops_common::Result;
use oops_store::{
    Id, Store,
    log::Entry,
    objects::{LARGE, Objects, Pack, Series, Version},
    state::State,
    sys, tree,
};
use rayon::prelude::*;

type Sizes = Vec<(Id, u64)>;

/// The objects that a store has at one moment, with the size of each copy.
pub struct Inventory {
    pub loose: Sizes,
    /// The packs of small objects.
    pub packs: Vec<(Arc<Pack>, Sizes)>,
    pub series: Vec<Series>,
    /// How many stores share the file of each large loose object.
    loose_links: HashMap<Id, u64>,
}

/// How many stores share a file.
pub fn links(path: &Path) -> u64 {
    path.metadata().map_or(1, |meta| sys::link_count(&meta))
}

impl Inventory {
    pub fn take(objects: &Objects) -> Result<Inventory> {
        let loose = objects.loose()?;
        let large = loose.iter().filter(|(_, size)| *size >= LARGE / 2);
        let loose_links = large.map(|(id, _)| (*id, links(&objects.loose_path(*id)))).collect();
        let mut inventory = Inventory { loose, packs: Vec::new(), series: Vec::new(), loose_links };
        for pack in objects.list_packs().iter() {
            match Series::of(pack) {
                Some(series) => inventory.series.push(series),
                None => inventory.packs.push((Arc::clone(pack), pack.entries())),
            }
        }
        Ok(inventory)
    }

    /// What this store would gain by the removal of each object, once the older versions in its series are gone.
    pub fn sizes(&self) -> HashMap<Id, u64> {
        const IN_INDEX: u64 = 28;
        let mut sizes = HashMap::default();
        for (id, size) in &self.loose {
            sizes.insert(*id, size.next_multiple_of(4096) / self.loose_links.get(id).unwrap_or(&1));
        }
        for (pack, entries) in &self.packs {
            let links = links(pack.path());
            sizes.extend(entries.iter().map(|(id, size)| (*id, (size + IN_INDEX) / links)));
        }
        for series in &self.series {
            // When a version goes, the next one takes its room and gives up its own. A shared series goes only whole.
            let links = links(series.pack.path());
            let mut gains: Vec<u64> = series.versions.iter().map(Version::stored_size).collect();
            gains.rotate_left(series.versions.len().min(1));
            if links > 1 {
                let total: u64 = gains.drain(..).sum();
                gains.resize(series.versions.len().saturating_sub(1), 0);
                gains.push(total / links);
            }
            sizes.extend(series.versions.iter().map(|version| version.id).zip(gains));
        }
        sizes
    }

    /// What each large object takes that has no other version beside it.
    pub fn sizes_of_the_unshared(&self) -> HashMap<Id, u64> {
        let alone = self.series.iter().filter(|series| series.versions.len() == 1).flat_map(|series| &series.versions);
        alone.map(|version| (version.id, version.stored_size())).chain(self.loose.iter().copied()).collect()
    }

    /// The objects that are worth removing one by one.
    pub fn large(&self) -> HashSet<Id> {
        self.loose_links.keys().copied().chain(self.series_by_version().into_keys()).collect()
    }

    /// The number of the series that each version is in.
    pub fn series_by_version(&self) -> HashMap<Id, usize> {
        let numbered = self.series.iter().enumerate();
        numbered.flat_map(|(number, series)| series.versions.iter().map(move |version| (version.id, number))).collect()
    }
}

/// The live objects found so far.
pub struct Marker<'a> {
    objects: &'a Objects,
    live: HashSet<Id>,
    /// Each one with a hash of its path, in the order of finding. Versions of one path make good deltas.
    pub found: Vec<(Id, u64)>,
}

impl<'a> Marker<'a> {
    pub fn new(objects: &'a Objects) -> Marker<'a> {
        Marker { objects, live: HashSet::default(), found: Vec::new() }
    }

    pub fn is_live(&self, id: &Id) -> bool {
        self.live.contains(id)
    }

    fn note(&mut self, id: Id, path: u64) -> bool {
        let new = self.live.insert(id);
        self.found.extend(new.then_some((id, path)));
        new
    }

    /// Marks all that some snapshots need. If a tree cannot be read, nobody knows what is live.
    pub fn add<'e>(&mut self, entries: impl Iterator<Item = &'e Entry>) -> Result<()> {
        let states: Vec<State> = entries.map(|entry| (self.note(entry.commit, 0), entry.state()).1).collect();
        self.add_states(&states)
    }

    /// Marks all that the stat cache may name. A cache whose state is gone is of no use to anyone.
    pub fn add_cache(&mut self, store: &Store) -> Result<()> {
        let is_there = |state: &State| [state.tree, state.side].iter().all(|id| self.objects.size(*id).is_ok());
        let state = store.cached_state().filter(is_there);
        self.add_states(state.as_slice())
    }

    fn add_states(&mut self, states: &[State]) -> Result<()> {
        let mut trees: Vec<_> = states.iter().flat_map(|state| [(state.tree, 1), (state.side, 2)]).collect();
        trees.retain(|(id, path)| self.note(*id, *path));
        while !trees.is_empty() {
            for some in std::mem::take(&mut trees).chunks(64) {
                let unseen = |(id, path): &(Id, u64)| -> Result<Vec<_>> {
                    let bytes = self.objects.read(*id)?;
                    let entries = tree::entries(*id, &bytes)?.into_iter().filter(|(.., id)| !self.live.contains(id));
                    let below = |name, mode| FixedState::default().hash_one((path, name, mode == tree::TREE));
                    Ok(entries.map(|(name, mode, id)| (id, below(name, mode), mode)).collect())
                };
                for (id, path, mode) in some.par_iter().map(unseen).collect::<Result<Vec<_>>>()?.into_iter().flatten() {
                    if self.note(id, path) && mode == tree::TREE {
                        trees.push((id, path));
                    }
                }
            }
        }
        Ok(())
    }
}
