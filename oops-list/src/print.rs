//! Printing the rows, and what there is to say beside them.

use std::io::{self, IsTerminal};

use jiff::Timestamp;
use oops_common::{
    Result,
    cli::Args,
    jsonl,
    term::{self, Style},
};

use crate::{query::ROWS_ON_A_TERMINAL, read::Listing, row::Shown, table};

const HINT: &str = "`oops undo` takes back the last turn, `oops revert ID` one row, and `oops to ID` all since that row. Each asks first.";

pub fn listing(args: &Args, listing: &Listing) -> Result<()> {
    let rows = &listing.rows;
    if !args.text() {
        term::print(rows.iter().map(|row| jsonl::line(&row.record)).collect::<String>())?;
    } else if !rows.is_empty() {
        term::page(as_text(args, rows).as_bytes())?;
    }
    listing.remarks.iter().for_each(term::say);
    if rows.is_empty()
        && let Some(why) = &listing.why_empty
    {
        term::say(why);
    }
    Ok(())
}

/// The table, and on a terminal what to type next.
fn as_text(args: &Args, rows: &[Shown]) -> String {
    let mut text = table::render(rows, Timestamp::now(), term::width(), args.paint());
    if io::stdout().is_terminal() {
        if rows.len() == ROWS_ON_A_TERMINAL && !args.has("--limit") {
            text += "(for older rows, add a larger --limit)\n";
        }
        let hint = term::wrap(HINT, "", term::width().min(80));
        text += &format!("\n{}\n", args.paint().with(Style::new().dimmed(), hint.trim_end()));
    }
    text
}
