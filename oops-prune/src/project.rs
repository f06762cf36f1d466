//! Pruning one project: what is to go, what that frees, and doing it.

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use oops_common::{Result, name::Name};
use oops_store::{
    Id, Node, Store,
    effect::History,
    log::{Entry, Log},
    objects::{LARGE, Objects},
    state::Reader,
    timeline::Timeline,
    usage,
};

use crate::{
    cap::{Offer, Share, Version},
    editor::Editor,
    large::{self, Finder, LargeFile, LargeFiles, Worth},
    mark::{Inventory, Marker},
    retain::{self, Policy},
    sweep::{self, Effort, Swap},
};

/// What a snapshot's lines in the log and among the refs take.
const LINES: u64 = 400;

/// What is to become of a project's snapshots.
pub struct Cut {
    pub store: Store,
    objects: Objects,
    pub log: Log,
    pub kept: Vec<bool>,
    /// The large files that each snapshot loses.
    stripped: Vec<Vec<LargeFile>>,
}

/// What a project would take after a cut, and what more it could give.
pub struct Weighed {
    pub offer: Offer,
    /// The large files of each snapshot.
    pub files: Vec<LargeFiles>,
    /// The paths of those versions that are the last of their files.
    pub last_copies: HashMap<Id, Name>,
}

impl Weighed {
    /// Whether a share is only of versions that later ones have replaced.
    pub fn spares_all_that_matters(&self, share: &Share) -> bool {
        share.snapshots.is_empty() && share.versions.iter().all(|id| !self.last_copies.contains_key(id))
    }

    /// Makes it so.
    pub fn spare_all_that_matters(&self, share: &mut Share) {
        share.snapshots.clear();
        share.versions.retain(|id| !self.last_copies.contains_key(id));
    }
}

impl Cut {
    /// A cut that keeps all but the outdated versions of local data.
    pub fn new(store: &Store) -> Result<Cut> {
        let log = Log::read(store)?.sound()?;
        let objects = store.objects();
        let data = Finder::of_data(&Reader::new(&objects)).in_each(&log.entries)?;
        let mut outdated = HashSet::default();
        if data.iter().any(|files| !files.is_empty()) {
            let alone = Inventory::take(&objects)?.sizes_of_the_unshared();
            outdated =
                large::outdated(&Timeline::outline(&log.entries), &data, |id| alone.get(&id).copied().unwrap_or(0));
        }
        let kept = log.entries.iter().map(|entry| !entry.dropped).collect();
        let mut cut = Cut { store: store.clone(), objects, kept, stripped: vec![Vec::new(); log.entries.len()], log };
        cut.strip(&outdated, &data);
        Ok(cut)
    }

    /// Keeps only what a policy does.
    pub fn retain(&mut self, policy: Policy, now: Timestamp) -> Result<()> {
        let reader = Reader::new(&self.objects);
        let last = self.log.last().map(Entry::state).unwrap_or_default();
        let history = History::new(&self.log, &reader, |_| Ok(last));
        self.kept = retain::kept(&history.timeline, policy, now, |at| history.is_listed(at, false))?;
        Ok(())
    }

    /// Takes some versions out of the snapshots, which have these large `files`.
    pub fn strip(&mut self, versions: &HashSet<Id>, files: &[LargeFiles]) {
        for (stripped, files) in self.stripped.iter_mut().zip(files) {
            stripped.extend(files.iter().filter(|file| versions.contains(&file.id)).cloned());
        }
    }

    /// The snapshots that it drops.
    pub fn dropped(&self) -> impl Iterator<Item = &Entry> {
        self.log
            .entries
            .iter()
            .zip(&self.kept)
            .filter(|(entry, kept)| !entry.dropped && !**kept)
            .map(|(entry, _)| entry)
    }

    /// About what the store would take after this cut, and what each thing costs that could go too.
    pub fn weigh(&self) -> Result<Weighed> {
        let entries = &self.log.entries;
        let timeline = Timeline::outline(entries);
        let inventory = Inventory::take(&self.objects)?;
        let sizes = inventory.sizes();
        let size = |id: &Id| sizes.get(id).copied().unwrap_or(0);
        let needed = retain::needed(&timeline, &self.kept);

        let large_objects = inventory.large();
        let mut files = vec![LargeFiles::default(); entries.len()];
        if !large_objects.is_empty() {
            files = Finder::of_all(&Reader::new(&self.objects), &large_objects).in_each(entries)?;
        }
        let all_large: HashSet<Id> = files.iter().flat_map(|files| files.iter().map(|file| file.id)).collect();
        for (files, stripped) in files.iter_mut().zip(&self.stripped).filter(|(_, stripped)| !stripped.is_empty()) {
            *files = files.iter().filter(|file| !stripped.contains(file)).cloned().collect::<Vec<_>>().into();
        }
        let appraised = large::appraise(&timeline, &files, &needed);

        let protected: Vec<bool> = retain::protected(&timeline).iter().zip(&self.kept).map(|(a, b)| a & b).collect();
        let protected = retain::needed(&timeline, &protected);
        let mut marker = Marker::new(&self.objects);
        marker.add_cache(&self.store)?;
        // What the project has now would only be saved again.
        let present: HashSet<Id> = all_large.iter().filter(|id| marker.is_live(id)).copied().collect();
        marker.add((0..entries.len()).filter(|at| protected[*at]).map(|at| &entries[at]))?;
        let small_since = |marker: &Marker, start: usize| -> u64 {
            marker.found[start..].iter().filter(|(id, _)| !all_large.contains(id)).map(|(id, _)| size(id)).sum()
        };
        let mut snapshots = Vec::new();
        for at in (0..entries.len()).rev().filter(|at| needed[*at] && !protected[*at]) {
            let start = marker.found.len();
            marker.add(std::iter::once(&entries[at]))?;
            snapshots.push((at, small_since(&marker, start) + LINES));
        }
        snapshots.reverse();

        let staying = all_large.iter().filter(|id| appraised.contains_key(id) || present.contains(id));
        let live = small_since(&marker, 0) + staying.map(size).sum::<u64>();
        let dead = sizes.values().sum::<u64>().saturating_sub(live);

        let mut spare: Vec<(usize, Version)> = Vec::new();
        for (&id, &(worth, at)) in
            appraised.iter().filter(|(id, (worth, _))| *worth != Worth::Protected && !present.contains(id))
        {
            spare.push((at, Version { id, worth, cost: size(&id) }));
        }
        spare.sort_by_key(|(at, version)| (*at, version.id));
        // Versions that differ by a few lines are not worth losing either.
        let homes = inventory.series_by_version();
        let mut per_series: HashMap<usize, u64> = HashMap::default();
        for (_, version) in &spare {
            if let Some(series) = homes.get(&version.id) {
                *per_series.entry(*series).or_default() += version.cost;
            }
        }
        spare.retain(|(_, version)| homes.get(&version.id).is_none_or(|series| per_series[series] >= LARGE / 2));
        let mut last_copies = HashMap::default();
        for (at, version) in spare.iter().filter(|(_, version)| version.worth == Worth::Last) {
            last_copies
                .extend(files[*at].iter().find(|file| file.id == version.id).map(|file| (file.id, file.path.clone())));
        }

        let size = usage::disk_use(&self.store.dir).saturating_sub(dead);
        let offer = Offer { size, versions: spare.into_iter().map(|(_, version)| version).collect(), snapshots };
        Ok(Weighed { offer, files, last_copies })
    }

    /// Carries it out, and gives the snapshots that are left.
    pub fn apply(self, effort: Effort) -> Result<Vec<Entry>> {
        let reader = Reader::new(&self.objects);
        let mut entries = self.log.entries.clone();
        let mut editor = Editor::new(&reader);
        let needed = retain::needed(&Timeline::outline(&entries), &self.kept);
        for at in (0..entries.len()).filter(|at| needed[*at]) {
            let edits = self.stripped[at].iter().map(|file| (file.path.clone(), Node::pruned(file.id)));
            editor.edit(&mut entries[at], edits.collect())?;
        }
        editor.batch.finish().map_err(|error| self.store.cannot_write(&error))?;
        let entries = retain::thinned(&Timeline::outline(&entries), &self.kept);
        sweep::sweep(&self.store, Swap::new(&self.store, self.log, &entries, false)?, &entries, effort)?;
        Ok(entries)
    }
}
