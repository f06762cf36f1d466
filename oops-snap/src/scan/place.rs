//! What each directory hands down to its entries, and whether the walk enters it at all.

use std::sync::{
    Arc, PoisonError,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use oops_common::name::Name;
use oops_store::{
    Class, Reason,
    classes::{Verdict, Zone},
    git::Repository,
    key,
    rules::{self, Rules, Texts},
    settings::Config,
    state::{GitDir, MAX_DEPTH},
    sys::Dir,
};

use super::{
    cache::{Item, fingerprint},
    git_state::Part,
    marks::Marks,
    repo::{self, Index},
    walk::Walker,
};
use crate::policy::{self, Decision, Marker, Naming, Sort};

/// An ignored directory with more entries than this is left out: looking at them would slow every hook.
const CROWD: usize = 20_000;
/// The same for a directory that a call names.
const NAMED_CROWD: usize = 250_000;
/// The same for each directory right inside a named one that is probably a tool's own.
const GUESSED_CROWD: usize = 2_000;
/// For how many seconds a crowded directory is not looked at again.
pub const CROWD_MEMORY: u64 = 3600;

/// The entries that a directory and those below it have shown.
#[derive(Clone)]
pub(super) struct Crowd {
    pub seen: Arc<AtomicUsize>,
    pub most: usize,
    /// Why the directory is left out if there are more.
    pub reason: Reason,
    /// Each directory right inside it is counted by itself.
    is_split: bool,
}

impl Crowd {
    fn of_at_most(most: usize) -> Crowd {
        Crowd { seen: Arc::default(), most, reason: Reason::TooMany, is_split: false }
    }

    /// The count for a directory that is a guess. `~/.gradle/caches` must not take `~/.gradle/init.d` with it.
    fn of_guess(reason: Reason, above: Option<&Crowd>) -> Crowd {
        let fresh = Crowd { reason, ..Crowd::of_at_most(GUESSED_CROWD) };
        match above.filter(|above| above.reason == reason) {
            None => Crowd { is_split: true, most: CROWD, ..fresh },
            Some(above) if above.is_split => fresh,
            Some(above) => above.clone(),
        }
    }
}

/// What a directory hands down.
#[derive(Clone)]
pub(super) struct Place<'a> {
    pub key: Name,
    pub depth: usize,
    pub zone: Zone,
    pub part: Part,
    pub rules: Arc<Rules>,
    /// Changes when `rules` do.
    pub rules_print: u64,
    pub index: Option<Arc<Index>>,
    pub marks: Option<&'a Marks>,
    pub want: Naming,
    /// Look only at the way to what is marked.
    pub route: bool,
    /// The count of the ignored directory around this one.
    pub crowd: Option<Crowd>,
    /// The sort of what git does not track, in a directory that is a tool's own.
    pub generated: Option<Sort>,
    /// The marker in a directory that git does not ignore.
    pub marker: Option<Marker>,
}

impl Place<'_> {
    pub fn is_crowded(&self) -> bool {
        self.crowd.as_ref().is_some_and(|crowd| crowd.seen.load(Relaxed) > crowd.most)
    }

    /// Whether the watcher can answer for its entries.
    pub fn is_watchable(&self) -> bool {
        self.zone != Zone::Git && !key::is_outside(&self.key)
    }

    /// Whether something in it or below it is named.
    pub fn is_asked_for(&self) -> bool {
        self.want != Naming::Unnamed || self.marks.is_some_and(|marks| !marks.below.is_empty())
    }

    pub fn sort_of(&self, item: &Item) -> Sort {
        // Most entries need no path for this.
        let path = if item.verdict.class.is_ok() { Name::default() } else { key::join(&self.key, &item.name) };
        Sort::of(item.verdict, &path, item.stamp.kind, self.zone, self.generated)
    }

    pub fn tracks(&self, key: &[u8]) -> bool {
        self.index.as_ref().is_some_and(|index| index.tracks(key))
    }

    /// Passes through a directory that is left out for a reason, if something below it is marked.
    pub fn into_route(self, reason: Reason) -> Result<Self, Reason> {
        match self.marks.is_some_and(|marks| !marks.below.is_empty()) {
            true => Ok(Place { route: true, want: Naming::Unnamed, crowd: None, ..self }),
            false => Err(reason),
        }
    }
}

impl<'a> Walker<'a> {
    /// Takes in what a directory's own entries say about it: that it is a repository, or has rules or a marker.
    pub(super) fn enter(&self, place: &mut Place, dir: &Arc<Dir>, names: &[Name]) -> Result<(), Reason> {
        let has = |wanted: &[u8]| names.binary_search_by(|name| name[..].cmp(wanted)).is_ok();
        let is_root = place.key.is_empty();
        place.marker = Marker::find(has);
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
        self.meta.lock().unwrap_or_else(PoisonError::into_inner).excludes.push(excludes.clone());
        if let Some(found) = repository.as_ref().filter(|found| found.own != path.join(".git")) {
            self.note_git_dir(&place.key, found);
        }
        place.index = repository.map(|found| Arc::new(Index::new(place.key.clone(), found, config, &self.clock)));
        place.crowd = None;
        if place.zone != Zone::Wanted {
            place.zone = Zone::Source;
        }
        Ok(Some(excludes))
    }

    fn note_git_dir(&self, work_tree: &Name, found: &Repository) {
        let (own, common) = (key::of(&found.own, self.root), key::of(&found.common, self.root));
        self.meta.lock().unwrap_or_else(PoisonError::into_inner).git_dirs.push(GitDir {
            work_tree: work_tree.clone(),
            own,
            common,
        });
    }

    /// Whether a directory that a call reaches into is a linked worktree. Its own project takes no
    /// snapshot for that call, so what is named there is saved as it would be outside.
    fn is_threatened_worktree(&self, place: &Place, verdict: Verdict) -> bool {
        let reached = place.want != Naming::Unnamed || place.marks.is_some();
        let candidate =
            reached && !matches!(verdict.class, Ok(Class::Git) | Err(Reason::Oopsignore | Reason::Regenerable));
        let found = candidate.then(|| Repository::at(&key::to_path(&place.key, self.root))).flatten();
        found.filter(Repository::is_linked).inspect(|found| self.note_git_dir(&place.key, found)).is_some()
    }

    /// What a subdirectory inherits, or why it is not entered.
    pub(super) fn place_below(
        &self,
        above: &Place<'a>,
        part: Part,
        item: &mut Item,
        old: Option<&Item>,
    ) -> Result<Place<'a>, Reason> {
        let marks = above.marks.and_then(|marks| marks.below.get(&item.name));
        let want = above.want.max(marks.map_or(Naming::Unnamed, |marks| marks.want));
        let (key, depth) = (key::join(&above.key, &item.name), above.depth + 1);
        let verdict = item.verdict;
        let mut place = Place { key, depth, zone: verdict.zone, part, marks, want, route: false, ..above.clone() };
        place.marker = None;
        if let Some((_, reason)) = self.fenced.iter().find(|(fenced, _)| *fenced == place.key) {
            return Err(*reason);
        }
        let mut sort = above.sort_of(item);
        let is_worktree = self.is_threatened_worktree(&place, verdict);
        // The way to a named path, or to the project's repository, may lead through any directory.
        let is_way = above.zone == Zone::Outside && above.route && want == Naming::Unnamed;
        if is_worktree || is_way && !matches!(sort, Sort::Git | Sort::Excluded(_)) {
            sort = Sort::Local;
            place.zone = Zone::Outside;
        } else if matches!(sort, Sort::Guess(_)) {
            place.zone = Zone::Regenerable;
        }
        place.generated = match sort {
            _ if place.zone != Zone::Regenerable => None,
            Sort::Source => Some(Sort::of_generated(&place.key, item.stamp.kind, above.zone, above.generated)),
            sort => Some(sort),
        };

        let decide = |want| policy::decide(sort, want, self.options.settings.secrets);
        let decision = decide(want);
        let strongest = want.max(marks.map_or(Naming::Unnamed, |marks| marks.strongest));
        item.class = match decide(strongest) {
            _ if marks.is_some_and(|marks| marks.git) => Class::Git,
            Decision::Save(class) | Decision::Hold(class) => class,
            Decision::SaveIfSmall => Class::Local,
            Decision::LeaveOut(reason) => return Err(reason),
        };
        let remembered =
            old.filter(|old| old.stamp.inode == item.stamp.inode && !self.options.rehash).map_or(0, |old| old.memo);
        if item.class == Class::Local && (self.now..=self.now + CROWD_MEMORY).contains(&remembered) {
            item.memo = remembered;
        }
        let ordinary = want == Naming::Unnamed;
        let crowd = match (item.class, decision, sort) {
            _ if depth >= MAX_DEPTH => return Err(Reason::TooDeep),
            (Class::Git, ..) if self.options.settings.max_git == 0 => return Err(Reason::GitBudget),
            (Class::Git, ..) if above.route && ordinary && !marks.is_some_and(|marks| marks.git) => {
                return place.into_route(Reason::NotLooked);
            }
            (Class::Git, ..) => return Ok(Place { zone: Zone::Git, crowd: None, ..place }),
            _ if self.home.as_ref() == Some(&place.key) => return place.into_route(Reason::Home),
            (_, Decision::LeaveOut(reason), _) => return place.into_route(reason),
            (_, Decision::SaveIfSmall, Sort::Guess(reason)) => Some(Crowd::of_guess(reason, above.crowd.as_ref())),
            _ if is_worktree && ordinary => return place.into_route(Reason::Worktree),
            _ if above.route && ordinary => return place.into_route(Reason::NotLooked),
            (Class::Local, ..) if ordinary && self.options.settings.max_ignored == 0 => {
                return place.into_route(Reason::OverBudget);
            }
            (Class::Local, ..) if ordinary && item.memo != 0 => return place.into_route(Reason::TooMany),
            (Class::Local, ..) if ordinary && above.crowd.is_none() => Some(Crowd::of_at_most(CROWD)),
            (Class::Local, ..) if want == Naming::Named && (above.want != want || above.crowd.is_none()) => {
                Some(Crowd::of_at_most(NAMED_CROWD))
            }
            _ if want == Naming::Doomed => None,
            _ => above.crowd.clone(),
        };
        Ok(Place { crowd, ..place })
    }
}
