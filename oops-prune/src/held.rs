//! Letting go of held copies: the private copies of files that are kept beside the snapshots while a turn runs.

use jiff::Timestamp;
use oops_common::Result;
use oops_store::{
    Store,
    held::{self, Held},
    log::Log,
    sys,
    timeline::Timeline,
    trigger::ABANDONED_AFTER,
};

use crate::cli::Options;

/// Lets go of the copies that a turn with no end has left held, unless the turn shows signs of life: the hook has
/// started this prune, or the agent of a call is still running.
pub fn release_leftovers(store: &Store, options: &Options, now: Timestamp) -> Result<()> {
    if options.dry_run || Held::open(store).keys().len() == 0 {
        return Ok(());
    }
    let _reading = store.lock_reading();
    let _writing = store.lock_writing(Store::PATIENCE)?;
    let log = Log::recent(store, |_| true)?;
    let is_abandoned = log.last().is_none_or(|last| now.duration_since(last.time) > ABANDONED_AFTER);
    if !is_abandoned && (options.is_automatic || has_running_call(&log)) {
        return Ok(());
    }
    held::settle_under_lock(store)?;
    let mut held = Held::open(store);
    if is_abandoned {
        held.release_all();
    } else {
        // The list stays, so that a call that is running after all cannot change one of the files unnoticed.
        held.release_bytes();
    }
    held.save().map_err(|error| store.cannot_write(&error))
}

fn has_running_call(log: &Log) -> bool {
    Timeline::outline(&log.entries).at_work().iter().any(|at| log.details(*at).pid.is_some_and(sys::is_running))
}

/// Lets go of the bytes of the held copies, and removes the stat cache. Each keeps the project's present files in the
/// store even when no snapshot has them.
pub fn release_with_cache(store: &Store) -> Result<()> {
    let _writing = store.lock_writing(Store::PATIENCE)?;
    let mut held = Held::open(store);
    held.release_bytes();
    held.save()?;
    Ok(store.discard_cache()?)
}
