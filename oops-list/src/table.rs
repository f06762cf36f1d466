//! The list as text.

use std::fmt::Write;

use jiff::Timestamp;
use oops_common::{
    record::{Counts, File, Snapshot, trigger},
    term::{self, Color, Paint, Style},
};

/// The least room that is worth a message. A narrower terminal loses the trigger's column first.
const MESSAGE_ROOM: usize = 16;

/// `+2 ~1 -3`, plain and painted.
fn changes(row: &Snapshot, paint: Paint) -> (String, String) {
    if row.lost_refs {
        return ("git".into(), paint.with(Color::Red, "git"));
    }
    let counts = row.changes;
    let parts =
        [('+', counts.added, Color::Green), ('~', counts.modified, Color::Yellow), ('-', counts.deleted, Color::Red)];
    let spell = |paint: Paint| {
        let parts =
            parts.iter().filter(|(_, n, _)| *n > 0).map(|(sign, n, color)| paint.with(*color, format!("{sign}{n}")));
        parts.collect::<Vec<_>>().join(" ")
    };
    (spell(Paint(false)), spell(paint))
}

fn message(row: &Snapshot) -> String {
    let unlabelled = match &*row.trigger {
        _ if !row.message.is_empty() || row.trigger == trigger::MANUAL => "",
        _ if row.changes == Counts::default() => "",
        _ => "(what changed after this)",
    };
    let marks = [(row.reverted, "[undone] "), (row.pinned, "[pinned] ")]
        .into_iter()
        .filter_map(|(on, mark)| on.then_some(mark));
    format!("{}{}{unlabelled}", marks.collect::<String>(), term::one_line(&row.message))
}

fn file(file: &File, paint: Paint, width: usize) -> String {
    let lines =
        file.added.zip(file.removed).map(|(added, removed)| format!("  +{added} -{removed}")).unwrap_or_default();
    let path = file.path().to_string();
    let style = if file.status == 'D' { Color::Red.normal() } else { Style::new() };
    let path = term::cut(&path, width.saturating_sub(6 + lines.len()));
    format!(
        "    {}{}\n",
        paint.with(style, format!("{} {path}", file.status)),
        paint.with(Style::new().dimmed(), lines)
    )
}

/// A table of at most `width` columns.
pub fn render(rows: &[Snapshot], now: Timestamp, width: usize, paint: Paint) -> String {
    let cells = |row: &Snapshot| {
        [row.id.clone(), term::age(row.time, now), term::cut(&term::one_line(&row.trigger), 13), changes(row, paint).0]
    };
    let heading = ["ID", "AGE", "TRIGGER", "CHANGES"].map(String::from);
    let mut widths = [0; 4];
    for cells in rows.iter().map(cells).chain([heading.clone()]) {
        widths = std::array::from_fn(|column| widths[column].max(term::columns(&cells[column]) + 2));
    }
    for column in [2, 1, 3] {
        if widths.iter().sum::<usize>() + MESSAGE_ROOM.min(width / 3) > width {
            widths[column] = 0;
        }
    }
    let room = width.saturating_sub(widths.iter().sum());
    let line = |plain: &[String; 4], painted: [String; 4], message: String| {
        let pad = |column: usize| {
            format!("{}{}", painted[column], " ".repeat(widths[column] - term::columns(&plain[column])))
        };
        ((0..4).filter(|column| widths[*column] > 0).map(pad).collect::<String>() + &message).trim_end().to_owned()
    };

    let mut text =
        paint.with(Style::new().dimmed(), line(&heading, heading.clone(), term::cut("MESSAGE", room))) + "\n";
    for row in rows {
        let plain = cells(row);
        let painted = [paint.with(Color::Cyan, &row.id), plain[1].clone(), plain[2].clone(), changes(row, paint).1];
        let style = if row.trigger == trigger::PROMPT && !row.reverted { Style::new().bold() } else { Style::new() };
        let _ = writeln!(text, "{}", line(&plain, painted, paint.with(style, term::cut(&message(row), room))));
        text.extend(row.files.iter().flatten().map(|changed| file(changed, paint, width)));
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_fits_any_width() {
        let row = Snapshot {
            id: "3f9c2ab41d07".into(),
            trigger: "session-start".into(),
            message: "日本語 and \x1b[2J a long\nprompt ".repeat(9),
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
        for width in 20..140 {
            let text = render(std::slice::from_ref(&row), Timestamp::UNIX_EPOCH, width, Paint(false));
            assert!(
                text.lines().all(|line| term::columns(line) <= width && !line.contains('\x1b')),
                "{width}:\n{text}"
            );
            assert_eq!(text.lines().count(), 3);
        }
    }
}
