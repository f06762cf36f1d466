//! What is to become of one project's snapshots, and carrying that out.

use foldhash::HashSet;
use jiff::Timestamp;
use oops_common::Result;
use oops_store::{
    Id, Node, Store,
    effect::History,
    log::{Entry, Log},
    objects::Objects,
    state::Reader,
    timeline::Timeline,
};

use crate::{
    editor::Editor,
    large::{self, Finder, LargeFile, LargeFiles},
    log_swap::LogSwap,
    mark::Inventory,
    reclaim::{Effort, reclaim},
    retain::{self, Policy},
};

pub struct PrunePlan {
    pub store: Store,
    pub objects: Objects,
    pub log: Log,
    /// For each snapshot in the log, whether it stays.
    pub kept: Vec<bool>,
    /// For each snapshot in the log, the large files that it loses.
    pub stripped: Vec<Vec<LargeFile>>,
}

impl PrunePlan {
    /// A plan that keeps all but the outdated versions of local data.
    pub fn new(store: &Store) -> Result<PrunePlan> {
        let log = Log::read(store)?.sound()?;
        let objects = store.objects();
        let data = Finder::of_data(&Reader::new(&objects)).in_each(&log.entries)?;
        let mut outdated = HashSet::default();
        if data.iter().any(|files| !files.is_empty()) {
            let sizes = Inventory::take(&objects)?.sizes_of_the_unshared();
            let cost = |id| sizes.get(&id).copied().unwrap_or(0);
            outdated = large::outdated(&Timeline::outline(&log.entries), &data, cost);
        }
        let kept = log.entries.iter().map(|entry| !entry.dropped).collect();
        let stripped = vec![Vec::new(); log.entries.len()];
        let mut plan = PrunePlan { store: store.clone(), objects, log, kept, stripped };
        plan.strip(&outdated, &data);
        Ok(plan)
    }

    /// Keeps only the snapshots that a policy keeps.
    pub fn retain(&mut self, policy: Policy, now: Timestamp) -> Result<()> {
        let reader = Reader::new(&self.objects);
        // The project is not scanned, so the last snapshot stands for the present.
        let last = self.log.last().map(Entry::state).unwrap_or_default();
        let history = History::new(&self.log, &reader, |_| Ok(last));
        self.kept = retain::kept(&history.timeline, policy, now, |at| history.is_listed(at, false))?;
        Ok(())
    }

    /// Drops more snapshots. `going` says for each one in the log whether it goes.
    pub fn drop_snapshots(&mut self, going: &[bool]) {
        for (kept, is_going) in self.kept.iter_mut().zip(going) {
            *kept &= !is_going;
        }
    }

    /// Takes some versions of large files out of the snapshots. `files` lists the large files of each snapshot.
    pub fn strip(&mut self, versions: &HashSet<Id>, files: &[LargeFiles]) {
        for (stripped, files) in self.stripped.iter_mut().zip(files) {
            stripped.extend(files.iter().filter(|file| versions.contains(&file.id)).cloned());
        }
    }

    /// The snapshots that this plan drops, without those that an earlier prune has dropped.
    pub fn dropped(&self) -> impl Iterator<Item = &Entry> {
        let with_fate = self.log.entries.iter().zip(&self.kept);
        with_fate.filter(|(entry, kept)| !entry.dropped && !**kept).map(|(entry, _)| entry)
    }

    /// How many snapshots stay.
    pub fn kept_count(&self) -> usize {
        self.kept.iter().filter(|kept| **kept).count()
    }

    /// Carries the plan out, and gives the snapshots that are left.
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
        reclaim(&self.store, LogSwap::new(&self.store, self.log, &entries)?, &entries, effort)?;
        Ok(entries)
    }
}
