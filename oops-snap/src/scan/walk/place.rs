//! What each directory hands down to its entries during the walk.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use oops_common::name::Name;
use oops_store::{Reason, classes::Zone, key, rules::Rules};

use super::marks::Marks;
use crate::{
    policy::{Marker, Naming, Sort},
    scan::{cache::Item, git_state::Part, repo::Index},
};

/// An ignored directory with more entries than this is left out: looking at them would slow every hook.
pub const CROWD: usize = 20_000;
/// The same for a directory that a call names.
pub const NAMED_CROWD: usize = 250_000;
/// The same for each directory right inside a named one that is probably a tool's own.
const GUESSED_CROWD: usize = 2_000;
/// For how many seconds a crowded directory is not looked at again.
pub const CROWD_MEMORY: u64 = 3600;

/// A count of the entries in a directory and below it, by which the walk gives up on one that has too many.
#[derive(Clone)]
pub struct Crowd {
    pub seen: Arc<AtomicUsize>,
    pub most: usize,
    /// Why the directory is left out if there are more.
    pub reason: Reason,
    /// Each directory right inside it is counted by itself.
    is_split: bool,
}

impl Crowd {
    pub fn of_at_most(most: usize) -> Crowd {
        Crowd { seen: Arc::default(), most, reason: Reason::TooMany, is_split: false }
    }

    /// The count for a directory that is probably a tool's own. Its subdirectories are counted apart, so that
    /// `~/.gradle/caches` does not take `~/.gradle/init.d` with it.
    pub fn of_guess(reason: Reason, above: Option<&Crowd>) -> Crowd {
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
pub struct Place<'a> {
    pub key: Name,
    pub depth: usize,
    pub zone: Zone,
    pub part: Part,
    pub rules: Arc<Rules>,
    /// Changes when `rules` do.
    pub rules_fingerprint: u64,
    pub index: Option<Arc<Index>>,
    pub marks: Option<&'a Marks>,
    /// The strongest way in which this directory, or one around it, is asked for.
    pub naming: Naming,
    /// The directory is not listed: only the names that lead to a marked path are looked at.
    pub only_marked: bool,
    /// The count of the ignored directory around this one.
    pub crowd: Option<Crowd>,
    /// The sort of what git does not track, in a directory that is a tool's own.
    pub generated: Option<Sort>,
    /// The marker in a directory that git does not ignore.
    pub marker: Option<Marker>,
}

impl<'a> Place<'a> {
    /// The place of a top directory that is listed whole.
    pub fn top(key: &[u8], marks: &'a Marks) -> Place<'a> {
        Place {
            key: key.into(),
            depth: 0,
            zone: Zone::Source,
            part: Part::Other,
            rules: Rules::none(),
            rules_fingerprint: 0,
            index: None,
            marks: Some(marks),
            naming: marks.naming,
            only_marked: false,
            crowd: None,
            generated: None,
            marker: None,
        }
    }

    /// The place of a top directory that is never listed, such as `/` or the home directory.
    pub fn unlisted_top(key: &[u8], marks: &'a Marks) -> Place<'a> {
        Place { zone: Zone::Outside, naming: Naming::Unnamed, only_marked: true, ..Place::top(key, marks) }
    }

    /// The fingerprint of its repository's index, or 0 outside a repository.
    pub fn index_fingerprint(&self) -> u64 {
        self.index.as_ref().map_or(0, |index| index.fingerprint)
    }

    fn has_marks_below(&self) -> bool {
        self.marks.is_some_and(|marks| !marks.below.is_empty())
    }

    pub fn is_crowded(&self) -> bool {
        self.crowd.as_ref().is_some_and(|crowd| crowd.seen.load(Relaxed) > crowd.most)
    }

    /// Whether the watcher can answer for its entries.
    pub fn is_watchable(&self) -> bool {
        self.zone != Zone::Git && !key::is_outside(&self.key)
    }

    /// Whether something in it or below it is named.
    pub fn is_asked_for(&self) -> bool {
        self.naming != Naming::Unnamed || self.has_marks_below()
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
    pub fn pass_through(self, reason: Reason) -> Result<Self, Reason> {
        if self.has_marks_below() {
            Ok(Place { only_marked: true, naming: Naming::Unnamed, crowd: None, ..self })
        } else {
            Err(reason)
        }
    }
}
