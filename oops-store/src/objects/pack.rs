//! Writing a git pack and its index.

use std::{
    io::{self, BufWriter, Read, Seek, Write},
    path::PathBuf,
};

use gix::odb::pack::data::entry::Header;

use super::{Kind, Objects, zlib::deflate};
use crate::{Id, durable::Temp, sys};

/// A pack ends near this size. That keeps offsets in 32 bits, and a rewrite short.
const FULL: u64 = 64 << 20;

/// An object, compressed and ready for a pack.
#[derive(Debug)]
pub struct Packed {
    id: Id,
    header: Header,
    size: u64,
    deflated: Vec<u8>,
}

impl Packed {
    /// An object that stands alone.
    pub fn whole(id: Id, kind: Kind, bytes: &[u8]) -> io::Result<Packed> {
        let header = match kind {
            Kind::Blob => Header::Blob,
            Kind::Tree => Header::Tree,
            Kind::Commit => Header::Commit,
            Kind::Tag => Header::Tag,
        };
        Ok(Packed { id, header, size: bytes.len() as u64, deflated: deflate(bytes)? })
    }

    /// An object given as a git delta against `base`, which must go into the same pack.
    pub fn delta(id: Id, base: Id, delta: &[u8]) -> io::Result<Packed> {
        Ok(Packed { header: Header::RefDelta { base_id: base.to_gix() }, ..Packed::whole(id, Kind::Blob, delta)? })
    }

    /// The size of its compressed content.
    pub fn stored_size(&self) -> usize {
        self.deflated.len()
    }
}

/// A pack that is being written.
#[derive(Debug)]
pub struct PackWriter {
    temp: Temp,
    pending: Vec<u8>,
    size: u64,
    /// Each object's ID, CRC and offset.
    index: Vec<(Id, u32, u32)>,
}

impl PackWriter {
    /// Starts a pack in a temporary file.
    pub fn new(objects: &Objects) -> io::Result<PackWriter> {
        // `publish` fills in the header, when the count is known.
        Ok(PackWriter { temp: Temp::new(&objects.temp_dir)?, pending: vec![0; 12], size: 12, index: Vec::new() })
    }

    /// Adds an object that the pack does not have yet.
    pub fn add(&mut self, object: &Packed) -> io::Result<()> {
        let offset = i32::try_from(self.size).map_err(|_| io::Error::other("a pack has grown past 2 GiB"))?;
        let start = self.pending.len();
        object.header.write_to(object.size, &mut self.pending)?;
        self.pending.extend_from_slice(&object.deflated);
        self.index.push((object.id, crc32fast::hash(&self.pending[start..]), offset as u32));
        self.size += (self.pending.len() - start) as u64;
        if self.pending.len() >= 256 << 10 {
            self.temp.file.write_all(&self.pending)?;
            self.pending.clear();
        }
        Ok(())
    }

    /// Whether it is time to start another.
    pub fn is_full(&self) -> bool {
        self.size >= FULL
    }

    /// Makes the pack durable under its name, and gives its path. Readers go by the index, so that comes last.
    pub fn publish(mut self, objects: &Objects) -> io::Result<PathBuf> {
        let file = &mut self.temp.file;
        file.write_all(&self.pending)?;
        file.rewind()?;
        file.write_all(&[*b"PACK", 2u32.to_be_bytes(), (self.index.len() as u32).to_be_bytes()].concat())?;
        file.rewind()?;
        let checksum = digest(&mut *file)?;
        file.write_all(&checksum.0)?;
        sys::start_sync(file.file());

        self.index.sort_unstable();
        let mut index = b"\xfftOc\0\0\0\x02".to_vec();
        index.extend(
            (0..=255).flat_map(|byte| (self.index.partition_point(|(id, ..)| id.0[0] <= byte) as u32).to_be_bytes()),
        );
        index.extend(self.index.iter().flat_map(|(id, ..)| id.0));
        index.extend(self.index.iter().flat_map(|(_, crc, _)| crc.to_be_bytes()));
        index.extend(self.index.iter().flat_map(|(.., offset)| offset.to_be_bytes()));
        index.extend(checksum.0);
        index.extend(digest(&index[..])?.0);
        let index = Temp::holding(&objects.temp_dir, &index)?;

        let path = objects.pack_dir().join(format!("pack-{checksum}.pack"));
        fs_err::create_dir_all(objects.pack_dir())?;
        self.temp.publish(&path)?;
        index.publish(&path.with_extension("idx"))?;
        Ok(path)
    }
}

/// Whether a file ends with the digest of all that precedes it, as packs and their indexes do.
pub(super) fn ends_with_digest(path: &std::path::Path) -> io::Result<bool> {
    let (mut file, mut end) = (std::fs::File::open(path)?, Id::NONE);
    let length = file.metadata()?.len().saturating_sub(size_of::<Id>() as u64);
    let computed = digest(Read::by_ref(&mut file).take(length))?;
    file.read_exact(&mut end.0).map(|()| end == computed)
}

/// The plain SHA-1 of a stream.
fn digest(mut bytes: impl Read) -> io::Result<Id> {
    let mut hasher = BufWriter::with_capacity(256 << 10, super::Hasher(gix::hash::hasher(gix::hash::Kind::Sha1)));
    io::copy(&mut bytes, &mut hasher)?;
    hasher.into_inner()?.finish()
}
