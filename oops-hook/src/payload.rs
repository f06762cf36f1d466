//! Reads a host's event in bounded memory. A payload holds whole files, and what oops needs of it
//! is a few short fields, so one that is too large or too deep is trimmed and not refused.

use std::{
    fmt,
    io::{self, IsTerminal, Read},
};

use oops_common::{Context, Error, Result, jsonl};
use oops_shell::MAX_COMMAND;
use serde::{Deserializer, de};
use serde_json::{Map, Value, value::RawValue};

/// The most that is kept of one string, in bytes of JSON. Even if it is all escapes, what is kept
/// of a cut command is still too long to be taken for a whole one.
const MAX_STRING: usize = 8 * MAX_COMMAND;
/// A field of the event that is larger than this, or nested deeper, becomes `null`.
const MAX_FIELD: usize = 3 * MAX_STRING;
const MAX_NESTING: usize = 100;
/// A field with more values than this becomes `null` too: each takes far more room once parsed.
const MAX_VALUES: usize = 100_000;
/// Reading stops here, and the fields so far are the event.
const MAX_PAYLOAD: usize = jsonl::MAX_INPUT;
/// Each level of nesting is one more pass over what is inside it. These are the most bytes of all passes together.
const MAX_SCANNED: usize = 4 * MAX_PAYLOAD;
/// Up to this size a payload is parsed as it is.
const ORDINARY: usize = 1 << 20;

/// The event on standard input.
pub fn read_stdin() -> Result<Value> {
    if io::stdin().is_terminal() {
        return Err(Error::usage("an agent's event is expected on standard input; to set oops up, run `oops install`"));
    }
    read(io::stdin().lock(), MAX_PAYLOAD)
}

fn read(input: impl Read, most: usize) -> Result<Value> {
    let unreadable = || "cannot read the event on standard input";
    let mut input = input.take(most as u64);
    let mut bytes = Vec::new();
    input.by_ref().take(ORDINARY as u64).read_to_end(&mut bytes).context(unreadable)?;
    let head = jsonl::text(&bytes);
    match head.trim_ascii_start().chars().next() {
        Some('{') => {}
        Some(_) => return Err(Error::new("standard input is not an agent's event, which is a JSON object")),
        None => return Err(Error::new("standard input is empty; an agent's event is expected there")),
    }
    if bytes.len() < ORDINARY
        && let Ok(event) = serde_json::from_str(&head)
    {
        return Ok(event);
    }
    input.read_to_end(&mut bytes).context(unreadable)?;
    let is_cut_short = bytes.len() == most;
    trim(&jsonl::text(&bytes), is_cut_short).context(|| "the event on standard input is not valid JSON")
}

/// Parses a JSON object within the limits. If the text `is_cut_short`, the fields that are whole are the object.
fn trim(json: &str, is_cut_short: bool) -> serde_json::Result<Value> {
    let mut event = Map::new();
    let mut trimmer = Trimmer::default();
    let outcome = for_each_member(json, |key, raw| {
        let key = key.expect("the text starts with a brace");
        event.insert(string(key)?, trimmer.field(key, raw)?);
        if trimmer.is_full() { Err(past_limit()) } else { Ok(()) }
    });
    match outcome {
        Ok(()) => {}
        Err(error) if trimmer.is_full() || is_cut_short && error.is_eof() => {}
        Err(error) => return Err(error),
    }
    Ok(Value::Object(event))
}

/// How much has been kept.
#[derive(Default)]
struct Size {
    bytes: usize,
    values: usize,
}

#[derive(Default)]
struct Trimmer {
    event: Size,
    field: Size,
    /// The field that is being parsed has passed a limit.
    drops_field: bool,
    scanned: usize,
}

impl Trimmer {
    /// Whether the event has so many fields that the rest is left out.
    fn is_full(&self) -> bool {
        self.event.bytes >= 3 * MAX_FIELD || self.event.values >= 4 * MAX_VALUES
    }

    /// Parses one of the event's own fields, which is `null` if it passes a limit.
    fn field(&mut self, key: &RawValue, raw: &RawValue) -> serde_json::Result<Value> {
        self.event.bytes += kept_length(key);
        self.event.values += 1;
        self.field = Size::default();
        self.drops_field = false;
        let value = self.value(raw, 1);
        if self.drops_field {
            return Ok(Value::Null);
        }
        self.event.bytes += self.field.bytes;
        self.event.values += self.field.values;
        value
    }

    /// Parses a value that is inside `depth` arrays and objects.
    fn value(&mut self, raw: &RawValue, depth: usize) -> serde_json::Result<Value> {
        let json = raw.get();
        if json.starts_with(['[', '{']) {
            return self.container(json, depth + 1);
        }
        self.field.bytes += kept_length(raw);
        self.check_limits(depth)?;
        if json.starts_with('"') { string(raw).map(Value::String) } else { serde_json::from_str(json) }
    }

    fn container(&mut self, json: &str, depth: usize) -> serde_json::Result<Value> {
        self.scanned += json.len();
        self.check_limits(depth)?;
        let mut fields = Map::new();
        let mut items = Vec::new();
        for_each_member(json, |key, raw| {
            self.field.values += 1;
            self.field.bytes += key.map_or(0, kept_length);
            let value = self.value(raw, depth)?;
            if let Some(key) = key {
                fields.insert(string(key)?, value);
            } else {
                items.push(value);
            }
            Ok(())
        })?;
        Ok(if json.starts_with('{') { Value::Object(fields) } else { Value::Array(items) })
    }

    fn check_limits(&mut self, depth: usize) -> serde_json::Result<()> {
        let is_too_large = self.field.bytes > MAX_FIELD || self.field.values > MAX_VALUES;
        // The event's own strings and numbers take no further pass, so they are still kept.
        let is_too_slow = depth > 1 && self.scanned > MAX_SCANNED;
        self.drops_field = is_too_large || is_too_slow || depth > MAX_NESTING;
        if self.drops_field { Err(past_limit()) } else { Ok(()) }
    }
}

/// An error is the only way to stop serde early.
fn past_limit() -> serde_json::Error {
    de::Error::custom("past a limit")
}

fn kept_length(raw: &RawValue) -> usize {
    raw.get().len().min(MAX_STRING)
}

/// Parses a string, or the beginning of a huge one.
fn string(raw: &RawValue) -> serde_json::Result<String> {
    let json = raw.get();
    if json.len() <= MAX_STRING {
        return serde_json::from_str(&mend(json));
    }
    // A cut inside an escape does not parse. The longest escape has six bytes.
    let mut beginnings = (0..6).filter_map(|back| json.get(..MAX_STRING - back));
    beginnings.find_map(|start| serde_json::from_str(&(mend(start) + "\"")).ok()).ok_or_else(past_limit)
}

/// Gives `visit` each member of an array or an object, unparsed, with its key if it has one.
fn for_each_member<'a>(
    json: &'a str,
    visit: impl FnMut(Option<&'a RawValue>, &'a RawValue) -> serde_json::Result<()>,
) -> serde_json::Result<()> {
    let mut parser = serde_json::Deserializer::from_str(json);
    parser.deserialize_any(Members(visit))?;
    parser.end()
}

struct Members<F>(F);

impl<'a, F: FnMut(Option<&'a RawValue>, &'a RawValue) -> serde_json::Result<()>> de::Visitor<'a> for Members<F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an array or an object")
    }

    fn visit_seq<A: de::SeqAccess<'a>>(mut self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element()? {
            self.0(None, item).map_err(de::Error::custom)?;
        }
        Ok(())
    }

    fn visit_map<A: de::MapAccess<'a>>(mut self, mut fields: A) -> Result<(), A::Error> {
        while let Some((key, value)) = fields.next_entry()? {
            self.0(Some(key), value).map_err(de::Error::custom)?;
        }
        Ok(())
    }
}

/// Replaces each lone half of a surrogate pair, which JavaScript's strings can hold and Rust's cannot, with U+FFFD.
fn mend(json: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut mended = String::with_capacity(json.len());
    let mut rest = json;
    while let Some(at) = rest.find('\\') {
        let (before, escape) = rest.split_at(at);
        let (length, replacement) = match (unit(escape), escape.get(6..).and_then(unit)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => (12, &escape[..12]),
            (Some(0xd800..=0xdfff), _) => (6, "\u{fffd}"),
            _ if escape.starts_with(r"\\") => (2, r"\\"),
            _ => (1, r"\"),
        };
        mended.extend([before, replacement]);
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
        let event = read(text.as_bytes(), MAX_PAYLOAD).unwrap();
        assert_eq!((&event["input"]["file_path"], &event["cwd"]), (&json!("a"), &json!("/p")));
        assert!((MAX_COMMAND + 1..MAX_STRING).contains(&event["input"]["content"].as_str().unwrap().len()));
    }

    #[test]
    fn a_field_too_deep_or_too_busy_is_dropped_alone() {
        let deep = format!("{}\"]\"{}", "[".repeat(50_000), "]".repeat(50_000));
        for field in [deep, format!("[{}0]", "0,".repeat(ORDINARY))] {
            let event = read(format!(r#"{{"a":1,"input":{field},"cwd":"/p"}}"#).as_bytes(), MAX_PAYLOAD).unwrap();
            assert_eq!(event, json!({"a": 1, "input": null, "cwd": "/p"}));
        }
    }

    #[test]
    fn an_endless_payload_gives_the_fields_so_far() {
        let endless = br#"{"cwd":"/p","more":""#.chain(io::repeat(b'x'));
        assert_eq!(read(endless, 2 * ORDINARY).unwrap(), json!({"cwd": "/p"}));
    }

    #[test]
    fn trimming_changes_nothing_that_is_within_the_limits() {
        let event = json!({"a": [1, -2.5, null, true, [], {}], "b\n": {"c": [{"d": "\"é\\"}]}});
        assert_eq!(trim(&format!("{event:#}\n"), false).unwrap(), event);
        for broken in [r#"{"a": 1"#, r#"{"a": [1,]}"#, r#"{"a": [1e999]}"#, "{} {}"] {
            assert!(trim(broken, false).is_err(), "{broken}");
        }
    }

    #[test]
    fn a_payload_of_countless_fields_gives_the_first() {
        let text = format!(r#"{{"cwd":"/p",{}"last":1}}"#, r#""a":0,"#.repeat(4 * MAX_VALUES));
        assert_eq!(read(text.as_bytes(), MAX_PAYLOAD).unwrap(), json!({"cwd": "/p", "a": 0}));
    }

    #[test]
    fn broken_text_is_mended() {
        let event = read(&b"{\"a\":\"\\udce9 \\ud83d\\ude00 \\\\ud800 \xff\"}"[..], MAX_PAYLOAD).unwrap();
        assert_eq!(event["a"], "\u{fffd} 😀 \\ud800 \u{fffd}");
    }
}
