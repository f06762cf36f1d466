//! `oops-watch`: knows which directories have changed, so that a scan need not look at the others, and has `oops-snap`
//! save between events. It reads no file of the project.
//!
//! A thread of `linux/` or `elsewhere.rs` listens to the kernel. It wakes the loop in `watcher.rs`, which asks
//! `schedule.rs` when to save. `turn.rs` makes a turn of a command's run.

mod child;
#[cfg(not(target_os = "linux"))]
mod elsewhere;
#[cfg(target_os = "linux")]
mod linux;
mod save;
mod schedule;
mod status;
mod turn;
mod watcher;

use std::{
    path::Path,
    process::ExitCode,
    time::{Duration, Instant},
};

#[cfg(not(target_os = "linux"))]
use elsewhere as kernel;
#[cfg(target_os = "linux")]
use linux as kernel;
use oops_common::{
    Error, Exit, Result,
    cli::{Args, Tool, flag},
    home, jsonl,
    name::Name,
    record::{Record, Snapshot},
    term,
};
use oops_store::{
    Store,
    git::Repository,
    root,
    settings::Config,
    watch::{self, Setting, Trouble},
};
use watcher::{Wake, Watcher};

/// The command's interface.
pub const TOOL: Tool = Tool {
    name: "oops-watch",
    about: "save whenever files change, with or without an agent's hooks",
    usage: &["[-q]", "-- COMMAND [ARG]...", "--status | --stop [--all-projects] | --auto"],
    flags: &[
        flag(&["-q", "--quiet"], "", "do not print the snapshots"),
        flag(&["--status"], "", "say whether the project has a watcher"),
        flag(&["--stop"], "", "end the project's watcher"),
        flag(&["--all-projects"], "", "with --stop, end every project's"),
        flag(&["--auto"], "", "do as oops.watch says; this is what a hook starts"),
    ],
    notes: "With COMMAND, its run is one turn, which `oops undo` takes back. Without, it
saves until you press Ctrl-C. To get a lost file back:
  oops-list -- PATH | oops-restore
See oops-watch(1).",
};

/// A watcher that a hook has started ends after so long with no snapshot. One that saves lasts over a night.
const LONGEST_IDLE: Duration = Duration::from_hours(1);
const LONGEST_IDLE_IF_SAVING: Duration = Duration::from_hours(24);

/// Runs the command.
pub fn main() -> ExitCode {
    let run = |args: &Args| if args.rest.is_empty() { run(args).map(ExitCode::from) } else { turn::run(args) };
    TOOL.run(run).unwrap_or_else(|error| TOOL.report(&error).into())
}

fn run(args: &Args) -> Result<Exit> {
    args.at_most(0, "a command goes after --, as in `oops watch -- aider`")?;
    let mode = args.one_of(&["--status", "--stop", "--auto"])?;
    let state_dir = home::state_dir()?;
    if args.has("--all-projects") {
        if mode != Some("--stop") {
            return Err(Error::usage("--all-projects goes with --stop"));
        }
        return status::stop(args, Store::all(&state_dir)?.into_iter().flatten());
    }
    let dir = args.dir()?;
    match mode {
        Some("--status") => status::show(args, &Store::locate(&state_dir, &root::for_user(&state_dir, &dir)?)),
        Some("--stop") => status::stop(args, Store::open(&state_dir, &root::for_user(&state_dir, &dir)?)?),
        // The hook has found the root, and has made the store.
        Some(_) => Store::open(&state_dir, &dir)?.map_or(Ok(Exit::Done), |store| in_the_background(&store)),
        None => in_the_foreground(args, &store_for(&dir)?),
    }
}

/// The store of the project that the user is in.
fn store_for(dir: &Path) -> Result<Store> {
    let state_dir = home::state_dir()?;
    let root = root::for_user(&state_dir, dir)?;
    if root::is_off_limits(&root) {
        return Err(Error::new(format!("{} is never scanned; go into a project", Name::from(root.as_path()))));
    }
    Store::create(&state_dir, &root)
}

/// `oops.watch` as it is now. Where hooks are switched off, so is their watcher.
fn setting(store: &Store) -> Setting {
    let config = Config::of(store, Repository::at(&store.root).as_ref());
    if config.settings().enabled { config.watch() } else { Setting::Never }
}

fn in_the_background(store: &Store) -> Result<Exit> {
    let note = |error: &Error| drop(Trouble::Failed.note(store, error.message.clone()));
    let Some(mut watcher) = Watcher::start(store, false).inspect_err(note)? else { return Ok(Exit::Done) };
    Trouble::Failed.clear(store);
    let mut setting = setting(store);
    let mut last_save = Instant::now();
    while setting != Setting::Never {
        let wake = watcher.wait();
        if wake == Wake::Dismissed || wake == Wake::Upgraded {
            break;
        }
        if wake == Wake::Due {
            setting = self::setting(store);
        }
        if wake == Wake::Due && setting == Setting::Always {
            match save::between_events(store) {
                Ok(_) => Trouble::Failed.clear(store),
                Err(error) => note(&error),
            }
            last_save = Instant::now();
        }
        let longest = if setting == Setting::Always { LONGEST_IDLE_IF_SAVING } else { LONGEST_IDLE };
        if watcher.unasked_for().min(last_save.elapsed()) > longest {
            break;
        }
    }
    Ok(Exit::Done)
}

fn in_the_foreground(args: &Args, store: &Store) -> Result<Exit> {
    let root = Name::from(store.root.as_path());
    let Some(mut watcher) = Watcher::start(store, true)? else {
        let pid = watch::running(store).map(|card| format!(", by process {}", card.pid)).unwrap_or_default();
        return Err(Error::new(format!("{root} is being watched already{pid}; `oops watch --stop` ends that")));
    };
    save::everything(store)?;
    let first = save::between_events(store)?;
    if !args.has("-q") {
        term::say(format!("oops is watching {root}, and saves it two seconds after each change. Ctrl-C ends this."));
    }
    show(args, first)?;
    loop {
        let why = match watcher.wait() {
            Wake::Due => {
                match save::between_events(store) {
                    Ok(snapshot) => show(args, snapshot)?,
                    Err(error) => TOOL.warn(&error),
                }
                continue;
            }
            Wake::Dismissed => "it was told to stop, or the snapshots have been removed or moved",
            Wake::Upgraded => "oops has been upgraded or removed",
            Wake::Tick | Wake::CommandEnded => continue,
        };
        return Err(Error::new(format!("{root} is no longer watched: {why}")));
    }
}

fn show(args: &Args, snapshot: Option<Snapshot>) -> Result<()> {
    match snapshot {
        _ if args.has("-q") => Ok(()),
        Some(snapshot) if args.text() => {
            term::print(format!("{}  saved as {}\n", term::clock(snapshot.time, jiff::Timestamp::now()), snapshot.id))
        }
        Some(snapshot) => jsonl::print(&Record::Snapshot(Box::new(snapshot))),
        None => Ok(()),
    }
}
