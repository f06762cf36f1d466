//! `--forget`: taking a path out of every snapshot, and its bytes out of the store.

use oops_common::{Error, Result, cli::Args, name::Name};
use oops_store::{Class, Id, Reason, Store, key, log::Log, root, state::Reader};

use crate::{
    cli::Options,
    editor::Editor,
    held,
    log_swap::LogSwap,
    mark::Marker,
    reclaim::{Effort, Reclaimed, reclaim},
    report::{Line, Outcome},
};

/// A hook that runs meanwhile can make a pack live again, and then another round is needed.
const ROUNDS: usize = 3;

/// What the snapshots had of a path.
#[derive(Debug, Default)]
struct Traces {
    /// How many snapshots had it.
    snapshots: usize,
    /// Its contents, where it was a file.
    blobs: Vec<Id>,
    /// One of those snapshots has saved the project's `.git` too.
    is_beside_git: bool,
}

pub fn run(store: &Store, args: &Args, options: &Options) -> Result<Outcome> {
    let dir = args.dir()?;
    let mut outcome = Outcome::default();
    for given in args.values("--forget") {
        forget(store, &root::key_of(given, &dir, &store.root), options, &mut outcome)?;
    }
    Ok(outcome)
}

/// Forgets one path, and adds to `outcome` where its bytes may live on.
fn forget(store: &Store, path: &Name, options: &Options, outcome: &mut Outcome) -> Result<()> {
    if key::split(path).is_none() {
        return Err(Error::usage(
            "--forget takes a path in the project; to drop every snapshot: oops-list --all | oops-prune --drop",
        ));
    }
    let objects = store.objects();
    let reader = Reader::new(&objects);
    let mut traces = Traces::default();
    let mut entries = Vec::new();
    for _ in 0..ROUNDS {
        let log = Log::read(store)?.sound()?;
        let mut editor = Editor::new(&reader);
        entries.clone_from(&log.entries);
        for entry in &mut entries {
            let top = reader.top(entry.state())?;
            let node = reader.lookup(&top, path)?;
            if !node.is_saved() {
                continue;
            }
            traces.is_beside_git |= reader.lookup(&top, b".git")?.is(Class::Git);
            traces.snapshots += usize::from(!entry.dropped);
            traces.blobs.extend(node.blob());
            if !options.dry_run {
                editor.leave_out(entry, [path.clone()], Reason::Forgotten)?;
            }
        }
        if options.dry_run {
            break;
        }
        editor.batch.finish().map_err(|error| store.cannot_write(&error))?;
        held::release_with_cache(store)?;
        if reclaim(store, LogSwap::new(store, log, &entries)?, &entries, Effort::Thorough)? == Reclaimed::All {
            break;
        }
    }

    let mut marker = Marker::new(&objects);
    if !options.dry_run {
        marker.add(&entries)?;
    }
    outcome.lines.push(Line::Forgotten { path: path.clone(), snapshots: traces.snapshots });
    outcome.warnings.extend(warnings(store, path, &traces, &marker));
    Ok(())
}

fn warnings(store: &Store, path: &Name, traces: &Traces, marker: &Marker) -> Vec<String> {
    let mut warnings = Vec::new();
    if traces.snapshots == 0 {
        warnings.push(format!("No snapshot has {path}."));
    }
    if traces.blobs.iter().any(|id| marker.is_live(id)) {
        warnings.push(format!("Another path has the same content as {path}, so those bytes are still in the store."));
    }
    if traces.is_beside_git {
        warnings.push("If it was ever staged or committed, the saved copies of .git have it too: --forget .git".into());
    }
    if key::to_path(path, &store.root).symlink_metadata().is_ok() {
        warnings.push(format!("{path} is still there, and will be saved again unless .oopsignore has it."));
    }
    warnings
}
