//! `--diff`: showing what is pending.

use oops_common::{Exit, Result, cli::Args, term};

use crate::unix::{backend::Diff, files, report::Report, tell};

/// Prints the pending changes. It takes no lock, so it works during a run.
pub fn diff(args: &Args) -> Result<Exit> {
    let Some(sandbox) = super::pending(args, false)? else { return Ok(Exit::Done) };
    let mut diff = Diff::of(&sandbox, &sandbox.state()?)?;
    diff.limit(&super::selection(args, &sandbox)?);
    let report = Report::new(&diff.changes, &diff.conflicts);
    if args.has("--porcelain") {
        term::print(report.porcelain(args.has("-z")))?;
    } else if args.text() {
        let (groups, totals) = (report.groups(args.paint(), usize::MAX), report.totals());
        let gap = if report.is_empty() { "" } else { "\n" };
        term::page(format!("{groups}{gap}Sandbox of {}: {totals}\n", sandbox.name()).as_bytes())?;
    } else {
        term::print(report.json())?;
    }
    for dir in &diff.sealed {
        tell(format!("cannot read {}/, so changes in it are not shown", files::shown(dir)));
    }
    Ok(if diff.sealed.is_empty() { Exit::Done } else { Exit::Partial })
}
