//! Putting a sandbox's real changes on the timeline, between a `pre-commit` and a `post-commit`.

use std::{collections::HashSet, process::Stdio};

use jiff::Timestamp;
use oops_common::{
    Result, jsonl,
    name::Name,
    record::{Record, Request, trigger},
    sibling, term,
};
use oops_store::key;

use super::{
    files::{Change, Tree},
    sandbox::Sandbox,
    selection::Selection,
    state::{Span, State},
    tell::tell,
};

/// The trigger of the snapshot that saves the files before a clone is put back over them.
const PRE_DISCARD: &str = "pre-discard";

/// Saves the files before they change for real, unless that has been done. A commit gives its `changes`. The first run
/// under `clone` gives none, since nobody knows yet what will change.
pub fn begin(sandbox: &Sandbox, state: &mut State, selection: &Selection, changes: Option<&[Change]>) -> Result<()> {
    let mut span = match state.span.clone() {
        Some(span) if span.answered => return Ok(()),
        // A commit was killed while it waited for this very snapshot.
        Some(span) if span.selection == selection.paths => span,
        _ => Span {
            call: format!("sandbox-{}", Timestamp::now().as_nanosecond()),
            selection: selection.paths.clone(),
            answered: false,
            snapshot: None,
        },
    };
    state.span = Some(span.clone());
    let mut request = request(sandbox, state, trigger::PRE_COMMIT);
    match changes {
        Some(changes) => {
            sandbox.save(state)?;
            request.paths = topmost(sandbox, changes);
        }
        None => request.sweep = true,
    }
    span.snapshot = snap(&request)?;
    state.span = Some(Span { answered: true, ..span });
    sandbox.save(state)
}

/// Ends the span that [`begin`] began, if any, and gives the snapshot that takes it back.
pub fn end(sandbox: &Sandbox, state: &State) -> Result<Option<String>> {
    let Some(span) = state.begun_span() else { return Ok(None) };
    snap(&request(sandbox, state, trigger::POST_COMMIT))?;
    Ok(span.snapshot.clone())
}

/// Whether the timeline has anything to take back for a snapshot.
pub fn is_undoable(sandbox: &Sandbox, id: &str) -> bool {
    let mut list = sibling::command("oops-list");
    list.args(["--json", "--undoable", "--trigger", trigger::PRE_COMMIT, "--limit", "1", "-C"])
        .arg(&sandbox.dir)
        .stderr(Stdio::null());
    let rows = sibling::feed(&mut list, b"").ok().and_then(|output| jsonl::parse(&output.stdout).ok());
    rows.unwrap_or_default().iter().any(|row| matches!(row, Record::Snapshot(row) if row.id == id))
}

/// Saves what a discard is about to replace, since not all of it need be the command's work.
pub fn save_before_discard(sandbox: &Sandbox, state: &State, changes: &[Change]) -> Result<Option<String>> {
    snap(&Request { paths: topmost(sandbox, changes), call: None, ..request(sandbox, state, PRE_DISCARD) })
}

fn request(sandbox: &Sandbox, state: &State, trigger: &str) -> Request {
    Request {
        cwd: Some(sandbox.name()),
        trigger: trigger.into(),
        message: term::cut(&state.commands.join("; "), 200),
        call: state.span.as_ref().map(|span| span.call.clone()),
        ..Request::default()
    }
}

fn snap(request: &Request) -> Result<Option<String>> {
    let Record::Snapshot(snapshot) = sibling::snap(request)? else { return Ok(None) };
    for notice in &snapshot.news.notices {
        tell(&notice.text);
    }
    Ok(Some(snapshot.id))
}

/// The changed paths that lie under no other changed path, in full. A new mode of the covered directory itself is left
/// out, since to name that directory would name all that it holds.
fn topmost(sandbox: &Sandbox, changes: &[Change]) -> Vec<Name> {
    let paths =
        || changes.iter().filter(|change| change.visible && !change.path.is_empty()).map(|change| &change.path[..]);
    let all: HashSet<_> = paths().collect();
    let real = Tree::new(&sandbox.dir);
    paths().filter(|path| !key::ancestors(path).any(|dir| all.contains(dir))).map(|path| real.absolute(path)).collect()
}
