//! The list as text.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;
use oops_common::{
    record::{File, trigger},
    term::{self, Color, Paint, Style},
};

use crate::row::{OtherEffect, Shown};

/// A column before the message.
struct Column {
    title: &'static str,
    /// The column is left out when the message would have less room than this.
    yields_below: usize,
    cell: fn(&Shown, Timestamp, Paint) -> String,
}

const ID: Column =
    Column { title: "ID", yields_below: 0, cell: |row, _, paint| paint.with(Color::Cyan, &row.record.snapshot.id) };
const TIME: Column =
    Column { title: "TIME", yields_below: 12, cell: |row, now, _| term::clock(row.record.snapshot.time, now) };
const AGE: Column = Column {
    title: "AGE",
    yields_below: 28,
    cell: |row, now, _| term::age(row.record.snapshot.time, now).trim_end_matches(" ago").into(),
};
const AGENT: Column = Column { title: "AGENT", yields_below: 13, cell: |row, _, _| agent(row) };
const WHAT: Column = Column { title: "WHAT", yields_below: 16, cell: |row, _, _| row.record.what.clone() };
const CHANGES: Column = Column { title: "CHANGES", yields_below: 6, cell: |row, _, paint| row.record.tally(paint) };

/// A column of one table.
struct SizedColumn {
    column: Column,
    /// With the gap after it.
    width: usize,
}

/// A row at its place in the table.
struct Line<'a> {
    shown: &'a Shown,
    /// It is a step, and is indented under its turn.
    is_under_turn: bool,
}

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

fn message(line: &Line) -> String {
    let shown = line.shown;
    let snapshot = &shown.record.snapshot;
    let indent = if line.is_under_turn { "  " } else { "" };
    let undone = match (snapshot.reverted, shown.is_partly_undone) {
        (true, true) => "[partly undone] ",
        (true, false) => "[undone] ",
        (false, _) => "",
    };
    let pinned = if snapshot.pinned { "[pinned] " } else { "" };
    format!("{indent}{undone}{pinned}{}", shown.record.summary)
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
    for OtherEffect { path, label } in &shown.other_effects {
        text += &file_line('!', &path.to_string(), &format!("  {label}"), paint, width);
    }
    text
}

/// The rows with each turn's steps moved under it.
fn under_their_turns(rows: &[Shown]) -> Vec<Line<'_>> {
    let listed: HashSet<&String> = rows.iter().map(|row| &row.record.snapshot.id).collect();
    let mut steps: HashMap<&String, Vec<Line>> = HashMap::new();
    let mut lines = Vec::new();
    // The rows are newest first, so a turn comes after all its steps.
    for shown in rows {
        match shown.record.step_of.as_ref().filter(|turn| listed.contains(turn)) {
            Some(turn) => steps.entry(turn).or_default().push(Line { shown, is_under_turn: true }),
            None => {
                lines.push(Line { shown, is_under_turn: false });
                lines.extend(steps.remove(&shown.record.snapshot.id).unwrap_or_default());
            }
        }
    }
    lines
}

fn room_for_message(columns: &[SizedColumn], width: usize) -> usize {
    width.saturating_sub(columns.iter().map(|sized| sized.width).sum())
}

/// The columns that fit.
fn layout(rows: &[Shown], now: Timestamp, width: usize) -> Vec<SizedColumn> {
    let agents = rows.iter().filter(|row| !row.record.summary.is_empty()).map(agent).filter(|agent| !agent.is_empty());
    let has_several_agents = agents.collect::<HashSet<_>>().len() > 1;
    let wanted =
        if has_several_agents { vec![ID, TIME, AGE, AGENT, WHAT, CHANGES] } else { vec![ID, TIME, AGE, WHAT, CHANGES] };
    let mut columns = Vec::new();
    for column in wanted {
        let widths = rows.iter().map(|row| term::columns(&(column.cell)(row, now, Paint(false))));
        let widest = widths.max().unwrap_or(0).max(column.title.len());
        columns.push(SizedColumn { column, width: widest + 2 });
    }
    while let Some(first_to_go) = (0..columns.len()).max_by_key(|at| columns[*at].column.yields_below)
        && room_for_message(&columns, width) < columns[first_to_go].column.yields_below
    {
        columns.remove(first_to_go);
    }
    columns
}

/// A table of at most `width` columns.
pub fn render(rows: &[Shown], now: Timestamp, width: usize, paint: Paint) -> String {
    let columns = layout(rows, now, width);
    let room = room_for_message(&columns, width);
    let titles: String =
        columns.iter().map(|SizedColumn { column, width }| format!("{:width$}", column.title)).collect();
    let mut text = paint.with(Style::new().dimmed(), titles + &term::cut("MESSAGE", room)) + "\n";
    for line in under_their_turns(rows) {
        let snapshot = &line.shown.record.snapshot;
        let mut cells = String::new();
        for SizedColumn { column, width } in &columns {
            let plain = (column.cell)(line.shown, now, Paint(false));
            cells += &(column.cell)(line.shown, now, paint);
            cells += &" ".repeat(width - term::columns(&plain));
        }
        let style =
            if snapshot.trigger == trigger::PROMPT && !snapshot.reverted { Style::new().bold() } else { Style::new() };
        cells += &paint.with(style, term::cut(&message(&line), room));
        text += cells.trim_end();
        text.push('\n');
        if let Some(changed) = &snapshot.files {
            text += &files(line.shown, changed, paint, width);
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
            let mut shown = Shown::default();
            shown.record.what = "restore end".into();
            shown.record.summary = "日本語 and a long prompt ".repeat(9);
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
