//! The paths that a scan has been asked for by name, as a tree that the walk follows.

use std::collections::BTreeMap;

use oops_common::name::Name;
use oops_store::key;

use crate::policy::Naming;

/// What is asked for at and below one path.
#[derive(Debug, Default)]
pub struct Marks {
    /// How this path itself is asked for.
    pub naming: Naming,
    /// The strongest way in which it, or any path below it, is asked for.
    pub strongest: Naming,
    /// It is a repository that the project's `.git` points to.
    pub git: bool,
    pub below: BTreeMap<Name, Marks>,
}

impl Marks {
    /// Marks a key, in the marks of the project's root or of `/`. Gives the marks at that key.
    pub fn add(&mut self, key: &[u8], naming: Naming) -> &mut Marks {
        let mut marks = self;
        for part in key::parts(key).take(oops_store::state::MAX_DEPTH + 1) {
            marks.strongest = marks.strongest.max(naming);
            marks = marks.below.entry(part.into()).or_default();
        }
        marks.naming = marks.naming.max(naming);
        marks.strongest = marks.strongest.max(naming);
        marks
    }
}
