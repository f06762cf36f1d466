//! Getting a settings file back byte for byte.

use oops_common::digest;
use serde::{Deserialize, Serialize};

/// What a file was like before `install`, as far as taking the hooks out again cannot tell: that there was no
/// file, say, or already an empty `hooks`. It holds only the part of the file that differs, since the rest may hold keys.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Receipt {
    /// The digest of the installed text with our hooks taken out. The receipt applies to that text alone.
    bare: String,
    /// How many bytes at the start and at the end are as they were, and what lay between. `None` if there was no file.
    original: Option<(usize, usize, Vec<u8>)>,
}

impl Receipt {
    pub fn new(original: Option<&str>, bare: &str) -> Receipt {
        let difference = |original: &str| {
            let start = original.bytes().zip(bare.bytes()).take_while(|(a, b)| a == b).count();
            let (original, bare) = (&original.as_bytes()[start..], &bare.as_bytes()[start..]);
            let end = original.iter().rev().zip(bare.iter().rev()).take_while(|(a, b)| a == b).count();
            (start, end, original[..original.len() - end].to_vec())
        };
        Receipt { bare: digest::short(bare.as_bytes()), original: original.map(difference) }
    }

    /// The file as it was before `install`, unless its owner has edited it since.
    pub fn restore(&self, bare: String) -> Option<String> {
        if digest::short(bare.as_bytes()) != self.bare {
            return Some(bare);
        }
        let (start, end, middle) = self.original.as_ref()?;
        let bytes = bare.as_bytes();
        let (Some(head), Some(tail_start)) = (bytes.get(..*start), bytes.len().checked_sub(*end)) else {
            return Some(bare);
        };
        Some(String::from_utf8([head, middle, &bytes[tail_start..]].concat()).unwrap_or(bare))
    }
}
