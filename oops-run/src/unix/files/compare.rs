//! Comparing two trees: first which entries face each other, then how they differ.

use std::{
    collections::BTreeMap,
    io::{self, Read},
};

use oops_common::{Context, Result, name::Name};
use oops_store::key;

use super::{
    info::{FileInfo, is_dir},
    sys,
    tree::{TEMPORARY, Tree},
};

/// What the newer tree holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// Everything.
    Whole,
    /// Only what was written, as an OverlayFS upper layer. A walk costs no more than that.
    Layer,
}

/// What two trees have at one path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pair {
    pub path: Name,
    pub old: Option<FileInfo>,
    pub new: Option<FileInfo>,
    /// Nothing that the old tree has under this path shows through the new one.
    pub hides: bool,
    /// A directory that may not be read, so that what it holds is unknown.
    pub unreadable: bool,
}

/// Pairs up two trees, sorted by path, so that a directory comes before what it holds.
pub fn walk(old: &mut Tree, new: &mut Tree, shape: Shape) -> Result<Vec<Pair>> {
    let stat_top = |tree: &mut Tree| tree.stat(b"").context(|| format!("cannot read {}", tree.absolute(b"")));
    let hides = shape == Shape::Whole;
    let top = Pair { path: Name::default(), old: stat_top(old)?, new: stat_top(new)?, hides, unreadable: false };
    let mut pairs = Vec::new();
    let mut pending = vec![top];
    while let Some(mut pair) = pending.pop() {
        match children(&mut pair, old, new, shape) {
            Ok(children) => pending.extend(children),
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => pair.unreadable = true,
            Err(error) => return Err(error).context(|| format!("cannot read {}", old.absolute(&pair.path))),
        }
        pairs.push(pair);
    }
    pairs.sort_unstable_by(|a, b| a.path.cmp(&b.path));
    Ok(pairs)
}

/// Pairs up what the two sides of `pair` hold. On the way it finds out whether `pair` hides.
fn children(pair: &mut Pair, old: &mut Tree, new: &mut Tree, shape: Shape) -> io::Result<Vec<Pair>> {
    pair.hides = pair.hides || !is_dir(pair.new) || sys::is_opaque(&new.open(&pair.path)?)?;
    let child = |path: &Name, old| Pair { path: path.clone(), old, new: None, hides: pair.hides, unreadable: false };
    // Listing both sides keeps names apart that a case-folding file system would look up as one.
    let mut found = BTreeMap::<Name, Pair>::new();
    if is_dir(pair.old) && pair.hides {
        for (path, info) in old.list(&pair.path)? {
            found.insert(path.clone(), child(&path, Some(info)));
        }
    }
    if is_dir(pair.new) {
        for (path, info) in new.list(&pair.path)? {
            let beneath = if is_dir(pair.old) && !pair.hides { old.stat(&path)? } else { None };
            let is_deletion = shape == Shape::Layer && info.is_whiteout();
            let child = found.entry(path).or_insert_with_key(|path| child(path, beneath));
            child.new = if is_deletion { None } else { Some(info) };
        }
    }
    Ok(found.into_values().filter(|child| key::base(&child.path) != TEMPORARY).collect())
}

/// A path that needs work for the old tree to match the new.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub path: Name,
    pub old: Option<FileInfo>,
    pub new: Option<FileInfo>,
    /// Both sides are of one kind, with the same bytes.
    pub same_content: bool,
    /// More than its time or its links differ, so it is shown and counted.
    pub visible: bool,
}

/// The pairs that differ. Content decides, since a mere `touch` copies a file into a layer.
pub fn changes(pairs: impl IntoIterator<Item = Pair>, old: &mut Tree, new: &mut Tree) -> Result<Vec<Change>> {
    // Only root can give a copy its original's owner, so for anyone else owners always differ.
    let owners_count = rustix::process::geteuid().is_root();
    let mut changes = Vec::new();
    for pair in pairs {
        let same_content = same_content(&pair, old, new)?;
        let mut visible = pair.old.is_some() || pair.new.is_some();
        let mut is_touched = false;
        if same_content && let Some((was, is)) = pair.old.zip(pair.new) {
            let has_new_mode = was.mode != is.mode && !is.kind.is_symlink();
            let has_new_owner = owners_count && (was.uid != is.uid || was.gid != is.gid);
            visible = has_new_mode || has_new_owner;
            is_touched = !is.is_dir() && (was.mtime != is.mtime || is.is_linked());
        }
        if visible || is_touched {
            changes.push(Change { path: pair.path, old: pair.old, new: pair.new, same_content, visible });
        }
    }
    Ok(changes)
}

/// Whether both sides are of one kind, with the same bytes. What may not be read counts as different.
pub fn same_content(pair: &Pair, old: &mut Tree, new: &mut Tree) -> Result<bool> {
    let Some((was, is)) = pair.old.zip(pair.new).filter(|(was, is)| was.kind == is.kind) else { return Ok(false) };
    let mut compare = || match is.kind {
        kind if kind.is_dir() => Ok(true),
        kind if kind.is_symlink() => Ok(old.read(&pair.path, kind)? == new.read(&pair.path, kind)?),
        kind if kind.is_file() => Ok(was.size == is.size && same_bytes(old.open(&pair.path)?, new.open(&pair.path)?)?),
        _ => io::Result::Ok(was.device == is.device),
    };
    match compare() {
        Err(error) if matches!(error.kind(), io::ErrorKind::PermissionDenied | io::ErrorKind::NotFound) => Ok(false),
        same => same.context(|| format!("cannot compare {}", pair.path)),
    }
}

fn same_bytes(mut a: impl Read, mut b: impl Read) -> io::Result<bool> {
    const CHUNK: usize = 1 << 16;
    let mut left = Vec::with_capacity(CHUNK);
    let mut right = Vec::with_capacity(CHUNK);
    loop {
        a.by_ref().take(CHUNK as u64).read_to_end(&mut left)?;
        b.by_ref().take(CHUNK as u64).read_to_end(&mut right)?;
        if left != right || left.len() < CHUNK {
            return Ok(left == right);
        }
        left.clear();
        right.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_difference_is_found_past_the_first_chunk() {
        let long = vec![7; 1 << 17];
        assert!(same_bytes(&long[..], &long[..]).unwrap());
        assert!(!same_bytes(&long[..], &[&long[1..], &[8]].concat()[..]).unwrap());
        assert!(!same_bytes(&long[..], &[&long[..], &[7]].concat()[..]).unwrap());
    }
}
