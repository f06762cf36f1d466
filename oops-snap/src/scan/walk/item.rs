//! One entry of a directory: its stamp, its class, and for a file whether it must be read.

use std::sync::PoisonError;

use oops_store::{
    Body, Class, Reason,
    classes::{self, Verdict, Zone},
    key,
    sys::{Dir, Kind, Stat},
};

use super::{place::Place, walker::Walker};
use crate::{
    policy::{self, Decision, Marker, Naming, Sort},
    scan::{cache::Item, options::Sweep, todo::Todo},
};

impl Walker<'_> {
    /// Looks at the entry that an item is named after.
    pub(super) fn stat(&self, place: &Place, dir: &Dir, item: &mut Item, old: Option<&Item>) -> std::io::Result<Stat> {
        let (stat, links) = dir.stat_with_links(&item.name)?;
        item.stamp = stat.stamp;
        item.trusted = self.clock.trusts(&stat);
        if place.is_watchable() {
            let is_linked = links > 1 && stat.stamp.kind != Kind::Dir;
            item.is_shared = is_linked || self.stamping_device != Some(stat.device);
            let was_known = old.is_some_and(|old| old.stamp.inode == stat.stamp.inode);
            if is_linked && !was_known {
                self.watched.note_new_link();
            }
        }
        Ok(stat)
    }

    /// Gives an item its verdict. `old` is the same name, judged by the same rules.
    pub(super) fn judge(&self, place: &Place, item: &mut Item, old: Option<&Item>) {
        // What is inside a directory can be the reason to leave it out.
        let still_holds = |old: &&Item| {
            let is_lasting = old.verdict.class.is_ok() && !may_be_marked(old);
            old.stamp.kind == item.stamp.kind && (is_lasting || old.trusted && old.stamp == item.stamp)
        };
        if !self.options.rehash
            && let Some(old) = old.filter(still_holds)
        {
            item.verdict = old.verdict;
            item.asked_index = old.asked_index;
            return;
        }
        let key = key::join(&place.key, &item.name);
        // Git's index is read only for a verdict that depends on it.
        let tracked = || {
            item.asked_index = true;
            place.tracks(&key)
        };
        item.verdict = classes::classify(place.zone, &place.rules, &key, item.stamp.kind, tracked);
        let has = |marker: &[u8]| key::to_path(&key::join(&key, marker), self.root).is_file();
        let is_beside_marker =
            item.verdict.class == Ok(Class::Local) && place.marker.is_some_and(|marker| marker.covers(&item.name));
        if is_beside_marker || may_be_marked(item) && Marker::find(has).is_some() {
            let class =
                if item.verdict.class == Ok(Class::Source) { Ok(Class::Source) } else { Err(Reason::Regenerable) };
            item.verdict = Verdict { class, zone: Zone::Regenerable };
        }
    }

    /// Decides about anything but a directory.
    pub(super) fn plan_file(&self, place: &Place, item: &mut Item, old: Option<&Item>) -> Todo {
        let options = self.options;
        let settings = options.settings;
        let marked = place.marks.and_then(|marks| marks.below.get(&item.name)).map(|marks| marks.naming);
        let mut naming = place.naming.max(marked.unwrap_or_default());
        let sort = place.sort_of(item);
        if sort == Sort::Secret && !key::is_outside(&place.key) {
            self.secrets.lock().unwrap_or_else(PoisonError::into_inner).push(key::join(&place.key, &item.name));
            let within_reach = if item.verdict.zone == Zone::Ignored { Sweep::Everything } else { Sweep::Unignored };
            if options.sweep >= within_reach {
                naming = naming.max(Naming::Named);
            }
        }
        let decision = policy::decide(sort, naming, settings.secrets);
        let class = match decision {
            Decision::Save(class) => Ok(class),
            Decision::SaveIfSmall => Ok(Class::Local),
            Decision::Hold(_) => Err(Reason::Secret),
            Decision::LeaveOut(reason) => Err(reason),
        };
        // The budget for guesses is for files that come with a named directory, not for one that is named itself.
        let is_guess = decision == Decision::SaveIfSmall && marked != Some(Naming::Named);
        match class {
            Ok(class) if class != Class::Git && !is_guess && item.stamp.size > settings.max_file => {
                item.body = Body::Skipped(Reason::TooLarge);
                return Todo::Nothing;
            }
            Ok(class) => item.class = class,
            Err(reason) => {
                item.body = Body::Skipped(reason);
                return Todo::Nothing;
            }
        }
        item.memo = old.filter(|old| old.stamp.kind == Kind::File).map_or(0, |old| old.memo);
        let is_unchanged = |old: &&Item| {
            if place.part.is_immutable(&item.name) {
                old.stamp.size == item.stamp.size && old.stamp.kind == item.stamp.kind
            } else {
                old.trusted && old.stamp == item.stamp
            }
        };
        let known_body = if options.rehash { None } else { old.filter(is_unchanged).map(|old| old.body) };
        match known_body {
            Some(body @ (Body::File(_) | Body::Link(_))) => {
                item.body = body;
                if item.class == Class::Local {
                    Todo::File { naming, is_guess, needs_reading: false }
                } else {
                    Todo::Nothing
                }
            }
            Some(body @ Body::Skipped(Reason::Deadline)) if options.leave_backlog && naming == Naming::Unnamed => {
                item.body = body;
                Todo::Nothing
            }
            _ => Todo::File { naming, is_guess, needs_reading: true },
        }
    }
}

/// Whether an item is a directory that a marker in it would make a tool's own. No marker hides what git does not ignore.
fn may_be_marked(item: &Item) -> bool {
    item.stamp.kind == Kind::Dir
        && item.verdict.class.is_ok()
        && (matches!(item.verdict.zone, Zone::Ignored | Zone::Outside | Zone::Agent | Zone::Regenerable))
}
