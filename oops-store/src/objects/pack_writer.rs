//! Writing a git pack and its index.

use std::{
    io::{self, Seek, Write},
    path::{Path, PathBuf},
};

use gix::{objs::Kind, odb::pack::data::entry::Header};

use super::{
    hash::{digest, digest_of},
    odb::Objects,
    pack_kind::PackKind,
    zlib,
};
use crate::{Id, durable::Temp, sys};

/// A pack of small objects ends near this size, which keeps a rewrite short.
const FULL: u64 = 64 << 20;

/// Entries are written to the file once there are so many bytes of them.
const BUFFER: usize = 256 << 10;

/// The length of a pack's header.
pub(super) const HEADER: u64 = 12;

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

/// A tree of up to so many bytes is never compressed.
const SMALL_TREE: usize = 4 << 10;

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
        // A search reads thousands of small trees, which would hardly shrink and would take longer to read.
        if kind == Kind::Tree && bytes.len() <= SMALL_TREE {
            let mut uncompressed = Vec::new();
            zlib::wrap(bytes, &mut uncompressed);
            return Ok(Packed::of(id, kind, bytes, uncompressed));
        }
        Ok(Packed::of(id, kind, bytes, zlib::deflate(bytes)?))
    }

    /// Like [`Packed::whole`], but quicker and larger, for when an agent is waiting. A prune packs it again anyway.
    pub(super) fn hasty(id: Id, kind: Kind, bytes: &[u8]) -> io::Result<Packed> {
        Ok(Packed::of(id, kind, bytes, zlib::deflate_hastily(bytes)?))
    }

    fn of(id: Id, kind: Kind, bytes: &[u8], deflated: Vec<u8>) -> Packed {
        Packed { id, header: header_of(kind), size: bytes.len() as u64, deflated }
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
    /// What has not been written to the file yet.
    pending: Vec<u8>,
    size: u64,
    index: Vec<Indexed>,
    pack_kind: PackKind,
}

impl PackWriter {
    /// Starts a pack in a temporary file.
    pub fn new(objects: &Objects) -> io::Result<PackWriter> {
        PackWriter::of_kind(objects, PackKind::Mixed)
    }

    pub(super) fn of_kind(objects: &Objects, pack_kind: PackKind) -> io::Result<PackWriter> {
        // `publish` fills in the header, when the count is known.
        Ok(PackWriter {
            temp: Temp::new(&objects.temp_dir)?,
            pending: header(0),
            size: HEADER,
            index: Vec::new(),
            pack_kind,
        })
    }

    /// Adds an object that the pack does not have yet.
    pub fn add(&mut self, object: &Packed) -> io::Result<()> {
        let start = self.pending.len();
        object.header.write_to(object.size, &mut self.pending)?;
        self.pending.extend_from_slice(&object.deflated);
        self.end_entry(object.id, start)
    }

    /// Makes room for entries of so many bytes, so that they are not copied again as more are added.
    pub(super) fn reserve(&mut self, bytes: usize) {
        self.pending.reserve(bytes.min(2 * BUFFER));
    }

    /// Like [`PackWriter::add`], for an object that is to stay uncompressed.
    pub(super) fn add_plain(&mut self, id: Id, kind: Kind, bytes: &[u8]) -> io::Result<()> {
        let start = self.pending.len();
        header_of(kind).write_to(bytes.len() as u64, &mut self.pending)?;
        zlib::wrap(bytes, &mut self.pending);
        self.end_entry(id, start)
    }

    /// Like [`PackWriter::add`], for the raw bytes of an entry of another pack. It must not be a delta.
    pub(super) fn add_entry(&mut self, id: Id, entry: &[u8]) -> io::Result<()> {
        let start = self.pending.len();
        self.pending.extend_from_slice(entry);
        self.end_entry(id, start)
    }

    fn end_entry(&mut self, id: Id, start: usize) -> io::Result<()> {
        self.index.push(Indexed { id, crc: crc32fast::hash(&self.pending[start..]), offset: self.size });
        self.size += (self.pending.len() - start) as u64;
        if self.pending.len() >= BUFFER {
            self.temp.file.write_all(&self.pending)?;
            self.pending.clear();
        }
        Ok(())
    }

    /// Whether it is time to start another.
    pub fn is_full(&self) -> bool {
        self.size >= FULL
    }

    /// Makes the pack durable under its name, and gives its path. `objects` then finds what it holds.
    pub fn publish(mut self, objects: &Objects) -> io::Result<PathBuf> {
        let checksum = self.write_rest()?;
        let path = objects.pack_dir().join(format!("{}{checksum}.pack", self.pack_kind.prefix()));
        let index = encode_index(self.index, checksum)?;
        publish(objects, self.temp, &index, &path)?;
        objects.add_small_pack(&path, index);
        Ok(path)
    }

    /// Writes what is left, and gives the checksum that it ends with.
    fn write_rest(&mut self) -> io::Result<Id> {
        let file = &mut self.temp.file;
        let header = header(self.index.len());
        let is_all_pending = self.pending.len() as u64 == self.size;
        if is_all_pending {
            self.pending[..header.len()].copy_from_slice(&header);
            let checksum = digest_of(&self.pending)?;
            self.pending.extend(checksum.0);
            file.write_all(&self.pending)?;
            return Ok(checksum);
        }
        file.write_all(&self.pending)?;
        file.rewind()?;
        file.write_all(&header)?;
        file.rewind()?;
        let checksum = digest(&mut *file)?;
        file.write_all(&checksum.0)?;
        Ok(checksum)
    }
}

/// Gives a whole pack its name. Readers go by the index, so that comes last. A power cut may leave either without the
/// other, but only while nothing names their objects.
pub(super) fn publish(objects: &Objects, pack: Temp, index: &[u8], path: &Path) -> io::Result<()> {
    let index = Temp::holding(&objects.temp_dir, index)?;
    sys::start_sync(pack.file.file());
    sys::start_sync(index.file.file());
    pack.sync()?;
    index.sync()?;
    let dir = objects.pack_dir();
    if !dir.is_dir() {
        fs_err::create_dir_all(&dir)?;
        sys::sync_dir(&objects.dir)?;
    }
    pack.rename(path)?;
    keep_from_git(path)?;
    index.rename(&path.with_extension("idx"))?;
    sys::sync_dir(&dir)?;
    // After a fresh pack a line is added to the log, and that flushes the drive. After any other pack, the caller may
    // go on to remove the files that it replaces, so it has to be on the drive now.
    if PackKind::of(path) == PackKind::Fresh { Ok(()) } else { sys::flush_drive(&dir) }
}

/// Has `git gc` leave a series alone. It would hold the versions in memory, and mix them with everything else.
pub(super) fn keep_from_git(path: &Path) -> io::Result<()> {
    if PackKind::of(path) == PackKind::Series {
        fs_err::File::create(path.with_extension("keep"))?;
    }
    Ok(())
}

/// An index of version 2.
pub(super) fn encode_index(mut entries: Vec<Indexed>, checksum: Id) -> io::Result<Vec<u8>> {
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
    index.extend(digest_of(&index)?.0);
    Ok(index)
}
