//! Holding files while a turn runs, and entering one in the log when a call has changed it.
//!
//! Every snapshot and every look at the present first asks what has changed. So a change that is found has happened
//! since the log's last line, and belongs to the calls that are at work there. Their snapshots get the held copy, and
//! name its path from then on, as if the call had.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use oops_common::{Result, name::Name, record::trigger};
use oops_store::{
    Class, Node, Reason, Store, database,
    held::Held,
    key,
    log::{self, Entry, Log, Revision},
    objects::Batch,
    settings::Secrets,
    state::Reader,
    timeline::{Role, Timeline},
    trigger::Ends,
};

use crate::policy::{self, Decision, Naming, Sort};

/// The most files that are held at once.
const MOST_FILES: usize = 1000;

/// What [`enter_changes`] did.
#[derive(Debug, Default)]
pub struct Entered {
    /// The log is no longer as it was read.
    pub is_revised: bool,
    /// What a call has changed, and no copy was held of.
    pub lost: Vec<Name>,
}

/// Gives the calls at work what they have changed of the held files, and holds those anew. The caller has the write lock.
pub fn enter_changes(store: &Store, log: &Log) -> Result<Entered> {
    let mut held = Held::open(store);
    let changed = held.changed();
    let mut entered = Entered::default();
    if !changed.is_empty() {
        let objects = store.objects();
        let batch = Batch::new(&objects);
        let mut reviser = Reviser { log, held: &held, reader: Reader::new(&objects), batch: &batch, lost: Vec::new() };
        let revisions = reviser.revise(&with_their_databases(&changed, &held)).map_err(|error| {
            oops_common::Error::new(format!("cannot enter a changed file from its held copy: {error}"))
        })?;
        entered = Entered { is_revised: !revisions.is_empty(), lost: reviser.lost };
        entered.lost.retain(|key| changed.contains(key));
        if entered.is_revised {
            let written = batch.finish().and_then(|()| log::revise(store, log, &revisions));
            written.map_err(|error| store.cannot_write(&error))?;
        }
    }
    changed.iter().for_each(|key| held.renew(key));
    // The next call finds nothing held, tries again, and says so.
    let _ = held.save();
    Ok(entered)
}

/// The spans that may have changed a file since the last snapshot. A call that has not returned looks over once the next
/// has begun, but the two may be running side by side.
fn suspects(timeline: &Timeline) -> BTreeSet<usize> {
    let mut suspects: BTreeSet<usize> = timeline.at_work().into_iter().collect();
    let turn = suspects.last().and_then(|newest| timeline.spans[*newest].turn);
    let steps = turn.iter().flat_map(|turn| &timeline.spans[*turn].steps);
    suspects.extend(
        steps.filter(|step| timeline.spans[**step].role == Role::Call && timeline.spans[**step].post.is_none()),
    );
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
        .is_some_and(|reason| reason.yields_to_a_restore() && reason != Reason::Unstable || reason == Reason::Home)
}

impl Reviser<'_> {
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
            // A call in the background has returned, and that snapshot is compared too.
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

/// What there is to hold after a snapshot.
pub struct Wanted<'a> {
    /// The project's secrets, from the scan.
    pub secrets: &'a [Name],
    /// The keys of `oops.also`, which are looked up once a turn.
    pub also: &'a dyn Fn() -> Vec<Name>,
    pub mentioned: &'a [Name],
    pub setting: Secrets,
}

/// Holds what the last of a log's entries needs, or lets go if nothing is running any more. Gives what found no room.
pub fn follow(store: &Store, entries: &[Entry], wanted: &Wanted) -> std::io::Result<Vec<Name>> {
    let Some(entry) = entries.last() else { return Ok(Vec::new()) };
    let mut held = Held::open(store);
    let role = entry.meaning().role;
    let begins = role.is_step() || matches!(role, Role::Turn | Role::Commit);
    let is_between_turns = entry.meaning().ends == Ends::Turn || !begins && !is_in_a_turn(entry, entries);
    if wanted.setting == Secrets::Never || is_between_turns && Timeline::outline(entries).at_work().is_empty() {
        held.release_all();
    }

    let mut unheld = Vec::new();
    if begins {
        let also = if held.keys().len() == 0 || role == Role::Turn { (wanted.also)() } else { Vec::new() };
        let secrets = wanted.secrets.iter().map(|key| (key, Sort::Secret, Naming::Unnamed));
        let strays = also.iter().chain(wanted.mentioned).map(|key| (key, Sort::of_stray(key), Naming::Mentioned));
        for (key, sort, naming) in strays.chain(secrets) {
            let Decision::Hold(class) = policy::decide(sort, naming, wanted.setting) else { continue };
            if held.has(key) {
                continue;
            } else if held.keys().len() < MOST_FILES {
                held.hold(key, class);
            } else {
                unheld.push(key.clone());
            }
        }
    }
    held.save()?;
    Ok(unheld)
}

fn is_in_a_turn(entry: &Entry, entries: &[Entry]) -> bool {
    let ends_it = |other: &Entry| {
        other.trigger == trigger::POST_TURN && other.session == entry.session && other.turn == entry.turn
    };
    entry.turn.is_some() && !entries.iter().any(ends_it)
}

/// Some paths, and all that is in those that are directories.
pub fn files_of(mut paths: Vec<PathBuf>) -> Vec<Name> {
    let mut files = Vec::new();
    let mut at = 0;
    while at < paths.len() && files.len() <= MOST_FILES {
        let path: &Path = &paths[at];
        // A link is followed only where the user has named it.
        files.push(path.into());
        if let Ok(entries) = std::fs::read_dir(path) {
            let is_own = |entry: &std::fs::DirEntry| !entry.path().is_symlink() || !entry.path().is_dir();
            let room = (4 * MOST_FILES).saturating_sub(paths.len());
            let mut inside: Vec<PathBuf> =
                entries.flatten().filter(is_own).map(|entry| entry.path()).take(room).collect();
            inside.sort();
            paths.extend(inside);
        }
        at += 1;
    }
    files
}
