//! Files that a span's first snapshot lacks because a program keeps writing to them. The last sound copy stands in, so
//! that "not saved" does not pass for "did not change".

use oops_common::{Result, name::Name};

use super::{effects::Effect, history::History, kind::Kind, local_data::is_gutted};
use crate::{
    Body, Node, database,
    timeline::{self, Role, Segment},
};

impl History<'_> {
    /// What may have happened to such files during a span.
    pub(super) fn effects_on_busy_files(&self, at: usize) -> Result<Vec<Effect>> {
        let mut effects = Vec::new();
        if matches!(self.timeline.spans[at].role, Role::Call | Role::BlindTurn | Role::Commit) {
            for path in self.log.details(at).busy {
                effects.extend(self.effects_on_busy_file(at, &path)?);
            }
        }
        effects.retain(|effect| !effect.segment.before.matches(&effect.segment.after));
        Ok(effects)
    }

    /// Compares the last sound copy of a file before a span with the first one after it, and so for a database's logs.
    fn effects_on_busy_file(&self, at: usize, path: &Name) -> Result<Vec<Effect>> {
        let end = self.timeline.spans[at].end;
        let at_end = self.node_at(end, path)?;
        // That is a loss, and is found as one.
        if at_end.is_absent() {
            return Ok(Vec::new());
        }
        let effect = |kind, path: &Name, from, to| -> Result<Effect> {
            let before = self.node_at(from, path)?;
            let after = self.node_at(to, path)?;
            Ok(Effect {
                kind,
                span: at,
                segment: Segment { path: path.clone(), before, after, from, to, exact: false },
            })
        };
        let is_named = self.timeline.named(at).covers(path);
        let Some(from) = self.last_saved(path, at)? else {
            return Ok(if is_named { vec![effect(Kind::Loss, path, at, end)?] } else { Vec::new() });
        };
        let to = self.next_to_know(end, path)?.unwrap_or(end);
        let is_damaged = is_named || self.is_cut_down(&self.node_at(from, path)?, &at_end)?;
        let kind = if is_damaged { Kind::Data } else { Kind::Live };
        let mut effects = vec![effect(kind, path, from, to)?];
        for log in database::logs(path) {
            if self.timeline.database_of(&log, from, to).is_some() {
                effects.push(effect(kind, &log, from, to)?);
            }
        }
        Ok(effects)
    }

    /// The first position from `at` on that has not skipped a path.
    fn next_to_know(&self, at: usize, path: &Name) -> Result<Option<usize>> {
        for later in [at].into_iter().chain(timeline::after(&self.log.entries, at)) {
            if self.node_at(later, path)?.reason().is_none() {
                return Ok(Some(later));
            }
        }
        Ok(None)
    }

    fn node_at(&self, at: usize, path: &Name) -> Result<Node> {
        self.reader.lookup(&*self.top(at)?, path)
    }

    /// Whether a change is that of a file which was still being written when its call had returned.
    pub(super) fn is_others_writing(&self, at: usize, segment: &Segment) -> Result<bool> {
        let then = self.node_at(segment.to, &segment.path)?;
        Ok(then.reason() == Some(crate::Reason::Unstable)
            && !self.timeline.named(at).covers(&segment.path)
            && !self.is_cut_down(&segment.before, &segment.after)?)
    }

    fn is_cut_down(&self, before: &Node, after: &Node) -> Result<bool> {
        let (Body::File(before), Body::File(after)) = (before.body, after.body) else { return Ok(false) };
        Ok(is_gutted(self.reader.objects.size(before)?, self.reader.objects.size(after)?))
    }
}
