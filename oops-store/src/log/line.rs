//! The form of a line of the log: one JSON object, whose last field is a checksum.

use serde::Serialize;
use serde_json::{Map, Value};

use super::entry::Entry;

/// The length of `,"crc":"01234567"}`, with which a line ends. It covers all that precedes it.
const CHECKSUM: usize = 18;

fn checksum(body: &[u8]) -> String {
    format!(",\"crc\":\"{:08x}\"}}", crc32fast::hash(body))
}

/// The line for an object's fields, with its newline.
pub fn encode(fields: &impl Serialize) -> String {
    let mut line = oops_common::jsonl::line(fields);
    line.truncate(line.len() - "}\n".len());
    line += &checksum(line.as_bytes());
    line + "\n"
}

/// The entry of a line without its newline, unless that is damaged.
pub fn decode(line: &[u8]) -> Option<Entry> {
    let (body, sum) = line.split_at_checked(line.len().checked_sub(CHECKSUM)?)?;
    let digits = sum.strip_prefix(b",\"crc\":\"")?.strip_suffix(b"\"}")?;
    let is_plain = digits.iter().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'));
    if !is_plain || u32::from_str_radix(str::from_utf8(digits).ok()?, 16) != Ok(crc32fast::hash(body)) {
        return None;
    }
    let entry: Entry = serde_json::from_str(str::from_utf8(line).ok()?).ok()?;
    (entry.id.len() == 12 && entry.id.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(entry)
}

/// Whether a line is whole, but for another byte in place of its newline. A crash leaves a zero there, or nothing.
pub fn has_lost_its_newline(line: &[u8]) -> bool {
    line.split_last().is_some_and(|(last, rest)| *last != 0 && decode(rest).is_some())
}

/// The `line` of `old`, changed to say `new`. Every other field stays, whether or not this release knows it.
pub fn amend<T: PartialEq + Serialize>(line: &[u8], old: &T, new: &T) -> serde_json::Result<Vec<u8>> {
    if old == new {
        return Ok([line, b"\n"].concat());
    }
    let mut fields: Map<String, Value> = serde_json::from_slice(line)?;
    let old: Map<String, Value> = serde_json::from_value(serde_json::to_value(old)?)?;
    let new: Map<String, Value> = serde_json::from_value(serde_json::to_value(new)?)?;
    fields.retain(|name, _| name != "crc" && (new.contains_key(name) || !old.contains_key(name)));
    fields.extend(new.into_iter().filter(|(name, value)| old.get(name) != Some(value)));
    Ok(encode(&fields).into_bytes())
}
