//! Making a plan's actions fit each other and the files around them.

use std::{
    collections::{BTreeMap, BTreeSet, btree_map::Entry},
    rc::Rc,
};

use oops_common::{Result, name::Name};
use oops_store::{Body, Class, Node, database, key, state::Top};

use super::{
    model::{Basis, Plan, Weight},
    planner::Planner,
};

/// Missing local data that does not come back, because its ignored directory has been written to since.
struct Spared {
    path: Name,
    written_dir: Name,
    is_dir: bool,
}

impl Planner<'_> {
    /// Finishes the plan. A path whose way is blocked is kept with the weight `blocked`.
    pub(super) fn settle(mut self, blocked: Weight) -> Result<Plan> {
        self.spare_live_directories()?;
        self.join_databases()?;
        self.spare_occupied_directories(blocked)?;
        self.make_parents(blocked)?;
        let Plan { actions, older, .. } = &mut self.plan;
        older.retain(|path, _| actions.keys().any(|other| key::within(database::unit_of(other), path)));
        Ok(self.plan)
    }

    /// A program that has written to an ignored directory may have removed its files on purpose,
    /// and old ones among the new could ruin it.
    fn spare_live_directories(&mut self) -> Result<()> {
        let mut is_written = BTreeMap::new();
        let mut spared = Vec::new();
        for (path, action) in &self.plan.actions {
            let is_missing_data = action.basis == Basis::Local && action.want.is(Class::Local);
            if !is_missing_data || self.is_insisted_on(path) || key::is_outside(path) {
                continue;
            }
            let Some((dir, now)) = self.outermost_local_dir(path)? else { continue };
            let is_live = match is_written.entry((dir, Rc::as_ptr(&action.from))) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(unknown) => *unknown.insert(self.is_written_since(dir, &now, &action.from)?),
            };
            if is_live {
                spared.push(Spared { path: path.clone(), written_dir: dir.into(), is_dir: action.want.is_dir() });
            }
        }
        for Spared { path, written_dir, is_dir } in spared {
            self.keep(&path, Weight::Data, format!("missing, but {written_dir} has been written to since"));
            if is_dir {
                self.plan.kept.remove(&path);
            }
        }
        Ok(())
    }

    /// The topmost directory above a path that is local data now, and its node.
    fn outermost_local_dir<'p>(&self, path: &'p [u8]) -> Result<Option<(&'p [u8], Node)>> {
        let mut outermost = None;
        for dir in key::ancestors(path) {
            let node = self.have(dir)?;
            if node.is(Class::Local) {
                outermost = Some((dir, node));
            }
        }
        Ok(outermost)
    }

    /// Whether a directory holds local data that is new or modified since the snapshot `then`, and that the plan
    /// leaves.
    fn is_written_since(&self, dir: &[u8], now: &Node, then: &Top) -> Result<bool> {
        let mut deltas = Vec::new();
        self.reader.diff_below(dir, &self.reader.lookup(then, dir)?, now, &mut deltas)?;
        Ok(deltas.iter().any(|delta| {
            delta.after.is(Class::Local)
                && delta.before.reason().is_none()
                && !self.plan.actions.contains_key(&delta.path)
        }))
    }

    /// A directory goes only if all that is in it does.
    fn spare_occupied_directories(&mut self, blocked: Weight) -> Result<()> {
        let arriving = self.plan.actions.iter().filter(|(_, action)| action.want.is_saved());
        let filled: BTreeSet<&[u8]> = arriving.flat_map(|(path, _)| key::ancestors(path)).collect();
        let filled: BTreeSet<Name> = filled.into_iter().map(Name::from).collect();
        let leaving: BTreeSet<Name> = self.plan.moves.values().map(|back| back.from.clone()).collect();
        // Deepest first, since a directory that stays keeps its parent too.
        let going = self.plan.actions.iter().rev().filter(|(_, action)| action.have.is_dir() && !action.want.is_dir());
        let going: Vec<_> = going.map(|(path, action)| (path.clone(), action.clone())).collect();
        for (path, action) in going {
            let stays = |(name, node): &(Name, Node)| {
                let inside = key::join(&path, name);
                !node.is_absent() && !self.plan.actions.contains_key(&inside) && !leaving.contains(&inside)
            };
            if !filled.contains(&path) && !self.reader.list(&action.have)?.iter().any(stays) {
                continue;
            }
            self.plan.actions.remove(&path);
            if action.want.is_saved() {
                let why = "a directory is in the way, with files that are not this restore's to delete";
                self.keep(&path, blocked, why);
            }
        }
        Ok(())
    }

    /// Whatever comes back needs directories above it, and never a symlink in their place.
    fn make_parents(&mut self, blocked: Weight) -> Result<()> {
        let arriving = self.plan.actions.iter().filter(|(_, action)| action.have.is_absent());
        let arriving: Vec<_> = arriving.map(|(path, action)| (path.clone(), Rc::clone(&action.from))).collect();
        for (path, from) in arriving {
            self.make_parents_of(&path, &from, blocked)?;
        }
        Ok(())
    }

    fn make_parents_of(&mut self, path: &Name, from: &Rc<Top>, blocked: Weight) -> Result<()> {
        let mut missing = Vec::new();
        for dir in key::ancestors(path) {
            let action = self.plan.actions.get(dir);
            if action.is_some_and(|action| action.whole) {
                // That directory brings the path with it.
                self.plan.actions.remove(path);
                return Ok(());
            }
            let have = match action {
                Some(action) => action.have,
                None => self.have(dir)?,
            };
            let planned = action.map_or(have, |action| action.want);
            if planned.is_dir() {
                break;
            }
            if !planned.is_absent() {
                self.keep(path, blocked, format!("{} is no longer a directory", Name::from(dir)));
                return Ok(());
            }
            missing.push((Name::from(dir), have));
        }
        for (dir, have) in missing {
            let saved = self.reader.lookup(from, &dir)?;
            let want =
                if saved.is_dir() { saved } else { Node::new(Body::Dir(Default::default()), Class::Source, 0o755) };
            self.act(&dir, have, want, from, Basis::Named);
        }
        Ok(())
    }
}
