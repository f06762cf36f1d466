//! The files of a git directory, on the disk or in a snapshot.

use std::path::PathBuf;

use oops_common::name::{self, Name};

use crate::{Node, key, state::Reader, sys};

/// The files of a git directory.
pub trait Files {
    /// A file's content.
    fn read(&self, path: &[u8]) -> Option<Vec<u8>>;
    /// A directory's names. A file has none.
    fn list(&self, path: &[u8]) -> Vec<Name>;
}

impl Files for PathBuf {
    fn read(&self, path: &[u8]) -> Option<Vec<u8>> {
        sys::read_small(&self.join(name::to_path(path)))
    }

    fn list(&self, path: &[u8]) -> Vec<Name> {
        let dir = sys::Dir::open(self).and_then(|top| key::parts(path).try_fold(top, |dir, part| dir.open_dir(part)));
        dir.and_then(|dir| dir.names(usize::MAX)).unwrap_or_default()
    }
}

/// A git directory that a snapshot has as this node.
impl Files for (&Reader<'_>, Node) {
    fn read(&self, path: &[u8]) -> Option<Vec<u8>> {
        let (reader, git_dir) = *self;
        reader.objects.read(reader.below(git_dir, path).ok()?.blob()?).ok()
    }

    fn list(&self, path: &[u8]) -> Vec<Name> {
        let (reader, git_dir) = *self;
        let listing = reader.below(git_dir, path).and_then(|node| reader.list(&node)).unwrap_or_default();
        listing.iter().map(|(name, _)| name.clone()).collect()
    }
}
