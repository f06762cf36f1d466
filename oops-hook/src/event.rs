//! Every host's events in one shape.

use std::{
    env,
    path::{Path, PathBuf},
};

use oops_common::{Error, Result, cli::Args};
use oops_shell::{MAX_PATH, Place, tidy};
use serde_json::{Value, json};

use crate::{
    call::Call,
    host::{Host, Moment},
};

#[derive(Debug)]
pub struct Event {
    pub host: Host,
    /// The host's name for it.
    pub name: String,
    pub kind: Kind,
    pub cwd: PathBuf,
    /// The host's project directory, if it says.
    pub project_dir: Option<PathBuf>,
    pub session: Option<String>,
    pub turn: Option<String>,
    pub subagent: Option<String>,
}

#[derive(Debug)]
pub enum Kind {
    Start,
    Prompt(String),
    /// The user typed `/oops` and these arguments.
    Slash(String),
    Before(Call),
    After(Call),
    End {
        /// Whether the user sees what the hook says.
        heard: bool,
    },
    /// Nothing that oops cares about.
    Other,
}

impl Event {
    /// `named` is the host that the hook's command line gives.
    pub fn read(payload: &Value, named: Option<Host>, args: &Args) -> Result<Event> {
        let text = |keys: &[&str]| keys.iter().find_map(|key| payload[key].as_str().filter(|text| !text.is_empty()));
        let id = |keys: &[&str]| text(keys).map(|id| id.chars().take(200).collect());
        let name = text(&["hook_event_name"]).or_else(|| args.has("--explain").then_some("PreToolUse"));
        let name = name.ok_or_else(|| Error::new("the event on standard input has no `hook_event_name` text"))?;
        let host = sender(payload, name, named);

        let stated = text(&["cwd"]).or(payload["workspace_roots"][0].as_str()).map(Path::new);
        if stated.is_some_and(|dir| dir.as_os_str().len() > 8 * MAX_PATH) {
            return Err(Error::new("the event's `cwd` is too long to be a directory"));
        }
        let cwd = match stated {
            Some(dir) if dir.is_absolute() => tidy(dir, false),
            dir => tidy(&args.dir()?.join(dir.unwrap_or(Path::new(""))), false),
        };
        let project_dir = match host {
            Host::Claude => env::var_os("CLAUDE_PROJECT_DIR").map(PathBuf::from),
            Host::Gemini => env::var_os("GEMINI_PROJECT_DIR").map(PathBuf::from),
            Host::Codex => text(&["workspace_cwd"]).map(PathBuf::from),
            Host::Cursor => {
                let mut roots = payload["workspace_roots"].as_array().into_iter().flatten().filter_map(Value::as_str);
                roots.find(|root| cwd.starts_with(root)).or(payload["workspace_roots"][0].as_str()).map(PathBuf::from)
            }
        };

        // Cursor also runs the hooks in Claude Code's settings, and may use either's names.
        let kind = match host.moment(name).or_else(|| Host::Claude.moment(name)) {
            Some(Moment::Start) if payload["source"] != "compact" => Kind::Start,
            Some(Moment::Prompt) => Kind::Prompt(text(&["prompt"]).unwrap_or_default().into()),
            Some(Moment::Slash) if matches!(text(&["command_name"]), Some("oops" | "oops:oops")) => {
                Kind::Slash(text(&["command_args"]).unwrap_or_default().into())
            }
            Some(Moment::Before) => Kind::Before(call(payload, name)),
            Some(Moment::After) => Kind::After(call(payload, name)),
            Some(moment @ (Moment::Stop | Moment::Abort)) => Kind::End { heard: moment == Moment::Stop },
            _ => Kind::Other,
        };
        Ok(Event {
            host,
            name: name.into(),
            kind,
            cwd,
            project_dir: project_dir.filter(|dir| dir.is_absolute()),
            session: id(&["conversation_id", "session_id"]),
            turn: id(&["prompt_id", "turn_id", "generation_id"]),
            subagent: id(&["agent_id"]),
        })
    }

    pub fn place(&self) -> Place {
        Place::here(self.cwd.clone(), self.project_dir.clone())
    }
}

/// The host that sent a payload. The environment says little: one agent may run inside another.
fn sender(payload: &Value, event: &str, named: Option<Host>) -> Host {
    let has = |key| payload.get(key).is_some();
    let only_knows = |host: Host| host.moment(event).is_some() && Host::Claude.moment(event).is_none();
    if has("conversation_id") || has("cursor_version") || only_knows(Host::Cursor) {
        Host::Cursor
    } else if let Some(host) = named {
        host
    } else if has("timestamp") && !has("permission_mode") || only_knows(Host::Gemini) {
        Host::Gemini
    } else if has("turn_id") || payload["transcript_path"].as_str().is_some_and(|path| path.contains("rollout-")) {
        Host::Codex
    } else {
        Host::Claude
    }
}

fn call(payload: &Value, event: &str) -> Call {
    let (tool, input) = match event {
        "beforeShellExecution" | "afterShellExecution" => ("Shell", &json!({"command": payload["command"]})),
        "afterFileEdit" => ("Write", &json!({"file_path": payload["file_path"]})),
        _ => (payload["tool_name"].as_str().unwrap_or_default(), &payload["tool_input"]),
    };
    let mut call = Call::new(tool, input, payload["tool_use_id"].as_str());
    // The host may have sent a slow command to the background by itself.
    call.background |= payload["tool_response"]["backgroundTaskId"].is_string();
    call
}
