//! When to save. This is told the time, and does no I/O.

use std::time::{Duration, Instant};

/// How long the files must have been quiet.
const QUIET: Duration = Duration::from_secs(2);

/// How long a change waits at most.
const LONGEST_WAIT: Duration = Duration::from_secs(10);

/// The changes that have not been saved.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Schedule {
    first: Option<Instant>,
    last: Option<Instant>,
}

impl Schedule {
    pub fn note_change(&mut self, now: Instant) {
        self.first.get_or_insert(now);
        self.last = Some(now);
    }

    /// Some directory is not watched, so it may be changing all the time.
    pub fn note_blind_spot(&mut self, now: Instant) {
        self.first.get_or_insert(now);
    }

    pub fn due(&self) -> Option<Instant> {
        let latest = self.first? + LONGEST_WAIT;
        Some(self.last.map_or(latest, |last| latest.min(last + QUIET)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_save_comes_after_two_quiet_seconds_or_ten_busy_ones() {
        let start = Instant::now();
        let at = |second| start + Duration::from_secs(second);
        let mut schedule = Schedule::default();
        assert_eq!(schedule.due(), None);
        schedule.note_blind_spot(at(0));
        assert_eq!(schedule.due(), Some(at(10)));
        for (change, due) in [(1, 3), (2, 4), (9, 10)] {
            schedule.note_change(at(change));
            assert_eq!(schedule.due(), Some(at(due)));
        }
    }
}
