//! One file for each agent. To add one, write its file and give it a row in [`ALL`].

mod claude;
mod codex;
mod common;
mod copilot;
mod cursor;
mod gemini;
mod neutral;
mod opencode;
mod qwen;

use serde_json::Value;

use crate::agent::Host;

/// The default.
pub const CLAUDE: Host = &claude::Claude;

/// Every agent that oops can be installed into.
struct Listed {
    host: Host,
    /// When several agents take a payload for their own, the highest wins. An agent whose payloads are like another's but
    /// for one more field goes above that one.
    precedence: u8,
}

/// Every agent that oops can be installed into, in the order in which they are shown.
const ALL: &[Listed] = &[
    Listed { host: CLAUDE, precedence: 0 },
    Listed { host: &codex::Codex, precedence: 10 },
    Listed { host: &gemini::Gemini, precedence: 20 },
    Listed { host: &cursor::Cursor, precedence: 50 },
    Listed { host: &copilot::Copilot, precedence: 30 },
    Listed { host: &opencode::OpenCode, precedence: 70 },
    Listed { host: &qwen::Qwen, precedence: 40 },
];

/// It sends events, and cannot be installed into.
const NEUTRAL: Listed = Listed { host: &neutral::Neutral, precedence: 60 };

/// Every agent that oops can be installed into.
pub fn all() -> impl Iterator<Item = Host> {
    ALL.iter().map(|listed| listed.host)
}

/// The host that has sent a payload. Several run the hooks in Claude Code's settings, which name none. The environment
/// says little: one agent may run inside another.
pub fn sender(payload: &Value) -> Host {
    let event = payload["hook_event_name"].as_str().unwrap_or_default();
    let claimants = ALL.iter().chain([&NEUTRAL]).filter(|listed| listed.host.has_sent(payload, event));
    claimants.max_by_key(|listed| listed.precedence).map_or(CLAUDE, |listed| listed.host)
}
