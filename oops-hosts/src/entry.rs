//! One of our hooks, as it is written into a host's settings.

use std::time::Duration;

use serde::Serialize;

/// How long a host lets the hook run. `oops.deadline` is far shorter; this is for a disk that hangs.
pub const TIMEOUT: Duration = Duration::from_secs(60);

/// Claude Code need not start the hook for the commonest tools that only read. Copilot matches all of a name.
pub(crate) const ALL_BUT_READERS: &str = "^(?!(Read|Grep|Glob|WebFetch|WebSearch|Agent|Task|TodoWrite)$).*";

/// The same, as the first release wrote it.
pub(crate) const OLD_ALL_BUT_READERS: &str = "^(?!(Read|Grep|Glob|WebFetch|WebSearch|Agent|Task|TodoWrite)$)";

/// One hook.
#[derive(Debug, Serialize)]
pub struct HookCommand {
    pub(crate) r#type: &'static str,
    pub(crate) command: String,
    /// With these, `command` is a path and not shell text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) args: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) bash: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) powershell: Option<String>,
    /// Which shell runs `command`, for a host that can be told.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) shell: Option<&'static str>,
    /// In the host's unit.
    pub(crate) timeout: u64,
}

impl HookCommand {
    pub(crate) fn new(command: String, timeout: u64) -> HookCommand {
        HookCommand { r#type: "command", command, args: None, bash: None, powershell: None, shell: None, timeout }
    }
}

/// What goes into an event's list.
#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum HookEntry {
    /// Most hosts have groups there.
    Group {
        /// The tools or the commands that it is for.
        #[serde(skip_serializing_if = "Option::is_none")]
        matcher: Option<&'static str>,
        /// Ours.
        hooks: [HookCommand; 1],
    },
    /// The others have hooks.
    Bare(HookCommand),
}
