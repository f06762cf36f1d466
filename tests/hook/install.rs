//! `install` and `uninstall`.

use std::fs;

use serde_json::{Value, json};

use crate::{
    spy::{Spy, bash},
    support::{World, skip, tree},
};

const SETTINGS: &str = "~/.claude/settings.json";

fn with_file(path: &str, content: &[u8]) -> World {
    let world = World::empty();
    assert_eq!(world.feed(&format!("mkdir -p $(dirname {path}); cat > {path}"), content).code, 0);
    world
}

pub fn json_at(world: &World, path: &str) -> Value {
    serde_json::from_str(world.sh(&format!("cat {path}")).trim_start_matches('\u{feff}')).unwrap()
}

fn events(settings: &Value) -> Vec<&str> {
    settings["hooks"].as_object().unwrap().keys().map(String::as_str).collect()
}

#[test]
fn any_settings_file_comes_back_byte_for_byte() {
    let theirs = r#"{"hooks": [{"type": "command", "command": "say done"}]}"#;
    let files = [
        "".into(),
        " \n".into(),
        "{}".into(),
        "{ }\n".into(),
        "{\n}\n".into(),
        r#"{"model":"opus","n":1.50,"s":"\u00e9 // é"}"#.into(),
        "\u{feff}{\r\n\t\"model\": \"opus\"\r\n}\r\n".into(),
        "{\n    \"hooks\": {},\n    \"z\": [ ]\n}".into(),
        "{\n  \"hooks\": {\n    \"Stop\": [],\n    \"Other\": 3\n  }\n}\n\n".into(),
        format!("{{\n  \"hooks\": {{ \"Stop\": [ {theirs} ] }}\n  , \"a\": 1\n}}\n"),
        format!("{{\"hooks\": 1, \"hooks\": {{\"PreToolUse\": [{theirs}, null]}}}}"),
    ];
    for text in files {
        let world = with_file(SETTINGS, text.as_bytes());
        world.sh(&format!("chmod 640 {SETTINGS}"));
        let before = tree(&world.home.join(".claude"));
        world.sh("oops-hook install");
        let once = world.sh(&format!("cat {SETTINGS}"));
        assert_eq!(json_at(&world, SETTINGS).to_string().matches("oops-hook").count(), 11, "{once}");
        assert_eq!(once.contains("say done"), text.contains("say done"));
        assert!(!text.contains('\r') || once.matches('\n').count() == once.matches("\r\n").count(), "{once:?}");
        assert_eq!(world.records("oops-hook install")[0]["changed"], false);
        assert_eq!(world.sh(&format!("cat {SETTINGS}")), once);
        world.sh("oops-hook install --events Stop; oops-hook uninstall");
        assert_eq!(tree(&world.home.join(".claude")), before, "{text:?}");
    }
}

#[test]
fn hooks_are_added_in_the_files_own_style() {
    let world = with_file("~/.gemini/settings.json", b"{\n\t// mine\n\t\"a\": 1 // one\n}\n");
    world.sh("oops-hook install --agent gemini --events AfterAgent");
    let text = world.sh("cat ~/.gemini/settings.json");
    assert!(
        text.starts_with("{\n\t// mine\n\t\"a\": 1, // one\n\t\"hooks\": {\n\t\t\"AfterAgent\": [\n\t\t\t{\n"),
        "{text}"
    );
    assert!(text.ends_with("\"timeout\": 60000\n\t\t\t\t\t}\n\t\t\t\t]\n\t\t\t}\n\t\t]\n\t}\n}\n"), "{text}");
    world.sh("rm -r ~/.local; oops-hook uninstall --agent gemini");
    assert_eq!(world.sh("cat ~/.gemini/settings.json"), "{\n\t// mine\n\t\"a\": 1 // one\n}\n");
}

#[test]
fn what_the_user_added_since_is_kept() {
    let world = World::empty();
    world.sh("oops-hook install");
    let mut settings = json_at(&world, SETTINGS);
    let mine = json!({"type": "command", "command": "notify && /bin/oops-hook"});
    settings["model"] = "opus".into();
    settings["hooks"]["Stop"][0]["hooks"].as_array_mut().unwrap().push(mine.clone());
    fs::write(world.home.join(".claude/settings.json"), format!("{settings:#}")).unwrap();
    world.sh("oops-hook uninstall");
    assert_eq!(json_at(&world, SETTINGS), json!({"model": "opus", "hooks": {"Stop": [{"hooks": [mine]}]}}));
}

#[test]
fn a_file_that_the_client_would_skip_is_left_alone() {
    let utf16: Vec<u8> = "\u{feff}{}".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let deep = "[".repeat(100_000);
    let files: [(&[u8], &str); 9] = [
        (b"{broken", "line 1"),
        (b"{\"a\": 1,}", "trailing comma"),
        (b"// mine\n{}", "comments"),
        (b"[]", "JSON object"),
        (b"{\"hooks\": []}", "`hooks` is not an object"),
        (b"{\"hooks\": {\"Stop\": {}}}", "`hooks.Stop` is not a list"),
        (b"{\"a\": \"\xe9\"}", "not UTF-8"),
        (&utf16, "UTF-16"),
        (deep.as_bytes(), "recursion"),
    ];
    for (content, cause) in files {
        let world = with_file(SETTINGS, content);
        let before = tree(&world.home.join(".claude"));
        let said = world.exits(1, "oops-hook install").stderr;
        assert!(said.contains(cause) && said.contains("settings.json"), "{said}");
        assert_eq!(tree(&world.home.join(".claude")), before);
    }
}

#[test]
fn install_does_not_claim_what_it_cannot_give() {
    for text in [r#"{"disableAllHooks": true}"#, r#"{"model": 3}"#] {
        assert!(with_file(SETTINGS, text.as_bytes()).sh("oops-hook install --text").contains("Nothing is saved yet"));
    }
    let world = with_file(SETTINGS, b"{}");
    assert!(world.exits(1, "OOPS_DIR=/dev/null/x oops-hook install").stderr.contains("/dev/null/x"));
    assert!(world.exits(1, &format!("chmod 444 {SETTINGS}; oops-hook install")).stderr.contains("read-only"));
    assert_eq!(json_at(&world, SETTINGS), json!({}));
}

#[test]
fn links_and_moved_settings_are_followed() {
    let world = World::empty();
    world.sh("mkdir ~/other; ln -s ../dotfiles/claude.json ~/other/settings.json");
    world.sh("CLAUDE_CONFIG_DIR=~/other oops-hook install; test -L ~/other/settings.json; test -f ~/other/skills/oops/SKILL.md");
    assert_eq!(events(&json_at(&world, "~/dotfiles/claude.json")).len(), 11);
    world.sh("CODEX_HOME=~/other oops-hook install --agent codex; test -f ~/other/hooks.json; test ! -e ~/.claude");
}

#[test]
fn each_agent_is_wired_in_a_project_and_leaves_no_trace() {
    let world = World::project("");
    let before = world.tree();
    let agents = [
        ("claude", "settings.json", "/hooks/PreToolUse/0/hooks/0"),
        ("codex", "hooks.json", "/hooks/PreToolUse/0/hooks/0"),
        ("gemini", "settings.json", "/hooks/BeforeTool/0/hooks/0"),
        ("cursor", "hooks.json", "/hooks/preToolUse/0"),
    ];
    for (agent, file, hook) in agents {
        world.sh(&format!("cd src; oops-hook install --project --agent {agent}"));
        let settings = json_at(&world, &format!(".{agent}/{file}"));
        assert!(settings.pointer(hook).unwrap()["command"].as_str().unwrap().contains("/oops-hook"));
        assert_eq!(settings["version"] == 1, agent == "cursor");
        world.sh(&format!("oops-hook uninstall --project --agent {agent}"));
        world.expect(&before);
    }
}

#[test]
fn an_older_client_gets_only_what_it_knows_and_a_quoted_path() {
    let spy = Spy::new();
    spy.stand_in("claude", "echo '2.1.50 (Claude Code)'");
    spy.0.sh(r#"mv ~/bin ~/"it's \$a bin"; PATH=~/"it's \$a bin":$PATH oops-hook install"#);
    let settings = json_at(&spy.0, SETTINGS);
    let known =
        ["PostToolUse", "PostToolUseFailure", "PreToolUse", "SessionEnd", "SessionStart", "Stop", "UserPromptSubmit"];
    assert_eq!(events(&settings), known);
    let run = |event, fields| {
        let command = settings["hooks"][event][0]["hooks"][0]["command"].as_str().unwrap();
        spy.0.feed(command, spy.event(event, fields).to_string().as_bytes())
    };
    run("PreToolUse", bash("rm a"));
    assert_eq!(spy.requests().len(), 1);
    assert!(
        run("UserPromptSubmit", json!({"prompt": "/oops undo"})).records()[0]["reason"]
            .to_string()
            .contains("`oops undo`")
    );
    spy.0.sh(&format!("~/it*/oops-hook uninstall; test ! -e {SETTINGS}"));
}

#[test]
fn a_skill_of_the_users_own_is_kept() {
    let world = with_file("~/.claude/skills/oops/SKILL.md", b"mine");
    assert!(world.sh("oops-hook install --text").contains("/oops is not set up"));
    assert_eq!(world.sh("oops-hook uninstall >/dev/null; cat ~/.claude/skills/oops/SKILL.md"), "mine");
}

#[test]
fn a_kill_at_any_system_call_leaves_a_whole_file_and_a_rerun_finishes() {
    let original = "{\n  \"hooks\": {}\n}\n";
    let world = with_file(SETTINGS, original.as_bytes());
    if world.run("strace -o /dev/null true").code != 0 {
        return skip("strace cannot run here");
    }
    let state = || tree(&world.home.join(".claude"));
    let settings = || world.sh(&format!("cat {SETTINGS}"));
    let (bare, _, wired, installed) = (state(), world.sh("oops-hook install"), state(), settings());
    let mut kills = 0;
    for (start, verb, end) in [("uninstall", "install", &wired), ("install", "uninstall", &bare)] {
        for call in
            "openat write ftruncate ?mkdir ?mkdirat fchmod fsync ?rename ?renameat ?unlink ?unlinkat ?rmdir".split(' ')
        {
            for nth in 1.. {
                world.sh(&format!("oops-hook {start}"));
                let inject = format!("-e 'trace={call}' -e 'inject={call}:signal=KILL:when={nth}'");
                if world.run(&format!("strace -o /dev/null {inject} oops-hook {verb}")).code == 0 {
                    break;
                }
                kills += 1;
                assert!(nth < 200 && [original, &installed].contains(&&*settings()), "{verb} at {call} {nth}");
                world.sh(&format!("oops-hook {verb}"));
                assert_eq!(&state(), end, "{verb} at {call} {nth}");
            }
        }
    }
    assert!(kills > 20, "only {kills} kills");
}
