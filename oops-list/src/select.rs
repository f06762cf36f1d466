//! Which snapshots are listed. Everything is recorded, so quiet is decided here.

use jiff::Timestamp;
use oops_common::{Error, Result, name::Name, record::trigger};
use oops_store::{
    key,
    log::{Entry, Purpose},
    state::{Delta, Reader},
    timeline::{Role, Timeline, change},
};

use crate::refs;

/// Which rows there are to choose from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    Quiet,
    Steps,
    All,
    Undoable,
    Redoable,
}

/// What the user asked for.
#[derive(Clone, Debug)]
pub struct Query {
    pub view: View,
    pub limit: usize,
    pub triggers: Vec<String>,
    /// A prefix.
    pub session: Option<String>,
    pub since: Option<Timestamp>,
    /// In lower case.
    pub grep: Option<String>,
    /// Keys.
    pub paths: Vec<Name>,
    /// A row that only moved a ref is undoable too.
    pub git: bool,
    /// So is one whose only trace is in local data.
    pub ignored: bool,
}

/// A snapshot to show.
#[derive(Debug)]
pub struct Row {
    /// Its position in the timeline.
    pub at: usize,
    pub changes: Vec<Delta>,
    /// Those of the query's paths that it changed.
    pub paths: Vec<Name>,
    pub reverted: bool,
    pub lost_refs: bool,
    /// Why its changes could not be worked out.
    pub trouble: Option<Error>,
}

impl Query {
    /// Whether anything narrows the view.
    pub fn is_filtered(&self) -> bool {
        !self.triggers.is_empty()
            || self.session.is_some()
            || self.since.is_some()
            || self.grep.is_some()
            || !self.paths.is_empty()
    }

    /// Whether a snapshot passes the filters that need no look at its files.
    pub fn admits(&self, entry: &Entry) -> bool {
        !entry.dropped
            && (self.triggers.is_empty() || self.triggers.contains(&entry.trigger))
            && self
                .session
                .as_ref()
                .is_none_or(|prefix| entry.session.as_ref().is_some_and(|id| id.starts_with(prefix)))
            && self.since.is_none_or(|since| entry.time >= since)
            && self.grep.as_ref().is_none_or(|text| entry.message.to_lowercase().contains(text))
    }

    /// The rows, newest first. If the log was `cut` and its older part could matter, there is no answer.
    pub fn select(&self, timeline: &Timeline, reader: &Reader, cut: bool) -> Result<Option<Vec<Row>>> {
        let (mut rows, mut later_turn) = (Vec::new(), false);
        for (at, (entry, span)) in timeline.entries.iter().zip(&timeline.spans).enumerate().rev() {
            let orphan = span.role.is_step() && entry.turn.is_some() && span.turn.is_none()
                || entry.trigger == trigger::POST_TOOL && span.pre.is_none() && entry.message.is_empty();
            if rows.len() >= self.limit {
                return Ok(Some(rows));
            } else if cut && orphan {
                return Ok(None);
            }
            let by_agent = span.role.is_step() || span.role == Role::BlindTurn;
            if self.view == View::Redoable && by_agent && !timeline.changes(at)?.is_empty() {
                return Ok(Some(rows));
            }
            match self.admits(entry).then(|| self.row(timeline, reader, at, later_turn)) {
                // One damaged snapshot must not hide the others, but undo must not skip over it.
                Some(Err(error)) if !matches!(self.view, View::Undoable | View::Redoable) => {
                    rows.push(Row {
                        at,
                        changes: Vec::new(),
                        paths: self.paths.clone(),
                        reverted: false,
                        lost_refs: false,
                        trouble: Some(error),
                    });
                }
                row => rows.extend(row.transpose()?.flatten()),
            }
            later_turn |= span.role.is_turn();
        }
        Ok((!cut || rows.len() >= self.limit).then_some(rows))
    }

    fn row(&self, timeline: &Timeline, reader: &Reader, at: usize, later_turn: bool) -> Result<Option<Row>> {
        if self.view == View::Undoable && !self.paths.is_empty() {
            return if can_be_undone(timeline, at, later_turn) { self.row_with_paths(timeline, at) } else { Ok(None) };
        }
        let with_steps = self.view == View::Steps || self.grep.is_some() || !self.paths.is_empty();
        // That is no change to a file, but whoever misses the stash must find the command.
        let lost_refs = timeline.entries[at].risky
            && timeline.changes(at)?.is_empty()
            && refs::any(timeline, reader, &[at], refs::is_lost)?;
        let moved_refs = || -> Result<bool> {
            let (standing, parts) = (timeline.standing(at), timeline.parts(at));
            Ok(refs::any(timeline, reader, &standing, refs::is_moved)?
                || standing != parts && refs::left_moved(timeline, reader, &parts)?)
        };
        let shown = match self.view {
            View::All => true,
            View::Undoable => {
                can_be_undone(timeline, at, later_turn)
                    && (stands(timeline, at)?
                        || self.git && moved_refs()?
                        || self.ignored && !modified_local_data(timeline, at)?.is_empty())
            }
            View::Redoable => is_redoable(timeline, at)?,
            // Any snapshot may be the last to have seen a path that no agent touched.
            _ => !self.paths.is_empty() || lost_refs || timeline.is_listed(at, with_steps)?,
        };
        if !shown {
            return Ok(None);
        }
        let mut changes = timeline.changes(at)?;
        let reverted = !changes.is_empty() && standing(timeline, at)?.is_empty();
        let mut paths = Vec::new();
        if !self.paths.is_empty() {
            let is_gap = timeline.spans[at].role == Role::Gap;
            paths = if is_gap && timeline.entries[at].named.is_empty() { Vec::new() } else { self.touched(&changes) };
            if paths.is_empty() {
                let unowned = timeline.unowned(at)?;
                paths = self.touched(&unowned);
                changes = if is_gap { changes } else { unowned };
            }
        }
        Ok((self.paths.is_empty() || !paths.is_empty()).then_some(Row {
            at,
            changes,
            paths,
            reverted,
            lost_refs,
            trouble: None,
        }))
    }

    /// An undoable row, if what it did to one of the paths still stands. Local data that is given as a path counts.
    fn row_with_paths(&self, timeline: &Timeline, at: usize) -> Result<Option<Row>> {
        let paths = self.touched(&[standing(timeline, at)?, modified_local_data(timeline, at)?].concat());
        let row = Row { at, changes: timeline.changes(at)?, paths, reverted: false, lost_refs: false, trouble: None };
        Ok(Some(row).filter(|row| !row.paths.is_empty()))
    }

    /// Those of the paths that some changes touch.
    fn touched(&self, changes: &[Delta]) -> Vec<Name> {
        // A `.git`, or a directory that became a file, is one change for all that is in it.
        let touches = |path: &&Name| {
            changes.iter().any(|c| key::within(&c.path, path) || key::within(path, &c.path) && !c.after.is_dir())
        };
        self.paths.iter().filter(touches).cloned().collect()
    }

    /// The newest turn after a row that a plain undo passes over, although it has lost a branch, a tag or a stash.
    pub fn passed_over(&self, timeline: &Timeline, reader: &Reader, row: &Row) -> Option<usize> {
        let plain = self.view == View::Undoable && !self.git && !self.is_filtered();
        let lost = |at: &usize| refs::any(timeline, reader, &timeline.standing(*at), refs::is_lost).unwrap_or(false);
        (row.at + 1..timeline.entries.len()).rev().filter(|at| plain && can_be_undone(timeline, *at, true)).find(lost)
    }
}

/// A row's changes that have not been taken back.
fn standing(timeline: &Timeline, at: usize) -> Result<Vec<Delta>> {
    Ok(change::net(timeline.segments(&timeline.standing(at))?))
}

fn can_be_undone(timeline: &Timeline, at: usize, later_turn: bool) -> bool {
    let (entry, span) = (&timeline.entries[at], &timeline.spans[at]);
    match span.role {
        Role::Turn | Role::BlindTurn => true,
        Role::Call | Role::Edit => span.turn.is_none(),
        Role::Restore => entry.restore.as_ref().is_some_and(|restore| restore.purpose == Purpose::Restore),
        Role::Commit => span.post.is_some(),
        Role::Gap => entry.trigger == trigger::MANUAL && !later_turn,
        Role::Import => false,
    }
}

/// Whether there is anything left to take back.
fn stands(timeline: &Timeline, at: usize) -> Result<bool> {
    let moved_refs = timeline.entries[at].restore.as_ref().is_some_and(|restore| !restore.moves.is_empty());
    Ok(moved_refs && !timeline.is_reverted(at) || !standing(timeline, at)?.is_empty())
}

/// The local data that was modified during a row, and has not been put back. A revert without `--ignored` leaves it so.
fn modified_local_data(timeline: &Timeline, at: usize) -> Result<Vec<Delta>> {
    let (chains, end) = (change::chains(timeline.touched(&timeline.parts(at))?), timeline.entries.len());
    let first = chains.values().map(|chain| chain[0].to).min().unwrap_or(end);
    let (mut left, mut restored) = (Vec::new(), Vec::new());
    for restore in (first..end).filter(|at| timeline.spans[*at].role == Role::Restore && !timeline.is_reverted(*at)) {
        restored.push((restore, timeline.segments(&[restore])?));
    }
    for (path, chain) in chains {
        let mut later =
            restored.iter().filter(|(restore, _)| *restore >= chain[0].to).flat_map(|(_, segments)| segments);
        if !later.any(|segment| segment.path == path && segment.after.matches(&chain[0].before)) {
            let since = timeline.diff(chain[0].from, end)?;
            left.extend(since.iter().find(|delta| delta.path == path && change::is_real(delta)).cloned());
        }
    }
    Ok(left)
}

fn is_redoable(timeline: &Timeline, at: usize) -> Result<bool> {
    let end = timeline.spans[at].post.and_then(|post| timeline.entries[post].restore.as_ref());
    let Some(end) = end.filter(|end| end.purpose == Purpose::Revert && !timeline.is_reverted(at)) else {
        return Ok(false);
    };
    Ok(!end.reverted.is_empty() || stands(timeline, at)?)
}
