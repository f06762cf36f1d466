//! One project's store: where it is, how it is made, and who may touch it when.

use std::{
    fs::{File, TryLockError},
    io,
    path::{Path, PathBuf},
    sync::mpsc,
    time::Duration,
};

use jiff::Timestamp;
use oops_common::{Error, Result, home, jsonl, name::Name, record::Failure};

use crate::{
    Id,
    durable::Temp,
    identity::Identity,
    label::{FORMAT, Label},
    objects::{self, Kind, Objects},
    state::State,
    sys,
};

/// The way out of any damage to a store.
pub const REPAIR: &str = "run `oops-prune --check --repair`";

/// Snapshots hold whatever the project held, so git must not judge the content of these two files.
const CONFIG: &str = "\
[core]
\trepositoryformatversion = 0
\tbare = true
[gc]
\tauto = 0
[fsck]
\tgitattributesLarge = ignore
\tgitattributesLineLength = ignore
\tgitmodulesLarge = ignore
\tgitmodulesName = ignore
\tgitmodulesParse = ignore
\tgitmodulesPath = ignore
\tgitmodulesUpdate = ignore
\tgitmodulesUrl = ignore
";

/// Makes `git archive` give the bytes that were saved, whatever the project's attributes say.
const ATTRIBUTES: &str = "* -text -filter -ident -working-tree-encoding -export-ignore -export-subst\n";

/// A kernel lock. It ends when it is dropped, or with the process.
#[derive(Debug)]
pub struct Lock(File);

impl Lock {
    /// Takes the lock that a file stands for, or gives `None` once `patience` has run out.
    pub fn take(path: &Path, shared: bool, patience: Duration) -> io::Result<Option<Lock>> {
        let file = fs_err::File::options().write(true).create(true).truncate(false).open(path)?.into_file();
        match if shared { file.try_lock_shared() } else { file.try_lock() } {
            Ok(()) => return Ok(Some(Lock(file))),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) if patience.is_zero() => return Ok(None),
            Err(TryLockError::WouldBlock) => {}
        }
        // The kernel's queue is fairer than polling. A lock that comes too late is dropped by the failed send.
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || {
            let locked = if shared { file.lock_shared() } else { file.lock() };
            let _ = sender.send(locked.map(|()| Lock(file)));
        });
        receiver.recv_timeout(patience).ok().transpose()
    }
}

impl Drop for Lock {
    /// A child between fork and exec shares the descriptor, so closing it is not enough.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

/// The bare git repository that holds one project's snapshots.
#[derive(Clone, Debug)]
pub struct Store {
    /// The git directory.
    pub dir: PathBuf,
    /// The project's root.
    pub root: PathBuf,
    /// The directory that holds every project's store.
    pub home: PathBuf,
}

impl Store {
    /// How long a tool waits for a lock when no agent is waiting for the tool.
    pub const PATIENCE: Duration = Duration::from_secs(120);

    /// Where a project's store is or would be, under the state directory `home`.
    pub fn locate(home: &Path, root: &Path) -> Store {
        let plain = |c: char| if c.is_ascii_alphanumeric() || "-_".contains(c) { c } else { '_' };
        let name: String =
            root.file_name().unwrap_or("root".as_ref()).to_string_lossy().chars().take(40).map(plain).collect();
        let digest = objects::hash(Kind::Blob, &Name::from(root)).unwrap_or_default().to_string();
        let dir = home.join("projects").join(format!("{name}-{}.git", &digest[..16]));
        Store { dir, root: root.to_owned(), home: home.to_owned() }
    }

    /// Opens a project's store, if it has one.
    pub fn open(home: &Path, root: &Path) -> Result<Option<Store>> {
        let store = Store::locate(home, root);
        Ok(Store::open_dir(home, store.dir.clone())?.map(|_| store))
    }

    /// Opens a project's store for writing: it is made first, or brought to this format, if need be.
    pub fn create(home: &Path, root: &Path) -> Result<Store> {
        let store = Store::locate(home, root);
        let prepared = match Label::read(home, &store.dir)? {
            None => store.lay_out(),
            Some(label) if label.format < FORMAT || label.identity.is_none() && Identity::of(root).is_some() => {
                Label { identity: Identity::of(root), ..label }.write(&store)
            }
            Some(_) => Ok(()),
        };
        prepared.map_err(|error| store.cannot_write(&error))?;
        Ok(store)
    }

    /// Opens every project's store.
    pub fn all(home: &Path) -> Result<Vec<Result<Store>>> {
        let entries = sys::if_present(fs_err::read_dir(home.join("projects")))?.into_iter().flatten();
        let mut dirs = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        dirs.retain(|dir| dir.extension().is_some_and(|extension| extension == "git"));
        dirs.sort();
        Ok(dirs.into_iter().filter_map(|dir| Store::open_dir(home, dir).transpose()).collect())
    }

    fn open_dir(home: &Path, dir: PathBuf) -> Result<Option<Store>> {
        Ok(Label::read(home, &dir)?.map(|label| Store { dir, root: label.root.to_path(), home: home.to_owned() }))
    }

    /// Every step can be repeated, and the label comes last, so a killed run does no harm.
    fn lay_out(&self) -> io::Result<()> {
        for dir in ["oops/tmp", "objects/pack", "refs", "info"] {
            home::create_private(&self.dir.join(dir))?;
        }
        let _lock = Lock::take(&self.file("layout.lock"), false, Store::PATIENCE)?.ok_or(io::ErrorKind::TimedOut)?;
        let root = self.root.as_path().into();
        let label =
            jsonl::line(&Label { format: FORMAT, root, identity: Identity::of(&self.root), ..Label::default() });
        let files = [
            ("HEAD", "ref: refs/heads/none\n"),
            ("config", CONFIG),
            ("info/attributes", ATTRIBUTES),
            ("packed-refs", ""),
            ("oops/log.jsonl", ""),
            ("oops/store.json", &label),
        ];
        // The store's own name must be as durable as what goes into it. Parents that are not ours may refuse.
        self.dir.join("objects").ancestors().take(7).for_each(|dir| drop(sys::sync_dir(dir)));
        for (name, content) in files.iter().filter(|(name, _)| !self.dir.join(name).exists()) {
            self.publish(&self.dir.join(name), content.as_bytes())?;
        }
        Ok(())
    }

    /// What to say when a write to the store fails.
    pub fn cannot_write(&self, error: &io::Error) -> Error {
        let way_out = match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => "free some space, run `oops clean`",
            _ => "make it writable",
        };
        Error::new(format!("cannot write to the store in {}: {error}; {way_out}, or set OOPS_DIR", self.home.display()))
    }

    /// One of oops's own files in the store.
    pub fn file(&self, name: &str) -> PathBuf {
        self.dir.join("oops").join(name)
    }

    /// Where temporary files go.
    pub fn temp_dir(&self) -> PathBuf {
        self.file("tmp")
    }

    /// Replaces a file in the store, durably.
    pub fn publish(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        Temp::holding(&self.temp_dir(), bytes)?.publish(path)
    }

    /// Its objects.
    pub fn objects(&self) -> Objects {
        Objects::at(self.dir.join("objects"), self.temp_dir())
    }

    fn lock(&self, name: &str, shared: bool, patience: Duration) -> Result<Lock> {
        let lock = Lock::take(&self.file(name), shared, patience).map_err(|error| self.cannot_write(&error))?;
        lock.ok_or_else(|| Error::new("another oops command has been busy with this project for too long; try again"))
    }

    /// Excludes other writers. Scans hold it too, so the log's order is the order of what they saw.
    pub fn lock_writing(&self, patience: Duration) -> Result<Lock> {
        self.lock("write.lock", false, patience)
    }

    /// Keeps `oops-prune` from removing objects. Take it before [`Store::lock_writing`].
    ///
    /// A store that is read-only cannot be locked or pruned, and can still be read.
    pub fn lock_reading(&self) -> Option<Lock> {
        self.lock("use.lock", true, Store::PATIENCE).ok()
    }

    /// Excludes all readers and writers, so that objects can be removed.
    pub fn lock_removing(&self, patience: Duration) -> Result<[Lock; 2]> {
        Ok([self.lock("use.lock", false, patience)?, self.lock_writing(patience)?])
    }

    /// The stat cache. Its first 40 bytes are the two IDs of [`Store::cached_state`].
    pub fn cache_path(&self) -> PathBuf {
        self.file("cache")
    }

    /// The state of the last scan, from which every object that the stat cache names is reachable.
    pub fn cached_state(&self) -> Option<State> {
        let mut ids = [0; 40];
        sys::read_at(&File::open(self.cache_path()).ok()?, &mut ids, 0).ok()?;
        Some(State { tree: Id::from_bytes(&ids[..20])?, side: Id::from_bytes(&ids[20..])? })
    }

    /// Makes the next scan read every file.
    pub fn discard_cache(&self) -> io::Result<()> {
        sys::if_present(fs_err::remove_file(self.cache_path()))?;
        sys::sync_dir(&self.dir.join("oops"))
    }

    /// The last snapshot that failed.
    pub fn last_error(&self) -> Option<Failure> {
        serde_json::from_slice(&sys::read_small(&self.file("last-error.json"))?).ok()
    }

    /// Remembers a failure, if the store can still be written.
    pub fn note_error(&self, error: &Error) {
        let failure = Failure { time: Timestamp::now(), message: error.message.clone() };
        let _ = std::fs::write(self.file("last-error.json"), jsonl::line(&failure));
    }
}
