//! `--blame`: for each line of a file, who wrote it.

mod compare;
mod trace;

use std::{
    io::{self, IsTerminal},
    ops::Range,
};

use jiff::Timestamp;
use oops_common::{
    Error, Exit, Result,
    cli::Args,
    jsonl,
    name::Name,
    record::{is_default, millis},
    term::{self, Color, Paint, Style},
};
use oops_store::{
    effect::History,
    gate::{Content, Gate},
    linked, root,
    state::Reader,
};
use serde::Serialize;
use trace::{Tracer, Writing};

use crate::{TOOL, lines::Text, origin::Origin, project::Project, versions::Versions};

/// A prompt gets at most so many columns, and on a terminal a third of its width.
const WIDEST_PROMPT: usize = 60;

/// A `line` record.
#[derive(Debug, Default, Serialize)]
#[serde(tag = "type", rename = "line")]
struct Line {
    line: usize,
    text: String,
    #[serde(skip)]
    escaped: String,
    /// What wrote it, such as `command` or `you`, or `older`.
    what: &'static str,
    #[serde(flatten)]
    written: Option<Written>,
}

/// What is known of a line that is not older than the timeline.
#[derive(Debug, Serialize)]
struct Written {
    /// The row: a turn, where there was one.
    id: String,
    #[serde(serialize_with = "millis")]
    time: Timestamp,
    agent: Option<String>,
    prompt: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    step: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    summary: String,
    /// The path that the file had then.
    path: String,
}

/// The lines that `-L` means, counted from 0: `A,B`, `A,+COUNT`, `A,`, `,B` or `A`.
fn parse_range(text: &str) -> Option<Range<usize>> {
    let (first, last) = text.split_once(',').unwrap_or((text, ""));
    let start = if first.is_empty() { 0 } else { first.parse::<usize>().ok()?.checked_sub(1)? };
    let end = match last.strip_prefix('+') {
        Some(count) => start.saturating_add(count.parse().ok()?),
        None if last.is_empty() => usize::MAX,
        None => last.parse().ok()?,
    };
    (start < end).then_some(start..end)
}

pub fn run(args: &Args) -> Result<Exit> {
    let range = args.parsed("-L", "lines such as 10,20 or 10,+5", parse_range)?.unwrap_or(0..usize::MAX);
    let [word] = args.operands.iter().chain(&args.rest).collect::<Vec<_>>()[..] else {
        return Err(Error::usage("name one file, as in `oops blame src/main.rs`"));
    };
    let dir = args.dir()?;
    let store = linked::store_at(&dir, None)?;
    let path = root::key_of(word, &dir, &store.root);
    let project = Project::open_for(store, &path)?;
    let lines = blame(&project, &path, range)?;
    let troubles = project.troubles();
    project.close();
    if args.text() {
        term::page(render(&lines, args.paint()).as_bytes())?;
    } else {
        term::print(lines.iter().map(jsonl::line).collect::<String>())?;
    }
    troubles.iter().for_each(|error| TOOL.warn(error));
    Ok(if troubles.is_empty() { Exit::Done } else { Exit::Partial })
}

fn blame(project: &Project, path: &Name, range: Range<usize>) -> Result<Vec<Line>> {
    let reader = Reader::new(&project.objects);
    let mut versions = Versions::new(project);
    let (history, gate) = rayon::in_place_scope(|scope| {
        scope.spawn(|_| versions.load(path));
        (project.history(&reader), Gate::for_log(&reader, &project.log.entries))
    });
    let node = reader.lookup(&*history.top(project.now())?, path)?;
    let refuse = |why: &dyn std::fmt::Display| Error::new(format!("cannot blame `{path}`: {why}"));
    let text = match gate.read(path, &node)? {
        Content::Hidden(why) => return Err(refuse(&why)),
        Content::None if node.is_dir() => return Err(refuse(&"it is a directory; name a file in it")),
        Content::None => return Err(refuse(&"there is no such file; `oops find --deleted` lists those that are gone")),
        content => content.bytes().and_then(Text::new),
    };
    let text = text.ok_or_else(|| refuse(&"it is binary; `oops log -- PATH` shows the rows that changed it"))?;
    let count = text.lines().count();
    if range.start > 0 && range.start >= count {
        return Err(refuse(&format!("it has only {}", term::count(count, "line"))));
    }
    let range = range.start..range.end.min(count);
    let mut tracer = Tracer { history: &history, gate: &gate, versions, lines: count };
    let writings = tracer.trace(path, range.clone())?;
    let mut lines = Vec::new();
    for ((number, bytes), writing) in text.lines().enumerate().skip(range.start).zip(writings) {
        let text = String::from_utf8_lossy(bytes).into_owned();
        let mut line = Line { line: number + 1, text, escaped: term::escape_line(bytes), what: "older", written: None };
        if let Some(writing) = writing {
            let origin = Origin::of(&history, writing.author);
            line.what = origin.what;
            line.written = Some(written(&history, &writing, origin));
        }
        lines.push(line);
    }
    Ok(lines)
}

fn written(history: &History, writing: &Writing, origin: Origin) -> Written {
    let entries = &history.log.entries;
    let row = origin.prompt.or(origin.span).unwrap_or(writing.from);
    Written {
        id: entries[row].id.clone(),
        time: entries[origin.span.unwrap_or(writing.from)].time,
        agent: origin.span.and_then(|span| entries[span].agent.clone()),
        prompt: origin.prompt_text(history),
        step: origin.span.filter(|span| *span != row).map(|span| entries[span].id.clone()),
        summary: origin.summary,
        path: writing.path.lossy(),
    }
}

/// The ID, who it was, and what they were asked.
fn cells(line: &Line, widest: usize) -> [String; 3] {
    let Some(written) = &line.written else { return [String::new(), line.what.into(), String::new()] };
    let who = written.agent.as_deref().map_or(line.what.into(), term::one_line);
    [written.id.clone(), term::cut(&who, 9), term::cut(written.prompt.as_ref().unwrap_or(&written.summary), widest)]
}

fn render(lines: &[Line], paint: Paint) -> String {
    let widest = if io::stdout().is_terminal() { WIDEST_PROMPT.min(term::width() / 3) } else { WIDEST_PROMPT };
    let cells: Vec<[String; 3]> = lines.iter().map(|line| cells(line, widest)).collect();
    let widths = [0, 1, 2].map(|column| cells.iter().map(|row| term::columns(&row[column])).max().unwrap_or(0));
    let digits = lines.last().map_or(0, |last| last.line.to_string().len());
    let mut text = String::new();
    for (line, cells) in lines.iter().zip(&cells) {
        let styles = [Color::Cyan.normal(), Style::new().dimmed(), Style::new().bold()];
        for ((cell, width), style) in cells.iter().zip(widths).zip(styles).filter(|((_, width), _)| *width > 0) {
            text += &(paint.with(style, cell) + &" ".repeat(width + 1 - term::columns(cell)));
        }
        text += &format!("{:digits$}) {}\n", line.line, line.escaped);
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_are_read_as_git_reads_them() {
        let all = usize::MAX;
        for (text, range) in [("2,5", 1..5), ("2,+3", 1..4), ("7", 6..all), ("7,", 6..all), (",4", 0..4)] {
            assert_eq!(parse_range(text), Some(range), "{text}");
        }
        for text in ["0,3", "5,2", "a", "1,+0", "-1"] {
            assert_eq!(parse_range(text), None, "{text}");
        }
    }
}
