//! What a large object is made from, and telling a failure to read that from a failure of the store.

use std::{
    fmt,
    io::{self, Read},
    time::Instant,
};

/// What a large object is made from.
pub trait Content {
    /// Its size in bytes.
    fn size(&self) -> u64;
    /// Reads it from its start.
    fn open(&self) -> io::Result<Box<dyn Read + '_>>;
    /// When to give up on it.
    fn deadline(&self) -> Option<Instant> {
        None
    }
    /// When it should be stored, even if that leaves no time to compress it.
    fn due(&self) -> Option<Instant> {
        None
    }
}

impl Content for &[u8] {
    fn size(&self) -> u64 {
        self.len() as u64
    }

    fn open(&self) -> io::Result<Box<dyn Read + '_>> {
        Ok(Box::new(*self))
    }
}

/// Marks an error as the content's, on its way through code that writes to the store.
#[derive(Debug)]
pub struct ContentError(pub io::Error);

impl fmt::Display for ContentError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for ContentError {}

/// Marks an error as a [`ContentError`].
pub fn blame_content(error: io::Error) -> io::Error {
    io::Error::other(ContentError(error))
}

/// Running out of time counts as the content's error, since nothing is wrong with the store.
pub fn check_deadline(deadline: Option<Instant>) -> io::Result<()> {
    if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
        return Err(blame_content(io::ErrorKind::TimedOut.into()));
    }
    Ok(())
}
