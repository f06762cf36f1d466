//! Storing a directory.

use std::{collections::BTreeMap, io};

use foldhash::HashSet;
use oops_common::{Result, jsonl, name::Name};

use super::{
    git_tree::{Entry, FILE, encode, entries_but, git_mode, git_refuses, implied},
    note::{NOTES, Note, extra_name, refused_name},
};
use crate::{
    Class, Folder, Id, Node,
    damage::damaged,
    objects::{Batch, Kind, Recent},
};

/// A directory on its way into the store.
#[derive(Default)]
struct Draft {
    source: Vec<Entry>,
    side: Vec<Entry>,
    /// Each note's line, by the name that it is about.
    notes: BTreeMap<Name, Vec<u8>>,
}

impl Draft {
    fn add(&mut self, name: &[u8], node: Node) {
        let mode = git_mode(&node);
        let blob = node.blob().unwrap_or_default();
        let (in_source, in_side) = match node.folder() {
            Some(folder) => (folder.source, folder.side),
            None if node.class == Class::Source => (blob, Id::NONE),
            None => (Id::NONE, blob),
        };
        let is_in_source_tree = in_source != Id::NONE && !git_refuses(name, mode);
        if is_in_source_tree {
            self.source.push(Entry { name: name.into(), mode, id: in_source });
        } else if in_source != Id::NONE {
            self.side.push(Entry { name: refused_name(name), mode, id: in_source });
        }
        if in_side != Id::NONE {
            self.side.push(Entry { name: extra_name(name), mode, id: in_side });
        }
        if !is_in_source_tree || implied(mode, in_source, in_side) != Some(node) {
            self.notes.insert(name.into(), jsonl::line(&Note::of(name, &node)).into_bytes());
        }
    }

    /// Given the directory's key, a large tree or list of notes is stored as a delta against its last version.
    fn store(mut self, batch: &Batch, partial: bool, key: Option<&[u8]>) -> io::Result<Folder> {
        let put = |kind, part: &[u8], bytes: &[u8]| match key {
            Some(key) => batch.put_next(kind, &[key, b"\0", part].concat(), bytes),
            None => batch.put(kind, bytes),
        };
        if !self.notes.is_empty() {
            let notes = self.notes.into_values().collect::<Vec<_>>().concat();
            self.side.push(Entry { name: NOTES.into(), mode: FILE, id: put(Kind::Blob, NOTES, &notes)? });
        }
        let put_tree = |part, entries: Vec<Entry>| {
            if entries.is_empty() { Ok(Id::NONE) } else { put(Kind::Tree, part, &encode(entries)) }
        };
        Ok(Folder { source: put_tree(b"source", self.source)?, side: put_tree(b"side", self.side)?, partial })
    }

    fn of<'a>(entries: impl Iterator<Item = (&'a [u8], Node)>, partial: bool) -> Draft {
        let mut draft = Draft::default();
        for (name, node) in entries.filter(|(_, node)| partial || !node.is_absent()) {
            draft.add(name, node);
        }
        draft
    }
}

/// Stores a directory. `entries` are sorted by name.
pub fn write<'a>(batch: &Batch, entries: impl Iterator<Item = (&'a [u8], Node)>, partial: bool) -> io::Result<Folder> {
    Draft::of(entries, partial).store(batch, partial, None)
}

/// Like [`write`], for the directory at a key. One with very many entries then costs what has changed in it.
pub fn write_at<'a>(
    batch: &Batch,
    key: &[u8],
    entries: impl Iterator<Item = (&'a [u8], Node)>,
    partial: bool,
) -> io::Result<Folder> {
    Draft::of(entries, partial).store(batch, partial, Some(key))
}

/// Stores a directory that is `folder` with other nodes for some names. All else stays byte for byte, so what a
/// later release has written there is not lost.
pub(crate) fn amend(
    batch: &Batch,
    objects: &Recent,
    folder: Folder,
    changed: &BTreeMap<&[u8], Node>,
) -> Result<Folder> {
    let in_side: HashSet<Name> = changed.keys().flat_map(|name| [extra_name(name), refused_name(name)]).collect();
    let mut draft = Draft {
        source: entries_but(objects, folder.source, |name| changed.contains_key(name))?,
        side: entries_but(objects, folder.side, |name| in_side.contains(name))?,
        notes: BTreeMap::new(),
    };
    if let Some(at) = draft.side.iter().position(|entry| *entry.name == *NOTES) {
        let id = draft.side.remove(at).id;
        for line in objects.read(id)?.split_inclusive(|byte| *byte == b'\n') {
            let name = Note::parse(line).ok_or_else(|| damaged(id, "holds a bad note"))?.name;
            if !changed.contains_key(&name[..]) {
                draft.notes.insert(name, line.to_vec());
            }
        }
    }
    for (name, node) in changed.iter().filter(|(_, node)| folder.partial || !node.is_absent()) {
        draft.add(name, *node);
    }
    Ok(draft.store(batch, folder.partial, None)?)
}
