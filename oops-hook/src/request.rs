//! From an event to what `oops-snap` is asked to save.

use std::path::PathBuf;

use oops_common::{
    mask,
    name::Name,
    record::{CallRequest, Request, trigger},
};
use oops_hosts::{Call, Event, EventKind};
use oops_shell::Class;

use crate::{call, setup};

/// What an event calls for.
pub struct Wanted {
    pub snapshot: CallRequest,
    /// What the call would do that only the user should.
    pub ask: Option<&'static str>,
}

/// Gives `None` for an event that needs no snapshot.
pub fn for_event(event: &Event) -> Option<Wanted> {
    let snapshot = match &event.kind {
        EventKind::Other | EventKind::Slash(_) => return None,
        EventKind::Before(call) | EventKind::After(call) => return for_call(event, call),
        EventKind::Start => plain(event, trigger::SESSION_START),
        EventKind::End { .. } => plain(event, trigger::POST_TURN),
        EventKind::Prompt(prompt) => for_prompt(event, prompt),
    };
    Some(Wanted { snapshot, ask: None })
}

/// A request with only what every event has.
fn plain(event: &Event, trigger: &str) -> CallRequest {
    CallRequest::from(Request {
        trigger: trigger.into(),
        cwd: Some(event.cwd.as_path().into()),
        agent: Some(event.agent.clone()),
        session: event.session.clone(),
        turn: event.turn.clone(),
        subagent: event.subagent.clone(),
        ..Request::default()
    })
}

fn for_prompt(event: &Event, prompt: &str) -> CallRequest {
    let is_ours = matches!(prompt.split_whitespace().next(), Some("/oops" | "/oops:oops"));
    let mut snapshot = plain(event, if is_ours { trigger::MESSAGE } else { trigger::PROMPT });
    snapshot.request.message = mask::mask(&readable(prompt));
    snapshot.request.no_tool_hooks = setup::lacks_tool_hooks(event);
    snapshot.transcript = event.transcript.as_deref().map(Name::from);
    snapshot
}

fn for_call(event: &Event, call: &Call) -> Option<Wanted> {
    let place = event.place();
    let (verdict, mentions) = call::judge(call, &place);
    if verdict.class == Class::Read {
        return None;
    }
    let is_before = matches!(event.kind, EventKind::Before(_));
    let mut snapshot = plain(event, if is_before { call.trigger() } else { trigger::POST_TOOL });
    let request = &mut snapshot.request;
    // After a `cd`, the host reports where the command ended, and its paths would be misread.
    if is_before || !verdict.wanders {
        request.paths = names(&verdict.paths);
    }
    request.message = call::message(call, &verdict, &place);
    request.call = Some(call::id(call));
    request.background = call.background || verdict.background;
    request.risky = verdict.class == Class::Risky;
    request.sweep = verdict.sweep;
    if !is_before {
        return Some(Wanted { snapshot, ask: None });
    }

    // An agent that runs inside Claude Code inherits this.
    snapshot.pid = std::env::var("CLAUDE_PID").ok().and_then(|pid| pid.parse().ok());
    let found = mentions.find(&place);
    snapshot.mentions = names(&found.files);
    snapshot.entered = names(&found.entered);
    // What an edit writes into a file does not run.
    if call.trigger() != trigger::PRE_EDIT {
        snapshot.pointed = names(found.dirs.union(&found.files));
    }
    Some(Wanted { snapshot, ask: verdict.ask })
}

fn names<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Vec<Name> {
    paths.into_iter().map(|path| path.as_path().into()).collect()
}

/// A prompt, or the gist of one that the host wrote when a background task ended.
fn readable(prompt: &str) -> String {
    let Some(report) = prompt.trim_start().strip_prefix("<task-notification>") else { return prompt.into() };
    let summary = report.split_once("<summary>").and_then(|(_, rest)| rest.split_once("</summary>"));
    mask::command(summary.map_or("A background task ended", |(summary, _)| summary), false)
}
