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
    git::Repository,
    key,
    rules::{self, Rules, Texts},
    settings::{Config, Secrets},
    state::{GitDir, MAX_DEPTH, Meta},
    sys::{self, Dir, Kind, Stat},
};
use rayon::prelude::*;

use super::{
    Options, Sweep,
    cache::{Cache, Item, Record, fingerprint},
    clock::Clock,
    git_state::{self, Part},
    marks::{Marks, Want},
    repo::{self, Index},
};

/// An ignored directory with more entries than this is left out: looking at them would slow every hook.
const CROWD: usize = 20_000;
/// The same for a directory that a call names.
const NAMED_CROWD: usize = 250_000;
/// For how many seconds a crowded directory is not looked at again.
const CROWD_MEMORY: u64 = 3600;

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
}

/// What is left to do for an item.
#[derive(Debug, Default)]
pub enum Todo {
    #[default]
    Nothing,
    /// Its content is known, but it counts against a budget.
    Weigh(Want),
    Read(Want),
    Finish(Box<Visit>),
}

/// What a directory hands down.
#[derive(Clone)]
struct Place<'a> {
    key: Name,
    depth: usize,
    zone: Zone,
    part: Part,
    rules: Arc<Rules>,
    /// Changes when `rules` do.
    rules_print: u64,
    index: Option<Arc<Index>>,
    marks: Option<&'a Marks>,
    want: Want,
    /// Look only at the way to what is marked.
    route: bool,
    /// How many entries the ignored directory around this one has shown, and how many it may have.
    crowd: Option<(Arc<AtomicUsize>, usize)>,
}

impl Place<'_> {
    fn is_crowded(&self) -> bool {
        self.crowd.as_ref().is_some_and(|(seen, most)| seen.load(Relaxed) > *most)
    }

    fn tracks(&self, key: &[u8]) -> bool {
        self.index.as_ref().is_some_and(|index| index.tracks(key))
    }
}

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
    /// Some directory was not reached in time.
    pub cut_short: AtomicBool,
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
    ) -> Result<(Item, Todo), Reason> {
        let zone = if route { Zone::Outside } else { Zone::Source };
        let want = if route { Want::Ordinary } else { marks.want };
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
        let listed = (!place.route && self.vouches_for_names(stat)).then_some(stat.stamp);
        let names = self.names(&place, &dir, old_record.filter(|old| listed.is_some() && old.listed == listed))?;
        if !place.route && place.zone != Zone::Git {
            self.enter(&mut place, &dir, &names)?;
        }

        let (rules, index) =
            (fingerprint((place.rules_print, place.zone)), place.index.as_ref().map_or(0, |i| i.fingerprint));
        let is_git_dir = place.zone == Zone::Git && names.binary_search_by(|name| name[..].cmp(b"HEAD")).is_ok();
        let mut olds = old_record.map_or(&[][..], |old| &old.items).iter().peekable();
        let (mut items, mut todo, mut subdirs) =
            (Vec::with_capacity(names.len()), Vec::with_capacity(names.len()), Vec::new());
        for name in names {
            while olds.next_if(|old| old.name < name).is_some() {}
            let old = olds.next_if(|old| old.name == name);
            let found = dir.stat(&name);
            let mut item = Item::new(name, found.as_ref().map(|stat| stat.stamp).unwrap_or_default());
            let mut work = Todo::Nothing;
            match found {
                Err(error) if sys::is_missing(&error) => {}
                Err(_) => item.body = Body::Skipped(Reason::Unreadable),
                Ok(stat) => {
                    item.trusted = self.clock.trusts(&stat);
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
                })))
            }
        }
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
                let most = place.crowd.as_ref().map_or(usize::MAX, |(_, most)| most + 1);
                let mut names = dir.names(most).map_err(|_| Reason::Unreadable)?;
                if names.len() < most {
                    let transient = |name: &Name| place.zone == Zone::Git && git_state::is_transient(name, place.part);
                    names.retain(|name| !name.starts_with(sys::TEMP_PREFIX.as_bytes()) && !transient(name));
                }
                names.sort_unstable();
                names
            }
        };
        if let Some((seen, _)) = &place.crowd {
            seen.fetch_add(names.len(), Relaxed);
        }
        if place.is_crowded() { Err(Reason::TooMany) } else { Ok(names) }
    }

    /// Takes in what a directory's own entries say about it: that it is a cache, a repository, or has rules.
    fn enter(&self, place: &mut Place, dir: &Arc<Dir>, names: &[Name]) -> Result<(), Reason> {
        let has = |wanted: &[u8]| names.binary_search_by(|name| name[..].cmp(wanted)).is_ok();
        let is_root = place.key.is_empty();
        if !is_root && place.zone != Zone::Wanted && classes::REGENERABLE_MARKERS.into_iter().any(has) {
            let doomed = place.want == Want::Doomed || place.marks.is_some_and(|marks| marks.strongest == Want::Doomed);
            if !doomed && !place.tracks(&place.key) && !place.rules.wants_below(&place.key) {
                return Err(Reason::Regenerable);
            }
            place.zone = Zone::Regenerable;
        }
        if place.zone == Zone::Outside {
            return Ok(());
        }

        let mut excludes = None;
        if is_root || has(b".git") && place.zone != Zone::Regenerable {
            excludes = self.enter_repository(place)?;
        }
        let files = rules::FILES.into_iter().filter(|file| has(file)).filter_map(|file| dir.stat(file).ok());
        let prints: Vec<_> =
            files.map(|stat| (stat.stamp, (!self.clock.trusts(&stat)).then(oops_store::random_hex))).collect();
        if excludes.is_some() || !prints.is_empty() {
            let dir = Arc::clone(dir);
            let read = move || {
                let [git, oops] = rules::FILES.map(|file| dir.read_small(file).unwrap_or_default());
                Texts { git, oops }
            };
            place.rules = Rules::below(Some(Arc::clone(&place.rules)), &place.key, excludes.as_ref(), read);
            place.rules_print = fingerprint((place.rules_print, prints, excludes));
        }
        Ok(())
    }

    /// Starts afresh in a repository's working tree. The project root counts as one even without a `.git`.
    fn enter_repository(&self, place: &mut Place) -> Result<Option<rules::Excludes>, Reason> {
        let path = key::to_path(&place.key, self.root);
        let (repository, nested);
        let config = match (Repository::at(&path), place.key.is_empty()) {
            (found, true) => {
                repository = found;
                self.options.config
            }
            (None, false) => return Ok(None),
            (Some(found), false) if found.is_linked() => return Err(Reason::Worktree),
            (found, false) => {
                (nested, repository) = (Config::load(found.as_ref()), found);
                &nested
            }
        };
        let excludes = repo::excludes(&place.key, &path, repository.as_ref(), config);
        let mut meta = self.meta.lock().unwrap_or_else(PoisonError::into_inner);
        meta.excludes.push(excludes.clone());
        if let Some(found) = repository.as_ref().filter(|found| found.own != path.join(".git")) {
            let (own, common) = (key::of(&found.own, self.root), key::of(&found.common, self.root));
            meta.git_dirs.push(GitDir { work_tree: place.key.clone(), own, common });
        }
        place.index = repository.map(|found| Arc::new(Index::new(place.key.clone(), found, config, &self.clock)));
        place.crowd = None;
        if place.zone != Zone::Wanted {
            place.zone = Zone::Source;
        }
        Ok(Some(excludes))
    }

    /// Gives an item its verdict. `old` is the same name, judged by the same rules.
    fn judge(&self, place: &Place, item: &mut Item, old: Option<&Item>) {
        // What is inside a directory can be the reason to leave it out.
        let holds = |old: &&Item| {
            old.stamp.kind == item.stamp.kind && (old.verdict.class.is_ok() || old.trusted && old.stamp == item.stamp)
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
    }

    /// Decides about anything but a directory.
    fn file(&self, place: &Place, item: &mut Item, old: Option<&Item>) -> Todo {
        let (options, settings) = (self.options, self.options.settings);
        let marked = place.marks.and_then(|marks| marks.below.get(&item.name)).map(|marks| marks.want);
        let want = place.want.max(marked.unwrap_or_default());
        let within_reach = if item.verdict.zone == Zone::Ignored { Sweep::Everything } else { Sweep::Unignored };
        let threatened = options.sweep >= within_reach || want != Want::Ordinary;
        let class = match (item.verdict.class, settings.secrets) {
            (Err(Reason::Regenerable), _) if want == Want::Doomed => Ok(Class::Local),
            (Ok(Class::Secret), Secrets::Never) => Err(Reason::Secret),
            (Ok(Class::Secret), Secrets::Threatened) if !threatened => Err(Reason::Secret),
            (class, _) => class,
        };
        match class.and_then(|class| {
            if class != Class::Git && item.stamp.size > settings.max_file { Err(Reason::TooLarge) } else { Ok(class) }
        }) {
            Ok(class) => item.class = class,
            Err(reason) => {
                item.body = Body::Skipped(reason);
                return Todo::Nothing;
            }
        }
        let same = |old: &&Item| match place.part.is_immutable(&item.name) {
            true => old.stamp.size == item.stamp.size && old.stamp.kind == item.stamp.kind,
            false => old.trusted && old.stamp == item.stamp,
        };
        match old.filter(same).filter(|_| !options.rehash).map(|old| old.body) {
            Some(body @ (Body::File(_) | Body::Link(_))) => {
                item.body = body;
                if item.class == Class::Local { Todo::Weigh(want) } else { Todo::Nothing }
            }
            Some(body @ Body::Skipped(Reason::Deadline)) if options.leave_backlog && want == Want::Ordinary => {
                item.body = body;
                Todo::Nothing
            }
            _ => Todo::Read(want),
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
        let result = self
            .place_below(above, part, item, old)
            .and_then(|place| self.descend(place, above, parent, stat, item, old));
        result.unwrap_or_else(|reason| {
            item.body = Body::Skipped(reason);
            if item.verdict.class.is_ok() && matches!(reason, Reason::Regenerable | Reason::Worktree) {
                (item.verdict, item.asked_index) = (Verdict { class: Err(reason), zone: Zone::Regenerable }, true);
            }
            Todo::Nothing
        })
    }

    /// What a subdirectory inherits, or why it is not entered.
    fn place_below(
        &self,
        above: &Place<'a>,
        part: Part,
        item: &mut Item,
        old: Option<&Item>,
    ) -> Result<Place<'a>, Reason> {
        let marks = above.marks.and_then(|marks| marks.below.get(&item.name));
        let want = above.want.max(marks.map_or(Want::Ordinary, |marks| marks.want));
        let (key, depth) = (key::join(&above.key, &item.name), above.depth + 1);
        let mut place = Place { key, depth, zone: item.verdict.zone, part, marks, want, route: false, ..above.clone() };
        if let Some((_, reason)) = self.fenced.iter().find(|(fenced, _)| *fenced == place.key) {
            return Err(*reason);
        }
        let doomed = want == Want::Doomed || marks.is_some_and(|marks| marks.strongest == Want::Doomed);
        item.class = match item.verdict.class {
            _ if marks.is_some_and(|marks| marks.git) => Class::Git,
            Err(Reason::Regenerable) if doomed => Class::Local,
            // The way to a named path, or to the project's repository, may lead through any directory.
            Err(Reason::Regenerable) if above.zone == Zone::Outside && above.route && want == Want::Ordinary => {
                place.zone = Zone::Outside;
                Class::Local
            }
            class => class?,
        };
        let remembered =
            old.filter(|old| old.stamp.inode == item.stamp.inode && !self.options.rehash).map_or(0, |old| old.memo);
        if item.class == Class::Local && (self.now..=self.now + CROWD_MEMORY).contains(&remembered) {
            item.memo = remembered;
        }
        let ordinary = want == Want::Ordinary;
        let barrier = match item.class {
            _ if depth >= MAX_DEPTH => return Err(Reason::TooDeep),
            Class::Git if self.options.settings.max_git == 0 => return Err(Reason::GitBudget),
            Class::Git if above.route && ordinary && !marks.is_some_and(|marks| marks.git) => Reason::NotLooked,
            Class::Git => return Ok(Place { zone: Zone::Git, crowd: None, ..place }),
            _ if self.home.as_ref() == Some(&place.key) => Reason::Home,
            _ if item.verdict.class.is_err() && want != Want::Doomed => Reason::Regenerable,
            _ if above.route && ordinary => Reason::NotLooked,
            Class::Local if ordinary && self.options.settings.max_ignored == 0 => Reason::OverBudget,
            Class::Local if ordinary && item.memo != 0 => Reason::TooMany,
            Class::Local if ordinary && above.crowd.is_none() => {
                return Ok(Place { crowd: Some((Arc::default(), CROWD)), ..place });
            }
            Class::Local if want == Want::Named && (above.want != want || above.crowd.is_none()) => {
                return Ok(Place { crowd: Some((Arc::default(), NAMED_CROWD)), ..place });
            }
            _ => return Ok(Place { crowd: place.crowd.take().filter(|_| want != Want::Doomed), ..place }),
        };
        place.into_route(barrier)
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
            Err(error) if sys::is_missing(&error) => return Err(Reason::Unstable),
            Err(_) => return Err(Reason::Unreadable),
        };
        let result = self.visit(place.clone(), Arc::clone(&dir), stat, item, old);
        if !place.is_crowded() || above.is_crowded() {
            return result;
        }
        item.memo = self.now + CROWD_MEMORY;
        self.visit(place.into_route(Reason::TooMany)?, dir, stat, item, old)
    }
}

impl Place<'_> {
    /// Passes through a directory that is left out for a reason, if something below it is marked.
    fn into_route(self, reason: Reason) -> Result<Self, Reason> {
        match self.marks.is_some_and(|marks| !marks.below.is_empty()) {
            true => Ok(Place { route: true, want: Want::Ordinary, crowd: None, ..self }),
            false => Err(reason),
        }
    }
}
