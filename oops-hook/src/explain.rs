//! `--explain`: prints what a call may change, and saves nothing.

use oops_common::{Error, Exit, Result, cli::Args, jsonl, name::Name, term};
use oops_hosts::{Event, EventKind, Host};
use oops_shell::{Dialect, Place, Verdict, classify};
use serde_json::json;

use crate::{call, payload};

/// Explains a shell command, or with none the event on standard input.
pub fn explain(args: &Args, named: Option<Host>, command: Option<&str>) -> Result<Exit> {
    let verdict = match command {
        Some(command) => classify(command, Dialect::Posix, &Place::here(args.dir()?, None)),
        None => {
            let payload = payload::read_stdin()?;
            let host = named.unwrap_or_else(|| oops_hosts::sender(&payload));
            let event = Event::read(host, payload, || args.dir(), Some("PreToolUse"))?;
            let (EventKind::Before(call) | EventKind::After(call)) = &event.kind else {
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
        if sweep {
            lines.push("  and files that it does not name".into());
        }
        lines.extend(ask.map(|deed| format!("The agent must ask first: this would {deed}.")));
        term::print(lines.join("\n") + "\n")?;
    } else {
        jsonl::print(
            &json!({"type": "verdict", "class": class, "paths": paths, "sweep": sweep, "ask": ask.is_some()}),
        )?;
    }
    Ok(Exit::Done)
}
