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
    changes::{self, Interval},
    found::{Found, Hit},
    project::Project,
};

/// Whether a change removed a file, or something that had not been saved and cannot be regenerated.
fn is_removal(delta: &Delta) -> bool {
    let was_worth_having = delta.before.blob().is_some() || delta.before.reason().is_some_and(|it| !it.is_harmless());
    was_worth_having && (delta.after.is_absent() || delta.after.is_dir() && delta.before.blob().is_some())
}

/// The files that were added in an interval, by their content. All empty files are alike, so those are left out.
fn added_files(interval: &Interval, empty: Id) -> HashMap<Id, &Name> {
    let mut added = HashMap::default();
    for delta in &interval.deltas {
        if delta.before.is_absent()
            && let Some(id) = delta.after.blob()
            && id != empty
        {
            added.insert(id, &delta.path);
        }
    }
    added
}

pub fn search(project: &Project, keys: &[Name]) -> Result<Found> {
    let all = changes::all(project);
    let empty = objects::hash(objects::Kind::Blob, b"")?;
    let mut last_removals: BTreeMap<&Name, Hit> = BTreeMap::new();
    for interval in &all.intervals {
        let added_files = added_files(interval, empty);
        for delta in interval.deltas.iter().filter(|delta| is_removal(delta) && changes::is_wanted(delta, keys)) {
            let new_path = delta.before.blob().and_then(|id| added_files.get(&id));
            let fate = match new_path {
                Some(_) => Fate::Moved,
                None if delta.before.is_saved() => Fate::Deleted,
                None => Fate::Lost,
            };
            let mut found = Match::new(fate, &delta.path);
            found.text = new_path.map(|path| path.lossy());
            last_removals.insert(&delta.path, Hit { at: interval.at, delta, matches: vec![found] });
        }
    }
    // The disk is asked, and not a snapshot of the present, because a snapshot does not look at every path.
    let is_gone = |hit: &Hit| match key::to_path(&hit.delta.path, &project.store.root).symlink_metadata() {
        Ok(meta) => meta.is_dir() && hit.delta.before.blob().is_some(),
        Err(_) => true,
    };
    let mut hits: Vec<Hit> = last_removals.into_values().filter(is_gone).collect();
    hits.sort_by_key(|hit| hit.at);
    Found::of(project, hits, all.trouble.clone())
}
