//! Reading git's reftable format, which gix does not: the refs, and the log of the stash.

use std::{collections::BTreeMap, io::Read};

use flate2::bufread::ZlibDecoder;
use gix::bstr::ByteSlice;
use oops_common::name::{self, Name};

use super::{
    files::Files,
    target::{Stash, Target},
};
use crate::key;

/// The first byte of a block of refs, and of a block of reflog entries, which is compressed.
const REF_BLOCK: u8 = b'r';
const LOG_BLOCK: u8 = b'g';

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
        if let Some(bytes) = files.read(&key::join(b"reftable", name)) {
            table.add(&bytes);
        }
    }
    Some(table)
}

/// The records of a block that have not been read yet.
struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    fn is_at_end(&self) -> bool {
        self.0.is_empty()
    }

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

    /// Some bytes that follow their own length.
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
    /// Adds what a file says, up to the first damage.
    fn add(&mut self, file: &[u8]) -> Option<()> {
        let (header_length, id_length) = match file.strip_prefix(b"REFT")?.first()? {
            1 => (24, 20),
            _ => (28, if file.get(24..28)? == b"s256" { 32 } else { 20 }),
        };
        // The footer repeats the header, and adds 44 bytes.
        let blocks = file.get(..file.len().checked_sub(header_length + 44)?)?;
        // The first block counts the file's header in its length.
        let mut start = 0;
        let mut at = header_length;
        while let Some([kind, length @ ..]) = blocks.get(at..at + 4) {
            let end = (start + big_endian(length) as usize).max(at + 4);
            let next = if *kind == LOG_BLOCK {
                let mut inflater = ZlibDecoder::new(&blocks[at + 4..]);
                let mut block = Vec::new();
                inflater.by_ref().take(1 << 24).read_to_end(&mut block).ok()?;
                self.add_logs(records(&block)?, id_length)?;
                at + 4 + inflater.total_in() as usize
            } else {
                if *kind == REF_BLOCK {
                    self.add_refs(records(blocks.get(at + 4..end)?)?, id_length)?;
                }
                end
            };
            at = next + blocks.get(next..)?.iter().take_while(|byte| **byte == 0).count();
            start = at;
        }
        Some(())
    }

    fn add_refs(&mut self, mut records: Cursor, id_length: usize) -> Option<()> {
        let mut key = Vec::new();
        while !records.is_at_end() {
            let kind = records.key(&mut key)?;
            let _update = records.varint()?;
            match kind {
                0 => self.refs.remove(&key[..]),
                // An annotated tag has a second ID, for what it tags.
                1 | 2 => self.refs.insert(
                    Name(key.clone()),
                    Target::Object(name::hex(&records.take(id_length * kind)?[..id_length])),
                ),
                _ => self.refs.insert(Name(key.clone()), Target::Ref(records.counted()?.into())),
            };
        }
        Some(())
    }

    fn add_logs(&mut self, mut records: Cursor, id_length: usize) -> Option<()> {
        let mut key = Vec::new();
        while !records.is_at_end() {
            let mut entry = None;
            if records.key(&mut key)? == 1 {
                let id = &records.take(2 * id_length)?[id_length..];
                let _name = records.counted()?;
                let _mail = records.counted()?;
                let _time = records.varint()?;
                let _time_zone = records.take(2)?;
                let message = records.counted()?.trim_ascii_end().into();
                // An entry of zeros only says that the log exists.
                entry = id.iter().any(|byte| *byte != 0).then(|| Stash { id: name::hex(id), message });
            }
            // The key ends with the update index, whose bits are flipped so that the newest entry comes first.
            let Some(flipped) = key.strip_prefix(b"refs/stash\0") else { continue };
            let update = !big_endian(flipped);
            match entry {
                Some(entry) => self.stash.insert(update, entry),
                None => self.stash.remove(&update),
            };
        }
        Some(())
    }
}
