//! Changes as people and programs read them.

use std::{collections::HashSet, fmt::Write};

use oops_common::{
    jsonl,
    name::Name,
    record::{self, Op, Record},
    term::{self, Color, Paint, Style},
};
use oops_store::key;
use rustix::fs::FileType;

use super::files::{self, Change, FileInfo, is_dir};

/// With more changes than this in a new directory, people see them as one line.
const MOST_IN_NEW_DIR: usize = 20;

/// The changes of one kind, which are listed together.
struct Group {
    op: Op,
    /// What stands for them with `--porcelain`.
    letter: u8,
    title: &'static str,
    color: Color,
}

const GROUPS: [Group; 3] = [
    Group { op: Op::Create, letter: b'A', title: "Created", color: Color::Green },
    Group { op: Op::Overwrite, letter: b'M', title: "Modified", color: Color::Yellow },
    Group { op: Op::Delete, letter: b'D', title: "Deleted", color: Color::Red },
];

/// One line of a diff.
#[derive(Debug, PartialEq, Eq)]
struct Item {
    op: Op,
    /// A directory's ends in `/`.
    path: Name,
    /// What there is to add for people, such as `mode 644 to 755`.
    detail: String,
    conflict: bool,
    /// The outermost `.git` or new directory that it lies in. Many items in there are folded into one line.
    folds_into: Option<Name>,
}

impl Item {
    fn new(op: Op, path: &[u8], info: &FileInfo) -> Item {
        let mut path = files::shown(path);
        if info.is_dir() {
            path.0.push(b'/');
        }
        Item { op, path, detail: String::new(), conflict: false, folds_into: None }
    }

    fn text(&self, paint: Paint, color: Color) -> String {
        let mut text = paint.with(color, &self.path);
        if !self.detail.is_empty() {
            text += &aside(&self.detail, paint);
        }
        if self.conflict {
            text += &paint.with(Color::Red.bold(), "  conflict: changed outside the sandbox too");
        }
        text
    }
}

fn aside(text: &str, paint: Paint) -> String {
    format!("  {}", paint.with(Style::new().dimmed(), format!("({text})")))
}

/// The lines of text for some items that all fold into the same directory, or into none.
fn folded(items: &[&Item], paint: Paint, color: Color) -> Vec<String> {
    if let Some(dir) = &items[0].folds_into {
        let most = if is_git(dir) { 1 } else { MOST_IN_NEW_DIR };
        if items.len() > most {
            return vec![paint.with(color, format!("{dir}/…")) + &aside(&term::count(items.len(), "path"), paint)];
        }
    }
    items.iter().map(|item| item.text(paint, color)).collect()
}

fn is_git(dir: &[u8]) -> bool {
    key::base(dir) == b".git"
}

/// What some changes do to directories.
#[derive(Default)]
struct Dirs<'a> {
    created: HashSet<&'a [u8]>,
    deleted: HashSet<&'a [u8]>,
    /// Those with a change right in them.
    changed_inside: HashSet<&'a [u8]>,
}

impl<'a> Dirs<'a> {
    fn of(changes: &'a [Change]) -> Dirs<'a> {
        let mut dirs = Dirs::default();
        for change in changes.iter().filter(|change| change.visible) {
            dirs.changed_inside.extend(key::ancestors(&change.path).next());
            if is_dir(change.old) && !is_dir(change.new) {
                dirs.deleted.insert(&change.path);
            } else if !is_dir(change.old) && is_dir(change.new) && !change.path.is_empty() {
                dirs.created.insert(&change.path);
            }
        }
        dirs
    }

    /// Gives the item for a path the directory that it folds into. A conflict always gets a line of its own.
    fn fold(&self, mut item: Item, path: &[u8]) -> Item {
        if !item.conflict {
            let outermost = key::ancestors(path).filter(|dir| is_git(dir) || self.created.contains(dir)).last();
            item.folds_into = outermost.map(Name::from);
        }
        item
    }
}

/// The lines of a diff, sorted by path. A deleted directory stands for all that it held, and a
/// created one shows only when nothing in it does.
#[derive(Debug)]
pub struct Report {
    items: Vec<Item>,
}

impl Report {
    /// `changes` and `conflicts` are sorted by path.
    pub fn new(changes: &[Change], conflicts: &[Name]) -> Report {
        let dirs = Dirs::of(changes);
        let mut items = Vec::new();
        for change in changes {
            let path = &change.path;
            if !change.visible || key::ancestors(path).any(|dir| dirs.deleted.contains(dir)) {
                continue;
            }
            let conflict = conflicts.binary_search(path).is_ok();
            if let Some((old, new)) = change.old.zip(change.new)
                && old.is_dir() == new.is_dir()
            {
                let item = Item { detail: describe(&old, &new), conflict, ..Item::new(Op::Overwrite, path, &new) };
                items.push(dirs.fold(item, path));
                continue;
            }
            if let Some(old) = change.old {
                let inside = under(changes, |change| &change.path, path);
                let files = inside.iter().filter(|change| change.old.is_some_and(|old| !old.is_dir())).count();
                let detail = if files > 0 { term::count(files, "file") } else { String::new() };
                let conflict = conflict || !under(conflicts, |path| path, path).is_empty();
                items.push(dirs.fold(Item { detail, conflict, ..Item::new(Op::Delete, path, &old) }, path));
            }
            if let Some(new) = change.new
                && (conflict || !new.is_dir() || !dirs.changed_inside.contains(&path[..]))
            {
                items.push(dirs.fold(Item { conflict, ..Item::new(Op::Create, path, &new) }, path));
            }
        }
        items.sort_by(|a, b| a.path.cmp(&b.path));
        Report { items }
    }

    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    /// Such as `2 created, 1 deleted`.
    pub fn totals(&self) -> String {
        let mut totals = Vec::new();
        for group in GROUPS {
            let count = self.items.iter().filter(|item| item.op == group.op).count();
            if count > 0 {
                totals.push(format!("{count} {}", group.title.to_lowercase()));
            }
        }
        if totals.is_empty() { "no changes".into() } else { totals.join(", ") }
    }

    /// The groups, each cut at `most` lines.
    pub fn groups(&self, paint: Paint, most: usize) -> String {
        let mut text = String::new();
        for Group { op, title, color, .. } in GROUPS {
            let items: Vec<_> = self.items.iter().filter(|item| item.op == op).collect();
            if items.is_empty() {
                continue;
            }
            let _ = writeln!(text, "{}", paint.with(color.bold(), title));
            let runs = items.chunk_by(|a, b| a.folds_into == b.folds_into);
            for line in term::first_lines(runs.flat_map(|run| folded(run, paint, color)), most) {
                let _ = writeln!(text, "  {line}");
            }
        }
        text
    }

    /// `A path` and the like, one for each line of the diff.
    pub fn porcelain(&self, ending: Ending) -> Vec<u8> {
        let mut bytes = Vec::new();
        for item in &self.items {
            if let Some(group) = GROUPS.iter().find(|group| group.op == item.op) {
                bytes.extend([group.letter, b' ']);
            }
            match ending {
                Ending::Newline => {
                    bytes.extend(quote_like_git(&item.path).bytes());
                    bytes.push(b'\n');
                }
                Ending::Nul => {
                    bytes.extend_from_slice(&item.path);
                    bytes.push(0);
                }
            }
        }
        bytes
    }

    /// A `change` record for each line.
    pub fn json(&self) -> String {
        let line = |item: &Item| {
            jsonl::line(&Record::Change(record::Change {
                op: item.op,
                path: item.path.lossy(),
                path_hex: item.path.hex_if_lossy(),
                reason: None,
                conflict: item.conflict,
            }))
        };
        self.items.iter().map(line).collect()
    }
}

/// What follows each path with `--porcelain`.
#[derive(Clone, Copy, Debug)]
pub enum Ending {
    /// A path that could mislead is quoted.
    Newline,
    /// No path is quoted.
    Nul,
}

/// The part of a list, sorted by path, that lies under a directory.
fn under<'a, T>(sorted: &'a [T], path: impl Fn(&T) -> &Name, dir: &[u8]) -> &'a [T] {
    let prefix = if dir.is_empty() { Vec::new() } else { [dir, b"/"].concat() };
    let rest = &sorted[sorted.partition_point(|item| path(item).0 < prefix)..];
    &rest[..rest.partition_point(|item| path(item).starts_with(&prefix))]
}

/// What has changed besides the content.
fn describe(old: &FileInfo, new: &FileInfo) -> String {
    if old.kind != new.kind {
        let kind = match new.kind {
            FileType::RegularFile => "file",
            FileType::Symlink => "symlink",
            _ => "special file",
        };
        format!("now a {kind}")
    } else if old.mode != new.mode {
        format!("mode {:03o} to {:03o}", old.mode.bits(), new.mode.bits())
    } else {
        String::new()
    }
}

/// A path as it is if that is harmless, or else in double quotes with C's escapes, as git has it.
fn quote_like_git(path: &[u8]) -> String {
    let text = term::escape(path);
    if text.as_bytes() == path && !text.contains(['"', '\\']) {
        return text;
    }
    oops_store::patch::quoted(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_names_that_could_mislead_are_quoted() {
        assert_eq!(quote_like_git("café au lait".as_bytes()), "café au lait");
        assert_eq!(quote_like_git(b"a\n\"b\"\x1b\xe9"), r#""a\n\"b\"\033\351""#);
    }

    #[test]
    fn neighbours_are_not_under_a_directory() {
        let paths = ["a", "a.txt", "a/b", "a/c/d", "a0"].map(Name::from);
        assert_eq!(under(&paths, |path| path, b"a"), &paths[2..4]);
    }
}
