//! Following each line of a file back to the change that wrote it.

use std::collections::BTreeMap;

use oops_common::{Result, name::Name};
use oops_store::{
    Node,
    effect::{Author, History},
    gate::Gate,
    state::Delta,
    timeline::{Role, Segment},
};

use super::compare::{self, Ahead};
use crate::{
    lines::Text,
    versions::{Birth, Versions},
};

/// As for git, a new file is an old one renamed if so many hundredths of them are the same.
const RENAMED: usize = 50;

/// No more deleted files than this are read to find the one that was renamed.
const MOST_CANDIDATES: usize = 1000;

/// About so many lines are compared ahead of need.
const LINES_AHEAD: usize = 100_000;

/// The change that wrote a line.
#[derive(Clone, Debug)]
pub struct Writing {
    pub author: Author,
    /// The position of the snapshot just before it.
    pub from: usize,
    /// The path that the file had then.
    pub path: Name,
}

/// One version of a file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    at: usize,
    path: Name,
}

/// A line that is being followed.
#[derive(Clone, Copy, Debug)]
struct Followed {
    /// Which of the lines asked about it is.
    slot: usize,
    /// Where it is in the version at hand.
    line: usize,
}

pub struct Tracer<'a> {
    pub history: &'a History<'a>,
    pub gate: &'a Gate<'a>,
    pub versions: Versions<'a>,
    /// How many lines the file has now.
    pub lines: usize,
}

impl Tracer<'_> {
    /// The writing of some lines of the file as it is now. One that is older than the timeline has none.
    pub fn trace(&mut self, path: &Name, lines: impl Iterator<Item = usize>) -> Result<Vec<Option<Writing>>> {
        let followed: Vec<Followed> = lines.enumerate().map(|(slot, line)| Followed { slot, line }).collect();
        let mut writings = vec![None; followed.len()];
        let mut pending = BTreeMap::from([(Place { at: self.history.present(), path: path.clone() }, followed)]);
        let mut ahead = Ahead::default();
        while let Some((place, mut followed)) = pending.pop_last() {
            let Some(birth) = self.versions.birth(&place.path, place.at)? else { continue };
            let is_same_version = |other: &Place, _: &mut _| other.path == place.path && other.at > birth.from;
            followed.extend(pending.extract_if(.., is_same_version).flat_map(|(_, more)| more));
            let author = self.history.author(birth.from, &birth.delta);
            let Delta { before, after, .. } = &birth.delta;
            for parent in self.parents(&birth, author)? {
                let mut sources = None;
                if parent.path == place.path && parent.at == birth.from {
                    sources = ahead.get(after, before);
                    if sources.is_none() {
                        let versions =
                            self.versions.up_to(&place.path, place.at, LINES_AHEAD / self.lines.max(1) + 2)?;
                        ahead = Ahead::of(self.gate, &place.path, &versions);
                        sources = ahead.get(after, before);
                    }
                }
                let sources = match sources {
                    Some(sources) => sources,
                    None => self.text(&place.path, after)?.sources_in(&self.text(&parent.path, &self.node(&parent)?)?),
                };
                let mut unexplained = Vec::new();
                let mut inherited = Vec::new();
                for Followed { slot, line } in followed {
                    match sources.get(line).copied().flatten() {
                        Some(line) => inherited.push(Followed { slot, line }),
                        None => unexplained.push(Followed { slot, line }),
                    }
                }
                followed = unexplained;
                if !inherited.is_empty() {
                    pending.entry(parent).or_default().extend(inherited);
                }
            }
            for line in followed {
                writings[line.slot] = Some(Writing { author, from: birth.from, path: place.path.clone() });
            }
        }
        Ok(writings)
    }

    fn node(&self, place: &Place) -> Result<Node> {
        self.history.reader.lookup(&*self.history.top(place.at)?, &place.path)
    }

    fn text(&self, path: &Name, node: &Node) -> Result<Text> {
        compare::text(self.gate, path, node)
    }

    /// The versions that a new one may have its lines from, the likeliest first.
    fn parents(&mut self, birth: &Birth, author: Author) -> Result<Vec<Place>> {
        let path = &birth.delta.path;
        let mut parents = Vec::new();
        if birth.delta.before.blob().is_some() {
            parents.push(Place { at: birth.from, path: path.clone() });
        } else {
            parents.extend(self.renamed_from(birth, author)?);
        }
        // A restore writes no line: it brings one back from before the rows that it was about.
        if let Author::Span(span) = author
            && self.history.timeline.spans[span].role == Role::Restore
        {
            let entries = &self.history.log.entries;
            for id in self.history.log.details(span).rows {
                let Some(row) = entries[..span].iter().rposition(|entry| entry.id == id) else { continue };
                let starts = self.history.timeline.parts(row).into_iter().chain([row]);
                parents.extend(starts.filter(|at| *at <= birth.from).map(|at| Place { at, path: path.clone() }));
            }
        }
        // Nor does git, when `stash pop` or `checkout` brings back a version that was there before.
        let first = self.versions.first_like(path, birth.from + 1)?;
        let span = if let Author::Span(span) = author { span } else { birth.from };
        if first < birth.from && self.history.changes_git(&[span])? {
            parents.insert(0, Place { at: first, path: path.clone() });
        }
        Ok(parents)
    }

    /// The file that a new one was before. An agent often writes the one and removes the other in two calls.
    fn renamed_from(&self, birth: &Birth, author: Author) -> Result<Option<Place>> {
        let timeline = &self.history.timeline;
        let mut candidates: Vec<Place> = Vec::new();
        for delta in timeline.diff(birth.from, birth.from + 1)?.iter().filter(|delta| delta.after.is_absent()) {
            candidates.push(Place { at: birth.from, path: delta.path.clone() });
        }
        if let Author::Span(span) = author
            && let Some(turn) = self.history.prompt_of(span)
        {
            let segments = timeline.segments(&timeline.parts(turn))?;
            for Segment { path, from, .. } in segments.into_iter().filter(|segment| segment.after.is_absent()) {
                candidates.push(Place { at: from.min(birth.from), path });
            }
        }
        let mut files = Vec::new();
        for place in candidates {
            let node = self.node(&place)?;
            if node.blob() == birth.delta.after.blob() {
                return Ok(Some(place));
            } else if node.blob().is_some() {
                files.push((place, node));
            }
        }
        let text = self.text(&birth.delta.path, &birth.delta.after)?;
        let mut best = None;
        let mut to_beat = RENAMED - 1;
        for (place, node) in files.into_iter().take(MOST_CANDIDATES) {
            let likeness = text.likeness(&self.text(&place.path, &node)?);
            if likeness > to_beat {
                to_beat = likeness;
                best = Some(place);
            }
        }
        Ok(best)
    }
}
