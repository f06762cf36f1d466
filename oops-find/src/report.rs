//! Printing what a search has found.

use std::io::{self, IsTerminal};

use jiff::Timestamp;
use oops_common::{
    Exit, Result,
    cli::Args,
    jsonl,
    record::{Fate, Match, Row},
    term::{self, Color, Paint, Style},
};

use crate::{found::Found, interface::TOOL};

/// On a terminal, a row gets so many lines for what was found in it.
const MOST_LINES: usize = 20;

/// Prints the rows, or says `if_empty` if there are none.
pub fn print(found: &Found, args: &Args, if_empty: &str) -> Result<Exit> {
    if found.rows.is_empty() {
        term::say(if_empty);
        found.caveats.iter().for_each(term::say);
    } else if args.text() {
        term::page(render(&found.rows, args.paint()).as_bytes())?;
    } else {
        term::print(found.rows.iter().map(jsonl::line).collect::<String>())?;
    }
    found.troubles.iter().for_each(|error| TOOL.warn(error));
    Ok(if found.troubles.is_empty() { Exit::Done } else { Exit::Partial })
}

fn render(rows: &[Row], paint: Paint) -> String {
    let on_terminal = io::stdout().is_terminal();
    let width = term::width();
    let most = if on_terminal { MOST_LINES } else { usize::MAX };
    let mut text = String::new();
    for row in rows {
        text += &heading(row, paint, width);
        for found in row.matches.iter().take(most) {
            text += &match_line(found, paint, width);
        }
        if let Some(more) = term::and_more(row.matches.len().saturating_sub(most)) {
            text += &format!("    {more}\n");
        }
    }
    if on_terminal && let Some(row) = rows.iter().find(|row| can_come_back(row)) {
        let id = &row.snapshot.id;
        let hint = format!(
            "`oops cat {id} PATH` prints a file as it was before that row, and `oops to {id} -- PATH` brings it back."
        );
        let hint = term::wrap(&hint, "", width.min(80));
        text += &format!("\n{}\n", paint.with(Style::new().dimmed(), hint.trim_end()));
    }
    text
}

/// Whether a row removed a text or a file that its snapshot has.
fn can_come_back(row: &Row) -> bool {
    row.matches.iter().any(|found| matches!(found.change, Fate::Removed | Fate::Deleted))
}

/// Such as `3f9c2ab41d07  15:04  "drop the old auth"  rm src/jwt.py`.
fn heading(row: &Row, paint: Paint, width: usize) -> String {
    let snapshot = &row.snapshot;
    let time = term::clock(snapshot.time, Timestamp::now());
    let room = width.saturating_sub(snapshot.id.len() + time.len() + 4);
    let who = match &row.prompt {
        Some(prompt) if *prompt == row.summary => format!("\"{prompt}\""),
        Some(prompt) => format!("\"{}\"  {}", term::cut(prompt, room / 3 * 2), row.summary),
        None => format!("{}  {}", row.what, row.summary),
    };
    format!(
        "{}  {time}  {}\n",
        paint.with(Color::Cyan, &snapshot.id),
        paint.with(Style::new().bold(), term::cut(who.trim_end(), room))
    )
}

fn match_line(found: &Match, paint: Paint, width: usize) -> String {
    let path = found.path();
    let text = term::one_line(found.text.as_deref().unwrap_or_default());
    let number = found.line.unwrap_or_default();
    let (color, place, rest) = match found.change {
        Fate::Added => (Color::Green, format!("+ {path}:{number}"), text),
        Fate::Removed => (Color::Red, format!("- {path}:{number}"), text),
        Fate::Moved => (Color::Yellow, format!("R {path}"), format!("moved to {text}")),
        Fate::Lost => (Color::Red, format!("! {path}"), "lost: it had not been saved".into()),
        _ => (Color::Red, format!("D {path}"), String::new()),
    };
    let rest = term::cut(&rest, width.saturating_sub(term::columns(&place) + 6));
    format!("    {}  {rest}", paint.with(color, place)).trim_end().to_owned() + "\n"
}
