//! What a sandbox's `sandbox.json` holds.

use std::path::Path;

use jiff::Timestamp;
use oops_common::{mask, name::Name};
use serde::{Deserialize, Serialize};

pub const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct State {
    pub version: u32,
    /// The directory that the sandbox covers.
    pub dir: Name,
    pub created: Timestamp,
    /// When the last command began or ended.
    pub time: Timestamp,
    pub commands: Vec<String>,
    /// When a run began that may have written since the baseline was last taken: it is still going, was killed, or has
    /// left processes behind.
    #[serde(rename = "unsettled")]
    pub unsettled_since: Option<Timestamp>,
    /// The row of the timeline that has been begun and not ended.
    pub span: Option<Span>,
}

/// A `pre-commit` snapshot that waits for its `post-commit`. Under `overlay` a commit takes it, and under `clone` the
/// first run does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Span {
    /// The ID that ties the two snapshots together.
    pub call: String,
    /// The paths that the commit was given.
    pub selection: Vec<Name>,
    /// `oops-snap` has answered the request for the snapshot, so real files may have changed since.
    pub answered: bool,
    /// The snapshot's ID, unless `oops-snap` took none.
    pub snapshot: Option<String>,
}

impl State {
    pub fn new(dir: &Path) -> State {
        let now = Timestamp::now();
        State {
            version: VERSION,
            dir: dir.into(),
            created: now,
            time: now,
            commands: Vec::new(),
            unsettled_since: None,
            span: None,
        }
    }

    /// The state once a command is about to start.
    pub fn running(mut self, command: &str) -> State {
        self.time = Timestamp::now();
        self.unsettled_since.get_or_insert(self.time);
        self.commands.push(mask::command(command, false));
        self
    }

    /// The span, if real files may have changed in it. Under `overlay` that means that a commit is unfinished.
    pub fn begun_span(&self) -> Option<&Span> {
        self.span.as_ref().filter(|span| span.answered)
    }
}
