//! The JSON records that the tools pass to each other. `oops-records(5)` describes every field.
//!
//! Output only grows, so every reader takes missing fields as their defaults and skips fields and
//! types that it does not know.

mod detail;
mod restore;
mod row;
mod snap;
mod status;

pub use detail::{Commit, Fate, Hunk, Match, Patch, Step};
use jiff::Timestamp;
pub use restore::{Change, HeadDrift, Op, Outcome, PathNote, RefMove};
pub use row::{Counts, File, OtherEffects, Row, Snapshot};
use serde::{Deserialize, Serialize, Serializer};
pub use snap::{CallRequest, Damage, Deadline, News, Notice, Present, Request, Restored, Served, Skip};
pub use status::{Failure, Sandbox, Status};

/// What caused a snapshot. `oops-snap --trigger` may add any other name.
pub mod trigger {
    /// An agent's session began.
    pub const SESSION_START: &str = "session-start";
    /// A turn began.
    pub const PROMPT: &str = "prompt";
    /// The user sent a message that began no turn.
    pub const MESSAGE: &str = "message";
    /// A shell call was about to run.
    pub const PRE_BASH: &str = "pre-bash";
    /// An edit tool was about to run.
    pub const PRE_EDIT: &str = "pre-edit";
    /// Some other call was about to run.
    pub const PRE_TOOL: &str = "pre-tool";
    /// A call ended.
    pub const POST_TOOL: &str = "post-tool";
    /// A turn ended.
    pub const POST_TURN: &str = "post-turn";
    /// The user asked for it.
    pub const MANUAL: &str = "manual";
    /// A restore was about to write.
    pub const PRE_RESTORE: &str = "pre-restore";
    /// A restore ended.
    pub const POST_RESTORE: &str = "post-restore";
    /// A sandbox was about to be committed.
    pub const PRE_COMMIT: &str = "pre-commit";
    /// A sandbox commit ended.
    pub const POST_COMMIT: &str = "post-commit";
    /// It saved what an earlier snapshot had no time for.
    pub const CATCH_UP: &str = "catch-up";
    /// The watcher saw files change between events.
    pub const WATCHER: &str = "watcher";
    /// It was copied from another tool.
    pub const IMPORT: &str = "import";
}

/// Whether a value is its type's default, and so need not be written.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Writes a time as RFC 3339 in UTC, always with milliseconds, so that times sort as text.
pub fn millis<S: Serializer>(time: &Timestamp, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&format_args!("{time:.3}"))
}

/// One line of output.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case", expecting = "a record: an object with a \"type\"")]
pub enum Record {
    /// A row of the timeline.
    Snapshot(Box<Snapshot>),
    /// The project as it is now, from `oops-snap --peek`.
    Present(Present),
    /// What a restore does to one path.
    Change(Change),
    /// What a restore does to git's own state.
    Ref(RefMove),
    /// How a restore ended.
    Result(Outcome),
    /// How a project is covered.
    Status(Box<Status>),
    /// A sandbox that waits for a commit or a discard.
    Sandbox(Sandbox),
    /// A request that `oops-snap` rightly did not record.
    Skipped {
        /// Why not.
        reason: Skip,
    },
    /// A request that `oops-snap` could not serve.
    Error {
        /// The cause, and the way out.
        message: String,
    },
    /// A type from a later release.
    #[serde(other)]
    Unknown,
}
