//! Printing how a commit or a discard went.

use std::fmt::Display;

use oops_common::{
    Exit, Result,
    cli::Args,
    jsonl,
    record::{Outcome, PathNote, Record},
    term,
};

use crate::unix::{report::Report, tell::tell};

/// How many paths of one kind a summary names.
const NAMED: usize = 20;

/// Prints `changes` and `sentence` as text, or else `changes` and `outcome` as records.
fn print(args: &Args, changes: Option<&Report>, sentence: &str, outcome: Outcome) -> Result<()> {
    if args.text() {
        let groups = changes.map(|report| report.groups(args.paint(), NAMED)).unwrap_or_default();
        return term::print(format!("{groups}{sentence}\n"));
    }
    term::print(changes.map(Report::json).unwrap_or_default())?;
    jsonl::print(&Record::Result(outcome))
}

/// Reports a dry run.
pub fn previewed(args: &Args, changes: &Report, sentence: &str) -> Result<Exit> {
    print(args, Some(changes), sentence, Outcome::default())?;
    Ok(Exit::Done)
}

/// Reports a commit or a discard that did all of its work. `undo` is the snapshot that takes it back.
pub fn done(args: &Args, changes: Option<&Report>, sentence: &str, undo: Option<String>) -> Result<Exit> {
    print(args, changes, sentence, Outcome { applied: true, undo, ..Outcome::default() })?;
    Ok(Exit::Done)
}

/// Reports a commit or a discard that did some of its work.
pub fn partly_done(args: &Args, verb: &str, errors: Vec<PathNote>) -> Result<Exit> {
    let lines = indented_list(errors.iter().map(|error| format!("{}: {}", error.path(), error.reason)));
    tell(format!("cannot {verb} {}:{lines}", term::count(errors.len(), "path")));
    let sentence =
        format!("The rest is done, and the sandbox is still pending. Run `oops-run --{verb}` again to finish.");
    print(args, None, &sentence, Outcome { applied: true, errors, ..Outcome::default() })?;
    Ok(Exit::Partial)
}

/// The first few of some things, each on a new line, and a count of the rest.
pub fn indented_list(things: impl Iterator<Item = impl Display>) -> String {
    term::first_lines(things, NAMED).iter().map(|line| format!("\n  {line}")).collect()
}
