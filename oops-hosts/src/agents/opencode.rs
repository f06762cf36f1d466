//! OpenCode. It has plugins in place of hooks, so oops installs one that sends neutral events.

use std::path::{Path, PathBuf};

use oops_common::home::path_in;
use serde_json::Value;

use super::neutral::Neutral;
use crate::{
    agent::{Agent, Format},
    entry::HookEntry,
    hook::Hook,
    launch::Launch,
    reply::Reply,
    tool::ToolKind,
};

const HEAD: &str = "// `oops install` wrote this plugin, and replaces it whole.\nconst settings = ";

const TOOLS: &[(ToolKind, &str)] = &[
    (ToolKind::Reader, "read list glob grep webfetch websearch todowrite todoread skill task question"),
    (ToolKind::InheritedShell, "bash"),
    (ToolKind::Edit, "write edit"),
    (ToolKind::Patch, "apply_patch"),
];

pub struct OpenCode;

impl Agent for OpenCode {
    fn name(&self) -> &'static str {
        "opencode"
    }

    fn title(&self) -> &'static str {
        "OpenCode"
    }

    fn hooks(&self) -> &'static [Hook] {
        Neutral.hooks()
    }

    fn has_sent(&self, payload: &Value, event: &str) -> bool {
        Neutral.has_sent(payload, event) && payload["agent"] == self.name()
    }

    fn translate(&self, payload: &mut Value) {
        Neutral.translate(payload);
    }

    fn project_dir(&self, payload: &Value, cwd: &Path) -> Option<PathBuf> {
        Neutral.project_dir(payload, cwd)
    }

    fn tools(&self) -> &'static [(ToolKind, &'static str)] {
        TOOLS
    }

    fn reply(&self, reply: Reply, event: &str) -> Vec<Value> {
        Neutral.reply(reply, event)
    }

    fn moved_user_dir(&self) -> Option<PathBuf> {
        path_in("XDG_CONFIG_HOME").map(|dir| dir.join("opencode"))
    }

    fn user_dir_name(&self) -> String {
        ".config/opencode".into()
    }

    fn project_dir_name(&self) -> String {
        ".opencode".into()
    }

    fn file_name(&self) -> &'static str {
        "plugins/oops.js"
    }

    fn format(&self) -> Format {
        Format::Script { head: HEAD, tail: include_str!("opencode.js") }
    }

    fn entry(&self, hook: &Hook, launch: &Launch) -> HookEntry {
        Neutral.entry(hook, launch)
    }

    fn next_step(&self) -> Option<&'static str> {
        Some("An OpenCode that is running loads the plugin only when it is started again.")
    }
}
