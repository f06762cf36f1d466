//! `uninstall`: takes the hook out of a host's settings.

use std::{fs, path::Path};

use oops_common::{Exit, Result, cli::Args, home, sibling};
use oops_hosts::{Host, plugin_enabled, shown};
use serde_json::json;

use super::{
    skill,
    target::{Strictness, Target, receipts},
    wiring,
};

pub const PLUGIN_IS_ON: &str = "Its plugin is still on. To remove that, run `claude plugin uninstall oops`.\n";

/// Takes our hooks out of a file, and tells whether it had any.
pub fn unwire(target: &Target, host: Host) -> Result<bool> {
    target.restore()?;
    if host.skill().is_some() {
        skill::set(&target.path, None)?;
    }
    // The directories that were made for the file.
    let made = target.path.ancestors().skip(1).take(Path::new(host.file_name()).iter().count());
    for dir in made.filter(|dir| host.user_dir().is_ok_and(|users| users != *dir)) {
        let _ = fs::remove_dir(dir);
    }
    Ok(target.original != target.file.text)
}

/// Stops them all. An agent that is still wired starts its project's watcher again.
pub fn stop_watchers() {
    let _ = sibling::quiet_output(sibling::command("oops-watch").args(["--stop", "--all-projects", "-q"]));
}

/// Of several hosts, only the last has a summary of what is left.
pub fn uninstall(args: &Args, host: Host, is_last: bool) -> Result<Exit> {
    // Taking the lock would create the state directory.
    let has_state = home::state_dir().is_ok_and(|dir| dir.exists());
    let _lock = if has_state { receipts().lock().ok() } else { None };
    let target = Target::open(args, host, Strictness::AnyJson)?;
    let changed = unwire(&target, host)?;
    stop_watchers();
    let mut summary = if changed {
        format!("oops is out of {}. Your snapshots are still there.\n", shown(&target.path))
    } else {
        format!("oops is not in {}.\n", shown(&target.path))
    };
    if plugin_enabled(&target.settings) == Some(true) {
        summary += PLUGIN_IS_ON;
    }
    let mut still_wired = Vec::new();
    if is_last {
        let project = args.dir().map(|dir| wiring::project_root(&dir)).unwrap_or_default();
        for other in oops_hosts::all() {
            for file in wiring::own_wired_files(other, &project) {
                summary += &how_to_unwire(other, &file);
                still_wired.push(other.name());
            }
        }
        still_wired.dedup();
        summary += "`oops uninstall --purge` unwires every agent, and removes every snapshot.\n";
    }
    let record = json!({"type": "uninstall", "agent": host.name(), "changed": changed, "still_wired": still_wired});
    target.report(args, record, &summary)
}

fn how_to_unwire(host: Host, file: &Path) -> String {
    let is_users = host.user_file().is_ok_and(|users| users == file);
    let flags = format!("{}{}", host.flag(), if is_users { "" } else { " --project" });
    format!("It is still wired into {}, in {}: `oops uninstall{flags}`.\n", host.title(), shown(file))
}
