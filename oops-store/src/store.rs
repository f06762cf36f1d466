//! One project's store: where it is, how it is made, and who may touch it when.

use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use jiff::Timestamp;
use oops_common::{Error, Result, home, jsonl, name::Name, record::Failure};

use crate::{
    Id,
    dir_identity::Identity,
    durable::Temp,
    label::{FORMAT, Label},
    lock::Lock,
    objects::{self, Kind, Objects},
    state::State,
    sys,
};

/// Snapshots hold whatever the project held, so `git fsck` must not judge the content of a `.gitattributes` or a
/// `.gitmodules`.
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
        let prepared = match store.label()? {
            None => store.lay_out(),
            Some(label) if label.format < FORMAT || (label.identity.is_none() && Identity::of(root).is_some()) => {
                store.write_label(Label { identity: Identity::of(root), ..label })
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

    /// What the store says of itself. It has no label until its making is complete.
    pub(crate) fn label(&self) -> Result<Option<Label>> {
        Label::read(&self.home, &self.dir)
    }

    /// Replaces the label, and raises the format's version in it. The first release would strip the fields that it does
    /// not know, so it must refuse the store from then on.
    pub(crate) fn write_label(&self, label: Label) -> io::Result<()> {
        self.publish(&self.file("store.json"), jsonl::line(&Label { format: FORMAT, ..label }).as_bytes())
    }

    /// Makes an empty store. Every step can be repeated, and the label comes last, so a killed run does no harm.
    fn lay_out(&self) -> io::Result<()> {
        for dir in ["oops/tmp", "objects/pack", "refs", "info"] {
            home::create_private(&self.dir.join(dir))?;
        }
        let _lock = Lock::exclusive(&self.file("layout.lock"), Store::PATIENCE)?.ok_or(io::ErrorKind::TimedOut)?;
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
        for dir in self.dir.join("objects").ancestors().take(7) {
            let _ = sys::sync_dir(dir);
        }
        for (name, content) in files {
            let path = self.dir.join(name);
            if !path.exists() {
                self.publish(&path, content.as_bytes())?;
            }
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

    fn lock_exclusively(&self, name: &str, patience: Duration) -> Result<Lock> {
        let lock = Lock::exclusive(&self.file(name), patience).map_err(|error| self.cannot_write(&error))?;
        lock.ok_or_else(|| Error::new("another oops command has been busy with this project for too long; try again"))
    }

    /// Excludes other writers. Scans hold it too, so the log's order is the order of what they saw.
    pub fn lock_writing(&self, patience: Duration) -> Result<Lock> {
        self.lock_exclusively("write.lock", patience)
    }

    /// Keeps `oops-prune` from removing objects. Take it before [`Store::lock_writing`].
    ///
    /// A store that is read-only cannot be locked or pruned, and can still be read.
    pub fn lock_reading(&self) -> Option<Lock> {
        Lock::shared(&self.file("use.lock"), Store::PATIENCE).ok().flatten()
    }

    /// Excludes all readers and writers, so that objects can be removed.
    pub fn lock_removing(&self, patience: Duration) -> Result<[Lock; 2]> {
        Ok([self.lock_exclusively("use.lock", patience)?, self.lock_writing(patience)?])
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

    /// Merges the smallest fresh packs, if its `objects` are in too many and no prune is running.
    pub fn merge_fresh_packs(&self, objects: Objects) -> io::Result<()> {
        objects::fresh::merge(objects, &self.home.join("prune.lock"))
    }
}
