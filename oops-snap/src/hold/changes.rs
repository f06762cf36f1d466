//! Entering a held copy in the log when a call has changed its file.
//!
//! Every snapshot and every look at the present first asks what has changed. So a change that is found has happened
//! since the log's last line, and belongs to the calls that are at work there. Their snapshots get the held copy, and
//! name its path from then on, as if the call had.

use std::collections::{BTreeMap, BTreeSet};

use oops_common::{Error, Result, name::Name};
use oops_store::{
    Class, Node, Reason, Store, database,
    held::Held,
    key,
    log::{self, Entry, Log, Revision},
    objects::Batch,
    state::Reader,
    timeline::{Role, Timeline},
};

/// Puts the held copies of the files that have changed into the snapshots of the calls at work, and holds new copies.
/// Gives what a call has changed that no copy was held of.
///
/// The calls are looked for in the log's end, as far back as `is_enough`. The caller has the write lock.
pub fn enter_changes(store: &Store, is_enough: impl Fn(&[Entry]) -> bool) -> Result<Vec<Name>> {
    let mut held = Held::open(store);
    let changed = held.changed();
    let mut lost = Vec::new();
    if !changed.is_empty() {
        let log = &Log::recent(store, is_enough)?;
        let objects = store.objects();
        let batch = Batch::new(&objects);
        let mut reviser = Reviser { log, held: &held, reader: Reader::new(&objects), batch: &batch, lost: Vec::new() };
        let revisions = reviser
            .revise(&with_their_databases(&changed, &held))
            .map_err(|error| Error::new(format!("cannot enter a changed file from its held copy: {error}")))?;
        lost = reviser.lost;
        lost.retain(|key| changed.contains(key));
        if !revisions.is_empty() {
            let written = batch.finish().and_then(|()| log::revise(store, log, &revisions));
            written.map_err(|error| store.cannot_write(&error))?;
        }
    }
    for key in &changed {
        held.renew(key);
    }
    // If this fails, the next call finds nothing held, tries again, and says so.
    let _ = held.save();
    Ok(lost)
}

/// The spans that may have changed a file since the last snapshot. The timeline takes a call that has not returned
/// to be over once the next has begun. It is a suspect all the same, since the two may be running side by side.
fn suspects(timeline: &Timeline) -> BTreeSet<usize> {
    let mut suspects: BTreeSet<usize> = timeline.at_work().into_iter().collect();
    if let Some(turn) = suspects.last().and_then(|newest| timeline.spans[*newest].turn) {
        for &step in &timeline.spans[turn].steps {
            let span = &timeline.spans[step];
            if span.role == Role::Call && span.post.is_none() {
                suspects.insert(step);
            }
        }
    }
    suspects
}

/// A database and its logs are saved together.
fn with_their_databases(changed: &[Name], held: &Held) -> BTreeSet<Name> {
    let mut keys = BTreeSet::new();
    for key in changed {
        let database = database::of_log(key).unwrap_or(key);
        keys.extend(database::logs(database).into_iter().chain([database.into()]).filter(|key| held.has(key)));
        keys.insert(key.clone());
    }
    keys
}

/// Works out how the log's entries must change.
struct Reviser<'a> {
    log: &'a Log,
    held: &'a Held<'a>,
    reader: Reader<'a>,
    batch: &'a Batch<'a>,
    lost: Vec<Name>,
}

/// Whether a snapshot would have saved a path, had a call named it.
fn was_passed_over(node: Node) -> bool {
    node.reason()
        .is_some_and(|reason| (reason.yields_to_a_restore() && reason != Reason::Unstable) || reason == Reason::Home)
}

impl Reviser<'_> {
    /// The new versions of the entries that must have the held copies of `keys`, by their positions in the log.
    fn revise(&mut self, keys: &BTreeSet<Name>) -> Result<BTreeMap<usize, Revision>> {
        let timeline = Timeline::outline(&self.log.entries);
        let mut revisions = BTreeMap::new();
        for start in suspects(&timeline) {
            let top = self.reader.top(self.log.entries[start].state())?;
            let mut unnamed = Vec::new();
            for key in keys.iter().filter(|key| !timeline.named(start).contains(key)) {
                let node = self.reader.lookup(&top, key)?;
                // Every snapshot has the project's source and local data, with rules of their own.
                let is_scanned = node.is(Class::Source) || node.is(Class::Local) && !key::is_outside(key);
                if was_passed_over(node) || node.reason().is_none() && !is_scanned {
                    unnamed.push(key.clone());
                }
            }
            if unnamed.is_empty() {
                continue;
            }
            // A call that goes on in the background has a snapshot from when it returned, which is compared too.
            if let Some(post) = timeline.spans[start].post {
                revisions.insert(post, self.with_copies(post, &unnamed)?);
            }
            let mut revision = self.with_copies(start, &unnamed)?;
            revision.entry.named.extend(unnamed.iter().cloned());
            revision.details.held.extend(unnamed);
            revisions.insert(start, revision);
        }
        Ok(revisions)
    }

    /// The snapshot at a position, with the held copies of some keys where it has passed them over.
    fn with_copies(&mut self, at: usize, keys: &[Name]) -> Result<Revision> {
        let mut revision = Revision::of(self.log, at);
        let top = self.reader.top(revision.entry.state())?;
        let mut edits = BTreeMap::new();
        for key in keys {
            for (path, node) in self.held.store(key, self.batch)? {
                if !was_passed_over(self.reader.lookup(&top, &path)?) {
                    break;
                }
                if node.reason().is_some() && !self.lost.contains(key) {
                    self.lost.push(key.clone());
                }
                edits.insert(path, node);
            }
        }
        // None of this is source, so the commit stays.
        revision.entry.side = self.reader.amend(self.batch, revision.entry.state(), &edits)?.side;
        Ok(revision)
    }
}
