//! Reading git's reftable format, which gix does not: the refs, and the log of the stash.

use std::{collections::BTreeMap, io::Read};

use flate2::bufread::ZlibDecoder;
use gix::bstr::ByteSlice;
use oops_common::name::{self, Name};

use super::{Files, Stash, Target};
use crate::key;

/// What a stack of tables adds up to.
#[derive(Debug, Default)]
pub(super) struct Table {
    pub refs: BTreeMap<Name, Target>,
    /// By update index.
    pub stash: BTreeMap<u64, Stash>,
}

/// Reads the tables of a git directory, if it has this format. Of a damaged table, the sound start counts.
pub(super) fn read(files: &impl Files) -> Option<Table> {
    let mut table = Table::default();
    for name in files.read(b"reftable/tables.list")?.lines().filter(|name| key::is_plain(name)) {
        files.read(&key::join(b"reftable", name)).and_then(|bytes| table.add(&bytes));
    }
    Some(table)
}

struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        self.0.split_off(..length)
    }

    fn varint(&mut self) -> Option<usize> {
        let mut value = 0usize;
        loop {
            let byte = self.take(1)?[0];
            value |= usize::from(byte & 0x7f);
            if byte & 0x80 == 0 {
                return Some(value);
            }
            value = value.checked_add(1)?.checked_mul(128)?;
        }
    }

    fn counted(&mut self) -> Option<&'a [u8]> {
        self.varint().and_then(|length| self.take(length))
    }

    /// Turns the previous record's key into this one's, and gives the type of its value.
    fn key(&mut self, key: &mut Vec<u8>) -> Option<usize> {
        key.truncate(self.varint()?);
        let suffix = self.varint()?;
        key.extend(self.take(suffix >> 3)?);
        Some(suffix & 7)
    }
}

fn big_endian(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |value, byte| value << 8 | u64::from(*byte))
}

/// A block without its table of restart points.
fn records(block: &[u8]) -> Option<Cursor<'_>> {
    let (rest, count) = block.split_at(block.len().checked_sub(2)?);
    Some(Cursor(rest.get(..rest.len().checked_sub(3 * big_endian(count) as usize)?)?))
}

impl Table {
    fn add(&mut self, file: &[u8]) -> Option<()> {
        let (header, hash) = match file.strip_prefix(b"REFT")?.first()? {
            1 => (24, 20),
            _ => (28, if file.get(24..28)? == b"s256" { 32 } else { 20 }),
        };
        let blocks = file.get(..file.len().checked_sub(header + 44)?)?;
        // The first block counts the file's header in its length.
        let (mut start, mut at) = (0, header);
        while let Some([kind, length @ ..]) = blocks.get(at..at + 4) {
            let end = (start + big_endian(length) as usize).max(at + 4);
            let next = if *kind == b'g' {
                let (mut inflater, mut block) = (ZlibDecoder::new(&blocks[at + 4..]), Vec::new());
                inflater.by_ref().take(1 << 24).read_to_end(&mut block).ok()?;
                self.add_logs(records(&block)?, hash)?;
                at + 4 + inflater.total_in() as usize
            } else {
                if *kind == b'r' {
                    self.add_refs(records(blocks.get(at + 4..end)?)?, hash)?;
                }
                end
            };
            at = next + blocks.get(next..)?.iter().take_while(|byte| **byte == 0).count();
            start = at;
        }
        Some(())
    }

    fn add_refs(&mut self, mut records: Cursor, hash: usize) -> Option<()> {
        let mut key = Vec::new();
        while !records.0.is_empty() {
            let (kind, _update) = (records.key(&mut key)?, records.varint()?);
            match kind {
                0 => self.refs.remove(&key[..]),
                // An annotated tag has a second ID, for what it tags.
                1 | 2 => {
                    self.refs.insert(Name(key.clone()), Target::Object(name::hex(&records.take(hash * kind)?[..hash])))
                }
                _ => self.refs.insert(Name(key.clone()), Target::Ref(records.counted()?.into())),
            };
        }
        Some(())
    }

    fn add_logs(&mut self, mut records: Cursor, hash: usize) -> Option<()> {
        let mut key = Vec::new();
        while !records.0.is_empty() {
            let mut entry = None;
            if records.key(&mut key)? == 1 {
                let id = &records.take(2 * hash)?[hash..];
                let _name_mail_time_zone =
                    (records.counted()?, records.counted()?, records.varint()?, records.take(2)?);
                let message = records.counted()?.trim_ascii_end().into();
                // An entry of zeros only says that the log exists.
                entry = id.iter().any(|byte| *byte != 0).then(|| Stash { id: name::hex(id), message });
            }
            match (key.strip_prefix(b"refs/stash\0").map(|reversed| !big_endian(reversed)), entry) {
                (Some(update), Some(entry)) => self.stash.insert(update, entry),
                (Some(update), None) => self.stash.remove(&update),
                (None, _) => None,
            };
        }
        Some(())
    }
}
