//! Comparing the lines of two texts as `git blame -w` does: with no regard to white space.

use std::hash::{Hash, Hasher};

use foldhash::HashMap;
use gix::{
    bstr::ByteSlice,
    diff::blob::{Algorithm, Diff, InternedInput},
};
use oops_common::jsonl;

/// So many lines around a change are compared with it. They decide where an ambiguous one is put.
const CONTEXT: usize = 24;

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

/// How many bytes at the start of two texts, and how many at their end, are equal lines that are far from any change.
fn far_from_changes(old: &[u8], new: &[u8]) -> (usize, usize) {
    const BLOCK: usize = 64;
    let is_equal = |(old, new): &(&[u8], &[u8])| old == new;
    let head = old.chunks_exact(BLOCK).zip(new.chunks_exact(BLOCK)).take_while(is_equal).count() * BLOCK;
    let tail =
        old[head..].rchunks_exact(BLOCK).zip(new[head..].rchunks_exact(BLOCK)).take_while(is_equal).count() * BLOCK;
    // A copy of the lines beside it may be put on either side of them.
    let changed = [old, new].map(|text| count_lines(&text[head..text.len() - tail]));
    let margin = CONTEXT + changed[0].max(changed[1]);
    let far_head = memchr::memrchr_iter(b'\n', &old[..head]).nth(margin).map_or(0, |newline| newline + 1);
    let far_tail =
        memchr::memchr_iter(b'\n', &old[old.len() - tail..]).nth(margin).map_or(0, |newline| tail - newline - 1);
    (far_head, far_tail)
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
        Some(Text { bytes })
    }

    /// Its lines, without their ends.
    pub fn lines(&self) -> impl Iterator<Item = &[u8]> {
        self.bytes.lines()
    }

    /// For each of its lines, the line of an older version that it is.
    pub fn sources_in(&self, old: &Text) -> Vec<Option<usize>> {
        let (head, tail) = far_from_changes(&old.bytes, &self.bytes);
        let [before, after] = [old, self].map(|text| Stretch::of(&text.bytes[head..text.bytes.len() - tail]));
        let mut input = InternedInput::default();
        input.reserve(count_lines(before.bytes) as u32, count_lines(after.bytes) as u32);
        input.update_before(before.tokens());
        input.update_after(after.tokens());
        let mut diff = Diff::compute(Algorithm::Myers, &input);
        diff.postprocess_lines(&input);

        let start = count_lines(&old.bytes[..head]);
        let end = start + input.before.len();
        let mut sources: Vec<Option<usize>> = (0..start).map(Some).collect();
        let mut kept = (start..end).filter(|line| !diff.is_removed((line - start) as u32));
        sources.extend((0..input.after.len()).map(|line| if diff.is_added(line as u32) { None } else { kept.next() }));
        sources.extend((end..end + count_lines(&old.bytes[old.bytes.len() - tail..])).map(Some));
        sources
    }

    /// How much of the longer of two texts is in lines that both have, from 0 to 100.
    pub fn likeness(&self, other: &Text) -> usize {
        let [own, other] = [self, other].map(|text| Stretch::of(&text.bytes));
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
