//! From an event to a snapshot, and from what `oops-snap` found to what the hook says.

use std::{
    io::{BufRead, BufReader, Write},
    path::PathBuf,
    process::Stdio,
    sync::mpsc,
    thread,
    time::Duration,
};

use jiff::Timestamp;
use oops_common::{
    Context, Error, Result, digest, jsonl, mask,
    name::Name,
    record::{CallRequest, Damage, Failure, Record, Request, Restored, Served, Skip, Snapshot, trigger},
    sibling, term,
};
use oops_hosts::{Event, Host, Kind, Reply, settings::TIMEOUT};
use oops_shell::Class;

use crate::{
    call, rewound, setup, slash,
    state::{self, Notes},
};

/// From this many deleted files on, a turn is worth a word.
const MANY_FILES: usize = 10;

pub fn record(event: &Event) -> Reply {
    let Some((mut call, ask)) = request(event) else { return Reply::default() };
    let session = Notes::of_session(event);
    call.request.project_dir = start_of(event, &session);
    // Hooks run side by side, so each of the turn's other projects has a note of its own.
    let reached = session.below("reached");
    call.turn_roots = session.get("turn-root").into_iter().chain(reached.all()).collect();
    let request = &call.request;
    if matches!(event.kind, Kind::Start | Kind::Prompt(_)) && session.get::<Name>("root").is_none() {
        state::expire_sessions();
    }
    let mut reply = Reply { ask, ..Reply::default() };
    let served = snap(&call).map(|served| {
        for root in served.roots.iter().filter(|root| !call.turn_roots.contains(root)) {
            let _ = reached.set(&digest::short(root), root);
        }
        served.record
    });
    match served {
        Ok(Record::Skipped { reason: Skip::Disabled }) => return Reply::default(),
        Ok(Record::Snapshot(snapshot)) => {
            if snapshot.trigger == trigger::PROMPT {
                reached.clear();
                let _ = session.set("turn-root", &snapshot.root());
            }
            follow_up(event, &session, *snapshot, &mut reply);
        }
        Ok(_) => {}
        Err(Error { message, .. }) => {
            let text = term::one_line(&message);
            let is_new = session.is_new_failure(&text);
            let way_out = event.host.explain_failure().unwrap_or("Run `oops doctor`.".into());
            if request.risky && matches!(event.kind, Kind::Before(_)) {
                let call = term::cut(&term::one_line(&request.message), 60);
                reply.notices.push(format!("oops is not protecting your files from `{call}`: {text}. {way_out}"));
            } else if is_new {
                reply.notices.push(format!("oops is not protecting your files: {text}. {way_out}"));
            }
            let _ = Notes::on(event.host.name()).set("last-failure", &Failure { time: Timestamp::now(), message });
        }
    }
    match &event.kind {
        // What cannot be said now is said at the next prompt.
        Kind::End { heard: false } if !reply.notices.is_empty() => {
            drop(session.set("unsaid", &std::mem::take(&mut reply.notices)))
        }
        Kind::Prompt(_) if request.trigger == trigger::PROMPT => {
            reply.notices.extend(session.take::<Vec<String>>("unsaid").unwrap_or_default());
            slash::forget_preview(&session);
        }
        // A client that has no IDs for prompts does not let a hook answer a command either.
        Kind::Prompt(_) if event.host.skill().is_some() && event.turn.is_none() => {
            reply.answer = Some(slash::TOO_OLD.into())
        }
        _ => {}
    }
    reply
}

/// What to ask of `oops-snap`, if anything, and what the call must ask the user.
fn request(event: &Event) -> Option<(CallRequest, Option<&'static str>)> {
    let mut whole = CallRequest::default();
    let mut request = Request {
        cwd: Some(event.cwd.as_path().into()),
        agent: Some(event.agent.clone()),
        session: event.session.clone(),
        turn: event.turn.clone(),
        subagent: event.subagent.clone(),
        ..Request::default()
    };
    let mut ask = None;
    let trigger = match &event.kind {
        Kind::Other | Kind::Slash(_) => return None,
        Kind::Start => trigger::SESSION_START,
        Kind::End { .. } => trigger::POST_TURN,
        Kind::Prompt(prompt) => {
            request.message = mask::mask(&readable(prompt));
            whole.transcript = event.transcript.as_deref().map(Name::from);
            request.no_tool_hooks = setup::lacks_tool_hooks(event);
            let is_ours = matches!(prompt.split_whitespace().next(), Some("/oops" | "/oops:oops"));
            if is_ours { trigger::MESSAGE } else { trigger::PROMPT }
        }
        Kind::Before(call) | Kind::After(call) => {
            let (place, before) = (event.place(), matches!(event.kind, Kind::Before(_)));
            let (verdict, mentions) = call::judge(call, &place);
            if verdict.class == Class::Read {
                return None;
            }
            // After a `cd`, the host reports where the command ended, and its paths would be misread.
            if before || !verdict.wanders {
                request.paths = names(&verdict.paths);
            }
            request.message = call::message(call, &verdict, &place);
            request.call = Some(call::id(call));
            request.background = call.background || verdict.background;
            request.risky = verdict.class == Class::Risky;
            request.sweep = verdict.sweep;
            if before {
                // An agent that runs inside Claude Code inherits this.
                whole.pid = std::env::var("CLAUDE_PID").ok().and_then(|pid| pid.parse().ok());
                let found = mentions.find(&place);
                whole.mentions = names(&found.files);
                whole.entered = names(&found.entered);
                // What an edit writes into a file does not run.
                if call.trigger() != trigger::PRE_EDIT {
                    whole.pointed = names(found.dirs.union(&found.files));
                }
            }
            ask = verdict.ask.filter(|_| before);
            if before { call.trigger() } else { trigger::POST_TOOL }
        }
    };
    whole.request = Request { trigger: trigger.into(), ..request };
    Some((whole, ask))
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

/// Where the session began: what the host says, or else the first directory that it was seen in.
fn start_of(event: &Event, session: &Notes) -> Option<Name> {
    let first_seen = || {
        let cwd = Name::from(event.cwd.as_path());
        session.get("start").or_else(|| session.set("start", &cwd).ok().map(|()| cwd))
    };
    event.project_dir.as_deref().map(Name::from).or_else(first_seen)
}

/// Sends a request, and waits for the answer but not for the process, which may have more to save.
fn snap(request: &CallRequest) -> Result<Served> {
    let mut command = sibling::command("oops-snap");
    let spawned = command.arg("--stdin").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
    let mut child = spawned.context(|| sibling::cannot_run(&command))?;
    let (question, (sender, receiver)) = (jsonl::line(request), mpsc::channel());
    thread::Builder::new().spawn(move || {
        let mut line = String::new();
        let _ = child.stdin.take().map(|mut stdin| stdin.write_all(question.as_bytes()));
        let _ = child.stdout.take().map(|stdout| BufReader::new(stdout).read_line(&mut line));
        let ended = |_| child.wait().map_or_else(|error| error.to_string(), |status| status.to_string());
        let _ = sender.send(serde_json::from_str(&line).map_err(ended));
    })?;
    match receiver.recv_timeout(TIMEOUT - Duration::from_secs(5)) {
        Ok(Ok(Served { record: Record::Error { message }, .. })) => Err(Error::new(message)),
        Ok(Ok(served @ Served { record: Record::Snapshot(_) | Record::Skipped { .. }, .. })) => Ok(served),
        Ok(Ok(_)) => Err(Error::new("oops-snap gave an answer that is no snapshot; install all the oops tools anew")),
        Ok(Err(status)) => Err(Error::new(format!("oops-snap gave no answer ({status})"))),
        Err(_) => Err(Error::new("oops-snap did not answer in time")),
    }
}

fn follow_up(event: &Event, session: &Notes, snapshot: Snapshot, reply: &mut Reply) {
    let (root, news) = (snapshot.root(), snapshot.news);
    if matches!(event.kind, Kind::End { heard: true }) {
        reply.notices.extend(rewound::notice(event, session, &root.to_path()));
    }
    if matches!(event.kind, Kind::Start | Kind::Prompt(_)) {
        let _ = session.set("root", &root);
    }
    let _ = Notes::on(event.host.name()).set("last-run", &Timestamp::now());
    session.forget_failures();
    if news.prune_due {
        // If it cannot start, the next snapshot finds it due again.
        let _ = sibling::detach(sibling::command("oops-prune").arg("--auto").current_dir("/"));
    }
    let signed = |text: String| if text.starts_with("oops") { text } else { format!("oops: {text}") };
    let notices = news.notices.into_iter().map(|notice| (notice.key, signed(notice.text)));
    let warning = news.damage.and_then(|damage| Some((format!("damage {}", damage.id), warning(&damage, event.host)?)));
    reply.notices.extend(notices.chain(warning).filter(|(key, _)| session.is_new(key)).map(|(_, text)| text));
    reply.note = news.restored.filter(|restored| restored.count > 0).map(|restored| note(&restored));
}

fn warning(damage: &Damage, host: Host) -> Option<String> {
    if damage.replaced_git {
        let id = &damage.id;
        return Some(format!(
            "oops: this turn replaced a .git directory. To take it back: `oops revert {id} --git` in a terminal."
        ));
    }
    let lost = match (damage.deleted >= MANY_FILES, damage.lost_git) {
        (true, true) => format!("{} files and a .git directory", damage.deleted),
        (true, false) => format!("{} files", damage.deleted),
        (false, true) => "a .git directory".into(),
        (false, false) => return None,
    };
    let inside = if host.skill().is_some() { format!(", or `/oops revert {}` here", damage.id) } else { String::new() };
    Some(format!("oops: this turn deleted {lost}. To take it back: `oops revert {}` in a terminal{inside}.", damage.id))
}

fn note(restored: &Restored) -> String {
    let unnamed = restored.count.saturating_sub(restored.paths.len());
    let more = if unnamed > 0 { format!(" and {unnamed} more") } else { String::new() };
    format!(
        "The user has put these files back to an earlier state, on purpose: {}{more}. \
         Read them again before you rely on them, and do not redo those changes unless asked.",
        restored.paths.join(", ")
    )
}
