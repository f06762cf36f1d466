//! Everything that needs a Unix.
//!
//! A sandbox is two trees. Under `overlay` they are the real files and a layer over them, under
//! `clone` a copy and the real files. Every verb is a comparison of the two, and a commit or a
//! discard replays it in one direction or the other.

mod backend;
mod baseline;
mod child;
mod diff;
mod files;
mod layout;
mod patch;
mod report;
mod sandbox;
mod selection;
mod state;
mod tell;
mod timeline;
mod trash;
mod verbs;

use oops_common::{Exit, Result, cli::Args};

use crate::{cli::Action, exit::Status};

/// Does what the command line asks for.
pub fn act(action: Action, args: &Args) -> Result<Status> {
    let exit = match action {
        Action::Run(job) => return Ok(verbs::run(&job, args)),
        Action::Diff => verbs::diff(args)?,
        Action::Commit => verbs::commit(args)?,
        Action::Discard => verbs::discard(args)?,
        Action::Status => verbs::status(args)?,
        Action::Clean => {
            trash::empty(&layout::home()?)?;
            Exit::Done
        }
    };
    Ok(exit.into())
}
