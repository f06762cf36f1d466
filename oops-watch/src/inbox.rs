//! Where the other threads leave word for the watcher's loop, and where that loop sleeps.

use std::{
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use crate::schedule::Schedule;

#[derive(Debug, Default)]
struct News {
    schedule: Schedule,
    /// When a scan last asked what has changed.
    last_asked: Option<Instant>,
    has_command_ended: bool,
    /// The loop is to look at once whether it has been dismissed.
    has_knock: bool,
    /// The kernel's events are no longer read.
    is_deaf: bool,
}

#[derive(Debug, Default)]
struct Shared {
    news: Mutex<News>,
    /// Wakes the loop before its time.
    alarm: Condvar,
}

/// What [`Inbox::wait`] has found.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Waited {
    CommandEnded,
    SaveIsDue,
    Nothing,
}

/// Its clones all lead to the same news.
#[derive(Clone, Debug, Default)]
pub struct Inbox {
    shared: Arc<Shared>,
}

impl Inbox {
    fn news(&self) -> MutexGuard<'_, News> {
        self.shared.news.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// No save is due sooner than the next tick, so this need not wake the loop.
    pub fn note_change(&self) {
        self.news().schedule.note_change(Instant::now());
    }

    /// Some directory is not watched.
    pub fn note_blind_spot(&self) {
        self.news().schedule.note_blind_spot(Instant::now());
    }

    #[cfg(target_os = "linux")]
    pub fn note_asked(&self) {
        self.news().last_asked = Some(Instant::now());
    }

    /// Has the loop look at once whether it has been dismissed.
    #[cfg(target_os = "linux")]
    pub fn knock(&self) {
        self.news().has_knock = true;
        self.shared.alarm.notify_one();
    }

    #[cfg(target_os = "linux")]
    pub fn note_deafness(&self) {
        self.news().is_deaf = true;
    }

    pub fn note_command_ended(&self) {
        self.news().has_command_ended = true;
        self.shared.alarm.notify_one();
    }

    pub fn last_asked(&self) -> Option<Instant> {
        self.news().last_asked
    }

    pub fn is_deaf(&self) -> bool {
        self.news().is_deaf
    }

    /// Sleeps until a save is due, someone knocks or the command ends, and for `longest` at most. A save is due only once.
    pub fn wait(&self, longest: Duration) -> Waited {
        let news = self.news();
        let until_due = news.schedule.due().map_or(longest, |due| due.saturating_duration_since(Instant::now()));
        let is_idle = |news: &mut News| !news.has_knock && !news.has_command_ended;
        let waited = self.shared.alarm.wait_timeout_while(news, until_due.min(longest), is_idle);
        let (mut news, _) = waited.unwrap_or_else(PoisonError::into_inner);
        news.has_knock = false;
        if news.has_command_ended {
            Waited::CommandEnded
        } else if news.schedule.due().is_some_and(|due| due <= Instant::now()) {
            news.schedule = Schedule::default();
            Waited::SaveIsDue
        } else {
            Waited::Nothing
        }
    }
}
