//! Moving back what a row has moved and no snapshot has saved, such as the `node_modules` in a renamed directory.

use oops_common::Result;
use oops_store::{Reason, effect::Moved, key};

use super::{model::MoveBack, planner::Planner};

impl Planner<'_> {
    /// Plans to reverse a move, if the thing is still where it was put and its old place is free.
    pub(super) fn move_back(&mut self, moved: &Moved) -> Result<()> {
        if !self.select(&moved.from) || self.except.covers(&moved.to) {
            return Ok(());
        }
        let there = self.have(&moved.to)?;
        let old_place = self.have(&moved.from)?;
        for (path, node) in [(&moved.to, there), (&moved.from, old_place)] {
            if node.reason() == Some(Reason::NotLooked) {
                self.plan.needs.insert(path.clone());
            }
        }
        let actions = &self.plan.actions;
        let is_free = old_place.is_absent() && !actions.contains_key(&moved.from) && !actions.contains_key(&moved.to);
        let parent = key::split(&moved.from).map_or(&[][..], |(dir, _)| dir);
        let has_parent = actions.get(parent).map_or(self.have(parent)?, |action| action.want).is_dir();
        let is_in_the_way =
            key::ancestors(&moved.to).any(|dir| actions.get(dir).is_some_and(|action| action.want.blob().is_some()));
        if is_free && has_parent && !there.is_absent() && !is_in_the_way {
            self.plan.moves.insert(moved.from.clone(), MoveBack { from: moved.to.clone(), node: there });
        }
        Ok(())
    }
}
