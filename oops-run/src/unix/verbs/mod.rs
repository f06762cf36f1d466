//! One module for each thing that a user can ask for, and what they share.

mod commit;
mod diff;
mod discard;
mod run;

pub use commit::commit;
pub use diff::diff;
pub use discard::discard;
use jiff::Timestamp;
use oops_common::{
    Error, Exit, Result,
    cli::Args,
    home, jsonl,
    name::Name,
    record::{Outcome, PathNote, Record},
    term,
};
pub use run::run;

use super::{
    backend::{Selection, namespace},
    report::Report,
    sandbox::{self, Sandbox},
    tell, trash,
};
use crate::cli::Backend;

/// How many paths of one kind a summary names.
const NAMED: usize = 20;

/// `--status`.
pub fn status(args: &Args) -> Result<Exit> {
    let home = sandbox::home()?;
    let found =
        if args.has("--all") { Sandbox::all(&home) } else { Vec::from_iter(Sandbox::covering(&home, &args.dir()?)) };
    for record in found.iter().map(Sandbox::record) {
        if args.text() {
            let age = term::age(record.time, Timestamp::now());
            let line = format!("{}  {}  {age}  {}", record.dir, record.backend, term::one_line(&record.message));
            term::print(term::cut(&line, term::width()) + "\n")?;
        } else {
            jsonl::print(&Record::Sandbox(record))?;
        }
    }
    Ok(Exit::Done)
}

/// The pending sandbox that covers the working directory, ready to be read and locked if it is to
/// be changed. If there is none, the user has been told.
fn pending(args: &Args, to_change: bool) -> Result<Option<Sandbox>> {
    let (home, dir) = (sandbox::home()?, args.dir()?);
    let mut found = Sandbox::covering(&home, &dir);
    if let Some(sandbox) = found.as_mut().filter(|_| to_change) {
        sandbox.lock()?;
        if !sandbox.is_pending() {
            sandbox.remove()?;
            found = None;
        }
    }
    match &found {
        Some(sandbox) if sandbox.backend() == Backend::Overlay => namespace::override_modes(),
        Some(_) => {}
        None if !dir.is_dir() => return Err(Error::new(format!("{} is not a directory", Name::from(&*dir)))),
        None => {
            tell(format!("no sandbox is pending in {}", Name::from(&*dir)));
            for below in Sandbox::all(&home).iter().filter(|other| other.dir.starts_with(&dir)) {
                term::say(format!("There is one below it: add `-C {}`.", term::quote(&below.name())));
            }
            if to_change {
                trash::empty_soon(&home);
            }
        }
    }
    Ok(found)
}

/// The paths after `--`, relative to the sandbox's directory.
fn selection(args: &Args, sandbox: &Sandbox) -> Result<Selection> {
    let (cwd, mut paths) = (args.dir()?, Vec::new());
    for given in &args.rest {
        // Names inside stand for themselves: a real symlink may be a directory in the sandbox.
        let mut path = std::path::PathBuf::new();
        for part in cwd.join(given).components() {
            match part {
                std::path::Component::ParentDir => drop(path.pop()),
                part if path.starts_with(&sandbox.dir) => path.push(part),
                part => path = home::resolve(&path.join(part)),
            }
        }
        let outside = || Error::new(format!("{} is outside the sandbox of {}", Name::from(&**given), sandbox.name()));
        paths.push(path.strip_prefix(&sandbox.dir).map_err(|_| outside())?.into());
    }
    Ok(Selection(paths))
}

/// Prints how a commit or a discard went: `changes` and `sentence` as text, or else as records.
fn conclude(args: &Args, changes: Option<&Report>, sentence: &str, outcome: Outcome) -> Result<()> {
    if args.text() {
        let groups = changes.map(|report| report.groups(args.paint(), NAMED)).unwrap_or_default();
        return term::print(format!("{groups}{sentence}\n"));
    }
    term::print(changes.map(Report::json).unwrap_or_default())?;
    jsonl::print(&Record::Result(outcome))
}

/// The first few of some lines, indented, and a count of the rest.
fn some_of(lines: impl ExactSizeIterator<Item = String>) -> String {
    let more = lines.len().checked_sub(NAMED).filter(|more| *more > 0).map(|more| format!("and {more} more"));
    lines.take(NAMED).chain(more).map(|line| format!("\n  {line}")).collect()
}

/// Reports a commit or a discard that did some of its work.
fn partly(args: &Args, verb: &str, errors: Vec<PathNote>) -> Result<Exit> {
    let lines = some_of(errors.iter().map(|error| format!("{}: {}", error.path(), error.reason)));
    tell(format!("cannot {verb} {}:{lines}", term::count(errors.len(), "path")));
    let sentence =
        format!("The rest is done, and the sandbox is still pending. Run `oops-run --{verb}` again to finish.");
    conclude(args, None, &sentence, Outcome { applied: true, errors, ..Outcome::default() })?;
    Ok(Exit::Partial)
}
