//! `--diff`: showing what is pending.

use std::io::{self, IsTerminal};

use oops_common::{Exit, Result, cli::Args, term};
use oops_store::patch::{Options, for_terminal};

use crate::unix::{backend::Diff, files, patch::Patch, report::Report, tell};

/// Prints the pending changes. It takes no lock, so it works during a run.
pub fn diff(args: &Args) -> Result<Exit> {
    let Some(sandbox) = super::pending(args, false)? else { return Ok(Exit::Done) };
    let mut diff = Diff::of(&sandbox, &sandbox.state()?)?;
    diff.limit(&super::selection(args, &sandbox)?);
    let report = Report::new(&diff.changes, &diff.conflicts);
    let mut complete = diff.sealed.is_empty();
    if args.has("--patch") {
        complete &= print_patch(args, &mut diff)?;
    } else if args.has("--porcelain") {
        term::print(report.porcelain(args.has("-z")))?;
    } else if args.text() {
        let (groups, totals) = (report.groups(args.paint(), usize::MAX), report.totals());
        let gap = if report.is_empty() { "" } else { "\n" };
        let part = if args.rest.is_empty() { "" } else { ", at the paths given" };
        term::page(format!("{groups}{gap}Sandbox of {}{part}: {totals}\n", sandbox.name()).as_bytes())?;
    } else {
        term::print(report.json())?;
    }
    for dir in &diff.sealed {
        tell(format!("cannot read {}/, so changes in it are not shown", files::shown(dir)));
    }
    Ok(if complete { Exit::Done } else { Exit::Partial })
}

/// Says whether every file that belongs in the patch is in it.
fn print_patch(args: &Args, diff: &mut Diff) -> Result<bool> {
    let to_read = io::stdout().is_terminal();
    let patch = Patch::of(diff, Options { paint: args.paint(), binary: !to_read });
    term::page(&if to_read { for_terminal(&patch.text) } else { patch.text })?;
    patch.secrets.iter().for_each(|path| tell(format!("the patch leaves out {path}: it may hold secrets")));
    patch.failures.iter().for_each(|note| tell(format!("the patch leaves out {}: {}", note.path(), note.reason)));
    Ok(patch.failures.is_empty())
}
