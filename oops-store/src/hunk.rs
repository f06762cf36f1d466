//! The hunks of a change to a text: the pieces of a patch that can be taken back one by one.

use std::ops::Range;

use gix::{
    bstr::ByteSlice,
    diff::blob::{Algorithm, Diff, InternedInput, sources::byte_lines},
};

use crate::objects::{self, Kind};

/// Lines of context around a change. Changes whose contexts would meet are one hunk.
const CONTEXT: u32 = 3;

/// Some changed lines, with those around them.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Hunk {
    /// Such as `@@ -4,7 +4,6 @@`.
    pub header: String,
    /// As a patch has them: each starts with its sign, and has no newline.
    pub lines: Vec<Vec<u8>>,
    /// The lines from its first change to its last, counted from 0, in the old text and in the new.
    old: Range<usize>,
    new: Range<usize>,
}

impl Hunk {
    /// Eight hexadecimal digits that name it among the hunks of a row.
    pub fn id(&self, path: &[u8]) -> String {
        let all = [path, self.header.as_bytes(), &self.lines.join(&b'\n')].join(&0);
        format!("{:.8}", objects::hash(Kind::Blob, &all).unwrap_or_default().to_string())
    }

    fn add(&mut self, sign: u8, lines: &[&[u8]]) {
        for line in lines {
            self.lines.push([&[sign], line.strip_suffix(b"\n").unwrap_or(line)].concat());
            if !line.ends_with(b"\n") {
                self.lines.push(br"\ No newline at end of file".into());
            }
        }
    }
}

/// The ID of a file's change of mode, which can be taken back like a hunk.
pub fn mode_id(path: &[u8], before: u16, after: u16) -> String {
    Hunk { header: format!("{before:o} {after:o}"), lines: Vec::new(), old: 0..0, new: 0..0 }.id(path)
}

fn widen(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}

/// A range of lines as a hunk's header has it, such as `4,7`.
fn format_range(lines: Range<usize>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => format!("{}", lines.start + 1),
        length => format!("{},{length}", lines.start + 1),
    }
}

/// Compares two texts line by line.
pub(crate) fn compare(old: &[u8], new: &[u8]) -> Diff {
    let input = InternedInput::new(byte_lines(old), byte_lines(new));
    let mut diff = Diff::compute(Algorithm::Histogram, &input);
    diff.postprocess_lines(&input);
    diff
}

/// The hunks that make one text of another.
pub fn split(old: &[u8], new: &[u8]) -> Vec<Hunk> {
    let changes: Vec<_> = compare(old, new).hunks().collect();
    let old: Vec<&[u8]> = old.lines_with_terminator().collect();
    let new: Vec<&[u8]> = new.lines_with_terminator().collect();
    let mut hunks = Vec::new();
    for group in changes.chunk_by(|a, b| b.before.start - a.before.end <= 2 * CONTEXT) {
        let first = &group[0];
        let last = &group[group.len() - 1];
        let in_old = widen(&(first.before.start..last.before.end));
        let in_new = widen(&(first.after.start..last.after.end));
        let lead = in_old.start.min(CONTEXT as usize);
        let trail = (old.len() - in_old.end).min(CONTEXT as usize);
        let with_context = |lines: &Range<usize>| format_range(lines.start - lead..lines.end + trail);
        let header = format!("@@ -{} +{} @@", with_context(&in_old), with_context(&in_new));
        let mut at = in_old.start - lead;
        let mut hunk = Hunk { header, lines: Vec::new(), old: in_old, new: in_new };
        for change in group {
            hunk.add(b' ', &old[at..change.before.start as usize]);
            hunk.add(b'-', &old[widen(&change.before)]);
            hunk.add(b'+', &new[widen(&change.after)]);
            at = change.before.end as usize;
        }
        hunk.add(b' ', &old[at..at + trail]);
        hunks.push(hunk);
    }
    hunks
}

/// The new text with some of the hunks that [`split`] gave taken back. They are in its order.
pub fn without(old: &[u8], new: &[u8], hunks: &[&Hunk]) -> Vec<u8> {
    let old: Vec<&[u8]> = old.lines_with_terminator().collect();
    let mut lines: Vec<&[u8]> = new.lines_with_terminator().collect();
    for hunk in hunks.iter().rev() {
        lines.splice(hunk.new.clone(), old[hunk.old.clone()].iter().copied());
    }
    lines.concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_hunk_can_be_taken_back_alone() {
        let old: String = (1..=30).map(|line| format!("{line}\n")).collect();
        let new = old.replace("\n2\n", "\ntwo\nmore\n").replace("15\n", "").replace("30\n", "30");
        let (old, new) = (old.as_bytes(), new.as_bytes());
        let hunks = split(old, new);
        assert_eq!(
            hunks.iter().map(|hunk| &*hunk.header).collect::<Vec<_>>(),
            ["@@ -1,5 +1,6 @@", "@@ -12,7 +13,6 @@", "@@ -27,4 +27,4 @@"]
        );
        assert_eq!(without(old, new, &hunks.iter().collect::<Vec<_>>()), old);
        assert_eq!(without(old, new, &[&hunks[1]]), new.replace("14\n", "14\n15\n"));
        assert_ne!(hunks[0].id(b"a"), hunks[0].id(b"b"));
    }
}
