//! The parser's place in the text: tokens, blanks, and the here-documents that lie between lines.

use std::mem;

use super::{
    MAX_DEPTH,
    syntax::{Grammar, Part, Program, Redirect, Word},
    words::Until,
};

pub struct Parser<'a> {
    pub rest: &'a str,
    pub grammar: Grammar,
    pub in_backticks: bool,
    depth: usize,
    /// The here-documents that begin on the next line.
    awaited: Vec<Document>,
    pub program: Program,
}

struct Document {
    index: usize,
    delimiter: String,
    literal: bool,
    indented: bool,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str, grammar: Grammar) -> Self {
        Parser { rest: text, grammar, in_backticks: false, depth: 0, awaited: Vec::new(), program: Program::default() }
    }

    pub fn peek(&mut self) -> Option<char> {
        self.program.steps += 1;
        self.rest.chars().next()
    }

    pub fn advance(&mut self, bytes: usize) -> &'a str {
        self.program.steps += bytes;
        let taken;
        (taken, self.rest) = self.rest.split_at(bytes);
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
        self.program.steps += length;
        length
    }

    pub fn eat(&mut self, token: &str) -> bool {
        self.program.steps += 1;
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    pub fn expect(&mut self, token: &str) -> Option<()> {
        self.eat(token).then_some(())
    }

    /// Runs a rule that may come back to itself.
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

    /// Skips to the next token, on whichever line.
    pub fn lines(&mut self) {
        self.blanks();
        while self.eat("\n") {
            mem::take(&mut self.awaited).iter().for_each(|document| self.document(document));
            self.blanks();
        }
    }

    fn document(&mut self, document: &Document) {
        let (start, mut length) = (self.rest, 0);
        while !self.rest.is_empty() {
            let line = self.take_while(|c| c != '\n').trim_end_matches('\r');
            self.eat("\n");
            if document.delimiter == if document.indented { line.trim_start_matches('\t') } else { line } {
                break;
            }
            length = start.len() - self.rest.len();
        }
        let body = &start[..length];
        self.program.documents[document.index] = if document.literal {
            Word(vec![Part::Text { text: body.into(), quoted: true }])
        } else {
            let (after, mut word) = (mem::replace(&mut self.rest, body), Word::default());
            if self.nested(|parser| parser.parts(&mut word, Until::End)).is_none() {
                word.0.push(Part::Output { nodes: Vec::new(), quoted: true });
            }
            self.rest = after;
            word
        };
    }

    pub fn await_document(&mut self, word: &Word, indented: bool) -> Option<Redirect> {
        let texts = word.0.iter().map(|part| if let Part::Text { text, .. } = part { Some(&**text) } else { None });
        let (delimiter, index) = (texts.collect::<Option<String>>()?, self.program.documents.len());
        self.awaited.push(Document { index, delimiter, literal: word.bare().is_none(), indented });
        self.program.documents.push(Word::default());
        Some(Redirect::Document(index))
    }
}
