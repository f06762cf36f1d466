//! `--pin` and `--unpin`: keeping a turn or a snapshot from every prune.

use oops_common::{Result, cli::Args};
use oops_store::{
    Store,
    log::{self, Log},
    timeline::Timeline,
};

use crate::{
    log_swap::LogSwap,
    report::{Line, Outcome},
    retain,
};

/// Pins or unpins the turn or snapshot that each ID belongs to.
pub fn run(store: &Store, args: &Args) -> Result<Outcome> {
    let pinned = args.has("--pin");
    let mut outcome = Outcome::default();
    for id in args.values(if pinned { "--pin" } else { "--unpin" }) {
        let log = Log::read(store)?.sound()?;
        let chosen = log::find(&log.entries, &id.to_string_lossy())?;
        let unit = retain::whole_units(&Timeline::outline(&log.entries), |at| at == chosen);
        let mut entries = log.entries.clone();
        for (entry, is_in_unit) in entries.iter_mut().zip(unit) {
            if is_in_unit {
                entry.pinned = pinned;
            }
        }
        if !args.has("--dry-run") {
            LogSwap::new(store, log, &entries)?.commit(store)?;
        }
        outcome.lines.push(Line::Pinned { id: entries[chosen].id.clone(), pinned });
    }
    Ok(outcome)
}
