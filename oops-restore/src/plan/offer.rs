//! Deciding about one path: whether it may be made what a snapshot says, and if not, why.

use std::rc::Rc;

use oops_common::{Result, name::Name, term};
use oops_store::{Body, Class, Node, Reason, database, state::Top};

use super::{
    model::{Basis, Weight},
    planner::Planner,
};

impl Planner<'_> {
    /// Decides whether a path that is `have` now becomes `want`, which it is in the snapshot `from`. That gives an
    /// action, a reason to keep the path, a request to save it first, or nothing.
    pub(super) fn offer(&mut self, path: &Name, have: Node, want: Node, from: &Rc<Top>, basis: Basis) -> Result<()> {
        // Such a directory was saved only because something in it was.
        let is_only_a_parent =
            want.folder().is_some_and(|folder| folder.partial) && (have.is_absent() || have.is_dir());
        if is_only_a_parent || have.matches(&want) || !self.select(path) {
            return Ok(());
        }
        let overwrites = basis != Basis::Local || self.is_insisted_on(path);
        match (have.body, want.body) {
            (Body::Absent, Body::Skipped(reason)) => self.report_loss(path, reason),
            (_, Body::Skipped(reason)) if have.is(Class::Source) && !reason.is_harmless() => {
                self.keep(path, Weight::Remark, format!("the snapshot does not have it ({reason})"));
            }
            (_, Body::Skipped(_)) => {}
            (Body::Skipped(reason), Body::Absent) if basis != Basis::Named => self.offer_unsaved(path, reason, from)?,
            (Body::Skipped(reason @ Reason::Worktree), _) if basis == Basis::Source => {
                self.keep(path, Weight::Shortfall, reason)
            }
            (Body::Skipped(reason), _) if overwrites || reason == Reason::NotLooked => self.need(path, reason, want)?,
            (Body::Skipped(_), _) => {}
            _ if have.is(Class::Git) || want.is(Class::Git) => self.offer_git(path, have, want, from)?,
            (Body::Absent, _) => self.act(path, have, want, from, basis),
            (_, Body::Absent) => self.offer_deletion(path, have, want, from, basis)?,
            _ if overwrites => self.act(path, have, want, from, basis),
            (Body::Dir(_), Body::Dir(_)) => {}
            _ => self.keep_changed_data(path),
        }
        Ok(())
    }

    /// Deals with a path that is there now and was not in the snapshot. Unless a call named it, only source is deleted.
    fn offer_deletion(&mut self, path: &Name, have: Node, want: Node, from: &Rc<Top>, basis: Basis) -> Result<()> {
        if basis == Basis::Named {
            self.act(path, have, want, from, basis);
            return Ok(());
        }
        if !have.is(Class::Source) || from.meta.imported {
            return Ok(());
        }
        if self.rules.is_source(self.reader, from, path, &have)? {
            self.act(path, have, want, from, Basis::Source);
        } else if !have.is_dir() {
            self.keep(path, Weight::Remark, "the snapshot's ignore rules covered it, so it may be data");
        }
        Ok(())
    }

    /// Deals with a new file that would be deleted, but that the look at the present could not save.
    fn offer_unsaved(&mut self, path: &Name, reason: Reason, from: &Rc<Top>) -> Result<()> {
        let is_mishap = matches!(reason, Reason::LowDisk | Reason::Unreadable | Reason::Unstable | Reason::TooLarge);
        if !is_mishap || from.meta.imported || !self.rules.is_source(self.reader, from, path, &Node::ABSENT)? {
            return Ok(());
        }
        if reason.yields_to_a_restore() {
            return self.need(path, reason, Node::ABSENT);
        }
        self.keep(path, Weight::Remark, format!("it is new, and cannot be saved first ({reason})"));
        Ok(())
    }

    /// Notes that a path is gone and cannot come back, because the snapshot skipped it for `reason`.
    pub(super) fn report_loss(&mut self, path: &Name, reason: Reason) {
        if reason != Reason::NotLooked {
            let by_choice = matches!(reason, Reason::Oopsignore | Reason::Forgotten);
            let weight = if reason.is_harmless() || by_choice { Weight::Remark } else { Weight::Shortfall };
            let why = match reason {
                // The snapshot before the call that deleted it has most likely saved it.
                Reason::Secret => {
                    "a secret that is gone, and not in this snapshot; `oops list -- PATH` looks for another".into()
                }
                _ => format!("gone, and it was not saved ({reason}), so it will not come back"),
            };
            self.keep(path, weight, why);
        }
    }

    /// Asks to have a path saved that the look at the present skipped: of a directory, only what would be written in
    /// it. If asking cannot help, or has not helped, the path is kept.
    pub(super) fn need(&mut self, path: &Name, reason: Reason, want: Node) -> Result<()> {
        if reason == Reason::Unstable && self.keep_if_open(&database::unit_of(path).into(), Basis::Named) {
            return Ok(());
        }
        let mut leaves = Vec::new();
        if want.is_dir() && !want.is(Class::Git) {
            self.reader.walk(path, &want, &mut |path, node| {
                let is_leaf = !node.is_dir() || node.is(Class::Git) || node.folder() == Some(Default::default());
                if is_leaf && node.reason().is_none() {
                    leaves.push(path.clone());
                }
                !is_leaf
            })?;
        }
        leaves.retain(|leaf| !self.doomed.contains(leaf));
        // If asking for its entries has not helped, the path is not a directory at present. Ask for the path itself.
        if leaves.is_empty() && !self.doomed.contains(path) {
            leaves.push(path.clone());
        }
        if reason.yields_to_a_restore() && !leaves.is_empty() {
            self.plan.needs.extend(leaves.iter().flat_map(|leaf| database::logs(leaf)));
            self.plan.needs.extend(leaves);
        } else {
            let way_out = match reason {
                Reason::Unreadable => format!("; run `chmod u+rwX {}`, and try again", term::quote(path)),
                Reason::TooLarge => "; move it away, and try again".into(),
                Reason::Unstable => "; stop what writes it, and try again".into(),
                _ => String::new(),
            };
            let weight = if way_out.is_empty() { Weight::Shortfall } else { Weight::Retry };
            self.keep(path, weight, format!("what is there now cannot be saved first ({reason}){way_out}"));
        }
        Ok(())
    }
}
