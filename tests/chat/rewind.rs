//! `--chat`, and the notice after the client's own rewind.

use std::fs;

use serde_json::{Value, json};

use crate::{
    support::{Agent, World},
    transcript::Transcript,
};

/// A session, and its transcript.
struct Talk<'a> {
    world: &'a World,
    agent: Agent<'a>,
    chat: Transcript<'a>,
}

impl<'a> Talk<'a> {
    fn new(world: &'a World) -> Talk<'a> {
        Talk { world, agent: world.agent("s"), chat: Transcript::new(world, "transcript.jsonl") }
    }

    /// Plays a turn, and gives its last line.
    fn turn(&mut self, prompt: &str, command: &str) -> Value {
        self.agent.prompt(prompt);
        let turn = &self.world.records("oops-list --all --trigger prompt")[0]["turn"];
        self.chat.add(json!({"type": "user", "promptId": turn, "message": {"content": prompt}}));
        self.chat.append(&json!({"type": "bookkeeping"}));
        self.agent.bash(command);
        self.chat.add(json!({"type": "user", "promptId": turn, "message": {"content": [{"type": "tool_result"}]}}));
        self.chat.add(json!({"type": "assistant"}));
        self.agent.stop();
        self.chat.last.clone()
    }
}

/// The `chat` record of a command, and the prompts in its copy.
fn cut(world: &World, command: &str) -> (Value, String) {
    let record = world.records(&format!("{command} --chat --json")).pop().unwrap();
    let copy = record["path"].as_str().map(|path| fs::read_to_string(path).unwrap()).unwrap_or_default();
    let lines = copy.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let prompts: Vec<String> = lines.filter_map(|line| line["message"]["content"].as_str().map(String::from)).collect();
    (record, prompts.join(" "))
}

#[test]
fn the_copy_ends_before_the_prompt_and_the_original_stays() {
    let world = World::project("");
    let mut talk = Talk::new(&world);
    talk.turn("one", "touch 1");
    world.sh("oops snap -m between");
    talk.turn("two", "touch 2");
    talk.turn("three\n\u{1b}[2J", "rm a");
    let original = fs::read(&talk.chat.path).unwrap();

    assert!(world.sh("oops undo --chat -n").contains("  three\n  \\u{1b}[2J\n"));
    world.exits(3, "oops undo --chat");
    assert_eq!(world.sh("cd ~/.claude; ls *.jsonl"), "transcript.jsonl\n");
    let (record, prompts) = cut(&world, "oops undo -f");
    assert_eq!((&record["prompt"], &*prompts), (&json!("three\n\u{1b}[2J"), "one two"));
    let name = record["command"].as_str().unwrap().strip_prefix("/resume ").unwrap();
    world.sh(&format!("cat a; tail -1 {0} | grep -q {name}; ! grep -q bookkeeping {0}", record["path"]));

    assert_eq!(cut(&world, "oops to between -f").1, "one");
    assert_eq!(cut(&world, "oops to between").1, "one", "the files are right already");
    let (first, _) = cut(&world, "oops-list --trigger prompt | tail -1 | oops-restore -f");
    assert_eq!((&first["command"], &first["path"]), (&json!("/clear"), &Value::Null));
    assert_eq!(fs::read(&talk.chat.path).unwrap(), original);
}

#[test]
fn a_turn_that_the_client_has_rewound_is_not_in_the_copy() {
    let world = World::project("");
    let mut talk = Talk::new(&world);
    let fork = talk.turn("one", "touch 1");
    talk.turn("abandoned", "true");
    talk.chat.last = fork;
    talk.turn("three", "rm a");
    assert_eq!(cut(&world, "oops undo -f").1, "one");
}

#[test]
fn a_transcript_that_cannot_be_read_stops_no_restore_and_no_hook() {
    for damage in ["rm", "echo '{\"new\": \"format\"}' >", "head -c 999 /dev/urandom >"] {
        let world = World::project("");
        let mut talk = Talk::new(&world);
        talk.turn("one", "rm a");
        world.sh(&format!("{damage} ~/.claude/transcript.jsonl"));
        talk.agent.stop();
        assert!(world.exits(0, "oops undo --chat -f").stderr.contains("The conversation stays as it is"));
        assert_eq!((world.read("a").unwrap().as_str(), talk.agent.notices.borrow().len()), ("a\n", 0));
    }
}

#[test]
fn rewound_turns_whose_changes_stand_are_named_once() {
    let world = World::project("");
    let mut talk = Talk::new(&world);
    let fork = talk.turn("one", "touch 1");
    talk.turn("deletes", "rm a");
    talk.turn("is put back by the client", "echo x > b");
    talk.turn("only looks", "ls");
    world.sh("echo b > b");
    talk.chat.last = fork;
    talk.turn("again", "touch 2");
    talk.turn("and on", "touch 3");
    let [notice] = &talk.agent.notices.borrow()[..] else { panic!("{:?}", talk.agent.notices) };
    assert!(notice.contains("past \"deletes\"") && world.read("a").is_none(), "{notice}");
    world.sh(&format!("{} -f; cat a 1 2 3", notice.split('`').nth(1).unwrap().trim_start_matches('/')));
}

#[test]
fn a_compaction_is_no_rewind() {
    let world = World::project("");
    let mut talk = Talk::new(&world);
    let kept = talk.turn("one", "touch 1");
    talk.turn("summarised", "rm a");
    talk.chat.last = Value::Null;
    talk.chat.add(json!({"type": "system", "subtype": "compact_boundary", "logicalParentUuid": kept}));
    talk.turn("three", "touch 3");
    assert_eq!(*talk.agent.notices.borrow(), [""; 0]);
}
