//! Refs and the stash, in either of git's two formats.

use std::collections::BTreeMap;

use gix::bstr::ByteSlice;
use oops_common::name::Name;

use super::{
    files::Files,
    reftable,
    target::{Stash, Target, object_id},
};
use crate::key;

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
        // Refs can point to each other in a circle, so only a few are followed.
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
            line.split_once_str(" ").and_then(|(id, name)| Some((name.into(), Target::Object(object_id(id)?))))
        };
        self.common.read(b"packed-refs").unwrap_or_default().lines().filter_map(entry).collect()
    }

    /// Every ref under `refs/` that points straight to an object.
    pub fn all(&self) -> BTreeMap<Name, String> {
        let mut refs = self.packed();
        let mut pending = vec![Name::from("refs")];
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
            Some(Stash { id: object_id(fields.split_str(" ").nth(1)?)?, message: message.into() })
        };
        self.common.read(b"logs/refs/stash").unwrap_or_default().lines().filter_map(entry).collect()
    }
}
