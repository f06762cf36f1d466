//! `doctor`.

use crate::support::World;

#[test]
fn a_sound_setup_passes_and_says_when_a_hook_ran() {
    let world = World::project("");
    world.sh("oops install");
    assert!(world.sh("oops doctor").contains("no hook has run yet"));
    assert_eq!(world.sh("oops-list --projects 2>/dev/null"), "", "the trial left a project in the real store");
    world.agent("s").turn("go", &["rm a"]);
    let report = world.sh("oops doctor");
    assert!(report.contains("a hook last ran") && report.contains("came back"), "{report}");
}

#[test]
fn each_fault_is_found_and_has_a_fix() {
    let edit = |script: &str| format!("f=~/.claude/settings.json; sed '{script}' $f > ~/new; mv ~/new $f");
    let faults = [
        ("oops uninstall".into(), "hooks", "not wired"),
        ("oops install --events Stop".into(), "hooks", "PreToolUse"),
        (edit(r#"s/"^(?!.*"/"Bash"/"#), "hooks", "some tools"),
        (edit(r#"s|"/.*/oops-hook"|"/gone/oops-hook"|"#), "program", "/gone/oops-hook"),
        (edit(r#"1s|{|{ // mine|"#), "settings", "comments"),
        (edit(r#"1s|{|{"model": 3,|"#), "settings", "`model` is not text"),
        (
            r#"mkdir .claude; echo '{"disableAllHooks": true}' > .claude/settings.local.json"#.into(),
            "hooks",
            "disabled",
        ),
        ("rm -r ~/.claude/skills".into(), "/oops", "skill"),
        ("export OOPS_DIR=/dev/null/x".into(), "store", "/dev/null/x"),
        ("git config oops.enabled false".into(), "project", "oops.enabled"),
        (r"printf '#!/bin/sh\necho 2.1.50' > ~/claude; chmod +x ~/claude; PATH=~:$PATH".into(), "hooks", "Interrupt"),
        (r#"mkdir ~/bin; cp "$(command -v oops-hook)" ~/bin; PATH=~/bin:/usr/bin:/bin"#.into(), "restore", "oops-list"),
        (
            r#"cp "$(command -v oops-hook)" ~; echo '{"hook_event_name":"Stop"}' | PATH=/bin ~/oops-hook"#.into(),
            "failure",
            "oops-snap",
        ),
    ];
    for (fault, name, cause) in faults {
        let world = World::project("oops install");
        let checks = world.exits(1, &format!("{{ {fault}; }} >/dev/null; oops-hook doctor")).records();
        let failed = checks.iter().find(|check| check["name"] == name && check["ok"] == false);
        let failed = failed.unwrap_or_else(|| panic!("{fault}: {checks:#?}"));
        assert!(failed["message"].as_str().unwrap().contains(cause) && failed["fix"].is_string(), "{failed}");
    }
}

/// The messages of the checks that fail.
fn failures(world: &World, doctor: &str) -> String {
    let checks = world.run(doctor).records();
    assert!(!checks.is_empty(), "{doctor}");
    checks.iter().filter(|check| check["ok"] == false).map(|check| check["message"].to_string()).collect()
}

#[test]
fn a_host_that_will_not_run_the_hooks_fails() {
    let trust = r#"for event in session_start user_prompt_submit pre_tool_use post_tool_use stop; do
        printf '[hooks.state."%s/.codex/hooks.json:%s:0:0"]\ntrusted_hash = "sha256:0"\n' ~ $event; done > ~/.codex/config.toml"#;
    let gemini = |settings: &str| format!("mkdir .gemini; echo \"{settings}\" > .gemini/settings.json");
    let refuse = r#"echo "{\"$PWD\": \"DO_NOT_TRUST\", \"/\": \"TRUST_FOLDER\"}" > ~/.gemini/trustedFolders.json"#;
    for (agent, fault, cause) in [
        ("codex", "true".into(), "trust"),
        ("codex", trust.into(), ""),
        ("codex", format!("{trust}; echo 'enabled = false' >> ~/.codex/config.toml"), "Stop"),
        (
            "codex",
            format!("{trust}; printf '[features]\\r\\nhooks = false # off\\r\\n' >> ~/.codex/config.toml"),
            "disabled",
        ),
        ("gemini", "true".into(), ""),
        (
            "gemini",
            gemini(r#"{\"hooksConfig\": {\"disabled\": [\"$(command -v oops-hook) --agent gemini\"]}}"#),
            "disabled",
        ),
        ("gemini", gemini(r#"{\"hooksConfig\": {\"disabled\": [\"another\"]}}"#), ""),
        ("gemini", refuse.into(), "trust"),
    ] {
        let world = World::project(&format!("oops install --agent {agent}; {fault}"));
        let found = failures(&world, &format!("oops-hook doctor --agent {agent}"));
        assert!(found.contains(cause) && found.is_empty() == cause.is_empty(), "{fault}: {found}");
    }
}

#[test]
fn so_does_one_whose_administrator_forbids_them() {
    let world = World::project("oops install; oops install --agent codex");
    if world.run("unshare -rm mount -t tmpfs none /etc").code != 0 {
        return crate::support::skip("/etc cannot be replaced in a namespace");
    }
    for (agent, file, content, cause) in [
        ("claude", "claude-code/managed-settings.json", r#"{"allowManagedHooksOnly": true}"#, "allowManagedHooksOnly"),
        ("claude", "claude-code/managed-settings.d/1.json", r#"{"disableAllHooks": true}"#, "disabled"),
        ("claude", "claude-code/managed-settings.json", r#"{"strictPluginOnlyCustomization": ["hooks"]}"#, "plugins"),
        ("claude", "claude-code/managed-settings.json", r#"{"strictPluginOnlyCustomization": ["mcp"]}"#, ""),
        ("codex", "codex/requirements.toml", "allow_managed_hooks_only = true", "allow_managed_hooks_only"),
    ] {
        std::fs::write(world.home.join("managed"), content).unwrap();
        let inside = format!(
            "mount -t tmpfs none /etc; mkdir -p $(dirname /etc/{file}); cp ~/managed /etc/{file}; oops-hook doctor --agent {agent}"
        );
        let found = failures(&world, &format!("unshare -rm sh -c '{inside}'"));
        assert!(found.contains(cause) && found.is_empty() == cause.is_empty(), "{content}: {found}");
    }
}
