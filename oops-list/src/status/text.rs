//! A status as text.

use std::{collections::BTreeMap, fmt::Write};

use jiff::Timestamp;
use oops_common::{
    name::Name,
    record::{PathNote, Status},
    term::{self, Color, Paint},
};
use oops_store::{
    Reason, Store,
    git::Repository,
    settings::{Config, Secrets},
    watch,
};

/// So many of the paths that are not covered for one reason are named.
const MOST_PATHS: usize = 8;

/// One project's status. Its files are in the snapshots of the projects `around` it too.
pub fn render(store: &Store, status: &Status, around: &[Status], now: Timestamp, paint: Paint) -> String {
    let config = Config::of(store, Repository::at(&store.root).as_ref());
    let mut text = String::new();
    let mut line = |label: &str, value: String| text += &format!("{label:11} {value}\n");
    line("Project", project(status));
    line("Store", term::escape(status.store.as_bytes()));
    let snapshots = match &status.latest {
        Some(_) => format!("{} in {}{}", status.snapshots, term::size(status.bytes), the_latest(status, now)),
        None => paint.with(Color::Red, "none, so nothing is protected yet; see `oops install` and `oops doctor`"),
    };
    line("Snapshots", snapshots);
    for outer in around {
        let snapshots = term::count(outer.snapshots, "snapshot");
        line("Also in", format!("the {snapshots} of {}{}", outer.root(), the_latest(outer, now)));
    }
    if !status.enabled {
        line("Hooks", paint.with(Color::Red, "switched off here by oops.enabled"));
    }
    if let Some(watcher) = watch::running(store) {
        let saves = watcher.is_foreground || config.watch() == watch::Setting::Always;
        let job = if saves { "saves between events" } else { "makes snapshots quicker" };
        line("Watcher", format!("process {}, which {job}", watcher.pid));
    }
    if let Some(failure) = &status.last_error {
        line("Last error", format!("{}: {}", term::age(failure.time, now), term::one_line(&failure.message)));
    }
    for sandbox in &status.sandboxes {
        let age = term::age(sandbox.time, now);
        let command = term::one_line(&sandbox.message);
        line("Sandbox", format!("pending in {} ({}, {age}): {command}", sandbox.dir, sandbox.backend));
    }
    text + &uncovered(&status.uncovered, config.settings().secrets, paint)
}

/// The root, and whether it is gone.
fn project(status: &Status) -> String {
    format!("{}{}", status.root(), if status.gone { " (gone)" } else { "" })
}

/// Such as `, the latest 5m ago`, or nothing if there is no snapshot.
fn the_latest(status: &Status, now: Timestamp) -> String {
    match &status.latest {
        Some(latest) => format!(", the latest {}", term::age(latest.time, now)),
        None => String::new(),
    }
}

/// A paragraph for each reason for which paths are not saved.
fn uncovered(gaps: &[PathNote], secrets: Secrets, paint: Paint) -> String {
    let mut by_reason: BTreeMap<&str, Vec<Name>> = BTreeMap::new();
    for gap in gaps {
        by_reason.entry(&gap.reason).or_default().push(gap.path());
    }
    let mut text = String::new();
    for (reason, paths) in by_reason {
        let title = if secrets != Secrets::Never && reason == Reason::Secret.to_string() {
            "Secrets, saved only when a step names or changes them:".into()
        } else {
            paint.with(Color::Yellow, format!("Not covered ({reason}):"))
        };
        let _ = writeln!(text, "\n{title}");
        for line in term::first_lines(paths, MOST_PATHS) {
            let _ = writeln!(text, "  {line}");
        }
    }
    text
}

/// Every project, a line each.
pub fn render_all(all: &[Status], now: Timestamp) -> String {
    let mut text = format!("{:>9}  {:>10}  {:9}  PROJECT\n", "SNAPSHOTS", "SIZE", "LATEST");
    for status in all {
        let age = status.latest.as_ref().map(|latest| term::age(latest.time, now)).unwrap_or_default();
        let size = term::size(status.bytes);
        let _ = writeln!(text, "{:>9}  {size:>10}  {age:9}  {}", status.snapshots, project(status));
    }
    text
}
