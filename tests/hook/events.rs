//! What the hook asks of `oops-snap` for Claude Code's events, and what it says of the answers.

use serde_json::{Value, json};

use crate::spy::{Spy, assert_has, bash, call};

#[test]
fn each_event_has_its_trigger_and_prints_nothing() {
    let spy = Spy::new();
    let cases = [
        ("SessionStart", json!({"source": "startup"}), "session-start", ""),
        ("UserPromptSubmit", json!({"prompt": "tidy, TOKEN=abc"}), "prompt", "tidy, TOKEN=***"),
        ("UserPromptSubmit", json!({"prompt": "/oops yes", "prompt_id": "t"}), "message", "/oops yes"),
        ("UserPromptSubmit", json!({"prompt": "/oopsie"}), "prompt", "/oopsie"),
        (
            "UserPromptSubmit",
            json!({"prompt": "<task-notification>\n<summary>It ended</summary>"}),
            "prompt",
            "It ended",
        ),
        ("PreToolUse", bash("make"), "pre-bash", "make"),
        ("PreToolUse", call("Edit", json!({"file_path": spy.0.root.join("a")})), "pre-edit", "Edit a"),
        ("PreToolUse", call("NotebookEdit", json!({"notebook_path": "n.ipynb"})), "pre-edit", "NotebookEdit n.ipynb"),
        ("PreToolUse", call("FromTheFuture", json!({})), "pre-tool", "FromTheFuture"),
        ("PostToolUse", bash("make"), "post-tool", "make"),
        ("PostToolUseFailure", bash("make"), "post-tool", "make"),
        ("Stop", json!({}), "post-turn", ""),
        ("Interrupt", json!({}), "post-turn", ""),
        ("StopFailure", json!({}), "post-turn", ""),
        ("SessionEnd", json!({}), "post-turn", ""),
    ];
    for (event, fields, trigger, message) in cases {
        assert_eq!(spy.send(event, fields), Value::Null, "{event}");
        assert_has(
            &spy.requests()[0],
            json!({"trigger": trigger, "message": message, "agent": "claude", "session": "s"}),
        );
    }
}

#[test]
fn reading_costs_no_snapshot_and_no_file() {
    let spy = Spy::new();
    for fields in [bash("git status | head"), call("Read", json!({"file_path": "a"})), call("Agent", json!({}))] {
        spy.send("PreToolUse", fields.clone());
        spy.send("PostToolUse", fields);
    }
    spy.send("FromTheFuture", json!({}));
    spy.send("UserPromptExpansion", json!({"command_name": "other"}));
    assert_eq!(spy.requests(), Vec::<Value>::new());
    assert!(!spy.0.home.join(".local").exists());
}

#[test]
fn a_call_carries_its_paths_and_its_ids() {
    let spy = Spy::new();
    let mut fields = bash("cd src && rm api.py \"$X\"");
    fields["agent_id"] = "sub".into();
    let paths = spy.paths(&["src/api.py"]);
    let wanted = json!({"paths": paths, "risky": true, "sweep": true, "call": "c1", "turn": "t1", "subagent": "sub"});
    assert_has(&spy.request("PreToolUse", fields.clone()), wanted);

    fields["cwd"] = json!(spy.0.root.join("src"));
    fields["tool_response"] = json!({"backgroundTaskId": "b"});
    let wanted = json!({"paths": [], "call": "c1", "background": true, "project_dir": spy.0.root});
    assert_has(&spy.request("PostToolUse", fields), wanted);
}

#[test]
fn an_unknown_tool_names_the_inputs_that_look_like_paths() {
    let spy = Spy::new();
    let named = |tool, input| spy.request("PreToolUse", call(tool, input))["paths"].clone();
    assert_eq!(named("mcp__fs__move_file", json!({"source": "src", "destination": "lib"})), spy.paths(&["lib", "src"]));
    let edits = json!({"edits": [{"filePath": ".env", "text": "b"}], "dir": "src", "target": "https://example.org"});
    assert_eq!(named("mcp__ide__apply", edits), spy.paths(&[".env"]));
    assert_eq!(named("mcp__fs__read_file", json!({"path": ".env"})), json!([]));
}

#[test]
fn a_prompt_says_when_no_hook_sees_the_calls() {
    let spy = Spy::new();
    let alone = || spy.request("UserPromptSubmit", json!({"prompt": "go"}))["no_tool_hooks"].clone();
    assert_eq!(alone(), false, "wired somewhere that we cannot see");
    spy.0.sh("oops-hook install --events UserPromptSubmit");
    assert_eq!(alone(), true);
    spy.0.sh("oops-hook install --project --events PreToolUse");
    assert_eq!(alone(), false);
}

#[test]
fn notices_and_failures_are_told_once_in_each_session() {
    let spy = Spy::new();
    let said =
        |session: &str| spy.send("Stop", json!({"session_id": session}))["systemMessage"].as_str().map(String::from);
    let once = |text: &str| {
        assert!(said("one").unwrap().contains(text));
        assert_eq!(said("one"), None);
        assert!(said("../two").unwrap().contains(text));
    };
    spy.answers(json!({"type": "snapshot", "news": {"notices": [{"key": "k", "text": "big is too large"}]}}));
    once("big is too large");
    spy.answers(json!({"type": "error", "message": "the disk is full"}));
    once("the disk is full");
    spy.stand_in("oops-snap", "exit 9");
    once("no answer (exit status: 9)");
    spy.0.sh("rm ~/bin/oops-snap");
    once("cannot run oops-snap");
}

#[test]
fn a_broken_state_directory_is_told_once_too() {
    let mut spy = Spy::new();
    spy.0.env.insert("OOPS_DIR".into(), "/dev/null/x".into());
    spy.answers(json!({"type": "error", "message": "cannot create /dev/null/x"}));
    assert!(spy.send("PreToolUse", bash("rm a"))["systemMessage"].as_str().unwrap().contains("/dev/null/x"));
    assert_eq!(spy.send("PostToolUse", bash("rm a")), Value::Null);
}

#[test]
fn great_damage_is_told_as_soon_as_somebody_listens() {
    let spy = Spy::new();
    let damage = |id, deleted, git| {
        spy.answers(json!({"type": "snapshot", "news": {"damage": {"id": id, "deleted": deleted, "lost_git": git}}}));
    };
    damage("aa", 3, false);
    assert_eq!(spy.send("Stop", json!({})), Value::Null);
    damage("bb", 40, false);
    let said = spy.send("Stop", json!({}))["systemMessage"].to_string();
    assert!(said.contains("40 files") && said.contains("oops revert bb"), "{said}");
    damage("cc", 1, true);
    assert_eq!(spy.send("Interrupt", json!({})), Value::Null);
    spy.answers(json!({"type": "snapshot"}));
    let said = spy.send("UserPromptSubmit", json!({"prompt": "go"}))["systemMessage"].to_string();
    assert!(said.contains(".git") && said.contains("oops revert cc"), "{said}");
}

#[test]
fn the_guard_asks_unless_oops_is_disabled() {
    let spy = Spy::new();
    let decision = |event, fields| spy.send(event, fields)["hookSpecificOutput"]["permissionDecision"].clone();
    assert_eq!(decision("PreToolUse", bash("oops undo -f")), "ask");
    assert_eq!(decision("PreToolUse", call("Write", json!({"file_path": "~/.local/state/oops/x"}))), "ask");
    assert_eq!(decision("PostToolUse", bash("oops undo -f")), Value::Null);
    spy.answers(json!({"type": "error", "message": "broken"}));
    assert_eq!(decision("PreToolUse", bash("oops undo -f")), "ask");
    spy.answers(json!({"type": "skipped", "reason": "disabled"}));
    assert_eq!(spy.send("PreToolUse", bash("oops undo -f")), Value::Null);
}

/// Each stand-in blocks on a FIFO that is opened only after the hook has ended.
#[test]
fn the_hook_waits_neither_for_the_rest_of_a_snapshot_nor_for_pruning() {
    let spy = Spy::new();
    spy.0.sh("mkfifo ~/snap ~/prune");
    spy.stand_in("oops-snap", r#"echo '{"type":"snapshot","news":{"prune_due":true}}'; echo still here > ~/snap"#);
    spy.stand_in("oops-prune", r#"echo "$PWD $*" > ~/prune"#);
    assert_eq!(spy.send("Stop", json!({})), Value::Null);
    assert_eq!(spy.0.sh("cat ~/snap ~/prune"), "still here\n/ --auto\n");
}

#[test]
fn old_sessions_are_forgotten() {
    let spy = Spy::new();
    spy.0.sh("mkdir -p ~/.local/state/oops/hook/sessions; cd $_; mkdir old recent; touch -t 202001010000 old");
    spy.send("UserPromptSubmit", json!({"prompt": "go"}));
    spy.0.sh("cd ~/.local/state/oops/hook/sessions; test -d recent; test ! -e old");
}

#[test]
fn a_payload_is_read_however_it_was_saved() {
    let spy = Spy::new();
    let text = format!("\u{feff}\r\n{:#}\r\n\r\n", spy.event("PreToolUse", bash("rm é"))).replace("\n ", "\r\n ");
    let little: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let big: Vec<u8> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
    for payload in [text.as_bytes(), &little, &big] {
        assert_eq!(spy.feed(payload).code, 0);
        assert_eq!(spy.requests()[0]["paths"], spy.paths(&["é"]));
    }
}

#[test]
fn a_call_past_the_limits_is_still_snapshotted() {
    let spy = Spy::new();
    let huge = "x".repeat(9 << 20);
    let write = spy.request("PreToolUse", call("Write", json!({"content": huge, "file_path": "a"})));
    assert_has(&write, json!({"trigger": "pre-edit", "paths": spy.paths(&["a"]), "call": "c1"}));
    assert_has(
        &spy.request("PreToolUse", bash(&format!("echo {huge}"))),
        json!({"trigger": "pre-bash", "sweep": true}),
    );

    let deep = format!("{}{}", "[".repeat(9999), "]".repeat(9999));
    spy.feed(spy.event("PreToolUse", call("Write", json!("DEEP"))).to_string().replace("\"DEEP\"", &deep).as_bytes());
    assert_has(&spy.requests()[0], json!({"trigger": "pre-tool", "sweep": true, "call": "c1"}));
}

#[test]
fn bad_input_is_named_and_never_exits_with_2() {
    let spy = Spy::new();
    let payloads = [
        ("", "empty"),
        ("not json", "JSON object"),
        (&"[".repeat(100_000), "JSON object"),
        (r#"{"hook_event_name": "Stop""#, "not valid JSON"),
        (r#"{"hook_event_name": 3}"#, "hook_event_name"),
    ];
    for (payload, cause) in payloads {
        let ran = spy.feed(payload.as_bytes());
        assert!(ran.code == 1 && ran.stdout.is_empty() && ran.stderr.contains(cause), "{ran:?}");
    }
    for (words, cause) in
        [("--nope", "--nope"), ("frob", "frob"), ("install --agent vim", "vim"), ("install --events Nope", "Nope")]
    {
        assert!(spy.0.exits(1, &format!("oops-hook {words}")).stderr.contains(cause));
    }
    assert_eq!(spy.requests(), Vec::<Value>::new());
}

#[test]
fn explain_saves_nothing() {
    let spy = Spy::new();
    let ran = spy.0.feed("oops-hook --explain", spy.event("PreToolUse", bash("rm src/*")).to_string().as_bytes());
    assert_has(&ran.records()[0], json!({"class": "risky", "paths": spy.paths(&["src/api.py", "src/session.py"])}));
    assert_eq!(
        spy.0.sh("oops-hook --explain --text -C src 'touch x'"),
        format!("write\n  {}/src/x\n", spy.0.root.display())
    );
    assert_eq!(spy.requests(), Vec::<Value>::new());
}
