//! What only `clone` has to deal with: the real files change, and a copy is kept somewhere.

use crate::{rig::Rig, support};

suite!(clone:
    the_copy_is_on_the_volume_and_outside_the_repository,
    a_project_that_is_gone_comes_back,
    a_discard_leaves_untouched_files_alone,
    swapped_directories_are_told_apart,
    subvolumes_that_share_inode_numbers_are_told_apart,
    a_lost_copy_deletes_nothing,
    it_says_when_it_is_chosen,
);

fn the_copy_is_on_the_volume_and_outside_the_repository(rig: &Rig) {
    let before = rig.world.tree();
    rig.sh("cd src; run true");
    rig.world.expect(&before);
    assert_eq!(rig.sh("find .. -path '*/clone/api.py' | grep -c ."), "1\n");
}

fn a_project_that_is_gone_comes_back(rig: &Rig) {
    rig.sh("ln a twin");
    let (before, git) = (rig.world.tree(), support::tree(&rig.world.root.join(".git")));
    rig.sh("run 'rm -rf \"$PWD\"'");
    assert_eq!(rig.sh("oops-run --diff --porcelain -C app"), "D ./\n");
    rig.sh("oops-run --discard -C app; test app/a -ef app/twin");
    rig.world.expect(&before);
    support::assert_same(&support::tree(&rig.world.root.join(".git")), &git);
}

fn a_discard_leaves_untouched_files_alone(rig: &Rig) {
    rig.sh("touch -t 200101010000 a $TMPDIR/then; ln b ../b; run 'echo x > a'; oops-run --discard");
    assert_eq!(rig.sh("test b -ef ../b; find a -newer $TMPDIR/then"), "");
}

fn swapped_directories_are_told_apart(rig: &Rig) {
    rig.sh("mkdir one two; echo 1 > one/f; echo 2 > two/f; touch -r one/f two/f; run 'mv one x; mv two one; mv x two'");
    assert_eq!(rig.porcelain(), "M one/f\nM two/f\n");
}

fn subvolumes_that_share_inode_numbers_are_told_apart(rig: &Rig) {
    rig.sh(
        "for dir in x y; do btrfs -q subvolume create $dir || mkdir $dir; echo $dir > $dir/f; ln $dir/f $dir/g; done",
    );
    assert_eq!(rig.sh("run 'rm y/*'; oops-run --discard >&2; cat y/*"), "y\ny\n");
}

#[cfg(target_os = "linux")]
#[test]
fn a_process_left_behind_is_warned_of() {
    let Some(rig) = Rig::new(crate::rig::Kind::Clone) else { return };
    assert_eq!(rig.exits(0, "run true").stderr, "");
    let ran = rig.exits(0, "run 'sleep 100 >&- 2>&- & echo $! > pid'; kill $(cat pid)");
    assert!(ran.stderr.contains("left processes running"), "{ran:?}");
}

fn a_lost_copy_deletes_nothing(rig: &Rig) {
    rig.sh("run 'echo x > a'; find .. -name clone -prune -exec rm -rf {} +");
    let before = rig.world.tree();
    assert!(rig.exits(1, "oops-run --discard").stderr.contains("lost its copy"));
    rig.exits(125, "run 'rm b'");
    rig.sh("oops-run --discard --overwrite");
    rig.world.expect(&before);
    rig.expect_no_sandbox();
}

fn it_says_when_it_is_chosen(rig: &Rig) {
    let forbid =
        "unshare -Ur sh -c 'echo 0 > /proc/sys/user/max_user_namespaces; setpriv --bounding-set=-sys_admin \"$@\"' -";
    // Where that namespace cannot be had, neither can overlay.
    let wrapper = if rig.run(&format!("{forbid} true")).code == 0 { forbid } else { "" };
    assert!(rig.exits(0, &format!("{wrapper} oops-run 'rm a'")).stderr.contains("using the clone backend"));
    assert_eq!(rig.sh("test ! -e a; oops-run --discard >&2; cat a"), "a\n");
}

#[test]
fn a_file_that_cannot_be_cloned_means_no_run() {
    let Some(rig) = Rig::new(crate::rig::Kind::CloneAsUser) else { return };
    for locked in ["a", "src"] {
        let ran = rig.exits(125, &format!("chmod 0 {locked}; run 'touch ran'"));
        assert!(ran.stderr.contains(&format!("cannot clone {locked}")), "{ran:?}");
        rig.sh(&format!("chmod 700 {locked}; test ! -e ran"));
        rig.expect_no_sandbox();
    }
}
