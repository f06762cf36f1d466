//! Which snapshots are listed. Everything is recorded, so quiet is decided here.

use jiff::Timestamp;
use oops_common::{Error, Result, name::Name};
use oops_store::{
    Class, Store, database,
    effect::{History, Kind, Passed, Ruling},
    key, linked,
    log::{Entry, Scope},
    state::Delta,
    timeline::Role,
};

/// Which rows there are to choose from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    Quiet,
    Steps,
    All,
    Undoable,
    Redoable,
}

impl View {
    /// Whether it is the order in which undo or redo would go.
    pub fn walks(self) -> bool {
        matches!(self, View::Undoable | View::Redoable)
    }
}

/// What the user asked for.
#[derive(Clone, Debug)]
pub struct Query {
    pub view: View,
    /// A turn stands for all its steps.
    pub without_steps: bool,
    pub limit: usize,
    pub triggers: Vec<String>,
    /// A prefix.
    pub session: Option<String>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    /// In lower case.
    pub grep: Option<String>,
    /// The paths, and what an undo would be about.
    pub scope: Scope,
    /// The key of the project inside this one that the user is in.
    pub within: Option<Name>,
}

/// A snapshot to show.
#[derive(Debug, Default)]
pub struct Selected {
    /// Its position in the timeline.
    pub at: usize,
    pub changes: Vec<Delta>,
    /// These are changes that followed it and were no agent's.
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

impl Query {
    /// Whether anything narrows the view.
    pub fn is_filtered(&self) -> bool {
        !self.triggers.is_empty()
            || self.session.is_some()
            || self.since.is_some()
            || self.until.is_some()
            || self.grep.is_some()
            || !self.scope.only.is_empty()
    }

    /// Whether a snapshot passes the filters that need no look at its files.
    pub fn admits(&self, entry: &Entry) -> bool {
        let is_of_session = |prefix: &String| entry.session.as_ref().is_some_and(|id| id.starts_with(prefix));
        !entry.dropped
            && (self.triggers.is_empty() || self.triggers.contains(&entry.trigger))
            && self.session.as_ref().is_none_or(is_of_session)
            && self.since.is_none_or(|since| entry.time >= since)
            && self.until.is_none_or(|until| entry.time <= until)
            && self.grep.as_ref().is_none_or(|text| entry.message.to_lowercase().contains(text))
    }

    /// The rows. If the log is cut and its older part could matter, there is no answer.
    pub fn select(&self, store: &Store, history: &History) -> Result<Option<Selection>> {
        let mut selection = Selection::default();
        for (at, entry) in history.log.entries.iter().enumerate().rev() {
            if selection.rows.len() >= self.limit {
                return Ok(Some(selection));
            } else if !history.is_in_view(at) {
                return Ok(None);
            }
            let span = &history.timeline.spans[at];
            if self.without_steps && span.role.is_step() && span.turn.is_some() {
                continue;
            }
            if self.view != View::All
                && let Some(dir) = &self.within
                && !linked::touches(history, at, dir).unwrap_or(true)
            {
                continue;
            }
            let mut ruling = match self.view {
                View::Redoable => history.rule_on_redo(at, &self.scope)?,
                View::Undoable if self.admits(entry) => history.rule_on_undo(at, &self.scope)?,
                _ => Ruling::Target,
            };
            if !matches!(ruling, Ruling::Target | Ruling::Stop)
                && linked::has_work_elsewhere(store, history, at, &self.scope, self.view == View::Redoable)?
            {
                ruling = Ruling::Target;
            }
            match ruling {
                Ruling::Stop => return Ok(Some(selection)),
                Ruling::Passed(why) if selection.rows.is_empty() => selection.passed.push((at, why)),
                Ruling::Target if self.admits(entry) => match self.row(store, history, at) {
                    // One damaged snapshot must not hide the others, but undo must not skip over it.
                    Err(error) if !self.view.walks() => {
                        let paths = self.scope.only.clone();
                        selection.rows.push(Selected { at, paths, trouble: Some(error), ..Selected::default() });
                    }
                    row => selection.rows.extend(row?),
                },
                _ => {}
            }
        }
        Ok((!history.log.cut || selection.rows.len() >= self.limit).then_some(selection))
    }

    fn row(&self, store: &Store, history: &History, at: usize) -> Result<Option<Selected>> {
        let timeline = &history.timeline;
        let entry = &history.log.entries[at];
        let has_paths = !self.scope.only.is_empty();
        // Any snapshot may be the last to have seen a path that no agent touched.
        let is_quiet = matches!(self.view, View::Quiet | View::Steps) && !has_paths;
        let mut others = Vec::new();
        if timeline.spans[at].role.is_turn() {
            for part in linked::elsewhere(store, history, at).unwrap_or_default().parts {
                if part.has_effects().unwrap_or(true) {
                    others.push(part.store.root.as_path().into());
                }
            }
        }
        if is_quiet && others.is_empty() && !history.is_listed(at, self.view == View::Steps || self.grep.is_some())? {
            return Ok(None);
        }
        if entry.is_interim() && has_paths {
            let changes = timeline.unshown(at)?;
            let paths = self.touched(&changes);
            let is_the_users = !self.touched(&timeline.unowned(at)?).is_empty();
            return Ok((!paths.is_empty()).then(|| Selected {
                at,
                changes,
                paths,
                is_the_users,
                ..Selected::default()
            }));
        }
        let changes = timeline.changes(at)?;
        let is_in_a_call = entry.is_interim() && !timeline.covering(at).is_empty();
        let is_the_users = entry.is_automatic() && !is_in_a_call && !changes.is_empty();
        let mut row = Selected { at, changes, is_the_users, others, ..Selected::default() };
        if !has_paths {
            return Ok(Some(row));
        }
        let is_gap = timeline.spans[at].role == Role::Gap;
        if !is_gap || !entry.named.is_empty() || self.view.walks() {
            row.paths = self.touched(&row.changes);
            row.paths.extend(self.touched_otherwise(history, at)?);
            row.paths.sort();
            row.paths.dedup();
        }
        if row.paths.is_empty() && !self.view.walks() {
            let unowned = timeline.unowned(at)?;
            row.paths = self.touched(&unowned);
            if !is_gap {
                row.changes = unowned;
                row.is_the_users = true;
            }
        }
        Ok((!row.paths.is_empty()).then_some(row))
    }

    /// Those of the paths that some changes touch.
    fn touched(&self, changes: &[Delta]) -> Vec<Name> {
        let all: key::Set = changes.iter().map(|change| &change.path).collect();
        // A `.git`, or a directory that became a file, is one change for all that is in it.
        let whole = changes.iter().filter(|change| !change.after.is_dir() || change.after.is(Class::Git));
        let whole: key::Set = whole.map(|change| &change.path).collect();
        let is_touched = |path: &&Name| {
            let has_changed_log =
                || database::logs(path).iter().any(|log| all.contains(log) && *database::unit_of(log) == ***path);
            all.contains(path) || all.has_below(path) || whole.covers(path) || has_changed_log()
        };
        self.scope.only.iter().filter(is_touched).cloned().collect()
    }

    /// Those of the paths at which a row had an effect that is no change to a file.
    fn touched_otherwise(&self, history: &History, at: usize) -> Result<Vec<Name>> {
        let parts = history.timeline.parts(at);
        let effects = history.effects(&parts)?;
        let mut paths =
            self.touched(&[effects.net(Kind::DATA), effects.net(&[Kind::Loss, Kind::Regenerable])].concat());
        for path in self.scope.only.iter().filter(|path| key::parts(path).any(|part| part == b".git")) {
            let is_there = history.git_effects(&parts)?.iter().any(|effect| key::within(path, &effect.dirs.own));
            if is_there && history.changes_git(&parts)? {
                paths.push(path.clone());
            }
        }
        Ok(paths)
    }
}
