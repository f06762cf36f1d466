//! What a span did to paths, and which kind of effect each change is.

use std::rc::Rc;

use foldhash::HashMap;
use oops_common::{Result, name::Name};

use super::{
    effects::{Effect, Effects},
    history::History,
    kind::Kind,
    local_data::is_inside_and_local,
};
use crate::{
    Class, Node, Reason, database, key,
    state::Delta,
    timeline::{Role, Segment, change},
};

/// Whether a difference is local data that was modified or made, or a new file that could not be saved.
fn is_data(delta: &Delta) -> bool {
    let unsaved = delta.after.reason().is_some_and(|reason| change::is_mishap(reason) || reason == Reason::Secret);
    if delta.before.is_absent() && (unsaved || delta.after.is(Class::Secret)) {
        return !key::is_outside(&delta.path);
    }
    is_inside_and_local(delta) && change::differs(delta) && !delta.after.is_absent()
}

/// Whether something that was not saved is gone, a file that was too large has been cut down, or a pruned version
/// replaced.
fn is_loss(delta: &Delta) -> bool {
    match delta.before.reason() {
        None | Some(Reason::NotLooked) => false,
        Some(Reason::TooLarge) => delta.after.reason().is_none(),
        Some(_) if delta.before.is_pruned() => delta.after.is_pruned() || delta.after.reason().is_none(),
        Some(_) => delta.after.is_absent(),
    }
}

impl History<'_> {
    /// What some spans did to paths.
    pub fn effects(&self, spans: &[usize]) -> Result<Effects> {
        let mut all = Vec::new();
        for &at in spans {
            all.extend_from_slice(&self.of_span(at)?);
        }
        // Data that one of these spans has made counts as new, also where a later one modifies or deletes it.
        let mut first_kinds: HashMap<Name, Kind> = HashMap::default();
        all.sort_by_key(|effect| effect.segment.from);
        for effect in all.iter_mut().filter(|effect| !effect.segment.exact) {
            let first_kind = *first_kinds.entry(effect.segment.path.clone()).or_insert(effect.kind);
            if first_kind == Kind::New {
                effect.kind = Kind::New;
            }
        }
        Ok(Effects(all))
    }

    fn of_span(&self, at: usize) -> Result<Rc<[Effect]>> {
        if let Some(known) = self.of_span.borrow().get(&at) {
            return Ok(Rc::clone(known));
        }
        let effect = |kind, segment| Effect { kind, span: at, segment };
        let segments = self.timeline.segments(&[at])?;
        let mut effects: Vec<Effect> = segments.into_iter().map(|segment| effect(Kind::File, segment)).collect();
        if self.timeline.spans[at].role != Role::Restore {
            effects.extend(self.data_changes(at)?.into_iter().map(|segment| effect(Kind::Data, segment)));
            self.classify_local_data(at, &mut effects)?;
            for effect in effects.iter_mut().filter(|effect| !effect.segment.after.is_absent()) {
                if self.is_others_writing(at, &effect.segment)? {
                    effect.kind = Kind::Live;
                }
            }
            effects.extend(self.effects_on_busy_files(at)?);
            for loss in self.losses(at)? {
                let is_harmless = loss.before.reason().is_some_and(Reason::is_harmless);
                effects.push(effect(if is_harmless { Kind::Regenerable } else { Kind::Loss }, loss));
            }
        }
        let effects: Rc<[Effect]> = effects.into();
        self.of_span.borrow_mut().insert(at, Rc::clone(&effects));
        Ok(effects)
    }

    /// The local data that a span modified or made, and that its call did not name.
    fn data_changes(&self, at: usize) -> Result<Vec<Segment>> {
        let timeline = &self.timeline;
        let mut data = Vec::new();
        for interval in at..timeline.spans[at].end {
            let is_its_own = |delta: &Delta| {
                let is_new_output = delta.before.is_absent() && delta.after.reason() == Some(Reason::Regenerable);
                (is_data(delta) || self.is_lost_log(interval, delta) || is_new_output && timeline.names(at, delta))
                    && !timeline.is_named_extra(at, delta)
                    && timeline.owns(at, interval, delta)
            };
            data.extend(timeline.collect(interval, interval + 1, false, is_its_own)?);
        }
        Ok(data)
    }

    /// Whether a database's log has gone, and its transactions with it. After a checkpoint they would be in the file.
    fn is_lost_log(&self, interval: usize, delta: &Delta) -> bool {
        let has_gone = is_inside_and_local(delta) && delta.before.size > 0 && delta.after.is_absent();
        if !has_gone || database::is_index(&delta.path) || !delta.before.is_saved() {
            return false;
        }
        let Some(db) = self.timeline.database_of(&delta.path, interval, interval + 1) else { return false };
        let has_lost = || -> Result<bool> {
            let before = self.top(interval)?;
            let after = self.top(interval + 1)?;
            let file = self.reader.lookup(&before, db)?;
            let is_untouched = file.is_saved() && file.matches(&self.reader.lookup(&after, db)?);
            Ok(is_untouched && !self.reader.is_same_database(db, [&before, &after])?)
        };
        has_lost().unwrap_or(false)
    }

    /// Whether a span changed a path that should have been held, and was not. `before` is what its snapshot says.
    pub fn had_no_copy(&self, at: usize, path: &Name, before: Node) -> bool {
        before.reason() == Some(Reason::Pruned) && self.log.details(at).held.contains(path)
    }

    /// What a span destroyed that had not been saved. This compares the span's two ends and not each interval, since a
    /// path outside the project is looked at only there.
    fn losses(&self, at: usize) -> Result<Vec<Segment>> {
        let timeline = &self.timeline;
        let end = timeline.spans[at].end;
        let is_its_own = |delta: &Delta| {
            let is_unheld_secret = delta.before.reason() == Some(Reason::Secret)
                && delta.after.reason() == Some(Reason::Secret)
                && self.log.details(at).holds_nothing;
            // A database in use removes its logs whenever it likes.
            let is_busy_log =
                delta.before.reason() == Some(Reason::Unstable) && timeline.database_of(&delta.path, at, end).is_some();
            let is_lost = is_loss(delta) && !is_busy_log
                || is_unheld_secret
                || delta.after.is_saved() && self.had_no_copy(at, &delta.path, delta.before);
            is_lost && (at..end).any(|interval| timeline.owns(at, interval, delta))
        };
        let mut losses = timeline.collect(at, end, false, is_its_own)?;
        for loss in &mut losses {
            loss.exact = false;
        }
        Ok(losses)
    }
}
