//! Keeping git history within `oops.maxGit`: small repositories whole, and of the others what no remote has.

use std::{io, time::Instant};

use oops_common::name::Name;
use oops_store::{Body, Class, Reason, key, sys::Kind};

use super::{finisher::Finisher, unpushed::Unpushed};
use crate::scan::{
    cache::Item,
    git_state::Part,
    todo::{Todo, Visit, each_visit},
};

/// A git directory's `objects`, `lfs` or `annex`. They sort in the order in which they get room.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Bulk {
    is_annex: bool,
    weight: u64,
    git_dir: Name,
    /// Its position among the git directory's items.
    at: usize,
}

fn bulk_in(visit: &Visit) -> Vec<Bulk> {
    let items = &visit.record.items;
    if !items.iter().any(|item| item.class == Class::Git && *item.name == *b"HEAD") {
        return Vec::new();
    }
    let mut found = Vec::new();
    for (at, item) in items.iter().enumerate().filter(|(_, item)| item.stamp.kind == Kind::Dir) {
        let part = Part::Other.below_git_dir(&item.name);
        if part.is_bulk() {
            found.push(Bulk { is_annex: part == Part::Annex, weight: item.weight, git_dir: visit.key.clone(), at });
        }
    }
    found
}

impl Finisher<'_> {
    /// Leaves out the bulk that is over the budget, and saves the unpushed objects in its place.
    pub(super) fn fit_git(&self, tops: &mut [Todo]) -> io::Result<()> {
        let mut found = Vec::new();
        each_visit(tops, &mut |visit| found.extend(bulk_in(visit)));
        found.sort();
        let mut room = self.options.settings.max_git;
        let mut too_large = Vec::new();
        for bulk in found {
            match room.checked_sub(bulk.weight) {
                Some(left) => room = left,
                None => too_large.push(bulk),
            }
        }
        let mut results = Vec::new();
        each_visit(tops, &mut |visit| {
            for bulk in too_large.iter().filter(|bulk| bulk.git_dir == visit.key) {
                let item = &mut visit.record.items[bulk.at];
                item.body = Body::Skipped(Reason::GitBudget);
                item.below = Default::default();
                visit.todo[bulk.at] = Todo::Nothing;
                if !bulk.is_annex {
                    let old = visit.old.iter().flat_map(|old| &old.record.items).find(|old| old.name == item.name);
                    results.push(self.save_unpushed(&visit.key, item, old, room));
                }
            }
        });
        results.into_iter().collect()
    }

    fn save_unpushed(&self, git_dir: &Name, item: &mut Item, old: Option<&Item>, room: u64) -> io::Result<()> {
        let unpushed = Unpushed::at(&key::to_path(git_dir, &self.store.root));
        let max_git = self.options.settings.max_git;
        // New commits only add to what is unpushed. So what has not fitted once is not tried again before a push.
        let memo_for = |body: Body| match body {
            Body::Skipped(Reason::GitBudget) => unpushed.remote_fingerprint() ^ max_git,
            _ => unpushed.fingerprint() ^ max_git,
        };
        let still_holds = |old: &&Item| match old.body {
            Body::Skipped(Reason::Deadline) => self.options.leave_backlog,
            body => old.memo == memo_for(body) && !self.options.rehash,
        };
        if let Some(old) = old.filter(still_holds) {
            item.body = old.body;
            item.memo = old.memo;
            return Ok(());
        }
        // Half of the time that is left is kept for reading files.
        let now = Instant::now();
        let stop = self.options.stop_reading.map(|stop| now + stop.saturating_duration_since(now) / 2);
        let is_late = || stop.is_some_and(|stop| Instant::now() >= stop);
        item.memo = unpushed.fingerprint() ^ max_git;
        match unpushed.save(self.batch, room, &is_late)? {
            Some(folder) => item.body = Body::Dir(folder),
            None if is_late() => item.body = Body::Skipped(Reason::Deadline),
            None => item.memo = memo_for(item.body),
        }
        Ok(())
    }
}
