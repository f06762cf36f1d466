//! What oops adds to a host's settings, and how it gets them back to what they were. No I/O.

use std::time::Duration;

use oops_common::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::splice::{Document, Step};
use crate::{
    host::{Hook, Host, Moment},
    platform,
    record::TIMEOUT,
    state::digest,
};

/// The commonest tools that only read. Claude Code need not start the hook for them.
const ALL_BUT_READERS: &str = "^(?!(Read|Grep|Glob|WebFetch|WebSearch|Agent|Task|TodoWrite)$)";

/// How a host is to start the hook.
pub struct Launch {
    pub command: String,
    /// `command` is a path to run as it is, and not shell text.
    pub direct: bool,
}

impl Launch {
    pub fn new(host: Host, program: &str, direct: bool) -> Launch {
        let command = match host {
            Host::Claude if direct => return Launch { command: program.into(), direct },
            Host::Claude => platform::shell_word(program),
            _ => format!("{} --agent {}", platform::shell_word(program), host.name()),
        };
        Launch { command, direct: false }
    }
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Entry {
    Group {
        #[serde(skip_serializing_if = "Option::is_none")]
        matcher: Option<&'static str>,
        hooks: Vec<Entry>,
    },
    Command {
        r#type: &'static str,
        command: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        args: Option<[&'static str; 0]>,
        timeout: u128,
    },
}

/// What goes into an event's list.
pub fn entry(host: Host, hook: &Hook, launch: &Launch) -> Entry {
    let timeout = match hook.moment {
        // A restore has no deadline.
        Moment::Slash => Duration::from_secs(3600),
        Moment::Abort if host == Host::Codex => Duration::from_secs(3),
        _ => TIMEOUT,
    };
    let timeout = if host == Host::Gemini { timeout.as_millis() } else { timeout.as_secs().into() };
    let command = Entry::Command {
        r#type: "command",
        command: launch.command.clone(),
        args: launch.direct.then_some([]),
        timeout,
    };
    let matcher = match (host, hook.moment) {
        (Host::Cursor, _) => return command,
        (Host::Claude, Moment::Before | Moment::After) => Some(ALL_BUT_READERS),
        (Host::Claude, Moment::Slash) => Some("^(oops:)?oops$"),
        _ => None,
    };
    Entry::Group { matcher, hooks: vec![command] }
}

/// The program that a hook runs, if that is `oops-hook` and nothing more.
pub fn our_program(hook: &Value) -> Option<String> {
    let command = hook["command"].as_str()?.trim();
    let program = command.rsplit_once(" --agent ").map_or(command, |(program, _)| program);
    let unquoted = |quote| program.strip_prefix(quote)?.strip_suffix(quote);
    let program = match (unquoted('\''), unquoted('"')) {
        (Some(quoted), _) => quoted.replace(r"'\''", "'"),
        (_, Some(quoted)) => quoted.into(),
        _ if hook["args"].is_array() || !program.contains([';', '&', '|']) => program.into(),
        _ => return None,
    };
    matches!(program.rsplit(['/', '\\']).next()?, "oops-hook" | "oops-hook.exe").then_some(program)
}

/// One of our hooks in a settings file.
pub struct Wired<'a> {
    pub event: &'a str,
    pub hook: &'a Value,
    matcher: Option<&'a str>,
    /// Its group's place in the event's list, and its own place in that if it shares it.
    pub place: (usize, Option<usize>),
}

impl Wired<'_> {
    /// Whether some call could run without waiting for it.
    pub fn is_narrowed(&self) -> bool {
        let matches_all = matches!(self.matcher, None | Some("" | "*" | ".*" | ALL_BUT_READERS));
        !matches_all || self.hook["async"] == true || self.hook.get("if").is_some()
    }
}

pub fn wired(settings: &Value) -> Vec<Wired<'_>> {
    fn items(list: &Value) -> impl Iterator<Item = (usize, &Value)> {
        list.as_array().into_iter().flatten().enumerate()
    }
    let mut found = Vec::new();
    for (event, groups) in settings["hooks"].as_object().into_iter().flatten() {
        for (n, group) in items(groups) {
            let shared = items(&group["hooks"]).count() > 1;
            // Cursor has hooks where the others have groups.
            for (m, hook) in items(&group["hooks"]).chain([(0, group)]).filter(|(_, hook)| our_program(hook).is_some())
            {
                found.push(Wired { event, hook, matcher: group["matcher"].as_str(), place: (n, shared.then_some(m)) });
            }
        }
    }
    found
}

/// A setting of Claude Code's that has the wrong type, for which it skips the whole file.
pub fn mistyped(host: Host, settings: &Value) -> Option<String> {
    type Test = fn(&Value) -> bool;
    let shapes: [(&str, Test, &str); 5] = [
        ("text", Value::is_string, "model apiKeyHelper outputStyle language"),
        ("true or false", Value::is_boolean, "disableAllHooks includeCoAuthoredBy alwaysThinkingEnabled"),
        ("a number", Value::is_number, "cleanupPeriodDays"),
        ("an object", Value::is_object, "env permissions statusLine enabledPlugins sandbox"),
        ("a list", Value::is_array, "permissions/allow permissions/deny permissions/ask"),
    ];
    shapes.into_iter().filter(|_| host == Host::Claude).find_map(|(shape, fits, keys)| {
        let key = keys.split(' ').find(|key| settings.pointer(&format!("/{key}")).is_some_and(|value| !fits(value)))?;
        Some(format!("its `{}` is not {shape}", key.replace('/', ".")))
    })
}

/// Parses a settings file as its host would.
pub fn parse(host: Host, text: &str) -> Result<Value> {
    let value = match (serde_json::from_str(text), Document(text.into()).value()) {
        (Ok(value), _) => value,
        (Err(_), Ok(value)) if host == Host::Gemini => value,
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
    if host == Host::Cursor && before.get("version").is_none() {
        document.append(&[], Some("version"), &1)?;
    }
    if before.get("hooks").is_none() {
        document.append(&[], Some("hooks"), &serde_json::Map::new())?;
    }
    for hook in hooks {
        let entry = entry(host, hook, launch);
        match before["hooks"].get(hook.event) {
            Some(_) => document.append(&[Step::Key("hooks"), Step::Key(hook.event)], None, &entry)?,
            None => document.append(&[Step::Key("hooks")], Some(hook.event), &[entry])?,
        }
    }
    Ok(document.0)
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

/// What [`without_hooks`] cannot know: that there was no file, say, or already an empty `hooks`.
/// It holds only the part of the file that differs, since the rest may hold keys.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Receipt {
    /// The digest of the text that it applies to.
    bare: String,
    /// How many bytes at the start and at the end are as they were, and what lay between.
    original: Option<(usize, usize, Vec<u8>)>,
}

impl Receipt {
    pub fn new(original: Option<&str>, bare: &str) -> Receipt {
        let difference = |original: &str| {
            let start = original.bytes().zip(bare.bytes()).take_while(|(a, b)| a == b).count();
            let (original, bare) = (&original.as_bytes()[start..], &bare.as_bytes()[start..]);
            let end = original.iter().rev().zip(bare.iter().rev()).take_while(|(a, b)| a == b).count();
            (start, end, original[..original.len() - end].to_vec())
        };
        Receipt { bare: digest(bare.as_bytes()), original: original.map(difference) }
    }

    /// The file as it was before `install`, unless its owner has edited it since.
    pub fn restore(&self, bare: String) -> Option<String> {
        if digest(bare.as_bytes()) != self.bare {
            return Some(bare);
        }
        let (start, end, middle) = self.original.as_ref()?;
        let parts = bare.as_bytes().get(..*start).zip(bare.len().checked_sub(*end).map(|at| &bare.as_bytes()[at..]));
        Some(parts.and_then(|(head, tail)| String::from_utf8([head, middle, tail].concat()).ok()).unwrap_or(bare))
    }
}
