//! `oops-watch`: knows which directories have changed, so that a scan need not look at the others, and has `oops-snap`
//! save between events. It reads no file of the project.
//!
//! A thread of `linux/` or `elsewhere.rs` listens to the kernel, and leaves word in `inbox.rs`. `watcher.rs` waits there
//! until `schedule.rs` says to save. Three loops use that: `background.rs` for a hook, `foreground.rs` for the user, and
//! `turn.rs`, which makes a turn of a command's run.

mod background;
mod child;
mod cli;
#[cfg(not(target_os = "linux"))]
mod elsewhere;
mod foreground;
mod inbox;
#[cfg(target_os = "linux")]
mod linux;
mod project;
mod save;
mod schedule;
mod status;
mod turn;
mod watcher;

use std::process::ExitCode;

use cli::Action;
pub use cli::TOOL;
use oops_common::{Error, Exit, Result, cli::Args, home};
use oops_store::{Store, root};

/// Runs the command.
pub fn main() -> ExitCode {
    let run = |args: &Args| if args.rest.is_empty() { run(args).map(ExitCode::from) } else { turn::run(args) };
    TOOL.run(run).unwrap_or_else(|error| TOOL.report(&error).into())
}

fn run(args: &Args) -> Result<Exit> {
    let action = Action::of(args)?;
    let state_dir = home::state_dir()?;
    if args.has("--all-projects") {
        if !matches!(action, Action::Stop) {
            return Err(Error::usage("--all-projects goes with --stop"));
        }
        return status::stop(args, Store::all(&state_dir)?.into_iter().flatten());
    }
    let root = || root::for_user(&state_dir, &args.dir()?);
    match action {
        Action::Watch => foreground::run(args, &project::store_for(&args.dir()?)?),
        // The hook has found the root, and has made the store.
        Action::Auto => match Store::open(&state_dir, &args.dir()?)? {
            Some(store) => background::run(&store),
            None => Ok(Exit::Done),
        },
        Action::Status => status::show(args, &Store::locate(&state_dir, &root()?)),
        Action::Stop => status::stop(args, Store::open(&state_dir, &root()?)?),
    }
}
