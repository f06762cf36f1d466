//! What follows the walk: budgets, reading, and the trees of the directories that changed.

use std::{
    io,
    sync::{
        PoisonError,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Instant,
};

use oops_common::{name::Name, term::Progress};
use oops_store::{
    Body, Class, Reason, Store, key,
    objects::{Batch, LARGE, Objects},
    sys, tree,
};
use rayon::prelude::*;

use super::{
    Options,
    budget::{self, Job},
    cache::{Cache, Item},
    clock::Clock,
    git_state,
    pace::{HEAVY, Occasion, Pace, Unrest},
    read::FileReader,
    units::Units,
    walk::{Todo, Visit},
    watched,
};

/// So few small files take no time worth a deadline, and are not worth putting in order.
const HANDFUL: usize = 64;

/// Calls `each` for every directory with work left, parents first.
pub fn each_visit(todos: &mut [Todo], each: &mut dyn FnMut(&mut Visit)) {
    for todo in todos {
        if let Todo::Finish(visit) = todo {
            each(visit);
            each_visit(&mut visit.todo, each);
        }
    }
}

fn gather<'a>(todo: &'a mut Todo, jobs: &mut Vec<Job<'a>>) {
    let Todo::Finish(visit) = todo else { return };
    let Visit { key, record, todo, index, .. } = &mut **visit;
    let mut lineages = git_state::pack_lineages(key, &record.items);
    for (item, todo) in record.items.iter_mut().zip(todo) {
        let (dir, index) = (&*key, index.as_deref());
        match *todo {
            Todo::File { want, is_guess, needs_reading } => {
                let lineage = lineages.remove(&item.name);
                jobs.push(Job { dir, index, item, want, is_guess, needs_reading, lineage })
            }
            _ => gather(todo, jobs),
        }
    }
}

/// What the reading of the files has to tell.
#[derive(Debug)]
pub struct Reading {
    /// Git state changed meanwhile, and so may not hang together.
    pub git_moved: bool,
    /// The keys that were left to the background.
    pub deferred: Vec<Name>,
    pub read_busy_file: bool,
    /// So much was read that the next scan should not have to read it again.
    pub was_long: bool,
}

pub struct Finisher<'a> {
    pub store: &'a Store,
    pub objects: &'a Objects,
    pub occasion: &'a Occasion,
    pub options: &'a Options<'a>,
    pub batch: &'a Batch<'a>,
    pub cache: &'a Cache,
}

impl Finisher<'_> {
    /// Reads what has changed and fits its budget.
    pub fn read(&self, tops: &mut [Todo], clock: Clock, progress: &Progress) -> io::Result<Reading> {
        let now = jiff::Timestamp::now().as_second().max(0) as u64;
        let mut units = Units::default();
        each_visit(tops, &mut |visit| units.prepare(&self.store.root, visit, self.occasion, now));
        let reader = FileReader {
            store: self.store,
            objects: self.objects,
            batch: self.batch,
            clock,
            max_file: self.options.settings.max_file,
            occasion: self.occasion,
            units: &units,
            logs: Default::default(),
            siblings: Default::default(),
        };
        let git_moved = AtomicBool::new(false);
        let read = |mut job: Job, stop| {
            let seen = job.item.stamp;
            reader.save(&mut job, stop)?;
            if job.item.class == Class::Git && (job.item.stamp != seen || job.item.body == Body::Absent) {
                git_moved.store(true, Relaxed);
            }
            if job.item.body == Body::Skipped(Reason::Unstable) {
                job.item.memo = Unrest::certain(now).memo();
            }
            progress.tick();
            Ok::<_, io::Error>(())
        };

        // Whatever becomes of the large files, the small ones have been read by then.
        let (small, large): (Vec<_>, Vec<_>) = self.jobs(tops).into_iter().partition(|job| job.item.stamp.size < LARGE);
        let was_long = small.len() > HANDFUL || !large.is_empty();
        let stop = self.options.stop_reading;
        let small = small.into_iter().enumerate().par_bridge();
        small.try_for_each(|(turn, job)| read(job, if turn < HANDFUL { None } else { stop }))?;
        large.into_iter().par_bridge().try_for_each(|job| {
            let is_too_slow = self.occasion.pace == Pace::FollowUp && job.item.stamp.size >= HEAVY;
            read(job, if is_too_slow { Some(Instant::now()) } else { stop })
        })?;

        let logs = reader.logs.into_inner().unwrap_or_else(PoisonError::into_inner);
        if !logs.is_empty() || !units.databases.is_empty() {
            each_visit(tops, &mut |visit| units.complete(visit, &logs));
        }
        Ok(Reading {
            git_moved: git_moved.into_inner(),
            deferred: units.deferred,
            read_busy_file: units.reads_busy_file,
            was_long,
        })
    }

    /// The files to read, the most urgent first.
    fn jobs<'t>(&self, tops: &'t mut [Todo]) -> Vec<Job<'t>> {
        let mut jobs = Vec::new();
        tops.iter_mut().for_each(|top| gather(top, &mut jobs));
        budget::fit_local_data(&mut jobs, self.options.settings);
        budget::fit_guesses(&mut jobs);
        jobs.retain(|job| job.needs_reading);
        let is_large = |job: &Job| job.item.stamp.size >= LARGE;
        if jobs.iter().any(is_large) || self.options.stop_reading.is_some() && jobs.len() > HANDFUL {
            jobs.sort_by_cached_key(|job| (is_large(job), job.urgency(), job.item.stamp.size / (64 << 10)));
        }
        if let Some(space) = sys::space(&self.store.dir) {
            budget::fit_disk(&mut jobs, space);
        }
        jobs.retain(|job| job.needs_reading);
        jobs
    }

    /// Stores a directory and all that changed below it, and completes its item. Gives what was left out there.
    pub fn build(&self, item: &mut Item, todo: Todo) -> io::Result<Vec<(Name, Reason)>> {
        let Todo::Finish(visit) = todo else { return Ok(Vec::new()) };
        let Visit { key, mut record, todo, partial, old, context, .. } = *visit;
        let open: Vec<_> =
            record.items.iter_mut().zip(todo).filter(|(_, todo)| matches!(todo, Todo::Finish(_))).collect();
        let below = open.into_par_iter().map(|(item, todo)| self.build(item, todo)).collect::<io::Result<Vec<_>>>()?;
        let gap = |item: &Item| match item.body {
            Body::Skipped(reason) if !reason.is_harmless() => Some((key::join(&key, &item.name), reason)),
            Body::Dir(folder) if folder.partial && item.class == Class::Git && item.memo != 0 => {
                Some((key::join(&key, &item.name), Reason::GitBudget))
            }
            _ => None,
        };
        let left_out: Vec<_> = record.items.iter().filter_map(gap).chain(below.into_iter().flatten()).collect();
        item.trusted &= left_out.is_empty();
        item.settled = watched::settle(&record, context);

        fn nodes(items: &[Item]) -> impl Iterator<Item = (&[u8], oops_store::Node)> {
            items.iter().map(|item| (&item.name[..], item.node()))
        }
        let old = old.filter(|(old, _)| old.node().folder().is_some_and(|folder| folder.partial == partial));
        item.body = match &old {
            Some((old, was)) if nodes(&was.items).eq(nodes(&record.items)) => old.body,
            _ => Body::Dir(tree::write_at(self.batch, &key, nodes(&record.items), partial)?),
        };
        item.below = match &old {
            Some((old, was)) if !self.cache.rewrite && *was == record => old.below,
            _ => self.cache.add(&record),
        };
        Ok(left_out)
    }
}
