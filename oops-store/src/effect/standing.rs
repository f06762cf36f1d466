//! Which effects still stand: no revert has taken them back, and the files are not as they were anyway.

use std::collections::HashMap;

use oops_common::{Result, name::Name};

use super::{
    effects::{Effect, Effects},
    history::History,
    kind::Kind,
    reversal::Reversal,
};
use crate::{
    Class, Folder, Node, Reason, database, key,
    log::{Scope, TakenBack},
    merge::{self, Merged},
    timeline::{Role, Segment, change},
};

/// A [`Scope`]'s paths, ready to be asked about.
struct Selection<'a> {
    scope: &'a Scope,
    only: key::Set,
    except: key::Set,
}

impl Selection<'_> {
    fn of(scope: &Scope) -> Selection<'_> {
        Selection { scope, only: scope.only.iter().collect(), except: scope.except.iter().collect() }
    }

    fn has(&self, effect: &Effect) -> bool {
        let path = &effect.segment.path;
        let covers = |paths: &key::Set| paths.covers(path) || paths.covers(database::unit_of(path));
        let is_selected = (self.only.is_empty() || covers(&self.only)) && !covers(&self.except);
        is_selected && (self.scope.data || !effect.is_to_data())
    }
}

impl History<'_> {
    /// What the revert that begins at a position has taken back, if it got to its end.
    pub(super) fn taken_back_by(&self, at: usize) -> Option<TakenBack> {
        let post = self.timeline.spans[at].post?;
        self.log.details(post).taken_back.or_else(|| {
            // A log of format 1 has only the IDs of the spans, and whether refs were moved.
            let spans = self.log.entries[post].restore.as_ref()?.reverted.clone();
            let git = !self.log.entries[at].restore.as_ref()?.moves.is_empty();
            (!spans.is_empty()).then(|| TakenBack { spans, scope: Scope { git, ..Scope::default() } })
        })
    }

    /// The restores after a position that have not been taken back themselves.
    pub(super) fn restores_after(&self, at: usize) -> impl DoubleEndedIterator<Item = usize> {
        let stands = |at: &usize| self.timeline.spans[*at].role == Role::Restore && !self.timeline.is_reverted(*at);
        (at + 1..self.present()).filter(stands)
    }

    /// The scopes of the reverts that have taken a span back, and have not been redone.
    fn marks_on(&self, span: usize) -> &[Scope] {
        let marks = self.marks.get_or_init(|| {
            let mut marks: foldhash::HashMap<String, Vec<Scope>> = Default::default();
            for TakenBack { spans, scope } in self.restores_after(0).filter_map(|at| self.taken_back_by(at)) {
                for id in spans {
                    marks.entry(id).or_default().push(scope.clone());
                }
            }
            marks
        });
        marks.get(&self.log.entries[span].id).map_or(&[], Vec::as_slice)
    }

    /// What some spans did to paths, and no revert has taken back.
    pub fn unreverted(&self, spans: &[usize]) -> Result<Effects> {
        let marks: HashMap<usize, Vec<Selection>> =
            spans.iter().map(|at| (*at, self.marks_on(*at).iter().map(Selection::of).collect())).collect();
        Ok(self.effects(spans)?.keeping(|effect| !marks[&effect.span].iter().any(|mark| mark.has(effect))))
    }

    /// Those of some spans whose doings in git no revert has taken back.
    pub fn unreverted_in_git(&self, spans: &[usize]) -> Vec<usize> {
        spans.iter().copied().filter(|at| !self.marks_on(*at).iter().any(|scope| scope.git)).collect()
    }

    /// How to reverse what some spans did in each repository where it still stands.
    pub fn standing_in_git(&self, spans: &[usize]) -> Result<Vec<Reversal>> {
        let mut reversals = Vec::new();
        for effect in self.git_effects(spans)? {
            reversals.extend(self.reversal(effect)?.filter(|reversal| reversal.has_work() || reversal.created));
        }
        Ok(reversals)
    }

    /// Whether local data that some spans have damaged is still not as it was.
    pub fn has_standing_data(&self, spans: &[usize]) -> Result<bool> {
        Ok(self.first_standing(&self.unreverted(spans)?, &[Kind::Data])?.is_some())
    }

    /// Whether some spans have left a git directory that is no repository any more.
    pub(super) fn has_broken_git(&self, spans: &[usize]) -> Result<bool> {
        for effect in self.git_effects(spans)?.iter().filter(|effect| effect.before().is_sound) {
            if self.view(self.present(), &effect.dirs)?.is_some_and(|now| now.exists() && !now.is_sound) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The first path at which effects of some kinds still show.
    pub(super) fn first_standing(&self, effects: &Effects, kinds: &[Kind]) -> Result<Option<Name>> {
        let chains = effects.chains(kinds);
        let changed = effects.net(kinds);
        if changed.is_empty() {
            return Ok(None);
        }
        let present = self.top(self.present())?;
        let mut unseen = Vec::new();
        for delta in changed {
            let now = self.reader.lookup(&present, &delta.path)?;
            let was_saved = delta.before.is_saved() || delta.after.is_saved();
            match now.reason() {
                Some(Reason::Unstable) if delta.before.reason().is_none() => return Ok(Some(delta.path)),
                Some(reason) if reason == Reason::NotLooked || was_saved && reason.yields_to_a_restore() => {
                    unseen.push(delta.path);
                }
                _ if self.still_shows(&chains[&delta.path], now)? => return Ok(Some(delta.path)),
                _ if self.has_been_checkpointed(&chains[&delta.path])? => return Ok(Some(delta.path)),
                _ => {}
            }
        }
        if unseen.is_empty() {
            return Ok(None);
        }
        // The usual look at the present skips these, so look again with them named.
        let closer = self.reader.top((self.look)(&unseen)?)?;
        for path in unseen {
            if self.still_shows(&chains[&path], self.reader.lookup(&closer, &path)?)? {
                return Ok(Some(path));
            }
        }
        Ok(None)
    }

    /// Whether changes to a database's log, which does not hold them any more, have gone into the database.
    fn has_been_checkpointed(&self, chain: &[Segment]) -> Result<bool> {
        let Segment { path, from, .. } = &chain[0];
        let last = &chain[chain.len() - 1];
        let Some(db) = self.timeline.database_of(path, *from, last.to) else { return Ok(false) };
        if database::is_index(path) || last.after.size == 0 {
            return Ok(false);
        }
        Ok(!self.reader.is_same_database(db, [&*self.top(*from)?, &*self.top(self.present())?])?)
    }

    /// Whether taking a path's changes out of what is there `now` would make a difference, or meet a conflict.
    fn still_shows(&self, chain: &[Segment], now: Node) -> Result<bool> {
        let before = chain[0].before;
        let after = chain[chain.len() - 1].after;
        if before.reason().is_some() {
            return Ok(now.is_absent() || now.matches(&after));
        }
        if before.is(Class::Git) || after.is(Class::Git) {
            return Ok(now.is_absent() && before.is_saved());
        }
        if now.reason().is_some() {
            return Ok(true);
        }
        if change::is_outgrown(chain, now) {
            return Ok(false);
        }
        // A new directory goes only if nothing has been put in it.
        if before.is_absent() && now.is_dir() {
            return Ok(now.folder().is_some_and(|folder| folder == Folder::default()));
        }
        if !chain.iter().any(|segment| segment.exact) {
            return Ok(!now.matches(&before));
        }
        Ok(match merge::unwind(self.reader.objects, &mut HashMap::new(), now, chain)? {
            Merged::Clean(node) => !node.matches(&now),
            _ => true,
        })
    }
}
