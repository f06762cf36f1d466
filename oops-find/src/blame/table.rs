//! Blamed lines as text.

use std::io::{self, IsTerminal};

use oops_common::term::{self, Color, Paint, Style};

use super::record::Line;

/// A prompt gets at most so many columns, and on a terminal a third of its width.
const WIDEST_PROMPT: usize = 60;

/// The row's ID, who wrote the line, and what they were asked.
fn cells(line: &Line, widest_prompt: usize) -> [String; 3] {
    let Some(written) = &line.written else { return [String::new(), line.what.into(), String::new()] };
    let who = written.agent.as_deref().map_or(line.what.into(), term::one_line);
    let why = written.prompt.as_ref().unwrap_or(&written.summary);
    [written.id.clone(), term::cut(&who, 9), term::cut(why, widest_prompt)]
}

/// A column that is empty in every line is left out.
pub fn render(lines: &[Line], paint: Paint) -> String {
    let widest_prompt = if io::stdout().is_terminal() { WIDEST_PROMPT.min(term::width() / 3) } else { WIDEST_PROMPT };
    let table: Vec<[String; 3]> = lines.iter().map(|line| cells(line, widest_prompt)).collect();
    let widths = [0, 1, 2].map(|column| table.iter().map(|cells| term::columns(&cells[column])).max().unwrap_or(0));
    let styles = [Color::Cyan.normal(), Style::new().dimmed(), Style::new().bold()];
    let digits = lines.last().map_or(0, |last| last.line.to_string().len());
    let mut text = String::new();
    for (line, cells) in lines.iter().zip(&table) {
        for (column, cell) in cells.iter().enumerate() {
            if widths[column] > 0 {
                text += &paint.with(styles[column], cell);
                text += &" ".repeat(widths[column] + 1 - term::columns(cell));
            }
        }
        text += &format!("{:digits$}) {}\n", line.line, line.escaped);
    }
    text
}
