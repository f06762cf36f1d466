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
