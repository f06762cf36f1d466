//! Reading an object from a pack that is mapped into memory. The versions of a path are deltas against one base, so
//! bases are remembered.

use std::{cell::RefCell, io};

use foldhash::HashMap;
use gix::{
    objs::Kind,
    odb::pack::{
        cache::Never,
        data::{self, Entry, decode::entry::ResolvedBase},
        index,
    },
    zlib::Inflate,
};

use super::file_bytes::FileBytes;

/// How many bytes of bases a thread remembers, and the largest base that it does.
const MOST_BYTES: usize = 2 << 20;
const LARGEST_BASE: u64 = 256 << 10;

/// The content of bases, by the number of their pack and their offset in it.
type Bases = HashMap<(u32, u64), Vec<u8>>;

thread_local! {
    static INFLATER: RefCell<Inflate> = RefCell::default();
    static BASE_INFLATER: RefCell<Inflate> = RefCell::default();
    static BASES: RefCell<Bases> = RefCell::default();
}

/// An object as its pack has it, unchecked.
pub struct Decoded {
    pub kind: Kind,
    pub bytes: Vec<u8>,
    /// Where its entry ends in the pack.
    pub end: u64,
}

/// Reads an entry of a pack, and applies it to its base if it is a delta.
pub fn read(pack: &data::File, index: &index::File<FileBytes>, entry: Entry) -> io::Result<Decoded> {
    let data_offset = entry.data_offset;
    let find_base = |id: &gix::oid, out: &mut Vec<u8>| {
        let Some(position) = index.lookup(id) else { return Ok(None) };
        let base = pack.entry(index.pack_offset_at_index(position))?;
        match base.header.as_kind() {
            Some(kind) if base.decompressed_size <= LARGEST_BASE => {
                BASES.with_borrow_mut(|bases| read_base(pack, base, bases, out))?;
                Ok(Some(ResolvedBase::OutOfPack { kind, end: out.len() }))
            }
            _ => Ok(Some(ResolvedBase::InPack(base))),
        }
    };
    let mut bytes = Vec::new();
    let decoded =
        INFLATER.with_borrow_mut(|inflater| pack.decode_entry(entry, &mut bytes, inflater, &find_base, &mut Never));
    let decoded = decoded.map_err(|error| io::Error::other(error.to_string()))?;
    Ok(Decoded { kind: decoded.kind, bytes, end: data_offset + decoded.compressed_size as u64 })
}

/// Puts the content of a base, which is no delta itself, into `out`.
fn read_base(pack: &data::File, base: Entry, bases: &mut Bases, out: &mut Vec<u8>) -> gix::error::Result<()> {
    let key = (pack.id, base.data_offset);
    if let Some(known) = bases.get(&key) {
        out.clone_from(known);
        return Ok(());
    }
    if bases.values().map(Vec::len).sum::<usize>() > MOST_BYTES {
        bases.clear();
    }
    BASE_INFLATER.with_borrow_mut(|inflater| pack.decode_entry(base, out, inflater, &|_, _| Ok(None), &mut Never))?;
    bases.insert(key, out.clone());
    Ok(())
}
