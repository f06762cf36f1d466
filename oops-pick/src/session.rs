//! The loop: keys and answers come in, and frames go out.

use std::{collections::VecDeque, io, time::Duration};

use crossterm::event::{self, Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};

use crate::{
    browser::{Browser, Outcome},
    query::{Answer, Courier, Known, Query},
    screen::Screen,
    target::Target,
    view::View,
};

/// How long to wait for a key before looking for an answer, and before looking for a signal.
const WHILE_BUSY: Duration = Duration::from_millis(1);
const WHILE_IDLE: Duration = Duration::from_millis(100);

pub struct Session {
    pub browser: Browser,
    pub known: Known,
    pub courier: Courier,
}

impl Session {
    /// Runs until the person has chosen something, or left.
    pub fn run(mut self, view: &View) -> io::Result<Option<Vec<Target>>> {
        let mut screen = Screen::open()?;
        // Keys wait their turn, so fast typing does the same as slow typing.
        let mut keys = VecDeque::new();
        loop {
            while let Some(&key) = keys.front() {
                match self.press(key) {
                    Outcome::Stay => drop(keys.pop_front()),
                    Outcome::Wait(query) => {
                        self.courier.send(query);
                        break;
                    }
                    Outcome::Quit => return Ok(None),
                    Outcome::Choose(targets) => return Ok(Some(targets)),
                }
            }
            for query in [self.browser.pane_query(), self.browser.rows_query()].into_iter().flatten() {
                if self.known.get(&query).is_none() {
                    self.courier.send(query);
                }
            }
            screen.terminal.draw(|frame| view.draw(frame, &mut self.browser, &self.known))?;
            match self.next_key(&screen)? {
                Some(key) if is_control(key, 'c') => return Ok(None),
                Some(key) if is_control(key, 'z') => {
                    screen.suspend()?;
                    self.known.forget_previews();
                }
                key => keys.extend(key),
            }
        }
    }

    fn press(&mut self, key: KeyEvent) -> Outcome {
        let outcome = self.browser.press(key, &self.known);
        if !self.browser.shows_undo {
            self.known.forget_previews();
        }
        outcome
    }

    /// Waits for a key, or for another reason to draw.
    fn next_key(&mut self, screen: &Screen) -> io::Result<Option<KeyEvent>> {
        loop {
            let has_event = event::poll(if self.courier.is_busy() { WHILE_BUSY } else { WHILE_IDLE });
            screen.heed_signals()?;
            if has_event? {
                return Ok(match event::read()? {
                    Event::Key(key) if key.kind != KeyEventKind::Release => Some(key),
                    _ => None,
                });
            }
            match self.courier.receive() {
                Some((Query::Rows(asked), Answer::Rows(rows))) => self.browser.add_rows(asked, rows),
                Some((Query::Rows(_), Answer::Failed(why))) => {
                    self.browser.limit = None;
                    self.browser.notice = Some(oops_common::term::one_line(&why));
                }
                Some((query, answer)) => self.known.add(query, answer),
                None => continue,
            }
            return Ok(None);
        }
    }
}

fn is_control(key: KeyEvent, letter: char) -> bool {
    key.modifiers == KeyModifiers::CONTROL && key.code == KeyCode::Char(letter)
}
