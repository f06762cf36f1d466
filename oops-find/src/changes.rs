//! Collecting every change of a timeline, on all processors.

use std::{num::NonZero, ops::Range, thread};

use oops_common::{Error, Result, name::Name};
use oops_store::{
    Class,
    gate::Gate,
    key,
    state::{Delta, Reader},
};
use rayon::prelude::*;

use crate::project::Project;

/// A thread gets at least so many snapshots. Each builds a `History` of its own, which is not worth it for fewer.
const SMALLEST_SHARE: usize = 256;

/// What differs between the snapshot at a position and the next.
#[derive(Debug)]
pub struct Interval {
    pub at: usize,
    pub deltas: Vec<Delta>,
}

/// Every change that there is, oldest first.
pub struct Changes<'a> {
    pub intervals: Vec<Interval>,
    /// It knows every secret that was seen on the way, at any path.
    pub gate: Gate<'a>,
    /// The last error on the way. It is reported beside the answer: one damaged snapshot must not hide the others.
    pub trouble: Option<Error>,
}

/// Cuts a range into a piece for each processor.
fn shares(range: Range<usize>) -> Vec<Range<usize>> {
    let threads = thread::available_parallelism().map_or(1, NonZero::get);
    let length = range.len().div_ceil(threads).max(SMALLEST_SHARE);
    range.clone().step_by(length).map(|start| start..range.end.min(start + length)).collect()
}

pub fn all(project: &Project) -> Changes<'_> {
    let one_share = |share: Range<usize>| -> Vec<Result<Interval>> {
        let reader = Reader::new(&project.objects);
        let history = project.history(&reader);
        share.map(|at| Ok(Interval { at, deltas: history.differences_after(at)? })).collect()
    };
    let results: Vec<Vec<Result<Interval>>> = shares(0..project.now()).into_par_iter().map(one_share).collect();
    let gate = Gate::for_log(&Reader::new(&project.objects), &project.log.entries);
    let mut changes = Changes { intervals: Vec::new(), gate, trouble: None };
    for result in results.into_iter().flatten() {
        match result {
            Ok(interval) if interval.deltas.is_empty() => {}
            Ok(interval) => changes.intervals.push(interval),
            Err(error) => changes.trouble = Some(error),
        }
    }
    for delta in changes.intervals.iter().flat_map(|interval| &interval.deltas) {
        changes.gate.learn(&delta.path, &delta.before);
        changes.gate.learn(&delta.path, &delta.after);
    }
    changes
}

/// Whether a change is at one of the keys, if there are any, and not in git's own state.
pub fn is_wanted(delta: &Delta, keys: &[Name]) -> bool {
    let is_in_git = delta.before.is(Class::Git) || delta.after.is(Class::Git);
    !is_in_git && (keys.is_empty() || key::within_any(&delta.path, keys))
}
