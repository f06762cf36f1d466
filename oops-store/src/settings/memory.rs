//! The store's memory of a project's own settings, which would otherwise go with its `.git`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Store, git::Repository, sys};

const FILE: &str = "settings.json";

/// The values of some `oops.*` keys, which are in lower case.
pub(super) type Values = BTreeMap<String, Vec<String>>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Memory {
    /// Tells the repository from one that is made in its place.
    repository: Option<String>,
    /// What that repository sets.
    own: Values,
    /// What earlier ones set, and this one has not.
    pub inherited: Values,
}

/// What tells a repository from one that is made in its place. The new directory often gets the same inode, and not
/// every file system knows when it was made. So the time of `description`, which only `git init` writes, is a part of
/// it.
pub(super) fn identity(repository: &Repository) -> Option<String> {
    let inode = sys::stat_path(&repository.common).ok()?.stamp.inode;
    let made = repository.common.metadata().and_then(|meta| meta.created()).ok();
    let made = made.and_then(|time| jiff::Timestamp::try_from(time).ok()).unwrap_or_default();
    let described = sys::stat_path(&repository.common.join("description")).map_or(0, |stat| stat.stamp.mtime);
    Some(format!("{inode} {made} {described}"))
}

impl Memory {
    pub fn read(store: &Store) -> Memory {
        sys::read_small(&store.file(FILE)).and_then(|text| serde_json::from_slice(&text).ok()).unwrap_or_default()
    }

    pub fn write(&self, store: &Store) -> std::io::Result<()> {
        store.publish(&store.file(FILE), oops_common::jsonl::line(self).as_bytes())
    }

    /// What to remember now that a repository, or none, sets `own`.
    pub fn updated(&self, repository: Option<String>, own: Values) -> Memory {
        let mut inherited = self.inherited.clone();
        if repository != self.repository {
            inherited.extend(self.own.clone());
        }
        inherited.retain(|key, _| !own.contains_key(key));
        if own.is_empty() && inherited.is_empty() {
            return Memory::default();
        }
        Memory { repository, own, inherited }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_setting_outlives_its_repository_until_another_sets_it() {
        let never = Values::from([("oops.secrets".into(), vec!["never".into()])]);
        let step = |memory: &Memory, repository: Option<&str>, own: &Values| {
            memory.updated(repository.map(String::from), own.clone())
        };
        let set = step(&Memory::default(), Some("a"), &never);
        assert_eq!(step(&set, Some("a"), &Values::new()), Memory::default());

        let gone = step(&set, None, &Values::new());
        let replaced = step(&gone, Some("b"), &Values::new());
        assert_eq!([&gone.inherited, &replaced.inherited], [&never; 2]);
        assert!(step(&replaced, Some("b"), &never).inherited.is_empty());
    }
}
