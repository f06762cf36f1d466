//! The JSON records that the tools pass to each other. `oops-records(5)` describes every field.
//!
//! Output only grows, so every reader takes missing fields as their defaults and skips fields and
//! types that it does not know.

use jiff::Timestamp;
use serde::{Deserialize, Serialize, Serializer};

use crate::name::Name;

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
    /// The call may reach files that it does not name, so secrets are saved too.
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

/// A row of the timeline.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Snapshot {
    /// Twelve hexadecimal digits.
    pub id: String,
    /// When it was taken.
    #[serde(serialize_with = "millis")]
    pub time: Timestamp,
    /// The project root.
    pub root: String,
    /// The root's bytes, when they are not UTF-8.
    #[serde(skip_serializing_if = "is_default")]
    pub root_hex: Option<String>,
    /// What caused it.
    pub trigger: String,
    /// The prompt, the command or the user's note.
    pub message: String,
    /// The call destroys or overwrites by design.
    pub risky: bool,
    /// The host that asked for it.
    pub agent: Option<String>,
    /// The host's conversation.
    pub session: Option<String>,
    /// The turn that it belongs to.
    pub turn: Option<String>,
    /// The commit in the store that holds the source files.
    pub commit: String,
    /// The project's HEAD at the time.
    pub head: Option<String>,
    /// What happened in its span.
    pub changes: Counts,
    /// Its changes have been taken back.
    #[serde(skip_serializing_if = "is_default")]
    pub reverted: bool,
    /// It changed no file, and a branch, a tag, a stash or a part of `.git` was lost in it.
    #[serde(skip_serializing_if = "is_default")]
    pub lost_refs: bool,
    /// It is never pruned.
    #[serde(skip_serializing_if = "is_default")]
    pub pinned: bool,
    /// The paths that a restore of this record is limited to, relative to the root or absolute.
    #[serde(skip_serializing_if = "is_default")]
    pub paths: Vec<String>,
    /// The bytes of each of `paths`, when any is not UTF-8.
    #[serde(skip_serializing_if = "is_default")]
    pub paths_hex: Vec<String>,
    /// Its changes, file by file.
    #[serde(skip_serializing_if = "is_default")]
    pub files: Option<Vec<File>>,
    /// From `oops-snap`: what the caller may want to act on.
    #[serde(skip_serializing_if = "is_default")]
    pub news: News,
}

impl Snapshot {
    /// The project root, losslessly.
    pub fn root(&self) -> Name {
        Name::from_fields(&self.root, self.root_hex.as_deref())
    }

    /// `paths`, losslessly.
    pub fn paths(&self) -> Vec<Name> {
        let name = |(n, path): (usize, &String)| Name::from_fields(path, self.paths_hex.get(n).map(String::as_str));
        self.paths.iter().enumerate().map(name).collect()
    }
}

/// How many paths changed. A directory counts only when nothing in it does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Counts {
    /// Paths that are new.
    pub added: usize,
    /// Paths whose content, mode or kind is another.
    pub modified: usize,
    /// Paths that are gone.
    pub deleted: usize,
}

/// One changed path of a row.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct File {
    /// Relative to the root, or absolute outside it.
    pub path: String,
    /// The path's bytes, when they are not UTF-8.
    #[serde(skip_serializing_if = "is_default")]
    pub path_hex: Option<String>,
    /// `A`, `M` or `D`.
    pub status: char,
    /// Lines added, for text.
    pub added: Option<u32>,
    /// Lines removed, for text.
    pub removed: Option<u32>,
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

/// What a restore does to a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Op {
    /// Brings it back.
    Create,
    /// Replaces it.
    Overwrite,
    /// Takes some changes out of it, and keeps later ones.
    Merge,
    /// Removes it.
    Delete,
    /// Leaves it, for a reason.
    Keep,
}

/// One line of a restore's plan.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    /// What is done.
    pub op: Op,
    /// Relative to the root, or absolute outside it.
    pub path: String,
    /// The path's bytes, when they are not UTF-8.
    #[serde(default, skip_serializing_if = "is_default")]
    pub path_hex: Option<String>,
    /// Why it is kept.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reason: Option<String>,
    /// Both the reverted step and later work changed it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub conflict: bool,
}

/// One thing that `--git` moves.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct RefMove {
    /// The repository's git directory, relative to the root or absolute.
    pub repository: Name,
    /// A full ref name, `HEAD`, `stash`, `index` or `config`.
    pub name: Name,
    /// What it is now.
    pub from: Option<String>,
    /// What it becomes.
    pub to: Option<String>,
}

/// How a restore ended.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Outcome {
    /// The plan was carried out, at least in part.
    pub applied: bool,
    /// The snapshot that takes this restore back.
    pub undo: Option<String>,
    /// Set when HEAD is not where it was.
    pub head_drift: Option<HeadDrift>,
    /// What could not be restored.
    pub errors: Vec<PathNote>,
    /// The plan's fingerprint, for `--plan`. Absent when there is nothing to apply.
    #[serde(skip_serializing_if = "is_default")]
    pub plan: Option<String>,
}

/// HEAD then and now.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HeadDrift {
    /// When the snapshot was taken.
    pub snapshot: Option<String>,
    /// Now.
    pub current: Option<String>,
}

/// A path, and what is wrong with it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PathNote {
    /// Relative to the root, or absolute outside it.
    pub path: String,
    /// The path's bytes, when they are not UTF-8.
    #[serde(skip_serializing_if = "is_default")]
    pub path_hex: Option<String>,
    /// In words.
    pub reason: String,
}

impl PathNote {
    /// A note about a path.
    pub fn new(path: &Name, reason: impl ToString) -> PathNote {
        PathNote { path: path.lossy(), path_hex: path.hex_if_lossy(), reason: reason.to_string() }
    }

    /// The path, losslessly.
    pub fn path(&self) -> Name {
        Name::from_fields(&self.path, self.path_hex.as_deref())
    }
}

/// How a project is covered.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Status {
    /// The project root.
    pub root: String,
    /// The root's bytes, when they are not UTF-8.
    #[serde(skip_serializing_if = "is_default")]
    pub root_hex: Option<String>,
    /// The root is no longer there.
    pub gone: bool,
    /// `oops.enabled`: whether hooks save this project.
    pub enabled: bool,
    /// The project's git directory in the store.
    pub store: String,
    /// How many snapshots it has.
    pub snapshots: usize,
    /// What they take on disk.
    pub bytes: u64,
    /// The newest one.
    pub latest: Option<Snapshot>,
    /// What could not be brought back.
    pub uncovered: Vec<PathNote>,
    /// The last snapshot that failed.
    pub last_error: Option<Failure>,
    /// The sandboxes that are pending in it.
    pub sandboxes: Vec<Sandbox>,
}

/// A failure, and when it happened.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Failure {
    /// When.
    #[serde(serialize_with = "millis")]
    pub time: Timestamp,
    /// What.
    pub message: String,
}

/// A sandbox that waits for a commit or a discard.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sandbox {
    /// The directory that it covers.
    pub dir: Name,
    /// `overlay` or `clone`.
    pub backend: String,
    /// When a command last ran in it.
    #[serde(serialize_with = "millis")]
    pub time: Timestamp,
    /// That command.
    pub message: String,
}
