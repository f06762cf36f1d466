//! `--hunk`: making a smaller change of what some spans did to a file, with only the chosen hunks in it.

use std::collections::BTreeSet;

use oops_common::{Error, Result};
use oops_store::{
    Body, Node,
    effect::{FileChange, History},
    gate::{Content, Gate},
    hunk,
    objects::{self, Kind},
    state::Delta,
    timeline::Segment,
};

/// Some hunks of a change. It is taken back like any other, so later work on the file stays.
#[derive(Debug)]
pub struct PartialChange {
    /// From the file without those hunks, to the file as the spans left it.
    pub segment: Segment,
    /// The content of `segment.before`, which is not in the store.
    pub content: Vec<u8>,
}

/// A partial change for each change that has some of the hunks `ids`, sorted by path and then oldest first. A file all
/// of whose hunks are chosen has none, since it is reverted in the usual way.
pub fn partial_changes(history: &History, spans: &[usize], ids: &[String]) -> Result<Vec<PartialChange>> {
    let mut partial_changes = Vec::new();
    if ids.is_empty() {
        return Ok(partial_changes);
    }
    let gate = Gate::new(history.reader.objects);
    let mut unseen: BTreeSet<&String> = ids.iter().collect();
    for changes in history.file_changes(spans)?.chunk_by(|a, b| a.delta.path == b.delta.path) {
        let mut of_file = Vec::new();
        for change in changes {
            of_file.extend(narrow(&gate, change, &mut unseen)?);
        }
        let is_all_of = |(partial, change): (&PartialChange, &FileChange)| {
            let kept = &partial.segment.before;
            let original = &change.delta.before;
            kept.body == original.body && kept.mode == original.mode
        };
        if of_file.len() < changes.len() || !of_file.iter().zip(changes).all(is_all_of) {
            partial_changes.extend(of_file);
        }
    }
    match unseen.first() {
        Some(id) => Err(Error::new(format!(
            "that row has no hunk `{id}`, so nothing was changed; `oops pick` offers those that it has"
        ))),
        None => Ok(partial_changes),
    }
}

/// Narrows a change to those of the hunks `ids` that it has, and takes them out of the set.
fn narrow(gate: &Gate, change: &FileChange, ids: &mut BTreeSet<&String>) -> Result<Option<PartialChange>> {
    let FileChange { delta: Delta { path, before, after }, blobs, from, to, .. } = change;
    let Ok([Content::Text(old), Content::Text(new)]) = gate.read_both(path, [before, after], blobs)? else {
        return Ok(None);
    };
    let all = hunk::split(&old, &new);
    let mut chosen = Vec::new();
    for hunk in &all {
        if ids.remove(&hunk.id(path)) {
            chosen.push(hunk);
        }
    }
    let has_mode = ids.remove(&hunk::mode_id(path, before.mode, after.mode));
    if chosen.is_empty() && !has_mode {
        return Ok(None);
    }
    let content = hunk::without(&old, &new, &chosen);
    let body = Body::File(objects::hash(Kind::Blob, &content)?);
    let size = if after.size == 0 { 0 } else { content.len() as u64 };
    let mode = if has_mode { before.mode } else { after.mode };
    let before = Node { body, size, mode, mtime: 0, ..*after };
    let segment = Segment { path: path.clone(), before, after: *after, from: *from, to: *to, exact: true };
    Ok(Some(PartialChange { segment, content }))
}
