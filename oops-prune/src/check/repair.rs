//! `--repair`: getting back the objects that can be had, and taking only the rest out of the snapshots.

use std::{io, path::PathBuf, sync::Arc};

use foldhash::HashSet;
use oops_common::{Context, Result, record::Request};
use oops_store::{
    Id, Reason, Store,
    log::Log,
    objects::{Batch, Objects, Place, Series},
    root, run_snap,
    settings::Settings,
    state::Reader,
    sys,
};

use super::{
    losses::{self, Loss, Walker},
    salvage::salvage,
    survey::Survey,
};
use crate::{
    editor::Editor,
    log_swap::LogSwap,
    mark::Inventory,
    reclaim::{Effort, files, reclaim},
    report::Line,
};

/// Replaces the damaged files by what can be read of them, and saves again what the project still has.
pub fn recover_objects(store: &Store, objects: &Objects, survey: &Survey) -> Result<()> {
    let locks = store.lock_removing(Store::PATIENCE)?;
    store.discard_cache()?;
    replace_damaged(store, objects, survey)?;
    drop(locks);
    if store.root.is_dir() && !root::is_off_limits(&store.root) && Settings::of(store).enabled {
        run_snap::peek(store, Request::default())?;
    }
    Ok(())
}

/// Copies all that can be read out of damaged packs, and only then removes them. The caller excludes everyone else.
fn replace_damaged(store: &Store, objects: &Objects, survey: &Survey) -> Result<()> {
    // A file that cannot be read may be sound, with a permission or a loose cable at fault.
    for path in survey.damaged_files().flat_map(|path| [path.with_extension("idx"), path]) {
        let read = fs_err::File::open(path).and_then(|mut file| io::copy(&mut file, &mut io::sink()));
        sys::if_present(read)
            .context(|| "nothing was repaired; make this file readable, or remove it if it is lost")?;
    }
    for path in &survey.bad_loose {
        files::remove(path)?;
    }
    let others = objects.without(&survey.bad_packs);
    let batch = Batch::new(&others);
    let mut damaged_packs: Vec<PathBuf> = survey.bad_packs.iter().map(|pack| pack.path().to_owned()).collect();
    damaged_packs.extend_from_slice(&survey.lost_packs);
    for path in damaged_packs.iter().chain(&survey.bare_packs) {
        if Series::is_at(path) {
            Series::salvage(&others, path)?;
        } else {
            salvage(path, &batch)?;
        }
    }
    // Past a damaged entry, only the index tells where the next one starts.
    for pack in survey.bad_packs.iter().filter(|pack| !Series::is_at(pack.path())) {
        for (at, (id, _)) in pack.entries().into_iter().enumerate() {
            objects.transfer(id, &Place::Packed(Arc::clone(pack), at as u32), &batch)?;
        }
    }
    batch.finish().map_err(|error| store.cannot_write(&error))?;
    let open = objects.list_packs();
    for path in &damaged_packs {
        // The sound copy of a pack can have taken its very name.
        let is_mended = open.iter().any(|pack| pack.path() == path && pack.is_intact());
        if !is_mended {
            files::remove(path)?;
        }
    }
    Ok(())
}

/// What came of [`mend_log`].
pub struct Mended {
    /// What is lost for good.
    pub losses: Vec<Line>,
    /// How many snapshots are left.
    pub snapshots: usize,
}

/// Takes the paths whose objects are missing out of the snapshots, and the damaged lines out of the log. No damaged object
/// may be left in the store: here each one that is there counts as sound.
pub fn mend_log(store: &Store) -> Result<Mended> {
    let log = Log::read(store)?;
    let objects = store.objects();
    let reader = Reader::new(&objects);
    let present: HashSet<Id> = Inventory::take(&objects)?.sizes().into_keys().collect();
    let losses = Walker::new(&reader, &present).losses_in_log(&log);
    let lines = losses::describe(&log, &losses);

    let mut editor = Editor::new(&reader);
    let mut entries = Vec::new();
    for (entry, loss) in log.entries.iter().zip(losses) {
        let Loss::Paths(paths) = loss else { continue };
        let mut entry = entry.clone();
        editor.leave_out(&mut entry, paths, Reason::Damaged)?;
        // This writes a new commit if the old one is lost.
        entry.set_state(entry.state(), Some(&entry.clone()), &editor.batch)?;
        entries.push(entry);
    }
    editor.batch.finish().map_err(|error| store.cannot_write(&error))?;
    reclaim(store, LogSwap::for_repair(store, log, &entries)?, &entries, Effort::Usual)?;
    Ok(Mended { losses: lines, snapshots: entries.iter().filter(|entry| !entry.dropped).count() })
}
