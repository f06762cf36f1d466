//! The order of a whole prune: retention in each project, and then the cap.

use jiff::Timestamp;
use oops_common::{Context, Error, Result, term};
use oops_store::{
    Store,
    git::Repository,
    log::Log,
    settings::{Config, Settings},
    usage,
};

use crate::{
    cli::Options,
    gone, held,
    plan::PrunePlan,
    reclaim::Effort,
    report::{Line, Outcome},
    retain::Policy,
    settled::Settled,
    squeeze::squeeze,
    tally::Tally,
};

/// How often retention starts over when someone else has rewritten the log meanwhile.
const RETRIES: usize = 3;

/// Prunes some projects. A failure in one does not keep the others from being pruned.
pub fn prune(stores: Vec<Result<Store>>, options: &Options, now: Timestamp) -> Outcome {
    let mut outcome = Outcome::default();
    let mut tallies = Vec::new();
    for store in stores {
        match store.and_then(|store| retain_with_retries(&store, options, now, &mut outcome.warnings)) {
            Ok(tally) => tallies.push(tally),
            Err(error) => outcome.errors.push(error),
        }
    }

    // Several projects share the user's global cap. A lower cap in a repository's own settings holds for it alone.
    let cap = match &tallies[..] {
        [only] => only.cap,
        _ => options.max_size.unwrap_or_else(|| Settings::load(None).max_store),
    };
    for tally in tallies.iter_mut().filter(|tally| tally.cap < cap) {
        let own_cap = tally.cap;
        enforce_cap(std::slice::from_mut(tally), own_cap, options, &mut outcome);
    }
    enforce_cap(&mut tallies, cap, options, &mut outcome);

    for tally in tallies {
        let dropped = tally.dropped.len();
        let freed = tally.before.saturating_sub(tally.after);
        outcome.lines.extend(tally.dropped);
        outcome.lines.push(Line::Pruned {
            root: Line::root(&tally.store),
            applied: !options.dry_run,
            dropped,
            kept: tally.kept,
            freed,
            bytes: tally.after,
        });
        outcome.bytes += tally.after;
        outcome.freed += freed;
    }
    if outcome.bytes > cap {
        outcome.warnings.push(format!(
            "the store takes {}, which is over the cap of {}, and nearly all of that is pins and the newest snapshots; \
             unpin some, or raise oops.maxStore",
            term::size(outcome.bytes),
            term::size(cap)
        ));
    }
    outcome.warnings.sort();
    outcome.warnings.dedup();
    outcome
}

fn enforce_cap(tallies: &mut [Tally], cap: u64, options: &Options, outcome: &mut Outcome) {
    match squeeze(tallies, cap, options) {
        Ok(sentences) => outcome.warnings.extend(sentences),
        Err(error) => outcome.errors.push(error),
    }
}

/// Like [`retain`], but starts over if the log is rewritten meanwhile. A hook does that when a call has changed a held
/// file, or has reached another project. A failure is also noted in the store, since nobody may read the output.
fn retain_with_retries(store: &Store, options: &Options, now: Timestamp, warnings: &mut Vec<String>) -> Result<Tally> {
    let mut retries_left = RETRIES;
    let result = loop {
        let log_before = Log::tail(store, 0);
        let result = retain(store, options, now, warnings);
        if result.is_ok() || retries_left == 0 || !log_before.is_ok_and(|log| log.is_rewritten(store)) {
            break result;
        }
        retries_left -= 1;
    };
    let result = result.context(|| store.root.display());
    if let Err(error) = &result
        && !options.dry_run
    {
        store.note_error(error);
    }
    result
}

/// Removes what one project's policy does not keep, or its whole store if the project is long gone.
fn retain(store: &Store, options: &Options, now: Timestamp, warnings: &mut Vec<String>) -> Result<Tally> {
    if let Err(error) = held::release_leftovers(store, options, now) {
        warnings.push(error.message);
    }
    let settings = read_settings(store, options)?;
    warnings.extend(settings.problems);
    let policy = Policy {
        keep_last: options.keep_last.unwrap_or(settings.keep_last),
        keep_within: options.keep_within.unwrap_or(settings.keep_within),
    };
    let mut tally = Tally::new(store, options.max_size.unwrap_or(settings.max_store));
    if gone::is_long_gone(store, options, now)? {
        tally.dropped = Log::read(store)?.entries.iter().filter(|entry| !entry.dropped).map(Line::dropped).collect();
        tally.before = usage::disk_use(&store.dir);
        if !options.dry_run {
            gone::remove_store(store)?;
        }
        return Ok(tally);
    }
    if let Some(settled) = Settled::if_current(store, policy, now) {
        tally.kept = settled.kept;
        tally.before = settled.bytes;
        tally.after = settled.bytes;
        return Ok(tally);
    }

    tally.before = usage::disk_use(&store.dir);
    let mut plan = PrunePlan::new(store)?;
    plan.retain(policy, now)?;
    let left = tally.carry_out(plan, Effort::Usual, options)?;
    if !options.dry_run {
        Settled::note(&tally, &left, policy, now)?;
    }
    Ok(tally)
}

/// A project's settings. If one that limits what is kept is mistyped, this fails: it may have been meant to keep more.
fn read_settings(store: &Store, options: &Options) -> Result<Settings> {
    let config = Config::of(store, Repository::at(&store.root).as_ref());
    if !options.dry_run {
        // This may fail on a full disk, where pruning matters more.
        let _ = config.remember(store);
    }
    match config.problem_with_limits() {
        Some(problem) => Err(Error::new(format!("nothing was pruned: {problem}"))),
        None => Ok(config.settings()),
    }
}
