//! Bringing a directory back where the disk ignores case, and another spelling of its name is in the way.
//!
//! After `mv src SRC`, a restore empties `SRC` of all that it knows. If an ignored file stays there, `src` cannot be made. So
//! `SRC` gets the old name back, and the restored files join what is in it. Nothing there is replaced.

use std::{io, path::Path};

use oops_common::{name::Name, spelling::fold};
use oops_store::{
    key,
    sys::{Dir, Kind},
};

use super::{check, stage::Piece};
use crate::plan::Plan;

/// The entry that the file system takes `name` for, if that is spelled otherwise. A `.git` is nobody's twin: a snapshot
/// from another disk could have a `.GIT/hooks`.
pub fn find(dir: &Dir, name: &[u8]) -> Option<Name> {
    let folded = fold(name);
    if folded == b".git" || dir.stat(name).is_err() {
        return None;
    }
    let mut alike = dir.names(usize::MAX).ok()?;
    alike.retain(|other| fold(other) == folded);
    alike.pop().filter(|other| alike.is_empty() && **other != *name)
}

/// Gives an entry the spelling `name`, if it has another.
pub fn respell(dir: &Dir, name: &[u8]) -> io::Result<()> {
    match find(dir, name) {
        Some(twin) => dir.replace(&twin, name),
        None => Ok(()),
    }
}

/// Whether two keys differ only in their spelling.
pub fn are_twins(one: &[u8], other: &[u8]) -> bool {
    key::parts(one).map(fold).eq(key::parts(other).map(fold))
}

/// Moves what has been staged for a new directory into the directory that has its name.
pub struct Join<'a> {
    root: &'a Path,
    plan: &'a Plan,
    /// What is in its place, with all that it holds.
    pub placed: Vec<&'a Piece>,
    /// What is not, because something else has its name.
    pub blocked: Vec<&'a Name>,
}

impl<'a> Join<'a> {
    pub fn new(root: &'a Path, plan: &'a Plan) -> Join<'a> {
        Join { root, plan, placed: Vec::new(), blocked: Vec::new() }
    }

    /// Joins a piece, which has been written as `staged`, to the directory of its name in `above`.
    pub fn directory(&mut self, piece: &'a Piece, staged: &Dir, above: &Dir) -> io::Result<()> {
        let name = key::base(&piece.path);
        if self.plan.actions[&piece.path].whole || fold(name) == b".git" {
            return Err(io::ErrorKind::AlreadyExists.into());
        }
        if above.stat(name)?.stamp.kind != Kind::Dir {
            return Err(io::ErrorKind::NotADirectory.into());
        }
        staged.set_mode(0o700)?;
        respell(above, name)?;
        let there = above.open_dir(name)?;
        for inner in &piece.inside {
            let name = key::base(&inner.path);
            if staged.move_new(name, &there, name).is_ok() || check::is_on_disk(self.root, &inner.path, &inner.node) {
                self.placed.push(inner);
            } else if staged.open_dir(name).and_then(|staged| self.directory(inner, &staged, &there)).is_err() {
                self.blocked.push(&inner.path);
            }
        }
        Ok(())
    }
}
