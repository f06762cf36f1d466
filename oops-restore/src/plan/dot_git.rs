//! Bringing back a `.git` that is gone.

use std::rc::Rc;

use oops_common::{Result, name::Name};
use oops_store::{Class, Node, Reason, key, state::Top};

use super::{
    model::{Basis, Weight},
    planner::Planner,
};

impl Planner<'_> {
    /// Why a saved git directory would be no sound repository, if it would not.
    pub(super) fn gap_in_git(&self, path: &Name, want: Node) -> Result<Option<Reason>> {
        let mut gap = None;
        self.reader.walk(path, &want, &mut |path, node| {
            let partial = node.folder().is_some_and(|folder| folder.partial).then_some(Reason::GitBudget);
            // Without its large files, a repository is still sound.
            let is_annex = matches!(key::base(path), b"lfs" | b"annex");
            if gap.is_none() && !is_annex {
                gap = node.reason().or(partial).filter(|reason| !reason.is_harmless());
            }
            gap.is_none()
        })?;
        Ok(gap)
    }

    /// A `.git` comes back only where there is none, and is never deleted.
    pub(super) fn offer_git(&mut self, path: &Name, have: Node, want: Node, from: &Rc<Top>) -> Result<()> {
        if !have.is_absent() {
            if want.is_saved() && have.is_dir() != want.is_dir() {
                self.keep(path, Weight::Shortfall, "git state is never overwritten; move it away first");
            }
            return Ok(());
        }
        if let Some(reason) = self.gap_in_git(path, want)? {
            let why = format!(
                "only part of it was saved ({reason}); clone or fetch it again here, then add --git for the rest"
            );
            self.keep(path, Weight::Shortfall, why);
            return Ok(());
        }
        self.act(path, have, want, from, Basis::Named);
        self.plan.actions.entry(path.clone()).and_modify(|action| action.whole = true);

        // A submodule's or a worktree's `.git` is no use without what it points to.
        let pointed_to = from.meta.git_dirs.iter().filter(|dirs| key::join(&dirs.work_tree, b".git") == *path);
        for dir in pointed_to.flat_map(|dirs| [&dirs.common, &dirs.own]) {
            let have = self.have(dir)?;
            let want = self.reader.lookup(from, dir)?;
            let covered =
                key::ancestors(dir).any(|above| self.plan.actions.get(above).is_some_and(|action| action.whole));
            if covered || !want.is(Class::Git) || !want.is_dir() {
                continue;
            }
            match have.reason() {
                Some(reason) => self.need(dir, reason, want)?,
                None => self.offer_git(dir, have, want, from)?,
            }
        }
        Ok(())
    }
}
