//! Here-documents, whose bodies lie between the lines of commands.

use std::mem;

use super::{
    cursor::{AwaitedDocument, Parser},
    words::Until,
};
use crate::syntax::{Part, Redirect, Word};

impl Parser<'_> {
    /// Skips to the next token, on whichever line, and reads the here-documents on the way.
    pub fn lines(&mut self) {
        self.blanks();
        while self.eat("\n") {
            for document in mem::take(&mut self.awaited) {
                self.document(&document);
            }
            self.blanks();
        }
    }

    fn document(&mut self, document: &AwaitedDocument) {
        let start = self.rest;
        let mut length = 0;
        while !self.rest.is_empty() {
            let line = self.take_while(|c| c != '\n').trim_end_matches('\r');
            self.eat("\n");
            let line = if document.indented { line.trim_start_matches('\t') } else { line };
            if line == document.delimiter {
                break;
            }
            length = start.len() - self.rest.len();
        }
        let body = &start[..length];
        self.script.documents[document.index] = if document.literal {
            Word(vec![Part::Text { text: body.into(), quoted: true }])
        } else {
            let after = mem::replace(&mut self.rest, body);
            let mut word = Word::default();
            if self.nested(|parser| parser.parts(&mut word, Until::End)).is_none() {
                // What cannot be parsed may run anything.
                word.0.push(Part::Output { nodes: Vec::new(), quoted: true });
            }
            self.rest = after;
            word
        };
    }

    /// Notes that a here-document, which ends at `word`, begins on the next line.
    pub fn await_document(&mut self, word: &Word, indented: bool) -> Option<Redirect> {
        let mut delimiter = String::new();
        for part in &word.0 {
            let Part::Text { text, .. } = part else { return None };
            delimiter += text;
        }
        let index = self.script.documents.len();
        self.awaited.push(AwaitedDocument { index, delimiter, literal: word.bare().is_none(), indented });
        self.script.documents.push(Word::default());
        Some(Redirect::Document(index))
    }
}
