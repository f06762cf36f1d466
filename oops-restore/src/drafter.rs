//! Making a draft for some rows.

use std::{collections::BTreeSet, path::Path};

use jiff::Timestamp;
use oops_common::{Error, Result, name::Name};
use oops_store::{
    database,
    effect::{Effects, FileChange, History},
    key,
    log::{self, Purpose, Restore, TakenBack},
    state::Reader,
    timeline::Role,
};

use crate::{
    context::Context,
    draft::{Answers, Draft},
    git::{self, GitPlan},
    hunks::{self, PartialChange},
    plan::{Options, Plan, Planner, Weight, revert, rewind},
    request::{OtherProject, RestoreRequest, Rows},
    scene::{Present, Scene, WriteLock},
    survey,
};

/// Makes drafts for a request.
pub struct Drafter<'a> {
    pub request: &'a RestoreRequest,
    pub scene: &'a Scene<'a>,
    pub history: &'a History<'a>,
}

/// What a revert is about.
struct Work {
    /// The spans, oldest first.
    parts: Vec<usize>,
    effects: Effects,
    /// Those of the spans whose doings in git count.
    in_git: Vec<usize>,
    /// The changes of which only some hunks are to go. They are not among `effects`.
    partial_changes: Vec<PartialChange>,
}

impl Work {
    /// Replaces the effects on each file of which only some of the hunks are chosen with partial changes.
    fn narrow_to_hunks(&mut self, history: &History, hunks: &[String]) -> Result<()> {
        self.partial_changes = hunks::partial_changes(history, &self.parts, hunks)?;
        let is_whole = |path: &Name| self.partial_changes.iter().all(|partial| partial.segment.path != *path);
        self.effects = std::mem::take(&mut self.effects).keeping(|effect| is_whole(&effect.segment.path));
        Ok(())
    }
}

impl Drafter<'_> {
    /// Plans to restore some rows as the request says.
    pub fn draft(&self, rows: &[usize]) -> Result<Draft> {
        let draft = self.draft_with(rows, self.request.options.clone())?;
        let answers = Answers::suggested_for(&[&draft]);
        if self.request.defaults && self.request.revert && answers != Answers::default() {
            return self.widen(&draft, answers);
        }
        Ok(draft)
    }

    /// Plans the same rows with more of their effects.
    pub fn widen(&self, draft: &Draft, answers: Answers) -> Result<Draft> {
        let mut options = draft.options.clone();
        options.scope.git |= answers.git && draft.git.can_be_offered();
        if answers.data && !options.scope.data {
            options.scope.data = true;
            options.only_damaged_data = true;
        }
        Ok(Draft { passed: draft.passed.clone(), ..self.draft_with(&draft.rows, options)? })
    }

    /// Plans the rows of an earlier draft in the same way, whatever has become the last turn.
    pub fn again(&self, earlier: &Draft) -> Result<Draft> {
        let subjects = earlier.context.subjects.iter().rev();
        let rows: Vec<usize> =
            subjects.map(|subject| log::find(&self.history.log.entries, &subject.entry.id)).collect::<Result<_>>()?;
        Ok(Draft { passed: earlier.passed.clone(), ..self.draft_with(&rows, earlier.options.clone())? })
    }

    /// Plans to restore some rows with other options than the request's.
    pub fn draft_with(&self, rows: &[usize], options: Options) -> Result<Draft> {
        let history = self.history;
        let root = &self.request.store.root;
        let mut work = self.work(rows, &options)?;
        work.narrow_to_hunks(history, &options.hunks)?;
        let (mut plan, present) = self.plan_files(rows, &work, &options)?;
        let git = if !options.scope.only.is_empty() {
            GitPlan::default()
        } else if self.request.revert {
            git::plan_revert(history, root, &work.in_git, &options, &mut plan)?
        } else {
            git::plan_rewind(history, root, rows[0], &options, &mut plan)?
        };
        self.check_exceptions(&options, &plan)?;
        for (other, why) in &self.request.out_of_reach {
            let path = key::of(&other.to_path(), root);
            if !plan.actions.contains_key(&path) {
                plan.keep(&path, Weight::Shortfall, why);
            }
        }
        // If an undo has made the project's directory again, a redo of it removes that.
        plan.removes_root = self.request.is_shared()
            && self.purpose(&work.parts) == Purpose::Redo
            && history.top(work.parts[0])?.meta.mode.is_none();
        let mut last_active = Timestamp::MIN;
        for &row in rows {
            last_active = last_active.max(history.last_active(row)?);
        }
        let mut draft = Draft {
            rows: rows.to_vec(),
            options,
            plan,
            git,
            restore: Restore { purpose: self.purpose(&work.parts), ..Restore::default() },
            taken_back: None,
            is_only_noted: false,
            context: Context::default(),
            passed: Vec::new(),
            present,
            last: history.log.last().cloned(),
            last_active,
        };
        if self.request.revert {
            self.mark_taken_back(&mut draft, &work)?;
        }
        draft.context = survey::context(history, &draft, &work.parts, &work.effects)?;
        Ok(draft)
    }

    /// What is left to take back of some rows. Rows that were given by ID and have been taken back already are taken
    /// back once more.
    fn work(&self, rows: &[usize], options: &Options) -> Result<Work> {
        let history = self.history;
        let timeline = &history.timeline;
        let parts: BTreeSet<usize> = rows.iter().flat_map(|row| timeline.parts(*row)).collect();
        let parts: Vec<usize> = parts.into_iter().collect();
        if !self.request.revert {
            return Ok(Work { parts, effects: Effects::default(), in_git: Vec::new(), partial_changes: Vec::new() });
        }
        // A path that an earlier undo was told to leave out is taken back only if the user names it.
        let by_name = !options.scope.only.is_empty();
        let effects = history.unreverted(&parts)?;
        let effects = effects.keeping(|effect| by_name || !timeline.is_reverted(effect.span) || effect.is_to_data());
        let effects = effects.keeping(|effect| {
            let call = history.log.entries[effect.span].call.as_ref();
            let takes_it_back = |other: &OtherProject| {
                key::within(&effect.segment.path, &other.dir) && call.is_some_and(|call| other.calls.contains(call))
            };
            !self.request.other_projects.iter().any(takes_it_back)
        });
        let in_git = history.unreverted_in_git(&parts);
        let is_named = matches!(self.request.rows, Rows::Named(_) | Rows::Filtered(_));
        let is_finishing =
            options.scope.git && !in_git.is_empty() || options.scope.data && effects.iter().next().is_some();
        if is_named && !is_finishing && parts.iter().all(|part| timeline.is_reverted(*part)) {
            return Ok(Work { effects: history.effects(&parts)?, in_git, parts, partial_changes: Vec::new() });
        }
        Ok(Work { parts, effects, in_git, partial_changes: Vec::new() })
    }

    /// Plans the files. If the plan would replace something that is not saved yet, that is saved, and the plan is made
    /// again.
    fn plan_files(&self, rows: &[usize], work: &Work, options: &Options) -> Result<(Plan, Present)> {
        let history = self.history;
        let root = &self.request.store.root;
        let user_of = |path: &Name| database::user_of(root, path);
        let mut doomed = BTreeSet::new();
        loop {
            let present = self.scene.present(&doomed)?;
            let top = history.reader.top(present.state)?;
            let planner = Planner::new(history.reader, &top, options, &doomed, &user_of);
            let mut plan = if self.request.revert {
                revert::plan(planner, history, &work.parts, &work.effects, &work.partial_changes)?
            } else {
                rewind::plan(planner, &history.timeline, rows[0])?
            };
            if !plan.needs.is_subset(&doomed) {
                doomed.extend(plan.needs);
                continue;
            }
            if plan.actions.keys().any(|path| !key::is_outside(path)) {
                mark_dirs_above_root(&mut plan, root);
            }
            return Ok((plan, present));
        }
    }

    /// A mistyped exception would let the restore take the very file that the user wants to keep.
    fn check_exceptions(&self, options: &Options, plan: &Plan) -> Result<()> {
        let excepted: key::Set = plan.excepted.iter().collect();
        for path in options.scope.except.iter().filter(|path| !excepted.meets(path)) {
            if key::to_path(path, &self.request.store.root).symlink_metadata().is_err() {
                return Err(Error::usage(format!("there is no {path} to leave out; nothing was changed")));
            }
        }
        Ok(())
    }

    fn purpose(&self, parts: &[usize]) -> Purpose {
        let is_undo = |part: &usize| {
            self.history.log.entries[*part].restore.as_ref().is_some_and(|restore| restore.purpose == Purpose::Revert)
        };
        if !self.request.revert {
            Purpose::Restore
        } else if !parts.is_empty() && parts.iter().all(is_undo) {
            Purpose::Redo
        } else {
            Purpose::Revert
        }
    }

    /// Notes in a draft what its revert takes back. A revert that does nothing, or that has to be tried again, takes
    /// nothing back.
    fn mark_taken_back(&self, draft: &mut Draft, work: &Work) -> Result<()> {
        let history = self.history;
        let timeline = &history.timeline;
        let open: Vec<usize> = work.parts.iter().copied().filter(|part| !timeline.is_reverted(*part)).collect();
        let scope = &draft.options.scope;
        // A revert that changes no file still counts if an earlier run of it has done the work, or if it is a redo,
        // which has to remove the marks of its undo.
        let resumes = |row: &usize| {
            let is_attempted = scope.only.is_empty() && history.attempts_on(*row).next().is_some();
            let is_undo = timeline.spans[*row].role == Role::Restore && draft.restore.purpose == Purpose::Redo;
            is_attempted || is_undo || history.was_cut_short(*row)
        };
        let does_something = draft.changes_anything() || !open.is_empty() && draft.rows.iter().any(resumes);
        draft.is_only_noted = !does_something;
        let is_noted_anyway = matches!(self.request.rows, Rows::Shared { is_noted_anyway: true, .. });
        if !(does_something || is_noted_anyway) || !draft.plan.is_final(draft.changes_anything()) {
            return Ok(());
        }
        let id = |part: &usize| history.log.entries[*part].id.clone();
        let mut taken = TakenBack::default();
        taken.spans = work.parts.iter().map(id).collect();
        taken.scope = scope.clone();
        taken.scope.git = scope.only.is_empty() && draft.git.is_complete();
        taken.scope.data = !draft.plan.leaves_data;
        taken.scope.except.extend(work.partial_changes.iter().map(|partial| partial.segment.path.clone()));
        let only: key::Set = scope.only.iter().collect();
        let changed = work.effects.net(FileChange::KINDS);
        if work.partial_changes.is_empty() && (only.is_empty() || changed.iter().all(|delta| only.covers(&delta.path)))
        {
            draft.restore.reverted = open.iter().map(id).collect();
        }
        draft.taken_back = Some(taken);
        Ok(())
    }
}

/// Does some planning under the store's read lock, with the project's log and present at hand.
pub fn with_drafter<T>(
    request: &RestoreRequest,
    lock: WriteLock,
    work: impl FnOnce(&Drafter) -> Result<T>,
) -> Result<T> {
    let _reading = request.store.lock_reading();
    let objects = request.store.objects();
    let reader = Reader::new(&objects);
    let scene = Scene::open(request, lock)?;
    work(&Drafter { request, scene: &scene, history: &scene.history(&reader) })
}

/// Marks the missing directories above the project's root. They are made along with the root.
fn mark_dirs_above_root(plan: &mut Plan, root: &Path) {
    for dir in key::ancestors(&key::outside(root)) {
        if let Some(action) = plan.actions.get_mut(dir) {
            action.above_root = action.have.is_absent();
        }
    }
}
