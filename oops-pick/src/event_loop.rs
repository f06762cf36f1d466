//! The loop: keys and answers come in, and frames go out.

use std::{collections::VecDeque, io, time::Duration};

use crossterm::event::{self, Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};
use oops_common::term;

use crate::{
    browser::{Browser, Outcome},
    query::{Answer, Answers, Query},
    screen::Screen,
    target::Target,
    tools::Fetcher,
    view::View,
};

/// How long to wait for a key before looking whether an answer has come.
const WHILE_BUSY: Duration = Duration::from_millis(1);
/// With no answer to wait for, how long to wait for a key before looking whether a signal has come.
const WHILE_IDLE: Duration = Duration::from_millis(100);

pub struct EventLoop {
    pub browser: Browser,
    pub answers: Answers,
    pub fetcher: Fetcher,
}

impl EventLoop {
    /// Runs until the person has chosen something, or left.
    pub fn run(mut self, view: &View) -> io::Result<Option<Vec<Target>>> {
        let mut screen = Screen::open()?;
        // A key that needs an answer holds up those behind it, so fast typing does the same as slow typing.
        let mut keys = VecDeque::new();
        loop {
            while let Some(&key) = keys.front() {
                match self.press(key) {
                    Outcome::Stay => {
                        keys.pop_front();
                    }
                    Outcome::Wait(query) => {
                        self.fetcher.send(query);
                        break;
                    }
                    Outcome::Quit => return Ok(None),
                    Outcome::Choose(targets) => return Ok(Some(targets)),
                }
            }
            self.fetch_what_is_missing();
            screen.terminal.draw(|frame| view.draw(frame, &mut self.browser, &self.answers))?;
            match self.next_key(&screen)? {
                Some(key) if is_control(key, 'c') => return Ok(None),
                Some(key) if is_control(key, 'z') => {
                    screen.suspend()?;
                    self.answers.forget_previews();
                }
                Some(key) => keys.push_back(key),
                None => {}
            }
        }
    }

    /// Asks for what the pane is to show, and for more rows if the end of the list is near.
    fn fetch_what_is_missing(&mut self) {
        for query in [self.browser.pane_query(), self.browser.rows_query()].into_iter().flatten() {
            if self.answers.get(&query).is_none() {
                self.fetcher.send(query);
            }
        }
    }

    fn press(&mut self, key: KeyEvent) -> Outcome {
        let outcome = self.browser.press(key, &self.answers);
        if !self.browser.shows_undo {
            self.answers.forget_previews();
        }
        outcome
    }

    /// Waits for a key, or for another reason to draw.
    fn next_key(&mut self, screen: &Screen) -> io::Result<Option<KeyEvent>> {
        loop {
            let has_event = event::poll(if self.fetcher.is_busy() { WHILE_BUSY } else { WHILE_IDLE });
            // A hang-up can make the poll fail too, so the signal is looked at before the error.
            screen.heed_signals()?;
            if has_event? {
                return Ok(match event::read()? {
                    Event::Key(key) if key.kind != KeyEventKind::Release => Some(key),
                    _ => None,
                });
            }
            match self.fetcher.receive() {
                Some((Query::Rows(asked), Answer::Rows(rows))) => self.browser.add_rows(asked, rows),
                Some((Query::Rows(_), Answer::Failed(why))) => {
                    self.browser.limit = None;
                    self.browser.notice = Some(term::one_line(&why));
                }
                Some((query, answer)) => self.answers.add(query, answer),
                None => continue,
            }
            return Ok(None);
        }
    }
}

fn is_control(key: KeyEvent, letter: char) -> bool {
    key.modifiers == KeyModifiers::CONTROL && key.code == KeyCode::Char(letter)
}
