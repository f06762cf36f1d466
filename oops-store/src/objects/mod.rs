//! The store's git objects. Whatever is read is checked, and large files are streamed.

mod batch;
mod fresh;
mod large;
mod pack;
mod recent;
mod share;
mod undelta;
mod zlib;

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
    sync::{Arc, PoisonError, RwLock},
};

pub use batch::Batch;
pub use fresh::merge_fresh_packs;
pub use gix::objs::Kind;
use gix::odb::pack::{Bundle, data};
pub use large::{Content, Measured, Series, Version};
use oops_common::{Error, Result};
use pack::Shelf;
pub use pack::{PackWriter, Packed};
pub use recent::Recent;
use undelta::Decoded;
use zlib::Inflated;

use crate::{
    Id,
    damage::{damaged, unreadable},
    sys,
};

/// From this size on a file is streamed, and shares no file in the store but with its other versions.
pub const LARGE: u64 = 1 << 20;

/// The most that is ever read into memory as one object.
const MAX_IN_MEMORY: u64 = 1 << 30;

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
    fn plain() -> Hasher {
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

/// An object that is open for reading, and not checked yet.
struct Source {
    kind: Kind,
    size: u64,
    content: Box<dyn Read>,
}

/// One place where an object is kept.
#[derive(Clone, Debug)]
pub enum Place {
    /// A file of its own.
    Loose,
    /// An entry of a pack, by its position in the index.
    Packed(Arc<Pack>, u32),
}

/// A pack and its index.
pub struct Pack(Bundle);

impl std::fmt::Debug for Pack {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.path().fmt(f)
    }
}

impl Pack {
    /// Opens one, by the path of either of its files.
    fn at(path: &Path) -> Option<Arc<Pack>> {
        let Bundle { pack, index } = Bundle::at(path, gix::hash::Kind::Sha1).ok()?;
        Some(Arc::new(Pack(Bundle { pack: pack.with_alloc_limit_bytes(Some(MAX_IN_MEMORY as usize)), index })))
    }

    /// The `.pack` file.
    pub fn path(&self) -> &Path {
        self.0.pack.path()
    }

    fn shelf(&self) -> Shelf {
        Shelf::of(self.path())
    }

    /// Whether snapshots have written it in haste, so that a prune should pack its objects anew.
    pub fn is_fresh(&self) -> bool {
        self.shelf() == Shelf::Fresh
    }

    fn size(&self) -> usize {
        self.0.pack.data_len()
    }

    /// Each object's ID and its size in the pack, in the order of the index.
    pub fn entries(&self) -> Vec<(Id, u64)> {
        let offsets = self.0.index.sorted_offsets();
        let entry = |entry: gix::odb::pack::index::Entry| {
            let next = offsets.get(offsets.partition_point(|offset| *offset <= entry.pack_offset));
            let end = next.copied().unwrap_or(self.0.pack.pack_end() as u64);
            (Id::from_bytes(entry.oid.as_bytes()).unwrap_or_default(), end.saturating_sub(entry.pack_offset))
        };
        self.0.index.iter().map(entry).collect()
    }

    /// Whether the pack and its index match their checksums.
    pub fn is_intact(&self) -> bool {
        [self.path(), self.0.index.path()].into_iter().all(|path| pack::ends_with_digest(path).unwrap_or(false))
    }

    fn open(&self, position: u32) -> io::Result<Source> {
        let offset = self.0.index.pack_offset_at_index(position);
        let mut file = File::open(self.path())?;
        if self.shelf() == Shelf::Series {
            return large::open_version(file.into(), offset);
        }
        file.seek(SeekFrom::Start(offset))?;
        let mut file = BufReader::new(file);
        let entry = data::Entry::from_read(&mut file, offset, size_of::<Id>())?;
        if let Some(kind) = entry.header.as_kind() {
            return Ok(Source { kind, size: entry.decompressed_size, content: Box::new(Inflated::new(file)) });
        }
        let Decoded { kind, bytes, .. } = undelta::read(&self.0, entry)?;
        Ok(Source { kind, size: bytes.len() as u64, content: Box::new(io::Cursor::new(bytes)) })
    }

    /// A small object, with no system call. What is read so stays in memory, as part of
    /// the pack's mapping, so this is not for reading all of a project's files.
    fn read_mapped(&self, position: u32) -> Option<Decoded> {
        let entry = self.0.pack.entry(self.0.index.pack_offset_at_index(position)).ok()?;
        if entry.decompressed_size >= LARGE { None } else { undelta::read(&self.0, entry).ok() }
    }

    /// Whether an entry, which ends at `end`, has the checksum that the index gives for it.
    fn has_its_crc(&self, position: u32, end: u64) -> bool {
        let Bundle { pack, index } = &self.0;
        let entry = pack.entry_slice(index.pack_offset_at_index(position)..end);
        entry.is_some_and(|entry| Some(crc32fast::hash(entry)) == index.crc32_at_index(position))
    }
}

type Packs = Arc<[Arc<Pack>]>;

/// Some of a store's packs, as last listed.
#[derive(Debug, Default)]
struct Listed(RwLock<Option<Packs>>);

impl Listed {
    fn get(&self) -> Option<Packs> {
        self.0.read().ok()?.clone()
    }

    fn set(&self, packs: Packs) -> Packs {
        if let Ok(mut known) = self.0.write() {
            *known = Some(Arc::clone(&packs));
        }
        packs
    }
}

/// A store's object database.
#[derive(Debug)]
pub struct Objects {
    dir: PathBuf,
    temp_dir: PathBuf,
    /// The packs of small objects.
    packs: Listed,
    /// There is one for each large file, and most commands need none of them.
    series: Listed,
    /// See [`Objects::for_searching`].
    trusts_crcs: bool,
}

impl Objects {
    /// The objects in a directory. This does no I/O.
    pub fn at(dir: PathBuf, temp_dir: PathBuf) -> Objects {
        Objects { dir, temp_dir, packs: Listed::default(), series: Listed::default(), trusts_crcs: false }
    }

    /// The same, for a tool that reads thousands of objects and writes none of them anywhere. A packed object is checked
    /// against its CRC-32, and not against its ID, which takes as long as all the rest.
    pub fn for_searching(self) -> Objects {
        Objects { trusts_crcs: true, ..self }
    }

    /// The directory of packs.
    pub fn pack_dir(&self) -> PathBuf {
        self.dir.join("pack")
    }

    /// Where an object is when it is loose.
    pub fn loose_path(&self, id: Id) -> PathBuf {
        let hex = id.to_string();
        self.dir.join(&hex[..2]).join(&hex[2..])
    }

    /// Every loose object, with the size of its file.
    pub fn loose(&self) -> io::Result<Vec<(Id, u64)>> {
        let mut found = Vec::new();
        for fan in fs_err::read_dir(&self.dir)? {
            let fan = fan?;
            let Some(prefix) = fan.file_name().into_string().ok().filter(|name| name.len() == 2) else { continue };
            for file in sys::if_present(fs_err::read_dir(fan.path()))?.into_iter().flatten() {
                let file = file?;
                let id = Id::parse(&format!("{prefix}{}", file.file_name().display()));
                found.extend(id.zip(sys::if_present(file.metadata())?.map(|meta| meta.len())));
            }
        }
        Ok(found)
    }

    /// The packs that can be opened, as last listed.
    pub fn packs(&self) -> Arc<[Arc<Pack>]> {
        self.small_packs().iter().chain(self.all_series().iter()).cloned().collect()
    }

    /// Lists the packs again.
    pub fn list_packs(&self) -> Arc<[Arc<Pack>]> {
        self.list_small_packs();
        self.list_series();
        self.packs()
    }

    fn small_packs(&self) -> Packs {
        self.packs.get().unwrap_or_else(|| self.list_small_packs())
    }

    fn all_series(&self) -> Packs {
        self.series.get().unwrap_or_else(|| self.list_series())
    }

    fn list_small_packs(&self) -> Packs {
        self.packs.set(self.open_packs(|shelf| shelf != Shelf::Series))
    }

    /// Adds a pack of small objects that has just been written. To list them again would map them all again.
    fn add_small_pack(&self, path: &Path) {
        let mut known = self.packs.0.write().unwrap_or_else(PoisonError::into_inner);
        *known = known
            .take()
            .zip(Pack::at(path))
            .map(|(known, new)| known.iter().filter(|pack| pack.path() != path).cloned().chain([new]).collect());
    }

    fn list_series(&self) -> Packs {
        self.series.set(self.open_packs(|shelf| shelf == Shelf::Series))
    }

    fn open_packs(&self, is_wanted: impl Fn(Shelf) -> bool) -> Packs {
        let list = || {
            let paths = std::fs::read_dir(self.pack_dir()).into_iter().flatten().flatten().map(|entry| entry.path());
            let is_index = |path: &PathBuf| path.extension().is_some_and(|e| e == "idx") && is_wanted(Shelf::of(path));
            paths.filter(is_index).collect::<Vec<_>>()
        };
        let mut paths = list();
        loop {
            let packs: Packs = paths.iter().filter_map(|path| Pack::at(path)).collect();
            if packs.len() == paths.len() {
                return packs;
            }
            // A longer series, or a merged pack, may have taken the place of one that was listed.
            let listed = std::mem::replace(&mut paths, list());
            if listed == paths {
                return packs;
            }
        }
    }

    /// Where an object is, going by the last list of packs.
    pub fn find(&self, id: Id) -> Option<Place> {
        self.find_outside_series(id).or_else(|| self.find_in_series(id))
    }

    /// Where an object is in a pack, whether or not it is loose too.
    pub fn find_in_packs(&self, id: Id) -> Option<Place> {
        find_in(&self.small_packs(), id).or_else(|| self.find_in_series(id))
    }

    fn find_outside_series(&self, id: Id) -> Option<Place> {
        let is_loose = || self.loose_path(id).metadata().is_ok_and(|meta| meta.len() > 0);
        find_in(&self.small_packs(), id).or_else(|| is_loose().then_some(Place::Loose))
    }

    fn find_in_series(&self, id: Id) -> Option<Place> {
        find_in(&self.all_series(), id)
    }

    fn open(&self, id: Id, place: &Place) -> io::Result<Source> {
        match place {
            Place::Packed(pack, position) => pack.open(*position),
            Place::Loose => {
                let mut content = BufReader::new(Inflated::new(BufReader::new(File::open(self.loose_path(id))?)));
                let mut header = Vec::new();
                content.by_ref().take(32).read_until(0, &mut header)?;
                let (kind, size, _) =
                    gix::objs::decode::loose_header(&header).map_err(|_| io::Error::other("bad header"))?;
                Ok(Source { kind, size, content: Box::new(content) })
            }
        }
    }

    /// A writer may move an object into a longer series or a merged pack at any time, so what has gone is looked for again.
    fn open_anywhere(&self, id: Id) -> Result<Source> {
        for _ in 0..4 {
            if let Some(place) = self.find(id)
                && let Some(source) = sys::if_present(self.open(id, &place)).map_err(|error| unreadable(id, &error))?
            {
                return Ok(source);
            }
            self.list_packs();
        }
        Err(damaged(id, "is missing"))
    }

    /// An object's size, unchecked.
    pub fn size(&self, id: Id) -> Result<u64> {
        Ok(self.open_anywhere(id)?.size)
    }

    /// An object's content, unchecked.
    pub(crate) fn reader(&self, id: Id) -> Result<Box<dyn Read>> {
        Ok(self.open_anywhere(id)?.content)
    }

    /// Writes an object's content out. If it fails, what was written is not to be used.
    pub fn copy(&self, id: Id, out: &mut dyn Write) -> Result<()> {
        self.open_anywhere(id)?.copy(id, out)
    }

    /// Checks one copy of an object.
    pub fn check(&self, id: Id, place: &Place) -> Result<()> {
        match sys::if_present(self.open(id, place)).map_err(|error| unreadable(id, &error))? {
            Some(source) => source.copy(id, &mut io::sink()),
            // It has been moved into a longer series.
            None => self.copy(id, &mut io::sink()),
        }
    }

    /// Adds one copy of an object to a batch of another database, under whatever ID its content has.
    /// Tells whether it could be read.
    pub fn transfer(&self, id: Id, place: &Place, batch: &Batch) -> io::Result<bool> {
        let Ok(mut source) = self.open(id, place) else { return Ok(false) };
        if source.kind == Kind::Blob && source.size >= LARGE {
            return Ok(batch.put_stream(source.size, &mut source.content)?.is_ok());
        }
        let mut bytes = Vec::new();
        let whole =
            source.content.take(MAX_IN_MEMORY).read_to_end(&mut bytes).is_ok_and(|size| size as u64 == source.size);
        whole.then(|| batch.put(source.kind, &bytes)).transpose().map(|_| whole)
    }

    /// The same database, as if it did not have some packs.
    pub fn without(&self, packs: &[Arc<Pack>]) -> Objects {
        let is_other = |pack: &&Arc<Pack>| packs.iter().all(|gone| gone.path() != pack.path());
        let others = Objects::at(self.dir.clone(), self.temp_dir.clone());
        others.packs.set(self.small_packs().iter().filter(is_other).cloned().collect());
        others.series.set(self.all_series().iter().filter(is_other).cloned().collect());
        others
    }

    /// An object's kind and content.
    pub fn read_any(&self, id: Id) -> Result<(Kind, Vec<u8>)> {
        let source = self.open_anywhere(id)?;
        if source.size > MAX_IN_MEMORY {
            return Err(Error::new(format!("object {id} is too large to hold in memory")));
        }
        let (kind, mut bytes) = (source.kind, Vec::with_capacity(source.size.min(LARGE) as usize));
        source.copy(id, &mut bytes)?;
        Ok((kind, bytes))
    }

    /// The content of a sound object in a pack of small ones. For any other, the slow way finds it or says what is wrong.
    fn read_quickly(&self, id: Id) -> Option<Vec<u8>> {
        let Place::Packed(pack, position) = find_in(&self.small_packs(), id)? else { return None };
        let Decoded { kind, bytes, end } = pack.read_mapped(position)?;
        let is_sound = self.trusts_crcs && pack.has_its_crc(position, end) || hash(kind, &bytes).ok()? == id;
        is_sound.then_some(bytes)
    }

    /// An object's content, unless it has more than so many bytes.
    pub fn read_at_most(&self, id: Id, most: u64) -> Result<Option<Vec<u8>>> {
        if let Some(bytes) = self.read_quickly(id) {
            return Ok((bytes.len() as u64 <= most).then_some(bytes));
        }
        let source = self.open_anywhere(id)?;
        if source.size > most {
            return Ok(None);
        }
        let mut bytes = Vec::with_capacity(source.size.min(LARGE) as usize);
        source.copy(id, &mut bytes).map(|()| Some(bytes))
    }

    /// An object's content.
    pub fn read(&self, id: Id) -> Result<Vec<u8>> {
        self.read_quickly(id).map_or_else(|| Ok(self.read_any(id)?.1), Ok)
    }
}

fn find_in(packs: &[Arc<Pack>], id: Id) -> Option<Place> {
    packs.iter().find_map(|pack| Some(Place::Packed(Arc::clone(pack), pack.0.index.lookup(id.to_gix())?)))
}

/// Removes a loose object, or a pack with the files that git keeps beside it.
pub fn remove_file(path: &Path) -> io::Result<()> {
    if path.extension().is_some_and(|extension| extension == "pack") {
        for extension in ["idx", "rev", "bitmap", "mtimes", "keep"] {
            sys::if_present(fs_err::remove_file(path.with_extension(extension)))?;
        }
    }
    sys::if_present(fs_err::remove_file(path)).map(drop)
}

impl Source {
    fn copy(self, id: Id, out: &mut dyn Write) -> Result<()> {
        self.copy_checking(id, out, |error| match error {
            Some(error) => unreadable(id, &error),
            None => damaged(id, "has other content"),
        })
    }

    /// `blame` makes the error for content that cannot be read, or with no cause is not that of `id`.
    fn copy_checking<E: From<io::Error>>(
        self,
        id: Id,
        out: &mut dyn Write,
        blame: impl Fn(Option<io::Error>) -> E,
    ) -> std::result::Result<(), E> {
        let mut hasher = Hasher::new(self.kind, self.size);
        let mut content = self.content.take(self.size);
        let mut buffer = vec![0; self.size.clamp(1, 256 << 10) as usize];
        loop {
            let filled = content.read(&mut buffer).map_err(|error| blame(Some(error)))?;
            if filled == 0 {
                return if hasher.finish().ok() == Some(id) { Ok(()) } else { Err(blame(None)) };
            }
            hasher.write_all(&buffer[..filled])?;
            out.write_all(&buffer[..filled])?;
        }
    }
}
