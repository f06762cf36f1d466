//! Checks that a host accepts its settings, and runs our hooks.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use oops_common::{Error, record::Failure, term};
use oops_hosts::{Host, Moment, Setup, Wired, shown};

use super::check::{Check, fail, pass};
use crate::{
    history::History,
    setup::{file::TextFile, skill, wiring},
};

/// With `only_projects`, the user's own settings do not count as wired.
pub fn check_host(host: Host, project: &Path, only_projects: bool) -> Vec<Check> {
    let mut files = host.settings_files(project);
    let mut setup = wiring::read(host, project);
    let blocked = check_obstacles(host, &setup);
    let mut reinstall = format!("oops install{}", host.flag());
    if only_projects {
        files.retain(|file| file.starts_with(project));
        setup.files.retain(|file| file.path.starts_with(project));
        reinstall += " --project";
    }
    let mut checks = check_files(host, files);
    checks.extend(check_wiring(host, &setup, &format!("Run `{reinstall}`.")));
    checks.extend(blocked);
    checks
}

/// Fails for each thing that keeps the host from running hooks.
fn check_obstacles(host: Host, setup: &Setup) -> Vec<Check> {
    let mut found = host.obstacles(setup);
    // A hook that has run since it was wired shows that the host is started in a way that needs no trust.
    let last_run: Option<Timestamp> = History::of(host).last_run();
    let written = |file: &PathBuf| Timestamp::try_from(file.metadata().ok()?.modified().ok()?).ok();
    if last_run.is_none() || setup.wired_files().any(|file| written(file) > last_run) {
        found.extend(host.distrust(setup));
    }
    found.into_iter().map(|obstacle| fail("hooks", obstacle.cause, obstacle.fix)).collect()
}

/// Checks that the host would accept each file.
fn check_files(host: Host, paths: Vec<PathBuf>) -> Vec<Check> {
    let mut checks = Vec::new();
    for path in paths.into_iter().filter(|path| path.symlink_metadata().is_ok()) {
        let accepted = |value| host.mistyped(&value).map_or(Ok(value), |fault| Err(Error::new(fault)));
        match TextFile::read(&path).and_then(|file| wiring::load(host, &file)).and_then(accepted) {
            Ok(_) => checks.push(pass("settings", format!("{} is well-formed", shown(&path)))),
            Err(error) => {
                let message = format!("{} would skip all of {}: {error}", host.title(), shown(&path));
                checks.push(fail("settings", message, "Mend the file in an editor."));
            }
        }
    }
    checks
}

/// Checks that our hooks are there, with the program that they run and the skill. `reinstall` is the fix for all of these.
fn check_wiring(host: Host, setup: &Setup, reinstall: &str) -> Vec<Check> {
    let has_plugin = setup.has_plugin();
    let mut checks = Vec::new();
    checks.push(if has_plugin {
        pass("hooks", "the oops plugin is on")
    } else {
        check_events(host, &setup.wired(), reinstall)
    });
    for program in setup.programs() {
        checks.push(match wiring::find_program(&program) {
            Some(path) => pass("program", shown(&path)),
            None => fail("program", format!("the hooks run {program}, which is missing or not executable"), reinstall),
        });
    }
    let needs_skill = !has_plugin && !host.wired_at(setup, Moment::Slash).is_empty();
    if needs_skill && !setup.files.iter().any(|file| skill::path(&file.path).is_file()) {
        checks.push(fail("/oops", "the skill that makes /oops a command is missing", reinstall));
    }
    checks
}

/// Checks that exactly the events that the client knows are wired.
fn check_events(host: Host, wired: &[Wired], reinstall: &str) -> Check {
    let version = wiring::old_version(host);
    let mut missing = Vec::new();
    let mut unknown = Vec::new();
    let mut narrowed = Vec::new();
    for hook in host.hooks() {
        let ours: Vec<&Wired> = wired.iter().filter(|wired| wired.event == hook.event).collect();
        let is_known = version.is_none_or(|version| hook.since <= version);
        let misses_calls = |wired: &&Wired| wired.is_narrowed() || !host.sees_some_call(wired);
        if is_known && ours.is_empty() {
            missing.push(hook.event);
        } else if !is_known && !ours.is_empty() {
            unknown.push(hook.event);
        } else if is_known && hook.moment == Moment::Before && ours.iter().all(misses_calls) {
            narrowed.push(hook.event);
        }
    }
    let problem = if wired.is_empty() {
        format!("oops is not wired into {}", host.title())
    } else if !unknown.is_empty() {
        format!("this older client may not know {}, and would then run no hook at all", unknown.join(", "))
    } else if !missing.is_empty() {
        format!("no hook runs at {}", missing.join(", "))
    } else if !narrowed.is_empty() {
        format!("the hook at {} is limited to some tools, or does not hold the call back", narrowed.join(", "))
    } else {
        return pass("hooks", format!("every event that this {} has for oops is wired", host.title()));
    };
    fail("hooks", problem, reinstall)
}

/// Says when a hook last ran, and fails if one has failed since.
pub fn check_history(host: Host, is_one_of_several: bool) -> Vec<Check> {
    let history = History::of(host);
    let now = Timestamp::now();
    let last_run = history.last_run();
    let ran = last_run.map_or("no hook has run yet".into(), |time| format!("a hook last ran {}", term::age(time, now)));
    let ran = if is_one_of_several { format!("{}: {ran}", host.title()) } else { ran };
    let mut checks = vec![pass("last run", ran)];
    if let Some(Failure { time, message }) = history.last_failure() {
        let message = format!("a hook last failed {}: {}", term::age(time, now), term::one_line(&message));
        if last_run.is_some_and(|run| run > time) {
            checks.push(pass("failure", message));
        } else {
            checks.push(fail("failure", message, "Mend that. This passes again once a hook has saved something."));
        }
    }
    checks
}
