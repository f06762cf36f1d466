//! Which files fit their budgets, and in what order they are read. These decisions do no I/O of their own.

use oops_common::name::Name;
use oops_store::{Body, Class, Reason, classes, key, objects::LARGE, rules, settings::Settings, sys::Space};

use super::{cache::Item, repo::Index};
use crate::policy::Naming;

/// With less free space than this, large extras are not saved.
const LOW_DISK: u64 = 1 << 30;

/// The most bytes of what is probably a tool's own that one snapshot saves because a call names it.
const GUESSES: u64 = 16 << 20;
/// Each file counts as at least this many bytes of that, so that no more than about 2,000 are read.
const LEAST_GUESS: u64 = 8 << 10;

/// A file that is to be read, or that counts against a budget.
pub struct Job<'a> {
    pub dir: &'a Name,
    pub index: Option<&'a Index>,
    pub item: &'a mut Item,
    pub naming: Naming,
    /// It is saved only if it fits the budget for guesses.
    pub is_guess: bool,
    pub needs_reading: bool,
    /// The key under which its earlier versions were saved, if that is not its own.
    pub lineage: Option<Name>,
}

/// How soon a file is read. What would be lost for good comes before what git could give back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    NamedAndIrreplaceable,
    Irreplaceable,
    /// A call names it, and it is git's own or git has it.
    Named,
    GitState,
    /// Git has this very file.
    Clean,
}

impl Job<'_> {
    fn leave_out(&mut self, reason: Reason) {
        self.item.body = Body::Skipped(reason);
        self.needs_reading = false;
    }

    pub fn urgency(&self) -> Urgency {
        let is_clean =
            || self.index.is_some_and(|index| index.is_clean(&key::join(self.dir, &self.item.name), &self.item.stamp));
        let (if_named, otherwise) = match self.item.class {
            Class::Git => (Urgency::Named, Urgency::GitState),
            Class::Source if is_clean() => (Urgency::Named, Urgency::Clean),
            _ => (Urgency::NamedAndIrreplaceable, Urgency::Irreplaceable),
        };
        if self.naming == Naming::Unnamed { otherwise } else { if_named }
    }
}

/// Leaves out the local data that is over its budget, large files first. What a call names is
/// bounded only by the store as a whole, and what a restore will replace is not bounded.
pub fn fit_local_data(jobs: &mut [Job], settings: &Settings) {
    for (naming, mut room) in [(Naming::Unnamed, settings.max_ignored), (Naming::Named, settings.max_store)] {
        // A file such as `.gitignore` is always saved: without it, a restore could not tell what was ignored.
        let counts = |job: &&mut Job| {
            job.item.class == Class::Local
                && job.naming == naming
                && !job.is_guess
                && !rules::FILES.contains(&&job.item.name[..])
        };
        let mut local: Vec<&mut Job> = jobs.iter_mut().filter(counts).collect();
        local.sort_by_key(|job| job.item.stamp.size);
        for job in local {
            match room.checked_sub(job.item.stamp.size.max(1)) {
                Some(left) => room = left,
                None => job.leave_out(Reason::OverBudget),
            }
        }
    }
}

/// Leaves out the guesses that are over their budget, large files first: what people write by hand is small.
pub fn fit_guesses(jobs: &mut [Job]) {
    let mut guesses: Vec<&mut Job> = jobs.iter_mut().filter(|job| job.is_guess).collect();
    // A file that the snapshot before the call has saved comes first: the one after the call must have it too.
    guesses.sort_by_key(|job| (job.needs_reading, job.item.stamp.size));
    let mut room = GUESSES;
    for job in guesses {
        match room.checked_sub(job.item.stamp.size.max(LEAST_GUESS)) {
            Some(left) => room = left,
            None if key::parts(job.dir).any(classes::is_other_vcs) => job.leave_out(Reason::OtherVcs),
            None => job.leave_out(Reason::Regenerable),
        }
    }
}

/// Leaves out what would fill the disk. `jobs` are in the order of reading.
pub fn fit_disk(jobs: &mut [Job], space: Space) {
    let reserve = (space.total / 20).min(64 << 20);
    let mut free = space.free;
    for job in jobs.iter_mut().filter(|job| job.needs_reading && job.naming != Naming::Doomed) {
        let size = job.item.stamp.size;
        let floor = if size >= LARGE && job.item.class == Class::Local { LOW_DISK } else { reserve };
        match free.checked_sub(size).filter(|left| *left >= floor) {
            Some(left) => free = left,
            None => job.leave_out(Reason::LowDisk),
        }
    }
}

#[cfg(test)]
mod tests {
    use oops_store::{settings::Config, sys::Stamp};

    use super::*;

    /// The files that `decide` leaves out, by position.
    fn left_out(files: &[(Class, Naming, u64)], decide: impl FnOnce(&mut [Job])) -> Vec<usize> {
        let item = |&(class, _, size): &(Class, Naming, u64)| Item {
            class,
            ..Item::new("f".into(), Stamp { size, ..Stamp::default() })
        };
        let mut items: Vec<_> = files.iter().map(item).collect();
        let dir = Name::default();
        let job = |(item, &(_, naming, _)): (_, &(Class, Naming, u64))| Job {
            dir: &dir,
            index: None,
            item,
            naming,
            is_guess: false,
            needs_reading: true,
            lineage: None,
        };
        let mut jobs: Vec<_> = items.iter_mut().zip(files).map(job).collect();
        decide(&mut jobs);
        (0..jobs.len()).filter(|at| !jobs[*at].needs_reading).collect()
    }

    #[test]
    fn small_local_files_come_first_and_named_ones_do_not_count() {
        let settings = Settings { max_ignored: 10, max_store: 100, ..Config::load(None).settings() };
        let (local, plain) = (Class::Local, Naming::Unnamed);
        let files = [
            (local, plain, 7),
            (local, plain, 4),
            (local, plain, 5),
            (Class::Source, plain, 99),
            (local, Naming::Named, 50),
        ];
        assert_eq!(left_out(&files, |jobs| fit_local_data(jobs, &settings)), [0]);
    }

    #[test]
    fn a_nearly_full_disk_loses_large_extras_and_never_its_last_bytes() {
        let (source, plain) = (Class::Source, Naming::Unnamed);
        let files = [
            (Class::Local, plain, 100),
            (Class::Local, Naming::Named, 2 << 20),
            (source, plain, 30 << 20),
            (source, plain, 30 << 20),
            (source, Naming::Doomed, 30 << 20),
        ];
        assert_eq!(left_out(&files, |jobs| fit_disk(jobs, Space { free: 100 << 20, total: 10 << 30 })), [1, 3]);
    }
}
