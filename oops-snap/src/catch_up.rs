//! When a catch-up is due, and whether one is running. A catch-up is a process that saves in the background what hooks
//! have had no time for: the backlog of a large project, and large files that keep changing.

use std::{io, time::Duration};

use oops_common::{Result, name::Name, sibling};
use oops_store::{
    Lock, Reason, Store, database,
    log::{Entry, Log},
    timeline::Role,
};

use crate::scan::Scan;

const LOCK: &str = "catch-up.lock";

/// This file's time says when files that keep changing were last read.
const BUSY_MARK: &str = "busy-read";

/// How often they are saved while a turn runs.
const BUSY_INTERVAL: Duration = Duration::from_secs(30);

/// The lock that a running catch-up holds, or `None` if another has it.
pub fn lock(store: &Store) -> io::Result<Option<Lock>> {
    Lock::take(&store.file(LOCK), false, Duration::from_millis(200))
}

/// Whether a catch-up is running. If it is saving a backlog and `entry` begins a call that may do harm, this first
/// waits up to `patience` for it to finish.
pub fn is_running(store: &Store, entry: &Entry, patience: Duration) -> bool {
    let is_locked_for = |time| matches!(Lock::take(&store.file(LOCK), true, time), Ok(None));
    if !is_locked_for(Duration::ZERO) {
        return false;
    }
    if entry.meaning().role != Role::Call {
        return true;
    }
    let log = Log::tail_until(store, 0, |_| true).unwrap_or_default();
    let has_backlog = log.entries.is_empty() || log.details(log.entries.len() - 1).backlog;
    if has_backlog { is_locked_for(patience) } else { true }
}

/// Whether a scan has run out of time.
pub fn has_backlog(scan: &Scan) -> bool {
    scan.left_out.iter().any(|(_, reason)| *reason == Reason::Deadline)
}

/// Starts a catch-up if a scan has left it enough to do.
pub fn start_if_due(store: &Store, scan: &Scan) -> Result<()> {
    let mark = store.file(BUSY_MARK);
    let time_since_read = || mark.metadata().ok()?.modified().ok()?.elapsed().ok();
    let has_busy_files = !scan.deferred.is_empty() && time_since_read().is_none_or(|time| time >= BUSY_INTERVAL);
    if has_busy_files || scan.read_busy_file {
        fs_err::write(&mark, "\n")?;
    }
    if !has_busy_files && !has_backlog(scan) {
        return Ok(());
    }
    let mut command = sibling::command("oops-snap");
    command.arg("--catch-up").arg("-C").arg(&store.root).current_dir("/");
    if !has_backlog(scan) {
        // Nobody waits for it, and the agent has better uses for the other cores.
        command.env("RAYON_NUM_THREADS", "1");
    }
    sibling::detach(&mut command)
}

/// The files that a scan lacks because a program keeps writing to them. A database stands for its logs.
pub fn busy_files(scan: &Scan) -> Vec<Name> {
    let busy = scan.left_out.iter().filter(|(_, reason)| *reason == Reason::Unstable);
    let all: Vec<&Name> = busy.map(|(path, _)| path).collect();
    let is_log =
        |path: &[u8]| database::of_log(path).is_some_and(|database| all.iter().any(|other| other[..] == *database));
    all.iter().copied().filter(|path| !is_log(path)).cloned().collect()
}
