//! What a side tree holds: the notes, and the names of its other entries.

use oops_common::{name::Name, record::is_default};
use serde::{Deserialize, Serialize};

use crate::{Body, Class, Folder, Id, Node, Reason};

/// The name of the blob with a directory's notes.
pub const NOTES: &[u8] = b"notes";

/// The name in a side tree for content that is not source, or for a subdirectory's side tree.
pub fn extra_name(name: &[u8]) -> Name {
    escaped(b'+', name)
}

/// The name in a side tree for source whose own name git would refuse.
pub fn refused_name(name: &[u8]) -> Name {
    escaped(b'=', name)
}

/// Git takes a backslash for a separator, so that is escaped.
fn escaped(prefix: u8, name: &[u8]) -> Name {
    let mut escaped = vec![prefix];
    for &byte in name {
        match byte {
            b'%' => escaped.extend(b"%25"),
            b'\\' => escaped.extend(b"%5C"),
            _ => escaped.push(byte),
        }
    }
    Name(escaped)
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum NoteKind {
    File,
    Link,
    Dir,
    Absent,
    Skipped,
}

/// All about an entry of a directory that the source tree cannot say.
#[derive(Serialize, Deserialize)]
pub struct Note {
    pub name: Name,
    kind: NoteKind,
    #[serde(default, skip_serializing_if = "is_default")]
    class: Class,
    /// In octal.
    #[serde(default, skip_serializing_if = "is_default")]
    mode: String,
    #[serde(default, skip_serializing_if = "is_default")]
    size: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    mtime: i64,
    #[serde(default, skip_serializing_if = "is_default")]
    partial: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    reason: Option<Reason>,
}

impl Note {
    /// Reads a line. One whose kind, class or reason is from a later release says that the entry was not saved.
    pub fn parse(line: &[u8]) -> Option<Note> {
        #[derive(Deserialize)]
        struct Unknown {
            name: Name,
            #[serde(rename = "kind")]
            _kind: String,
        }
        serde_json::from_slice(line).ok().or_else(|| {
            let unknown: Unknown = serde_json::from_slice(line).ok()?;
            Some(Note::of(&unknown.name, &Node::skipped(Reason::Unreadable)))
        })
    }

    pub fn of(name: &[u8], node: &Node) -> Note {
        Note {
            name: name.into(),
            kind: match node.body {
                Body::File(_) => NoteKind::File,
                Body::Link(_) => NoteKind::Link,
                Body::Dir(_) => NoteKind::Dir,
                Body::Absent => NoteKind::Absent,
                Body::Skipped(_) => NoteKind::Skipped,
            },
            class: node.class,
            mode: if node.mode == 0 { String::new() } else { format!("{:o}", node.mode) },
            size: node.size,
            mtime: node.mtime,
            partial: node.folder().is_some_and(|folder| folder.partial),
            reason: node.reason(),
        }
    }

    /// The node, given its object in the source tree and in the side tree.
    pub fn node(&self, source: Id, side: Id) -> Option<Node> {
        let body = match self.kind {
            NoteKind::File => Body::File(source.some().or(side.some())?),
            NoteKind::Link => Body::Link(source.some().or(side.some())?),
            NoteKind::Dir => Body::Dir(Folder { source, side, partial: self.partial }),
            NoteKind::Absent => Body::Absent,
            NoteKind::Skipped => Body::Skipped(self.reason?),
        };
        let mode = if self.mode.is_empty() { 0 } else { u16::from_str_radix(&self.mode, 8).ok()? & 0o7777 };
        Some(Node { body, class: self.class, mode, size: self.size, mtime: self.mtime })
    }
}
