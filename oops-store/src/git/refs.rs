//! Refs and the stash, in either of git's two formats.

use std::{collections::BTreeMap, path::PathBuf};

use gix::bstr::ByteSlice;
use oops_common::name::{self, Name};

use super::reftable;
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

impl Files for (&Reader<'_>, Node) {
    fn read(&self, path: &[u8]) -> Option<Vec<u8>> {
        self.0.objects.read(self.0.below(self.1, path).ok()?.blob()?).ok()
    }

    fn list(&self, path: &[u8]) -> Vec<Name> {
        let listing = self.0.below(self.1, path).and_then(|node| self.0.list(&node)).unwrap_or_default();
        listing.iter().map(|(name, _)| name.clone()).collect()
    }
}

/// What a ref points to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    /// An object, by its ID in hexadecimal.
    Object(String),
    /// Another ref.
    Ref(Name),
}

impl Target {
    fn parse(text: &[u8]) -> Option<Target> {
        match text.trim_ascii().strip_prefix(b"ref:") {
            Some(name) => Some(Target::Ref(name.trim_ascii().into())),
            None => object(text.trim_ascii()).map(Target::Object),
        }
    }
}

fn object(hex: &[u8]) -> Option<String> {
    gix::ObjectId::from_hex(hex).ok().map(|id| id.to_string())
}

/// An entry of `git stash list`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stash {
    /// Its commit.
    pub id: String,
    /// Its label.
    pub message: Name,
}

/// The refs of one working tree.
#[derive(Debug)]
pub struct Refs<F> {
    /// The directory with its HEAD.
    pub own: F,
    /// The directory with the shared refs.
    pub common: F,
}

impl<F: Files> Refs<F> {
    /// What HEAD points to.
    pub fn head(&self) -> Option<Target> {
        self.own_ref(b"HEAD")
    }

    /// What a ref of the working tree's own points to, such as `REVERT_HEAD`.
    pub(crate) fn own_ref(&self, name: &[u8]) -> Option<Target> {
        match reftable::read(&self.own) {
            Some(mut table) => table.refs.remove(name),
            None => Target::parse(&self.own.read(name)?),
        }
    }

    /// The commit that is checked out, if there is one yet.
    pub fn head_commit(&self) -> Option<String> {
        let follow = |target: &Target| match target {
            Target::Ref(name) if key::parts(name).all(key::is_plain) && name.starts_with(b"refs/") => {
                self.common.read(name).and_then(|text| Target::parse(&text)).or_else(|| self.packed().remove(name))
            }
            _ => None,
        };
        match std::iter::successors(self.head(), follow).take(6).last()? {
            Target::Object(id) => Some(id),
            Target::Ref(_) => None,
        }
    }

    /// The refs that have no file of their own.
    fn packed(&self) -> BTreeMap<Name, Target> {
        if let Some(table) = reftable::read(&self.common) {
            return table.refs;
        }
        let entry = |line: &[u8]| {
            line.split_once_str(" ").and_then(|(id, name)| Some((name.into(), Target::Object(object(id)?))))
        };
        self.common.read(b"packed-refs").unwrap_or_default().lines().filter_map(entry).collect()
    }

    /// Every ref under `refs/` that points straight to an object.
    pub fn all(&self) -> BTreeMap<Name, String> {
        let (mut refs, mut pending) = (self.packed(), vec![Name::from("refs")]);
        while let Some(path) = pending.pop() {
            match self.common.read(&path) {
                Some(_) if path.ends_with(b".lock") => {}
                Some(text) => refs.extend(Target::parse(&text).map(|target| (path, target))),
                None => pending.extend(self.common.list(&path).iter().map(|name| key::join(&path, name))),
            }
        }
        let direct = |(name, target): (Name, Target)| match target {
            Target::Object(id) if name.starts_with(b"refs/") => Some((name, id)),
            _ => None,
        };
        refs.into_iter().filter_map(direct).collect()
    }

    /// The stash, oldest first.
    pub fn stash(&self) -> Vec<Stash> {
        if let Some(table) = reftable::read(&self.common) {
            return table.stash.into_values().collect();
        }
        let entry = |line: &[u8]| {
            let (fields, message) = line.split_once_str("\t").unwrap_or((line, b""));
            Some(Stash { id: object(fields.split_str(" ").nth(1)?)?, message: message.into() })
        };
        self.common.read(b"logs/refs/stash").unwrap_or_default().lines().filter_map(entry).collect()
    }
}
