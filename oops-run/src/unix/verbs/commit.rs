//! `--commit`: keeping what is pending.
//!
//! Under `overlay` the order is: snapshot, replay, sync, snapshot, and only then the end of the
//! layer. Every step can be done twice, so a killed commit is finished by running it again.

use oops_common::{
    Context, Error, Exit, Result,
    cli::Args,
    record::PathNote,
    term::{self, Progress},
};

use super::{
    outcome,
    pending::{self, Access},
};
use crate::{
    cli::Backend,
    unix::{
        backend::{self, clone, overlay},
        diff::Diff,
        files::{self, Copying, Replay},
        report::Report,
        sandbox::Sandbox,
        selection::Selection,
        state::State,
        timeline,
    },
};

const UNRECORDED: &str = "the files are committed, but the timeline does not know yet; run the commit again";

/// Commits the pending changes, or those selected.
pub fn commit(args: &Args) -> Result<Exit> {
    let Some(sandbox) = pending::find(args, Access::unless_dry_run(args))? else { return Ok(Exit::Done) };
    let state = sandbox.state()?;
    let selection = Selection::of(args, &sandbox)?;
    backend::require_no_mounts(&sandbox)?;
    match sandbox.backend() {
        Backend::Overlay => commit_layer(args, sandbox, state, &selection),
        Backend::Clone => commit_clone(args, sandbox, &state, &selection),
    }
}

fn commit_layer(args: &Args, mut sandbox: Sandbox, mut state: State, selection: &Selection) -> Result<Exit> {
    overlay::require_idle(&sandbox, &state)?;
    let baseline = overlay::baseline(&sandbox, &state)?;
    let mut diff = overlay::diff(&sandbox, &state, &baseline)?;
    let leaves_some = diff.goes_beyond(selection);
    diff.limit(selection);
    // A killed commit may have deleted a selected path already.
    if state.begun_span().is_none() {
        require_known(&mut diff, selection)?;
    }
    diff.require_complete()?;
    if !args.has("--overwrite") {
        require_no_conflicts(&diff)?;
    }
    let report = Report::new(&diff.changes, &diff.conflicts);
    if args.has("--dry-run") {
        return preview(args, &report);
    }

    // After a killed run it is not saved yet, and the commit's own writes must not count as someone else's.
    sandbox.save_baseline(&baseline)?;
    let failures = replay(&sandbox, &mut state, &mut diff, selection)?;
    if !failures.is_empty() {
        return outcome::partly_done(args, "commit", failures);
    }
    if !leaves_some {
        return close(args, &mut sandbox, &state, &report);
    }
    let undo = timeline::end(&sandbox, &state).context(|| UNRECORDED)?;
    overlay::release(&sandbox, baseline, &diff.changes, selection)?;
    state.span = None;
    state.unsettled_since = None;
    sandbox.save(&state)?;
    report_the_rest_pending(args, &report, undo)
}

/// The real files have the changes already, so nothing can conflict, and to commit them all is to drop the clone.
fn commit_clone(args: &Args, mut sandbox: Sandbox, state: &State, selection: &Selection) -> Result<Exit> {
    let mut diff = clone::diff(&sandbox)?;
    let leaves_some = diff.goes_beyond(selection);
    diff.limit(selection);
    require_known(&mut diff, selection)?;
    if leaves_some {
        diff.require_complete()?;
    }
    let report = Report::new(&diff.changes, &diff.conflicts);
    if args.has("--dry-run") {
        return preview(args, &report);
    }

    if !leaves_some {
        return close(args, &mut sandbox, state, &report);
    }
    let failures = clone::keep(&sandbox, &mut diff)?;
    if !failures.is_empty() {
        return outcome::partly_done(args, "commit", failures);
    }
    report_the_rest_pending(args, &report, None)
}

fn preview(args: &Args, report: &Report) -> Result<Exit> {
    outcome::previewed(args, report, &format!("A commit would keep this: {}.", report.totals()))
}

fn report_the_rest_pending(args: &Args, report: &Report, undo: Option<String>) -> Result<Exit> {
    let sentence = format!("Committed: {}. The rest is still pending.", report.totals());
    outcome::done(args, Some(report), &sentence, undo)
}

/// Refuses a path that names nothing. After a typo, the discard of the rest would lose the work.
fn require_known(diff: &mut Diff, selection: &Selection) -> Result<()> {
    for path in &selection.paths {
        if !diff.changes.iter().any(|change| change.path == *path) && diff.old.stat(path)?.is_none() {
            return Err(Error::new(format!("nothing was committed, because there is no {path}; see `oops diff`")));
        }
    }
    Ok(())
}

fn require_no_conflicts(diff: &Diff) -> Result<()> {
    if diff.conflicts.is_empty() {
        return Ok(());
    }
    let paths = outcome::indented_list(diff.conflicts.iter().map(|path| files::shown(path)));
    Err(Error::refused(format!(
        "cannot commit, because {} changed outside the sandbox too:{paths}\n\
         `oops commit -- PATH...` takes other paths, `oops commit --overwrite` takes the\n\
         sandbox's side, and `oops-run --discard` keeps yours.",
        term::count(diff.conflicts.len(), "path")
    )))
}

/// Writes the layer's changes to the real files, durably.
fn replay(sandbox: &Sandbox, state: &mut State, diff: &mut Diff, selection: &Selection) -> Result<Vec<PathNote>> {
    if let Some(span) = state.begun_span() {
        overlay::remove_temporaries(sandbox)?;
        // The snapshot of the killed commit does not hold what this one replaces beyond it.
        if span.selection != selection.paths || !diff.conflicts.is_empty() {
            timeline::end(sandbox, state)?;
            state.span = None;
        }
    }
    if diff.changes.iter().any(|change| change.visible) {
        timeline::begin(sandbox, state, selection, Some(&diff.changes))
            .context(|| "nothing was committed, because the files could not be saved first")?;
    }
    let failures =
        Replay::new(&mut diff.new, &mut diff.old, Copying::Any).apply(&diff.changes, &Progress::start("Committing"));
    if state.span.is_some() {
        files::sync(&sandbox.dir).context(|| "cannot write the commit to disk; run it again")?;
    }
    Ok(failures)
}

/// Ends a commit that leaves nothing pending.
fn close(args: &Args, sandbox: &mut Sandbox, state: &State, report: &Report) -> Result<Exit> {
    let undo = timeline::end(sandbox, state).context(|| UNRECORDED)?;
    sandbox.remove()?;
    // With no row of its own, `oops undo` would reach for whatever came before.
    let undo = undo.filter(|id| timeline::is_undoable(sandbox, id));
    let sentence = if report.is_empty() {
        "Closed the sandbox, with nothing left to commit.".into()
    } else if undo.is_some() {
        format!("Committed: {}.\n`oops undo` takes it back, as far as snapshots cover.", report.totals())
    } else {
        format!("Committed: {}.\nSnapshots do not cover this, so `oops undo` cannot take it back.", report.totals())
    };
    outcome::done(args, Some(report), &sentence, undo)
}
