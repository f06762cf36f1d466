//! Which snapshots are listed. Every prompt and call is recorded, so it is here that the dull ones are left out.

use oops_common::{Error, Result, name::Name};
use oops_store::{
    Class, Store, database,
    effect::{History, Kind, Passed, Ruling},
    key, linked,
    state::Delta,
    timeline::Role,
};

use crate::query::{Query, View};

/// A snapshot to show.
#[derive(Debug, Default)]
pub struct Selected {
    /// Its position in the timeline.
    pub at: usize,
    pub changes: Vec<Delta>,
    /// The changes followed the snapshot, and no agent made them.
    pub is_the_users: bool,
    /// Those of the query's paths that it changed.
    pub paths: Vec<Name>,
    /// The roots of the other projects in which it did something.
    pub others: Vec<Name>,
    /// Why its changes could not be worked out.
    pub trouble: Option<Error>,
}

/// The answer to a query.
#[derive(Debug, Default)]
pub struct Selection {
    /// Newest first.
    pub rows: Vec<Selected>,
    /// The rows that undo passes over on its way to the first.
    pub passed: Vec<(usize, Passed)>,
}

/// Answers a query from one store.
pub struct Selector<'a> {
    pub query: &'a Query,
    pub store: &'a Store,
    pub history: &'a History<'a>,
}

impl Selector<'_> {
    /// The rows. If only the end of the log has been read, and its older part could matter, there is no answer.
    pub fn select(&self) -> Result<Option<Selection>> {
        let Selector { query, history, .. } = self;
        let mut selection = Selection::default();
        for (at, entry) in history.log.entries.iter().enumerate().rev() {
            if selection.rows.len() >= query.limit {
                return Ok(Some(selection));
            }
            if !history.is_in_view(at) {
                return Ok(None);
            }
            if self.is_left_out(at) {
                continue;
            }
            match self.ruling(at)? {
                Ruling::Stop => return Ok(Some(selection)),
                Ruling::Passed(why) if selection.rows.is_empty() => selection.passed.push((at, why)),
                Ruling::Target if query.admits(entry) => selection.rows.extend(self.row_or_trouble(at)?),
                _ => {}
            }
        }
        let is_complete = !history.log.cut || selection.rows.len() >= query.limit;
        Ok(is_complete.then_some(selection))
    }

    /// Whether a snapshot is a step that its turn stands for, or did nothing in the nested project that the user is in.
    fn is_left_out(&self, at: usize) -> bool {
        let span = &self.history.timeline.spans[at];
        if self.query.without_steps && span.role.is_step() && span.turn.is_some() {
            return true;
        }
        match &self.query.within {
            Some(dir) if self.query.view != View::All => !linked::touches(self.history, at, dir).unwrap_or(true),
            _ => false,
        }
    }

    /// What undo or redo would do about a snapshot. In any other view, every snapshot is a target.
    fn ruling(&self, at: usize) -> Result<Ruling> {
        let Selector { query, store, history } = self;
        let ruling = match query.view {
            View::Redoable => history.rule_on_redo(at, &query.scope)?,
            View::Undoable if query.admits(&history.log.entries[at]) => history.rule_on_undo(at, &query.scope)?,
            _ => Ruling::Target,
        };
        let is_redo = query.view == View::Redoable;
        if !matches!(ruling, Ruling::Target | Ruling::Stop)
            && linked::has_work_elsewhere(store, history, at, &query.scope, is_redo)?
        {
            return Ok(Ruling::Target);
        }
        Ok(ruling)
    }

    /// One damaged snapshot must not hide the others, so it is listed with its error. But undo must not skip over it.
    fn row_or_trouble(&self, at: usize) -> Result<Option<Selected>> {
        match self.row(at) {
            Err(error) if !self.query.view.walks() => {
                let paths = self.query.scope.only.clone();
                Ok(Some(Selected { at, paths, trouble: Some(error), ..Selected::default() }))
            }
            row => row,
        }
    }

    /// A snapshot as a row, if it is one in this view.
    fn row(&self, at: usize) -> Result<Option<Selected>> {
        let Selector { query, history, .. } = self;
        let entry = &history.log.entries[at];
        let has_paths = !query.scope.only.is_empty();
        // With paths, every snapshot counts: any may be the last to have seen a path that no agent touched.
        let is_quiet = matches!(query.view, View::Quiet | View::Steps) && !has_paths;
        let with_steps = query.view == View::Steps || query.grep.is_some();
        let others = self.other_projects(at);
        if is_quiet && others.is_empty() && !history.is_listed(at, with_steps)? {
            return Ok(None);
        }
        if entry.is_interim() && has_paths {
            return self.interim_row(at);
        }
        let changes = history.timeline.changes(at)?;
        let is_in_a_call = entry.is_interim() && !history.timeline.covering(at).is_empty();
        let is_the_users = entry.is_automatic() && !is_in_a_call && !changes.is_empty();
        let row = Selected { at, changes, is_the_users, others, ..Selected::default() };
        if has_paths { self.for_paths(row) } else { Ok(Some(row)) }
    }

    /// The roots of the other projects in which a turn did something, or may have.
    fn other_projects(&self, at: usize) -> Vec<Name> {
        if !self.history.timeline.spans[at].role.is_turn() {
            return Vec::new();
        }
        let parts = linked::elsewhere(self.store, self.history, at).unwrap_or_default().parts;
        let with_effects = parts.iter().filter(|part| part.has_effects().unwrap_or(true));
        with_effects.map(|part| part.store.root.as_path().into()).collect()
    }

    /// A snapshot such as the watcher's is a row only for a change to the query's paths that no other row shows.
    fn interim_row(&self, at: usize) -> Result<Option<Selected>> {
        let timeline = &self.history.timeline;
        let changes = timeline.unshown(at)?;
        let paths = self.touched(&changes);
        let is_the_users = !self.touched(&timeline.unowned(at)?).is_empty();
        if paths.is_empty() {
            return Ok(None);
        }
        Ok(Some(Selected { at, changes, paths, is_the_users, ..Selected::default() }))
    }

    /// A row with those of the query's paths that it touched. If it touched none, and the user did just after its
    /// snapshot, it becomes a row for the user's changes.
    fn for_paths(&self, mut row: Selected) -> Result<Option<Selected>> {
        let timeline = &self.history.timeline;
        let walks = self.query.view.walks();
        let is_gap = timeline.spans[row.at].role == Role::Gap;
        if !is_gap || !self.history.log.entries[row.at].named.is_empty() || walks {
            row.paths = self.touched(&row.changes);
            row.paths.extend(self.touched_otherwise(row.at)?);
            row.paths.sort();
            row.paths.dedup();
        }
        if row.paths.is_empty() && !walks {
            let unowned = timeline.unowned(row.at)?;
            row.paths = self.touched(&unowned);
            if !is_gap {
                row.changes = unowned;
                row.is_the_users = true;
            }
        }
        Ok(if row.paths.is_empty() { None } else { Some(row) })
    }

    /// Those of the query's paths that some changes touch.
    fn touched(&self, changes: &[Delta]) -> Vec<Name> {
        let all: key::Set = changes.iter().map(|change| &change.path).collect();
        // A `.git`, or a directory that became a file, is one change for all that is in it.
        let whole = changes.iter().filter(|change| !change.after.is_dir() || change.after.is(Class::Git));
        let whole: key::Set = whole.map(|change| &change.path).collect();
        let is_touched = |path: &&Name| {
            // A write to `dev.db-wal` is a change to `dev.db`.
            let has_changed_log =
                || database::logs(path).iter().any(|log| all.contains(log) && *database::unit_of(log) == ***path);
            all.contains(path) || all.has_below(path) || whole.covers(path) || has_changed_log()
        };
        self.query.scope.only.iter().filter(is_touched).cloned().collect()
    }

    /// Those of the query's paths at which a row had an effect that is no change to a file.
    fn touched_otherwise(&self, at: usize) -> Result<Vec<Name>> {
        let history = self.history;
        let parts = history.timeline.parts(at);
        let effects = history.effects(&parts)?;
        let mut paths =
            self.touched(&[effects.net(Kind::DATA), effects.net(&[Kind::Loss, Kind::Regenerable])].concat());
        for path in self.query.scope.only.iter().filter(|path| key::parts(path).any(|part| part == b".git")) {
            let is_there = history.git_effects(&parts)?.iter().any(|effect| key::within(path, &effect.dirs.own));
            if is_there && history.changes_git(&parts)? {
                paths.push(path.clone());
            }
        }
        Ok(paths)
    }
}
