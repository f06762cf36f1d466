//! Claude Code's terminal UI, which alone has `/resume`, `/rewind` and a file history.

use serde_json::{Value, json};

use crate::{Client, bash, support::skip};

fn in_terminal(client: &Client, actions: Value) -> Option<Value> {
    if client.world.run("tmux -V").code != 0 {
        skip("there is no tmux");
        return None;
    }
    Some(client.drive("terminal.py", &[&client.program], actions))
}

fn screen(report: &Value) -> String {
    report["screen"].as_str().unwrap().split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn undo_with_chat_takes_the_turn_out_of_the_files_and_of_the_next_request() {
    let Some(client) = Client::claude() else { return };
    let actions = json!([
        {"type": "add the walrus", "steps": [bash("touch walrus")]},
        {"type": "move to OAuth", "steps": [bash("rm -r src")]},
        {"type": "/oops undo", "until": "undo --chat"},
        {"type": "/oops undo --chat", "until": "goes back to before"},
        {"type": "/oops yes", "until": "/resume oops-"},
        {"copy": "/resume oops-[0-9a-f]+", "until": r"\A(?![\s\S]*OAuth)[\s\S]*walrus"},
        {"type": "carry on"},
    ]);
    let Some(reports) = in_terminal(&client, actions) else { return };
    assert!(screen(&reports[4]).contains("send again: move to OAuth"), "{}", screen(&reports[4]));
    let sent = reports[6]["sent"].to_string();
    assert!(sent.contains("add the walrus") && sent.contains("carry on") && !sent.contains("OAuth"), "{sent}");
    assert_eq!(client.world.sh("cat walrus src/session.py"), "session\nhalf-finished\n");
    assert!(!screen(&reports[6]).contains("rewound"));
}

#[test]
fn after_the_clients_own_rewind_what_the_shell_did_is_named_once() {
    let Some(client) = Client::claude() else { return };
    let actions = json!([
        {"type": "add the walrus", "steps": [bash("touch walrus")]},
        {"type": "move to OAuth", "steps": [bash("rm -r src")]},
        {"type": "/rewind", "until": "Rewind"},
        {"keys": ["Up", "Enter"], "until": "Restore conversation"},
        {"keys": ["Enter", "C-u"], "until": r"\A(?![\s\S]*OAuth)"},
        {"type": "try another way", "steps": [bash("sleep 1; touch other")]},
        {"type": "and on", "steps": [bash("sleep 1; test ! -e src && touch untouched")]},
        {"copy": r"/oops revert [0-9a-f]+", "until": "Type /oops yes"},
        {"type": "/oops yes", "until": "Done"},
    ]);
    let Some(reports) = in_terminal(&client, actions) else { return };
    let shown = screen(&reports[6]);
    assert_eq!(shown.matches("rewound the conversation past \"move to OAuth\"").count(), 1, "{shown}");
    assert_eq!(client.world.sh("cat walrus other untouched src/session.py"), "session\nhalf-finished\n");
}

#[test]
fn what_was_written_and_removed_with_no_hooks_is_rescued_byte_for_byte() {
    let Some(client) = Client::new("CLAUDE_BIN") else { return };
    let world = &client.world;
    world.sh(r"mkdir work; cd work; printf 'one\r\ntwo\r\n' > dos.txt; seq 5000 > long.txt; seq 10 > part.txt
        printf '#!/bin/sh\n\techo a & b $1\nunused\n' > run.sh; chmod 755 run.sh; printf 'only read' > read.txt");
    let path = |name: &str| world.root.join("work").join(name);
    let read = |name: &str| json!({"tool": "Read", "input": {"file_path": path(name)}});
    let edit = |name: &str, old: &str, new: &str| json!({"tool": "Edit", "input": {"file_path": path(name), "old_string": old, "new_string": new}});
    let actions = json!([
        {"type": "write it", "steps": [
            {"tool": "Write", "input": {"file_path": path("deep/new é.py"), "content": "def f():\n\treturn \"ü\"\n"}},
            {"tool": "Read", "input": {"file_path": path("part.txt"), "offset": 3, "limit": 2}},
            read("dos.txt"), read("long.txt"), read("run.sh"), read("read.txt"),
            edit("dos.txt", "two", "2\n3"), edit("long.txt", "\n2500\n", "\nhalf\nway\n"),
        ]},
        {"type": "polish it and clean up", "steps": [
            edit("deep/new é.py", "ü", "$&"), edit("long.txt", "4321", "near the end"), edit("dos.txt", "one", "1"),
            edit("run.sh", "unused", ""), bash("cp -a work ~/truth; rm -r work"),
        ]},
    ]);
    let Some(_) = in_terminal(&client, actions) else { return };
    let listed: Vec<String> = world
        .records("oops rescue --json")
        .iter()
        .map(|file| format!("{} {}", file["path"], file["fidelity"]))
        .collect();
    let wanted = [
        ("deep/new é.py", "exact"),
        ("dos.txt", "exact"),
        ("long.txt", "exact"),
        ("part.txt", "partial"),
        ("read.txt", "may-differ"),
        ("run.sh", "exact"),
    ];
    assert_eq!(listed, wanted.map(|(name, fidelity)| format!("\"work/{name}\" \"{fidelity}\"")));
    world.exits(4, "oops rescue -f");
    world.sh("grep -q 'near the end' work/long.txt; rm ~/truth/part.txt; diff -r ~/truth work; test -x work/run.sh");
}
