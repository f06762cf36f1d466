//! Reading and writing JSON lines, as editors and PowerShell really save them.

use std::{
    borrow::Cow,
    io::{self, Read},
};

use serde::{Serialize, de::DeserializeOwned};

use crate::{Context, Error, Result, term};

/// The most that a tool reads from standard input.
pub const MAX_INPUT: usize = 256 << 20;

/// A value as one line of JSON.
pub fn line(value: &impl Serialize) -> String {
    let mut line = serde_json::to_string(value).expect("records have string keys and no fallible fields");
    line.push('\n');
    line
}

/// Prints a value as one line of JSON.
pub fn print(value: &impl Serialize) -> Result<()> {
    term::print(line(value))
}

/// Bytes as text: without a byte-order mark, and read as UTF-16 if the mark says so. What is not text becomes U+FFFD.
pub fn text(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// Like [`text`], for what may hold file names or source in any encoding: bytes without a mark stay as they are.
pub fn decode(bytes: &[u8]) -> Cow<'_, [u8]> {
    match encoding_rs::Encoding::for_bom(bytes) {
        Some(_) => Cow::Owned(text(bytes).into_owned().into_bytes()),
        None => Cow::Borrowed(bytes),
    }
}

/// Every value in a text: one to a line, or pretty-printed.
pub fn parse<T: DeserializeOwned>(bytes: &[u8]) -> serde_json::Result<Vec<T>> {
    serde_json::Deserializer::from_slice(&decode(bytes)).into_iter().collect()
}

/// Every value on standard input, or in the arrays there, as `jq -s` prints them. `wanted` says what they should be.
pub fn read_stdin<T: DeserializeOwned>(wanted: &str) -> Result<Vec<T>> {
    let mut bytes = Vec::new();
    io::stdin().take(MAX_INPUT as u64 + 1).read_to_end(&mut bytes).context(|| "cannot read standard input")?;
    if bytes.len() > MAX_INPUT {
        return Err(Error::new(format!("standard input is over {} MiB; send fewer records", MAX_INPUT >> 20)));
    }
    let values = if decode(&bytes).trim_ascii_start().starts_with(b"[") {
        parse::<Vec<T>>(&bytes).map(|arrays| arrays.into_iter().flatten().collect())
    } else {
        parse(&bytes)
    };
    values.context(|| format!("standard input is not {wanted}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_are_read_however_they_were_saved() {
        let text = "\u{feff}[\r\n 1\r\n]\r\n\r\n[2]";
        let little: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [text.as_bytes(), &little, &big] {
            assert_eq!(parse::<[u8; 1]>(bytes).unwrap(), [[1], [2]]);
        }
    }
}
