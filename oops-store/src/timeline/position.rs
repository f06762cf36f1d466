//! Finding the files at a position in the log, and the snapshots near it that know about a path.

use oops_common::Result;

use crate::{
    log::Entry,
    state::{Reader, State},
    trigger::NEIGHBOURS,
};

/// The files at a position, or `None` for the present. An import is a copy from another time, so at its position the
/// files are those of the snapshot before it.
pub fn state_at(entries: &[Entry], at: usize) -> Option<State> {
    let own = entries.get(..=at)?.iter().rfind(|entry| !entry.is_import());
    Some(own.unwrap_or(&entries[at]).state())
}

/// The newest snapshot before `at` that has saved a path, unless the path was not there in between.
pub fn last_saved(reader: &Reader, entries: &[Entry], path: &[u8], at: usize) -> Result<Option<usize>> {
    for earlier in (0..at).rev() {
        let Some(state) = state_at(entries, earlier) else { continue };
        let node = reader.lookup(&*reader.top(state)?, path)?;
        if node.reason().is_none() && !node.folder().is_some_and(|folder| folder.partial) {
            return Ok(node.is_saved().then_some(earlier));
        }
    }
    Ok(None)
}

/// The positions that can tell what became of something after `at`: its next neighbours, and the present.
pub(crate) fn after(entries: &[Entry], at: usize) -> impl Iterator<Item = usize> + use<> {
    let present = entries.len();
    (at + 1..present).take(NEIGHBOURS).chain((at < present).then_some(present))
}
