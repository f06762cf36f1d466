//! What the command sees, and what its caller sees of it.

use std::{os::unix::process::ExitStatusExt, process::Child};

use crate::rig::{Rig, eventually};

suite!(both:
    it_keeps_its_streams_its_arguments_and_its_status,
    it_is_the_same_user_in_the_same_place,
    a_program_that_cannot_start_leaves_no_sandbox,
    a_signal_reaches_it_and_its_death_is_ours,
    runs_stack_from_any_directory_inside,
    one_run_at_a_time,
    a_killed_run_can_be_discarded,
    odd_directory_names_work,
);

fn it_keeps_its_streams_its_arguments_and_its_status(rig: &Rig) {
    let ran = rig.exits(7, "echo in | run 'cat; echo err >&2; exit 7'");
    assert_eq!((&*ran.stdout, &*ran.stderr), ("in\n", "err\n"));
    assert_eq!(rig.sh("run -- printf '[%s]' '$HOME' '' --diff"), "[$HOME][][--diff]");
    assert!(rig.exits(0, "oops-run true").stderr.contains("sandbox pending"));
}

fn it_is_the_same_user_in_the_same_place(rig: &Rig) {
    let look = "id -u; id -g; pwd -P; umask; ls -ldn . a | cut -d\\  -f1";
    assert_eq!(rig.sh(&format!("chmod 750 .; run '{look}'")), rig.sh(look));
    assert_eq!(rig.porcelain(), "");
}

fn a_program_that_cannot_start_leaves_no_sandbox(rig: &Rig) {
    assert!(rig.exits(127, "run -- no-such-program").stderr.contains("cannot run no-such-program"));
    rig.exits(126, "run -- ./a");
    rig.expect_no_sandbox();
    rig.exits(127, "run 'touch new'; run -- no-such-program");
    assert_eq!(rig.porcelain(), "A new\n");
}

/// Starts shell text in a sandbox, which then idles until `$TMPDIR/started` is removed.
pub fn start(rig: &Rig, script: &str) -> Child {
    let script = format!("{script}; touch $TMPDIR/started; while [ -e $TMPDIR/started ]; do sleep 0.02; done");
    let child = rig.command("oops-run").args(["-q", "--backend", rig.backend, &script]).spawn().unwrap();
    eventually("the command starts", || rig.world.top.join("tmp/started").exists());
    child
}

fn a_signal_reaches_it_and_its_death_is_ours(rig: &Rig) {
    for signal in ["TERM", "INT", "HUP"] {
        let mut child = start(rig, &format!("trap 'touch {signal}; exit 9' {signal}"));
        rig.sh(&format!("kill -{signal} {}", child.id()));
        assert_eq!(child.wait().unwrap().code(), Some(9), "{signal}");
        rig.sh("rm $TMPDIR/started");
    }
    assert_eq!(rig.porcelain(), "A HUP\nA INT\nA TERM\n");
    let died = rig.command("oops-run").args(["-q", "kill -TERM $$"]).status().unwrap();
    assert_eq!(died.signal(), Some(15));
    assert_eq!(rig.sh("trap '' HUP; run 'kill -HUP $$; echo alive'"), "alive\n");
}

fn runs_stack_from_any_directory_inside(rig: &Rig) {
    rig.sh("run 'echo 1 > new; mkdir made; rm b'; cd src; run 'echo 2 >> ../new'");
    assert_eq!(rig.sh("run -C made 'cat ../new; test ! -e ../b'"), "1\n2\n");
    assert_eq!(rig.sh("cd src; oops-run --diff --porcelain"), "D b\nA made/\nA new\n");
    rig.exits(125, "run -C nowhere 'touch ran'");
    assert_eq!(rig.porcelain(), "D b\nA made/\nA new\n");
}

fn one_run_at_a_time(rig: &Rig) {
    let mut child = start(rig, "touch new");
    assert!(rig.exits(125, "run 'touch $TMPDIR/second'").stderr.contains("another oops-run"));
    rig.exits(1, "oops-run --discard");
    assert_eq!(rig.porcelain(), "A new\n");
    rig.sh("test ! -e $TMPDIR/second; rm $TMPDIR/started");
    assert!(child.wait().unwrap().success());
}

fn a_killed_run_can_be_discarded(rig: &Rig) {
    let before = rig.world.tree();
    let mut child = start(rig, "rm -r src; echo x > a");
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(rig.porcelain(), "M a\nD src/\n");
    rig.sh("oops-run --discard");
    rig.world.expect(&before);
    rig.expect_no_sandbox();
}

fn odd_directory_names_work(rig: &Rig) {
    let enter = r#"mkdir -p $'a,b:c\\d "e\n'; cd $'a,b:c\\d "e\n'"#;
    assert_eq!(rig.sh(&format!("{enter}; run 'echo 1 > new'; oops-run --diff --porcelain")), "A new\n");
    assert_eq!(rig.sh(&format!("{enter}; oops-run --commit >&2; cat new")), "1\n");
}
