//! Timelines that belong together: those that share a turn, and those of projects inside one another.
//!
//! A turn that reaches other projects has a prompt in each. Where it began, that line lists the `others`; in each of
//! those, it lists where the turn began.

use std::path::Path;

use gix::bstr::ByteSlice;
use oops_common::{
    Result,
    name::Name,
    record::{Request, trigger},
    root::{is_off_limits, shared_repository},
};

use crate::{
    Store,
    effect::{History, Ruling},
    held, identity, key,
    log::{Log, Purpose, Scope},
    root,
    state::{self, Reader},
    timeline::{Role, Timeline},
};

/// One project's share of a row.
#[derive(Debug)]
#[non_exhaustive]
pub struct Part {
    /// The project.
    pub store: Store,
    /// Its log.
    pub log: Log,
    /// The position there of the same turn, or of the same call.
    pub row: usize,
}

/// Whether any of a project's turns has reached another.
pub fn has_links(store: &Store) -> bool {
    std::fs::read(store.file("log.jsonl")).is_ok_and(|text| text.find(b"\"others\":[").is_some())
}

/// The turn or the call that a row is, or that an undo was about.
pub fn subject(history: &History, at: usize) -> Option<usize> {
    match &history.log.entries[at].restore {
        None => Some(at),
        Some(restore) if restore.purpose == Purpose::Revert => history.subject_of(at),
        Some(_) => None,
    }
}

/// The other projects' shares of a turn or a call. A project that has lost its snapshots of it has none.
pub fn parts(store: &Store, history: &History, at: usize) -> Result<Vec<Part>> {
    let span = &history.timeline.spans[at];
    let Some(turn) = span.turn.or(span.role.is_turn().then_some(at)) else { return Ok(Vec::new()) };
    let prompt = &history.log.entries[turn];
    let mut roots = history.log.details(turn).others;
    let mut seen = vec![store.root.clone()];
    let mut parts = Vec::new();
    while let Some(root) = roots.pop() {
        let root = identity::current(&store.home, &root.to_path())?;
        if seen.contains(&root) {
            continue;
        }
        seen.push(root.clone());
        let Some(store) = Store::open(&store.home, &root)? else { continue };
        held::settle(&store, false)?;
        let log = Log::read(&store)?;
        let of_turn = |at: &usize| {
            let entry = &log.entries[*at];
            entry.session == prompt.session && entry.turn == prompt.turn && !entry.dropped
        };
        let Some(same_turn) =
            (0..log.entries.len()).filter(of_turn).find(|at| log.entries[*at].trigger == trigger::PROMPT)
        else {
            continue;
        };
        roots.extend(log.details(same_turn).others);
        let is_same_call = |other: &usize| {
            log.entries[*other].call == history.log.entries[at].call && log.entries[*other].meaning().role.is_step()
        };
        let row = if at == turn {
            Some(same_turn)
        } else {
            (same_turn..log.entries.len()).filter(of_turn).find(is_same_call)
        };
        parts.extend(row.map(|row| Part { store, log, row }));
    }
    parts.sort_by(|a, b| a.store.root.cmp(&b.store.root));
    Ok(parts)
}

/// The newest undo of a row that has finished, and has not been taken back.
pub fn last_undo(log: &Log, row: usize) -> Option<usize> {
    let timeline = Timeline::outline(&log.entries);
    (row..log.entries.len()).rev().find(|at| {
        let is_undo = log.entries[*at].restore.as_ref().is_some_and(|restore| restore.purpose == Purpose::Revert);
        let is_finished = timeline.spans[*at].role == Role::Restore && timeline.spans[*at].post.is_some();
        is_undo && is_finished && !timeline.is_reverted(*at) && log.details(*at).rows.contains(&log.entries[row].id)
    })
}

/// A key of the project at one root, as the project at another spells it.
pub fn translate(key: &[u8], from: &Path, to: &Path) -> Name {
    key::of(&key::to_path(key, from), to)
}

/// What a scope means in another project, unless its paths all lie elsewhere.
pub fn scope_in(scope: &Scope, from: &Path, to: &Path) -> Option<Scope> {
    let inside = |keys: &[Name]| -> Vec<Name> {
        let whole = |key: &Name| to.starts_with(key::to_path(key, from)) && !to.starts_with(from);
        let keys = keys.iter().map(|key| if whole(key) { Name::default() } else { translate(key, from, to) });
        keys.filter(|key| !key::is_outside(key)).collect()
    };
    let only = inside(&scope.only);
    let except = inside(&scope.except);
    let is_left_out = except.iter().any(|key| key.is_empty()) || only.is_empty() && !scope.only.is_empty();
    (!is_left_out).then(|| Scope { only, except, ..scope.clone() })
}

impl Part {
    /// Asks something of its history.
    pub fn ask<T>(&self, question: impl FnOnce(&History) -> Result<T>) -> Result<T> {
        let _reading = self.store.lock_reading();
        let objects = self.store.objects();
        let reader = Reader::new(&objects);
        let plain = std::cell::LazyCell::new(|| state::peek(&self.store, Request::default()));
        let look = |keys: &[Name]| {
            let paths = keys.iter().map(|path| key::to_path(path, &self.store.root).as_path().into()).collect();
            let present = if keys.is_empty() {
                plain.clone()
            } else {
                state::peek(&self.store, Request { paths, ..Request::default() })
            };
            present.map(|(state, _)| state)
        };
        question(&History::new(&self.log, &reader, look))
    }
}

/// Whether undo, or with `is_redo` redo, has work to do for a row in another project.
pub fn has_work_elsewhere(store: &Store, history: &History, at: usize, scope: &Scope, is_redo: bool) -> Result<bool> {
    let is_its_kind = if is_redo {
        history.timeline.spans[at].role == Role::Restore
    } else {
        history.timeline.spans[at].role.is_turn()
    };
    let Some(row) = subject(history, at).filter(|_| is_its_kind && !history.log.entries[at].dropped) else {
        return Ok(false);
    };
    for part in parts(store, history, row)? {
        let Some(scope) = scope_in(scope, &store.root, &part.store.root) else { continue };
        let ruling = match (is_redo, last_undo(&part.log, part.row)) {
            (false, _) => part.ask(|history| history.rule_on_undo(part.row, &scope))?,
            (true, Some(undo)) => part.ask(|history| history.rule_on_redo(undo, &scope))?,
            (true, None) => continue,
        };
        if ruling == Ruling::Target {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The projects around a directory whose snapshots hold its files too, the nearest first.
pub fn around(home: &Path, root: &Path) -> Result<Vec<Store>> {
    let mut stores = Vec::new();
    // No snapshot looks into a linked worktree.
    for (inner, dir) in root.ancestors().zip(root.ancestors().skip(1)) {
        if shared_repository(inner).is_some() || is_off_limits(dir) {
            break;
        }
        if root::has_timeline(home, dir) && identity::current(home, dir)? == dir {
            stores.extend(Store::open(home, dir)?);
        }
    }
    Ok(stores)
}

/// Whether a row did anything at or below a key.
pub fn touches(history: &History, row: usize, dir: &[u8]) -> Result<bool> {
    let spans = history.timeline.parts(row);
    if history.effects(&spans)?.iter().any(|effect| key::within(&effect.segment.path, dir)) {
        return Ok(true);
    }
    Ok(history.git_effects(&spans)?.iter().any(|effect| key::within(&effect.dirs.work_tree, dir))
        && history.changes_git(&spans)?)
}
