//! A finished plan: what happens to each path, and why the others stay as they are.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    rc::Rc,
};

use oops_common::{
    name::Name,
    record::{Change, Op},
};
use oops_store::{
    Id, Node,
    effect::Kind,
    state::{Delta, Top},
    timeline::change,
};

/// On what grounds a path is restored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Basis {
    /// It is made to match, and deleted only if it is source by both sides' rules.
    Source,
    /// A call named it, so it is put back exactly.
    Named,
    /// It only comes back if it is missing.
    Local,
}

/// One path that changes.
#[derive(Clone, Debug)]
pub struct Action {
    /// What is there now.
    pub have: Node,
    /// What will be there. A directory comes back empty, and its entries are actions of their own, unless it is
    /// `whole`.
    pub want: Node,
    /// The directory comes back with all that was saved in it, as a `.git` does.
    pub whole: bool,
    /// It is a parent of the project's root, both are gone, and it is made when the root is.
    pub above_root: bool,
    /// `want` is the result of a merge, which keeps later edits.
    pub merged: bool,
    /// It gets conflict markers.
    pub conflict: bool,
    pub(super) basis: Basis,
    /// The snapshot that `want` is from.
    pub(super) from: Rc<Top>,
}

/// How much it matters that a path is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Weight {
    /// Keeping it is normal, and only worth a mention.
    Remark,
    /// It is local data, which `--ignored` rolls back.
    Data,
    /// It should have been restored, and cannot be.
    Shortfall,
    /// It can be restored by another run, once the user has done something such as stopping a program.
    Retry,
    /// Later work has changed the same thing.
    Conflict,
}

/// A path that stays as it is, though it differs.
#[derive(Clone, Debug)]
pub struct Kept {
    pub weight: Weight,
    pub why: String,
}

impl Kept {
    /// Why it stays. This is for output that has no heading to say that the path is local data.
    pub fn reason(&self) -> String {
        if self.weight == Weight::Data {
            format!("local data, {}; --ignored rolls it back", self.why)
        } else {
            self.why.clone()
        }
    }
}

/// Something that is renamed to the key that it had.
#[derive(Clone, Debug)]
pub struct MoveBack {
    /// The key that it has now.
    pub from: Name,
    /// What the present says of it.
    pub node: Node,
}

/// What a restore will do.
#[derive(Debug, Default)]
pub struct Plan {
    pub actions: BTreeMap<Name, Action>,
    /// What was never saved and is moved back, by the key that it gets.
    pub moves: BTreeMap<Name, MoveBack>,
    pub kept: BTreeMap<Name, Kept>,
    /// Local data that changed during the rows and stays, because it is new or a running program writes it too.
    pub incidental_data: BTreeMap<Name, Kind>,
    /// Some local data is left for `--ignored`.
    pub leaves_data: bool,
    /// What is gone for good.
    pub lost: BTreeSet<Name>,
    /// What comes back from an older snapshot, and what to say about that.
    pub older: BTreeMap<Name, String>,
    /// What the user has told it to leave out.
    pub excepted: BTreeSet<Name>,
    /// The files of which only some hunks are taken back.
    pub in_part: BTreeSet<Name>,
    /// Merged content, which is not in the store yet.
    pub blobs: HashMap<Id, Vec<u8>>,
    /// Paths that the look at the present did not save. They must be saved, and the plan made again.
    pub needs: BTreeSet<Name>,
    /// The mode for the root, should it have to be made.
    pub root_mode: u16,
    /// The root goes too, if nothing is left in it.
    pub removes_root: bool,
}

impl Plan {
    /// The plan as it is shown. A directory that comes or goes with its files is not listed itself.
    pub fn changes(&self) -> Vec<Change> {
        let mut deltas = Vec::new();
        for (path, action) in &self.actions {
            deltas.push(Delta { path: path.clone(), before: action.have, after: action.want });
        }
        let mut changes = Vec::new();
        for delta in change::without_implied_dirs(deltas) {
            let action = &self.actions[&delta.path];
            let op = if action.have.is_absent() {
                Op::Create
            } else if action.want.is_absent() {
                Op::Delete
            } else if action.merged {
                Op::Merge
            } else {
                Op::Overwrite
            };
            changes.push(Change { conflict: action.conflict, ..change_record(&delta.path, op, None) });
        }
        for (path, back) in &self.moves {
            changes.push(change_record(path, Op::Create, Some(format!("moved back from {}", back.from))));
            changes.push(change_record(&back.from, Op::Delete, Some(format!("moved back to {path}"))));
        }
        for (path, kept) in &self.kept {
            let conflict = kept.weight == Weight::Conflict;
            changes.push(Change { conflict, ..change_record(path, Op::Keep, Some(kept.reason())) });
        }
        changes
    }

    /// Whether it keeps modified local data that `--ignored` would roll back.
    pub fn keeps_data(&self) -> bool {
        self.kept_as(Weight::Data).next().is_some()
    }

    /// The paths that are kept with some weight, each with the reason.
    pub fn kept_as(&self, weight: Weight) -> impl Iterator<Item = (&Name, &str)> {
        self.kept.iter().filter(move |(_, kept)| kept.weight == weight).map(|(path, kept)| (path, &*kept.why))
    }

    /// Whether running the same revert again would get no further, so that its rows can count as taken back. Skipped
    /// conflicts are given up on only by a run that has nothing else to do.
    pub fn is_final(&self, changes_anything: bool) -> bool {
        let has_markers = self.actions.values().any(|action| action.conflict);
        self.kept_as(Weight::Retry).next().is_none() && (!self.has_conflict() || !changes_anything || has_markers)
    }

    pub fn has_conflict(&self) -> bool {
        self.kept_as(Weight::Conflict).next().is_some()
    }

    pub fn keep(&mut self, path: &Name, weight: Weight, why: impl ToString) {
        self.actions.remove(path);
        self.kept.insert(path.clone(), Kept { weight, why: why.to_string() });
    }
}

/// The record that says what happens to a path.
pub fn change_record(path: &Name, op: Op, reason: Option<String>) -> Change {
    Change { op, path: path.lossy(), path_hex: path.hex_if_lossy(), reason, conflict: false }
}
