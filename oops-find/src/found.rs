//! What a search has found: as rows that `oops-restore` takes, and as text.

use std::io::{self, IsTerminal};

use jiff::Timestamp;
use oops_common::{
    Error, Exit, Result,
    cli::Args,
    jsonl,
    name::Name,
    record::{Fate, Match, Row},
    term::{self, Color, Paint, Style},
};
use oops_store::{
    effect::{Author, History},
    state::{Delta, Reader},
    timeline::change,
};

use crate::{TOOL, origin::Origin, project::Project};

/// On a terminal, a row gets so many lines for what was found in it.
const MOST_LINES: usize = 20;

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
    rows: Vec<Row>,
    /// What was not searched.
    pub caveats: Vec<String>,
    troubles: Vec<Error>,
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
            let mut by_author: Vec<(Author, Vec<&Hit>)> = Vec::new();
            for hit in of_interval {
                let author = history.author(hit.at, hit.delta);
                match by_author.iter_mut().find(|(known, _)| *known == author) {
                    Some((_, hits)) => hits.push(hit),
                    None => by_author.push((author, vec![hit])),
                }
            }
            for (author, hits) in by_author {
                found.rows.extend(row(project, &history, author, hits)?);
            }
        }
        Ok(found)
    }

    /// Adds the answer of a project around those so far. To each, the turns of the others are no agent's changes.
    pub fn add(&mut self, mut other: Found) {
        let places = |row: &Row| -> Vec<_> {
            let root = row.snapshot.root().to_path();
            row.matches.iter().map(|it| (root.join(it.path().to_path()), it.change, it.text.clone())).collect()
        };
        let is_told_by = |row: &Row, rows: &[Row]| row.what == "you" && rows.iter().any(|it| places(it) == places(row));
        other.rows.retain(|row| !is_told_by(row, &self.rows));
        self.rows.retain(|row| !is_told_by(row, &other.rows));
        self.rows.extend(other.rows);
        if self.projects > 0 {
            self.rows.sort_by_key(|row| std::cmp::Reverse(row.snapshot.time));
        }
        self.caveats.extend(other.caveats);
        self.troubles.extend(other.troubles);
        self.projects += other.projects;
    }

    pub fn print(&self, args: &Args, if_empty: &str) -> Result<Exit> {
        if self.rows.is_empty() {
            term::say(if_empty);
            self.caveats.iter().for_each(term::say);
        } else if args.text() {
            term::page(self.text(args.paint(), io::stdout().is_terminal()).as_bytes())?;
        } else {
            term::print(self.rows.iter().map(jsonl::line).collect::<String>())?;
        }
        self.troubles.iter().for_each(|error| TOOL.warn(error));
        Ok(if self.troubles.is_empty() { Exit::Done } else { Exit::Partial })
    }

    fn text(&self, paint: Paint, on_terminal: bool) -> String {
        let width = term::width();
        let most = if on_terminal { MOST_LINES } else { usize::MAX };
        let mut text = String::new();
        for row in &self.rows {
            text += &heading(row, paint, width);
            text.extend(row.matches.iter().take(most).map(|found| match_line(found, paint, width)));
            if row.matches.len() > most {
                text += &format!("    and {} more\n", row.matches.len() - most);
            }
        }
        let can_come_back =
            |row: &&Row| row.matches.iter().any(|it| matches!(it.change, Fate::Removed | Fate::Deleted));
        if on_terminal && let Some(row) = self.rows.iter().find(can_come_back) {
            let id = &row.snapshot.id;
            let hint = format!(
                "`oops cat {id} PATH` prints a file as it was before that row, and `oops to {id} -- PATH` brings it back."
            );
            text +=
                &format!("\n{}\n", paint.with(Style::new().dimmed(), term::wrap(&hint, "", width.min(80)).trim_end()));
        }
        text
    }
}

/// The record for some hits. Its snapshot has the files as they were just before, and there is none if that was pruned.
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
    // What has only moved to another file has not gone.
    row.only_added = added >= matches.len() - added;
    let to_restore = matches.iter().filter(|it| added == matches.len() || it.change != Fate::Added);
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

/// Such as `3f9c2ab41d07  15:04  "drop the old auth"  rm src/jwt.py`.
fn heading(row: &Row, paint: Paint, width: usize) -> String {
    let snapshot = &row.snapshot;
    let time = term::clock(snapshot.time, Timestamp::now());
    let room = width.saturating_sub(snapshot.id.len() + time.len() + 4);
    let who = match &row.prompt {
        Some(prompt) if *prompt == row.summary => format!("\"{prompt}\""),
        Some(prompt) => format!("\"{}\"  {}", term::cut(prompt, room / 3 * 2), row.summary),
        None => format!("{}  {}", row.what, row.summary),
    };
    format!(
        "{}  {time}  {}\n",
        paint.with(Color::Cyan, &snapshot.id),
        paint.with(Style::new().bold(), term::cut(who.trim_end(), room))
    )
}

fn match_line(found: &Match, paint: Paint, width: usize) -> String {
    let path = found.path();
    let text = term::one_line(found.text.as_deref().unwrap_or_default());
    let number = found.line.unwrap_or_default();
    let (color, place, rest) = match found.change {
        Fate::Added => (Color::Green, format!("+ {path}:{number}"), text),
        Fate::Removed => (Color::Red, format!("- {path}:{number}"), text),
        Fate::Moved => (Color::Yellow, format!("R {path}"), format!("moved to {text}")),
        Fate::Lost => (Color::Red, format!("! {path}"), "lost: it had not been saved".into()),
        _ => (Color::Red, format!("D {path}"), String::new()),
    };
    let rest = term::cut(&rest, width.saturating_sub(term::columns(&place) + 6));
    format!("    {}  {rest}", paint.with(color, place)).trim_end().to_owned() + "\n"
}
