//! Finding the files that are gone, each with the change that last removed it.

use std::collections::BTreeMap;

use foldhash::HashMap;
use oops_common::{
    Result,
    name::Name,
    record::{Fate, Match},
};
use oops_store::{Id, key, objects, state::Delta};

use crate::{
    found::{Found, Hit},
    project::Project,
    sweep::{self, Interval},
};

/// Whether a change removed a file, or something unsaved that no tool makes again.
fn is_removal(delta: &Delta) -> bool {
    let was_worth_having = delta.before.blob().is_some() || delta.before.reason().is_some_and(|it| !it.is_harmless());
    was_worth_having && (delta.after.is_absent() || delta.after.is_dir() && delta.before.blob().is_some())
}

/// The paths that came in an interval, by their content. All empty files are alike, so those are left out.
fn arrivals(interval: &Interval, empty: Id) -> HashMap<Id, &Name> {
    let new = interval.deltas.iter().filter(|delta| delta.before.is_absent());
    new.filter_map(|delta| Some((delta.after.blob().filter(|id| *id != empty)?, &delta.path))).collect()
}

pub fn search(project: &Project, keys: &[Name]) -> Result<Found> {
    let sweep = sweep::sweep(project);
    let empty = objects::hash(objects::Kind::Blob, b"")?;
    let mut last: BTreeMap<&Name, Hit> = BTreeMap::new();
    for interval in &sweep.intervals {
        let arrivals = arrivals(interval, empty);
        for delta in interval.deltas.iter().filter(|delta| is_removal(delta) && sweep::is_wanted(delta, keys)) {
            let new_path = delta.before.blob().and_then(|id| arrivals.get(&id));
            let fate = match new_path {
                Some(_) => Fate::Moved,
                None if delta.before.is_saved() => Fate::Deleted,
                None => Fate::Lost,
            };
            let mut found = Match::new(fate, &delta.path);
            found.text = new_path.map(|path| path.lossy());
            last.insert(&delta.path, Hit { at: interval.at, delta, matches: vec![found] });
        }
    }
    // The disk knows of paths that a snapshot of the present would not look at, too.
    let is_gone = |hit: &Hit| match key::to_path(&hit.delta.path, &project.store.root).symlink_metadata() {
        Ok(meta) => meta.is_dir() && hit.delta.before.blob().is_some(),
        Err(_) => true,
    };
    let mut hits: Vec<Hit> = last.into_values().filter(is_gone).collect();
    hits.sort_by_key(|hit| hit.at);
    Found::of(project, hits, sweep.trouble.clone())
}
