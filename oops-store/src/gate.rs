//! The gate that decides what of a file may be shown. Every tool that prints content reads it through this.

use std::{collections::HashMap, fmt};

use foldhash::HashSet;
use oops_common::{Result, secret};

use crate::{Body, Class, Id, Node, Reason, key, log::Entry, objects::Objects, patch, state::Reader, tree};

/// Why content is not shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Hidden {
    /// It is a key or a file of credentials.
    Secret,
    /// It is a `.git`, or in one, where URLs and hooks can hold credentials.
    Git,
    /// It is over [`patch::MAX_TEXT`].
    TooLarge,
    /// The snapshot does not have it.
    Unsaved(Reason),
}

impl fmt::Display for Hidden {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Hidden::Secret => f.write_str("it is a secret"),
            Hidden::Git => f.write_str("it is git's own state"),
            Hidden::TooLarge => f.write_str("it is too large"),
            Hidden::Unsaved(reason @ Reason::Forgotten) => write!(f, "it was {reason}"),
            Hidden::Unsaved(reason) => write!(f, "it was not saved ({reason})"),
        }
    }
}

/// What is at a path, as far as it may be shown.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Content {
    /// Nothing, or a directory.
    None,
    /// A text, or the target of a symlink. It may hold control characters.
    Text(Vec<u8>),
    /// What git would take for binary.
    Binary(Vec<u8>),
    /// Something that may not be shown.
    Hidden(Hidden),
}

impl Content {
    /// Its bytes, if it has any that may be shown.
    pub fn bytes(&self) -> Option<&[u8]> {
        match self {
            Content::Text(bytes) | Content::Binary(bytes) => Some(bytes),
            Content::None | Content::Hidden(_) => None,
        }
    }

    /// Why it may not be shown.
    pub fn hidden(&self) -> Option<Hidden> {
        if let Content::Hidden(why) = self { Some(*why) } else { None }
    }
}

/// Content that a merge has made, and that is not in the store.
pub type Blobs = HashMap<Id, Vec<u8>>;

/// Reads content for showing.
#[derive(Clone, Debug)]
pub struct Gate<'a> {
    objects: &'a Objects,
    /// A secret that has been moved or copied is one under its new name too.
    secrets: HashSet<Id>,
}

fn is_secret_by_itself(path: &[u8], node: &Node) -> bool {
    node.is(Class::Secret) || (secret::is_file(path) && node.is_saved() && node.class != Class::Source)
}

impl<'a> Gate<'a> {
    /// One that knows secrets by their class and their name.
    pub fn new(objects: &'a Objects) -> Gate<'a> {
        Gate { objects, secrets: HashSet::default() }
    }

    /// One that also knows the content of the secrets that the calls of a log have named.
    pub fn for_log(reader: &Reader<'a>, entries: &[Entry]) -> Gate<'a> {
        let mut gate = Gate::new(reader.objects);
        for entry in entries {
            for path in entry.named.iter().filter(|path| secret::is_file(path)) {
                // Of a damaged snapshot, nothing is shown anyway.
                if let Ok(node) = reader.top(entry.state()).and_then(|top| reader.lookup(&top, path)) {
                    gate.learn(path, &node);
                }
            }
        }
        gate
    }

    /// Remembers a file's content, if it is a secret.
    pub fn learn(&mut self, path: &[u8], node: &Node) {
        if is_secret_by_itself(path, node) && node.size > 0 {
            self.secrets.extend(node.blob());
        }
    }

    /// Why a file may not be given out, whatever its size.
    pub fn bars(&self, path: &[u8], node: &Node) -> Option<Hidden> {
        match node.body {
            Body::Skipped(reason) => Some(Hidden::Unsaved(reason)),
            Body::Dir(_) | Body::File(_) if node.class == Class::Git => Some(Hidden::Git),
            Body::File(id) | Body::Link(id) if self.secrets.contains(&id) || is_secret_by_itself(path, node) => {
                Some(Hidden::Secret)
            }
            _ => None,
        }
    }

    /// What is at a path.
    pub fn read(&self, path: &[u8], node: &Node) -> Result<Content> {
        self.read_from(path, node, &Blobs::new())
    }

    fn read_from(&self, path: &[u8], node: &Node, blobs: &Blobs) -> Result<Content> {
        if let Some(why) = self.bars(path, node) {
            return Ok(Content::Hidden(why));
        }
        let Some(id) = node.blob() else { return Ok(Content::None) };
        let bytes = match blobs.get(&id) {
            Some(bytes) => Some(bytes.clone()),
            None => self.objects.read_at_most(id, patch::MAX_TEXT)?,
        };
        Ok(match bytes {
            None => Content::Hidden(Hidden::TooLarge),
            Some(bytes) if patch::is_binary(&bytes) => Content::Binary(bytes),
            Some(bytes) => Content::Text(bytes),
        })
    }

    /// Both sides of a change, or why it may not be shown. If one side is a secret, the other is hidden too, since
    /// it is likely to hold much the same.
    pub fn read_both(&self, path: &[u8], sides: [&Node; 2], blobs: &Blobs) -> Result<Result<[Content; 2], Hidden>> {
        if let Some(why) = sides.iter().find_map(|node| self.bars(path, node)) {
            return Ok(Err(why));
        }
        let contents = [self.read_from(path, sides[0], blobs)?, self.read_from(path, sides[1], blobs)?];
        if let Some(why) = contents.iter().find_map(Content::hidden) {
            return Ok(Err(why));
        }
        Ok(Ok(contents))
    }
}

/// Adds the patch of a change that has passed the gate to `out`.
pub fn write_patch(
    out: &mut Vec<u8>,
    path: &[u8],
    nodes: [&Node; 2],
    contents: &[Content; 2],
    options: patch::Options,
) {
    let side =
        |at: usize| contents[at].bytes().map(|content| patch::Side { mode: tree::git_mode(nodes[at]).into(), content });
    patch::file(out, path.strip_prefix(key::OUTSIDE).unwrap_or(path), side(0), side(1), options);
}
