//! Planning what happens to each repository. This writes nothing.

use std::path::Path;

use oops_common::{Result, name::Name};
use oops_store::{
    Node,
    effect::{GitEffect, History, Reversal},
    git::{Commits, Repository},
    key,
    state::GitDir,
    sys::Dir,
    timeline::Role,
};

use super::{
    describe,
    plan::{GitPlan, RepositoryPlan},
    refill::Refill,
};
use crate::plan::{Options, Plan, Weight};

/// Plans to take back what some spans did in git. Without `--git`, it only finds out what that is.
pub fn plan_revert(
    history: &History,
    root: &Path,
    spans: &[usize],
    options: &Options,
    files: &mut Plan,
) -> Result<GitPlan> {
    // Taking back a restore moves back the refs that it moved, even without `--git`.
    let is_restore = !spans.is_empty() && spans.iter().all(|span| history.timeline.spans[*span].role == Role::Restore);
    let mut planner = GitPlanner::new(history, root, options.scope.git || is_restore, files);
    for effect in history.git_effects(spans)? {
        if let Some(last_sound) = effect.transitions.iter().rfind(|transition| transition.before.is_sound) {
            planner.mend(&effect.dirs.own, &last_sound.before.own)?;
        }
        planner.go_further_back(&effect)?;
        planner.reverse(effect)?;
    }
    Ok(planner.finish())
}

/// Plans to make git what it was at a snapshot. Without `--git`, it only finds out what is missing.
pub fn plan_rewind(history: &History, root: &Path, row: usize, options: &Options, files: &mut Plan) -> Result<GitPlan> {
    let has_moved_refs = history.log.entries[row].restore.as_ref().is_some_and(|restore| !restore.moves.is_empty());
    let mut planner = GitPlanner::new(history, root, options.scope.git || has_moved_refs, files);
    let effects = if has_moved_refs { history.git_effects(&[row])? } else { history.git_since(row)? };
    for mut effect in effects {
        effect.forced = true;
        planner.mend(&effect.dirs.own, &effect.before().own)?;
        if planner.wanted {
            planner.reverse(effect)?;
        } else if effect.after().is_sound {
            let gone = effect.changed().into_iter().filter(|item| !effect.after().items.contains_key(item));
            planner.plan.missing.extend(gone.filter_map(describe::missed));
        }
    }
    planner.plan.missing.dedup();
    Ok(planner.finish())
}

struct GitPlanner<'a> {
    history: &'a History<'a>,
    root: &'a Path,
    /// Refs are to be moved. Otherwise the plan only says what could be done.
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

    fn finish(self) -> GitPlan {
        GitPlan { files: self.refill.into_pieces(), ..self.plan }
    }

    /// Fills a git directory again if it has lost `HEAD`, `objects` or `refs`. That needs no `--git`.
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

    /// Chooses the version of a deleted `.git` that comes back. That is its last one, which has the commits that the
    /// rows made before they deleted it. With `--git` it is the one from before the rows, unless others have worked in
    /// it too.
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
        let until_deletion = &effect.transitions[..=deletion];
        let nobody_else_worked = until_deletion.windows(2).all(|pair| pair[0].after.items == pair[1].before.items);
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

    /// Plans to reverse what was done to one repository.
    fn reverse(&mut self, effect: GitEffect) -> Result<()> {
        let Some(repository) = self.find_repository(&effect.dirs) else { return Ok(()) };
        let Some(mut reversal) = self.history.reversal(effect)? else { return Ok(()) };
        if reversal.created {
            self.keep_new_repository(&reversal.effect.dirs);
            return Ok(());
        }
        reversal.lost.retain(|path, node| !self.files.actions.contains_key(path) && self.refill.is_of_use(path, node));
        if self.wanted && !reversal.effect.forced {
            self.keep_changed_settings(&reversal);
        }
        if !reversal.has_work() {
            return Ok(());
        }
        let reader = self.history.reader;
        if reversal.effect.before().hash_kind(reader) != reversal.now.hash_kind(reader) {
            self.keep_for_other_hash(&reversal.effect.dirs);
            return Ok(());
        }
        self.add_reversal(repository, reversal)
    }

    /// The repository on the disk, if it is still where the snapshot had it.
    fn find_repository(&self, dirs: &GitDir) -> Option<Repository> {
        // This fails for a symlink in a nested repository's place, which may lead to any other repository.
        Dir::at_key(self.root, &dirs.work_tree).ok()?;
        let repository = Repository::at(&key::to_path(&dirs.work_tree, self.root))?;
        (key::of(&repository.own, self.root) == dirs.own).then_some(repository)
    }

    fn keep_new_repository(&mut self, dirs: &GitDir) {
        let dot_git = key::join(&dirs.work_tree, b".git");
        let weight = if self.wanted { Weight::Shortfall } else { Weight::Remark };
        self.files.keep(&dot_git, weight, "a new repository; oops deletes none");
        self.files.lost.insert(dot_git);
    }

    fn keep_changed_settings(&mut self, reversal: &Reversal) {
        for item in &reversal.kept {
            let path = key::join(&reversal.effect.dirs.common, item.name());
            self.files.keep(&path, Weight::Shortfall, "it has been changed again since");
        }
    }

    /// The objects of a SHA-1 repository are of no use in a SHA-256 one, and the other way round.
    fn keep_for_other_hash(&mut self, dirs: &GitDir) {
        let why = "the repository here now names objects in another way; move it away, and try again";
        self.files.keep(&dirs.own, if self.wanted { Weight::Retry } else { Weight::Remark }, why);
        self.plan.unfinished.push(dirs.own.clone());
    }

    /// Adds a reversal to the plan: to be carried out if it is wanted and meets no conflict, and otherwise to be shown.
    fn add_reversal(&mut self, repository: Repository, reversal: Reversal) -> Result<()> {
        let is_chosen = self.wanted && !reversal.has_conflict();
        if is_chosen {
            self.refill.add_for(&reversal)?;
        } else if self.wanted {
            self.files.keep(&reversal.effect.dirs.own, Weight::Conflict, describe::conflict(&reversal));
        }
        let since = self.history.log.entries[reversal.effect.transitions[0].from].time;
        let lines = describe::lines(&reversal, &Commits::open(&repository, &reversal.now, self.history.reader, since));
        self.plan.repositories.push(RepositoryPlan { repository, reversal, lines, is_chosen });
        Ok(())
    }
}
