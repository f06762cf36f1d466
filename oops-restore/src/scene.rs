//! What plans are made from: the log, and the project as it is now.

use std::{
    cell::RefCell,
    collections::{BTreeSet, HashMap},
    thread,
};

use oops_common::{Error, Result, home, name::Name, record::Request};
use oops_store::{
    effect::History,
    held, key,
    log::{self, Log},
    run_snap,
    state::{Reader, State},
    timeline::Timeline,
};

use crate::{
    plan::rewind,
    request::{RestoreRequest, Rows},
};

/// With a log of more bytes than this, the project is scanned while the log is being read.
const LONG_LOG: u64 = 1 << 20;

/// The project as `oops-snap` has just seen it.
#[derive(Clone, Debug)]
pub struct Present {
    pub state: State,
    pub head: Option<String>,
}

/// Whether the caller holds the store's write lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteLock {
    Held,
    NotHeld,
}

/// The keys that a look at the present saves beside the usual.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Wanted {
    named: BTreeSet<Name>,
    /// What a restore is about to replace.
    doomed: BTreeSet<Name>,
}

/// One reading of a project's log. The project is scanned once for each set of paths that somebody asks for.
pub struct Scene<'a> {
    request: &'a RestoreRequest,
    pub log: Log,
    /// The caller holds the store's write lock.
    locked: bool,
    /// What every look saves.
    named: BTreeSet<Name>,
    seen: RefCell<HashMap<Wanted, Present>>,
}

/// Has `oops-snap` describe the project. Only a diff trusts the watcher: what may lead to a restore scans everything.
fn look_at(request: &RestoreRequest, scan: Request) -> Result<Present> {
    let store = &request.store;
    let (state, head) = if request.is_diff { run_snap::glance(store, scan)? } else { run_snap::peek(store, scan)? };
    Ok(Present { state, head })
}

impl<'a> Scene<'a> {
    /// The caller holds the store's lock for reading.
    pub fn open(request: &'a RestoreRequest, lock: WriteLock) -> Result<Scene<'a>> {
        let locked = lock == WriteLock::Held;
        let root = &request.store.root;
        if home::resolve(root) != *root {
            return Err(Error::new(format!(
                "{} now leads through a symlink; use --into to restore somewhere else",
                root.display()
            )));
        }
        if locked {
            held::settle_under_lock(&request.store)?
        } else {
            held::settle(&request.store)?
        }
        let mut seen = HashMap::new();
        let is_long = request.store.file("log.jsonl").metadata().is_ok_and(|meta| meta.len() > LONG_LOG);
        let log = thread::scope(|scope| {
            let look = || look_at(request, Request { locked, ..Request::default() });
            let looking = (request.revert && is_long).then(|| thread::Builder::new().spawn_scoped(scope, look));
            let log = match &request.rows {
                Rows::Named(ids) if request.is_diff && request.revert => Log::reaching(&request.store, ids),
                _ => Log::read(&request.store),
            };
            // An error is dropped here. Whoever needs the present will look again, and meet it then.
            if let Some(Ok(thread)) = looking
                && let Ok(Ok(present)) = thread.join()
            {
                seen.insert(Wanted::default(), present);
            }
            log
        })?;
        let log = if request.revert { log.sound()? } else { log };
        let mut named = BTreeSet::new();
        if !request.revert
            && let Rows::Named(ids) = &request.rows
        {
            let outline = Timeline::outline(&log.entries);
            named.extend(rewind::named(&outline, log::find(&log.entries, &ids[0])?));
        }
        Ok(Scene { request, log, locked, named, seen: seen.into() })
    }

    pub fn history<'b>(&'b self, reader: &'b Reader<'b>) -> History<'b> {
        History::new(&self.log, reader, |keys| {
            let wanted = Wanted { named: keys.iter().cloned().collect(), ..Wanted::default() };
            self.look(wanted).map(|present| present.state)
        })
    }

    /// The present, with all saved that a restore is about to replace.
    pub fn present(&self, doomed: &BTreeSet<Name>) -> Result<Present> {
        self.look(Wanted { doomed: doomed.clone(), ..Wanted::default() })
    }

    fn look(&self, wanted: Wanted) -> Result<Present> {
        if let Some(present) = self.seen.borrow().get(&wanted) {
            return Ok(present.clone());
        }
        let absolute = |key: &Name| Name::from(key::to_path(key, &self.request.store.root).as_path());
        let scan = Request {
            paths: self.named.union(&wanted.named).map(absolute).collect(),
            doomed: wanted.doomed.iter().map(absolute).collect(),
            locked: self.locked,
            ..Request::default()
        };
        let present = look_at(self.request, scan)?;
        self.seen.borrow_mut().insert(wanted, present.clone());
        Ok(present)
    }
}
