//! The work that the walk leaves to be finished: a tree of the directories in which something has changed.

use std::sync::Arc;

use oops_common::name::Name;

use super::{
    cache::{Item, Record},
    repo::Index,
};
use crate::policy::Naming;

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
    pub old: Option<OldDir>,
    /// The fingerprint of the rules and settings that it inherited, if a later scan may ever pass it over.
    pub context: Option<u64>,
}

impl Visit {
    /// The directory's entries as the last scan saw them.
    pub fn old_items(&self) -> &[Item] {
        self.old.as_ref().map_or(&[], |old| &old.record.items)
    }
}

/// A directory as the last scan saw it.
#[derive(Debug)]
pub struct OldDir {
    /// Its entry in its parent.
    pub item: Item,
    pub record: Record,
}

/// What is left to do for an item.
#[derive(Debug, Default)]
pub enum Todo {
    #[default]
    Nothing,
    /// It is to be read, or its content is known but counts against a budget.
    File {
        naming: Naming,
        /// It is probably a tool's own, and is saved only if it fits the budget for such guesses.
        is_guess: bool,
        needs_reading: bool,
    },
    /// It is a directory with work left.
    Finish(Box<Visit>),
}

/// The project's root or `/`, and what is left to do in it.
pub struct Walked {
    pub item: Item,
    pub todo: Todo,
}

/// Calls `each` for every directory with work left, parents first.
pub fn each_visit(todos: &mut [Todo], each: &mut dyn FnMut(&mut Visit)) {
    for todo in todos {
        if let Todo::Finish(visit) = todo {
            each(visit);
            each_visit(&mut visit.todo, each);
        }
    }
}
