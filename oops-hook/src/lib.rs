//! `oops-hook`: turns a coding agent's events into snapshots, and wires itself into the agents.
//!
//! An event goes from `payload` (bytes to JSON) through `oops-hosts` (a host's JSON to one shape) and `call` (what a tool
//! call may do) to `record`, which asks `oops-snap`. `slash` answers `/oops`, and `setup` is `install`, `uninstall` and
//! `doctor`.

mod call;
mod payload;
mod platform;
mod record;
mod rewound;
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
use oops_hosts::{ALL, CLAUDE, Event, Host, Kind, Reply};
use serde_json::{Value, json};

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
        flag(&["--agent"], "NAME", "claude (the default), codex, copilot, cursor, gemini, opencode, qwen or all"),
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
    let mut choices: Vec<(&str, Option<Host>)> = ALL.map(|host| (host.name(), Some(host))).into();
    choices.push(("all", None));
    let chosen = args.choice("--agent", &choices)?;
    let named = chosen.flatten();
    let is_for_all = chosen.is_some() && named.is_none();
    args.at_most(1, "quote a command as one word")?;
    let operand = args.operands.iter().chain(&args.rest).next().map(|word| word.to_string_lossy());
    if args.has("--events") && operand.as_deref() != Some("install") {
        return Err(Error::usage("--events goes with `install`"));
    }
    if args.has("--purge") && (operand.as_deref() != Some("uninstall") || named.is_some() || args.has("--project")) {
        return Err(Error::usage("--purge goes with `uninstall`, and is for every agent and project"));
    }
    if is_for_all && (args.has("--events") || operand.is_none()) {
        return Err(Error::usage("--agent all goes with install, uninstall and doctor, and takes no --events"));
    }
    // With `all` and no agent to be found, the default has something useful to say.
    let hosts = |all: &dyn Fn() -> Vec<Host>| {
        let found = if is_for_all { all() } else { Vec::new() };
        if found.is_empty() { vec![named.unwrap_or(CLAUDE)] } else { found }
    };
    let wired_hosts = || setup::wired_hosts(&args.dir().unwrap_or_default());
    match operand.as_deref() {
        command if args.has("--explain") => explain(args, named, command),
        Some("install") => for_each(&hosts(&setup::found), |host, number| setup::install(args, host, number == 1)),
        Some("uninstall") if args.has("--purge") => setup::purge(args),
        Some("wired") => setup::wired(args, named),
        Some("uninstall") => {
            let hosts = hosts(&wired_hosts);
            for_each(&hosts, |host, number| setup::uninstall(args, host, number == hosts.len()))
        }
        Some("doctor") => setup::doctor(args, &hosts(&wired_hosts)),
        Some(other) => Err(Error::usage(format!("unknown command `{other}`; use install, uninstall or doctor"))),
        None => respond(args, named),
    }
}

/// Acts on each host, which is given with its number from 1. A failure does not keep the others from their turn.
fn for_each(hosts: &[Host], act: impl Fn(Host, usize) -> Result<Exit>) -> Result<Exit> {
    let mut exit = Exit::Done;
    for (host, number) in hosts.iter().zip(1..) {
        if let Err(error) = act(*host, number) {
            exit = TOOL.report(&error);
        }
    }
    Ok(exit)
}

fn read_payload() -> Result<Value> {
    if io::stdin().is_terminal() {
        return Err(Error::usage("an agent's event is expected on standard input; to set oops up, run `oops install`"));
    }
    payload::read(io::stdin().lock())
}

fn respond(args: &Args, named: Option<Host>) -> Result<Exit> {
    let payload = read_payload();
    let host = named.unwrap_or_else(|| oops_hosts::sender(payload.as_ref().unwrap_or(&Value::Null)));
    let lines = match payload.and_then(|payload| Event::read(host, payload, || args.dir(), None)) {
        Ok(event) => {
            let reply = match &event.kind {
                Kind::Slash(arguments) => slash::answer(&event, arguments),
                _ => record::record(&event),
            };
            host.reply(reply, &event.name)
        }
        Err(error) if host.denies_on_failure() => {
            let notice = format!("oops is not protecting your files: {}.", term::one_line(&error.message));
            host.reply(Reply { notices: vec![notice], ..Reply::default() }, "")
        }
        Err(error) => return Err(error),
    };
    lines.iter().try_for_each(jsonl::print).map(|()| Exit::Done)
}

fn explain(args: &Args, named: Option<Host>, command: Option<&str>) -> Result<Exit> {
    let verdict = match command {
        Some(command) => classify(command, Dialect::Posix, &Place::here(args.dir()?, None)),
        None => {
            let payload = read_payload()?;
            let host = named.unwrap_or_else(|| oops_hosts::sender(&payload));
            let event = Event::read(host, payload, || args.dir(), Some("PreToolUse"))?;
            let (Kind::Before(call) | Kind::After(call)) = &event.kind else {
                return Err(Error::new(format!("{} is not a tool call, so there is nothing to explain", event.name)));
            };
            call::judge(call, &event.place()).0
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
