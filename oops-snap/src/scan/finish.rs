//! What follows the walk: budgets, reading, and the trees of the directories that changed.

use std::{
    io,
    path::Path,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Instant,
};

use oops_common::{name::Name, term::Progress};
use oops_store::{
    Body, Class, Reason, classes, key,
    objects::{Batch, LARGE},
    sys::{Dir, Kind, Space},
    tree,
};
use rayon::prelude::*;

use super::{
    Options,
    budget::{self, Job},
    cache::{Cache, Item},
    git_state::{Part, Unpushed},
    read::FileReader,
    walk::{Todo, Visit},
};

/// So few small files take no time worth a deadline, and are not worth putting in order.
const HANDFUL: usize = 64;

/// Calls `each` for every directory with work left, parents first.
fn each_visit(todos: &mut [Todo], each: &mut dyn FnMut(&mut Visit) -> io::Result<()>) -> io::Result<()> {
    todos.iter_mut().try_for_each(|todo| match todo {
        Todo::Finish(visit) => each(visit).and_then(|()| each_visit(&mut visit.todo, each)),
        _ => Ok(()),
    })
}

fn gather<'a>(todo: &'a mut Todo, jobs: &mut Vec<Job<'a>>) {
    let Todo::Finish(visit) = todo else { return };
    let Visit { key, record, todo, index, .. } = &mut **visit;
    for (item, todo) in record.items.iter_mut().zip(todo) {
        let (dir, index) = (&*key, index.as_deref());
        match *todo {
            Todo::File { want, is_guess, needs_reading } => {
                jobs.push(Job { dir, index, item, want, is_guess, needs_reading })
            }
            _ => gather(todo, jobs),
        }
    }
}

/// The positions of a git directory's `objects`, `lfs` and `annex`.
fn stores(visit: &Visit) -> Vec<(usize, Part)> {
    let items = &visit.record.items;
    let is_git_dir = items.iter().any(|item| item.class == Class::Git && *item.name == *b"HEAD");
    let dirs = (0..items.len()).filter(|at| is_git_dir && items[*at].stamp.kind == Kind::Dir);
    dirs.map(|at| (at, Part::Other.below(&items[at].name, true))).filter(|(_, part)| part.is_store()).collect()
}

pub struct Finisher<'a> {
    pub root: &'a Path,
    pub options: &'a Options<'a>,
    pub batch: &'a Batch<'a>,
    pub cache: &'a Cache,
}

impl Finisher<'_> {
    /// Keeps git history within `oops.maxGit`: small repositories whole, and of the others what no remote has.
    pub fn fit_git(&self, tops: &mut [Todo]) -> io::Result<()> {
        let mut found = Vec::new();
        each_visit(tops, &mut |visit| {
            let store =
                |(at, part): (usize, Part)| (part == Part::Annex, visit.record.items[at].weight, visit.key.clone(), at);
            found.extend(stores(visit).into_iter().map(store));
            Ok(())
        })?;
        found.sort();
        let mut room = self.options.settings.max_git;
        found.retain(|(_, weight, ..)| room.checked_sub(*weight).map(|left| room = left).is_none());
        each_visit(tops, &mut |visit| {
            for (is_annex, _, _, at) in found.iter().filter(|(_, _, key, _)| *key == visit.key) {
                let old = visit.old.iter().flat_map(|(_, record)| &record.items).find(|old| *old.name == *b"objects");
                let item = &mut visit.record.items[*at];
                (item.body, item.below, visit.todo[*at]) =
                    (Body::Skipped(Reason::GitBudget), Default::default(), Todo::Nothing);
                if !is_annex {
                    self.save_unpushed(&visit.key, item, old, room)?;
                }
            }
            Ok(())
        })
    }

    fn save_unpushed(&self, git_dir: &Name, item: &mut Item, old: Option<&Item>, mut room: u64) -> io::Result<()> {
        let unpushed = Unpushed::at(&key::to_path(git_dir, self.root));
        item.memo = unpushed.fingerprint() ^ self.options.settings.max_git;
        if let Some(old) = old.filter(|old| old.memo == item.memo && old.body != Body::Skipped(Reason::Deadline)) {
            item.body = old.body;
            return Ok(());
        }
        // The files must have their share of the time.
        let stop =
            self.options.stop_reading.map(|stop| Instant::now() + stop.saturating_duration_since(Instant::now()) / 2);
        let late = || stop.is_some_and(|stop| Instant::now() >= stop);
        match unpushed
            .save(self.batch, &mut |size| !late() && room.checked_sub(size).map(|left| room = left).is_some())?
        {
            Some(folder) => item.body = Body::Dir(folder),
            None if late() => item.body = Body::Skipped(Reason::Deadline),
            None => {}
        }
        Ok(())
    }

    /// Reads what has changed and fits. Tells whether git state changed meanwhile, and so may not hang together.
    pub fn read(
        &self,
        tops: &mut [Todo],
        reader: &FileReader,
        space: Option<Space>,
        progress: &Progress,
    ) -> io::Result<bool> {
        let mut jobs = Vec::new();
        tops.iter_mut().for_each(|top| gather(top, &mut jobs));
        budget::fit_local_data(&mut jobs, self.options.settings);
        budget::fit_guesses(&mut jobs);
        jobs.retain(|job| job.needs_reading);
        let is_small = |job: &Job| job.item.stamp.size < LARGE;
        if self.options.stop_reading.is_some() && (jobs.len() > HANDFUL || !jobs.iter().all(is_small)) {
            jobs.sort_by_cached_key(|job| (job.urgency(), job.item.stamp.size / (64 << 10)));
        }
        if let Some(space) = space {
            budget::fit_disk(&mut jobs, space);
        }
        let git_moved = AtomicBool::new(false);
        jobs.into_iter().filter(|job| job.needs_reading).enumerate().par_bridge().try_for_each(|(turn, job)| {
            let (stop, seen) =
                (self.options.stop_reading.filter(|_| turn >= HANDFUL || !is_small(&job)), job.item.stamp);
            reader.save(job.dir, job.item, stop)?;
            if job.item.class == Class::Git && (job.item.stamp != seen || job.item.body == Body::Absent) {
                git_moved.store(true, Relaxed);
            }
            progress.tick();
            Ok::<_, io::Error>(())
        })?;
        Ok(git_moved.into_inner())
    }

    /// Leaves out each database that was written to while its log was read, since the two may not
    /// fit together. Tells whether there was one.
    pub fn drop_torn_databases(&self, tops: &mut [Todo]) -> io::Result<bool> {
        let mut torn = false;
        each_visit(tops, &mut |visit| {
            let items = &mut visit.record.items;
            let saved = items.iter().filter(|item| item.node().is_saved());
            let databases: Vec<Name> =
                saved.filter_map(|item| classes::database_of(&item.name)).map(Name::from).collect();
            for database in databases {
                let Ok(at) = items.binary_search_by(|item| item.name.cmp(&database)) else { continue };
                let now = Dir::at_key(self.root, &visit.key).and_then(|dir| dir.stat(&database));
                if items[at].node().blob().is_some() && now.is_ok_and(|now| now.stamp != items[at].stamp) {
                    let unit = items
                        .iter_mut()
                        .filter(|item| *classes::database_of(&item.name).unwrap_or(&item.name) == *database);
                    unit.filter(|item| item.stamp.kind == Kind::File)
                        .for_each(|item| item.body = Body::Skipped(Reason::Unstable));
                    torn = true;
                }
            }
            Ok(())
        })?;
        Ok(torn)
    }

    /// Stores a directory and all that changed below it, and completes its item. Gives what was left out there.
    pub fn build(&self, item: &mut Item, todo: Todo) -> io::Result<Vec<(Name, Reason)>> {
        let Todo::Finish(visit) = todo else { return Ok(Vec::new()) };
        let Visit { key, mut record, todo, partial, old, .. } = *visit;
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

        fn nodes(items: &[Item]) -> impl Iterator<Item = (&[u8], oops_store::Node)> {
            items.iter().map(|item| (&item.name[..], item.node()))
        }
        let old = old.filter(|(old, _)| old.node().folder().is_some_and(|folder| folder.partial == partial));
        item.body = match &old {
            Some((old, was)) if nodes(&was.items).eq(nodes(&record.items)) => old.body,
            _ => Body::Dir(tree::write(self.batch, nodes(&record.items), partial)?),
        };
        item.below = match &old {
            Some((old, was)) if !self.cache.rewrite && *was == record => old.below,
            _ => self.cache.add(&record),
        };
        Ok(left_out)
    }
}
