//! `oops-prune`: retention, compaction and checking. This is the only code that removes snapshots.

mod cap;
mod check;
mod compact;
mod delta;
mod edit;
mod editor;
mod large;
mod mark;
mod project;
mod report;
mod retain;
mod salvage;
mod squeeze;
mod sweep;
mod upkeep;

use std::{
    collections::BTreeMap,
    io::{self, IsTerminal},
    path::{Path, PathBuf},
    process::ExitCode,
    time::Duration,
};

use jiff::Timestamp;
use oops_common::{
    Error, Exit, Result,
    cli::{Args, Tool, flag},
    home, jsonl,
    record::Record,
    term,
};
use oops_store::{
    Lock, REPAIR, Store, root,
    settings::{self, Settings},
    usage::Usage,
};
use report::Line;
use upkeep::{Outcome, Wishes};

/// The command's interface.
pub const TOOL: Tool = Tool {
    name: "oops-prune",
    about: "remove old snapshots, give the space back, and check the store",
    usage: &[
        "[--all-projects] [--keep-last N] [--keep-within SPAN] [--max-size SIZE] [-n] [-q]",
        "--drop [ID...] | --pin ID | --unpin ID | --forget PATH",
        "--check [--repair] [--all-projects]",
        "--purge",
    ],
    flags: &[
        flag(&["--all-projects"], "", "work on every project"),
        flag(&["--keep-last"], "N", "keep the last N listed snapshots (30)"),
        flag(&["--keep-within"], "SPAN", "and all that is younger than SPAN (7d)"),
        flag(&["--max-size"], "SIZE", "but no more than fits in SIZE (5g)"),
        flag(&["-n", "--dry-run"], "", "say what would go, and change nothing"),
        flag(&["-q", "--quiet"], "", "print nothing unless something is wrong"),
        flag(&["--drop"], "", "remove the turns with these IDs, or those on stdin"),
        flag(&["--pin"], "ID", "never prune this snapshot or its turn"),
        flag(&["--unpin"], "ID", "take a pin away"),
        flag(&["--forget"], "PATH", "take a file out of every snapshot, bytes and all"),
        flag(&["--check"], "", "hash all that is stored, and walk every snapshot"),
        flag(&["--repair"], "", "with --check, drop what is damaged, and name it"),
        flag(&["--purge"], "", "remove every project's store, pins and all, unasked"),
        flag(&["--auto"], "", "prune every project if that is due, as the hook does"),
    ],
    notes: "Nobody has to run this: the hook starts it when it is due. See oops-prune(1).",
};

/// Runs the command.
pub fn main() -> ExitCode {
    TOOL.main(run)
}

fn run(args: &Args) -> Result<Exit> {
    let mode = args.one_of(&["--drop", "--pin", "--unpin", "--forget", "--check", "--auto", "--purge"])?;
    if mode == Some("--purge") && args.has("--dry-run") {
        return Err(Error::usage("--purge has no dry run; `oops-list --projects` shows what it would remove"));
    }
    if mode != Some("--drop") {
        args.at_most(0, "to remove one snapshot, use --drop ID")?;
    }
    if !args.rest.is_empty() || args.has("--repair") && (mode != Some("--check") || args.has("--dry-run")) {
        return Err(Error::usage(if args.rest.is_empty() {
            "--repair goes with --check, and has no dry run"
        } else {
            "to remove a path, use --forget PATH"
        }));
    }
    if !matches!(mode, None | Some("--check" | "--auto")) && args.has("--all-projects") {
        return Err(Error::usage("--all-projects goes only with pruning and --check"));
    }
    let wishes = Wishes {
        keep_last: args.parsed("--keep-last", "a number", |text| text.parse().ok())?,
        keep_within: args.parsed("--keep-within", "a length of time such as 7d or 12h", settings::parse_span)?,
        max_size: args.parsed("--max-size", "a size such as 500m or 5g", settings::parse_size)?,
        dry_run: args.has("--dry-run"),
        headroom: mode == Some("--auto"),
    };
    let state_dir = home::state_dir()?;
    // Records are read before any lock is taken, since the tool that prints them may need one.
    let to_drop = (mode == Some("--drop")).then(|| to_drop(args, &state_dir)).transpose()?;
    // Opening checks who owns the directory. A lock file that `sudo` left there would stop every later prune.
    Store::open(&state_dir, &state_dir)?;
    let patience = if wishes.headroom { Duration::from_secs(1) } else { Duration::from_secs(3600) };
    let alone = state_dir.is_dir().then(|| Lock::take(&state_dir.join("prune.lock"), false, patience)).transpose()?;
    let outcome = match mode {
        _ if matches!(alone, Some(None)) && wishes.headroom => return Ok(Exit::Done),
        _ if matches!(alone, Some(None)) => {
            return Err(Error::new("another oops-prune has been running for an hour; look into it"));
        }
        Some("--purge") => return edit::purge(&state_dir).map(|()| Exit::Done),
        Some("--auto") => auto(&state_dir, &wishes)?,
        Some("--drop") => {
            let drop =
                |(root, ids): (PathBuf, Vec<String>)| edit::drop(&open(&state_dir, &root)?, &ids, wishes.dry_run);
            Outcome {
                lines: to_drop.into_iter().flatten().map(drop).collect::<Result<Vec<_>>>()?.concat(),
                ..Outcome::default()
            }
        }
        Some("--check") => check(stores(args, &state_dir)?, args.has("--repair")),
        Some(flag) => edit(args, flag, &state_dir, wishes.dry_run)?,
        None => prune(&state_dir, stores(args, &state_dir)?, &wishes, args.has("--all-projects")),
    };
    drop(alone);

    if args.has("--quiet") {
        outcome.lines.iter().filter(|line| matches!(line, Line::Damage { .. })).for_each(|line| term::say(line.text()));
    } else if outcome.lines.is_empty() && outcome.errors.is_empty() && args.text() {
        term::say("There is nothing to prune.");
    } else {
        term::print(report::render(&outcome.lines, args.text()))?;
    }
    outcome.warnings.iter().for_each(term::say);
    outcome.errors.iter().for_each(|error| TOOL.warn(error));
    let did_some = mode.is_none() && !outcome.lines.is_empty();
    Ok(if outcome.errors.is_empty() {
        Exit::Done
    } else if did_some {
        Exit::Partial
    } else {
        Exit::Failed
    })
}

fn open(state_dir: &Path, root: &Path) -> Result<Store> {
    Store::open(state_dir, root)?.ok_or_else(|| Error::new(root::explain_empty(state_dir, root)))
}

fn stores(args: &Args, state_dir: &Path) -> Result<Vec<Result<Store>>> {
    match args.has("--all-projects") {
        true => Store::all(state_dir),
        false => Ok(Store::open(state_dir, &root::for_user(state_dir, &args.dir()?)?)?.into_iter().map(Ok).collect()),
    }
}

/// The IDs to drop in each project.
fn to_drop(args: &Args, state_dir: &Path) -> Result<BTreeMap<PathBuf, Vec<String>>> {
    let here = || root::for_user(state_dir, &args.dir()?);
    if !args.operands.is_empty() {
        return Ok([(here()?, args.operands.iter().map(|id| id.to_string_lossy().into_owned()).collect())].into());
    } else if io::stdin().is_terminal() {
        return Err(Error::usage("which snapshot? Give its ID; `oops list` shows them"));
    }
    let mut ids = BTreeMap::<_, Vec<_>>::new();
    for record in jsonl::read_stdin("records from oops-list")? {
        if let Record::Snapshot(snapshot) = record {
            ids.entry(if snapshot.root.is_empty() { here()? } else { snapshot.root().to_path() })
                .or_default()
                .push(snapshot.id);
        }
    }
    Ok(ids)
}

fn edit(args: &Args, flag: &str, state_dir: &Path, dry_run: bool) -> Result<Outcome> {
    let dir = args.dir()?;
    let (store, mut outcome) = (open(state_dir, &root::for_user(state_dir, &dir)?)?, Outcome::default());
    for value in args.values(flag) {
        let (lines, remarks) = match flag {
            "--forget" => edit::forget(&store, &root::key_of(value, &dir, &store.root), dry_run)?,
            _ => (edit::pin(&store, &value.to_string_lossy(), flag == "--pin", dry_run)?, Vec::new()),
        };
        outcome.lines.extend(lines);
        outcome.warnings.extend(remarks);
    }
    Ok(outcome)
}

fn check(stores: Vec<Result<Store>>, repair: bool) -> Outcome {
    let mut outcome = Outcome::default();
    for store in stores {
        match store.and_then(|store| Ok((check::check(&store, repair)?, store))) {
            Ok(((lines, sound), store)) => {
                outcome.lines.extend(lines);
                outcome.errors.extend(
                    (!sound).then(|| {
                        Error::new(format!("the store of {} is damaged; {REPAIR} there", store.root.display()))
                    }),
                );
            }
            Err(error) => outcome.errors.push(error),
        }
    }
    outcome
}

/// Prunes, and corrects the estimate that tells the hook when to.
fn prune(state_dir: &Path, stores: Vec<Result<Store>>, wishes: &Wishes, all: bool) -> Outcome {
    let before = (!wishes.dry_run && !stores.is_empty()).then(|| Usage::update(state_dir, |_| {}).ok()).flatten();
    let outcome = upkeep::prune(stores, wishes, Timestamp::now());
    if let Some(before) = before {
        let _ = std::fs::remove_dir_all(state_dir.join("removing"));
        let _ = Usage::update(state_dir, |usage| match all {
            true => {
                *usage = Usage {
                    measured: outcome.bytes,
                    added: usage.added.saturating_sub(before.added),
                    pruned: Timestamp::now(),
                }
            }
            false => usage.measured = usage.measured.saturating_sub(outcome.freed),
        });
    }
    outcome
}

/// Prunes every project, and again if hooks have written enough meanwhile to make that due: they found the lock taken.
fn auto(state_dir: &Path, wishes: &Wishes) -> Result<Outcome> {
    let mut outcome = Outcome::default();
    for _ in 0..5 {
        let stores = Store::all(state_dir)?;
        let caps = stores.iter().flatten().map(|store| Settings::of(store).max_store);
        let Some(cap) = caps.min() else { break };
        if !Usage::update(state_dir, |_| {})?.is_due(cap, Timestamp::now()) {
            break;
        }
        outcome = prune(state_dir, stores, wishes, true);
    }
    Ok(outcome)
}
