//! The list as text.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;
use oops_common::{
    record::{File, Row, trigger},
    term::{self, Color, Paint, Style},
};

use crate::row::Shown;

/// A column before the message.
struct Column {
    title: &'static str,
    /// It gives way when the message would have less room than this.
    yields_below: usize,
    cell: fn(&Row, &Shown, Timestamp, Paint) -> String,
}

const ID: Column =
    Column { title: "ID", yields_below: 0, cell: |row, _, _, paint| paint.with(Color::Cyan, &row.snapshot.id) };
const TIME: Column =
    Column { title: "TIME", yields_below: 12, cell: |row, _, now, _| term::clock(row.snapshot.time, now) };
const AGE: Column = Column {
    title: "AGE",
    yields_below: 28,
    cell: |row, _, now, _| term::age(row.snapshot.time, now).trim_end_matches(" ago").into(),
};
const AGENT: Column = Column { title: "AGENT", yields_below: 13, cell: |_, shown, _, _| agent(shown) };
const WHAT: Column = Column { title: "WHAT", yields_below: 16, cell: |_, shown, _, _| shown.word.clone() };
const CHANGES: Column = Column { title: "CHANGES", yields_below: 6, cell: |row, _, _, paint| row.tally(paint) };

/// The agent, and as much of the session's ID as `--session` needs.
fn agent(shown: &Shown) -> String {
    let row = &shown.record;
    if shown.is_the_users {
        return String::new();
    }
    let session: String = row.snapshot.session.iter().flat_map(|id| id.chars()).take(4).collect();
    let agent = term::cut(row.snapshot.agent.as_deref().unwrap_or_default(), 9);
    term::one_line(&format!("{agent} {session}"))
}

fn message(shown: &Shown, is_under_turn: bool) -> String {
    let snapshot = &shown.record.snapshot;
    let indent = if is_under_turn { "  " } else { "" };
    let undone = match (snapshot.reverted, shown.is_partly_undone) {
        (true, true) => "[partly undone] ",
        (true, false) => "[undone] ",
        (false, _) => "",
    };
    let pinned = if snapshot.pinned { "[pinned] " } else { "" };
    format!("{indent}{undone}{pinned}{}", shown.text)
}

fn file_line(status: char, path: &str, remark: &str, paint: Paint, width: usize) -> String {
    let style = if status == 'D' { Color::Red.normal() } else { Style::new() };
    let path = term::cut(path, width.saturating_sub(6 + remark.len()));
    format!("    {}{}\n", paint.with(style, format!("{status} {path}")), paint.with(Style::new().dimmed(), remark))
}

fn files(shown: &Shown, files: &[File], paint: Paint, width: usize) -> String {
    let mut text = String::new();
    for file in files {
        let lines = file.added.zip(file.removed).map(|(added, removed)| format!("  +{added} -{removed}"));
        text += &file_line(file.status, &file.path().to_string(), &lines.unwrap_or_default(), paint, width);
    }
    for (path, what) in &shown.other_paths {
        text += &file_line('!', &path.to_string(), &format!("  {what}"), paint, width);
    }
    text
}

/// The rows with each turn's steps moved under it, and for each whether it is such a step.
fn under_their_turns(rows: &[Shown]) -> Vec<(&Shown, bool)> {
    let listed: HashSet<&String> = rows.iter().map(|row| &row.record.snapshot.id).collect();
    let mut steps: HashMap<&String, Vec<(&Shown, bool)>> = HashMap::new();
    let mut ordered = Vec::new();
    for row in rows {
        match row.turn.as_ref().filter(|turn| listed.contains(turn)) {
            Some(turn) => steps.entry(turn).or_default().push((row, true)),
            None => {
                ordered.push((row, false));
                ordered.extend(steps.remove(&row.record.snapshot.id).unwrap_or_default());
            }
        }
    }
    ordered
}

/// The columns that fit, each with its width.
fn layout(rows: &[Shown], now: Timestamp, width: usize) -> Vec<(Column, usize)> {
    let agents = rows.iter().filter(|row| !row.text.is_empty()).map(agent).filter(|agent| !agent.is_empty());
    let has_several_agents = agents.collect::<HashSet<_>>().len() > 1;
    let mut columns = Vec::new();
    for column in [ID, TIME, AGE, AGENT, WHAT, CHANGES] {
        if column.title != AGENT.title || has_several_agents {
            let widths = rows.iter().map(|row| term::columns(&(column.cell)(&row.record, row, now, Paint(false))));
            let widest = widths.max().unwrap_or(0).max(column.title.len());
            columns.push((column, widest + 2));
        }
    }
    loop {
        let room = width.saturating_sub(columns.iter().map(|(_, width)| width).sum());
        let first_to_go = (0..columns.len()).max_by_key(|at| columns[*at].0.yields_below);
        match first_to_go.filter(|at| room < columns[*at].0.yields_below) {
            Some(at) => drop(columns.remove(at)),
            None => return columns,
        }
    }
}

/// A table of at most `width` columns.
pub fn render(rows: &[Shown], now: Timestamp, width: usize, paint: Paint) -> String {
    let columns = layout(rows, now, width);
    let room = width.saturating_sub(columns.iter().map(|(_, width)| width).sum());
    let titles: String = columns.iter().map(|(column, width)| format!("{:width$}", column.title)).collect();
    let mut text = paint.with(Style::new().dimmed(), titles + &term::cut("MESSAGE", room)) + "\n";
    for (shown, is_under_turn) in under_their_turns(rows) {
        let snapshot = &shown.record.snapshot;
        let mut line = String::new();
        for (column, width) in &columns {
            let cell = |paint| (column.cell)(&shown.record, shown, now, paint);
            line += &(cell(paint) + &" ".repeat(width - term::columns(&cell(Paint(false)))));
        }
        let style =
            if snapshot.trigger == trigger::PROMPT && !snapshot.reverted { Style::new().bold() } else { Style::new() };
        line += &paint.with(style, term::cut(&message(shown, is_under_turn), room));
        text += line.trim_end();
        text.push('\n');
        if let Some(changed) = &snapshot.files {
            text += &files(shown, changed, paint, width);
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use oops_common::record::{Counts, Snapshot};

    use super::*;

    #[test]
    fn the_table_fits_any_width() {
        let row = |session: &str| {
            let mut shown =
                Shown {
                    word: "restore end".into(), text: "日本語 and a long prompt ".repeat(9), ..Shown::default()
                };
            shown.record.effects.git = true;
            shown.record.snapshot = Snapshot {
                id: format!("3f9c2ab41d0{session}"),
                agent: Some("claude\x1b[2J".into()),
                session: Some(session.into()),
                changes: Counts { added: 1200, modified: 3, deleted: 45 },
                files: Some(vec![File {
                    path: "long/".repeat(40),
                    status: 'D',
                    added: Some(0),
                    removed: Some(9),
                    ..File::default()
                }]),
                ..Snapshot::default()
            };
            shown
        };
        for width in 20..140 {
            let text = render(&[row("1"), row("2")], Timestamp::UNIX_EPOCH, width, Paint(false));
            assert!(
                text.lines().all(|line| term::columns(line) <= width && !line.contains('\x1b')),
                "{width}:\n{text}"
            );
            assert_eq!(text.lines().count(), 5);
        }
    }
}
