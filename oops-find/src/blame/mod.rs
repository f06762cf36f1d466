//! `--blame`: for each line of a file, who wrote it.

mod ahead;
mod record;
mod table;
mod trace;

use std::ops::Range;

use oops_common::{Error, Exit, Result, cli::Args, jsonl, name::Name, term};
use oops_store::{
    gate::{Content, Gate},
    linked, root,
    state::Reader,
};
use record::Line;
use trace::Tracer;

use crate::{interface::TOOL, lines::Text, project::Project, versions::Versions};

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
        term::page(table::render(&lines, args.paint()).as_bytes())?;
    } else {
        term::print(lines.iter().map(jsonl::line).collect::<String>())?;
    }
    troubles.iter().for_each(|error| TOOL.warn(error));
    Ok(if troubles.is_empty() { Exit::Done } else { Exit::Partial })
}

fn blame(project: &Project, path: &Name, range: Range<usize>) -> Result<Vec<Line>> {
    let reader = Reader::new(&project.objects);
    let mut versions = Versions::new(project);
    // Other threads look the file up in the snapshots, while this one works out the rows.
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
    let writings = Tracer::new(&history, &gate, versions, count).trace(path, range.clone())?;
    let mut lines = Vec::new();
    for ((at, bytes), writing) in text.lines().enumerate().skip(range.start).zip(writings) {
        lines.push(Line::new(&history, at + 1, bytes, writing));
    }
    // The process is about to end, and a long history takes milliseconds to free.
    std::mem::forget(history);
    Ok(lines)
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
