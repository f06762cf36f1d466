//! Comparing the lines of two texts as `git blame -w` does: with no regard to white space.

use std::hash::{Hash, Hasher};

use foldhash::HashMap;
use gix::{
    bstr::ByteSlice,
    diff::blob::{Algorithm, Diff, InternedInput},
};
use oops_common::{Result, jsonl, name::Name};
use oops_store::{Node, gate::Gate, patch};

/// So many lines around a change are compared with it. They decide where a change is put that fits in several places.
const CONTEXT: usize = 24;

/// For each line of a version, its number from 0 in an older version, or `None` if the line is new.
pub type Sources = Vec<Option<usize>>;

/// One version of a file.
#[derive(Debug, Default)]
pub struct Text {
    bytes: Vec<u8>,
}

/// Some whole lines, ready to be compared.
struct Stretch<'a> {
    bytes: &'a [u8],
    /// The same with no white space but its newlines.
    bare: Vec<u8>,
}

impl<'a> Stretch<'a> {
    fn of(bytes: &'a [u8]) -> Stretch<'a> {
        let mut bare = bytes.to_vec();
        bare.retain(|byte| *byte == b'\n' || !byte.is_ascii_whitespace());
        Stretch { bytes, bare }
    }

    fn tokens(&self) -> impl Iterator<Item = Line<'_>> {
        self.bytes.lines().zip(self.bare.split_str("\n")).map(|(whole, bare)| Line { whole, bare })
    }
}

fn count_lines(bytes: &[u8]) -> usize {
    let has_open_end = !bytes.is_empty() && !bytes.ends_with(b"\n");
    memchr::memchr_iter(b'\n', bytes).count() + usize::from(has_open_end)
}

/// How many bytes two texts have in common at their start, and at their end. The two parts do not overlap.
#[derive(Clone, Copy)]
struct CommonEnds {
    head: usize,
    tail: usize,
}

impl CommonEnds {
    /// It compares whole blocks, which is quick, and may miss the last few equal bytes at each end.
    fn roughly(old: &[u8], new: &[u8]) -> CommonEnds {
        const BLOCK: usize = 64;
        let is_equal = |(old, new): &(&[u8], &[u8])| old == new;
        let head = old.chunks_exact(BLOCK).zip(new.chunks_exact(BLOCK)).take_while(is_equal).count() * BLOCK;
        let from_the_end = old[head..].rchunks_exact(BLOCK).zip(new[head..].rchunks_exact(BLOCK));
        CommonEnds { head, tail: from_the_end.take_while(is_equal).count() * BLOCK }
    }

    /// Only the whole lines that are far from any change. A diff can leave those out, and still give the same result.
    fn far_from_changes(old: &[u8], new: &[u8]) -> CommonEnds {
        let equal = CommonEnds::roughly(old, new);
        // If the change repeats the lines beside it, a diff may put it on either side of them. So the margin is longer
        // than the change.
        let changed_lines = count_lines(equal.middle_of(old)).max(count_lines(equal.middle_of(new)));
        let margin = CONTEXT + changed_lines;
        let end_of_head = memchr::memrchr_iter(b'\n', &old[..equal.head]).nth(margin);
        let start_of_tail = memchr::memchr_iter(b'\n', &old[old.len() - equal.tail..]).nth(margin);
        CommonEnds {
            head: end_of_head.map_or(0, |newline| newline + 1),
            tail: start_of_tail.map_or(0, |newline| equal.tail - newline - 1),
        }
    }

    /// What lies between the two ends, in either of the texts.
    fn middle_of(self, text: &[u8]) -> &[u8] {
        &text[self.head..text.len() - self.tail]
    }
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
        if patch::is_binary(&bytes) {
            return None;
        }
        Some(Text { bytes })
    }

    /// A file from the store. One that is binary, or may not be shown, counts as empty.
    pub fn read(gate: &Gate, path: &Name, node: &Node) -> Result<Text> {
        Ok(gate.read(path, node)?.bytes().and_then(Text::new).unwrap_or_default())
    }

    /// Its lines, without their ends.
    pub fn lines(&self) -> impl Iterator<Item = &[u8]> {
        self.bytes.lines()
    }

    /// Where each of its lines is in an older version.
    pub fn sources_in(&self, old: &Text) -> Sources {
        let common = CommonEnds::far_from_changes(&old.bytes, &self.bytes);
        let before = Stretch::of(common.middle_of(&old.bytes));
        let after = Stretch::of(common.middle_of(&self.bytes));
        let mut input = InternedInput::default();
        input.reserve(count_lines(before.bytes) as u32, count_lines(after.bytes) as u32);
        input.update_before(before.tokens());
        input.update_after(after.tokens());
        let mut diff = Diff::compute(Algorithm::Myers, &input);
        diff.postprocess_lines(&input);

        let start = count_lines(&old.bytes[..common.head]);
        let end = start + input.before.len();
        let mut sources: Sources = (0..start).map(Some).collect();
        let mut kept = (start..end).filter(|line| !diff.is_removed((line - start) as u32));
        sources.reserve(input.after.len());
        for line in 0..input.after.len() {
            sources.push(if diff.is_added(line as u32) { None } else { kept.next() });
        }
        let lines_in_tail = count_lines(&old.bytes[old.bytes.len() - common.tail..]);
        sources.extend((end..end + lines_in_tail).map(Some));
        sources
    }

    /// How much of the longer of two texts is in lines that both have, from 0 to 100.
    pub fn likeness(&self, other: &Text) -> usize {
        let own = Stretch::of(&self.bytes);
        let other = Stretch::of(&other.bytes);
        let mut unpaired: HashMap<Line, usize> = HashMap::default();
        for line in other.tokens() {
            *unpaired.entry(line).or_default() += 1;
        }
        let mut shared = 0;
        for line in own.tokens() {
            if let Some(count) = unpaired.get_mut(&line).filter(|count| **count > 0) {
                *count -= 1;
                shared += line.bare.len() + 1;
            }
        }
        (100 * shared / own.bare.len().max(other.bare.len()).max(1)).min(100)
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
    fn lines_far_from_a_change_keep_their_places() {
        let lines: Vec<String> = (0..400).map(|number| format!("line {number}")).collect();
        for at in [0, 1, 30, 200, 399, 400] {
            let mut longer = lines.clone();
            longer.insert(at, "new".into());
            let mut wanted: Vec<Option<usize>> = (0..400).map(Some).collect();
            wanted.insert(at, None);
            assert_eq!(text(&longer.join("\n")).sources_in(&text(&lines.join("\n"))), wanted, "{at}");
        }
    }

    #[test]
    fn likeness_is_the_shared_part_of_the_longer_text() {
        assert_eq!(text("a\nb\n").likeness(&text(" b\na\nc\nd\n")), 50);
        assert_eq!(text("").likeness(&text("")), 0);
    }
}
