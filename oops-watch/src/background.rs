//! `--auto`: the watcher that a hook starts. It answers scans, and saves between events if `oops.watch` says so.

use std::time::{Duration, Instant};

use oops_common::{Error, Exit, Result};
use oops_store::{
    Store,
    watch::{Setting, Trouble},
};

use crate::{
    project, save,
    watcher::{StartedBy, Wake, Watcher},
};

/// It ends after so long with no snapshot. One that saves lasts over a night.
const LONGEST_IDLE: Duration = Duration::from_hours(1);
const LONGEST_IDLE_IF_SAVING: Duration = Duration::from_hours(24);

pub fn run(store: &Store) -> Result<Exit> {
    let mut watcher = match Watcher::start(store, StartedBy::Hook) {
        Ok(Some(watcher)) => watcher,
        Ok(None) => return Ok(Exit::Done),
        Err(error) => {
            note_failure(store, &error);
            return Err(error);
        }
    };
    Trouble::Failed.clear(store);
    let mut setting = project::setting(store);
    let mut last_save = Instant::now();
    while setting != Setting::Never {
        match watcher.wait() {
            Wake::Dismissed | Wake::Upgraded => break,
            Wake::Tick | Wake::CommandEnded => {}
            Wake::Due => {
                setting = project::setting(store);
                if setting == Setting::Always {
                    save_and_note(store);
                    last_save = Instant::now();
                }
            }
        }
        let longest = if setting == Setting::Always { LONGEST_IDLE_IF_SAVING } else { LONGEST_IDLE };
        if watcher.unasked_for().min(last_save.elapsed()) > longest {
            break;
        }
    }
    Ok(Exit::Done)
}

fn save_and_note(store: &Store) {
    match save::between_events(store) {
        Ok(_) => Trouble::Failed.clear(store),
        Err(error) => note_failure(store, &error),
    }
}

/// Nobody reads this watcher's output, so a failure is kept in the store for `--status` to show.
fn note_failure(store: &Store, error: &Error) {
    let _ = Trouble::Failed.note(store, error.message.clone());
}
