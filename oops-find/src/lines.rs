//! Comparing the lines of two texts as `git blame -w` does: with no regard to white space.

use std::hash::{Hash, Hasher};

use foldhash::HashMap;
use gix::{
    bstr::ByteSlice,
    diff::blob::{Algorithm, Diff, InternedInput},
};
use oops_common::jsonl;

/// One version of a file.
#[derive(Debug, Default)]
pub struct Text {
    bytes: Vec<u8>,
    /// The same with no white space but its newlines.
    bare: Vec<u8>,
}

/// A line, which equals any other with the same `bare` part. Its indent still decides between equally good alignments.
#[derive(Clone, Copy, Debug, Default, Eq)]
struct Line<'a> {
    whole: &'a [u8],
    bare: &'a [u8],
}

impl PartialEq for Line<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.bare == other.bare
    }
}

impl Hash for Line<'_> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.bare.hash(hasher);
    }
}

impl AsRef<[u8]> for Line<'_> {
    fn as_ref(&self) -> &[u8] {
        self.whole
    }
}

impl Text {
    /// A binary file has no lines.
    pub fn new(bytes: &[u8]) -> Option<Text> {
        let bytes = jsonl::decode(bytes).into_owned();
        if oops_store::patch::is_binary(&bytes) {
            return None;
        }
        let bare = bytes.iter().copied().filter(|byte| *byte == b'\n' || !byte.is_ascii_whitespace()).collect();
        Some(Text { bytes, bare })
    }

    /// Its lines, without their ends.
    pub fn lines(&self) -> impl Iterator<Item = &[u8]> {
        self.bytes.lines()
    }

    fn tokens(&self) -> impl Iterator<Item = Line<'_>> {
        self.lines().zip(self.bare.split_str("\n")).map(|(whole, bare)| Line { whole, bare })
    }

    /// For each of its lines, the line of an older version that it is.
    pub fn sources_in(&self, old: &Text) -> Vec<Option<usize>> {
        let mut input = InternedInput::default();
        input.update_before(old.tokens());
        input.update_after(self.tokens());
        let mut diff = Diff::compute(Algorithm::Myers, &input);
        diff.postprocess_lines(&input);
        let mut kept = (0..input.before.len()).filter(|line| !diff.is_removed(*line as u32));
        (0..input.after.len()).map(|line| if diff.is_added(line as u32) { None } else { kept.next() }).collect()
    }

    /// How much of the longer of two texts is in lines that both have, from 0 to 100.
    pub fn likeness(&self, other: &Text) -> usize {
        let mut unpaired: HashMap<Line, usize> = HashMap::default();
        for line in other.tokens() {
            *unpaired.entry(line).or_default() += 1;
        }
        let mut shared = 0;
        for line in self.tokens() {
            if let Some(count) = unpaired.get_mut(&line).filter(|count| **count > 0) {
                *count -= 1;
                shared += line.bare.len() + 1;
            }
        }
        (100 * shared / self.bare.len().max(other.bare.len()).max(1)).min(100)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(text: &str) -> Text {
        Text::new(text.as_bytes()).unwrap()
    }

    #[test]
    fn white_space_line_ends_and_a_byte_order_mark_change_no_line() {
        let new = text("\u{feff}  a = 1\r\nnew\r\n\tb\r\n  ");
        assert_eq!(new.sources_in(&text("gone\na=1\nb\n\n")), [Some(1), None, Some(2), Some(3)]);
    }

    #[test]
    fn likeness_is_the_shared_part_of_the_longer_text() {
        assert_eq!(text("a\nb\n").likeness(&text(" b\na\nc\nd\n")), 50);
        assert_eq!(text("").likeness(&text("")), 0);
    }
}
