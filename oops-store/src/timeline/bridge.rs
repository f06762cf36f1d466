//! Comparing two snapshots when the second could not save a path that had changed, or has lost it to a prune.
//!
//! "Not saved" must not pass for "did not change". A later snapshot usually has the path, so that stands in.

use oops_common::Result;

use crate::{
    Reason,
    state::{Delta, Reader, State},
};

/// Whether a snapshot leaves a path out for this reason only because of the moment at which it was taken.
pub(super) fn is_temporary(reason: Reason) -> bool {
    matches!(reason, Reason::Deadline | Reason::Unstable | Reason::LowDisk | Reason::Unreadable)
}

/// Replaces each of the `deltas` whose second side was skipped for a temporary reason, or pruned. The first of the
/// `later` states that has the path stands in for that side.
pub(super) fn fill_gaps(
    reader: &Reader,
    deltas: Vec<Delta>,
    later: impl Iterator<Item = Result<State>>,
) -> Result<Vec<Delta>> {
    let is_gap = |Delta { before, after, .. }: &Delta| {
        before.reason().is_none() && (after.reason().is_some_and(is_temporary) || after.is_pruned())
    };
    let (mut gaps, mut known): (Vec<Delta>, Vec<Delta>) = deltas.into_iter().partition(is_gap);
    if gaps.is_empty() {
        return Ok(known);
    }
    for state in later {
        let top = reader.top(state?)?;
        let mut found = Vec::new();
        for gap in std::mem::take(&mut gaps) {
            let after = reader.lookup(&top, &gap.path)?;
            if after.reason().is_some() {
                gaps.push(gap);
            } else {
                reader.diff_at(&gap.path, gap.before, after, &mut found)?;
            }
        }
        for delta in found {
            if is_gap(&delta) { gaps.push(delta) } else { known.push(delta) }
        }
        if gaps.is_empty() {
            break;
        }
    }
    known.extend(gaps);
    known.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(known)
}
