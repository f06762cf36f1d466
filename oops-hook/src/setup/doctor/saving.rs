//! Checks that snapshots can be saved and restored, whichever host asks for them.

use std::path::Path;

use fs_err as fs;
use jiff::Timestamp;
use oops_common::{
    Error, Result, home, jsonl,
    record::{Failure, Record, Status},
    sibling, term,
};
use oops_hosts::shown;
use serde::Deserialize;
use serde_json::{Value, json};

use super::check::{Check, fail, pass};
use crate::{platform, setup::tools::records, state::Notes};

/// With less room than this, the next snapshot may not fit.
const LOW_SPACE: u64 = 64 << 20;

pub fn check_store() -> Check {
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

/// Plays a small disaster through the hook, with a project, a store and a home of its own.
fn round_trip() -> Result<()> {
    let scratch = tempfile::Builder::new().prefix("oops-doctor-").tempdir()?;
    let top = home::resolve(scratch.path());
    let project = top.join("project");
    let file = project.join("file");
    let content = "the only copy\n";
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

pub fn check_round_trip() -> Check {
    match round_trip() {
        Ok(()) => pass("restore", "a file deleted in a scratch directory came back"),
        Err(error) => fail("restore", error, "Install all the oops tools anew, in one directory."),
    }
}

pub fn check_project(dir: &Path) -> Check {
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
pub fn check_watcher(dir: &Path) -> Option<Check> {
    #[derive(Deserialize)]
    struct Watcher {
        pid: Option<u32>,
        saves: bool,
        missed: Option<Failure>,
        failed: Option<Failure>,
    }
    let mut command = sibling::command("oops-watch");
    command.args(["--status", "--json", "-C"]).arg(dir);
    let watcher: Watcher = serde_json::from_slice(&sibling::quiet_output(&mut command).ok()?.stdout).ok()?;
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
