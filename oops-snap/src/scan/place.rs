//! What each directory hands down to its entries, and whether the walk enters it at all.

use std::sync::{
    Arc, PoisonError,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use oops_common::name::Name;
use oops_store::{
    Class, Reason,
    classes::{self, Verdict, Zone},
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
    marks::{Marks, Want},
    repo::{self, Index},
    walk::Walker,
};

/// An ignored directory with more entries than this is left out: looking at them would slow every hook.
const CROWD: usize = 20_000;
/// The same for a directory that a call names.
const NAMED_CROWD: usize = 250_000;
/// For how many seconds a crowded directory is not looked at again.
pub const CROWD_MEMORY: u64 = 3600;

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
    pub want: Want,
    /// Look only at the way to what is marked.
    pub route: bool,
    /// How many entries the ignored directory around this one has shown, and how many it may have.
    pub crowd: Option<(Arc<AtomicUsize>, usize)>,
}

impl Place<'_> {
    pub fn is_crowded(&self) -> bool {
        self.crowd.as_ref().is_some_and(|(seen, most)| seen.load(Relaxed) > *most)
    }

    /// An entry's verdict, given why it is wanted. Inside ignored data, `build` or `run.log` may well be
    /// the user's own, so there a call that names them has them saved.
    pub fn verdict_when(&self, want: Want, item: &Item) -> Verdict {
        match item.verdict.class {
            Err(Reason::Regenerable) if want == Want::Named && self.zone == Zone::Ignored => classes::classify(
                Zone::Outside,
                &self.rules,
                &key::join(&self.key, &item.name),
                item.stamp.kind,
                || false,
            ),
            _ => item.verdict,
        }
    }

    pub fn tracks(&self, key: &[u8]) -> bool {
        self.index.as_ref().is_some_and(|index| index.tracks(key))
    }

    /// Passes through a directory that is left out for a reason, if something below it is marked.
    pub fn into_route(self, reason: Reason) -> Result<Self, Reason> {
        match self.marks.is_some_and(|marks| !marks.below.is_empty()) {
            true => Ok(Place { route: true, want: Want::Ordinary, crowd: None, ..self }),
            false => Err(reason),
        }
    }
}

impl<'a> Walker<'a> {
    /// Takes in what a directory's own entries say about it: that it is a cache, a repository, or has rules.
    pub(super) fn enter(&self, place: &mut Place, dir: &Arc<Dir>, names: &[Name]) -> Result<(), Reason> {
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
        let reached = place.want != Want::Ordinary || place.marks.is_some();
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
        let want = above.want.max(marks.map_or(Want::Ordinary, |marks| marks.want));
        let (key, depth) = (key::join(&above.key, &item.name), above.depth + 1);
        let mut verdict = above.verdict_when(want, item);
        let mut place = Place { key, depth, zone: verdict.zone, part, marks, want, route: false, ..above.clone() };
        if let Some((_, reason)) = self.fenced.iter().find(|(fenced, _)| *fenced == place.key) {
            return Err(*reason);
        }
        let is_worktree = self.is_threatened_worktree(&place, verdict);
        if is_worktree {
            (verdict.class, place.zone) = (Ok(Class::Local), Zone::Outside);
        }
        let doomed = want == Want::Doomed || marks.is_some_and(|marks| marks.strongest == Want::Doomed);
        item.class = match verdict.class {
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
            _ if verdict.class.is_err() && want != Want::Doomed => Reason::Regenerable,
            _ if is_worktree && ordinary => Reason::Worktree,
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
}
