//! One list from a project's own timeline and from those of the projects around it.

use std::{collections::HashSet, path::Path};

use oops_common::{Result, name::Name};
use oops_store::{Store, key, linked};

use crate::{read, row::Shown, select::Query};

/// The rows of some stores that are about the project at `root`, newest first, and what to say beside them.
pub fn list(stores: &[Store], root: &Path, query: &Query, with_files: bool) -> Result<(Vec<Shown>, Vec<String>)> {
    let mut rows: Vec<Shown> = Vec::new();
    let mut remarks = Vec::new();
    let mut why_empty = None;
    for store in stores {
        let mut query = query.clone();
        if store.root != root {
            query.within = Some(key::of(root, &store.root));
            query.scope.only = query.scope.only.iter().map(|path| linked::translate(path, root, &store.root)).collect();
        }
        let listing = read::list(store, &query, with_files)?;
        rows.extend(listing.rows);
        remarks.extend(listing.remarks);
        why_empty = why_empty.or(listing.why_empty);
    }
    if stores.len() > 1 {
        // To each timeline, the turns of another are changes that no agent made.
        let changed = |row: &Shown| -> Vec<Name> {
            let its_root = row.record.snapshot.root().to_path();
            row.changed.iter().map(|path| linked::translate(path, &its_root, root)).collect()
        };
        let is_explained = |own: &Shown| {
            let snapshot = &own.record.snapshot;
            let is_meanwhile = |row: &&Shown| {
                let time = row.record.snapshot.time;
                !row.is_the_users
                    && row.record.snapshot.root != snapshot.root
                    && time >= snapshot.time
                    && own.end.is_none_or(|end| time <= end)
            };
            let explained: HashSet<Name> = rows.iter().filter(is_meanwhile).flat_map(changed).collect();
            own.is_the_users
                && !explained.is_empty()
                && changed(own).iter().all(|path| key::is_outside(path) || explained.contains(path))
        };
        let mut is_hidden = rows.iter().map(is_explained).collect::<Vec<_>>().into_iter();
        rows.retain(|_| is_hidden.next() == Some(false));
        rows.sort_by_key(|row| std::cmp::Reverse(row.record.snapshot.time));
        rows.truncate(query.limit);
    }
    if rows.is_empty() {
        remarks.extend(why_empty);
    }
    Ok((rows, remarks))
}
