//! `--status` and `--stop`.

use oops_common::{Exit, Result, cli::Args, jsonl, name::Name, record::Failure, term};
use oops_store::{
    Store,
    watch::{self, Setting, Trouble},
};
use serde::Serialize;

use crate::project;

/// A `watcher` record.
#[derive(Debug, Serialize)]
#[serde(tag = "type", rename = "watcher")]
struct Status {
    root: Name,
    /// Its process, if one runs.
    pid: Option<u32>,
    /// It takes snapshots, and does not only answer scans.
    saves: bool,
    /// A watcher has missed a change, so scans do not rely on one.
    missed: Option<Failure>,
    /// A watcher that should be saving could not.
    failed: Option<Failure>,
}

impl Status {
    fn of(store: &Store) -> Status {
        let card = watch::running(store);
        let setting = project::setting(store);
        Status {
            root: store.root.as_path().into(),
            pid: card.as_ref().map(|card| card.pid),
            saves: card.is_some_and(|card| card.is_foreground || setting == Setting::Always),
            missed: Trouble::Missed.noted(store),
            failed: if setting == Setting::Always { Trouble::Failed.noted(store) } else { None },
        }
    }

    fn text(&self) -> String {
        let root = &self.root;
        let mut text = match self.pid {
            Some(pid) if self.saves => format!("Process {pid} watches {root}, and saves it between events.\n"),
            Some(pid) => format!("Process {pid} watches {root}, to make snapshots quicker.\n"),
            None => format!("Nothing watches {root}.\n"),
        };
        let describe = |failure: &Failure| {
            format!("{}: {}", term::age(failure.time, jiff::Timestamp::now()), term::one_line(&failure.message))
        };
        if let Some(missed) = &self.missed {
            text += &format!("No scan has relied on a watcher since {}.\n", describe(missed));
        }
        if let Some(failed) = &self.failed {
            text += &format!("A watcher failed {}.\n", describe(failed));
        }
        text
    }
}

pub fn show(args: &Args, store: &Store) -> Result<Exit> {
    let status = Status::of(store);
    if args.text() {
        term::print(status.text())?;
    } else {
        jsonl::print(&status)?;
    }
    Ok(Exit::Done)
}

pub fn stop(args: &Args, stores: impl IntoIterator<Item = Store>) -> Result<Exit> {
    let is_quiet = args.has("-q");
    let mut has_found_one = false;
    for store in stores.into_iter().filter(|store| watch::running(store).is_some()) {
        has_found_one = true;
        watch::dismiss(&store)?;
        if is_quiet {
            continue;
        }
        if args.text() {
            term::print(format!("{} is no longer watched.\n", Name::from(store.root.as_path())))?;
        } else {
            jsonl::print(&Status::of(&store))?;
        }
    }
    if !has_found_one && args.text() && !is_quiet {
        term::say("No watcher is running.");
    }
    Ok(Exit::Done)
}
