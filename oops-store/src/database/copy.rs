//! Copying a database and its logs as of one moment, with nothing written beside them.
//!
//! A copy is sound if the database's own file stood still from before it was read until after its logs were. That is
//! checked every time. SQLite's locks only serve to make it stand still:
//!
//! - With a write-ahead log, a reader's locks keep checkpoints away. Writers go on adding to the log, and never wait.
//! - With a rollback journal, a reader's lock keeps writers waiting, so it is taken only when the caller allows that.
//!
//! The locks are those of <https://www.sqlite.org/walformat.html> and <https://www.sqlite.org/lockingv3.html>.

use std::{
    fs::File,
    io::{self, Read},
    ops::Range,
    path::Path,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use oops_common::name::Name;

use super::names::{DUCKDB_WAL, HEADER, JOURNAL, SHM, WAL, has_header, is_duckdb, with_ending};
use crate::sys::{self, Dir, Kind, Stamp, Stat};

/// A writer locks this byte of the database while it waits for the readers to leave, and so keeps new ones out.
const PENDING: Range<u64> = 0x4000_0000..0x4000_0001;
/// Readers share these, and whoever writes the database's file has them alone.
const SHARED: Range<u64> = 0x4000_0002..0x4000_0200;
/// A checkpoint needs this byte of the log's index for itself.
const FIRST_READER: Range<u64> = 123..124;

const TRIES: u32 = 8;
/// How long to wait for a transaction or a checkpoint to end.
const PATIENCE: Duration = Duration::from_millis(1500);

/// A file that changed longer ago than this cannot change again and keep its stamp.
const TICK: Duration = Duration::from_millis(20);
/// A program that has kept a database to itself for this long without writing is idle.
const IDLE: Duration = Duration::from_secs(1);

/// One file of a database.
#[derive(Debug)]
#[non_exhaustive]
pub struct Part {
    /// Its name in the directory.
    pub name: Name,
    /// As the file was when its copy began, but with the size of the copy.
    pub stat: Stat,
    /// A temporary file with its content, unless the caller has that already.
    pub copy: Option<File>,
}

/// Copies databases.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Copier<'a> {
    /// Where the copies go.
    pub temp_dir: &'a Path,
    /// A writer may be made to wait.
    pub may_pause: bool,
    /// When to give up.
    pub deadline: Option<Instant>,
    /// Whether the caller has the content of a file with this name and stamp.
    pub has: &'a dyn Fn(&Name, &Stamp) -> bool,
}

/// The first bytes of a file. In a database, they count its transactions; in a log, they change when it starts over.
fn start_of(file: &File, length: usize) -> io::Result<Vec<u8>> {
    let mut start = vec![0; file.metadata()?.len().min(length as u64) as usize];
    match sys::read_at(file, &mut start, 0) {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(Vec::new()),
        result => result.map(|()| start),
    }
}

fn has_been_still(stamp: &Stamp, time: Duration) -> bool {
    let now = Timestamp::now().as_nanosecond();
    [stamp.mtime, stamp.ctime].iter().all(|then| now.abs_diff((*then).into()) > time.as_nanos())
}

/// A database that is open for one try. Its locks end with it.
struct Opened<'a> {
    dir: &'a Dir,
    name: &'a [u8],
    file: File,
    /// The index of its log, while that is locked.
    index: Option<File>,
    is_sqlite: bool,
    has_wal: bool,
    is_locked: bool,
}

impl<'a> Opened<'a> {
    fn new(dir: &'a Dir, name: &'a [u8]) -> io::Result<Opened<'a>> {
        let file = dir.open_file(name)?;
        let header = start_of(&file, HEADER)?;
        // This byte of SQLite's header is 2 if the database uses a write-ahead log.
        let is_in_wal_mode = has_header(&header) && header.get(18) == Some(&2);
        let has_wal = is_in_wal_mode || dir.stat(&with_ending(name, WAL)).is_ok();
        Ok(Opened { dir, name, file, index: None, is_sqlite: !is_duckdb(&header), has_wal, is_locked: false })
    }

    /// Takes a reader's locks, if they can be had in time.
    fn lock(&mut self, until: Instant) {
        let wait_for = |take: &dyn Fn() -> io::Result<bool>| loop {
            match take() {
                Ok(false) if Instant::now() < until => std::thread::sleep(Duration::from_micros(300)),
                result => return result.unwrap_or(false),
            }
        };
        // A program that is the first to open it needs all of the index to itself.
        let is_in_use = sys::is_locked(&self.file);
        let file = &self.file;
        let has_shared = wait_for(&|| {
            let has_shared = sys::lock_range(file, PENDING)? && sys::lock_range(file, SHARED)?;
            sys::unlock_range(file, PENDING).map(|()| has_shared)
        });
        if has_shared
            && self.has_wal
            && is_in_use
            && let Ok(index) = self.dir.open_file(&with_ending(self.name, SHM))
            && wait_for(&|| sys::lock_range(&index, FIRST_READER))
        {
            self.index = Some(index);
        }
        self.is_locked = has_shared && (!self.has_wal || !is_in_use || self.index.is_some());
    }

    fn is_being_written(&self) -> bool {
        sys::is_range_write_locked(&self.file, SHARED)
    }

    /// Whether any write to its file from now on is sure to show in its stamp or its header.
    fn would_show_writes(&self, stamp: &Stamp) -> bool {
        let counts_transactions = self.is_sqlite && !self.has_wal;
        self.is_locked
            || has_been_still(stamp, IDLE)
            || (!self.is_being_written() && (counts_transactions || has_been_still(stamp, TICK)))
    }
}

impl<'a> Copier<'a> {
    /// One that makes no writer wait, takes its time, and copies every file.
    pub fn new(temp_dir: &'a Path) -> Copier<'a> {
        Copier { temp_dir, may_pause: false, deadline: None, has: &|_, _| false }
    }

    /// Copies a database, and then those of its logs that belong with that copy. Gives `None` if it never stood still.
    pub fn copy(&self, dir: &Dir, name: &[u8]) -> io::Result<Option<Vec<Part>>> {
        let until = Instant::now() + PATIENCE;
        let until = self.deadline.map_or(until, |deadline| deadline.min(until));
        for tried in 0..TRIES {
            let mut opened = Opened::new(dir, name)?;
            let is_in_use = tried > 0 || sys::is_locked(&opened.file);
            // A program that keeps the database to itself never lets go, so one try is without the wait.
            let is_idle = tried == 0 && has_been_still(&sys::stat_of(&opened.file)?.stamp, IDLE);
            if opened.is_sqlite && is_in_use && (opened.has_wal || (self.may_pause && tried > 0)) {
                opened.lock(if is_idle { Instant::now() } else { until });
            }
            if let Some(parts) = self.try_copy(&opened)? {
                return Ok(Some(parts));
            }
            drop(opened);
            std::thread::sleep(Duration::from_millis(2) * tried);
        }
        Ok(None)
    }

    /// One try. Gives `None` if the database changed meanwhile, or may have.
    fn try_copy(&self, opened: &Opened) -> io::Result<Option<Vec<Part>>> {
        let Opened { dir, name, file, .. } = opened;
        let stat = sys::stat_of(file)?;
        let header = start_of(file, HEADER)?;
        if stat.stamp.kind != Kind::File || !opened.would_show_writes(&stat.stamp) {
            return Ok(None);
        }
        let is_still = || Ok(dir.stat(name)?.stamp == stat.stamp);
        let mut parts = vec![self.copy_file(Name::from(*name), file, stat, &is_still)?];
        if !is_still()? {
            return Ok(None);
        }
        for ending in [WAL, SHM, JOURNAL, DUCKDB_WAL] {
            let log_name = with_ending(name, ending);
            let is_file = sys::if_present(dir.stat(&log_name))?.is_some_and(|stat| stat.stamp.kind == Kind::File);
            if !is_file {
                continue;
            }
            // Closing a second descriptor of the index would end its lock on some systems.
            let locked_index = if ending == SHM { opened.index.as_ref() } else { None };
            let newly_opened = match locked_index {
                Some(_) => None,
                None => sys::if_present(dir.open_file(&log_name))?,
            };
            let Some(log) = locked_index.or(newly_opened.as_ref()) else { continue };
            let before = sys::stat_of(log)?;
            let start = start_of(log, 32)?;
            let part = self.copy_file(log_name, log, before, &|| Ok(true))?;
            let is_unchanged = sys::stat_of(log)?.stamp == before.stamp;
            let has_only_grown = part.stat.stamp.size == before.stamp.size && start_of(log, 32)? == start;
            match ending {
                // A transaction that has not reached the database yet has nothing to roll back.
                JOURNAL if !is_unchanged && !opened.is_being_written() => {}
                JOURNAL if !is_unchanged => return Ok(None),
                // Whoever reads a log stops at a transaction that is not whole.
                WAL | DUCKDB_WAL if !has_only_grown => return Ok(None),
                _ => parts.push(part),
            }
        }
        let is_sound = opened.would_show_writes(&stat.stamp) && start_of(file, HEADER)? == header && is_still()?;
        Ok(is_sound.then_some(parts))
    }

    /// Copies as much as a file had at first, or less if it shrinks or `go_on` says that the copy is of no use.
    fn copy_file(
        &self,
        name: Name,
        file: &File,
        mut stat: Stat,
        go_on: &dyn Fn() -> io::Result<bool>,
    ) -> io::Result<Part> {
        const STEP: u64 = 4 << 20;
        if (self.has)(&name, &stat.stamp) {
            return Ok(Part { name, stat, copy: None });
        }
        let mut copy = tempfile::tempfile_in(self.temp_dir)?;
        let mut source = file;
        io::Seek::rewind(&mut source)?;
        let mut done = 0;
        while done < stat.stamp.size && go_on()? {
            if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return Err(io::ErrorKind::TimedOut.into());
            }
            match io::copy(&mut source.take(STEP.min(stat.stamp.size - done)), &mut copy)? {
                0 => break,
                copied => done += copied,
            }
        }
        stat.stamp.size = done;
        Ok(Part { name, stat, copy: Some(copy) })
    }
}
