//! Reading one file into the store, while it may be changing.

use std::{
    fs::File,
    io::{self, Read},
    sync::{Mutex, OnceLock, PoisonError},
    time::Instant,
};

use foldhash::HashMap;
use oops_common::name::Name;
use oops_store::{
    Body, Class, Id, Reason, Store,
    database::{self, Copier},
    key,
    objects::{self, Batch, Content, Kind, LARGE, Objects},
    sys::{self, Dir, Stamp, Stat},
};

use super::units::{Known, Units};
use crate::scan::{
    budget::Job,
    cache::Item,
    clock::Clock,
    git_state,
    pace::{Allowance, Occasion},
};

/// How often a file that keeps changing is read.
const TRIES: usize = 4;

/// Why a file was not saved.
enum Failure {
    /// The fault is the file's, and the scan goes on.
    File(io::Error),
    /// It changed while it was read, and may stand still at the next try.
    Changed,
    Skip(Reason),
    /// The fault is the store's, and the scan ends.
    Store(io::Error),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::TimedOut => Failure::Skip(Reason::Deadline),
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Failure::Skip(Reason::LowDisk),
            io::ErrorKind::UnexpectedEof => Failure::Changed,
            _ => Failure::File(error),
        }
    }
}

/// What a file is to the store.
#[derive(Clone, Copy, PartialEq)]
enum Nature {
    Ordinary,
    /// It is in git's `objects`, so the store of another working tree may have it already.
    GitHistory,
}

/// As much of an open file as it had at first. It may grow meanwhile, as a log does: the store reads large content
/// twice, and so finds out if that part has changed.
#[derive(Clone, Copy)]
struct Opened<'a> {
    file: &'a File,
    stamp: Stamp,
    time: Allowance,
    offset: u64,
}

impl Read for Opened<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = (self.stamp.size - self.offset).min(buffer.len() as u64);
        sys::read_at(self.file, &mut buffer[..length as usize], self.offset)?;
        self.offset += length;
        let now = sys::stat_of(self.file)?.stamp;
        let has_grown = self.stamp.size >= LARGE && now.size > self.stamp.size;
        if now == self.stamp || has_grown { Ok(length as usize) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
    }
}

impl Content for Opened<'_> {
    fn size(&self) -> u64 {
        self.stamp.size
    }

    fn open(&self) -> io::Result<Box<dyn Read + '_>> {
        Ok(Box::new(Opened { offset: 0, ..*self }))
    }

    fn deadline(&self) -> Option<Instant> {
        self.time.stop
    }

    fn due(&self) -> Option<Instant> {
        self.time.due
    }
}

/// A file's first bytes, or all of a small one.
fn read_start(mut opened: Opened) -> io::Result<Vec<u8>> {
    let length = if opened.stamp.size < LARGE { opened.stamp.size as usize } else { database::HEADER };
    let mut bytes = vec![0; length];
    opened.read_exact(&mut bytes)?;
    Ok(bytes)
}

pub struct FileReader<'a> {
    pub store: &'a Store,
    pub objects: &'a Objects,
    pub batch: &'a Batch<'a>,
    pub clock: Clock,
    pub max_file: u64,
    pub occasion: &'a Occasion,
    pub units: &'a Units,
    /// The logs that have been read with each database, by its key.
    pub logs: Mutex<HashMap<Name, Vec<Item>>>,
    /// The stores of the repository's other working trees.
    pub siblings: OnceLock<Vec<Objects>>,
}

impl FileReader<'_> {
    /// Saves a job's file or symlink, and makes its item describe what was saved.
    pub fn save(&self, job: &mut Job, stop: Option<Instant>) -> io::Result<()> {
        for _ in 0..TRIES {
            job.item.body = match self.read(job, stop) {
                Ok((body, stat)) => {
                    job.item.stamp = stat.stamp;
                    job.item.trusted = self.clock.trusts(&stat);
                    body
                }
                Err(Failure::Changed) => continue,
                // It has been made anew, or what was missing was something else.
                Err(Failure::File(error)) if sys::is_missing(&error) && self.is_there(job) => continue,
                Err(Failure::File(error)) if sys::is_missing(&error) => Body::Absent,
                Err(Failure::File(_)) => Body::Skipped(Reason::Unreadable),
                Err(Failure::Skip(reason)) => Body::Skipped(reason),
                Err(Failure::Store(error)) => return Err(error),
            };
            return Ok(());
        }
        job.item.body = Body::Skipped(Reason::Unstable);
        Ok(())
    }

    fn is_there(&self, job: &Job) -> bool {
        Dir::at_key(&self.store.root, job.dir).and_then(|dir| dir.stat(&job.item.name)).is_ok()
    }

    fn read(&self, job: &Job, stop: Option<Instant>) -> Result<(Body, Stat), Failure> {
        if stop.is_some_and(|stop| Instant::now() >= stop) {
            return Err(Failure::Skip(Reason::Deadline));
        }
        let item = &*job.item;
        let dir = Dir::at_key(&self.store.root, job.dir)?;
        if item.stamp.kind == sys::Kind::Link {
            let stat = dir.stat(&item.name)?;
            let target = dir.read_link(&item.name)?;
            if dir.stat(&item.name)?.stamp != stat.stamp {
                return Err(Failure::Changed);
            }
            return Ok((Body::Link(self.put_small(target, Nature::Ordinary)?), stat));
        }
        let file = dir.open_file(&item.name)?;
        let stat = sys::stat_of(&file)?;
        if stat.stamp.kind != sys::Kind::File {
            return Err(Failure::Changed);
        }
        if stat.stamp.size > self.max_file && item.class != Class::Git {
            return Err(Failure::Skip(Reason::TooLarge));
        }
        let path = key::join(job.dir, &item.name);
        let known = self.units.databases.get(&path);
        let time = self.occasion.allowance(&path, stop);
        let opened = Opened { file: &file, stamp: stat.stamp, time, offset: 0 };
        let start = read_start(opened);
        let is_database = known.is_some()
            || match &start {
                Ok(start) => database::has_header(start),
                Err(_) => database::is_named_as_one(&item.name),
            };
        if is_database && item.class != Class::Git {
            drop(file);
            return self.read_database(&dir, &path, known, time);
        }
        let is_history = item.class == Class::Git && key::parts(job.dir).any(|part| part == b"objects");
        let nature = if is_history { Nature::GitHistory } else { Nature::Ordinary };
        let id = if stat.stamp.size < LARGE {
            self.put_small(start?, nature)?
        } else {
            self.put_large(&opened, job.lineage.as_ref().unwrap_or(&path), nature)?
        };
        Ok((Body::File(id), stat))
    }

    /// Saves a database with its logs, as they all were at one moment. `known` has those of its files that the store has.
    fn read_database(
        &self,
        dir: &Dir,
        path: &Name,
        known: Option<&HashMap<Name, Known>>,
        time: Allowance,
    ) -> Result<(Body, Stat), Failure> {
        let known = |name: &Name| known?.get(name).copied();
        let has = |name: &Name, stamp: &Stamp| known(name).is_some_and(|known| known.stamp == *stamp);
        let temp_dir = self.store.temp_dir();
        let mut copier = Copier::new(&temp_dir);
        copier.may_pause = self.occasion.is_at_stake(path);
        copier.deadline = time.due.or(time.stop);
        copier.has = &has;
        let parts = copier.copy(dir, key::base(path))?.ok_or(Failure::Skip(Reason::Unstable))?;

        let own_stat = parts[0].stat;
        let (dir_key, _) = key::split(path).unwrap_or_default();
        let mut items = Vec::new();
        for part in parts {
            let body = match &part.copy {
                Some(copy) => Body::File(self.put_copy(copy, &key::join(dir_key, &part.name), time)?),
                None => known(&part.name).map_or(Body::Skipped(Reason::Unstable), |known| known.body),
            };
            items.push(Item { body, trusted: self.clock.trusts(&part.stat), ..Item::new(part.name, part.stat.stamp) });
        }
        let own = items.remove(0);
        self.logs.lock().unwrap_or_else(PoisonError::into_inner).insert(path.clone(), items);
        Ok((own.body, own_stat))
    }

    fn put_copy(&self, file: &File, lineage: &[u8], time: Allowance) -> Result<Id, Failure> {
        let opened = Opened { file, stamp: sys::stat_of(file)?.stamp, time, offset: 0 };
        if opened.stamp.size < LARGE {
            self.put_small(read_start(opened)?, Nature::Ordinary)
        } else {
            self.put_large(&opened, lineage, Nature::Ordinary)
        }
    }

    /// Takes a file of git's history from another working tree's store, if one has it. Tells whether this store has it now.
    fn borrow(&self, id: Id) -> bool {
        let siblings = self.siblings.get_or_init(|| git_state::sibling_stores(self.store));
        !siblings.is_empty() && (self.batch.reuse(id) || self.batch.borrow(id, siblings))
    }

    fn put_small(&self, bytes: Vec<u8>, nature: Nature) -> Result<Id, Failure> {
        let id = objects::hash(Kind::Blob, &bytes)?;
        if nature == Nature::Ordinary {
            self.batch.put_owned(id, bytes).map_err(Failure::Store)?;
        } else if !self.borrow(id) {
            self.batch.put_history(id, &bytes).map_err(Failure::Store)?;
        }
        Ok(id)
    }

    fn put_large(&self, content: &dyn Content, lineage: &[u8], nature: Nature) -> Result<Id, Failure> {
        let measured = self.objects.measure(Kind::Blob, lineage, content)?;
        if nature == Nature::GitHistory {
            self.borrow(measured.id());
        }
        self.batch.put_measured(&measured).map_err(Failure::Store)??;
        Ok(measured.id())
    }
}
