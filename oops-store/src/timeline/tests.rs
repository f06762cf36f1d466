//! Histories written as scripts. `A prompt`, `A bash`, `A edit f` and `A post` are session A's
//! snapshots (`A/s` is its subagent), and `f=1` changes a file.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};

use super::*;
use crate::{Body, Class, Id, Node, log::Restore};

type Files = BTreeMap<String, u8>;

fn play(script: &str) -> (Vec<Entry>, Vec<Files>) {
    let mut entries: Vec<Entry> = Vec::new();
    let mut states = Vec::new();
    let mut files = Files::new();
    let mut turns = BTreeMap::new();
    let mut time = Timestamp::UNIX_EPOCH;
    for line in script.split("; ") {
        if let Some((path, version)) = line.split_once('=') {
            files.insert(path.into(), version.parse().unwrap());
            continue;
        } else if line == "next day" {
            time += SignedDuration::from_hours(24);
            continue;
        }
        let words: Vec<&str> = line.split(' ').collect();
        let (session, subagent) = words[0].split_once('/').map_or((words[0], None), |(a, b)| (a, Some(b.to_owned())));
        let trigger = match words[1] {
            "prompt" | "blind" => "prompt",
            "bash" | "background" => "pre-bash",
            "edit" => "pre-edit",
            "post" => "post-tool",
            "stop" => "post-turn",
            other => other,
        };
        *turns.entry(session).or_insert(0) += usize::from(trigger == "prompt");
        let named = words[2..].iter().map(|path| (*path).into()).collect();
        let reverted = words[2..].iter().map(|id| (*id).into()).collect();
        entries.push(Entry {
            id: entries.len().to_string(),
            time,
            trigger: trigger.into(),
            session: Some(session.into()),
            turn: Some(turns[session].to_string()),
            call: Some(words[0].into()),
            background: words[1] == "background",
            no_tool_hooks: words[1] == "blind",
            restore: (trigger == "post-restore").then(|| Restore { reverted, ..Restore::default() }),
            subagent,
            named,
            ..Entry::default()
        });
        states.push(if trigger == "import" { states.last().cloned().unwrap() } else { files.clone() });
    }
    states.push(files);
    (entries, states)
}

fn timeline<'a>(entries: &'a [Entry], states: &'a [Files]) -> Timeline<'a> {
    Timeline::new(entries, |from, to| {
        let node = |at: usize, path: &String| match states[at].get(path) {
            Some(version) => Node::new(Body::File(Id([*version; 20])), Class::Source, 0o644),
            None => Node::ABSENT,
        };
        let paths: BTreeSet<&String> = states[from].keys().chain(states[to].keys()).collect();
        let delta =
            |path: &String| Delta { path: path.as_str().into(), before: node(from, path), after: node(to, path) };
        Ok(paths.into_iter().map(delta).filter(|delta| delta.before != delta.after).collect())
    })
}

/// The versions that each turn made, oldest turn first.
fn made_by_turns(script: &str) -> String {
    let (entries, states) = play(script);
    let timeline = timeline(&entries, &states);
    let made = |row| {
        let segments = timeline.segments(&timeline.parts(row)).unwrap();
        segments.iter().map(|s| format!("{}{}", s.path, s.after.blob().unwrap().0[0])).collect::<Vec<_>>().join(" ")
    };
    (0..entries.len()).filter(|row| timeline.spans[*row].role.is_turn()).map(made).collect::<Vec<_>>().join(" | ")
}

#[test]
fn each_turn_owns_what_it_did() {
    for (name, script, wanted) in [
        ("the user between calls", "A prompt; u=1; A bash; a=1; A post; u=2; A stop; u=3", "a1"),
        ("a chat turn", "A prompt; u=1; A stop", ""),
        ("an edit and its formatter", "A prompt; A edit a; a=1; u=1; A post; a=2; u=2; A stop; a=3", "a1 a2"),
        (
            "a subagent",
            "A prompt; A/s bash; a=1; A/s post; A/s edit b; b=1; A/s post; A bash; A post; b=2; A stop",
            "a1 b1",
        ),
        ("a background call", "A prompt; A background; A post; a=1; A stop; u=1", "a1"),
        ("a denied call", "A prompt; A bash; A edit a; u=1; a=1; A post; A stop", "a1"),
        ("an interrupted call", "A prompt; A bash; a=1; A message; b=1; A stop; u=1", "a1 b1"),
        ("a call still running", "A prompt; A bash; a=1", "a1"),
        ("a killed client", "A prompt; A bash; a=1; next day; B session-start; u=1", "a1"),
        ("a message in mid-call", "A prompt; A bash; A message; a=1; A post; u=1; A stop", "a1"),
        ("no tool hooks", "A blind; a=1; A message; b=1; A stop; u=1", "a1 b1"),
        ("tool hooks after all", "A blind; u=1; A bash; a=1; A post", "a1"),
        ("two sessions in turns", "A prompt; B prompt; A bash; a=1; A post; B bash; b=1; B post", "a1 | b1"),
        ("an edit inside another's call", "A prompt; B prompt; A bash; B edit b; a=1; b=1; B post; A post", "a1 | b1"),
        ("two calls side by side", "A prompt; B prompt; A bash; B bash b; x=1; b=1; B post; A post", "x1 | b1 x1"),
        (
            "two edits of one file",
            "A prompt; B prompt; A edit f; f=1; A post; B edit f; f=2; B post; A stop",
            "f1 | f2",
        ),
        ("a call after a denied one", "A prompt; B prompt; A bash f; B bash; f=1; B post; A stop", " | f1"),
        ("a restore inside a call", "A prompt; A bash; U pre-restore; r=1; U post-restore; a=1; A post", "a1"),
        ("a restore after an interrupt", "A prompt; A bash; a=1; U pre-restore; a=0; U post-restore; u=1", "a1"),
        ("an import in between", "A blind; a=1; U import; A stop", "a1"),
    ] {
        assert_eq!(made_by_turns(script), wanted, "{name}");
    }
}

#[test]
fn what_no_agent_owns_follows_the_snapshot_before_it() {
    let (entries, states) = play("A prompt; A edit a; a=1; A post; a=2; u=1; A stop; v=1");
    let timeline = timeline(&entries, &states);
    let unowned = |at| timeline.unowned(at).unwrap().iter().map(|change| change.path.to_string()).collect::<String>();
    assert_eq!([0, 1, 2, 3].map(unowned), ["", "", "u", "v"]);
    assert_eq!(timeline.changes(2).unwrap().len(), 2, "a gap's own changes are all of them");
}

#[test]
fn only_a_finished_revert_that_stands_marks_a_span() {
    for (script, wanted) in [
        ("A bash; A post; U pre-restore", false),
        ("A bash; A post; U pre-restore; U post-restore 0", true),
        ("A bash; A post; U pre-restore; U post-restore 0; U pre-restore; U post-restore 2", false),
    ] {
        let (entries, states) = play(script);
        assert_eq!(timeline(&entries, &states).is_reverted(0), wanted, "{script}");
    }
}
