//! The paths that a scan has been asked for by name, as a tree that the walk follows.

use std::collections::BTreeMap;

use oops_common::name::Name;
use oops_store::key;

use crate::policy::Naming;

/// What is asked for at and below one path.
#[derive(Debug, Default)]
pub struct Marks {
    /// For this path.
    pub want: Naming,
    /// The strongest for it or any path below.
    pub strongest: Naming,
    /// It is a repository that the project's `.git` points to.
    pub git: bool,
    pub below: BTreeMap<Name, Marks>,
}

impl Marks {
    /// Marks the path that a key has below its top.
    pub fn add(&mut self, key: &[u8], want: Naming) -> &mut Marks {
        let marks = key::parts(key).take(oops_store::state::MAX_DEPTH + 1).fold(self, |marks, part| {
            marks.strongest = marks.strongest.max(want);
            marks.below.entry(part.into()).or_default()
        });
        (marks.want, marks.strongest) = (marks.want.max(want), marks.strongest.max(want));
        marks
    }
}
