//! Source: what was saved comes back exactly, and nothing else is touched.

use crate::*;

#[test]
fn uncommitted_work_comes_back_however_it_was_lost() {
    for commands in [
        &["rm src/session.py", "sed -i.bak 1d src/api.py", "echo new > src/oauth.py"][..],
        &["git checkout -- .", "git clean -fd"],
        &["git reset -q --hard"],
        &["sh tidy.sh"],
        &[": > a; false"],
        &["mv src lib"],
        &["cd .. && rm -rf app"],
    ] {
        comes_back_both_ways("echo mine >> a; echo draft > notes.md; echo 'rm -r src; echo x > b' > tidy.sh", commands);
    }
}

#[test]
fn modes_links_empty_directories_and_any_name_come_back() {
    let odd = r#"mkdir -p d/empty d/.GIT d/.gitmodules; cd d; echo k > private; chmod 600 private; echo x > tool; chmod 4751 tool
        ln -s ../a link; ln -s nowhere dangling; ln -s a .gitattributes; printf 'one\r\ntwo' > dos; : > nothing; mkdir ro; echo r > ro/r
        for f in é ' lead' $'new\nline' -rf 'a"b' '*' 'a\.git' '100%' 'git~1' .git. notes +x .GIT/config .gitmodules/x; do echo "$f" > "./$f"; done
        echo 1 > $'latin\xe9' || true; chmod 555 ro; chmod 750 ."#;
    comes_back_both_ways(odd, &["chmod -R u+w d; rm -rf d"]);
    comes_back_both_ways(odd, &["chmod 777 d d/private d/empty; ln -sfn b d/link"]);

    let world = World::project(odd);
    let commit = field(&world.records("oops-snap"), "commit").remove(0);
    world.sh(&format!(
        "export GIT_DIR='{}'; git fsck --strict; git archive {commit} > /dev/null",
        world.store().display()
    ));
}

#[test]
fn any_kind_of_entry_can_take_any_other_ones_place() {
    let kinds = ["true", "echo f > x", "ln -s src x", "mkdir x", "mkdir -p x/y; echo g > x/y/z"];
    for (before, after) in kinds.iter().flat_map(|before| kinds.map(|after| (before, after))).filter(|(a, b)| *a != b) {
        comes_back_both_ways(before, &[&format!("rm -rf x; {after}")]);
    }
}

#[test]
fn git_is_not_needed() {
    for set_up in ["rm -rf .git", "rm -rf .git; git init -q", "git init -q lib; echo wip > lib/x"] {
        comes_back_both_ways(set_up, &["rm -rf src lib/x"]);
    }
    let world = World::project("");
    world.sh("export PATH=$(dirname $(command -v oops)); oops-snap; /bin/rm a; oops undo -f");
    assert_eq!(world.read("a").unwrap(), "a\n");
}

#[test]
fn an_edit_that_keeps_size_and_mtime_is_seen() {
    comes_back_both_ways("touch -t 202001010000 a", &["echo z > a; touch -t 202001010000 a"]);
}

#[test]
fn tracked_files_are_source_wherever_they_are() {
    let set_up = "echo build/ > .gitignore; mkdir build node_modules; echo s | tee build/make.sh node_modules/own .env; git add -f .
        echo 'echo x | tee build/make.sh node_modules/own .env' > script";
    comes_back_both_ways(set_up, &["sh script"]);
}

#[test]
fn hard_links_and_large_files_come_back() {
    comes_back_both_ways(
        "ln a twin; head -c 3000000 /dev/urandom > noise; seq 500000 > text",
        &["echo x >> a; rm noise text"],
    );
}

#[test]
fn a_restore_does_not_write_through_a_new_symlink() {
    let world = World::project("mkdir ../elsewhere; echo theirs > ../elsewhere/api.py");
    comes_back(&world, &["rm -rf src; ln -s ../elsewhere src"], REWIND);
    assert_eq!(world.sh("cat ../elsewhere/*"), "theirs\n");
}

#[test]
fn a_snapshot_leaves_no_trace_and_a_restore_leaves_git_alone() {
    let world = World::project("echo staged >> b; git add b; echo more >> b");
    let stamps = "find . ! -type d ! -name a -exec ls -li {} + | sort; cksum .git/index";
    let before = world.sh(stamps);
    comes_back(&world, &["rm a"], REWIND);
    assert_eq!(world.sh(stamps), before);
}

#[test]
fn what_was_not_saved_is_not_deleted() {
    let world = World::project(
        "git config oops.maxFile 1k; head -c 2000 /dev/zero | tee big gone >/dev/null; mkfifo pipe; echo data/ > .gitignore",
    );
    let agent = world.agent("s");
    agent.turn(
        "do the task",
        &[hidden(
            &world,
            "echo small > big; rm a gone pipe .gitignore; echo file > pipe; mkdir data; echo rows > data/r",
        )],
    );
    let ran = world.exits(4, &REWIND.replace("ROOT", "."));
    assert_eq!(plan(&ran.records()), ["create .gitignore", "create a", "keep big", "keep data/r", "keep gone"]);
    assert_eq!(world.sh("cat big pipe data/r"), "small\nfile\nrows\n");
    assert!(agent.told("big, gone") && ran.stderr.contains("gone: gone, and it was not saved (too large"), "{ran:?}");
}

#[test]
fn a_file_that_is_ignored_now_is_saved_before_it_is_overwritten() {
    let world = World::project("mkdir build; echo source > build/x");
    let id = snap(&world);
    world.sh("echo build > .gitignore; echo mine > build/x; echo output > build/y");
    let bad = world.tree();
    let undo = field(&world.records(&format!("oops-restore -f {id}")), "undo").remove(0);
    assert_eq!(world.sh("cat build/*"), "source\noutput\n");
    world.sh(&format!("oops-restore -f {undo}"));
    world.expect(&bad);
}

#[test]
fn nothing_happens_without_consent_or_if_the_plan_has_changed() {
    let world = World::project("oops-snap; rm a; echo mine > new");
    let bad = world.tree();
    assert!(world.exits(3, "oops-list | oops-restore").stderr.contains("add -f"));
    let preview = world.records("oops-list | oops-restore -n");
    assert_eq!(plan(&preview), ["create a", "delete new"]);
    world.expect(&bad);
    world.sh("echo more >> new");
    world.exits(3, &format!("oops-list | oops-restore -f --plan {}", field(&preview, "plan")[0]));
    assert_eq!(world.records("oops-list --all").len(), 1);
}

#[test]
fn paths_are_relative_to_where_the_user_is() {
    let world = World::project("");
    let id = snap(&world);
    world.sh(&format!("rm a src/*; cd src; oops to {id} -f -- session.py ../a"));
    assert_eq!(world.sh("ls a src"), "a\n\nsrc:\nsession.py\n");
    assert!(world.exits(1, &format!("oops to {id} -f -- typo")).stderr.contains("typo is neither"));
}

#[test]
fn undo_works_from_a_directory_that_is_gone() {
    let world = World::project("oops-snap");
    let before = world.tree();
    world.sh("cd src; rm -rf ../../app; oops undo -f");
    world.expect(&before);
}

#[test]
fn into_writes_elsewhere_and_only_into_an_empty_directory() {
    let world = World::project("echo notes/ > .gitignore; mkdir notes empty; echo n > notes/n");
    let (id, before) = (snap(&world), world.tree());
    world.sh(&format!("rm a; oops to {id} --into ../copy; test ! -e a; test ! -e ../copy/.git"));
    support::assert_same(&support::tree(&world.root.join("../copy")), &before);
    world.exits(1, &format!("oops to {id} --into ../copy"));
    world.sh(&format!("oops to {id} --git --into ../whole; git -C ../whole fsck"));
}

#[test]
fn a_moved_head_is_reported() {
    let world = World::project("");
    let (id, then) = (snap(&world), world.sh("git rev-parse HEAD"));
    let now = world.sh("echo 2 > a; git commit -qam second; git pack-refs --all; git rev-parse HEAD");
    let result = world.records(&format!("oops-restore -n {id}")).pop().unwrap();
    assert_eq!(result["head_drift"], serde_json::json!({"snapshot": then.trim(), "current": now.trim()}));
}

#[test]
fn stock_git_can_read_and_collect_the_store() {
    let world = World::project(
        "echo '* export-ignore text eol=crlf' > .gitattributes; echo dev.db > .gitignore; echo rows > dev.db",
    );
    let (first, before) = (world.records("oops-snap").remove(0), world.tree());
    let (commit, git) = (first["commit"].as_str().unwrap(), format!("git --git-dir='{}'", world.store().display()));
    assert_eq!(world.sh(&format!("{git} archive {commit} | tar -xO a")), "a\n");
    // The second is only peeked at, so the gc takes what the stat cache names.
    world.sh(&format!("echo peeked > b; oops-list; {git} gc -q --prune=now; oops-snap -m second; {git} gc -q --prune=now; {git} fsck --strict"));
    world.sh("rm a b dev.db; oops-list --grep second | oops-restore -f; grep -q peeked b; oops-prune --check");
    world.sh(&format!("oops-restore -f {}", first["id"].as_str().unwrap()));
    world.expect(&before);
}

#[test]
fn a_store_from_a_later_release_is_refused() {
    let world = World::project("oops-snap");
    let (label, log) = (world.store().join("oops/store.json"), world.store().join("oops/log.jsonl"));
    std::fs::write(label, r#"{"format":3}"#).unwrap();
    let before = std::fs::read(&log).unwrap();
    for tool in ["oops-snap", "oops-list", "oops-restore -f 0", "oops-prune"] {
        assert!(world.exits(1, tool).stderr.contains("format version 3"), "{tool}");
    }
    assert_eq!(std::fs::read(&log).unwrap(), before);
}

#[test]
fn if_changed_passes_over_an_unchanged_tree() {
    let world = World::project("echo '*.log' > .gitignore; oops-snap");
    assert_eq!(world.sh("touch a x.log; git status > /dev/null; oops-snap --if-changed"), "");
    assert_eq!(world.records("chmod 600 a; oops-snap --if-changed; git branch new; oops-snap --if-changed").len(), 2);
}

#[test]
fn what_a_hook_has_no_time_for_is_said_and_then_saved() {
    let world = World::project(
        "git config oops.deadline 0s; for d in $(seq 9); do mkdir $d; (cd $d; seq 20 | split -l 1); done",
    );
    let request = serde_json::json!({"agent": "claude", "trigger": "prompt", "cwd": world.root}).to_string();
    assert!(world.feed("oops-snap --stdin", request.as_bytes()).stdout.contains("not covered yet"));
    world.sh("for try in $(seq 600); do oops-list --all --trigger catch-up | grep -q . && break; sleep 0.1; done");
    let before = world.tree();
    world.sh("rm -r [1-9]; oops-list --all --trigger catch-up | oops-restore -f");
    world.expect(&before);
}
