//! One directory, spelled as git objects.
//!
//! Source files go into an ordinary git tree. What that cannot say goes into a *side tree*: a blob
//! `notes` with a JSON line for each entry that needs one, `+NAME` for an extra's content or a
//! subdirectory's side tree, and `=NAME` for source whose name git would refuse.

use std::{collections::BTreeMap, io};

use foldhash::HashSet;
use gix::{objs::TreeRefIter, validate::path::component};
use oops_common::{Result, jsonl, name::Name, record::is_default};
use serde::{Deserialize, Serialize};

use crate::{
    Body, Class, Folder, Id, Node, Reason,
    damage::damaged,
    key,
    objects::{Batch, Kind, Recent},
    raw_tree,
};

/// A directory's entries, sorted by name.
pub type Listing = Vec<(Name, Node)>;

/// The mode of a tree in a git tree.
pub const TREE: u16 = 0o40000;
/// The mode of a plain file in a git tree.
pub const FILE: u16 = 0o100644;
/// The mode of an executable file in a git tree.
pub const EXECUTABLE: u16 = 0o100755;
/// The mode of a symlink in a git tree.
pub const LINK: u16 = 0o120000;

const NOTES: &[u8] = b"notes";

/// An entry of a git tree.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// Its name.
    pub name: Name,
    /// One of git's modes.
    pub mode: u16,
    /// Its object.
    pub id: Id,
}

/// The bytes of a git tree.
pub fn spell(mut entries: Vec<Entry>) -> Vec<u8> {
    fn order(entry: &Entry) -> impl Iterator<Item = &u8> {
        entry.name.iter().chain((entry.mode == TREE).then_some(&b'/'))
    }
    entries.sort_by(|a, b| order(a).cmp(order(b)));
    let mut bytes = Vec::with_capacity(entries.len() * 48);
    for entry in entries {
        let mode: &[u8] = match entry.mode {
            TREE => b"40000 ",
            EXECUTABLE => b"100755 ",
            LINK => b"120000 ",
            _ => b"100644 ",
        };
        [mode, &entry.name, b"\0", &entry.id.0].iter().for_each(|part| bytes.extend_from_slice(part));
    }
    bytes
}

/// The name, mode and ID of every entry of a git tree.
pub type Entries<'a> = Vec<(&'a [u8], u16, Id)>;

/// Parses `bytes`, the content of the git tree `id`.
pub fn entries(id: Id, bytes: &[u8]) -> Result<Entries<'_>> {
    let mut entries = Vec::with_capacity(bytes.len() / 32);
    for entry in TreeRefIter::from_bytes(bytes, gix::hash::Kind::Sha1) {
        let entry = entry.map_err(|_| damaged(id, "is not a tree"))?;
        entries.push((&**entry.filename, entry.mode.value(), Id::from_bytes(entry.oid.as_bytes()).unwrap_or_default()));
    }
    Ok(entries)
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

#[derive(Serialize, Deserialize)]
struct Note {
    name: Name,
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
    fn parse(line: &[u8]) -> Option<Note> {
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
    fn of(name: &[u8], node: &Node) -> Note {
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
    fn node(&self, source: Id, side: Id) -> Option<Node> {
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

/// What an entry of the source tree means when it has no note.
pub fn implied(mode: u16, id: Id, side: Id) -> Option<Node> {
    let (body, mode) = match mode {
        TREE => (Body::Dir(Folder { source: id, side, partial: false }), 0o755),
        FILE | EXECUTABLE => (Body::File(id), mode & 0o777),
        LINK => (Body::Link(id), 0),
        _ => return None,
    };
    Some(Node::new(body, Class::Source, mode))
}

/// The mode that git would give a node.
pub fn git_mode(node: &Node) -> u16 {
    match node.body {
        Body::Dir(_) => TREE,
        Body::Link(_) => LINK,
        _ if node.mode & 0o100 != 0 => EXECUTABLE,
        _ => FILE,
    }
}

/// Whether `git fsck` would refuse a name: `.git` as any file system spells it, or a file that git reads being no file.
fn git_refuses(name: &[u8], mode: u16) -> bool {
    if name.is_ascii() && !name.starts_with(b".") && !name.contains(&b'~') && !name.contains(&b'\\') {
        return false;
    }
    let options = component::Options { protect_windows: false, protect_hfs: true, protect_ntfs: true };
    let is_dot_git = |part: &[u8]| !part.is_empty() && component(part.into(), None, options).is_err();
    let folded: Vec<u8> = name.iter().filter(|byte| byte.is_ascii()).map(u8::to_ascii_lowercase).collect();
    let holds = |word: &&str| folded.windows(word.len()).any(|window| window == word.as_bytes());
    let read_by_git = [".gitmodules", ".gitattributes", "~"].iter().any(holds);
    name.split(|byte| *byte == b'\\').any(is_dot_git) || matches!(mode, TREE | LINK) && read_by_git
}

/// A name in a side tree. Git takes a backslash for a separator, so that is escaped.
fn side_name(prefix: u8, name: &[u8]) -> Name {
    let escape = |byte: &u8| match byte {
        b'%' => &b"%25"[..],
        b'\\' => b"%5C",
        _ => &[],
    };
    let mut escaped = vec![prefix];
    for byte in name {
        if escape(byte).is_empty() { escaped.push(*byte) } else { escaped.extend(escape(byte)) }
    }
    Name(escaped)
}

/// A directory on its way into the store.
#[derive(Default)]
struct Spelling {
    source: Vec<Entry>,
    side: Vec<Entry>,
    /// Each note's line, by the name that it is about.
    notes: BTreeMap<Name, Vec<u8>>,
}

impl Spelling {
    fn add(&mut self, name: &[u8], node: Node) {
        let mode = git_mode(&node);
        let blob = node.blob().unwrap_or_default();
        let (in_source, in_side) = match node.folder() {
            Some(folder) => (folder.source, folder.side),
            None if node.class == Class::Source => (blob, Id::NONE),
            None => (Id::NONE, blob),
        };
        let plain = in_source != Id::NONE && !git_refuses(name, mode);
        if plain {
            self.source.push(Entry { name: name.into(), mode, id: in_source });
        } else if in_source != Id::NONE {
            self.side.push(Entry { name: side_name(b'=', name), mode, id: in_source });
        }
        if in_side != Id::NONE {
            self.side.push(Entry { name: side_name(b'+', name), mode, id: in_side });
        }
        if !plain || implied(mode, in_source, in_side) != Some(node) {
            self.notes.insert(name.into(), jsonl::line(&Note::of(name, &node)).into_bytes());
        }
    }

    /// With the directory's key, what is large in it is stored against the last version.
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
            if entries.is_empty() { Ok(Id::NONE) } else { put(Kind::Tree, part, &spell(entries)) }
        };
        Ok(Folder { source: put_tree(b"source", self.source)?, side: put_tree(b"side", self.side)?, partial })
    }

    fn of<'a>(entries: impl Iterator<Item = (&'a [u8], Node)>, partial: bool) -> Spelling {
        let mut spelling = Spelling::default();
        for (name, node) in entries.filter(|(_, node)| partial || !node.is_absent()) {
            spelling.add(name, node);
        }
        spelling
    }
}

/// Stores a directory. `entries` are sorted by name.
pub fn write<'a>(batch: &Batch, entries: impl Iterator<Item = (&'a [u8], Node)>, partial: bool) -> io::Result<Folder> {
    Spelling::of(entries, partial).store(batch, partial, None)
}

/// Like [`write`], for the directory at a key. One with very many entries then costs what has changed in it.
pub fn write_at<'a>(
    batch: &Batch,
    key: &[u8],
    entries: impl Iterator<Item = (&'a [u8], Node)>,
    partial: bool,
) -> io::Result<Folder> {
    Spelling::of(entries, partial).store(batch, partial, Some(key))
}

/// The entries of a stored git tree, but for those whose name is `unwanted`.
pub(crate) fn entries_but(objects: &Recent, id: Id, unwanted: impl Fn(&[u8]) -> bool) -> Result<Vec<Entry>> {
    let bytes = objects.read(id)?;
    let wanted = entries(id, &bytes)?.into_iter().filter(|(name, ..)| !unwanted(name));
    Ok(wanted.map(|(name, mode, id)| Entry { name: name.into(), mode, id }).collect())
}

/// Stores a directory that is `folder` with other nodes for some names. All else stays byte for byte, so what a
/// later release has written there is not lost.
pub(crate) fn amend(
    batch: &Batch,
    objects: &Recent,
    folder: Folder,
    changed: &BTreeMap<&[u8], Node>,
) -> Result<Folder> {
    let in_side: HashSet<Name> =
        changed.keys().flat_map(|name| [side_name(b'+', name), side_name(b'=', name)]).collect();
    let mut spelling = Spelling {
        source: entries_but(objects, folder.source, |name| changed.contains_key(name))?,
        side: entries_but(objects, folder.side, |name| in_side.contains(name))?,
        notes: BTreeMap::new(),
    };
    if let Some(at) = spelling.side.iter().position(|entry| *entry.name == *NOTES) {
        let id = spelling.side.remove(at).id;
        for line in objects.read(id)?.split_inclusive(|byte| *byte == b'\n') {
            let name = Note::parse(line).ok_or_else(|| damaged(id, "holds a bad note"))?.name;
            if !changed.contains_key(&name[..]) {
                spelling.notes.insert(name, line.to_vec());
            }
        }
    }
    for (name, node) in changed.iter().filter(|(_, node)| folder.partial || !node.is_absent()) {
        spelling.add(name, *node);
    }
    Ok(spelling.store(batch, folder.partial, None)?)
}

/// Reads a directory back. A name that could lead out of it is damage.
pub fn read(objects: &Recent, folder: Folder) -> Result<Listing> {
    decode(objects, folder, entries(folder.source, &objects.read(folder.source)?)?, |_| true)
}

/// Reads one entry of a directory.
pub(crate) fn read_one(objects: &Recent, folder: Folder, name: &[u8]) -> Result<Option<Node>> {
    let bytes = objects.read(folder.source)?;
    let mut source = Vec::new();
    for raw in raw_tree::candidates(&bytes, name) {
        source.extend(entries(folder.source, raw)?);
    }
    let listing = decode(objects, folder, source, |other| other == name)?;
    Ok(listing.first().map(|(_, node)| *node))
}

/// Reads what may differ between two directories with the same side tree. The rest is alike, and is not decoded.
pub fn read_differing(objects: &Recent, folders: [Folder; 2]) -> Result<[Listing; 2]> {
    let [before, after] = folders;
    let bytes = (objects.read(before.source)?, objects.read(after.source)?);
    let [old, new] = raw_tree::differing_parts(&bytes.0, &bytes.1);
    let (old, new) = (entries(before.source, old)?, entries(after.source, new)?);
    let names: HashSet<&[u8]> = old.iter().chain(&new).map(|(name, ..)| *name).collect();
    let wanted = |name: &[u8]| names.contains(name);
    Ok([decode(objects, before, old, wanted)?, decode(objects, after, new, wanted)?])
}

fn decode(objects: &Recent, folder: Folder, source: Entries, wanted: impl Fn(&[u8]) -> bool) -> Result<Listing> {
    let side = objects.read(folder.side)?;
    let side: BTreeMap<&[u8], Id> = entries(folder.side, &side)?.into_iter().map(|(name, _, id)| (name, id)).collect();
    let in_side = |prefix, name: &[u8]| side.get(&side_name(prefix, name)[..]).copied().unwrap_or_default();
    let mut listing = Listing::new();
    for (name, mode, id) in source.into_iter().filter(|(name, ..)| wanted(name)) {
        let name = Name::from(name);
        let side = if mode == TREE { in_side(b'+', &name) } else { Id::NONE };
        let node = implied(mode, id, side).filter(|_| key::is_plain(&name) && !git_refuses(&name, mode));
        let node = node.ok_or_else(|| damaged(folder.source, &format!("has a forbidden entry `{name}`")))?;
        listing.push((name, node));
    }
    listing.sort_by(|a, b| a.0.cmp(&b.0));
    if let Some(&id) = side.get(NOTES) {
        let (bad, plain) = (|| damaged(id, "holds a bad note"), listing.len());
        let text = objects.read(id)?;
        let notes: Option<Vec<Note>> = text.split_inclusive(|byte| *byte == b'\n').map(Note::parse).collect();
        let notes = notes.ok_or_else(bad)?;
        for note in notes.into_iter().filter(|note| wanted(&note.name)) {
            let at = listing[..plain].binary_search_by(|(name, _)| name.cmp(&note.name)).ok();
            let object = |node: Node| node.folder().map_or(node.blob().unwrap_or_default(), |folder| folder.source);
            let source = at.map_or_else(|| in_side(b'=', &note.name), |at| object(listing[at].1));
            let node = note.node(source, in_side(b'+', &note.name));
            let node =
                node.filter(|node| key::is_plain(&note.name) && (*note.name != *b".git" || !node.is(Class::Source)));
            match (at, node.ok_or_else(bad)?) {
                (Some(at), node) => listing[at].1 = node,
                (None, node) => listing.push((note.name, node)),
            }
        }
        listing.sort_by(|a, b| a.0.cmp(&b.0));
    }
    match listing.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        Some(pair) => Err(damaged(folder.source, &format!("lists `{}` twice", pair[0].0))),
        None => Ok(listing),
    }
}
