//! One version in a series, and the error for one that is damaged.

use std::{fmt, io, ops::Range};

use crate::{Id, REPAIR};

/// An earlier version cannot be read, or is not as it was written.
#[derive(Debug)]
pub struct Unsound;

impl fmt::Display for Unsound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the store is damaged: a version of a large file is not as it was saved; {REPAIR}")
    }
}

impl std::error::Error for Unsound {}

impl Unsound {
    /// As an I/O error.
    pub fn error() -> io::Error {
        io::Error::other(Unsound)
    }

    /// Whether an I/O error is one of these.
    pub fn caused(error: &io::Error) -> bool {
        error.get_ref().is_some_and(|cause| cause.is::<Unsound>())
    }
}

/// One version in a series.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Version {
    /// Its object.
    pub id: Id,
    /// Where its entry is in the pack.
    pub(super) range: Range<u64>,
    /// The checksum of its entry.
    pub(super) crc: u32,
}

impl Version {
    /// The size of its entry.
    pub fn stored_size(&self) -> u64 {
        self.range.end.saturating_sub(self.range.start)
    }
}
