//! Files that a span's first snapshot lacks because a program keeps writing to them. The last sound copy stands in, so
//! that "not saved" does not pass for "did not change".

use oops_common::{Result, name::Name};

use super::{Effect, History, Kind, paths::is_gutted};
use crate::{
    Body, Node, database,
    timeline::{self, Role, Segment},
};

impl History<'_> {
    /// What may have happened to such files during a span.
    pub(super) fn effects_on_busy_files(&self, at: usize) -> Result<Vec<Effect>> {
        let span = &self.timeline.spans[at];
        let mut effects = Vec::new();
        if !matches!(span.role, Role::Call | Role::BlindTurn | Role::Commit) {
            return Ok(effects);
        }
        for path in self.log.details(at).busy {
            let node_at = |position: usize, path: &Name| self.reader.lookup(&*self.top(position)?, path);
            let at_end = node_at(span.end, &path)?;
            // That is a loss, and is found as one.
            if at_end.is_absent() {
                continue;
            }
            let is_named = self.timeline.named(at).covers(&path);
            let mut add = |kind, from, to, path: &Name| {
                let segment = Segment {
                    path: path.clone(),
                    before: node_at(from, path)?,
                    after: node_at(to, path)?,
                    from,
                    to,
                    exact: false,
                };
                if !segment.before.matches(&segment.after) {
                    effects.push(Effect { kind, span: at, segment });
                }
                Ok::<_, oops_common::Error>(())
            };
            let Some(from) = self.last_saved(&path, at)? else {
                if is_named {
                    add(Kind::Loss, at, span.end, &path)?;
                }
                continue;
            };
            let mut to = span.end;
            for later in [span.end].into_iter().chain(timeline::after(&self.log.entries, span.end)) {
                if node_at(later, &path)?.reason().is_none() {
                    to = later;
                    break;
                }
            }
            let is_damaged = is_named || self.is_cut_down(&node_at(from, &path)?, &at_end)?;
            let kind = if is_damaged { Kind::Data } else { Kind::Live };
            for member in [path.clone()].into_iter().chain(database::logs(&path)) {
                if member == path || self.timeline.database_of(&member, from, to).is_some() {
                    add(kind, from, to, &member)?;
                }
            }
        }
        Ok(effects)
    }

    /// Whether a change is that of a file which was still being written when its call had returned.
    pub(super) fn is_others_writing(&self, at: usize, segment: &Segment) -> Result<bool> {
        let then = self.reader.lookup(&*self.top(segment.to)?, &segment.path)?;
        Ok(then.reason() == Some(crate::Reason::Unstable)
            && !self.timeline.named(at).covers(&segment.path)
            && !self.is_cut_down(&segment.before, &segment.after)?)
    }

    fn is_cut_down(&self, before: &Node, after: &Node) -> Result<bool> {
        let (Body::File(before), Body::File(after)) = (before.body, after.body) else { return Ok(false) };
        Ok(is_gutted(self.reader.objects.size(before)?, self.reader.objects.size(after)?))
    }
}
