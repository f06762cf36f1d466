//! A draft: the plan for one project's files and repositories, and what the log is to say once that is carried out.

use std::hash::{DefaultHasher, Hash, Hasher};

use jiff::Timestamp;
use oops_common::record::{Change, Op, RefMove};
use oops_store::log::{Entry, Restore, TakenBack};

use crate::{
    context::Context,
    git::GitPlan,
    plan::{OnConflict, Options, Plan, Weight, change_record},
    scene::Present,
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
    /// Which effects the end of the restore marks as taken back.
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
        for draft in drafts {
            draft.fingerprint().hash(&mut hasher);
        }
        drafts.iter().any(|draft| draft.has_work()).then(|| format!("{:016x}", hasher.finish()))
    }

    /// A name that two plans share if and only if they do the same to the same files. A draft that has nothing to do
    /// and nothing to record has none.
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
    /// What to suggest for the drafts of one row: git where that is safe, and modified data only if there is nothing
    /// else.
    pub fn suggested_for(drafts: &[&Draft]) -> Answers {
        let any = |test: fn(&Draft) -> bool| drafts.iter().any(|draft| test(draft));
        let has_data = any(|draft| draft.plan.keeps_data());
        Answers {
            git: any(|draft| draft.git.can_be_offered()) && !any(|draft| draft.git.has_pushed()),
            data: has_data && !any(|draft| draft.changes_anything() || draft.git.left().next().is_some()),
        }
    }
}
