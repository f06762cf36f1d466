//! What a saved index stages, without the timestamps, which even `git status` changes.

use std::collections::BTreeMap;

use gix::{ObjectId, index};
use oops_common::name::Name;

use super::files::Files;

/// One version of a path in the index. A path in conflict has several.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Version {
    /// 0, or in a conflict 1 to 3.
    pub stage: u32,
    /// Git's mode.
    pub mode: u32,
    /// Its blob.
    pub id: ObjectId,
}

/// The content of an index.
#[derive(Clone, Debug, Default)]
pub struct Staged {
    paths: BTreeMap<Name, Vec<Version>>,
    /// The size that each path's file had when git last looked.
    sizes: BTreeMap<Name, u32>,
    /// The bytes of an index that cannot be read.
    unreadable: Option<Vec<u8>>,
    /// Some entry stands for a whole directory.
    sparse: bool,
}

impl PartialEq for Staged {
    fn eq(&self, other: &Staged) -> bool {
        self.paths == other.paths && self.unreadable == other.unreadable
    }
}

fn decode(bytes: &[u8], hash: gix::hash::Kind) -> Option<index::State> {
    let decoded = index::State::from_bytes(bytes, std::time::SystemTime::UNIX_EPOCH.into(), hash, Default::default());
    decoded.ok().map(|(state, _)| state)
}

fn entries(state: &index::State) -> Vec<(Name, index::Entry)> {
    state.entries().iter().map(|entry| (Name(entry.path(state).to_vec()), entry.clone())).collect()
}

/// The entries of an index. A split one has only its differences from a shared index.
fn all_entries(state: &index::State, git_dir: &impl Files) -> Option<Vec<(Name, index::Entry)>> {
    let Some(link) = state.link().filter(|link| !link.shared_index_checksum.is_null()) else {
        return Some(entries(state));
    };
    let shared = git_dir.read(format!("sharedindex.{}", link.shared_index_checksum).as_bytes())?;
    let mut all: Vec<_> = entries(&decode(&shared, state.object_hash())?).into_iter().map(Some).collect();
    let mut own = entries(state).into_iter();
    if let Some(bitmaps) = &link.bitmaps {
        bitmaps.replace.for_each_set_bit(|at| {
            // An entry that replaces another has no path of its own.
            let (_, replacement) = own.next()?;
            let (_, entry) = all.get_mut(at)?.as_mut()?;
            *entry = replacement;
            Some(())
        })?;
        bitmaps.delete.for_each_set_bit(|at| {
            all.get_mut(at)?.take()?;
            Some(())
        })?;
    }
    Some(all.into_iter().flatten().chain(own).collect())
}

impl Staged {
    /// Reads the index of a git directory. With none, nothing is staged.
    pub(crate) fn read(git_dir: &impl Files, hash: gix::hash::Kind) -> Staged {
        let Some(bytes) = git_dir.read(b"index") else { return Staged::default() };
        let Some(entries) = decode(&bytes, hash).and_then(|state| all_entries(&state, git_dir)) else {
            return Staged { unreadable: Some(bytes), ..Staged::default() };
        };
        let mut staged = Staged::default();
        for (path, entry) in entries {
            staged.sparse |= entry.mode.is_sparse();
            staged.sizes.insert(path.clone(), entry.stat.size);
            let version = Version { stage: entry.stage_raw(), mode: entry.mode.bits(), id: entry.id };
            staged.paths.entry(path).or_default().push(version);
        }
        staged
    }

    /// What is staged at a path.
    pub fn at(&self, path: &[u8]) -> &[Version] {
        self.paths.get(path).map_or(&[], Vec::as_slice)
    }

    /// Whether git has a file of this size at a path. Filters and line endings keep the IDs from being compared.
    pub(crate) fn has_file(&self, path: &[u8], size: u64) -> bool {
        self.sizes.get(path) == Some(&(size as u32))
    }

    /// The paths at which another index stages something else.
    pub fn differing<'a>(&'a self, other: &'a Staged) -> Vec<&'a Name> {
        let changed = self.paths.keys().filter(|path| self.at(path) != other.at(path));
        let added = other.paths.keys().filter(|path| !self.paths.contains_key(*path));
        let mut paths: Vec<&Name> = changed.chain(added).collect();
        paths.sort();
        paths
    }

    /// Takes the change from `before` to `after` out, path by path. Gives `None` if such a path has been staged anew.
    pub(crate) fn without_change(&self, before: &Staged, after: &Staged) -> Option<Staged> {
        if [self, before, after].iter().any(|staged| staged.sparse || staged.unreadable.is_some()) {
            return None;
        }
        let mut result = self.clone();
        for path in before.differing(after) {
            if self.at(path) != after.at(path) && self.at(path) != before.at(path) {
                return None;
            }
            match before.paths.get(path) {
                Some(versions) => result.paths.insert(path.clone(), versions.clone()),
                None => result.paths.remove(path),
            };
        }
        Some(result)
    }
}
