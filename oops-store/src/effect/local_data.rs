//! Telling the local data that a call has damaged from what is new, replaced, or written by a running program.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use oops_common::{Result, name::Name};

use super::{effects::Effect, history::History, kind::Kind};
use crate::{
    Class, Node, database, key,
    state::Delta,
    timeline::{NEIGHBOURS, Segment, change},
};

/// The local data that changes around a span while no call runs.
#[derive(Default)]
struct Liveness {
    /// What is modified. A database stands for its logs.
    modified: HashSet<Name>,
    /// The directories from which files go missing.
    shrinking: HashSet<Name>,
}

/// Whether a difference is to local data inside the project.
pub(super) fn is_inside_and_local(delta: &Delta) -> bool {
    let is_local = delta.before.is(Class::Local) || delta.after.is(Class::Local);
    is_local && !change::is_source(delta) && !key::is_outside(&delta.path)
}

/// Whether so much has gone that no running program's routine writing explains it.
pub(super) fn is_gutted(bytes_before: u64, bytes_after: u64) -> bool {
    bytes_after.saturating_mul(2) < bytes_before
}

/// The kind of a change that modified or made local data. `database` is the one that its path is a log of.
fn kind_of_data(segment: &Segment, database: Option<&[u8]>, liveness: &Liveness) -> Kind {
    let Segment { path, before, after, .. } = segment;
    let is_log = database.is_some();
    // Reading a database makes these.
    let is_scratch = is_log && after.is_saved() && (after.size == 0 || database::is_index(path));
    // Claude Code writes there itself whenever the user allows a call.
    let is_agent_setting = key::parts(path).any(|part| part == b".claude");
    if !is_log && before.is_absent() {
        Kind::New
    } else if !is_log && after.is_saved() && is_gutted(before.size, after.size) {
        Kind::Data
    } else if is_scratch || is_agent_setting || liveness.modified.contains(database.unwrap_or(path)) {
        Kind::Live
    } else {
        Kind::Data
    }
}

/// Whether an effect is the deletion of local data that the call did not name.
fn is_missing_data(effect: &Effect) -> bool {
    effect.kind == Kind::File && !effect.segment.exact && effect.segment.before.is(Class::Local)
}

impl History<'_> {
    /// Gives a span's effects on local data their final kinds. Until then, all that was modified or made is
    /// [`Kind::Data`].
    pub(super) fn classify_local_data(&self, at: usize, effects: &mut [Effect]) -> Result<()> {
        let is_damage = |effect: &Effect| effect.kind == Kind::Data || is_missing_data(effect);
        if !effects.iter().any(is_damage) {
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
        let replaced = self.replaced_dirs(at, effects)?;
        for effect in effects {
            if is_damage(effect) && replaced.covers(&effect.segment.path) {
                effect.kind = Kind::Replaced;
            }
        }
        Ok(())
    }

    /// The ignored directories whose files a span has replaced with new ones.
    fn replaced_dirs(&self, at: usize, effects: &[Effect]) -> Result<key::Set> {
        let after = self.top(self.timeline.spans[at].end)?;
        // For each missing path, the nearest directory above it that is still there.
        let mut candidates = BTreeSet::new();
        for effect in effects.iter().filter(|effect| is_missing_data(effect)) {
            for dir in key::ancestors(&effect.segment.path) {
                let node = self.reader.lookup(&after, dir)?;
                if node.is_absent() {
                    continue;
                }
                if node.is(Class::Local) {
                    candidates.insert(Name::from(dir));
                }
                break;
            }
        }
        if candidates.is_empty() {
            return Ok(key::Set::default());
        }
        let changed: HashSet<&Name> = effects.iter().map(|effect| &effect.segment.path).collect();
        let mut replaced = Vec::new();
        for dir in candidates {
            if self.was_replaced(at, &dir, &changed)? {
                replaced.push(dir);
            }
        }
        Ok(replaced.iter().collect())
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

    /// Looks at the snapshots before and after a span for local data that changed while no call ran.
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
