//! The text beside the list: what the item did, or what undoing it would do.

use std::borrow::Cow;

use oops_common::{
    record::{Patch, Row, trigger},
    term,
};

use crate::{
    query::{Answer, Preview},
    target::Target,
};

/// What a line is, and so its style.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Heading,
    /// The header of a hunk, or something done in git.
    Place,
    Added,
    Removed,
    Warning,
}

/// A line of the pane. Its text may be anything until [`Line::fit`] has made it harmless.
#[derive(Debug, PartialEq)]
pub struct Line<'a> {
    pub tone: Tone,
    text: Cow<'a, str>,
}

fn line<'a>(tone: Tone, text: impl Into<Cow<'a, str>>) -> Line<'a> {
    Line { tone, text: text.into() }
}

impl Line<'_> {
    /// The line as harmless text, in pieces of at most `width` columns.
    pub fn fit(&self, width: usize) -> Vec<String> {
        let text = term::escape_line(self.text.trim_end_matches('\n').as_bytes()).replace('\t', "    ");
        let mut pieces = Vec::new();
        let mut piece = String::new();
        let mut taken = 0;
        for letter in text.chars() {
            let columns = term::columns(letter.encode_utf8(&mut [0; 4]));
            if taken + columns > width && taken > 0 {
                pieces.push(std::mem::take(&mut piece));
                taken = 0;
            }
            piece.push(letter);
            taken += columns;
        }
        pieces.push(piece);
        pieces
    }
}

pub fn lines<'a>(target: &Target, answer: &'a Answer) -> Vec<Line<'a>> {
    match answer {
        Answer::Show(shown) => what_it_did(target, shown),
        Answer::Undo(preview) => what_undo_would_do(preview),
        Answer::Failed(why) => vec![line(Tone::Warning, why)],
        Answer::Rows(_) => Vec::new(),
    }
}

fn what_it_did<'a>(target: &Target, shown: &'a Row) -> Vec<Line<'a>> {
    let mut lines = Vec::new();
    if target.path.is_none() {
        let is_prompt = shown.snapshot.trigger == trigger::PROMPT && shown.what != "you";
        let message = if is_prompt { &shown.snapshot.message } else { &shown.summary };
        lines.push(line(Tone::Heading, term::one_line(message)));
        for step in &shown.steps {
            let sign = if step.trigger == trigger::PRE_BASH { "$" } else { " " };
            lines.push(line(Tone::Plain, format!("{sign} {}", term::one_line(&step.message))));
        }
        for commit in &shown.commits {
            lines.push(line(Tone::Place, format!("commit {:.7} {}", commit.id, commit.subject)));
        }
        if shown.effects.git && shown.commits.is_empty() {
            lines.push(line(Tone::Place, "It changed something in git."));
        }
    }
    for patch in &shown.patches {
        let has_hunk = target.hunk.is_none() || patch.hunks.iter().any(|hunk| hunk.id == target.hunk);
        if has_hunk && target.path.as_ref().is_none_or(|path| *path == patch.file.path()) {
            add_patch(&mut lines, patch, target.hunk.as_deref());
        }
    }
    lines
}

fn add_patch<'a>(lines: &mut Vec<Line<'a>>, patch: &'a Patch, only_hunk: Option<&str>) {
    if !lines.is_empty() {
        lines.push(line(Tone::Plain, ""));
    }
    let undone = |is_undone| if is_undone { " [undone]" } else { "" };
    lines.push(line(Tone::Heading, format!("{} {}{}", patch.file.status, patch.file.path(), undone(patch.reverted))));
    if let Some(why) = &patch.hidden {
        lines.push(line(Tone::Warning, format!("Not shown: {why}.")));
    }
    for hunk in patch.hunks.iter().filter(|hunk| only_hunk.is_none() || hunk.id.as_deref() == only_hunk) {
        lines.push(line(Tone::Place, format!("{}{}", hunk.header.trim_end(), undone(hunk.reverted))));
        lines.extend(hunk.lines.iter().map(|text| line(tone_in_hunk(text), text)));
    }
}

fn tone_in_hunk(text: &str) -> Tone {
    match text.as_bytes().first() {
        Some(b'+') => Tone::Added,
        Some(b'-') => Tone::Removed,
        Some(b'@') => Tone::Place,
        _ => Tone::Plain,
    }
}

fn what_undo_would_do(preview: &Preview) -> Vec<Line<'_>> {
    let mut lines = Vec::new();
    if preview.is_blocked {
        lines.push(line(Tone::Warning, "Conflict: u would stop, change nothing, and say what you can do."));
    }
    lines.extend(preview.remarks.lines().map(|remark| line(Tone::Warning, remark)));
    let mut is_in_hunk = false;
    for text in preview.patch.split_terminator('\n') {
        if text.starts_with("@@") {
            is_in_hunk = true;
        } else if text.starts_with("diff ") {
            is_in_hunk = false;
        }
        if is_in_hunk {
            lines.push(line(tone_in_hunk(text), text));
        } else if !["index ", "--- ", "+++ "].iter().any(|start| text.starts_with(start)) {
            lines.push(line(Tone::Heading, text));
        }
    }
    if lines.is_empty() {
        lines.push(line(Tone::Plain, "It would change no file."));
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_made_harmless_and_folded_by_columns() {
        assert_eq!(line(Tone::Added, "+日本語\n").fit(4), ["+日", "本語"]);
        assert!(!line(Tone::Added, "+\x1b[2J").fit(80)[0].contains('\x1b'));
    }
}
