//! The directories that are watched, and what inotify says of them.
//!
//! The watcher never walks the project: scans tell it what to watch. Whenever it begins or ceases to watch a directory, or
//! fails to, it notes that as a change there. So the next scan looks into it, and tells of it again.

use std::{
    collections::BTreeMap,
    io,
    mem::MaybeUninit,
    os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd},
    path::{Path, PathBuf},
};

use foldhash::HashMap;
use oops_common::name::Name;
use oops_store::{
    key,
    sys::Dir,
    watch::line::{Inode, Token},
};
use rustix::{
    fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags},
    io::Errno,
};

use super::{in_use::InUse, journal::Journal};
use crate::inbox::Inbox;

/// Every event but a read.
const WANTED: WatchFlags = WatchFlags::ALL_EVENTS.difference(WatchFlags::ACCESS).union(WatchFlags::ONLYDIR);

/// An entry has come or gone.
const ENTRY: ReadFlags =
    ReadFlags::CREATE.union(ReadFlags::DELETE).union(ReadFlags::MOVED_FROM).union(ReadFlags::MOVED_TO);

/// The watched directory itself is no longer at its path.
const GONE: ReadFlags =
    ReadFlags::DELETE_SELF.union(ReadFlags::MOVE_SELF).union(ReadFlags::UNMOUNT).union(ReadFlags::IGNORED);

#[derive(Debug)]
struct Watch {
    descriptor: i32,
    inode: Inode,
}

pub struct Tree {
    root: PathBuf,
    inotify: OwnedFd,
    /// Half of what the user may have. Editors need watches too.
    most_watches: usize,
    watches: BTreeMap<Name, Watch>,
    /// The directory of each watch descriptor.
    dirs: HashMap<i32, Name>,
    journal: Journal,
    in_use: InUse,
    inbox: Inbox,
}

impl AsFd for Tree {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.inotify.as_fd()
    }
}

fn new_inotify() -> io::Result<OwnedFd> {
    Ok(inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?)
}

impl Tree {
    pub fn new(root: &Path, instance: u64, inbox: Inbox) -> io::Result<Tree> {
        let limit = std::fs::read_to_string("/proc/sys/fs/inotify/max_user_watches").unwrap_or_default();
        Ok(Tree {
            root: root.into(),
            inotify: new_inotify()?,
            most_watches: limit.trim().parse().unwrap_or(8192) / 2,
            watches: BTreeMap::new(),
            dirs: HashMap::default(),
            journal: Journal::new(instance),
            in_use: InUse::default(),
            inbox,
        })
    }

    pub fn token(&self) -> Token {
        self.journal.token()
    }

    pub fn forget_changes(&mut self) {
        self.journal.forget();
    }

    /// The directories that may have changed since a token, unless that is most of them. `root` is what the project's
    /// path leads to now: nothing announces the rename of a directory above it.
    pub fn changed_since(&self, since: Token, root: Inode) -> Option<Vec<Name>> {
        if self.watches.get(&Name::default())?.inode != root {
            return None;
        }
        let most = (self.watches.len() / 2).max(1000);
        let dirs: Vec<Name> = self.journal.since(since)?.chain(self.in_use.dirs()).take(most + 1).cloned().collect();
        (dirs.len() <= most).then_some(dirs)
    }

    /// Watches the directories that a scan has seen. Each comes after its parent.
    pub fn watch(&mut self, dirs: Vec<(Name, Inode)>) -> io::Result<()> {
        for (number, (dir, inode)) in dirs.into_iter().enumerate() {
            match self.watches.get(&dir) {
                Some(watch) if watch.inode == inode => continue,
                Some(_) => self.unwatch(&dir),
                None => {}
            }
            self.journal.note(&dir);
            match self.add_watch(&dir, inode) {
                // Files may have come between the scan and now.
                Ok(()) => self.inbox.note_change(),
                // No scan can read it either.
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {}
                Err(_) => self.inbox.note_blind_spot(),
            }
            // Opening directories fills the queue.
            if number % 256 == 255 {
                self.read_events()?;
            }
        }
        Ok(())
    }

    fn add_watch(&mut self, dir: &Name, inode: Inode) -> io::Result<()> {
        if self.watches.len() >= self.most_watches {
            return Err(Errno::NOSPC.into());
        }
        // Going by its path, a directory that has just been replaced by a symlink would lead somewhere else.
        let opened = Dir::at_key(&self.root, dir)?;
        if Inode::of(&opened.own_stat()?) != inode {
            return Err(Errno::STALE.into());
        }
        let path = format!("/proc/self/fd/{}", opened.as_fd().as_raw_fd());
        let descriptor = inotify::add_watch(&self.inotify, path, WANTED)?;
        // It is mounted in two places, or has just been moved.
        if self.dirs.contains_key(&descriptor) {
            return Err(Errno::EXIST.into());
        }
        self.dirs.insert(descriptor, dir.clone());
        self.watches.insert(dir.clone(), Watch { descriptor, inode });
        self.in_use.note_unknown(dir);
        Ok(())
    }

    /// Stops watching a directory, and all below it.
    fn unwatch(&mut self, top: &Name) {
        let below = self.watches.range(key::join(top, b"")..).take_while(|(dir, _)| key::within(dir, top));
        let mut dirs: Vec<Name> = below.map(|(dir, _)| dir.clone()).collect();
        dirs.push(top.clone());
        for dir in dirs {
            let Some(watch) = self.watches.remove(&dir) else { continue };
            // The kernel may have removed it already.
            let _ = inotify::remove_watch(&self.inotify, watch.descriptor);
            self.dirs.remove(&watch.descriptor);
            self.journal.note(&dir);
        }
    }

    /// Empties the kernel's queue, and tells whether there was anything in it.
    pub fn read_events(&mut self) -> io::Result<bool> {
        let inotify = self.inotify.try_clone()?;
        let mut buffer = [MaybeUninit::uninit(); 32 << 10];
        let mut reader = inotify::Reader::new(&inotify, &mut buffer);
        let before = self.token();
        let mut has_read = false;
        loop {
            match reader.next() {
                Ok(event) if event.events().contains(ReadFlags::QUEUE_OVERFLOW) => {
                    self.start_afresh()?;
                    break;
                }
                Ok(event) => self.note(event.wd(), event.events(), event.file_name().map(|name| name.to_bytes())),
                Err(Errno::INTR) => {}
                Err(Errno::AGAIN) => break,
                Err(errno) => return Err(errno.into()),
            }
            has_read = true;
        }
        if self.token() != before {
            self.inbox.note_change();
        }
        Ok(has_read)
    }

    /// Events have been lost, so any watch may be on a directory that has moved.
    fn start_afresh(&mut self) -> io::Result<()> {
        self.inotify = new_inotify()?;
        self.watches.clear();
        self.dirs.clear();
        self.in_use = InUse::default();
        self.journal.forget();
        Ok(())
    }

    fn note(&mut self, descriptor: i32, event: ReadFlags, name: Option<&[u8]>) {
        let only_reads = event.intersects(ReadFlags::OPEN | ReadFlags::CLOSE_NOWRITE);
        let is_about_a_dir = event.contains(ReadFlags::ISDIR);
        if only_reads && is_about_a_dir {
            return;
        }
        let Some(dir) = self.dirs.get(&descriptor).cloned() else { return };
        if event.intersects(GONE) {
            return self.unwatch(&dir);
        }
        if !only_reads {
            self.journal.note(&dir);
        }
        let Some(name) = name else { return };
        if event.intersects(ENTRY) {
            self.unwatch(&key::join(&dir, name));
        }
        if event.contains(ReadFlags::OPEN) {
            self.in_use.note_open(&dir, name);
        } else if event.intersects(ReadFlags::CLOSE_NOWRITE | ReadFlags::CLOSE_WRITE) {
            self.in_use.note_close(&dir, name);
        } else if event.contains(ReadFlags::MOVED_TO) && !is_about_a_dir {
            // It may be open, and was counted under its old name.
            self.in_use.note_unknown(&dir);
        }
    }

    /// How many directories may have a file in use, as far as is known without a census.
    pub fn doubts(&self) -> usize {
        self.in_use.doubts()
    }

    pub fn begin_census(&mut self) {
        self.in_use.begin_census();
    }

    pub fn end_census(&mut self, found: Vec<Name>) {
        // Until now, a file in them may have changed with no event.
        for dir in self.in_use.end_census(found) {
            self.journal.note(&dir);
        }
    }
}
