//! The event that any agent's plugin can send. `oops-hook(1)` describes it.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::common::{has, rename};
use crate::{
    agent::Agent,
    entry::{HookCommand, HookEntry, TIMEOUT},
    hook::{Hook, Moment, hook},
    launch::Launch,
    reply::Reply,
    tool::ToolKind,
};

const HOOKS: &[Hook] = &[
    hook("start", Moment::Start),
    hook("prompt", Moment::Prompt),
    hook("before", Moment::Before),
    hook("after", Moment::After),
    hook("end", Moment::Stop),
];

const TOOLS: &[(ToolKind, &str)] = &[
    (ToolKind::Reader, "read"),
    (ToolKind::Bash, "bash"),
    (ToolKind::PowerShell, "powershell"),
    (ToolKind::Edit, "write edit"),
    (ToolKind::Delete, "delete"),
];

pub struct Neutral;

impl Agent for Neutral {
    fn name(&self) -> &'static str {
        "plugin"
    }

    fn title(&self) -> &'static str {
        "an agent's plugin"
    }

    fn hooks(&self) -> &'static [Hook] {
        HOOKS
    }

    fn has_sent(&self, payload: &Value, _: &str) -> bool {
        has(payload, "event") && !has(payload, "hook_event_name")
    }

    fn translate(&self, payload: &mut Value) {
        let names = [
            ("event", "hook_event_name"),
            ("agent", "oops_agent"),
            ("session", "session_id"),
            ("turn", "prompt_id"),
            ("subagent", "agent_id"),
            ("call", "tool_use_id"),
            ("tool", "tool_name"),
            ("input", "tool_input"),
        ];
        rename(payload, &names);
    }

    fn project_dir(&self, payload: &Value, _: &Path) -> Option<PathBuf> {
        payload["project"].as_str().map(PathBuf::from)
    }

    fn tools(&self) -> &'static [(ToolKind, &'static str)] {
        TOOLS
    }

    fn reply(&self, reply: Reply, _: &str) -> Vec<Value> {
        vec![json!({"type": "reply", "notice": reply.notice(), "ask": reply.question(), "context": reply.note})]
    }

    fn entry(&self, _: &Hook, launch: &Launch) -> HookEntry {
        HookEntry::Bare(HookCommand {
            args: Some(Vec::new()),
            ..HookCommand::new(launch.program.clone(), TIMEOUT.as_secs())
        })
    }
}
