//! Where the person is, and what each key does to that. Nothing here reads or writes.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use oops_common::record::Row;

use crate::{
    level::{Item, Kind, Level},
    query::{Answer, Answers, Query},
    target::Target,
};

/// More rows are fetched when the cursor comes this near to the last.
const AHEAD: usize = 30;
/// Each fetch asks for so many times as many rows as the one before.
const GROWTH: usize = 4;

/// What follows from a key.
#[derive(Debug, PartialEq)]
pub enum Outcome {
    Stay,
    /// The key needs the answer to a query, and is to be pressed again when that has come.
    Wait(Query),
    Quit,
    Choose(Vec<Target>),
}

#[derive(Debug)]
pub struct Browser {
    pub level: Level,
    /// The levels that led here.
    pub above: Vec<Level>,
    pub marks: Vec<Target>,
    /// How many rows were asked for, if the timeline may have more.
    pub limit: Option<usize>,
    /// The pane shows what undoing would do, and not what was done.
    pub shows_undo: bool,
    /// The page of keys is open.
    pub shows_keys: bool,
    /// Keys go to the filter.
    pub is_typing: bool,
    /// How many of the pane's lines have been scrolled out of sight.
    pub scroll: usize,
    /// How many lines the pane scrolls by for a page.
    pub page: usize,
    /// What to say until the next key.
    pub notice: Option<String>,
}

impl Browser {
    pub fn new(level: Level, limit: Option<usize>) -> Browser {
        Browser {
            level,
            above: Vec::new(),
            marks: Vec::new(),
            limit,
            shows_undo: false,
            shows_keys: false,
            is_typing: false,
            scroll: 0,
            page: 1,
            notice: None,
        }
    }

    /// The marks, or else the item under the cursor.
    pub fn choice(&self) -> Vec<Target> {
        match self.level.current() {
            Some(item) if self.marks.is_empty() => vec![item.target.clone()],
            _ => self.marks.clone(),
        }
    }

    /// What the pane shows.
    pub fn pane_query(&self) -> Option<Query> {
        let target = &self.level.current()?.target;
        if self.shows_undo && target.obstacle().is_none() {
            return Some(Query::Undo(target.clone()));
        }
        Some(Query::Show(target.row.clone()))
    }

    /// The next batch of rows, if the end of the list is near.
    pub fn rows_query(&self) -> Option<Query> {
        let is_near_end = self.level.cursor + AHEAD >= self.level.visible().len();
        if self.level.kind != Kind::Rows || !is_near_end {
            return None;
        }
        Some(Query::Rows(self.limit? * GROWTH))
    }

    /// Takes the answer to [`Query::Rows`]. The rows that are listed already stay where they are.
    pub fn add_rows(&mut self, asked: usize, rows: Vec<Row>) {
        self.limit = (rows.len() >= asked).then_some(asked);
        // The rows are the top level, wherever the person is by now.
        let items = &mut self.above.first_mut().unwrap_or(&mut self.level).items;
        let Some(last) = items.last().map(|item| item.target.row.clone()) else { return };
        let is_last = |row: &Row| row.snapshot.id == last.snapshot.id && row.what == last.what;
        items.extend(rows.into_iter().skip_while(|row| !is_last(row)).skip(1).map(Item::of_row));
    }

    pub fn press(&mut self, key: KeyEvent, answers: &Answers) -> Outcome {
        self.notice = None;
        if self.shows_keys {
            self.shows_keys = false;
            return Outcome::Stay;
        }
        let pane = self.pane_query();
        let outcome = if self.is_typing { self.edit_filter(key) } else { self.run_key(key, answers) };
        if self.pane_query() != pane {
            self.scroll = 0;
        }
        outcome
    }

    fn edit_filter(&mut self, key: KeyEvent) -> Outcome {
        let filter = self.level.filter.clone();
        match key.code {
            KeyCode::Enter => self.is_typing = false,
            KeyCode::Esc => {
                self.level.filter.clear();
                self.is_typing = false;
            }
            KeyCode::Backspace if self.level.filter.is_empty() => self.is_typing = false,
            KeyCode::Backspace => {
                self.level.filter.pop();
            }
            KeyCode::Up => self.level.move_by(-1),
            KeyCode::Down => self.level.move_by(1),
            KeyCode::Char('u') if key.modifiers == KeyModifiers::CONTROL => self.level.filter.clear(),
            KeyCode::Char(letter) if key.modifiers != KeyModifiers::CONTROL => self.level.filter.push(letter),
            _ => {}
        }
        if self.level.filter != filter {
            self.level.cursor = 0;
        }
        Outcome::Stay
    }

    fn run_key(&mut self, key: KeyEvent, answers: &Answers) -> Outcome {
        if key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT) {
            match key.code {
                KeyCode::Char('d' | 'f') => self.scroll += self.page,
                KeyCode::Char('u' | 'b') => self.scroll = self.scroll.saturating_sub(self.page),
                _ => {}
            }
            return Outcome::Stay;
        }
        let scroll = self.scroll;
        match key.code {
            KeyCode::Down | KeyCode::Char('j') => self.level.move_by(1),
            KeyCode::Up | KeyCode::Char('k') => self.level.move_by(-1),
            KeyCode::Home | KeyCode::Char('g') => self.level.move_by(isize::MIN),
            KeyCode::End | KeyCode::Char('G') => return self.go_to_end(),
            KeyCode::PageDown => self.scroll = scroll + self.page,
            KeyCode::PageUp => self.scroll = scroll.saturating_sub(self.page),
            KeyCode::Char('J') => self.scroll = scroll + 1,
            KeyCode::Char('K') => self.scroll = scroll.saturating_sub(1),
            KeyCode::Enter | KeyCode::Right | KeyCode::Char('l') => return self.open(answers),
            KeyCode::Esc if !self.level.filter.is_empty() => self.clear_filter(),
            KeyCode::Esc if self.above.is_empty() => return Outcome::Quit,
            KeyCode::Esc | KeyCode::Left | KeyCode::Backspace | KeyCode::Char('h') => self.go_back(),
            KeyCode::Tab => self.shows_undo = !self.shows_undo,
            KeyCode::Char(' ') => self.mark(),
            KeyCode::Char('x') => self.marks.clear(),
            KeyCode::Char('/') => self.is_typing = true,
            KeyCode::Char('?') => self.shows_keys = true,
            KeyCode::Char('u') => return self.choose(),
            KeyCode::Char('q') => return Outcome::Quit,
            _ => {}
        }
        Outcome::Stay
    }

    fn go_to_end(&mut self) -> Outcome {
        self.level.move_by(isize::MAX);
        self.wait_for_rows()
    }

    /// What a key is meant for may be among the rows that have not been fetched yet.
    fn wait_for_rows(&self) -> Outcome {
        match self.rows_query() {
            Some(query) => Outcome::Wait(query),
            None => Outcome::Stay,
        }
    }

    /// The cursor stays on its item.
    fn clear_filter(&mut self) {
        let target = self.level.current().map(|item| item.target.clone());
        self.level.filter.clear();
        self.level.cursor = self.level.items.iter().position(|item| Some(&item.target) == target.as_ref()).unwrap_or(0);
    }

    fn go_back(&mut self) {
        if let Some(level) = self.above.pop() {
            self.level = level;
        }
    }

    fn open(&mut self, answers: &Answers) -> Outcome {
        let Some(item) = self.level.current() else { return self.wait_for_rows() };
        if self.level.kind == Kind::Hunks {
            return self.refuse("Space marks it, and u takes it back.");
        }
        let query = Query::Show(item.target.row.clone());
        let shown = match answers.get(&query) {
            Some(Answer::Show(shown)) => shown,
            Some(_) => return Outcome::Stay,
            None => return Outcome::Wait(query),
        };
        match Level::below(self.level.kind, &item.target, shown) {
            Some(level) if !level.items.is_empty() => {
                self.above.push(std::mem::replace(&mut self.level, level));
                Outcome::Stay
            }
            _ if self.level.kind == Kind::Files => self.refuse("All of it has been taken back."),
            _ => self.refuse("It changed no file."),
        }
    }

    fn refuse(&mut self, why: &str) -> Outcome {
        self.notice = Some(why.into());
        Outcome::Stay
    }

    fn mark(&mut self) {
        let Some(target) = self.level.current().map(|item| item.target.clone()) else { return };
        if self.marks.contains(&target) {
            self.marks.retain(|mark| *mark != target);
        } else if let Some(why) = target.obstacle() {
            self.refuse(why);
            return;
        } else if self.marks.iter().all(|mark| mark.goes_with(&target)) {
            self.marks.retain(|mark| !mark.overlaps(&target));
            self.marks.push(target);
        } else {
            self.refuse("One revert takes whole rows, or parts of one row. x clears the marks.");
            return;
        }
        self.level.move_by(1);
    }

    fn choose(&mut self) -> Outcome {
        let choice = self.choice();
        let Some(first) = choice.first() else { return self.wait_for_rows() };
        match first.obstacle() {
            Some(why) => self.refuse(why),
            None => Outcome::Choose(choice),
        }
    }
}
