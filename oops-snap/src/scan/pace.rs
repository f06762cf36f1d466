//! Large files that keep changing. To save one takes about a second, so most snapshots leave it to the background.
//! These decisions do no I/O.

use std::time::{Duration, Instant};

use oops_common::name::Name;
use oops_store::key;

use super::watched::Reliance;

/// A smaller file is saved whenever it has changed.
pub const HEAVY: u64 = 8 << 20;

/// For how many seconds a change that no call made is remembered.
const MEMORY: u64 = 600;

/// What a scan does about large files that keep changing, and that nothing names.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Pace {
    /// It saves them.
    #[default]
    Thorough,
    /// It leaves them out.
    Quick,
    /// It follows a catch-up's slow scan, and reads no large file. One that has changed in that moment keeps changing.
    FollowUp,
}

/// Why a scan is made.
#[derive(Clone, Debug, Default)]
pub struct Occasion {
    pub pace: Pace,
    /// Since the last scan no call and no restore has run, so whatever has changed is some other program's doing.
    pub is_after_a_lull: bool,
    /// The keys that a call is about to change. Only for these may a database's writer be made to wait.
    pub at_stake: Vec<Name>,
    pub deadline: Option<Deadline>,
    /// The caller holds no write lock, and records nothing.
    pub only_looks: bool,
    pub reliance: Reliance,
}

/// The time that a hook has.
#[derive(Clone, Copy, Debug)]
pub struct Deadline {
    pub end: Instant,
    pub length: Duration,
}

/// The time for one file.
#[derive(Clone, Copy, Debug, Default)]
pub struct Allowance {
    /// When to give up on it.
    pub stop: Option<Instant>,
    /// When it should be saved, compressed or not.
    pub due: Option<Instant>,
}

impl Occasion {
    pub fn is_at_stake(&self, path: &[u8]) -> bool {
        key::within_any(path, &self.at_stake)
    }

    /// The time for a file. A large one that is begun before `stop` may go on past it, into the time that is kept for
    /// syncing, because it is synced as it is stored.
    ///
    /// A file that is at stake gets longer still, since this is the last chance to save it. It is open by then, and is
    /// finished even after the agent has had its answer. The hook that ends the call can wait that long.
    pub fn allowance(&self, path: &[u8], stop: Option<Instant>) -> Allowance {
        match self.deadline {
            Some(Deadline { end, length }) if stop.is_some_and(|stop| Instant::now() < stop) => {
                let due = end - length / 8;
                if self.is_at_stake(path) {
                    Allowance { stop: Some(end + length * 2 / 3), due: Some(due) }
                } else {
                    Allowance { stop: Some(due), due: None }
                }
            }
            _ => Allowance { stop, due: None },
        }
    }
}

/// When a file last changed with no call at work, as a dev server's database does. The stat cache keeps it as a memo.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Unrest {
    /// In seconds since 1970.
    time: u64,
    /// That was not the first time. A single change is more likely the user's.
    is_repeated: bool,
}

impl Unrest {
    pub fn from_memo(memo: u64) -> Unrest {
        Unrest { time: memo >> 1, is_repeated: memo & 1 == 1 }
    }

    pub fn memo(self) -> u64 {
        self.time << 1 | u64::from(self.is_repeated)
    }

    /// The unrest of a file that has changed while oops was saving it.
    pub fn certain(now: u64) -> Unrest {
        Unrest { time: now, is_repeated: true }
    }

    fn is_recent(self, now: u64) -> bool {
        self.time.abs_diff(now) < MEMORY
    }

    /// What is known once a scan has found the file changed.
    pub fn after_change(self, occasion: &Occasion, now: u64) -> Unrest {
        if occasion.pace == Pace::FollowUp {
            Unrest::certain(now)
        } else if occasion.is_after_a_lull {
            Unrest { time: now, is_repeated: self.is_recent(now) }
        } else {
            self
        }
    }

    /// Whether the file keeps changing.
    pub fn is_busy(self, now: u64) -> bool {
        self.is_repeated && self.is_recent(now)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_busy_once_it_has_changed_twice_behind_the_agents_back() {
        const START: u64 = 1_000_000;
        // Each change is the seconds since the start, and whether no call was at work.
        for (changes, is_busy) in [
            (&[(0, true)][..], false),
            (&[(0, true), (5, true)], true),
            (&[(0, false), (1, false), (2, false)], false),
            (&[(0, true), (5, false)], false),
            (&[(0, true), (MEMORY, true)], false),
            (&[(0, true), (5, true), (5 + MEMORY, false)], false),
        ] {
            let mut memo = 0;
            for &(second, is_after_a_lull) in changes {
                let occasion = Occasion { is_after_a_lull, ..Occasion::default() };
                memo = Unrest::from_memo(memo).after_change(&occasion, START + second).memo();
            }
            assert_eq!(Unrest::from_memo(memo).is_busy(START + changes[changes.len() - 1].0), is_busy, "{changes:?}");
        }
    }
}
