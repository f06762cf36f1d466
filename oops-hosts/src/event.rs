//! Every host's events in one shape.

use std::path::PathBuf;

use oops_common::{Error, Result};
use oops_shell::{MAX_PATH, Place, host_path, tidy};
use serde_json::Value;

use crate::{agent::Host, agents::CLAUDE, call::Call, hook::Moment};

/// One event.
#[derive(Debug)]
pub struct Event {
    /// Who has sent it.
    pub host: Host,
    /// The agent's name in the timeline. A neutral event gives its own.
    pub agent: String,
    /// The host's name for it.
    pub name: String,
    /// What has happened.
    pub kind: EventKind,
    /// Where the agent is.
    pub cwd: PathBuf,
    /// The host's project directory, if it says.
    pub project_dir: Option<PathBuf>,
    /// The conversation's file, if oops can read that.
    pub transcript: Option<PathBuf>,
    /// The host's ID for the conversation.
    pub session: Option<String>,
    /// Its ID for the turn.
    pub turn: Option<String>,
    /// Its ID for the subagent that makes the call.
    pub subagent: Option<String>,
}

/// What has happened.
#[derive(Debug)]
pub enum EventKind {
    /// A session has begun.
    Start,
    /// The user has sent this prompt.
    Prompt(String),
    /// The user typed `/oops` and these arguments.
    Slash(String),
    /// A call is about to run.
    Before(Call),
    /// A call has ended.
    After(Call),
    /// A turn has ended.
    End {
        /// Whether the user sees what the hook says.
        heard: bool,
    },
    /// Nothing that oops cares about.
    Other,
}

impl Event {
    /// Reads a host's payload, which is an object. `here` stands in for a missing `cwd`, and `unnamed` for a missing name.
    pub fn read(
        host: Host,
        mut payload: Value,
        here: impl Fn() -> Result<PathBuf>,
        unnamed: Option<&str>,
    ) -> Result<Event> {
        host.translate(&mut payload);
        let text = |key: &str| text_of(&payload, key);
        let id = |key: &str| text(key).map(|id| id.chars().take(200).collect::<String>());
        let name = text("hook_event_name").or(unnamed);
        let name =
            name.ok_or_else(|| Error::new("the event on standard input has no `hook_event_name` or `event` text"))?;

        let cwd = working_dir(&payload, here)?;
        let kind = EventKind::read(host, name, &payload)?;
        let transcript = text("transcript_path").filter(|path| host.has_known_transcripts() && path.len() <= MAX_PATH);
        let project_dir = host.project_dir(&payload, &cwd).map(|dir| dir.to_str().map(host_path).unwrap_or(dir));
        Ok(Event {
            host,
            agent: id("oops_agent").unwrap_or_else(|| host.name().into()),
            name: name.into(),
            kind,
            project_dir: project_dir.filter(|dir| dir.is_absolute()),
            transcript: transcript.map(|path| cwd.join(host_path(path))),
            cwd,
            session: id("session_id"),
            turn: id("prompt_id"),
            subagent: id("agent_id"),
        })
    }

    /// Where its commands run.
    pub fn place(&self) -> Place {
        Place::here(self.cwd.clone(), self.project_dir.clone())
    }
}

impl EventKind {
    /// What the event of this name means. Any host may use Claude Code's names.
    fn read(host: Host, name: &str, payload: &Value) -> Result<EventKind> {
        let text = |key: &str| text_of(payload, key).unwrap_or_default();
        Ok(match host.moment(name).or_else(|| CLAUDE.moment(name)) {
            Some(Moment::Start) if payload["source"] != "compact" => EventKind::Start,
            Some(Moment::Prompt) => EventKind::Prompt(text("prompt").into()),
            Some(Moment::Slash) if matches!(text("command_name"), "oops" | "oops:oops") => {
                EventKind::Slash(text("command_args").into())
            }
            Some(Moment::Before) => EventKind::Before(Call::read(host, payload)),
            Some(Moment::After) => EventKind::After(Call::read(host, payload)),
            Some(Moment::Stop) => EventKind::End { heard: true },
            Some(Moment::Abort) => EventKind::End { heard: false },
            // A plugin's author needs to hear of a mistyped name.
            None if payload.get("oops_agent").is_some() => {
                return Err(Error::new(format!("there is no event `{name}`; use start, prompt, before, after or end")));
            }
            _ => EventKind::Other,
        })
    }
}

/// A field's text, unless it is empty.
fn text_of<'a>(payload: &'a Value, key: &str) -> Option<&'a str> {
    payload[key].as_str().filter(|text| !text.is_empty())
}

/// The payload's `cwd`, made absolute.
fn working_dir(payload: &Value, here: impl Fn() -> Result<PathBuf>) -> Result<PathBuf> {
    let stated = text_of(payload, "cwd").map(host_path).unwrap_or_default();
    if stated.as_os_str().len() > 8 * MAX_PATH {
        return Err(Error::new("the event's `cwd` is too long to be a directory"));
    }
    let absolute = if stated.is_absolute() { stated } else { here()?.join(stated) };
    Ok(tidy(&absolute, false))
}
