//! `oops-hook`: turns a coding agent's events into snapshots, and wires itself into the agents.
//!
//! An event goes from `payload` (bytes to JSON) through `event` (a host's JSON to one shape) and
//! `call` (what a tool call may do) to `record`, which asks `oops-snap`. `reply` words the answer
//! for the host. `slash` answers `/oops`, and `setup` is `install`, `uninstall` and `doctor`.

mod call;
mod event;
mod host;
mod payload;
mod platform;
mod record;
mod reply;
mod setup;
mod slash;
mod state;

use std::{
    io::{self, IsTerminal},
    process::ExitCode,
};

use oops_common::{
    Error, Exit, Result,
    cli::{Args, Tool, flag},
    jsonl,
    name::Name,
    term,
};
use serde_json::json;

use crate::{
    event::{Event, Kind},
    host::Host,
};
pub use oops_common::mask::mask;
pub use oops_shell::{Class, Dialect, MAX_COMMAND, Place, Verdict, classify};

/// The command's interface.
pub const TOOL: Tool = Tool {
    name: "oops-hook",
    about: "snapshot the project around what a coding agent does",
    usage: &[
        "[--explain] < EVENT",
        "--explain COMMAND",
        "install [--agent NAME] [--project] [--events A,B]",
        "uninstall [--agent NAME] [--project] | uninstall --purge [-f]",
        "doctor [--agent NAME] [--project]",
        "wired [--agent NAME]",
    ],
    flags: &[
        flag(&["--explain"], "", "print what a call may change, and save nothing"),
        flag(&["--agent"], "NAME", "claude (the default), codex, gemini or cursor"),
        flag(&["--project"], "", "use the project's settings, not the user's"),
        flag(&["--events"], "A,B", "install hooks for only these events"),
        flag(&["--purge"], "", "unwire every agent, and remove every snapshot"),
        flag(&["-f", "--force", "--yes"], "", "with --purge, do not ask"),
    ],
    notes: "The agent runs oops-hook by itself once it is installed.\n\
            It never exits with 2, which agents read as \"block this call\".",
};

/// Runs the command.
pub fn main() -> ExitCode {
    match TOOL.run(run).unwrap_or_else(|error| TOOL.report(&error)) {
        Exit::Done => ExitCode::SUCCESS,
        _ => ExitCode::FAILURE,
    }
}

fn run(args: &Args) -> Result<Exit> {
    let named = args.choice("--agent", &Host::ALL.map(|host| (host.name(), host)))?;
    args.at_most(1, "quote a command as one word")?;
    let operand = args.operands.iter().chain(&args.rest).next().map(|word| word.to_string_lossy());
    if args.has("--events") && operand.as_deref() != Some("install") {
        return Err(Error::usage("--events goes with `install`"));
    }
    if args.has("--purge") && (operand.as_deref() != Some("uninstall") || named.is_some() || args.has("--project")) {
        return Err(Error::usage("--purge goes with `uninstall`, and is for every agent and project"));
    }
    match operand.as_deref() {
        command if args.has("--explain") => explain(args, named, command),
        Some("install") => setup::install(args, named.unwrap_or_default()),
        Some("uninstall") if args.has("--purge") => setup::purge(args),
        Some("wired") => setup::wired(args, named),
        Some("uninstall") => setup::uninstall(args, named.unwrap_or_default()),
        Some("doctor") => setup::doctor(args, named.unwrap_or_default()),
        Some(other) => Err(Error::usage(format!("unknown command `{other}`; use install, uninstall or doctor"))),
        None => respond(&read_event(args, named)?),
    }
}

fn read_event(args: &Args, named: Option<Host>) -> Result<Event> {
    if io::stdin().is_terminal() {
        return Err(Error::usage("an agent's event is expected on standard input; to set oops up, run `oops install`"));
    }
    Event::read(&payload::read(io::stdin().lock())?, named, args)
}

fn respond(event: &Event) -> Result<Exit> {
    let reply = match &event.kind {
        Kind::Slash(arguments) => slash::answer(event, arguments),
        _ => record::record(event),
    };
    reply.for_host(event).map_or(Ok(()), |json| jsonl::print(&json)).map(|()| Exit::Done)
}

fn explain(args: &Args, named: Option<Host>, command: Option<&str>) -> Result<Exit> {
    let verdict = match command {
        Some(command) => classify(command, Dialect::Posix, &Place::here(args.dir()?, None)),
        None => {
            let event = read_event(args, named)?;
            let (Kind::Before(call) | Kind::After(call)) = &event.kind else {
                return Err(Error::new(format!("{} is not a tool call, so there is nothing to explain", event.name)));
            };
            call.judge(&event.place()).0
        }
    };
    let paths: Vec<Name> = verdict.paths.iter().map(|path| path.as_path().into()).collect();
    let Verdict { class, sweep, ask, .. } = verdict;
    if args.text() {
        let mut lines = vec![format!("{class:?}").to_lowercase()];
        lines.extend(paths.iter().map(|path| format!("  {path}")));
        lines.extend(sweep.then(|| "  and files that it does not name".into()));
        lines.extend(ask.map(|deed| format!("The agent must ask first: this would {deed}.")));
        term::print(lines.join("\n") + "\n")?;
    } else {
        jsonl::print(
            &json!({"type": "verdict", "class": class, "paths": paths, "sweep": sweep, "ask": ask.is_some()}),
        )?;
    }
    Ok(Exit::Done)
}
