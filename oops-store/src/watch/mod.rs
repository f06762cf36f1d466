//! A project's watcher as the other tools see it: whether one runs, what has gone wrong with it, and how to ask it.

pub mod line;

use std::{io, time::Duration};

use jiff::Timestamp;
use oops_common::{jsonl, record::Failure};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{Lock, Store, durable::Temp, sys};

const LOCK: &str = "watch.lock";
const CARD: &str = "watch.json";

/// `oops.watch`
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Setting {
    /// A hook starts a watcher where that makes scans quicker.
    Auto,
    /// A hook always starts one, and it saves between events too.
    Always,
    /// No hook starts one, and no scan relies on one.
    Never,
}

/// What a watcher says of itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Card {
    /// A random name, which tells it from every other watcher.
    pub id: String,
    /// Its process.
    pub pid: u32,
    /// The user has started it, not a hook.
    pub is_foreground: bool,
}

fn read<T: DeserializeOwned>(store: &Store, name: &str) -> Option<T> {
    serde_json::from_slice(&sys::read_small(&store.file(name))?).ok()
}

fn write(store: &Store, name: &str, value: &impl Serialize) -> io::Result<()> {
    Temp::holding(&store.temp_dir(), jsonl::line(value).as_bytes())?.rename(&store.file(name))
}

/// The watcher that a project has.
pub fn running(store: &Store) -> Option<Card> {
    let card = read(store, CARD)?;
    let is_alive = matches!(Lock::shared(&store.file(LOCK), Duration::ZERO), Ok(None));
    is_alive.then_some(card)
}

/// Tells a project's watcher to end. It starts no snapshot after this, and is gone within seconds.
pub fn dismiss(store: &Store) -> io::Result<()> {
    sys::if_present(fs_err::remove_file(store.file(CARD)))?;
    line::knock(store);
    Ok(())
}

/// The right to be a project's one watcher.
#[derive(Debug)]
pub struct Post {
    store: Store,
    card: Card,
    _lock: Lock,
}

impl Post {
    /// Takes it, unless another process keeps it for longer than `patience`.
    pub fn take(store: &Store, is_foreground: bool, patience: Duration) -> io::Result<Option<Post>> {
        let Some(_lock) = Lock::exclusive(&store.file(LOCK), patience)? else { return Ok(None) };
        let card = Card { id: crate::random_hex(), pid: std::process::id(), is_foreground };
        write(store, CARD, &card)?;
        Ok(Some(Post { store: store.clone(), card, _lock }))
    }

    /// False once the watcher has been dismissed, or its store has been removed or moved.
    pub fn is_held(&self) -> bool {
        read(&self.store, CARD).as_ref() == Some(&self.card)
    }
}

/// What can go wrong with a watcher. The store remembers the last of each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Trouble {
    /// A full scan has found a change that it had not announced. No scan relies on a watcher while this is noted.
    Missed,
    /// It could not start, or could not save.
    Failed,
}

impl Trouble {
    fn file(self) -> &'static str {
        match self {
            Trouble::Missed => "watch-missed.json",
            Trouble::Failed => "watch-failed.json",
        }
    }

    /// What has been noted.
    pub fn noted(self, store: &Store) -> Option<Failure> {
        read(store, self.file())
    }

    /// Notes it.
    pub fn note(self, store: &Store, message: String) -> io::Result<()> {
        write(store, self.file(), &Failure { time: Timestamp::now(), message })
    }

    /// Forgets it.
    pub fn clear(self, store: &Store) {
        let _ = std::fs::remove_file(store.file(self.file()));
    }
}
