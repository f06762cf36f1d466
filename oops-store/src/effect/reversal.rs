//! What it would take, now, to reverse what some spans did to a repository.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use oops_common::{Result, name::Name};

use super::{
    git::{GitEffect, Transition},
    history::History,
};
use crate::{
    Node,
    git::{Files, Item, Staged, Value, View},
};

/// One item that changes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Move {
    /// Which.
    pub item: Item,
    /// What it is now.
    pub from: Option<Value>,
    /// What it becomes.
    pub to: Option<Value>,
}

/// What the index becomes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Restaging {
    /// What it stages now.
    pub from: Rc<Staged>,
    /// What it will stage.
    pub to: Rc<Staged>,
    /// The repository whose saved index is just that. There is none if something staged since has to stay.
    pub saved_in: Option<Rc<View>>,
}

/// How to reverse a [`GitEffect`]. With a conflict, none of it is to be done.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Reversal {
    /// What is reversed.
    pub effect: GitEffect,
    /// The repository now.
    pub now: Rc<View>,
    /// The items that move.
    pub moves: Vec<Move>,
    /// The index, if it changes.
    pub restaging: Option<Restaging>,
    /// The parts of the git directory that come back, by key.
    pub lost: BTreeMap<Name, Node>,
    /// The items that have moved again since.
    pub conflicts: Vec<Item>,
    /// The same paths have been staged again since.
    pub index_conflict: bool,
    /// The settings that have been changed again since, and stay.
    pub kept: Vec<Item>,
    /// The spans made the repository. oops deletes none.
    pub created: bool,
}

impl Reversal {
    /// Whether something later is in the way.
    pub fn has_conflict(&self) -> bool {
        !self.conflicts.is_empty() || self.index_conflict
    }

    /// Whether there is something to do, or would be but for a conflict.
    pub fn has_work(&self) -> bool {
        !self.moves.is_empty() || self.restaging.is_some() || !self.lost.is_empty() || self.has_conflict()
    }

    /// The name of the operation that is in progress afterwards.
    pub fn operation_afterwards(&self) -> Option<&'static str> {
        if self.moves.iter().any(|one| one.item.is_operation()) {
            self.effect.before().operation
        } else {
            self.now.operation
        }
    }
}

fn lines(text: &[u8]) -> BTreeSet<&[u8]> {
    text.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii).collect()
}

/// Whether a config has nothing that the saved one lacks. Otherwise it holds newer settings.
fn has_only_lost_lines(saved: &[u8], live: &[u8]) -> bool {
    lines(live).is_subset(&lines(saved))
}

/// Whether two configs are for different formats of refs or objects. One in the other's place would break git.
fn differ_in_format(saved: &[u8], live: &[u8]) -> bool {
    let sets_format = |line: &&[u8]| {
        [&b"objectformat"[..], b"refstorage"].iter().any(|key| line.to_ascii_lowercase().starts_with(key))
    };
    !live.trim_ascii().is_empty() && lines(saved).symmetric_difference(&lines(live)).any(sets_format)
}

/// What reversing does to an item.
#[derive(Clone, Copy, PartialEq)]
enum Unwound<'a> {
    /// It gets this value, or with `None` is deleted.
    To(Option<&'a Value>),
    /// It has changed again since.
    Conflict,
}

/// Takes an item's changes out of its value `now`, newest first.
fn unwind<'a>(item: &Item, transitions: &'a [Transition], now: &'a View) -> Unwound<'a> {
    let mut value = now.items.get(item);
    let changes = || transitions.iter().filter(|transition| transition.items.contains(item));
    if changes().next().is_some_and(|first| first.before.items.get(item) == value) {
        return Unwound::To(value);
    }
    for transition in changes().rev() {
        let (before, after) = transition.ends(item);
        // If the repository was deleted and cloned or made again, its values are nobody's work and may be replaced.
        // The exception is a branch or a tag at a commit that no remote branch is at.
        let is_pushed = |value: &Value| now.items.iter().any(|(item, other)| item.is_remote() && other == value);
        let gives_way = !transition.after.exists() && (!item.is_branch_or_tag() || value.is_none_or(is_pushed));
        if value == after || gives_way {
            value = before;
        } else if value != before {
            return Unwound::Conflict;
        }
    }
    Unwound::To(value)
}

impl History<'_> {
    /// How to reverse an effect. There is no way while its repository is gone or broken, or not saved.
    pub fn reversal(&self, effect: GitEffect) -> Result<Option<Reversal>> {
        let Some(now) = self.view(self.present(), &effect.dirs)?.filter(|now| now.is_sound) else { return Ok(None) };
        let mut reversal = Reversal {
            created: !effect.before().exists(),
            effect,
            now,
            moves: Vec::new(),
            restaging: None,
            lost: BTreeMap::new(),
            conflicts: Vec::new(),
            index_conflict: false,
            kept: Vec::new(),
        };
        if reversal.created {
            return Ok(Some(reversal));
        }
        self.reverse_items(&mut reversal);
        self.reverse_index(&mut reversal);
        check_checkout(&mut reversal);
        let present = self.top(self.present())?;
        for (path, node) in reversal.effect.transitions.iter().flat_map(|transition| &transition.lost) {
            if self.reader.lookup(&present, path)?.is_absent() {
                reversal.lost.entry(path.clone()).or_insert(*node);
            }
        }
        Ok(Some(reversal))
    }

    fn reverse_items(&self, reversal: &mut Reversal) {
        let Reversal { effect, now, moves, conflicts, kept, .. } = reversal;
        let touched: BTreeSet<&Item> = effect.transitions.iter().flat_map(|transition| &transition.items).collect();
        for item in touched {
            let from = now.items.get(item);
            let is_in_use_elsewhere = matches!(item, Item::Ref(name) if now.checked_out_elsewhere.contains(name));
            match self.reverse_item(item, effect, now) {
                Unwound::To(to) if to == from => {}
                Unwound::To(_) if from.is_some() && is_in_use_elsewhere => conflicts.push(item.clone()),
                Unwound::To(to) => moves.push(Move { item: item.clone(), from: from.cloned(), to: to.cloned() }),
                Unwound::Conflict if matches!(item, Item::Setting(_)) => kept.push(item.clone()),
                Unwound::Conflict if item.is_remote() => {}
                Unwound::Conflict => conflicts.push(item.clone()),
            }
        }
    }

    fn reverse_item<'a>(&self, item: &Item, effect: &'a GitEffect, now: &'a View) -> Unwound<'a> {
        let from = now.items.get(item);
        let original = effect.before().items.get(item);
        let unwound = if effect.forced { Unwound::To(original) } else { unwind(item, &effect.transitions, now) };
        if *item == Item::Setting("config".into()) && from != original {
            let config = |view: &View| (self.reader, view.common).read(b"config").unwrap_or_default();
            let saved = config(effect.before());
            let live = config(now);
            if differ_in_format(&saved, &live) {
                return Unwound::Conflict;
            }
            if effect.forced || unwound == Unwound::Conflict {
                return if has_only_lost_lines(&saved, &live) { Unwound::To(original) } else { Unwound::Conflict };
            }
        } else if effect.forced && from.is_some() && !item.is_operation() {
            // Going back overwrites no hook, and deletes no ref that has been used since.
            let is_newer = original.is_none() && from != effect.after().items.get(item);
            if is_newer || matches!(item, Item::Setting(_)) {
                return Unwound::To(from);
            }
        }
        unwound
    }

    fn reverse_index(&self, reversal: &mut Reversal) {
        let Reversal { effect, now, .. } = &*reversal;
        let rewrites = || effect.transitions.iter().filter(|transition| transition.rewrote_index);
        if rewrites().next().is_none_or(|first| self.stage_alike(&first.before, now)) {
            return;
        }
        let from = self.staged(now);
        let mut to = Rc::clone(&from);
        let mut saved_in = None;
        for Transition { before, after, .. } in rewrites().rev() {
            if effect.forced || !after.exists() || to == self.staged(after) {
                to = self.staged(before);
                saved_in = Some(Rc::clone(before));
            } else if !self.stage_alike(before, after) && to != self.staged(before) {
                let Some(merged) = to.without_change(&self.staged(before), &self.staged(after)) else {
                    reversal.index_conflict = true;
                    return;
                };
                to = Rc::new(merged);
                saved_in = None;
            }
        }
        if to != from {
            reversal.restaging = Some(Restaging { from, to, saved_in });
        }
    }
}

/// HEAD, the index and an operation in progress make sense only together, and on the commit that the spans left. If the
/// checkout has moved on since, this leaves the index alone, and makes a move of HEAD a conflict.
fn check_checkout(reversal: &mut Reversal) {
    let Reversal { effect, now, .. } = &*reversal;
    if effect.forced || !effect.after().exists() {
        return;
    }
    let moves_head = reversal.moves.iter().any(|one| one.item == Item::Head);
    let moves_operation = reversal.moves.iter().any(|one| one.item.is_operation());
    let is_of_current_branch = |one: &Move| matches!(&one.item, Item::Ref(name) if now.branch() == Some(name));
    let moves_branch = reversal.moves.iter().any(is_of_current_branch);
    let seen: Vec<_> =
        effect.transitions.iter().flat_map(|transition| [&transition.before, &transition.after]).collect();
    let has_moved_on = seen.iter().all(|view| view.commit != now.commit);
    let has_begun_more = now.operation.is_some() && seen.iter().all(|view| view.operation.is_none());
    // Git would be left on a branch that is no more.
    let loses_branch = !moves_head
        && effect.before().commit.is_some()
        && reversal.moves.iter().any(|one| one.to.is_none() && is_of_current_branch(one));

    if has_moved_on {
        // What was staged has been committed or dropped since.
        reversal.restaging = None;
        reversal.index_conflict = false;
    }
    let moves_checkout = moves_head || moves_branch || reversal.restaging.is_some();
    if has_moved_on && (moves_head || moves_operation) || has_begun_more && moves_checkout || loses_branch {
        reversal.conflicts.push(Item::Head);
    }
}
