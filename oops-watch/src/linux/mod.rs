//! Linux: one thread reads inotify and answers scans. It empties the kernel's queue before each answer, so an answer has
//! every change that was made before the question.

mod in_use;
mod journal;
mod tree;

use std::{
    fs::File,
    hash::{BuildHasher, RandomState},
    io::{self, Read, Write},
    os::unix::net::{UnixListener, UnixStream},
    path::PathBuf,
    sync::mpsc::{self, Receiver, TryRecvError},
    thread,
    time::{Duration, Instant},
};

use oops_common::{Context, Result, name::Name};
use oops_store::{
    Store, sys,
    watch::line::{self, Changes, Inode, Message},
};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use tree::Tree;

use crate::inbox::Inbox;

/// How long events may gather after some have been read. To wake for each would slow a build down.
const GATHERING: Timespec = Timespec { tv_sec: 0, tv_nsec: 1_000_000 };

/// To look into so many directories takes a scan longer than a census takes the watcher.
const MANY_DOUBTS: usize = 64;

/// How long a scan may take to send its message, or to read the answer.
const PATIENCE: Duration = Duration::from_secs(1);

/// A census looks through the open files of all processes. It is taken no more often than this, unless there are
/// [`MANY_DOUBTS`].
const CENSUS_INTERVAL: Duration = Duration::from_secs(10);

/// It listens until it is dropped.
pub struct Listener {
    /// When this is closed, the thread sees that at the other end, its *lifeline*, and ends.
    _alive: UnixStream,
}

struct Server {
    root: PathBuf,
    tree: Tree,
    inbox: Inbox,
    /// The directories with files in use, once a thread has found them.
    census: Option<Receiver<Vec<Name>>>,
    last_census: Option<Instant>,
}

pub fn listen(store: &Store, inbox: Inbox) -> Result<Listener> {
    let tree = Tree::new(&store.root, RandomState::new().hash_one(std::process::id()), inbox.clone());
    let tree = tree.context(|| "cannot use inotify (see fs.inotify.max_user_instances)")?;
    let socket = line::listen(store).map_err(|error| store.cannot_write(&error))?;
    let mounts = File::open("/proc/self/mounts").context(|| "cannot read /proc")?;
    let (_alive, lifeline) = UnixStream::pair()?;
    let mut server = Server { root: store.root.clone(), tree, inbox, census: None, last_census: None };
    thread::Builder::new().spawn(move || {
        // Scans get no answer then, and look at everything.
        if server.serve(&socket, &mounts, &lifeline).is_err() {
            server.inbox.note_deafness();
        }
    })?;
    Ok(Listener { _alive })
}

impl Server {
    fn serve(&mut self, socket: &UnixListener, mounts: &File, lifeline: &UnixStream) -> io::Result<()> {
        let mut is_gathering = false;
        loop {
            let events = if is_gathering { PollFlags::empty() } else { PollFlags::IN };
            let mut files = [
                PollFd::new(socket, PollFlags::IN),
                PollFd::new(mounts, PollFlags::PRI),
                PollFd::new(lifeline, PollFlags::IN),
                PollFd::new(&self.tree, events),
            ];
            rustix::io::retry_on_intr(|| poll(&mut files, is_gathering.then_some(&GATHERING)))?;
            let [is_asked, has_new_mount, is_dropped, _] = files.map(|file| !file.revents().is_empty());
            if is_dropped {
                return Ok(());
            }
            // A mount changes what a path leads to, and inotify says nothing of it.
            if has_new_mount {
                self.tree.forget_changes();
            }
            is_gathering = self.tree.read_events()?;
            if is_asked {
                let (stream, _) = socket.accept()?;
                self.answer_scan(stream)?;
            }
        }
    }

    fn answer_scan(&mut self, mut stream: UnixStream) -> io::Result<()> {
        stream.set_read_timeout(Some(PATIENCE))?;
        stream.set_write_timeout(Some(PATIENCE))?;
        let mut text = Vec::new();
        let message = stream.read_to_end(&mut text).ok().and_then(|_| serde_json::from_slice(&text).ok());
        self.tree.read_events()?;
        self.collect_census();
        match message {
            Some(Message::Ask { root, since }) => {
                self.inbox.note_asked();
                // In a sandbox, the same path leads to another directory. With no answer, that scan tells us nothing.
                if sys::stat_path(&self.root).is_ok_and(|stat| Inode::of(&stat) == root) {
                    let dirs = since.and_then(|since| self.tree.changed_since(since, root));
                    // A scan that has given up waiting misses nothing.
                    let _ = stream.write_all(&serde_json::to_vec(&Changes::new(self.tree.token(), dirs))?);
                }
            }
            // This is how a watcher that has been dismissed is woken.
            Some(Message::Watch(dirs)) if dirs.is_empty() => self.inbox.knock(),
            Some(Message::Watch(dirs)) => {
                self.tree.watch(dirs)?;
                self.begin_census();
            }
            // The message could not be read. If it named directories to watch, the scan believes that they are watched.
            _ => self.tree.forget_changes(),
        }
        Ok(())
    }

    fn begin_census(&mut self) {
        let has_had_one_lately = self.last_census.is_some_and(|last| last.elapsed() < CENSUS_INTERVAL);
        let tolerated_doubts = if has_had_one_lately { MANY_DOUBTS } else { 0 };
        if self.census.is_some() || self.tree.doubts() <= tolerated_doubts {
            return;
        }
        let (sender, receiver) = mpsc::channel();
        let root = self.root.clone();
        self.tree.begin_census();
        if thread::Builder::new().spawn(move || sender.send(in_use::dirs_under(&root))).is_ok() {
            self.census = Some(receiver);
            self.last_census = Some(Instant::now());
        }
    }

    fn collect_census(&mut self) {
        match self.census.as_ref().map(Receiver::try_recv) {
            None | Some(Err(TryRecvError::Empty)) => return,
            Some(Ok(dirs)) => self.tree.end_census(dirs),
            Some(Err(TryRecvError::Disconnected)) => {}
        }
        self.census = None;
    }
}
