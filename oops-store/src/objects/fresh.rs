//! Keeping the fresh packs few. Each snapshot adds one, and every command opens them all.

use std::{io, path::Path, sync::Arc, time::Duration};

use foldhash::HashSet;

use super::{
    odb::Objects,
    pack::{Pack, remove_file},
    pack_kind::PackKind,
    pack_writer::PackWriter,
};
use crate::{Lock, sys};

/// From so many small ones on, some are merged.
const TOO_MANY: usize = 8;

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

/// Merges the smallest fresh packs, if there are too many and nobody holds `prune_lock`. A reader that misses a pack
/// looks again.
pub(crate) fn merge(objects: Objects, prune_lock: &Path) -> io::Result<()> {
    let names = fs_err::read_dir(objects.pack_dir())?.flatten().map(|entry| entry.path());
    // Each pack is two files, with its index.
    if names.filter(|path| PackKind::of(path) == PackKind::Fresh).count() < 2 * TOO_MANY {
        return Ok(());
    }
    // A prune may be about to remove an object for good, and must not miss a copy.
    let Some(_no_prune) = Lock::exclusive(prune_lock, Duration::ZERO)? else { return Ok(()) };
    let mut packs: Vec<Arc<Pack>> = objects.small_packs().to_vec();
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
            let start = pack.bundle.index.pack_offset_at_index(position as u32);
            let entry = pack.bundle.pack.entry_slice(start..start + size).ok_or(io::ErrorKind::InvalidData)?;
            if seen.insert(id) {
                merged.add_entry(id, entry)?;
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        Store,
        objects::{Batch, Kind},
    };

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
            store.merge_fresh_packs().unwrap();
            assert!(objects.list_packs().len() < TOO_MANY);
            for (number, id) in ids.iter().enumerate() {
                assert_eq!(reader.read_any(*id).unwrap().1, format!("file {number}").as_bytes());
            }
        }
    }

    #[test]
    fn a_much_larger_pack_is_not_copied_again() {
        assert_eq!(count_to_merge(&[1; 7]), 0);
        assert_eq!(count_to_merge(&[1, 1, 1, 1, 1, 1, 6, 90]), 7);
        assert_eq!(count_to_merge(&[1, 3, 9, 27, 81, 243, 729, 2187]), 4);
    }
}
