//! What `oops-snap` is asked, and what it answers beside a snapshot.

use serde::{Deserialize, Serialize};

use super::is_default;
use crate::name::Name;

/// Why a request was not recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Skip {
    /// `oops.enabled` is false.
    Disabled,
    /// The same event has just been recorded.
    Duplicate,
    /// Nothing has changed, and the request said `if_changed`.
    Unchanged,
}

/// What `oops-snap --stdin` is asked to do. Paths are absolute.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Request {
    /// Where the project is looked for. The default is `oops-snap`'s own directory.
    pub cwd: Option<Name>,
    /// Where the agent's session began.
    pub project_dir: Option<Name>,
    /// The project root, for a caller that knows it.
    pub root: Option<Name>,
    /// One of [`trigger`]. The default is `manual`.
    pub trigger: String,
    /// The prompt or the command, with secrets masked.
    pub message: String,
    /// The call destroys or overwrites by design.
    pub risky: bool,
    /// The host, such as `claude`. Such a request obeys `oops.enabled` and `oops.deadline`.
    pub agent: Option<String>,
    /// The host's ID for the conversation.
    pub session: Option<String>,
    /// The host's ID for the turn. Without one, each `prompt` begins a turn.
    pub turn: Option<String>,
    /// The host's ID for the subagent that makes the call.
    pub subagent: Option<String>,
    /// An ID that both ends of a call or a sandbox commit share.
    pub call: Option<String>,
    /// What the call is about to write, move or delete. Its other end takes these over.
    pub paths: Vec<Name>,
    /// The call may reach files that it does not name, so all that is not saved is at stake.
    pub sweep: bool,
    /// With `sweep`: it cannot reach what git ignores.
    pub spares_ignored: bool,
    /// The call goes on after it returns. Either end may say so.
    pub background: bool,
    /// On a prompt: no hook runs before this host's calls.
    pub no_tool_hooks: bool,
    /// Record nothing if nothing has changed.
    pub if_changed: bool,
    /// Read every file, whatever the stat cache says.
    pub rehash: bool,
    /// Describe the present, and record nothing.
    pub peek: bool,
    /// With `peek`: what a restore is about to replace, saved whatever the budgets say.
    pub doomed: Vec<Name>,
    /// With `peek`: the caller holds the store's write lock.
    pub locked: bool,
}

/// A [`Request`], with what else is known of its call. The two are one JSON object.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct CallRequest {
    /// What to do.
    #[serde(flatten)]
    pub request: Request,
    /// The files outside the project that the call's text mentions. They are held.
    #[serde(skip_serializing_if = "is_default")]
    pub mentions: Vec<Name>,
    /// The directories outside the project that the call runs in.
    #[serde(skip_serializing_if = "is_default")]
    pub entered: Vec<Name>,
    /// The files and directories there that its arguments point at.
    #[serde(skip_serializing_if = "is_default")]
    pub pointed: Vec<Name>,
    /// The root where the session's last turn began, and then the `roots` that have been answered since.
    #[serde(skip_serializing_if = "is_default")]
    pub turn_roots: Vec<Name>,
    /// The agent's process, if it says. While that runs, no prune takes the call's held copies.
    #[serde(skip_serializing_if = "is_default")]
    pub pid: Option<u32>,
    /// At a prompt: the file in which the agent keeps the conversation.
    #[serde(skip_serializing_if = "is_default")]
    pub transcript: Option<Name>,
    /// The snapshot is never pruned.
    #[serde(skip_serializing_if = "is_default")]
    pub pin: bool,
    /// With `peek`: nothing will be written on the strength of it, so the watcher's word will do.
    #[serde(skip_serializing_if = "is_default")]
    pub glance: bool,
    /// With `agent`: the caller keeps the deadline itself, and gets a [`Deadline`] before the answer.
    #[serde(skip_serializing_if = "is_default")]
    pub keeps_time: bool,
}

/// How long the caller of `oops-snap` should wait for an answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename = "deadline")]
#[non_exhaustive]
pub struct Deadline {
    /// The time that is left.
    pub milliseconds: u64,
    /// The error to report after that.
    pub message: String,
}

impl Deadline {
    /// One that is so far off.
    pub fn new(left: std::time::Duration, message: &str) -> Deadline {
        Deadline { milliseconds: left.as_millis().try_into().unwrap_or(u64::MAX), message: message.into() }
    }
}

/// The answer to a [`CallRequest`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Served {
    /// What came of it where the agent is.
    #[serde(flatten)]
    pub record: super::Record,
    /// The projects that were saved for a call, unless its turn has been in only one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub roots: Vec<Name>,
}

impl From<super::Record> for Served {
    fn from(record: super::Record) -> Served {
        Served { record, roots: Vec::new() }
    }
}

impl From<Request> for CallRequest {
    fn from(request: Request) -> CallRequest {
        CallRequest { request, ..CallRequest::default() }
    }
}

/// What `oops-snap` found out on the way.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct News {
    /// What is not protected, and should be said.
    #[serde(skip_serializing_if = "is_default")]
    pub notices: Vec<Notice>,
    /// `oops-prune --auto` should run.
    #[serde(skip_serializing_if = "is_default")]
    pub prune_due: bool,
    /// On a prompt: what restores have changed since the session's last one.
    #[serde(skip_serializing_if = "is_default")]
    pub restored: Option<Restored>,
    /// At a turn's end: what the turn deleted, if anything.
    #[serde(skip_serializing_if = "is_default")]
    pub damage: Option<Damage>,
}

/// Something for the user to know.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Notice {
    /// The same for as long as the matter is, so that it can be said once.
    pub key: String,
    /// A sentence or two, safe for a terminal.
    pub text: String,
}

/// Paths that restores have changed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Restored {
    /// How many.
    pub count: usize,
    /// The first few, safe for a terminal.
    pub paths: Vec<String>,
}

/// What a turn deleted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Damage {
    /// The row that `oops revert` takes to undo it.
    pub id: String,
    /// How many paths are gone.
    pub deleted: usize,
    /// A `.git` is among them.
    pub lost_git: bool,
    /// Another repository has taken the place of one, so a revert needs `--git`.
    pub replaced_git: bool,
}

/// The project as it is now.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Present {
    /// The project root.
    pub root: Name,
    /// The git tree of the source files, in the store.
    pub tree: String,
    /// The git tree of the side data, in the store.
    pub side: String,
    /// The project's HEAD.
    pub head: Option<String>,
}
