//! The scan: turns the project as it is now into a state in the store. It prints nothing, and
//! writes nothing outside the store.

mod budget;
mod cache;
mod clock;
mod finish;
mod git_budget;
mod git_state;
mod marks;
mod pace;
mod place;
mod read;
mod repo;
mod units;
mod walk;
mod watched;

use std::{
    io,
    sync::{Mutex, PoisonError},
    time::Instant,
};

use cache::{Cache, Head, Item};
use clock::Clock;
use finish::{Finisher, Reading};
use marks::Marks;
use oops_common::{Error, Result, home, name::Name, term::Progress};
use oops_store::{
    Body, Folder, Reason, Store, key,
    objects::{Batch, Objects},
    root,
    settings::{Config, Settings},
    state::{Meta, State, Top},
    sys::{self, Dir},
    watch::Trouble,
};
pub(crate) use pace::{Occasion, Pace};
use walk::{Todo, Walked, Walker};
pub(crate) use watched::Reliance;
use watched::Watched;

use crate::policy::Naming;

/// How often a scan starts again because git was at work during it.
const RETRIES: usize = 2;

/// How far a call may reach beyond what it names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sweep {
    /// Nowhere.
    Nothing,
    /// To what git does not ignore, as `git clean` does.
    Unignored,
    /// Anywhere in the project.
    Everything,
}

/// What to scan, and how.
#[derive(Clone, Debug)]
pub struct Options<'a> {
    /// Git's configuration for the project.
    pub config: &'a Config,
    /// The settings in it.
    pub settings: &'a Settings,
    /// The keys that a call names.
    pub named: Vec<Name>,
    /// The keys that a restore will replace.
    pub doomed: Vec<Name>,
    /// Which secrets count as named. Around a call they are held instead.
    pub sweep: Sweep,
    /// Trust nothing in the stat cache.
    pub rehash: bool,
    /// Another process is saving what earlier scans had no time for.
    pub leave_backlog: bool,
    /// The caller does not hold the write lock yet.
    pub unlocked: bool,
    /// When to start on no more files.
    pub stop_reading: Option<Instant>,
    /// When to start on no more directories.
    pub stop_walking: Option<Instant>,
}

impl<'a> Options<'a> {
    /// A plain scan, with no deadline.
    pub fn new(config: &'a Config, settings: &'a Settings) -> Options<'a> {
        Options {
            config,
            settings,
            named: Vec::new(),
            doomed: Vec::new(),
            sweep: Sweep::Nothing,
            rehash: false,
            leave_backlog: false,
            unlocked: false,
            stop_reading: None,
            stop_walking: None,
        }
    }
}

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
    cache: Option<(Cache, Head)>,
}

impl Scan {
    /// Lets the next scan start from this one. Call it once the batch is finished, and under the write lock unless the scan was `unlocked`.
    pub fn remember(&mut self, store: &Store) {
        // Without the cache, the next scan is only slower.
        if self.cache.take().is_some_and(|(cache, head)| cache.save(store, &head).is_err()) {
            let _ = store.discard_cache();
        }
    }
}

/// Scans a project into a batch.
pub fn scan(store: &Store, objects: &Objects, batch: &Batch, options: &Options, progress: &Progress) -> Result<Scan> {
    scan_for(store, objects, batch, options, &Occasion::default(), progress)
}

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
        let (mut scan, steady) = scan_once(store, objects, batch, options, occasion, clock, progress)?;
        if steady || retries == 0 || options.stop_reading.is_some_and(|stop| Instant::now() >= stop) {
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
) -> Result<(Scan, bool)> {
    let mut cache = Cache::open(store, objects, options.unlocked);
    cache.is_shared = occasion.only_looks;
    if options.rehash {
        Trouble::Missed.clear(store);
    }
    let reliance = if options.rehash { Reliance::Ignore } else { occasion.reliance };
    let mut survey = walk(store, options, &cache, clock, reliance)?;
    if survey.watched.is_doubtful {
        survey = walk(store, options, &cache, clock, Reliance::Ignore)?;
    }
    let Survey { mut meta, secrets, cut_short, tops, watched, watchable_entries } = survey;
    if let Some(path) = &watched.missed {
        Trouble::Missed
            .note(store, format!("it missed a change to {path}"))
            .map_err(|error| store.cannot_write(&error))?;
    }
    let [(project, project_todo), (outside, outside_todo)] = tops;

    let finish = || -> io::Result<_> {
        let finisher = Finisher { store, objects, occasion, options, batch, cache: &cache };
        let mut todos = [project_todo, outside_todo];
        finisher.fit_git(&mut todos)?;
        let reading = finisher.read(&mut todos, clock, progress)?;
        let (mut tops, mut left_out) = ([project, outside], Vec::new());
        for (top, todo) in tops.iter_mut().zip(todos) {
            left_out.extend(finisher.build(top, todo)?);
        }
        left_out.sort_by(|a, b| a.0.cmp(&b.0));
        meta.excludes.sort();
        meta.git_dirs.sort();
        let [project, outside] = tops.each_ref().map(|top| top.node().folder().unwrap_or_default());
        let state =
            Top { meta, project, outside: outside.side }.write(batch, cache.head.as_ref().map(|head| head.state))?;
        Ok((Head { state, tops, token: watched.token }, left_out, reading))
    };
    let (head, left_out, Reading { git_moved, mut deferred, read_busy_file, was_long }) =
        finish().map_err(|error| store.cannot_write(&error))?;
    deferred.retain(|path| left_out.iter().any(|(other, reason)| other == path && *reason == Reason::Unstable));
    // A walk that was cut short would make the cache forget all that it did not reach.
    let worth_keeping = (!cut_short || cache.head.is_none()) && (was_long || cache.rewrite || !occasion.only_looks);
    let state = head.state;
    let cache = worth_keeping.then_some((cache, head));
    let has_watcher = watched.token.is_some();
    let missed = watched.missed;
    let scan =
        Scan { state, left_out, secrets, deferred, read_busy_file, has_watcher, watchable_entries, missed, cache };
    Ok((scan, !git_moved))
}

/// What a walk found.
struct Survey {
    meta: Meta,
    secrets: Vec<Name>,
    /// Time ran out.
    cut_short: bool,
    /// The project root, and `/`.
    tops: [Walked; 2],
    watched: watched::Outcome,
    watchable_entries: usize,
}

/// Walks the project, then what is wanted outside it.
fn walk(store: &Store, options: &Options, cache: &Cache, clock: Clock, reliance: Reliance) -> Result<Survey> {
    let root = store.root.as_path();
    let unreadable = |cause: &dyn std::fmt::Display| Error::new(format!("cannot read {}: {cause}", root.display()));
    let dir = sys::if_present(Dir::open(root)).map_err(|error| unreadable(&error))?;
    let wants = options
        .named
        .iter()
        .map(|key| (key, Naming::Named))
        .chain(options.doomed.iter().map(|key| (key, Naming::Doomed)));
    let (mut inside, mut outside, root_from_outside) = (Marks::default(), Marks::default(), key::outside(root));
    for (key, want) in wants {
        if key::is_outside(key) {
            outside.add(key, want)
        } else {
            inside.add(key, want)
        };
        if key::within(&root_from_outside, key) {
            inside.add(b"", want);
        }
    }
    let root_stat = dir.as_ref().and_then(|dir| dir.own_stat().ok());
    let mut watched = Watched::default();
    if let Some(stat) = &root_stat {
        watched = Watched::ask(store, stat, cache.head.as_ref().and_then(|head| head.token), reliance);
        watched.note_dir(Name::default, stat);
    }
    let is_local = dir.as_ref().is_some_and(Dir::stamps_listings);
    let walker = Walker {
        root,
        options,
        cache,
        clock,
        fenced: [(key::of(&store.home, root), Reason::Store), (root_from_outside, Reason::NotLooked)],
        home: home::home_dir().map(|home| key::of(&home, root)),
        stamping_device: root_stat.filter(|_| is_local).map(|stat| stat.device),
        now: jiff::Timestamp::now().as_second().max(0) as u64,
        meta: Mutex::default(),
        secrets: Mutex::default(),
        cut_short: false.into(),
        watched,
        watchable_entries: 0.into(),
    };
    let old = |top: usize| cache.head.as_ref().map(|head| &head.tops[top]);
    let nothing = || {
        let stamp = sys::Stamp { kind: sys::Kind::Dir, ..Default::default() };
        (Item { body: Body::Dir(Folder::default()), ..Item::new(Name::default(), stamp) }, Todo::Nothing)
    };

    let (exists, partial) = (dir.is_some(), root::is_off_limits(root));
    let project = dir.map_or_else(|| Ok(nothing()), |dir| walker.walk(b"", dir, &inside, partial, old(0)));
    let project = project.map_err(|reason| unreadable(&reason))?;
    let found = || walker.meta.lock().unwrap_or_else(PoisonError::into_inner).clone();
    for git_dir in found().git_dirs.iter().filter(|git_dir| key::is_outside(&git_dir.common)) {
        outside.add(&git_dir.common, Naming::Unnamed).git = true;
    }
    let top = (!outside.below.is_empty()).then(|| Dir::at_key(root, key::OUTSIDE).ok()).flatten();
    let beyond =
        top.and_then(|dir| walker.walk(key::OUTSIDE, dir, &outside, true, old(1)).ok()).unwrap_or_else(nothing);
    let meta = Meta { mode: exists.then_some(project.0.stamp.mode), partial, ..found() };
    let mut secrets = walker.secrets.into_inner().unwrap_or_else(PoisonError::into_inner);
    secrets.sort_by_key(|key| (key::parts(key).count(), key.clone()));
    Ok(Survey {
        meta,
        secrets,
        cut_short: walker.cut_short.into_inner(),
        tops: [project, beyond],
        watched: walker.watched.finish(store),
        watchable_entries: if cfg!(target_os = "linux") { walker.watchable_entries.into_inner() } else { 0 },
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
