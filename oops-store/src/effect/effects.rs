//! An effect on a path, and a collection of them.

use std::collections::BTreeMap;

use oops_common::name::Name;

use super::kind::Kind;
use crate::{
    Class,
    state::Delta,
    timeline::{Segment, change},
};

/// One thing that a span did to a path.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Effect {
    /// What kind it is.
    pub kind: Kind,
    /// The position of the span.
    pub span: usize,
    /// The path, before and after.
    pub segment: Segment,
}

impl Effect {
    /// Whether a plain undo may have to leave it for `--ignored`. Missing local data counts too, since it stays missing
    /// if a program has written to its directory since.
    pub fn is_to_data(&self) -> bool {
        let is_loose = !self.segment.exact || change::is_generated(&self.segment);
        Kind::DATA.contains(&self.kind) || is_loose && self.segment.before.is(Class::Local)
    }
}

/// What some spans did to paths.
#[derive(Clone, Debug, Default)]
pub struct Effects(pub(super) Vec<Effect>);

impl Effects {
    /// Each of them.
    pub fn iter(&self) -> impl Iterator<Item = &Effect> {
        self.0.iter()
    }

    fn segments(&self, kinds: &[Kind]) -> Vec<Segment> {
        self.iter().filter(|effect| kinds.contains(&effect.kind)).map(|effect| effect.segment.clone()).collect()
    }

    /// Those of some kinds, by path, oldest first.
    pub fn chains(&self, kinds: &[Kind]) -> BTreeMap<Name, Vec<Segment>> {
        change::chains(self.segments(kinds))
    }

    /// What those of some kinds add up to, sorted by path.
    pub fn net(&self, kinds: &[Kind]) -> Vec<Delta> {
        change::net(self.segments(kinds))
    }

    /// Only those that pass a test.
    pub fn keeping(mut self, keep: impl FnMut(&Effect) -> bool) -> Effects {
        self.0.retain(keep);
        self
    }
}
