//! A database and its logs come from one snapshot or stay as they are, and stay while a program has the database open.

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

use super::{Basis, Planner, Weight};

/// A database or one of its logs.
struct Member {
    path: Name,
    have: Node,
    want: Node,
}

impl Planner<'_> {
    /// The effects on each database that has a log at either end of one of them, or now. They are oldest first.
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
            let mut own = history.timeline.database_of(&segment.path, segment.from, segment.to);
            let before = history.top(segment.from)?;
            for other in [&*history.top(segment.to)?, self.present] {
                if own.is_none() && self.has_logs(&segment.path, [&before, other])? {
                    own = Some(&segment.path);
                }
            }
            if let Some(own) = own {
                found.entry(own.into()).or_default().push(effect);
            }
        }
        // The same database may have had no log around another of its changes.
        for (own, known) in &mut found {
            let is_member = |path: &Name| path == own || known.iter().any(|effect| effect.segment.path == *path);
            *known = effects.iter().filter(|effect| is_member(&effect.segment.path)).collect();
        }
        Ok(found)
    }

    /// Whether a path is a database with a log, in either of two snapshots.
    fn has_logs(&self, own: &[u8], tops: [&Top; 2]) -> Result<bool> {
        let dir = key::split(own).unwrap_or_default().0;
        for top in tops {
            let parent = self.reader.lookup(top, dir)?;
            for log in database::logs(own) {
                let node = self.reader.below(parent, key::base(&log))?;
                let is_listed = !node.is_absent() && node != parent.unlisted();
                if is_listed && self.reader.database_of(&log, tops)?.is_some() {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Takes back what was done to a database, be it in its file or in a log. A checkpoint since changes nothing.
    pub(super) fn revert_database(&mut self, history: &History, own: &Name, effects: &[&Effect]) -> Result<()> {
        // Reading a database, or a checkpoint, changes its files and not its content.
        let mut writes = Vec::new();
        for effect in effects {
            let [from, to] = [history.top(effect.segment.from)?, history.top(effect.segment.to)?];
            if !self.reader.is_same_database(own, [&from, &to])? {
                writes.push(*effect);
            }
        }
        // What its own program wrote before a call damaged it is not to be lost with that.
        let damage = writes.iter().position(|effect| matches!(effect.kind, Kind::File | Kind::Data));
        let is_made = writes.first().is_some_and(|effect| effect.kind == Kind::New);
        let wants_all = is_made && self.options.scope.data && !self.options.only_damaged_data;
        let effects = if wants_all { &writes } else { &writes[damage.unwrap_or(0)..] };
        let Some(first) = effects.first() else { return Ok(()) };
        let from = history.top(first.segment.from)?;
        let have = self.have(own)?;
        let before = self.reader.lookup(&from, own)?;
        let has_kind = |kind| effects.iter().any(|effect| effect.kind == kind);
        let is_exact = effects.iter().any(|effect| effect.kind == Kind::File && effect.segment.exact);
        let is_damaged = has_kind(Kind::File) || has_kind(Kind::Data);
        let is_insisted_on = self.is_insisted_on(own) && (is_damaged || !self.options.only_damaged_data);

        if first.segment.from < first.span {
            self.note_age(own, history.log.entries[first.segment.from].time, Reason::Unstable);
        }
        if !is_damaged && !is_insisted_on {
            if !have.matches(&before) || effects.iter().any(|effect| !database::is_index(&effect.segment.path)) {
                self.plan.by_the_way.insert(own.clone(), first.kind);
            }
            return Ok(());
        }
        if self.reader.is_same_database(own, [&from, self.present])? {
            return Ok(());
        }
        let basis = if is_exact { Basis::Named } else { Basis::Local };
        let is_missing = have.is_absent() && before.is_saved();
        if !is_exact && !is_missing && !is_insisted_on {
            self.keep_changed_data(own);
        } else if self.is_kept_for_its_user(own, basis) {
            return Ok(());
        } else if let Some(reason) = have.reason() {
            self.need(own, reason, before)?;
        } else if is_missing || self.options.scope.data || !is_exact || self.is_as_left(history, own, effects)? {
            self.restore_database(own, &from, basis)?;
        } else {
            self.keep(
                own,
                Weight::Conflict,
                "a database that has been written to since; --ignored rolls it back all the same",
            );
        }
        Ok(())
    }

    /// Whether nothing else has written to a database between some effects, or after them.
    fn is_as_left(&self, history: &History, own: &Name, effects: &[&Effect]) -> Result<bool> {
        let mut reached = effects[0].segment.from;
        for segment in effects.iter().map(|effect| &effect.segment) {
            if segment.from > reached
                && !self.reader.is_same_database(own, [&*history.top(reached)?, &*history.top(segment.from)?])?
            {
                return Ok(false);
            }
            reached = reached.max(segment.to);
        }
        self.reader.is_same_database(own, [&*history.top(reached)?, self.present])
    }

    /// Keeps a database if a program has it open, and tells whether one has.
    pub(super) fn is_kept_for_its_user(&mut self, own: &Name, basis: Basis) -> bool {
        let Some(user) = (self.user_of)(own) else { return false };
        // `--ignored` comes back for local data by itself, so that need not hold up the rest.
        let weight = if basis == Basis::Local { Weight::Shortfall } else { Weight::Retry };
        self.keep_database(own, weight, &format!("{user} has {own} open; stop it, and try again"));
        true
    }

    fn keep_database(&mut self, own: &Name, weight: Weight, why: &str) {
        for log in database::logs(own) {
            if database::unit_of(&log) == &own[..] {
                self.plan.actions.remove(&log);
            }
        }
        self.keep(own, weight, why);
    }

    /// Completes or withdraws each action on a part of a database.
    pub(super) fn join_databases(&mut self) -> Result<()> {
        let mut touched = BTreeMap::new();
        let mut single = Vec::new();
        let mut dirs_with_logs = BTreeMap::new();
        for (path, action) in &self.plan.actions {
            let dir = key::split(path).unwrap_or_default().0;
            let may_have_logs = match dirs_with_logs.get(&(dir, Rc::as_ptr(&action.from))) {
                Some(known) => *known,
                None => self.lists_logs(dir, self.present)? || self.lists_logs(dir, &action.from)?,
            };
            dirs_with_logs.insert((dir, Rc::as_ptr(&action.from)), may_have_logs);
            let own = self.reader.database_of(path, [self.present, &action.from])?;
            if own.is_some() || may_have_logs && self.has_logs(path, [self.present, &action.from])? {
                // A database sorts before its logs, so its own snapshot is the one that counts.
                touched
                    .entry(Name::from(own.unwrap_or(path)))
                    .or_insert_with(|| (Rc::clone(&action.from), action.basis));
            } else if matches!(action.have.body, Body::File(_)) {
                single.push((path.clone(), action.basis));
            }
        }
        for (path, basis) in single {
            self.is_kept_for_its_user(&path, basis);
        }
        let settled: BTreeSet<Name> = std::mem::take(&mut self.databases);
        touched.retain(|own, _| !settled.contains(own));
        touched.iter().try_for_each(|(own, (from, basis))| self.join_database(own, from, *basis))
    }

    fn lists_logs(&self, dir: &[u8], top: &Top) -> Result<bool> {
        Ok(self.reader.list(&self.reader.lookup(top, dir)?)?.iter().any(|(name, _)| database::of_log(name).is_some()))
    }

    /// The database comes first.
    fn members(&self, own: &Name, from: &Top) -> Result<Vec<Member>> {
        let mut members = Vec::new();
        for path in [own.clone()].into_iter().chain(database::logs(own)) {
            if path == *own || self.reader.database_of(&path, [self.present, from])?.is_some() {
                members.push(Member { have: self.have(&path)?, want: self.reader.lookup(from, &path)?, path });
            }
        }
        Ok(members)
    }

    fn join_database(&mut self, own: &Name, from: &Rc<Top>, basis: Basis) -> Result<()> {
        let members = self.members(own, from)?;
        let Member { have, want, .. } = members[0];
        let action = self.plan.actions.get(own);
        let is_file = |node: &Node| matches!(node.body, Body::File(_) | Body::Skipped(_));
        if !is_file(&have) && !is_file(&want)
            || action.is_some_and(|action| action.merged)
            || have.is_dir()
            || want.is_dir()
        {
            return Ok(());
        }
        let has_newer_log = members.iter().any(|log| log.have.is_saved() && !log.have.matches(&log.want));
        let has_moved_on = !have.matches(&want) || basis == Basis::Local && !self.is_insisted_on(own) && has_newer_log;
        if action.is_none() && has_moved_on {
            for Member { path, .. } in members {
                if self.plan.actions.contains_key(&path) {
                    self.keep(&path, Weight::Remark, format!("it belongs to {own}, which stays as it is"));
                }
            }
        } else if !self.is_kept_for_its_user(own, basis) {
            self.restore_database(own, from, basis)?;
        }
        Ok(())
    }

    /// Makes a database and its logs what they are in a snapshot, if all of them are saved, there and now.
    fn restore_database(&mut self, own: &Name, from: &Rc<Top>, basis: Basis) -> Result<()> {
        self.databases.insert(own.clone());
        let members = self.members(own, from)?;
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
            self.keep(own, Weight::Shortfall, "it goes together with its logs, and not all of them are saved");
            return Ok(());
        }
        // A program that still has a deleted database open must not share its logs with the new one.
        let renews_logs = members[0].have.is_absent();
        for Member { path, have, want } in members {
            let is_as_wanted = have.matches(&want) && (have.is_absent() || !renews_logs);
            if !is_as_wanted && have.reason().or(want.reason()).is_none() {
                let basis = if path == *own { basis } else { Basis::Named };
                self.act(&path, have, want, from, basis);
            }
        }
        Ok(())
    }
}
