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
    state::{self, Reader, State},
    timeline::Timeline,
};

use crate::{
    order::{Order, Rows},
    plan::rewind,
};

/// While a log of more bytes than this is read, the project is scanned already.
const LONG_LOG: u64 = 1 << 20;

/// The project as `oops-snap` has just seen it.
#[derive(Clone, Debug)]
pub struct Present {
    pub state: State,
    pub head: Option<String>,
}

/// The keys that a look at the present saves beside the usual.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Wanted {
    named: BTreeSet<Name>,
    doomed: BTreeSet<Name>,
}

/// One reading of a project's log. The project is scanned once for each set of paths that somebody asks for.
pub struct Scene<'a> {
    order: &'a Order,
    pub log: Log,
    /// The caller holds the store's write lock.
    locked: bool,
    /// What every look saves.
    named: BTreeSet<Name>,
    seen: RefCell<HashMap<Wanted, Present>>,
}

/// Whatever may lead to a restore takes no watcher's word.
fn look_at(order: &Order, request: Request) -> Result<(State, Option<String>)> {
    if order.is_diff { state::glance(&order.store, request) } else { state::peek(&order.store, request) }
}

impl<'a> Scene<'a> {
    /// The caller holds the store's lock for reading, and if `locked` the one for writing.
    pub fn open(order: &'a Order, locked: bool) -> Result<Scene<'a>> {
        let root = &order.store.root;
        if home::resolve(root) != *root {
            return Err(Error::new(format!(
                "{} now leads through a symlink; use --into to restore somewhere else",
                root.display()
            )));
        }
        held::settle(&order.store, locked)?;
        let mut seen = HashMap::new();
        let is_long = order.store.file("log.jsonl").metadata().is_ok_and(|meta| meta.len() > LONG_LOG);
        let log = thread::scope(|scope| {
            let look = || look_at(order, Request { locked, ..Request::default() });
            let looking = (order.revert && is_long).then(|| thread::Builder::new().spawn_scoped(scope, look));
            let log = match &order.rows {
                Rows::Named(ids) if order.is_diff && order.revert => Log::reaching(&order.store, ids),
                _ => Log::read(&order.store),
            };
            // Whoever needs the present meets any error again.
            if let Some((state, head)) = looking.and_then(|thread| thread.ok()?.join().ok()?.ok()) {
                seen.insert(Wanted::default(), Present { state, head });
            }
            log
        })?;
        let log = if order.revert { log.sound()? } else { log };
        let mut named = BTreeSet::new();
        if let (Rows::Named(ids), false) = (&order.rows, order.revert) {
            let outline = Timeline::outline(&log.entries);
            named.extend(rewind::named(&outline, log::find(&log.entries, &ids[0])?));
        }
        Ok(Scene { order, log, locked, named, seen: seen.into() })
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
        let absolute = |key: &Name| Name::from(key::to_path(key, &self.order.store.root).as_path());
        let request = Request {
            paths: self.named.union(&wanted.named).map(absolute).collect(),
            doomed: wanted.doomed.iter().map(absolute).collect(),
            locked: self.locked,
            ..Request::default()
        };
        let (state, head) = look_at(self.order, request)?;
        let present = Present { state, head };
        self.seen.borrow_mut().insert(wanted, present.clone());
        Ok(present)
    }
}
