//! Reading a pack whose index is damaged or gone. An index holds nothing that its pack does not.

use std::{io, path::Path};

use foldhash::HashMap;
use gix::odb::pack::{
    cache::Never,
    data::{File, decode::entry::ResolvedBase},
};
use oops_store::{Id, objects::Batch, sys};

/// The length of a pack's header.
const HEADER: usize = 12;

/// The most memory that one object may claim.
const LARGEST_OBJECT: usize = 1 << 30;

/// Adds a pack's objects to a batch, from the first on and for as long as they can be read. Each
/// gets the ID that its content has, so nothing damaged can pass for something else.
pub fn salvage(path: &Path, batch: &Batch) -> io::Result<()> {
    let Some(mut bytes) = sys::if_present(fs_err::read(path))? else { return Ok(()) };
    if bytes.len() <= HEADER {
        return Ok(());
    }
    // The damage may be in the header itself.
    bytes[..8].copy_from_slice(b"PACK\0\0\0\x02");
    let Ok(pack) = File::from_data(bytes, path.into(), gix::hash::Kind::Sha1) else { return Ok(()) };
    let pack = pack.with_alloc_limit_bytes(Some(LARGEST_OBJECT));
    let mut offsets = HashMap::default();
    let mut offset = HEADER as u64;
    let mut content = Vec::new();
    while offset < pack.pack_end() as u64 {
        let Ok(entry) = pack.entry(offset) else { break };
        let base = |id: &gix::oid, _: &mut Vec<u8>| {
            let offset = Id::from_bytes(id.as_bytes()).and_then(|id| offsets.get(&id));
            Ok(offset.and_then(|offset| pack.entry(*offset).ok()).map(ResolvedBase::InPack))
        };
        let start = entry.data_offset;
        let Ok(found) = pack.decode_entry(entry, &mut content, &mut Default::default(), &base, &mut Never) else {
            break;
        };
        offsets.insert(batch.put(found.kind, &content)?, offset);
        offset = start + found.compressed_size as u64;
    }
    Ok(())
}
