//! Killing a commit or a discard at each of its writing system calls in turn, and failing each.

#![allow(clippy::print_stderr, reason = "the harness shows which fault a failed check followed")]

use std::collections::BTreeMap;

use crate::{
    rig::{Kind, Rig},
    support::{self, Tree},
};

/// Every call that changes a file or makes it durable. `?` allows for those a processor lacks.
const WRITES: &str = "openat,?open,write,copy_file_range,?sendfile,ioctl,?mkdir,mkdirat,mknodat,?rename,?renameat,renameat2,\
    ?unlink,unlinkat,?rmdir,symlinkat,linkat,?chmod,fchmod,fchmodat,fchownat,utimensat,fsetxattr,ftruncate,fsync,syncfs";

const SETUP: &str = "mkdir -p gone/deep to-file ro; echo 1 | tee gone/deep/f to-file/f to-dir to-link mode ro/old linked; \
    ln linked gone/linked; chmod 555 ro; seq 40000 > big";

const DAMAGE: &str = "rm -r gone to-*; echo 2 > to-file; mkdir -p to-dir/new; echo 2 > to-dir/new/f; ln -s big to-link; \
    chmod 600 mode; seq 2 50000 > big; ln big big2; rm linked; chmod 755 ro; mv ro/old ro/new; chmod 555 ro";

fn traceable(kind: Kind) -> Option<Rig> {
    let rig = Rig::new(kind)?;
    if rig.run("strace true").code != 0 {
        support::skip("strace does not work here");
        return None;
    }
    Some(rig)
}

/// Each writing call of a command, as its name and its number among the calls of that name.
fn writing_calls(rig: &Rig, command: &str) -> Vec<(String, usize)> {
    let trace = rig.sh(&format!("strace -o $TMPDIR/trace -e trace={WRITES} {command} >/dev/null; cat $TMPDIR/trace"));
    let (mut seen, mut calls) = (BTreeMap::<&str, usize>::new(), Vec::new());
    for (name, arguments) in trace.lines().filter_map(|line| line.split_once('(')) {
        let number = seen.entry(name).or_default();
        *number += 1;
        let only_reads = name.starts_with("open") && !arguments.contains("O_WRONLY") || arguments.contains("TCGETS");
        calls.extend((!only_reads).then(|| (name.to_owned(), *number)));
    }
    calls
}

/// Every file is whole: as it was, or as it will be. A file that both sides have is never missing.
#[track_caller]
fn assert_whole(found: &Tree, before: &Tree, after: &Tree, at: &str) {
    let is_dir = |entry: &(u32, Vec<u8>)| entry.0 & 0o170000 == 0o040000;
    for (path, entry) in found.iter().filter(|(path, entry)| !is_dir(entry) && !path.ends_with(".oops-tmp-sandbox")) {
        assert!([before, after].iter().any(|side| side.get(path) == Some(entry)), "{at}: {path:?} is half written");
    }
    for (path, old) in before {
        let stays = after.get(path).is_some_and(|new| is_dir(old) == is_dir(new));
        assert!(!stays || found.contains_key(path), "{at}: {path:?} is missing");
    }
}

/// Injects `fault` at each writing call of `verb`, and hands `check` the files before and after.
fn sweep(kind: Kind, verb: &str, fault: &str, check: impl Fn(&Rig, &Tree, &Tree)) {
    let Some(rig) = traceable(kind) else { return };
    let set_up = || rig.sh(&format!("chmod -R u+w .; rm -rf ./*; {SETUP}"));
    let reset = || set_up() + &rig.sh(&format!("run '{DAMAGE}'"));
    set_up();
    let (original, damaged) = (rig.world.tree(), rig.for_real(DAMAGE));
    reset();
    let (before, after) = if kind == Kind::CloneAsUser { (&damaged, &original) } else { (&original, &damaged) };
    let calls = writing_calls(&rig, &format!("oops-run {verb}"));
    let mut midway = 0;
    for (name, number) in &calls {
        reset();
        let at = format!("{fault} at {name} {number}");
        let ran = rig
            .run(&format!("strace -o $TMPDIR/trace -e inject={name}:{fault}:when={number} oops-run {verb}; exit $?"));
        let found = rig.world.tree();
        assert_whole(&found, before, after, &at);
        assert!(ran.code != 0 || found == *after, "{at}: it claimed success");
        assert!(ran.code != 101, "{at}: {}", ran.stderr);
        midway += usize::from(found != *before && found != *after);
        eprintln!("{at}");
        check(&rig, before, after);
        rig.sh("oops-run --clean");
        rig.expect_no_sandbox();
    }
    eprintln!("{} writing calls, {midway} of them midway", calls.len());
    assert!(midway >= 15, "only {midway} of {} faults struck while files were being written", calls.len());
}

fn rerun(verb: &'static str) -> impl Fn(&Rig, &Tree, &Tree) {
    move |rig, _, after| {
        rig.sh(&format!("oops-run {verb}"));
        rig.world.expect(after);
    }
}

#[test]
fn a_commit_killed_anywhere_is_finished_by_running_it_again() {
    sweep(Kind::OverlayAsUser, "--commit", "signal=KILL", |rig, before, after| {
        rerun("--commit")(rig, before, after);
        // Both attempts are one row of the timeline.
        rig.sh("oops undo -f");
        rig.world.expect(before);
    });
}

#[test]
fn a_commit_that_fails_anywhere_says_so_and_is_finished_by_running_it_again() {
    sweep(Kind::Overlay, "--commit", "error=ENOSPC", rerun("--commit"));
}

#[test]
fn a_discard_of_a_clone_killed_anywhere_is_finished_by_running_it_again() {
    sweep(Kind::CloneAsUser, "--discard", "signal=KILL", rerun("--discard"));
}

/// A rig whose commit has been killed with `a` in place and `b` written under its temporary name.
fn killed_midway() -> Option<Rig> {
    let rig = traceable(Kind::OverlayAsUser)?;
    rig.sh("run 'echo theirs | tee a b src/api.py'");
    rig.exits(137, "strace -o /dev/null -e inject=utimensat:signal=KILL:when=2 oops-run --commit; exit $?");
    assert_eq!(rig.sh("cat a b .oops-tmp-sandbox"), "theirs\nb\ntheirs\n");
    Some(rig)
}

#[test]
fn a_killed_commit_can_be_discarded_and_undone() {
    let Some(rig) = killed_midway() else { return };
    assert!(rig.sh("oops undo").contains("A commit of it had begun"));
    assert_eq!(rig.sh("git status --porcelain"), " M a\n");
    assert_eq!(rig.sh("oops undo -f >&2; git status --porcelain"), "");
}

#[test]
fn an_edit_after_a_killed_commit_is_never_lost() {
    let Some(rig) = killed_midway() else { return };
    rig.exits(3, "echo mine > b; oops commit");
    assert_eq!(rig.sh("oops commit --overwrite >&2; cat b; oops undo -f >&2; cat b"), "theirs\nmine\n");
}
