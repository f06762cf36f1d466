//! `oops-hook`: turns a coding agent's events into snapshots, and wires itself into the agents.
//!
//! An event goes from `payload` (bytes to JSON) through `oops-hosts` (a host's JSON to one shape) and `call` (what a tool
//! call may do) to `request`. `record` sends that to `oops-snap`, and `news` words what it has found. `slash` answers
//! `/oops`, and `setup` is `install`, `uninstall` and `doctor`.

mod call;
mod exchange;
mod explain;
mod history;
mod news;
mod payload;
mod platform;
mod record;
mod request;
mod rewound;
mod setup;
mod slash;
mod state;

use std::process::ExitCode;

use oops_common::{
    Error, Exit, Result,
    cli::{Args, Tool, flag},
    jsonl, term,
};
use oops_hosts::{CLAUDE, Event, EventKind, Host, Reply};
use serde_json::Value;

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

/// What `--agent` says.
#[derive(Clone, Copy)]
enum Agents {
    Unnamed,
    One(Host),
    All,
}

impl Agents {
    fn read(args: &Args) -> Result<Agents> {
        let mut choices: Vec<_> = oops_hosts::all().map(|host| (host.name(), Agents::One(host))).collect();
        choices.push(("all", Agents::All));
        Ok(args.choice("--agent", &choices)?.unwrap_or(Agents::Unnamed))
    }

    fn named(self) -> Option<Host> {
        if let Agents::One(host) = self { Some(host) } else { None }
    }

    /// The hosts to act on. If `all` finds none, the default still has something useful to say.
    fn hosts(self, all: impl FnOnce() -> Vec<Host>) -> Vec<Host> {
        let hosts = match self {
            Agents::Unnamed => Vec::new(),
            Agents::One(host) => vec![host],
            Agents::All => all(),
        };
        if hosts.is_empty() { vec![CLAUDE] } else { hosts }
    }
}

fn run(args: &Args) -> Result<Exit> {
    let agents = Agents::read(args)?;
    args.at_most(1, "quote a command as one word")?;
    let operand = args.operands.iter().chain(&args.rest).next().map(|word| word.to_string_lossy());
    check_flags(args, agents, operand.as_deref())?;
    let wired_hosts = || setup::wired_hosts(&args.dir().unwrap_or_default());
    match operand.as_deref() {
        command if args.has("--explain") => explain::explain(args, agents.named(), command),
        Some("install") => {
            for_each(&agents.hosts(setup::found), |host, number| setup::install(args, host, number == 1))
        }
        Some("uninstall") if args.has("--purge") => setup::purge(args),
        Some("uninstall") => {
            let hosts = agents.hosts(wired_hosts);
            for_each(&hosts, |host, number| setup::uninstall(args, host, number == hosts.len()))
        }
        Some("wired") => setup::wired(args, agents.named()),
        Some("doctor") => setup::doctor(args, &agents.hosts(wired_hosts)),
        Some(other) => Err(Error::usage(format!("unknown command `{other}`; use install, uninstall or doctor"))),
        None => respond(args, agents.named()),
    }
}

fn check_flags(args: &Args, agents: Agents, command: Option<&str>) -> Result<()> {
    if args.has("--events") && command != Some("install") {
        return Err(Error::usage("--events goes with `install`"));
    }
    if args.has("--purge") && (command != Some("uninstall") || agents.named().is_some() || args.has("--project")) {
        return Err(Error::usage("--purge goes with `uninstall`, and is for every agent and project"));
    }
    if matches!(agents, Agents::All) && (args.has("--events") || command.is_none()) {
        return Err(Error::usage("--agent all goes with install, uninstall and doctor, and takes no --events"));
    }
    Ok(())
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

fn respond(args: &Args, named: Option<Host>) -> Result<Exit> {
    let payload = payload::read_stdin();
    let host = named.unwrap_or_else(|| oops_hosts::sender(payload.as_ref().unwrap_or(&Value::Null)));
    let lines = match payload.and_then(|payload| Event::read(host, payload, || args.dir(), None)) {
        Ok(event) => {
            let reply = match &event.kind {
                EventKind::Slash(arguments) => slash::answer(&event, arguments),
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_help_names_every_agent() {
        let help = TOOL.help();
        assert_eq!(oops_hosts::all().find(|host| !help.contains(host.name())), None);
    }
}
