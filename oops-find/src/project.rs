//! One project's whole timeline, open for reading by several threads.

use oops_common::{Error, Result, name::Name};
use oops_store::{
    Lock, Store,
    effect::History,
    held,
    log::{Entry, Log},
    objects::Objects,
    present::Present,
    state::{Reader, State},
    timeline,
};

pub struct Project {
    pub store: Store,
    pub log: Log,
    pub objects: Objects,
    present: Result<State>,
    _reading: Option<Lock>,
}

impl Project {
    /// Reads the log, and meanwhile has the files looked at.
    pub fn open(store: Store) -> Result<Project> {
        let _reading = store.lock_reading();
        // The look at the present meets any error again.
        let _ = held::settle(&store, false);
        let present = Present::of(&store);
        present.start();
        let log = Log::read(&store)?;
        Ok(Project { objects: store.objects(), log, present: present.state(&[]), store, _reading })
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
        self.present.clone().or_else(|error| self.log.last().map(Entry::state).ok_or(error))
    }

    pub fn history<'a>(&'a self, reader: &'a Reader<'a>) -> History<'a> {
        History::new(&self.log, reader, |_: &[Name]| self.state(self.now()))
    }

    /// What may have kept an answer from being whole.
    pub fn troubles(&self) -> Vec<Error> {
        self.log.damage().into_iter().chain(self.present.clone().err()).collect()
    }
}
