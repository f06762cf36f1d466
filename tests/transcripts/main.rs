//! What the terminal shows: the transcripts beside this file, and the commands in the README and the docs.
//!
//! Each transcript is played by trycmd in a project of its own, which `bin/make-project` fills. A line that starts with
//! `$` is shell text, and has the programs in `bin/` on its `PATH`. In the output, `[..]` stands for any text within a
//! line, `...` for any lines, and `[CWD]` for the project. `? 3` is an exit status. There is no terminal, so the tools
//! cannot ask, and print JSON unless they are run through `oops` or with `--text`.
//!
//! What is played is a copy with the same line numbers, so `TRYCMD=overwrite` does nothing. Edit a transcript by hand.

#![cfg(unix)]

mod docs;
#[path = "../support/mod.rs"]
mod support;

use std::{env, fs, path::Path};

use support::World;

const TRANSCRIPTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/transcripts");

/// The variable that names the file to play, in the process that plays it.
const CASE_VARIABLE: &str = "OOPS_TEST_TRANSCRIPT";

/// Plays `NAME.trycmd`. The test that calls this must be named `NAME` too.
///
/// trycmd hands its own environment and terminal on to the commands, and a tool would put its question to whoever runs
/// the tests. So the test starts itself again as a process that has neither, and that one runs trycmd.
fn play(name: &str) {
    if let Some(case) = env::var_os(CASE_VARIABLE) {
        trycmd::TestCases::new().register_bin("sh", Path::new("/bin/sh")).case(case).run();
        return;
    }

    let mut world = World::empty();
    // trycmd plays `app.trycmd` in `app.in`.
    world.sh("mv ../app ../app.in");
    world.root.set_extension("in");
    world.env.insert("PATH".into(), format!("{TRANSCRIPTS}/bin:{}", world.env["PATH"]));
    world.env.insert("COLUMNS".into(), "80".into());
    world.sh("make-project");

    let transcript = fs::read_to_string(format!("{TRANSCRIPTS}/{name}.trycmd")).unwrap();
    let case = world.root.with_extension("trycmd");
    fs::write(&case, transcript.lines().map(through_shell).collect::<String>()).unwrap();

    let mut player = world.command(env::current_exe().unwrap());
    player.args(["--exact", name, "--nocapture"]).env(CASE_VARIABLE, &case);
    let ran = support::finish(&mut player, b"");
    // OverlayFS leaves directories of mode 000, which only root could remove as they are.
    world.run("chmod -R u+rwX ~");
    assert_eq!(ran.code, 0, "{name}.trycmd:\n{}", ran.stderr);
    assert!(ran.stdout.contains(" 1 passed"), "no test is named {name}:\n{}", ran.stdout);
}

/// Hands a line's command to `sh`. By itself trycmd knows no pipes, and passes over a program that it cannot find.
fn through_shell(line: &str) -> String {
    match line.strip_prefix("$ ") {
        Some(command) => format!("$ sh -c 'umask 022; {}'\n", command.replace('\'', r"'\''")),
        None => format!("{line}\n"),
    }
}

/// Makes a test of each transcript.
macro_rules! transcripts {
    ($($name:ident),+) => {
        $(#[test]
        fn $name() {
            play(stringify!($name));
        })+
    };
}

transcripts!(oops, snap, list, restore, pipelines, hook, install, slash, prune, show, find, pick, chat, watch);

#[test]
#[cfg(target_os = "linux")]
fn run() {
    // The system is asked, so that a broken oops-run fails this test and does not skip it.
    let probe = "mkdir l u w; unshare -Urm mount -t overlay -o lowerdir=l,upperdir=u,workdir=w,userxattr probe l";
    let world = World::empty();
    let has_overlay = world.run(probe).code == 0;
    world.run("chmod -R u+rwX .");
    if has_overlay {
        play("run");
    } else {
        support::skip("this machine has no OverlayFS in user namespaces");
    }
}
