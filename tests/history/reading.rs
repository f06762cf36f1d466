//! What holds for every tool that only reads: it holds up no agent, and shows nothing that it must not.

use std::fs::File;

use crate::{World, assert_has, assert_lacks, turn};

#[test]
fn no_reader_needs_the_write_lock() {
    let world = World::project("");
    world.agent("s").turn("edit", &["echo one >> a; rm b"]);
    world.sh("echo unsaved >> a; echo new > c");
    let id = turn(&world, "edit");
    let lock = File::open(world.store().join("oops/write.lock")).unwrap();
    lock.lock().unwrap();
    for (command, wanted) in [
        ("oops", "you"),
        ("oops status", "Snapshots"),
        ("oops log -p", "+unsaved"),
        ("oops find unsaved", "+ a:3"),
        ("oops find --deleted", "D b"),
        ("oops blame a", "you"),
        ("oops undo -n -- b", "Will bring back"),
        (&format!("oops diff {id}"), "+unsaved"),
        (&format!("oops show {id}"), "Will delete"),
    ] {
        let ran = world.exits(0, command);
        assert_has(&ran.stdout, &[wanted]);
        assert_lacks(&ran.stderr, &["lock"]);
    }
}

#[test]
fn no_tool_shows_a_secret_or_what_is_in_git() {
    let world = World::project("echo .env > .gitignore; echo KEY=hunter2 > .env");
    world.sh("git remote add origin https://me:hunter2@example.org/r.git; oops snap -m start");
    world.agent("s").turn("rotate", &["cp .env copy.txt; echo KEY=hunter3 > .env"]);
    world.sh("oops snap -m end");
    let step = world.records("oops-list --steps -- .env")[0]["id"].as_str().unwrap().to_owned();
    for command in [
        "oops log -p --binary",
        "oops-list | oops-show",
        "oops diff start end",
        "oops diff --ignored",
        &format!("oops cat {step} .env"),
        "oops cat end copy.txt",
        "oops find KEY",
        "oops-find --regex h.nter",
        "oops cat end .git/config",
        "oops blame .git/config",
        "oops blame .env",
        "oops blame copy.txt",
    ] {
        let ran = world.run(command);
        assert_lacks(&(ran.stdout + &ran.stderr), &["hunter"]);
    }
    assert_has(&world.sh("oops log -p"), &[".env was changed, and is not shown"]);
}

#[test]
fn control_characters_never_reach_a_terminal() {
    let world = World::project("oops snap -m start");
    let write = r#"printf 'needle \033]0;title\007 \302\233 \033[2J\n' > "$(printf 'f\033x')"; cp f?x plain"#;
    world.agent("s").turn("do \x1b[31m it", &[write]);
    world.sh("oops snap -m end");
    for command in ["log -p --stat", "diff start end", "diff start", "cat end plain", "find needle", "blame plain"] {
        let Some(screen) = world.on_terminal(&format!("oops {command}"), "") else { return };
        assert_has(&screen, &["needle"]);
        assert_lacks(&screen, &["\x1b", "\x07", "\u{9b}"]);
    }
}
