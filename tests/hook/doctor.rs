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
