//! The walk's recursion: lists a directory, compares it with its record in the stat cache, and goes on below it.

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Instant,
};

use oops_common::name::Name;
use oops_store::{
    Body, Folder, Reason,
    classes::{Verdict, Zone},
    key,
    sys::{self, Dir, Kind, Stamp, Stat},
};

use super::{
    place::{CROWD_MEMORY, Place},
    walker::Walker,
};
use crate::{
    scan::{
        cache::{Item, Record},
        fingerprint::fingerprint,
        git_state::{self, Part},
        todo::{OldDir, Todo, Visit, Walked},
        watched,
    },
    workers,
};

/// A walk that stats so many entries is worth more threads.
const MANY_ENTRIES: usize = 200;

/// From this depth on, the walk needs the workers' large stacks.
const DEEP: usize = 16;

/// A directory's entries as the last scan saw them, and how far that can be relied on.
struct Baseline<'o> {
    items: &'o [Item],
    has_same_rules: bool,
    has_same_index: bool,
    /// The watcher says that no entry has changed, and this scan takes its word.
    is_vouched_for: bool,
}

impl Baseline<'_> {
    /// Whether all that an old item's verdict was drawn from is the same.
    fn has_same_grounds(&self, old: &Item) -> bool {
        self.has_same_rules && (!old.asked_index || self.has_same_index)
    }
}

/// A directory's entries as they are now.
struct Listing<'o> {
    items: Vec<Item>,
    /// What each of the items needs.
    todo: Vec<Todo>,
    subdirs: Vec<Subdir<'o>>,
}

/// A subdirectory that is still to be walked.
struct Subdir<'o> {
    /// Its position among the items.
    at: usize,
    part: Part,
    stat: Stat,
    old: Option<&'o Item>,
}

impl<'a> Walker<'a> {
    /// Walks the project's root or `/`. `old` is that directory as the last scan saw it.
    pub(super) fn walk_top(&self, place: Place<'a>, dir: Dir, old: Option<&Item>) -> Result<Walked, Reason> {
        let stat = dir.own_stat().map_err(|_| Reason::Unreadable)?;
        let mut item = Item::new(Name::default(), Stamp { kind: Kind::Dir, mode: stat.stamp.mode, ..Stamp::default() });
        let todo = self.visit(place, Arc::new(dir), &stat, &mut item, old)?;
        Ok(Walked { item, todo })
    }

    /// Looks into the directory that `item` stands for, and fills the item in if nothing has changed.
    fn visit(
        &self,
        mut place: Place<'a>,
        dir: Arc<Dir>,
        stat: &Stat,
        item: &mut Item,
        old: Option<&Item>,
    ) -> Result<Todo, Reason> {
        let old = old.filter(|old| matches!(old.body, Body::Dir(_)));
        let old_record = old.and_then(|old| self.cache.load(old.below));
        let context = self.context(&place);
        let listed = (!place.only_marked && self.vouches_for_names(stat)).then_some(stat.stamp);
        let with_same_names = old_record.as_ref().filter(|old| listed.is_some() && old.listed == listed);
        let names = self.names(&place, &dir, with_same_names)?;
        if !place.only_marked && place.zone != Zone::Git {
            self.enter(&mut place, &dir, &names)?;
        }

        let rules = fingerprint((place.rules_fingerprint, place.zone, place.marker));
        let index = place.index_fingerprint();
        let is_watchable = place.is_watchable() && self.stamping_device == Some(stat.device);
        if is_watchable {
            self.watchable_entries.fetch_add(names.len(), Relaxed);
        }
        let quiet_record =
            old_record.as_ref().filter(|old| is_watchable && old.listed.is_some() && self.watched.is_quiet(&place.key));
        let baseline = Baseline {
            items: old_record.as_ref().map_or(&[], |old| &old.items),
            has_same_rules: old_record.as_ref().is_some_and(|old| old.rules == rules),
            has_same_index: old_record.as_ref().is_some_and(|old| old.index == index),
            is_vouched_for: self.watched.is_trusted()
                && !place.is_asked_for()
                && quiet_record.is_some_and(|old| old.listed == listed),
        };
        let to_stat = if baseline.is_vouched_for { 0 } else { names.len() };
        if self.entries_to_stat.fetch_add(to_stat, Relaxed) + to_stat >= MANY_ENTRIES || place.depth >= DEEP {
            workers::start();
        }
        let mut listing = self.look_at_entries(&place, &dir, stat, names, &baseline);
        if !place.only_marked
            && !baseline.is_vouched_for
            && let Some(old) = quiet_record
        {
            self.watched.check(&place.key, old, &listing.items);
        }
        // Git's bulk is fitted into its budget after every walk, whether or not it has changed.
        let has_bulk = listing.subdirs.iter().any(|subdir| subdir.part.is_bulk());
        self.walk_subdirs(&place, &dir, &mut listing);

        let Listing { items, todo, .. } = listing;
        if place.zone == Zone::Git {
            item.weight = items.iter().map(weight).sum();
        }
        let index = if items.iter().any(|item| item.asked_index) { index } else { 0 };
        let record = Record { listed, rules, index, items };
        if !has_bulk
            && !self.cache.rewrite
            && has_nothing_to_finish(&record.items, &todo)
            && let Some(old) = old
            && old_record.as_ref() == Some(&record)
            && old.node().folder().is_some_and(|folder| folder.partial == place.only_marked)
        {
            item.body = old.body;
            item.below = old.below;
            item.settled = watched::settle(&record, context);
            return Ok(Todo::Nothing);
        }
        let old = old.zip(old_record).map(|(item, record)| OldDir { item: item.clone(), record });
        let visit =
            Visit { key: place.key, record, todo, partial: place.only_marked, index: place.index, old, context };
        Ok(Todo::Finish(Box::new(visit)))
    }

    /// Stats and classifies the entries of a directory, whose own stat is `dir_stat`.
    fn look_at_entries<'o>(
        &self,
        place: &Place,
        dir: &Dir,
        dir_stat: &Stat,
        names: Vec<Name>,
        baseline: &Baseline<'o>,
    ) -> Listing<'o> {
        let is_git_dir = place.zone == Zone::Git && names.binary_search_by(|name| name[..].cmp(b"HEAD")).is_ok();
        let mut olds = baseline.items.iter().peekable();
        let mut items = Vec::with_capacity(names.len());
        let mut todo = Vec::with_capacity(names.len());
        let mut subdirs = Vec::new();
        for name in names {
            // Both lists are sorted, so this passes over the entries that have gone.
            while olds.next_if(|old| old.name < name).is_some() {}
            let old = olds.next_if(|old| old.name == name);
            let mut item = Item::new(name, Stamp::default());
            let mut work = Todo::Nothing;
            let found = match old {
                Some(old) if baseline.is_vouched_for && self.has_kept_its_stamp(place, old) => {
                    item.stamp = old.stamp;
                    item.trusted = true;
                    Ok(Stat { stamp: old.stamp, ..*dir_stat })
                }
                _ => self.stat(place, dir, &mut item, old),
            };
            match found {
                Err(error) if sys::is_missing(&error) => {}
                Err(_) => item.body = Body::Skipped(Reason::Unreadable),
                Ok(stat) => {
                    self.judge(place, &mut item, old.filter(|old| baseline.has_same_grounds(old)));
                    if stat.stamp.kind == Kind::Dir {
                        let part = if is_git_dir {
                            place.part.below_git_dir(&item.name)
                        } else {
                            place.part.below(&item.name)
                        };
                        subdirs.push(Subdir { at: items.len(), part, stat, old });
                    } else {
                        work = self.plan_file(place, &mut item, old);
                    }
                }
            }
            items.push(item);
            todo.push(work);
        }
        Listing { items, todo, subdirs }
    }

    /// Whether the watcher's word stands in for a stat of an entry, in a directory that it vouches for.
    fn has_kept_its_stamp(&self, place: &Place, old: &Item) -> bool {
        if old.settled.is_none() {
            return watched::is_announced(old);
        }
        // A subdirectory's stamp also changes with its own entries, which its own watch announces.
        old.trusted && !old.is_shared && self.watched.is_quiet(&key::join(&place.key, &old.name))
    }

    /// Walks a listing's subdirectories, and fills in their items.
    fn walk_subdirs(&self, place: &Place<'a>, dir: &Dir, listing: &mut Listing) {
        // Refs are seen before objects, so that what a ref points to is there.
        let (bulk, others): (Vec<_>, Vec<_>) = listing.subdirs.drain(..).partition(|subdir| subdir.part.is_bulk());
        for group in [others, bulk] {
            let walk = |subdir: Subdir| {
                let mut item = listing.items[subdir.at].clone();
                let todo = self.subdir(place, subdir.part, dir, &subdir.stat, &mut item, subdir.old);
                (subdir.at, Walked { item, todo })
            };
            for (at, walked) in workers::map(group, walk) {
                listing.items[at] = walked.item;
                listing.todo[at] = walked.todo;
            }
        }
    }

    /// The fingerprint of the rules and settings that a directory inherits, or `None` if no scan may ever pass it over.
    /// Beside these, its tree depends only on its entries and on git's index.
    fn context(&self, place: &Place) -> Option<u64> {
        let settings = self.options.settings;
        let handed_down = (place.rules_fingerprint, place.zone, place.generated, place.index.is_some());
        let can_settle = place.is_watchable() && !place.only_marked && place.crowd.is_none();
        can_settle.then(|| fingerprint((handed_down, settings.max_file, settings.secrets as u8)))
    }

    /// Whether a directory, with all below it, is sure to come out as it did last time.
    fn is_as_it_was(&self, place: &Place, item: &Item, old: &Item) -> bool {
        let Some(settled) = old.settled else { return false };
        self.watched.vouches_for_all_in(&place.key)
            && !self.cache.rewrite
            && !place.is_asked_for()
            && !item.is_shared
            && old.stamp == item.stamp
            && self.context(place) == Some(settled.context)
            && (settled.index == 0 || settled.index == place.index_fingerprint())
    }

    /// Whether a directory is sure to have the same names for as long as it has this stamp.
    fn vouches_for_names(&self, stat: &Stat) -> bool {
        self.stamping_device == Some(stat.device) && self.clock.trusts(stat) && !self.options.rehash
    }

    /// The names to look at, sorted. `unchanged` is a record that still has the right ones.
    fn names(&self, place: &Place, dir: &Dir, unchanged: Option<&Record>) -> Result<Vec<Name>, Reason> {
        if place.only_marked {
            return Ok(place.marks.iter().flat_map(|marks| marks.below.keys().cloned()).collect());
        }
        let names: Vec<Name> = match unchanged {
            Some(record) => record.items.iter().map(|item| item.name.clone()).collect(),
            None => {
                let most = place.crowd.as_ref().map_or(usize::MAX, |crowd| crowd.most + 1);
                let mut names = dir.names(most).map_err(|_| Reason::Unreadable)?;
                // A list that has reached the limit stays whole, so that it counts as too many.
                if names.len() < most {
                    let transient = |name: &Name| place.zone == Zone::Git && git_state::is_transient(name, place.part);
                    names.retain(|name| !name.starts_with(sys::TEMP_PREFIX.as_bytes()) && !transient(name));
                }
                names.sort_unstable();
                names
            }
        };
        if let Some(crowd) = &place.crowd {
            crowd.seen.fetch_add(names.len(), Relaxed);
        }
        if place.is_crowded() { Err(Reason::TooMany) } else { Ok(names) }
    }

    /// Decides about a directory, and walks it if need be.
    fn subdir(
        &self,
        above: &Place<'a>,
        part: Part,
        parent: &Dir,
        stat: &Stat,
        item: &mut Item,
        old: Option<&Item>,
    ) -> Todo {
        // Git only ever adds and removes loose objects, so their directory's stamp speaks for them all. So does that of
        // an empty directory, of which git makes several.
        let is_empty = |old: &Item| above.zone == Zone::Git && old.body == Body::Dir(Folder::default());
        if let Some(old) = old
            && (part == Part::Loose || is_empty(old))
            && !self.cache.rewrite
            && old.node().is_dir()
            && old.trusted
            && old.stamp == item.stamp
            && self.vouches_for_names(stat)
        {
            item.clone_from(old);
            return Todo::Nothing;
        }
        let place = self.place_below(above, part, item, old);
        if let (Ok(place), Some(old)) = (&place, old)
            && self.is_as_it_was(place, item, old)
        {
            item.body = old.body;
            item.below = old.below;
            item.settled = old.settled;
            return Todo::Nothing;
        }
        // A watch on the store would have each snapshot cause the next.
        if above.is_watchable() && item.verdict.zone != Zone::Git && !matches!(place, Err(Reason::Store)) {
            self.watched.note_dir(|| key::join(&above.key, &item.name), stat);
        }
        let reason = match place.and_then(|place| self.descend(place, above, parent, stat, item, old)) {
            Ok(todo) => return todo,
            Err(reason) => reason,
        };
        item.body = Body::Skipped(reason);
        if item.verdict.class.is_ok() && reason == Reason::Worktree {
            item.verdict = Verdict { class: Err(reason), zone: Zone::Regenerable };
            item.asked_index = true;
        }
        Todo::Nothing
    }

    /// Opens a subdirectory and visits it, if there is time and it has not too many entries.
    fn descend(
        &self,
        place: Place<'a>,
        above: &Place,
        parent: &Dir,
        stat: &Stat,
        item: &mut Item,
        old: Option<&Item>,
    ) -> Result<Todo, Reason> {
        if above.is_crowded() {
            return Err(Reason::TooMany);
        }
        if place.marks.is_none() && self.options.stop_walking.is_some_and(|stop| Instant::now() >= stop) {
            self.cut_short.store(true, Relaxed);
            return Err(Reason::Deadline);
        }
        let dir = match parent.open_dir(&item.name) {
            Ok(dir) => Arc::new(dir),
            // It has just gone, and its item stays absent.
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(Todo::Nothing),
            Err(error) if sys::is_missing(&error) => return Err(Reason::Unstable),
            Err(_) => return Err(Reason::Unreadable),
        };
        let result = self.visit(place.clone(), Arc::clone(&dir), stat, item, old);
        let reason = match &place.crowd {
            Some(crowd) if place.is_crowded() && !above.is_crowded() => crowd.reason,
            _ => return result,
        };
        // This is the outermost directory with too many entries. Only what is marked in it is saved.
        item.memo = self.now + CROWD_MEMORY;
        self.visit(place.pass_through(reason)?, dir, stat, item, old)
    }
}

/// What an entry of a git directory adds to that directory's size.
fn weight(item: &Item) -> u64 {
    if item.stamp.kind == Kind::Dir { item.weight } else { item.stamp.size }
}

/// Whether no entry needs any work, and none is left out for a reason that someone must be told.
fn has_nothing_to_finish(items: &[Item], todo: &[Todo]) -> bool {
    todo.iter().all(|work| matches!(work, Todo::Nothing))
        && items.iter().all(|item| item.node().reason().is_none_or(Reason::is_harmless))
}
