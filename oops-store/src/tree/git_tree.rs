//! Git's own tree format: its entries, its modes, and the names that it refuses.

use gix::{objs::TreeRefIter, validate::path::component};
use oops_common::{Result, name::Name};

use super::raw;
use crate::{Body, Class, Folder, Id, Node, damage::damaged, objects::Recent};

/// The mode of a tree in a git tree.
pub const TREE: u16 = 0o40000;
/// The mode of a plain file in a git tree.
pub const FILE: u16 = 0o100644;
/// The mode of an executable file in a git tree.
pub const EXECUTABLE: u16 = 0o100755;
/// The mode of a symlink in a git tree.
pub const LINK: u16 = 0o120000;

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
pub fn encode(mut entries: Vec<Entry>) -> Vec<u8> {
    // Git sorts a directory as if its name ended with a slash.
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
        bytes.extend_from_slice(mode);
        bytes.extend_from_slice(&entry.name);
        bytes.push(0);
        bytes.extend_from_slice(&entry.id.0);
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

/// The entries of a stored git tree, but for those whose name is `unwanted`.
pub(crate) fn entries_but(objects: &Recent, id: Id, unwanted: impl Fn(&[u8]) -> bool) -> Result<Vec<Entry>> {
    let bytes = objects.read(id)?;
    let wanted = entries(id, &bytes)?.into_iter().filter(|(name, ..)| !unwanted(name));
    Ok(wanted.map(|(name, mode, id)| Entry { name: name.into(), mode, id }).collect())
}

/// The mode and the ID that a name has in a stored git tree.
pub(crate) fn find_entry(objects: &Recent, tree: Id, name: &[u8]) -> Result<Option<(u16, Id)>> {
    let bytes = objects.read(tree)?;
    for candidate in raw::candidates(&bytes, name) {
        if let [(found, mode, id)] = entries(tree, candidate)?[..]
            && found == name
        {
            return Ok(Some((mode, id)));
        }
    }
    Ok(None)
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

/// Whether `git fsck` would refuse a name: `.git` as any file system spells it, or a `.gitmodules` or
/// `.gitattributes` that is a directory or a symlink. A name with `~` may be the short form of one on Windows.
pub(super) fn git_refuses(name: &[u8], mode: u16) -> bool {
    if name.is_ascii() && !name.starts_with(b".") && !name.contains(&b'~') && !name.contains(&b'\\') {
        return false;
    }
    let options = component::Options { protect_windows: false, protect_hfs: true, protect_ntfs: true };
    let is_dot_git = |part: &[u8]| !part.is_empty() && component(part.into(), None, options).is_err();
    let folded: Vec<u8> = name.iter().filter(|byte| byte.is_ascii()).map(u8::to_ascii_lowercase).collect();
    let holds = |word: &&str| folded.windows(word.len()).any(|window| window == word.as_bytes());
    let read_by_git = [".gitmodules", ".gitattributes", "~"].iter().any(holds);
    name.split(|byte| *byte == b'\\').any(is_dot_git) || (matches!(mode, TREE | LINK) && read_by_git)
}
