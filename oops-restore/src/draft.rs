//! From rows to a plan for their files and repositories, and what the log is to say once that is carried out.

use std::{
    collections::BTreeSet,
    hash::{DefaultHasher, Hash, Hasher},
};

use jiff::Timestamp;
use oops_common::{
    Error, Result,
    name::Name,
    record::{Change, Op, RefMove},
};
use oops_store::{
    database,
    effect::{Effects, History, Kind},
    key,
    log::{self, Entry, Purpose, Restore, TakenBack},
    timeline::Role,
};

use crate::{
    context::Context,
    git::{self, GitPlan},
    hunks::{self, PartialChange},
    order::{Ceded, Order, Rows},
    plan::{OnConflict, Options, Plan, Planner, Weight, change_record, revert, rewind},
    scene::{Present, Scene},
};

/// A plan, and all that it was made from.
#[derive(Debug)]
pub struct Draft {
    /// The positions of its rows, oldest first.
    pub rows: Vec<usize>,
    /// The choices that it was made with.
    pub options: Options,
    pub plan: Plan,
    pub git: GitPlan,
    /// What the end of the restore records, if it gets there.
    pub restore: Restore,
    pub taken_back: Option<TakenBack>,
    /// It has nothing to do, and is recorded only because other projects have.
    pub is_only_noted: bool,
    pub context: Context,
    /// What to say about the newer rows that undo has passed over.
    pub passed: Vec<String>,
    pub present: Present,
    /// The newest entry of the log.
    pub last: Option<Entry>,
    /// When its rows last did something.
    pub last_active: Timestamp,
}

impl Draft {
    /// What happens to each path.
    pub fn changes(&self) -> Vec<Change> {
        let mut changes = self.plan.changes();
        changes.extend(self.git.refilled().iter().map(|path| change_record(path, Op::Create, None)));
        changes
    }

    /// Whether carrying it out would change a file or a ref.
    pub fn changes_anything(&self) -> bool {
        !self.plan.actions.is_empty() || !self.plan.moves.is_empty() || self.git.changes_anything()
    }

    /// Whether a conflict stops it.
    pub fn is_blocked(&self) -> bool {
        self.plan.has_conflict() && self.options.on_conflict == OnConflict::Abort
    }

    /// Whether it leaves something of its rows in git or in local data that a flag would take back.
    pub fn leaves_more(&self) -> bool {
        self.git.left().next().is_some() || self.plan.keeps_data()
    }

    /// Whether it has nothing to do, and nothing to say about why not.
    pub fn is_idle(&self) -> bool {
        let has_news = self.plan.kept.values().any(|kept| kept.weight != Weight::Remark) || !self.plan.lost.is_empty();
        self.fingerprint().is_none() && !self.leaves_more() && !has_news && self.context.other_branch.is_none()
    }

    /// Whether it changes anything, or finishes what an earlier run has begun.
    pub fn has_work(&self) -> bool {
        self.fingerprint().is_some() && !self.is_only_noted
    }

    /// The fingerprint of some projects' drafts together.
    pub fn fingerprint_of(drafts: &[&Draft]) -> Option<String> {
        if let [only] = drafts {
            return only.fingerprint();
        }
        let mut hasher = DefaultHasher::new();
        drafts.iter().for_each(|draft| draft.fingerprint().hash(&mut hasher));
        drafts.iter().any(|draft| draft.has_work()).then(|| format!("{:016x}", hasher.finish()))
    }

    /// The same for two plans if and only if they do the same to the same files.
    pub fn fingerprint(&self) -> Option<String> {
        let mut hasher = DefaultHasher::new();
        for (path, action) in &self.plan.actions {
            (path, [action.have, action.want].map(|node| (node.blob(), node.is_dir(), node.mode))).hash(&mut hasher);
        }
        for (path, back) in &self.plan.moves {
            (path, &back.from).hash(&mut hasher);
        }
        for RefMove { repository, name, from, to } in self.git.moves() {
            (repository, name, from, to).hash(&mut hasher);
        }
        (self.git.refilled(), self.taken_back.as_ref().map(|taken| &taken.spans)).hash(&mut hasher);
        (self.changes_anything() || self.taken_back.is_some()).then(|| format!("{:016x}", hasher.finish()))
    }
}

/// Which further kinds of effect are to be taken back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Answers {
    pub git: bool,
    pub data: bool,
}

impl Answers {
    /// What to suggest for the drafts of one row: git where that is safe, and modified data only if there is nothing else.
    pub fn suggested_for(drafts: &[&Draft]) -> Answers {
        let any = |test: fn(&Draft) -> bool| drafts.iter().any(|draft| test(draft));
        let has_data = any(|draft| draft.plan.keeps_data());
        Answers {
            git: any(|draft| draft.git.can_be_offered()) && !any(|draft| draft.git.has_pushed()),
            data: has_data && !any(|draft| draft.changes_anything() || draft.git.left().next().is_some()),
        }
    }
}

/// Makes drafts for an order.
pub struct Drafter<'a> {
    pub order: &'a Order,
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

impl Drafter<'_> {
    /// Plans to restore some rows as the order says.
    pub fn draft(&self, rows: &[usize]) -> Result<Draft> {
        let draft = self.draft_with(rows, self.order.options.clone())?;
        let answers = Answers::suggested_for(&[&draft]);
        if self.order.defaults && self.order.revert && answers != Answers::default() {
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

    pub fn draft_with(&self, rows: &[usize], options: Options) -> Result<Draft> {
        let history = self.history;
        let root = &self.order.store.root;
        let mut work = self.work(rows, &options)?;
        work.partial_changes = hunks::partial_changes(history, &work.parts, &options.hunks)?;
        let is_whole = |path: &Name| work.partial_changes.iter().all(|partial| partial.segment.path != *path);
        work.effects = work.effects.keeping(|effect| is_whole(&effect.segment.path));
        let (mut plan, present) = self.plan_files(rows, &work, &options)?;
        let git = if !options.scope.only.is_empty() {
            GitPlan::default()
        } else if self.order.revert {
            git::plan_revert(history, root, &work.in_git, &options, &mut plan)?
        } else {
            git::plan_rewind(history, root, rows[0], &options, &mut plan)?
        };
        self.check_exceptions(&options, &plan)?;
        for (other, why) in &self.order.out_of_reach {
            let path = key::of(&other.to_path(), root);
            if !plan.actions.contains_key(&path) {
                plan.keep(&path, Weight::Shortfall, why);
            }
        }
        // The undo that this takes back has made the directory.
        plan.removes_root = self.order.is_shared()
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
        if self.order.revert {
            self.mark(&mut draft, &work)?;
        }
        draft.context = Context::of(history, &draft, &work.parts, &work.effects)?;
        Ok(draft)
    }

    /// What still stands of some rows; or if they were named and nothing does, all of them once more.
    fn work(&self, rows: &[usize], options: &Options) -> Result<Work> {
        let history = self.history;
        let timeline = &history.timeline;
        let parts: BTreeSet<usize> = rows.iter().flat_map(|row| timeline.parts(*row)).collect();
        let parts: Vec<usize> = parts.into_iter().collect();
        if !self.order.revert {
            return Ok(Work { parts, effects: Effects::default(), in_git: Vec::new(), partial_changes: Vec::new() });
        }
        // What an earlier undo was told to leave out comes back only by name.
        let by_name = !options.scope.only.is_empty();
        let effects = history.unreverted(&parts)?;
        let effects = effects.keeping(|effect| by_name || !timeline.is_reverted(effect.span) || effect.is_to_data());
        let effects = effects.keeping(|effect| {
            let call = history.log.entries[effect.span].call.as_ref();
            let has_it = |other: &Ceded| {
                key::within(&effect.segment.path, &other.dir) && call.is_some_and(|call| other.calls.contains(call))
            };
            !self.order.ceded.iter().any(has_it)
        });
        let in_git = history.unreverted_in_git(&parts);
        let is_named = matches!(self.order.rows, Rows::Named(_) | Rows::Filtered(_));
        let is_finishing =
            options.scope.git && !in_git.is_empty() || options.scope.data && effects.iter().next().is_some();
        if is_named && !is_finishing && parts.iter().all(|part| timeline.is_reverted(*part)) {
            return Ok(Work { effects: history.effects(&parts)?, in_git, parts, partial_changes: Vec::new() });
        }
        Ok(Work { parts, effects, in_git, partial_changes: Vec::new() })
    }

    /// What a plan would replace may turn out not to be saved yet. Then it is, and the plan is made again.
    fn plan_files(&self, rows: &[usize], work: &Work, options: &Options) -> Result<(Plan, Present)> {
        let history = self.history;
        let root = &self.order.store.root;
        let user_of = |path: &Name| database::user_of(root, path);
        let mut doomed = BTreeSet::new();
        loop {
            let present = self.scene.present(&doomed)?;
            let top = history.reader.top(present.state)?;
            let planner = Planner::new(history.reader, &top, options, &doomed, &user_of);
            let mut plan = if self.order.revert {
                revert::plan(planner, history, &work.parts, &work.effects, &work.partial_changes)?
            } else {
                rewind::plan(planner, &history.timeline, rows[0])?
            };
            if !plan.needs.is_subset(&doomed) {
                doomed.extend(plan.needs);
                continue;
            }
            if plan.actions.keys().any(|path| !key::is_outside(path)) {
                for dir in key::ancestors(&key::outside(root)) {
                    plan.actions.entry(dir.into()).and_modify(|action| action.above_root = action.have.is_absent());
                }
            }
            return Ok((plan, present));
        }
    }

    /// A mistyped exception would let the restore take the very file that the user wants to keep.
    fn check_exceptions(&self, options: &Options, plan: &Plan) -> Result<()> {
        let excepted: key::Set = plan.excepted.iter().collect();
        for path in options.scope.except.iter().filter(|path| !excepted.meets(path)) {
            if key::to_path(path, &self.order.store.root).symlink_metadata().is_err() {
                return Err(Error::usage(format!("there is no {path} to leave out; nothing was changed")));
            }
        }
        Ok(())
    }

    fn purpose(&self, parts: &[usize]) -> Purpose {
        let is_undo = |part: &usize| {
            self.history.log.entries[*part].restore.as_ref().is_some_and(|restore| restore.purpose == Purpose::Revert)
        };
        if !self.order.revert {
            Purpose::Restore
        } else if !parts.is_empty() && parts.iter().all(is_undo) {
            Purpose::Redo
        } else {
            Purpose::Revert
        }
    }

    /// Notes what a revert takes back. One that does nothing, or that has to be tried again, takes nothing back.
    fn mark(&self, draft: &mut Draft, work: &Work) -> Result<()> {
        let history = self.history;
        let timeline = &history.timeline;
        let open: Vec<usize> = work.parts.iter().copied().filter(|part| !timeline.is_reverted(*part)).collect();
        let scope = &draft.options.scope;
        // An earlier run may have done all the work, and a redo has that run's marks to remove.
        let resumes = |row: &usize| {
            let is_attempted = scope.only.is_empty() && history.attempts_on(*row).next().is_some();
            let is_undo = timeline.spans[*row].role == Role::Restore && draft.restore.purpose == Purpose::Redo;
            is_attempted || is_undo || history.was_cut_short(*row)
        };
        let does_something = draft.changes_anything() || !open.is_empty() && draft.rows.iter().any(resumes);
        draft.is_only_noted = !does_something;
        let is_noted_anyway = matches!(self.order.rows, Rows::Shared { is_noted_anyway: true, .. });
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
        let changed = work.effects.net(&[Kind::File, Kind::Data, Kind::Loss]);
        if work.partial_changes.is_empty() && (only.is_empty() || changed.iter().all(|delta| only.covers(&delta.path)))
        {
            draft.restore.reverted = open.iter().map(id).collect();
        }
        draft.taken_back = Some(taken);
        Ok(())
    }
}
