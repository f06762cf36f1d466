//! Reading all the files that have changed and fit their budgets, the most urgent first.

use std::{
    io,
    sync::{
        PoisonError,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Instant,
};

use oops_common::{name::Name, term::Progress};
use oops_store::{Body, Class, Reason, objects::LARGE, sys};

use super::{finisher::Finisher, read::FileReader, units::Units};
use crate::{
    scan::{
        budget::{self, Job},
        clock::{self, Clock},
        git_state,
        pace::{HEAVY, Pace, Unrest},
        todo::{Todo, Visit, each_visit},
    },
    workers,
};

/// So few small files take no time worth a deadline, and are not worth putting in order.
const HANDFUL: usize = 64;

/// So many bytes to read are worth more threads.
const MANY_BYTES: u64 = 256 << 10;

/// What the reading of the files has to tell.
#[derive(Debug)]
pub struct Reading {
    /// Git state changed meanwhile, and so may not hang together.
    pub git_moved: bool,
    /// The keys that were left to the background.
    pub deferred: Vec<Name>,
    /// A large file that keeps changing was read.
    pub read_busy_file: bool,
    /// So much was read that the next scan should not have to read it again.
    pub was_long: bool,
}

impl Finisher<'_> {
    /// Reads what has changed and fits its budget.
    pub(super) fn read_files(&self, tops: &mut [Todo], clock: Clock, progress: &Progress) -> io::Result<Reading> {
        let now = clock::unix_seconds();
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
        if was_long || small.iter().map(|job| job.item.stamp.size).sum::<u64>() >= MANY_BYTES {
            workers::start();
        }
        let stop = self.options.stop_reading;
        workers::try_each(small.into_iter().enumerate(), |(position, job)| {
            read(job, if position < HANDFUL { None } else { stop })
        })?;
        workers::try_each(large.into_iter(), |job| {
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
        for top in tops {
            gather(top, &mut jobs);
        }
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
}

/// Adds a job for each file in and below a directory that is to be read or counts against a budget.
fn gather<'a>(todo: &'a mut Todo, jobs: &mut Vec<Job<'a>>) {
    let Todo::Finish(visit) = todo else { return };
    let Visit { key, record, todo, index, .. } = &mut **visit;
    let mut lineages = git_state::pack_lineages(key, &record.items);
    for (item, todo) in record.items.iter_mut().zip(todo) {
        match *todo {
            Todo::File { naming, is_guess, needs_reading } => {
                let lineage = lineages.remove(&item.name);
                jobs.push(Job { dir: key, index: index.as_deref(), item, naming, is_guess, needs_reading, lineage })
            }
            _ => gather(todo, jobs),
        }
    }
}
