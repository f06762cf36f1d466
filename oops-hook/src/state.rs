//! What the hook remembers between events, in `hook/` under the state directory. All of it can be
//! lost without harm to a snapshot.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    sync::LazyLock,
    time::Duration,
};

use oops_common::{Result, digest, home, jsonl};
use oops_hosts::Event;
use serde::{Serialize, de::DeserializeOwned};

use crate::platform;

/// How long a session is remembered after it last had something to remember.
const SESSION_LIFE: Duration = Duration::from_secs(30 * 24 * 60 * 60);
/// The most sessions that are remembered.
const MAX_SESSIONS: usize = 500;

/// The part that has the notes that say which failures the user has been told of.
const FAILED: &str = "failed";

/// A directory of small JSON files. It is made when the first is written.
#[derive(Debug)]
pub struct Notes {
    /// Its path under the hook's directory.
    within: PathBuf,
}

impl Notes {
    /// The notes on a subject, such as `installs`.
    pub fn on(subject: impl Into<PathBuf>) -> Notes {
        Notes { within: subject.into() }
    }

    pub fn of_session(event: &Event) -> Notes {
        let session = event.session.clone().unwrap_or_else(|| event.cwd.to_string_lossy().into_owned());
        Notes::on(Path::new("sessions").join(digest::short(session.as_bytes())))
    }

    /// The notes on a part of this subject.
    pub fn below(&self, part: &str) -> Notes {
        Notes::on(self.within.join(part))
    }

    /// Every note, in no order.
    pub fn all<T: DeserializeOwned>(&self) -> Vec<T> {
        let entries = self.dir().ok().and_then(|dir| fs::read_dir(dir).ok()).into_iter().flatten().flatten();
        entries.filter_map(|entry| self.get(entry.file_name().to_str()?)).collect()
    }

    pub fn clear(&self) {
        if let Ok(dir) = self.dir() {
            let _ = fs::remove_dir_all(dir);
        }
    }

    fn dir(&self) -> Result<PathBuf> {
        // Resolving the path takes a system call for each of its parts, so it is done once.
        static STATE_DIR: LazyLock<Result<PathBuf>> = LazyLock::new(home::state_dir);
        Ok(STATE_DIR.clone()?.join("hook").join(&self.within))
    }

    pub fn get<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_slice(&fs::read(self.dir().ok()?.join(name)).ok()?).ok()
    }

    /// Writes a note. One that a crash tears reads as missing.
    pub fn set(&self, name: &str, value: &impl Serialize) -> Result<()> {
        let line = jsonl::line(value);
        // Emptying a file first makes ext4 write it out at once, which every hook would pay for.
        let mut file = open(&self.dir()?, name, File::options().write(true).create(true).truncate(false))?;
        file.write_all(line.as_bytes())?;
        if file.metadata()?.len() > line.len() as u64 {
            file.set_len(line.len() as u64)?;
        }
        Ok(())
    }

    pub fn remove(&self, name: &str) {
        if let Ok(dir) = self.dir() {
            let _ = fs::remove_file(dir.join(name));
        }
    }

    /// Reads a note and removes it.
    pub fn take<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        self.get(name).inspect(|_| self.remove(name))
    }

    /// Waits for the notes to be this process's alone, until the file is dropped.
    pub fn lock(&self) -> Result<File> {
        // Windows does not lock a file that is open only to append.
        let file = open(&self.dir()?, "lock", File::options().write(true).create(true).truncate(false))?;
        file.lock()?;
        Ok(file)
    }

    /// Whether a matter comes up for the first time, even among hooks that run at once.
    pub fn is_new(&self, matter: &str) -> bool {
        self.claim(format!("told-{}", digest::short(matter.as_bytes())))
    }

    /// The same for a failure, which is new again after [`Notes::forget_failures`].
    pub fn is_new_failure(&self, message: &str) -> bool {
        // Two messages about one cause differ in their temporary names and their counts.
        let is_stable = |word: &&str| !word.contains(['/', '\\']) && !word.contains(|c: char| c.is_ascii_digit());
        let gist: String = message.split(' ').filter(is_stable).collect();
        self.below(FAILED).claim(digest::short(gist.as_bytes()))
    }

    pub fn forget_failures(&self) {
        let failures = self.below(FAILED);
        failures.clear();
        let temp = platform::own_temp_dir();
        if platform::is_private(&temp) {
            let _ = fs::remove_dir_all(temp.join(failures.within));
        }
    }

    /// Removes the notes on every subject.
    pub fn remove_all() -> Result<()> {
        let temp = platform::own_temp_dir();
        if platform::is_private(&temp) {
            let _ = fs::remove_dir_all(temp);
        }
        let dir = home::state_dir()?.join("hook");
        if dir.exists() {
            fs_err::remove_dir_all(dir)?;
        }
        Ok(())
    }

    /// Creates an empty note, and says whether this process was the first to do so.
    fn claim(&self, name: String) -> bool {
        if let Ok(dir) = self.dir()
            && let Some(is_first) = create_once(&dir, &name)
        {
            return is_first;
        }
        // The user must hear only once that the state directory is broken, so the temporary directory stands in for it.
        let temp = platform::own_temp_dir();
        if home::create_private(&temp).is_err() || !platform::is_private(&temp) {
            return true;
        }
        expire(&temp.join("sessions"));
        create_once(&temp.join(&self.within), &name).unwrap_or(true)
    }
}

/// Creates a file, and says whether it is new. Gives `None` if the directory cannot be written.
fn create_once(dir: &Path, name: &str) -> Option<bool> {
    match open(dir, name, File::options().write(true).create_new(true)) {
        Ok(_) => Some(true),
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists && dir.join(name).exists() => Some(false),
        Err(_) => None,
    }
}

fn open(dir: &Path, name: &str, options: &fs::OpenOptions) -> io::Result<File> {
    let path = dir.join(name);
    let opened = options.open(&path).or_else(|_| home::create_private(dir).and_then(|()| options.open(&path)));
    opened.map_err(|error| io::Error::new(error.kind(), format!("cannot write {}: {error}", path.display())))
}

/// Forgets old sessions.
pub fn expire_sessions() {
    if let Ok(dir) = Notes::on("sessions").dir() {
        expire(&dir);
    }
}

fn expire(sessions: &Path) {
    let age = |entry: fs::DirEntry| {
        Some((entry.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default(), entry.path()))
    };
    let mut ages: Vec<_> = fs::read_dir(sessions).into_iter().flatten().flatten().filter_map(age).collect();
    ages.sort();
    for (newer, (age, session)) in ages.into_iter().enumerate() {
        if newer >= MAX_SESSIONS || age > SESSION_LIFE {
            let _ = fs::remove_dir_all(session);
        }
    }
}
