//! Making a plan's actions fit each other and the files around them.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use oops_common::{Result, name::Name};
use oops_store::{Body, Class, Node, database, key};

use super::{Basis, Plan, Planner, Weight};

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
        let (mut written, mut spared) = (BTreeMap::new(), Vec::new());
        let missing =
            self.plan.actions.iter().filter(|(_, action)| action.basis == Basis::Local && action.want.is(Class::Local));
        for (path, action) in missing.filter(|(path, _)| !self.is_insisted_on(path) && !key::is_outside(path)) {
            let mut dirs = key::ancestors(path).map(|dir| Ok((dir, self.have(dir)?))).collect::<Result<Vec<_>>>()?;
            dirs.retain(|(_, node)| node.is(Class::Local));
            let Some((dir, now)) = dirs.pop() else { continue };
            let key = (dir, Rc::as_ptr(&action.from));
            if let std::collections::btree_map::Entry::Vacant(unknown) = written.entry(key) {
                let mut deltas = Vec::new();
                self.reader.diff_below(dir, &self.reader.lookup(&action.from, dir)?, &now, &mut deltas)?;
                let stays = |path: &Name| !self.plan.actions.contains_key(path);
                unknown.insert(
                    deltas.iter().any(|d| d.after.is(Class::Local) && d.before.reason().is_none() && stays(&d.path)),
                );
            }
            spared.extend(written[&key].then(|| (path.clone(), Name::from(dir), action.want.is_dir())));
        }
        for (path, dir, is_dir) in spared {
            self.keep(&path, Weight::Data, format!("missing, but {dir} has been written to since"));
            if is_dir {
                self.plan.kept.remove(&path);
            }
        }
        Ok(())
    }

    /// A directory goes only if all that is in it does.
    fn spare_occupied_directories(&mut self, blocked: Weight) -> Result<()> {
        let filled = self.plan.actions.iter().filter(|(_, action)| action.want.is_saved());
        let filled: BTreeSet<Name> = filled
            .flat_map(|(path, _)| key::ancestors(path))
            .collect::<BTreeSet<_>>()
            .into_iter()
            .map(Name::from)
            .collect();
        let leaving: BTreeSet<Name> = self.plan.moves.values().map(|back| back.from.clone()).collect();
        let going = self.plan.actions.iter().rev().filter(|(_, action)| action.have.is_dir() && !action.want.is_dir());
        for (path, have, want) in
            going.map(|(path, action)| (path.clone(), action.have, action.want)).collect::<Vec<_>>()
        {
            let stays = |(name, node): &(Name, Node)| {
                let inside = key::join(&path, name);
                !node.is_absent() && !self.plan.actions.contains_key(&inside) && !leaving.contains(&inside)
            };
            if filled.contains(&path) || self.reader.list(&have)?.iter().any(stays) {
                self.plan.actions.remove(&path);
                if want.is_saved() {
                    self.keep(
                        &path,
                        blocked,
                        "a directory is in the way, with files that are not this restore's to delete",
                    );
                }
            }
        }
        Ok(())
    }

    /// Whatever comes back needs directories above it, and never a symlink in their place.
    fn make_parents(&mut self, blocked: Weight) -> Result<()> {
        let arriving = self.plan.actions.iter().filter(|(_, action)| action.have.is_absent());
        for (path, from) in arriving.map(|(path, action)| (path.clone(), Rc::clone(&action.from))).collect::<Vec<_>>() {
            let mut missing = Vec::new();
            for dir in key::ancestors(&path) {
                let (planned, have) = match self.plan.actions.get(dir) {
                    // It brings this path with it.
                    Some(action) if action.whole => {
                        self.plan.actions.remove(&path);
                        missing.clear();
                        break;
                    }
                    Some(action) => (action.want, action.have),
                    None => self.have(dir).map(|have| (have, have))?,
                };
                if planned.is_dir() {
                    break;
                } else if planned.is_absent() {
                    missing.push((Name::from(dir), have));
                    continue;
                }
                self.keep(&path, blocked, format!("{} is no longer a directory", Name::from(dir)));
                missing.clear();
                break;
            }
            for (dir, have) in missing {
                let saved = Some(self.reader.lookup(&from, &dir)?).filter(Node::is_dir);
                let want = saved.unwrap_or(Node::new(Body::Dir(Default::default()), Class::Source, 0o755));
                self.act(&dir, have, want, &from, Basis::Named);
            }
        }
        Ok(())
    }
}
