//! `--status` and `--projects`. `gather` finds a project's status out, and `text` words it.

mod gather;
mod text;

use std::{cmp::Reverse, path::Path};

use gather::Basis;
use jiff::Timestamp;
use oops_common::{
    Error, Exit, Result,
    cli::Args,
    jsonl,
    record::{Record, Status},
    term,
};
use oops_store::{Store, identity, root, watch};
use serde::Serialize;

use crate::interface::TOOL;

/// `--status`. `stores` hold the project's files, the nearest first. Its `own` store need not exist: a project may be
/// saved only as a part of one around it.
pub fn print_one(args: &Args, stores: &[Store], own: &Store) -> Result<Exit> {
    let store = stores.first().unwrap_or(own);
    let mut status = gather::status(store, Basis::Present)?;
    if store.root != own.root {
        status.uncovered.retain(|gap| store.root.join(gap.path().to_path()).starts_with(&own.root));
    }
    if args.text() {
        let mut around = Vec::new();
        for outer in stores.iter().skip(1) {
            around.push(gather::status(outer, Basis::LastSnapshot)?);
        }
        term::print(text::render(store, &status, &around, Timestamp::now(), args.paint()))?;
    } else {
        term::print(record(store, status))?;
    }
    if let Some(suggestion) = identity::suggest_adoption(&own.home, &own.root) {
        term::say(suggestion);
    }
    root::warn_if_unwired(store);
    Ok(Exit::Done)
}

/// `--projects`: every project that has a snapshot, the last used first.
pub fn print_all(args: &Args, state_dir: &Path) -> Result<Exit> {
    let mut all = Vec::new();
    let mut exit = Exit::Done;
    for store in Store::all(state_dir)? {
        match store.and_then(|store| gather::status(&store, Basis::LastSnapshot)) {
            Ok(status) if status.snapshots == 0 => {}
            Ok(status) => all.push(status),
            Err(error) => exit = TOOL.report(&Error { exit: Exit::Partial, ..error }),
        }
    }
    all.sort_by_key(|status| Reverse(status.latest.as_ref().map(|latest| latest.time)));
    if all.is_empty() {
        term::say(format!("There is no project in {} yet. `oops install` sets oops up.", state_dir.display()));
    } else if args.text() {
        term::print(text::render_all(&all, Timestamp::now()))?;
    } else {
        let as_record = |status: Status| record(&Store::locate(state_dir, &status.root().to_path()), status);
        term::print(all.into_iter().map(as_record).collect::<String>())?;
    }
    Ok(exit)
}

/// A `status` record.
fn record(store: &Store, status: Status) -> String {
    #[derive(Serialize)]
    struct Line {
        #[serde(flatten)]
        record: Record,
        watching: bool,
    }
    jsonl::line(&Line { record: Record::Status(status.into()), watching: watch::running(store).is_some() })
}
