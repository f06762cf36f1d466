//! One project's whole timeline, open for reading by several threads.

use oops_common::{Error, Result, name::Name};
use oops_store::{
    Lock, Store,
    effect::History,
    held, key,
    log::{Entry, Log},
    objects::{self, Kind, Objects},
    patch,
    present::Present,
    state::{Reader, State},
    timeline,
};

pub struct Project {
    pub store: Store,
    pub log: Log,
    pub objects: Objects,
    present: Result<State>,
    /// It keeps a prune from removing objects.
    _reading: Option<Lock>,
}

impl Project {
    /// Reads the log, while `oops-snap` scans the project.
    pub fn open(store: Store) -> Result<Project> {
        let _reading = store.lock_reading();
        // If this fails, so does the look at the present, which reports it.
        let _ = held::settle(&store);
        let present = Present::of(&store);
        present.start();
        let log = Log::read(&store)?;
        Ok(Project { objects: store.objects().for_searching(), log, present: present.state(&[]), store, _reading })
    }

    /// For a question about one file. The project is scanned only if that file differs from the last snapshot's.
    pub fn open_for(store: Store, path: &Name) -> Result<Project> {
        let _reading = store.lock_reading();
        let _ = held::settle(&store);
        let log = Log::read(&store)?;
        let objects = store.objects().for_searching();
        let present = match log.last().map(Entry::state) {
            Some(last) if is_on_disk(&store, &objects, last, path).unwrap_or(false) => Ok(last),
            _ => Present::of(&store).state(&[]),
        };
        Ok(Project { objects, log, present, store, _reading })
    }

    /// Lets a prune go ahead. The process is about to end, so a long log is not freed line by line.
    pub fn close(self) {
        std::mem::forget(self.log);
    }

    /// The position that stands for the present.
    pub fn now(&self) -> usize {
        self.log.entries.len()
    }

    /// The files at a position. If the present cannot be looked at, the last snapshot stands in for it.
    pub fn state(&self, at: usize) -> Result<State> {
        if let Some(state) = timeline::state_at(&self.log.entries, at) {
            return Ok(state);
        }
        match (&self.present, self.log.last()) {
            (Err(_), Some(last)) => Ok(last.state()),
            (present, _) => present.clone(),
        }
    }

    pub fn history<'a>(&'a self, reader: &'a Reader<'a>) -> History<'a> {
        History::new(&self.log, reader, |_: &[Name]| self.state(self.now()))
    }

    /// Why an answer may not be whole: the log is damaged, or the project could not be scanned.
    pub fn troubles(&self) -> Vec<Error> {
        self.log.damage().into_iter().chain(self.present.clone().err()).collect()
    }
}

/// Whether a path is a plain file with the content that a state has for it.
fn is_on_disk(store: &Store, objects: &Objects, state: State, path: &Name) -> Result<bool> {
    let file = key::to_path(path, &store.root);
    let meta = file.symlink_metadata()?;
    if !meta.is_file() || meta.len() > patch::MAX_TEXT {
        return Ok(false);
    }
    let reader = Reader::new(objects);
    let saved = reader.lookup(&*reader.top(state)?, path)?;
    Ok(saved.blob() == Some(objects::hash(Kind::Blob, &std::fs::read(file)?)?))
}
