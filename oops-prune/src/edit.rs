//! What the user asks for by name: `--drop`, `--pin`, `--unpin`, `--forget` and `--purge`.

use std::path::Path;

use oops_common::{Error, Result, name::Name};
use oops_store::{
    Class, Reason, Store,
    held::Held,
    key,
    log::{self, Log},
    state::Reader,
    sys,
    timeline::Timeline,
    usage,
};

use crate::{
    editor::Editor,
    mark::Marker,
    project::Cut,
    report::Line,
    retain,
    sweep::{self, Effort, Swap},
    upkeep,
};

/// Drops the turns and snapshots that some IDs belong to. A pinned one must be unpinned first.
pub fn drop(store: &Store, ids: &[String], dry_run: bool) -> Result<Vec<Line>> {
    let (mut cut, before) = (Cut::new(store)?, usage::disk_use(&store.dir));
    let index: foldhash::HashMap<&str, usize> =
        cut.log.entries.iter().enumerate().filter(|(_, e)| !e.dropped).map(|(at, e)| (&*e.id, at)).collect();
    let find = |id: &String| index.get(&**id).map_or_else(|| log::find(&cut.log.entries, id), |at| Ok(*at));
    let chosen = ids.iter().map(find).collect::<Result<foldhash::HashSet<_>>>()?;
    let timeline = Timeline::outline(&cut.log.entries);
    let mut going = retain::whole_units(&timeline, |at| chosen.contains(&at));
    // What the watcher saw of a turn goes with it.
    for at in (0..going.len()).filter(|at| cut.log.entries[*at].is_interim()) {
        going[at] |= timeline.covering(at).iter().any(|span| going[*span]);
    }
    std::mem::drop(timeline);
    if let Some((pinned, _)) = cut.log.entries.iter().zip(&going).find(|(entry, going)| entry.pinned && **going) {
        return Err(Error::new(format!(
            "{0} is pinned, so nothing was dropped; `oops-prune --unpin {0}` first",
            pinned.id
        )));
    }
    cut.kept.iter_mut().zip(going).for_each(|(kept, going)| *kept &= !going);
    let mut lines: Vec<Line> = cut.dropped().map(Line::dropped).collect();
    let (dropped, kept) = (lines.len(), cut.kept.iter().filter(|kept| **kept).count());
    let bytes = if dry_run {
        cut.weigh()?.offer.size
    } else {
        if kept == 0 {
            forget_the_present(store)?;
        }
        cut.apply(if kept == 0 { Effort::Thorough } else { Effort::Usual })?;
        usage::disk_use(&store.dir)
    };
    lines.push(Line::Pruned {
        root: Line::root(store),
        applied: !dry_run,
        dropped,
        kept,
        freed: before.saturating_sub(bytes),
        bytes,
    });
    Ok(lines)
}

/// Removes what keeps the project's present files in the store beside its snapshots: the stat cache and held copies.
fn forget_the_present(store: &Store) -> Result<()> {
    let _writing = store.lock_writing(Store::PATIENCE)?;
    let mut held = Held::open(store);
    held.release_bytes();
    held.save()?;
    Ok(store.discard_cache()?)
}

/// Removes every project's store, damaged ones too, and all else that the engine keeps in the state directory.
pub fn purge(state_dir: &Path) -> Result<()> {
    for store in Store::all(state_dir)?.into_iter().flatten() {
        upkeep::remove_whole(&store)?;
    }
    let projects = state_dir.join("projects");
    for entry in sys::if_present(fs_err::read_dir(&projects))?.into_iter().flatten() {
        // OOPS_DIR may be a directory that the user has other things in.
        let dir = entry?.path();
        if dir.extension().is_some_and(|extension| extension == "git") && dir.join("oops/tmp").is_dir() {
            fs_err::remove_dir_all(dir)?;
        }
    }
    let _ = std::fs::remove_dir(projects);
    for name in ["removing", "absorbed"] {
        sys::if_present(fs_err::remove_dir_all(state_dir.join(name)))?;
    }
    for name in ["usage.json", "prune.lock", "moving.lock"] {
        sys::if_present(fs_err::remove_file(state_dir.join(name)))?;
    }
    Ok(())
}

/// Pins or unpins the turn or snapshot that an ID belongs to.
pub fn pin(store: &Store, id: &str, pinned: bool, dry_run: bool) -> Result<Vec<Line>> {
    let log = Log::read(store)?.sound()?;
    let (chosen, mut entries) = (log::find(&log.entries, id)?, log.entries.clone());
    for (entry, _) in entries
        .iter_mut()
        .zip(retain::whole_units(&Timeline::outline(&log.entries), |at| at == chosen))
        .filter(|(_, is)| *is)
    {
        entry.pinned = pinned;
    }
    if !dry_run {
        Swap::new(store, log, &entries, false)?.commit(store)?;
    }
    Ok(vec![Line::Pinned { id: entries[chosen].id.clone(), pinned }])
}

/// Takes a path out of every snapshot, and its bytes out of the store. Also gives what the user should know.
pub fn forget(store: &Store, path: &Name, dry_run: bool) -> Result<(Vec<Line>, Vec<String>)> {
    if key::split(path).is_none() {
        return Err(Error::usage(
            "--forget takes a path in the project; to drop every snapshot: oops-list --all | oops-prune --drop",
        ));
    }
    let (objects, mut blobs, mut snapshots, mut in_git) = (store.objects(), Vec::new(), 0, false);
    let reader = Reader::new(&objects);
    let mut entries = Vec::new();
    // A hook that runs meanwhile can make a pack live again, and then another round is needed.
    for _ in 0..3 {
        let (log, mut editor) = (Log::read(store)?.sound()?, Editor::new(&reader));
        entries.clone_from(&log.entries);
        for entry in &mut entries {
            let top = reader.top(entry.state())?;
            let node = reader.lookup(&top, path)?;
            if node.is_saved() {
                in_git |= reader.lookup(&top, b".git")?.is(Class::Git);
                snapshots += usize::from(!entry.dropped);
                blobs.extend(node.blob());
                editor.leave_out(entry, (!dry_run).then(|| path.clone()).into_iter(), Reason::Forgotten)?;
            }
        }
        if dry_run {
            break;
        }
        editor.batch.finish().map_err(|error| store.cannot_write(&error))?;
        forget_the_present(store)?;
        if !sweep::sweep(store, Swap::new(store, log, &entries, false)?, &entries, Effort::Thorough)? {
            break;
        }
    }

    let mut marker = Marker::new(&objects);
    marker.add(entries.iter().filter(|_| !dry_run))?;
    let remarks = [
        (snapshots == 0, format!("No snapshot has {path}.")),
        (
            blobs.iter().any(|id| marker.is_live(id)),
            format!("Another path has the same content as {path}, so those bytes are still in the store."),
        ),
        (in_git, "If it was ever staged or committed, the saved copies of .git have it too: --forget .git".into()),
        (
            key::to_path(path, &store.root).symlink_metadata().is_ok(),
            format!("{path} is still there, and will be saved again unless .oopsignore has it."),
        ),
    ];
    let remarks = remarks.into_iter().filter_map(|(applies, remark)| applies.then_some(remark)).collect();
    Ok((vec![Line::Forgotten { path: path.clone(), snapshots }], remarks))
}
