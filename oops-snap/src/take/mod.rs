//! Serving one request in one project: with a snapshot, a look at the present, or a catch-up.

mod cause;
mod draft;
mod occasion;
mod peek;
mod record;
mod slow_scan;

use std::time::{Duration, Instant};

use cause::Cause;
pub use cause::TurnStart;
use oops_common::{
    Error, Result,
    record::{CallRequest, Record, Request, Skip, trigger},
};
use oops_store::{Store, held::Held, root};
use record::record;
use slow_scan::SlowScan;

use crate::{answer::Answer, catch_up, project::Project};

/// Serves a request that arrived at `start`. `turn` is given for a call whose turn began in another project.
pub fn serve(project: &Project, call: &CallRequest, turn: Option<&TurnStart>, start: Instant) -> Result<Answer> {
    let request = &call.request;
    if request.agent.is_some() && !project.settings.enabled {
        release_held_copies(project);
        return Ok(Record::Skipped { reason: Skip::Disabled }.into());
    }
    let is_unknown = !project.root.is_dir() && !root::has_timeline(&project.state_dir, &project.root);
    if request.agent.is_some() && is_unknown {
        return Err(Error::new(format!(
            "the agent works in {}, and there is no such directory",
            project.root.display()
        )));
    }
    let store = project.store()?;
    // The next request tries again, and a store that cannot be written says so itself.
    let _ = project.config.remember(&store);
    if request.peek {
        return peek::peek(project, &store, call);
    }
    let cause = turn.map_or(Cause::Request, Cause::Turn);
    record(project, &store, call, cause, start).inspect_err(|error| store.note_error(error))
}

/// Saves what hooks have had no time for, unless another process is at it. A slow scan stores the files, and a quick one
/// under the write lock then makes the snapshot.
pub fn catch_up(project: &Project) -> Result<Option<Answer>> {
    let store = project.store()?;
    let Some(_alone) = catch_up::lock(&store)? else { return Ok(None) };
    let _reading = store.lock_reading();
    let call = CallRequest::from(Request { trigger: trigger::CATCH_UP.into(), ..Request::default() });
    let result = SlowScan::run(project, &store)
        .and_then(|slow_scan| record(project, &store, &call, Cause::CatchUp(&slow_scan), Instant::now()));
    result.inspect_err(|error| store.note_error(error)).map(Some)
}

/// Where oops is switched off, a store keeps no held copies. This makes no store, and waits for no lock.
fn release_held_copies(project: &Project) {
    let Ok(Some(store)) = Store::open(&project.state_dir, &project.root) else { return };
    let Ok(_lock) = store.lock_writing(Duration::ZERO) else { return };
    let mut held = Held::open(&store);
    held.release_all();
    let _ = held.save().and_then(|()| project.config.remember(&store));
}
