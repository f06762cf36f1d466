//! The text that is searched for, and the lines of a file that have it.

use std::ops::Range;

use gix::bstr::ByteSlice;
use oops_common::{Error, Result, cli::Args};
use regex::bytes::{Regex, RegexBuilder};

/// Of a longer line, as in a minified file, so many bytes are kept on each side of the match.
const CONTEXT: usize = 200;

/// What is searched for.
#[derive(Debug)]
pub struct Pattern(Regex);

/// A line that has the text.
#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    pub number: usize,
    pub text: String,
}

impl Pattern {
    /// The text is the value of `--pattern`, or else the one operand.
    pub fn of(args: &Args) -> Result<Pattern> {
        let of_flag = args.values("--pattern").last();
        let most_operands = if of_flag.is_some() { 0 } else { 1 };
        args.at_most(most_operands, "put a text of several words in quotes, and paths after --")?;
        let word = of_flag.or(args.operands.first().map(|word| word.as_os_str())).unwrap_or_default();
        if word.is_empty() {
            return Err(Error::usage("which text? For one that starts with a dash, use -e TEXT"));
        }
        let source =
            if args.has("--regex") { word.to_string_lossy().into_owned() } else { literal(word.as_encoded_bytes()) };
        match RegexBuilder::new(&source).case_insensitive(args.has("--ignore-case")).multi_line(true).crlf(true).build()
        {
            Ok(regex) => Ok(Pattern(regex)),
            Err(error) => Err(Error::usage(format!("that is no regular expression that oops can use: {error}"))),
        }
    }

    #[cfg(test)]
    pub fn of_text(text: &str) -> Pattern {
        Pattern(Regex::new(&literal(text.as_bytes())).unwrap())
    }

    /// A line for each match, so one with two matches is there twice.
    pub fn lines_in(&self, text: &[u8]) -> Vec<Line> {
        let mut lines = Vec::new();
        let mut counted_to = 0;
        let mut number = 1;
        for found in self.0.find_iter(text).filter(|found| !found.is_empty()) {
            number += text[counted_to..found.start()].iter().filter(|byte| **byte == b'\n').count();
            counted_to = found.start();
            lines.push(Line { number, text: line_around(text, found.range()) });
        }
        lines
    }
}

/// The regular expression that matches exactly these bytes, with either kind of line end.
fn literal(bytes: &[u8]) -> String {
    let mut source = String::new();
    for chunk in bytes.utf8_chunks() {
        source += &regex::escape(chunk.valid()).replace("\r\n", "\n").replace('\n', r"\r?\n");
        source.extend(chunk.invalid().iter().map(|byte| format!(r"(?-u:\x{byte:02x})")));
    }
    source
}

fn line_around(text: &[u8], found: Range<usize>) -> String {
    let before = &text[found.start.saturating_sub(CONTEXT)..found.start];
    let after = &text[found.start..text.len().min(found.start + found.len().min(CONTEXT) + CONTEXT)];
    let line = [before.rsplit_str("\n").next().unwrap_or_default(), after.lines().next().unwrap_or_default()].concat();
    String::from_utf8_lossy(&line).into_owned()
}
