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
pub struct Piece {
    /// From the file without those hunks, to the file as the spans left it.
    pub segment: Segment,
    /// The content of the first, which is not in the store.
    pub content: Vec<u8>,
}

/// A piece for each file that has some of the hunks, unless those are all that happened to it.
pub fn pieces(history: &History, spans: &[usize], ids: &[String]) -> Result<Vec<Piece>> {
    let mut pieces = Vec::new();
    if ids.is_empty() {
        return Ok(pieces);
    }
    let gate = Gate::new(history.reader.objects);
    let mut unseen: BTreeSet<&String> = ids.iter().collect();
    for FileChange { delta: Delta { path, before, after }, blobs, from, to, .. } in history.file_changes(spans)? {
        let Ok([Content::Text(old), Content::Text(new)]) = gate.read_both(&path, [&before, &after], &blobs)? else {
            continue;
        };
        let all = hunk::split(&old, &new);
        let chosen: Vec<_> = all.iter().filter(|hunk| unseen.remove(&hunk.id(&path))).collect();
        if chosen.is_empty() || chosen.len() == all.len() && before.mode == after.mode {
            continue;
        }
        let content = hunk::without(&old, &new, &chosen);
        let body = Body::File(objects::hash(Kind::Blob, &content)?);
        let size = if after.size == 0 { 0 } else { content.len() as u64 };
        let before = Node { body, size, mtime: 0, ..after };
        pieces.push(Piece { segment: Segment { path, before, after, from, to, exact: true }, content });
    }
    match unseen.first() {
        Some(id) => Err(Error::new(format!(
            "that row has no hunk `{id}`, so nothing was changed; `oops pick` offers those that it has"
        ))),
        None => Ok(pieces),
    }
}
