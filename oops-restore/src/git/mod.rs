//! What a restore does to each repository, so that its refs, stash, index and settings are as they were.

mod describe;
mod refill;
mod write;

use std::path::Path;

pub use describe::{Line, short_id, short_name};
use oops_common::{Result, name::Name, record::RefMove};
use oops_store::{
    Node,
    effect::{GitEffect, History, Reversal},
    git::{Item, Repository, Stash, Value},
    key,
    sys::Dir,
    timeline::Role,
};
use refill::Refill;
pub use write::carry_out;

use crate::{
    apply::Piece,
    plan::{Plan, Weight},
};

/// What can be done to one repository.
#[derive(Debug)]
pub struct RepositoryPlan {
    repository: Repository,
    pub reversal: Reversal,
    /// The same in words.
    pub lines: Vec<Line>,
    /// It is going to be done.
    pub is_chosen: bool,
}

/// What happens to all of them.
#[derive(Debug, Default)]
pub struct GitPlan {
    pub repositories: Vec<RepositoryPlan>,
    /// Files that a git directory lacks. Adding them moves nothing.
    pub files: Vec<Piece>,
    /// The git directories that were no repository any more, and are filled again.
    pub mended: Vec<Name>,
    /// The git directories that come back with some of the rows' doings still in them.
    pub unfinished: Vec<Name>,
    /// The branches and stashes that a snapshot has saved, are missing now, and stay so.
    pub missing: Vec<String>,
}

impl RepositoryPlan {
    fn moves(&self) -> Vec<RefMove> {
        let Reversal { effect, moves, restaging, .. } = &self.reversal;
        let record =
            |name: &[u8], from, to| RefMove { repository: effect.dirs.own.clone(), name: name.into(), from, to };
        let spell = |value: &Option<Value>| value.as_ref().map(Value::spell);
        let mut records: Vec<_> =
            moves.iter().map(|one| record(one.item.name(), spell(&one.from), spell(&one.to))).collect();
        if let Some(restaging) = restaging {
            let index = restaging.saved_in.as_deref().unwrap_or(effect.before()).index;
            records.push(record(b"index", None, index.blob().map(|id| id.to_string())));
        }
        records
    }

    /// The stash afterwards: the entries that it had in their order, and newer ones on top.
    fn stash(&self) -> Vec<Stash> {
        let Reversal { effect, now, moves, .. } = &self.reversal;
        let is_there = |entry: &Stash| match moves.iter().find(|one| one.item == Item::Stash(entry.id.clone())) {
            Some(one) => one.to.is_some(),
            None => now.stash.iter().any(|other| other.id == entry.id),
        };
        let mut stash: Vec<Stash> = Vec::new();
        for entry in effect.transitions.iter().flat_map(|transition| &transition.before.stash).chain(&now.stash) {
            if is_there(entry) && stash.iter().all(|other| other.id != entry.id) {
                stash.push(entry.clone());
            }
        }
        stash
    }
}

impl GitPlan {
    pub fn chosen(&self) -> impl Iterator<Item = &RepositoryPlan> {
        self.repositories.iter().filter(|plan| plan.is_chosen)
    }

    /// The repositories in which the rows' doings stay.
    pub fn left(&self) -> impl Iterator<Item = &RepositoryPlan> {
        self.repositories.iter().filter(|plan| !plan.is_chosen)
    }

    pub fn moves(&self) -> Vec<RefMove> {
        self.chosen().flat_map(RepositoryPlan::moves).collect()
    }

    /// What comes back in a git directory and is worth a line, as an object is not.
    pub fn refilled(&self) -> Vec<Name> {
        let mut refilled = self.mended.clone();
        for Reversal { effect, moves, lost, .. } in self.chosen().map(|plan| &plan.reversal) {
            refilled.extend(lost.keys().cloned());
            let settings = moves.iter().filter(|one| matches!(one.item, Item::Setting(_)) && one.from.is_none());
            refilled.extend(settings.map(|one| key::join(&effect.dirs.common, one.item.name())));
        }
        refilled
    }

    pub fn changes_anything(&self) -> bool {
        !self.mended.is_empty() || self.chosen().next().is_some()
    }

    /// Whether `--git` would take more back, and meet no conflict.
    pub fn can_be_offered(&self) -> bool {
        (self.left().next().is_some() || !self.unfinished.is_empty()) && !self.has_conflict()
    }

    /// Whether nothing that the rows did in git is left for a later run.
    pub fn is_complete(&self) -> bool {
        self.left().next().is_none() && self.unfinished.is_empty() && self.mended.is_empty()
    }

    pub fn has_pushed(&self) -> bool {
        self.repositories.iter().flat_map(|plan| &plan.lines).any(|line| line.has_pushed)
    }

    pub fn has_conflict(&self) -> bool {
        self.repositories.iter().any(|plan| plan.reversal.has_conflict())
    }

    pub fn conflicts(&self) -> impl Iterator<Item = &Item> {
        self.repositories.iter().flat_map(|plan| &plan.reversal.conflicts)
    }

    /// The keys of the git directories that it writes in.
    pub fn dirs(&self) -> Vec<Name> {
        let dirs = self.chosen().map(|plan| &plan.reversal.effect.dirs);
        dirs.flat_map(|dirs| [dirs.own.clone(), dirs.common.clone()]).chain(self.mended.iter().cloned()).collect()
    }
}

/// Plans to take back what some spans did in git, or if that is not `wanted` only finds out what it is.
pub fn plan_revert(history: &History, root: &Path, spans: &[usize], wanted: bool, files: &mut Plan) -> Result<GitPlan> {
    // Taking a restore back moves back what it moved.
    let is_restore = !spans.is_empty() && spans.iter().all(|span| history.timeline.spans[*span].role == Role::Restore);
    let mut planner = GitPlanner::new(history, root, wanted || is_restore, files);
    for effect in history.git_effects(spans)? {
        if let Some(last_sound) = effect.transitions.iter().rfind(|transition| transition.before.is_sound) {
            planner.mend(&effect.dirs.own, &last_sound.before.own)?;
        }
        planner.go_further_back(&effect)?;
        planner.reverse(effect)?;
    }
    planner.finish()
}

/// Plans to make git what it was at a snapshot, or if that is not `wanted` only finds out what is missing.
pub fn plan_rewind(history: &History, root: &Path, row: usize, wanted: bool, files: &mut Plan) -> Result<GitPlan> {
    let has_moved_refs = history.log.entries[row].restore.as_ref().is_some_and(|restore| !restore.moves.is_empty());
    let mut planner = GitPlanner::new(history, root, wanted || has_moved_refs, files);
    let mut effects = if has_moved_refs { history.git_effects(&[row])? } else { history.git_since(row)? };
    effects.iter_mut().for_each(|effect| effect.forced = true);
    for effect in effects {
        planner.mend(&effect.dirs.own, &effect.before().own)?;
        if planner.wanted {
            planner.reverse(effect)?;
        } else if effect.after().is_sound {
            let gone = effect.changed().into_iter().filter(|item| !effect.after().items.contains_key(item));
            planner.plan.missing.extend(gone.filter_map(describe::missed));
        }
    }
    planner.plan.missing.dedup();
    planner.finish()
}

struct GitPlanner<'a> {
    history: &'a History<'a>,
    root: &'a Path,
    wanted: bool,
    /// The plan for the files, which also lists what is kept.
    files: &'a mut Plan,
    refill: Refill<'a>,
    plan: GitPlan,
}

impl<'a> GitPlanner<'a> {
    fn new(history: &'a History, root: &'a Path, wanted: bool, files: &'a mut Plan) -> GitPlanner<'a> {
        GitPlanner { history, root, wanted, files, refill: Refill::new(history.reader, root), plan: GitPlan::default() }
    }

    fn finish(self) -> Result<GitPlan> {
        Ok(GitPlan { files: self.refill.into_pieces(), ..self.plan })
    }

    /// Fills a git directory again that is there and is no repository any more. That takes no `--git`.
    fn mend(&mut self, git_dir: &Name, saved: &Node) -> Result<()> {
        let Ok(dir) = Dir::at_key(self.root, git_dir) else { return Ok(()) };
        let lacks = |part: &&str| {
            let was_there = self.history.reader.below(*saved, part.as_bytes()).is_ok_and(|node| node.is_saved());
            was_there && dir.stat(part.as_bytes()).is_err()
        };
        if ["HEAD", "objects", "refs"].iter().any(lacks) {
            self.refill.add(git_dir, saved, &|_| true)?;
            self.plan.mended.push(git_dir.clone());
        }
        Ok(())
    }

    /// A deleted `.git` comes back as it last was, with the rows' earlier commits. With `--git`, it comes without.
    fn go_further_back(&mut self, effect: &GitEffect) -> Result<()> {
        let Some(action) = self.files.actions.get_mut(&effect.dirs.own).filter(|action| action.whole) else {
            return Ok(());
        };
        let Some(deletion) = effect.transitions.iter().position(|transition| !transition.after.exists()) else {
            return Ok(());
        };
        let first = effect.before();
        let last = &effect.transitions[deletion].before;
        if !first.exists() || first.items == last.items && self.history.staged(first) == self.history.staged(last) {
            return Ok(());
        }
        let steps = &effect.transitions[..=deletion];
        let nobody_else_worked = steps.windows(2).all(|pair| pair[0].after.items == pair[1].before.items);
        if self.wanted && nobody_else_worked {
            action.want = first.own;
            return Ok(());
        }
        self.plan.unfinished.push(effect.dirs.own.clone());
        if self.wanted {
            let why = "it comes back as it last was; run this again to take back the rest".to_owned();
            self.files.older.insert(effect.dirs.own.clone(), why);
        }
        Ok(())
    }

    fn reverse(&mut self, effect: GitEffect) -> Result<()> {
        let dirs = effect.dirs.clone();
        // A symlink in a nested repository's place may lead to any other.
        let work_tree = Dir::at_key(self.root, &dirs.work_tree).map(|_| key::to_path(&dirs.work_tree, self.root));
        let Some(repository) = work_tree.ok().and_then(|path| Repository::at(&path)) else { return Ok(()) };
        if key::of(&repository.own, self.root) != dirs.own {
            return Ok(());
        }
        let Some(mut reversal) = self.history.reversal(effect)? else { return Ok(()) };
        if reversal.created {
            let weight = if self.wanted { Weight::Shortfall } else { Weight::Remark };
            self.files.keep(&key::join(&dirs.work_tree, b".git"), weight, "a new repository; oops deletes none");
            self.files.lost.insert(key::join(&dirs.work_tree, b".git"));
            return Ok(());
        }
        let files = &*self.files;
        reversal.lost.retain(|path, node| !files.actions.contains_key(path) && self.refill.is_of_use(path, node));
        for item in reversal.kept.iter().filter(|_| self.wanted && !reversal.effect.forced) {
            self.files.keep(
                &key::join(&dirs.common, item.name()),
                Weight::Shortfall,
                "it has been changed again since",
            );
        }
        if !reversal.has_work() {
            return Ok(());
        }
        let reader = self.history.reader;
        if reversal.effect.before().hash_kind(reader) != reversal.now.hash_kind(reader) {
            let why = "the repository here now names objects in another way; move it away, and try again";
            self.files.keep(&dirs.own, if self.wanted { Weight::Retry } else { Weight::Remark }, why);
            self.plan.unfinished.push(dirs.own);
            return Ok(());
        }
        if self.wanted && reversal.has_conflict() {
            self.files.keep(&dirs.own, Weight::Conflict, describe::conflict(&reversal));
        }
        let is_chosen = self.wanted && !reversal.has_conflict();
        if is_chosen {
            self.refill.add_for(&reversal)?;
        }
        let since = self.history.log.entries[reversal.effect.transitions[0].from].time;
        let lines =
            describe::lines(&reversal, &oops_store::git::Commits::open(&repository, &reversal.now, reader, since));
        self.plan.repositories.push(RepositoryPlan { repository, reversal, lines, is_chosen });
        Ok(())
    }
}
