//! A whole prune: retention in each project, projects that are gone, then the cap.

use std::hash::BuildHasher;

use jiff::{SignedDuration, Timestamp};
use oops_common::{Context, Error, Result, jsonl, term};
use oops_store::{
    Store,
    git::Repository,
    held::{self, Held},
    log::{self, Entry, Log},
    settings::{Config, Settings},
    state::Reader,
    sys,
    timeline::Timeline,
    usage,
};
use serde::{Deserialize, Serialize};

use crate::{project::Cut, report::Line, retain::Policy, squeeze::squeeze, sweep::Effort};

/// A project that has been gone for this long goes whole.
const GONE: SignedDuration = SignedDuration::from_hours(30 * 24);

/// A turn that has made no snapshot for this long is over.
const ABANDONED: SignedDuration = SignedDuration::from_hours(1);

/// What the user has set on the command line.
#[derive(Clone, Copy, Debug, Default)]
pub struct Wishes {
    pub keep_last: Option<usize>,
    pub keep_within: Option<std::time::Duration>,
    pub max_size: Option<u64>,
    pub dry_run: bool,
    /// Go a tenth below the cap, so that the next prune is not due at once.
    pub headroom: bool,
}

/// What the last prune left, so that the next can tell at a glance that there is nothing to do.
#[derive(PartialEq, Serialize, Deserialize)]
struct Settled {
    /// Changes with any write to the store.
    print: u64,
    policy: Policy,
    /// The oldest snapshot that stays for its age.
    oldest_recent: Option<Timestamp>,
    /// When the watcher's snapshots were thinned, if there are any.
    #[serde(default)]
    thinned: Option<Timestamp>,
    kept: usize,
    bytes: u64,
}

fn print(store: &Store) -> u64 {
    let paths = [
        store.file("log.jsonl"),
        store.dir.join("packed-refs"),
        store.cache_path(),
        store.temp_dir(),
        store.dir.join("objects"),
        store.dir.join("objects/pack"),
    ];
    foldhash::quality::FixedState::default()
        .hash_one(paths.map(|path| sys::stat_path(&path).ok().map(|stat| stat.stamp)))
}

/// One project's part in a prune.
pub struct Tally {
    pub store: Store,
    /// Its own `oops.maxStore`.
    cap: u64,
    /// In a dry run: the cut so far.
    pub pending: Option<Cut>,
    dropped: Vec<Line>,
    kept: usize,
    before: u64,
    pub after: u64,
}

impl Tally {
    /// Carries a cut out, or in a dry run works out what it would do.
    pub fn account(&mut self, cut: Cut, effort: Effort, dry_run: bool) -> Result<Vec<Entry>> {
        let dropped: Vec<Line> = cut.dropped().map(Line::dropped).collect();
        self.kept = cut.kept.iter().filter(|kept| **kept).count();
        if dry_run {
            (self.after, self.dropped, self.pending) = (cut.weigh()?.offer.size, dropped, Some(cut));
            return Ok(Vec::new());
        }
        let left = cut.apply(effort)?;
        self.dropped.extend(dropped);
        self.after = usage::disk_use(&self.store.dir);
        Ok(left)
    }
}

/// Whether a project has been gone for long enough since a prune first missed it, and has no pin.
fn is_long_gone(store: &Store, now: Timestamp, dry_run: bool) -> Result<bool> {
    let note = store.file("gone.json");
    if !store.root.symlink_metadata().is_err_and(|error| sys::is_missing(&error)) {
        let _ = (!dry_run).then(|| std::fs::remove_file(note));
        return Ok(false);
    }
    let noted: Option<Timestamp> = sys::read_small(&note).and_then(|text| serde_json::from_slice(&text).ok());
    if noted.is_none() && !dry_run {
        fs_err::write(&note, jsonl::line(&now))?;
    }
    // A snapshot that has seen the project since shows that it was back in between.
    let objects = store.objects();
    let last =
        Log::recent(store, |_| true)?.last().cloned().filter(|last| noted.is_some_and(|noted| last.time > noted));
    if last.is_some_and(|last| Reader::new(&objects).top(last.state()).is_ok_and(|top| top.meta.mode.is_some())) {
        if !dry_run {
            fs_err::write(&note, jsonl::line(&now))?;
        }
        return Ok(false);
    }
    if now.duration_since(noted.unwrap_or(now)) < GONE {
        return Ok(false);
    }
    Ok(Log::read(store)?.entries.iter().all(|entry| !entry.pinned && now.duration_since(entry.time) >= GONE))
}

/// Lets go of the copies that a turn with no end has left held, unless the turn shows signs of life: the hook has
/// started this prune, or the agent of a call is still running.
fn release_held(store: &Store, wishes: &Wishes, now: Timestamp) -> Result<()> {
    if wishes.dry_run || Held::open(store).keys().len() == 0 {
        return Ok(());
    }
    let _reading = store.lock_reading();
    let _writing = store.lock_writing(Store::PATIENCE)?;
    let log = Log::recent(store, |_| true)?;
    let is_abandoned = log.last().is_none_or(|last| now.duration_since(last.time) > ABANDONED);
    let is_running = |at: &usize| log.details(*at).pid.is_some_and(sys::is_running);
    if !is_abandoned && (wishes.headroom || Timeline::outline(&log.entries).at_work().iter().any(is_running)) {
        return Ok(());
    }
    held::settle(store, true)?;
    let mut held = Held::open(store);
    if is_abandoned {
        held.release_all()
    } else {
        held.release_bytes()
    }
    held.save().map_err(|error| store.cannot_write(&error))
}

pub fn remove_whole(store: &Store) -> Result<()> {
    // Renamed first, so that a killed run leaves no half of a store.
    let (locks, aside) = (store.lock_removing(Store::PATIENCE)?, store.home.join("removing"));
    sys::if_present(fs_err::remove_dir_all(&aside))?;
    // Windows renames no directory with an open file in it.
    let locks = cfg!(unix).then_some(locks);
    fs_err::rename(&store.dir, &aside)?;
    drop(locks);
    Ok(fs_err::remove_dir_all(aside)?)
}

fn retain(store: Store, wishes: &Wishes, now: Timestamp, problems: &mut Vec<String>) -> Result<Tally> {
    problems.extend(release_held(&store, wishes, now).err().map(|error| error.message));
    let config = Config::of(&store, Repository::at(&store.root).as_ref());
    if !wishes.dry_run {
        // On a full disk, pruning matters more.
        let _ = config.remember(&store);
    }
    let settings = config.settings();
    // A retention that was mistyped may have been meant to keep more.
    if let Some(problem) = settings
        .problems
        .iter()
        .find(|problem| problem.starts_with("oops.keep") || problem.starts_with("oops.maxStore"))
    {
        return Err(Error::new(format!("nothing was pruned: {problem}")));
    }
    problems.extend(settings.problems);
    let policy = Policy {
        keep_last: wishes.keep_last.unwrap_or(settings.keep_last),
        keep_within: wishes.keep_within.unwrap_or(settings.keep_within),
    };
    let (note, cap) = (store.file("pruned.json"), wishes.max_size.unwrap_or(settings.max_store));
    let mut tally =
        Tally { store: store.clone(), cap, pending: None, dropped: Vec::new(), kept: 0, before: 0, after: 0 };
    if is_long_gone(&store, now, wishes.dry_run)? {
        tally.dropped = Log::read(&store)?.entries.iter().filter(|entry| !entry.dropped).map(Line::dropped).collect();
        tally.before = usage::disk_use(&store.dir);
        return (!wishes.dry_run).then(|| remove_whole(&store)).transpose().map(|_| tally);
    }

    let settled: Option<Settled> = sys::read_small(&note).and_then(|text| serde_json::from_slice(&text).ok());
    let holds = |last: &Settled| {
        last.print == print(&store)
            && last.policy == policy
            && last.oldest_recent.is_none_or(|time| policy.is_recent(time, now))
            && last.thinned.is_none_or(|time| now.duration_since(time).as_hours() == 0)
    };
    if let Some(Settled { kept, bytes, .. }) = settled.filter(holds) {
        return Ok(Tally { kept, before: bytes, after: bytes, ..tally });
    }
    tally.before = usage::disk_use(&store.dir);
    let mut cut = Cut::new(&store)?;
    cut.retain(policy, now)?;
    let left = tally.account(cut, Effort::Usual, wishes.dry_run)?;
    // A snapshot that came meanwhile has not been considered.
    let print = print(&store);
    if !wishes.dry_run && Log::tail_until(&store, 0, |_| true)?.entries.last() == left.last() {
        let oldest_recent = left.iter().map(|entry| entry.time).filter(|time| policy.is_recent(*time, now)).min();
        let thinned = left.iter().any(Entry::is_interim).then_some(now);
        let _ = std::fs::write(
            note,
            jsonl::line(&Settled { print, policy, oldest_recent, thinned, kept: tally.kept, bytes: tally.after }),
        );
    }
    Ok(tally)
}

/// What came of a prune.
#[derive(Debug, Default)]
pub struct Outcome {
    pub lines: Vec<Line>,
    /// What is wrong, and did not stop the rest.
    pub errors: Vec<Error>,
    pub warnings: Vec<String>,
    /// What the projects take now.
    pub bytes: u64,
    pub freed: u64,
}

/// Prunes some projects. A failure in one does not keep the others from it.
pub fn prune(stores: Vec<Result<Store>>, wishes: &Wishes, now: Timestamp) -> Outcome {
    let (mut outcome, mut tallies) = (Outcome::default(), Vec::new());
    for store in stores {
        let result = store.and_then(|store| {
            let mut result = retain(store.clone(), wishes, now, &mut outcome.warnings);
            // A hook does that when a call has changed a held file, or has reached another project.
            for _ in 0..3 {
                if result.as_ref().is_err_and(|error| error.message.contains(log::REWRITTEN)) {
                    result = retain(store.clone(), wishes, now, &mut outcome.warnings);
                }
            }
            result.context(|| store.root.display()).inspect_err(|error| {
                if !wishes.dry_run {
                    store.note_error(error)
                }
            })
        });
        result.map_or_else(|error| outcome.errors.push(error), |tally| tallies.push(tally));
    }
    // A repository's own setting holds for it alone.
    let cap = match &tallies[..] {
        [only] => only.cap,
        _ => wishes.max_size.unwrap_or_else(|| Settings::load(None).max_store),
    };
    let mut squeeze = |tallies: &mut [Tally], cap| match squeeze(tallies, cap, wishes) {
        Ok(sentences) => outcome.warnings.extend(sentences),
        Err(error) => outcome.errors.push(error),
    };
    for tally in tallies.iter_mut().filter(|tally| tally.cap < cap) {
        let own = tally.cap;
        squeeze(std::slice::from_mut(tally), own);
    }
    squeeze(&mut tallies, cap);

    for Tally { store, dropped, kept, before, after, .. } in tallies {
        let (count, freed) = (dropped.len(), before.saturating_sub(after));
        outcome.lines.extend(dropped);
        outcome.lines.push(Line::Pruned {
            root: Line::root(&store),
            applied: !wishes.dry_run,
            dropped: count,
            kept,
            freed,
            bytes: after,
        });
        (outcome.bytes, outcome.freed) = (outcome.bytes + after, outcome.freed + freed);
    }
    if outcome.bytes > cap {
        let (bytes, cap) = (term::size(outcome.bytes), term::size(cap));
        outcome.warnings.push(format!("the store takes {bytes}, which is over the cap of {cap}, and nearly all of that is pins and the newest snapshots; unpin some, or raise oops.maxStore"));
    }
    outcome.warnings.sort();
    outcome.warnings.dedup();
    outcome
}
