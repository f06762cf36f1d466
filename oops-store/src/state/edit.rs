//! Deriving one snapshot from another.

use std::collections::BTreeMap;

use oops_common::{Result, name::Name};

use super::{
    reader::Reader,
    top::{State, Top},
};
use crate::{
    Body, Id, Node, key,
    objects::{Batch, Kind},
    tree::{self, Entry},
};

/// The node that a key is to have.
struct Edit<'a> {
    path: &'a [u8],
    node: Node,
}

impl<'a> Edit<'a> {
    /// The part of its path at a depth: of `src/main.rs`, `src` is at 0.
    fn part(&self, depth: usize) -> Option<&'a [u8]> {
        key::parts(self.path).nth(depth)
    }
}

impl Reader<'_> {
    /// Stores a state that is `top` with other nodes at some keys. Edits below a directory apply
    /// to what the edit of that directory leaves.
    pub fn edit(&self, batch: &Batch, top: &Top, edits: &BTreeMap<Name, Node>) -> Result<State> {
        Ok(self.edit_top(batch, top, edits)?.write(batch, None)?)
    }

    /// Like [`Reader::edit`], for a stored state. Whatever a later release has added to it stays.
    pub fn amend(&self, batch: &Batch, state: State, edits: &BTreeMap<Name, Node>) -> Result<State> {
        let top = self.edit_top(batch, &*self.top(state)?, edits)?;
        let trees = [("project", top.project.side), ("outside", top.outside)];
        let is_replaced = |name: &[u8]| trees.iter().any(|(tree, _)| tree.as_bytes() == name);
        let mut parts = tree::entries_but(&self.recent, state.side, is_replaced)?;
        for (name, id) in trees.into_iter().filter(|(_, id)| *id != Id::NONE) {
            parts.push(Entry { name: name.into(), mode: tree::TREE, id });
        }
        let tree = top.source_tree(batch)?;
        Ok(State { tree, side: batch.put(Kind::Tree, &tree::encode(parts))? })
    }

    fn edit_top(&self, batch: &Batch, top: &Top, edits: &BTreeMap<Name, Node>) -> Result<Top> {
        let mut edits: Vec<Edit> = edits.iter().map(|(path, &node)| Edit { path, node }).collect();
        // Part by part, so that all that is below a directory follows it at once.
        edits.sort_by(|a, b| key::parts(a.path).cmp(key::parts(b.path)));
        let (outside, inside): (Vec<Edit>, Vec<Edit>) = edits.into_iter().partition(|edit| key::is_outside(edit.path));
        let project = self.edit_below(batch, top.node(b""), 0, &inside)?.folder().unwrap_or_default();
        let outside = self.edit_below(batch, top.node(key::OUTSIDE), 0, &outside)?.folder().unwrap_or_default();
        Ok(Top { meta: top.meta.clone(), project, outside: outside.side })
    }

    /// Applies sorted edits to a directory, whose own path is the first `depth` parts of each of theirs.
    fn edit_below(&self, batch: &Batch, node: Node, depth: usize, edits: &[Edit]) -> Result<Node> {
        let Some(folder) = node.folder() else { return Ok(node) };
        let mut changed = BTreeMap::new();
        for group in edits.chunk_by(|a, b| a.part(depth) == b.part(depth)) {
            let first = &group[0];
            let Some(name) = first.part(depth) else { continue };
            let replaces_the_child = first.part(depth + 1).is_none();
            if replaces_the_child {
                changed.insert(name, self.edit_below(batch, first.node, depth + 1, &group[1..])?);
                continue;
            }
            let child = self.below(node, name)?;
            if child.is_dir() {
                changed.insert(name, self.edit_below(batch, child, depth + 1, group)?);
            }
        }
        if changed.is_empty() {
            return Ok(node);
        }
        Ok(Node { body: Body::Dir(tree::amend(batch, &self.recent, folder, &changed)?), ..node })
    }
}
