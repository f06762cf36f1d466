//! A finished plan for the repositories.

use oops_common::{name::Name, record::RefMove};
use oops_store::{
    effect::Reversal,
    git::{Item, Repository, Stash, Value},
    key,
};

use super::describe::Line;
use crate::apply::Piece;

/// What can be done to one repository.
#[derive(Debug)]
pub struct RepositoryPlan {
    pub(super) repository: Repository,
    pub reversal: Reversal,
    /// The reversal in words.
    pub lines: Vec<Line>,
    /// The reversal will be carried out. Otherwise it is only shown.
    pub is_chosen: bool,
}

/// What happens to all repositories.
#[derive(Debug, Default)]
pub struct GitPlan {
    pub repositories: Vec<RepositoryPlan>,
    /// Files that a git directory lacks. Adding them moves nothing.
    pub files: Vec<Piece>,
    /// The git directories that had lost `HEAD`, `objects` or `refs`, and are filled again.
    pub mended: Vec<Name>,
    /// The git directories that come back with some of the rows' doings still in them.
    pub unfinished: Vec<Name>,
    /// The branches and stashes that a snapshot has saved, are missing now, and stay so.
    pub missing: Vec<String>,
}

impl RepositoryPlan {
    fn moves(&self) -> Vec<RefMove> {
        let Reversal { effect, moves, restaging, .. } = &self.reversal;
        let record =
            |name: &[u8], from, to| RefMove { repository: effect.dirs.own.clone(), name: name.into(), from, to };
        let encode = |value: &Option<Value>| value.as_ref().map(Value::text);
        let mut records: Vec<_> =
            moves.iter().map(|one| record(one.item.name(), encode(&one.from), encode(&one.to))).collect();
        if let Some(restaging) = restaging {
            let index = restaging.saved_in.as_deref().unwrap_or(effect.before()).index;
            records.push(record(b"index", None, index.blob().map(|id| id.to_string())));
        }
        records
    }

    /// The stash afterwards: the entries that it had in their order, and newer ones on top.
    pub(super) fn stash(&self) -> Vec<Stash> {
        let Reversal { effect, now, moves, .. } = &self.reversal;
        let is_there = |entry: &Stash| match moves.iter().find(|one| one.item == Item::Stash(entry.id.clone())) {
            Some(one) => one.to.is_some(),
            None => now.stash.iter().any(|other| other.id == entry.id),
        };
        let mut stash: Vec<Stash> = Vec::new();
        for entry in effect.transitions.iter().flat_map(|transition| &transition.before.stash).chain(&now.stash) {
            if is_there(entry) && stash.iter().all(|other| other.id != entry.id) {
                stash.push(entry.clone());
            }
        }
        stash
    }
}

impl GitPlan {
    pub fn chosen(&self) -> impl Iterator<Item = &RepositoryPlan> {
        self.repositories.iter().filter(|plan| plan.is_chosen)
    }

    /// The repositories in which the rows' doings stay.
    pub fn left(&self) -> impl Iterator<Item = &RepositoryPlan> {
        self.repositories.iter().filter(|plan| !plan.is_chosen)
    }

    pub fn moves(&self) -> Vec<RefMove> {
        self.chosen().flat_map(RepositoryPlan::moves).collect()
    }

    /// What comes back in git directories and is worth listing. Single objects are not.
    pub fn refilled(&self) -> Vec<Name> {
        let mut refilled = self.mended.clone();
        for Reversal { effect, moves, lost, .. } in self.chosen().map(|plan| &plan.reversal) {
            refilled.extend(lost.keys().cloned());
            let settings = moves.iter().filter(|one| matches!(one.item, Item::Setting(_)) && one.from.is_none());
            refilled.extend(settings.map(|one| key::join(&effect.dirs.common, one.item.name())));
        }
        refilled
    }

    pub fn changes_anything(&self) -> bool {
        !self.mended.is_empty() || self.chosen().next().is_some()
    }

    /// Whether `--git` would take more back, and meet no conflict.
    pub fn can_be_offered(&self) -> bool {
        (self.left().next().is_some() || !self.unfinished.is_empty()) && !self.has_conflict()
    }

    /// Whether nothing that the rows did in git is left for a later run.
    pub fn is_complete(&self) -> bool {
        self.left().next().is_none() && self.unfinished.is_empty() && self.mended.is_empty()
    }

    pub fn has_pushed(&self) -> bool {
        self.repositories.iter().flat_map(|plan| &plan.lines).any(|line| line.has_pushed)
    }

    pub fn has_conflict(&self) -> bool {
        self.repositories.iter().any(|plan| plan.reversal.has_conflict())
    }

    pub fn conflicts(&self) -> impl Iterator<Item = &Item> {
        self.repositories.iter().flat_map(|plan| &plan.reversal.conflicts)
    }

    /// The keys of the git directories that it writes in.
    pub fn dirs(&self) -> Vec<Name> {
        let dirs = self.chosen().map(|plan| &plan.reversal.effect.dirs);
        dirs.flat_map(|dirs| [dirs.own.clone(), dirs.common.clone()]).chain(self.mended.iter().cloned()).collect()
    }
}
