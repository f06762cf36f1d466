//! What a turn has really destroyed. A file that was only moved, or that git removed and still has, does not count.

use foldhash::HashSet;
use oops_common::Result;

use super::{effects::Effect, git::GitEffect, history::History, kind::Kind};
use crate::{Class, Id, git, git::Item, key};

/// What is worth a warning at a turn's end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Alarm {
    /// How many paths are really gone.
    pub deleted: usize,
    /// A git directory is among them.
    pub lost_git: bool,
    /// Another repository has taken the place of one.
    pub replaced_git: bool,
}

impl History<'_> {
    /// What some spans have destroyed.
    pub fn alarm(&self, spans: &[usize]) -> Result<Alarm> {
        let effects = self.effects(spans)?;
        let in_git = self.git_effects(spans)?;
        let mut alarm =
            Alarm { replaced_git: in_git.iter().any(|effect| self.replaces_repository(effect)), ..Alarm::default() };
        let net = effects.net(&[Kind::File]);
        let mut gone: HashSet<_> =
            net.iter().filter(|delta| delta.after.is_absent()).map(|delta| &delta.path).collect();
        let written: HashSet<Id> = effects.iter().filter_map(|effect| effect.segment.after.blob()).collect();
        for effect in effects.iter().filter(|effect| effect.segment.after.is_absent()) {
            let before = effect.segment.before;
            // A `.git` that is a file only points to a repository.
            let is_pointer = before.is(Class::Git) && !before.is_dir();
            let was_moved = before.blob().is_some_and(|id| written.contains(&id));
            let is_first_deletion = gone.remove(&effect.segment.path);
            if is_first_deletion && !is_pointer && !was_moved && !self.is_left_to_git(effect)? {
                alarm.deleted += 1;
                alarm.lost_git |= before.is(Class::Git) && !self.has_moved_git(effect)?;
            }
        }
        Ok(alarm)
    }

    fn replaces_repository(&self, effect: &GitEffect) -> bool {
        let was_removed = effect.transitions.iter().any(|transition| {
            let call = &self.log.entries[transition.from];
            !transition.after.exists() || call.risky && call.named.contains(&effect.dirs.own)
        });
        effect.before().exists() && effect.after().exists() && was_removed
    }

    /// Whether a git directory that is gone has turned up under another name.
    fn has_moved_git(&self, effect: &Effect) -> Result<bool> {
        let deltas = self.timeline.diff(effect.segment.from, effect.segment.to)?;
        Ok(deltas.iter().any(|delta| delta.before.is_absent() && delta.after.body == effect.segment.before.body))
    }

    /// Whether git itself removed a file that it has: with a linked worktree, or in going to another commit.
    fn is_left_to_git(&self, effect: &Effect) -> Result<bool> {
        let segment = &effect.segment;
        let repositories = git::repositories(&*self.top(segment.from)?);
        let Some(dirs) = repositories.iter().rfind(|dirs| key::within(&segment.path, &dirs.work_tree)) else {
            return Ok(false);
        };
        let (Some(before), Some(after)) = (self.view(segment.from, dirs)?, self.view(segment.to, dirs)?) else {
            return Ok(false);
        };
        let is_linked = dirs.own != dirs.common;
        let has_switched = before.items.get(&Item::Head) != after.items.get(&Item::Head);
        let has_new_commit = before.commit != after.commit && !self.log.entries[effect.span].risky;
        let was_git = if after.exists() { has_switched || has_new_commit } else { is_linked };
        let Some(blob) = segment.before.blob() else { return Ok(false) };
        let path = &segment.path[dirs.work_tree.len()..];
        let path = path.strip_prefix(b"/").unwrap_or(path);
        Ok(was_git
            && self.staged(&before).has_file(path, self.reader.objects.size(blob)?)
            && self.staged(&after).at(path).is_empty())
    }
}
