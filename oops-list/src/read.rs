//! Answering a query from a store, with no more of the log read than the limit needs.

use oops_common::{Result, name::Name, term};
use oops_store::{
    Store,
    effect::History,
    held,
    log::{Entry, Log},
    present::Present,
    state::Reader,
    timeline::NEIGHBOURS,
};

use crate::{
    interface::TOOL,
    query::{Query, View},
    row::{self, Shown},
    select::{Selected, Selector},
};

/// About how long a line of the log is.
const BYTES_OF_A_LINE: u64 = 512;

/// The answer to a query.
#[derive(Default)]
pub struct Listing {
    /// Newest first.
    pub rows: Vec<Shown>,
    /// What to say beside them.
    pub remarks: Vec<String>,
    /// What to say if there are no rows.
    pub why_empty: Option<String>,
}

pub fn list(store: &Store, query: &Query) -> Result<Listing> {
    let _reading = store.lock_reading();
    // If this fails, so does the look at the present, which reports it.
    let _ = held::settle(store);
    let objects = store.objects();
    let reader = Reader::new(&objects);
    let walks = query.view.walks();
    let present = Present::of(store);
    // The newest row of a plain list needs a scan of the project. The older rows are worked out while that runs.
    if !walks && !query.is_filtered() && query.limit > 0 {
        present.start();
    }
    let mut bytes = (query.limit as u64).saturating_add(8 + NEIGHBOURS as u64).saturating_mul(BYTES_OF_A_LINE);
    loop {
        let log = Log::tail(store, bytes)?;
        let log = if walks { log.sound()? } else { log };
        let history = History::new(&log, &reader, |keys: &[Name]| match (present.state(keys), log.last()) {
            // What was saved can be listed even when the present cannot be looked at.
            (Err(_), Some(last)) if !walks && keys.is_empty() => Ok(last.state()),
            (state, _) => state,
        });
        compare_while_waiting(&history, &present, query.limit);
        if let Some(listing) = answer(store, &history, query, &present)? {
            return Ok(listing);
        }
        bytes = bytes.saturating_mul(4);
    }
}

/// Compares the newest snapshots for as long as the scan runs. The timeline remembers the results.
fn compare_while_waiting(history: &History, present: &Present, most: usize) {
    for at in (1..history.log.entries.len()).rev().take(most) {
        if !present.is_looking() {
            break;
        }
        // A row that needs this comparison meets the error again.
        let _ = history.timeline.diff(at - 1, at);
    }
}

/// The listing, unless it needs more of the log than has been read.
fn answer(store: &Store, history: &History, query: &Query, present: &Present) -> Result<Option<Listing>> {
    let log = history.log;
    let Some(selection) = Selector { query, store, history }.select()? else { return Ok(None) };
    // A restore is described by the row that it was about, which may be much older.
    let lacks_subject = |row: &Selected| log.details(row.at).rows.len() == 1 && history.subject_of(row.at).is_none();
    if log.cut && selection.rows.iter().any(lacks_subject) {
        return Ok(None);
    }
    let mut first_trouble = selection.rows.iter().find_map(|row| row.trouble.clone());
    let mut rows = Vec::new();
    for mut row in selection.rows {
        match row::show(store, history, query, &row) {
            Ok(shown) => rows.push(shown),
            Err(error) => {
                // A row with a trouble is shown without its effects.
                row.trouble = Some(error.clone());
                rows.push(row::show(store, history, query, &row)?);
                first_trouble.get_or_insert(error);
            }
        }
    }
    let troubles = first_trouble.into_iter().chain(log.damage()).chain(present.error());
    let mut remarks: Vec<String> = troubles.map(|error| format!("{}: {error}", TOOL.name)).collect();
    remarks.extend(history.explain_passed(&selection.passed));
    let why_empty = (rows.is_empty() && query.limit > 0).then(|| explain_empty(query, &log.entries));
    Ok(Some(Listing { rows, remarks, why_empty }))
}

fn explain_empty(query: &Query, entries: &[Entry]) -> String {
    let hidden = entries.iter().filter(|entry| query.admits(entry)).count();
    match query.view {
        View::Undoable => "There is nothing to undo.".into(),
        View::Redoable => "There is nothing to redo.".into(),
        _ if !query.scope.only.is_empty() => {
            "No listed change touches that path. `oops status` says whether it is covered.".into()
        }
        _ if query.within.is_some() => "No listed change of the project around this one touches it.".into(),
        _ if hidden > 0 => format!(
            "Nothing to list: the {} that match changed nothing or are not listed by default. Add --all to see them.",
            term::count(hidden, "snapshot")
        ),
        _ if query.is_filtered() => "No snapshot matches. `oops list --all` shows every one.".into(),
        _ => "Every snapshot has been dropped. `oops snap` takes a new one.".into(),
    }
}
