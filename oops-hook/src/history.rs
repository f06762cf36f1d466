//! What the hook remembers of each host, so that `doctor` and `wired` can tell when its hooks have stopped.

use jiff::Timestamp;
use oops_common::record::Failure;
use oops_hosts::Host;

use crate::state::Notes;

const LAST_RUN: &str = "last-run";
const LAST_FAILURE: &str = "last-failure";
const WAS_WIRED: &str = "was-wired";

/// One host's notes. A note that cannot be written is passed over.
pub struct History(Notes);

impl History {
    pub fn of(host: Host) -> History {
        History(Notes::on(host.name()))
    }

    /// When a hook last saved a snapshot.
    pub fn last_run(&self) -> Option<Timestamp> {
        self.0.get(LAST_RUN)
    }

    pub fn note_run(&self) {
        let _ = self.0.set(LAST_RUN, &Timestamp::now());
    }

    pub fn last_failure(&self) -> Option<Failure> {
        self.0.get(LAST_FAILURE)
    }

    pub fn note_failure(&self, message: String) {
        let _ = self.0.set(LAST_FAILURE, &Failure { time: Timestamp::now(), message });
    }

    /// Whether its settings have ever had our hooks. If not, it may well get them from a file that oops does not read.
    pub fn was_wired(&self) -> bool {
        self.0.get::<bool>(WAS_WIRED).is_some()
    }

    pub fn note_wired(&self) {
        if !self.was_wired() {
            let _ = self.0.set(WAS_WIRED, &true);
        }
    }
}
