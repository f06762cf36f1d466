//! Where settings come from, and how long they last.

use crate::*;

fn is_enabled(world: &World) -> bool {
    world.records("oops-list --status")[0]["enabled"] == true
}

#[test]
fn a_setting_outlives_dot_git_until_it_is_set_again() {
    for command in ["rm -rf .git", "rm -rf .git && git init -q", "echo '[' > .git/config"] {
        let world = World::project("echo KEY=hunter2 > .env; git config oops.secrets never");
        let agent = world.agent("s");
        agent.turn("start afresh", &[command, "echo A=1 >> .env"]);
        assert!(!world.store_holds("hunter2"), "{command}");
        assert!(world.run("oops status").stderr.contains("oops.secrets = never"));

        world.sh(
            "rm -rf .git; git init -q; git config oops.secrets threatened; oops snap; git config --unset oops.secrets",
        );
        agent.turn("again", &["echo A=2 >> .env"]);
        assert!(world.store_holds("hunter2"), "{command}");
    }
}

#[test]
fn retention_holds_while_the_project_is_away() {
    let world = World::project("git config --global oops.keepWithin 0s; git config --global oops.keepLast 1");
    world.sh("git config oops.keepWithin 30d; for n in 1 2 3; do echo $n > a; oops snap; done");
    world.sh("cd ..; mv app away; oops-prune --all-projects; mv away app");
    assert_eq!(world.records("oops-list --all").len(), 3);
}

#[test]
fn a_conditional_include_applies_when_it_does_for_git() {
    for condition in [
        "gitdir:work/",
        "gitdir:other/",
        "onbranch:main",
        "onbranch:dev",
        "hasconfig:remote.*.url:https://example.org/**",
        "hasconfig:remote.*.url:ssh:**",
    ] {
        let world = World::project(&format!(
            "git remote add origin https://example.org/app; git config -f ~/more oops.enabled false
             git config --global 'includeIf.{condition}.path' more"
        ));
        assert_eq!(is_enabled(&world), world.run("git config oops.enabled").code != 0, "{condition}");
    }
}

#[test]
fn dropping_every_snapshot_removes_the_bytes() {
    let world = World::project("echo uncommitted > mine; echo KEY=hunter2 > .env");
    let agent = world.agent("s");
    agent.turn("go", &["rm a"]);
    agent.prompt("interrupted");
    world.sh("oops-list --all | oops-prune --drop");
    assert!(!world.store_holds("uncommitted") && !world.store_holds("hunter2"));
    comes_back(&world, &["rm mine"], UNDO);
}
