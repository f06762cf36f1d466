//! Finding the changes that added or removed a text. As for `git log -S`, those are the ones after which a file has it
//! more often or less often.

use std::{collections::BTreeMap, ops::Range};

use foldhash::HashMap;
use gix::bstr::ByteSlice;
use oops_common::{
    Error, Result,
    cli::Args,
    jsonl,
    name::Name,
    record::{Fate, Match},
    term,
};
use oops_store::{
    Id, Node,
    gate::{Content, Gate, Hidden},
    patch,
    state::Delta,
};
use rayon::prelude::*;
use regex::bytes::{Regex, RegexBuilder};

use crate::{
    found::{Found, Hit},
    project::Project,
    sweep,
};

/// Of a longer line, as in a minified file, so many bytes are kept on each side of the match.
const CONTEXT: usize = 200;

/// What is searched for.
#[derive(Debug)]
pub struct Pattern(Regex);

/// A line that has the text.
#[derive(Clone, Debug, PartialEq)]
struct Line {
    number: usize,
    text: String,
}

/// What one version of a file has of the text.
#[derive(Clone, Debug)]
enum Version {
    /// A line for each time that it is there.
    Searched(Vec<Line>),
    Binary,
    Hidden(Hidden),
    Damaged(Error),
}

impl Pattern {
    pub fn of(args: &Args) -> Result<Pattern> {
        let flagged = args.values("--pattern").last();
        args.at_most(usize::from(flagged.is_none()), "put a text of several words in quotes, and paths after --")?;
        let word = flagged.or(args.operands.first().map(|word| word.as_os_str())).filter(|word| !word.is_empty());
        let word = word.ok_or_else(|| Error::usage("which text? For one that starts with a dash, use -e TEXT"))?;
        let source =
            if args.has("--regex") { word.to_string_lossy().into_owned() } else { literal(word.as_encoded_bytes()) };
        let built =
            RegexBuilder::new(&source).case_insensitive(args.has("--ignore-case")).multi_line(true).crlf(true).build();
        built
            .map(Pattern)
            .map_err(|error| Error::usage(format!("that is no regular expression that oops can use: {error}")))
    }

    fn lines_in(&self, text: &[u8]) -> Vec<Line> {
        let mut lines = Vec::new();
        let mut counted = 0;
        let mut number = 1;
        for found in self.0.find_iter(text).filter(|found| !found.is_empty()) {
            number += text[counted..found.start()].iter().filter(|byte| **byte == b'\n').count();
            counted = found.start();
            lines.push(Line { number, text: line_around(text, found.range()) });
        }
        lines
    }
}

/// The expression for some bytes as they are, with either kind of line end.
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

fn search_version(gate: &Gate, pattern: &Pattern, path: &[u8], node: &Node) -> Version {
    match gate.read(path, node) {
        Err(error) => Version::Damaged(error),
        Ok(Content::Hidden(why)) => Version::Hidden(why),
        Ok(content) => {
            let text = jsonl::decode(content.bytes().unwrap_or_default());
            if patch::is_binary(&text) { Version::Binary } else { Version::Searched(pattern.lines_in(&text)) }
        }
    }
}

/// The lines of the version with more matches that the other lacks.
fn surplus(more: &[Line], fewer: &[Line]) -> Vec<Line> {
    let mut unpaired: HashMap<&str, usize> = HashMap::default();
    for line in fewer {
        *unpaired.entry(line.text.trim()).or_default() += 1;
    }
    let mut lines = Vec::new();
    for line in more {
        match unpaired.get_mut(line.text.trim()) {
            Some(count) if *count > 0 => *count -= 1,
            _ => lines.push(line.clone()),
        }
    }
    lines.dedup_by_key(|line| line.number);
    lines
}

fn matches(path: &Name, before: &[Line], after: &[Line]) -> Vec<Match> {
    let (fate, lines) = match before.len().cmp(&after.len()) {
        std::cmp::Ordering::Less => (Fate::Added, surplus(after, before)),
        std::cmp::Ordering::Greater => (Fate::Removed, surplus(before, after)),
        std::cmp::Ordering::Equal => return Vec::new(),
    };
    let to_match = |line: Line| {
        let mut found = Match::new(fate, path);
        found.line = Some(line.number);
        found.text = Some(line.text);
        found
    };
    lines.into_iter().map(to_match).collect()
}

pub fn search(project: &Project, pattern: &Pattern, keys: &[Name]) -> Result<Found> {
    let sweep = sweep::sweep(project);
    let gate = &sweep.gate;
    // The paths that were not searched, by the reason.
    let mut passed: BTreeMap<String, Vec<&Name>> = BTreeMap::new();
    let mut changes: Vec<(usize, &Delta)> = Vec::new();
    for interval in &sweep.intervals {
        for delta in interval.deltas.iter().filter(|delta| sweep::is_wanted(delta, keys)) {
            match [&delta.before, &delta.after].into_iter().find_map(|node| gate.bars(&delta.path, node)) {
                None => changes.push((interval.at, delta)),
                Some(Hidden::Unsaved(reason)) if reason.is_harmless() => {}
                Some(why) => passed.entry(why.to_string()).or_default().push(&delta.path),
            }
        }
    }

    // Most versions are the end of one change and the start of the next, and are searched once.
    let mut unread: HashMap<Id, (&Name, &Node)> = HashMap::default();
    for (_, delta) in &changes {
        for node in [&delta.before, &delta.after] {
            unread.extend(node.blob().map(|id| (id, (&delta.path, node))));
        }
    }
    let read = |(id, (path, node)): (Id, (&Name, &Node))| (id, search_version(gate, pattern, path, node));
    let versions: HashMap<Id, Version> = unread.into_par_iter().map(read).collect();

    let mut hits = Vec::new();
    let mut trouble = sweep.trouble.clone();
    let nothing = Version::Searched(Vec::new());
    for (at, delta) in changes {
        match [&delta.before, &delta.after].map(|node| node.blob().map_or(&nothing, |id| &versions[&id])) {
            [Version::Searched(before), Version::Searched(after)] => {
                hits.push(Hit { at, delta, matches: matches(&delta.path, before, after) });
            }
            [Version::Damaged(error), _] | [_, Version::Damaged(error)] => trouble = Some(error.clone()),
            [Version::Hidden(why), _] | [_, Version::Hidden(why)] => {
                passed.entry(why.to_string()).or_default().push(&delta.path)
            }
            _ => passed.entry("it is binary".into()).or_default().push(&delta.path),
        }
    }
    hits.retain(|hit| !hit.matches.is_empty());
    let mut found = Found::of(project, hits, trouble)?;
    for (why, mut paths) in passed {
        paths.sort();
        paths.dedup();
        found.caveats.push(format!("Not searched: {} ({why}).", term::some_of(paths, 3)));
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(text: &str, before: &str, after: &str) -> Vec<(Fate, usize, String)> {
        let pattern = Pattern(Regex::new(&literal(text.as_bytes())).unwrap());
        let all = matches(&"f".into(), &pattern.lines_in(before.as_bytes()), &pattern.lines_in(after.as_bytes()));
        all.into_iter().map(|it| (it.change, it.line.unwrap(), it.text.unwrap())).collect()
    }

    #[test]
    fn only_the_lines_that_came_or_went_are_named() {
        assert_eq!(found("f(", "f(1)\nx\nf(2)\r\n", "  f(1)\nx\n"), [(Fate::Removed, 3, "f(2)".into())]);
        assert_eq!(found("a", "", "x\na a\n"), [(Fate::Added, 2, "a a".into())]);
        assert_eq!(found("a\nb", "x\r\na\r\nb\r\n", ""), [(Fate::Removed, 2, "a".into())]);
        assert_eq!(found("f(", "f(1)\n", "x\nf(2)\n"), []);
    }
}
