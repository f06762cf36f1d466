//! How snapshots spell a path that the user has typed. Where the disk ignores case, `readme.md` must find `README.md` even
//! when that file is gone, and its directory no longer tells.

use oops_common::{Result, name::Name, spelling::fold};

use crate::{
    Store, key,
    log::Log,
    state::{Reader, Top},
};

/// Every spelling in so many of the newest snapshots counts. Older ones are searched only until one has the path.
const RECENT: usize = 256;

/// The spellings that a store's snapshots have for a key, the newest first.
pub fn in_snapshots(store: &Store, typed: &[u8]) -> Result<Vec<Name>> {
    let _reading = store.lock_reading();
    let log = Log::read(store)?;
    let objects = store.objects();
    let reader = Reader::new(&objects);
    let mut found = Vec::new();
    for (age, entry) in log.entries.iter().rev().enumerate() {
        if age >= RECENT && !found.is_empty() {
            break;
        }
        // Whoever needs a damaged snapshot reports it.
        if let Ok(Some(key)) = reader.top(entry.state()).and_then(|top| in_snapshot(&reader, &top, typed))
            && !found.contains(&key)
        {
            found.push(key);
        }
    }
    Ok(found)
}

/// How one snapshot spells a key, if it has the path.
fn in_snapshot(reader: &Reader, top: &Top, typed: &[u8]) -> Result<Option<Name>> {
    let mut key = Name::from(key::top(typed));
    let mut node = top.node(&key);
    for part in key::parts(typed) {
        let listing = reader.list(&node)?;
        let folded = fold(part);
        let present = || listing.iter().filter(|(_, node)| !node.is_absent());
        let exact = present().find(|(name, _)| **name == *part);
        let Some((name, inner)) = exact.or_else(|| present().find(|(name, _)| fold(name) == folded)) else {
            return Ok(None);
        };
        key = key::join(&key, name);
        node = *inner;
    }
    Ok(Some(key))
}
