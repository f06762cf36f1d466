//! Pruning one project: what is to go, what that frees, and doing it.

use std::rc::Rc;

use foldhash::HashSet;
use jiff::Timestamp;
use oops_common::Result;
use oops_store::{
    Id, Reason, Store,
    effect::History,
    log::{Entry, Log},
    objects::Objects,
    state::Reader,
    timeline::Timeline,
    usage,
};

use crate::{
    extras::{self, Editor, Extra},
    mark::{Inventory, Marker},
    retain::{self, Policy},
    sweep::{self, Effort, Swap},
};

/// A log with only its structure worked out.
pub fn outline(entries: &[Entry]) -> Timeline<'_> {
    Timeline::outline(entries)
}

/// What one snapshot alone keeps on disk, once the older ones are gone.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cost {
    pub large_extras: u64,
    pub rest: u64,
}

/// What is to become of a project's snapshots.
pub struct Cut {
    pub store: Store,
    objects: Objects,
    pub log: Log,
    pub kept: Vec<bool>,
    extras: Vec<Rc<Vec<Extra>>>,
    /// The extras that each snapshot loses.
    stripped: Vec<Vec<Extra>>,
}

impl Cut {
    /// A cut that keeps all but old versions of large extras.
    pub fn new(store: &Store) -> Result<Cut> {
        let (log, objects) = (Log::read(store)?.sound()?, store.objects());
        let extras = extras::large(&Reader::new(&objects), &log.entries)?;
        let stripped = extras::outdated(&outline(&log.entries), &extras);
        Ok(Cut {
            store: store.clone(),
            kept: log.entries.iter().map(|entry| !entry.dropped).collect(),
            objects,
            log,
            extras,
            stripped,
        })
    }

    /// Keeps only what a policy does.
    pub fn retain(&mut self, policy: Policy, now: Timestamp) -> Result<()> {
        let (reader, last) = (Reader::new(&self.objects), self.log.last().map(Entry::state).unwrap_or_default());
        let history = History::new(&self.log, &reader, |_| Ok(last));
        self.kept = retain::kept(&history.timeline, policy, now, |at| history.is_listed(at, false))?;
        Ok(())
    }

    /// Takes all large extras out of a snapshot.
    pub fn strip(&mut self, at: usize) {
        self.stripped[at] = self.extras[at].to_vec();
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

    /// About what the store would take after this cut, and the cost of each snapshot that is not protected.
    pub fn weigh(&self) -> Result<(u64, Vec<Cost>)> {
        let (timeline, sizes) = (outline(&self.log.entries), Inventory::take(&self.objects)?.sizes());
        let needed = retain::needed(&timeline, &self.kept);
        let protected: Vec<bool> = retain::protected(&timeline).iter().zip(&self.kept).map(|(a, b)| a & b).collect();
        let protected = retain::needed(&timeline, &protected);
        let large: HashSet<Id> = self.extras.iter().flat_map(|extras| extras.iter().map(|extra| extra.id)).collect();
        let staying =
            |at: usize| self.extras[at].iter().filter(move |extra| needed[at] && !self.stripped[at].contains(extra));
        let staying: HashSet<Id> =
            (0..self.kept.len()).flat_map(|at| staying.clone()(at)).map(|extra| extra.id).collect();

        let mut marker = Marker::new(&self.objects);
        let cost_since = |marker: &Marker, start: usize| {
            marker.found[start..].iter().fold(Cost::default(), |cost, (id, _)| {
                match sizes.get(id).copied().unwrap_or(0) {
                    size if staying.contains(id) => Cost { large_extras: cost.large_extras + size, ..cost },
                    _ if large.contains(id) => cost,
                    size => Cost { rest: cost.rest + size, ..cost },
                }
            })
        };
        marker.add(
            self.log.entries.iter().zip(&protected).filter(|(_, protected)| **protected).map(|(entry, _)| entry),
        )?;
        marker.add_cache(&self.store)?;
        let (mut costs, needed) = (vec![Cost::default(); self.kept.len()], retain::needed(&timeline, &self.kept));
        for at in (0..costs.len()).rev().filter(|at| needed[*at] && !protected[*at]) {
            let start = marker.found.len();
            marker.add(std::iter::once(&self.log.entries[at]))?;
            costs[at] = cost_since(&marker, start);
            // Its lines in the log and among the refs.
            costs[at].rest += 400;
        }
        let live = cost_since(&marker, 0);
        let dead = sizes.values().sum::<u64>().saturating_sub(live.large_extras + live.rest);
        Ok((usage::disk_use(&self.store.dir).saturating_sub(dead), costs))
    }

    /// Carries it out, and gives the snapshots that are left.
    pub fn apply(self, effort: Effort) -> Result<Vec<Entry>> {
        let (reader, mut entries) = (Reader::new(&self.objects), self.log.entries.clone());
        let (mut editor, needed) = (Editor::new(&reader), retain::needed(&outline(&entries), &self.kept));
        for at in (0..entries.len()).filter(|at| needed[*at]) {
            editor.leave_out(
                &mut entries[at],
                self.stripped[at].iter().map(|extra| extra.path.clone()),
                Reason::Pruned,
            )?;
        }
        editor.batch.finish().map_err(|error| self.store.cannot_write(&error))?;
        let entries = retain::thinned(&outline(&entries), &self.kept);
        sweep::sweep(&self.store, Swap::new(&self.store, self.log, &entries, false)?, &entries, effort)?;
        Ok(entries)
    }
}
