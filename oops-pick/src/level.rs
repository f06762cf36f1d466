//! One list on the way from turns to hunks.

use std::sync::Arc;

use jiff::Timestamp;
use oops_common::{
    record::{Hunk, Patch, Row, trigger},
    term::{self, Paint},
};

use crate::target::Target;

/// What a level lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Rows,
    Commands,
    Files,
    Hunks,
}

#[derive(Debug)]
pub struct Item {
    pub target: Target,
    /// Safe for a terminal.
    pub label: String,
    /// What the filter looks at, in lower case.
    searched: String,
    pub is_undone: bool,
}

impl Item {
    fn new(target: Target, label: String) -> Item {
        let mut searched = label.clone();
        if target.path.is_none() {
            searched = format!("{searched} {} {}", target.row.snapshot.id, target.row.snapshot.message);
        }
        Item { target, label, searched: searched.to_lowercase(), is_undone: false }
    }

    pub fn of_row(row: Row) -> Item {
        let snapshot = &row.snapshot;
        let summary = if row.summary.is_empty() { &snapshot.message } else { &row.summary };
        let age = term::age(snapshot.time, Timestamp::now());
        let age = age.trim_end_matches(" ago");
        let label = format!("{:.7} {age:>3}  {:8} {} {}", snapshot.id, row.what, tally(&row), term::one_line(summary));
        let is_undone = snapshot.reverted;
        Item { is_undone, ..Item::new(Target::whole(Arc::new(row)), term::escape(label.as_bytes())) }
    }

    fn of_file(row: &Arc<Row>, patch: &Patch) -> Item {
        let path = patch.file.path();
        let lines = patch.file.added.zip(patch.file.removed).map(|(added, removed)| format!("  +{added} -{removed}"));
        let label = format!("{} {path}{}", patch.file.status, lines.unwrap_or_default());
        let target = Target { row: row.clone(), path: Some(path), hunk: None };
        Item { is_undone: patch.reverted, ..Item::new(target, label) }
    }

    fn of_hunk(row: &Arc<Row>, patch: &Patch, hunk: &Hunk) -> Item {
        let path = patch.file.path();
        let first_change = hunk.lines.iter().position(|line| line.starts_with(['+', '-'])).unwrap_or(0);
        let first_with = |sign: char| hunk.lines.iter().find_map(|line| Some((sign, line.strip_prefix(sign)?)));
        let label = match first_with('+').or(first_with('-')) {
            Some((sign, text)) => {
                let line = first_line(&hunk.header) + first_change;
                format!("{path}:{line}  {sign} {}", term::cut(&term::one_line(text), 200))
            }
            None => format!("{path}  {}", hunk.header),
        };
        Item::new(Target { row: row.clone(), path: Some(path), hunk: hunk.id.clone() }, label)
    }
}

/// The `C` of `@@ -A,B +C,D @@`.
fn first_line(header: &str) -> usize {
    let after_plus = header.split_once('+').map_or("", |(_, rest)| rest);
    after_plus.split([',', ' ']).next().and_then(|number| number.parse().ok()).unwrap_or(1)
}

fn tally(row: &Row) -> String {
    format!("{:9}", row.tally(Paint(false)))
}

#[derive(Debug)]
pub struct Level {
    pub kind: Kind,
    /// What it is a list of.
    pub title: String,
    pub items: Vec<Item>,
    pub filter: String,
    /// A place among the items that pass the filter.
    pub cursor: usize,
}

impl Level {
    fn new(kind: Kind, title: String, items: Vec<Item>) -> Level {
        Level { kind, title, items, filter: String::new(), cursor: 0 }
    }

    pub fn of_rows(rows: Vec<Row>) -> Level {
        Level::new(Kind::Rows, "turns".into(), rows.into_iter().map(Item::of_row).collect())
    }

    /// The level below an item of a level of this `kind`. `shown` is what its row did.
    pub fn below(kind: Kind, target: &Target, shown: &Row) -> Option<Level> {
        let row = &target.row;
        match kind {
            Kind::Rows if !shown.steps.is_empty() => Some(Level::of_commands(row, shown)),
            Kind::Rows | Kind::Commands => {
                let items = shown.patches.iter().map(|patch| Item::of_file(row, patch)).collect();
                Some(Level::new(Kind::Files, format!("files of {:.7}", row.snapshot.id), items))
            }
            Kind::Files => {
                let patches = shown.patches.iter().filter(|patch| Some(patch.file.path()) == target.path);
                let items = patches.flat_map(|patch| standing_hunks(row, patch)).collect();
                Some(Level::new(Kind::Hunks, "hunks".into(), items))
            }
            Kind::Hunks => None,
        }
    }

    fn of_commands(turn: &Arc<Row>, shown: &Row) -> Level {
        let label = format!("{:.7}  {} all of this turn", turn.snapshot.id, tally(turn));
        let is_undone = shown.snapshot.reverted;
        let mut items = vec![Item { is_undone, ..Item::new(Target::whole(turn.clone()), label) }];
        for step in &shown.steps {
            let mut row = Row::default();
            row.snapshot = turn.snapshot.clone();
            row.snapshot.id.clone_from(&step.id);
            row.snapshot.trigger.clone_from(&step.trigger);
            row.snapshot.message.clone_from(&step.message);
            row.snapshot.changes = step.changes;
            let sign = if step.trigger == trigger::PRE_BASH { "$ " } else { "" };
            let label = format!("{:.7}  {} {sign}{}", step.id, tally(&row), term::one_line(&step.message));
            items.push(Item { is_undone, ..Item::new(Target::whole(Arc::new(row)), label) });
        }
        Level::new(Kind::Commands, format!("commands of {:.7}", turn.snapshot.id), items)
    }

    /// All of a row's hunks that still stand, in one list.
    pub fn of_all_hunks(row: &Arc<Row>, shown: &Row) -> Level {
        let items = shown.patches.iter().flat_map(|patch| standing_hunks(row, patch)).collect();
        let title = format!("hunks of {:.7} {}", row.snapshot.id, term::one_line(&shown.summary));
        Level::new(Kind::Hunks, title, items)
    }

    /// The items that have every word of the filter.
    pub fn visible(&self) -> Vec<&Item> {
        let filter = self.filter.to_lowercase();
        self.items.iter().filter(|item| filter.split_whitespace().all(|word| item.searched.contains(word))).collect()
    }

    pub fn current(&self) -> Option<&Item> {
        self.visible().get(self.cursor).copied()
    }

    pub fn move_by(&mut self, steps: isize) {
        self.cursor = self.cursor.saturating_add_signed(steps).min(self.visible().len().saturating_sub(1));
    }
}

/// The hunks of a file that have not been taken back. A file that was made or deleted, or is no text, is one item.
fn standing_hunks(row: &Arc<Row>, patch: &Patch) -> Vec<Item> {
    if patch.reverted {
        return Vec::new();
    }
    if patch.hunks.iter().all(|hunk| hunk.id.is_none()) {
        return vec![Item::of_file(row, patch)];
    }
    patch.hunks.iter().filter(|hunk| !hunk.reverted).map(|hunk| Item::of_hunk(row, patch, hunk)).collect()
}
