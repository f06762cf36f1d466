//! Finding the objects that snapshots need, and what each takes on disk.

use std::{hash::BuildHasher, sync::Arc};

use foldhash::{HashMap, HashSet, fast::FixedState};
use oops_common::Result;
use oops_store::{
    Id, Store,
    log::Entry,
    objects::{Objects, Pack},
    state::State,
    tree,
};
use rayon::prelude::*;

type Sizes = Vec<(Id, u64)>;

/// The objects that a store has at one moment, with the size of each copy.
pub struct Inventory {
    pub loose: Sizes,
    pub packs: Vec<(Arc<Pack>, Sizes)>,
}

impl Inventory {
    pub fn take(objects: &Objects) -> Result<Inventory> {
        Ok(Inventory {
            loose: objects.loose()?,
            packs: objects.list_packs().iter().map(|pack| (Arc::clone(pack), pack.entries())).collect(),
        })
    }

    /// What each object takes on disk.
    pub fn sizes(&self) -> HashMap<Id, u64> {
        let loose = self.loose.iter().map(|(id, size)| (*id, size.next_multiple_of(4096)));
        loose.chain(self.packs.iter().flat_map(|(_, entries)| entries).map(|(id, size)| (*id, size + 28))).collect()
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
