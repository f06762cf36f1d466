//! The hash by which a scan tells whether something is as the last scan saw it.

use std::hash::{BuildHasher, Hash};

/// A hash that is the same in every process.
pub fn fingerprint(value: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}
