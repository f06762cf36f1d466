//! The files that a git directory has lost and needs again. They are only ever added, so nothing can be lost by it.

use std::{collections::BTreeMap, path::Path};

use oops_common::{
    Result,
    name::{self, Name},
};
use oops_store::{
    Node,
    effect::Reversal,
    git::{Files, View},
    key,
    state::Reader,
};

use crate::apply::Piece;

pub struct Refill<'a> {
    reader: &'a Reader<'a>,
    root: &'a Path,
    /// Each missing file and directory. Several snapshots may each have a part of one directory.
    missing: BTreeMap<Name, Node>,
}

/// Whether a path in a git directory holds objects. Indexes that only speed git up are left out, since they would not
/// fit the packs that are there now.
fn is_content(path: &[u8]) -> bool {
    let name = key::base(path);
    let is_derived = name == b"info" || name.starts_with(b"multi-pack-index") || name.ends_with(b".bitmap");
    key::within(path, b"objects") && !is_derived || path == b"lfs" || key::within(path, b"lfs/objects")
}

impl<'a> Refill<'a> {
    pub fn new(reader: &'a Reader<'a>, root: &'a Path) -> Refill<'a> {
        Refill { reader, root, missing: BTreeMap::new() }
    }

    /// Adds what a saved directory has and the one at `dir` lacks, as far as its key is `wanted`.
    pub fn add(&mut self, dir: &Name, saved: &Node, wanted: &dyn Fn(&Name) -> bool) -> Result<()> {
        self.reader.walk(dir, saved, &mut |path, node| {
            if !node.is_saved() || !wanted(path) {
                return false;
            }
            match key::to_path(path, self.root).symlink_metadata() {
                Ok(meta) => meta.is_dir(),
                Err(_) => self.missing.entry(path.clone()).or_insert(*node).is_dir(),
            }
        })
    }

    /// Adds the parts that a reversal brings back, and the objects that its refs and its index need.
    pub fn add_for(&mut self, reversal: &Reversal) -> Result<()> {
        let dirs = &reversal.effect.dirs;
        let lost: key::Set = reversal.lost.keys().collect();
        let saved_in = reversal.restaging.as_ref().and_then(|restaging| restaging.saved_in.as_deref());
        let mut sources: Vec<&View> = saved_in.into_iter().collect();
        // Objects come from the snapshot before the first change of each item that gets a value back.
        let mut unplaced: Vec<_> = reversal.moves.iter().filter(|one| one.to.is_some()).map(|one| &one.item).collect();
        for (number, transition) in reversal.effect.transitions.iter().enumerate() {
            let count = unplaced.len();
            unplaced.retain(|item| !transition.items.contains(item));
            let is_a_source = number == 0 || unplaced.len() < count || !transition.lost.is_empty();
            if is_a_source && sources.iter().all(|view| view.common != transition.before.common) {
                sources.push(&transition.before);
            }
        }
        let needs_objects = !reversal.moves.is_empty() || reversal.restaging.is_some();
        for view in sources {
            let wanted = |path: &Name| lost.meets(path) || needs_objects && is_content(&path[dirs.common.len() + 1..]);
            self.add(&dirs.common, &view.common, &wanted)?;
        }
        if let Some(view) = saved_in {
            self.add(&dirs.own, &view.own, &|path| key::base(path).starts_with(b"sharedindex."))?;
        }
        Ok(())
    }

    /// Whether a lost part would be any good. The git directory of a linked worktree that is gone would only be in the
    /// way.
    pub fn is_of_use(&self, path: &Name, node: &Node) -> bool {
        let is_worktrees = key::split(path).is_some_and(|(dir, _)| key::base(dir) == b"worktrees");
        let has_work_tree = |pointer: Vec<u8>| {
            let dot_git = key::to_path(path, self.root).join(name::to_path(pointer.trim_ascii()));
            oops_common::home::resolve(&dot_git).is_file()
        };
        !is_worktrees || (self.reader, *node).read(b"gitdir").is_some_and(has_work_tree)
    }

    /// All that is missing. A new directory takes what goes into it along.
    pub fn into_pieces(self) -> Vec<Piece> {
        let mut inside: BTreeMap<&[u8], Vec<Piece>> = BTreeMap::new();
        let mut tops = Vec::new();
        for (path, node) in self.missing.iter().rev() {
            let piece = Piece { path: path.clone(), node: *node, inside: inside.remove(&path[..]).unwrap_or_default() };
            match key::split(path) {
                Some((dir, _)) if self.missing.contains_key(dir) => inside.entry(dir).or_default().push(piece),
                _ => tops.push(piece),
            }
        }
        tops
    }
}
