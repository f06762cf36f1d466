//! A turn that reaches several projects.
//!
//! It has a prompt in the log of each. In the project where it began, that line's `others` lists the other projects. In
//! each of those, it lists the one where the turn began.

use std::{io::BufReader, path::Path};

use gix::bstr::{Finder, io::BufReadExt};
use oops_common::{Result, name::Name, record::trigger};

use crate::{
    Store,
    effect::{History, Ruling},
    held, identity, key,
    log::{Entry, Log, Purpose, Scope},
    present::Present,
    state::Reader,
    timeline::{NEIGHBOURS, Role, Timeline},
};

/// One project's share of a row.
#[derive(Debug)]
#[non_exhaustive]
pub struct Part {
    /// The project.
    pub store: Store,
    /// Its log, from some way before the row.
    pub log: Log,
    /// The position there of the same turn, or of the same call.
    pub row: usize,
    /// Every root that the project is known to have had.
    pub roots: Vec<Name>,
    /// Whether there is anything to restore.
    pub whereabouts: Whereabouts,
}

/// Where the project of a [`Part`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Whereabouts {
    /// At its root, or a call has deleted it and undo brings it back.
    There,
    /// It was made after the row began and is gone again, as a subagent's worktree often is.
    Passing,
    /// It is somewhere else, or the user has deleted it.
    Away,
}

impl Whereabouts {
    /// Where the project of a store is, which a row has reached.
    fn of(store: &Store, row: &Entry) -> Whereabouts {
        if store.root.is_dir() {
            Whereabouts::There
        } else if identity::was_born_after(store, row.time) {
            Whereabouts::Passing
        } else if identity::was_taken_by_a_call(store) {
            Whereabouts::There
        } else {
            Whereabouts::Away
        }
    }
}

/// Whether any of a project's turns has reached another.
pub fn has_links(store: &Store) -> bool {
    let Ok(file) = std::fs::File::open(store.file("log.jsonl")) else { return false };
    let finder = Finder::new(b"\"others\":[");
    let mut has_one = false;
    let searched = BufReader::with_capacity(64 << 10, file).for_byte_line(|line| {
        has_one = finder.find(line).is_some();
        Ok(!has_one)
    });
    searched.is_ok() && has_one
}

/// The turns and calls that a row is, or that an undo was about.
pub fn subjects(history: &History, at: usize) -> Vec<usize> {
    let entries = &history.log.entries;
    match &entries[at].restore {
        None => vec![at],
        Some(restore) if restore.purpose == Purpose::Revert => {
            let ids = history.log.details(at).rows;
            (0..at).filter(|row| ids.contains(&entries[*row].id) && !entries[*row].dropped).collect()
        }
        Some(_) => Vec::new(),
    }
}

/// What there is of a turn or a call in other projects.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Elsewhere {
    /// Their shares.
    pub parts: Vec<Part>,
    /// The roots of those that have no snapshot of the turn any more.
    pub pruned: Vec<Name>,
}

/// A turn as another project has it.
struct SameTurn {
    store: Store,
    log: Log,
    /// The position of its prompt in that log.
    prompt: usize,
}

/// Looks for the turn of a prompt in the project that was at `root` when the turn ran.
fn find_turn(home: &Path, root: &Path, prompt: &Entry) -> Result<Option<SameTurn>> {
    let is_it = |entry: &Entry| {
        entry.trigger == trigger::PROMPT
            && entry.session == prompt.session
            && entry.turn == prompt.turn
            && !entry.dropped
    };
    let current = Store::open(home, &identity::current(home, root)?)?;
    // Another project may be at that path by now.
    let heirs = std::iter::once_with(|| identity::heirs(home, root)).flatten();
    for store in current.into_iter().chain(heirs) {
        held::settle(&store)?;
        let is_enough = |entries: &[Entry]| entries.iter().position(is_it).is_some_and(|at| at >= NEIGHBOURS);
        let log = Log::tail_until(&store, u64::MAX, is_enough)?;
        if let Some(at) = log.entries.iter().position(is_it) {
            return Ok(Some(SameTurn { store, log, prompt: at }));
        }
    }
    Ok(None)
}

/// Looks for the other projects' shares of a turn or a call.
pub fn elsewhere(store: &Store, history: &History, at: usize) -> Result<Elsewhere> {
    let span = &history.timeline.spans[at];
    let mut found = Elsewhere::default();
    let Some(turn) = span.turn.or(span.role.is_turn().then_some(at)) else { return Ok(found) };
    let prompt = &history.log.entries[turn];
    let mut roots = history.log.details(turn).others;
    let mut seen_roots = if roots.is_empty() { Vec::new() } else { identity::roots(store) };
    let mut seen_stores = vec![store.dir.clone()];
    while let Some(root) = roots.pop() {
        if seen_roots.contains(&root) {
            continue;
        }
        seen_roots.push(root.clone());
        let Some(SameTurn { store, log, prompt: same_turn }) = find_turn(&store.home, &root.to_path(), prompt)? else {
            found.pruned.push(root);
            continue;
        };
        if seen_stores.contains(&store.dir) {
            continue;
        }
        seen_stores.push(store.dir.clone());
        roots.extend(log.details(same_turn).others);
        let is_same_call = |other: &usize| {
            let entry = &log.entries[*other];
            let is_of_turn = entry.session == prompt.session && entry.turn == prompt.turn;
            is_of_turn && entry.call == history.log.entries[at].call && entry.meaning().role.is_step()
        };
        let row = if at == turn { Some(same_turn) } else { (same_turn..log.entries.len()).find(is_same_call) };
        let Some(row) = row else { continue };
        let whereabouts = Whereabouts::of(&store, &history.log.entries[at]);
        let roots = identity::roots(&store).into_iter().chain([root]).collect();
        found.parts.push(Part { store, log, row, roots, whereabouts });
    }
    found.parts.sort_by(|a, b| a.store.root.cmp(&b.store.root));
    Ok(found)
}

fn is_undo_of(log: &Log, at: usize, id: &String) -> bool {
    let entry = &log.entries[at];
    let is_undo = entry.restore.as_ref().is_some_and(|restore| restore.purpose == Purpose::Revert);
    is_undo && entry.meaning().role == Role::Restore && log.details(at).rows.contains(id)
}

/// The newest undo of a row that has finished, and has not been taken back.
pub fn last_undo(log: &Log, row: usize) -> Option<usize> {
    let timeline = Timeline::outline(&log.entries);
    let stands = |at: &usize| timeline.spans[*at].post.is_some() && !timeline.is_reverted(*at);
    (row..log.entries.len()).rev().filter(stands).find(|at| is_undo_of(log, *at, &log.entries[row].id))
}

/// The earlier runs of an undo that were killed, oldest first, and then the undo that finished their work.
pub fn with_its_killed_runs(log: &Log, undo: usize) -> Vec<usize> {
    let timeline = Timeline::outline(&log.entries);
    let rows = log.details(undo).rows;
    let restores = (0..undo).rev().filter(|at| timeline.spans[*at].role == Role::Restore);
    let is_killed_run = |at: &usize| {
        timeline.spans[*at].post.is_none()
            && !timeline.is_reverted(*at)
            && rows.iter().any(|id| is_undo_of(log, *at, id))
    };
    let mut runs: Vec<usize> = std::iter::once(undo).chain(restores.take_while(is_killed_run)).collect();
    runs.reverse();
    runs
}

/// A key of the project at one root, as a key of the project at another.
pub fn translate(key: &[u8], from: &Path, to: &Path) -> Name {
    key::of(&key::to_path(key, from), to)
}

/// What a scope means in another project, unless its paths all lie elsewhere.
pub fn scope_in(scope: &Scope, from: &Path, to: &Path) -> Option<Scope> {
    let inside = |keys: &[Name]| -> Vec<Name> {
        // Such a key is the other project's root, or a directory above that.
        let covers_it = |key: &Name| to.starts_with(key::to_path(key, from)) && !to.starts_with(from);
        let keys = keys.iter().map(|key| if covers_it(key) { Name::default() } else { translate(key, from, to) });
        keys.filter(|key| !key::is_outside(key)).collect()
    };
    let only = inside(&scope.only);
    let except = inside(&scope.except);
    let is_left_out = except.iter().any(|key| key.is_empty()) || (only.is_empty() && !scope.only.is_empty());
    if is_left_out { None } else { Some(Scope { only, except, ..scope.clone() }) }
}

impl Part {
    /// Whether its row did anything there.
    pub fn has_effects(&self) -> Result<bool> {
        Ok(self.whereabouts != Whereabouts::Passing && self.ask(|history| history.has_effects(self.row))?)
    }

    /// Asks something of its history.
    pub fn ask<T>(&self, question: impl FnOnce(&History) -> Result<T>) -> Result<T> {
        let _reading = self.store.lock_reading();
        let objects = self.store.objects();
        let reader = Reader::new(&objects);
        let present = Present::of(&self.store);
        let look = |keys: &[Name]| {
            // A project that is away has not been deleted.
            if self.whereabouts == Whereabouts::Away
                && let Some(last) = self.log.last()
            {
                return Ok(last.state());
            }
            present.state(keys)
        };
        question(&History::new(&self.log, &reader, look))
    }
}

/// Whether undo, or with `is_redo` redo, has work to do for a row in another project.
pub fn has_work_elsewhere(store: &Store, history: &History, at: usize, scope: &Scope, is_redo: bool) -> Result<bool> {
    let role = history.timeline.spans[at].role;
    let is_its_kind = if is_redo { role == Role::Restore } else { role.is_turn() };
    if !is_its_kind || history.log.entries[at].dropped {
        return Ok(false);
    }
    let mut parts = Vec::new();
    for row in subjects(history, at) {
        parts.extend(elsewhere(store, history, row)?.parts);
    }
    for part in parts.iter().filter(|part| part.whereabouts == Whereabouts::There) {
        let Some(scope) = scope_in(scope, &store.root, &part.store.root) else { continue };
        let ruling = if is_redo {
            let Some(undo) = last_undo(&part.log, part.row) else { continue };
            part.ask(|history| history.rule_on_redo(undo, &scope))?
        } else {
            part.ask(|history| history.rule_on_undo(part.row, &scope))?
        };
        if ruling == Ruling::Target {
            return Ok(true);
        }
    }
    Ok(false)
}
