//! Finding out how a project is covered, and what is not.

use oops_common::{
    Result, jsonl,
    name::Name,
    record::{PathNote, Record, Request, Sandbox, Status},
    sibling, term,
};
use oops_store::{
    Body, Class, Id, Node, Reason, Store, database, effect::History, git::Repository, key, log::Log, root, run_snap,
    settings::Config, state::Reader, sys, usage,
};

use crate::interface::TOOL;

/// What a status goes by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    /// The files as they are now, which takes a scan. Problems with the settings are reported too.
    Present,
    LastSnapshot,
}

/// Describes a store, which need not exist.
pub fn status(store: &Store, basis: Basis) -> Result<Status> {
    let log = Log::read(store)?;
    let kept = || log.entries.iter().filter(|entry| !entry.dropped);
    let root = Name::from(store.root.as_path());
    let config = Config::of(store, Repository::at(&store.root).as_ref());
    let settings = config.settings();
    if basis == Basis::Present {
        if !config.remembered().is_empty() {
            let remembered = term::one_line(&config.remembered().join("; "));
            term::say(format!("Set in an earlier .git, and in force until `git config` sets it here: {remembered}"));
        }
        settings.problems.iter().for_each(term::say);
    }
    // macOS keeps background jobs out of `~/Documents`, which does not make a project there gone.
    let gone = store.root.metadata().map_or_else(|error| sys::is_missing(&error), |meta| !meta.is_dir());
    let can_scan = !gone && settings.enabled;
    let mut uncovered = uncovered(store, &log, if can_scan { basis } else { Basis::LastSnapshot });
    if root::is_off_limits(&store.root) {
        uncovered.insert(0, PathNote::new(&".".into(), Reason::Home));
    }
    Ok(Status {
        root: root.lossy(),
        root_hex: root.hex_if_lossy(),
        gone,
        enabled: settings.enabled,
        store: store.dir.to_string_lossy().into_owned(),
        snapshots: kept().count(),
        bytes: usage::disk_use(&store.dir),
        latest: kept().next_back().map(|entry| entry.record(store)),
        uncovered,
        last_error: store.last_error(),
        sandboxes: sandboxes(store),
    })
}

/// What is not saved. An error is only a warning: if the scan fails, the last snapshot stands in for the present.
fn uncovered(store: &Store, log: &Log, basis: Basis) -> Vec<PathNote> {
    let Some(last) = log.last() else { return Vec::new() };
    let reading = store.lock_reading();
    let objects = store.objects();
    let mut state = last.state();
    let mut scan_error = None;
    if basis == Basis::Present {
        match run_snap::peek(store, Request::default()) {
            Ok((present, _)) => state = present,
            Err(error) => scan_error = Some(error),
        }
    }
    let reader = Reader::new(&objects);
    let found = gaps(&History::new(log, &reader, |_| Ok(state)));
    drop(reading);
    if let Some(error) = scan_error {
        TOOL.warn(&error);
    }
    found.unwrap_or_else(|error| {
        TOOL.warn(&error);
        Vec::new()
    })
}

/// What the present does not save.
fn gaps(history: &History) -> Result<Vec<PathNote>> {
    let reader = history.reader;
    let top = history.top(history.present())?;
    let mut gaps = Vec::new();
    for start in [b"", key::OUTSIDE] {
        reader.walk(start, &top.node(start), &mut |path, node| {
            gaps.extend(gap_at(history, path, node));
            // Only a directory with a side tree can have something skipped below it.
            node.folder().is_some_and(|folder| folder.side != Id::NONE)
        })?;
    }
    Ok(gaps)
}

fn gap_at(history: &History, path: &Name, node: &Node) -> Option<PathNote> {
    match node.body {
        // A database's log, such as `dev.db-wal`, is not named beside the database.
        Body::Skipped(Reason::Unstable) if *database::unit_of(path) != **path => None,
        Body::Skipped(reason @ Reason::Unstable) => {
            let last_copy = history.describe_last_copy(path, history.present());
            Some(PathNote::new(path, format!("{reason}; {last_copy}")))
        }
        Body::Skipped(reason) if reason != Reason::NotLooked => Some(PathNote::new(path, reason)),
        Body::Dir(folder) if folder.partial && node.class == Class::Git && key::base(path) == b"objects" => {
            Some(PathNote::new(path, format!("{}: only what no remote has is saved", Reason::GitBudget)))
        }
        _ => None,
    }
}

/// The pending sandboxes in a project. If `oops-run` cannot say, there are none to show.
fn sandboxes(store: &Store) -> Vec<Sandbox> {
    if !store.home.join("sandboxes").is_dir() {
        return Vec::new();
    }
    let mut command = sibling::command("oops-run");
    command.args(["--status", "--all", "--json"]).current_dir("/");
    let Ok(answer) = sibling::feed(&mut command, b"") else { return Vec::new() };
    let mut sandboxes = Vec::new();
    for record in jsonl::parse(&answer.stdout).unwrap_or_default() {
        if let Record::Sandbox(sandbox) = record
            && sandbox.dir.to_path().starts_with(&store.root)
        {
            sandboxes.push(sandbox);
        }
    }
    sandboxes
}
