//! Projects, stores and records that are made to lead oops astray. All they aim at is in the scratch directory.

use std::os::unix::fs::MetadataExt;

use std::fs;

use oops_store::{
    Id, Store,
    log::{self, Entry, Log},
    objects::{Batch, Kind},
    state::{GitDir, Reader, Top},
    tree,
};
use serde_json::json;

use crate::{
    rig::{self, Tools},
    support::{self, World, assert_same},
};

#[test]
fn no_program_of_a_project_is_run_and_a_snapshot_leaves_no_trace() {
    let world = rig::world(
        r#"git init -q; printf 'a\r\n$Id$\n' > a; git add a; git commit -qm first; git branch side
        printf '#!/bin/sh\necho "$0 $*" >> %s/ran\n' $TMPDIR > trap; chmod +x trap
        echo '* filter=x diff=x merge=x text eol=lf ident' > .gitattributes
        mkdir -p .git/hooks; for hook in reference-transaction post-checkout post-index-change pre-auto-gc; do cp trap .git/hooks/$hook; done
        cp trap git; cp trap oops-snap
        for key in core.fsmonitor core.pager core.editor core.sshCommand core.alternateRefsCommand pager.diff diff.external \
            diff.x.command diff.x.textconv merge.x.driver filter.x.clean filter.x.smudge filter.x.process; do git config $key $PWD/trap; done
        git config core.worktree $TMPDIR"#,
    );
    let stamps = || {
        let times = |meta: std::fs::Metadata| [meta.mtime(), meta.mtime_nsec(), meta.ctime(), meta.ctime_nsec()];
        support::described(&world.root).into_iter().map(|(path, meta)| (path, times(meta))).collect::<Vec<_>>()
    };
    let untouched = stamps();
    assert!(untouched.len() > 20);
    let saved = world.tree();
    let id = world.snap();
    assert_eq!(stamps(), untouched);
    world.sh(&format!(
        "echo more >> a; rm .git/refs/heads/side; oops-snap; oops-list --files; oops-restore --diff {id}
         oops-restore -f --revert {id}; rm a; oops-restore -f --git {id}; test -e .git/refs/heads/side; oops-prune"
    ));
    world.expect(&saved);
    assert_same(&support::tree(&world.top.join("tmp")), &Default::default());
}

#[test]
fn no_symlink_leads_a_restore_out_of_the_project() {
    for revert in ["", "--revert"] {
        let world = rig::world("mkdir -p d/e data ../out/e; echo data > .gitignore; echo in | tee f d/f d/e/f data/f");
        world.sh("echo out | tee ../out/f ../out/e/f ../out/new; ln -s ../out was-link");
        let (id, outside) = (world.snap(), support::tree(&world.top.join("work/out")));
        world.sh("rm -r f d data was-link; ln -s ../out d; ln -s ../out data; ln ../out/f f; mkdir was-link; echo x > was-link/new");
        world.sh(&format!("oops-restore -f --ignored {revert} --on-conflict skip {id} || test $? = 4"));
        assert_eq!(world.sh("test ! -L d; cat f d/f d/e/f; readlink was-link"), "in\nin\nin\n../out\n");
        assert_same(&support::tree(&world.top.join("work/out")), &outside);
    }
}

#[test]
fn rules_reach_nothing_outside_the_project() {
    let world = rig::world(
        "echo private > ../beside; echo a > a; printf '!../beside\n!/../*\n!%s\n' $PWD/../beside > .oopsignore",
    );
    world.sh(
        "mkdir d e; mkfifo d/.oopsignore d/.gitignore; ln -s /dev/zero e/.oopsignore; ln -s ../../beside e/.gitignore",
    );
    let id = world.snap();
    assert!(!world.store_holds("private"));
    assert_eq!(world.sh(&format!("echo new > ../beside; rm a; oops-restore -f {id} >&2; cat a ../beside")), "a\nnew\n");
}

/// Adds a snapshot whose top `craft` has changed, with every checksum right.
fn crafted(world: &World, craft: impl FnOnce(&Batch, &mut Top)) -> String {
    let store = Store::open(&world.home.join(".local/state/oops"), &world.root).unwrap().unwrap();
    let (objects, last) = (store.objects(), Log::read(&store).unwrap().entries.remove(0));
    let (batch, mut top) = (Batch::new(&objects), Top::clone(&Reader::new(&objects).top(last.state()).unwrap()));
    craft(&batch, &mut top);
    let mut entry = Entry::new("manual");
    entry.set_state(top.write(&batch, None).unwrap(), None, &batch).unwrap();
    batch.finish().and_then(|()| log::append(&store, &entry, None)).unwrap();
    entry.id
}

fn put_tree(batch: &Batch, entries: &[(&str, u16, Id)]) -> Id {
    let entries = entries.iter().map(|&(name, mode, id)| tree::Entry { name: name.into(), mode, id });
    batch.put(Kind::Tree, &tree::encode(entries.collect())).unwrap()
}

/// Nothing is written by restoring a snapshot, in place or elsewhere.
fn assert_refused(world: &World, id: &str) {
    let before = support::tree(&world.top.join("work"));
    for how in ["-f", "--into ../copy"] {
        assert!(world.exits(1, &format!("oops-restore {how} {id}")).stderr.contains("damaged"));
    }
    assert_same(&support::tree(&world.top.join("work")), &before);
    assert!(!world.root.join(".git").exists());
}

#[test]
fn a_crafted_tree_or_note_is_refused() {
    let world = rig::world("echo a > a; oops-snap");
    let payload = |batch: &Batch| put_tree(batch, &[("planted", tree::FILE, batch.put(Kind::Blob, b"x").unwrap())]);
    let escapes = ["..", ".", "../up", "a/b", &format!("{}/up", world.top.join("work").display()), ".git"];
    for name in escapes.iter().chain(&[".GIT", "git~1", ".git.", ".g\u{200c}it"]) {
        let source =
            |batch: &Batch, top: &mut Top| top.project.source = put_tree(batch, &[(name, tree::TREE, payload(batch))]);
        assert_refused(&world, &crafted(&world, source));
    }
    for name in escapes {
        let side = |batch: &Batch, top: &mut Top| {
            let note =
                batch.put(Kind::Blob, json!({"name": name, "kind": "dir", "mode": "755"}).to_string().as_bytes());
            let entries = [("notes", tree::FILE, note.unwrap()), (&format!("={name}"), tree::TREE, payload(batch))];
            top.project.side = put_tree(batch, &entries);
        };
        assert_refused(&world, &crafted(&world, side));
    }
    let link_and_dir = |batch: &Batch, top: &mut Top| {
        let link = batch.put(Kind::Blob, b"..").unwrap();
        top.project.source = put_tree(batch, &[("d", tree::LINK, link), ("d", tree::TREE, payload(batch))]);
    };
    assert_refused(&world, &crafted(&world, link_and_dir));
    let bottomless = |batch: &Batch, top: &mut Top| {
        top.project.source = (0..5000).fold(payload(batch), |below, _| put_tree(batch, &[("d", tree::TREE, below)]));
    };
    assert!(world.exits(1, &format!("oops-restore -f {}", crafted(&world, bottomless))).stderr.contains("256 deep"));
}

#[test]
fn a_crafted_snapshot_moves_no_ref_of_another_repository() {
    let world = rig::world("git init -q; git commit -qm 1 --allow-empty; oops-snap; git clone -q . ../other");
    let head = world.sh("cd ../other; git commit -qm 2 --allow-empty; git rev-parse HEAD");
    for dir in ["../other", world.top.join("work/other").to_str().unwrap(), "link"] {
        let id = crafted(&world, |_, top| {
            top.meta.excludes[0].dir = dir.into();
            top.meta.git_dirs.push(GitDir { work_tree: dir.into(), own: ".git".into(), common: ".git".into() });
        });
        world.sh(&format!("ln -sfn ../other link; oops-restore -f --git {id}"));
        assert_eq!(world.sh("git -C ../other rev-parse HEAD"), head, "{dir}");
    }
}

#[test]
fn a_crafted_note_of_a_killed_restore_changes_no_mode_outside() {
    let world = rig::world("mkdir -m 700 ../out; echo a > a");
    let (id, note) = (world.snap(), json!({"token": "", "dirs": [".."], "modes": [["../out", 0o777]]}));
    fs::write(rig::store(&world).join("oops/restoring.json"), note.to_string()).unwrap();
    let before = support::tree(&world.top.join("work"));
    world.sh(&format!("rm a; oops-restore -f {id}"));
    assert_same(&support::tree(&world.top.join("work")), &before);
}

#[test]
fn a_crafted_record_is_refused() {
    let world = rig::world("mkdir ../other; echo 1 | tee a ../other/a");
    let id = world.snap();
    world.sh("echo 2 | tee a ../other/a");
    for record in [
        json!({"type": "snapshot", "id": id, "root": world.top.join("work/other")}),
        json!({"type": "snapshot", "id": id, "root": world.root.join("../other")}),
        json!({"type": "snapshot", "id": id, "paths": ["../other/a"]}),
        json!({"type": "snapshot", "id": "../../log.jsonl"}),
        json!({"type": "snapshot", "id": ""}),
    ] {
        let ran = world.feed("oops-restore -f", record.to_string().as_bytes());
        assert!(ran.code == 1 && !ran.stderr.is_empty(), "{record}: {ran:?}");
        assert_eq!(world.sh("cat a ../other/a"), "2\n2\n");
    }
}

#[test]
fn a_store_of_another_user_is_refused() {
    if !rig::is_root() {
        return support::skip("only root can give a directory away");
    }
    for dir in ["oops", "oops/projects", "oops/projects/*"] {
        let world = rig::world("echo 1 > a");
        let id = world.snap();
        world.sh(&format!(
            "echo 2 > a; oops-prune --check; rm -f ~/.local/state/{dir}/prune.lock; chown 65534 ~/.local/state/{dir}"
        ));
        let before = support::tree(&world.home);
        for command in ["oops-snap", "oops-list", "oops-prune", &format!("oops-restore -f {id}")] {
            assert!(world.exits(1, command).stderr.contains("another user"), "{command}");
        }
        assert_eq!(world.read("a").unwrap(), "2\n");
        assert_same(&support::tree(&world.home), &before);
    }
}
