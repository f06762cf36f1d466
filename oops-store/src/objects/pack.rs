//! A stored pack: reading its objects, checking it and removing it.

use std::{
    fs::File,
    io::{self, BufReader, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
    sync::{Arc, OnceLock, atomic::AtomicBool},
};

use gix::{
    hash::Kind::Sha1,
    odb::pack::{data, index},
    progress::Discard,
};

use super::{
    file_bytes::FileBytes,
    limits::{LARGE, MAX_IN_MEMORY},
    mapped::{self, Decoded},
    opened::Opened,
    pack_kind::PackKind,
    rebuild,
    zlib::Inflated,
};
use crate::{Id, sys};

/// A pack and its index.
pub struct Pack {
    pub(super) index: index::File<FileBytes>,
    path: PathBuf,
    /// The size of the `.pack` file, or `None` if that is no pack. A search that misses looks only at the index.
    size: OnceLock<Option<usize>>,
    /// The mapping of the `.pack` file, which is made at the first read.
    data: OnceLock<Option<data::File>>,
}

impl std::fmt::Debug for Pack {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.path().fmt(f)
    }
}

impl Pack {
    /// Opens one, by the path of either of its files.
    pub(super) fn at(path: &Path) -> Option<Arc<Pack>> {
        Pack::by_index(path).filter(|pack| pack.checked_size().is_some())
    }

    /// Like [`Pack::at`], with no look at the `.pack` file yet. Ask [`Pack::is_usable`] before relying on it.
    pub(super) fn by_index(path: &Path) -> Option<Arc<Pack>> {
        Pack::with_index(path, FileBytes::at(&path.with_extension("idx")).ok()?)
    }

    /// The same, for a caller that has the bytes of the index.
    pub(super) fn with_index(path: &Path, index: FileBytes) -> Option<Arc<Pack>> {
        let index = index::File::from_data(index, path.with_extension("idx"), Sha1).ok()?;
        Some(Arc::new(Pack { index, path: path.with_extension("pack"), size: OnceLock::new(), data: OnceLock::new() }))
    }

    fn checked_size(&self) -> Option<usize> {
        *self.size.get_or_init(|| checked_size(&self.path))
    }

    /// Whether the store has what the index lists. If the index has gone too, a merge has moved that to another pack.
    pub(super) fn is_usable(&self) -> bool {
        self.checked_size().is_some() || !self.index.path().exists()
    }

    /// The `.pack` file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Its content, unless it had been removed by the time that was first asked for.
    pub(super) fn data(&self) -> io::Result<&data::File> {
        let map = || Some(data::File::at(&self.path, Sha1).ok()?.with_alloc_limit_bytes(Some(MAX_IN_MEMORY as usize)));
        self.data.get_or_init(map).as_ref().ok_or(io::ErrorKind::NotFound.into())
    }

    pub(super) fn kind(&self) -> PackKind {
        PackKind::of(self.path())
    }

    /// Whether snapshots have written it in haste, so that a prune should pack its objects anew.
    pub fn is_fresh(&self) -> bool {
        self.kind() == PackKind::Fresh
    }

    pub(super) fn size(&self) -> usize {
        self.checked_size().unwrap_or(0)
    }

    /// Where its last entry ends, and its checksum starts.
    pub(super) fn end(&self) -> u64 {
        self.size().saturating_sub(size_of::<Id>()) as u64
    }

    /// Each object's ID and its size in the pack, in the order of the index.
    pub fn entries(&self) -> Vec<(Id, u64)> {
        let offsets = self.index.sorted_offsets();
        let entry = |entry: index::Entry| {
            let next = offsets.get(offsets.partition_point(|offset| *offset <= entry.pack_offset));
            let end = next.copied().unwrap_or(self.end());
            (Id::from_bytes(entry.oid.as_bytes()).unwrap_or_default(), end.saturating_sub(entry.pack_offset))
        };
        self.index.iter().map(entry).collect()
    }

    /// Whether the pack and its index match their checksums.
    ///
    /// This reads the files. A pack's own `verify_checksum` falls back on their mappings, and so would pass a pack that has been
    /// removed.
    pub fn is_intact(&self) -> bool {
        self.data().is_ok_and(|data| has_checksum(self.path(), data.checksum()))
            && has_checksum(self.index.path(), self.index.index_checksum())
    }

    /// Opens an object, by its position in the index.
    pub(super) fn open(&self, position: u32) -> io::Result<Opened> {
        let offset = self.index.pack_offset_at_index(position);
        let mut file = File::open(self.path())?;
        if self.kind() == PackKind::Series {
            return rebuild::open_version(file.into(), offset);
        }
        file.seek(SeekFrom::Start(offset))?;
        let mut file = BufReader::new(file);
        let entry = data::Entry::from_read(&mut file, offset, size_of::<Id>())?;
        if let Some(kind) = entry.header.as_kind() {
            return Ok(Opened { kind, size: entry.decompressed_size, content: Box::new(Inflated::new(file)) });
        }
        let Decoded { kind, bytes, .. } = mapped::read(self.data()?, &self.index, entry)?;
        Ok(Opened { kind, size: bytes.len() as u64, content: Box::new(io::Cursor::new(bytes)) })
    }

    /// Reads a small object with no system call. The pages that this touches stay in memory, as part of the pack's
    /// mapping, so it is not for reading all of a project's files.
    pub(super) fn read_mapped(&self, position: u32) -> Option<Decoded> {
        let data = self.data().ok()?;
        let entry = data.entry(self.index.pack_offset_at_index(position)).ok()?;
        if entry.decompressed_size >= LARGE { None } else { mapped::read(data, &self.index, entry).ok() }
    }

    /// Whether an entry, which ends at `end`, has the checksum that the index gives for it.
    pub(super) fn has_its_crc(&self, position: u32, end: u64) -> bool {
        let Ok(data) = self.data() else { return false };
        let entry = data.entry_slice(self.index.pack_offset_at_index(position)..end);
        entry.is_some_and(|entry| Some(crc32fast::hash(entry)) == self.index.crc32_at_index(position))
    }
}

/// The size of a file, if it begins like a pack and is long enough to be one.
fn checked_size(path: &Path) -> Option<usize> {
    let mut file = File::open(path).ok()?;
    let mut header = [0; data::header::SIZE];
    file.read_exact(&mut header).ok()?;
    data::header::decode(&header).ok()?;
    let size = usize::try_from(file.metadata().ok()?.len()).ok()?;
    (size >= header.len() + size_of::<Id>()).then_some(size)
}

/// Whether all of a pack or an index, but for the checksum at its end, has that checksum.
fn has_checksum(path: &Path, checksum: gix::ObjectId) -> bool {
    let Ok(meta) = path.metadata() else { return false };
    let length = meta.len().saturating_sub(size_of::<Id>() as u64);
    let computed = gix::hash::bytes_of_file(path, length, checksum.kind(), &mut Discard, &AtomicBool::new(false));
    computed.is_ok_and(|computed| computed == checksum)
}

/// Removes a loose object, or a pack with the files that git keeps beside it.
pub fn remove_file(path: &Path) -> io::Result<()> {
    if path.extension().is_some_and(|extension| extension == "pack") {
        for extension in ["idx", "rev", "bitmap", "mtimes", "keep"] {
            sys::if_present(unlink(&path.with_extension(extension)))?;
        }
    }
    sys::if_present(unlink(path))?;
    Ok(())
}

/// The extension of a file that is out of the store, and that Windows would not remove yet. A prune tries again.
pub const DISCARDED: &str = "gone";

/// Windows may refuse to remove a pack that some process has mapped, but renames it.
fn unlink(path: &Path) -> io::Result<()> {
    if cfg!(windows) && path.extension().is_some_and(|extension| extension == "pack" || extension == "idx") {
        let aside = path.with_file_name(crate::random_hex()).with_extension(DISCARDED);
        fs_err::rename(path, &aside)?;
        let _ = std::fs::remove_file(aside);
        return Ok(());
    }
    fs_err::remove_file(path)
}
