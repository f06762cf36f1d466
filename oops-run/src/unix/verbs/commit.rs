//! `--commit`: keeping what is pending.
//!
//! Under `overlay` the order is: snapshot, replay, sync, snapshot, and only then the end of the
//! layer. Every step can be done twice, so a killed commit is finished by running it again.

use oops_common::{
    Context, Error, Exit, Result,
    cli::Args,
    record::{Outcome, PathNote},
    term::{self, Progress},
};

use crate::{
    cli::Backend,
    unix::{
        backend::{self, Diff, Selection, clone, overlay},
        baseline::Baseline,
        files::{self, Copying, Replay},
        report::Report,
        sandbox::{Sandbox, State},
        timeline,
    },
};

/// Commits the pending changes, or those selected.
pub fn commit(args: &Args) -> Result<Exit> {
    let dry = args.has("--dry-run");
    let Some(mut sandbox) = super::pending(args, !dry)? else { return Ok(Exit::Done) };
    let (mut state, selection) = (sandbox.state()?, super::selection(args, &sandbox)?);
    backend::require_no_mounts(&sandbox)?;
    let (mut diff, baseline) = match sandbox.backend() {
        Backend::Overlay => {
            overlay::require_idle(&sandbox, &state)?;
            let baseline = overlay::baseline(&sandbox, &state)?;
            (overlay::diff(&sandbox, &state, &baseline)?, Some(baseline))
        }
        Backend::Clone => (clone::diff(&sandbox)?, None),
    };
    let partial = diff.limit(&selection);
    let resumed = baseline.is_some() && state.span.as_ref().is_some_and(|span| span.answered);
    if !resumed {
        require_known(&mut diff, &selection)?;
    }
    if partial || baseline.is_some() {
        diff.require_complete()?;
    }
    if !args.has("--overwrite") {
        require_no_conflicts(&diff)?;
    }
    let report = Report::new(&diff.changes, &diff.conflicts);
    if dry {
        let sentence = format!("A commit would keep this: {}.", report.totals());
        return super::conclude(args, Some(&report), &sentence, Outcome::default()).map(|()| Exit::Done);
    }

    let failures = match baseline {
        Some(ref baseline) => {
            // After a killed run it is not saved yet, and the commit's own writes must not count as someone else's.
            sandbox.save_baseline(baseline)?;
            replay(&sandbox, &mut state, &mut diff, &selection)?
        }
        None if partial => clone::keep(&sandbox, &mut diff)?,
        None => Vec::new(),
    };
    if !failures.is_empty() {
        return super::partly(args, "commit", failures);
    }
    if !partial {
        return finish(args, &mut sandbox, &state, &report);
    }
    let undo =
        baseline.map(|baseline| release(&sandbox, &mut state, baseline, &diff, &selection)).transpose()?.flatten();
    let sentence = format!("Committed: {}. The rest is still pending.", report.totals());
    super::conclude(args, Some(&report), &sentence, Outcome { applied: true, undo, ..Outcome::default() })?;
    Ok(Exit::Done)
}

/// Refuses a path that names nothing. After a typo, the discard of the rest would lose the work.
fn require_known(diff: &mut Diff, selection: &Selection) -> Result<()> {
    for path in &selection.0 {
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
    let paths = super::some_of(diff.conflicts.iter().map(|path| files::shown(path).to_string()));
    Err(Error::refused(format!(
        "cannot commit, because {} changed outside the sandbox too:{paths}\n\
         `oops commit -- PATH...` takes other paths, `oops commit --overwrite` takes the\n\
         sandbox's side, and `oops-run --discard` keeps yours.",
        term::count(diff.conflicts.len(), "path")
    )))
}

/// Writes the layer's changes to the real files, durably.
fn replay(sandbox: &Sandbox, state: &mut State, diff: &mut Diff, selection: &Selection) -> Result<Vec<PathNote>> {
    if let Some(span) = state.span.as_ref().filter(|span| span.answered) {
        overlay::tidy(sandbox)?;
        // The snapshot of the killed commit does not hold what this one replaces beyond it.
        if span.selection != selection.0 || !diff.conflicts.is_empty() {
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

const UNRECORDED: &str = "the files are committed, but the timeline does not know yet; run the commit again";

/// Ends a commit of some paths of a layer.
fn release(
    sandbox: &Sandbox,
    state: &mut State,
    baseline: Baseline,
    diff: &Diff,
    selection: &Selection,
) -> Result<Option<String>> {
    let undo = timeline::end(sandbox, state).context(|| UNRECORDED)?;
    overlay::release(sandbox, baseline, &diff.changes, selection)?;
    (state.span, state.unsettled) = (None, None);
    sandbox.save(state).map(|()| undo)
}

/// Ends a commit that leaves nothing pending.
fn finish(args: &Args, sandbox: &mut Sandbox, state: &State, report: &Report) -> Result<Exit> {
    let undo = timeline::end(sandbox, state).context(|| UNRECORDED)?;
    sandbox.remove()?;
    // With no row of its own, `oops undo` would reach for whatever came before.
    let undo = undo.filter(|id| timeline::is_undoable(sandbox, id));
    let sentence = match undo {
        _ if report.is_empty() => "Closed the sandbox, with nothing left to commit.".into(),
        Some(_) => format!("Committed: {}.\n`oops undo` takes it back, as far as snapshots cover.", report.totals()),
        None => {
            format!("Committed: {}.\nSnapshots do not cover this, so `oops undo` cannot take it back.", report.totals())
        }
    };
    super::conclude(args, Some(report), &sentence, Outcome { applied: true, undo, ..Outcome::default() })?;
    Ok(Exit::Done)
}
