//! Changes as people and programs read them.

use std::{collections::HashSet, fmt::Write};

use oops_common::{
    jsonl,
    name::Name,
    record::{self, Op, Record},
    term::{self, Color, Paint, Style},
};

use super::files::{self, Change, Entry, ancestors};

/// One line of a diff.
#[derive(Debug, PartialEq, Eq)]
struct Row {
    op: Op,
    /// A directory's ends in `/`.
    path: Name,
    /// What there is to add for people.
    detail: String,
    conflict: bool,
    /// The `.git` or the new directory that it lies in. People see a crowd in there as one line.
    crowd: Option<Name>,
}

/// How many lines of a new directory are too many to read.
const CROWD: usize = 20;

impl Row {
    /// Some rows of one crowd as lines of text.
    fn lines(rows: &[&Row], paint: Paint, color: Color) -> Vec<String> {
        let note = |text: &str| format!("  {}", paint.with(Style::new().dimmed(), format!("({text})")));
        if let Some(dir) = rows[0].crowd.as_ref().filter(|dir| rows.len() > if is_git(dir) { 1 } else { CROWD }) {
            return vec![paint.with(color, format!("{dir}/…")) + &note(&term::count(rows.len(), "path"))];
        }
        let line = |row: &&Row| {
            let mut line = paint.with(color, &row.path);
            line.extend((!row.detail.is_empty()).then(|| note(&row.detail)));
            line.extend(
                row.conflict.then(|| paint.with(Color::Red.bold(), "  conflict: changed outside the sandbox too")),
            );
            line
        };
        rows.iter().map(line).collect()
    }
}

fn is_git(dir: &[u8]) -> bool {
    dir == b".git" || dir.ends_with(b"/.git")
}

/// The lines of a diff, sorted by path. A deleted directory stands for all that it held, and a
/// created one shows only when nothing in it does.
#[derive(Debug)]
pub struct Report(Vec<Row>);

const GROUPS: [(Op, char, &str, Color); 3] = [
    (Op::Create, 'A', "Created", Color::Green),
    (Op::Overwrite, 'M', "Modified", Color::Yellow),
    (Op::Delete, 'D', "Deleted", Color::Red),
];

impl Report {
    /// `changes` and `conflicts` are sorted by path.
    pub fn new(changes: &[Change], conflicts: &[Name]) -> Report {
        let is_dir = |entry: Option<Entry>| entry.is_some_and(|entry| entry.is_dir());
        let visible = || changes.iter().filter(|change| change.visible);
        let filled: HashSet<&[u8]> = visible().filter_map(|change| ancestors(&change.path).next()).collect();
        let deletes_dir = |change: &&Change| is_dir(change.old) && !is_dir(change.new);
        let deleted: HashSet<&[u8]> = visible().filter(deletes_dir).map(|change| &change.path[..]).collect();
        let creates_dir = |change: &&Change| !is_dir(change.old) && is_dir(change.new) && !change.path.is_empty();
        let created: HashSet<&[u8]> = visible().filter(creates_dir).map(|change| &change.path[..]).collect();
        let mut rows = Vec::new();
        for change in visible().filter(|change| !ancestors(&change.path).any(|dir| deleted.contains(dir))) {
            let conflict = conflicts.binary_search(&change.path).is_ok();
            let crowd =
                ancestors(&change.path).filter(|dir| !conflict && (is_git(dir) || created.contains(dir))).last();
            let row = |op, entry: Entry, detail| {
                let slash = if entry.is_dir() { &b"/"[..] } else { b"" };
                Row {
                    op,
                    path: Name([&files::shown(&change.path), slash].concat()),
                    detail,
                    conflict,
                    crowd: crowd.map(Name::from),
                }
            };
            if let Some((old, new)) = change.old.zip(change.new).filter(|(old, new)| old.is_dir() == new.is_dir()) {
                rows.push(row(Op::Overwrite, new, describe(&old, &new)));
                continue;
            }
            if let Some(old) = change.old {
                let held = under(changes, |change| &change.path, &change.path).iter();
                let files = held.filter(|change| change.old.is_some_and(|old| !old.is_dir())).count();
                let mut row = row(Op::Delete, old, if files > 0 { term::count(files, "file") } else { String::new() });
                if !under(conflicts, |path| path, &change.path).is_empty() {
                    (row.conflict, row.crowd) = (true, None);
                }
                rows.push(row);
            }
            if let Some(new) = change.new.filter(|new| conflict || !new.is_dir() || !filled.contains(&change.path[..]))
            {
                rows.push(row(Op::Create, new, String::new()));
            }
        }
        rows.sort_by(|a, b| a.path.cmp(&b.path));
        Report(rows)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Such as `2 created, 1 deleted`.
    pub fn totals(&self) -> String {
        let total = |(op, _, title, _): (Op, char, &str, Color)| {
            let count = self.0.iter().filter(|row| row.op == op).count();
            (count > 0).then(|| format!("{count} {}", title.to_lowercase()))
        };
        let totals: Vec<_> = GROUPS.into_iter().filter_map(total).collect();
        if totals.is_empty() { "no changes".into() } else { totals.join(", ") }
    }

    /// The groups, each cut at `most` lines.
    pub fn groups(&self, paint: Paint, most: usize) -> String {
        let mut text = String::new();
        for (op, _, title, color) in GROUPS {
            let rows: Vec<_> = self.0.iter().filter(|row| row.op == op).collect();
            if rows.is_empty() {
                continue;
            }
            let _ = writeln!(text, "{}", paint.with(color.bold(), title));
            let crowds = rows.chunk_by(|a, b| a.crowd == b.crowd);
            let lines: Vec<_> = crowds.flat_map(|rows| Row::lines(rows, paint, color)).collect();
            text.extend(lines.iter().take(most).map(|line| format!("  {line}\n")));
            if lines.len() > most {
                let _ = writeln!(text, "  and {} more", lines.len() - most);
            }
        }
        text
    }

    /// `A path` and the like, ended by newlines or else by NULs.
    pub fn porcelain(&self, nul: bool) -> Vec<u8> {
        let mut bytes = Vec::new();
        for row in &self.0 {
            bytes.extend(GROUPS.iter().filter(|group| group.0 == row.op).flat_map(|group| [group.1 as u8, b' ']));
            bytes.extend(if nul { row.path.to_vec() } else { quote(&row.path).into_bytes() });
            bytes.push(if nul { 0 } else { b'\n' });
        }
        bytes
    }

    /// A `change` record for each line.
    pub fn json(&self) -> String {
        let line = |row: &Row| {
            let (path, path_hex) = (row.path.lossy(), row.path.hex_if_lossy());
            jsonl::line(&Record::Change(record::Change {
                op: row.op,
                path,
                path_hex,
                reason: None,
                conflict: row.conflict,
            }))
        };
        self.0.iter().map(line).collect()
    }
}

/// The part of a list, sorted by path, that lies under a directory.
fn under<'a, T>(sorted: &'a [T], path: impl Fn(&T) -> &Name, dir: &[u8]) -> &'a [T] {
    let prefix = if dir.is_empty() { Vec::new() } else { [dir, b"/"].concat() };
    let rest = &sorted[sorted.partition_point(|item| path(item).0 < prefix)..];
    &rest[..rest.partition_point(|item| path(item).starts_with(&prefix))]
}

/// What has changed besides the content.
fn describe(old: &Entry, new: &Entry) -> String {
    if old.kind != new.kind {
        let kind = [(new.kind.is_file(), "file"), (new.kind.is_symlink(), "symlink")].into_iter().find(|(is, _)| *is);
        format!("now a {}", kind.map_or("special file", |(_, kind)| kind))
    } else if old.mode != new.mode {
        format!("mode {:03o} to {:03o}", old.mode.bits(), new.mode.bits())
    } else {
        String::new()
    }
}

/// A path as it is if that is harmless, or else in double quotes with C's escapes, as git has it.
fn quote(path: &[u8]) -> String {
    let text = term::escape(path);
    if text.as_bytes() == path && !text.contains(['"', '\\']) {
        return text;
    }
    let escaped = |byte: &u8| match byte {
        b'"' | b'\\' | b'\t' | b'\n' | b'\r' => byte.escape_ascii().to_string(),
        b' '..=b'~' => char::from(*byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", path.iter().map(escaped).collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_names_that_could_mislead_are_quoted() {
        assert_eq!(quote("café au lait".as_bytes()), "café au lait");
        assert_eq!(quote(b"a\n\"b\"\x1b\xe9"), r#""a\n\"b\"\033\351""#);
    }

    #[test]
    fn neighbours_are_not_under_a_directory() {
        let paths = ["a", "a.txt", "a/b", "a/c/d", "a0"].map(Name::from);
        assert_eq!(under(&paths, |path| path, b"a"), &paths[2..4]);
    }
}
