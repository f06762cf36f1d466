//! What only `overlay` promises: the real files stay untouched, and later edits to them are safe.

use std::fs;

use rustix::fs::XattrFlags;

use crate::{
    command,
    rig::{Mounted, Rig, eventually},
    support,
};

suite!(overlay:
    no_route_leads_to_the_real_files,
    the_command_cannot_unmount,
    any_later_change_to_a_replaced_path_stops_a_commit,
    an_edit_during_the_run_stops_a_commit,
    a_directory_that_changes_during_the_run_stops_a_commit,
    a_second_run_does_not_hide_a_conflict,
    a_second_run_sees_an_edit_to_what_the_first_only_touched,
    a_killed_commit_keeps_new_hard_links,
    a_default_acl_decides_new_modes,
    holes_stay_empty,
    other_later_edits_are_kept,
    a_conflict_has_ways_out,
    a_symlink_swapped_in_is_not_followed,
    no_snapshot_means_no_commit,
    an_edit_after_the_snapshot_is_kept,
    a_process_left_behind_holds_up_a_commit,
    a_mount_inside_is_refused,
    a_forbidden_namespace_is_explained,
    a_diff_reads_only_what_changed,
);

fn no_route_leads_to_the_real_files(rig: &Rig) {
    rig.sh("ln -s \"$PWD\" ../alias");
    let (before, git) = (rig.world.tree(), support::tree(&rig.world.root.join(".git")));
    rig.sh("run \"rm -rf .git; echo 1 > a; echo 2 > '$PWD/b'; cd ..; rm -r app/src; touch alias/new outside\"");
    rig.world.expect(&before);
    support::assert_same(&support::tree(&rig.world.root.join(".git")), &git);
    assert_eq!(rig.porcelain(), "D .git/\nM a\nM b\nA new\nD src/\n");
    rig.sh("test -e ../outside");
}

fn the_command_cannot_unmount(rig: &Rig) {
    let before = rig.world.tree();
    rig.sh("run 'here=$PWD; cd /; umount -l $here; unshare -Urm sh -c \"umount -l $here; rm $here/b\"; rm $here/a'");
    rig.world.expect(&before);
    assert!(rig.porcelain().starts_with("D a\n"));
}

fn any_later_change_to_a_replaced_path_stops_a_commit(rig: &Rig) {
    for (theirs, mine) in [
        ("echo x > a", "echo y > a"),
        ("echo x > a", "cp -p a $TMPDIR/a; echo z > a; touch -r $TMPDIR/a a"),
        ("echo x > a", "chmod 600 a"),
        ("rm a", "echo mine > a"),
        ("echo x > a", "rm a"),
        ("echo x > new", "echo mine > new"),
        ("rm -r src", "echo mine >> src/api.py"),
        ("rm -r src", "mkdir src/sub"),
        ("rm -r src; echo file > src", "echo mine > src/sub/mine"),
        ("touch src/new", "rm -r src"),
    ] {
        rig.sh(&format!("run 'echo also > b; {theirs}'; {mine}"));
        let before = rig.world.tree();
        assert!(rig.exits(3, "oops-run --commit").stderr.contains("changed outside the sandbox"), "{mine}");
        rig.world.expect(&before);
        assert!(rig.sh("oops-run --diff").contains(r#""conflict":true"#), "{mine}");
        rig.sh("oops-run --discard");
    }
}

fn an_edit_during_the_run_stops_a_commit(rig: &Rig) {
    let mut child = command::start(rig, "echo theirs >> a; sleep 0.02");
    rig.sh("echo mine > a; rm $TMPDIR/started");
    child.wait().unwrap();
    rig.exits(3, "oops-run --commit");
    assert_eq!(rig.world.read("a").unwrap(), "mine\n");
}

fn a_directory_that_changes_during_the_run_stops_a_commit(rig: &Rig) {
    rig.sh("mkdir -p notes/deep other; echo mine | tee notes/deep/x > other/api.py");
    for (theirs, mine) in [
        ("rm -r src", "mv notes src"),
        ("echo theirs >> src/api.py", "mv src old; mv other src"),
        ("touch src/new", "chmod 700 src"),
    ] {
        let mut child = command::start(rig, &format!("{theirs}; sleep 0.02"));
        rig.sh(&format!("{mine}; rm $TMPDIR/started"));
        child.wait().unwrap();
        let before = rig.world.tree();
        rig.exits(3, "oops-run --commit");
        rig.world.expect(&before);
        rig.sh("oops-run --discard");
    }
    let mut child = command::start(rig, "echo theirs > src/api.py; rm -r old; sleep 0.02");
    rig.sh("chmod 700 src; touch src/mine old/brief; rm old/brief $TMPDIR/started");
    child.wait().unwrap();
    rig.sh("oops-run --commit; test -e src/mine");
}

fn a_second_run_sees_an_edit_to_what_the_first_only_touched(rig: &Rig) {
    rig.sh("sleep 0.02; run 'touch a'; echo mine > a; run 'cp a copy; echo more >> a'; oops-run --commit");
    assert_eq!(rig.sh("cat copy a"), "mine\nmine\nmore\n");
    rig.sh(
        "sleep 0.02; run 'mv a a.bak; cp -p a.bak a'; echo new > a; run 'cat a.bak; echo more >> a'; oops-run --commit",
    );
    assert_eq!(rig.sh("cat a a.bak"), "new\nmore\nmine\nmore\n");
    rig.exits(3, "sleep 0.02; run 'ln b twin'; echo mine > b; run 'cat twin; echo more >> b'; oops-run --commit");
}

fn a_killed_commit_keeps_new_hard_links(rig: &Rig) {
    if rig.run("strace -o /dev/null true").code != 0 {
        return support::skip("strace does not work here");
    }
    rig.sh("run 'echo 1 > f; ln f g'");
    rig.exits(137, "strace -o /dev/null -e inject=linkat:signal=KILL:when=1 oops-run --commit; exit $?");
    rig.sh("test -e f; test ! -e g; oops-run --commit; test f -ef g");
}

fn a_default_acl_decides_new_modes(rig: &Rig) {
    // As Linux stores `u::rwx,g::-,o::-`.
    let entries = [(0x01, 7), (0x04, 0), (0x20, 0)].map(|(tag, bits)| [tag, 0, bits, 0, 255, 255, 255, 255]);
    let acl = [&[2, 0, 0, 0], entries.as_flattened()].concat();
    if rustix::fs::setxattr(&rig.world.root, "system.posix_acl_default", &acl, XattrFlags::empty()).is_err() {
        return support::skip("this file system has no ACLs");
    }
    assert_eq!(rig.sh("run 'echo private > new'; oops-run --commit >&2; ls -l new | cut -c-10"), "-rw-------\n");
}

fn holes_stay_empty(rig: &Rig) {
    let script =
        "for at in 1 3; do /usr/bin/truncate -s ${at}M disk; echo data >> disk; done; /usr/bin/truncate -s 8M disk";
    let wanted = rig.for_real(script);
    rig.sh(&format!("run '{script}'; oops-run --commit; test $(du -k disk | cut -f1) -lt 1000"));
    rig.world.expect(&wanted);
}

fn a_second_run_does_not_hide_a_conflict(rig: &Rig) {
    rig.sh("run 'echo x > a; rm -r src'; echo mine | tee a b src/mine; run 'echo y >> a; echo y >> b'");
    assert!(rig.exits(3, "oops-run --commit").stderr.contains("too:\n  a\n  src/mine\n`"));
}

fn other_later_edits_are_kept(rig: &Rig) {
    let mine = "echo mine > b; echo mine > src/mine; chmod 700 src; rm src/session.py; echo same > both";
    let wanted = rig.for_real(&format!("echo x > a; touch src/new; {mine}"));
    rig.sh(&format!("run 'echo x > a; touch b src/new src/session.py; echo same > both'; {mine}"));
    assert_eq!(rig.porcelain(), "M a\nA src/new\n");
    rig.sh("oops-run --commit");
    rig.world.expect(&wanted);
}

fn a_conflict_has_ways_out(rig: &Rig) {
    rig.sh("run 'echo theirs | tee a b'; echo mine > a");
    rig.exits(3, "oops-run --commit -f");
    assert_eq!(rig.sh("oops-run --commit -- b >&2; cat a b"), "mine\ntheirs\n");
    assert_eq!(rig.sh("oops-run --commit --overwrite >&2; cat a"), "theirs\n");
}

fn a_symlink_swapped_in_is_not_followed(rig: &Rig) {
    rig.sh("run 'echo x > src/api.py; rm src/session.py'; mv src ../moved; ln -s ../moved src");
    let moved = || support::tree(&rig.world.root.with_file_name("moved"));
    let before = moved();
    rig.exits(3, "oops-run --commit");
    assert_eq!(rig.sh("oops-run --commit --overwrite >&2; test ! -L src; cat src/api.py"), "x\n");
    support::assert_same(&moved(), &before);
}

fn no_snapshot_means_no_commit(rig: &Rig) {
    rig.sh("run 'rm a'; cp $(which oops-run) $TMPDIR");
    assert!(rig.exits(1, "PATH=/nowhere $TMPDIR/oops-run --commit").stderr.contains("could not be saved first"));
    rig.sh("test -e a; oops-run --commit; test ! -e a");
}

fn an_edit_after_the_snapshot_is_kept(rig: &Rig) {
    let wanted = rig.for_real("echo mine | tee a src/api.py src/mine new; rm src/session.py; echo theirs > b");
    // This oops-snap edits files once it has saved them.
    rig.sh(r#"run 'echo theirs | tee a b new; rm -r src'; cp $(which oops-run) $TMPDIR
        printf '#!/bin/sh\n%s --stdin; echo mine | tee a src/api.py src/mine new >/dev/null' $(which oops-snap) > $TMPDIR/oops-snap
        chmod +x $TMPDIR/oops-snap"#);
    let result = rig.exits(4, "$TMPDIR/oops-run --commit").records().remove(0);
    let kept: Vec<_> = result["errors"].as_array().unwrap().iter().map(|error| &error["path"]).collect();
    assert_eq!(kept, ["a", "new", "src", "src/api.py"]);
    rig.exits(3, "oops-run --commit");
    rig.exits(125, "run true");
    rig.world.expect(&wanted);
}

fn a_process_left_behind_holds_up_a_commit(rig: &Rig) {
    let late = "(while [ -e $TMPDIR/hold ]; do sleep 0.02; done; echo late > a; touch $TMPDIR/done) >/dev/null 2>&1 &";
    assert!(rig.exits(0, &format!("touch $TMPDIR/hold; run '{late}'")).stderr.contains("still running"));
    assert!(rig.exits(1, "oops-run --commit").stderr.contains("still running"));
    rig.exits(125, "run true");
    fs::remove_file(rig.world.top.join("tmp/hold")).unwrap();
    eventually("the process ends", || rig.world.top.join("tmp/done").exists());
    assert_eq!(rig.sh("cat a; oops-run --commit >&2; cat a"), "a\nlate\n");
}

fn a_mount_inside_is_refused(rig: &Rig) {
    let _mounted = match Mounted::new(&rig.world, "-t tmpfs scratch", rig.world.root.join("my data")) {
        Ok(mounted) => mounted,
        Err(why) => return support::skip(&why),
    };
    assert!(rig.exits(125, "oops-run 'touch $TMPDIR/ran'").stderr.contains("my data is a mount point"));
    rig.sh("test ! -e $TMPDIR/ran");
}

fn a_forbidden_namespace_is_explained(rig: &Rig) {
    // The limit holds only inside the namespace that this makes.
    let forbid = "echo 0 > /proc/sys/user/max_user_namespaces; setpriv --bounding-set=-sys_admin \"$@\"";
    let ran = rig.exits(125, &format!("unshare -Ur sh -c '{forbid}' - oops-run --backend overlay 'touch ran'"));
    assert!(ran.stderr.contains("user.max_user_namespaces") && ran.stderr.contains("was not run"), "{ran:?}");
    assert_eq!(rig.world.read("ran"), None);
    rig.expect_no_sandbox();
}

fn a_diff_reads_only_what_changed(rig: &Rig) {
    if rig.run("strace true").code != 0 {
        return support::skip("strace does not work here");
    }
    let calls = rig.sh("run 'echo x > src/api.py'; strace -e trace=%file oops-run --diff 2>&1 >/dev/null");
    assert!(calls.contains("api.py") && !calls.contains("session.py") && !calls.contains(".git"), "{calls}");
}
