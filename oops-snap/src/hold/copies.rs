//! Which files have a held copy after a snapshot.

use std::{
    fs::{self, DirEntry},
    io,
    path::{Path, PathBuf},
};

use oops_common::{name::Name, record::trigger};
use oops_store::{
    Store,
    held::Held,
    log::Entry,
    settings::Secrets,
    timeline::{Role, Timeline},
    trigger::Ends,
};

use crate::policy::{self, Decision, Naming, Sort};

/// The most files that are held at once.
const MOST_FILES: usize = 1000;

/// What there is to hold after a snapshot.
pub struct Wanted<'a> {
    /// The project's secrets, from the scan.
    pub secrets: &'a [Name],
    /// The keys of `oops.also`, which are looked up once a turn.
    pub also: &'a dyn Fn() -> Vec<Name>,
    /// The keys that a call's text mentions.
    pub mentioned: &'a [Name],
    pub setting: Secrets,
}

/// Holds what the last of a log's entries needs, or lets go if nothing is running any more. Gives what found no room.
pub fn update(store: &Store, entries: &[Entry], wanted: &Wanted) -> io::Result<Vec<Name>> {
    let Some(entry) = entries.last() else { return Ok(Vec::new()) };
    let role = entry.meaning().role;
    let begins_work = role.is_step() || matches!(role, Role::Turn | Role::Commit);
    let is_between_turns = entry.meaning().ends == Ends::Turn || (!begins_work && !is_in_a_turn(entry, entries));
    let lets_go =
        wanted.setting == Secrets::Never || is_between_turns && Timeline::outline(entries).at_work().is_empty();
    if !begins_work && !lets_go {
        return Ok(Vec::new());
    }

    let mut held = Held::open(store);
    if lets_go {
        held.release_all();
    }
    let mut unheld = Vec::new();
    if begins_work {
        let also = if held.keys().len() == 0 || role == Role::Turn { (wanted.also)() } else { Vec::new() };
        let secrets = wanted.secrets.iter().map(|key| (key, Sort::Secret, Naming::Unnamed));
        let listed = also.iter().map(|key| (key, Sort::of_listed(key), Naming::Mentioned));
        let mentioned = wanted.mentioned.iter().map(|key| (key, Sort::of_stray(key), Naming::Mentioned));
        for (key, sort, naming) in listed.chain(mentioned).chain(secrets) {
            let Decision::Hold(class) = policy::decide(sort, naming, wanted.setting) else { continue };
            if held.has(key) {
                continue;
            } else if held.keys().len() < MOST_FILES {
                held.hold(key, class);
            } else {
                unheld.push(key.clone());
            }
        }
    }
    held.save()?;
    Ok(unheld)
}

fn is_in_a_turn(entry: &Entry, entries: &[Entry]) -> bool {
    let ends_it = |other: &Entry| {
        other.trigger == trigger::POST_TURN && other.session == entry.session && other.turn == entry.turn
    };
    entry.turn.is_some() && !entries.iter().any(ends_it)
}

/// Some paths, and all that is in those that are directories.
pub fn files_of(mut paths: Vec<PathBuf>) -> Vec<Name> {
    let mut files = Vec::new();
    let mut at = 0;
    while at < paths.len() && files.len() <= MOST_FILES {
        let path: &Path = &paths[at];
        // A link is followed only where the user has named it.
        files.push(path.into());
        if let Ok(entries) = fs::read_dir(path) {
            let is_no_link_to_dir = |entry: &DirEntry| !entry.path().is_symlink() || !entry.path().is_dir();
            let room = (4 * MOST_FILES).saturating_sub(paths.len());
            let mut inside: Vec<PathBuf> =
                entries.flatten().filter(is_no_link_to_dir).map(|entry| entry.path()).take(room).collect();
            inside.sort();
            paths.extend(inside);
        }
        at += 1;
    }
    files
}
