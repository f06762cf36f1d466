//! What each trigger means. All that depends on why a snapshot was taken is decided by this table.

use jiff::SignedDuration;
use oops_common::record::trigger::*;

/// How long a step or a turn may go without a snapshot before it counts as over.
///
/// An agent that is killed never reports the end of its step or its turn. Without this limit they would stay open for
/// ever, and be blamed for every later change.
pub const ABANDONED_AFTER: SignedDuration = SignedDuration::from_hours(1);

/// How many snapshots before or after a span are asked about what it could not see itself.
pub const NEIGHBOURS: usize = 64;

/// What kind of span a snapshot begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A shell call or another call, which may change anything.
    Call,
    /// An edit of the files that it names.
    Edit,
    /// A turn. Its changes are those of its steps.
    Turn,
    /// A turn whose calls no hook sees. Its changes are all that happened while it ran.
    BlindTurn,
    /// A restore.
    Restore,
    /// A sandbox commit.
    Commit,
    /// The time until the next snapshot.
    Gap,
    /// No span: the snapshot came from another tool.
    Import,
}

impl Role {
    /// Whether this is one of an agent's calls.
    pub fn is_step(self) -> bool {
        matches!(self, Role::Call | Role::Edit)
    }

    /// Whether this is a turn of either kind.
    pub fn is_turn(self) -> bool {
        matches!(self, Role::Turn | Role::BlindTurn)
    }
}

/// Which earlier spans a snapshot ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ends {
    /// None: no agent's event and no command of the user led to it.
    Nothing,
    /// Only a gap. A message can be typed while a call runs.
    Gap,
    /// Also its agent's last step, if the end of that was never seen.
    Step,
    /// Also the call, restore or commit that has the same `call`.
    Call,
    /// Also its session's turn.
    Turn,
    /// All whose end has not been seen: a restore shows that the user has interrupted the agent.
    Everything,
}

/// When a snapshot is a row of the plain list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Listed {
    /// Somebody asked for it.
    Always,
    /// If its span had an effect.
    WithEffects,
    /// Nobody asked for it, so only if changes that are no agent's follow it.
    BeforeOwnEdits,
    /// There are too many of its kind. It is found by a path or a text that changed after it.
    Never,
}

/// A row of the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Trigger {
    /// Its name in the log and in JSON.
    pub name: &'static str,
    /// The span that it begins.
    pub role: Role,
    /// The spans that it ends.
    pub ends: Ends,
    /// When it is listed.
    pub listed: Listed,
    /// What lists call it, such as `command`.
    pub word: &'static str,
}

const fn row(name: &'static str, role: Role, ends: Ends, listed: Listed, word: &'static str) -> Trigger {
    Trigger { name, role, ends, listed, word }
}

/// A trigger that the table lacks is the user's own, and means the same as this.
const OTHER: Trigger = row(MANUAL, Role::Gap, Ends::Step, Listed::Always, "snapshot");

#[rustfmt::skip]
const TABLE: &[Trigger] = &[
    row(PRE_BASH,      Role::Call,    Ends::Step,       Listed::WithEffects,    "command"),
    row(POST_TOOL,     Role::Gap,     Ends::Call,       Listed::BeforeOwnEdits, "call end"),
    row(PRE_EDIT,      Role::Edit,    Ends::Step,       Listed::WithEffects,    "edit"),
    row(PRE_TOOL,      Role::Call,    Ends::Step,       Listed::WithEffects,    "call"),
    row(PROMPT,        Role::Turn,    Ends::Turn,       Listed::WithEffects,    "turn"),
    row(POST_TURN,     Role::Gap,     Ends::Turn,       Listed::BeforeOwnEdits, "turn end"),
    row(MESSAGE,       Role::Gap,     Ends::Gap,        Listed::BeforeOwnEdits, "message"),
    row(SESSION_START, Role::Gap,     Ends::Step,       Listed::BeforeOwnEdits, "start"),
    row(PRE_RESTORE,   Role::Restore, Ends::Everything, Listed::Always,         "restore"),
    row(POST_RESTORE,  Role::Gap,     Ends::Call,       Listed::BeforeOwnEdits, "restore end"),
    row(PRE_COMMIT,    Role::Commit,  Ends::Step,       Listed::Always,         "sandbox"),
    row(POST_COMMIT,   Role::Gap,     Ends::Call,       Listed::BeforeOwnEdits, "sandbox end"),
    row(CATCH_UP,      Role::Gap,     Ends::Nothing,    Listed::BeforeOwnEdits, "catch-up"),
    row(WATCHER,       Role::Gap,     Ends::Nothing,    Listed::Never,          "watcher"),
    row(IMPORT,        Role::Import,  Ends::Nothing,    Listed::Always,         "import"),
];

impl Trigger {
    /// What a trigger's name means.
    pub fn named(name: &str) -> &'static Trigger {
        TABLE.iter().find(|trigger| trigger.name == name).unwrap_or(&OTHER)
    }
}
