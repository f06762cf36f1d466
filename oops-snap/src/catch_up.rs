//! Saving in the background what hooks have had no time for: the backlog of a large project, and large files that keep
//! changing. The slow scan holds no lock that a hook needs. A quick one then makes the snapshot.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use oops_common::{
    Result,
    name::Name,
    record::{Request, trigger},
    sibling,
    term::Progress,
};
use oops_store::{
    Lock, Reason, Store, database,
    log::{Entry, Log},
    objects::Batch,
    state::{Reader, State},
    timeline::Role,
};

use crate::{
    scan::{self, Occasion, Options, Scan},
    take::{Answer, Cause, Project},
};

const LOCK: &str = "catch-up.lock";

/// Its time says when files that keep changing were last read.
const BUSY_MARK: &str = "busy-read";

/// How often they are saved while a turn runs.
const BUSY_INTERVAL: Duration = Duration::from_secs(30);

/// What the slow scan found.
#[derive(Debug)]
pub struct Groundwork {
    state: State,
    /// The ID of the last snapshot before it.
    after: Option<String>,
}

impl Groundwork {
    /// Whether the end of a log reaches back to when the slow scan began.
    pub fn is_within(&self, entries: &[Entry]) -> bool {
        entries.iter().any(|entry| Some(&entry.id) == self.after.as_ref())
    }

    /// Gives the quick scan the copies of the files that it has left out as busy. They are a moment old, so a copy is
    /// used only if none of the `entries` since has anything newer to say.
    pub fn fill_in(&self, scan: &mut Scan, entries: &[Entry], reader: &Reader, batch: &Batch) -> Result<()> {
        let since = entries.iter().rposition(|entry| Some(&entry.id) == self.after.as_ref());
        let Some(since) = since.map(|at| &entries[at + 1..]) else { return Ok(()) };
        let found = reader.top(self.state)?;
        let now = reader.top(scan.state)?;
        let mut edits = BTreeMap::new();
        for path in &scan.deferred {
            let mut is_usable =
                reader.lookup(&found, path)?.is_saved() && reader.database_of(path, [&found, &now])?.is_none();
            for entry in since {
                let reason = reader.lookup(&*reader.top(entry.state())?, path)?.reason();
                is_usable &= matches!(reason, Some(Reason::Unstable | Reason::Deadline));
            }
            if !is_usable {
                continue;
            }
            edits.insert(path.clone(), reader.lookup(&found, path)?);
            for log in database::logs(path) {
                if reader.database_of(&log, [&found, &now])?.is_some() {
                    let node = reader.lookup(&found, &log)?;
                    edits.insert(log, node);
                }
            }
        }
        if !edits.is_empty() {
            scan.state = reader.amend(batch, scan.state, &edits)?;
            scan.left_out.retain(|(path, _)| !edits.contains_key(path));
        }
        Ok(())
    }
}

impl Project {
    /// Catches up, unless another process is at it.
    pub fn catch_up(&self) -> Result<Option<Answer>> {
        let store = self.store()?;
        let Some(_alone) = Lock::take(&store.file(LOCK), false, Duration::from_millis(200))? else { return Ok(None) };
        let _reading = store.lock_reading();
        let request = Request { trigger: trigger::CATCH_UP.into(), ..Request::default() };
        let work = || {
            let groundwork = self.scan_slowly(&store)?;
            self.record(&store, &request.into(), Cause::CatchUp(&groundwork), Instant::now())
        };
        work().inspect_err(|error| store.note_error(error)).map(Some)
    }

    fn scan_slowly(&self, store: &Store) -> Result<Groundwork> {
        let after = Log::tail_until(store, 0, |_| true)?.entries.pop().map(|entry| entry.id);
        let objects = store.objects();
        let batch = Batch::new(&objects);
        let options = Options { unlocked: true, ..Options::new(&self.config, &self.settings) };
        let mut scan =
            scan::scan_for(store, &objects, &batch, &options, &Occasion::default(), &Progress::start("Saving"))?;
        batch.finish().map_err(|error| store.cannot_write(&error))?;
        scan.remember(store);
        self.count_usage(&batch);
        Ok(Groundwork { state: scan.state, after })
    }
}

/// Whether a catch-up is running. A call that may do harm gives one that has a backlog to save some time to finish.
pub fn is_running(store: &Store, entry: &Entry, patience: Duration) -> bool {
    let is_locked_for = |time| matches!(Lock::take(&store.file(LOCK), true, time), Ok(None));
    let has_backlog = || {
        let log = Log::tail_until(store, 0, |_| true).unwrap_or_default();
        log.entries.is_empty() || log.details(log.entries.len() - 1).backlog
    };
    is_locked_for(Duration::ZERO) && (entry.meaning().role != Role::Call || !has_backlog() || is_locked_for(patience))
}

/// Whether a scan has run out of time.
pub fn has_backlog(scan: &Scan) -> bool {
    scan.left_out.iter().any(|(_, reason)| *reason == Reason::Deadline)
}

/// Starts a catch-up if a scan has left it enough to do.
pub fn start_if_due(store: &Store, scan: &Scan) -> Result<()> {
    let mark = store.file(BUSY_MARK);
    let is_recent = || mark.metadata().ok()?.modified().ok()?.elapsed().ok().map(|age| age < BUSY_INTERVAL);
    let has_busy_files = !scan.deferred.is_empty() && is_recent() != Some(true);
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
    let is_log = |path: &[u8]| database::of_log(path).is_some_and(|own| all.iter().any(|other| ***other == *own));
    all.iter().filter(|path| !is_log(path)).map(|path| (*path).clone()).collect()
}
