//! Has `oops-snap` save the project for an event, and keeps the session's notes up to date.

use std::{
    io, mem,
    process::Stdio,
    time::{Duration, Instant},
};

use oops_common::{
    Context, Error, Result, digest, jsonl,
    name::Name,
    record::{CallRequest, Deadline, Record, Request, Served, Skip, Snapshot, trigger},
    sibling, term,
};
use oops_hosts::{Event, EventKind, Reply, TIMEOUT};

use crate::{
    exchange,
    history::History,
    news,
    request::{self, Wanted},
    rewound, slash,
    state::{self, Notes},
};

pub fn record(event: &Event) -> Reply {
    let Some(Wanted { mut snapshot, ask }) = request::for_event(event) else { return Reply::default() };
    let session = Notes::of_session(event);
    snapshot.request.project_dir = start_of(event, &session);
    let mut reply = Reply { ask, ..Reply::default() };
    match save(event, &session, &mut snapshot) {
        Ok(Record::Skipped { reason: Skip::Disabled }) => return Reply::default(),
        Ok(Record::Snapshot(saved)) => follow_up(event, &session, *saved, &mut reply),
        Ok(_) => {}
        Err(error) => {
            reply.notices.extend(failure_notice(event, &session, &snapshot.request, &error));
            History::of(event.host).note_failure(error.message);
        }
    }
    match &event.kind {
        // What cannot be said now is said at the next prompt.
        EventKind::End { heard: false } if !reply.notices.is_empty() => {
            let _ = session.set("unsaid", &mem::take(&mut reply.notices));
        }
        EventKind::Prompt(_) if snapshot.request.trigger == trigger::PROMPT => {
            reply.notices.extend(session.take::<Vec<String>>("unsaid").unwrap_or_default());
            slash::forget_preview(&session);
        }
        // A client that has no IDs for prompts does not let a hook answer a command either.
        EventKind::Prompt(_) if event.host.skill().is_some() && event.turn.is_none() => {
            reply.answer = Some(slash::TOO_OLD.into())
        }
        _ => {}
    }
    reply
}

/// Asks for the snapshot, and keeps track of the projects that the turn has reached.
fn save(event: &Event, session: &Notes, request: &mut CallRequest) -> Result<Record> {
    // Hooks run side by side, so each of the turn's other projects has a note of its own.
    let reached = session.below("reached");
    request.turn_roots = session.get("turn-root").into_iter().chain(reached.all()).collect();
    let is_new_session =
        matches!(event.kind, EventKind::Start | EventKind::Prompt(_)) && session.get::<Name>("root").is_none();
    if is_new_session {
        state::expire_sessions();
    }
    request.keeps_time = true;
    let served = snap(request)?;
    for root in served.roots.iter().filter(|root| !request.turn_roots.contains(root)) {
        let _ = reached.set(&digest::short(root), root);
    }
    if let Record::Snapshot(snapshot) = &served.record
        && snapshot.trigger == trigger::PROMPT
    {
        reached.clear();
        let _ = session.set("turn-root", &snapshot.root());
    }
    Ok(served.record)
}

/// What to say of a snapshot that failed: once for each cause, and before every risky call.
fn failure_notice(event: &Event, session: &Notes, request: &Request, error: &Error) -> Option<String> {
    let cause = term::one_line(&error.message);
    let is_new = session.is_new_failure(&cause);
    let way_out = event.host.explain_failure().unwrap_or("Run `oops doctor`.".into());
    if request.risky && matches!(event.kind, EventKind::Before(_)) {
        let call = term::cut(&term::one_line(&request.message), 60);
        Some(format!("oops is not protecting your files from `{call}`: {cause}. {way_out}"))
    } else if is_new {
        Some(format!("oops is not protecting your files: {cause}. {way_out}"))
    } else {
        None
    }
}

/// Where the session began: what the host says, or else the first directory that it was seen in.
fn start_of(event: &Event, session: &Notes) -> Option<Name> {
    if let Some(dir) = event.project_dir.as_deref().map(Name::from).or_else(|| session.get("start")) {
        return Some(dir);
    }
    let cwd = Name::from(event.cwd.as_path());
    session.set("start", &cwd).ok()?;
    Some(cwd)
}

/// Sends a request, and waits for the answer but not for the process, which may have more to save.
fn snap(request: &CallRequest) -> Result<Served> {
    let mut command = sibling::command("oops-snap");
    let spawned = command.arg("--stdin").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
    let mut child = spawned.context(|| sibling::cannot_run(&command))?;
    let end = Instant::now() + TIMEOUT - Duration::from_secs(5);
    let mut answers = exchange::ask(&mut child, jsonl::line(request), end).context(|| "cannot talk to oops-snap")?;
    let mut line_by = |end, otherwise: &str| match answers.line(end) {
        Err(error) if error.kind() == io::ErrorKind::TimedOut => Err(Error::new(otherwise)),
        line => Ok(line.unwrap_or_default()),
    };
    let mut answer = line_by(end, "oops-snap did not answer in time")?;
    if let Ok(Deadline { milliseconds, message, .. }) = serde_json::from_str(&answer) {
        let left = Duration::from_millis(milliseconds).min(TIMEOUT);
        answer = line_by(end.min(Instant::now() + left), &message)?;
    }
    let Ok(served) = serde_json::from_str::<Served>(&answer) else {
        return Err(Error::new(format!("oops-snap gave no answer ({})", exchange::how_it_ended(child, end))));
    };
    match &served.record {
        Record::Snapshot(_) | Record::Skipped { .. } => Ok(served),
        Record::Error { message } => Err(Error::new(message)),
        _ => Err(Error::new("oops-snap gave an answer that is no snapshot; install all the oops tools anew")),
    }
}

fn follow_up(event: &Event, session: &Notes, snapshot: Snapshot, reply: &mut Reply) {
    let root = snapshot.root();
    if matches!(event.kind, EventKind::End { heard: true }) {
        reply.notices.extend(rewound::notice(event, session, &root.to_path()));
    }
    if matches!(event.kind, EventKind::Start | EventKind::Prompt(_)) {
        let _ = session.set("root", &root);
    }
    History::of(event.host).note_run();
    session.forget_failures();
    if snapshot.news.prune_due {
        // If it cannot start, the next snapshot finds it due again.
        let _ = sibling::detach(sibling::command("oops-prune").arg("--auto").current_dir("/"));
    }
    news::tell(snapshot.news, event.host, session, reply);
}
