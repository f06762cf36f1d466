//! `doctor`: checks each link from the host's settings to a restored file.

mod check;
mod host;
mod saving;

use host::{check_history, check_host};
use oops_common::{Exit, Result, cli::Args};
use oops_hosts::Host;
use saving::{check_project, check_round_trip, check_store, check_watcher};

use super::wiring;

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
        check.print(args)?;
    }
    Ok(if checks.iter().all(|check| check.ok) { Exit::Done } else { Exit::Failed })
}
