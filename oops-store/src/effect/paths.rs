//! What a span did to paths, and which kind of effect each change is.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use oops_common::{Result, name::Name};

use super::{Effect, Effects, History, Kind};
use crate::{
    Class, Node, Reason, database, key,
    state::Delta,
    timeline::{NEIGHBOURS, Role, Segment, change},
};

/// The local data that changes around a span while no call runs.
#[derive(Default)]
struct Liveness {
    /// What is modified. A database stands for its logs.
    modified: HashSet<Name>,
    /// The directories from which files go missing.
    shrinking: HashSet<Name>,
}

fn is_inside_and_local(delta: &Delta) -> bool {
    let is_local = delta.before.is(Class::Local) || delta.after.is(Class::Local);
    is_local && !change::is_source(delta) && !key::is_outside(&delta.path)
}

/// Whether a difference is local data that was modified or made, or a new file that could not be saved.
fn is_data(delta: &Delta) -> bool {
    let unsaved = delta.after.reason().is_some_and(|reason| change::is_mishap(reason) || reason == Reason::Secret);
    if delta.before.is_absent() && (unsaved || delta.after.is(Class::Secret)) {
        return !key::is_outside(&delta.path);
    }
    is_inside_and_local(delta) && change::differs(delta) && !delta.after.is_absent()
}

/// Whether something that was not saved is gone, a file that was too large has been cut down, or a pruned version replaced.
fn is_loss(delta: &Delta) -> bool {
    match delta.before.reason() {
        None | Some(Reason::NotLooked) => false,
        Some(Reason::TooLarge) => delta.after.reason().is_none(),
        Some(_) if delta.before.is_pruned() => delta.after.is_pruned() || delta.after.reason().is_none(),
        Some(_) => delta.after.is_absent(),
    }
}

/// Whether so much has gone that no running program's routine writing explains it.
pub(super) fn is_gutted(bytes_before: u64, bytes_after: u64) -> bool {
    bytes_after.saturating_mul(2) < bytes_before
}

/// The kind of a change that [`is_data`]. `database` is the one that its path is a log of.
fn kind_of_data(segment: &Segment, database: Option<&[u8]>, liveness: &Liveness) -> Kind {
    let Segment { path, before, after, .. } = segment;
    let is_log = database.is_some();
    // Reading a database makes these.
    let is_scratch = is_log && after.is_saved() && (after.size == 0 || database::is_index(path));
    // The client notes there what the user has just allowed it to do.
    let is_the_clients = key::parts(path).any(|part| part == b".claude");
    if !is_log && before.is_absent() {
        Kind::New
    } else if !is_log && after.is_saved() && is_gutted(before.size, after.size) {
        Kind::Data
    } else if is_scratch || is_the_clients || liveness.modified.contains(database.unwrap_or(path)) {
        Kind::Live
    } else {
        Kind::Data
    }
}

impl History<'_> {
    /// What some spans did to paths.
    pub fn effects(&self, spans: &[usize]) -> Result<Effects> {
        let mut all = Vec::new();
        for &at in spans {
            all.extend_from_slice(&self.of_span(at)?);
        }
        // Whatever else becomes of data that these spans have made, it is still only new.
        let mut first_kinds: HashMap<Name, Kind> = HashMap::default();
        all.sort_by_key(|effect| effect.segment.from);
        for effect in all.iter_mut().filter(|effect| !effect.segment.exact) {
            if *first_kinds.entry(effect.segment.path.clone()).or_insert(effect.kind) == Kind::New {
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
            effects.extend(self.data(at)?.into_iter().map(|segment| effect(Kind::Data, segment)));
            self.sort_out_local_data(at, &mut effects)?;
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

    fn data(&self, at: usize) -> Result<Vec<Segment>> {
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
        let Some(own) = self.timeline.database_of(&delta.path, interval, interval + 1) else { return false };
        let has_lost = || -> Result<bool> {
            let [before, after] = [self.top(interval)?, self.top(interval + 1)?];
            let file = self.reader.lookup(&before, own)?;
            let is_untouched = file.is_saved() && file.matches(&self.reader.lookup(&after, own)?);
            Ok(is_untouched && !self.reader.is_same_database(own, [&before, &after])?)
        };
        has_lost().unwrap_or(false)
    }

    /// Whether a span changed a path that should have been held, and was not. `before` is what its snapshot says.
    pub fn had_no_copy(&self, at: usize, path: &Name, before: Node) -> bool {
        before.reason() == Some(Reason::Pruned) && self.log.details(at).held.contains(path)
    }

    /// What a call names outside the project is looked at only at its own two ends, so those are compared.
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
        losses.iter_mut().for_each(|loss| loss.exact = false);
        Ok(losses)
    }

    /// Tells the local data that a span's call has damaged from what comes and goes anyway.
    fn sort_out_local_data(&self, at: usize, effects: &mut [Effect]) -> Result<()> {
        let is_missing_data = |effect: &Effect| {
            effect.kind == Kind::File && !effect.segment.exact && effect.segment.before.is(Class::Local)
        };
        if !effects.iter().any(|effect| effect.kind == Kind::Data || is_missing_data(effect)) {
            return Ok(());
        }
        let liveness = self.liveness(at)?;
        for effect in effects.iter_mut() {
            let Segment { path, from, to, .. } = &effect.segment;
            if effect.kind == Kind::Data {
                let database = self.timeline.database_of(path, *from, *to);
                effect.kind = kind_of_data(&effect.segment, database, &liveness);
            } else if is_missing_data(effect)
                && key::split(path).is_some_and(|(dir, _)| liveness.shrinking.contains(dir))
            {
                effect.kind = Kind::Live;
            }
        }

        let after = self.top(self.timeline.spans[at].end)?;
        let mut emptied = std::collections::BTreeSet::new();
        for effect in effects.iter().filter(|effect| is_missing_data(effect)) {
            for dir in key::ancestors(&effect.segment.path) {
                let node = self.reader.lookup(&after, dir)?;
                if !node.is_absent() {
                    emptied.extend(node.is(Class::Local).then(|| Name::from(dir)));
                    break;
                }
            }
        }
        let mut replaced = Vec::new();
        if !emptied.is_empty() {
            let changed: HashSet<&Name> = effects.iter().map(|effect| &effect.segment.path).collect();
            for dir in emptied {
                if self.was_replaced(at, &dir, &changed)? {
                    replaced.push(dir);
                }
            }
        }
        let replaced: key::Set = replaced.iter().collect();
        for effect in effects.iter_mut().filter(|effect| effect.kind == Kind::Data || is_missing_data(effect)) {
            if replaced.covers(&effect.segment.path) {
                effect.kind = Kind::Replaced;
            }
        }
        Ok(())
    }

    /// Whether a span left none of a directory's files as it was, and put about as much that is new in their place.
    fn was_replaced(&self, at: usize, dir: &Name, changed: &HashSet<&Name>) -> Result<bool> {
        let files_at = |position: usize| -> Result<HashMap<Name, Node>> {
            let mut files = HashMap::default();
            self.reader.walk(dir, &self.reader.lookup(&*self.top(position)?, dir)?, &mut |path, node| {
                if node.is(Class::Local) && !node.is_dir() {
                    files.insert(path.clone(), *node);
                }
                true
            })?;
            Ok(files)
        };
        let before = files_at(at)?;
        let after = files_at(self.timeline.spans[at].end)?;
        let bytes = |files: &HashMap<Name, Node>| files.values().map(|node| node.size).sum();
        Ok(before.keys().all(|path| changed.contains(path))
            && after.keys().any(|path| !before.contains_key(path))
            && !is_gutted(bytes(&before), bytes(&after)))
    }

    fn liveness(&self, at: usize) -> Result<Liveness> {
        let timeline = &self.timeline;
        let end = timeline.spans[at].end;
        let mut liveness = Liveness::default();
        for interval in (at.saturating_sub(NEIGHBOURS)..at).chain((end..self.present()).take(NEIGHBOURS)) {
            if timeline.is_all_owned(interval) {
                continue;
            }
            for delta in timeline.diff(interval, interval + 1)?.iter() {
                if !is_inside_and_local(delta)
                    || !change::differs(delta)
                    || timeline.owners(interval, delta).next().is_some()
                {
                    continue;
                }
                let database = timeline.database_of(&delta.path, interval, interval + 1);
                if database.is_some() || delta.before.is_saved() && !delta.after.is_absent() {
                    liveness.modified.insert(database.unwrap_or(&delta.path).into());
                } else if delta.after.is_absent()
                    && let Some((dir, _)) = key::split(&delta.path)
                    && self.reader.lookup(&*self.top(interval + 1)?, dir)?.is(Class::Local)
                {
                    liveness.shrinking.insert(dir.into());
                }
            }
        }
        Ok(liveness)
    }
}
