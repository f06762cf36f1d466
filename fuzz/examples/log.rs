//! The log, and the timeline that is worked out from it.

#![no_main]

use oops_store::{Body, Class, Id, Node, log::Log, state::Delta, timeline::Timeline};

const TRIGGERS: [&str; 16] = [
    "prompt",
    "pre-bash",
    "pre-tool",
    "pre-edit",
    "post-tool",
    "post-turn",
    "session-start",
    "manual",
    "pre-restore",
    "post-restore",
    "pre-commit",
    "post-commit",
    "import",
    "message",
    "catch-up",
    "unknown",
];

/// A line with a right checksum, which no fuzzer would find. Two bytes choose its fields, and the rest is more JSON.
fn line(number: usize, bytes: &[u8]) -> Vec<u8> {
    let [kind, who, rest @ ..] = bytes else { return Vec::new() };
    let (trigger, bit) = (TRIGGERS[usize::from(kind & 15)], |at: u8| kind >> at & 1 == 1);
    let fields = format!(
        r#"{{"id":"{number:012x}","trigger":"{trigger}","background":{},"no_tool_hooks":{},"dropped":{},"risky":{},"session":"{}","turn":"{}","call":"{}","subagent":{}"#,
        bit(4),
        bit(5),
        bit(6),
        bit(7),
        who & 1,
        who >> 1 & 3,
        who >> 3 & 3,
        ["null", "\"1\""][usize::from(who >> 7)],
    );
    let body = [fields.as_bytes(), rest].concat();
    [&body, format!(",\"crc\":\"{:08x}\"}}\n", crc32fast::hash(&body)).as_bytes()].concat()
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    Log::parse(bytes);
    let lines = bytes.split(|byte| *byte == b'\n').take(24).enumerate().flat_map(|(number, bytes)| line(number, bytes));
    let entries = Log::parse(&lines.collect::<Vec<_>>()).entries;
    let file = |at: usize| Node::new(Body::File(Id([at as u8 / 2 + 1; 20])), Class::Source, 0o644);
    let timeline = Timeline::new(&entries, |from, to| {
        assert!(from <= to && to <= entries.len());
        Ok(vec![Delta { path: "a".into(), before: file(from), after: file(to) }])
    });
    for (at, span) in timeline.spans.iter().enumerate() {
        assert!((at..=entries.len()).contains(&span.end));
        timeline.changes(at).and(timeline.unowned(at)).and(timeline.segments(&timeline.standing(at))).unwrap();
    }
});
