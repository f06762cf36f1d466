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

/// Objects, each with the bytes that it takes as stored.
type Sizes = Vec<(Id, u64)>;

/// A pack, and the objects in it in the order of its index.
pub struct ListedPack {
    pub pack: Arc<Pack>,
    pub entries: Sizes,
}

impl ListedPack {
    pub fn ids(&self) -> impl Iterator<Item = Id> {
        self.entries.iter().map(|(id, _)| *id)
    }

    pub fn total_size(&self) -> u64 {
        self.entries.iter().map(|(_, size)| size).sum()
    }
}

/// The objects that a store has at one moment, with the size of each copy.
pub struct Inventory {
    pub loose: Sizes,
    /// The packs of small objects.
    pub packs: Vec<ListedPack>,
    /// The packs that each hold versions of one large file.
    pub series: Vec<Series>,
    /// How many stores share the file of each large loose object.
    loose_links: HashMap<Id, u64>,
}

/// How many stores share a file, by hard links.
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
                None => inventory.packs.push(ListedPack { pack: Arc::clone(pack), entries: pack.entries() }),
            }
        }
        Ok(inventory)
    }

    /// What this store would gain by the removal of each object, once the older versions in its series are gone.
    pub fn sizes(&self) -> HashMap<Id, u64> {
        /// The bytes that an object takes in the index of its pack.
        const IN_INDEX: u64 = 28;
        /// A file takes whole blocks.
        const BLOCK: u64 = 4096;
        let mut sizes = HashMap::default();
        for (id, size) in &self.loose {
            sizes.insert(*id, size.next_multiple_of(BLOCK) / self.loose_links.get(id).unwrap_or(&1));
        }
        for ListedPack { pack, entries } in &self.packs {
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

/// A live object.
#[derive(Clone, Copy, Debug)]
pub struct Found {
    pub id: Id,
    /// A hash of the path at which it was first found. Versions of one path make good deltas.
    pub path_hash: u64,
}

/// These stand in for the hash of a path, for the objects that have none.
const COMMIT: u64 = 0;
const TOP_OF_SOURCE: u64 = 1;
const TOP_OF_SIDE: u64 = 2;

/// An object that a tree names.
struct Child {
    found: Found,
    is_tree: bool,
}

/// The objects found so far that are live, which means that a snapshot or the stat cache needs them. All others are dead.
pub struct Marker<'a> {
    objects: &'a Objects,
    live: HashSet<Id>,
    /// The same objects, in the order of finding.
    pub found: Vec<Found>,
}

impl<'a> Marker<'a> {
    pub fn new(objects: &'a Objects) -> Marker<'a> {
        Marker { objects, live: HashSet::default(), found: Vec::new() }
    }

    pub fn is_live(&self, id: &Id) -> bool {
        self.live.contains(id)
    }

    /// Marks an object as live, and tells whether that is news.
    fn mark(&mut self, object: Found) -> bool {
        let is_new = self.live.insert(object.id);
        if is_new {
            self.found.push(object);
        }
        is_new
    }

    /// Marks all that some snapshots need. It fails if a tree cannot be read, since nobody knows then what is live.
    pub fn add<'e>(&mut self, entries: impl IntoIterator<Item = &'e Entry>) -> Result<()> {
        let mut states = Vec::new();
        for entry in entries {
            self.mark(Found { id: entry.commit, path_hash: COMMIT });
            states.push(entry.state());
        }
        self.add_states(&states)
    }

    /// Marks all that the stat cache may name. A cache whose state is gone is of no use to anyone.
    pub fn add_cache(&mut self, store: &Store) -> Result<()> {
        let is_there = |state: &State| [state.tree, state.side].iter().all(|id| self.objects.size(*id).is_ok());
        let state = store.cached_state().filter(is_there);
        self.add_states(state.as_slice())
    }

    fn add_states(&mut self, states: &[State]) -> Result<()> {
        let mut trees = Vec::new();
        for state in states {
            let source = Found { id: state.tree, path_hash: TOP_OF_SOURCE };
            let side = Found { id: state.side, path_hash: TOP_OF_SIDE };
            for top in [source, side] {
                if self.mark(top) {
                    trees.push(top);
                }
            }
        }
        while !trees.is_empty() {
            trees = self.mark_children(&trees)?;
        }
        Ok(())
    }

    /// Marks what some trees hold, and gives the trees among that which were not marked before.
    fn mark_children(&mut self, trees: &[Found]) -> Result<Vec<Found>> {
        let mut subtrees = Vec::new();
        for some in trees.chunks(64) {
            let children = some.par_iter().map(|tree| self.unmarked_children(tree)).collect::<Result<Vec<_>>>()?;
            for child in children.into_iter().flatten() {
                let is_new = self.mark(child.found);
                if is_new && child.is_tree {
                    subtrees.push(child.found);
                }
            }
        }
        Ok(subtrees)
    }

    fn unmarked_children(&self, parent: &Found) -> Result<Vec<Child>> {
        let bytes = self.objects.read(parent.id)?;
        let mut children = Vec::new();
        for (name, mode, id) in tree::entries(parent.id, &bytes)? {
            if !self.is_live(&id) {
                let is_tree = mode == tree::TREE;
                let path_hash = FixedState::default().hash_one((parent.path_hash, name, is_tree));
                children.push(Child { found: Found { id, path_hash }, is_tree });
            }
        }
        Ok(children)
    }
}
