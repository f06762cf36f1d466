//! The walk: lists and stats everything, classifies it, and finds what must be read.
//! It opens no file of the project but rules and git's own.

mod directory;
mod enter;
mod inherit;
mod item;
mod marks;
mod place;
mod walker;

use std::{
    fmt::Display,
    path::Path,
    sync::{Mutex, PoisonError},
};

use marks::Marks;
use oops_common::{Error, Result, home, name::Name};
use oops_store::{
    Body, Folder, Reason, Store, key, root,
    state::Meta,
    sys::{self, Dir, Kind, Stamp},
};
use place::Place;
use walker::Walker;

use super::{
    cache::{Cache, Item},
    clock::{self, Clock},
    options::Options,
    todo::{Todo, Walked},
    watched::{self, Reliance, Watched},
};
use crate::{policy::Naming, workers};

/// What a walk found.
pub struct Survey {
    pub meta: Meta,
    /// The project's secrets, those nearest to its root first.
    pub secrets: Vec<Name>,
    /// Time ran out.
    pub cut_short: bool,
    pub project: Walked,
    pub outside: Walked,
    pub watched: watched::Outcome,
    pub watchable_entries: usize,
}

/// Walks the project, then what is wanted outside it.
pub fn walk(store: &Store, options: &Options, cache: &Cache, clock: Clock, reliance: Reliance) -> Result<Survey> {
    let root = store.root.as_path();
    let unreadable = |cause: &dyn Display| Error::new(format!("cannot read {}: {cause}", root.display()));
    let dir = sys::if_present(Dir::open(root)).map_err(|error| unreadable(&error))?;
    let mut asked = Asked::of(options, root);
    let old = cache.head.as_ref();
    let root_stat = dir.as_ref().and_then(|dir| dir.own_stat().ok());
    let mut watched = Watched::default();
    if let Some(stat) = &root_stat {
        watched = Watched::ask(store, stat, old.and_then(|head| head.token), reliance);
        watched.note_dir(Name::default, stat);
    }
    // A walk finds out by itself that it needs the workers, but only after its first directories.
    if cache.is_large() && !watched.is_trusted() {
        workers::start();
    }
    let stamps_listings = dir.as_ref().is_some_and(Dir::stamps_listings);
    let walker = Walker {
        root,
        options,
        cache,
        clock,
        fenced: [(key::of(&store.home, root), Reason::Store), (key::outside(root), Reason::NotLooked)],
        home: home::home_dir().map(|home| key::of(&home, root)),
        stamping_device: if stamps_listings { root_stat.map(|stat| stat.device) } else { None },
        now: clock::unix_seconds(),
        meta: Mutex::default(),
        secrets: Mutex::default(),
        cut_short: false.into(),
        watched,
        entries_to_stat: 0.into(),
        watchable_entries: 0.into(),
    };

    let exists = dir.is_some();
    let partial = root::is_off_limits(root);
    let project = match dir {
        Some(dir) => {
            let place = if partial { Place::unlisted_top(b"", &asked.inside) } else { Place::top(b"", &asked.inside) };
            walker.walk_top(place, dir, old.map(|head| &head.project)).map_err(|reason| unreadable(&reason))?
        }
        None => empty_top(),
    };
    // A `.git` that is a file may point to a repository outside the project, which is saved too.
    for git_dir in &walker.meta.lock().unwrap_or_else(PoisonError::into_inner).git_dirs {
        if key::is_outside(&git_dir.common) {
            asked.outside.add(&git_dir.common, Naming::Unnamed).git = true;
        }
    }
    let outside = walk_outside(&walker, &asked.outside, old.map(|head| &head.outside)).unwrap_or_else(empty_top);

    let found = walker.meta.into_inner().unwrap_or_else(PoisonError::into_inner);
    let meta = Meta { mode: exists.then_some(project.item.stamp.mode), partial, ..found };
    let mut secrets = walker.secrets.into_inner().unwrap_or_else(PoisonError::into_inner);
    secrets.sort_by_key(|key| (key::parts(key).count(), key.clone()));
    Ok(Survey {
        meta,
        secrets,
        cut_short: walker.cut_short.into_inner(),
        project,
        outside,
        watched: walker.watched.finish(store),
        watchable_entries: if cfg!(target_os = "linux") { walker.watchable_entries.into_inner() } else { 0 },
    })
}

/// Looks at what is marked outside the project, if anything is and `/` can be read.
fn walk_outside(walker: &Walker, marks: &Marks, old: Option<&Item>) -> Option<Walked> {
    if marks.below.is_empty() {
        return None;
    }
    let dir = Dir::at_key(walker.root, key::OUTSIDE).ok()?;
    walker.walk_top(Place::unlisted_top(key::OUTSIDE, marks), dir, old).ok()
}

fn empty_top() -> Walked {
    let stamp = Stamp { kind: Kind::Dir, ..Stamp::default() };
    let item = Item { body: Body::Dir(Folder::default()), ..Item::new(Name::default(), stamp) };
    Walked { item, todo: Todo::Nothing }
}

/// The paths that a scan is asked for by name, in the project and outside it.
#[derive(Default)]
struct Asked {
    inside: Marks,
    outside: Marks,
}

impl Asked {
    fn of(options: &Options, root: &Path) -> Asked {
        let root_from_outside = key::outside(root);
        let named = options.named.iter().map(|key| (key, Naming::Named));
        let doomed = options.doomed.iter().map(|key| (key, Naming::Doomed));
        let mut asked = Asked::default();
        for (key, naming) in named.chain(doomed) {
            let marks = if key::is_outside(key) { &mut asked.outside } else { &mut asked.inside };
            marks.add(key, naming);
            // To name a directory around the project is to name all of the project.
            if key::within(&root_from_outside, key) {
                asked.inside.add(b"", naming);
            }
        }
        asked
    }
}
