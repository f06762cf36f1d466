//! What is read as one: a file, or a database with its logs. Before the reading this finds the databases and sets busy
//! files aside, and afterwards it gives each log what was read for it.

use std::{collections::BTreeMap, io::Read, path::Path};

use foldhash::HashMap;
use oops_common::name::Name;
use oops_store::{
    Body, Class, Reason, database, key,
    sys::{Dir, Kind, Stamp},
};

use crate::{
    policy::Naming,
    scan::{
        cache::Item,
        pace::{HEAVY, Occasion, Pace, Unrest},
        todo::{Todo, Visit},
    },
};

/// A file whose content the store has.
#[derive(Clone, Copy, Debug)]
pub struct Known {
    pub stamp: Stamp,
    pub body: Body,
}

/// The databases and the busy files of a scan, as found before any file is read.
#[derive(Debug, Default)]
pub struct Units {
    /// The databases with logs that are to be read, by key, each with those of its files that have not changed.
    pub databases: HashMap<Name, HashMap<Name, Known>>,
    /// The keys that are left to the background.
    pub deferred: Vec<Name>,
    /// Some file that keeps changing is to be read.
    pub reads_busy_file: bool,
}

fn position(items: &[Item], name: &[u8]) -> Result<usize, usize> {
    items.binary_search_by(|item| item.name[..].cmp(name))
}

fn needs_reading(todo: &Todo) -> bool {
    matches!(todo, Todo::File { needs_reading: true, .. })
}

/// Whether an item is a file that the snapshot is to have.
fn is_wanted(item: &Item) -> bool {
    item.stamp.kind == Kind::File && item.class != Class::Git && item.node().reason().is_none()
}

fn is_database(root: &Path, dir: &[u8], items: &[Item], name: &[u8]) -> bool {
    let has_index = database::logs(name).iter().any(|log| database::is_index(log) && position(items, log).is_ok());
    let has_header = || {
        let mut start = Vec::new();
        let file = Dir::at_key(root, dir).and_then(|dir| dir.open_file(name));
        file.and_then(|file| file.take(database::HEADER as u64).read_to_end(&mut start)).is_ok()
            && database::has_header(&start)
    };
    database::is_named_as_one(name) || has_index || has_header()
}

/// The positions of each database's logs, by its own position.
fn logs_by_database(root: &Path, visit: &Visit) -> BTreeMap<usize, Vec<usize>> {
    let items = &visit.record.items;
    let mut found = BTreeMap::<usize, Vec<usize>>::new();
    for (at, log) in items.iter().enumerate().filter(|(_, item)| is_wanted(item)) {
        if let Some(own) = database::of_log(&log.name).and_then(|name| position(items, name).ok()) {
            found.entry(own).or_default().push(at);
        }
    }
    found.retain(|own, logs| {
        let has_changed = logs.iter().chain([own]).any(|at| needs_reading(&visit.todo[*at]));
        has_changed && is_wanted(&items[*own]) && is_database(root, &visit.key, items, &items[*own].name)
    });
    found
}

impl Units {
    /// Looks at a directory before its files are read.
    pub fn prepare(&mut self, root: &Path, visit: &mut Visit, occasion: &Occasion, now: u64) {
        for (own, logs) in logs_by_database(root, visit) {
            let members = [vec![own], logs].concat();
            if !self.set_aside_if_busy(visit, &members, occasion, now) {
                self.read_together(visit, &members);
            }
        }
        for at in 0..visit.todo.len() {
            let item = &visit.record.items[at];
            let is_heavy = item.stamp.size >= HEAVY && item.class != Class::Git;
            if is_heavy
                && needs_reading(&visit.todo[at])
                && !self.databases.contains_key(&key::join(&visit.key, &item.name))
            {
                self.set_aside_if_busy(visit, &[at], occasion, now);
            }
        }
    }

    /// Leaves a large file, or a database with its logs, to the background if it keeps changing, and tells whether it did.
    /// `members` are their positions in the directory. The first one's memo holds the unrest of all.
    fn set_aside_if_busy(&mut self, visit: &mut Visit, members: &[usize], occasion: &Occasion, now: u64) -> bool {
        let items = &visit.record.items;
        if members.iter().map(|at| items[*at].stamp.size).sum::<u64>() < HEAVY {
            return false;
        }
        let olds = visit.old_items();
        let has_changed = |at: &usize| {
            let item = &items[*at];
            let is_written =
                |old: usize| (olds[old].stamp.mtime, olds[old].stamp.size) != (item.stamp.mtime, item.stamp.size);
            !database::is_index(&item.name) && position(olds, &item.name).is_ok_and(is_written)
        };
        let mut unrest = Unrest::from_memo(items[members[0]].memo);
        let is_changed = members.iter().any(has_changed);
        let items = &mut visit.record.items;
        if is_changed {
            unrest = unrest.after_change(occasion, now);
            items[members[0]].memo = unrest.memo();
        }
        if !unrest.is_busy(now) {
            return false;
        }
        let is_named = |at: &usize| matches!(visit.todo[*at], Todo::File { naming, .. } if naming >= Naming::Named);
        if occasion.pace == Pace::Thorough || occasion.pace == Pace::Quick && members.iter().any(is_named) {
            self.reads_busy_file = true;
            return false;
        }
        for &at in members {
            items[at].body = Body::Skipped(Reason::Unstable);
            // It still counts against its budget.
            if let Todo::File { needs_reading, .. } = &mut visit.todo[at] {
                *needs_reading = false;
            }
            self.deferred.push(key::join(&visit.key, &items[at].name));
        }
        true
    }

    /// Marks a database, the first of `members`, as to be read. Its logs, the others, are read with it and not
    /// by themselves.
    fn read_together(&mut self, visit: &mut Visit, members: &[usize]) {
        let mut known = HashMap::default();
        for &at in members {
            let item = &visit.record.items[at];
            if item.node().is_saved() {
                known.insert(item.name.clone(), Known { stamp: item.stamp, body: item.body });
            }
            let is_first = at == members[0];
            match &mut visit.todo[at] {
                Todo::File { needs_reading, .. } => *needs_reading = is_first,
                other => *other = Todo::File { naming: Naming::Unnamed, is_guess: false, needs_reading: is_first },
            }
        }
        self.databases.insert(key::join(&visit.key, &visit.record.items[members[0]].name), known);
    }

    /// Gives a directory's logs what has been `read` with their databases, by the key of each database.
    pub fn complete(&self, visit: &mut Visit, read: &HashMap<Name, Vec<Item>>) {
        let is_here = |database: &&Name| key::split(database).is_some_and(|(dir, _)| *dir == *visit.key);
        let databases: Vec<&Name> = self.databases.keys().chain(read.keys()).filter(is_here).collect();
        for database in databases {
            let Ok(own) = position(&visit.record.items, key::base(database)) else { continue };
            let own = visit.record.items[own].clone();
            for name in database::logs(&own.name) {
                let items = &mut visit.record.items;
                let log = read.get(database).and_then(|logs| logs.iter().find(|log| log.name == name));
                match (position(items, &name), log) {
                    (Ok(at), _) if !is_wanted(&items[at]) => {}
                    (Ok(at), Some(log)) => {
                        items[at] =
                            Item { stamp: log.stamp, trusted: log.trusted, body: log.body, ..items[at].clone() };
                    }
                    (Ok(at), None) if read.contains_key(database) => items[at].body = Body::Absent,
                    (Ok(at), None) => items[at].body = Body::Skipped(own.node().reason().unwrap_or(Reason::Unstable)),
                    // It has appeared since the walk. The next one lists and judges this directory anew.
                    (Err(at), Some(log)) => {
                        let class = if own.class == Class::Source { Class::Local } else { own.class };
                        items.insert(at, Item { class, ..log.clone() });
                        visit.todo.insert(at, Todo::Nothing);
                        visit.record.listed = None;
                        visit.record.rules = 0;
                    }
                    (Err(_), None) => {}
                }
            }
        }
    }
}
