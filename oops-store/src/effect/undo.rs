//! Which row undo and redo are about. Whoever wants to know asks about each row in turn, newest first.

use jiff::Timestamp;
use oops_common::{Result, name::Name, record::trigger};

use super::{effects::Effects, history::History, kind::Kind};
use crate::{
    Class, database, key,
    log::{Purpose, Scope},
    timeline::Role,
};

/// Why undo goes on past a row that did something.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Passed {
    /// Only effects of this kind are left of it. The path is an example.
    Only(Kind, Name),
    /// All that it changed is as it was again.
    AlreadyBack,
    /// It made a repository, and the user has gone on to earlier rows.
    NewRepository,
    /// It is another session's, and the asking one has a row of its own.
    OtherSession,
}

/// What undo or redo makes of a row.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ruling {
    /// This is the row to take back, unless a newer one is.
    Target,
    /// It goes on to the row before, and has to say so.
    Passed(Passed),
    /// It goes on to the row before, and there is nothing to say.
    Nothing,
    /// It goes no further back.
    Stop,
}

/// What no revert has taken back of a row.
struct Rest {
    /// The spans that have not been undone.
    open: Vec<usize>,
    effects: Effects,
    /// The spans whose effects in git count.
    in_git: Vec<usize>,
    has_new_repository: bool,
}

impl History<'_> {
    /// Whether a snapshot is the kind of row that undo takes back.
    pub fn is_undoable_kind(&self, at: usize) -> bool {
        let entry = &self.log.entries[at];
        let span = &self.timeline.spans[at];
        if entry.dropped {
            return false;
        }
        match span.role {
            Role::Turn | Role::BlindTurn => true,
            Role::Call | Role::Edit => span.turn.is_none(),
            Role::Restore => entry.restore.as_ref().is_some_and(|restore| restore.purpose == Purpose::Restore),
            Role::Commit => span.post.is_some(),
            Role::Gap => {
                entry.trigger == trigger::MANUAL && !self.timeline.spans[at..].iter().any(|span| span.role.is_turn())
            }
            Role::Import => false,
        }
    }

    /// What an undo of some scope makes of a row.
    pub fn rule_on_undo(&self, at: usize, scope: &Scope) -> Result<Ruling> {
        if !self.is_undoable_kind(at) {
            return Ok(Ruling::Nothing);
        }
        if !scope.only.is_empty() {
            return self.rule_on_paths(at, &scope.only);
        }
        let parts = self.timeline.parts(at);
        let open = self.timeline.standing(at);
        if !open.is_empty() && self.attempts_on(at).next().is_some() {
            return Ok(Ruling::Target);
        }
        // Of a step that has been undone, only the local data that the undo has left counts, and only with `--ignored`.
        let effects = self
            .unreverted(&parts)?
            .keeping(|effect| !self.timeline.is_reverted(effect.span) || scope.data && effect.is_to_data());
        let in_git = self.unreverted_in_git(if scope.git { &parts } else { &open });
        for &kind in Kind::UNDONE {
            if self.first_standing(&effects, &[kind])?.is_some() {
                return Ok(Ruling::Target);
            }
        }
        let reversals = self.standing_in_git(&in_git)?;
        if reversals.iter().any(|reversal| !reversal.created) || self.has_broken_git(&in_git)? {
            return Ok(Ruling::Target);
        }
        self.rule_on_rest(at, scope, &Rest { open, effects, in_git, has_new_repository: !reversals.is_empty() })
    }

    /// What undo makes of a row of which a plain undo can take nothing back. It may stop there once, to say so. After
    /// the user has undone an older row, it passes over this one.
    fn rule_on_rest(&self, at: usize, scope: &Scope, rest: &Rest) -> Result<Ruling> {
        let Rest { open, effects, in_git, has_new_repository } = rest;
        let has_gone_past = self.has_gone_past(at);
        if let Some(path) = self.first_standing(effects, &[Kind::Loss])? {
            return Ok(if has_gone_past { Ruling::Passed(Passed::Only(Kind::Loss, path)) } else { Ruling::Target });
        }
        if !has_gone_past
            && self.first_standing(effects, &[Kind::Regenerable])?.is_some()
            && !self.moves(open)?.is_empty()
        {
            return Ok(Ruling::Target);
        }
        if *has_new_repository && !open.is_empty() {
            return Ok(if has_gone_past { Ruling::Passed(Passed::NewRepository) } else { Ruling::Target });
        }
        let mut passed = None;
        for &kind in Kind::PASSED_OVER {
            let Some(path) = self.first_standing(effects, &[kind])? else { continue };
            if kind.is_asked_for(scope, open) && !has_gone_past {
                return Ok(Ruling::Target);
            }
            passed = passed.or(Some(Passed::Only(kind, path)));
        }
        if open.is_empty() {
            return Ok(Ruling::Nothing);
        }
        if !effects.net(Kind::SHOWN).is_empty() || self.changes_git(in_git)? {
            // On another branch its changes only seem to be gone.
            if self.branch_if_left(open)?.is_some() && !has_gone_past {
                return Ok(Ruling::Target);
            }
            passed = passed.or(Some(Passed::AlreadyBack));
        }
        Ok(passed.map_or(Ruling::Nothing, Ruling::Passed))
    }

    /// With paths, a row is the target if anything that it did to them stands.
    fn rule_on_paths(&self, at: usize, paths: &[Name]) -> Result<Ruling> {
        let parts = self.timeline.parts(at);
        let effects = at_paths(self.unreverted(&parts)?, paths);
        if effects.iter().next().is_none() {
            return Ok(Ruling::Nothing);
        }
        for kinds in [&[Kind::File], Kind::DATA, Kind::UNSAVED] {
            if self.first_standing(&effects, kinds)?.is_some() {
                return Ok(Ruling::Target);
            }
        }
        if self.was_cut_short(at) || self.branch_if_left(&parts)?.is_some() && !effects.net(&[Kind::File]).is_empty() {
            return Ok(Ruling::Target);
        }
        let has_changed_them = !effects.net(Kind::UNDONE).is_empty();
        Ok(if has_changed_them { Ruling::Passed(Passed::AlreadyBack) } else { Ruling::Nothing })
    }

    /// What a redo of some scope makes of a row.
    pub fn rule_on_redo(&self, at: usize, scope: &Scope) -> Result<Ruling> {
        let span = &self.timeline.spans[at];
        if span.role.is_step() || span.role == Role::BlindTurn {
            return Ok(if self.has_effects(at)? { Ruling::Stop } else { Ruling::Nothing });
        }
        let end = span.post.and_then(|post| self.log.entries[post].restore.as_ref());
        let is_undo = span.role == Role::Restore && end.is_some_and(|end| end.purpose == Purpose::Revert);
        if !is_undo || self.log.entries[at].dropped || self.timeline.is_reverted(at) {
            return Ok(Ruling::Nothing);
        }
        let effects = self.unreverted(&[at])?;
        let is_target = if scope.only.is_empty() {
            self.taken_back_by(at).is_some() || effects.iter().next().is_some() || self.changes_git(&[at])?
        } else {
            at_paths(effects, &scope.only).iter().next().is_some()
        };
        Ok(if is_target { Ruling::Target } else { Ruling::Nothing })
    }

    /// The reverts of a row that have been begun and not taken back, oldest first.
    pub fn attempts_on(&self, row: usize) -> impl DoubleEndedIterator<Item = usize> {
        self.restores_after(row).filter(move |at| {
            let is_revert =
                self.log.entries[*at].restore.as_ref().is_some_and(|start| start.purpose != Purpose::Restore);
            is_revert && self.log.details(*at).rows.contains(&self.log.entries[row].id)
        })
    }

    /// Whether the last revert of a row was killed or failed. Running it again must finish it, and nothing else.
    pub fn was_cut_short(&self, row: usize) -> bool {
        self.attempts_on(row).next_back().is_some_and(|at| self.taken_back_by(at).is_none())
    }

    /// Whether a row that is older than this one has been undone since.
    fn has_gone_past(&self, row: usize) -> bool {
        let is_older = |id: &String| self.log.entries[row..].iter().all(|entry| entry.id != *id);
        let mut marks = self.restores_after(row).filter_map(|at| self.timeline.spans[at].post);
        marks.any(|post| {
            let end = self.log.entries[post].restore.as_ref().filter(|end| end.purpose == Purpose::Revert);
            end.is_some_and(|end| !end.reverted.is_empty() && end.reverted.iter().all(is_older))
        })
    }

    /// The branch that some spans began and ended on, if another is checked out now.
    pub fn branch_if_left(&self, spans: &[usize]) -> Result<Option<Name>> {
        let Some(end) = spans.iter().map(|at| self.timeline.spans[*at].end).max() else { return Ok(None) };
        let (Some(then), Some(now)) = (self.project_view(end)?, self.project_view(self.present())?) else {
            return Ok(None);
        };
        let Some(branch) = then.branch() else { return Ok(None) };
        let was_entered = self.project_view(spans[0])?.is_some_and(|start| start.branch() == now.branch());
        let still_exists = now.items.contains_key(&crate::git::Item::Ref(branch.clone()));
        Ok((now.branch() != Some(branch) && still_exists && !was_entered).then(|| branch.clone()))
    }

    /// When a row last did something that has not been undone.
    pub fn last_active(&self, row: usize) -> Result<Timestamp> {
        let mut last = self.log.entries[row].time;
        for step in self.timeline.standing(row).into_iter().filter(|at| self.timeline.spans[*at].role.is_step()) {
            if self.has_effects(step)? {
                last = last.max(self.log.entries[self.timeline.spans[step].post.unwrap_or(step)].time);
            }
        }
        Ok(last)
    }
}

/// The effects at or under some paths. A `.git`, or a directory that was not saved, is one effect for all in it.
fn at_paths(effects: Effects, paths: &[Name]) -> Effects {
    let paths: key::Set = paths.iter().collect();
    effects.keeping(|effect| {
        let path = &effect.segment.path;
        let has_no_parts =
            !effect.segment.before.is_dir() && !effect.segment.after.is_dir() || effect.segment.before.is(Class::Git);
        paths.covers(path) || paths.covers(database::unit_of(path)) || has_no_parts && paths.has_below(path)
    })
}
