//! Comparing two snapshots.

use std::rc::Rc;

use oops_common::{Result, name::Name};

use super::{
    reader::{Reader, check_depth},
    top::State,
};
use crate::{Class, Node, key, tree};

/// A path that is not the same in two states.
#[derive(Clone, Debug, PartialEq)]
pub struct Delta {
    /// Its key.
    pub path: Name,
    /// In the first.
    pub before: Node,
    /// In the second.
    pub after: Node,
}

impl Reader<'_> {
    /// Whether two states are sure to say the same of a key. This is far quicker than to look it up in both.
    pub fn agree_on(&self, [one, other]: [State; 2], key: &[u8]) -> Result<bool> {
        if one == other {
            return Ok(true);
        }
        if one.side != other.side {
            return Ok(false);
        }
        let mut in_one = one.tree;
        let mut in_other = other.tree;
        for part in key::parts(key) {
            if in_one == in_other {
                break;
            }
            let one = tree::find_entry(&self.recent, in_one, part)?;
            let other = tree::find_entry(&self.recent, in_other, part)?;
            let (Some((one_mode, one_id)), Some((other_mode, other_id))) = (one, other) else { return Ok(false) };
            if one_mode != other_mode || (one_mode != tree::TREE && one_id != other_id) {
                return Ok(false);
            }
            in_one = one_id;
            in_other = other_id;
        }
        Ok(in_one == in_other)
    }

    /// Every path that differs, parents first. A git directory counts as one path, and so does a
    /// directory that one side did not save.
    pub fn diff(&self, before: State, after: State) -> Result<Vec<Delta>> {
        let mut deltas = Vec::new();
        if before != after {
            let before = self.top(before)?;
            let after = self.top(after)?;
            for top in [b"", key::OUTSIDE] {
                self.diff_below(top, &before.node(top), &after.node(top), &mut deltas)?;
            }
        }
        Ok(deltas)
    }

    /// Adds what differs below two nodes to `deltas`.
    pub fn diff_below(&self, path: &[u8], before: &Node, after: &Node, deltas: &mut Vec<Delta>) -> Result<()> {
        if before.folder() == after.folder() || before.reason().is_some() || after.reason().is_some() {
            return Ok(());
        }
        check_depth(path)?;
        let in_git = before.is(Class::Git) || after.is(Class::Git);
        let [old, new] = match before.folder().zip(after.folder()) {
            Some((old, new)) if old.side == new.side => tree::read_differing(&self.recent, [old, new])?.map(Rc::new),
            _ => [self.list(before)?, self.list(after)?],
        };
        let mut old = old.iter().peekable();
        let mut new = new.iter().peekable();
        // Both are sorted, so each round takes the first name that either has left.
        while let Some(name) = [old.peek(), new.peek()].into_iter().flatten().map(|&(name, _)| name).min() {
            let before = old.next_if(|(other, _)| other == name).map_or(before.unlisted(), |(_, node)| *node);
            let after = new.next_if(|(other, _)| other == name).map_or(after.unlisted(), |(_, node)| *node);
            if before == after {
                continue;
            }
            let path = key::join(path, name);
            // A git directory counts as one path, unless the comparison began inside it.
            let is_git_dir = !in_git && (before.is(Class::Git) || after.is(Class::Git));
            if is_git_dir || !(before.is_dir() && before.matches(&after)) {
                deltas.push(Delta { path: path.clone(), before, after });
            }
            if !is_git_dir {
                self.diff_below(&path, &before, &after, deltas)?;
            }
        }
        Ok(())
    }

    /// Adds what differs at and below a path to `deltas`.
    pub(crate) fn diff_at(&self, path: &Name, before: Node, after: Node, deltas: &mut Vec<Delta>) -> Result<()> {
        let is_git = before.is(Class::Git) || after.is(Class::Git);
        if before != after && (is_git || !(before.is_dir() && before.matches(&after))) {
            deltas.push(Delta { path: path.clone(), before, after });
        }
        if is_git { Ok(()) } else { self.diff_below(path, &before, &after, deltas) }
    }
}
