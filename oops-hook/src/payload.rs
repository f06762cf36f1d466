//! Reads a host's event in bounded memory. A payload holds whole files, and what oops needs of it
//! is a few short fields, so one that is too large or too deep is trimmed and not refused.

use std::io::{self, BufReader, Read};

use oops_common::{Context, Error, Result, jsonl};
use serde_json::Value;

/// The most that is kept of one string, in bytes of JSON. Even if it is all escapes, what is kept
/// of a cut command is still too long to be taken for a whole one.
const MAX_STRING: usize = 8 * crate::MAX_COMMAND;
/// A field of the event that is larger than this, or nested deeper, becomes `null`.
const MAX_FIELD: usize = 3 * MAX_STRING;
const MAX_NESTING: usize = 100;
/// A field with more values than this becomes `null` too: each takes far more room once parsed.
const MAX_VALUES: usize = 100_000;
/// Reading stops here, and the fields so far are the event.
const MAX_PAYLOAD: usize = jsonl::MAX_INPUT;
/// Up to this size a payload is parsed as it is.
const ORDINARY: usize = 1 << 20;

pub fn read(mut input: impl Read) -> Result<Value> {
    let unreadable = || "cannot read the event on standard input";
    let mut head = Vec::new();
    input.by_ref().take(ORDINARY as u64).read_to_end(&mut head).context(unreadable)?;
    if matches!(head[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
        input.by_ref().take(MAX_FIELD as u64).read_to_end(&mut head).context(unreadable)?;
    }
    let head = jsonl::decode(&head);
    match head.trim_ascii_start().first() {
        Some(b'{') => {}
        Some(_) => return Err(Error::new("standard input is not an agent's event, which is a JSON object")),
        None => return Err(Error::new("standard input is empty; an agent's event is expected there")),
    }
    if head.len() < ORDINARY - 3
        && let Ok(event) = serde_json::from_slice(&head)
    {
        return Ok(event);
    }
    let trimmed = trim(BufReader::with_capacity(1 << 16, head.chain(input)), MAX_PAYLOAD).context(unreadable)?;
    serde_json::from_str(&mend(&trimmed)).context(|| "the event on standard input is not valid JSON")
}

/// Copies a JSON object, within the limits.
fn trim(mut input: impl io::BufRead, most: usize) -> io::Result<Vec<u8>> {
    let (mut trimmer, mut total) = (Trimmer::default(), 0);
    while total < most && trimmer.kept.len() < 3 * MAX_FIELD && trimmer.all_values < 4 * MAX_VALUES {
        let chunk = input.fill_buf()?;
        let length = chunk.len();
        if length == 0 {
            return Ok(trimmer.kept);
        }
        chunk.iter().for_each(|byte| trimmer.take(*byte));
        input.consume(length);
        total += length;
    }
    trimmer.kept.truncate(trimmer.whole_fields.max(1));
    trimmer.kept.push(b'}');
    Ok(trimmer.kept)
}

#[derive(Default)]
struct Trimmer {
    kept: Vec<u8>,
    depth: usize,
    /// In a string: how long it is so far.
    string: Option<usize>,
    /// How many more bytes belong to an escape. Right after the backslash, it is `usize::MAX`.
    escape: usize,
    /// The string is past its limit.
    cut: bool,
    /// Where the current field's value begins in `kept`, and whether it has been dropped.
    field: usize,
    dropped: bool,
    values: usize,
    all_values: usize,
    /// How much of `kept` is complete fields.
    whole_fields: usize,
}

impl Trimmer {
    fn take(&mut self, byte: u8) {
        if let Some(length) = &mut self.string {
            *length += 1;
            self.cut |= *length > MAX_STRING && self.escape == 0;
            match (self.escape, byte) {
                (usize::MAX, _) => self.escape = if byte == b'u' { 4 } else { 0 },
                (1.., _) => self.escape -= 1,
                (0, b'\\') => self.escape = usize::MAX,
                (0, b'"') => (self.string, self.cut) = (None, false),
                _ => {}
            }
        } else {
            self.structure(byte);
        }
        if self.cut || self.dropped {
            return;
        }
        self.kept.push(byte);
        if self.depth > 1
            && (self.depth > MAX_NESTING || self.values > MAX_VALUES || self.kept.len() - self.field > MAX_FIELD)
        {
            self.kept.splice(self.field.., *b"null");
            self.dropped = true;
        }
    }

    fn structure(&mut self, byte: u8) {
        match (byte, self.depth) {
            (b'"', _) => self.string = Some(0),
            (b',' | b'}', 1) => {
                self.all_values += if self.dropped { 1 } else { 1 + self.values };
                (self.whole_fields, self.dropped, self.values) = (self.kept.len(), false, 0);
                self.depth = usize::from(byte == b',');
            }
            (b'{' | b'[', _) => {
                self.field = if self.depth == 1 && !self.dropped { self.kept.len() } else { self.field };
                (self.depth, self.values) = (self.depth + 1, self.values + 1);
            }
            (b'}' | b']', _) => self.depth = self.depth.saturating_sub(1),
            (b',', _) => self.values += 1,
            _ => {}
        }
    }
}

/// JSON as Rust's strings can hold it: stray bytes and halves of surrogate pairs become U+FFFD.
fn mend(json: &[u8]) -> String {
    let json = String::from_utf8_lossy(json);
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let (mut mended, mut rest) = (String::with_capacity(json.len()), &*json);
    while let Some(at) = rest.find('\\') {
        let (before, escape) = rest.split_at(at);
        let (length, lone) = match (unit(escape), escape.get(6..).and_then(unit)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => (12, false),
            (Some(0xd800..=0xdfff), _) => (6, true),
            _ => (1 + usize::from(escape.starts_with(r"\\")), false),
        };
        mended.extend([before, if lone { "\u{fffd}" } else { &escape[..length] }]);
        rest = &escape[length..];
    }
    mended + rest
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_huge_string_is_cut_and_its_neighbours_are_kept() {
        let content = r#"\u00e9\"é\\\ud83d\ude00"#.repeat(MAX_STRING / 16);
        let text = format!(r#"{{"input":{{"content":"{content}","file_path":"a"}},"cwd":"/p"}}"#);
        let event = read(text.as_bytes()).unwrap();
        assert_eq!((&event["input"]["file_path"], &event["cwd"]), (&json!("a"), &json!("/p")));
        assert!((crate::MAX_COMMAND + 1..MAX_STRING).contains(&event["input"]["content"].as_str().unwrap().len()));
    }

    #[test]
    fn a_field_too_deep_or_too_busy_is_dropped_alone() {
        let deep = format!("{}\"]\"{}", "[".repeat(50_000), "]".repeat(50_000));
        for field in [deep, format!("[{}0]", "0,".repeat(ORDINARY))] {
            let event = read(format!(r#"{{"a":1,"input":{field},"cwd":"/p"}}"#).as_bytes()).unwrap();
            assert_eq!(event, json!({"a": 1, "input": null, "cwd": "/p"}));
        }
    }

    #[test]
    fn an_endless_payload_gives_the_fields_so_far() {
        let endless = br#"{"cwd":"/p","more":""#.chain(io::repeat(b'x'));
        assert_eq!(trim(BufReader::new(endless), ORDINARY).unwrap(), br#"{"cwd":"/p"}"#);
    }

    #[test]
    fn broken_text_is_mended() {
        let event = read(&b"{\"a\":\"\\udce9 \\ud83d\\ude00 \\\\ud800 \xff\"}"[..]).unwrap();
        assert_eq!(event["a"], "\u{fffd} 😀 \\ud800 \u{fffd}");
    }
}
