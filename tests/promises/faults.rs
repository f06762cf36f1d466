//! Full disks, failing reads, missing permissions, restless files, odd clocks and odd file systems.

use std::{
    fs,
    os::unix::fs::FileExt,
    path::Path,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use crate::{
    rig::{self, Mount, Tools},
    support::{self, World, assert_same},
    trace,
};

const TMPFS: &str = "mount -t tmpfs -o size=4m,mode=755 tmpfs";
const EXFAT: &str = "/usr/bin/truncate -s 16m image && mkfs.exfat image && mount -t exfat-fuse -o loop image";

/// Fills a file system but for some pages.
fn fill(world: &World, dir: &Path, pages_left: usize) {
    let filler = dir.join("filler");
    world.sh(&format!("! cat /dev/zero > '{0}'; /usr/bin/truncate -s -{1} '{0}'", filler.display(), pages_left * 4096));
}

#[test]
fn with_a_full_store_a_restore_is_whole_or_touches_nothing() {
    let world = rig::empty();
    let Some(_mount) = Mount::new(&world, TMPFS, &world.home) else { return };
    world.sh("mkdir src; seq 9 | tee a src/b");
    let (id, saved, mut codes) = (world.snap(), world.tree(), Vec::new());
    for pages_left in (0..32).step_by(2) {
        world.sh("rm -rf src; head -c 30000 /dev/urandom | tee a > new");
        let before = world.tree();
        fill(&world, &world.home, pages_left);
        let (snapped, ran) = (world.run("oops-snap"), world.run(&format!("oops-restore -f {id}")));
        assert!(
            snapped.code == 0 || snapped.stderr.contains("full") || snapped.stderr.contains("space"),
            "{snapped:?}"
        );
        assert!(ran.code == 0 || ran.stderr.contains("No space left"), "{ran:?}");
        world.expect(if ran.code == 1 { &before } else { &saved });
        fs::remove_file(world.home.join("filler")).unwrap();
        if ran.code != 1 {
            assert_same(&world.written_out(&rig::text(&ran.records().pop().unwrap()["undo"])), &before);
        }
        world.ok("oops-prune --check");
        codes.push(ran.code);
    }
    assert!(codes.contains(&0) && codes.contains(&1), "{codes:?}");
}

#[test]
fn a_prune_frees_a_store_that_has_no_byte_left() {
    let world = rig::empty();
    let Some(_mount) = Mount::new(&world, TMPFS, &world.home) else { return };
    world.sh("for n in 1 2 3; do head -c 500000 /dev/urandom > a; oops-snap; done");
    fill(&world, &world.home, 0);
    world.ok("oops-prune --keep-last 1 --keep-within 0s");
    world.sh("head -c 900000 /dev/zero > ~/room; oops-prune --check");
    let [(id, _)] = &world.listed()[..] else { panic!("one snapshot stays") };
    assert_same(&world.written_out(id), &world.tree());
}

#[test]
fn with_a_full_project_disk_a_restore_touches_nothing() {
    let world = rig::empty();
    let disk = world.root.parent().unwrap();
    let Some(_mount) = Mount::new(&world, TMPFS, disk) else { return };
    world.sh("mkdir -p app/src; cd app; seq 9000 | tee a b src/c");
    let (id, saved) = (world.snap(), world.tree());
    world.sh("rm -r src; echo mine | tee a b new");
    let before = world.tree();
    for pages_left in [0, 5, 15, 25] {
        fill(&world, disk, pages_left);
        assert!(world.exits(1, &format!("oops-restore -f {id}")).stderr.contains("No space left"));
        world.expect(&before);
    }
    world.sh(&format!("rm ../filler; oops-restore -f {id}"));
    world.expect(&saved);
}

#[test]
fn what_a_failing_disk_hides_from_a_snapshot_is_not_deleted() {
    if !trace::works() {
        return;
    }
    let world = rig::world("mkdir -p d/e; echo '*.db' > .gitignore; echo 1 | tee a x.db d/b d/e/c");
    let (before, mut partial) = (world.tree(), 0);
    for call in ["read", "getdents64", "openat", "%fstat"] {
        for number in 1.. {
            let paths =
                ["", "a", ".gitignore", "d", "d/b", "d/e", "d/e/c"].map(|path| format!("-P $PWD/{path}")).join(" ");
            let strace = format!("strace -f -o $TMPDIR/trace {paths} -e inject={call}:error=EIO:when={number}");
            let ran = world.run(&format!("rm -rf ~/.local; RAYON_NUM_THREADS=1 {strace} oops-snap"));
            if !world.read(world.top.join("tmp/trace")).unwrap().contains("INJECTED") {
                break;
            }
            assert!(matches!(ran.code, 0 | 1 | 4), "{ran:?}");
            partial += usize::from(ran.code == 4);
            let Some(record) = ran.records().pop() else { continue };
            let id = rig::text(&record["id"]);
            assert!(ran.code != 0 || world.written_out(&id) == before, "{call} {number} went unmentioned");
            world.ok(&format!("oops-restore -f {id}"));
            world.expect(&before);
            assert_same(&world.written_out(&world.snap()), &before);
        }
    }
    assert!(partial >= 10, "only {partial} faults struck");
}

/// Runs shell text as a user who is not root, and who owns the world.
fn as_user(world: &World, code: i32, script: &str) -> support::Ran {
    let mut script = format!("bash -ec '{script}'");
    if rig::is_root() {
        // The tools may be where only root can go.
        let tools = "for tool in snap list restore prune; do cp -n \"$(which oops-$tool)\" $TMPDIR; done";
        let demote = "setpriv --reuid=65534 --regid=65534 --clear-groups";
        script = format!("{tools}; chown -R 65534 $HOME/..; PATH=$TMPDIR:$PATH {demote} {script}");
    }
    world.exits(code, &script)
}

#[test]
fn read_only_directories_are_restored_and_stay_read_only() {
    let world = rig::world("mkdir -p ro/in gone/in; echo 1 | tee ro/a ro/in/b gone/in/c; chmod -R a-w .");
    let saved = world.tree();
    let id = rig::text(&as_user(&world, 0, "oops-snap").records()[0]["id"]);
    world.sh("chmod -R u+w .; rm -r gone ro/in/b; mkdir -p ro/new; echo 2 | tee ro/a ro/new/d; chmod -R a-w .");
    let before = world.tree();
    let undo = rig::text(&as_user(&world, 0, &format!("oops-restore -f {id}")).records().pop().unwrap()["undo"]);
    world.expect(&saved);
    as_user(&world, 0, &format!("oops-restore -f {undo}"));
    world.expect(&before);
    world.sh("chmod -R u+w .");
}

#[test]
fn what_cannot_be_read_is_named_and_never_deleted_or_overwritten() {
    let world = rig::world("mkdir shut later; echo 1 | tee closed shut/a later/b then ok; chmod 0 closed shut");
    let ran = as_user(&world, 4, "oops-snap");
    assert!(ran.stderr.contains("closed") && ran.stderr.contains("shut"), "{ran:?}");
    world.sh("chmod 700 closed shut; echo 2 | tee shut/new later/b then ok new; chmod 0 later then new");
    let ran = as_user(&world, 4, &format!("oops-restore -f {}", rig::text(&ran.records()[0]["id"])));
    assert!(ran.stderr.contains("later") && ran.stderr.contains("then"), "{ran:?}");
    assert_eq!(world.sh("chmod 700 *; cat closed shut/a ok shut/new later/b then new"), "1\n1\n1\n2\n2\n2\n2\n");
}

#[test]
fn a_read_only_store_stops_a_restore_and_can_still_be_written_out() {
    let world = rig::world("echo 1 > a");
    let id = rig::text(&as_user(&world, 0, "oops-snap").records()[0]["id"]);
    let ran = as_user(&world, 1, &format!("echo 2 > a; chmod -R a-w ~/.local; oops-restore -f {id}"));
    assert!(ran.stderr.contains("Permission denied"), "{ran:?}");
    as_user(&world, 0, &format!("oops-restore {id} --into ../out; chmod -R u+w ~/.local"));
    assert_eq!(world.sh("cat a ../out/a"), "2\n1\n");
}

#[test]
fn a_file_that_changes_while_it_is_read_is_saved_whole_or_left_alone() {
    let (world, stop) = (rig::world("echo 1 > steady"), AtomicBool::new(false));
    let root = &world.root;
    let snapshots: Vec<_> = std::thread::scope(|scope| {
        scope.spawn(|| {
            let growing = fs::File::create(root.join("growing")).unwrap();
            for round in (0..200).cycle().take_while(|_| !stop.load(Relaxed)) {
                growing.set_len(round << 13).and_then(|()| growing.write_all_at(b"end", round << 13)).unwrap();
                fs::write(root.join("../next"), vec![round as u8; 50_000]).unwrap();
                fs::rename(root.join("../next"), root.join("replaced")).unwrap();
                fs::create_dir_all(root.join("brief/in"))
                    .and_then(|()| fs::write(root.join("brief/in/f"), ""))
                    .unwrap();
                rig::remove(&root.join("brief"));
            }
        });
        let snapshots = (0..20).map(|_| world.run("oops-snap")).collect();
        stop.store(true, Relaxed);
        snapshots
    });
    world.ok("oops-prune --check");
    for ran in snapshots {
        assert!(ran.code == 0 || ran.code == 4 && ran.stderr.contains("keeps writing"), "{ran:?}");
        let restored = world.run(&format!("oops-restore -f {}", rig::text(&ran.records()[0]["id"])));
        assert!(matches!(restored.code, 0 | 4), "{restored:?}");
        let bytes = fs::read(root.join("replaced")).unwrap_or(vec![0; 50_000]);
        assert!(bytes == vec![bytes[0]; 50_000] && world.read("steady").is_some());
    }
}

#[test]
fn a_shell_in_a_deleted_project_is_told_how_to_get_back() {
    let world = rig::world("echo 1 > a");
    let said = world.sh(&format!("rm -r $PWD; oops to -f {}", world.snap()));
    assert!(said.contains("cd \"$PWD\"") && world.read("a").is_some(), "{said}");
}

#[test]
fn a_clock_that_jumps_back_changes_no_order_and_hides_no_edit() {
    let world = rig::world("echo 0 > a");
    if world.run("faketime -f -1d true").code != 0 {
        return support::skip("there is no faketime");
    }
    let mut ids = Vec::new();
    for (number, shift) in ["+0", "-1d", "+400d", "-4000d"].iter().enumerate() {
        let script = format!("echo {number} > a; touch -t 200101010000 a; faketime -f {shift} oops-snap");
        ids.push(rig::text(&world.records(&script)[0]["id"]));
    }
    let listed = world.records("oops-list --all");
    assert!(listed.iter().rev().map(|row| rig::text(&row["id"])).eq(ids.clone()));
    assert!(listed[0]["time"].as_str() < listed[1]["time"].as_str(), "the clock did not jump");
    // What seems to lie in the future is not old.
    world.sh("faketime -f -9000d oops-prune --keep-last 1");
    for (number, id) in ids.iter().enumerate() {
        assert_eq!(world.sh(&format!("faketime -f -1d oops-restore -f {id} >&2; cat a")), format!("{number}\n"));
    }
}

#[test]
fn on_a_file_system_that_ignores_case_no_file_is_lost_to_its_twin() {
    let world = rig::world("echo lower > twin; echo upper > TWIN; echo hostile > .GIT");
    let twins = world.snap();
    rig::remove(&world.root);
    let Some(_mount) = Mount::new(&world, EXFAT, &world.root) else { return };
    world.sh("mkdir Src .git; echo 1 | tee readme Src/a .git/HEAD; test -e .GIT/head");
    let (id, saved) = (world.snap(), world.tree());
    world.sh("rm -r readme Src; mkdir src; echo 2 | tee README src/A src/new");
    let before = world.tree();
    let undo = rig::text(&world.records(&format!("oops-restore -f {id}")).pop().unwrap()["undo"]);
    world.expect(&saved);
    world.ok(&format!("oops-restore -f {undo}"));
    world.expect(&before);

    let ran = world.exits(4, &format!("oops-restore -f {twins}"));
    assert!(ran.stderr.contains("twin") && ran.stderr.contains(".GIT"), "{ran:?}");
    assert_eq!(world.sh("cat TWIN .git/HEAD"), "upper\n1\n");
}

/// Windows, without Developer Mode, is such a place too.
#[test]
fn where_no_symlink_can_be_made_all_else_comes_back() {
    let world = rig::world("mkdir dir; echo 1 | tee file dir/file; ln -s file link; ln -s file dir/link");
    let id = world.snap();
    rig::remove(&world.root);
    let Some(_mount) = Mount::new(&world, EXFAT, &world.root) else { return };
    let ran = world.exits(4, &format!("oops-restore -f --text {id}"));
    assert_eq!(ran.stdout.matches("a symlink to file cannot be made").count(), 2, "{ran:?}");
    assert_eq!(world.sh("cat file dir/file; ls -A dir"), "1\n1\nfile\n");
}

/// macOS keeps background jobs out of `~/Documents`.
#[test]
fn a_project_that_cannot_be_reached_is_not_gone() {
    let world = rig::world("echo 1 > a");
    world.snap();
    let store = world.store();
    let closed = "cd; chmod 000 ../work; trap 'chmod 755 ~/../work' EXIT";
    let limited = rig::unprivileged();
    let listed =
        world.records(&format!("{closed}; {limited} oops-prune --all-projects -q; {limited} oops-list --projects"));
    assert_eq!(listed[0]["gone"], false);
    assert!(!store.join("oops/gone.json").exists());
}

#[test]
fn a_disk_that_hangs_gets_one_answer_by_the_deadline_and_the_snapshot_follows() {
    if !trace::works() {
        return;
    }
    let world = rig::world("echo 1 > a; oops-snap; git config --global oops.deadline 1s");
    let hanging = "strace -f -o /dev/null -e inject=fdatasync:delay_enter=3s oops-snap --stdin";
    let ran = world.feed(hanging, br#"{"agent":"claude","message":"slow"}"#);
    assert_eq!((ran.code, ran.records().len()), (1, 1), "{ran:?}");
    assert!(ran.stdout.contains("goes on in the background"), "{ran:?}");
    assert_eq!(world.records("oops-list --all -n 1")[0]["message"], "slow");
}

#[test]
fn the_hook_keeps_the_deadline_when_the_disk_hangs_and_the_snapshot_follows() {
    if !trace::works() {
        return;
    }
    let world = rig::world("echo 1 > a; oops-snap; git config --global oops.deadline 1s");
    let event = serde_json::json!({"hook_event_name": "UserPromptSubmit", "cwd": world.root, "prompt": "slow"});
    let hanging = "strace -f -o /dev/null -e inject=fdatasync:delay_enter=3s oops-hook";
    let ran = world.feed(hanging, event.to_string().as_bytes());
    assert!(ran.stdout.contains("goes on in the background"), "{ran:?}");
    assert_eq!(world.records("oops-list --all -n 1")[0]["message"], "slow");
}

#[test]
fn a_caller_that_keeps_time_is_told_the_deadline_and_then_gets_the_snapshot_however_late() {
    let world = rig::world("echo 1 > a; oops-snap");
    for (deadline, milliseconds) in [("100s", 1..=100_000), ("1ms", 0..=1)] {
        world.sh(&format!("git config --global oops.deadline {deadline}"));
        let request = serde_json::json!({"agent": "claude", "message": deadline, "keeps_time": true});
        let records = world.feed("oops-snap --stdin", request.to_string().as_bytes()).records();
        assert_eq!(records.iter().map(|record| &record["type"]).collect::<Vec<_>>(), ["deadline", "snapshot"]);
        assert!(milliseconds.contains(&records[0]["milliseconds"].as_u64().unwrap()), "{records:?}");
    }
}

#[test]
fn a_system_that_refuses_threads_still_gets_its_snapshot() {
    if !trace::works() {
        return;
    }
    for command in ["oops-snap", "echo {} | oops-snap --stdin"] {
        let world = rig::world("mkdir d e; seq 3000000 > large; for n in $(seq 300); do echo $n | tee d/$n e/$n; done");
        let refusing = "strace -o $TMPDIR/trace -e inject=clone,?clone3:error=EAGAIN oops-snap";
        let saved = world.records(&command.replace("oops-snap", refusing));
        assert!(world.read(world.top.join("tmp/trace")).unwrap().contains("INJECTED"));
        assert_same(&world.written_out(&rig::text(&saved[0]["id"])), &world.tree());
    }
}
