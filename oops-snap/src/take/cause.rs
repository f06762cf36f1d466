//! What has led to a snapshot, beside its request.

use std::path::PathBuf;

use oops_common::{name::Name, record::trigger};
use oops_store::log::Entry;

use super::slow_scan::SlowScan;

#[derive(Clone, Copy, Debug)]
pub enum Cause<'a> {
    /// The request alone.
    Request,
    /// A call of a turn that began in another project.
    Turn(&'a TurnStart),
    /// A catch-up, which has made this scan already.
    CatchUp(&'a SlowScan),
}

impl<'a> Cause<'a> {
    pub fn slow_scan(self) -> Option<&'a SlowScan> {
        match self {
            Cause::CatchUp(slow_scan) => Some(slow_scan),
            Cause::Request | Cause::Turn(_) => None,
        }
    }
}

/// Where a turn began, and its prompt there.
#[derive(Debug)]
pub struct TurnStart {
    pub origin: PathBuf,
    pub prompt: Entry,
    /// The other projects that the prompt's line in the origin's log lists already.
    pub linked: Vec<Name>,
}

impl TurnStart {
    /// A copy of the prompt for another project's log, unless that has the turn already.
    pub fn prompt_for(&self, log: &[Entry]) -> Option<Entry> {
        let Entry { message, agent, session, turn, .. } = self.prompt.clone();
        if log.iter().any(|entry| entry.session == session && entry.turn == turn) {
            return None;
        }
        Some(Entry { message, agent, session, turn, ..Entry::new(trigger::PROMPT) })
    }
}
