//! `oops-run`: runs a command in a copy-on-write sandbox, then shows, discards or commits what it
//! wrote. `oops-run(1)` states what is covered.

mod cli;
#[cfg(unix)]
mod unix;

use std::process::ExitCode;

pub use cli::TOOL;
use oops_common::Exit;
#[cfg(unix)]
use unix::act;

/// The process's exit status: one of ours, or the command's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Status(u8);

impl Status {
    /// No sandbox could be set up, so the command did not run.
    const NO_SANDBOX: Status = Status(125);
}

impl From<Exit> for Status {
    fn from(exit: Exit) -> Status {
        Status(exit as u8)
    }
}

/// Runs the command.
pub fn main() -> ExitCode {
    let ended = TOOL.run(|args| act(cli::Action::of(args)?, args));
    ended.unwrap_or_else(|error| TOOL.report(&error).into()).0.into()
}

#[cfg(not(unix))]
fn act(action: cli::Action, _: &oops_common::cli::Args) -> oops_common::Result<Status> {
    if matches!(action, cli::Action::Status) {
        return Ok(Exit::Done.into());
    }
    oops_common::term::say("oops-run: there is no sandbox on this system, so nothing was run; use it under WSL 2");
    Ok(Status::NO_SANDBOX)
}
