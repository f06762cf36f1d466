//! Deciding what a restore does. Planning reads snapshots and writes nothing.
//!
//! [`rewind`] and [`revert`] say what they wish each path to be. [`Planner::offer`] turns a wish
//! into an action or a reason to keep the path, and [`settle`] makes the actions fit together.

mod databases;
mod dot_git;
mod ignored;
mod moves;
pub mod revert;
pub mod rewind;
mod settle;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    rc::Rc,
};

use jiff::Timestamp;
use oops_common::{
    Result,
    name::Name,
    record::{Change, Op},
    term,
};
use oops_store::{
    Body, Class, Id, Node, Reason, database,
    effect::Kind,
    key,
    log::Scope,
    state::{Delta, Reader, Top},
    timeline::change,
};

/// What to do when both a reverted step and later work changed the same thing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OnConflict {
    #[default]
    Abort,
    Markers,
    Skip,
}

/// The user's choices.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Which paths, and whether git and modified local data too.
    pub scope: Scope,
    /// Of local data, only what a call has damaged: none that is live or new.
    pub only_damaged_data: bool,
    /// A `.git` that is gone comes back as it last was, not as it was in the snapshot.
    pub last_git: bool,
    pub on_conflict: OnConflict,
    /// The IDs of the hunks to which a revert is limited, in the files that they are of.
    pub hunks: Vec<String>,
}

/// On what grounds a path is restored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Basis {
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
    pub have: Node,
    /// A directory comes back empty, and its entries are actions of their own, unless it is `whole`.
    pub want: Node,
    pub whole: bool,
    /// It is a directory above a root that is gone, and is made along with that.
    pub above_root: bool,
    pub merged: bool,
    /// It gets conflict markers.
    pub conflict: bool,
    basis: Basis,
    /// The snapshot that `want` is from.
    from: Rc<Top>,
}

/// How much it matters that a path is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Weight {
    /// That is how a restore works.
    Remark,
    /// It is local data, which `--ignored` rolls back.
    Data,
    /// The restore falls short.
    Shortfall,
    /// It falls short until the user has done something, and is then to be run again.
    Retry,
    Conflict,
}

/// A path that stays as it is, though it differs.
#[derive(Clone, Debug)]
pub struct Kept {
    pub weight: Weight,
    pub why: String,
}

impl Kept {
    /// Why it stays, for where nothing else says what kind of path it is.
    pub fn reason(&self) -> String {
        if self.weight == Weight::Data {
            format!("local data, {}; --ignored rolls it back", self.why)
        } else {
            self.why.clone()
        }
    }
}

/// What a restore will do.
#[derive(Debug, Default)]
pub struct Plan {
    pub actions: BTreeMap<Name, Action>,
    /// What was never saved and is moved back, by the key that it gets.
    pub moves: BTreeMap<Name, moves::MoveBack>,
    pub kept: BTreeMap<Name, Kept>,
    /// The local data that stays, and that the rows may not have meant to change: it is live, or new.
    pub by_the_way: BTreeMap<Name, Kind>,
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
    /// What the present must save before this plan is any good.
    pub needs: BTreeSet<Name>,
    /// The mode for the root, should it have to be made.
    pub root_mode: u16,
    /// The root goes too, if nothing is left in it.
    pub removes_root: bool,
}

impl Plan {
    /// The plan as it is shown: a directory that comes or goes with its files goes without saying.
    pub fn changes(&self) -> Vec<Change> {
        let line = |path: &Name, op, reason, conflict| Change {
            op,
            path: path.lossy(),
            path_hex: path.hex_if_lossy(),
            reason,
            conflict,
        };
        let deltas = self.actions.iter().map(|(path, action)| Delta {
            path: path.clone(),
            before: action.have,
            after: action.want,
        });
        let action = |delta: &Delta| {
            let action = &self.actions[&delta.path];
            let op = match change::status(delta) {
                'A' => Op::Create,
                'D' => Op::Delete,
                _ if action.merged => Op::Merge,
                _ => Op::Overwrite,
            };
            line(&delta.path, op, None, action.conflict)
        };
        let kept = self
            .kept
            .iter()
            .map(|(path, kept)| line(path, Op::Keep, Some(kept.reason()), kept.weight == Weight::Conflict));
        let moved = self.moves.iter().flat_map(|(path, back)| {
            let create = line(path, Op::Create, Some(format!("moved back from {}", back.from)), false);
            [create, line(&back.from, Op::Delete, Some(format!("moved back to {path}")), false)]
        });
        change::without_implied_dirs(deltas.collect()).iter().map(action).chain(moved).chain(kept).collect()
    }

    /// The paths that are kept with some weight, each with the reason.
    pub fn kept_as(&self, weight: Weight) -> impl Iterator<Item = (&Name, &str)> {
        self.kept.iter().filter(move |(_, kept)| kept.weight == weight).map(|(path, kept)| (path, &*kept.why))
    }

    /// Whether another run would get no further. Conflicts are given up on only by a run that has nothing else to do.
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

/// A plan in the making.
pub struct Planner<'a> {
    reader: &'a Reader<'a>,
    present: &'a Top,
    options: &'a Options,
    only: key::Set,
    /// Those of `only` that are less than the whole project.
    insisted: key::Set,
    except: key::Set,
    /// What the present has been asked to save.
    doomed: &'a BTreeSet<Name>,
    /// The program that has a file open, if that is a database.
    user_of: &'a dyn Fn(&Name) -> Option<String>,
    /// The databases that have been planned for as a whole.
    databases: BTreeSet<Name>,
    rules: ignored::Judge,
    plan: Plan,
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

    fn have(&self, path: &[u8]) -> Result<Node> {
        self.reader.lookup(self.present, path)
    }

    /// Whether the restore is about a path that differs.
    fn select(&mut self, path: &Name) -> bool {
        let covers = |paths: &key::Set| paths.covers(path) || paths.covers(database::unit_of(path));
        if covers(&self.except) {
            self.plan.excepted.insert(path.clone());
            return false;
        }
        self.only.is_empty() || covers(&self.only)
    }

    /// Whether the user wants this local data back whatever has happened to it since.
    fn is_insisted_on(&self, path: &[u8]) -> bool {
        self.options.scope.data || self.insisted.covers(path) || self.insisted.covers(database::unit_of(path))
    }

    fn keep(&mut self, path: &Name, weight: Weight, why: impl ToString) {
        self.plan.keep(path, weight, why);
    }

    /// Says that a path comes back from an older snapshot than it should.
    fn note_age(&mut self, path: &Name, time: Timestamp, reason: Reason) {
        let age = term::age(time, Timestamp::now());
        self.plan
            .older
            .insert(path.clone(), format!("the last saved copy, from {age}; what came later was not saved ({reason})"));
    }

    fn keep_changed_data(&mut self, path: &Name) {
        self.keep(path, Weight::Data, "changed");
    }

    fn act(&mut self, path: &Name, have: Node, want: Node, from: &Rc<Top>, basis: Basis) {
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

    /// Considers making a path `want`, as it is in `from`.
    fn offer(&mut self, path: &Name, have: Node, want: Node, from: &Rc<Top>, basis: Basis) -> Result<()> {
        let only_a_way = want.folder().is_some_and(|folder| folder.partial) && (have.is_absent() || have.is_dir());
        if only_a_way || have.matches(&want) || !self.select(path) {
            return Ok(());
        }
        let overwrites = basis != Basis::Local || self.is_insisted_on(path);
        match (have.body, want.body) {
            (Body::Absent, Body::Skipped(reason)) => self.report_loss(path, reason),
            (_, Body::Skipped(reason)) if have.is(Class::Source) && !reason.is_harmless() => {
                self.keep(path, Weight::Remark, format!("the snapshot does not have it ({reason})"));
            }
            (_, Body::Skipped(_)) => {}
            (Body::Skipped(reason), Body::Absent) if basis != Basis::Named => self.offer_unsaved(path, reason, from)?,
            (Body::Skipped(reason @ Reason::Worktree), _) if basis == Basis::Source => {
                self.keep(path, Weight::Shortfall, reason)
            }
            (Body::Skipped(reason), _) if overwrites || reason == Reason::NotLooked => self.need(path, reason, want)?,
            (Body::Skipped(_), _) => {}
            _ if have.is(Class::Git) || want.is(Class::Git) => self.offer_git(path, have, want, from)?,
            (Body::Absent, _) => self.act(path, have, want, from, basis),
            (_, Body::Absent) => match basis {
                Basis::Named => self.act(path, have, want, from, basis),
                _ if !have.is(Class::Source) || from.meta.imported => {}
                _ if self.rules.is_source(self.reader, from, path, &have)? => {
                    self.act(path, have, want, from, Basis::Source)
                }
                _ if have.is_dir() => {}
                _ => self.keep(path, Weight::Remark, "the snapshot's ignore rules covered it, so it may be data"),
            },
            _ if overwrites => self.act(path, have, want, from, basis),
            (Body::Dir(_), Body::Dir(_)) => {}
            _ => self.keep_changed_data(path),
        }
        Ok(())
    }

    /// A new file that would be deleted, had something not kept it from being saved just now.
    fn offer_unsaved(&mut self, path: &Name, reason: Reason, from: &Rc<Top>) -> Result<()> {
        let is_mishap = matches!(reason, Reason::LowDisk | Reason::Unreadable | Reason::Unstable | Reason::TooLarge);
        if !is_mishap || from.meta.imported || !self.rules.is_source(self.reader, from, path, &Node::ABSENT)? {
            return Ok(());
        }
        if reason.yields_to_a_restore() {
            return self.need(path, reason, Node::ABSENT);
        }
        self.keep(path, Weight::Remark, format!("it is new, and cannot be saved first ({reason})"));
        Ok(())
    }

    fn report_loss(&mut self, path: &Name, reason: Reason) {
        if reason != Reason::NotLooked {
            let by_choice = matches!(reason, Reason::Oopsignore | Reason::Forgotten);
            let weight = if reason.is_harmless() || by_choice { Weight::Remark } else { Weight::Shortfall };
            let why = match reason {
                // The call that took it has most likely had it saved.
                Reason::Secret => {
                    "a secret that is gone, and not in this snapshot; `oops list -- PATH` looks for another".into()
                }
                _ => format!("gone, and it was not saved ({reason}), so it will not come back"),
            };
            self.keep(path, weight, why);
        }
    }

    /// Asks for a path that the present did not save: for a directory, only what would be written in it.
    fn need(&mut self, path: &Name, reason: Reason, want: Node) -> Result<()> {
        if reason == Reason::Unstable && self.is_kept_for_its_user(&database::unit_of(path).into(), Basis::Named) {
            return Ok(());
        }
        let mut leaves = Vec::new();
        if want.is_dir() && !want.is(Class::Git) {
            self.reader.walk(path, &want, &mut |path, node| {
                let is_leaf = !node.is_dir() || node.is(Class::Git) || node.folder() == Some(Default::default());
                leaves.extend((is_leaf && node.reason().is_none()).then(|| path.clone()));
                !is_leaf
            })?;
        }
        leaves.retain(|leaf| !self.doomed.contains(leaf));
        // If asking for what is in it has not helped, it is no directory now.
        leaves.extend((leaves.is_empty() && !self.doomed.contains(path)).then(|| path.clone()));
        if reason.yields_to_a_restore() && !leaves.is_empty() {
            self.plan.needs.extend(leaves.iter().flat_map(|leaf| database::logs(leaf)));
            self.plan.needs.extend(leaves);
        } else {
            let way_out = match reason {
                Reason::Unreadable => format!("; run `chmod u+rwX {}`, and try again", term::quote(path)),
                Reason::TooLarge => "; move it away, and try again".into(),
                Reason::Unstable => "; stop what writes it, and try again".into(),
                _ => String::new(),
            };
            let weight = if way_out.is_empty() { Weight::Shortfall } else { Weight::Retry };
            self.keep(path, weight, format!("what is there now cannot be saved first ({reason}){way_out}"));
        }
        Ok(())
    }
}
