//! `--discard`: throwing away what is pending. It works whatever the state file says.

use std::time::Duration;

use oops_common::{
    Error, Exit, Result,
    cli::Args,
    record::Outcome,
    term::{self, Progress},
};

use crate::{
    cli::Backend,
    unix::{
        backend::{self, Diff, clone, namespace, overlay},
        files::{self, Copying, Replay},
        report::Report,
        sandbox::{Sandbox, State},
        tell, timeline,
    },
};

/// Discards the pending sandbox.
pub fn discard(args: &Args) -> Result<Exit> {
    let dry = args.has("--dry-run");
    let Some(mut sandbox) = super::pending(args, !dry)? else { return Ok(Exit::Done) };
    let state = sandbox.state().unwrap_or_else(|_| State::new(&sandbox.dir));
    if dry {
        let report = Report::new(&Diff::of(&sandbox, &state)?.changes, &[]);
        let sentence = format!("A discard would throw this away: {}.", report.totals());
        return super::conclude(args, Some(&report), &sentence, Outcome::default()).map(|()| Exit::Done);
    }
    match sandbox.backend() {
        Backend::Overlay => drop_layer(args, &mut sandbox, &state),
        Backend::Clone if args.has("--overwrite") && clone::require(&sandbox).is_err() => {
            close(args, &mut sandbox, &state, None, "It had no copy to put back.")
        }
        Backend::Clone => put_back(args, &mut sandbox, &state),
    }
}

fn drop_layer(args: &Args, sandbox: &mut Sandbox, state: &State) -> Result<Exit> {
    let left = state.unsettled.map(|_| namespace::occupants(sandbox, Duration::ZERO)).unwrap_or_default();
    if !left.is_empty() {
        tell(format!("still running, and unable to write the real files: {}", left.join(", ")));
    }
    let mut aftermath = "The real files stay as they are.";
    if state.span.as_ref().is_some_and(|span| span.answered) {
        overlay::tidy(sandbox)?;
        aftermath = "A commit of it had begun; `oops undo` takes that part back.";
    }
    close(args, sandbox, state, None, aftermath)
}

fn put_back(args: &Args, sandbox: &mut Sandbox, state: &State) -> Result<Exit> {
    backend::require_no_mounts(sandbox)?;
    let mut back = clone::way_back(sandbox)?;
    back.require_complete()?;
    let mut undo = None;
    if back.changes.iter().any(|change| change.visible && change.old.is_some()) {
        match timeline::save_doomed(sandbox, state, &back.changes) {
            Ok(snapshot) => undo = snapshot,
            Err(error) if args.has("--overwrite") => tell(format!("going on without a snapshot: {error}")),
            Err(error) => {
                return Err(Error::new(format!(
                    "nothing was discarded, because the files could not be saved first: {error}\n\
                     `oops-run --discard --overwrite` goes on without that."
                )));
            }
        }
    }
    Replay::tidy(&mut back.old, back.changes.iter().map(|change| &change.path));
    let failures =
        Replay::new(&mut back.new, &mut back.old, Copying::Any).apply(&back.changes, &Progress::start("Restoring"));
    if !failures.is_empty() {
        return super::partly(args, "discard", failures);
    }
    files::sync(&sandbox.dir)?;
    let saved = undo.as_ref().map(|id| format!("\nWhat they replaced is in snapshot {id}, as far as snapshots cover."));
    close(args, sandbox, state, undo, &format!("The files are back.{}", saved.unwrap_or_default()))
}

fn close(args: &Args, sandbox: &mut Sandbox, state: &State, undo: Option<String>, aftermath: &str) -> Result<Exit> {
    if let Err(error) = timeline::end(sandbox, state) {
        tell(format!("the timeline does not show that this sandbox has ended: {error}"));
    }
    sandbox.remove()?;
    let sentence = format!("Discarded the sandbox{}. {aftermath}", named(state));
    super::conclude(args, None, &sentence, Outcome { applied: true, undo, ..Outcome::default() })?;
    Ok(Exit::Done)
}

/// Such as `` of `make` and 2 earlier runs``.
fn named(state: &State) -> String {
    let Some((last, earlier)) = state.commands.split_last() else { return String::new() };
    let earlier =
        if earlier.is_empty() { String::new() } else { format!(" and {}", term::count(earlier.len(), "earlier run")) };
    format!(" of `{}`{earlier}", term::cut(&term::one_line(last), 40))
}
