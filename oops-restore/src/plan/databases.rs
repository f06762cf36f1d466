//! Databases. A database and its logs, such as `dev.db` and `dev.db-wal`, come from one snapshot or all stay as they
//! are. They also stay while a program has the database open. `db` is always the key of the main file.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use oops_common::{Result, name::Name};
use oops_store::{
    Body, Class, Node, Reason, database,
    effect::{Effect, Effects, History, Kind},
    key,
    state::Top,
};

use super::{
    model::{Basis, Weight},
    planner::Planner,
};

/// A database or one of its logs.
struct Member {
    path: Name,
    have: Node,
    want: Node,
}

impl Planner<'_> {
    /// The effects on each database, oldest first. A file counts as a database if it has a log before or after one of
    /// its effects, or now.
    pub(super) fn effects_by_database<'e>(
        &self,
        history: &History,
        effects: &'e Effects,
    ) -> Result<BTreeMap<Name, Vec<&'e Effect>>> {
        let mut found: BTreeMap<Name, Vec<&Effect>> = BTreeMap::new();
        for effect in effects.iter() {
            let segment = &effect.segment;
            if segment.before.is_dir() || segment.after.is_dir() || segment.before.is(Class::Git) {
                continue;
            }
            let mut db = history.timeline.database_of(&segment.path, segment.from, segment.to);
            let before = history.top(segment.from)?;
            for other in [&*history.top(segment.to)?, self.present] {
                if db.is_none() && self.has_logs(&segment.path, [&before, other])? {
                    db = Some(&segment.path);
                }
            }
            if let Some(db) = db {
                found.entry(db.into()).or_default().push(effect);
            }
        }
        // The same database may have had no log around another of its changes.
        for (db, known) in &mut found {
            let is_member = |path: &Name| path == db || known.iter().any(|effect| effect.segment.path == *path);
            *known = effects.iter().filter(|effect| is_member(&effect.segment.path)).collect();
        }
        Ok(found)
    }

    /// Whether a path is a database with a log, in either of two snapshots.
    fn has_logs(&self, db: &[u8], tops: [&Top; 2]) -> Result<bool> {
        let dir = key::split(db).unwrap_or_default().0;
        for top in tops {
            let parent = self.reader.lookup(top, dir)?;
            for log in database::logs(db) {
                let node = self.reader.below(parent, key::base(&log))?;
                let is_listed = !node.is_absent() && node != parent.unlisted();
                if is_listed && self.reader.database_of(&log, tops)?.is_some() {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Takes back what was done to a database, in its main file or in a log. A later checkpoint, which only moves
    /// content from the log to the main file, is no conflict.
    pub(super) fn revert_database(&mut self, history: &History, db: &Name, effects: &[&Effect]) -> Result<()> {
        // Reading a database, or a checkpoint, changes its files and not its content.
        let mut writes = Vec::new();
        for effect in effects {
            let from = history.top(effect.segment.from)?;
            let to = history.top(effect.segment.to)?;
            if !self.reader.is_same_database(db, [&from, &to])? {
                writes.push(*effect);
            }
        }
        // Go back only to the call that damaged it, so that what its own program wrote before is not lost.
        let damage = writes.iter().position(|effect| matches!(effect.kind, Kind::File | Kind::Data));
        let is_made = writes.first().is_some_and(|effect| effect.kind == Kind::New);
        let wants_all = is_made && self.options.scope.data && !self.options.only_damaged_data;
        let effects = if wants_all { &writes } else { &writes[damage.unwrap_or(0)..] };
        let Some(first) = effects.first() else { return Ok(()) };
        let from = history.top(first.segment.from)?;
        let have = self.have(db)?;
        let before = self.reader.lookup(&from, db)?;
        let has_kind = |kind| effects.iter().any(|effect| effect.kind == kind);
        let is_exact = effects.iter().any(|effect| effect.kind == Kind::File && effect.segment.exact);
        let is_damaged = has_kind(Kind::File) || has_kind(Kind::Data);
        let is_insisted_on = self.is_insisted_on(db) && (is_damaged || !self.options.only_damaged_data);

        if first.segment.from < first.span {
            self.note_age(db, history.log.entries[first.segment.from].time, Reason::Unstable);
        }
        if !is_damaged && !is_insisted_on {
            if !have.matches(&before) || effects.iter().any(|effect| !database::is_index(&effect.segment.path)) {
                self.plan.incidental_data.insert(db.clone(), first.kind);
            }
            return Ok(());
        }
        if self.reader.is_same_database(db, [&from, self.present])? {
            return Ok(());
        }
        let basis = if is_exact { Basis::Named } else { Basis::Local };
        let is_missing = have.is_absent() && before.is_saved();
        if !is_exact && !is_missing && !is_insisted_on {
            self.keep_changed_data(db);
        } else if self.keep_if_open(db, basis) {
            return Ok(());
        } else if let Some(reason) = have.reason() {
            self.need(db, reason, before)?;
        } else if is_missing || self.options.scope.data || !is_exact || self.is_as_left(history, db, effects)? {
            self.restore_database(db, &from, basis)?;
        } else {
            self.keep(
                db,
                Weight::Conflict,
                "a database that has been written to since; --ignored rolls it back all the same",
            );
        }
        Ok(())
    }

    /// Whether nothing else has written to a database between some effects, or after them.
    fn is_as_left(&self, history: &History, db: &Name, effects: &[&Effect]) -> Result<bool> {
        let mut reached = effects[0].segment.from;
        for segment in effects.iter().map(|effect| &effect.segment) {
            if segment.from > reached
                && !self.reader.is_same_database(db, [&*history.top(reached)?, &*history.top(segment.from)?])?
            {
                return Ok(false);
            }
            reached = reached.max(segment.to);
        }
        self.reader.is_same_database(db, [&*history.top(reached)?, self.present])
    }

    /// Keeps a database if a program has it open, and tells whether one has.
    pub(super) fn keep_if_open(&mut self, db: &Name, basis: Basis) -> bool {
        let Some(user) = (self.user_of)(db) else { return false };
        // A later `--ignored` finds local data even in a row that counts as taken back, so that needs no retry.
        let weight = if basis == Basis::Local { Weight::Shortfall } else { Weight::Retry };
        self.keep_database(db, weight, &format!("{user} has {db} open; stop it, and try again"));
        true
    }

    fn keep_database(&mut self, db: &Name, weight: Weight, why: &str) {
        for log in database::logs(db) {
            if database::unit_of(&log) == &db[..] {
                self.plan.actions.remove(&log);
            }
        }
        self.keep(db, weight, why);
    }

    /// Where the plan changes only some files of a database, adds the others or withdraws those actions.
    pub(super) fn join_databases(&mut self) -> Result<()> {
        let mut touched = BTreeMap::new();
        let mut plain_files = Vec::new();
        let mut dirs_with_logs = BTreeMap::new();
        for (path, action) in &self.plan.actions {
            let dir = key::split(path).unwrap_or_default().0;
            let may_have_logs = match dirs_with_logs.get(&(dir, Rc::as_ptr(&action.from))) {
                Some(known) => *known,
                None => self.lists_logs(dir, self.present)? || self.lists_logs(dir, &action.from)?,
            };
            dirs_with_logs.insert((dir, Rc::as_ptr(&action.from)), may_have_logs);
            let db = self.reader.database_of(path, [self.present, &action.from])?;
            if db.is_some() || may_have_logs && self.has_logs(path, [self.present, &action.from])? {
                // A database sorts before its logs, so its own snapshot is the one that counts.
                touched
                    .entry(Name::from(db.unwrap_or(path)))
                    .or_insert_with(|| (Rc::clone(&action.from), action.basis));
            } else if matches!(action.have.body, Body::File(_)) {
                plain_files.push((path.clone(), action.basis));
            }
        }
        for (path, basis) in plain_files {
            self.keep_if_open(&path, basis);
        }
        let settled: BTreeSet<Name> = std::mem::take(&mut self.databases);
        touched.retain(|db, _| !settled.contains(db));
        for (db, (from, basis)) in &touched {
            self.join_database(db, from, *basis)?;
        }
        Ok(())
    }

    /// Whether a directory has an entry that is named like a database's log.
    fn lists_logs(&self, dir: &[u8], top: &Top) -> Result<bool> {
        Ok(self.reader.list(&self.reader.lookup(top, dir)?)?.iter().any(|(name, _)| database::of_log(name).is_some()))
    }

    /// A database's main file, and then its logs.
    fn members(&self, db: &Name, from: &Top) -> Result<Vec<Member>> {
        let mut members = Vec::new();
        for path in [db.clone()].into_iter().chain(database::logs(db)) {
            if path == *db || self.reader.database_of(&path, [self.present, from])?.is_some() {
                members.push(Member { have: self.have(&path)?, want: self.reader.lookup(from, &path)?, path });
            }
        }
        Ok(members)
    }

    fn join_database(&mut self, db: &Name, from: &Rc<Top>, basis: Basis) -> Result<()> {
        let members = self.members(db, from)?;
        let Member { have, want, .. } = members[0];
        let action = self.plan.actions.get(db);
        let is_file = |node: &Node| matches!(node.body, Body::File(_) | Body::Skipped(_));
        if !is_file(&have) && !is_file(&want)
            || action.is_some_and(|action| action.merged)
            || have.is_dir()
            || want.is_dir()
        {
            return Ok(());
        }
        let has_newer_log = members.iter().any(|log| log.have.is_saved() && !log.have.matches(&log.want));
        let has_moved_on = !have.matches(&want) || basis == Basis::Local && !self.is_insisted_on(db) && has_newer_log;
        if action.is_none() && has_moved_on {
            for Member { path, .. } in members {
                if self.plan.actions.contains_key(&path) {
                    self.keep(&path, Weight::Remark, format!("it belongs to {db}, which stays as it is"));
                }
            }
        } else if !self.keep_if_open(db, basis) {
            self.restore_database(db, from, basis)?;
        }
        Ok(())
    }

    /// Makes a database and its logs what they are in a snapshot, if all of them are saved, there and now.
    fn restore_database(&mut self, db: &Name, from: &Rc<Top>, basis: Basis) -> Result<()> {
        self.databases.insert(db.clone());
        let members = self.members(db, from)?;
        let is_unknown = |node: &Node| node.reason().is_some_and(|reason| reason != Reason::NotLooked);
        let is_unsaved = |member: &Member| {
            is_unknown(&member.have)
                || is_unknown(&member.want)
                || member.have.is_saved() && member.want.reason().is_some()
        };
        if members.iter().any(is_unsaved) {
            for Member { path, have, .. } in &members {
                self.plan.actions.remove(path);
                if have.reason().is_some_and(Reason::yields_to_a_restore) && !self.doomed.contains(path) {
                    self.plan.needs.insert(path.clone());
                }
            }
            self.keep(db, Weight::Shortfall, "it goes together with its logs, and not all of them are saved");
            return Ok(());
        }
        // A program that still has a deleted database open must not share its logs with the new one.
        let renews_logs = members[0].have.is_absent();
        for Member { path, have, want } in members {
            let is_as_wanted = have.matches(&want) && (have.is_absent() || !renews_logs);
            if !is_as_wanted && have.reason().or(want.reason()).is_none() {
                let basis = if path == *db { basis } else { Basis::Named };
                self.act(&path, have, want, from, basis);
            }
        }
        Ok(())
    }
}
