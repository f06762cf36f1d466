//! On a terminal, which `script` provides.

use std::{io::Write, process::Stdio};

use crate::rig::{Rig, eventually};

suite!(both: the_command_has_the_terminal_and_its_keys);

fn the_command_has_the_terminal_and_its_keys(rig: &Rig) {
    // The second interrupt would come at once, if we passed on the one that the terminal sent to both.
    let job = "test -t 0 && test -t 1 && : < /dev/tty && rm a; trap 'echo >> $TMPDIR/keys' INT; touch $TMPDIR/ready
               until [ -e $TMPDIR/keys ]; do sleep 0.02; done; sleep 0.1; exit 5";
    let mut script = rig.command("script");
    script.args(["-qec", &format!("exec oops-run --backend {} \"$JOB\"", rig.backend), "/dev/null"]).env("JOB", job);
    let mut child = script.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut keyboard = child.stdin.take().unwrap();
    eventually("the command starts", || rig.world.top.join("tmp/ready").exists());
    keyboard.write_all(b"\x03").unwrap();
    let output = child.wait_with_output().unwrap();
    let screen = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.code() == Some(5) && screen.contains("sandbox pending (1 deleted)"), "{screen}");
    assert_eq!(rig.sh("cat $TMPDIR/keys"), "\n");
}
