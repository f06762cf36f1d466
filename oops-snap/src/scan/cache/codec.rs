//! The bytes of the stat cache's head and records. Numbers are little-endian.

use oops_store::{
    Body, Class, Folder, Id, Reason,
    classes::{Verdict, Zone},
    key,
    state::State,
    sys::{Kind, Stamp},
    watch::line::Token,
};

use super::record::{Head, Item, Pointer, Record, Settled};
use crate::scan::fingerprint::fingerprint;

/// The room for the head, which one write replaces.
pub const HEAD_SIZE: usize = 512;

/// Verdicts are cached too, and another release may judge otherwise.
const VERSION: &str = concat!("oops stat cache 4, ", env!("CARGO_PKG_VERSION"));

const CLASSES: [Class; 4] = [Class::Source, Class::Local, Class::Secret, Class::Git];
const KINDS: [Kind; 4] = [Kind::File, Kind::Dir, Kind::Link, Kind::Special];

// The bits in an item's byte of flags.
const TRUSTED: u8 = 1;
const HAS_MEMO: u8 = 1 << 1;
const SHARED: u8 = 1 << 2;
const SETTLED: u8 = 1 << 3;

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
        // The reasons are numbered after the classes.
        let verdict = match item.verdict.class {
            Ok(class) => class as u8,
            Err(reason) => CLASSES.len() as u8 + reason as u8,
        };
        let flag = |bit: u8, is_set: bool| if is_set { bit } else { 0 };
        let flags = flag(TRUSTED, item.trusted)
            | flag(HAS_MEMO, item.memo != 0)
            | flag(SHARED, item.is_shared)
            | flag(SETTLED, item.settled.is_some());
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
        let kind = *KINDS.get(self.byte()?)?;
        let mode = u16::from_le_bytes(self.array()?);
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
        let [flags, asked_index, verdict, zone, class] = self.array()?;
        item.trusted = flags & TRUSTED != 0;
        item.is_shared = flags & SHARED != 0;
        item.asked_index = asked_index == 1;
        item.class = *CLASSES.get(usize::from(class))?;
        let verdict = usize::from(verdict);
        let class = match verdict.checked_sub(CLASSES.len()) {
            Some(reason) => Err(*Reason::ALL.get(reason)?),
            None => Ok(CLASSES[verdict]),
        };
        item.verdict = Verdict { class, zone: *Zone::ALL.get(usize::from(zone))? };
        item.body = match self.byte()? {
            0 => Body::Absent,
            1 => Body::File(self.id()?),
            2 => Body::Link(self.id()?),
            3 => Body::Dir(Folder { source: self.id()?, side: self.id()?, partial: self.byte()? == 1 }),
            _ => Body::Skipped(*Reason::ALL.get(self.byte()?)?),
        };
        if item.stamp.kind == Kind::Dir {
            let offset = self.number()?;
            let length = u32::from_le_bytes(self.array()?);
            let crc = u32::from_le_bytes(self.array()?);
            item.below = Pointer { offset, length, crc };
            item.weight = self.number()?;
        }
        if flags & HAS_MEMO != 0 {
            item.memo = self.number()?;
        }
        if flags & SETTLED != 0 {
            item.settled = Some(Settled { context: self.number()?, index: self.number()? });
        }
        Some(item)
    }
}

impl Record {
    pub(super) fn encode(&self) -> Vec<u8> {
        let mut out = Encoder(Vec::with_capacity(64 + self.items.len() * 96));
        out.bytes([self.listed.is_some().into()]).stamp(&self.listed.unwrap_or_default());
        out.number(self.rules).number(self.index).number(self.items.len() as u64);
        for item in &self.items {
            out.item(item);
        }
        out.0
    }

    /// Reads a record, or gives `None` for bytes that are not one.
    pub fn decode(bytes: &[u8]) -> Option<Record> {
        let mut bytes = Decoder(bytes);
        let is_listed = bytes.byte()? == 1;
        let stamp = bytes.stamp()?;
        let rules = bytes.number()?;
        let index = bytes.number()?;
        let count = bytes.number()?;
        // A damaged count must not reserve more than the bytes could hold.
        let mut items = Vec::with_capacity((count as usize).min(bytes.0.len() / 32));
        for _ in 0..count {
            items.push(bytes.item().filter(|item| key::is_plain(&item.name))?);
        }
        Some(Record { listed: is_listed.then_some(stamp), rules, index, items })
    }
}

impl Head {
    /// `compact_size` is the size of the file when it was last written whole.
    pub(super) fn encode(&self, compact_size: u64) -> Vec<u8> {
        let mut out = Encoder(Vec::new());
        out.bytes(self.state.tree.0).bytes(self.state.side.0).number(fingerprint(VERSION)).number(compact_size);
        out.item(&self.project);
        out.item(&self.outside);
        if let Some(token) = self.token {
            out.bytes([1]).number(token.instance).number(token.count);
        }
        out.0.resize(HEAD_SIZE - 4, 0);
        let crc = crc32fast::hash(&out.0);
        out.bytes(crc.to_le_bytes());
        out.0
    }

    /// Reads a head and the size that was encoded with it, unless it is damaged or another release wrote it.
    pub(super) fn decode(bytes: &[u8; HEAD_SIZE]) -> Option<(Head, u64)> {
        let (body, crc) = bytes.split_last_chunk()?;
        if crc32fast::hash(body).to_le_bytes() != *crc {
            return None;
        }
        let mut body = Decoder(body);
        let state = State { tree: body.id()?, side: body.id()? };
        if body.number()? != fingerprint(VERSION) {
            return None;
        }
        let compact_size = body.number()?;
        let project = body.item()?;
        let outside = body.item()?;
        let token = if body.byte()? == 1 { Some(Token::new(body.number()?, body.number()?)) } else { None };
        Some((Head { state, project, outside, token }, compact_size))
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
