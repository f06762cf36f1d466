//! The stat cache: what the last scan saw, so that an unchanged file is never read.
//!
//! It is a tree of checksummed records, one for each directory, in a file that is only appended to
//! until most of it is dead. The head points to the top records, and each record to those below.
//! So a scan writes only the directories that changed, and all that the cache can name belongs to
//! the one state in its head. It is never synced: a record that fails its checksum is no record.

use std::{
    fs::File,
    hash::{BuildHasher, Hash},
    io::{self, Read, Seek, SeekFrom, Write},
    sync::{Mutex, PoisonError},
};

use oops_common::name::Name;
use oops_store::{
    Body, Class, Folder, Id, Node, Reason, Store,
    classes::{Verdict, Zone},
    durable::Temp,
    key,
    objects::Objects,
    state::State,
    sys::{self, Kind, Stamp},
    watch::line::Token,
};

/// The room for the head, which one write replaces.
const HEAD: usize = 512;

/// Verdicts are cached too, and another release may judge otherwise.
const VERSION: &str = concat!("oops stat cache 4, ", env!("CARGO_PKG_VERSION"));

const CLASSES: [Class; 4] = [Class::Source, Class::Local, Class::Secret, Class::Git];
const KINDS: [Kind; 4] = [Kind::File, Kind::Dir, Kind::Link, Kind::Special];

/// A hash that is the same in every process.
pub fn fingerprint(value: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}

/// Where a directory's record is. The default points nowhere.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Pointer {
    offset: u64,
    length: u32,
    crc: u32,
}

/// What a directory's whole tree was made from, beside its files.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settled {
    /// The fingerprint of all that was handed down to it.
    pub context: u64,
    /// The fingerprint of git's index, if any verdict in or below it depends on that.
    pub index: u64,
}

/// One entry of a directory.
#[derive(Clone, Debug, PartialEq)]
pub struct Item {
    pub name: Name,
    pub stamp: Stamp,
    /// While the stamp is the same, so is the content.
    pub trusted: bool,
    /// It can be changed by way of another directory: it has a second name, or is mounted here.
    pub is_shared: bool,
    pub verdict: Verdict,
    /// The verdict depends on git's index.
    pub asked_index: bool,
    pub class: Class,
    pub body: Body,
    /// A directory's record.
    pub below: Pointer,
    /// A directory that a scan may pass over on the watcher's word has this.
    pub settled: Option<Settled>,
    /// The size of all the git state in a directory.
    pub weight: u64,
    /// Until when a directory counts as crowded, which refs a partial history was made for, or a file's unrest.
    pub memo: u64,
}

impl Item {
    /// An entry of which nothing is known yet.
    pub fn new(name: Name, stamp: Stamp) -> Item {
        Item {
            name,
            stamp,
            trusted: false,
            is_shared: false,
            verdict: Verdict { class: Ok(Class::Source), zone: Zone::Source },
            asked_index: false,
            class: Class::Source,
            body: Body::Absent,
            below: Pointer::default(),
            settled: None,
            weight: 0,
            memo: 0,
        }
    }

    /// What a rename keeps of something that is left out, or 0 where the snapshots should not change with it.
    fn fingerprint(&self, reason: Reason) -> u64 {
        let Stamp { kind, size, inode, mtime, .. } = self.stamp;
        let is_unnamed_output = reason == Reason::Regenerable && kind != Kind::Dir && self.class == Class::Source;
        let is_lasting = matches!(reason, Reason::TooLarge | Reason::Oopsignore | Reason::Unreadable)
            || reason.yields_to_a_restore()
                && !matches!(reason, Reason::NotLooked | Reason::Worktree | Reason::Unstable);
        if is_unnamed_output || !is_lasting {
            return 0;
        }
        // The inode alone would not do: it is given out again at once. JSON's numbers are exact up to 53 bits.
        fingerprint((inode, mtime, if kind == Kind::Dir { 0 } else { size })) >> 11
    }

    /// What the snapshot records of it.
    pub fn node(&self) -> Node {
        let node = Node::new(self.body, self.class, self.stamp.mode);
        match (self.body, self.class) {
            (Body::Absent, _) => Node::ABSENT,
            (Body::Skipped(reason), _) => Node { size: self.fingerprint(reason), ..Node::skipped(reason) },
            (Body::Link(_), _) => Node { mode: 0, ..node },
            (Body::Dir(_), _) | (_, Class::Source) => node,
            (_, Class::Git) => Node { size: self.stamp.size, ..node },
            _ => Node { size: self.stamp.size, mtime: self.stamp.mtime, ..node },
        }
    }
}

/// One directory.
#[derive(Debug, Default, PartialEq)]
pub struct Record {
    /// While the directory has this stamp, it has these names.
    pub listed: Option<Stamp>,
    /// The fingerprint of the rules that the verdicts came from.
    pub rules: u64,
    /// The fingerprint of git's index, if any verdict depends on it.
    pub index: u64,
    /// Sorted by name.
    pub items: Vec<Item>,
}

/// What the cache starts with.
#[derive(Clone, Debug, PartialEq)]
pub struct Head {
    pub state: State,
    /// The project root, and `/`.
    pub tops: [Item; 2],
    /// When the scan asked the watcher, which has been told of all its directories.
    pub token: Option<Token>,
}

struct Encoder(Vec<u8>);

impl Encoder {
    fn bytes(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        self.0.extend_from_slice(bytes.as_ref());
        self
    }

    fn number(&mut self, number: u64) -> &mut Self {
        self.bytes(number.to_le_bytes())
    }

    fn stamp(&mut self, stamp: &Stamp) -> &mut Self {
        self.bytes([stamp.kind as u8]).bytes(stamp.mode.to_le_bytes());
        self.number(stamp.size).number(stamp.inode).number(stamp.mtime as u64).number(stamp.ctime as u64)
    }

    fn item(&mut self, item: &Item) {
        self.bytes((item.name.len() as u16).to_le_bytes()).bytes(&*item.name).stamp(&item.stamp);
        let verdict = item.verdict.class.map_or_else(|reason| CLASSES.len() as u8 + reason as u8, |class| class as u8);
        let flags = u8::from(item.trusted)
            | u8::from(item.memo != 0) << 1
            | u8::from(item.is_shared) << 2
            | u8::from(item.settled.is_some()) << 3;
        self.bytes([flags, item.asked_index.into(), verdict, item.verdict.zone as u8, item.class as u8]);
        match item.body {
            Body::Absent => self.bytes([0]),
            Body::File(id) => self.bytes([1]).bytes(id.0),
            Body::Link(id) => self.bytes([2]).bytes(id.0),
            Body::Dir(folder) => {
                self.bytes([3]).bytes(folder.source.0).bytes(folder.side.0).bytes([folder.partial.into()])
            }
            Body::Skipped(reason) => self.bytes([4, reason as u8]),
        };
        if item.stamp.kind == Kind::Dir {
            self.number(item.below.offset).bytes(item.below.length.to_le_bytes()).bytes(item.below.crc.to_le_bytes());
            self.number(item.weight);
        }
        if item.memo != 0 {
            self.number(item.memo);
        }
        if let Some(settled) = item.settled {
            self.number(settled.context).number(settled.index);
        }
    }
}

struct Decoder<'a>(&'a [u8]);

impl Decoder<'_> {
    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.0.split_off(..N)?.try_into().ok()
    }

    fn byte(&mut self) -> Option<usize> {
        self.array().map(|[byte]| byte.into())
    }

    fn number(&mut self) -> Option<u64> {
        self.array().map(u64::from_le_bytes)
    }

    fn id(&mut self) -> Option<Id> {
        self.array().map(Id)
    }

    fn stamp(&mut self) -> Option<Stamp> {
        let (kind, mode) = (*KINDS.get(self.byte()?)?, u16::from_le_bytes(self.array()?));
        Some(Stamp {
            kind,
            mode,
            size: self.number()?,
            inode: self.number()?,
            mtime: self.number()? as i64,
            ctime: self.number()? as i64,
        })
    }

    fn item(&mut self) -> Option<Item> {
        let length = u16::from_le_bytes(self.array()?).into();
        let mut item = Item::new(self.0.split_off(..length)?.into(), self.stamp()?);
        let [flags, asked_index, verdict, zone, class] = self.array()?.map(usize::from);
        (item.trusted, item.asked_index, item.class) = (flags & 1 != 0, asked_index == 1, *CLASSES.get(class)?);
        let class = match verdict.checked_sub(CLASSES.len()) {
            Some(reason) => Err(*Reason::ALL.get(reason)?),
            None => Ok(CLASSES[verdict]),
        };
        item.verdict = Verdict { class, zone: *Zone::ALL.get(zone)? };
        item.body = match self.byte()? {
            0 => Body::Absent,
            1 => Body::File(self.id()?),
            2 => Body::Link(self.id()?),
            3 => Body::Dir(Folder { source: self.id()?, side: self.id()?, partial: self.byte()? == 1 }),
            _ => Body::Skipped(*Reason::ALL.get(self.byte()?)?),
        };
        if item.stamp.kind == Kind::Dir {
            let (offset, length, crc) = (self.number()?, self.array()?, self.array()?);
            item.below = Pointer { offset, length: u32::from_le_bytes(length), crc: u32::from_le_bytes(crc) };
            item.weight = self.number()?;
        }
        if flags & 2 != 0 {
            item.memo = self.number()?;
        }
        item.is_shared = flags & 4 != 0;
        if flags & 8 != 0 {
            item.settled = Some(Settled { context: self.number()?, index: self.number()? });
        }
        Some(item)
    }
}

impl Record {
    fn encode(&self) -> Vec<u8> {
        let mut out = Encoder(Vec::with_capacity(64 + self.items.len() * 96));
        out.bytes([self.listed.is_some().into()]).stamp(&self.listed.unwrap_or_default());
        out.number(self.rules).number(self.index).number(self.items.len() as u64);
        self.items.iter().for_each(|item| out.item(item));
        out.0
    }

    /// Reads a record, or gives `None` for bytes that are not one.
    pub fn decode(bytes: &[u8]) -> Option<Record> {
        let mut bytes = Decoder(bytes);
        let (is_listed, stamp) = (bytes.byte()? == 1, bytes.stamp()?);
        let (rules, index, count) = (bytes.number()?, bytes.number()?, bytes.number()?);
        let mut items = Vec::with_capacity((count as usize).min(bytes.0.len() / 32));
        for _ in 0..count {
            items.push(bytes.item().filter(|item| key::is_plain(&item.name))?);
        }
        Some(Record { listed: is_listed.then_some(stamp), rules, index, items })
    }
}

impl Head {
    /// `compact` is the size of the file when it was last written whole.
    fn encode(&self, compact: u64) -> Vec<u8> {
        let mut out = Encoder(Vec::new());
        out.bytes(self.state.tree.0).bytes(self.state.side.0).number(fingerprint(VERSION)).number(compact);
        self.tops.iter().for_each(|top| out.item(top));
        if let Some(token) = self.token {
            out.bytes([1]).number(token.instance).number(token.count);
        }
        out.0.resize(HEAD - 4, 0);
        let crc = crc32fast::hash(&out.0);
        out.bytes(crc.to_le_bytes());
        out.0
    }

    fn decode(bytes: &[u8; HEAD]) -> Option<(Head, u64)> {
        let (body, crc) = bytes.split_last_chunk()?;
        let mut body = Decoder((crc32fast::hash(body).to_le_bytes() == *crc).then_some(body)?);
        let (state, version, compact) = (State { tree: body.id()?, side: body.id()? }, body.number()?, body.number()?);
        let tops = [body.item()?, body.item()?];
        let token = if body.byte()? == 1 { Some(Token::new(body.number()?, body.number()?)) } else { None };
        (version == fingerprint(VERSION)).then_some((Head { state, tops, token }, compact))
    }
}

/// The last scan's records, and the room for this one's.
#[derive(Debug, Default)]
pub struct Cache {
    file: Option<File>,
    pub head: Option<Head>,
    size: u64,
    compact: u64,
    /// Every record is written again, into a new file.
    pub rewrite: bool,
    /// A hook may be adding to the file, so the new records go after a copy of it.
    pub is_shared: bool,
    added: Mutex<Vec<u8>>,
}

impl Cache {
    /// Opens a store's cache. A caller without the write lock must `rewrite` it.
    pub fn open(store: &Store, objects: &Objects, rewrite: bool) -> Cache {
        let open = || {
            let (file, mut bytes) = (File::open(store.cache_path()).ok()?, [0; HEAD]);
            sys::read_at(&file, &mut bytes, 0).ok()?;
            let (head, compact) = Head::decode(&bytes)?;
            // Someone's `git gc` may have removed a state that was never recorded.
            objects.find(head.state.tree).and(objects.find(head.state.side))?;
            let size = file.metadata().ok()?.len();
            let rewrite = rewrite || size > compact.saturating_mul(2).saturating_add(256 << 10) || size < compact;
            Some(Cache { file: Some(file), head: Some(head), size, compact, rewrite, ..Cache::default() })
        };
        open().unwrap_or(Cache { rewrite: true, ..Cache::default() })
    }

    /// The record that a pointer leads to, if it is sound.
    pub fn load(&self, at: Pointer) -> Option<Record> {
        let mut bytes = (at.length > 0 && u64::from(at.length) <= self.size).then(|| vec![0; at.length as usize])?;
        sys::read_at(self.file.as_ref()?, &mut bytes, at.offset).ok()?;
        (crc32fast::hash(&bytes) == at.crc).then(|| Record::decode(&bytes))?
    }

    /// Queues a record for [`Cache::save`].
    pub fn add(&self, record: &Record) -> Pointer {
        let bytes = record.encode();
        let mut added = self.added.lock().unwrap_or_else(PoisonError::into_inner);
        let offset = if self.rewrite { HEAD as u64 } else { self.size } + added.len() as u64;
        added.extend_from_slice(&bytes);
        Pointer { offset, length: bytes.len() as u32, crc: crc32fast::hash(&bytes) }
    }

    /// Writes the new records, then the head. The objects are durable. Only to add to the file takes the write lock: a
    /// new file replaces it in one rename, and whichever of two scans comes last leaves a cache that is true.
    pub fn save(self, store: &Store, head: &Head) -> io::Result<()> {
        let added = self.added.into_inner().unwrap_or_else(PoisonError::into_inner);
        if self.rewrite {
            let mut temp = Temp::holding(&store.temp_dir(), &head.encode((HEAD + added.len()) as u64))?;
            temp.file.write_all(&added)?;
            return temp.rename(&store.cache_path());
        }
        let Some(mut opened) = self.file.as_ref().filter(|_| self.head.as_ref() != Some(head)) else { return Ok(()) };
        let add_to = |mut file: &File| {
            file.seek(SeekFrom::Start(self.size))?;
            file.write_all(&added)?;
            file.rewind()?;
            file.write_all(&head.encode(self.compact))
        };
        if self.is_shared {
            let mut temp = Temp::new(&store.temp_dir())?;
            opened.rewind()?;
            io::copy(&mut opened.take(self.size), &mut temp.file)?;
            add_to(temp.file.file())?;
            return temp.rename(&store.cache_path());
        }
        let file = File::options().write(true).open(store.cache_path())?;
        let is_the_same = sys::stat_of(&file)?.stamp.inode == sys::stat_of(opened)?.stamp.inode;
        if is_the_same { add_to(&file) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_comes_back_whole_or_not_at_all() {
        let stamp = |kind| Stamp { kind, mode: 0o640, size: 1, inode: 2, mtime: -3, ctime: 4 };
        let folder = Folder { source: Id([1; 20]), side: Id([2; 20]), partial: true };
        let below = Pointer { offset: 5, length: 6, crc: 7 };
        let verdict = Verdict { class: Err(Reason::NotLooked), zone: Zone::Outside };
        let settled = Some(Settled { context: 12, index: 13 });
        let items = vec![
            Item {
                body: Body::File(Id([3; 20])),
                class: Class::Git,
                trusted: true,
                is_shared: true,
                ..Item::new("a".into(), stamp(Kind::File))
            },
            Item {
                body: Body::Dir(folder),
                below,
                settled,
                weight: 8,
                memo: 9,
                ..Item::new("b".into(), stamp(Kind::Dir))
            },
            Item {
                body: Body::Skipped(Reason::Special),
                verdict,
                asked_index: true,
                ..Item::new("c".into(), stamp(Kind::Special))
            },
        ];
        let record = Record { listed: Some(stamp(Kind::Dir)), rules: 10, index: 11, items };
        let bytes = record.encode();
        assert_eq!(Record::decode(&bytes), Some(record));
        assert!((0..bytes.len()).all(|cut| Record::decode(&bytes[..cut]).is_none()));
    }
}
