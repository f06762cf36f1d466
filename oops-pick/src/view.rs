//! Draws the browser: a title, the list, the pane beside or below it, and two lines of hints.

use std::path::Path;

use oops_common::term;
use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    style::{Color, Style},
    text::Line,
    widgets::{Block, Borders, Paragraph},
};

use crate::{
    browser::Browser,
    pane::{self, Tone},
    query::{Answers, Query},
    target,
};

/// From so many columns on, the pane is beside the list.
const WIDE: u16 = 120;

const KEYS: &str = "
  Up Down  k j       move in the list
  Home End  g G      go to its first or last item
  Enter Right  l     open: turn, commands, files, hunks. This never writes
  Esc Left  h        go back
  PgUp PgDn  K J     scroll the diff by a page, or by a line
  Tab                switch: what it did, or what undoing it would do now
  /                  filter the list; Enter keeps the filter, Esc clears it
  Space              mark or unmark
  x                  clear all marks
  u                  choose the marks, or else this item
  q  Ctrl-C          leave, and change nothing

  What you choose goes to `oops revert`, which shows it and asks first.
  In a pipe it is printed as records. Any key closes this page.";

/// What stays the same from frame to frame.
#[derive(Debug)]
pub struct View<'a> {
    pub has_colour: bool,
    /// A choice is printed, and not taken back.
    pub prints: bool,
    pub cwd: &'a Path,
}

impl View<'_> {
    pub fn draw(&self, frame: &mut Frame, browser: &mut Browser, answers: &Answers) {
        let rows = [Constraint::Length(1), Constraint::Fill(1), Constraint::Length(2)];
        let [title, body, hints] = Layout::vertical(rows).areas(frame.area());
        frame.render_widget(Line::styled(title_of(browser), Style::new().bold()), title);
        if browser.shows_keys {
            frame.render_widget(Paragraph::new(KEYS), body);
            return;
        }
        let [list, pane] = if body.width >= WIDE {
            Layout::horizontal([Constraint::Percentage(45), Constraint::Fill(1)]).spacing(1).areas(body)
        } else {
            let wanted = u16::try_from(browser.level.items.len()).unwrap_or(u16::MAX);
            Layout::vertical([Constraint::Length(wanted.min(body.height * 2 / 5).max(1)), Constraint::Fill(1)])
                .areas(body)
        };
        draw_list(frame, list, browser);
        self.draw_pane(frame, pane, browser, answers);
        self.draw_hints(frame, hints, browser);
    }

    fn draw_pane(&self, frame: &mut Frame, area: Rect, browser: &mut Browser, answers: &Answers) {
        let query = browser.pane_query();
        let title = match query {
            Some(Query::Undo(_)) => "─ What undoing it would do now ",
            _ => "─ What it did ",
        };
        let mut block = Block::new().borders(Borders::TOP).title(title);
        let inner = block.inner(area);
        let height = usize::from(inner.height);
        let answer = query.and_then(|query| answers.get(&query));
        let lines = match browser.level.current().zip(answer) {
            Some((item, answer)) => pane::lines(&item.target, answer),
            None => Vec::new(),
        };
        let fit = |line: &pane::Line| {
            let style = self.style(line.tone);
            line.fit(inner.width.into()).into_iter().map(move |piece| Line::styled(piece, style))
        };
        let mut fitted: Vec<Line> = lines.iter().flat_map(fit).take(browser.scroll + height + 1).collect();
        if fitted.len() > browser.scroll + height {
            block = block.title(Line::from(" PgDn: more ─").right_aligned());
        }
        browser.scroll = browser.scroll.min(fitted.len().saturating_sub(height));
        browser.page = height.saturating_sub(1).max(1);
        frame.render_widget(Paragraph::new(fitted.split_off(browser.scroll)).block(block), area);
    }

    fn draw_hints(&self, frame: &mut Frame, area: Rect, browser: &Browser) {
        let choice = browser.choice();
        let first = if let Some(notice) = &browser.notice {
            Line::styled(notice.clone(), self.style(Tone::Warning))
        } else if choice.first().is_none_or(|target| target.obstacle().is_some()) {
            Line::default()
        } else if self.prints {
            Line::from(format!("u: print {}", term::count(target::records(&choice).len(), "record")))
        } else {
            Line::from(term::cut(&format!("u: {}", target::command_line(&choice, self.cwd)), area.width.into()))
        };
        let second = if browser.is_typing {
            let typed = format!("/{}", term::escape(browser.level.filter.as_bytes()));
            let column = u16::try_from(term::columns(&typed)).unwrap_or(u16::MAX);
            frame.set_cursor_position((column.min(area.width.saturating_sub(1)), area.bottom().saturating_sub(1)));
            Line::from(typed)
        } else {
            let keys = "Enter open  Esc back  Tab did/undo  Space mark  / filter  ? keys  q quit";
            Line::styled(keys, Style::new().dim())
        };
        frame.render_widget(Paragraph::new(vec![first, second]), area);
    }

    fn style(&self, tone: Tone) -> Style {
        let colour = match tone {
            Tone::Plain => return Style::new(),
            Tone::Heading => return Style::new().bold(),
            Tone::Place => Color::Cyan,
            Tone::Added => Color::Green,
            Tone::Removed => Color::Red,
            Tone::Warning => Color::Yellow,
        };
        if self.has_colour { Style::new().fg(colour) } else { Style::new() }
    }
}

/// Such as `oops: commands of 3f9c2ab  2/5  1 marked`.
fn title_of(browser: &Browser) -> String {
    let level = &browser.level;
    let count = level.visible().len();
    let more = if browser.above.is_empty() && browser.limit.is_some() { "+" } else { "" };
    let mut title = format!("oops: {}  {}/{count}{more}", term::cut(&level.title, 50), count.min(level.cursor + 1));
    if !browser.marks.is_empty() {
        title += &format!("  {} marked", browser.marks.len());
    }
    if !level.filter.is_empty() {
        title += &format!("  /{}", term::escape(level.filter.as_bytes()));
    }
    title
}

fn draw_list(frame: &mut Frame, area: Rect, browser: &Browser) {
    let items = browser.level.visible();
    let cursor = browser.level.cursor;
    let height = usize::from(area.height);
    let first = cursor.saturating_sub(height / 2).min(items.len().saturating_sub(height));
    let mut lines = Vec::new();
    for (at, item) in items.iter().enumerate().skip(first).take(height) {
        let pointer = if at == cursor { '>' } else { ' ' };
        let mark = if browser.marks.contains(&item.target) { '*' } else { ' ' };
        let undone = if item.is_undone { " [undone]" } else { "" };
        let label = term::cut(&item.label, usize::from(area.width).saturating_sub(3 + undone.len()));
        let style = if at == cursor { Style::new().reversed() } else { Style::new() };
        lines.push(Line::styled(format!("{pointer}{mark} {label}{undone}"), style));
    }
    if items.is_empty() {
        lines.push(Line::from("   Nothing matches. Esc clears the filter."));
    }
    frame.render_widget(Paragraph::new(lines), area);
}
