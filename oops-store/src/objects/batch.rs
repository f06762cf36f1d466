//! Adding objects. The small ones become a pack, which takes three syncs however many they are. Each file is on the
//! disk before it gets its name, so an object that exists can be relied on.

use std::{
    borrow::Cow,
    collections::BTreeSet,
    io::{self, Read, Write},
    mem,
    path::PathBuf,
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU64, Ordering},
    },
};

use flate2::{Compression, write::ZlibEncoder};
use foldhash::HashSet;
use gix::objs::{Kind, encode::loose_header};

use super::{
    hash::{Hasher, hash},
    limits::LARGE,
    odb::{Objects, Place},
    pack_kind::PackKind,
    pack_writer::{PackWriter, Packed},
    zlib,
};
use crate::{Id, durable::Temp, sys};

/// Up to so many new objects go into one fresh pack. If there are more, they are compressed with care, and git's
/// history gets a pack apart from the rest.
const FEW: usize = 24;

/// From this size on, an object stays out of a fresh pack. It gets a file of its own, which a prune can remove even
/// on a full disk.
const BULKY: usize = 256 << 10;

/// More than an uncompressed object's entry in a fresh pack adds to its bytes.
const PLAIN_OVERHEAD: usize = 64;

/// A small object that waits to be written.
#[derive(Debug)]
struct Waiting {
    id: Id,
    kind: Kind,
    bytes: Vec<u8>,
    pack_kind: PackKind,
}

/// What a batch has yet to make durable.
#[derive(Debug, Default)]
struct Pending {
    seen: HashSet<Id>,
    /// The objects for a fresh pack.
    few: Vec<Waiting>,
    /// There have been more than [`FEW`], so there will be no fresh pack.
    has_many: bool,
    pack: Option<PackWriter>,
    history_pack: Option<PackWriter>,
    /// Directories whose entries the batch relies on.
    dirs: BTreeSet<PathBuf>,
}

/// New objects, from any number of threads. They can be relied on after [`Batch::finish`].
#[derive(Debug)]
pub struct Batch<'a> {
    pub(super) objects: &'a Objects,
    pending: Mutex<Pending>,
    written: AtomicU64,
}

impl<'a> Batch<'a> {
    /// An empty batch. The caller holds a lock that keeps `oops-prune` from removing objects.
    pub fn new(objects: &'a Objects) -> Batch<'a> {
        Batch { objects, pending: Mutex::default(), written: AtomicU64::new(0) }
    }

    fn pending(&self) -> MutexGuard<'_, Pending> {
        self.pending.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The directory for a loose object, which is named by the first two digits of its ID.
    fn fan_dir(&self, id: Id) -> PathBuf {
        let mut path = self.objects.loose_path(id);
        path.pop();
        path
    }

    /// Whether the store still has an object that was made durable before.
    pub fn has(&self, id: Id) -> bool {
        self.objects.find(id).is_some()
    }

    /// Whether the store has an object already, and the batch can rely on that.
    pub fn reuse(&self, id: Id) -> bool {
        self.rely_on(id, self.objects.find(id))
    }

    fn rely_on(&self, id: Id, place: Option<Place>) -> bool {
        let Some(place) = place else { return false };
        // Its writer may have been killed between the rename and the sync of the directory.
        let dir = if matches!(place, Place::Loose) { self.fan_dir(id) } else { self.objects.pack_dir() };
        self.pending().dirs.insert(dir);
        true
    }

    /// Adds an object, unless the store has it.
    pub fn put(&self, kind: Kind, bytes: &[u8]) -> io::Result<Id> {
        let id = hash(kind, bytes)?;
        self.put_hashed(id, kind, bytes)?;
        Ok(id)
    }

    /// Like [`Batch::put`], for a caller that has computed the ID.
    pub fn put_hashed(&self, id: Id, kind: Kind, bytes: &[u8]) -> io::Result<()> {
        self.put_in(PackKind::Mixed, id, kind, bytes.into())
    }

    /// Like [`Batch::put_hashed`], for a file's content that need not be copied.
    pub fn put_owned(&self, id: Id, bytes: Vec<u8>) -> io::Result<()> {
        self.put_in(PackKind::Mixed, id, Kind::Blob, bytes.into())
    }

    /// Like [`Batch::put_hashed`], for a file of a repository's `objects`. Other stores can [`Batch::borrow`] it.
    pub fn put_history(&self, id: Id, bytes: &[u8]) -> io::Result<()> {
        self.put_in(PackKind::History, id, Kind::Blob, bytes.into())
    }

    fn put_in(&self, pack_kind: PackKind, id: Id, kind: Kind, bytes: Cow<[u8]>) -> io::Result<()> {
        let is_first_time = self.pending().seen.insert(id);
        if !is_first_time {
            return Ok(());
        }
        let is_large = bytes.len() as u64 >= LARGE;
        let place = if is_large { self.objects.find(id) } else { self.objects.find_outside_series(id) };
        if self.rely_on(id, place) {
            return Ok(());
        }
        if is_large || (bytes.len() >= BULKY && !self.pending().has_many) {
            self.put_streamed(kind, bytes.len() as u64, &mut &*bytes)??;
            return Ok(());
        }
        let mut pending = self.pending();
        if !pending.has_many && pending.few.len() < FEW {
            pending.few.push(Waiting { id, kind, bytes: bytes.into_owned(), pack_kind });
            return Ok(());
        }
        pending.has_many = true;
        let earlier = mem::take(&mut pending.few);
        drop(pending);
        for object in earlier {
            self.add_to_pack(object.pack_kind, &Packed::whole(object.id, object.kind, &object.bytes)?)?;
        }
        self.add_to_pack(pack_kind, &Packed::whole(id, kind, &bytes)?)
    }

    fn add_to_pack(&self, pack_kind: PackKind, object: &Packed) -> io::Result<()> {
        self.count_written(object.stored_size() as u64 + 32);
        let mut pending = self.pending();
        let open = if pack_kind == PackKind::History { &mut pending.history_pack } else { &mut pending.pack };
        let pack = match open {
            Some(pack) => pack,
            None => open.insert(PackWriter::of_kind(self.objects, pack_kind)?),
        };
        pack.add(object)?;
        let full = open.take_if(|pack| pack.is_full());
        drop(pending);
        if let Some(full) = full {
            full.publish(self.objects)?;
        }
        Ok(())
    }

    /// Adds a blob of `size` bytes without holding it in memory. The outer error is the store's,
    /// and the inner one is `content`'s, which includes its having another size.
    pub fn put_stream(&self, size: u64, content: &mut dyn Read) -> io::Result<io::Result<Id>> {
        self.put_streamed(Kind::Blob, size, content)
    }

    /// Like [`Batch::put_stream`], for an object of any kind.
    pub(super) fn put_streamed(&self, kind: Kind, size: u64, content: &mut dyn Read) -> io::Result<io::Result<Id>> {
        let mut temp = Temp::new(&self.objects.temp_dir)?;
        let mut hasher = Hasher::new(kind, size);
        let mut left = size;
        let mut chunk = vec![0; 256 << 10];
        let mut fill = |chunk: &mut Vec<u8>| {
            chunk.truncate(left.min(chunk.len() as u64) as usize);
            left -= chunk.len() as u64;
            content.read_exact(chunk).and_then(|()| hasher.write_all(chunk))
        };
        let mut filled = fill(&mut chunk);
        let level = if zlib::shrinks(&chunk)? { zlib::LEVEL } else { Compression::none() };
        let mut encoder = ZlibEncoder::new(&mut temp.file, level);
        encoder.write_all(&loose_header(kind, size))?;
        while filled.is_ok() && !chunk.is_empty() {
            encoder.write_all(&chunk)?;
            filled = fill(&mut chunk);
        }
        encoder.finish()?;
        let id = filled.and_then(|()| hasher.finish());
        if let Ok(id) = id {
            self.make_fan_dir(id)?;
            self.name_loose(id, temp)?;
        }
        Ok(id)
    }

    /// Writes a fresh pack, uncompressed. Setting up a deflater takes longer than writing a few small files, so that is
    /// left to a merge, which does it once for many.
    fn pack_hastily(&self, objects: Vec<Waiting>) -> io::Result<PackWriter> {
        let mut pack = PackWriter::of_kind(self.objects, PackKind::Fresh)?;
        pack.reserve(objects.iter().map(|object| object.bytes.len() + PLAIN_OVERHEAD).sum());
        for Waiting { id, kind, bytes, .. } in objects {
            // Whole blocks are counted, so that some thousands of snapshots make a prune due, however small they are.
            self.count_written((bytes.len() + PLAIN_OVERHEAD).next_multiple_of(4096) as u64);
            pack.add_plain(id, kind, &bytes)?;
        }
        Ok(pack)
    }

    pub(super) fn make_fan_dir(&self, id: Id) -> io::Result<()> {
        let dir = self.fan_dir(id);
        if !dir.is_dir() {
            fs_err::create_dir_all(&dir)?;
            self.pending().dirs.insert(self.objects.dir.clone());
        }
        self.pending().dirs.insert(dir);
        Ok(())
    }

    fn name_loose(&self, id: Id, temp: Temp) -> io::Result<()> {
        self.count_written(temp.file.metadata()?.len().next_multiple_of(4096));
        temp.sync()?;
        temp.rename(&self.objects.loose_path(id))
    }

    pub(super) fn count_written(&self, bytes: u64) {
        self.written.fetch_add(bytes, Ordering::Relaxed);
    }

    /// About how many bytes the batch has added to the disk.
    pub fn written(&self) -> u64 {
        self.written.load(Ordering::Relaxed)
    }

    /// Makes everything added so far durable and readable.
    pub fn finish(&self) -> io::Result<()> {
        let Pending { few, mut pack, history_pack, mut dirs, .. } = mem::take(&mut *self.pending());
        if !few.is_empty() {
            pack = Some(self.pack_hastily(few)?);
        }
        for pack in [pack, history_pack].into_iter().flatten() {
            pack.publish(self.objects)?;
            dirs.remove(&self.objects.pack_dir());
        }
        dirs.iter().try_for_each(|dir| sys::sync_dir(dir))
    }
}
