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
    let log = if request.locked { hold::revised_log(store, |_| true)?.log } else { log_for_a_reader(store)? };
    let entries = log.entries;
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

/// The end of the log, for a caller without the write lock. The lock is taken only to enter what a call that never
/// returned has done to a held file, and is hardly waited for: a hook that has it is entering just that.
fn log_for_a_reader(store: &Store) -> Result<Log> {
    if !Held::open(store).changed().is_empty()
        && let Ok(_writing) = store.lock_writing(Duration::from_millis(200))
    {
        return Ok(hold::revised_log(store, |_| true)?.log);
    }
    Log::recent(store, |_| true)
}
