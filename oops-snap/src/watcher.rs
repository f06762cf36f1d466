//! When a snapshot relies on the project's watcher, and when it starts one.

use oops_common::{
    record::{Notice, trigger},
    sibling,
};
use oops_store::{
    Store,
    log::Entry,
    trigger::Ends,
    watch::{self, Setting, Trouble},
};

use crate::scan::{Reliance, Scan};

/// A walk of fewer entries than this takes only a millisecond or two.
const WORTH_WATCHING: usize = 2000;

/// Whether an entry's scan takes the watcher's word. It does not at a turn's start, before a call that may reach
/// anything, or for a snapshot that somebody asks for: those look at every file.
pub fn reliance(entry: &Entry, setting: Setting) -> Reliance {
    let is_routine = entry.meaning().role.is_step()
        || matches!(entry.meaning().ends, Ends::Call | Ends::Gap)
        || matches!(entry.trigger.as_str(), trigger::POST_TURN | trigger::WATCHER);
    if setting == Setting::Never {
        Reliance::Ignore
    } else if is_routine && !entry.sweep {
        Reliance::Trust
    } else {
        Reliance::Check
    }
}

/// Starts a watcher after a hook's scan, if the setting asks for one. Gives what the user should know of it.
pub fn start_if_due(store: &Store, scan: &Scan, setting: Setting) -> Vec<Notice> {
    let is_wanted = match setting {
        Setting::Always => !oops_store::root::is_off_limits(&store.root),
        Setting::Auto => scan.watchable_entries >= WORTH_WATCHING && Trouble::Missed.noted(store).is_none(),
        _ => false,
    };
    let mut failure = None;
    if is_wanted && !scan.has_watcher && watch::running(store).is_none() {
        let mut command = sibling::command("oops-watch");
        command.arg("--auto").arg("-C").arg(&store.root).current_dir("/");
        failure = sibling::detach(&mut command).err().map(|error| error.message);
    }

    let mut texts = Vec::new();
    // With any other setting a watcher only makes scans faster, so its failure is no news.
    if setting == Setting::Always {
        let failure = failure.or_else(|| Trouble::Failed.noted(store).map(|failure| failure.message));
        texts.extend(failure.map(|cause| format!("oops is not saving between events: {cause}.")));
    }
    if let Some(path) = &scan.missed {
        texts.push(format!(
            "oops's watcher missed a change to {path}, so recent snapshots may have an older copy of it. \
             From now on every snapshot here looks at every file."
        ));
    }
    texts.into_iter().map(|text| Notice { key: text.clone(), text }).collect()
}
