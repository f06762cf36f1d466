//! `uninstall --purge`: removes all that oops has put on this machine.

use std::{
    fs,
    io::{self, IsTerminal, Write},
    path::{Path, PathBuf},
};

use oops_common::{
    Error, Exit, Result,
    cli::Args,
    home, jsonl,
    name::Name,
    record::{Record, Status},
    sibling, term,
};
use oops_hosts::shown;
use serde_json::json;

use super::{
    output,
    target::{Strictness, Target},
    tools::records,
    uninstall::{PLUGIN_IS_ON, stop_watchers, unwire},
    wiring,
};
use crate::state::Notes;

fn projects() -> Vec<Status> {
    let listed = sibling::quiet_output(sibling::command("oops-list").args(["--projects", "--json"]));
    let records = listed.ok().and_then(|output| jsonl::parse(&output.stdout).ok()).unwrap_or_default();
    let status = |record| if let Record::Status(status) = record { Some(*status) } else { None };
    records.into_iter().filter_map(status).collect()
}

fn confirm(state_dir: &Path, projects: &[Status]) -> Result<()> {
    let snapshots = term::count(projects.iter().map(|project| project.snapshots).sum(), "snapshot");
    let size = term::size(projects.iter().map(|project| project.bytes).sum());
    let deed = format!(
        "unwires every agent, and removes {snapshots} of {} ({size}) from {} for good",
        term::count(projects.len(), "project"),
        shown(state_dir)
    );
    if !io::stdin().is_terminal() {
        return Err(Error::refused(format!("nothing was changed: this {deed}; add -f to go ahead")));
    }
    write!(io::stderr(), "{}Go ahead? [y/N] ", term::wrap(&format!("This {deed}."), "", output::WIDTH))?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    if matches!(answer.trim().to_lowercase().as_str(), "y" | "yes") {
        Ok(())
    } else {
        Err(Error::refused("nothing was changed"))
    }
}

/// Unwires every agent, for the user and in each project that oops knows, and then removes every store.
pub fn purge(args: &Args) -> Result<Exit> {
    let state_dir = home::state_dir()?;
    let projects = projects();
    if !args.has("--force") {
        confirm(&state_dir, &projects)?;
    }
    let mut roots: Vec<PathBuf> = projects.iter().map(|project| project.root().to_path()).collect();
    roots.push(wiring::project_root(&args.dir()?));

    let mut summary = String::new();
    let mut unwired = Vec::new();
    let mut has_plugin = false;
    for host in oops_hosts::all() {
        for root in &roots {
            has_plugin |= wiring::read(host, root).has_plugin();
            // A file that cannot be read stops it here, while the snapshots are still there.
            for path in host.settings_files(root).into_iter().filter(|path| mentions_us(path)) {
                if unwire(&Target::at(path.clone(), host, Strictness::AnyJson)?, host)? {
                    summary += &format!("oops is out of {}.\n", shown(&path));
                    unwired.push(Name::from(path.as_path()));
                }
            }
        }
    }
    stop_watchers();
    records(sibling::command("oops-prune").args(["--purge", "--json"]), b"")?;
    let _ = sibling::quiet_output(sibling::command("oops-run").arg("--clean"));
    Notes::remove_all()?;
    let _ = fs::remove_dir(&state_dir);

    summary += &format!("Every snapshot is gone from {}.\n", shown(&state_dir));
    if state_dir.join("sandboxes").exists() {
        summary += "Pending sandboxes are still there, with their work: `oops-run --status --all`.\n";
    }
    if has_plugin {
        summary += PLUGIN_IS_ON;
    }
    output::print(args, &summary, &json!({"type": "purge", "settings": unwired, "projects": projects.len()}))?;
    Ok(Exit::Done)
}

fn mentions_us(path: &Path) -> bool {
    path.is_file() && fs::read(path).is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains("oops-hook"))
}
