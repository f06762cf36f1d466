//! When each directory last changed. Time is the count of changes.

use std::collections::BTreeMap;

use foldhash::HashMap;
use oops_common::name::Name;
use oops_store::watch::line::Token;

/// The most directories that are remembered. With no limit, those that have been removed would add up.
const MOST_DIRS: usize = 20_000;

#[derive(Debug)]
pub struct Journal {
    /// Tells this watcher's tokens from an earlier one's.
    instance: u64,
    count: u64,
    /// What changed up to this count has been forgotten.
    floor: u64,
    by_time: BTreeMap<u64, Name>,
    by_dir: HashMap<Name, u64>,
}

impl Journal {
    pub fn new(instance: u64) -> Journal {
        Journal { instance, count: 0, floor: 0, by_time: BTreeMap::new(), by_dir: HashMap::default() }
    }

    pub fn token(&self) -> Token {
        Token::new(self.instance, self.count)
    }

    pub fn note(&mut self, dir: &Name) {
        self.count += 1;
        if let Some(earlier) = self.by_dir.insert(dir.clone(), self.count) {
            self.by_time.remove(&earlier);
        }
        self.by_time.insert(self.count, dir.clone());
        if self.by_time.len() > MOST_DIRS
            && let Some((time, oldest)) = self.by_time.pop_first()
        {
            self.by_dir.remove(&oldest);
            self.floor = time;
        }
    }

    /// Makes every token so far useless.
    pub fn forget(&mut self) {
        *self = Journal { count: self.count + 1, floor: self.count + 1, ..Journal::new(self.instance) };
    }

    /// The directories that have changed since a token, if that is known.
    pub fn since(&self, token: Token) -> Option<impl Iterator<Item = &Name>> {
        let is_known = token.instance == self.instance && (self.floor..=self.count).contains(&token.count);
        is_known.then(|| self.by_time.range(token.count + 1..).map(|(_, dir)| dir))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn since(journal: &Journal, token: Token) -> Option<String> {
        Some(journal.since(token)?.map(Name::lossy).collect())
    }

    #[test]
    fn a_token_gets_what_came_after_it_or_no_answer() {
        let mut journal = Journal::new(1);
        let start = journal.token();
        ["a", "b"].iter().for_each(|dir| journal.note(&(*dir).into()));
        let middle = journal.token();
        journal.note(&"a".into());
        assert_eq!(since(&journal, start).unwrap(), "ba");
        assert_eq!(since(&journal, middle).unwrap(), "a");
        assert_eq!(since(&journal, Token::new(2, 0)), None);

        let last = journal.token();
        (1..MOST_DIRS).for_each(|number| journal.note(&number.to_string().as_str().into()));
        assert_eq!(since(&journal, start), None);
        assert_eq!(journal.since(last).unwrap().count(), MOST_DIRS - 1);
        let last = journal.token();
        journal.forget();
        assert_eq!(since(&journal, last), None);
        assert_eq!(since(&journal, journal.token()).unwrap(), "");
    }
}
