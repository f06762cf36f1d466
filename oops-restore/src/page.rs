//! Laying text out for a terminal of some width.

use std::collections::BTreeSet;

use oops_common::{
    name::Name,
    term::{self, Paint, Style},
};

/// A group is cut after this many entries.
pub const GROUP: usize = 20;

/// One entry of a group.
#[derive(Debug, Default)]
pub struct Item {
    pub label: String,
    /// What to say about it.
    pub remark: String,
    /// Lines of its own below it.
    pub details: Vec<String>,
}

impl Item {
    pub fn new(label: impl ToString, remark: impl ToString) -> Item {
        Item { label: label.to_string(), remark: remark.to_string(), details: Vec::new() }
    }
}

/// Text that is being put together for output.
pub struct Page {
    paint: Paint,
    width: usize,
    pub text: String,
    /// The paths that could not be restored, which the groups of changes leave out.
    pub failed: BTreeSet<Name>,
}

impl Page {
    pub fn new(paint: Paint) -> Page {
        Page { paint, width: term::width().min(100), text: String::new(), failed: BTreeSet::new() }
    }

    pub fn paragraph(&mut self, style: impl Into<Style>, words: &str) {
        if !self.text.is_empty() {
            self.text.push('\n');
        }
        self.continue_paragraph(style, words);
    }

    /// Like a paragraph, with no empty line before it.
    pub fn continue_paragraph(&mut self, style: impl Into<Style>, words: &str) {
        self.text += &(self.paint.with(style, term::wrap(words, "", self.width).trim_end()) + "\n");
    }

    /// A title above what `fill` writes, unless that is nothing.
    pub fn section(&mut self, title: &str, fill: impl FnOnce(&mut Page)) {
        let before = self.text.len();
        self.paragraph(Style::new().bold().underline(), title);
        let titled = self.text.len();
        fill(self);
        if self.text.len() == titled {
            self.text.truncate(before);
        }
    }

    /// A line that is cut where it does not fit.
    pub fn line(&mut self, words: &str) {
        self.text += &(term::cut(words, self.width) + "\n");
    }

    /// A command that can be copied, and what it is for.
    pub fn way_out(&mut self, command: &str, purpose: &str) {
        const COLUMN: usize = 28;
        if term::columns(command) < COLUMN {
            self.text += &format!("  {command:COLUMN$}{purpose}\n");
        } else {
            self.text += &format!("  {command}\n  {:COLUMN$}{purpose}\n", "");
        }
    }

    /// A heading with a count, then the first few items.
    pub fn group(&mut self, style: Style, title: &str, items: &[Item]) {
        self.group_of_at_most(GROUP, style, title, items);
    }

    pub fn group_of_at_most(&mut self, most: usize, style: Style, title: &str, items: &[Item]) {
        if items.is_empty() {
            return;
        }
        self.paragraph(style.bold(), &format!("{title} ({}):", items.len()));
        for Item { label, remark, details } in items.iter().take(most) {
            self.text += &format!("  {}", self.paint.with(style, label));
            if remark.is_empty() {
                self.text.push('\n');
            } else if term::columns(label) + term::columns(remark) + 4 <= self.width {
                self.text += &format!("  {remark}\n");
            } else {
                self.text += &format!("\n{}", term::wrap(remark, "      ", self.width));
            }
            for detail in details {
                self.line(&format!("      {detail}"));
            }
        }
        if let Some(more) = term::and_more(items.len().saturating_sub(most)) {
            self.text += &format!("  {more}\n");
        }
    }
}
