//! Writing a git pack and its index.

use std::{
    io::{self, BufWriter, Read, Seek, Write},
    path::{Path, PathBuf},
};

use gix::odb::pack::data::entry::Header;

use super::{Hasher, Kind, Objects, zlib};
use crate::{Id, durable::Temp, sys};

/// A pack of small objects ends near this size, which keeps a rewrite short.
const FULL: u64 = 64 << 20;

/// The length of a pack's header.
pub(super) const HEADER: u64 = 12;

/// What a pack holds. The start of its name says that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shelf {
    /// Small objects of any kind.
    Mixed,
    /// The few objects of one snapshot or of several, written in haste and with no deltas.
    Fresh,
    /// Only the small files of a repository's `objects`, so that other stores can share it.
    History,
    /// The versions of one large object.
    Series,
}

impl Shelf {
    pub(super) fn prefix(self) -> &'static str {
        match self {
            Shelf::Mixed => "pack-",
            Shelf::Fresh => "fresh-",
            Shelf::History => "history-",
            Shelf::Series => "large-",
        }
    }

    pub(super) fn of(path: &Path) -> Shelf {
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        let fits = |shelf: &Shelf| name.starts_with(shelf.prefix().as_bytes());
        [Shelf::Fresh, Shelf::History, Shelf::Series].into_iter().find(fits).unwrap_or(Shelf::Mixed)
    }
}

/// An entry of an index.
#[derive(Clone, Copy, Debug)]
pub(super) struct Indexed {
    pub id: Id,
    pub crc: u32,
    pub offset: u64,
}

pub(super) fn header_of(kind: Kind) -> Header {
    match kind {
        Kind::Blob => Header::Blob,
        Kind::Tree => Header::Tree,
        Kind::Commit => Header::Commit,
        Kind::Tag => Header::Tag,
    }
}

/// The header of a pack with so many objects.
pub(super) fn header(count: usize) -> Vec<u8> {
    [*b"PACK", 2u32.to_be_bytes(), (count as u32).to_be_bytes()].concat()
}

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
        Ok(Packed { id, header: header_of(kind), size: bytes.len() as u64, deflated: zlib::deflate(bytes)? })
    }

    /// The same while an agent is waiting. A prune packs it again anyway.
    pub(super) fn hasty(id: Id, kind: Kind, bytes: &[u8]) -> io::Result<Packed> {
        // Trees and commits are mostly IDs, which do not shrink.
        let plain = if kind == Kind::Blob { None } else { zlib::wrap(bytes) };
        let deflated = plain.map_or_else(|| zlib::deflate_hastily(bytes), Ok)?;
        Ok(Packed { id, header: header_of(kind), size: bytes.len() as u64, deflated })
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
    index: Vec<Indexed>,
    shelf: Shelf,
}

impl PackWriter {
    /// Starts a pack in a temporary file.
    pub fn new(objects: &Objects) -> io::Result<PackWriter> {
        PackWriter::on(objects, Shelf::Mixed)
    }

    pub(super) fn on(objects: &Objects, shelf: Shelf) -> io::Result<PackWriter> {
        // `publish` fills in the header, when the count is known.
        Ok(PackWriter {
            temp: Temp::new(&objects.temp_dir)?,
            pending: header(0),
            size: HEADER,
            index: Vec::new(),
            shelf,
        })
    }

    /// Adds an object that the pack does not have yet.
    pub fn add(&mut self, object: &Packed) -> io::Result<()> {
        let start = self.pending.len();
        object.header.write_to(object.size, &mut self.pending)?;
        self.pending.extend_from_slice(&object.deflated);
        self.end_entry(object.id, start)
    }

    /// The same for an entry as another pack spells it, which must not be a delta.
    pub(super) fn add_entry(&mut self, id: Id, entry: &[u8]) -> io::Result<()> {
        let start = self.pending.len();
        self.pending.extend_from_slice(entry);
        self.end_entry(id, start)
    }

    fn end_entry(&mut self, id: Id, start: usize) -> io::Result<()> {
        self.index.push(Indexed { id, crc: crc32fast::hash(&self.pending[start..]), offset: self.size });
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

    /// Makes the pack durable under its name, and gives its path.
    pub fn publish(mut self, objects: &Objects) -> io::Result<PathBuf> {
        let file = &mut self.temp.file;
        file.write_all(&self.pending)?;
        file.rewind()?;
        file.write_all(&header(self.index.len()))?;
        file.rewind()?;
        let checksum = digest(&mut *file)?;
        file.write_all(&checksum.0)?;
        sys::start_sync(file.file());

        let path = objects.pack_dir().join(format!("{}{checksum}.pack", self.shelf.prefix()));
        publish(objects, self.temp, self.index, checksum, &path)?;
        Ok(path)
    }
}

/// Gives a whole pack its name. Readers go by the index, so that comes last. A power cut may leave either without the
/// other, but only while nothing names their objects.
pub(super) fn publish(
    objects: &Objects,
    pack: Temp,
    entries: Vec<Indexed>,
    checksum: Id,
    path: &Path,
) -> io::Result<()> {
    let index = Temp::holding(&objects.temp_dir, &encode_index(entries, checksum)?)?;
    sys::start_sync(index.file.file());
    let (pack_synced, index_synced) = rayon::join(|| pack.sync(), || index.sync());
    pack_synced.and(index_synced)?;
    let dir = objects.pack_dir();
    if !dir.is_dir() {
        fs_err::create_dir_all(&dir)?;
        sys::sync_dir(&objects.dir)?;
    }
    pack.rename(path)?;
    keep_from_git(path)?;
    index.rename(&path.with_extension("idx"))?;
    sys::sync_dir(&dir)?;
    // The log's line follows a fresh pack, and flushes the drive. Any other may be the reason to remove a file.
    if Shelf::of(path) == Shelf::Fresh { Ok(()) } else { sys::flush_drive(&dir) }
}

/// Has `git gc` leave a series alone. It would hold the versions in memory, and mix them with everything else.
pub(super) fn keep_from_git(path: &Path) -> io::Result<()> {
    if Shelf::of(path) == Shelf::Series {
        fs_err::File::create(path.with_extension("keep"))?;
    }
    Ok(())
}

/// An index of version 2.
fn encode_index(mut entries: Vec<Indexed>, checksum: Id) -> io::Result<Vec<u8>> {
    /// This bit of an offset says that the rest is a position in the table of long offsets.
    const LONG: u32 = 1 << 31;
    entries.sort_unstable_by_key(|entry| entry.id);
    let mut index = b"\xfftOc\0\0\0\x02".to_vec();
    for byte in 0..=255 {
        index.extend((entries.partition_point(|entry| entry.id.0[0] <= byte) as u32).to_be_bytes());
    }
    index.extend(entries.iter().flat_map(|entry| entry.id.0));
    index.extend(entries.iter().flat_map(|entry| entry.crc.to_be_bytes()));
    let mut long_offsets = Vec::new();
    for entry in &entries {
        if entry.offset < u64::from(LONG) {
            index.extend((entry.offset as u32).to_be_bytes());
        } else {
            index.extend((LONG | long_offsets.len() as u32).to_be_bytes());
            long_offsets.push(entry.offset);
        }
    }
    index.extend(long_offsets.into_iter().flat_map(u64::to_be_bytes));
    index.extend(checksum.0);
    index.extend(digest(&index[..])?.0);
    Ok(index)
}

/// Whether a file ends with the digest of all that precedes it, as packs and their indexes do.
pub(super) fn ends_with_digest(path: &Path) -> io::Result<bool> {
    let (mut file, mut end) = (std::fs::File::open(path)?, Id::NONE);
    let length = file.metadata()?.len().saturating_sub(size_of::<Id>() as u64);
    let computed = digest(Read::by_ref(&mut file).take(length))?;
    file.read_exact(&mut end.0).map(|()| end == computed)
}

/// The plain SHA-1 of a stream.
fn digest(mut bytes: impl Read) -> io::Result<Id> {
    let mut hasher = BufWriter::with_capacity(32 << 10, Hasher::plain());
    io::copy(&mut bytes, &mut hasher)?;
    hasher.into_inner()?.finish()
}
