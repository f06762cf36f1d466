//! `oops-find`: which rows touched a text or a line.
//!
//! `changes` collects every change of a `project`'s timeline. `text` searches them for a `pattern`, and `deleted` for
//! files that are gone. `found` makes rows of the hits, and `report` prints those. `blame` follows one file back, with
//! `versions` to find its changes and `lines` to compare them. `origin` says who made a change.

mod blame;
mod changes;
mod deleted;
mod found;
mod interface;
mod lines;
mod origin;
mod pattern;
mod project;
mod report;
mod text;
mod versions;

use std::{ffi::OsString, process::ExitCode};

use found::Found;
pub use interface::TOOL;
use oops_common::{Error, Exit, Result, cli::Args, home, name::Name, term};
use oops_store::{key, linked, root};
use pattern::Pattern;
use project::Project;

/// What the changes are searched for.
enum Sought {
    Text(Pattern),
    DeletedFiles,
}

/// Runs the command.
pub fn main() -> ExitCode {
    TOOL.main(run)
}

fn run(args: &Args) -> Result<Exit> {
    let mode = args.one_of(&["--deleted", "--blame"])?;
    for flag in ["--pattern", "--ignore-case", "--regex"] {
        args.one_of(&[flag, "--deleted", "--blame"])?;
    }
    if mode == Some("--blame") {
        return blame::run(args);
    }
    if args.has("-L") {
        return Err(Error::usage("-L goes with --blame"));
    }
    if mode == Some("--deleted") {
        search(args, &Sought::DeletedFiles, &[&args.operands[..], &args.rest[..]].concat())
    } else {
        search(args, &Sought::Text(Pattern::of(args)?), &args.rest)
    }
}

/// Searches the project's own timeline, and those of the projects that it lies in.
fn search(args: &Args, sought: &Sought, paths: &[OsString]) -> Result<Exit> {
    let dir = args.dir()?;
    let state_dir = home::state_dir()?;
    let here = root::for_user(&state_dir, &dir)?;
    let mut found = Found::default();
    for store in linked::holders(&state_dir, &here)? {
        let mut keys: Vec<Name> = paths.iter().flat_map(|path| root::keys_of(path, &dir, &store.root)).collect();
        if keys.is_empty() && store.root != here {
            keys.push(key::of(&here, &store.root));
        }
        let project = Project::open(store)?;
        found.add(match sought {
            Sought::Text(pattern) => text::search(&project, pattern, &keys)?,
            Sought::DeletedFiles => deleted::search(&project, &keys)?,
        });
    }
    if found.projects == 0 {
        term::say(root::explain_empty(&state_dir, &here));
        return Ok(Exit::Done);
    }
    let if_empty = match sought {
        Sought::Text(_) => {
            "No row has added or removed that text. If it is in a file now, it is older than the timeline."
        }
        Sought::DeletedFiles => "No file that the timeline has seen is gone.",
    };
    report::print(&found, args, if_empty)
}
