//! Keeping the fresh packs few. Each snapshot adds one, and every command opens them all.

use std::{io, path::Path, sync::Arc, time::Duration};

use foldhash::HashSet;
use gix::{objs::Kind, odb::pack::data::entry::Header};

use super::{
    odb::Objects,
    pack::{Pack, remove_file},
    pack_kind::PackKind,
    pack_writer::{PackWriter, Packed},
};
use crate::{Id, Lock, sys};

/// From so many small ones on, some are merged.
const TOO_MANY: usize = 12;

/// A pack of this size is left to `oops-prune`: copying it again would hold an agent up.
const FULL: usize = 1 << 20;

/// How many of some packs to merge, given their sizes in rising order. One that is much larger than all before it
/// stays, so no byte is copied more than a few times.
fn count_to_merge(sizes: &[usize]) -> usize {
    if sizes.len() < TOO_MANY {
        return 0;
    }
    let mut count = 0;
    let mut total = 0;
    for &size in sizes {
        let is_worth_it = count < TOO_MANY / 2 || size <= total;
        if !is_worth_it || total >= 2 * FULL {
            break;
        }
        count += 1;
        total += size;
    }
    count
}

/// Merges the smallest fresh packs, if `objects` has seen too many and nobody holds `prune_lock`. A reader that misses a
/// pack looks again.
pub(crate) fn merge(objects: Objects, prune_lock: &Path) -> io::Result<()> {
    if objects.small_packs().iter().filter(|pack| pack.is_fresh()).count() < TOO_MANY {
        return Ok(());
    }
    // A prune may be about to remove an object for good, and must not miss a copy.
    let Some(_no_prune) = Lock::exclusive(prune_lock, Duration::ZERO)? else { return Ok(()) };
    let mut packs: Vec<Arc<Pack>> = objects.list_small_packs().to_vec();
    packs.retain(|pack| pack.is_fresh() && pack.size() < FULL);
    packs.sort_by_key(|pack| pack.size());
    let sizes: Vec<usize> = packs.iter().map(|pack| pack.size()).collect();
    packs.truncate(count_to_merge(&sizes));
    // The merged pack gets a new checksum, which would hide the damage of an old one.
    packs.retain(|pack| pack.is_intact());
    if packs.len() < 2 {
        return Ok(());
    }

    let mut merged = PackWriter::of_kind(&objects, PackKind::Fresh)?;
    let mut seen = HashSet::default();
    for pack in &packs {
        for (position, (id, size)) in pack.entries().into_iter().enumerate() {
            if seen.insert(id) {
                copy_entry(pack, position as u32, id, size, &mut merged)?;
            }
        }
    }
    let merged = merged.publish(&objects)?;
    sys::flush_drive(&objects.pack_dir())?;

    let old_paths: Vec<_> = packs.iter().map(|pack| pack.path().to_owned()).collect();
    // Windows does not remove a file that is mapped.
    drop(packs);
    drop(objects);
    for path in old_paths {
        if path != merged {
            remove_file(&path)?;
        }
    }
    Ok(())
}

/// Copies an entry of `size` bytes. A file that its snapshot had no time to compress is compressed now. Trees and
/// commits are mostly IDs, which do not shrink.
fn copy_entry(pack: &Pack, position: u32, id: Id, size: u64, merged: &mut PackWriter) -> io::Result<()> {
    let start = pack.index.pack_offset_at_index(position);
    let data = pack.data()?;
    let entry = data.entry(start).map_err(|_| io::ErrorKind::InvalidData)?;
    if entry.header == Header::Blob
        && size > entry.decompressed_size
        && let Some(blob) = pack.read_mapped(position)
    {
        let compressed = Packed::hasty(id, Kind::Blob, &blob.bytes)?;
        if compressed.stored_size() < blob.bytes.len() {
            return merged.add(&compressed);
        }
    }
    merged.add_entry(id, data.entry_slice(start..start + size).ok_or(io::ErrorKind::InvalidData)?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Store, objects::Batch};

    #[test]
    fn the_packs_stay_few_and_a_reader_from_before_finds_everything() {
        let scratch = tempfile::tempdir().unwrap();
        let store = Store::create(scratch.path(), "/app".as_ref()).unwrap();
        let reader = store.objects();
        let mut ids = Vec::new();
        for number in 0..60 {
            let objects = store.objects();
            let batch = Batch::new(&objects);
            ids.push(batch.put(Kind::Blob, format!("file {number}").as_bytes()).unwrap());
            batch.finish().unwrap();
            store.merge_fresh_packs(objects).unwrap();
            assert!(store.objects().packs().len() < TOO_MANY);
            for (number, id) in ids.iter().enumerate() {
                assert_eq!(reader.read_any(*id).unwrap().1, format!("file {number}").as_bytes());
            }
        }
    }

    fn add(store: &Store, bytes: &[u8]) -> Id {
        let objects = store.objects();
        let batch = Batch::new(&objects);
        let id = batch.put(Kind::Blob, bytes).unwrap();
        batch.finish().unwrap();
        id
    }

    #[test]
    fn a_merge_compresses_what_shrinks_and_a_reader_that_had_only_listed_the_packs_follows() {
        let scratch = tempfile::tempdir().unwrap();
        let store = Store::create(scratch.path(), "/app".as_ref()).unwrap();
        let mut files: Vec<Vec<u8>> =
            (2..TOO_MANY).map(|number| format!("{number:02}\n").repeat(27_000).into()).collect();
        files.extend([Vec::new(), (0..=255).collect()]);
        let ids: Vec<Id> = files.iter().map(|bytes| add(&store, bytes)).collect();
        let (reader, searcher) = (store.objects(), store.objects());
        assert!(searcher.find(Id::NONE).is_none());
        let total = |objects: &Objects| objects.packs().iter().map(|pack| pack.size()).sum::<usize>();
        let before = total(&reader);

        store.merge_fresh_packs(store.objects()).unwrap();
        assert!(before > 800_000 && total(&store.objects()) < 40_000, "{before}, then {}", total(&store.objects()));
        for (id, bytes) in ids.iter().zip(&files) {
            assert!(reader.read(*id).unwrap() == *bytes);
            assert!(searcher.find(*id).is_some() && searcher.read(*id).unwrap() == *bytes);
        }
    }

    #[test]
    fn an_object_is_stored_again_if_only_its_index_is_sound() {
        for content in [None, Some(&b""[..]), Some(&[0; 100]), Some(b"PACK\0\0\0\x02\0\0\0\x01")] {
            let scratch = tempfile::tempdir().unwrap();
            let store = Store::create(scratch.path(), "/app".as_ref()).unwrap();
            let id = add(&store, b"precious");
            let path = store.objects().packs()[0].path().to_owned();
            match content {
                Some(bytes) => std::fs::write(path, bytes).unwrap(),
                None => std::fs::remove_file(path).unwrap(),
            }
            add(&store, b"precious");
            assert_eq!(store.objects().read(id).unwrap(), b"precious", "{content:?}");
        }
    }

    #[test]
    fn a_much_larger_pack_is_not_copied_again() {
        assert_eq!(count_to_merge(&[1; 11]), 0);
        assert_eq!(count_to_merge(&[1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 10, 90]), 11);
        assert_eq!(count_to_merge(&(0..12).map(|power| 3usize.pow(power)).collect::<Vec<_>>()), 6);
    }
}
