//! What oops adds to a host's settings, and how it gets them back to what they were. No I/O.

use oops_common::{Error, Result};
use serde_json::Value;

use crate::{
    agent::{Format, Host},
    hook::Hook,
    launch::Launch,
    splice::{Document, Segment},
    wired::{Wired, our_hooks},
};

/// The settings in a text, if it is any kind of JSON.
pub fn parse_leniently(text: &str) -> Result<Value> {
    Document(text.into()).value()
}

/// Parses a settings file as its host would.
pub fn parse(host: Host, text: &str) -> Result<Value> {
    let text = match host.format() {
        // The script after it may be another release's.
        Format::Script { head, .. } => {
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
    check_shape(host, &value)?;
    Ok(value)
}

/// Refuses settings that have no place for our hooks.
fn check_shape(host: Host, settings: &Value) -> Result<()> {
    if !settings.is_object() {
        return Err(Error::new("its content is not a JSON object"));
    }
    let Some(hooks) = settings.get("hooks") else { return Ok(()) };
    if !hooks.is_object() {
        return Err(Error::new("its `hooks` is not an object"));
    }
    for Hook { event, .. } in host.hooks() {
        if hooks.get(event).is_some_and(|list| !list.is_array()) {
            return Err(Error::new(format!("its `hooks.{event}` is not a list")));
        }
    }
    Ok(())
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
            Some(_) => document.append(&[Segment::Key("hooks"), Segment::Key(hook.event)], None, &entry)?,
            None => document.append(&[Segment::Key("hooks")], Some(hook.event), &[entry])?,
        }
    }
    Ok(match host.format() {
        Format::Script { head, tail } => format!("{head}{}{tail}", document.0),
        _ => document.0,
    })
}

/// Settings without our hooks, and without the containers that held nothing else.
pub fn without_hooks(text: &str) -> Result<String> {
    let mut document = Document(text.into());
    let hooks = Segment::Key("hooks");
    loop {
        let settings = document.value()?;
        let Some(Wired { event, group, position, .. }) = our_hooks(&settings).pop() else { return Ok(document.0) };
        let only_event = settings["hooks"].as_object().is_some_and(|events| events.len() == 1);
        let only_group = settings["hooks"][event].as_array().is_some_and(|groups| groups.len() == 1);
        if let Some(position) = position {
            document.remove(&[hooks, Segment::Key(event), Segment::Index(group), hooks], Segment::Index(position))?;
        } else if !only_group {
            document.remove(&[hooks, Segment::Key(event)], Segment::Index(group))?;
        } else if !only_event {
            document.remove(&[hooks], Segment::Key(event))?;
        } else {
            document.remove(&[], hooks)?;
        }
    }
}
