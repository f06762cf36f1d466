//! Making the files match a snapshot.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use oops_common::{Error, Result, name::Name};
use oops_store::{
    Class, Id, Node, Reason, key,
    state::{Delta, Top},
    timeline::{self, Role, Timeline, change},
};

use super::{Basis, Plan, Planner, Weight};

/// The keys that the present must have saved for a row to be restored.
pub fn named(timeline: &Timeline, row: usize) -> Vec<Name> {
    timeline.parts(row).into_iter().flat_map(|part| timeline.entries[part].named.clone()).collect()
}

/// A snapshot, with the extras that its turn or step saved later.
struct Target {
    top: Rc<Top>,
    /// The first version that was saved of paths that need a look of their own.
    extras: BTreeMap<Name, (Node, Rc<Top>)>,
    /// What its calls named or changed.
    exact: BTreeSet<Name>,
    /// The directories that the user named with `--also`.
    exact_below: key::Set,
}

impl Target {
    fn of(planner: &Planner, timeline: &Timeline, row: usize) -> Result<Target> {
        let (reader, entry, role) = (planner.reader, &timeline.entries[row], timeline.spans[row].role);
        let mut target = Target {
            top: reader.top(entry.state())?,
            extras: BTreeMap::new(),
            exact: named(timeline, row).into_iter().collect(),
            exact_below: if role == Role::Gap { entry.named.iter().collect() } else { key::Set::default() },
        };
        let naming = |part: &usize| timeline.entries[*part].sweep || !timeline.entries[*part].named.is_empty();
        let parts: Vec<usize> =
            timeline.parts(row).into_iter().filter(|part| naming(part) || role == Role::Restore).collect();
        for &part in &parts {
            let top = reader.top(timeline.entries[part].state())?;
            let mut add = |path: &Name, node: &Node| {
                if node.reason().is_none() {
                    target.extras.entry(path.clone()).or_insert_with(|| (*node, Rc::clone(&top)));
                }
                !node.is(Class::Git)
            };
            for delta in timeline
                .diff(row, part)?
                .iter()
                .filter(|delta| delta.before.reason().is_some() && !delta.after.is(Class::Source))
            {
                if add(&delta.path, &delta.after) {
                    reader.walk(&delta.path, &delta.after, &mut add)?;
                }
            }
        }
        for (path, chain) in change::chains(timeline.segments(&parts)?) {
            let first = &chain[0];
            let is_extra = !first.before.is(Class::Source) && !first.after.is(Class::Source);
            if role == Role::Restore || is_extra && chain.iter().any(|segment| segment.exact) {
                let version = match reader.lookup(&target.top, &path)? {
                    node if node.reason().is_none() => (node, Rc::clone(&target.top)),
                    _ => (
                        first.before,
                        reader.top(timeline::state_at(timeline.entries, first.from).unwrap_or(entry.state()))?,
                    ),
                };
                target.extras.entry(path.clone()).or_insert(version);
                target.exact.insert(path);
            }
        }
        Ok(target)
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
            let own = reader.database_of(&path, [&self.top, &self.top])?.unwrap_or(&path);
            let Some(at) = timeline::last_saved(reader, timeline.entries, own, row)? else { continue };
            let then = reader.top(timeline::state_at(timeline.entries, at).unwrap_or_default())?;
            planner.note_age(&own.into(), timeline.entries[at].time, Reason::Unstable);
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
    let reader = planner.reader;
    let mut target = Target::of(&planner, timeline, row)?;
    target.add_older_copies(&mut planner, timeline, row)?;
    let given = &planner.options.scope.only;
    let mut deltas = Vec::new();
    for path in if given.is_empty() { vec![Name::default(), key::OUTSIDE.into()] } else { given.clone() } {
        let (before, after) = (planner.have(&path)?, reader.lookup(&target.top, &path)?);
        if !before.is(Class::Git) && !after.is(Class::Git) {
            reader.diff_below(&path, &before, &after, &mut deltas)?;
        }
        deltas.extend(key::split(&path).is_some().then(|| Delta { path: path.clone(), before, after }));
    }
    for Delta { path, before: have, after: want } in
        deltas.iter().filter(|delta| !target.extras.contains_key(&delta.path))
    {
        planner.offer(path, *have, *want, &target.top, target.basis(path, have, want))?;
        if planner.options.last_git && have.is_absent() && want.is(Class::Git) && planner.select(path) {
            prefer_last_git(&mut planner, timeline, row, path)?;
        }
    }
    for (path, (want, from)) in &target.extras {
        let have = planner.have(path)?;
        planner.offer(path, have, *want, from, target.basis(path, &have, want))?;
    }

    name_later_extras(&mut planner, timeline, row, &target)?;
    // Silence about a path that the user asked for would pass for success.
    let extras: key::Set = target.extras.keys().collect();
    for path in given.iter().filter(|path| !extras.contains(path) && !extras.has_below(path)) {
        let (have, want) = (planner.have(path)?, reader.lookup(&target.top, path)?);
        if let Some(later) = planner.plan.kept.get_mut(path).filter(|kept| kept.why.starts_with(LATER)) {
            later.weight = Weight::Shortfall;
        } else if let Some(reason) = want.reason() {
            planner.keep(path, Weight::Shortfall, format!("the snapshot does not have it ({reason})"));
        } else if have.is_absent() && want.is_absent() {
            return Err(Error::new(format!(
                "{path} is neither in that snapshot nor here now; `oops list -- PATH` finds the snapshots that have it"
            )));
        } else if have.is(Class::Git) && have != want {
            planner.keep(
                path,
                Weight::Shortfall,
                "git state; --git restores refs and the index, and --into writes all of it out",
            );
        }
    }
    planner.plan.root_mode = target.top.node(b"").mode;
    planner.settle(Weight::Shortfall)
}

const LATER: &str = "a later call changed it";

/// Says which secrets and files elsewhere later calls have changed. The snapshot does not have them, but those calls' do.
fn name_later_extras(planner: &mut Planner, timeline: &Timeline, row: usize, target: &Target) -> Result<()> {
    let own = timeline.parts(row);
    let mut named = BTreeSet::new();
    for at in
        (row..timeline.entries.len()).filter(|at| timeline.spans[*at].role.is_step() && !timeline.is_reverted(*at))
    {
        let entry = &timeline.entries[at];
        for path in entry.named.iter().filter(|path| !own.contains(&at) && !target.extras.contains_key(*path)) {
            if named.contains(path) || planner.reader.lookup(&target.top, path)?.reason().is_none() {
                continue;
            }
            let has_changed = timeline.segments(&[at])?.iter().any(|segment| key::within(&segment.path, path));
            let is_unsaid = !planner.plan.actions.contains_key(path) && !planner.plan.kept.contains_key(path);
            if has_changed && is_unsaid && planner.select(path) {
                let why = format!("{LATER}, and this snapshot does not have it; `oops to {} -- PATH` does", entry.id);
                planner.keep(path, Weight::Remark, why);
                named.insert(path);
            }
        }
    }
    Ok(())
}

/// Going back moves no ref, so it must not drop the commits that were made before a `.git` was lost.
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
