//! What `--commit` and `--discard` do to the files.

use crate::{rig::Rig, support};

suite!(both:
    every_change_of_kind_commits_and_discards,
    times_links_and_git_come_across,
    locked_files_and_directories_come_across,
    locked_files_and_directories_go_back,
    some_paths_can_be_taken,
    a_path_inside_a_new_or_replaced_directory_can_be_taken,
    a_wrong_path_commits_nothing,
    a_dry_run_changes_nothing,
    owners_come_across,
    a_path_longer_than_the_system_limit_commits,
    a_large_sandbox_is_cleaned_up,
);

/// Ways to make each kind of entry, as `$1`, with `$2` to tell two of them apart.
const KINDS: [(&str, &str); 6] = [
    ("none", ":"),
    ("file", "echo $2 > $1"),
    ("link", "ln -s ../outside-$2 $1"),
    ("fifo", "mkfifo $1"),
    ("empty", "mkdir $1"),
    ("full", "mkdir -p $1/$2; echo $2 > $1/$2/f; echo $2 > $1/both"),
];

fn every_change_of_kind_commits_and_discards(rig: &Rig) {
    let kinds = || KINDS.iter().filter(|(name, _)| *name != "fifo" || cfg!(target_os = "linux"));
    let (mut setup, mut change) = ("mkdir ../outside-old ../outside-new".to_owned(), ":".to_owned());
    for ((from, before), (to, after)) in kinds().flat_map(|from| kinds().map(move |to| (from, to))) {
        setup += &format!("; set -- {from}-{to} old; {before}");
        change += &format!("; set -- {from}-{to} new; rm -rf $1; {after}");
    }
    rig.sh(&setup);
    let (before, wanted) = (rig.world.tree(), rig.for_real(&change));
    rig.sh(&format!("run '{change}'; oops-run --discard"));
    rig.world.expect(&before);
    rig.sh(&format!("run '{change}'; oops-run --commit"));
    rig.world.expect(&wanted);
    assert_eq!(rig.sh("find ../outside-* -mindepth 1"), "");
    rig.expect_no_sandbox();
}

fn times_links_and_git_come_across(rig: &Rig) {
    rig.sh("ln src/api.py twin; touch -t 200101010000 $TMPDIR/then");
    rig.sh("run 'echo x > old; touch -r $TMPDIR/then old b; ln old new; ln a a2; rm twin src/api.py
                 git add -A; git -c maintenance.auto=false commit -qm second'; oops-run --commit");
    rig.sh("test old -ef new; test a -ef a2; test ! -e twin; git fsck --strict");
    assert_eq!(
        rig.sh("find old b -newer $TMPDIR/then; git status --porcelain; git log --format=%s"),
        "second\nfirst\n"
    );
}

const LOCK: &str = "chmod u+w ro; echo new > ro/new; rm ro/old; chmod u-w ro; mkdir -p d/e; echo in > d/e/f; echo x > a
                    chmod 0 d/e/f d/e d a src; chmod 700 .";

fn locked_files_and_directories_come_across(rig: &Rig) {
    rig.sh(&format!("mkdir ro; touch ro/old; chmod 555 ro; run '{LOCK}'; oops-run --commit"));
    let modes = "ls -ld . a d ro src; chmod 700 d src; ls -ld d/e; chmod 700 d/e; ls -l d/e/f; chmod 600 a d/e/f";
    let wanted = "drwx------\n----------\nd---------\ndr-xr-xr-x\nd---------\nd---------\n----------\n";
    assert_eq!(rig.sh(&format!("({modes}) | cut -c1-10")), wanted);
    assert_eq!(rig.sh("ls ro; cat a d/e/f; chmod u+w ro"), "new\nx\nin\n");
}

fn locked_files_and_directories_go_back(rig: &Rig) {
    rig.sh("mkdir ro; touch ro/old; chmod 555 ro");
    let (before, top) = (rig.world.tree(), rig.sh("ls -ld . | cut -c1-10"));
    rig.sh(&format!("run '{LOCK}'; oops-run --discard"));
    rig.world.expect(&before);
    assert_eq!(rig.sh("chmod u+w ro; ls -ld . | cut -c1-10"), top);
    rig.expect_no_sandbox();
}

fn some_paths_can_be_taken(rig: &Rig) {
    let wanted = rig.for_real("echo mine > a; rm src/api.py");
    rig.sh("run 'echo x > a; echo y > b; rm -r src; touch new'");
    rig.sh("oops-run --commit -- a \"$PWD/src/api.py\"");
    assert_eq!(rig.porcelain(), "M b\nA new\nD src/\n");
    assert_eq!(
        rig.sh("cat a; echo mine > a; run 'cat a'; run 'echo x > a'; oops-run --commit -- ./a >&2"),
        "x\nmine\n"
    );
    rig.sh("run 'echo mine > a'; oops-run --commit -- src/../a; oops-run --discard");
    rig.world.expect(&wanted);
}

fn a_path_inside_a_new_or_replaced_directory_can_be_taken(rig: &Rig) {
    let wanted = rig.for_real("rm a; mkdir -p a/deep; echo 1 > a/deep/one; echo 1 > src/one");
    rig.sh("run 'rm -r a src; mkdir -p a/deep src; echo 1 | tee a/deep/one a/deep/two src/one src/two'");
    rig.sh("oops-run --commit -- a/deep/one src/one");
    assert_eq!(rig.porcelain(), "A a/deep/two\nD src/api.py\nD src/session.py\nA src/two\n");
    rig.sh("oops-run --discard");
    rig.world.expect(&wanted);
}

fn a_wrong_path_commits_nothing(rig: &Rig) {
    rig.sh("run 'echo x > a; touch new'");
    assert!(rig.exits(1, "oops-run --commit -- a nwe").stderr.contains("there is no nwe"));
    assert!(rig.exits(1, "oops-run --commit -- a ../b").stderr.contains("outside the sandbox"));
    rig.exits(2, "oops-run --discard -- a");
    assert_eq!(rig.porcelain(), "M a\nA new\n");
    rig.sh("oops-run --commit -- a new");
    rig.expect_no_sandbox();
}

fn a_dry_run_changes_nothing(rig: &Rig) {
    rig.sh("run 'rm a'");
    let before = rig.world.tree();
    for verb in ["--commit", "--discard"] {
        let records = rig.exits(0, &format!("oops-run {verb} -n")).records();
        assert_eq!((&records[0]["path"], &records[1]["applied"]), (&"a".into(), &false.into()));
    }
    support::assert_same(&rig.world.tree(), &before);
    assert_eq!(rig.porcelain(), "D a\n");
}

fn owners_come_across(rig: &Rig) {
    // Only root may give files away; anyone else's stay their own.
    let owner = rig.sh("if [ $(id -u) = 0 ]; then printf 12:34; else printf $(id -u):$(id -g); fi");
    let owners = "for path in \"$@\"; do set -- $(ls -ldn $path); echo $3:$4; done | uniq";
    rig.sh(&format!("chown {owner} a src; run 'echo x >> a; rm -r src'; oops-run --discard"));
    rig.sh(&format!("run 'echo x >> a; mkdir new; chown {owner} b new'; oops-run --commit"));
    assert_eq!(rig.sh(&format!("set -- a b new src; {owners}")), owner + "\n");
}

fn a_path_longer_than_the_system_limit_commits(rig: &Rig) {
    let descend = "name=$(printf %0200d 0); for _ in $(seq 25); do mkdir -p $name; cd $name; done";
    rig.sh(&format!("run -- bash -c '{descend}; echo deep > f'; oops-run --commit"));
    assert_eq!(rig.sh(&format!("{descend}; cat f")), "deep\n");
    rig.expect_no_sandbox();
}

fn a_large_sandbox_is_cleaned_up(rig: &Rig) {
    rig.sh("mkdir old; (cd old; touch $(seq 300)); run 'mkdir new; cd new; touch $(seq 300); chmod 555 .'");
    rig.sh("oops-run --discard; test ! -e new");
    rig.expect_no_sandbox();
}
