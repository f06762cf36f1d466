//! The walk: lists and stats everything in parallel, classifies it, and finds what must be read.
//! It opens no file of the project but rules and git's own.

use std::{
    path::Path,
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    time::Instant,
};

use oops_common::name::Name;
use oops_store::{
    Body, Class, Reason,
    classes::{self, Verdict, Zone},
    key,
    rules::Rules,
    state::Meta,
    sys::{self, Dir, Kind, Stat},
};
use rayon::prelude::*;

use super::{
    Options, Sweep,
    cache::{Cache, Item, Record, fingerprint},
    clock::Clock,
    git_state::{self, Part},
    marks::Marks,
    place::{CROWD_MEMORY, Place},
    repo::Index,
    watched::{self, Watched},
};
use crate::policy::{self, Decision, Marker, Naming, Sort};

/// A directory with work left in it or below it.
#[derive(Debug, Default)]
pub struct Visit {
    pub key: Name,
    pub record: Record,
    /// What each of the record's items needs.
    pub todo: Vec<Todo>,
    /// Only the names that were asked for were looked at.
    pub partial: bool,
    pub index: Option<Arc<Index>>,
    /// The directory as the last scan saw it.
    pub old: Option<(Item, Record)>,
    /// The fingerprint of what was handed down to it, if it may ever be passed over.
    pub context: Option<u64>,
}

/// What is left to do for an item.
#[derive(Debug, Default)]
pub enum Todo {
    #[default]
    Nothing,
    /// It is to be read, or its content is known but counts against a budget.
    File {
        want: Naming,
        is_guess: bool,
        needs_reading: bool,
    },
    Finish(Box<Visit>),
}

/// A top directory, and what is left to do in it.
pub type Walked = (Item, Todo);

pub struct Walker<'a> {
    pub root: &'a Path,
    pub options: &'a Options<'a>,
    pub cache: &'a Cache,
    pub clock: Clock,
    /// Directories that are never entered: the store, and the project as seen from outside.
    pub fenced: [(Name, Reason); 2],
    /// The key of the home directory, which is only passed through.
    pub home: Option<Name>,
    /// The file system on which a directory's stamp vouches for its names.
    pub stamping_device: Option<u64>,
    /// The seconds since 1970.
    pub now: u64,
    /// The repositories found so far.
    pub meta: Mutex<Meta>,
    /// The project's secrets found so far.
    pub secrets: Mutex<Vec<Name>>,
    /// Some directory was not reached in time.
    pub cut_short: AtomicBool,
    pub watched: Watched,
    /// How many entries have been looked at that a watcher could have answered for.
    pub watchable_entries: AtomicUsize,
}

impl<'a> Walker<'a> {
    /// Walks the project root or `/`. With `route`, only what is marked is looked at.
    pub fn walk(
        &self,
        top: &[u8],
        dir: Dir,
        marks: &'a Marks,
        route: bool,
        old: Option<&Item>,
    ) -> Result<Walked, Reason> {
        let zone = if route { Zone::Outside } else { Zone::Source };
        let want = if route { Naming::Unnamed } else { marks.want };
        let place = Place {
            key: top.into(),
            depth: 0,
            zone,
            part: Part::Other,
            rules: Rules::none(),
            rules_print: 0,
            index: None,
            marks: Some(marks),
            want,
            route,
            crowd: None,
            generated: None,
            marker: None,
        };
        let stat = dir.own_stat().map_err(|_| Reason::Unreadable)?;
        let mut item =
            Item::new(Name::default(), sys::Stamp { kind: Kind::Dir, mode: stat.stamp.mode, ..Default::default() });
        let todo = self.visit(place, Arc::new(dir), &stat, &mut item, old)?;
        Ok((item, todo))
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
        let old =
            old.filter(|old| matches!(old.body, Body::Dir(_))).and_then(|old| Some((old, self.cache.load(old.below)?)));
        let old_record = old.as_ref().map(|(_, record)| record);
        let context = self.context(&place);
        let listed = (!place.route && self.vouches_for_names(stat)).then_some(stat.stamp);
        let names = self.names(&place, &dir, old_record.filter(|old| listed.is_some() && old.listed == listed))?;
        if !place.route && place.zone != Zone::Git {
            self.enter(&mut place, &dir, &names)?;
        }

        let (rules, index) = (
            fingerprint((place.rules_print, place.zone, place.marker)),
            place.index.as_ref().map_or(0, |i| i.fingerprint),
        );
        let is_watchable = place.is_watchable() && self.stamping_device == Some(stat.device);
        if is_watchable {
            self.watchable_entries.fetch_add(names.len(), Relaxed);
        }
        let quiet_record =
            old_record.filter(|old| is_watchable && old.listed.is_some() && self.watched.is_quiet(&place.key));
        let is_vouched_for =
            self.watched.is_trusted() && !place.is_asked_for() && quiet_record.is_some_and(|old| old.listed == listed);
        let is_git_dir = place.zone == Zone::Git && names.binary_search_by(|name| name[..].cmp(b"HEAD")).is_ok();
        let mut olds = old_record.map_or(&[][..], |old| &old.items).iter().peekable();
        let (mut items, mut todo, mut subdirs) =
            (Vec::with_capacity(names.len()), Vec::with_capacity(names.len()), Vec::new());
        for name in names {
            while olds.next_if(|old| old.name < name).is_some() {}
            let old = olds.next_if(|old| old.name == name);
            let mut item = Item::new(name, sys::Stamp::default());
            let mut work = Todo::Nothing;
            let found = match old.filter(|old| is_vouched_for && watched::is_announced(old)) {
                Some(old) => {
                    item.stamp = old.stamp;
                    item.trusted = true;
                    Ok(Stat { stamp: old.stamp, ..*stat })
                }
                None => self.stat(&place, &dir, &mut item, old),
            };
            match found {
                Err(error) if sys::is_missing(&error) => {}
                Err(_) => item.body = Body::Skipped(Reason::Unreadable),
                Ok(stat) => {
                    let judged = |old: &&Item| {
                        old_record.is_some_and(|was| was.rules == rules && (!old.asked_index || was.index == index))
                    };
                    self.judge(&place, &mut item, old.filter(judged));
                    match stat.stamp.kind {
                        Kind::Dir => subdirs.push((items.len(), stat, old)),
                        _ => work = self.file(&place, &mut item, old),
                    }
                }
            }
            items.push(item);
            todo.push(work);
        }

        if let Some(old) = quiet_record.filter(|_| !place.route && !is_vouched_for) {
            self.watched.check(&place.key, old, &items);
        }

        // Refs are seen before objects, so that what a ref points to is there.
        let part = |item: &Item| place.part.below(&item.name, is_git_dir);
        let (stores, others): (Vec<_>, Vec<_>) = subdirs.into_iter().partition(|(at, ..)| part(&items[*at]).is_store());
        let has_stores = !stores.is_empty();
        for group in [others, stores] {
            let descend = |(at, stat, old): (usize, Stat, Option<&Item>)| {
                let mut item = items[at].clone();
                let work = self.subdir(&place, part(&item), &dir, &stat, &mut item, old);
                (at, item, work)
            };
            for (at, item, work) in group.into_par_iter().map(descend).collect::<Vec<_>>() {
                (items[at], todo[at]) = (item, work);
            }
        }

        if place.zone == Zone::Git {
            item.weight =
                items.iter().map(|item| if item.stamp.kind == Kind::Dir { item.weight } else { item.stamp.size }).sum();
        }
        let index = if items.iter().any(|item| item.asked_index) { index } else { 0 };
        let record = Record { listed, rules, index, items };
        let quiet = |item: &Item| item.node().reason().is_none_or(Reason::is_harmless);
        let idle =
            !has_stores && todo.iter().all(|work| matches!(work, Todo::Nothing)) && record.items.iter().all(quiet);
        let same =
            |old: &Item, was: &Record| *was == record && old.node().folder().is_some_and(|f| f.partial == place.route);
        match old {
            Some((old, was)) if idle && !self.cache.rewrite && same(old, &was) => {
                (item.body, item.below) = (old.body, old.below);
                item.settled = watched::settle(&record, context);
                Ok(Todo::Nothing)
            }
            old => {
                let old = old.map(|(item, record)| (item.clone(), record));
                Ok(Todo::Finish(Box::new(Visit {
                    key: place.key,
                    record,
                    todo,
                    partial: place.route,
                    index: place.index,
                    old,
                    context,
                })))
            }
        }
    }

    /// Looks at the entry that an item is named after.
    fn stat(&self, place: &Place, dir: &Dir, item: &mut Item, old: Option<&Item>) -> std::io::Result<Stat> {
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

    /// The fingerprint of all but git's index that a directory's tree depends on, beside what is in it.
    fn context(&self, place: &Place) -> Option<u64> {
        let settings = self.options.settings;
        let handed_down = (place.rules_print, place.zone, place.generated, place.index.is_some());
        let can_settle = place.is_watchable() && !place.route && place.crowd.is_none();
        can_settle.then(|| fingerprint((handed_down, settings.max_file, settings.secrets as u8)))
    }

    /// Whether a directory, with all below it, is sure to come out as it did last time.
    fn is_as_it_was(&self, place: &Place, item: &Item, old: &Item) -> bool {
        let Some(settled) = old.settled.filter(|_| self.watched.vouches_for_all_in(&place.key)) else { return false };
        let index = place.index.as_ref().map_or(0, |index| index.fingerprint);
        !self.cache.rewrite
            && !place.is_asked_for()
            && !item.is_shared
            && old.stamp == item.stamp
            && self.context(place) == Some(settled.context)
            && (settled.index == 0 || settled.index == index)
    }

    fn vouches_for_names(&self, stat: &Stat) -> bool {
        self.stamping_device == Some(stat.device) && self.clock.trusts(stat) && !self.options.rehash
    }

    /// The names to look at, sorted. `unchanged` is a record that still has the right ones.
    fn names(&self, place: &Place, dir: &Dir, unchanged: Option<&Record>) -> Result<Vec<Name>, Reason> {
        if place.route {
            return Ok(place.marks.iter().flat_map(|marks| marks.below.keys().cloned()).collect());
        }
        let names: Vec<Name> = match unchanged {
            Some(record) => record.items.iter().map(|item| item.name.clone()).collect(),
            None => {
                let most = place.crowd.as_ref().map_or(usize::MAX, |crowd| crowd.most + 1);
                let mut names = dir.names(most).map_err(|_| Reason::Unreadable)?;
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

    /// Gives an item its verdict. `old` is the same name, judged by the same rules.
    fn judge(&self, place: &Place, item: &mut Item, old: Option<&Item>) {
        // What is inside a directory can be the reason to leave it out.
        let holds = |old: &&Item| {
            let is_lasting = old.verdict.class.is_ok() && !may_be_marked(old);
            old.stamp.kind == item.stamp.kind && (is_lasting || old.trusted && old.stamp == item.stamp)
        };
        if let Some(old) = old.filter(holds).filter(|_| !self.options.rehash) {
            (item.verdict, item.asked_index) = (old.verdict, old.asked_index);
            return;
        }
        let key = key::join(&place.key, &item.name);
        let tracked = || {
            item.asked_index = true;
            place.tracks(&key)
        };
        item.verdict = classes::classify(place.zone, &place.rules, &key, item.stamp.kind, tracked);
        let has = |marker: &[u8]| key::to_path(&key::join(&key, marker), self.root).is_file();
        let is_beside_marker =
            item.verdict.class == Ok(Class::Local) && place.marker.is_some_and(|marker| marker.covers(&item.name));
        if is_beside_marker || may_be_marked(item) && Marker::find(has).is_some() {
            let class = item.verdict.class.ok().filter(|class| *class == Class::Source);
            item.verdict = Verdict { class: class.ok_or(Reason::Regenerable), zone: Zone::Regenerable };
        }
    }

    /// Decides about anything but a directory.
    fn file(&self, place: &Place, item: &mut Item, old: Option<&Item>) -> Todo {
        let (options, settings) = (self.options, self.options.settings);
        let marked = place.marks.and_then(|marks| marks.below.get(&item.name)).map(|marks| marks.want);
        let mut want = place.want.max(marked.unwrap_or_default());
        let sort = place.sort_of(item);
        if sort == Sort::Secret && !key::is_outside(&place.key) {
            self.secrets.lock().unwrap_or_else(PoisonError::into_inner).push(key::join(&place.key, &item.name));
            let within_reach = if item.verdict.zone == Zone::Ignored { Sweep::Everything } else { Sweep::Unignored };
            if options.sweep >= within_reach {
                want = want.max(Naming::Named);
            }
        }
        let decision = policy::decide(sort, want, settings.secrets);
        let class = match decision {
            Decision::Save(class) => Ok(class),
            Decision::SaveIfSmall => Ok(Class::Local),
            Decision::Hold(_) => Err(Reason::Secret),
            Decision::LeaveOut(reason) => Err(reason),
        };
        // The budget is for what comes with a directory.
        let is_guess = decision == Decision::SaveIfSmall && marked != Some(Naming::Named);
        match class.and_then(|class| {
            let is_too_large = class != Class::Git && !is_guess && item.stamp.size > settings.max_file;
            if is_too_large { Err(Reason::TooLarge) } else { Ok(class) }
        }) {
            Ok(class) => item.class = class,
            Err(reason) => {
                item.body = Body::Skipped(reason);
                return Todo::Nothing;
            }
        }
        item.memo = old.filter(|old| old.stamp.kind == Kind::File).map_or(0, |old| old.memo);
        let same = |old: &&Item| match place.part.is_immutable(&item.name) {
            true => old.stamp.size == item.stamp.size && old.stamp.kind == item.stamp.kind,
            false => old.trusted && old.stamp == item.stamp,
        };
        match old.filter(same).filter(|_| !options.rehash).map(|old| old.body) {
            Some(body @ (Body::File(_) | Body::Link(_))) => {
                item.body = body;
                if item.class == Class::Local {
                    Todo::File { want, is_guess, needs_reading: false }
                } else {
                    Todo::Nothing
                }
            }
            Some(body @ Body::Skipped(Reason::Deadline)) if options.leave_backlog && want == Naming::Unnamed => {
                item.body = body;
                Todo::Nothing
            }
            _ => Todo::File { want, is_guess, needs_reading: true },
        }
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
        // Git only ever adds and removes loose objects, so their directory's stamp speaks for them all.
        let settled = |old: &&Item| old.trusted && old.stamp == item.stamp && self.vouches_for_names(stat);
        if let Some(old) =
            old.filter(|old| part == Part::Loose && !self.cache.rewrite && old.node().is_dir()).filter(settled)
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
        let result = place.and_then(|place| self.descend(place, above, parent, stat, item, old));
        result.unwrap_or_else(|reason| {
            item.body = Body::Skipped(reason);
            if item.verdict.class.is_ok() && reason == Reason::Worktree {
                (item.verdict, item.asked_index) = (Verdict { class: Err(reason), zone: Zone::Regenerable }, true);
            }
            Todo::Nothing
        })
    }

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
        let Some(crowd) = place.crowd.as_ref().filter(|_| place.is_crowded() && !above.is_crowded()) else {
            return result;
        };
        let reason = crowd.reason;
        item.memo = self.now + CROWD_MEMORY;
        self.visit(place.into_route(reason)?, dir, stat, item, old)
    }
}

/// Whether an item is a directory that a marker in it would make a tool's own. No marker hides what git does not ignore.
fn may_be_marked(item: &Item) -> bool {
    item.stamp.kind == Kind::Dir
        && item.verdict.class.is_ok()
        && (matches!(item.verdict.zone, Zone::Ignored | Zone::Outside | Zone::Agent | Zone::Regenerable))
}
