//! Taking back what some spans did to paths, and keeping all that has happened since.

use std::{collections::BTreeMap, rc::Rc};

use foldhash::{HashMap, HashSet};
use oops_common::{Result, name::Name};
use oops_store::{
    Class, Reason, classes,
    effect::{Effects, History, Kind},
    key,
    merge::{self, Merged},
    state::Top,
    timeline::{Role, Segment, change},
};

use super::{
    model::{Action, Basis, Plan, Weight},
    options::OnConflict,
    planner::Planner,
};
use crate::hunks::PartialChange;

/// Each path's changes, oldest first.
type Chains = BTreeMap<Name, Vec<Segment>>;

/// The spans that are taken back, and their effects sorted by the way in which that is done.
struct Reverted<'a> {
    history: &'a History<'a>,
    /// In the order of the log.
    spans: &'a [usize],
    /// Every span is a restore, as in a redo.
    are_restores: bool,
    all_effects: &'a Effects,
    /// The effects other than those on a database with logs, which is taken back as a whole. The chains are of these.
    path_effects: Effects,
    files: Chains,
    data: Chains,
    losses: Chains,
}

/// Plans to take back the `effects` of `spans`, which are in the order of the log.
pub fn plan(
    mut planner: Planner,
    history: &History,
    spans: &[usize],
    effects: &Effects,
    partial_changes: &[PartialChange],
) -> Result<Plan> {
    planner.revert_hunks(history, partial_changes)?;
    let mut databases = planner.effects_by_database(history, effects)?;
    // A database that had not been saved comes back as an older copy, like any other loss.
    databases.retain(|_, effects| effects.first().is_some_and(|first| first.segment.before.reason().is_none()));
    let in_databases: HashSet<&Name> = databases.values().flatten().map(|effect| &effect.segment.path).collect();
    let path_effects = effects.clone().keeping(|effect| !in_databases.contains(&effect.segment.path));
    let reverted = Reverted {
        history,
        spans,
        are_restores: spans.iter().all(|span| history.timeline.spans[*span].role == Role::Restore),
        all_effects: effects,
        files: path_effects.chains(&[Kind::File]),
        data: path_effects.chains(Kind::DATA),
        losses: path_effects.chains(Kind::UNSAVED),
        path_effects,
    };

    planner.revert_files(&reverted)?;
    let moved = planner.revert_moves(&reverted)?;
    planner.revert_data(&reverted, &moved)?;
    planner.revert_losses(&reverted, &moved)?;
    for (database, effects) in &databases {
        if effects.iter().any(|effect| planner.select(&effect.segment.path)) {
            planner.revert_database(history, database, effects)?;
        }
    }
    planner.note_older_copies(&reverted);
    if let Some(first) = spans.first() {
        planner.plan.root_mode = history.top(*first)?.node(b"").mode;
    }

    let mut plan = planner.settle(Weight::Conflict)?;
    let is_data = |path: &Name| {
        reverted.data.contains_key(path)
            || databases.get(path).is_some_and(|all| all.iter().any(|effect| effect.is_to_data()))
    };
    plan.leaves_data = !plan.incidental_data.is_empty()
        || plan.kept.iter().any(|(path, kept)| kept.weight == Weight::Data || is_data(path));
    Ok(plan)
}

/// The kind of each path's change to local data. One call that damaged it outweighs others during which it only
/// changed.
fn kinds_of_data(effects: &Effects) -> HashMap<&Name, Kind> {
    let mut kinds = HashMap::default();
    for effect in effects.iter().filter(|effect| Kind::DATA.contains(&effect.kind)) {
        let kind = kinds.entry(&effect.segment.path).or_insert(effect.kind);
        if effect.kind == Kind::Data {
            *kind = Kind::Data;
        }
    }
    kinds
}

impl Planner<'_> {
    /// Takes back the hunks that `--hunk` has chosen.
    fn revert_hunks(&mut self, history: &History, partial_changes: &[PartialChange]) -> Result<()> {
        for of_file in partial_changes.chunk_by(|a, b| a.segment.path == b.segment.path) {
            let chain: Vec<Segment> = of_file.iter().map(|partial| partial.segment.clone()).collect();
            let path = &chain[0].path;
            if !self.select(path) {
                continue;
            }
            for PartialChange { segment, content } in of_file {
                if let Some(id) = segment.before.blob() {
                    self.plan.blobs.insert(id, content.clone());
                }
            }
            self.unwind(path, &chain, &history.top(chain[0].from)?, Basis::Named)?;
            if let Some(action) = self.plan.actions.get_mut(path) {
                action.merged = true;
            }
            self.plan.in_part.insert(path.clone());
        }
        Ok(())
    }

    /// Takes back the changes to source and to named paths, and brings back local data that went missing.
    fn revert_files(&mut self, reverted: &Reverted) -> Result<()> {
        let history = reverted.history;
        let named: key::Set = reverted.spans.iter().flat_map(|span| &history.timeline.entries[*span].named).collect();
        for (path, chain) in &reverted.files {
            if !self.select(path) {
                continue;
            }
            let is_source =
                chain.iter().any(|segment| segment.before.is(Class::Source) || segment.after.is(Class::Source));
            let basis = if !chain.iter().any(|segment| segment.exact) {
                Basis::Local
            } else if is_source && !reverted.are_restores && !named.contains(path) {
                Basis::Source
            } else {
                Basis::Named
            };
            self.unwind(path, chain, &history.top(chain[0].from)?, basis)?;
        }
        Ok(())
    }

    /// Moves back what was moved without being saved. Gives the paths at both ends of those moves.
    fn revert_moves(&mut self, reverted: &Reverted) -> Result<key::Set> {
        for moved in reverted.history.moves(reverted.spans)? {
            if reverted.are_restores || reverted.losses.contains_key(&moved.from) {
                self.move_back(&moved)?;
            }
        }
        Ok(self.plan.moves.iter().flat_map(|(path, back)| [path, &back.from]).collect())
    }

    /// Deals with the local data that was modified or made.
    fn revert_data(&mut self, reverted: &Reverted, moved: &key::Set) -> Result<()> {
        let kinds = kinds_of_data(&reverted.path_effects);
        for (path, chain) in &reverted.data {
            if moved.contains(path) || !self.select(path) {
                continue;
            }
            let kind = kinds[path];
            // Another call may have named the path. Go back to before that call if it came first. Do so for live data
            // in any case, so that what its own program wrote before the call is not lost.
            let first = match reverted.files.get(path) {
                Some(named) if kind == Kind::Live || named[0].from < chain[0].from => &named[0],
                _ => &chain[0],
            };
            let net = Segment { before: first.before, from: first.from, ..chain[chain.len() - 1].clone() };
            self.roll_back(&net, kind, &reverted.history.top(net.from)?)?;
        }
        Ok(())
    }

    /// Deals with what is gone and had not been saved.
    fn revert_losses(&mut self, reverted: &Reverted, moved: &key::Set) -> Result<()> {
        let history = reverted.history;
        for (path, chain) in &reverted.losses {
            let loss = &chain[0];
            // If a turn has moved `a` to `b` and then to `c`, nothing is lost at `b`.
            let was_temporary =
                !moved.is_empty() && self.reader.lookup(&*history.top(reverted.spans[0])?, path)?.is_absent();
            let has_other_copy = if loss.before.is_pruned() {
                reverted
                    .all_effects
                    .iter()
                    .any(|earlier| earlier.segment.path == *path && earlier.segment.from < loss.from)
            } else {
                reverted.files.contains_key(path)
            };
            if !has_other_copy && !moved.contains(path) && !was_temporary && self.select(path) {
                self.recover_loss(history, loss)?;
            }
        }
        Ok(())
    }

    /// Notes which files come back from before their span, because a program was writing them when the span began.
    fn note_older_copies(&mut self, reverted: &Reverted) {
        for effect in reverted.path_effects.iter() {
            let segment = &effect.segment;
            let is_from_there = |action: &Action| action.want == segment.before;
            if segment.from < effect.span && self.plan.actions.get(&segment.path).is_some_and(is_from_there) {
                self.note_age(&segment.path, reverted.history.log.entries[segment.from].time, Reason::Unstable);
            }
        }
    }

    /// Takes one path's changes out of it, newest first.
    fn unwind(&mut self, path: &Name, chain: &[Segment], from: &Rc<Top>, basis: Basis) -> Result<()> {
        let have = self.have(path)?;
        let original = chain[0].before;
        if have.reason().is_some() || basis == Basis::Local || original.is(Class::Git) {
            return self.offer(path, have, original, from, basis);
        }
        if change::is_outgrown(chain, have) && !self.options.scope.data {
            self.plan.incidental_data.insert(path.clone(), Kind::New);
            return Ok(());
        }
        let is_generated = change::is_generated(&chain[0]) || classes::is_folder_view(key::base(path));
        let is_data = have.is(Class::Local) && original.is(Class::Local) || is_generated;
        let (want, marked) = match merge::unwind(self.reader.objects, &mut self.plan.blobs, have, chain)? {
            Merged::Clean(node) => (node, false),
            Merged::Marked(node) if self.options.on_conflict == OnConflict::Markers => (node, true),
            // Rolling data back means losing what has been written since.
            _ if is_data && self.options.scope.data => (original, false),
            // A log, a build or a `.DS_Store` that has been written again since must not hold the rest up.
            _ if is_generated => {
                self.keep_changed_data(path);
                return Ok(());
            }
            outcome => {
                let why = if let Merged::Conflict(why) = outcome {
                    why
                } else {
                    "the same lines have been changed again since"
                };
                let way_out = if is_data { "; --ignored rolls it back all the same" } else { "" };
                self.keep(path, Weight::Conflict, format!("{why}{way_out}"));
                return Ok(());
            }
        };
        self.offer(path, have, want, from, basis)?;
        if let Some(action) = self.plan.actions.get_mut(path) {
            action.merged = !want.matches(&original);
            action.conflict = marked;
        }
        Ok(())
    }

    /// Rolls back local data that no call named, if the user wants that.
    fn roll_back(&mut self, change: &Segment, kind: Kind, from: &Rc<Top>) -> Result<()> {
        let Segment { path, before, after, .. } = change;
        let have = self.have(path)?;
        let will_be = self.plan.actions.get(path).map_or(have, |action| action.want);
        if will_be.matches(before) {
            return Ok(());
        }
        let is_wanted = self.is_insisted_on(path) && (kind == Kind::Data || !self.options.only_damaged_data);
        if !is_wanted {
            if self.plan.actions.contains_key(path) || self.plan.kept.contains_key(path) {
                self.plan.incidental_data.insert(path.clone(), kind);
            } else if kind == Kind::Data && have.is_absent() {
                self.offer(path, have, *before, from, Basis::Local)?;
            } else if kind == Kind::Data {
                self.keep_changed_data(path);
            } else {
                self.plan.incidental_data.insert(path.clone(), kind);
            }
            return Ok(());
        }
        if before.is_saved() {
            self.offer(path, have, *before, from, Basis::Local)
        } else if have.matches(after) && have.is_saved() || have.is_dir() {
            self.offer(path, have, *before, from, Basis::Named)
        } else {
            let why = match have.reason() {
                Some(reason) => format!("it is new, and cannot be saved first ({reason})"),
                None => "it was made then, and has been changed since".into(),
            };
            self.keep(path, Weight::Shortfall, why);
            Ok(())
        }
    }

    /// Says that something unsaved is gone, and brings back the last copy that any snapshot has.
    fn recover_loss(&mut self, history: &History, loss: &Segment) -> Result<()> {
        let Segment { path, before, after, .. } = loss;
        let Some(reason) = before.reason() else { return Ok(()) };
        let have = self.have(path)?;
        if !after.is_absent() {
            if have.matches(after) || before.is_pruned() || have.reason().is_some_and(Reason::yields_to_a_restore) {
                let had_no_copy = history.had_no_copy(loss.from, path, *before);
                let why = if had_no_copy { "no copy of it was held".into() } else { reason.to_string() };
                self.keep(path, Weight::Shortfall, format!("it was overwritten, and had not been saved ({why})"));
                self.plan.lost.insert(path.clone());
            }
            return Ok(());
        }
        let is_unseen = have.reason() == Some(Reason::NotLooked);
        if !have.is_absent() && !is_unseen {
            return Ok(());
        }
        let copy = if reason.is_harmless() { None } else { history.last_saved(path, loss.from)? };
        let Some(at) = copy else {
            self.report_loss(path, reason);
            if !reason.is_harmless() {
                self.plan.lost.insert(path.clone());
            }
            return Ok(());
        };
        let then = history.top(at)?;
        let copy = self.reader.lookup(&then, path)?;
        let mut saved = vec![(path.clone(), copy)];
        if !copy.is(Class::Git) {
            self.reader.walk(path, &copy, &mut |path, node| {
                saved.push((path.clone(), *node));
                !node.is(Class::Git)
            })?;
        }
        for (path, node) in saved {
            self.offer(&path, self.have(&path)?, node, &then, Basis::Named)?;
        }
        self.note_age(path, history.log.entries[at].time, reason);
        Ok(())
    }
}
