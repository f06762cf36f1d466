//! `--discard`: throwing away what is pending. It works whatever the state file says.

use std::time::Duration;

use oops_common::{
    Error, Exit, Result,
    cli::Args,
    term::{self, Progress},
};

use super::{
    outcome,
    pending::{self, Access},
};
use crate::{
    cli::Backend,
    unix::{
        backend::{self, clone, namespace, overlay},
        files::{self, Copying, Replay},
        report::Report,
        sandbox::Sandbox,
        state::State,
        tell::tell,
        timeline,
    },
};

/// Discards the pending sandbox.
pub fn discard(args: &Args) -> Result<Exit> {
    let Some(mut sandbox) = pending::find(args, Access::unless_dry_run(args))? else { return Ok(Exit::Done) };
    let state = sandbox.state().unwrap_or_else(|_| State::new(&sandbox.dir));
    if args.has("--dry-run") {
        let report = Report::new(&backend::diff(&sandbox, &state)?.changes, &[]);
        let sentence = format!("A discard would throw this away: {}.", report.totals());
        return outcome::previewed(args, &report, &sentence);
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
    if state.unsettled_since.is_some() {
        let left = namespace::occupants(sandbox, Duration::ZERO);
        if !left.is_empty() {
            tell(format!("still running, and unable to write the real files: {}", left.join(", ")));
        }
    }
    let mut aftermath = "The real files stay as they are.";
    if state.begun_span().is_some() {
        overlay::remove_temporaries(sandbox)?;
        aftermath = "A commit of it had begun; `oops undo` takes that part back.";
    }
    close(args, sandbox, state, None, aftermath)
}

/// Makes the real files match the clone again, after saving what that replaces.
fn put_back(args: &Args, sandbox: &mut Sandbox, state: &State) -> Result<Exit> {
    backend::require_no_mounts(sandbox)?;
    let mut back = clone::way_back(sandbox)?;
    back.require_complete()?;
    let mut undo = None;
    if back.changes.iter().any(|change| change.visible && change.old.is_some()) {
        match timeline::save_before_discard(sandbox, state, &back.changes) {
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
    Replay::remove_temporaries(&mut back.old, back.changes.iter().map(|change| &change.path));
    let failures =
        Replay::new(&mut back.new, &mut back.old, Copying::Any).apply(&back.changes, &Progress::start("Restoring"));
    if !failures.is_empty() {
        return outcome::partly_done(args, "discard", failures);
    }
    files::sync(&sandbox.dir)?;
    let aftermath = match &undo {
        Some(id) => format!("The files are back.\nWhat they replaced is in snapshot {id}, as far as snapshots cover."),
        None => "The files are back.".into(),
    };
    close(args, sandbox, state, undo, &aftermath)
}

/// Ends the sandbox. `aftermath` is a sentence that says what has become of the real files.
fn close(args: &Args, sandbox: &mut Sandbox, state: &State, undo: Option<String>, aftermath: &str) -> Result<Exit> {
    if let Err(error) = timeline::end(sandbox, state) {
        tell(format!("the timeline does not show that this sandbox has ended: {error}"));
    }
    sandbox.remove()?;
    let sentence = format!("Discarded the sandbox{}. {aftermath}", of_which_runs(state));
    outcome::done(args, None, &sentence, undo)
}

/// Such as `` of `make` and 2 earlier runs``.
fn of_which_runs(state: &State) -> String {
    let Some((last, earlier)) = state.commands.split_last() else { return String::new() };
    let earlier =
        if earlier.is_empty() { String::new() } else { format!(" and {}", term::count(earlier.len(), "earlier run")) };
    format!(" of `{}`{earlier}", term::cut(&term::one_line(last), 40))
}
