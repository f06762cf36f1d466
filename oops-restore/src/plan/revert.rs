//! Taking back what some spans changed, and keeping all that has happened since.

use std::rc::Rc;

use oops_common::{Result, name::Name};
use oops_store::{
    Class, Node,
    state::Top,
    timeline::{self, Role, Segment, Timeline, change},
};

use super::{
    Basis, OnConflict, Plan, Planner, Weight,
    merge::{self, Merged},
};

/// Plans to take back the changes of `parts`, which are in the order of the log.
pub fn plan(mut planner: Planner, timeline: &Timeline, parts: &[usize]) -> Result<Plan> {
    let reader = planner.reader;
    let top_at = |at| reader.top(timeline::state_at(timeline.entries, at).unwrap_or_default());
    let by_restore = parts.iter().all(|part| timeline.spans[*part].role == Role::Restore);
    let chains = change::chains(timeline.segments(parts)?);
    for (path, chain) in chains.iter().filter(|(path, _)| planner.is_selected(path)).collect::<Vec<_>>() {
        let is_source = chain.iter().any(|segment| segment.before.is(Class::Source) || segment.after.is(Class::Source));
        let basis = match chain.iter().any(|segment| segment.exact) {
            true if is_source && !by_restore && !is_named(timeline, parts, path) => Basis::Source,
            true => Basis::Named,
            false => Basis::Local,
        };
        planner.unwind(path, chain, &top_at(chain[0].from)?, basis)?;
    }

    // Modified local data is no change, but the user should hear that it stays, and how to have it back.
    for (path, chain) in change::chains(timeline.touched(parts)?).iter().filter(|(path, _)| !chains.contains_key(*path))
    {
        planner.offer(path, planner.have(path)?, chain[0].before, &top_at(chain[0].from)?, Basis::Local)?;
    }
    for loss in timeline.losses(parts)?.iter().filter(|loss| !chains.contains_key(&loss.path)) {
        if planner.have(&loss.path)?.reason().is_none_or(|reason| reason == oops_store::Reason::NotLooked)
            && !planner.have(&loss.path)?.is_saved()
        {
            planner.offer(&loss.path, Node::ABSENT, loss.before, &top_at(loss.from)?, Basis::Local)?;
        }
    }
    if let Some(first) = parts.first() {
        planner.plan.root_mode = top_at(*first)?.node(b"").mode;
    }
    planner.settle(Weight::Conflict)
}

/// Whether a call named this very path.
fn is_named(timeline: &Timeline, parts: &[usize], path: &Name) -> bool {
    parts.iter().any(|part| timeline.entries[*part].named.contains(path))
}

impl Planner<'_> {
    /// Takes one path's changes out of it, newest first.
    fn unwind(&mut self, path: &Name, chain: &[Segment], from: &Rc<Top>, basis: Basis) -> Result<()> {
        let (have, original) = (self.have(path)?, chain[0].before);
        if have.reason().is_some() || basis == Basis::Local || original.is(Class::Git) {
            if original.is(Class::Git) && have.is(Class::Git) && have != original {
                self.keep(path, Weight::Remark, "there is a repository here again");
            }
            return self.offer(path, have, original, from, basis);
        }
        let (mut want, mut marked) = (have, false);
        for segment in chain.iter().rev() {
            want =
                match merge::take_back(self.reader.objects, &mut self.plan.blobs, want, segment.before, segment.after)?
                {
                    Merged::Clean(node) => node,
                    Merged::Marked(node) if self.options.on_conflict == OnConflict::Markers => {
                        marked = true;
                        node
                    }
                    outcome => {
                        self.keep(
                            path,
                            Weight::Conflict,
                            if let Merged::Conflict(why) = outcome { why } else { merge::SAME_LINES },
                        );
                        return Ok(());
                    }
                };
        }
        self.offer(path, have, want, from, basis)?;
        if let Some(action) = self.plan.actions.get_mut(path) {
            (action.merged, action.conflict) = (!want.matches(&original), marked);
        }
        Ok(())
    }
}
