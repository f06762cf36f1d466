//! `--diff`: showing what is pending.

use std::io::{self, IsTerminal};

use oops_common::{Exit, Result, cli::Args, term};
use oops_store::patch::{Options, for_terminal};

use super::pending::{self, Access};
use crate::unix::{
    backend,
    diff::Diff,
    files,
    patch::Patch,
    report::{Ending, Report},
    selection::Selection,
    tell::tell,
};

/// Prints the pending changes. It takes no lock, so it works during a run.
pub fn diff(args: &Args) -> Result<Exit> {
    let Some(sandbox) = pending::find(args, Access::Read)? else { return Ok(Exit::Done) };
    let mut diff = backend::diff(&sandbox, &sandbox.state()?)?;
    diff.limit(&Selection::of(args, &sandbox)?);
    let report = Report::new(&diff.changes, &diff.conflicts);
    let mut complete = diff.unreadable.is_empty();
    if args.has("--patch") {
        complete &= print_patch(args, &mut diff)?;
    } else if args.has("--porcelain") {
        let ending = if args.has("-z") { Ending::Nul } else { Ending::Newline };
        term::print(report.porcelain(ending))?;
    } else if args.text() {
        let groups = report.groups(args.paint(), usize::MAX);
        let totals = report.totals();
        let gap = if report.is_empty() { "" } else { "\n" };
        let part = if args.rest.is_empty() { "" } else { ", at the paths given" };
        term::page(format!("{groups}{gap}Sandbox of {}{part}: {totals}\n", sandbox.name()).as_bytes())?;
    } else {
        term::print(report.json())?;
    }
    for dir in &diff.unreadable {
        tell(format!("cannot read {}/, so changes in it are not shown", files::shown(dir)));
    }
    Ok(if complete { Exit::Done } else { Exit::Partial })
}

/// Prints the patch, and tells whether every file that belongs in the patch is in it.
fn print_patch(args: &Args, diff: &mut Diff) -> Result<bool> {
    let is_terminal = io::stdout().is_terminal();
    let patch = Patch::of(diff, Options { paint: args.paint(), binary: !is_terminal });
    term::page(&if is_terminal { for_terminal(&patch.text) } else { patch.text })?;
    for path in &patch.secrets {
        tell(format!("the patch leaves out {path}: it may hold secrets"));
    }
    for failure in &patch.failures {
        tell(format!("the patch leaves out {}: {}", failure.path(), failure.reason));
    }
    Ok(patch.failures.is_empty())
}
