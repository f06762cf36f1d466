//! Held copies: private copies of files that a call might change, kept beside the snapshots while a turn runs.
//!
//! They are one file, which is only ever replaced whole: a line of JSON that lists them, and then their bytes.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, BufRead, BufReader, Read, Write},
};

use jiff::Timestamp;
use oops_common::{Result, jsonl, name::Name, record::Request};
use serde::{Deserialize, Serialize};

use crate::{
    Body, Class, Folder, Node, Reason, Store,
    durable::Temp,
    key,
    objects::{self, Batch},
    run_snap,
    sys::{self, Dir, Kind, Stamp},
};

const FILE: &str = "held";

/// The most bytes that are held. Small files come first, and of the others only a change is noticed.
pub const BUDGET: u64 = 32 << 20;

/// A file that changed less than so many nanoseconds ago could change again and keep its stamp.
const COARSEST_CLOCK: i128 = 3_000_000_000;

/// What is known of one path.
#[derive(Debug, Serialize, Deserialize)]
struct HeldCopy {
    name: Name,
    class: Class,
    /// `None` if nothing was there.
    stamp: Option<Stamp>,
    /// While the stamp is the same, so is the content.
    trusted: bool,
    /// The mode of each directory above it that was there, the nearest first.
    #[serde(rename = "way")]
    parent_modes: Vec<Option<u16>>,
    /// The checksum of its bytes, if they are held.
    crc: Option<u32>,
    /// Of a directory, only the names in it are held.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    names: Option<Vec<Name>>,
    #[serde(skip)]
    bytes: Bytes,
}

/// Where a copy's bytes are.
#[derive(Debug)]
enum Bytes {
    AtOffset(u64),
    InMemory(Vec<u8>),
}

impl Default for Bytes {
    fn default() -> Bytes {
        Bytes::AtOffset(0)
    }
}

impl HeldCopy {
    fn held_bytes(&self) -> u64 {
        self.crc.and(self.stamp).map_or(0, |stamp| stamp.size)
    }
}

/// Whether the last change was so long ago that the next one is sure to give another stamp.
fn is_settled(stamp: Option<Stamp>) -> bool {
    stamp.is_none_or(|stamp| Timestamp::now().as_nanosecond() - i128::from(stamp.ctime) > COARSEST_CLOCK)
}

/// A project's held copies. Only the holder of the store's write lock may save them.
#[derive(Debug)]
pub struct Held<'a> {
    store: &'a Store,
    file: Option<File>,
    copies: BTreeMap<Name, HeldCopy>,
    is_unsaved: bool,
}

impl<'a> Held<'a> {
    /// Reads the list. One that is damaged is empty.
    pub fn open(store: &'a Store) -> Held<'a> {
        let file = File::open(store.file(FILE)).ok();
        let mut line = Vec::new();
        let mut listed: Vec<HeldCopy> = Vec::new();
        if let Some(file) = &file
            && BufReader::new(file).read_until(b'\n', &mut line).is_ok()
        {
            listed = serde_json::from_slice(&line).unwrap_or_default();
        }
        let mut copies = BTreeMap::new();
        let mut offset = line.len() as u64;
        for copy in listed {
            let size = copy.held_bytes();
            copies.insert(copy.name.clone(), HeldCopy { bytes: Bytes::AtOffset(offset), ..copy });
            offset = offset.saturating_add(size);
        }
        Held { store, is_unsaved: file.is_some() && copies.is_empty(), file, copies }
    }

    /// The keys that it knows of.
    pub fn keys(&self) -> impl ExactSizeIterator<Item = &Name> {
        self.copies.keys()
    }

    /// Whether it knows of a key.
    pub fn has(&self, key: &[u8]) -> bool {
        self.copies.contains_key(key)
    }

    fn stamp_now(&self, key: &[u8]) -> io::Result<Option<Stamp>> {
        let root = &self.store.root;
        let stat = match key::split(key) {
            Some((dir, name)) => Dir::at_key(root, dir).and_then(|dir| dir.stat(name)),
            None => sys::stat_path(&key::to_path(key, root)),
        };
        Ok(sys::if_present(stat)?.map(|stat| stat.stamp))
    }

    /// The content that a file or a symlink has now, if it keeps its stamp while that is read.
    fn content_now(&self, key: &[u8], stamp: Stamp) -> Option<Vec<u8>> {
        let (dir, name) = key::split(key)?;
        let dir = Dir::at_key(&self.store.root, dir).ok()?;
        let mut bytes = Vec::new();
        match stamp.kind {
            Kind::Link => bytes = dir.read_link(name).ok()?,
            Kind::File => {
                dir.open_file(name).ok()?.take(stamp.size).read_to_end(&mut bytes).ok()?;
            }
            Kind::Dir | Kind::Special => return None,
        }
        (bytes.len() as u64 == stamp.size && dir.stat(name).ok()?.stamp == stamp).then_some(bytes)
    }

    /// A copy's bytes, if they are held and sound.
    fn content(&self, copy: &HeldCopy) -> Option<Vec<u8>> {
        let crc = copy.crc?;
        if copy.held_bytes() > BUDGET {
            return None;
        }
        let offset = match &copy.bytes {
            Bytes::InMemory(bytes) => return Some(bytes.clone()),
            Bytes::AtOffset(offset) => *offset,
        };
        let mut bytes = vec![0; copy.held_bytes() as usize];
        sys::read_at(self.file.as_ref()?, &mut bytes, offset).ok()?;
        (crc32fast::hash(&bytes) == crc).then_some(bytes)
    }

    /// Takes a new copy of what is at a key now, or notes that nothing is.
    pub fn hold(&mut self, key: &Name, class: Class) {
        let Ok(stamp) = self.stamp_now(key) else { return };
        let names = self.names_now(key);
        if names.is_none() && stamp.is_some_and(|stamp| !matches!(stamp.kind, Kind::File | Kind::Link)) {
            return self.release(key);
        }
        self.copies.remove(key);
        let trusted = is_settled(stamp);
        let mut content = None;
        if let Some(stamp) = stamp
            && names.is_none()
            && self.make_room(stamp.size)
        {
            content = self.content_now(key, stamp);
        }
        let crc = content.as_deref().map(crc32fast::hash);
        let bytes = Bytes::InMemory(content.unwrap_or_default());
        self.copies.insert(key.clone(), HeldCopy { stamp, trusted, crc, names, bytes, ..self.absence(key, class) });
        self.is_unsaved = true;
    }

    /// A note that nothing is at a key.
    fn absence(&self, key: &Name, class: Class) -> HeldCopy {
        let mode = |dir| self.stamp_now(dir).ok().flatten().map(|stamp| stamp.mode);
        let parent_modes = key::ancestors(key).map(mode).collect();
        HeldCopy {
            name: key.clone(),
            class,
            stamp: None,
            trusted: true,
            parent_modes,
            crc: None,
            names: None,
            bytes: Bytes::default(),
        }
    }

    fn names_now(&self, dir: &[u8]) -> Option<Vec<Name>> {
        let mut names = Dir::at_key(&self.store.root, dir).and_then(|dir| dir.names(usize::MAX)).ok()?;
        names.sort();
        Some(names)
    }

    /// Notes that what is new in a held directory was not there.
    fn note_new_names(&mut self) {
        let dirs: Vec<Name> =
            self.copies.values().filter(|copy| copy.names.is_some()).map(|copy| copy.name.clone()).collect();
        for dir in dirs {
            let Some(now) = self.names_now(&dir) else { continue };
            let Some(copy) = self.copies.get_mut(&dir) else { continue };
            let then = copy.names.replace(now.clone()).unwrap_or_default();
            self.is_unsaved |= then != now;
            for key in now.iter().filter(|name| then.binary_search(name).is_err()).map(|name| key::join(&dir, name)) {
                let absence = self.absence(&key, Class::Local);
                self.copies.entry(key).or_insert(absence);
            }
        }
    }

    /// Tells whether a file of this size fits in the budget. If need be, this lets go of the bytes of a larger one.
    fn make_room(&mut self, size: u64) -> bool {
        if self.copies.values().map(HeldCopy::held_bytes).fold(size, u64::saturating_add) <= BUDGET {
            return true;
        }
        let largest = self.copies.values_mut().max_by_key(|copy| copy.held_bytes());
        let Some(larger) = largest.filter(|copy| copy.held_bytes() > size) else { return false };
        larger.crc = None;
        true
    }

    /// Takes a copy again, after its file has changed. One whose bytes were not held is forgotten.
    pub fn renew(&mut self, key: &Name) {
        match self.copies.get(key) {
            Some(copy) if copy.crc.is_some() || copy.stamp.is_none() => self.hold(key, copy.class),
            _ => self.release(key),
        }
    }

    fn release(&mut self, key: &Name) {
        if self.copies.remove(key).is_some() {
            self.is_unsaved = true;
        }
    }

    /// Forgets them all.
    pub fn release_all(&mut self) {
        self.is_unsaved |= !self.copies.is_empty();
        self.copies.clear();
    }

    /// Lets go of all bytes. A change is still noticed, so that a call that is running cannot make one in silence.
    pub fn release_bytes(&mut self) {
        for copy in self.copies.values_mut() {
            self.is_unsaved |= copy.crc.is_some();
            copy.crc = None;
        }
    }

    /// The keys at which there is something else now.
    pub fn changed(&mut self) -> Vec<Name> {
        self.note_new_names();
        let mut changed = Vec::new();
        let mut confirmed = Vec::new();
        for copy in self.copies.values().filter(|copy| copy.names.is_none()) {
            // Most held paths are start-up files that the user does not have, and this look is far quicker.
            let is_missing = || key::to_path(&copy.name, &self.store.root).symlink_metadata().is_err();
            if copy.stamp.is_none() && is_missing() {
                continue;
            }
            // Behind a directory that cannot be entered, it may well be as it was.
            let Ok(now) = self.stamp_now(&copy.name) else { continue };
            if now == copy.stamp && (copy.trusted || copy.crc.is_none()) {
                continue;
            }
            let trusted = is_settled(now);
            if !self.is_as_held(copy, now) {
                changed.push(copy.name.clone());
            } else if trusted {
                confirmed.push((copy.name.clone(), now));
            }
        }
        for (key, stamp) in confirmed {
            if let Some(copy) = self.copies.get_mut(&key) {
                copy.stamp = stamp;
                copy.trusted = true;
                self.is_unsaved = true;
            }
        }
        changed
    }

    fn is_as_held(&self, copy: &HeldCopy, now: Option<Stamp>) -> bool {
        let Some((then, now)) = copy.stamp.zip(now) else { return copy.stamp == now };
        let looks_the_same = then.kind == now.kind && then.mode == now.mode && then.size == now.size;
        match self.content(copy) {
            Some(bytes) => looks_the_same && self.content_now(&copy.name, now) == Some(bytes),
            None => looks_the_same && then.mtime == now.mtime,
        }
    }

    /// Puts a copy in the store, and gives what a snapshot would have said of it and of the directories above it.
    pub fn store(&self, key: &Name, batch: &Batch) -> io::Result<Vec<(Name, Node)>> {
        let Some(copy) = self.copies.get(key) else { return Ok(Vec::new()) };
        let node = match (copy.stamp, self.content(copy)) {
            (None, _) => Node::ABSENT,
            (Some(_), None) => Node::skipped(Reason::Pruned),
            (Some(stamp), Some(bytes)) => {
                let id = batch.put(objects::Kind::Blob, &bytes)?;
                let file = Node::new(Body::File(id), copy.class, stamp.mode);
                match stamp.kind {
                    Kind::Link => Node::new(Body::Link(id), copy.class, 0),
                    _ => Node { size: stamp.size, mtime: stamp.mtime, ..file },
                }
            }
        };
        let passed_through = Body::Dir(Folder { partial: true, ..Folder::default() });
        let dir = |mode: &Option<u16>| mode.map_or(Node::ABSENT, |mode| Node::new(passed_through, Class::Local, mode));
        let parents = key::ancestors(key).map(Name::from).zip(copy.parent_modes.iter().map(dir));
        Ok(std::iter::once((key.clone(), node)).chain(parents).collect())
    }

    /// Makes what has been held and released durable. If that fails nothing is held, since a stale copy would have
    /// a change blamed on the wrong call.
    pub fn save(mut self) -> io::Result<()> {
        if !self.is_unsaved {
            return Ok(());
        }
        let path = self.store.file(FILE);
        if self.copies.is_empty() {
            sys::if_present(fs_err::remove_file(&path))?;
            return Ok(());
        }
        let draft = self.draft();
        // Windows does not always replace a file that is open.
        self.file = None;
        let saved = draft.and_then(|temp| temp.publish(&path));
        if saved.is_err() {
            let _ = fs_err::remove_file(&path);
        }
        saved
    }

    fn draft(&self) -> io::Result<Temp> {
        let list = jsonl::line(&self.copies.values().collect::<Vec<_>>());
        let mut temp = Temp::holding(&self.store.temp_dir(), list.as_bytes())?;
        for copy in self.copies.values().filter(|copy| copy.held_bytes() > 0) {
            // What is damaged keeps its bytes, and goes on failing its checksum.
            let bytes = self.content(copy).unwrap_or_else(|| vec![0; copy.held_bytes().min(BUDGET) as usize]);
            temp.file.write_all(&bytes)?;
        }
        Ok(temp)
    }
}

/// If a held file has changed, starts the program `oops-snap` to record that in the log. A call whose end was never
/// reported leaves such changes, so call this before reading the log.
pub fn settle(store: &Store) -> Result<()> {
    record_changes(store, Request::default())
}

/// Like [`settle`], for a caller that holds the write lock.
pub fn settle_under_lock(store: &Store) -> Result<()> {
    record_changes(store, Request { locked: true, ..Request::default() })
}

fn record_changes(store: &Store, request: Request) -> Result<()> {
    if !Held::open(store).changed().is_empty() {
        run_snap::peek(store, request)?;
    }
    Ok(())
}
