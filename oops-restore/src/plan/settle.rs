//! Making a plan's actions fit each other and the files around them.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use oops_common::{Result, name::Name};
use oops_store::{Body, Class, Node, Reason, classes, key, state::Top};

use super::{Basis, Plan, Planner, Weight};

impl Planner<'_> {
    /// Finishes the plan. A path whose way is blocked is kept with the weight `blocked`.
    pub(super) fn settle(mut self, blocked: Weight) -> Result<Plan> {
        self.spare_live_directories()?;
        self.join_databases()?;
        self.spare_occupied_directories(blocked)?;
        self.make_parents(blocked)?;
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

    /// A database and its logs come from one snapshot or stay as they are: a stale log destroys a newer database.
    fn join_databases(&mut self) -> Result<()> {
        let (mut seen, mut databases) = (BTreeSet::new(), BTreeSet::new());
        let mut touched = BTreeMap::new();
        for (path, action) in &self.plan.actions {
            let Some((dir, _)) = key::split(path) else { continue };
            if seen.insert((dir, Rc::as_ptr(&action.from))) {
                for top in [self.present, &action.from] {
                    let listing = self.reader.list(&self.reader.lookup(top, dir)?)?;
                    for (name, _) in listing.iter().filter(|(name, _)| classes::database_of(name).is_some()) {
                        let log = key::join(dir, name);
                        if !self.reader.lookup(top, &log)?.is_absent() {
                            databases.extend(self.database_of(&log, &action.from)?.map(Name::from));
                        }
                    }
                }
            }
            // A database sorts before its logs, so its own snapshot is the one that counts.
            let database = self.database_of(path, &action.from)?.unwrap_or(path);
            if databases.contains(database) {
                touched.entry(Name::from(database)).or_insert_with(|| (Rc::clone(&action.from), action.basis));
            }
        }
        touched.iter().try_for_each(|(database, (from, basis))| self.join_database(database, from, *basis))
    }

    fn database_of<'p>(&self, path: &'p [u8], from: &Top) -> Result<Option<&'p [u8]>> {
        self.reader.database_of(path, [self.present, from])
    }

    fn join_database(&mut self, database: &Name, from: &Rc<Top>, basis: Basis) -> Result<()> {
        let mut members = Vec::new();
        for path in [database.clone()].into_iter().chain(classes::companions(database)) {
            if path == *database || self.database_of(&path, from)?.is_some() {
                members.push((self.have(&path)?, self.reader.lookup(from, &path)?, path));
            }
        }
        let (have, want, action) = (members[0].0, members[0].1, self.plan.actions.get(database));
        let is_file = |node: &Node| matches!(node.body, Body::File(_) | Body::Skipped(_));
        if !is_file(&have) && !is_file(&want)
            || action.is_some_and(|action| action.merged)
            || members.iter().any(|m| m.0.is_dir() || m.1.is_dir())
        {
            return Ok(());
        }
        let unknown = |node: &Node| node.reason().is_some_and(|reason| reason != Reason::NotLooked);
        let changed_log = |(have, want, _): &(Node, Node, Name)| have.is_saved() && !have.matches(want);
        let moved_on = !have.matches(&want)
            || basis == Basis::Local && !self.is_insisted_on(database) && members.iter().any(changed_log);
        let obstacle = if action.is_none() && moved_on {
            Some((Weight::Remark, format!("it belongs to {database}, which stays as it is")))
        } else if members
            .iter()
            .any(|(have, want, _)| unknown(have) || unknown(want) || have.is_saved() && want.reason().is_some())
        {
            Some((Weight::Shortfall, format!("{database} and its logs go together, and not all of them are saved")))
        } else if have.is_saved() && (self.in_use)(database) {
            // `--ignored` comes back for local data by itself, so that need not hold up the rest.
            let weight = if basis == Basis::Local { Weight::Shortfall } else { Weight::Retry };
            Some((weight, format!("a running program has {database} open; stop it, and try again")))
        } else {
            None
        };
        for (member_has, member_wants, path) in members {
            match (&obstacle, member_has.reason()) {
                (Some(_), Some(reason)) if reason.yields_to_a_restore() && !self.doomed.contains(&path) => {
                    self.plan.needs.insert(path);
                }
                (Some((weight, why)), _) if self.plan.actions.contains_key(&path) => self.keep(&path, *weight, why),
                (Some(_), _) | (None, Some(_)) => {}
                (None, None)
                    if member_wants.reason().is_some() || member_has.is_absent() && member_wants.is_absent() => {}
                // A program that still has a deleted database open must not share its logs with the new one.
                (None, None) if member_has.matches(&member_wants) && !have.is_absent() => {}
                (None, None) => self.act(&path, member_has, member_wants, from, Basis::Named),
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
