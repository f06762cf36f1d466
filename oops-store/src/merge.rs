//! Taking one change out of a path that may have changed again since.

use std::collections::HashMap;

use gix::merge::blob::{
    Resolution,
    builtin_driver::{self, text},
};
use oops_common::Result;

use crate::{
    Body, Id, Node, edit_distance,
    objects::{self, Kind, Objects},
    patch,
    timeline::Segment,
};

const MODE_CHANGED_AGAIN: &str = "its mode has been changed again since";

/// What a path becomes.
#[derive(Debug, PartialEq)]
#[non_exhaustive]
pub enum Merged {
    /// This, with all later work kept.
    Clean(Node),
    /// A text with conflict markers.
    Marked(Node),
    /// Nothing, since the change cannot be taken out. This says why.
    Conflict(&'static str),
}

/// Takes a path's changes out of what is there `now`, newest first. New content goes into `blobs`.
pub fn unwind(objects: &Objects, blobs: &mut HashMap<Id, Vec<u8>>, now: Node, chain: &[Segment]) -> Result<Merged> {
    let mut result = now;
    let mut marked = false;
    for segment in chain.iter().rev() {
        match take_back(objects, blobs, result, segment.before, segment.after)? {
            Merged::Clean(node) => result = node,
            Merged::Marked(node) => {
                result = node;
                marked = true;
            }
            conflict => return Ok(conflict),
        }
    }
    Ok(if marked { Merged::Marked(result) } else { Merged::Clean(result) })
}

/// Of three versions, the one with the change from `before` to `after` taken out, if that needs no merge.
fn pick<T: PartialEq>(now: T, before: T, after: T) -> Option<T> {
    if now == after {
        Some(before)
    } else if now == before || before == after {
        Some(now)
    } else {
        None
    }
}

/// Takes the change from `before` to `after` out of `now`.
fn take_back(
    objects: &Objects,
    blobs: &mut HashMap<Id, Vec<u8>>,
    now: Node,
    before: Node,
    after: Node,
) -> Result<Merged> {
    Ok(match (now.body, before.body, after.body) {
        _ if now.matches(&after) => Merged::Clean(before),
        _ if now.matches(&before) || before.matches(&after) => Merged::Clean(now),
        // What could not be saved has been moved out of the way.
        (Body::Absent, _, Body::Skipped(_)) => Merged::Clean(before),
        (Body::Dir(_), Body::Dir(_), Body::Dir(_)) => Merged::Conflict(MODE_CHANGED_AGAIN),
        (Body::Dir(_), Body::Dir(_), _) | (Body::Absent, Body::Dir(_), Body::Dir(_)) => Merged::Clean(now),
        (Body::Dir(_), _, Body::Dir(_)) => Merged::Clean(before),
        (Body::File(now_id), Body::File(before_id), Body::File(after_id)) => {
            let Some(mode) = pick(now.mode, before.mode, after.mode) else {
                return Ok(Merged::Conflict(MODE_CHANGED_AGAIN));
            };
            let node = |id| Node { body: Body::File(id), mode, mtime: 0, ..now };
            match pick(now_id, before_id, after_id) {
                Some(id) => Merged::Clean(node(id)),
                None => merge_files(objects, blobs, [now_id, before_id, after_id], node)?,
            }
        }
        // No rename swaps a file and a directory, so a revert that was killed can leave neither.
        (Body::Absent, ..) if before.is_dir() != after.is_dir() => Merged::Clean(before),
        (Body::Absent, ..) => Merged::Conflict("it was changed then, and has been deleted since"),
        (_, Body::Absent, _) => Merged::Conflict("it was created then, and has been changed since"),
        (_, _, Body::Absent) => Merged::Conflict("it was deleted then, and something else is there now"),
        _ => Merged::Conflict("it has been replaced since"),
    })
}

/// Merges three versions of a file by lines. `node` makes the result's node from the ID of its content.
fn merge_files(
    objects: &Objects,
    blobs: &mut HashMap<Id, Vec<u8>>,
    [now, before, after]: [Id; 3],
    node: impl Fn(Id) -> Node,
) -> Result<Merged> {
    let read_text = |id: Id| -> Result<Option<Vec<u8>>> {
        let bytes = match blobs.get(&id) {
            Some(bytes) => Some(bytes.clone()),
            None => objects.read_at_most(id, patch::MAX_TEXT)?,
        };
        Ok(bytes.filter(|bytes| !patch::is_binary(bytes)))
    };
    let [Some(now), Some(before), Some(after)] = [read_text(now)?, read_text(before)?, read_text(after)?] else {
        return Ok(Merged::Conflict("a binary file that has been changed again since"));
    };
    let pairs = [[&after, &now], [&after, &before], [&now, &before]];
    if pairs.iter().any(|[old, new]| edit_distance::is_too_far(old, new)) {
        return Ok(Merged::Conflict("it has been changed again since, and too many lines have moved to merge"));
    }
    let (text, is_clean) = merge_text(&now, &before, &after);
    let id = objects::hash(Kind::Blob, &text)?;
    blobs.insert(id, text);
    Ok(if is_clean { Merged::Clean(node(id)) } else { Merged::Marked(node(id)) })
}

/// Whether a text has nothing left of the change from `before` to `after`.
pub fn is_taken_back(now: &[u8], before: &[u8], after: &[u8]) -> bool {
    if now == after || now == before {
        return now == before;
    }
    let is_too_far = edit_distance::is_too_far(after, now) || edit_distance::is_too_far(after, before);
    if is_too_far {
        return false;
    }
    let (merged, is_clean) = merge_text(now, before, after);
    is_clean && merged == now
}

/// The merged text, and whether it is free of conflicts.
fn merge_text(now: &[u8], before: &[u8], after: &[u8]) -> (Vec<u8>, bool) {
    let labels = text::Labels { ancestor: None, current: Some("now".into()), other: Some("before the change".into()) };
    let mut merged = Vec::new();
    let resolution =
        builtin_driver::text(&mut merged, &mut Default::default(), labels, now, after, before, Default::default());
    (merged, resolution == Resolution::Complete)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn merged(now: &str, before: &str, after: &str) -> (String, bool) {
        let (text, clean) = merge_text(now.as_bytes(), before.as_bytes(), after.as_bytes());
        (String::from_utf8(text).unwrap(), clean)
    }

    #[test]
    fn line_endings_and_a_missing_last_newline_survive() {
        assert_eq!(
            merged("X\r\n2\r\n3\r\nmine", "1\r\n2\r\n3\r\n4", "X\r\n2\r\n3\r\n4"),
            ("1\r\n2\r\n3\r\nmine".into(), true)
        );
        assert_eq!(merged("mine\n2\n3\n4\n5\n", "1\n2\n3\n4", "1\n2\n3\n4\n5\n"), ("mine\n2\n3\n4".into(), true));
    }

    #[test]
    fn markers_end_their_lines_as_the_file_does() {
        let marked = "1\r\n<<<<<<< now\r\nmine\r\n=======\r\n2\r\n>>>>>>> before the change\r\n";
        assert_eq!(merged("1\r\nmine\r\n", "1\r\n2\r\n", "1\r\nX\r\n"), (marked.into(), false));
    }
}
