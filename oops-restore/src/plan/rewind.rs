//! Making the files match a snapshot.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use oops_common::{Error, Result, name::Name};
use oops_store::{
    Class, Id, Node, Reason, key,
    state::{Delta, Reader, Top},
    timeline::{self, Role, Timeline, change},
};

use super::{
    model::{Basis, Plan, Weight},
    planner::Planner,
};

/// The keys that the present must have saved for a row to be restored.
pub fn named(timeline: &Timeline, row: usize) -> Vec<Name> {
    timeline.parts(row).into_iter().flat_map(|part| timeline.entries[part].named.clone()).collect()
}

/// A snapshot, with the extras that its turn or step saved later. An extra is a path that is saved only when a call
/// names it, such as a secret or a file outside the project.
struct Target {
    top: Rc<Top>,
    /// The first saved version of each extra, and the snapshot that has it.
    extras: BTreeMap<Name, (Node, Rc<Top>)>,
    /// What its calls named or changed.
    exact: BTreeSet<Name>,
    /// The directories that the user named with `--also`.
    exact_below: key::Set,
}

impl Target {
    fn of(planner: &Planner, timeline: &Timeline, row: usize) -> Result<Target> {
        let reader = planner.reader;
        let entry = &timeline.entries[row];
        let role = timeline.spans[row].role;
        let mut target = Target {
            top: reader.top(entry.state())?,
            extras: BTreeMap::new(),
            exact: named(timeline, row).into_iter().collect(),
            exact_below: if role == Role::Gap { entry.named.iter().collect() } else { key::Set::default() },
        };
        let saves_extras = |part: &usize| timeline.entries[*part].sweep || !timeline.entries[*part].named.is_empty();
        let parts: Vec<usize> =
            timeline.parts(row).into_iter().filter(|part| saves_extras(part) || role == Role::Restore).collect();
        for &part in &parts {
            target.add_extras_saved_by(reader, timeline, row, part)?;
        }
        for (path, chain) in change::chains(timeline.segments(&parts)?) {
            let first = &chain[0];
            let is_extra = !first.before.is(Class::Source) && !first.after.is(Class::Source);
            if role == Role::Restore || is_extra && chain.iter().any(|segment| segment.exact) {
                let in_snapshot = reader.lookup(&target.top, &path)?;
                let version = if in_snapshot.reason().is_none() {
                    (in_snapshot, Rc::clone(&target.top))
                } else {
                    let state = timeline::state_at(timeline.entries, first.from).unwrap_or(entry.state());
                    (first.before, reader.top(state)?)
                };
                target.extras.entry(path.clone()).or_insert(version);
                target.exact.insert(path);
            }
        }
        Ok(target)
    }

    /// Adds what the snapshot at `part` has saved and the one at `row` has skipped.
    fn add_extras_saved_by(&mut self, reader: &Reader, timeline: &Timeline, row: usize, part: usize) -> Result<()> {
        let top = reader.top(timeline.entries[part].state())?;
        let mut add = |path: &Name, node: &Node| {
            if node.reason().is_none() {
                self.extras.entry(path.clone()).or_insert_with(|| (*node, Rc::clone(&top)));
            }
            !node.is(Class::Git)
        };
        for delta in timeline.diff(row, part)?.iter() {
            if delta.before.reason().is_none() || delta.after.is(Class::Source) {
                continue;
            }
            let goes_inside = add(&delta.path, &delta.after);
            if goes_inside {
                reader.walk(&delta.path, &delta.after, &mut add)?;
            }
        }
        Ok(())
    }

    /// Falls back on the last sound copy of each file that the snapshot lacks because a program kept writing to it.
    fn add_older_copies(&mut self, planner: &mut Planner, timeline: &Timeline, row: usize) -> Result<()> {
        let reader = planner.reader;
        let mut busy = Vec::new();
        reader.walk(b"", &self.top.node(b""), &mut |path, node| {
            if node.reason() == Some(Reason::Unstable) && !self.extras.contains_key(path) {
                busy.push(path.clone());
            }
            !node.is(Class::Git) && node.folder().is_some_and(|folder| folder.side != Id::NONE)
        })?;
        for path in busy {
            let main_file = reader.database_of(&path, [&self.top, &self.top])?.unwrap_or(&path);
            let Some(at) = timeline::last_saved(reader, timeline.entries, main_file, row)? else { continue };
            let then = reader.top(timeline::state_at(timeline.entries, at).unwrap_or_default())?;
            planner.note_age(&main_file.into(), timeline.entries[at].time, Reason::Unstable);
            self.extras.insert(path.clone(), (reader.lookup(&then, &path)?, then));
        }
        Ok(())
    }

    fn basis(&self, path: &Name, have: &Node, want: &Node) -> Basis {
        if self.exact.contains(path) || self.exact_below.covers(path) {
            Basis::Named
        } else if have.is(Class::Source) || want.is(Class::Source) {
            Basis::Source
        } else {
            Basis::Local
        }
    }
}

/// Plans to make the files match a row's snapshot.
pub fn plan(mut planner: Planner, timeline: &Timeline, row: usize) -> Result<Plan> {
    let mut target = Target::of(&planner, timeline, row)?;
    target.add_older_copies(&mut planner, timeline, row)?;
    for Delta { path, before: have, after: want } in &differences(&planner, &target.top)? {
        if target.extras.contains_key(path) {
            continue;
        }
        planner.offer(path, *have, *want, &target.top, target.basis(path, have, want))?;
        if planner.options.prefers_last_git && have.is_absent() && want.is(Class::Git) && planner.select(path) {
            prefer_last_git(&mut planner, timeline, row, path)?;
        }
    }
    for (path, (want, from)) in &target.extras {
        let have = planner.have(path)?;
        planner.offer(path, have, *want, from, target.basis(path, &have, want))?;
    }
    let later_extras = note_later_extras(&mut planner, timeline, row, &target)?;
    check_given_paths(&mut planner, &target, &later_extras)?;
    planner.plan.root_mode = target.top.node(b"").mode;
    planner.settle(Weight::Shortfall)
}

/// What differs from the present to a snapshot, within the paths that the user gave.
fn differences(planner: &Planner, snapshot: &Top) -> Result<Vec<Delta>> {
    let given = &planner.options.scope.only;
    let paths = if given.is_empty() { vec![Name::default(), key::OUTSIDE.into()] } else { given.clone() };
    let mut deltas = Vec::new();
    for path in paths {
        let before = planner.have(&path)?;
        let after = planner.reader.lookup(snapshot, &path)?;
        if !before.is(Class::Git) && !after.is(Class::Git) {
            planner.reader.diff_below(&path, &before, &after, &mut deltas)?;
        }
        if key::split(&path).is_some() {
            deltas.push(Delta { path, before, after });
        }
    }
    Ok(deltas)
}

/// Reports each path that the user gave and that cannot be restored. Silence about it would pass for success.
fn check_given_paths(planner: &mut Planner, target: &Target, later_extras: &BTreeSet<Name>) -> Result<()> {
    let extras: key::Set = target.extras.keys().collect();
    for path in &planner.options.scope.only {
        if extras.contains(path) || extras.has_below(path) {
            continue;
        }
        let have = planner.have(path)?;
        let want = planner.reader.lookup(&target.top, path)?;
        if later_extras.contains(path)
            && let Some(kept) = planner.plan.kept.get_mut(path)
        {
            kept.weight = Weight::Shortfall;
        } else if let Some(reason) = want.reason() {
            planner.keep(path, Weight::Shortfall, format!("the snapshot does not have it ({reason})"));
        } else if have.is_absent() && want.is_absent() {
            return Err(Error::new(format!(
                "{path} is neither in that snapshot nor here now; `oops list -- PATH` finds the snapshots that have it"
            )));
        } else if have.is(Class::Git) && have != want {
            let why = "git state; --git restores refs and the index, and --into writes all of it out";
            planner.keep(path, Weight::Shortfall, why);
        }
    }
    Ok(())
}

/// Notes the extras that later calls have changed, and gives their keys. The snapshot does not have them, but the
/// snapshots before those calls do.
fn note_later_extras(
    planner: &mut Planner,
    timeline: &Timeline,
    row: usize,
    target: &Target,
) -> Result<BTreeSet<Name>> {
    let own_parts = timeline.parts(row);
    let mut noted = BTreeSet::new();
    for at in row..timeline.entries.len() {
        if !timeline.spans[at].role.is_step() || timeline.is_reverted(at) || own_parts.contains(&at) {
            continue;
        }
        let entry = &timeline.entries[at];
        for path in &entry.named {
            if target.extras.contains_key(path)
                || noted.contains(path)
                || planner.reader.lookup(&target.top, path)?.reason().is_none()
            {
                continue;
            }
            let has_changed = timeline.segments(&[at])?.iter().any(|segment| key::within(&segment.path, path));
            let is_in_plan = planner.plan.actions.contains_key(path) || planner.plan.kept.contains_key(path);
            if has_changed && !is_in_plan && planner.select(path) {
                let id = &entry.id;
                let why =
                    format!("a later step changed it, and this snapshot does not have it; `oops to {id} -- PATH` does");
                planner.keep(path, Weight::Remark, why);
                noted.insert(path.clone());
            }
        }
    }
    Ok(noted)
}

/// Brings a lost `.git` back as it last was. Going back moves no ref, so it must not drop the commits that were made
/// between the snapshot and the loss.
fn prefer_last_git(planner: &mut Planner, timeline: &Timeline, row: usize, path: &Name) -> Result<()> {
    let mut last = None;
    for entry in timeline.entries[row..].iter().filter(|entry| !entry.is_import()) {
        let top = planner.reader.top(entry.state())?;
        match planner.reader.lookup(&top, path)? {
            node if node.is(Class::Git) => last = Some((node, top)),
            node if node.reason().is_some() => {}
            _ => break,
        }
    }
    match last {
        Some((node, top)) if planner.gap_in_git(path, node)?.is_none() => {
            planner.offer_git(path, Node::ABSENT, node, &top)
        }
        _ => Ok(()),
    }
}
