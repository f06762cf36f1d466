//! GitHub Copilot CLI. It also runs the hooks in a project's `.claude/settings.json`, and denies a call whose hook fails.

use std::path::{Path, PathBuf};

use oops_common::home::path_in;
use serde_json::{Value, json};

use super::common::{has, rename};
use crate::{
    agent::{Agent, Format},
    entry::{HookCommand, HookEntry, OLD_ALL_BUT_READERS, TIMEOUT},
    hook::{Hook, Moment, hook},
    launch::Launch,
    reply::Reply,
    setup::{Obstacle, SettingsFile, Setup, strongest, switched_off},
    tool::ToolKind,
    wired::Wired,
};

/// Copilot also takes these names in camel case, but would then send payloads with other fields.
const HOOKS: &[Hook] = &[
    hook("SessionStart", Moment::Start),
    hook("UserPromptSubmit", Moment::Prompt),
    hook("PreToolUse", Moment::Before),
    hook("PostToolUse", Moment::After),
    hook("PostToolUseFailure", Moment::After),
    hook("Stop", Moment::Stop),
    hook("SessionEnd", Moment::Abort),
];

/// Its PowerShell arrives as `Bash`, and its patches as `Edit`.
const TOOLS: &[(ToolKind, &str)] = &[
    (ToolKind::Reader, "read_bash list_bash read_agent list_agents skill fetch_copilot_cli_documentation"),
    (ToolKind::Shell, "Bash"),
    (ToolKind::Edit, "Write Edit"),
];

/// Adds the shell text that Copilot runs in place of a hook's `command`. That cannot fail, so a teammate who lacks oops
/// is only told so, when a session starts.
pub fn guard(command: &mut HookCommand, hook: &Hook, launch: &Launch) {
    let warning = json!({"type": "progress", "message": "oops is not protecting your files: oops-hook did not run."});
    let [bash, powershell] = match hook.moment {
        Moment::Start => [format!("echo '{warning}'"), format!("'{warning}'")],
        _ => ["true".into(), String::new()],
    };
    command.bash = Some(format!("{} --agent copilot || {bash}", launch.in_sh()));
    command.powershell =
        Some(format!("try {{ {} --agent copilot }} catch {{ {powershell} }}; exit 0", launch.in_powershell()));
}

pub struct Copilot;

impl Agent for Copilot {
    fn name(&self) -> &'static str {
        "copilot"
    }

    fn title(&self) -> &'static str {
        "GitHub Copilot CLI"
    }

    fn hooks(&self) -> &'static [Hook] {
        HOOKS
    }

    /// A session's start and end are much like Gemini's, and a payload that cannot be read is like nobody's.
    fn has_sent(&self, payload: &Value, event: &str) -> bool {
        let is_running = std::env::var_os("COPILOT_CLI").is_some();
        let is_its_own_event = match self.moment(event) {
            None => return is_running && event.is_empty(),
            Some(Moment::Start | Moment::Abort) => {
                let has_its_words = payload["source"] == "new" || payload["reason"] == "complete";
                !has(payload, "transcript_path") && (is_running || has_its_words)
            }
            Some(_) => true,
        };
        is_its_own_event && has(payload, "timestamp") && !has(payload, "permission_mode")
    }

    fn translate(&self, payload: &mut Value) {
        rename(payload, &[("sessionId", "session_id"), ("hookEventName", "hook_event_name")]);
        if payload["tool_input"]["mode"] == "async" {
            payload["tool_input"]["run_in_background"] = true.into();
        }
    }

    fn project_dir(&self, _: &Value, _: &Path) -> Option<PathBuf> {
        path_in("COPILOT_PROJECT_DIR")
    }

    fn tools(&self) -> &'static [(ToolKind, &'static str)] {
        TOOLS
    }

    fn reply(&self, reply: Reply, _: &str) -> Vec<Value> {
        let mut lines: Vec<Value> =
            reply.notices.iter().map(|text| json!({"type": "progress", "message": text})).collect();
        if let Some(question) = reply.question() {
            lines.push(json!({"permissionDecision": "ask", "permissionDecisionReason": question}));
        } else if let Some(note) = reply.note {
            lines.push(json!({"additionalContext": note}));
        }
        lines
    }

    fn denies_on_failure(&self) -> bool {
        true
    }

    fn moved_user_dir(&self) -> Option<PathBuf> {
        path_in("COPILOT_HOME")
    }

    fn project_dir_name(&self) -> String {
        ".github".into()
    }

    fn file_name(&self) -> &'static str {
        "hooks/oops.json"
    }

    fn other_files(&self) -> &'static [&'static str] {
        &[".claude/settings.json", ".claude/settings.local.json"]
    }

    fn format(&self) -> Format {
        Format::VersionedJson
    }

    fn entry(&self, hook: &Hook, launch: &Launch) -> HookEntry {
        let mut command = HookCommand::new(launch.line_for(self.name()), TIMEOUT.as_secs());
        guard(&mut command, hook, launch);
        HookEntry::Bare(command)
    }

    /// Its matchers must match all of a tool's name.
    fn sees_some_call(&self, wired: &Wired) -> bool {
        wired.matcher != Some(OLD_ALL_BUT_READERS)
    }

    fn obstacles(&self, setup: &Setup) -> Vec<Obstacle> {
        let files: Vec<SettingsFile> = general_settings().into_iter().chain(setup.files.iter().cloned()).collect();
        switched_off(strongest(&files, "/disableAllHooks")).into_iter().collect()
    }
}

/// The user's settings that are not in the file with our hooks.
fn general_settings() -> Option<SettingsFile> {
    let path = Copilot.user_dir().ok()?.join("settings.json");
    let settings = serde_json::from_slice(&std::fs::read(&path).ok()?).ok()?;
    Some(SettingsFile { path, settings })
}
