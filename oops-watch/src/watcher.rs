//! Waiting until there is something to do: a save, or the end.

use std::{
    env,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use oops_common::{Context, Result};
use oops_store::{
    Store,
    sys::{self, Stamp},
    watch::{self, Post},
};

#[cfg(not(target_os = "linux"))]
use crate::elsewhere as kernel;
use crate::inbox::{Inbox, Waited};
#[cfg(target_os = "linux")]
use crate::linux as kernel;

/// How often it looks whether it is still wanted. That takes a few system calls.
const TICK: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StartedBy {
    Hook,
    User,
}

/// Why [`Watcher::wait`] has returned.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wake {
    /// Files have changed, and it is time to save them.
    Due,
    /// Nothing is to be done yet.
    Tick,
    CommandEnded,
    /// It was told to stop, or its store has gone.
    Dismissed,
    /// Its own program has been replaced or removed.
    Upgraded,
}

pub struct Watcher {
    pub inbox: Inbox,
    /// A watcher with none is *blind*: it hears of no change, so it has a save made every ten seconds.
    duty: Option<Duty>,
    started: Instant,
}

/// What it takes to be a project's watcher, of which there is only one.
struct Duty {
    post: Post,
    program: PathBuf,
    program_stamp: Option<Stamp>,
    _listener: kernel::Listener,
}

/// What tells that a program has been replaced. The ctime is left out: making a hard link changes it, and cargo
/// does that at every build.
fn stamp_of(program: &Path) -> Option<Stamp> {
    sys::stat_path(program).ok().map(|stat| Stamp { ctime: 0, ..stat.stamp })
}

impl Watcher {
    /// Becomes a project's watcher, unless it has one. One that a hook has started makes way for the user's.
    pub fn start(store: &Store, started_by: StartedBy) -> Result<Option<Watcher>> {
        let is_foreground = started_by == StartedBy::User;
        match watch::running(store) {
            Some(other) if other.is_foreground || !is_foreground => return Ok(None),
            Some(_) => watch::dismiss(store)?,
            None => {}
        }
        // One that has been dismissed goes at its next tick.
        let post = Post::take(store, is_foreground, TICK * 2).map_err(|error| store.cannot_write(&error))?;
        let Some(post) = post else { return Ok(None) };
        let inbox = Inbox::default();
        let _listener = kernel::listen(store, inbox.clone())?;
        // The first save tells it which directories there are.
        inbox.note_change();
        let program = env::current_exe().context(|| "cannot tell where oops-watch is")?;
        let duty = Duty { post, program_stamp: stamp_of(&program), program, _listener };
        Ok(Some(Watcher { inbox, duty: Some(duty), started: Instant::now() }))
    }

    /// One for a project that cannot be watched.
    pub fn blind() -> Watcher {
        Watcher { inbox: Inbox::default(), duty: None, started: Instant::now() }
    }

    /// Leaves the project to another watcher.
    pub fn go_blind(&mut self) {
        self.duty = None;
    }

    /// How long it is since a scan last asked.
    pub fn unasked_for(&self) -> Duration {
        self.inbox.last_asked().unwrap_or(self.started).elapsed()
    }

    /// Waits for a tick at most.
    pub fn wait(&mut self) -> Wake {
        if self.duty.is_none() || self.inbox.is_deaf() {
            self.inbox.note_blind_spot();
        }
        let waited = self.inbox.wait(TICK);
        if waited == Waited::CommandEnded {
            return Wake::CommandEnded;
        }
        match &self.duty {
            Some(duty) if !duty.post.is_held() => Wake::Dismissed,
            Some(duty) if stamp_of(&duty.program) != duty.program_stamp => Wake::Upgraded,
            _ if waited == Waited::SaveIsDue => Wake::Due,
            _ => Wake::Tick,
        }
    }
}
