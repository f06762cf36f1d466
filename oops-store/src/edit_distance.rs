//! Telling, in time that grows only with their length, whether two texts can be compared line by line.
//!
//! A diff takes time in the square of the number of lines that have moved, which for a shuffled file is minutes.

use gix::diff::blob::{InternedInput, Token, sources::byte_lines};

/// The steps that any comparison may take, and those that it may take more for each line.
const STEPS: usize = 30_000_000;
const STEPS_PER_LINE: usize = 16;

/// Whether a diff of two texts would take too long.
pub fn is_too_far(old: &[u8], new: &[u8]) -> bool {
    let input = InternedInput::new(byte_lines(old), byte_lines(new));
    // A line that only one side has costs a diff nothing.
    let shared_with = |lines: &[Token], other: &[Token]| {
        let mut in_other = vec![false; input.interner.num_tokens() as usize];
        for line in other {
            in_other[line.0 as usize] = true;
        }
        lines.iter().copied().filter(|line| in_other[line.0 as usize]).collect::<Vec<_>>()
    };
    let old = shared_with(&input.before, &input.after);
    let new = shared_with(&input.after, &input.before);
    !ends_within(&old, &new, STEPS + STEPS_PER_LINE * (old.len() + new.len()))
}

/// Whether Myers's search for the shortest edit gets to the end of either text within so many steps.
fn ends_within(old: &[Token], new: &[Token], most_steps: usize) -> bool {
    let mut steps = 0;
    // For each split of the edits so far into insertions and deletions, how far into `old` it gets.
    let mut reach: Vec<usize> = Vec::new();
    while steps <= most_steps {
        let edits = reach.len();
        let mut next = Vec::with_capacity(edits + 1);
        for deletions in 0..=edits {
            let by_inserting = reach.get(deletions).copied().unwrap_or(0);
            let by_deleting = deletions.checked_sub(1).map_or(0, |fewer| reach[fewer] + 1);
            let x = by_inserting.max(by_deleting);
            let y = x + edits - 2 * deletions;
            let alike = old.iter().skip(x).zip(new.iter().skip(y)).take_while(|(old, new)| old == new).count();
            if x + alike >= old.len() || y + alike >= new.len() {
                return true;
            }
            steps += 1 + alike;
            next.push(x + alike);
        }
        reach = next;
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(lines: impl Iterator<Item = u64>) -> Vec<u8> {
        lines.flat_map(|line| format!("{line}\n").into_bytes()).collect()
    }

    #[test]
    fn only_many_moved_lines_are_too_far() {
        const LINES: u64 = 50_021;
        let sorted = text(0..LINES);
        assert!(is_too_far(&sorted, &text((0..LINES).map(|line| line * 7919 % LINES))));
        assert!(!is_too_far(&sorted, &text((0..LINES).map(|line| if line % 2 == 0 { line } else { line + LINES }))));
        assert!(!is_too_far(&sorted, &text((0..LINES).map(|line| if line % 100 < 2 { line ^ 1 } else { line }))));
        assert!(!is_too_far(b"", &sorted));
    }
}
