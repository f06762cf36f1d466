//! Taking back what some spans did to paths, and keeping all that has happened since.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use oops_common::{Result, name::Name};
use oops_store::{
    Class, Reason,
    effect::{Effects, History, Kind},
    key,
    merge::{self, Merged},
    state::Top,
    timeline::{Role, Segment, change},
};

use super::{Action, Basis, OnConflict, Plan, Planner, Weight};
use crate::hunks::Piece;

/// Plans to take back the `effects` of `parts`, which are in the order of the log.
pub fn plan(
    mut planner: Planner,
    history: &History,
    parts: &[usize],
    effects: &Effects,
    pieces: &[Piece],
) -> Result<Plan> {
    for of_file in pieces.chunk_by(|a, b| a.segment.path == b.segment.path) {
        let chain: Vec<Segment> = of_file.iter().map(|piece| piece.segment.clone()).collect();
        let path = &chain[0].path;
        if planner.select(path) {
            for Piece { segment, content } in of_file {
                planner.plan.blobs.extend(segment.before.blob().map(|id| (id, content.clone())));
            }
            planner.unwind(path, &chain, &history.top(chain[0].from)?, Basis::Named)?;
            planner.plan.actions.entry(path.clone()).and_modify(|action| action.merged = true);
            planner.plan.in_part.insert(path.clone());
        }
    }
    let timeline = &history.timeline;
    let by_restore = parts.iter().all(|part| timeline.spans[*part].role == Role::Restore);
    let named: key::Set = parts.iter().flat_map(|part| &timeline.entries[*part].named).collect();
    let mut databases = planner.effects_by_database(history, effects)?;
    // What comes back for one that was lost is an older copy, whatever else happened to it.
    databases.retain(|_, effects| effects.first().is_some_and(|first| first.segment.before.reason().is_none()));
    let whole: HashSet<&Name> = databases.values().flatten().map(|effect| &effect.segment.path).collect();
    let all = effects;
    let effects = &all.clone().keeping(|effect| !whole.contains(&effect.segment.path));
    let files = effects.chains(&[Kind::File]);
    let data = effects.chains(Kind::DATA);
    let mut data_kinds: HashMap<&Name, Kind> = HashMap::default();
    for effect in effects.iter().filter(|effect| Kind::DATA.contains(&effect.kind)) {
        // One call that damaged it outweighs others during which it only changed.
        let kind = data_kinds.entry(&effect.segment.path).or_insert(effect.kind);
        if effect.kind == Kind::Data {
            *kind = Kind::Data;
        }
    }

    for (path, chain) in &files {
        if !planner.select(path) {
            continue;
        }
        let is_source = chain.iter().any(|segment| segment.before.is(Class::Source) || segment.after.is(Class::Source));
        let basis = if !chain.iter().any(|segment| segment.exact) {
            Basis::Local
        } else if is_source && !by_restore && !named.contains(path) {
            Basis::Source
        } else {
            Basis::Named
        };
        planner.unwind(path, chain, &history.top(chain[0].from)?, basis)?;
    }
    let losses = effects.chains(&[Kind::Loss, Kind::Regenerable]);
    for moved in history.moves(parts)?.iter().filter(|moved| by_restore || losses.contains_key(&moved.from)) {
        planner.move_back(moved)?;
    }
    let moved: key::Set = planner.plan.moves.iter().flat_map(|(path, back)| [path, &back.from]).collect();
    for (path, chain) in &data {
        if moved.contains(path) || !planner.select(path) {
            continue;
        }
        // A call may have named it too, before or after. What its own program wrote before that is not to be lost.
        let is_live = data_kinds[path] == Kind::Live;
        let first = files.get(path).map(|named| &named[0]).filter(|named| is_live || named.from < chain[0].from);
        let first = first.unwrap_or(&chain[0]);
        let net = Segment { before: first.before, from: first.from, ..chain[chain.len() - 1].clone() };
        planner.roll_back(&net, data_kinds[path], &history.top(net.from)?)?;
    }
    for (path, chain) in &losses {
        // What a turn has moved twice was in between only for a moment.
        let is_passing = !moved.is_empty() && planner.reader.lookup(&*history.top(parts[0])?, path)?.is_absent();
        let is_covered = if chain[0].before.is_pruned() {
            all.iter().any(|earlier| earlier.segment.path == *path && earlier.segment.from < chain[0].from)
        } else {
            files.contains_key(path)
        };
        if !is_covered && !moved.contains(path) && !is_passing && planner.select(path) {
            planner.mend_loss(history, &chain[0])?;
        }
    }
    for (own, effects) in &databases {
        if effects.iter().any(|effect| planner.select(&effect.segment.path)) {
            planner.revert_database(history, own, effects)?;
        }
    }
    for segment in effects.iter().filter(|effect| effect.segment.from < effect.span).map(|effect| &effect.segment) {
        let is_from_there = |action: &Action| action.want == segment.before;
        if planner.plan.actions.get(&segment.path).is_some_and(is_from_there) {
            planner.note_age(&segment.path, history.log.entries[segment.from].time, Reason::Unstable);
        }
    }
    if let Some(first) = parts.first() {
        planner.plan.root_mode = history.top(*first)?.node(b"").mode;
    }
    let mut plan = planner.settle(Weight::Conflict)?;
    let is_data = |path: &Name| {
        data.contains_key(path) || databases.get(path).is_some_and(|all| all.iter().any(|effect| effect.is_to_data()))
    };
    plan.leaves_data = !plan.by_the_way.is_empty()
        || plan.kept.iter().any(|(path, kept)| kept.weight == Weight::Data || is_data(path));
    Ok(plan)
}

impl Planner<'_> {
    /// Takes one path's changes out of it, newest first.
    fn unwind(&mut self, path: &Name, chain: &[Segment], from: &Rc<Top>, basis: Basis) -> Result<()> {
        let have = self.have(path)?;
        let original = chain[0].before;
        if have.reason().is_some() || basis == Basis::Local || original.is(Class::Git) {
            return self.offer(path, have, original, from, basis);
        }
        if change::is_outgrown(chain, have) && !self.options.scope.data {
            self.plan.by_the_way.insert(path.clone(), Kind::New);
            return Ok(());
        }
        let is_generated = change::is_generated(&chain[0]);
        let is_data = have.is(Class::Local) && original.is(Class::Local) || is_generated;
        let (want, marked) = match merge::unwind(self.reader.objects, &mut self.plan.blobs, have, chain)? {
            Merged::Clean(node) => (node, false),
            Merged::Marked(node) if self.options.on_conflict == OnConflict::Markers => (node, true),
            // Rolling data back means losing what has been written since.
            _ if is_data && self.options.scope.data => (original, false),
            // A log or a build that has been written again since must not hold the rest up.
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
                self.plan.by_the_way.insert(path.clone(), kind);
            } else if kind == Kind::Data && have.is_absent() {
                self.offer(path, have, *before, from, Basis::Local)?;
            } else if kind == Kind::Data {
                self.keep_changed_data(path);
            } else {
                self.plan.by_the_way.insert(path.clone(), kind);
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
    fn mend_loss(&mut self, history: &History, loss: &Segment) -> Result<()> {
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
        let mut saved = vec![(path.clone(), self.reader.lookup(&then, path)?)];
        if !saved[0].1.is(Class::Git) {
            self.reader.walk(path, &saved[0].1.clone(), &mut |path, node| {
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
