//! `oops-run`: runs a command in a copy-on-write sandbox, then shows, discards or commits what it
//! wrote. `oops-run(1)` states what is covered.

mod cli;
mod exit;
#[cfg(unix)]
mod unix;

use std::process::ExitCode;

pub use cli::TOOL;
#[cfg(unix)]
use unix::act;

/// Runs the command.
pub fn main() -> ExitCode {
    let ended = TOOL.run(|args| act(cli::Action::of(args)?, args));
    ended.unwrap_or_else(|error| TOOL.report(&error).into()).into()
}

#[cfg(not(unix))]
fn act(action: cli::Action, _: &oops_common::cli::Args) -> oops_common::Result<exit::Status> {
    if matches!(action, cli::Action::Status) {
        return Ok(oops_common::Exit::Done.into());
    }
    oops_common::term::say("oops-run: there is no sandbox on this system, so nothing was run; use it under WSL 2");
    Ok(exit::Status::NO_SANDBOX)
}
