//! What it would take, now, to reverse what some spans did to a repository.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use oops_common::{Result, name::Name};

use super::{GitEffect, History, Transition};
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

/// What an item becomes, or `None` if it has changed again since.
fn unwind<'a>(item: &Item, transitions: &'a [Transition], now: &'a View) -> Option<Option<&'a Value>> {
    let mut value = now.items.get(item);
    let mut changes = transitions.iter().filter(|transition| transition.items.contains(item));
    if changes.clone().next().is_some_and(|first| first.ends(item).0 == value) {
        return Some(value);
    }
    while let Some(transition) = changes.next_back() {
        let (before, after) = transition.ends(item);
        // What a new repository has in the place of a deleted one is nobody's work, unless it is a commit of its own.
        let is_pushed = |value: &Value| now.items.iter().any(|(item, other)| item.is_remote() && other == value);
        let gives_way = !transition.after.exists() && (!item.is_branch_or_tag() || value.is_none_or(is_pushed));
        if value == after || gives_way {
            value = before;
        } else if value != before {
            return None;
        }
    }
    Some(value)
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
        hold_to_the_checkout(&mut reversal);
        let present = self.top(self.present())?;
        for (path, node) in reversal.effect.transitions.iter().flat_map(|transition| &transition.lost) {
            if self.reader.lookup(&present, path)?.is_absent() {
                reversal.lost.entry(path.clone()).or_insert(*node);
            }
        }
        Ok(Some(reversal))
    }

    fn reverse_items(&self, reversal: &mut Reversal) {
        let Reversal { effect, now, .. } = &*reversal;
        let touched: BTreeSet<&Item> = effect.transitions.iter().flat_map(|transition| &transition.items).collect();
        let config = |view: &View| (self.reader, view.common).read(b"config").unwrap_or_default();
        let mut moves = Vec::new();
        let mut conflicts = Vec::new();
        let mut kept = Vec::new();
        for item in touched {
            let from = now.items.get(item);
            let original = effect.before().items.get(item);
            let mut to = if effect.forced { Some(original) } else { unwind(item, &effect.transitions, now) };
            if *item == Item::Setting("config".into()) && from != original {
                let [saved, live] = [effect.before(), now].map(config);
                if differ_in_format(&saved, &live) {
                    to = None;
                } else if effect.forced || to.is_none() {
                    to = has_only_lost_lines(&saved, &live).then_some(original);
                }
            } else if effect.forced && from.is_some() && !item.is_operation() {
                // Going back overwrites no hook, and deletes no ref that has been used since.
                let is_newer = original.is_none() && from != effect.after().items.get(item);
                if is_newer || matches!(item, Item::Setting(_)) {
                    to = Some(from);
                }
            }
            match (to, item) {
                (Some(to), _) if to == from => {}
                (Some(_), Item::Ref(name)) if from.is_some() && now.checked_out_elsewhere.contains(name) => {
                    conflicts.push(item.clone());
                }
                (Some(to), _) => moves.push(Move { item: item.clone(), from: from.cloned(), to: to.cloned() }),
                (None, Item::Setting(_)) => kept.push(item.clone()),
                (None, _) if item.is_remote() => {}
                (None, _) => conflicts.push(item.clone()),
            }
        }
        (reversal.moves, reversal.conflicts, reversal.kept) = (moves, conflicts, kept);
    }

    fn reverse_index(&self, reversal: &mut Reversal) {
        let Reversal { effect, now, .. } = &*reversal;
        let mut rewrites = effect.transitions.iter().filter(|transition| transition.rewrote_index);
        if rewrites.clone().next().is_none_or(|first| self.stage_alike(&first.before, now)) {
            return;
        }
        let from = self.staged(now);
        let mut to = Rc::clone(&from);
        let mut saved_in = None;
        while let Some(Transition { before, after, .. }) = rewrites.next_back() {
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

/// HEAD, the index and an operation in progress make sense only together, and on the commit that the spans left.
fn hold_to_the_checkout(reversal: &mut Reversal) {
    let Reversal { effect, now, .. } = &*reversal;
    if effect.forced || !effect.after().exists() {
        return;
    }
    let moves_head = reversal.moves.iter().any(|one| one.item == Item::Head);
    let moves_operation = reversal.moves.iter().any(|one| one.item.is_operation());
    let moves_branch =
        reversal.moves.iter().any(|one| matches!(&one.item, Item::Ref(name) if now.branch() == Some(name)));
    let seen: Vec<_> =
        effect.transitions.iter().flat_map(|transition| [&transition.before, &transition.after]).collect();
    let has_moved_on = seen.iter().all(|view| view.commit != now.commit);
    let has_begun_more = now.operation.is_some() && seen.iter().all(|view| view.operation.is_none());
    // Git would be left on a branch that is no more.
    let loses_branch = !moves_head
        && effect.before().commit.is_some()
        && reversal
            .moves
            .iter()
            .any(|one| one.to.is_none() && matches!(&one.item, Item::Ref(name) if now.branch() == Some(name)));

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
