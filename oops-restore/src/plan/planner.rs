//! A plan in the making, and the small steps that all parts of planning share.

use std::{collections::BTreeSet, rc::Rc};

use jiff::Timestamp;
use oops_common::{Result, name::Name, term};
use oops_store::{
    Node, Reason, database, key,
    state::{Reader, Top},
};

use super::{
    ignored::SourceRules,
    model::{Action, Basis, Plan, Weight},
    options::Options,
};

/// A plan in the making.
pub struct Planner<'a> {
    pub(super) reader: &'a Reader<'a>,
    pub(super) present: &'a Top,
    pub(super) options: &'a Options,
    only: key::Set,
    /// The paths that the user has named, other than the root. Local data in them is rolled back without `--ignored`.
    insisted: key::Set,
    pub(super) except: key::Set,
    /// What the present has been asked to save.
    pub(super) doomed: &'a BTreeSet<Name>,
    /// Names the program that has a file open, if the file is a database.
    pub(super) user_of: &'a dyn Fn(&Name) -> Option<String>,
    /// The databases that have been planned for as a whole.
    pub(super) databases: BTreeSet<Name>,
    pub(super) rules: SourceRules,
    pub(super) plan: Plan,
}

impl<'a> Planner<'a> {
    pub fn new(
        reader: &'a Reader<'a>,
        present: &'a Top,
        options: &'a Options,
        doomed: &'a BTreeSet<Name>,
        user_of: &'a dyn Fn(&Name) -> Option<String>,
    ) -> Planner<'a> {
        Planner {
            reader,
            present,
            options,
            only: options.scope.only.iter().collect(),
            insisted: options.scope.only.iter().filter(|path| !path.is_empty()).collect(),
            except: options.scope.except.iter().collect(),
            doomed,
            user_of,
            databases: BTreeSet::new(),
            rules: Default::default(),
            plan: Plan { root_mode: 0o755, ..Plan::default() },
        }
    }

    /// What is at a path now.
    pub(super) fn have(&self, path: &[u8]) -> Result<Node> {
        self.reader.lookup(self.present, path)
    }

    /// Whether the user's paths include one that differs. If `--except` leaves it out, the plan notes that.
    pub(super) fn select(&mut self, path: &Name) -> bool {
        let covers = |paths: &key::Set| paths.covers(path) || paths.covers(database::unit_of(path));
        if covers(&self.except) {
            self.plan.excepted.insert(path.clone());
            return false;
        }
        self.only.is_empty() || covers(&self.only)
    }

    /// Whether the user wants this local data back whatever has happened to it since.
    pub(super) fn is_insisted_on(&self, path: &[u8]) -> bool {
        self.options.scope.data || self.insisted.covers(path) || self.insisted.covers(database::unit_of(path))
    }

    pub(super) fn keep(&mut self, path: &Name, weight: Weight, why: impl ToString) {
        self.plan.keep(path, weight, why);
    }

    /// Says that a path comes back from an older snapshot than it should.
    pub(super) fn note_age(&mut self, path: &Name, time: Timestamp, reason: Reason) {
        let age = term::age(time, Timestamp::now());
        self.plan
            .older
            .insert(path.clone(), format!("the last saved copy, from {age}; what came later was not saved ({reason})"));
    }

    pub(super) fn keep_changed_data(&mut self, path: &Name) {
        self.keep(path, Weight::Data, "changed");
    }

    /// Adds an action to the plan, with no further check.
    pub(super) fn act(&mut self, path: &Name, have: Node, want: Node, from: &Rc<Top>, basis: Basis) {
        let action = Action {
            have,
            want,
            whole: false,
            above_root: false,
            merged: false,
            conflict: false,
            basis,
            from: Rc::clone(from),
        };
        self.plan.kept.remove(path);
        self.plan.actions.insert(path.clone(), action);
    }
}
