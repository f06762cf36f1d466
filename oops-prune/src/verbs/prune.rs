//! A plain run and `--auto`: pruning, and correcting the estimate of disk use that tells the hook when a prune is due.

use std::path::Path;

use jiff::Timestamp;
use oops_common::Result;
use oops_store::{Store, settings::Settings, usage::Usage};

use crate::{cli::Options, report::Outcome, upkeep};

/// How often `--auto` prunes in a row at most.
const ROUNDS: usize = 5;

/// Which projects a prune has been given.
#[derive(Clone, Copy, Debug)]
pub enum Scope {
    OneProject,
    AllProjects,
}

pub fn run(state_dir: &Path, stores: Vec<Result<Store>>, scope: Scope, options: &Options) -> Outcome {
    let before = if options.dry_run || stores.is_empty() { None } else { read_usage(state_dir).ok() };
    let outcome = upkeep::prune(stores, options, Timestamp::now());
    if let Some(before) = before {
        // A run that was killed while it removed a whole store has left the rest here.
        let _ = std::fs::remove_dir_all(state_dir.join("removing"));
        let _ = Usage::update(state_dir, |usage| match scope {
            Scope::OneProject => usage.measured = usage.measured.saturating_sub(outcome.freed),
            Scope::AllProjects => {
                let added_meanwhile = usage.added.saturating_sub(before.added);
                *usage = Usage { measured: outcome.bytes, added: added_meanwhile, pruned: Timestamp::now() };
            }
        });
    }
    outcome
}

/// Prunes every project if that is due. Hooks may write enough meanwhile to make it due again. The prunes that they
/// start find the lock taken and give up, so this one goes on.
pub fn if_due(state_dir: &Path, options: &Options) -> Result<Outcome> {
    let mut outcome = Outcome::default();
    for _ in 0..ROUNDS {
        let stores = Store::all(state_dir)?;
        let caps = stores.iter().flatten().map(|store| Settings::of(store).max_store);
        let Some(cap) = caps.min() else { break };
        if !read_usage(state_dir)?.is_due(cap, Timestamp::now()) {
            break;
        }
        outcome = run(state_dir, stores, Scope::AllProjects, options);
    }
    Ok(outcome)
}

fn read_usage(state_dir: &Path) -> Result<Usage> {
    Ok(Usage::update(state_dir, |_| {})?)
}
