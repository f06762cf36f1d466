//! What a directory's own entries change for all that is in it: a `.git`, a file of rules, or a marker.

use std::sync::{Arc, PoisonError};

use oops_common::name::Name;
use oops_store::{
    Reason,
    classes::Zone,
    git::Repository,
    key,
    rules::{self, Rules, Texts},
    settings::Config,
    state::GitDir,
    sys::Dir,
};

use super::{place::Place, walker::Walker};
use crate::{
    policy::Marker,
    scan::{
        fingerprint::fingerprint,
        repo::{self, Index},
    },
};

impl Walker<'_> {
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
        let mut stamps = Vec::new();
        for file in rules::FILES.into_iter().filter(|file| has(file)) {
            let Ok(stat) = dir.stat(file) else { continue };
            // A file this new can change again and keep its stamp, so the next scan must not take it for the same.
            let nonce = if self.clock.trusts(&stat) { None } else { Some(oops_store::random_hex()) };
            stamps.push((stat.stamp, nonce));
        }
        if excludes.is_some() || !stamps.is_empty() {
            let dir = Arc::clone(dir);
            let read = move || {
                let [git, oops] = rules::FILES.map(|file| dir.read_small(file).unwrap_or_default());
                Texts { git, oops }
            };
            place.rules = Rules::below(Some(Arc::clone(&place.rules)), &place.key, excludes.as_ref(), read);
            place.rules_fingerprint = fingerprint((place.rules_fingerprint, stamps, excludes));
        }
        Ok(())
    }

    /// Starts afresh in a repository's working tree. The project root counts as one even without a `.git`.
    fn enter_repository(&self, place: &mut Place) -> Result<Option<rules::Excludes>, Reason> {
        let path = key::to_path(&place.key, self.root);
        let repository = Repository::at(&path);
        let nested_config;
        let config = if place.key.is_empty() {
            self.options.config
        } else {
            let Some(nested) = &repository else { return Ok(None) };
            if nested.is_linked() {
                return Err(Reason::Worktree);
            }
            nested_config = Config::load(Some(nested));
            &nested_config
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

    /// Records where the repository of a working tree is, for one whose `.git` only points there.
    pub(super) fn note_git_dir(&self, work_tree: &Name, found: &Repository) {
        let git_dir = GitDir {
            work_tree: work_tree.clone(),
            own: key::of(&found.own, self.root),
            common: key::of(&found.common, self.root),
        };
        self.meta.lock().unwrap_or_else(PoisonError::into_inner).git_dirs.push(git_dir);
    }
}
