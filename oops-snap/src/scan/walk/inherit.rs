//! Whether the walk enters a subdirectory, and what that inherits if so.

use oops_store::{
    Class, Reason,
    classes::{Verdict, Zone},
    git::Repository,
    key,
    state::MAX_DEPTH,
};

use super::{
    place::{CROWD, CROWD_MEMORY, Crowd, NAMED_CROWD, Place},
    walker::Walker,
};
use crate::{
    policy::{self, Decision, Naming, Sort},
    scan::{cache::Item, git_state::Part},
};

/// What has been found out about a subdirectory.
struct Findings {
    sort: Sort,
    /// What the policy says of the directory itself, whatever is named below it.
    decision: Decision,
    /// It is a linked worktree that a call reaches into.
    is_worktree: bool,
}

impl<'a> Walker<'a> {
    /// What a subdirectory inherits, or why it is not entered.
    pub(super) fn place_below(
        &self,
        above: &Place<'a>,
        part: Part,
        item: &mut Item,
        old: Option<&Item>,
    ) -> Result<Place<'a>, Reason> {
        let marks = above.marks.and_then(|marks| marks.below.get(&item.name));
        let naming = above.naming.max(marks.map_or(Naming::Unnamed, |marks| marks.naming));
        let key = key::join(&above.key, &item.name);
        let depth = above.depth + 1;
        let verdict = item.verdict;
        let mut place =
            Place { key, depth, zone: verdict.zone, part, marks, naming, only_marked: false, ..above.clone() };
        place.marker = None;
        if let Some((_, reason)) = self.fenced.iter().find(|(fenced, _)| *fenced == place.key) {
            return Err(*reason);
        }
        let mut sort = above.sort_of(item);
        let worktree = self.threatened_worktree(&place, verdict);
        if let Some(repository) = &worktree {
            self.note_git_dir(&place.key, repository);
        }
        let is_worktree = worktree.is_some();
        // The way to a named path, or to the project's repository, may lead through any directory.
        let is_way = above.zone == Zone::Outside && above.only_marked && naming == Naming::Unnamed;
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

        let decide = |naming| policy::decide(sort, naming, self.options.settings.secrets);
        let decision = decide(naming);
        let strongest = naming.max(marks.map_or(Naming::Unnamed, |marks| marks.strongest));
        item.class = match decide(strongest) {
            _ if marks.is_some_and(|marks| marks.git) => Class::Git,
            Decision::Save(class) | Decision::Hold(class) => class,
            Decision::SaveIfSmall => Class::Local,
            Decision::LeaveOut(reason) => return Err(reason),
        };
        // A directory that was crowded within the hour still counts as crowded.
        let remembered =
            old.filter(|old| old.stamp.inode == item.stamp.inode && !self.options.rehash).map_or(0, |old| old.memo);
        if item.class == Class::Local && (self.now..=self.now + CROWD_MEMORY).contains(&remembered) {
            item.memo = remembered;
        }
        self.limit(place, above, item, Findings { sort, decision, is_worktree })
    }

    /// Settles how much of a subdirectory is looked at: nothing, only the way to what is marked, or all of it up to some
    /// number of entries.
    fn limit(&self, place: Place<'a>, above: &Place, item: &Item, findings: Findings) -> Result<Place<'a>, Reason> {
        let Findings { sort, decision, is_worktree } = findings;
        let settings = self.options.settings;
        let is_unnamed = place.naming == Naming::Unnamed;
        if place.depth >= MAX_DEPTH {
            return Err(Reason::TooDeep);
        }
        if item.class == Class::Git {
            if settings.max_git == 0 {
                return Err(Reason::GitBudget);
            }
            if above.only_marked && is_unnamed && !place.marks.is_some_and(|marks| marks.git) {
                return place.pass_through(Reason::NotLooked);
            }
            return Ok(Place { zone: Zone::Git, crowd: None, ..place });
        }
        if self.home.as_ref() == Some(&place.key) {
            return place.pass_through(Reason::Home);
        }
        if let Decision::LeaveOut(reason) = decision {
            return place.pass_through(reason);
        }
        if decision == Decision::SaveIfSmall
            && let Sort::Guess(reason) = sort
        {
            return Ok(Place { crowd: Some(Crowd::of_guess(reason, above.crowd.as_ref())), ..place });
        }

        let is_local = item.class == Class::Local;
        let crowd = match place.naming {
            Naming::Unnamed if is_worktree => return place.pass_through(Reason::Worktree),
            Naming::Unnamed if above.only_marked => return place.pass_through(Reason::NotLooked),
            Naming::Unnamed if is_local && settings.max_ignored == 0 => return place.pass_through(Reason::OverBudget),
            Naming::Unnamed if is_local && item.memo != 0 => return place.pass_through(Reason::TooMany),
            Naming::Unnamed if is_local && above.crowd.is_none() => Some(Crowd::of_at_most(CROWD)),
            Naming::Named if is_local && (above.naming != Naming::Named || above.crowd.is_none()) => {
                Some(Crowd::of_at_most(NAMED_CROWD))
            }
            Naming::Doomed => None,
            _ => above.crowd.clone(),
        };
        Ok(Place { crowd, ..place })
    }

    /// The repository of a directory that a call reaches into, if that is a linked worktree. Its own project takes no
    /// snapshot for that call, so what is named there is saved as it would be outside.
    fn threatened_worktree(&self, place: &Place, verdict: Verdict) -> Option<Repository> {
        let is_reached = place.naming != Naming::Unnamed || place.marks.is_some();
        if !is_reached || matches!(verdict.class, Ok(Class::Git) | Err(Reason::Oopsignore | Reason::Regenerable)) {
            return None;
        }
        Repository::at(&key::to_path(&place.key, self.root)).filter(Repository::is_linked)
    }
}
