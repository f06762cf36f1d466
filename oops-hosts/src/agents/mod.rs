//! One file for each agent. To add one, write its file and list it here.

mod claude;
mod codex;
mod copilot;
mod cursor;
mod gemini;
mod neutral;
mod opencode;
mod qwen;

use std::{env, path::PathBuf};

use oops_common::system::System;
use serde_json::Value;

use crate::Host;

/// The default.
pub const CLAUDE: Host = &claude::Claude;

/// Every agent that oops can be installed into.
pub const ALL: [Host; 7] =
    [CLAUDE, &codex::Codex, &gemini::Gemini, &cursor::Cursor, &copilot::Copilot, &opencode::OpenCode, &qwen::Qwen];

/// The host that has sent a payload. Several run the hooks in Claude Code's settings, which name none. The environment
/// says little: one agent may run inside another.
pub fn sender(payload: &Value) -> Host {
    let by_precedence: [Host; 7] = [
        &opencode::OpenCode,
        &neutral::Neutral,
        &cursor::Cursor,
        &qwen::Qwen,
        &copilot::Copilot,
        &gemini::Gemini,
        &codex::Codex,
    ];
    let event = payload["hook_event_name"].as_str().unwrap_or_default();
    by_precedence.into_iter().find(|host| host.has_sent(payload, event)).unwrap_or(CLAUDE)
}

/// The path in an environment variable.
fn path_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|dir| !dir.is_empty()).map(PathBuf::from)
}

fn by_system(linux: &str, macos: &str, windows: &str) -> PathBuf {
    match System::HERE {
        System::MacOs => macos.into(),
        System::Windows => windows.into(),
        _ => linux.into(),
    }
}

fn has(payload: &Value, field: &str) -> bool {
    payload.get(field).is_some()
}

/// Gives fields other names, where they have a value.
fn rename(payload: &mut Value, names: &[(&str, &str)]) {
    let Some(fields) = payload.as_object_mut() else { return };
    for (from, to) in names {
        if let Some(value) = fields.remove(*from).filter(|value| !value.is_null() && *value != "") {
            fields.insert((*to).into(), value);
        }
    }
}
