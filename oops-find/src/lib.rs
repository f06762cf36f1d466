//! `oops-find`: which rows touched a text or a line.
//!
//! `sweep` goes through every change of the timeline, for `text` and for `deleted`. `blame` follows one file back, with
//! `versions` to find its changes and `lines` to compare them. `origin` says whom a change is owed to.

mod blame;
mod deleted;
mod found;
mod lines;
mod origin;
mod project;
mod sweep;
mod text;
mod versions;

use std::{ffi::OsString, process::ExitCode};

use found::Found;
use oops_common::{
    Error, Exit, Result,
    cli::{Args, Tool, flag},
    home,
    name::Name,
    term,
};
use oops_store::{linked, root};
use project::Project;

/// The command's interface.
pub const TOOL: Tool = Tool {
    name: "oops-find",
    about: "find the rows that added or removed a text, or who wrote each line",
    usage: &["TEXT [OPTION]... [-- PATH...]", "--deleted [-- PATH...]", "--blame PATH [-L A,B]"],
    flags: &[
        flag(&["-e", "--pattern"], "TEXT", "the text to find, even if it starts with a dash"),
        flag(&["-i", "--ignore-case"], "", "take upper and lower case for the same"),
        flag(&["-E", "--regex"], "", "TEXT is a regular expression"),
        flag(&["--deleted"], "", "list the files that are gone"),
        flag(&["--blame"], "", "say for each line of a file who wrote it"),
        flag(&["-L"], "A,B", "with --blame, only the lines from A to B"),
    ],
    notes: "It searches source and local data, and never a secret. To get a file back as it
was before the text went:  oops-find TEXT | oops-restore
See oops-find(1).",
};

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
    } else if args.has("-L") {
        return Err(Error::usage("-L goes with --blame"));
    }
    let pattern = if mode.is_none() { Some(text::Pattern::of(args)?) } else { None };
    let paths: Vec<&OsString> =
        if mode.is_none() { args.rest.iter().collect() } else { args.operands.iter().chain(&args.rest).collect() };

    let dir = args.dir()?;
    let state_dir = home::state_dir()?;
    let here = root::for_user(&state_dir, &dir)?;
    let mut found = Found::default();
    for store in linked::holders(&state_dir, &here)? {
        let mut keys: Vec<Name> = paths.iter().map(|path| root::key_of(path, &dir, &store.root)).collect();
        if keys.is_empty() && store.root != here {
            keys.push(oops_store::key::of(&here, &store.root));
        }
        let project = Project::open(store)?;
        found.add(match &pattern {
            Some(pattern) => text::search(&project, pattern, &keys)?,
            None => deleted::search(&project, &keys)?,
        });
    }
    if found.projects == 0 {
        term::say(root::explain_empty(&state_dir, &here));
        return Ok(Exit::Done);
    }
    let if_empty = match pattern {
        Some(_) => "No row has added or removed that text. If it is in a file now, it is older than the timeline.",
        None => "No file that the timeline has seen is gone.",
    };
    found.print(args, if_empty)
}
