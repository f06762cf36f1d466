//! The first of a catch-up's two scans. It has no deadline, and holds no lock that a hook needs.

use std::collections::BTreeMap;

use oops_common::{Result, term::Progress};
use oops_store::{
    Reason, Store, database,
    log::{Entry, Log},
    objects::Batch,
    state::{Reader, State},
};

use crate::{
    project::Project,
    scan::{self, Options, Scan},
};

/// What the slow scan found.
#[derive(Debug)]
pub struct SlowScan {
    state: State,
    /// The ID of the last snapshot before it.
    after: Option<String>,
}

impl SlowScan {
    /// Stores all the project's files, and records no snapshot.
    pub fn run(project: &Project, store: &Store) -> Result<SlowScan> {
        let after = Log::tail_until(store, 0, |_| true)?.entries.pop().map(|entry| entry.id);
        let objects = store.objects();
        let batch = Batch::new(&objects);
        let options = Options { unlocked: true, ..Options::new(&project.config, &project.settings) };
        let mut scan = scan::scan(store, &objects, &batch, &options, &Progress::start("Saving"))?;
        batch.finish().map_err(|error| store.cannot_write(&error))?;
        scan.remember(store);
        project.count_usage(&batch);
        Ok(SlowScan { state: scan.state, after })
    }

    /// Whether the end of a log reaches back to when the slow scan began.
    pub fn is_within(&self, entries: &[Entry]) -> bool {
        entries.iter().any(|entry| Some(&entry.id) == self.after.as_ref())
    }

    /// Gives the quick scan the copies of the files that it has left out as busy. They are a moment old, so a copy is
    /// used only if none of the `entries` since has anything newer to say.
    pub fn fill_in(&self, scan: &mut Scan, entries: &[Entry], reader: &Reader, batch: &Batch) -> Result<()> {
        let Some(last_before) = entries.iter().rposition(|entry| Some(&entry.id) == self.after.as_ref()) else {
            return Ok(());
        };
        let since = &entries[last_before + 1..];
        let found = reader.top(self.state)?;
        let now = reader.top(scan.state)?;
        let mut edits = BTreeMap::new();
        for path in &scan.deferred {
            let mut is_usable =
                reader.lookup(&found, path)?.is_saved() && reader.database_of(path, [&found, &now])?.is_none();
            for entry in since {
                let reason = reader.lookup(&*reader.top(entry.state())?, path)?.reason();
                is_usable &= matches!(reason, Some(Reason::Unstable | Reason::Deadline));
            }
            if !is_usable {
                continue;
            }
            edits.insert(path.clone(), reader.lookup(&found, path)?);
            for log in database::logs(path) {
                if reader.database_of(&log, [&found, &now])?.is_some() {
                    let node = reader.lookup(&found, &log)?;
                    edits.insert(log, node);
                }
            }
        }
        if !edits.is_empty() {
            scan.state = reader.amend(batch, scan.state, &edits)?;
            scan.left_out.retain(|(path, _)| !edits.contains_key(path));
        }
        Ok(())
    }
}
