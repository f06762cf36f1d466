//! Waiting until there is something to do: a save, or the end.

use std::{
    env,
    path::{Path, PathBuf},
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use oops_common::{Context, Result};
use oops_store::{
    Store,
    sys::{self, Stamp},
    watch::{self, Post},
};

use crate::{kernel, schedule::Schedule};

/// How often it looks whether it is still wanted. That takes a few system calls.
const TICK: Duration = Duration::from_secs(2);

#[derive(Debug, Default)]
struct News {
    schedule: Schedule,
    last_asked: Option<Instant>,
    has_command_ended: bool,
    /// The loop is to look at once whether it has been dismissed.
    has_knock: bool,
    /// The kernel's events are no longer read.
    is_deaf: bool,
}

/// Where the other threads leave word for the loop.
#[derive(Clone, Debug, Default)]
pub struct Inbox(Arc<(Mutex<News>, Condvar)>);

impl Inbox {
    fn news(&self) -> MutexGuard<'_, News> {
        self.0.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// No save is due sooner than the next tick, so this need not wake the loop.
    pub fn files_changed(&self) {
        self.news().schedule.note_change(Instant::now());
    }

    pub fn has_blind_spot(&self) {
        self.news().schedule.note_blind_spot(Instant::now());
    }

    #[cfg(target_os = "linux")]
    pub fn was_asked(&self) {
        self.news().last_asked = Some(Instant::now());
    }

    #[cfg(target_os = "linux")]
    pub fn knock(&self) {
        self.news().has_knock = true;
        self.0.1.notify_one();
    }

    #[cfg(target_os = "linux")]
    pub fn has_gone_deaf(&self) {
        self.news().is_deaf = true;
    }

    pub fn command_ended(&self) {
        self.news().has_command_ended = true;
        self.0.1.notify_one();
    }
}

/// Why [`Watcher::wait`] has returned.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wake {
    /// Files have changed, and it is time to save them.
    Due,
    Tick,
    CommandEnded,
    /// It was told to stop, or its store has gone.
    Dismissed,
    /// Its own program has been replaced or removed.
    Upgraded,
}

pub struct Watcher {
    pub inbox: Inbox,
    /// With none, it hears of no change, and is due now and then.
    duty: Option<Duty>,
    started: Instant,
}

/// What only a project's one watcher has.
struct Duty {
    post: Post,
    program: PathBuf,
    program_stamp: Option<Stamp>,
    _listener: kernel::Listener,
}

/// Making a hard link changes the ctime, and cargo does that at every build.
fn stamp_of(program: &Path) -> Option<Stamp> {
    sys::stat_path(program).ok().map(|stat| Stamp { ctime: 0, ..stat.stamp })
}

impl Watcher {
    /// Becomes a project's watcher, unless it has one. One that a hook has started makes way for the user's.
    pub fn start(store: &Store, is_foreground: bool) -> Result<Option<Watcher>> {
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
        inbox.files_changed();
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
        self.inbox.news().last_asked.unwrap_or(self.started).elapsed()
    }

    /// Waits for a tick at most.
    pub fn wait(&mut self) -> Wake {
        if self.duty.is_none() || self.inbox.news().is_deaf {
            self.inbox.has_blind_spot();
        }
        let news = self.inbox.news();
        let until_due = news.schedule.due().map_or(TICK, |due| due.saturating_duration_since(Instant::now()));
        let is_idle = |news: &mut News| !news.has_knock && !news.has_command_ended;
        let waited = self.inbox.0.1.wait_timeout_while(news, until_due.min(TICK), is_idle);
        let (mut news, _) = waited.unwrap_or_else(PoisonError::into_inner);
        news.has_knock = false;
        if news.has_command_ended {
            return Wake::CommandEnded;
        }
        let is_due = news.schedule.due().is_some_and(|due| due <= Instant::now());
        if is_due {
            news.schedule = Schedule::default();
        }
        drop(news);
        match &self.duty {
            Some(duty) if !duty.post.is_held() => Wake::Dismissed,
            Some(duty) if stamp_of(&duty.program) != duty.program_stamp => Wake::Upgraded,
            _ if is_due => Wake::Due,
            _ => Wake::Tick,
        }
    }
}
