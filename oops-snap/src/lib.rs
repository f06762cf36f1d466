//! `oops-snap`: walks the project and records a snapshot. This is the only code that scans a project.

mod answer;
mod catch_up;
mod hold;
mod import;
mod keys;
mod news;
mod policy;
mod project;
pub mod scan;
mod session;
mod spread;
mod stdin;
mod take;
mod watcher;
mod workers;

use std::{path::Path, process::ExitCode, time::Instant};

use answer::Answer;
use oops_common::{
    Error, Exit, Result,
    cli::{Args, Tool, flag},
    home, jsonl,
    name::Name,
    record::{CallRequest, Record, Request, Snapshot},
    term,
};
use oops_store::{identity, log::Log, root};
use project::Project;

/// The command's interface.
pub const TOOL: Tool = Tool {
    name: "oops-snap",
    about: "save the project as it is now",
    usage: &[
        "[-m MSG] [--trigger NAME] [--pin | --if-changed] [--also PATH]... [-q]",
        "--peek | --stdin | --import | --adopt OLD | --catch-up",
    ],
    flags: &[
        flag(&["-m", "--message"], "MSG", "say what the snapshot is for"),
        flag(&["--pin"], "", "keep it for good; its message can stand for its ID"),
        flag(&["--trigger"], "NAME", "record NAME as its cause, in place of `manual`"),
        flag(&["--if-changed"], "", "do nothing if nothing has changed"),
        flag(&["--also"], "PATH", "save PATH too, be it ignored, secret or elsewhere"),
        flag(&["--rehash"], "", "read every file, whatever its timestamps say"),
        flag(&["--peek"], "", "describe the present without recording it"),
        flag(&["--stdin"], "", "take requests as JSON lines, as oops-hook sends them"),
        flag(&["--import"], "", "copy in the snapshots of claude-oops and its kin"),
        flag(&["--adopt"], "OLD", "take over the snapshots of the project that was at OLD"),
        flag(&["--catch-up"], "", "save what a hook had no time for"),
        flag(&["-q", "--quiet"], "", "do not print the snapshot"),
    ],
    notes: "Nothing is written in the project. See oops-snap(1).",
};

/// Runs the command.
pub fn main() -> ExitCode {
    TOOL.main(run)
}

fn run(args: &Args) -> Result<Exit> {
    let start = Instant::now();
    if let Some(word) = args.operands.iter().chain(&args.rest).next() {
        return Err(Error::usage(format!(
            "unexpected argument `{}`; a message goes after -m, a path after --also",
            word.display()
        )));
    }
    let mode = args.one_of(&["--peek", "--stdin", "--import", "--adopt", "--catch-up"])?;
    let dir = args.dir()?;
    for other in mode.into_iter().chain(["--if-changed"]) {
        args.one_of(&["--pin", other])?;
    }
    if mode == Some("--adopt") {
        return adopt(args, &dir);
    }
    if mode == Some("--stdin") {
        return stdin::serve_all(&dir);
    }
    workers::run(|| run_flags(args, mode, &dir, start))
}

/// Does what the flags ask for.
fn run_flags(args: &Args, mode: Option<&str>, dir: &Path, start: Instant) -> Result<Exit> {
    let request = Request {
        trigger: args.string("--trigger").unwrap_or_default(),
        message: args.string("-m").unwrap_or_default(),
        paths: args.values("--also").map(|path| dir.join(path).as_path().into()).collect(),
        no_tool_hooks: args.string("--trigger").is_some_and(|trigger| trigger == "prompt"),
        if_changed: args.has("--if-changed"),
        rehash: args.has("--rehash"),
        peek: mode == Some("--peek"),
        ..Request::default()
    };
    let project = Project::of(&request, dir, home::state_dir()?)?;
    let answer = match mode {
        Some("--import") => return import(args, &project),
        Some("--catch-up") => take::catch_up(&project)?,
        _ if root::is_off_limits(&project.root) && request.paths.is_empty() => {
            let root = project.root.display();
            return Err(Error::new(format!(
                "{root} is never scanned; go into a project, or name what to save with --also"
            )));
        }
        _ => {
            let mut call = CallRequest::from(request);
            call.pin = args.has("--pin");
            Some(take::serve(&project, &call, None, start)?)
        }
    };
    match &answer {
        Some(Answer { record: Record::Snapshot(snapshot), .. }) => {
            for notice in &snapshot.news.notices {
                term::say(&notice.text);
            }
            show(args, "Saved", snapshot)?;
        }
        Some(Answer { record: record @ Record::Present(_), .. }) if !args.has("-q") => jsonl::print(record)?,
        _ => {}
    }
    Ok(if answer.is_some_and(|answer| answer.partial) { Exit::Partial } else { Exit::Done })
}

fn show(args: &Args, verb: &str, snapshot: &Snapshot) -> Result<()> {
    if args.has("-q") {
        Ok(())
    } else if args.text() {
        let id = &snapshot.id;
        term::print(format!("{verb} {} as {id}. To go back to it: oops to {id}\n", snapshot.root()))
    } else {
        jsonl::print(&Record::Snapshot(Box::new(snapshot.clone())))
    }
}

fn adopt(args: &Args, dir: &Path) -> Result<Exit> {
    let state_dir = home::state_dir()?;
    let old = home::resolve_parent(&dir.join(args.values("--adopt").last().unwrap_or_default()));
    let store = identity::adopt(&state_dir, &old, &root::for_user(&state_dir, dir)?)?;
    let snapshots = Log::read(&store)?.entries.iter().filter(|entry| !entry.dropped).count();
    let from = Name::from(old.as_path());
    let root = Name::from(store.root.as_path());
    if args.has("-q") {
        return Ok(Exit::Done);
    } else if args.text() {
        term::print(format!("{root} has the timeline of {from} now, with {}.\n", term::count(snapshots, "snapshot")))?;
    } else {
        jsonl::print(&serde_json::json!({"type": "adopted", "root": root, "from": from, "snapshots": snapshots}))?;
    }
    Ok(Exit::Done)
}

fn import(args: &Args, project: &Project) -> Result<Exit> {
    let import::Imported { snapshots, failures } = import::import(project)?;
    for snapshot in &snapshots {
        show(args, "Imported a snapshot of", snapshot)?;
    }
    for failure in &failures {
        TOOL.warn(failure);
    }
    if snapshots.is_empty() && args.text() && !args.has("-q") {
        term::say("There is nothing new under refs/claude-oops/ or refs/claude-snapshots/.");
    }
    Ok(if failures.is_empty() { Exit::Done } else { Exit::Partial })
}
