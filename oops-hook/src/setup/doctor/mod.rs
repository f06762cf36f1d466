//! `doctor`: checks each link from the host's settings to a restored file.

use std::{
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use fs_err as fs;
use jiff::Timestamp;
use oops_common::{
    Error, Exit, Result,
    cli::Args,
    home, jsonl,
    record::{Failure, Record, Status},
    sibling,
    term::{self, Color},
};
use oops_hosts::{Host, Moment, Setup, Version, settings, shown};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{file::TextFile, install, wiring};
use crate::{platform, state::Notes};

/// With less room than this, the next snapshot may not fit.
const LOW_SPACE: u64 = 64 << 20;

#[derive(Serialize)]
#[serde(tag = "type", rename = "check")]
struct Check {
    name: &'static str,
    ok: bool,
    message: String,
    fix: Option<String>,
}

fn pass(name: &'static str, message: impl ToString) -> Check {
    Check { name, ok: true, message: message.to_string(), fix: None }
}

fn fail(name: &'static str, message: impl ToString, fix: impl ToString) -> Check {
    Check { name, ok: false, message: term::one_line(&message.to_string()), fix: Some(fix.to_string()) }
}

pub fn doctor(args: &Args, hosts: &[Host]) -> Result<Exit> {
    let dir = args.dir()?;
    let mut checks = Vec::new();
    for &host in hosts {
        checks.extend(check_host(host, &wiring::project_root(&dir), args.has("--project")));
    }
    checks.extend([check_store(), check_round_trip(), check_project(&dir)]);
    checks.extend(check_watcher(&dir));
    checks.extend(hosts.iter().flat_map(|host| check_history(*host, hosts.len() > 1)));

    for check in &checks {
        if !args.text() {
            jsonl::print(check)?;
            continue;
        }
        let mark =
            if check.ok { args.paint().with(Color::Green, "ok  ") } else { args.paint().with(Color::Red, "FAIL") };
        let indent = " ".repeat(16);
        let lines: String = [&check.message]
            .into_iter()
            .chain(&check.fix)
            .map(|text| term::wrap(text, &indent, term::width()))
            .collect();
        term::print(format!("{mark}  {:10}{}", check.name, lines.trim_start()))?;
    }
    Ok(if checks.iter().all(|check| check.ok) { Exit::Done } else { Exit::Failed })
}

fn check_host(host: Host, project: &Path, only_projects: bool) -> Vec<Check> {
    let mut files = host.settings_files(project);
    let mut setup = wiring::read(host, project);
    let blocked = check_blocks(&setup);
    let mut reinstall = format!("oops install{}", host.flag());
    if only_projects {
        files.retain(|file| file.starts_with(project));
        setup.files.retain(|(file, _)| file.starts_with(project));
        reinstall += " --project";
    }
    let mut checks = check_files(host, files);
    checks.extend(Wiring { setup, reinstall: format!("Run `{reinstall}`.") }.check());
    checks.extend(blocked);
    checks
}

/// Fails for each thing that keeps the host from running hooks.
fn check_blocks(setup: &Setup) -> Vec<Check> {
    let mut found = setup.host.switches(setup);
    // A hook that has run since it was wired shows that the host is started in a way that needs no trust.
    let last_run: Option<Timestamp> = Notes::on(setup.host.name()).get("last-run");
    let written = |file: &PathBuf| Timestamp::try_from(file.metadata().ok()?.modified().ok()?).ok();
    if last_run.is_none() || setup.wired_files().any(|file| written(file) > last_run) {
        found.extend(setup.host.distrust(setup));
    }
    found.into_iter().map(|block| fail("hooks", block.cause, block.fix)).collect()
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

struct Wiring {
    setup: Setup,
    reinstall: String,
}

impl Wiring {
    fn check(&self) -> Vec<Check> {
        let Wiring { setup, reinstall } = self;
        let Setup { host, files, .. } = setup;
        let wired = setup.wired();
        let plugin = setup.has_plugin();
        let version = wiring::old_version(*host);
        let mut checks =
            vec![if plugin { pass("hooks", "the oops plugin is on") } else { self.events(&wired, version) }];

        checks.extend(setup.programs().iter().map(|program| match wiring::find_program(program) {
            Some(path) => pass("program", shown(&path)),
            None => fail("program", format!("the hooks run {program}, which is missing or not executable"), reinstall),
        }));

        let answers = !setup.wired_at(Moment::Slash).is_empty();
        if answers && !plugin && !files.iter().any(|(path, _)| install::skill_path(path).is_file()) {
            checks.push(fail("/oops", "the skill that makes /oops a command is missing", reinstall));
        }
        checks
    }

    fn events(&self, wired: &[settings::Wired], version: Option<Version>) -> Check {
        let Wiring { setup: Setup { host, .. }, reinstall } = self;
        let (mut missing, mut unknown, mut narrowed) = (Vec::new(), Vec::new(), Vec::new());
        for hook in host.hooks() {
            let mut ours = wired.iter().filter(|wired| wired.event == hook.event).peekable();
            match (ours.peek().is_some(), version.is_none_or(|version| hook.since <= version)) {
                (false, true) => missing.push(hook.event),
                (true, false) => unknown.push(hook.event),
                (true, true)
                    if hook.moment == Moment::Before
                        && ours.all(|wired| wired.is_narrowed() || !host.sees_some_call(wired)) =>
                {
                    narrowed.push(hook.event)
                }
                _ => {}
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
}

fn check_store() -> Check {
    let probe = Notes::on("");
    let written = probe.set("probe", &Timestamp::now()).and_then(|()| home::state_dir());
    probe.remove("probe");
    let dir = match written {
        Ok(dir) => dir,
        Err(error) => return fail("store", error, "Make that directory writable, or set OOPS_DIR to one that is."),
    };
    match platform::free_bytes(&dir) {
        Some(free) if free < LOW_SPACE => fail(
            "store",
            format!("{} has only {} free", shown(&dir), term::size(free)),
            "Free some space; `oops clean` gives some back.",
        ),
        Some(free) => pass("store", format!("{} is writable, with {} free", shown(&dir), term::size(free))),
        None => pass("store", format!("{} is writable", shown(&dir))),
    }
}

/// Runs a tool, and gives its records or its complaint.
pub fn records(command: &mut Command, input: &[u8]) -> Result<Vec<Record>> {
    let output = sibling::feed(command.stderr(Stdio::piped()), input)?;
    match String::from_utf8_lossy(&output.stderr).trim() {
        _ if output.status.success() => Ok(jsonl::parse(&output.stdout).unwrap_or_default()),
        "" => Err(Error::new(format!("{} failed ({})", command.get_program().display(), output.status))),
        complaint => Err(Error::new(complaint)),
    }
}

/// Plays a small disaster through the hook, with a project, a store and a home of its own.
fn round_trip() -> Result<()> {
    let scratch = tempfile::Builder::new().prefix("oops-doctor-").tempdir()?;
    let top = home::resolve(scratch.path());
    let (project, file, content) = (top.join("project"), top.join("project").join("file"), "the only copy\n");
    fs::create_dir_all(project.join(".git"))?;
    fs::write(&file, content)?;
    let tool = |name| {
        let mut command = sibling::command(name);
        command.current_dir(&project).env("OOPS_DIR", top.join("store")).env("HOME", top.join("home"));
        command.env("USERPROFILE", top.join("home"));
        command.env_remove("CLAUDE_PROJECT_DIR").env_remove("XDG_CONFIG_HOME").env_remove("GIT_CONFIG_GLOBAL");
        command
    };
    let event = json!({"hook_event_name": "PreToolUse", "session_id": "doctor", "cwd": project.to_string_lossy(),
        "tool_name": "Bash", "tool_input": {"command": "rm file"}});
    let said = sibling::feed(&mut tool("oops-hook"), jsonl::line(&event).as_bytes())?.stdout;
    fs::remove_file(&file)?;
    let rows = records(tool("oops-list").args(["--all", "--json"]), b"")?;
    let Some(row) = rows.first() else {
        let said: Value = serde_json::from_slice(&said).unwrap_or_default();
        return Err(Error::new(said["systemMessage"].as_str().unwrap_or("the hook took no snapshot")));
    };
    records(tool("oops-restore").args(["--force", "--json"]), jsonl::line(row).as_bytes())?;
    if fs::read_to_string(&file)? == content { Ok(()) } else { Err(Error::new("a restored file has other content")) }
}

fn check_round_trip() -> Check {
    match round_trip() {
        Ok(()) => pass("restore", "a file deleted in a scratch directory came back"),
        Err(error) => fail("restore", error, "Install all the oops tools anew, in one directory."),
    }
}

fn check_project(dir: &Path) -> Check {
    let status = records(sibling::command("oops-list").arg("-C").arg(dir).args(["--status", "--json"]), b"");
    let status = match status.map(|records| records.into_iter().next()) {
        Ok(Some(Record::Status(status))) => status,
        Ok(_) => return pass("project", "there are no snapshots here yet"),
        Err(error) => return fail("project", error, "Run `oops-prune --check` here."),
    };
    let root = term::escape(status.root.as_bytes());
    match *status {
        Status { enabled: false, .. } => {
            fail("project", format!("oops.enabled is false for {root}"), "Run `git config oops.enabled true` there.")
        }
        Status { last_error: Some(failure), latest, .. }
            if latest.as_ref().is_none_or(|latest| latest.time < failure.time) =>
        {
            fail(
                "project",
                format!("the last snapshot of {root} failed: {}", failure.message),
                "Mend that, then run `oops snap`.",
            )
        }
        Status { snapshots, .. } => pass("project", format!("{root} has {}", term::count(snapshots, "snapshot"))),
    }
}

/// Says nothing of a project that has no watcher, and has had no trouble with one.
fn check_watcher(dir: &Path) -> Option<Check> {
    #[derive(Deserialize)]
    struct Watcher {
        pid: Option<u32>,
        saves: bool,
        missed: Option<Failure>,
        failed: Option<Failure>,
    }
    let mut command = sibling::command("oops-watch");
    command.args(["--status", "--json", "-C"]).arg(dir).stderr(Stdio::null());
    let watcher: Watcher = serde_json::from_slice(&sibling::feed(&mut command, b"").ok()?.stdout).ok()?;
    let when = |failure: &Failure| term::age(failure.time, Timestamp::now());
    if let Some(missed) = &watcher.missed {
        let message = format!("the watcher is no longer trusted: {}, {}", missed.message, when(missed));
        let fix = "Snapshots now look at every file, which is safe but slower. `oops snap --rehash` trusts it again.";
        return Some(fail("watcher", message, fix));
    }
    if let Some(failed) = &watcher.failed {
        let message = format!("nothing is saved between events: {}, {}", failed.message, when(failed));
        return Some(fail("watcher", message, "Mend that, or run `git config oops.watch auto`."));
    }
    let job = if watcher.saves { "saves between events" } else { "makes snapshots quicker" };
    Some(pass("watcher", format!("process {} {job}", watcher.pid?)))
}

fn check_history(host: Host, is_one_of_several: bool) -> impl Iterator<Item = Check> {
    let (notes, now) = (Notes::on(host.name()), Timestamp::now());
    let last_run: Option<Timestamp> = notes.get("last-run");
    let ran = last_run.map_or("no hook has run yet".into(), |time| format!("a hook last ran {}", term::age(time, now)));
    let failed = notes.get("last-failure").map(|Failure { time, message }| {
        let message = format!("a hook last failed {}: {}", term::age(time, now), term::one_line(&message));
        match last_run.is_some_and(|run| run > time) {
            true => pass("failure", message),
            false => fail("failure", message, "Mend that. This passes again once a hook has saved something."),
        }
    });
    let ran = if is_one_of_several { format!("{}: {ran}", host.title()) } else { ran };
    [pass("last run", ran)].into_iter().chain(failed)
}
