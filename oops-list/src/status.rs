//! `--status` and `--projects`: how a project is covered, and what is not.

use std::{collections::BTreeMap, fmt::Write};

use jiff::Timestamp;
use oops_common::{
    Result, jsonl,
    name::Name,
    record::{PathNote, Record, Request, Sandbox, Status},
    sibling,
    term::{self, Color, Paint},
};
use oops_store::{
    Body, Class, Id, Reason, Store, database,
    effect::History,
    git::Repository,
    key,
    log::Log,
    root,
    settings::{Config, Secrets},
    state::{self, Reader},
    usage, watch,
};
use serde::Serialize;

use crate::TOOL;

/// Describes a store, which need not exist. With `look`, what is uncovered is found out from the files as they are now.
pub fn of(store: &Store, look: bool) -> Result<Status> {
    let log = Log::read(store)?;
    let kept = || log.entries.iter().filter(|entry| !entry.dropped);
    let root = Name::from(store.root.as_path());
    let config = Config::of(store, Repository::at(&store.root).as_ref());
    let settings = config.settings();
    if look && !config.remembered().is_empty() {
        let remembered = term::one_line(&config.remembered().join("; "));
        term::say(format!("Set in an earlier .git, and in force until `git config` sets it here: {remembered}"));
    }
    let gone = !store.root.is_dir();
    settings.problems.iter().filter(|_| look).for_each(term::say);

    let mut uncovered = Vec::new();
    if let Some(last) = log.last() {
        let (reading, objects) = (store.lock_reading(), store.objects());
        let present = (look && !gone && settings.enabled).then(|| state::peek(store, Request::default()));
        let state =
            present.as_ref().and_then(|present| present.as_ref().ok()).map_or(last.state(), |(state, _)| *state);
        let reader = Reader::new(&objects);
        let found = gaps(&History::new(&log, &reader, |_| Ok(state)));
        drop(reading);
        present.and_then(Result::err).inspect(|error| TOOL.warn(error));
        uncovered = found.inspect_err(|error| TOOL.warn(error)).unwrap_or_default();
    }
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

/// A `status` record.
pub fn record(store: &Store, status: Status) -> String {
    #[derive(Serialize)]
    struct Line {
        #[serde(flatten)]
        record: Record,
        watching: bool,
    }
    jsonl::line(&Line { record: Record::Status(status.into()), watching: watch::running(store).is_some() })
}

/// What the present does not save.
fn gaps(history: &History) -> Result<Vec<PathNote>> {
    let reader = history.reader;
    let top = history.top(history.present())?;
    let mut gaps = Vec::new();
    for start in [b"", key::OUTSIDE] {
        reader.walk(start, &top.node(start), &mut |path, node| {
            match node.body {
                Body::Skipped(Reason::Unstable) if *database::unit_of(path) != **path => {}
                Body::Skipped(reason @ Reason::Unstable) => {
                    gaps.push(PathNote::new(
                        path,
                        format!("{reason}; {}", history.describe_last_copy(path, history.present())),
                    ));
                }
                Body::Skipped(reason) if reason != Reason::NotLooked => gaps.push(PathNote::new(path, reason)),
                Body::Dir(folder) if folder.partial && node.class == Class::Git && key::base(path) == b"objects" => {
                    gaps.push(PathNote::new(path, format!("{}: only what no remote has is saved", Reason::GitBudget)));
                }
                _ => {}
            }
            node.folder().is_some_and(|folder| folder.side != Id::NONE)
        })?;
    }
    Ok(gaps)
}

fn sandboxes(store: &Store) -> Vec<Sandbox> {
    let ask =
        || sibling::feed(sibling::command("oops-run").args(["--status", "--all", "--json"]).current_dir("/"), b"").ok();
    let answer = store.home.join("sandboxes").is_dir().then(ask).flatten();
    let here = |record| match record {
        Record::Sandbox(sandbox) if sandbox.dir.to_path().starts_with(&store.root) => Some(sandbox),
        _ => None,
    };
    answer
        .and_then(|answer| jsonl::parse(&answer.stdout).ok())
        .unwrap_or_default()
        .into_iter()
        .filter_map(here)
        .collect()
}

/// One project's status as text. Its files are in the snapshots of the projects `around` it too.
pub fn render(store: &Store, status: &Status, around: &[Status], now: Timestamp, paint: Paint) -> String {
    const SHOWN: usize = 8;
    let config = Config::of(store, Repository::at(&store.root).as_ref());
    let holds_secrets = config.settings().secrets != Secrets::Never;
    let mut text = String::new();
    let mut line = |label: &str, value: String| text += &format!("{label:11} {value}\n");
    line("Project", format!("{}{}", status.root(), if status.gone { " (gone)" } else { "" }));
    line("Store", term::escape(status.store.as_bytes()));
    line(
        "Snapshots",
        match &status.latest {
            Some(latest) => format!(
                "{} in {}, the latest {}",
                status.snapshots,
                term::size(status.bytes),
                term::age(latest.time, now)
            ),
            None => paint.with(Color::Red, "none, so nothing is protected yet; see `oops install` and `oops doctor`"),
        },
    );
    for outer in around {
        let latest = outer.latest.as_ref().map(|latest| format!(", the latest {}", term::age(latest.time, now)));
        line(
            "Also in",
            format!(
                "the {} of {}{}",
                term::count(outer.snapshots, "snapshot"),
                outer.root(),
                latest.unwrap_or_default()
            ),
        );
    }
    if !status.enabled {
        line("Hooks", paint.with(Color::Red, "switched off here by oops.enabled"));
    }
    if let Some(card) = watch::running(store) {
        let saves = card.is_foreground || config.watch() == watch::Setting::Always;
        let job = if saves { "saves between events" } else { "makes snapshots quicker" };
        line("Watcher", format!("process {}, which {job}", card.pid));
    }
    if let Some(failure) = &status.last_error {
        line("Last error", format!("{}: {}", term::age(failure.time, now), term::one_line(&failure.message)));
    }
    for sandbox in &status.sandboxes {
        let (age, command) = (term::age(sandbox.time, now), term::one_line(&sandbox.message));
        line("Sandbox", format!("pending in {} ({}, {age}): {command}", sandbox.dir, sandbox.backend));
    }
    let mut by_reason: BTreeMap<&str, Vec<Name>> = BTreeMap::new();
    status.uncovered.iter().for_each(|gap| by_reason.entry(&gap.reason).or_default().push(gap.path()));
    for (reason, paths) in by_reason {
        let title = if holds_secrets && reason == Reason::Secret.to_string() {
            "Secrets, saved only when a call names or changes them:".into()
        } else {
            paint.with(Color::Yellow, format!("Not covered ({reason}):"))
        };
        let _ = writeln!(text, "\n{title}");
        text.extend(paths.iter().take(SHOWN).map(|path| format!("  {path}\n")));
        text.extend((paths.len() > SHOWN).then(|| format!("  and {} more\n", paths.len() - SHOWN)));
    }
    text
}

/// Every project, a line each.
pub fn render_all(all: &[Status], now: Timestamp) -> String {
    let mut text = format!("{:>9}  {:>10}  {:9}  PROJECT\n", "SNAPSHOTS", "SIZE", "LATEST");
    for status in all {
        let age = status.latest.as_ref().map(|latest| term::age(latest.time, now)).unwrap_or_default();
        let (size, gone) = (term::size(status.bytes), if status.gone { " (gone)" } else { "" });
        let _ = writeln!(text, "{:>9}  {size:>10}  {age:9}  {}{gone}", status.snapshots, status.root());
    }
    text
}
