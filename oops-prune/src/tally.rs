//! What a prune has done to one project so far, or in a dry run what it would have done.

use oops_common::Result;
use oops_store::{Store, log::Entry, usage};

use crate::{cli::Options, estimate::Estimate, plan::PrunePlan, reclaim::Effort, report::Line};

pub struct Tally {
    pub store: Store,
    /// The project's own `oops.maxStore`.
    pub cap: u64,
    /// In a dry run: the plan so far.
    pending: Option<PrunePlan>,
    pub dropped: Vec<Line>,
    /// How many snapshots stay.
    pub kept: usize,
    /// The bytes that the store took on disk at the start.
    pub before: u64,
    /// The bytes that it takes now.
    pub after: u64,
}

impl Tally {
    pub fn new(store: &Store, cap: u64) -> Tally {
        Tally { store: store.clone(), cap, pending: None, dropped: Vec::new(), kept: 0, before: 0, after: 0 }
    }

    /// The plan to add further removals to. A dry run has not changed the store, so it goes on with its earlier plan.
    pub fn next_plan(&mut self) -> Result<PrunePlan> {
        match self.pending.take() {
            Some(plan) => Ok(plan),
            None => PrunePlan::new(&self.store),
        }
    }

    /// Carries a plan out, and gives the snapshots that are left. A dry run only counts, and gives none.
    pub fn carry_out(&mut self, plan: PrunePlan, effort: Effort, options: &Options) -> Result<Vec<Entry>> {
        let dropped: Vec<Line> = plan.dropped().map(Line::dropped).collect();
        self.kept = plan.kept_count();
        if options.dry_run {
            self.after = Estimate::of(&plan)?.offer.size;
            self.dropped = dropped;
            self.pending = Some(plan);
            return Ok(Vec::new());
        }
        let left = plan.apply(effort)?;
        self.dropped.extend(dropped);
        self.after = usage::disk_use(&self.store.dir);
        Ok(left)
    }
}
