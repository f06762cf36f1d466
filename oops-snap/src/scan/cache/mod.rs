//! The stat cache: what the last scan saw, so that an unchanged file is never read.
//!
//! It is a tree of checksummed records, one for each directory, in a file that is only appended to
//! until most of it is dead. The head points to the top records, and each record to those below.
//! So a scan writes only the directories that changed, and all that the cache can name belongs to
//! the one state in its head. It is never synced: a record that fails its checksum is no record.

mod codec;
mod record;

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    sync::{Mutex, PoisonError},
};

use codec::HEAD_SIZE;
use oops_store::{Store, durable::Temp, objects::Objects, sys};
pub use record::{Head, Item, Pointer, Record, Settled};

/// The last scan's records, and the room for this one's.
#[derive(Debug, Default)]
pub struct Cache {
    file: Option<File>,
    pub head: Option<Head>,
    size: u64,
    /// The size of the file when it was last written whole.
    compact_size: u64,
    /// Every record is written again, into a new file.
    pub rewrite: bool,
    /// A hook may be adding to the file, so the new records go after a copy of it.
    pub is_shared: bool,
    added: Mutex<Vec<u8>>,
}

impl Cache {
    /// Opens a store's cache, or starts an empty one. A caller without the write lock must then set `rewrite` or
    /// `is_shared`.
    pub fn open(store: &Store, objects: &Objects) -> Cache {
        Cache::open_existing(store, objects).unwrap_or(Cache { rewrite: true, ..Cache::default() })
    }

    fn open_existing(store: &Store, objects: &Objects) -> Option<Cache> {
        let file = File::open(store.cache_path()).ok()?;
        let mut bytes = [0; HEAD_SIZE];
        sys::read_at(&file, &mut bytes, 0).ok()?;
        let (head, compact_size) = Head::decode(&bytes)?;
        // Someone's `git gc` may have removed a state that was never recorded.
        objects.find(head.state.tree).and(objects.find(head.state.side))?;
        let size = file.metadata().ok()?.len();
        let is_mostly_dead = size > compact_size.saturating_mul(2).saturating_add(256 << 10);
        let is_truncated = size < compact_size;
        let rewrite = is_mostly_dead || is_truncated;
        Some(Cache { file: Some(file), head: Some(head), size, compact_size, rewrite, ..Cache::default() })
    }

    /// Whether it holds more than a few hundred entries, going by its size when it was last written whole.
    pub fn is_large(&self) -> bool {
        self.compact_size >= 24 << 10
    }

    /// The record that a pointer leads to, if it is sound.
    pub fn load(&self, at: Pointer) -> Option<Record> {
        if at.length == 0 || u64::from(at.length) > self.size {
            return None;
        }
        let mut bytes = vec![0; at.length as usize];
        sys::read_at(self.file.as_ref()?, &mut bytes, at.offset).ok()?;
        if crc32fast::hash(&bytes) == at.crc { Record::decode(&bytes) } else { None }
    }

    /// Queues a record for [`Cache::save`].
    pub fn add(&self, record: &Record) -> Pointer {
        let bytes = record.encode();
        let mut added = self.added.lock().unwrap_or_else(PoisonError::into_inner);
        let first_added = if self.rewrite { HEAD_SIZE as u64 } else { self.size };
        let offset = first_added + added.len() as u64;
        added.extend_from_slice(&bytes);
        Pointer { offset, length: bytes.len() as u32, crc: crc32fast::hash(&bytes) }
    }

    /// Writes the new records, then the head. The objects that they name must be durable by now.
    ///
    /// Only appending to the file needs the write lock. A new file replaces it in one rename, so whichever of two scans
    /// comes last leaves a cache that is true.
    pub fn save(self, store: &Store, head: &Head) -> io::Result<()> {
        let added = self.added.into_inner().unwrap_or_else(PoisonError::into_inner);
        if self.rewrite {
            let mut temp = Temp::holding(&store.temp_dir(), &head.encode((HEAD_SIZE + added.len()) as u64))?;
            temp.file.write_all(&added)?;
            // Windows does not always replace a file that is open.
            drop(self.file);
            return temp.rename(&store.cache_path());
        }
        let Some(mut opened) = self.file.as_ref() else { return Ok(()) };
        if self.head.as_ref() == Some(head) {
            return Ok(());
        }
        let add_to = |mut file: &File| {
            file.seek(SeekFrom::Start(self.size))?;
            file.write_all(&added)?;
            file.rewind()?;
            file.write_all(&head.encode(self.compact_size))
        };
        if self.is_shared {
            let mut temp = Temp::new(&store.temp_dir())?;
            opened.rewind()?;
            io::copy(&mut opened.take(self.size), &mut temp.file)?;
            add_to(temp.file.file())?;
            drop(self.file);
            return temp.rename(&store.cache_path());
        }
        let file = File::options().write(true).open(store.cache_path())?;
        // If another scan has replaced the file, the new records' pointers mean nothing in it.
        let is_the_same = sys::stat_of(&file)?.stamp.inode == sys::stat_of(opened)?.stamp.inode;
        if is_the_same { add_to(&file) } else { Ok(()) }
    }
}
