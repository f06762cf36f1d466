//! The plugin is the installer's work in another wrapping.

use std::{fs, path::Path};

use serde_json::{Value, json};

use crate::{
    install::json_at,
    spy::{Spy, bash},
    support::World,
};

const PLUGIN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/plugin");

fn file(path: &str) -> String {
    fs::read_to_string(Path::new(PLUGIN).join(path)).unwrap()
}

#[test]
fn its_hooks_skill_and_version_are_the_installers() {
    let world = World::empty();
    world.sh("oops-hook install");
    let mut wanted = json_at(&world, "~/.claude/settings.json");
    for (event, groups) in wanted["hooks"].as_object_mut().unwrap() {
        let hook = groups[0]["hooks"][0].as_object_mut().unwrap();
        hook.remove("args");
        hook["command"] = json!(format!("sh \"${{CLAUDE_PLUGIN_ROOT}}/hooks/run\" {event}"));
    }
    let found: Value = serde_json::from_str(&file("hooks/hooks.json")).unwrap();
    assert!(found == wanted, "plugin/hooks/hooks.json should be:\n{wanted:#}");
    assert_eq!(file("skills/oops/SKILL.md"), world.sh("cat ~/.claude/skills/oops/SKILL.md"));
    let manifest: Value = serde_json::from_str(&file(".claude-plugin/plugin.json")).unwrap();
    assert_eq!(manifest["version"], env!("CARGO_PKG_VERSION"));
}

#[test]
fn it_finds_the_programs_or_says_how_to_get_them() {
    let spy = Spy::new();
    let run = |event: &str| {
        let payload = spy.event(event, bash("rm a")).to_string();
        spy.0.feed(&format!("PATH=/nowhere /bin/sh '{PLUGIN}/hooks/run' {event}"), payload.as_bytes()).records()
    };
    spy.stand_in("oops-snap", r#"/bin/cat >> ~/requests; echo '{"type":"snapshot"}'"#);
    spy.0.sh("mkdir ~/.cargo; mv ~/bin ~/.cargo");
    run("PreToolUse");
    assert_eq!(spy.requests().len(), 1);

    spy.0.sh("rm -r ~/.cargo");
    if ["/usr/local/bin", "/opt/homebrew/bin"].iter().any(|dir| Path::new(dir).join("oops-hook").exists()) {
        return crate::support::skip("oops is installed for all users");
    }
    assert!(run("SessionStart")[0]["systemMessage"].to_string().contains("cargo install"));
    assert!(run("UserPromptExpansion")[0]["reason"].to_string().contains("cargo install"));
    assert_eq!(run("PreToolUse"), Vec::<Value>::new());
}
