//! What a scan may pass over on the watcher's word, and how a full scan checks that word.
//!
//! In a directory that the watcher has not reported, no file is statted. If nothing below it is reported either, and all
//! there is plain source, it is not even opened, and where the watcher vouches for its parent too, its stamp is not read
//! again. Git's own state is always looked at: its refs must be seen before its objects, and the watcher's answer is
//! older than both.

use std::sync::{
    Mutex, PoisonError,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use oops_common::name::Name;
use oops_store::{
    Body, Class, Reason, Store, key,
    sys::{Kind, Stamp, Stat},
    watch::{
        Trouble,
        line::{self, Inode, Token},
    },
};

use super::cache::{Item, Record, Settled};

/// What a scan does with the watcher's answer.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Reliance {
    /// It looks at everything, and so finds out if the answer was wrong.
    #[default]
    Check,
    /// It looks only where the answer points.
    Trust,
    /// It looks at everything, since the answer is known to be of no use.
    Ignore,
}

/// One scan's dealings with the watcher.
#[derive(Debug, Default)]
pub struct Watched {
    root: Inode,
    /// When the last scan asked.
    since: Option<Token>,
    /// When this one did, if a watcher has answered.
    now: Option<Token>,
    /// The directories that may have changed, unless all may have.
    changed: Option<key::Set>,
    reliance: Reliance,
    /// The directories that the walk has come across.
    seen: Mutex<Vec<(Name, Inode)>>,
    /// What has changed in directories that were not reported.
    unannounced: Mutex<Vec<Name>>,
    /// A file has got a second name. Its first may be anywhere, and nothing announces a write through the other.
    has_new_link: AtomicBool,
}

/// What a scan has learnt from the watcher, and about it.
#[derive(Debug, Default)]
pub struct Outcome {
    /// What the next scan is to ask with.
    pub token: Option<Token>,
    /// A path whose change the watcher has missed.
    pub missed: Option<Name>,
    /// The scan may have passed over a change.
    pub is_doubtful: bool,
}

impl Watched {
    /// Asks the watcher, if there is one. This must come before the walk.
    pub fn ask(store: &Store, root: &Stat, since: Option<Token>, reliance: Reliance) -> Watched {
        let root = Inode::of(root);
        let Some(changes) = line::ask(store, root, since) else { return Watched::default() };
        let mut watched = Watched { root, since, now: Some(changes.token), reliance, ..Watched::default() };
        if reliance != Reliance::Ignore && Trouble::Missed.noted(store).is_none() {
            watched.changed = changes.dirs.map(|dirs| dirs.iter().collect());
        }
        watched
    }

    /// Whether the watcher says that no entry of a directory has changed.
    pub fn is_quiet(&self, dir: &[u8]) -> bool {
        self.changed.as_ref().is_some_and(|changed| !changed.contains(dir))
    }

    /// Whether this scan takes the watcher's word.
    pub fn is_trusted(&self) -> bool {
        self.reliance == Reliance::Trust && self.changed.is_some()
    }

    /// Whether nothing in or below a directory needs a look.
    pub fn vouches_for_all_in(&self, dir: &[u8]) -> bool {
        self.is_trusted() && self.is_quiet(dir) && self.changed.as_ref().is_some_and(|changed| !changed.has_below(dir))
    }

    /// Has a directory watched from now on. One that is left out is watched too: snapshots record its stamp.
    pub fn note_dir(&self, dir: impl FnOnce() -> Name, stat: &Stat) {
        if self.now.is_some() {
            self.seen.lock().unwrap_or_else(PoisonError::into_inner).push((dir(), Inode::of(stat)));
        }
    }

    pub fn note_new_link(&self) {
        self.has_new_link.store(true, Relaxed);
    }

    /// Compares a directory that [`Watched::is_quiet`] with its last record.
    pub fn check(&self, dir: &[u8], old: &Record, items: &[Item]) {
        let names = |items: &[Item]| items.iter().map(|item| item.name.clone()).collect::<Vec<_>>();
        // A new link or a new owner changes the ctime alone, and nothing that a snapshot holds.
        let content = |item: &Item| Stamp { ctime: 0, ..item.stamp };
        let has_changed = |(old, new): &(&Item, &Item)| is_announced(old) && content(old) != content(new);
        let name = if old.items.iter().map(|item| &item.name).eq(items.iter().map(|item| &item.name)) {
            old.items.iter().zip(items).find(has_changed).map(|(_, new)| new.name.clone())
        } else {
            let old = names(&old.items);
            let new = names(items);
            old.iter()
                .chain(&new)
                .find(|name| old.binary_search(name).is_err() || new.binary_search(name).is_err())
                .cloned()
        };
        if let Some(name) = name {
            self.unannounced.lock().unwrap_or_else(PoisonError::into_inner).push(key::join(dir, &name));
        }
    }

    /// Once the walk is over: finds out whether the watcher has missed a change, and tells it which directories to watch.
    pub fn finish(self, store: &Store) -> Outcome {
        let has_new_link = self.has_new_link.load(Relaxed);
        if has_new_link && self.is_trusted() {
            return Outcome { is_doubtful: true, ..Outcome::default() };
        }
        let mut outcome = Outcome::default();
        let unannounced = self.unannounced.into_inner().unwrap_or_else(PoisonError::into_inner);
        // What has changed during the walk has been announced by now.
        if !unannounced.is_empty()
            && !has_new_link
            && let Some(dirs) = line::ask(store, self.root, self.since).and_then(|changes| changes.dirs)
        {
            let dirs: key::Set = dirs.iter().collect();
            let is_missed = |path: &Name| key::split(path).is_some_and(|(dir, _)| !dirs.contains(dir));
            outcome.missed = unannounced.into_iter().filter(is_missed).min();
        }
        if self.now.is_some() && line::tell(store, self.seen.into_inner().unwrap_or_else(PoisonError::into_inner)) {
            outcome.token = self.now;
        }
        outcome
    }
}

/// Whether an entry is as the last scan saw it for as long as the watcher is silent about its directory.
pub fn is_announced(item: &Item) -> bool {
    item.stamp.kind != Kind::Dir && item.trusted && !item.is_shared && item.body != Body::Absent
}

/// Whether a directory can be passed over next time, under the same `context`. Nothing in it may count against a budget,
/// be a secret or a repository, or be left out for a reason that someone must be told.
pub fn settle(record: &Record, context: Option<u64>) -> Option<Settled> {
    let mut settled = Settled { context: context?, index: record.index };
    // Without a stamp that vouches for its names, the directory must be listed again.
    record.listed?;
    for item in &record.items {
        let is_plain = match item.body {
            Body::Dir(_) => item.settled.is_some(),
            Body::Skipped(Reason::Regenerable) if item.stamp.kind == Kind::Dir => item.trusted && !item.is_shared,
            Body::File(_) | Body::Link(_) | Body::Skipped(Reason::Regenerable | Reason::Special) => is_announced(item),
            _ => false,
        };
        if !is_plain || item.class != Class::Source {
            return None;
        }
        // With no repository below, there is only one index.
        settled.index = settled.index.max(item.settled.map_or(0, |below| below.index));
    }
    Some(settled)
}
