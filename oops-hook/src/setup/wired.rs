//! `wired`: whether an agent still runs the hook. The list, the status and undo ask this, so it is quick.

use oops_common::{Exit, Result, cli::Args, jsonl, record::Failure, term};
use oops_hosts::{ALL, Host, Setup};
use serde_json::json;

use super::wiring;
use crate::state::Notes;

/// The note that a host's settings have had our hooks. Without it, they may well come from where oops does not look.
const WAS_WIRED: &str = "was-wired";

pub fn note_wired(host: Host) {
    let notes = Notes::on(host.name());
    if notes.get::<bool>(WAS_WIRED).is_none() {
        let _ = notes.set(WAS_WIRED, &true);
    }
}

/// What has become of a host's hooks, if it had some and runs none now.
fn lapse(setup: &Setup) -> Option<String> {
    let title = setup.host.title();
    let flag = setup.host.flag();
    let cause = if !setup.is_wired() {
        Notes::on(setup.host.name()).get::<bool>(WAS_WIRED)?;
        return Some(format!(
            "oops is no longer wired into {title}, so nothing new is saved. Run `oops install{flag}`."
        ));
    } else if !setup.has_plugin() && setup.programs().iter().all(|program| wiring::find_program(program).is_none()) {
        "the program that they run is missing".into()
    } else if let Some(block) = setup.host.switches(setup).into_iter().next() {
        block.cause
    } else {
        let notes = Notes::on(setup.host.name());
        let failure =
            notes.get::<Failure>("last-failure").filter(|failure| Some(failure.time) > notes.get("last-run"))?;
        let age = term::age(failure.time, jiff::Timestamp::now());
        return Some(format!(
            "oops's last hook in {title} failed {age}, so its last turn may not be saved. Run `oops doctor{flag}`."
        ));
    };
    Some(format!("{title} does not run oops's hooks, so nothing new is saved: {cause}. Run `oops doctor{flag}`."))
}

/// Fails if the named host, or with none every host that had hooks, has stopped running them.
pub fn wired(args: &Args, named: Option<Host>) -> Result<Exit> {
    let project = wiring::project_root(&args.dir()?);
    let hosts = ALL.into_iter().filter(|host| named.is_none_or(|named| named == *host));
    let installed = if named.is_some() { Vec::new() } else { wiring::wired_hosts(&project) };
    let mut running = Vec::new();
    let mut lapses = Vec::new();
    for host in hosts {
        let setup = wiring::read(host, &project);
        match lapse(&setup) {
            Some(lapse) => lapses.push(lapse),
            // Copilot would run the hooks in a project's Claude Code settings, if this machine had it.
            None if setup.is_wired()
                && (named.is_some() || installed.contains(&host) || setup.wired_files().count() == 0) =>
            {
                running.push(host)
            }
            None => {}
        }
    }
    if !args.text() {
        let agents: Vec<&str> = running.iter().map(|host| host.name()).collect();
        jsonl::print(&json!({"type": "wired", "agents": agents, "warnings": lapses}))?;
    } else {
        let running = running.iter().map(|host| format!("oops is wired into {}.", host.title()));
        term::print(running.chain(lapses.clone()).map(|line| term::wrap(&line, "", 79)).collect::<String>())?;
    }
    Ok(if running.is_empty() && !lapses.is_empty() { Exit::Failed } else { Exit::Done })
}
