//! Each tool's main job.

use std::{fs, time::Duration};

use serde_json::{Value, json};

use crate::desk::{self, Desk, tool_path};

fn rewrite_the_login(desk: &Desk) {
    desk.bash("./refactor", || {
        desk.remove("src/session.py");
        desk.write("src/api.py", "one\nTWO\nthree\n");
        desk.write("src/oauth.py", "new\n");
    });
}

#[test]
fn every_agent_is_wired_checked_and_unwired() {
    let desk = Desk::new();
    let settings = desk.home.join(".claude/settings.json");
    desk::write(&settings, "{\r\n  \"model\": \"opus\"\r\n}\r\n");
    let original = fs::read(&settings).unwrap();
    for agent in ["claude", "copilot", "cursor", "gemini", "opencode", "qwen"] {
        assert_eq!(desk.records(&format!("install --agent {agent}"))[0]["changed"], true);
        assert_eq!(desk.records(&format!("install --agent {agent}"))[0]["changed"], false);
    }
    let checks = desk.records("doctor --agent all");
    assert!(checks.iter().any(|check| check["name"] == "restore"), "{checks:?}");

    let wired: Value = serde_json::from_slice(&fs::read(&settings).unwrap()).unwrap();
    let program = wired["hooks"]["UserPromptSubmit"][0]["hooks"][0]["command"].as_str().unwrap();
    let event = json!({"hook_event_name": "UserPromptSubmit", "cwd": desk.root, "prompt": "hello"});
    desk::finish(&mut desk.command(program), &event.to_string());
    assert_eq!(desk.records("list --all")[0]["message"], "hello");

    desk.oops("uninstall --purge -f");
    assert_eq!(fs::read(&settings).unwrap(), original);
    assert!(!desk.home.join(".local/state/oops/projects").exists());
}

#[test]
fn a_turn_is_listed_undone_and_redone() {
    let desk = Desk::new();
    let before = desk.files();
    rewrite_the_login(&desk);
    let after = desk.files();
    assert_eq!(desk.records("list")[0]["changes"], json!({"added": 1, "modified": 1, "deleted": 1}));
    desk.oops("undo -f");
    assert_eq!(desk.files(), before);
    desk.oops("redo -f");
    assert_eq!(desk.files(), after);

    desk.fire("UserPromptExpansion", json!({"command_name": "oops", "command_args": "undo"}));
    desk.fire("UserPromptExpansion", json!({"command_name": "oops", "command_args": "yes"}));
    assert_eq!(desk.files(), before);
}

/// On Windows these tools have a console that nobody sees. Elsewhere they would reach the terminal of whoever runs the tests.
#[cfg(windows)]
#[test]
fn with_nobody_to_ask_nothing_waits_for_an_answer() {
    const CREATE_NO_WINDOW: u32 = 0x0800_0000;
    let desk = Desk::new();
    rewrite_the_login(&desk);
    let after = desk.files();
    for (verb, way_out) in [("undo", "-f"), ("pick", "oops log")] {
        let mut command = desk.command(tool_path("oops"));
        std::os::windows::process::CommandExt::creation_flags(&mut command, CREATE_NO_WINDOW);
        let ran = desk::finish(command.arg(verb), "");
        assert!(ran.code != 0 && ran.stderr.contains(way_out), "{ran:?}");
    }
    assert_eq!(desk.files(), after);
}

#[test]
fn a_deleted_git_directory_comes_back() {
    let desk = Desk::new();
    let before = desk.files();
    desk.bash("rm -rf .git", || fs::remove_dir_all(desk.root.join(".git")).unwrap());
    desk.oops("undo -f");
    assert_eq!(desk.files(), before);
}

#[test]
fn a_prune_keeps_what_it_should_and_leaves_a_sound_store() {
    let desk = Desk::new();
    let large: String = (0..200_000).map(|line| format!("row {line}\n")).collect();
    for round in 0..4 {
        desk.write("rows.csv", &format!("{large}{round}"));
        desk.oops(&format!("snap -m round-{round}"));
    }
    let last = desk.files();
    desk.oops("clean --keep-last 2 --keep-within 0s");
    assert_eq!(desk.records("list --all").len(), 2);
    desk.oops("clean --check");
    let stored = desk::files(&desk.home.join(".local/state/oops/projects"));
    assert!(stored.keys().all(|path| !path.ends_with(".gone")), "{:?}", stored.keys());
    desk.remove("rows.csv");
    desk.oops("to round-3 -f");
    assert_eq!(desk.files(), last);
}

#[test]
fn many_calls_leave_few_packs() {
    let desk = Desk::new();
    for round in 0..12 {
        desk.bash("./edit", || desk.write("README.md", &round.to_string()));
    }
    let stored = desk::files(&desk.home.join(".local/state/oops/projects"));
    assert!(stored.keys().filter(|path| path.contains("objects/pack/")).count() <= 18, "{:?}", stored.keys());
}

#[test]
fn the_timeline_answers_questions() {
    let desk = Desk::new();
    rewrite_the_login(&desk);
    assert!(desk.oops("log -p --text").stdout.contains("-two\n+TWO\n"));
    let found = &desk.records("find refresh_token")[0];
    assert_eq!(found["paths"], json!(["src/session.py"]));
    let id = found["id"].as_str().unwrap();
    assert_eq!(desk.oops(&format!("cat {id} src/session.py")).stdout, "def refresh_token(): pass\n");
    let path = ["src", "api.py"].join(std::path::MAIN_SEPARATOR_STR);
    assert!(desk.oops(&format!("blame {path} -L 2,2 --text")).stdout.contains("prompt 1"));
}

#[test]
fn a_file_is_rescued_from_a_transcript() {
    let desk = Desk::new();
    let lost = desk.root.join("src").join("lost.py");
    let folder: String = desk.root.to_str().unwrap().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let line = json!({
        "type": "user", "uuid": "1", "cwd": desk.root, "sessionId": "s", "timestamp": "2026-01-01T00:00:00Z",
        "message": {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": "File created"}]},
        "toolUseResult": {"type": "create", "filePath": lost, "content": "precious\n", "structuredPatch": []},
    });
    desk::write(desk.home.join(".claude/projects").join(folder).join("s.jsonl"), &format!("{line}\n"));
    desk.oops("rescue -f src/lost.py");
    assert_eq!(fs::read_to_string(lost).unwrap(), "precious\n");
}

#[test]
fn a_command_under_watch_is_a_turn() {
    let desk = Desk::new();
    let before = desk.files();
    let remove: &[&str] = if cfg!(windows) { &["cmd", "/c", "del README.md"] } else { &["/bin/rm", "README.md"] };
    let ran = desk.run(&[&["watch", "--"], remove].concat());
    assert!(ran.code == 0 && !desk.root.join("README.md").exists(), "{ran:?}");
    desk.oops("undo -f");
    assert_eq!(desk.files(), before);
}

/// The hook's output is read to its end here, as an agent does. A watcher that held it open would hang this test.
#[test]
fn a_watcher_outlives_the_hook_that_starts_it_and_saves_between_events() {
    let desk = Desk::new();
    desk.write(".git/config", "[oops]\n\twatch = true\n");
    desk.bash("true > x", || {});
    let wait_for = |words: &str, text: &str| {
        for _ in 0..300 {
            if desk.run(&words.split(' ').collect::<Vec<_>>()).stdout.contains(text) {
                return;
            }
            std::thread::sleep(Duration::from_millis(200));
        }
        panic!("`oops {words}` never said {text}");
    };
    wait_for("status --json", r#""watching":true"#);
    desk.write("idea.md", "a fleeting thought\n");
    wait_for("list --all --trigger watcher", "watcher");
    desk.oops("watch --stop");
    desk.remove("idea.md");
    assert!(desk.oops("find fleeting").stdout.contains("idea.md"));
}

#[test]
fn geminis_sandbox_is_named_when_it_is_in_the_way() {
    let desk = Desk::new();
    let settings = desk.home.join(".gemini/settings.json");
    desk::write(&settings, r#"{"tools": {"sandbox": true}}"#);
    assert!(desk.oops("install --agent gemini").stdout.contains("includeDirectories"));
    assert_eq!(desk.run(&["doctor", "--agent", "gemini"]).code, 1);
    desk::write(
        &settings,
        r#"{"tools": {"sandbox": true}, "context": {"includeDirectories": ["~/.local/state/oops"]}}"#,
    );
    desk.oops("install --agent gemini");
    desk.oops("doctor --agent gemini");

    let mut hook = desk.command(tool_path("oops-hook"));
    hook.args(["--agent", "gemini"]).env("SANDBOX", "sandbox-exec").env("OOPS_DIR", desk.root.join("README.md/store"));
    let said = desk::finish(&mut hook, &json!({"hook_event_name": "BeforeAgent", "prompt": "go"}).to_string()).stdout;
    assert!(said.contains("not protecting") && said.contains("sandbox"), "{said}");
}
