//! The parser's place in the text: characters, tokens and blanks.

use crate::syntax::{Grammar, MAX_DEPTH, Script};

pub struct Parser<'a> {
    pub rest: &'a str,
    pub grammar: Grammar,
    pub in_backticks: bool,
    depth: usize,
    /// The here-documents that begin on the next line.
    pub awaited: Vec<AwaitedDocument>,
    pub script: Script,
}

/// A here-document whose `<<` has been read, and whose body has not.
pub struct AwaitedDocument {
    /// Its place in [`Script::documents`].
    pub index: usize,
    pub delimiter: String,
    /// The delimiter was quoted, so nothing in the body is expanded.
    pub literal: bool,
    /// It began with `<<-`, so tabs may stand before the delimiter.
    pub indented: bool,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str, grammar: Grammar) -> Self {
        Parser { rest: text, grammar, in_backticks: false, depth: 0, awaited: Vec::new(), script: Script::default() }
    }

    pub fn peek(&mut self) -> Option<char> {
        self.script.steps += 1;
        self.rest.chars().next()
    }

    pub fn advance(&mut self, bytes: usize) -> &'a str {
        self.script.steps += bytes;
        let (taken, rest) = self.rest.split_at(bytes);
        self.rest = rest;
        taken
    }

    pub fn take_char(&mut self) -> Option<&'a str> {
        self.peek().map(|c| self.advance(c.len_utf8()))
    }

    pub fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        self.advance(self.rest.find(|c| !wanted(c)).unwrap_or(self.rest.len()))
    }

    /// How many bytes ahead are `wanted`.
    pub fn look(&mut self, wanted: impl Fn(char) -> bool) -> usize {
        let length = self.rest.find(|c| !wanted(c)).unwrap_or(self.rest.len());
        self.script.steps += length;
        length
    }

    /// Takes a token if it comes next, and says whether it did.
    pub fn eat(&mut self, token: &str) -> bool {
        self.script.steps += 1;
        let Some(rest) = self.rest.strip_prefix(token) else { return false };
        self.rest = rest;
        true
    }

    pub fn expect(&mut self, token: &str) -> Option<()> {
        self.eat(token).then_some(())
    }

    /// Runs a rule that may recurse, and fails if that goes too deep.
    pub fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.depth += 1;
        let parsed = if self.depth <= MAX_DEPTH { rule(self) } else { None };
        self.depth -= 1;
        parsed
    }

    pub fn at_keyword(&self, keyword: &str) -> bool {
        let ends = |rest: &str| rest.chars().next().is_none_or(|c| " \t\r\n;&|()<>`".contains(c));
        self.rest.strip_prefix(keyword).is_some_and(ends)
    }

    pub fn keyword(&mut self, keyword: &str) -> Option<()> {
        self.blanks();
        (self.at_keyword(keyword) && self.eat(keyword)).then_some(())
    }

    /// Skips spaces, continued lines and a comment.
    pub fn blanks(&mut self) {
        let continued = if self.grammar == Grammar::PowerShell { "`\n" } else { "\\\n" };
        while !self.take_while(|c| " \t\r".contains(c)).is_empty() || self.eat(continued) {}
        if self.eat("#") {
            self.take_while(|c| c != '\n');
        }
    }
}
