//! `oops-snap`: walks the project and records a snapshot. This is the only code that scans a project.

mod catch_up;
mod hold;
mod import;
mod keys;
mod news;
mod policy;
pub mod scan;
mod session;
mod spread;
mod take;
mod watcher;

use std::{path::Path, process::ExitCode, sync::mpsc, time::Instant};

use oops_common::{
    Context, Error, Exit, Result,
    cli::{Args, Tool, flag},
    home, jsonl,
    name::Name,
    record::{CallRequest, Record, Request, Served, Snapshot},
    term,
};
use oops_store::{identity, log::Log, root};
use rayon::{ThreadPool, ThreadPoolBuilder};
use spread::Spread;
use take::{Answer, Project};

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
    let (mode, dir) = (args.one_of(&["--peek", "--stdin", "--import", "--adopt", "--catch-up"])?, args.dir()?);
    for other in mode.into_iter().chain(["--if-changed"]) {
        args.one_of(&["--pin", other])?;
    }
    if mode == Some("--adopt") {
        return adopt(args, &dir);
    }
    // The walk recurses, and a thread that waits takes on other directories meanwhile.
    let workers = ThreadPoolBuilder::new().stack_size(64 << 20).build();
    let workers = workers.context(|| "cannot start the threads that scan (RAYON_NUM_THREADS=1 asks for fewer)")?;
    if mode == Some("--stdin") {
        let requests: Vec<CallRequest> = jsonl::read_stdin("requests as JSON lines")?;
        let next = |exit, request| Ok(if answer(request, &dir, &workers)? { exit } else { Exit::Failed });
        return requests.iter().try_fold(Exit::Done, next);
    }
    workers.install(|| obey(args, mode, &dir, start))
}

/// Does what the flags ask for.
fn obey(args: &Args, mode: Option<&str>, dir: &Path, start: Instant) -> Result<Exit> {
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
    let project = Project::of(&request, dir)?;
    let answer = match mode {
        Some("--import") => return import(args, &project),
        Some("--catch-up") => project.catch_up()?,
        _ if root::is_off_limits(&project.root) && request.paths.is_empty() => {
            let root = project.root.display();
            return Err(Error::new(format!(
                "{root} is never scanned; go into a project, or name what to save with --also"
            )));
        }
        _ => {
            let mut call = CallRequest::from(request);
            call.pin = args.has("--pin");
            Some(project.serve(&call, None, start)?)
        }
    };
    match &answer {
        Some(Answer { record: Record::Snapshot(snapshot), .. }) => {
            snapshot.news.notices.iter().for_each(|notice| term::say(&notice.text));
            show(args, "Saved", snapshot)?;
        }
        Some(Answer { record: record @ Record::Present(_), .. }) if !args.has("-q") => jsonl::print(record)?,
        _ => {}
    }
    Ok(if answer.is_some_and(|answer| answer.partial) { Exit::Partial } else { Exit::Done })
}

fn show(args: &Args, verb: &str, snapshot: &Snapshot) -> Result<()> {
    match (args.has("-q"), args.text()) {
        (true, _) => Ok(()),
        (_, false) => jsonl::print(&Record::Snapshot(Box::new(snapshot.clone()))),
        (_, true) => {
            term::print(format!("{verb} {} as {1}. To go back to it: oops to {1}\n", snapshot.root(), snapshot.id))
        }
    }
}

fn adopt(args: &Args, dir: &Path) -> Result<Exit> {
    let state_dir = home::state_dir()?;
    let old = home::resolve_parent(&dir.join(args.values("--adopt").last().unwrap_or_default()));
    let store = identity::adopt(&state_dir, &old, &root::for_user(&state_dir, dir)?)?;
    let snapshots = Log::read(&store)?.entries.iter().filter(|entry| !entry.dropped).count();
    let [from, root] = [&old, &store.root].map(|path| Name::from(path.as_path()));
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
    let (snapshots, failures) = import::import(project)?;
    snapshots.iter().try_for_each(|snapshot| show(args, "Imported a snapshot of", snapshot))?;
    failures.iter().for_each(|failure| TOOL.warn(failure));
    if snapshots.is_empty() && args.text() && !args.has("-q") {
        term::say("There is nothing new under refs/claude-oops/ or refs/claude-snapshots/.");
    }
    Ok(if failures.is_empty() { Exit::Done } else { Exit::Partial })
}

/// Prints exactly one record for a request, and tells whether it was served. An agent has its
/// answer by the deadline even if the disk hangs; the work then goes on behind its back.
fn answer(call: &CallRequest, dir: &Path, workers: &ThreadPool) -> Result<bool> {
    let request = &call.request;
    let start = Instant::now();
    let reply = |result: Result<Answer>| {
        let served = result.is_ok();
        let line = match result {
            Ok(answer) => {
                let mut line = Served::from(answer.record);
                line.roots = answer.roots.iter().map(|root| root.as_path().into()).collect();
                line
            }
            Err(error) => Record::Error { message: error.message }.into(),
        };
        jsonl::print(&line).map(|()| served)
    };
    let spread = match Spread::of(call, dir) {
        Ok(spread) if request.agent.is_some() => spread,
        spread => return reply(spread.and_then(|spread| workers.install(|| spread.serve(start)))),
    };
    workers.in_place_scope(|scope| {
        let (sender, receiver) = mpsc::channel();
        let spread = &spread;
        scope.spawn(move |_| drop(sender.send(spread.serve(start))));
        let late = || {
            Error::new(
                "saving took longer than oops.deadline and goes on in the background, so this step is not covered yet",
            )
        };
        reply(
            receiver
                .recv_timeout(spread.main.settings.deadline.saturating_sub(start.elapsed()))
                .unwrap_or_else(|_| Err(late())),
        )
    })
}
