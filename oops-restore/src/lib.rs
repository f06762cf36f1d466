//! `oops-restore`: plans, previews and applies. This is the only code that writes snapshots back.
//!
//! `command` leads through these stages:
//!
//! 1. `arguments` reads a `request`, and `gather` makes one for each project that its turn has reached.
//! 2. `scene` reads the log and looks at the project, and `choose` finds the rows.
//! 3. `drafter` makes a `draft` for them, with `plan` for the files and `git` for the repositories.
//! 4. `preview` and `ask` get the user's consent.
//! 5. `restore`, or `group` for several projects, has `apply` do the work and `record` put it in the log.
//! 6. `report` says how it went.

mod apply;
mod arguments;
mod ask;
mod chat;
mod choose;
mod cli;
mod command;
mod context;
mod diff;
mod draft;
mod drafter;
mod gather;
mod git;
mod group;
mod hunks;
mod into;
mod packages;
mod page;
mod plan;
mod preview;
mod record;
mod report;
mod request;
mod restore;
mod sandbox;
mod scene;
mod share;
mod standing;
mod survey;

use std::process::ExitCode;

pub use cli::TOOL;

/// Runs the command.
pub fn main() -> ExitCode {
    TOOL.main(command::run)
}
