//! `--drop`: removing the turns and snapshots that the user names.

use std::{
    collections::BTreeMap,
    io::{self, IsTerminal},
    path::{Path, PathBuf},
};

use foldhash::{HashMap, HashSet};
use oops_common::{Error, Result, cli::Args, jsonl, record::Record};
use oops_store::{
    Store,
    log::{self, Entry},
    root,
    timeline::Timeline,
    usage,
};

use crate::{cli::Options, estimate::Estimate, held, plan::PrunePlan, reclaim::Effort, report::Line, retain};

/// The IDs to drop, by the root of their project: the operands, or else those of the records on standard input.
pub fn ids_by_project(args: &Args, state_dir: &Path) -> Result<BTreeMap<PathBuf, Vec<String>>> {
    let here = || root::for_user(state_dir, &args.dir()?);
    let mut ids = BTreeMap::new();
    if !args.operands.is_empty() {
        ids.insert(here()?, args.operands.iter().map(|id| id.to_string_lossy().into_owned()).collect());
        return Ok(ids);
    }
    if io::stdin().is_terminal() {
        return Err(Error::usage("which snapshot? Give its ID; `oops list` shows them"));
    }
    for record in jsonl::read_stdin("records from oops-list")? {
        let Record::Snapshot(snapshot) = record else { continue };
        let root = if snapshot.root.is_empty() { here()? } else { snapshot.root().to_path() };
        ids.entry(root).or_default().push(snapshot.id);
    }
    Ok(ids)
}

/// Drops the turns and snapshots that some IDs belong to. A pinned one must be unpinned first.
pub fn run(store: &Store, ids: &[String], options: &Options) -> Result<Vec<Line>> {
    let mut plan = PrunePlan::new(store)?;
    let before = usage::disk_use(&store.dir);
    let going = going_with(&plan.log.entries, ids)?;
    for (entry, is_going) in plan.log.entries.iter().zip(&going) {
        if entry.pinned && *is_going {
            let id = &entry.id;
            return Err(Error::new(format!("{id} is pinned, so nothing was dropped; `oops-prune --unpin {id}` first")));
        }
    }
    plan.drop_snapshots(&going);

    let mut lines: Vec<Line> = plan.dropped().map(Line::dropped).collect();
    let kept = plan.kept_count();
    let bytes = if options.dry_run {
        Estimate::of(&plan)?.offer.size
    } else {
        if kept == 0 {
            held::release_with_cache(store)?;
        }
        plan.apply(if kept == 0 { Effort::Thorough } else { Effort::Usual })?;
        usage::disk_use(&store.dir)
    };
    lines.push(Line::Pruned {
        root: Line::root(store),
        applied: !options.dry_run,
        dropped: lines.len(),
        kept,
        freed: before.saturating_sub(bytes),
        bytes,
    });
    Ok(lines)
}

/// For each snapshot, whether it goes when those with these IDs do.
fn going_with(entries: &[Entry], ids: &[String]) -> Result<Vec<bool>> {
    // A pipe may bring thousands of whole IDs, and `log::find` reads the log for each.
    let positions: HashMap<&str, usize> =
        entries.iter().enumerate().filter(|(_, entry)| !entry.dropped).map(|(at, entry)| (&*entry.id, at)).collect();
    let mut chosen = HashSet::default();
    for id in ids {
        let at = match positions.get(id.as_str()) {
            Some(at) => *at,
            None => log::find(entries, id)?,
        };
        chosen.insert(at);
    }
    let timeline = Timeline::outline(entries);
    let mut going = retain::whole_units(&timeline, |at| chosen.contains(&at));
    // The snapshots that the watcher took during a turn go with that turn.
    for at in (0..going.len()).filter(|at| entries[*at].is_interim()) {
        going[at] |= timeline.covering(at).iter().any(|span| going[*span]);
    }
    Ok(going)
}
