//! Computing the IDs of objects, and the checksums of packs.

use std::io::{self, BufWriter, Read, Write};

use gix::objs::Kind;

use crate::Id;

/// Computes an object's ID from what is written to it.
pub struct Hasher(gix::hash::Hasher);

impl Hasher {
    /// Starts on an object of a known size.
    pub fn new(kind: Kind, size: u64) -> Hasher {
        let mut hasher = gix::hash::hasher(gix::hash::Kind::Sha1);
        hasher.update(&gix::objs::encode::loose_header(kind, size));
        Hasher(hasher)
    }

    /// Starts on the checksum of a pack or an index.
    pub(super) fn plain() -> Hasher {
        Hasher(gix::hash::hasher(gix::hash::Kind::Sha1))
    }

    /// The ID. Content that is part of a known attack on SHA-1 has none.
    pub fn finish(self) -> io::Result<Id> {
        let id = self.0.try_finalize().ok().and_then(|id| Id::from_bytes(id.as_bytes()));
        id.ok_or_else(|| io::Error::new(io::ErrorKind::InvalidData, "its content is part of a SHA-1 collision"))
    }
}

impl Write for Hasher {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The ID of an object.
pub fn hash(kind: Kind, bytes: &[u8]) -> io::Result<Id> {
    let mut hasher = Hasher::new(kind, bytes.len() as u64);
    hasher.write_all(bytes)?;
    hasher.finish()
}

/// The plain SHA-1 of a stream.
pub(super) fn digest(mut bytes: impl Read) -> io::Result<Id> {
    let mut hasher = BufWriter::with_capacity(32 << 10, Hasher::plain());
    io::copy(&mut bytes, &mut hasher)?;
    hasher.into_inner()?.finish()
}

/// Like [`digest`], for bytes that are in memory.
pub(super) fn digest_of(bytes: &[u8]) -> io::Result<Id> {
    let mut hasher = Hasher::plain();
    hasher.write_all(bytes)?;
    hasher.finish()
}
