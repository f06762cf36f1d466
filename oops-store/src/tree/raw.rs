//! Finding the entries of a git tree that are worth parsing. To skip one is several times quicker than to parse it.

use gix::bstr::ByteSlice;

use crate::Id;

/// A zero byte and an ID end each entry of a git tree.
const AFTER_NAME: usize = 1 + size_of::<Id>();

/// The bytes of each entry.
fn raw_entries(mut rest: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let length = rest.find_byte(0).map_or(rest.len(), |zero| zero + AFTER_NAME);
        let raw = rest.split_off(..length.min(rest.len()))?;
        (!raw.is_empty()).then_some(raw)
    })
}

/// Two git trees without the entries that both begin with, and those that both end with.
pub fn differing_parts<'a>(old: &'a [u8], new: &'a [u8]) -> [&'a [u8]; 2] {
    const BLOCK: usize = 64;
    // Whole blocks compare quickly. These say for how many bytes the two trees are sure to be the same.
    let same_start = old.chunks_exact(BLOCK).zip(new.chunks_exact(BLOCK)).take_while(|(a, b)| a == b).count() * BLOCK;
    let same_end = old.rchunks_exact(BLOCK).zip(new.rchunks_exact(BLOCK)).take_while(|(a, b)| a == b).count() * BLOCK;
    let mut head = 0;
    for raw in raw_entries(old) {
        if head + raw.len() > same_start && !new[head..].starts_with(raw) {
            break;
        }
        head += raw.len();
    }
    let [old, new] = [&old[head..], &new[head..]];
    // The shared end must begin where an entry does in both.
    let mut old_rest = old;
    let mut new_rest = new;
    while old_rest.len() != new_rest.len() || old_rest.len() > same_end + BLOCK || old_rest != new_rest {
        let longer = if old_rest.len() > new_rest.len() { &mut old_rest } else { &mut new_rest };
        *longer = &longer[raw_entries(longer).next().map_or(0, <[u8]>::len)..];
    }
    [&old[..old.len() - old_rest.len()], &new[..new.len() - new_rest.len()]]
}

/// The entries that may have a name, and what is too short to be an entry, so that the parser reports it.
pub fn candidates<'a>(tree: &'a [u8], name: &[u8]) -> impl Iterator<Item = &'a [u8]> {
    raw_entries(tree).filter(|raw| raw.len().checked_sub(AFTER_NAME).is_none_or(|end| raw[..end].ends_with(name)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// The IDs are zeros, like the byte after a name, and a name may end with another whole entry's.
    fn encode(entries: &[(usize, u8)]) -> Vec<u8> {
        let entry =
            |&(length, last): &(usize, u8)| ["100644 ".repeat(length).as_bytes(), b"f", &[0; 20], &[last]].concat();
        entries.iter().flat_map(entry).collect()
    }

    proptest! {
        #[test]
        fn only_whole_entries_that_both_have_are_skipped(
            [start, old, new, end] in prop::array::uniform4(prop::collection::vec((1..4usize, 0..2u8), 0..8)),
        ) {
            let [old, new] = [old, new].map(|middle| [&start[..], &middle, &end].concat());
            let head = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
            let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(a, b)| a == b).count();
            let wanted = [&old, &new].map(|entries| encode(&entries[head..entries.len() - tail]));
            prop_assert_eq!(differing_parts(&encode(&old), &encode(&new)).map(<[u8]>::to_vec), wanted);
        }
    }
}
