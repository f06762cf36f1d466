//! Reading an object from a pack's mapping. A path's versions share one base, so bases are remembered.

use std::{cell::RefCell, collections::hash_map, io};

use foldhash::HashMap;
use gix::{
    odb::pack::{
        Bundle,
        cache::Never,
        data::{Entry, decode::entry::ResolvedBase},
    },
    zlib::Inflate,
};

use super::Kind;

/// How much a thread remembers.
const MOST_BYTES: usize = 2 << 20;
const LARGEST_BASE: u64 = 256 << 10;

thread_local! {
    static INFLATER: RefCell<Inflate> = RefCell::default();
    static BASE_INFLATER: RefCell<Inflate> = RefCell::default();
    /// By their pack, and their offset in it.
    static BASES: RefCell<HashMap<(u32, u64), Vec<u8>>> = RefCell::default();
}

/// An object as its pack has it, unchecked.
pub struct Decoded {
    pub kind: Kind,
    pub bytes: Vec<u8>,
    /// Where its entry ends in the pack.
    pub end: u64,
}

pub fn read(bundle: &Bundle, entry: Entry) -> io::Result<Decoded> {
    let data_offset = entry.data_offset;
    let Bundle { pack, index } = bundle;
    let find_base = |id: &gix::oid, out: &mut Vec<u8>| {
        let Some(position) = index.lookup(id) else { return Ok(None) };
        let base = pack.entry(index.pack_offset_at_index(position))?;
        let Some(kind) = base.header.as_kind().filter(|_| base.decompressed_size <= LARGEST_BASE) else {
            return Ok(Some(ResolvedBase::InPack(base)));
        };
        BASES.with_borrow_mut(|bases| {
            let key = (pack.id, base.data_offset);
            if !bases.contains_key(&key) && bases.values().map(Vec::len).sum::<usize>() > MOST_BYTES {
                bases.clear();
            }
            match bases.entry(key) {
                hash_map::Entry::Occupied(known) => out.clone_from(known.get()),
                hash_map::Entry::Vacant(unknown) => {
                    BASE_INFLATER.with_borrow_mut(|inflater| {
                        pack.decode_entry(base, out, inflater, &|_, _| Ok(None), &mut Never)
                    })?;
                    unknown.insert(out.clone());
                }
            }
            Ok(Some(ResolvedBase::OutOfPack { kind, end: out.len() }))
        })
    };
    let mut bytes = Vec::new();
    let decoded =
        INFLATER.with_borrow_mut(|inflater| pack.decode_entry(entry, &mut bytes, inflater, &find_base, &mut Never));
    let decoded = decoded.map_err(|error| io::Error::other(error.to_string()))?;
    Ok(Decoded { kind: decoded.kind, bytes, end: data_offset + decoded.compressed_size as u64 })
}
