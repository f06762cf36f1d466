//! Describing the present without recording it.

use std::time::Duration;

use oops_common::{
    Result,
    record::{CallRequest, Present, Record},
    term::Progress,
};
use oops_store::{Store, held::Held, key, log::Log, objects::Batch, timeline, watch};

use super::occasion::is_lull;
use crate::{
    answer::Answer,
    hold, keys,
    project::Project,
    scan::{self, Occasion, Options, Pace, Reliance},
    session,
};

/// Scans the project into the store, and answers with the trees. The log gets no new line.
pub fn peek(project: &Project, store: &Store, call: &CallRequest) -> Result<Answer> {
    let request = &call.request;
    let _reading = if request.locked { None } else { store.lock_reading() };
    if request.locked {
        hold::enter_changes(store, |_| true)?;
    } else {
        enter_changes_if_free(store)?;
    }
    let entries = Log::recent(store, |_| true)?.entries;
    let named_by_open_spans = session::keys_to_save(&entries, &timeline::spans(&entries), entries.len());
    let options = Options {
        named: [named_by_open_spans, keys::named(&request.paths, &project.root)].concat(),
        doomed: request.doomed.iter().map(|path| key::of(&path.to_path(), &project.root)).collect(),
        rehash: request.rehash,
        ..Options::new(&project.config, &project.settings)
    };
    let objects = store.objects();
    let batch = Batch::new(&objects);
    let occasion = Occasion {
        pace: Pace::Quick,
        is_after_a_lull: is_lull(&entries),
        only_looks: !request.locked,
        reliance: match project.config.watch() {
            watch::Setting::Never => Reliance::Ignore,
            _ if call.glance => Reliance::Trust,
            _ => Reliance::Check,
        },
        ..Occasion::default()
    };
    let progress = Progress::start("Looking at the files");
    let mut scan = scan::scan_for(store, &objects, &batch, &options, &occasion, &progress)?;
    batch.finish().map_err(|error| store.cannot_write(&error))?;
    scan.remember(store);
    if batch.written() > 0 {
        project.count_usage(&batch);
    }
    let present = Present {
        root: project.root.as_path().into(),
        tree: scan.state.tree.to_string(),
        side: scan.state.side.to_string(),
        head: project.head(),
    };
    Ok(Record::Present(present).into())
}

/// Enters what a call that never returned has done to a held file, for a caller without the write lock. That is hardly
/// waited for: a hook that has it is entering just the same.
fn enter_changes_if_free(store: &Store) -> Result<()> {
    if !Held::open(store).changed().is_empty()
        && let Ok(_writing) = store.lock_writing(Duration::from_millis(200))
    {
        hold::enter_changes(store, |_| true)?;
    }
    Ok(())
}
