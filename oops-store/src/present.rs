//! The project as it is now, for a tool that only reads. This starts `oops-snap`, the only code that scans a project.

use std::{
    cell::{OnceCell, RefCell},
    thread::{self, JoinHandle},
};

use oops_common::{Error, Result, name::Name, record::Request};

use crate::{Store, key, run_snap, state::State};

/// Looks at a project at most once, but for paths that need a look of their own. The states last while the caller
/// holds [`Store::lock_reading`].
#[derive(Debug)]
pub struct Present {
    store: Store,
    running: RefCell<Option<JoinHandle<Result<State>>>>,
    seen: OnceCell<Result<State>>,
}

fn look(store: &Store, keys: &[Name]) -> Result<State> {
    let paths = keys.iter().map(|path| key::to_path(path, &store.root).as_path().into()).collect();
    let (state, _head) = run_snap::glance(store, Request { paths, ..Request::default() })?;
    Ok(state)
}

impl Present {
    /// One that looks when it is first asked.
    pub fn of(store: &Store) -> Present {
        Present { store: store.clone(), running: RefCell::default(), seen: OnceCell::new() }
    }

    /// Begins to look, while the caller does other work.
    pub fn start(&self) {
        let store = self.store.clone();
        self.running.replace(thread::Builder::new().spawn(move || look(&store, &[])).ok());
    }

    /// Whether [`Present::state`] would still have to wait for the look that was started.
    pub fn is_looking(&self) -> bool {
        self.running.borrow().as_ref().is_some_and(|thread| !thread.is_finished())
    }

    /// The files now, with some keys looked at whatever their class.
    pub fn state(&self, keys: &[Name]) -> Result<State> {
        if !keys.is_empty() {
            return look(&self.store, keys);
        }
        let started = || self.running.take()?.join().ok();
        self.seen.get_or_init(|| started().unwrap_or_else(|| look(&self.store, &[]))).clone()
    }

    /// Why the look failed, if one was needed.
    pub fn error(&self) -> Option<Error> {
        self.seen.get()?.clone().err()
    }
}

impl Drop for Present {
    /// No scan is left running behind the caller's back.
    fn drop(&mut self) {
        if let Some(thread) = self.running.take() {
            let _ = thread.join();
        }
    }
}
