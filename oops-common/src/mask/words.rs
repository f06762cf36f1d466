//! Just enough of the shell's grammar to tell where a word ends. Unlike a parser, it takes any text.

use std::ops::Range;

pub const OPERATORS: &str = ";&|<>()\n";

/// The words and operators of shell text, with quotes left in.
pub fn words(text: &str) -> Vec<Range<usize>> {
    let mut words = Vec::new();
    let mut at = 0;
    while let Some(c) = text[at..].chars().next() {
        let operator = text[at..].find(|c| !OPERATORS.contains(c)).unwrap_or(text.len() - at);
        let length = if operator > 0 { operator } else { word_length(&text[at..]) };
        if length > 0 {
            words.push(at..at + length);
        }
        at += length.max(c.len_utf8());
    }
    words
}

/// The length of the word that a text starts with.
pub fn word_length(text: &str) -> usize {
    let mut quote = None;
    let mut chars = text.char_indices();
    while let Some((at, c)) = chars.next() {
        match (quote, c) {
            (None | Some('"'), '\\') => {
                chars.next();
            }
            (None, '"' | '\'') => quote = Some(c),
            (None, _) if c.is_whitespace() || OPERATORS.contains(c) => return at,
            _ if quote == Some(c) => quote = None,
            _ => {}
        }
    }
    text.len()
}
