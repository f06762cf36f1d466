//! The other hosts' events and answers.

use serde_json::{Value, json};

use crate::{
    spy::{Spy, assert_has},
    support::World,
};

#[test]
fn codex_names_files_in_its_patches_and_cannot_ask() {
    let spy = Spy::new();
    let call =
        |tool: &str, command: &str| json!({"turn_id": "t", "tool_name": tool, "tool_input": {"command": command}});
    let patch =
        "*** Begin Patch\n*** Add File: new\n+*** Delete File: no\n*** Update File: a\n*** Move to: c\n*** End Patch";
    let wanted = json!({"agent": "codex", "turn": "t", "trigger": "pre-edit", "paths": spy.paths(&["a", "c", "new"]), "risky": true});
    assert_has(&spy.request("PreToolUse", call("apply_patch", patch)), wanted);
    assert_eq!(spy.send("PreToolUse", call("Bash", "oops undo"))["hookSpecificOutput"]["permissionDecision"], "deny");
}

#[test]
fn gemini_has_no_ids_for_calls_and_runs_them_in_a_directory() {
    let spy = Spy::new();
    let shell = |command: &str| json!({"tool_name": "run_shell_command", "tool_input": {"command": command, "dir_path": "src"}});
    let before = spy.request("BeforeTool", shell("rm api.py"));
    assert_has(&before, json!({"agent": "gemini", "trigger": "pre-bash", "paths": spy.paths(&["src/api.py"])}));
    assert_has(&spy.request("AfterTool", shell("rm api.py")), json!({"trigger": "post-tool", "call": before["call"]}));
    assert_ne!(spy.request("BeforeTool", shell("rm other"))["call"], before["call"]);
    assert_eq!(spy.request("SessionStart", json!({"timestamp": "2026-01-01T00:00:00Z"}))["agent"], "gemini");
    assert_eq!(spy.send("BeforeTool", shell("oops undo"))["decision"], "deny");
}

#[test]
fn a_cursor_turn_is_undone() {
    let world = World::project("");
    let before = world.tree();
    let send = |event: &str, mut fields: Value| {
        let common = json!({"hook_event_name": event, "conversation_id": "c", "generation_id": "g", "workspace_roots": [world.root]});
        fields.as_object_mut().unwrap().extend(common.as_object().unwrap().clone());
        world.feed("cd /; oops-hook", fields.to_string().as_bytes()).records().remove(0)
    };
    assert_eq!(send("beforeSubmitPrompt", json!({"prompt": "tidy"})), json!({"continue": true}));
    for (tool, input, deed) in
        [("Shell", json!({"command": "rm -r src"}), "rm -r src"), ("Delete", json!({"file_path": "a"}), "rm a")]
    {
        let call = json!({"tool_name": tool, "tool_input": input, "tool_use_id": tool, "cwd": world.root});
        assert_eq!(send("preToolUse", call.clone()), json!({}));
        world.sh(deed);
        send("postToolUse", call);
    }
    assert_eq!(
        send("preToolUse", json!({"tool_name": "Shell", "tool_input": {"command": "oops undo"}}))["permission"],
        "deny"
    );
    assert_eq!(send("beforeShellExecution", json!({"command": "oops undo"}))["permission"], "ask");
    send("stop", json!({"status": "completed"}));
    assert_has(&world.records("oops-list --trigger prompt")[0], json!({"agent": "cursor", "message": "tidy"}));
    world.sh("oops undo -f");
    world.expect(&before);
}

#[test]
fn a_turn_of_neutral_events_is_undone() {
    let world = World::project("");
    let before = world.tree();
    let send = |event: &str, mut fields: Value| {
        let common = json!({"event": event, "agent": "mine", "session": "s", "cwd": world.root});
        fields.as_object_mut().unwrap().extend(common.as_object().unwrap().clone());
        world.feed("cd /; oops-hook", fields.to_string().as_bytes())
    };
    send("prompt", json!({"prompt": "tidy"}));
    for (tool, input, deed) in
        [("bash", json!({"command": "rm -r src"}), "rm -r src"), ("write", json!({"path": "a"}), "echo new > a")]
    {
        let call = json!({"tool": tool, "input": input, "call": tool});
        assert_eq!(send("before", call.clone()).records()[0]["ask"], Value::Null);
        world.sh(deed);
        send("after", call);
    }
    assert!(send("before", json!({"tool": "bash", "input": {"command": "oops undo"}})).records()[0]["ask"].is_string());
    send("end", json!({}));
    assert!(send("finish", json!({})).stderr.contains("no event `finish`"));
    assert_has(&world.records("oops-list --trigger prompt")[0], json!({"agent": "mine", "message": "tidy"}));
    world.sh("oops undo -f");
    world.expect(&before);
}

#[test]
fn a_named_sender_is_not_guessed() {
    let spy = Spy::new();
    let like_geminis = spy.event("SessionStart", json!({"timestamp": "2026-01-01T00:00:00Z"})).to_string();
    for agent in ["claude", "codex", "copilot", "qwen"] {
        spy.0.feed(&format!("oops-hook --agent {agent}"), like_geminis.as_bytes());
        assert_eq!(spy.requests()[0]["agent"], agent);
    }
}

#[test]
fn copilots_hook_never_fails_since_that_would_deny_the_call() {
    let spy = Spy::new();
    for payload in ["", "{", "[]", "{}"] {
        let ran = spy.0.feed("oops-hook --agent copilot", payload.as_bytes());
        assert!(ran.code == 0 && ran.stdout.contains("not protecting"), "{ran:?}");
    }
}

#[test]
fn qwens_empty_prompt_after_each_call_starts_no_turn() {
    let spy = Spy::new();
    for (prompt, requests) in [("tidy", 1), ("", 0)] {
        let event = spy.event("UserPromptSubmit", json!({"prompt": prompt, "prompt_id": "t"}));
        spy.0.feed("oops-hook --agent qwen", event.to_string().as_bytes());
        assert_eq!(spy.requests().len(), requests);
    }
}

#[test]
fn a_bare_install_names_the_other_agents_and_all_wires_them() {
    let world = World::project("mkdir -p ~/.claude ~/.copilot ~/.qwen ~/.config/opencode");
    world.sh(r#"printf '// mine\n{"theme": "dark"}\n' | tee ~/.qwen/settings.json > ~/before"#);
    let agents = |command: &str| {
        let records = world.records(command);
        records.iter().filter_map(|record| record["agent"].as_str()).collect::<Vec<_>>().join(" ")
    };
    let bare = world.records("oops-hook install");
    assert_eq!((bare.len(), &bare[0]["others"]), (1, &json!(["copilot", "opencode", "qwen"])));
    world.exits(1, "oops doctor --agent qwen");
    assert_eq!(agents("oops-hook install --agent all"), "claude copilot opencode qwen");
    assert_eq!(world.records("oops-hook install")[0]["others"], json!([]));
    world.sh("oops doctor --agent all");
    assert_eq!(agents("oops-hook uninstall --agent all"), "claude copilot opencode qwen");
    world.sh("cd; cmp before .qwen/settings.json; test -z \"$(find .copilot .config -type f)\"");
}
