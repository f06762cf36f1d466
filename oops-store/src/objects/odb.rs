//! The object database: finding an object among the packs and the loose files, and reading it.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Write},
    path::{Path, PathBuf},
    sync::{Arc, PoisonError, RwLock},
};

use gix::objs::Kind;
use oops_common::{Error, Result};

use super::{
    file_bytes::FileBytes,
    hash::hash,
    limits::{LARGE, MAX_IN_MEMORY},
    mapped::Decoded,
    opened::Opened,
    pack::Pack,
    pack_kind::PackKind,
    zlib::Inflated,
};
use crate::{
    Id,
    damage::{damaged, unreadable},
    sys,
};

/// One place where an object is kept.
#[derive(Clone, Debug)]
pub enum Place {
    /// A file of its own.
    Loose,
    /// An entry of a pack, by its position in the index.
    Packed(Arc<Pack>, u32),
}

type Packs = Arc<[Arc<Pack>]>;

/// Some of a store's packs, as last listed.
#[derive(Debug, Default)]
struct PackList(RwLock<Option<Packs>>);

impl PackList {
    fn get(&self) -> Option<Packs> {
        self.0.read().ok()?.clone()
    }

    fn set(&self, packs: Packs) -> Packs {
        if let Ok(mut known) = self.0.write() {
            *known = Some(Arc::clone(&packs));
        }
        packs
    }

    /// Adds the pack at a path. If its index is not valid, the list is forgotten, so that it is made anew when needed.
    fn add(&self, path: &Path, index: Vec<u8>) {
        let mut known = self.0.write().unwrap_or_else(PoisonError::into_inner);
        if let Some(old) = known.take()
            && let Some(new) = Pack::with_index(path, FileBytes::Read(index))
        {
            let others = old.iter().filter(|pack| pack.path() != path).cloned();
            *known = Some(others.chain([new]).collect());
        }
    }
}

/// A store's object database.
#[derive(Debug)]
pub struct Objects {
    pub(super) dir: PathBuf,
    pub(super) temp_dir: PathBuf,
    /// The packs of small objects.
    packs: PackList,
    /// The packs of large objects. They are listed apart: each large file has one, and most commands need none.
    series: PackList,
    /// See [`Objects::for_searching`].
    trusts_crcs: bool,
}

impl Objects {
    /// The objects in a directory. This does no I/O.
    pub fn at(dir: PathBuf, temp_dir: PathBuf) -> Objects {
        Objects { dir, temp_dir, packs: PackList::default(), series: PackList::default(), trusts_crcs: false }
    }

    /// The same, for a tool that reads thousands of objects and writes none of them anywhere. A packed object is
    /// checked against its CRC-32, and not against its ID, which takes as long as all the rest.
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
                if let Some(meta) = sys::if_present(file.metadata())?
                    && let Some(id) = Id::parse(&format!("{prefix}{}", file.file_name().display()))
                {
                    found.push((id, meta.len()));
                }
            }
        }
        Ok(found)
    }

    /// The packs that can be opened, as last listed.
    pub fn packs(&self) -> Arc<[Arc<Pack>]> {
        self.small_packs().iter().chain(self.all_series().iter()).filter(|pack| pack.is_usable()).cloned().collect()
    }

    /// Lists the packs again.
    pub fn list_packs(&self) -> Arc<[Arc<Pack>]> {
        self.list_small_packs();
        self.list_series();
        self.packs()
    }

    /// Some of these may not be [`Pack::is_usable`].
    pub(super) fn small_packs(&self) -> Packs {
        self.packs.get().unwrap_or_else(|| self.packs.set(self.open_packs(PackKind::is_small, Pack::by_index)))
    }

    fn all_series(&self) -> Packs {
        self.series.get().unwrap_or_else(|| self.list_series())
    }

    pub(super) fn list_small_packs(&self) -> Packs {
        self.packs.set(self.open_packs(PackKind::is_small, Pack::at))
    }

    /// Adds a pack of small objects that has just been written. To list them again would open them all again.
    pub(super) fn add_small_pack(&self, path: &Path, index: Vec<u8>) {
        self.packs.add(path, index);
    }

    pub(super) fn list_series(&self) -> Packs {
        self.series.set(self.open_packs(|pack_kind| !pack_kind.is_small(), Pack::at))
    }

    fn open_packs(&self, is_wanted: fn(PackKind) -> bool, open: fn(&Path) -> Option<Arc<Pack>>) -> Packs {
        let list = || {
            let paths = std::fs::read_dir(self.pack_dir()).into_iter().flatten().flatten().map(|entry| entry.path());
            let is_index =
                |path: &PathBuf| path.extension().is_some_and(|e| e == "idx") && is_wanted(PackKind::of(path));
            paths.filter(is_index).collect::<Vec<_>>()
        };
        let mut paths = list();
        loop {
            let packs: Packs = paths.iter().filter_map(|path| open(path)).collect();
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

    pub(super) fn find_outside_series(&self, id: Id) -> Option<Place> {
        let is_loose = || self.loose_path(id).metadata().is_ok_and(|meta| meta.len() > 0);
        find_in(&self.small_packs(), id).or_else(|| is_loose().then_some(Place::Loose))
    }

    pub(super) fn find_in_series(&self, id: Id) -> Option<Place> {
        find_in(&self.all_series(), id)
    }

    pub(super) fn open(&self, id: Id, place: &Place) -> io::Result<Opened> {
        match place {
            Place::Packed(pack, position) => pack.open(*position),
            Place::Loose => {
                let mut content = BufReader::new(Inflated::new(BufReader::new(File::open(self.loose_path(id))?)));
                let mut header = Vec::new();
                content.by_ref().take(32).read_until(0, &mut header)?;
                let (kind, size, _) =
                    gix::objs::decode::loose_header(&header).map_err(|_| io::Error::other("bad header"))?;
                Ok(Opened { kind, size, content: Box::new(content) })
            }
        }
    }

    /// A writer may move an object into a longer series or a merged pack at any time, so what has gone is looked for
    /// again.
    pub(super) fn open_anywhere(&self, id: Id) -> Result<Opened> {
        for _ in 0..4 {
            if let Some(place) = self.find(id)
                && let Some(object) = sys::if_present(self.open(id, &place)).map_err(|error| unreadable(id, &error))?
            {
                return Ok(object);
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
            Some(object) => object.copy(id, &mut io::sink()),
            // It has been moved into a longer series.
            None => self.copy(id, &mut io::sink()),
        }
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
        let object = self.open_anywhere(id)?;
        if object.size > MAX_IN_MEMORY {
            return Err(Error::new(format!("object {id} is too large to hold in memory")));
        }
        let kind = object.kind;
        let mut bytes = Vec::with_capacity(object.size.min(LARGE) as usize);
        object.copy(id, &mut bytes)?;
        Ok((kind, bytes))
    }

    /// The content of a sound object in a pack of small ones. For any other, the slow way finds it or says what is
    /// wrong.
    fn read_quickly(&self, id: Id) -> Option<Vec<u8>> {
        let Place::Packed(pack, position) = find_in(&self.small_packs(), id)? else { return None };
        let Decoded { kind, bytes, end } = pack.read_mapped(position)?;
        let is_sound = (self.trusts_crcs && pack.has_its_crc(position, end)) || hash(kind, &bytes).ok()? == id;
        is_sound.then_some(bytes)
    }

    /// An object's content, unless it has more than so many bytes.
    pub fn read_at_most(&self, id: Id, most: u64) -> Result<Option<Vec<u8>>> {
        if let Some(bytes) = self.read_quickly(id) {
            return Ok((bytes.len() as u64 <= most).then_some(bytes));
        }
        let object = self.open_anywhere(id)?;
        if object.size > most {
            return Ok(None);
        }
        let mut bytes = Vec::with_capacity(object.size.min(LARGE) as usize);
        object.copy(id, &mut bytes)?;
        Ok(Some(bytes))
    }

    /// An object's content.
    pub fn read(&self, id: Id) -> Result<Vec<u8>> {
        if let Some(bytes) = self.read_quickly(id) {
            return Ok(bytes);
        }
        let (_, bytes) = self.read_any(id)?;
        Ok(bytes)
    }
}

fn find_in(packs: &[Arc<Pack>], id: Id) -> Option<Place> {
    packs.iter().find_map(|pack| {
        let position = pack.index.lookup(id.to_gix())?;
        pack.is_usable().then(|| Place::Packed(Arc::clone(pack), position))
    })
}
