//! What a search has found, as rows that `oops-restore` takes.

use std::cmp::Reverse;

use oops_common::{
    Error, Result,
    name::Name,
    record::{Fate, Match, Row},
};
use oops_store::{
    effect::{Author, History},
    state::{Delta, Reader},
    timeline::change,
};

use crate::{
    origin::{self, Origin},
    project::Project,
};

/// A change to one path that is what was searched for.
#[derive(Debug)]
pub struct Hit<'a> {
    /// The position of the snapshot just before it.
    pub at: usize,
    pub delta: &'a Delta,
    pub matches: Vec<Match>,
}

/// The answer to a search.
#[derive(Debug, Default)]
pub struct Found {
    /// Newest first.
    pub rows: Vec<Row>,
    /// What was not searched.
    pub caveats: Vec<String>,
    /// Why the answer may not be whole, such as a damaged snapshot.
    pub troubles: Vec<Error>,
    /// How many timelines were searched.
    pub projects: usize,
}

impl Found {
    /// `hits` are oldest first. Those of one interval that have one author make a row.
    pub fn of(project: &Project, hits: Vec<Hit>, trouble: Option<Error>) -> Result<Found> {
        let reader = Reader::new(&project.objects);
        let history = project.history(&reader);
        let mut found = Found { troubles: project.troubles(), projects: 1, ..Found::default() };
        found.troubles.extend(trouble);
        for of_interval in hits.chunk_by(|a, b| a.at == b.at).rev() {
            for (author, hits) in by_author(&history, of_interval) {
                found.rows.extend(row(project, &history, author, hits)?);
            }
        }
        Ok(found)
    }

    /// Adds the answer of a project that lies around those so far. A turn in one timeline shows up in the other as a
    /// change of the user's, and that second row is dropped.
    pub fn add(&mut self, mut other: Found) {
        other.rows.retain(|row| !is_told_by(row, &self.rows));
        self.rows.retain(|row| !is_told_by(row, &other.rows));
        self.rows.extend(other.rows);
        if self.projects > 0 {
            self.rows.sort_by_key(|row| Reverse(row.snapshot.time));
        }
        self.caveats.extend(other.caveats);
        self.troubles.extend(other.troubles);
        self.projects += other.projects;
    }
}

/// Whether a row is the user's, and one of another project's rows has the same matches.
fn is_told_by(row: &Row, others: &[Row]) -> bool {
    row.what == origin::USER && others.iter().any(|other| have_same_matches(row, other))
}

/// The rows may be of different projects, so the paths are compared as they are on the disk.
fn have_same_matches(one: &Row, other: &Row) -> bool {
    let on_disk = |row: &Row, found: &Match| row.snapshot.root().to_path().join(found.path().to_path());
    let is_same = |(ours, theirs): (&Match, &Match)| {
        ours.change == theirs.change && ours.text == theirs.text && on_disk(one, ours) == on_disk(other, theirs)
    };
    one.matches.len() == other.matches.len() && one.matches.iter().zip(&other.matches).all(is_same)
}

/// The hits of each author, in the order in which the authors first appear.
fn by_author<'a>(history: &History, hits: &'a [Hit<'a>]) -> Vec<(Author, Vec<&'a Hit<'a>>)> {
    let mut groups: Vec<(Author, Vec<&Hit>)> = Vec::new();
    for hit in hits {
        let author = history.author(hit.at, hit.delta);
        match groups.iter_mut().find(|(known, _)| *known == author) {
            Some((_, group)) => group.push(hit),
            None => groups.push((author, vec![hit])),
        }
    }
    groups
}

/// The record for some hits of one interval. Its snapshot must have their files as they were just before the change,
/// so that a restore brings those back. If all such snapshots have been pruned, there is no record.
fn row(project: &Project, history: &History, author: Author, mut hits: Vec<&Hit>) -> Result<Option<Row>> {
    let entries = &project.log.entries;
    let at = hits[0].at;
    let Some(point) = (0..=at).rfind(|at| !entries[*at].dropped && !entries[*at].is_import()) else { return Ok(None) };
    if point != at {
        let top = history.top(point)?;
        hits.retain(|hit| {
            history.reader.lookup(&top, &hit.delta.path).is_ok_and(|node| node.matches(&hit.delta.before))
        });
    }
    let matches: Vec<Match> = hits.iter().flat_map(|hit| hit.matches.clone()).collect();
    if matches.is_empty() {
        return Ok(None);
    }
    let origin = Origin::of(history, author);
    let mut row = Row::default();
    row.snapshot = entries[point].record(&project.store);
    row.snapshot.changes = change::counts(&hits.iter().map(|hit| hit.delta.clone()).collect::<Vec<_>>());
    let added = matches.iter().filter(|it| it.change == Fate::Added).count();
    let gone = matches.len() - added;
    // A text that has only moved to another file has not gone.
    row.only_added = added >= gone;
    // If anything went, a restore is about the files that it went from.
    let to_restore = matches.iter().filter(|it| gone == 0 || it.change != Fate::Added);
    let mut paths: Vec<Name> = to_restore.map(Match::path).collect();
    paths.dedup();
    row.snapshot.set_paths(&paths);
    row.what = origin.what.into();
    row.prompt = origin.prompt_text(history);
    row.step_of = origin.prompt.filter(|prompt| *prompt != point).map(|prompt| entries[prompt].id.clone());
    row.summary = origin.summary;
    row.matches = matches;
    Ok(Some(row))
}
