//! Following each line of a file back to the change that wrote it.

use std::{collections::BTreeMap, mem};

use oops_common::{Result, name::Name};
use oops_store::{
    Node,
    effect::{Author, History},
    gate::Gate,
    state::Delta,
    timeline::{Role, Segment},
};

use super::ahead::Ahead;
use crate::{
    lines::{Sources, Text},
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
    /// Its place in the answer.
    slot: usize,
    /// Its number, from 0, in the version that it has been followed to.
    line: usize,
}

/// Takes the lines that an older version has out of `followed`, and gives them with their numbers in that version.
fn take_inherited(followed: &mut Vec<Followed>, sources: &Sources) -> Vec<Followed> {
    let mut inherited = Vec::with_capacity(followed.len());
    for Followed { slot, line } in mem::take(followed) {
        match sources.get(line).copied().flatten() {
            Some(older_line) => inherited.push(Followed { slot, line: older_line }),
            None => followed.push(Followed { slot, line }),
        }
    }
    inherited
}

pub struct Tracer<'a> {
    history: &'a History<'a>,
    gate: &'a Gate<'a>,
    versions: Versions<'a>,
    ahead: Ahead,
    /// How many versions are compared at a time.
    versions_ahead: usize,
}

impl<'a> Tracer<'a> {
    pub fn new(history: &'a History<'a>, gate: &'a Gate<'a>, versions: Versions<'a>, line_count: usize) -> Tracer<'a> {
        // Two versions are the fewest that can be compared.
        let versions_ahead = LINES_AHEAD / line_count.max(1) + 2;
        Tracer { history, gate, versions, ahead: Ahead::default(), versions_ahead }
    }

    /// The writing of some lines of the file as it is now. A line that is older than the timeline has none.
    pub fn trace(&mut self, path: &Name, lines: impl Iterator<Item = usize>) -> Result<Vec<Option<Writing>>> {
        let followed: Vec<Followed> = lines.enumerate().map(|(slot, line)| Followed { slot, line }).collect();
        let mut writings = vec![None; followed.len()];
        let mut pending = BTreeMap::from([(Place { at: self.history.present(), path: path.clone() }, followed)]);
        while let Some((place, mut followed)) = pending.pop_last() {
            let Some(birth) = self.versions.birth(&place.path, place.at)? else { continue };
            // Other lines may have reached the same version of the file at another snapshot.
            let is_same_version = |other: &Place, _: &mut _| other.path == place.path && other.at > birth.from;
            followed.extend(pending.extract_if(.., is_same_version).flat_map(|(_, more)| more));
            let author = self.history.author(birth.from, &birth.delta);
            for parent in self.parents(&birth, author)? {
                let sources = self.sources(&place, &birth, &parent)?;
                let inherited = take_inherited(&mut followed, &sources);
                if !inherited.is_empty() {
                    pending.entry(parent).or_default().extend(inherited);
                }
            }
            // What no parent has, this change wrote.
            for line in followed {
                writings[line.slot] = Some(Writing { author, from: birth.from, path: place.path.clone() });
            }
        }
        Ok(writings)
    }

    /// Where each line of the version at `place`, which `birth` made, is in one of its parents.
    fn sources(&mut self, place: &Place, birth: &Birth, parent: &Place) -> Result<Sources> {
        let is_previous_version = parent.path == place.path && parent.at == birth.from;
        if is_previous_version && let Some(sources) = self.look_ahead(place, &birth.delta)? {
            return Ok(sources);
        }
        let newer = self.text(&place.path, &birth.delta.after)?;
        let older = self.text(&parent.path, &self.node(parent)?)?;
        Ok(newer.sources_in(&older))
    }

    /// The comparison of a version with the one before. If that is not ready, it is made together with the next many.
    fn look_ahead(&mut self, place: &Place, delta: &Delta) -> Result<Option<Sources>> {
        if let Some(sources) = self.ahead.get(&delta.after, &delta.before) {
            return Ok(Some(sources));
        }
        let versions = self.versions.up_to(&place.path, place.at, self.versions_ahead)?;
        self.ahead = Ahead::of(self.gate, &place.path, &versions);
        Ok(self.ahead.get(&delta.after, &delta.before))
    }

    fn node(&self, place: &Place) -> Result<Node> {
        self.history.reader.lookup(&*self.history.top(place.at)?, &place.path)
    }

    fn text(&self, path: &Name, node: &Node) -> Result<Text> {
        Text::read(self.gate, path, node)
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
        // Git writes no line either, when `stash pop` or `checkout` brings back a version that was there before.
        // If that version may have been in a damaged snapshot, reading this parent fails the blame.
        let first = self.versions.first_like(path, birth.from + 1)?;
        let span = if let Author::Span(span) = author { span } else { birth.from };
        if first < birth.from && self.history.changes_git(&[span])? {
            parents.insert(0, Place { at: first, path: path.clone() });
        }
        Ok(parents)
    }

    /// The file that was renamed to a new one. An agent often writes the new file and removes the old in two calls, so
    /// every file that went in the same turn is a candidate.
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
            }
            if node.blob().is_some() {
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
