//! One sandbox: finding it, locking it, reading and writing its state, and ending it.

use std::{
    fmt::Display,
    fs::File,
    io::ErrorKind,
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use fs_err as fs;
use jiff::Timestamp;
use oops_common::{Context, Error, Result, digest, home, jsonl, name::Name, record};
use serde::{Serialize, de::DeserializeOwned};

use super::{
    baseline::Baseline,
    layout::{self, BASELINE, STATE},
    state::{State, VERSION},
    trash,
};
use crate::cli::Backend;

/// How long to wait for a lock, or for a command's last children.
pub const PATIENCE: Duration = Duration::from_secs(2);

/// The place of one directory's sandbox, pending or not.
#[derive(Debug)]
pub struct Sandbox {
    /// The directory that it covers.
    pub dir: PathBuf,
    /// The hash of `dir`.
    pub hash: String,
    /// Where it keeps its state, and its layer or its clone.
    pub own_dir: PathBuf,
    lock: Option<File>,
}

impl Sandbox {
    pub fn of(home: &Path, dir: &Path) -> Sandbox {
        let hash = digest::long(&Name::from(dir));
        Sandbox { dir: dir.to_owned(), own_dir: home.join(&hash), hash, lock: None }
    }

    /// The nearest pending sandbox at or above a directory.
    pub fn covering(home: &Path, dir: &Path) -> Option<Sandbox> {
        dir.ancestors().map(|dir| Sandbox::of(home, dir)).find(Sandbox::is_pending)
    }

    /// Every pending sandbox whose state says where it is.
    pub fn all(home: &Path) -> Vec<Sandbox> {
        let mut all = Vec::new();
        for item in std::fs::read_dir(home).into_iter().flatten().flatten() {
            let Ok(state) = read::<State>(&item.path().join(STATE)) else { continue };
            let sandbox = Sandbox::of(home, &state.dir.to_path());
            if sandbox.own_dir == item.path() {
                all.push(sandbox);
            }
        }
        all.sort_by(|a, b| a.dir.cmp(&b.dir));
        all
    }

    pub fn is_pending(&self) -> bool {
        layout::is_pending(&self.own_dir)
    }

    /// The upper layer, under `overlay`.
    pub fn layer(&self) -> PathBuf {
        self.own_dir.join("layer")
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
                || format!("cannot keep state in {} (set OOPS_DIR to another place)", Name::from(&*self.own_dir));
            match home::create_private(&self.own_dir).and_then(|()| layout::try_lock(&self.own_dir)) {
                Ok(Some(lock)) => {
                    self.lock = Some(lock);
                    return Ok(());
                }
                Ok(None) => {}
                // Someone has just removed the last sandbox, and `sandboxes/` with it.
                Err(error) if error.kind() == ErrorKind::NotFound && started.elapsed() < PATIENCE / 2 => {}
                Err(error) => return Err(error).context(cannot),
            }
            thread::sleep(Duration::from_millis(10));
        }
        Err(Error::new(format!("another oops-run is at work in the sandbox of {}; wait for it to end", self.name())))
    }

    pub fn state(&self) -> Result<State> {
        let refuse = |cause: &dyn Display| {
            Error::new(format!(
                "cannot use the sandbox of {}: {cause}\n`oops-run --discard` gets rid of it.",
                self.name()
            ))
        };
        match read::<State>(&self.own_dir.join(STATE)) {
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
        read(&self.own_dir.join(BASELINE)).ok()
    }

    pub fn save_baseline(&self, baseline: &Baseline) -> Result<()> {
        self.write(BASELINE, baseline)
    }

    fn write(&self, name: &str, value: &impl Serialize) -> Result<()> {
        let draft = self.own_dir.join("draft");
        fs::write(&draft, jsonl::line(value))?;
        Ok(fs::rename(draft, self.own_dir.join(name))?)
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
        let away = layout::kept_away(&self.own_dir);
        let items = fs::read_dir(&self.own_dir)?;
        // The state goes first, or a kill would leave a sandbox pending with half of its files.
        trash::remove(&self.own_dir.join(STATE))?;
        if let Some(away) = away {
            trash::remove(&away)?;
        }
        for item in items.flatten() {
            trash::remove(&item.path())?;
        }
        Ok(())
    }

    /// Ends the sandbox in one step, and frees its space.
    pub fn remove(&mut self) -> Result<()> {
        trash::throw(&self.own_dir, &self.own_dir)?;
        self.lock = None;
        self.empty_trash_soon();
        Ok(())
    }

    pub fn empty_trash_soon(&self) {
        if let Some(home) = self.own_dir.parent() {
            trash::empty_soon(home);
        }
    }
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_slice(&fs::read(path)?).context(|| format!("{} is damaged", Name::from(path)))
}
