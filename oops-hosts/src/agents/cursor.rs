//! Cursor. It also runs the hooks in Claude Code's settings, and may use either's names for events.

use std::path::{Path, PathBuf};

use oops_shell::host_path;
use serde_json::{Value, json};

use super::common::{has, rename};
use crate::{
    agent::{Agent, Format},
    entry::{HookCommand, HookEntry, TIMEOUT},
    hook::{Hook, Moment, hook},
    launch::Launch,
    reply::Reply,
    tool::ToolKind,
};

const HOOKS: &[Hook] = &[
    hook("sessionStart", Moment::Start),
    hook("beforeSubmitPrompt", Moment::Prompt),
    hook("preToolUse", Moment::Before),
    hook("postToolUse", Moment::After),
    hook("postToolUseFailure", Moment::After),
    hook("stop", Moment::Abort),
    hook("sessionEnd", Moment::Abort),
];

/// Its events for one kind of tool. They are understood, for those who wire them by hand.
const BY_TOOL: &[Hook] = &[
    hook("beforeShellExecution", Moment::Before),
    hook("afterShellExecution", Moment::After),
    hook("beforeMCPExecution", Moment::Before),
    hook("afterMCPExecution", Moment::After),
    hook("afterFileEdit", Moment::After),
];

const TOOLS: &[(ToolKind, &str)] =
    &[(ToolKind::Shell, "Shell"), (ToolKind::Edit, "Write StrReplace"), (ToolKind::Delete, "Delete")];

pub struct Cursor;

impl Agent for Cursor {
    fn name(&self) -> &'static str {
        "cursor"
    }

    fn title(&self) -> &'static str {
        "Cursor"
    }

    fn hooks(&self) -> &'static [Hook] {
        HOOKS
    }

    fn moment(&self, event: &str) -> Option<Moment> {
        HOOKS.iter().chain(BY_TOOL).find(|hook| hook.event == event).map(|hook| hook.moment)
    }

    fn has_sent(&self, payload: &Value, event: &str) -> bool {
        has(payload, "conversation_id") || has(payload, "cursor_version") || self.moment(event).is_some()
    }

    fn translate(&self, payload: &mut Value) {
        rename(payload, &[("conversation_id", "session_id"), ("generation_id", "prompt_id")]);
        if payload["cwd"].as_str().is_none_or(str::is_empty) {
            payload["cwd"] = payload["workspace_roots"][0].clone();
        }
        let (tool, input) = match payload["hook_event_name"].as_str() {
            Some("beforeShellExecution" | "afterShellExecution") => ("Shell", json!({"command": payload["command"]})),
            Some("afterFileEdit") => ("Write", json!({"file_path": payload["file_path"]})),
            _ => return,
        };
        payload["tool_name"] = tool.into();
        payload["tool_input"] = input;
    }

    fn project_dir(&self, payload: &Value, cwd: &Path) -> Option<PathBuf> {
        let roots: Vec<&str> = payload["workspace_roots"].as_array()?.iter().filter_map(Value::as_str).collect();
        roots.iter().find(|root| cwd.starts_with(host_path(root))).or(roots.first()).map(PathBuf::from)
    }

    fn tools(&self) -> &'static [(ToolKind, &'static str)] {
        TOOLS
    }

    fn reply(&self, reply: Reply, event: &str) -> Vec<Value> {
        let mut line = json!({});
        if let Some(notice) = reply.notice() {
            line["user_message"] = notice.into();
        }
        if let Some((question, refusal)) = reply.question().zip(reply.refusal()) {
            // Only events such as `beforeShellExecution` can ask the user. `preToolUse` cannot.
            let can_ask = event.starts_with("before");
            line["permission"] = json!(if can_ask { "ask" } else { "deny" });
            line["user_message"] = question.into();
            line["agent_message"] = refusal.into();
        }
        if event == "beforeSubmitPrompt" {
            line["continue"] = true.into();
        }
        if let Some(note) = reply.note {
            line["additional_context"] = note.into();
        }
        vec![line]
    }

    fn file_name(&self) -> &'static str {
        "hooks.json"
    }

    fn format(&self) -> Format {
        Format::VersionedJson
    }

    fn entry(&self, _: &Hook, launch: &Launch) -> HookEntry {
        HookEntry::Bare(HookCommand::new(launch.line_for(self.name()), TIMEOUT.as_secs()))
    }
}
