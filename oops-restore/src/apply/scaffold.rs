//! What a restore puts up while it works: temporary files, and write permission on read-only
//! directories. It is noted in the store first, so the next restore can take it down after a crash.

use std::{
    io,
    path::{Path, PathBuf},
};

use oops_common::{jsonl, name::Name, record::PathNote};
use oops_store::{
    Store, key, random_hex,
    sys::{self, Dir, Kind},
};
use serde::{Deserialize, Serialize};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Scaffold {
    token: String,
    /// The keys of the directories that are written in.
    dirs: Vec<Name>,
    /// The read-only ones among them, with their modes.
    modes: Vec<(Name, u16)>,
}

fn note_path(store: &Store) -> PathBuf {
    store.file("restoring.json")
}

impl Scaffold {
    /// Prepares to write in some directories. Without a store, nothing is noted.
    pub fn put_up(root: &Path, dirs: Vec<Name>, store: Option<&Store>) -> io::Result<Scaffold> {
        let read_only = |key: &Name| {
            let dir = Dir::at_key(root, key).ok().filter(|dir| !dir.is_writable())?;
            Some((key.clone(), dir.own_stat().ok()?.stamp.mode))
        };
        let scaffold = Scaffold { token: random_hex(), modes: dirs.iter().filter_map(read_only).collect(), dirs };
        if let Some(store) = store {
            fs_err::write(note_path(store), jsonl::line(&scaffold))?;
        }
        for (key, mode) in &scaffold.modes {
            // If the directory is someone else's, the write that follows says so.
            let _ = Dir::at_key(root, key).and_then(|dir| dir.set_mode(mode | 0o700));
        }
        Ok(scaffold)
    }

    fn prefix(&self) -> String {
        format!("{}{}-", sys::TEMP_PREFIX, self.token)
    }

    /// The name of a temporary file.
    pub fn temp_name(&self, number: usize) -> Name {
        format!("{}{number}", self.prefix()).as_str().into()
    }

    /// Removes the temporary files that a failed or killed restore has left.
    pub fn remove_temporary_files(&self, root: &Path) {
        let prefix = self.prefix();
        for key in &self.dirs {
            let Ok(dir) = Dir::at_key(root, key) else { continue };
            for name in dir.names(usize::MAX).unwrap_or_default() {
                if name.starts_with(prefix.as_bytes()) {
                    let _ = remove_all(&dir, &name);
                }
            }
        }
    }

    /// Gives directories their modes back. If it cannot, it says which, and the note stays for the next restore.
    pub fn take_down(&self, root: &Path, store: Option<&Store>) -> Vec<PathNote> {
        let mut errors = Vec::new();
        for (key, mode) in &self.modes {
            if let Ok(dir) = Dir::at_key(root, key)
                && dir.is_writable()
                && let Err(error) = dir.set_mode(*mode)
            {
                errors.push(PathNote::new(key, format!("it is left writable: {error}")));
            }
        }
        if errors.is_empty()
            && let Some(store) = store
        {
            let _ = std::fs::remove_file(note_path(store));
        }
        errors
    }

    /// Takes down what a killed restore has left. The caller holds the write lock.
    pub fn clear_after_crash(store: &Store) {
        let note = sys::read_small(&note_path(store)).and_then(|note| serde_json::from_slice::<Scaffold>(&note).ok());
        let Some(mut left) = note else { return };
        let open = |dir: &Name| {
            if key::parts(dir).all(key::is_plain) { Dir::at_key(&store.root, dir).ok() } else { None }
        };
        left.dirs.retain(|dir| open(dir).is_some());
        // A mode that the user has set since is theirs.
        left.modes.retain(|(dir, mode)| {
            open(dir).is_some_and(|dir| dir.own_stat().is_ok_and(|stat| stat.stamp.mode == mode | 0o700))
        });
        left.remove_temporary_files(&store.root);
        left.take_down(&store.root, Some(store));
    }

    /// Whether a restore is at work, or was killed.
    pub fn is_up(store: &Store) -> bool {
        note_path(store).exists()
    }
}

/// Removes one of our own temporary files or directories.
pub fn remove_all(dir: &Dir, name: &[u8]) -> io::Result<()> {
    if dir.stat(name)?.stamp.kind != Kind::Dir {
        return dir.remove_file(name);
    }
    let inner = dir.open_dir(name)?;
    inner.set_mode(0o700)?;
    inner.names(usize::MAX)?.iter().try_for_each(|name| remove_all(&inner, name))?;
    dir.remove_dir(name)
}
