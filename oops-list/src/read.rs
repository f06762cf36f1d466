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
    TOOL,
    row::{self, Shown},
    select::{Query, Selected, View},
};

/// About how long a line of the log is.
const LINE: u64 = 512;

/// One store's answer.
pub struct Listing {
    pub rows: Vec<Shown>,
    /// What to say beside them.
    pub remarks: Vec<String>,
    pub why_empty: Option<String>,
}

pub fn list(store: &Store, query: &Query, with_files: bool) -> Result<Listing> {
    let _reading = store.lock_reading();
    // The look at the present meets any error again.
    let _ = held::settle(store, false);
    let objects = store.objects();
    let reader = Reader::new(&objects);
    let walks = query.view.walks();
    let present = Present::of(store);
    // The newest row of a plain list runs to the present, and the older ones are worked out meanwhile.
    if !walks && !query.is_filtered() && query.limit > 0 {
        present.start();
    }
    let mut bytes = (query.limit as u64).saturating_add(8 + NEIGHBOURS as u64).saturating_mul(LINE);
    loop {
        let log = Log::tail(store, bytes)?;
        let log = if walks { log.sound()? } else { log };
        let history = History::new(&log, &reader, |keys: &[Name]| {
            // What was saved can be listed even when the present cannot be looked at.
            let last = if walks || !keys.is_empty() { None } else { log.last().map(Entry::state) };
            present.state(keys).or_else(|error| last.ok_or(error))
        });
        for at in (1..log.entries.len()).rev().take_while(|_| present.is_looking()).take(query.limit) {
            // `select` meets any error again.
            let _ = history.timeline.diff(at - 1, at);
        }
        let selection = query.select(store, &history)?;
        let lacks_subject =
            |row: &Selected| log.cut && log.details(row.at).rows.len() == 1 && history.subject_of(row.at).is_none();
        let Some(selection) = selection.filter(|selection| !selection.rows.iter().any(lacks_subject)) else {
            bytes = bytes.saturating_mul(4);
            continue;
        };
        let mut troubles: Vec<_> = selection.rows.iter().filter_map(|row| row.trouble.clone()).collect();
        let mut rows = Vec::new();
        for row in selection.rows {
            rows.push(row::show(store, &history, query, &row, with_files).or_else(|error| {
                troubles.push(error.clone());
                row::show(store, &history, query, &Selected { trouble: Some(error), ..row }, with_files)
            })?);
        }
        troubles.truncate(1);
        troubles.extend(log.damage());
        troubles.extend(present.error());
        let mut remarks: Vec<String> = troubles.iter().map(|error| format!("{}: {error}", TOOL.name)).collect();
        remarks.extend(history.explain_passed(&selection.passed));
        let why_empty = (rows.is_empty() && query.limit > 0).then(|| explain_empty(query, &log.entries));
        return Ok(Listing { rows, remarks, why_empty });
    }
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
