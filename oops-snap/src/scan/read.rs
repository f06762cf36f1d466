//! Reading one file into the store, while it may be changing.

use std::{
    fs::File,
    io::{self, BufReader, Read, Seek},
    path::Path,
    time::Instant,
};

use oops_store::{
    Body, Class, Id, Reason,
    objects::{self, Batch, Hasher, Kind, LARGE},
    sys::{self, Dir, Stat},
};

use super::{cache::Item, clock::Clock};

/// How often a file that keeps changing is read.
const TRIES: usize = 4;

/// Why a file was not saved.
enum Failure {
    /// The fault is the file's, and the scan goes on.
    File(io::Error),
    Skip(Reason),
    /// The fault is the store's, and the scan ends.
    Store(io::Error),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::TimedOut => Failure::Skip(Reason::Deadline),
            io::ErrorKind::UnexpectedEof => Failure::Skip(Reason::Unstable),
            _ => Failure::File(error),
        }
    }
}

/// A file that cannot be read past a deadline.
struct Timed<'a>(&'a File, Option<Instant>);

impl Read for Timed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.1.is_some_and(|stop| Instant::now() >= stop) {
            Err(io::ErrorKind::TimedOut.into())
        } else {
            self.0.read(buffer)
        }
    }
}

pub struct FileReader<'a> {
    pub root: &'a Path,
    pub batch: &'a Batch<'a>,
    pub clock: Clock,
    pub max_file: u64,
}

impl FileReader<'_> {
    /// Saves the file or symlink that `item` stands for, and makes the item describe what was saved.
    pub fn save(&self, dir: &[u8], item: &mut Item, stop: Option<Instant>) -> io::Result<()> {
        for _ in 0..TRIES {
            item.body = match self.read(dir, item, stop) {
                Ok((body, stat)) => {
                    (item.stamp, item.trusted) = (stat.stamp, self.clock.trusts(&stat));
                    body
                }
                Err(Failure::File(error)) if sys::is_missing(&error) => Body::Absent,
                Err(Failure::File(_)) => Body::Skipped(Reason::Unreadable),
                Err(Failure::Skip(reason)) => Body::Skipped(reason),
                Err(Failure::Store(error)) => return Err(error),
            };
            if item.body != Body::Skipped(Reason::Unstable) {
                break;
            }
        }
        Ok(())
    }

    fn read(&self, dir: &[u8], item: &Item, stop: Option<Instant>) -> Result<(Body, Stat), Failure> {
        if stop.is_some_and(|stop| Instant::now() >= stop) {
            return Err(Failure::Skip(Reason::Deadline));
        }
        let dir = Dir::at_key(self.root, dir)?;
        let steady = |holds: bool| if holds { Ok(()) } else { Err(Failure::Skip(Reason::Unstable)) };
        if item.stamp.kind == sys::Kind::Link {
            let (stat, target) = (dir.stat(&item.name)?, dir.read_link(&item.name)?);
            steady(dir.stat(&item.name)?.stamp == stat.stamp)?;
            return Ok((Body::Link(self.put(&target)?), stat));
        }
        let file = dir.open_file(&item.name)?;
        let stat = sys::stat_of(&file)?;
        let size = stat.stamp.size;
        steady(stat.stamp.kind == sys::Kind::File)?;
        if size > self.max_file && item.class != Class::Git {
            return Err(Failure::Skip(Reason::TooLarge));
        }
        let unchanged = || steady(sys::stat_of(&file)?.stamp == stat.stamp);
        if size < LARGE {
            let mut bytes = vec![0; size as usize];
            (&file).read_exact(&mut bytes)?;
            unchanged()?;
            return Ok((Body::File(self.put(&bytes)?), stat));
        }
        // Hashing is cheap beside compressing, and the store may have this content already.
        let mut hasher = Hasher::new(Kind::Blob, size);
        io::copy(&mut BufReader::with_capacity(256 << 10, Timed(&file, stop).take(size)), &mut hasher)?;
        unchanged()?;
        let id = hasher.finish()?;
        if !self.batch.reuse(id) {
            (&file).rewind()?;
            steady(self.batch.put_stream(size, &mut Timed(&file, stop)).map_err(Failure::Store)?? == id)?;
        }
        Ok((Body::File(id), stat))
    }

    fn put(&self, bytes: &[u8]) -> Result<Id, Failure> {
        let id = objects::hash(Kind::Blob, bytes)?;
        self.batch.put_hashed(id, Kind::Blob, bytes).map(|()| id).map_err(Failure::Store)
    }
}
