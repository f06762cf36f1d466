//! `oops-prune`: retention, compaction and checking. This is the only code that removes snapshots.
//!
//! `verbs/` has a file for each action but `--check`, which is `check/`. A prune goes through `upkeep.rs`: `retain.rs`
//! and `cap.rs` decide what is to go, `plan.rs` collects that for one project, and `reclaim/` gives the space back.

mod cap;
mod check;
mod cli;
mod editor;
mod estimate;
mod gone;
mod held;
mod large;
mod log_swap;
mod mark;
mod plan;
mod reclaim;
mod report;
mod retain;
mod settled;
mod squeeze;
mod tally;
mod upkeep;
mod verbs;

use std::{collections::BTreeMap, path::Path, process::ExitCode, time::Duration};

pub use cli::TOOL;
use cli::{Action, Options};
use oops_common::{Error, Exit, Result, cli::Args, home, term};
use oops_store::{Lock, Store, root};
use report::{Line, Outcome};
use verbs::prune::Scope;

/// Runs the command.
pub fn main() -> ExitCode {
    TOOL.main(run)
}

fn run(args: &Args) -> Result<Exit> {
    let action = Action::of(args)?;
    let options = Options::of(args)?;
    let state_dir = home::state_dir()?;
    // Records are read before any lock is taken, since the tool that prints them may need one.
    let to_drop = if action == Action::Drop { verbs::drop::ids_by_project(args, &state_dir)? } else { BTreeMap::new() };
    // Opening checks who owns the directory. A lock file that `sudo` left there would stop every later prune.
    Store::open(&state_dir, &state_dir)?;

    let mut lock = None;
    if state_dir.is_dir() {
        let patience = if options.is_automatic { Duration::from_secs(1) } else { Duration::from_hours(1) };
        lock = Lock::take(&state_dir.join("prune.lock"), false, patience)?;
        if lock.is_none() && options.is_automatic {
            return Ok(Exit::Done);
        }
        if lock.is_none() {
            return Err(Error::new("another oops-prune has been running for an hour; look into it"));
        }
    }
    let outcome = match action {
        Action::Purge => {
            verbs::purge::run(&state_dir)?;
            return Ok(Exit::Done);
        }
        Action::Prune => {
            let scope = if args.has("--all-projects") { Scope::AllProjects } else { Scope::OneProject };
            verbs::prune::run(&state_dir, stores(args, &state_dir)?, scope, &options)
        }
        Action::Auto => verbs::prune::if_due(&state_dir, &options)?,
        Action::Check => check::run(stores(args, &state_dir)?, args),
        Action::Drop => {
            let mut outcome = Outcome::default();
            for (root, ids) in to_drop {
                outcome.lines.extend(verbs::drop::run(&open(&state_dir, &root)?, &ids, &options)?);
            }
            outcome
        }
        Action::Pin | Action::Unpin => verbs::pin::run(&current_store(args, &state_dir)?, args)?,
        Action::Forget => verbs::forget::run(&current_store(args, &state_dir)?, args, &options)?,
    };
    drop(lock);

    show(args, &outcome)?;
    if outcome.errors.is_empty() {
        Ok(Exit::Done)
    } else if action == Action::Prune && !outcome.lines.is_empty() {
        Ok(Exit::Partial)
    } else {
        Ok(Exit::Failed)
    }
}

fn show(args: &Args, outcome: &Outcome) -> Result<()> {
    if args.has("--quiet") {
        for line in outcome.lines.iter().filter(|line| matches!(line, Line::Damage { .. })) {
            term::say(line.text());
        }
    } else if !args.text() {
        term::print(report::json(&outcome.lines))?;
    } else if outcome.lines.is_empty() && outcome.errors.is_empty() {
        term::say("There is nothing to prune.");
    } else {
        term::print(report::text(&outcome.lines))?;
    }
    for warning in &outcome.warnings {
        term::say(warning);
    }
    for error in &outcome.errors {
        TOOL.warn(error);
    }
    Ok(())
}

/// A project's store. It is an error if there is none.
fn open(state_dir: &Path, root: &Path) -> Result<Store> {
    Store::open(state_dir, root)?.ok_or_else(|| Error::new(root::explain_empty(state_dir, root)))
}

/// The store of the project that the user is in. It is an error if there is none.
fn current_store(args: &Args, state_dir: &Path) -> Result<Store> {
    open(state_dir, &root::for_user(state_dir, &args.dir()?)?)
}

/// Every store with `--all-projects`, or else that of the project that the user is in, if it has one.
fn stores(args: &Args, state_dir: &Path) -> Result<Vec<Result<Store>>> {
    if args.has("--all-projects") {
        return Store::all(state_dir);
    }
    let root = root::for_user(state_dir, &args.dir()?)?;
    Ok(Store::open(state_dir, &root)?.into_iter().map(Ok).collect())
}
