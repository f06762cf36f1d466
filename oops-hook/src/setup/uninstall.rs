//! `uninstall`, and with `--purge` all else that oops has put on this machine.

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
use oops_hosts::{ALL, Host, settings, shown};
use serde_json::json;

use super::{
    doctor::records,
    install::{self, Target},
    wiring,
};
use crate::state::Notes;

const PLUGIN_IS_ON: &str = "Its plugin is still on. To remove that, run `claude plugin uninstall oops`.\n";

/// Takes our hooks out of a file, and tells whether it had any.
fn unwire(target: &Target, host: Host) -> Result<bool> {
    target.file.replace(target.original.as_deref())?;
    target.receipts.remove(&target.receipt);
    if host.skill().is_some() {
        install::set_skill(&target.path, None)?;
    }
    // The directories that were made for the file.
    let made = target.path.ancestors().skip(1).take(Path::new(host.file_name()).iter().count());
    for dir in made.filter(|dir| host.user_dir().is_ok_and(|users| users != *dir)) {
        let _ = fs::remove_dir(dir);
    }
    Ok(target.original != target.file.text)
}

/// An agent that is still wired starts its project's watcher again.
fn stop_watchers() {
    let mut command = sibling::command("oops-watch");
    let _ = sibling::feed(command.args(["--stop", "--all-projects", "-q"]).stderr(std::process::Stdio::null()), b"");
}

/// Of several hosts, only the last is told what is left.
pub fn uninstall(args: &Args, host: Host, is_last: bool) -> Result<Exit> {
    let _lock = home::state_dir().is_ok_and(|dir| dir.exists()).then(|| Notes::on("installs").lock());
    let target = Target::open(args, host, false)?;
    let changed = unwire(&target, host)?;
    stop_watchers();
    let mut summary = if changed {
        format!("oops is out of {}. Your snapshots are still there.\n", shown(&target.path))
    } else {
        format!("oops is not in {}.\n", shown(&target.path))
    };
    if settings::plugin_enabled(&target.settings) == Some(true) {
        summary += PLUGIN_IS_ON;
    }
    let project = args.dir().map(|dir| wiring::project_root(&dir)).unwrap_or_default();
    let mut still_wired = Vec::new();
    for other in ALL.into_iter().filter(|_| is_last) {
        for file in &wiring::own_wired_files(other, &project) {
            let is_users = other.user_file().is_ok_and(|users| users == *file);
            let flags = format!("{}{}", other.flag(), if is_users { "" } else { " --project" });
            summary +=
                &format!("It is still wired into {}, in {}: `oops uninstall{flags}`.\n", other.title(), shown(file));
            still_wired.push(other.name());
        }
    }
    still_wired.dedup();
    if is_last {
        summary += "`oops uninstall --purge` unwires every agent, and removes every snapshot.\n";
    }
    let record = json!({"type": "uninstall", "agent": host.name(), "changed": changed, "still_wired": still_wired});
    target.report(args, record, &summary)
}

fn projects() -> Vec<Status> {
    let listed = sibling::feed(
        sibling::command("oops-list").args(["--projects", "--json"]).stderr(std::process::Stdio::null()),
        b"",
    );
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
    write!(io::stderr(), "{}Go ahead? [y/N] ", term::wrap(&format!("This {deed}."), "", 79))?;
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
    for host in ALL {
        for root in &roots {
            let setup = wiring::read(host, root);
            has_plugin |= setup.has_plugin();
            // A file that cannot be read stops it here, while the snapshots are still there.
            for path in host.settings_files(root).into_iter().filter(|path| mentions_us(path)) {
                if unwire(&Target::at(path.clone(), host, false)?, host)? {
                    summary += &format!("oops is out of {}.\n", shown(&path));
                    unwired.push(Name::from(path.as_path()));
                }
            }
        }
    }
    stop_watchers();
    records(sibling::command("oops-prune").args(["--purge", "--json"]), b"")?;
    let _ = sibling::feed(sibling::command("oops-run").arg("--clean").stderr(std::process::Stdio::null()), b"");
    Notes::remove_all()?;
    let _ = fs::remove_dir(&state_dir);

    summary += &format!("Every snapshot is gone from {}.\n", shown(&state_dir));
    if state_dir.join("sandboxes").exists() {
        summary += "Pending sandboxes are still there, with their work: `oops-run --status --all`.\n";
    }
    if has_plugin {
        summary += PLUGIN_IS_ON;
    }
    if args.text() {
        term::print(summary.lines().map(|line| term::wrap(line, "", 79)).collect::<String>())?;
    } else {
        jsonl::print(&json!({"type": "purge", "settings": unwired, "projects": projects.len()}))?;
    }
    Ok(Exit::Done)
}

fn mentions_us(path: &Path) -> bool {
    path.is_file() && fs::read(path).is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains("oops-hook"))
}
