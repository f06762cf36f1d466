//! Comparing two trees: first which entries face each other, then how they differ.

use std::{
    collections::BTreeMap,
    io::{self, Read},
};

use oops_common::{Context, Result, name::Name};

use super::{Entry, TEMPORARY, Tree, sys};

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
    pub old: Option<Entry>,
    pub new: Option<Entry>,
    /// Nothing that the old tree has under this path shows through the new one.
    pub hides: bool,
    /// A directory that may not be read, so that what it holds is unknown.
    pub sealed: bool,
}

/// Pairs up two trees, sorted by path, so that a directory comes before what it holds.
pub fn walk(old: &mut Tree, new: &mut Tree, shape: Shape) -> Result<Vec<Pair>> {
    let top = |tree: &mut Tree| tree.stat(b"").context(|| format!("cannot read {}", tree.absolute(b"")));
    let top =
        Pair { path: Name::default(), old: top(old)?, new: top(new)?, hides: shape == Shape::Whole, sealed: false };
    let (mut pairs, mut pending) = (Vec::new(), vec![top]);
    while let Some(mut pair) = pending.pop() {
        match children(&mut pair, old, new, shape) {
            Ok(children) => pending.extend(children),
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => pair.sealed = true,
            Err(error) => return Err(error).context(|| format!("cannot read {}", old.absolute(&pair.path))),
        }
        pairs.push(pair);
    }
    pairs.sort_unstable_by(|a, b| a.path.cmp(&b.path));
    Ok(pairs)
}

fn children(pair: &mut Pair, old: &mut Tree, new: &mut Tree, shape: Shape) -> io::Result<Vec<Pair>> {
    let [was_dir, is_dir] = [pair.old, pair.new].map(|entry| entry.is_some_and(|entry| entry.is_dir()));
    pair.hides = pair.hides || !is_dir || sys::is_opaque(&new.open(&pair.path)?)?;
    // Listing both sides keeps names apart that a case-folding file system would look up as one.
    let mut found = BTreeMap::<Name, (Option<Entry>, Option<Entry>)>::new();
    if was_dir && pair.hides {
        found.extend(old.list(&pair.path)?.into_iter().map(|(path, entry)| (path, (Some(entry), None))));
    }
    for (path, entry) in if is_dir { new.list(&pair.path)? } else { Vec::new() } {
        let beneath = if was_dir && !pair.hides { old.stat(&path)? } else { None };
        let is_deletion = shape == Shape::Layer && entry.is_whiteout();
        found.entry(path).or_insert((beneath, None)).1 = (!is_deletion).then_some(entry);
    }
    found.retain(|path, _| path.rsplit(|byte| *byte == b'/').next() != Some(TEMPORARY));
    Ok(found.into_iter().map(|(path, (old, new))| Pair { path, old, new, hides: pair.hides, sealed: false }).collect())
}

/// A path that needs work for the old tree to match the new.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub path: Name,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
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
        let (visible, touched) = match (pair.old, pair.new) {
            (Some(was), Some(is)) if same_content => (
                (was.mode != is.mode && !is.kind.is_symlink())
                    || (owners_count && (was.uid, was.gid) != (is.uid, is.gid)),
                !is.is_dir() && (was.mtime != is.mtime || is.is_linked()),
            ),
            (was, is) => (was.or(is).is_some(), false),
        };
        if visible || touched {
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
    let (mut left, mut right) = (Vec::with_capacity(CHUNK), Vec::with_capacity(CHUNK));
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
