//! Reading a stored directory.

use std::collections::BTreeMap;

use foldhash::HashSet;
use oops_common::{Result, name::Name};

use super::{
    git_tree::{Entries, TREE, entries, git_refuses, implied},
    note::{NOTES, Note, extra_name, refused_name},
    raw,
};
use crate::{Class, Folder, Id, Node, damage::damaged, key, objects::Recent};

/// A directory's entries, sorted by name.
pub type Listing = Vec<(Name, Node)>;

/// Reads a directory back. A name that could lead out of it is damage.
pub fn read(objects: &Recent, folder: Folder) -> Result<Listing> {
    decode(objects, folder, entries(folder.source, &objects.read(folder.source)?)?, |_| true)
}

/// Reads one entry of a directory.
pub(crate) fn read_one(objects: &Recent, folder: Folder, name: &[u8]) -> Result<Option<Node>> {
    let bytes = objects.read(folder.source)?;
    let mut source = Vec::new();
    for candidate in raw::candidates(&bytes, name) {
        source.extend(entries(folder.source, candidate)?);
    }
    let listing = decode(objects, folder, source, |other| other == name)?;
    Ok(listing.first().map(|(_, node)| *node))
}

/// Reads what may differ between two directories with the same side tree. The rest is alike, and is not decoded.
pub fn read_differing(objects: &Recent, folders: [Folder; 2]) -> Result<[Listing; 2]> {
    let [before, after] = folders;
    let old_tree = objects.read(before.source)?;
    let new_tree = objects.read(after.source)?;
    let [old, new] = raw::differing_parts(&old_tree, &new_tree);
    let old = entries(before.source, old)?;
    let new = entries(after.source, new)?;
    let names: HashSet<&[u8]> = old.iter().chain(&new).map(|(name, ..)| *name).collect();
    let wanted = |name: &[u8]| names.contains(name);
    Ok([decode(objects, before, old, wanted)?, decode(objects, after, new, wanted)?])
}

/// The objects of a side tree, by their names in it.
struct SideTree<'a>(BTreeMap<&'a [u8], Id>);

impl SideTree<'_> {
    /// The object of a name, or [`Id::NONE`].
    fn object(&self, name: &[u8]) -> Id {
        self.0.get(name).copied().unwrap_or_default()
    }

    fn notes(&self) -> Option<Id> {
        self.0.get(NOTES).copied()
    }
}

/// The `wanted` entries of a directory, given at least those of its source tree.
fn decode(objects: &Recent, folder: Folder, source: Entries, wanted: impl Fn(&[u8]) -> bool) -> Result<Listing> {
    let side = objects.read(folder.side)?;
    let side = SideTree(entries(folder.side, &side)?.into_iter().map(|(name, _, id)| (name, id)).collect());
    let mut listing = Listing::new();
    for (name, mode, id) in source.into_iter().filter(|(name, ..)| wanted(name)) {
        let name = Name::from(name);
        let its_side = if mode == TREE { side.object(&extra_name(&name)) } else { Id::NONE };
        match implied(mode, id, its_side) {
            Some(node) if key::is_plain(&name) && !git_refuses(&name, mode) => listing.push((name, node)),
            _ => return Err(damaged(folder.source, &format!("has a forbidden entry `{name}`"))),
        }
    }
    sort(&mut listing);
    if let Some(id) = side.notes() {
        let bad = || damaged(id, "holds a bad note");
        let text = objects.read(id)?;
        let notes: Option<Vec<Note>> = text.split_inclusive(|byte| *byte == b'\n').map(Note::parse).collect();
        let notes = notes.ok_or_else(bad)?.into_iter().filter(|note| wanted(&note.name));
        listing = with_notes(listing, notes, &side).ok_or_else(bad)?;
    }
    for ((name, _), (next, _)) in listing.iter().zip(listing.iter().skip(1)) {
        if name == next {
            return Err(damaged(folder.source, &format!("lists `{name}` twice")));
        }
    }
    Ok(listing)
}

/// The sorted entries of a source tree, as some notes correct and add to them. Gives `None` if a note is bad.
fn with_notes(mut listing: Listing, notes: impl Iterator<Item = Note>, side: &SideTree) -> Option<Listing> {
    let from_source = listing.len();
    for note in notes {
        let at = listing[..from_source].binary_search_by(|(name, _)| name.cmp(&note.name)).ok();
        let source = match at {
            Some(at) => source_object(&listing[at].1),
            None => side.object(&refused_name(&note.name)),
        };
        let node = note.node(source, side.object(&extra_name(&note.name)))?;
        let is_git_dir_as_source = *note.name == *b".git" && node.is(Class::Source);
        if !key::is_plain(&note.name) || is_git_dir_as_source {
            return None;
        }
        match at {
            Some(at) => listing[at].1 = node,
            None => listing.push((note.name, node)),
        }
    }
    sort(&mut listing);
    Some(listing)
}

/// The object that a node has in the source tree.
fn source_object(node: &Node) -> Id {
    match node.folder() {
        Some(folder) => folder.source,
        None => node.blob().unwrap_or_default(),
    }
}

fn sort(listing: &mut Listing) {
    listing.sort_by(|(a, _), (b, _)| a.cmp(b));
}
