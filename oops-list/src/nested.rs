//! One list from a project's own timeline and from those of the projects around it.

use std::{cmp::Reverse, collections::HashSet, path::Path};

use oops_common::{Result, name::Name};
use oops_store::{Store, key, linked};

use crate::{
    query::Query,
    read::{self, Listing},
    row::Shown,
};

/// The rows of some stores that are about the project at `root`.
pub fn list(stores: &[Store], root: &Path, query: &Query) -> Result<Listing> {
    let mut all = Listing::default();
    for store in stores {
        let mut query = query.clone();
        if store.root != root {
            query.within = Some(key::of(root, &store.root));
            query.scope.only = query.scope.only.iter().map(|path| linked::translate(path, root, &store.root)).collect();
        }
        let listing = read::list(store, &query)?;
        all.rows.extend(listing.rows);
        all.remarks.extend(listing.remarks);
        all.why_empty = all.why_empty.or(listing.why_empty);
    }
    if stores.len() > 1 {
        all.rows = without_echoes(all.rows, root);
        all.rows.sort_by_key(|row| Reverse(row.record.snapshot.time));
        all.rows.truncate(query.limit);
    }
    Ok(all)
}

/// A turn in one timeline shows up in another as changes of the user's. This drops those second rows.
fn without_echoes(rows: Vec<Shown>, root: &Path) -> Vec<Shown> {
    let are_echoes: Vec<bool> = rows.iter().map(|row| is_echo(row, &rows, root)).collect();
    rows.into_iter().zip(are_echoes).filter(|(_, is_echo)| !is_echo).map(|(row, _)| row).collect()
}

/// Whether a row is the user's, and agents' rows of other timelines, begun during it, account for all its changes.
fn is_echo(row: &Shown, all: &[Shown], root: &Path) -> bool {
    if !row.is_the_users {
        return false;
    }
    let snapshot = &row.record.snapshot;
    let mut by_agents = HashSet::new();
    for other in all {
        let time = other.record.snapshot.time;
        let is_meanwhile = time >= snapshot.time && row.end.is_none_or(|end| time <= end);
        if is_meanwhile && !other.is_the_users && other.record.snapshot.root != snapshot.root {
            by_agents.extend(changed_keys(other, root));
        }
    }
    !by_agents.is_empty()
        && changed_keys(row, root).iter().all(|path| key::is_outside(path) || by_agents.contains(path))
}

/// What a row changed, as keys of the project at `root`.
fn changed_keys(row: &Shown, root: &Path) -> Vec<Name> {
    let its_root = row.record.snapshot.root().to_path();
    row.changed.iter().map(|path| linked::translate(path, &its_root, root)).collect()
}
