//! A sandbox's state on disk, and its lock.
//!
//! Each has a directory in `sandboxes/`, named by a hash of the directory that it covers. It is
//! pending while that holds `sandbox.json`. No path that is written or removed comes from that
//! file: the covered directory is the one that the user is in, and the rest follows from the hash.

use std::{
    fs::{File, TryLockError},
    io::{self, ErrorKind},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use fs_err as fs;
use jiff::Timestamp;
use oops_common::{
    Context, Error, Result, home, jsonl,
    name::{self, Name},
    record,
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{backend::clone, baseline::Baseline, trash};
use crate::cli::Backend;

const VERSION: u32 = 1;
const STATE: &str = "sandbox.json";
const BASELINE: &str = "baseline.json";

/// How long to wait for a lock, or for a command's last children.
pub const PATIENCE: Duration = Duration::from_secs(2);

/// The directory of all sandboxes. It exists only while there are some.
pub fn home() -> Result<PathBuf> {
    Ok(home::state_dir()?.join("sandboxes"))
}

/// Whether a path is named as a sandbox's directory is.
pub fn is_store(path: &Path) -> bool {
    path.file_name().and_then(|name| name::unhex(name.to_str()?)).is_some_and(|hash| hash.len() == 16)
}

/// Whether a sandbox's directory has a state. One that cannot be looked at may have.
pub fn is_pending(store: &Path) -> bool {
    let absent = |error: io::Error| matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory);
    !store.join(STATE).symlink_metadata().is_err_and(absent)
}

/// Locks a directory of ours, unless someone else has, or has moved it away meanwhile.
pub fn try_lock(dir: &Path) -> io::Result<Option<File>> {
    let file = File::open(dir)?;
    let locked = file.metadata()?;
    if locked.uid() != rustix::process::geteuid().as_raw() {
        return Err(io::Error::other("another user owns it"));
    }
    match file.try_lock() {
        Ok(()) => Ok(dir.metadata().is_ok_and(|now| now.ino() == locked.ino()).then_some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

/// What `sandbox.json` holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct State {
    version: u32,
    dir: Name,
    pub created: Timestamp,
    /// When the last command began or ended.
    pub time: Timestamp,
    pub commands: Vec<String>,
    /// When a run began that may have written since the baseline was last taken.
    pub unsettled: Option<Timestamp>,
    /// The row of the timeline that has been begun and not ended.
    pub span: Option<Span>,
}

/// A `pre-commit` snapshot that waits for its `post-commit`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Span {
    pub call: String,
    /// The paths that the commit was given.
    pub selection: Vec<Name>,
    /// The snapshot has been taken, so real files may have changed.
    pub answered: bool,
    pub snapshot: Option<String>,
}

impl State {
    pub fn new(dir: &Path) -> State {
        let (dir, now) = (dir.into(), Timestamp::now());
        State { version: VERSION, dir, created: now, time: now, commands: Vec::new(), unsettled: None, span: None }
    }

    /// The state once a command is about to start.
    pub fn running(mut self, command: &str) -> State {
        self.time = Timestamp::now();
        self.unsettled.get_or_insert(self.time);
        self.commands.push(oops_common::mask::command(command, false));
        self
    }
}

/// The place of one directory's sandbox, pending or not.
#[derive(Debug)]
pub struct Sandbox {
    /// The directory that it covers.
    pub dir: PathBuf,
    /// The hash of `dir`.
    pub key: String,
    /// Its own directory.
    pub store: PathBuf,
    lock: Option<File>,
}

impl Sandbox {
    pub fn of(home: &Path, dir: &Path) -> Sandbox {
        let key = oops_common::digest::long(&Name::from(dir));
        Sandbox { dir: dir.to_owned(), store: home.join(&key), key, lock: None }
    }

    /// The nearest pending sandbox at or above a directory.
    pub fn covering(home: &Path, dir: &Path) -> Option<Sandbox> {
        dir.ancestors().map(|dir| Sandbox::of(home, dir)).find(Sandbox::is_pending)
    }

    /// Every pending sandbox whose state says where it is.
    pub fn all(home: &Path) -> Vec<Sandbox> {
        let claimed = |store: PathBuf| {
            let sandbox = Sandbox::of(home, &read::<State>(&store.join(STATE)).ok()?.dir.to_path());
            (sandbox.store == store).then_some(sandbox)
        };
        let stores = std::fs::read_dir(home).into_iter().flatten().flatten();
        let mut all: Vec<_> = stores.filter_map(|store| claimed(store.path())).collect();
        all.sort_by(|a, b| a.dir.cmp(&b.dir));
        all
    }

    pub fn is_pending(&self) -> bool {
        is_pending(&self.store)
    }

    /// The upper layer, under `overlay`.
    pub fn layer(&self) -> PathBuf {
        self.store.join("layer")
    }

    pub fn backend(&self) -> Backend {
        if self.layer().is_dir() { Backend::Overlay } else { Backend::Clone }
    }

    pub fn name(&self) -> Name {
        self.dir.as_path().into()
    }

    /// Takes the lock, which lasts as long as this process or [`Sandbox::remove`]. The sandbox
    /// may have come or gone in the meantime.
    pub fn lock(&mut self) -> Result<()> {
        let started = Instant::now();
        while started.elapsed() < PATIENCE {
            let cannot =
                || format!("cannot keep state in {} (set OOPS_DIR to another place)", Name::from(&*self.store));
            match home::create_private(&self.store).and_then(|()| try_lock(&self.store)) {
                Ok(None) => {}
                // Someone has just removed the last sandbox, and `sandboxes/` with it.
                Err(error) if error.kind() == ErrorKind::NotFound && started.elapsed() < PATIENCE / 2 => {}
                lock => return lock.map(|lock| self.lock = lock).context(cannot),
            }
            thread::sleep(Duration::from_millis(10));
        }
        Err(Error::new(format!("another oops-run is at work in the sandbox of {}; wait for it to end", self.name())))
    }

    pub fn state(&self) -> Result<State> {
        let refuse = |cause: &dyn std::fmt::Display| {
            Error::new(format!(
                "cannot use the sandbox of {}: {cause}\n`oops-run --discard` gets rid of it.",
                self.name()
            ))
        };
        match read::<State>(&self.store.join(STATE)) {
            Ok(state) if state.version != VERSION => Err(refuse(&"another release of oops made it")),
            Ok(state) if state.dir != self.name() => Err(refuse(&"its state names another directory")),
            state => state.map_err(|error| refuse(&error)),
        }
    }

    pub fn save(&self, state: &State) -> Result<()> {
        self.write(STATE, state)
    }

    /// The baseline, unless it is missing or damaged.
    pub fn baseline(&self) -> Option<Baseline> {
        read(&self.store.join(BASELINE)).ok()
    }

    pub fn save_baseline(&self, baseline: &Baseline) -> Result<()> {
        self.write(BASELINE, baseline)
    }

    fn write(&self, name: &str, value: &impl Serialize) -> Result<()> {
        let draft = self.store.join("draft");
        fs::write(&draft, jsonl::line(value))?;
        Ok(fs::rename(draft, self.store.join(name))?)
    }

    /// How it shows in `--status`. A damaged one shows too, so that it can be discarded.
    pub fn record(&self) -> record::Sandbox {
        let (time, message) = match self.state() {
            Ok(mut state) => (state.time, state.commands.pop().unwrap_or_default()),
            Err(_) => (Timestamp::now(), "(its state is damaged)".into()),
        };
        record::Sandbox { dir: self.name(), backend: self.backend().name().into(), time, message }
    }

    /// Removes whatever a set-up has left, and keeps the lock.
    pub fn clear(&self) -> Result<()> {
        // The state goes first, or a kill would leave a sandbox pending with half of its files.
        let first = [self.store.join(STATE)].into_iter().chain(clone::kept_away(&self.store));
        let rest = fs::read_dir(&self.store)?.flatten().map(|entry| entry.path());
        first.chain(rest).try_for_each(|path| trash::remove(&path))
    }

    /// Ends the sandbox in one step, and frees its space.
    pub fn remove(&mut self) -> Result<()> {
        trash::throw(&self.store, &self.store)?;
        self.lock = None;
        self.store.parent().map(trash::empty_soon);
        Ok(())
    }
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_slice(&fs::read(path)?).context(|| format!("{} is damaged", Name::from(path)))
}
