//! Making one tree match another.
//!
//! The source is only read, and a file gets its name only once it is whole. So a replay may be
//! killed anywhere, and comparing the trees again gives exactly the work that is left.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    io::{self, ErrorKind},
};

use oops_common::{name::Name, record::PathNote, term::Progress};
use oops_store::key;
use rustix::{
    fs::{self, AtFlags, Gid, Mode, Timespec, Timestamps, Uid},
    process,
};

use super::{
    compare::Change,
    info::{FileInfo, is_dir},
    sys,
    tree::{TEMPORARY, Tree, shown},
};

/// How a file's bytes get across.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Copying {
    /// By sharing blocks, into a tree that nobody sees yet. The first failure ends the replay.
    Reflink,
    /// By any means, going on after a failure.
    Any,
}

/// A replay from `source` into `target`.
pub struct Replay<'a> {
    source: &'a mut Tree,
    target: &'a mut Tree,
    copying: Copying,
    /// For each of the source's files with several names, by volume and inode: the first name that it has got in the
    /// target. Its other names become hard links to that one, their *twin*.
    placed: HashMap<(u64, u64), Name>,
    /// The modes that directories get at the end, when nothing more is written in them.
    modes: BTreeMap<Name, Mode>,
    failures: BTreeMap<Name, io::Error>,
}

impl<'a> Replay<'a> {
    pub fn new(source: &'a mut Tree, target: &'a mut Tree, copying: Copying) -> Replay<'a> {
        Replay { source, target, copying, placed: HashMap::new(), modes: BTreeMap::new(), failures: BTreeMap::new() }
    }

    /// Applies changes that are sorted by path, and gives the paths that failed.
    pub fn apply(mut self, changes: &[Change], progress: &Progress) -> Vec<PathNote> {
        // Removals come first and deepest first, which settles swaps of kind and of case.
        for change in changes.iter().rev().filter(|change| is_in_the_way(change)) {
            self.attempt(&change.path, |replay| replay.remove(change));
            progress.tick();
        }
        // Files that stay as they are come first, since one may be what a new hard link points at.
        let (staying, others) = changes.iter().partition::<Vec<_>, _>(|change| !change.visible);
        for change in staying.into_iter().chain(others) {
            let Some(new) = change.new else { continue };
            if self.copying == Copying::Reflink && !self.failures.is_empty() {
                break;
            }
            self.attempt(&change.path, |replay| replay.put(change, &new));
            progress.tick();
        }
        while let Some((path, mode)) = self.modes.pop_last() {
            if let Err(error) = self.target.chmod(&path, mode)
                && error.kind() != ErrorKind::NotFound
            {
                self.failures.entry(path).or_insert(error);
            }
        }
        self.failures.iter().map(|(path, error)| PathNote::new(&shown(path), error)).collect()
    }

    /// Removes what a killed replay may have been writing in any of these paths' directories.
    pub fn remove_temporaries<'p>(target: &mut Tree, paths: impl Iterator<Item = &'p Name>) {
        for dir in paths.filter_map(|path| key::ancestors(path).next()).collect::<BTreeSet<_>>() {
            let _ = target.unlink(&key::join(dir, TEMPORARY), AtFlags::empty());
        }
    }

    /// Does some work on a path, opening up its directory for the time if that is read-only.
    fn attempt(&mut self, path: &Name, work: impl Fn(&mut Self) -> io::Result<()>) {
        if self.failures.contains_key(path) {
            return;
        }
        let mut outcome = work(self);
        if outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::PermissionDenied)
            && let Some(parent) = key::ancestors(path).next()
            && let Ok(Some(dir)) = self.target.stat(parent)
            && dir.is_dir()
            && self.target.chmod(parent, dir.mode | Mode::RWXU).is_ok()
        {
            self.modes.entry(parent.into()).or_insert(dir.mode);
            outcome = work(self);
        }
        if let Err(error) = outcome {
            self.failures.insert(path.clone(), error);
        }
    }

    /// Refuses to touch what someone has written since the trees were compared. The moment
    /// between this look and the write stays open.
    fn require_unchanged(&mut self, path: &[u8], expected: Option<FileInfo>) -> io::Result<()> {
        match (self.target.stat(path)?, expected) {
            (None, None) => Ok(()),
            (Some(now), Some(then)) if (now.is_dir() && then.is_dir()) || now.stamp().fits(then.stamp()) => Ok(()),
            _ => Err(io::Error::other("it changed just now, and is kept")),
        }
    }

    fn remove(&mut self, change: &Change) -> io::Result<()> {
        self.require_unchanged(&change.path, change.old)?;
        // Never recursive: a directory that holds something unforeseen stays.
        let flags = if is_dir(change.old) { AtFlags::REMOVEDIR } else { AtFlags::empty() };
        self.target.unlink(&change.path, flags)?;
        self.modes.remove(&change.path);
        Ok(())
    }

    fn put(&mut self, change: &Change, new: &FileInfo) -> io::Result<()> {
        let path = &change.path;
        // What was in the way has been removed by now.
        let old = if is_in_the_way(change) { None } else { change.old };
        if new.is_dir() {
            return self.put_dir(path, old, new);
        }
        let twin = if new.is_linked() { self.placed.get(&(new.volume, new.inode)).cloned() } else { None };
        match old {
            // Its other names are not part of this change, and would share whatever is set here.
            Some(old) if change.same_content && old.is_linked() && !change.visible => {}
            Some(old) if change.same_content && !old.is_linked() && twin.is_none() => {
                self.require_unchanged(path, Some(old))?;
                self.set_metadata(path, new)?;
            }
            // Nobody sees this tree yet, so no temporary name is needed.
            _ if self.copying == Copying::Reflink => {
                self.create(path, path, new, twin)?;
            }
            _ => self.replace(path, old, new, twin)?,
        }
        if new.is_linked() {
            self.placed.entry((new.volume, new.inode)).or_insert_with(|| path.clone());
        }
        Ok(())
    }

    fn put_dir(&mut self, path: &Name, old: Option<FileInfo>, new: &FileInfo) -> io::Result<()> {
        if old.is_none() {
            let (dir, name) = self.target.at(path)?;
            fs::mkdirat(dir, name, new.mode | Mode::RWXU)?;
            sys::copy_attributes(&self.source.open(path)?, &self.target.open(path)?);
        } else {
            self.require_unchanged(path, old)?;
        }
        self.set_owner(path, new);
        self.modes.insert(path.clone(), new.mode);
        Ok(())
    }

    /// Writes a file under the temporary name, and renames it into place.
    fn replace(&mut self, path: &Name, old: Option<FileInfo>, new: &FileInfo, twin: Option<Name>) -> io::Result<()> {
        let temporary = key::join(key::ancestors(path).next().unwrap_or_default(), TEMPORARY);
        let written = self.create(path, &temporary, new, twin).and_then(|created| {
            if created {
                self.require_unchanged(path, old)?;
                let (dir, name) = self.target.at(path)?;
                fs::renameat(dir, TEMPORARY, dir, name)?;
            }
            Ok(())
        });
        // A rename between two names of one file succeeds and leaves both.
        if written.is_err() || new.is_linked() {
            Replay::remove_temporaries(self.target, [path].into_iter());
        }
        written
    }

    /// Creates a copy of the source's `path` at `place`, and says whether this system can.
    fn create(&mut self, path: &[u8], place: &[u8], new: &FileInfo, twin: Option<Name>) -> io::Result<bool> {
        if let Some(twin) = twin {
            let (twin_dir, twin_name) = self.target.at(&twin)?;
            let twin_dir = twin_dir.try_clone_to_owned()?;
            let twin_name = twin_name.to_owned();
            let (dir, name) = self.target.at(place)?;
            if fs::linkat(twin_dir, twin_name, dir, name, AtFlags::empty()).is_ok() {
                return Ok(true);
            }
        }
        let (dir, name) = self.target.at(place)?;
        if new.kind.is_file() {
            let mut from = self.source.open(path)?;
            let to = match self.copying {
                Copying::Reflink => sys::reflink(&from, dir, name)?,
                Copying::Any => {
                    let mut to = sys::create(dir, name)?;
                    sys::copy(&mut from, &mut to)?;
                    to
                }
            };
            sys::copy_attributes(&from, &to);
        } else if new.kind.is_symlink() {
            fs::symlinkat(self.source.read(path, new.kind)?, dir, name)?;
        } else if !sys::make_special(dir, name, new)? {
            return Ok(false);
        }
        self.set_metadata(place, new)?;
        Ok(true)
    }

    /// Sets the owner, the mode and the time. Build tools rely on the order of the times.
    fn set_metadata(&mut self, path: &[u8], like: &FileInfo) -> io::Result<()> {
        self.set_owner(path, like);
        if !like.kind.is_symlink() {
            self.target.chmod(path, like.mode)?;
        }
        let seconds = like.mtime.div_euclid(1_000_000_000);
        let nanoseconds = like.mtime.rem_euclid(1_000_000_000);
        let times = Timestamps {
            last_access: Timespec { tv_sec: 0, tv_nsec: fs::UTIME_OMIT },
            last_modification: Timespec { tv_sec: seconds as _, tv_nsec: nanoseconds as _ },
        };
        let (dir, name) = self.target.at(path)?;
        Ok(fs::utimensat(dir, name, &times, AtFlags::SYMLINK_NOFOLLOW)?)
    }

    /// Sets as much of the owner as this user may.
    fn set_owner(&mut self, path: &[u8], like: &FileInfo) {
        let owner = process::geteuid().is_root().then(|| Uid::from_raw(like.uid));
        let group = Gid::from_raw(like.gid);
        if (owner.is_some() || group != process::getegid())
            && let Ok((dir, name)) = self.target.at(path)
        {
            let _ = fs::chownat(dir, name, owner, Some(group), AtFlags::SYMLINK_NOFOLLOW);
        }
    }
}

/// Whether the old entry has to be removed, since no rename can replace it.
fn is_in_the_way(change: &Change) -> bool {
    change.old.is_some_and(|old| change.new.is_none_or(|new| new.is_dir() != old.is_dir()))
}
