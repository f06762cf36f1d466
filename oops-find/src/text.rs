//! Finding the changes that added or removed a text. As for `git log -S`, those are the ones after which a file has it
//! more often or less often.

use std::{cmp::Ordering, collections::BTreeMap};

use foldhash::HashMap;
use oops_common::{
    Error, Result, jsonl,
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

use crate::{
    changes,
    found::{Found, Hit},
    pattern::{Line, Pattern},
    project::Project,
};

/// What one version of a file has of the text.
#[derive(Clone, Debug)]
enum Version {
    /// A line for each time that it is there.
    Searched(Vec<Line>),
    Binary,
    Hidden(Hidden),
    Damaged(Error),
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
        Ordering::Less => (Fate::Added, surplus(after, before)),
        Ordering::Greater => (Fate::Removed, surplus(before, after)),
        Ordering::Equal => return Vec::new(),
    };
    let to_match = |line: Line| {
        let mut found = Match::new(fate, path);
        found.line = Some(line.number);
        found.text = Some(line.text);
        found
    };
    lines.into_iter().map(to_match).collect()
}

/// Searches both sides of each change, by their content. Most versions are the end of one change and the start of the
/// next, and are searched once.
fn search_versions(gate: &Gate, pattern: &Pattern, changes: &[(usize, &Delta)]) -> HashMap<Id, Version> {
    let mut unread: HashMap<Id, (&Name, &Node)> = HashMap::default();
    for (_, delta) in changes {
        for node in [&delta.before, &delta.after] {
            if let Some(id) = node.blob() {
                unread.insert(id, (&delta.path, node));
            }
        }
    }
    unread.into_par_iter().map(|(id, (path, node))| (id, search_version(gate, pattern, path, node))).collect()
}

/// The paths that were not searched.
#[derive(Default)]
struct Unsearched<'a> {
    by_reason: BTreeMap<String, Vec<&'a Name>>,
}

impl<'a> Unsearched<'a> {
    fn add(&mut self, path: &'a Name, why: impl ToString) {
        self.by_reason.entry(why.to_string()).or_default().push(path);
    }

    /// A sentence for each reason.
    fn caveats(self) -> Vec<String> {
        let mut caveats = Vec::new();
        for (why, mut paths) in self.by_reason {
            paths.sort();
            paths.dedup();
            caveats.push(format!("Not searched: {} ({why}).", term::some_of(paths, 3)));
        }
        caveats
    }
}

pub fn search(project: &Project, pattern: &Pattern, keys: &[Name]) -> Result<Found> {
    let all = changes::all(project);
    let mut unsearched = Unsearched::default();
    let mut searchable: Vec<(usize, &Delta)> = Vec::new();
    for interval in &all.intervals {
        for delta in interval.deltas.iter().filter(|delta| changes::is_wanted(delta, keys)) {
            match [&delta.before, &delta.after].into_iter().find_map(|node| all.gate.bars(&delta.path, node)) {
                None => searchable.push((interval.at, delta)),
                Some(Hidden::Unsaved(reason)) if reason.is_harmless() => {}
                Some(why) => unsearched.add(&delta.path, why),
            }
        }
    }

    let versions = search_versions(&all.gate, pattern, &searchable);
    let no_file = Version::Searched(Vec::new());
    let version_of = |node: &Node| node.blob().map_or(&no_file, |id| &versions[&id]);
    let mut hits = Vec::new();
    let mut trouble = all.trouble.clone();
    for (at, delta) in searchable {
        match (version_of(&delta.before), version_of(&delta.after)) {
            (Version::Searched(before), Version::Searched(after)) => {
                hits.push(Hit { at, delta, matches: matches(&delta.path, before, after) });
            }
            (Version::Damaged(error), _) | (_, Version::Damaged(error)) => trouble = Some(error.clone()),
            (Version::Hidden(why), _) | (_, Version::Hidden(why)) => unsearched.add(&delta.path, why),
            (Version::Binary, _) | (_, Version::Binary) => unsearched.add(&delta.path, "it is binary"),
        }
    }
    hits.retain(|hit| !hit.matches.is_empty());
    let mut found = Found::of(project, hits, trouble)?;
    found.caveats = unsearched.caveats();
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(text: &str, before: &str, after: &str) -> Vec<(Fate, usize, String)> {
        let pattern = Pattern::of_text(text);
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
