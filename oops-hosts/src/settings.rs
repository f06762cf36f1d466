//! What oops adds to a host's settings, and how it gets them back to what they were. No I/O.

use std::time::Duration;

use oops_common::{Error, Result};
use serde::Serialize;
use serde_json::Value;

pub use crate::launch::Launch;
use crate::{
    Format, Hook, Host, launch,
    splice::{Document, Step},
};

/// How long a host lets the hook run. `oops.deadline` is far shorter; this is for a disk that hangs.
pub const TIMEOUT: Duration = Duration::from_secs(60);

/// Claude Code need not start the hook for the commonest tools that only read. Copilot matches all of a name.
pub(crate) const ALL_BUT_READERS: &str = "^(?!(Read|Grep|Glob|WebFetch|WebSearch|Agent|Task|TodoWrite)$).*";

/// The same, as the first release wrote it.
pub(crate) const OLD_ALL_BUT_READERS: &str = "^(?!(Read|Grep|Glob|WebFetch|WebSearch|Agent|Task|TodoWrite)$)";

/// One hook.
#[derive(Debug, Serialize)]
pub struct Command {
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

impl Command {
    pub(crate) fn new(command: String, timeout: u64) -> Command {
        Command { r#type: "command", command, args: None, bash: None, powershell: None, shell: None, timeout }
    }
}

/// What goes into an event's list.
#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Entry {
    /// Most hosts have groups there.
    Group {
        /// The tools or the commands that it is for.
        #[serde(skip_serializing_if = "Option::is_none")]
        matcher: Option<&'static str>,
        /// Ours.
        hooks: [Command; 1],
    },
    /// The others have hooks.
    Bare(Command),
}

/// Whether settings turn our plugin on or off.
pub fn plugin_enabled(settings: &Value) -> Option<bool> {
    settings["enabledPlugins"].as_object()?.iter().find(|(name, _)| name.starts_with("oops@"))?.1.as_bool()
}

/// The program that a hook runs, if that is `oops-hook` and nothing more.
pub fn our_program(hook: &Value) -> Option<String> {
    let command = hook["command"].as_str()?.trim();
    let program = if hook["args"].is_array() { command.into() } else { launch::program_in(command)? };
    matches!(program.rsplit(['/', '\\']).next()?, "oops-hook" | "oops-hook.exe").then_some(program)
}

/// One of our hooks in a settings file.
#[derive(Debug)]
pub struct Wired<'a> {
    /// Its event.
    pub event: &'a str,
    pub(crate) hook: &'a Value,
    pub(crate) matcher: Option<&'a str>,
    /// Its group's place in the event's list, and its own place in that if it shares it.
    pub(crate) place: (usize, Option<usize>),
}

impl Wired<'_> {
    /// Whether some call could run without waiting for it.
    pub fn is_narrowed(&self) -> bool {
        let matches_all = matches!(self.matcher, None | Some("" | "*" | ".*" | ALL_BUT_READERS | OLD_ALL_BUT_READERS));
        !matches_all || self.hook["async"] == true || self.hook.get("if").is_some()
    }
}

/// Our hooks in some settings.
pub fn wired(settings: &Value) -> Vec<Wired<'_>> {
    fn items(list: &Value) -> impl Iterator<Item = (usize, &Value)> {
        list.as_array().into_iter().flatten().enumerate()
    }
    let mut found = Vec::new();
    for (event, groups) in settings["hooks"].as_object().into_iter().flatten() {
        for (n, group) in items(groups) {
            let shared = items(&group["hooks"]).count() > 1;
            // Some hosts have hooks where the others have groups.
            for (m, hook) in items(&group["hooks"]).chain([(0, group)]).filter(|(_, hook)| our_program(hook).is_some())
            {
                found.push(Wired { event, hook, matcher: group["matcher"].as_str(), place: (n, shared.then_some(m)) });
            }
        }
    }
    found
}

/// The settings in a text, if it is any kind of JSON.
pub fn parse_leniently(text: &str) -> Result<Value> {
    Document(text.into()).value()
}

/// Parses a settings file as its host would.
pub fn parse(host: Host, text: &str) -> Result<Value> {
    let text = match host.format() {
        // The script after it may be another release's.
        Format::Script(head, _) => {
            let json = text.strip_prefix(head).and_then(|rest| rest.split_once("\nimport "));
            json.ok_or_else(|| Error::new("it is not the plugin that oops writes"))?.0
        }
        _ => text,
    };
    let value = match (serde_json::from_str(text), Document(text.into()).value()) {
        (Ok(value), _) => value,
        (Err(_), Ok(value)) if host.format() == Format::CommentedJson => value,
        (Err(error), Ok(_)) => {
            return Err(Error::new(format!("it is not plain JSON, which has no comments ({error})")));
        }
        (Err(error), Err(_)) => return Err(Error::new(format!("it is not valid JSON ({error})"))),
    };
    let wrong = |what: &str, shape: &str| Err(Error::new(format!("{what} is not {shape}")));
    match value.get("hooks") {
        _ if !value.is_object() => wrong("its content", "a JSON object"),
        Some(hooks) if !hooks.is_object() => wrong("its `hooks`", "an object"),
        Some(hooks) => {
            match host.hooks().iter().find(|hook| hooks.get(hook.event).is_some_and(|list| !list.is_array())) {
                Some(hook) => wrong(&format!("its `hooks.{}`", hook.event), "a list"),
                None => Ok(value),
            }
        }
        None => Ok(value),
    }
}

/// Settings with our hooks added.
pub fn with_hooks(text: &str, host: Host, hooks: &[Hook], launch: &Launch) -> Result<String> {
    let mut document = Document(if text.trim().is_empty() { "{}\n".into() } else { text.into() });
    let before = document.value()?;
    if host.format() == Format::VersionedJson && before.get("version").is_none() {
        document.append(&[], Some("version"), &1)?;
    }
    if before.get("hooks").is_none() {
        document.append(&[], Some("hooks"), &serde_json::Map::new())?;
    }
    for hook in hooks {
        let entry = host.entry(hook, launch);
        match before["hooks"].get(hook.event) {
            Some(_) => document.append(&[Step::Key("hooks"), Step::Key(hook.event)], None, &entry)?,
            None => document.append(&[Step::Key("hooks")], Some(hook.event), &[entry])?,
        }
    }
    Ok(match host.format() {
        Format::Script(head, tail) => format!("{head}{}{tail}", document.0),
        _ => document.0,
    })
}

/// Settings without our hooks, and without the containers that held nothing else.
pub fn without_hooks(text: &str) -> Result<String> {
    let (mut document, hooks) = (Document(text.into()), Step::Key("hooks"));
    loop {
        let settings = document.value()?;
        let Some(Wired { event, place, .. }) = wired(&settings).pop() else { return Ok(document.0) };
        let only_event = settings["hooks"].as_object().is_some_and(|events| events.len() == 1);
        let only_group = settings["hooks"][event].as_array().is_some_and(|groups| groups.len() == 1);
        match place {
            (group, Some(hook)) => {
                document.remove(&[hooks, Step::Key(event), Step::Index(group), hooks], Step::Index(hook))?
            }
            (group, None) if !only_group => document.remove(&[hooks, Step::Key(event)], Step::Index(group))?,
            _ if !only_event => document.remove(&[hooks], Step::Key(event))?,
            _ => document.remove(&[], hooks)?,
        }
    }
}
