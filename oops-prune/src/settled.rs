//! `pruned.json`: what the last prune left, so that the next can tell at a glance that there is nothing to do.

use std::hash::BuildHasher;

use jiff::Timestamp;
use oops_common::{Result, jsonl};
use oops_store::{
    Store,
    log::{Entry, Log},
    sys,
};
use serde::{Deserialize, Serialize};

use crate::{retain::Policy, tally::Tally};

const FILE: &str = "pruned.json";

#[derive(Serialize, Deserialize)]
pub struct Settled {
    /// Changes with any write to the store.
    #[serde(rename = "print")]
    fingerprint: u64,
    policy: Policy,
    /// The oldest snapshot that stays for its age.
    oldest_recent: Option<Timestamp>,
    /// When the watcher's snapshots were thinned, if there are any.
    #[serde(default)]
    thinned: Option<Timestamp>,
    /// How many snapshots were left.
    pub kept: usize,
    /// What the store took on disk.
    pub bytes: u64,
}

impl Settled {
    /// What the last prune left, if a prune by this policy would leave just the same now.
    pub fn if_current(store: &Store, policy: Policy, now: Timestamp) -> Option<Settled> {
        let last: Settled = serde_json::from_slice(&sys::read_small(&store.file(FILE))?).ok()?;
        let is_current = last.fingerprint == fingerprint(store)
            && last.policy == policy
            && last.oldest_recent.is_none_or(|time| policy.is_recent(time, now))
            && last.thinned.is_none_or(|time| now.duration_since(time).as_hours() == 0);
        is_current.then_some(last)
    }

    /// Notes that a prune has `left` these snapshots, unless another has come meanwhile, which it has not considered.
    pub fn note(tally: &Tally, left: &[Entry], policy: Policy, now: Timestamp) -> Result<()> {
        let store = &tally.store;
        // This comes before the look at the log, so that any snapshot after that look spoils the fingerprint.
        let fingerprint = fingerprint(store);
        if Log::tail_until(store, 0, |_| true)?.entries.last() != left.last() {
            return Ok(());
        }
        let oldest_recent = left.iter().map(|entry| entry.time).filter(|time| policy.is_recent(*time, now)).min();
        let thinned = left.iter().any(Entry::is_interim).then_some(now);
        let settled = Settled { fingerprint, policy, oldest_recent, thinned, kept: tally.kept, bytes: tally.after };
        let _ = std::fs::write(store.file(FILE), jsonl::line(&settled));
        Ok(())
    }
}

fn fingerprint(store: &Store) -> u64 {
    let paths = [
        store.file("log.jsonl"),
        store.dir.join("packed-refs"),
        store.cache_path(),
        store.temp_dir(),
        store.dir.join("objects"),
        store.dir.join("objects/pack"),
    ];
    let stamps = paths.map(|path| sys::stat_path(&path).ok().map(|stat| stat.stamp));
    foldhash::quality::FixedState::default().hash_one(stamps)
}
