//! The scan: turns the project as it is now into a state in the store. It prints nothing, and
//! writes nothing outside the store.

mod budget;
mod cache;
mod clock;
mod fingerprint;
mod finish;
mod git_state;
mod options;
mod pace;
mod repo;
mod todo;
mod walk;
mod watched;

use std::time::Instant;

use cache::{Cache, Head};
use clock::Clock;
use finish::{Finished, Finisher};
use oops_common::{Result, name::Name, term::Progress};
use oops_store::{
    Reason, Store,
    objects::{Batch, Objects},
    state::State,
    watch::Trouble,
};
pub use options::{Options, Sweep};
pub(crate) use pace::{Deadline, Occasion, Pace};
use walk::{Survey, walk};
pub(crate) use watched::Reliance;

/// How often a scan starts again because git was at work during it.
const RETRIES: usize = 2;

/// What a scan found. Its objects are in the batch.
#[derive(Debug)]
pub struct Scan {
    /// The files.
    pub state: State,
    /// What it left out that someone could miss, sorted by key.
    pub left_out: Vec<(Name, Reason)>,
    /// The project's secrets, whether or not it saved them.
    pub(crate) secrets: Vec<Name>,
    /// Those of `left_out` that it did not try to read, because they are large and keep changing.
    pub(crate) deferred: Vec<Name>,
    /// It did try to read such a file.
    pub(crate) read_busy_file: bool,
    /// A watcher has answered.
    pub(crate) has_watcher: bool,
    /// How many entries it looked at that a watcher could have answered for.
    pub(crate) watchable_entries: usize,
    /// A path whose change the watcher has missed.
    pub(crate) missed: Option<Name>,
    /// Git's state changed during the scan, and so may not hang together.
    git_moved: bool,
    /// What [`Scan::remember`] is to write, if the scan is worth it.
    cache: Option<(Cache, Head)>,
}

impl Scan {
    /// Lets the next scan start from this one. Call it once the batch is finished, and under the write lock unless
    /// the scan was `unlocked`.
    pub fn remember(&mut self, store: &Store) {
        let Some((cache, head)) = self.cache.take() else { return };
        if cache.save(store, &head).is_err() {
            // Without the cache, the next scan is only slower.
            let _ = store.discard_cache();
        }
    }
}

/// Scans a project into a batch.
pub fn scan(store: &Store, objects: &Objects, batch: &Batch, options: &Options, progress: &Progress) -> Result<Scan> {
    scan_for(store, objects, batch, options, &Occasion::default(), progress)
}

/// Scans a project into a batch, as an occasion calls for.
pub(crate) fn scan_for(
    store: &Store,
    objects: &Objects,
    batch: &Batch,
    options: &Options,
    occasion: &Occasion,
    progress: &Progress,
) -> Result<Scan> {
    let mut retries = RETRIES;
    loop {
        let clock = Clock::start(store).map_err(|error| store.cannot_write(&error))?;
        let mut scan = scan_once(store, objects, batch, options, occasion, clock, progress)?;
        if !scan.git_moved || retries == 0 || options.stop_reading.is_some_and(|stop| Instant::now() >= stop) {
            return Ok(scan);
        }
        if !options.unlocked && !occasion.only_looks {
            batch.finish().map_err(|error| store.cannot_write(&error))?;
            scan.remember(store);
        }
        retries -= 1;
    }
}

fn scan_once(
    store: &Store,
    objects: &Objects,
    batch: &Batch,
    options: &Options,
    occasion: &Occasion,
    clock: Clock,
    progress: &Progress,
) -> Result<Scan> {
    let mut cache = Cache::open(store, objects);
    cache.rewrite |= options.unlocked;
    cache.is_shared = occasion.only_looks;
    if options.rehash {
        Trouble::Missed.clear(store);
    }
    let reliance = if options.rehash { Reliance::Ignore } else { occasion.reliance };
    let mut survey = walk(store, options, &cache, clock, reliance)?;
    if survey.watched.is_doubtful {
        survey = walk(store, options, &cache, clock, Reliance::Ignore)?;
    }
    let Survey { meta, secrets, cut_short, project, outside, watched, watchable_entries } = survey;
    if let Some(path) = &watched.missed {
        Trouble::Missed
            .note(store, format!("it missed a change to {path}"))
            .map_err(|error| store.cannot_write(&error))?;
    }

    let finisher = Finisher { store, objects, occasion, options, batch, cache: &cache };
    let Finished { state, project, outside, left_out, reading } =
        finisher.finish(project, outside, meta, clock, progress).map_err(|error| store.cannot_write(&error))?;
    // A walk that was cut short would make the cache forget all that it did not reach.
    let would_forget = cut_short && cache.head.is_some();
    let is_worth_writing = reading.was_long || cache.rewrite || !occasion.only_looks;
    let head = Head { state, project, outside, token: watched.token };
    Ok(Scan {
        state,
        left_out,
        secrets,
        deferred: reading.deferred,
        read_busy_file: reading.read_busy_file,
        has_watcher: watched.token.is_some(),
        watchable_entries,
        missed: watched.missed,
        git_moved: reading.git_moved,
        cache: if is_worth_writing && !would_forget { Some((cache, head)) } else { None },
    })
}

/// Scans a project, on the watcher's word if it `trusts` that, and counts the entries that it looks at. This is for tests.
#[doc(hidden)]
pub fn scan_and_count(
    store: &Store,
    objects: &Objects,
    batch: &Batch,
    options: &Options,
    trusts: bool,
) -> Result<(Scan, usize)> {
    let occasion = Occasion { reliance: if trusts { Reliance::Trust } else { Reliance::Check }, ..Occasion::default() };
    let scan = scan_for(store, objects, batch, options, &occasion, &Progress::default())?;
    let entries = scan.watchable_entries;
    Ok((scan, entries))
}

/// Decodes bytes as a record of the stat cache, and tells whether they were one. This is for fuzzing.
#[doc(hidden)]
pub fn decodes_as_cache_record(bytes: &[u8]) -> bool {
    cache::Record::decode(bytes).is_some()
}

#[cfg(all(test, unix))]
mod tests;
