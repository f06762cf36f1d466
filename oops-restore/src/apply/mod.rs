//! Carrying a plan out: all new content is staged, then what goes is removed, deepest first, and
//! the rest is renamed into place. Nothing passes through a symlink, and nothing is removed recursively.

pub mod check;
mod scaffold;
mod stage;
mod twin;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    io,
    path::Path,
};

use oops_common::{Context, Result, name::Name, record::PathNote, spelling, term::Progress};
use oops_store::{
    Body, Node, Store, key,
    state::Reader,
    sys::{self, Dir, Stamp},
};
use rayon::prelude::*;
pub use scaffold::{Scaffold, remove_all};
use stage::RefusedLinks;
pub use stage::{Durability, Piece, Stager};

use crate::plan::{Action, Plan};

const IN_THE_WAY: &str = "something else has this name, in another spelling of its directory";
const CHANGED: &str = "it has changed since it was saved, so it is kept";

/// A plan, ready to be carried out in a directory.
pub struct Job<'a> {
    pub root: &'a Path,
    pub reader: &'a Reader<'a>,
    pub plan: &'a Plan,
    /// From [`check::replaced`].
    pub stamps: HashMap<Name, Option<Stamp>>,
    /// Where to note the work, so that a crash can be tidied up.
    pub store: Option<&'a Store>,
}

/// What came of a job.
#[derive(Debug, Default)]
pub struct Done {
    /// What each path that changed has become.
    pub edits: BTreeMap<Name, Node>,
    pub errors: Vec<PathNote>,
    refused_links: RefusedLinks,
    /// The directories that have got another spelling of their name: each one's new key, by its old one.
    pub respelled: BTreeMap<Name, Name>,
}

fn is_new_dir(action: &Action) -> bool {
    action.want.is_dir() && !action.have.is_dir() && !action.above_root
}

/// Whether what is there has to go first, since a rename cannot replace it.
fn needs_removing(action: &Action) -> bool {
    action.have.is_saved() && (action.want.is_absent() || action.have.is_dir() != action.want.is_dir())
}

fn parent(path: &[u8]) -> &[u8] {
    key::split(path).map_or(path, |(dir, _)| dir)
}

impl Job<'_> {
    /// The new content. A new directory takes all that goes into it along, and appears in one rename.
    pub fn pieces(&self) -> Result<Vec<Piece>> {
        let mut tops = Vec::new();
        let mut inside: HashMap<&[u8], Vec<Piece>> = HashMap::new();
        // In reverse, a directory comes after its entries.
        for (path, action) in self.plan.actions.iter().rev() {
            if action.want.blob().is_none() && !is_new_dir(action) {
                continue;
            }
            let piece = if action.whole {
                Piece::whole(self.reader, path.clone(), action.want)?
            } else {
                Piece { path: path.clone(), node: action.want, inside: inside.remove(&path[..]).unwrap_or_default() }
            };
            if self.plan.actions.get(parent(path)).is_some_and(is_new_dir) {
                inside.entry(parent(path)).or_default().push(piece);
            } else {
                tops.push(piece);
            }
        }
        tops.reverse();
        Ok(tops)
    }

    /// Does the job. `first` are extra pieces that are put in place before `midway` is called. Until that
    /// has returned, an error leaves every file of the plan as it was.
    pub fn run(&self, pieces: &[Piece], first: &[Piece], midway: impl FnOnce() -> Result<()>) -> Result<Done> {
        if !self.root.is_dir() && self.plan.actions.keys().any(|path| !key::is_outside(path)) {
            fs_err::create_dir_all(self.root)?;
            Dir::open(self.root)?.set_mode(self.plan.root_mode)?;
        }
        let all: Vec<&Piece> = first.iter().chain(pieces).collect();
        let removals = self.plan.actions.iter().filter(|(_, action)| needs_removing(action)).map(|(path, _)| path);
        let dirs: BTreeSet<&[u8]> =
            all.iter().map(|piece| &piece.path).chain(removals).map(|path| parent(path)).collect();
        let scaffold = Scaffold::put_up(self.root, dirs.into_iter().map(Name::from).collect(), self.store)?;

        let mut done = Done::default();
        let result = self.stage(&scaffold, &all, &mut done).and_then(|mut staged| {
            let rest = staged.split_off(first.len());
            for (piece, temp) in first.iter().zip(staged) {
                temp.and_then(|temp| self.place(piece, &temp)).context(|| format!("cannot write {}", piece.path))?;
            }
            midway()?;
            self.swap(pieces, rest, &mut done);
            Ok(())
        });
        if result.is_err() || !done.errors.is_empty() {
            scaffold.remove_temporary_files(self.root);
        }
        done.errors.extend(scaffold.take_down(self.root, self.store));
        result?;
        self.set_modes_of_old_dirs(&mut done);
        Ok(done)
    }

    /// Gives the directories that were there already their planned modes, deepest first.
    fn set_modes_of_old_dirs(&self, done: &mut Done) {
        for (path, action) in self.plan.actions.iter().rev() {
            if !action.want.is_dir() || is_new_dir(action) {
                continue;
            }
            match Dir::at_key(self.root, path).and_then(|dir| dir.set_mode(action.want.mode)) {
                Ok(()) => {
                    let body = Body::Dir(action.have.folder().unwrap_or_default());
                    done.edits.insert(path.clone(), Node { body, ..action.want });
                }
                Err(error) => done.errors.push(PathNote::new(path, error)),
            }
        }
    }

    /// Writes each piece under a temporary name, and gives that name. A piece whose directory cannot be written in gets
    /// an error instead, and the others go ahead.
    fn stage(&self, scaffold: &Scaffold, pieces: &[&Piece], done: &mut Done) -> Result<Vec<io::Result<Name>>> {
        // The job itself cannot be shared between threads.
        let Job { root, stamps, .. } = self;
        let stager = Stager::new(self.reader.objects, Progress::start("Restoring"));
        let stage = |(number, piece): (usize, &&Piece)| {
            let dir = match Dir::at_key(root, parent(&piece.path)) {
                Ok(dir) if dir.is_writable() => dir,
                Ok(_) => return Ok(Err(io::Error::other("no permission to write in its directory"))),
                Err(error) => return Ok(Err(error)),
            };
            let replaces_a_file = stamps.contains_key(&piece.path);
            let durability = if replaces_a_file { Durability::Synced } else { Durability::Unsynced };
            let temp = scaffold.temp_name(number);
            stager.write(&dir, &temp, piece, durability)?;
            Ok(Ok(temp))
        };
        let mut staged: Vec<_> = pieces.par_iter().enumerate().map(stage).collect::<Result<_>>()?;
        done.refused_links = stager.finish();
        for (piece, temp) in pieces.iter().zip(&mut staged) {
            if let Some(why) = done.refused_links.remove(&piece.path) {
                *temp = Err(io::Error::other(why));
            }
        }
        done.errors.extend(done.refused_links.iter().map(|(path, why)| PathNote::new(path, why)));
        Ok(staged)
    }

    /// Removes what goes, and renames the staged pieces into place.
    fn swap(&self, pieces: &[Piece], staged: Vec<io::Result<Name>>, done: &mut Done) {
        let unstaged: BTreeSet<&Name> =
            pieces.iter().zip(&staged).filter(|(_, temp)| temp.is_err()).map(|(piece, _)| &piece.path).collect();
        // A directory that holds something which is moved back can only go after that.
        let moving: key::Set = self.plan.moves.values().map(|back| &back.from).collect();
        let going = self.plan.actions.iter().rev();
        let going = going.filter(|(path, action)| needs_removing(action) && !unstaged.contains(path));
        let (last, first): (Vec<_>, Vec<_>) = going.partition(|(path, _)| moving.has_below(path));
        self.remove_each(first, done);
        self.place_each(pieces, staged, done);
        self.move_back(done);
        self.remove_each(last, done);
    }

    fn remove_each(&self, actions: Vec<(&Name, &Action)>, done: &mut Done) {
        for (path, action) in actions {
            if done.respelled.keys().any(|dir| key::within(path, dir)) {
                continue;
            }
            let may_hold_more = action.want.is_absent() && action.have.folder().is_some_and(|folder| folder.partial);
            match self.remove(path, action) {
                Ok(()) => {
                    done.edits.insert(path.clone(), Node::ABSENT);
                }
                Err(error) if may_hold_more && error.kind() == io::ErrorKind::DirectoryNotEmpty => {}
                Err(error) => done.errors.push(PathNote::new(path, error)),
            }
        }
    }

    fn move_back(&self, done: &mut Done) {
        for (path, back) in &self.plan.moves {
            let rename = || {
                let into = Dir::at_key(self.root, parent(path))?;
                let from = Dir::at_key(self.root, parent(&back.from))?;
                match from.move_new(key::base(&back.from), &into, key::base(path)) {
                    // Where the disk ignores case, it is its own obstacle.
                    Err(error) if error.kind() == io::ErrorKind::AlreadyExists && self.are_one(path, &back.from) => {
                        twin::respell(&into, key::base(path))
                    }
                    result => result,
                }
            };
            match rename() {
                Ok(()) => done.edits.extend([(back.from.clone(), Node::ABSENT), (path.clone(), back.node)]),
                Err(error) => done.errors.push(PathNote::new(path, format!("it is still at {}: {error}", back.from))),
            }
        }
    }

    /// Whether two keys are spellings of one path on this disk.
    fn are_one(&self, one: &[u8], other: &[u8]) -> bool {
        twin::are_twins(one, other) && spelling::is_loose_at(&key::to_path(one, self.root))
    }

    fn place_each(&self, pieces: &[Piece], staged: Vec<io::Result<Name>>, done: &mut Done) {
        for (piece, temp) in pieces.iter().zip(staged) {
            let action = &self.plan.actions[&piece.path];
            // What was in its way could not be removed, which has been reported.
            if needs_removing(action) && temp.is_ok() && !done.edits.contains_key(&piece.path) {
                continue;
            }
            if let Err(error) = temp.and_then(|temp| self.place_or_join(piece, &temp, done)) {
                done.errors.push(PathNote::new(&piece.path, error));
            }
        }
    }

    /// Puts a piece in its place. A new directory whose name is taken by a [`twin`] joins that.
    fn place_or_join(&self, piece: &Piece, temp: &Name, done: &mut Done) -> io::Result<()> {
        let Err(error) = self.place(piece, temp) else {
            self.record(piece, done);
            return Ok(());
        };
        let dir = Dir::at_key(self.root, parent(&piece.path))?;
        let is_taken = error.kind() == io::ErrorKind::AlreadyExists;
        let twin = if is_taken { twin::find(&dir, key::base(&piece.path)) } else { None };
        let Some(twin) = twin else { return Err(error) };
        if !piece.node.is_dir() {
            return Err(io::Error::other(format!("{twin} is in the way, and this disk takes the two names for one")));
        }
        let mut join = twin::Join::new(self.root, self.plan);
        join.directory(piece, &dir.open_dir(temp)?, &dir)?;
        for placed in join.placed {
            self.record(placed, done);
        }
        done.errors.extend(
            join.blocked
                .iter()
                .filter(|path| !done.refused_links.contains_key(**path))
                .map(|path| PathNote::new(path, IN_THE_WAY)),
        );
        done.respelled.insert(key::join(parent(&piece.path), &twin), piece.path.clone());
        remove_all(&dir, temp)
    }

    fn record(&self, piece: &Piece, done: &mut Done) {
        if done.refused_links.contains_key(&piece.path) {
            return;
        }
        let whole = self.plan.actions[&piece.path].whole;
        let body = if piece.node.is_dir() && !whole { Body::Dir(Default::default()) } else { piece.node.body };
        done.edits.insert(piece.path.clone(), Node { body, ..piece.node });
        if !whole {
            for inner in &piece.inside {
                self.record(inner, done);
            }
        }
    }

    /// Looks at a file once more, just before it goes. That narrows the window for a write to it, and cannot close it.
    fn confirm(&self, dir: &Dir, path: &Name) -> io::Result<sys::Stat> {
        let now = dir.stat(key::base(path))?;
        let saved = self.stamps.get(path).copied().flatten();
        // Replacing one of a file's hard links changes the others' ctime.
        let same = |saved: Stamp| {
            now.stamp == saved || now.stamp == Stamp { ctime: now.stamp.ctime, ..saved } && self.is_linked_twice(saved)
        };
        if saved.is_some_and(same) { Ok(now) } else { Err(io::Error::other(CHANGED)) }
    }

    fn is_linked_twice(&self, stamp: Stamp) -> bool {
        self.stamps.values().flatten().filter(|other| **other == stamp).nth(1).is_some()
    }

    fn remove(&self, path: &Name, action: &Action) -> io::Result<()> {
        let dir = Dir::at_key(self.root, parent(path))?;
        let removed = if action.have.is_dir() {
            dir.remove_dir(key::base(path))
        } else {
            self.confirm(&dir, path).and_then(|_| dir.remove_file(key::base(path)))
        };
        sys::if_present(removed)?;
        Ok(())
    }

    fn place(&self, piece: &Piece, temp: &Name) -> io::Result<()> {
        let dir = Dir::at_key(self.root, parent(&piece.path))?;
        let name = key::base(&piece.path);
        if self.plan.actions.get(&piece.path).is_none_or(|action| action.have.is_absent() || needs_removing(action)) {
            return dir.rename_new(temp, name);
        }
        let old = self.confirm(&dir, &piece.path)?;
        if !sys::is_mine(&old) {
            dir.give(temp, old.owner);
        }
        dir.replace(temp, name)
    }
}
