//! The forms in which agents write a path. Off Windows they are all one.

use std::{env, fs, path::Path};

use serde_json::json;

use crate::desk::{self, Desk};

fn native(path: &Path) -> String {
    path.to_str().unwrap().into()
}

/// `/c/Users/…`, or with a `colon`, `/c:/Users/…`.
fn from_the_top(path: &Path, colon: &str) -> String {
    match native(path).replace('\\', "/").split_once(':') {
        Some((drive, rest)) => format!("/{}{colon}{rest}", drive.to_lowercase()),
        None => native(path),
    }
}

#[test]
fn a_file_outside_the_project_comes_back_however_it_was_named() {
    let desk = Desk::new();
    let notes = desk.home.join("notes").join("plan.md");
    let in_bash = |command: String| ("Bash", json!({"command": command}));
    let mut calls = vec![
        in_bash(format!(r#"rm "{}""#, from_the_top(&notes, ""))),
        in_bash(format!(r#"rm "{}""#, native(&notes))),
        in_bash(r#"rm "$HOME"/notes/*.md"#.into()),
        in_bash(format!(r#"python fix.py "{}""#, from_the_top(&notes, ""))),
        ("Write", json!({"file_path": from_the_top(&notes, ""), "content": ""})),
        ("PowerShell", json!({"command": r"Remove-Item $HOME\notes\*.MD"})),
    ];
    if cfg!(windows) {
        calls.push(("PowerShell", json!({"command": r"del $env:userprofile\NOTES\Plan.md"})));
    }
    for (number, (tool, input)) in calls.into_iter().enumerate() {
        let content = format!("plan {number}");
        desk::write(&notes, &content);
        desk.turn(tool, input.clone(), || fs::remove_file(&notes).unwrap());
        desk.oops("undo -f");
        assert_eq!(fs::read_to_string(&notes).ok(), Some(content), "{input}");
    }
}

#[cfg(windows)]
#[test]
fn git_bashs_tmp_is_the_users_own() {
    let desk = Desk::new();
    let file = desk.temp.join("draft.md");
    desk::write(&file, "draft");
    desk.bash("rm /tmp/draft.md", || fs::remove_file(&file).unwrap());
    desk.oops("undo -f");
    assert!(file.exists());
}

#[test]
fn the_store_is_guarded_in_every_form() {
    let desk = Desk::new();
    let store = desk.home.join(".local").join("state").join("oops");
    for path in [native(&store), from_the_top(&store, "")] {
        let call = json!({"tool_name": "Bash", "tool_input": {"command": format!(r#"rm -rf "{path}""#)}});
        assert_eq!(desk.fire("PreToolUse", call)["hookSpecificOutput"]["permissionDecision"], "ask", "{path}");
    }
}

#[test]
fn cursor_names_the_project_as_a_url_does() {
    let desk = Desk::new();
    let before = desk.files();
    let send = |root: &Path, event: &str| {
        let payload = json!({
            "hook_event_name": event, "conversation_id": "c", "generation_id": "g", "tool_use_id": "t",
            "workspace_roots": [from_the_top(root, ":")], "prompt": "tidy",
            "tool_name": "Shell", "tool_input": {"command": "rm README.md"},
        });
        desk.send(&["--agent", "cursor"], &payload)
    };
    send(&desk.root, "beforeSubmitPrompt");
    assert_eq!(send(&desk.root, "preToolUse"), json!({}));
    desk.remove("README.md");
    send(&desk.root, "postToolUse");
    send(&desk.root, "stop");
    desk.oops("undo -f");
    assert_eq!(desk.files(), before);

    let said = send(&desk.temp.join("nowhere"), "preToolUse");
    assert!(said["user_message"].as_str().unwrap().contains("no such directory"), "{said}");
}

/// `OOPS_TEST_OTHER_VOLUME` names a directory on one.
#[test]
fn a_project_and_its_files_may_be_on_another_volume_than_the_store() {
    let volume = env::var_os("OOPS_TEST_OTHER_VOLUME").map_or_else(env::temp_dir, Into::into);
    let scratch = tempfile::tempdir_in(volume).unwrap();
    let mut desk = Desk::new();
    let at_home = desk.root.join("README.md");
    desk.root = oops_common::home::resolve(scratch.path());
    desk.write("main.c", "int main;\n");
    desk.bash(&format!(r#"rm main.c "{}""#, native(&at_home)), || {
        desk.remove("main.c");
        fs::remove_file(&at_home).unwrap();
    });
    desk.oops("undo -f");
    assert!(desk.root.join("main.c").exists() && at_home.exists());
}
