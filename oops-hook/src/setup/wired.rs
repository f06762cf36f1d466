//! `wired`: whether an agent still runs the hook. The list, the status and undo ask this, so it is quick.

use oops_common::{Exit, Result, cli::Args, jsonl, term};
use oops_hosts::{Host, Setup};
use serde_json::json;

use super::{output, wiring};
use crate::history::History;

/// What has become of a host's hooks, if it had some and runs none now.
fn lapse(host: Host, setup: &Setup) -> Option<String> {
    let title = host.title();
    let flag = host.flag();
    let history = History::of(host);
    if !setup.is_wired() {
        let lapse = format!("oops is no longer wired into {title}, so nothing new is saved. Run `oops install{flag}`.");
        return history.was_wired().then_some(lapse);
    }
    if let Some(cause) = why_no_hook_runs(host, setup) {
        return Some(format!(
            "{title} does not run oops's hooks, so nothing new is saved: {cause}. Run `oops doctor{flag}`."
        ));
    }
    let failure = history.last_failure().filter(|failure| Some(failure.time) > history.last_run())?;
    let age = term::age(failure.time, jiff::Timestamp::now());
    Some(format!(
        "oops's last hook in {title} failed {age}, so its last turn may not be saved. Run `oops doctor{flag}`."
    ))
}

fn why_no_hook_runs(host: Host, setup: &Setup) -> Option<String> {
    if !setup.has_plugin() && setup.programs().iter().all(|program| wiring::find_program(program).is_none()) {
        return Some("the program that they run is missing".into());
    }
    host.obstacles(setup).into_iter().next().map(|obstacle| obstacle.cause)
}

/// Fails if the named host, or with none every host that had hooks, has stopped running them.
pub fn wired(args: &Args, named: Option<Host>) -> Result<Exit> {
    let project = wiring::project_root(&args.dir()?);
    let hosts = oops_hosts::all().filter(|host| named.is_none_or(|named| named == *host));
    let installed = if named.is_some() { Vec::new() } else { wiring::wired_hosts(&project) };
    let mut running = Vec::new();
    let mut lapses = Vec::new();
    for host in hosts {
        let setup = wiring::read(host, &project);
        // Copilot also reads a project's Claude Code settings. That does not count unless oops was installed into it.
        let counts = named.is_some() || installed.contains(&host) || setup.wired_files().next().is_none();
        if let Some(lapse) = lapse(host, &setup) {
            lapses.push(lapse);
        } else if setup.is_wired() && counts {
            running.push(host);
        }
    }
    if !args.text() {
        let agents: Vec<&str> = running.iter().map(|host| host.name()).collect();
        jsonl::print(&json!({"type": "wired", "agents": agents, "warnings": lapses}))?;
    } else {
        let running = running.iter().map(|host| format!("oops is wired into {}.", host.title()));
        term::print(
            running.chain(lapses.clone()).map(|line| term::wrap(&line, "", output::WIDTH)).collect::<String>(),
        )?;
    }
    Ok(if running.is_empty() && !lapses.is_empty() { Exit::Failed } else { Exit::Done })
}
