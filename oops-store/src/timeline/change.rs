//! Which differences between two snapshots count as changes, and what a run of them adds up to.

use std::collections::{BTreeMap, HashSet};

use oops_common::{name::Name, record::Counts};

use super::bridge;
use crate::{Class, Node, Reason, classes, key, state::Delta};

/// A change to one path, between two positions in the log.
#[derive(Clone, Debug, PartialEq)]
pub struct Segment {
    /// The path's key.
    pub path: Name,
    /// What it was.
    pub before: Node,
    /// What it became.
    pub after: Node,
    /// The snapshot before.
    pub from: usize,
    /// The snapshot after.
    pub to: usize,
    /// It is source, or was named, so it is put back exactly. Otherwise it is local data that went missing.
    pub exact: bool,
}

/// Whether both sides are known, and a user would see a difference. In git state, only a loss is one.
pub fn is_real(Delta { before, after, .. }: &Delta) -> bool {
    let in_git = before.is(Class::Git) || after.is(Class::Git);
    before.reason().or(after.reason()).is_none() && !before.matches(after) && (!in_git || after.is_absent())
}

/// Whether it is a `.git` that is there before and after, with other content.
pub fn is_within_git(delta: &Delta) -> bool {
    delta.before.is(Class::Git) && delta.after.is(Class::Git)
}

/// Whether either side is source.
pub fn is_source(delta: &Delta) -> bool {
    delta.before.is(Class::Source) || delta.after.is(Class::Source)
}

/// Whether a path was saved, and then could not be. That means it has changed, since an unchanged file is not read
/// again.
pub(crate) fn became_unsaved(delta: &Delta) -> bool {
    let is_unsaved = delta.after.reason().is_some_and(is_mishap) || delta.after.is_pruned();
    delta.before.is_saved() && !delta.before.is(Class::Git) && is_unsaved
}

/// Whether a path is left out for a reason that is nobody's choice.
pub(crate) fn is_mishap(reason: Reason) -> bool {
    reason == Reason::TooLarge || bridge::is_temporary(reason)
}

/// Whether a user would see a difference, though perhaps not which.
pub(crate) fn differs(delta: &Delta) -> bool {
    is_real(delta) || became_unsaved(delta)
}

/// Whether a difference is a change whoever made it, named or not.
pub(crate) fn is_change(delta: &Delta) -> bool {
    let is_kept_exactly = delta.after.is_absent() || delta.before.is(Class::Secret);
    differs(delta) && (is_source(delta) || is_kept_exactly && !key::is_outside(&delta.path))
}

/// Whether a path is local data that only a call's naming it has had saved.
pub fn is_generated(segment: &Segment) -> bool {
    let is_local = segment.before.is(Class::Local) || segment.after.is(Class::Local);
    is_local && !key::is_outside(&segment.path) && classes::looks_generated(&segment.path)
}

/// Whether a chain only made a log or a build product, and something else has written to that since. The file then does
/// not count as the chain's work.
pub fn is_outgrown(chain: &[Segment], now: Node) -> bool {
    let (Some(first), Some(last)) = (chain.first(), chain.last()) else { return false };
    first.before.is_absent() && is_generated(first) && now.is_saved() && !now.matches(&last.after)
}

/// Each path's segments, oldest first, with those joined that follow on from each other or overlap.
pub fn chains(mut segments: Vec<Segment>) -> BTreeMap<Name, Vec<Segment>> {
    segments.sort_by_key(|segment| (segment.from, segment.to));
    let mut chains: BTreeMap<Name, Vec<Segment>> = BTreeMap::new();
    for segment in segments {
        let chain = chains.entry(segment.path.clone()).or_default();
        match chain.last_mut() {
            Some(last) if segment.to <= last.to => last.exact |= segment.exact,
            Some(last) if segment.from < last.to || last.after.matches(&segment.before) => {
                last.after = segment.after;
                last.to = segment.to;
                last.exact |= segment.exact;
            }
            _ => chain.push(segment),
        }
    }
    chains
}

/// What some segments add up to, sorted by path.
pub fn net(segments: Vec<Segment>) -> Vec<Delta> {
    let ends = |(path, chain): (Name, Vec<Segment>)| {
        Some(Delta { path, before: chain.first()?.before, after: chain.last()?.after })
    };
    let mut changes: Vec<Delta> = chains(segments).into_iter().filter_map(ends).collect();
    changes.retain(|change| !change.before.matches(&change.after));
    without_implied_dirs(changes)
}

/// Drops each directory that came or went with something in it.
pub fn without_implied_dirs(changes: Vec<Delta>) -> Vec<Delta> {
    let parents: HashSet<&[u8]> =
        changes.iter().filter_map(|change| key::split(&change.path)).map(|(dir, _)| dir).collect();
    let implied =
        |change: &Delta| (change.before.is_absent() || change.after.is_absent()) && parents.contains(&change.path[..]);
    let are_implied: Vec<bool> = changes.iter().map(implied).collect();
    changes.into_iter().zip(are_implied).filter(|(_, is_implied)| !is_implied).map(|(change, _)| change).collect()
}

/// A change's letter: `A`, `M` or `D`.
pub fn status(change: &Delta) -> char {
    if change.before.is_absent() {
        'A'
    } else if change.after.is_absent() {
        'D'
    } else {
        'M'
    }
}

/// How many changes there are of each kind.
pub fn counts(changes: &[Delta]) -> Counts {
    let count = |letter| changes.iter().filter(|change| status(change) == letter).count();
    Counts { added: count('A'), modified: count('M'), deleted: count('D') }
}
