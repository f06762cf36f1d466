//! Sandboxes on the timeline, and through the `oops` verbs.

use crate::rig::Rig;

suite!(both:
    a_commit_is_one_row_and_can_be_undone,
    undo_takes_the_pending_sandbox_and_nothing_else,
    a_commit_that_deletes_ignored_files_and_secrets_can_be_undone,
    undo_is_promised_only_when_it_works,
    undo_does_not_pass_over_a_newer_sandbox_below,
    status_shows_a_pending_sandbox,
    undo_leaves_a_sandbox_that_is_empty_or_older_than_the_last_change,
);

const DAMAGE: &str = "rm -r src; echo x >> a; touch NOTES.md; mkdir -p d/e; chmod 600 b";

fn a_commit_is_one_row_and_can_be_undone(rig: &Rig) {
    let (before, after) = (rig.world.tree(), rig.for_real(DAMAGE));
    rig.sh(&format!("run '{DAMAGE}'; oops commit"));
    let [row] = &rig.exits(0, "oops-list --undoable").records()[..] else { panic!("not one row") };
    assert_eq!((&row["trigger"], &row["message"]), (&"pre-commit".into(), &DAMAGE.into()));
    rig.sh("oops undo -f");
    rig.world.expect(&before);
    rig.sh("oops redo -f");
    rig.world.expect(&after);
}

fn undo_takes_the_pending_sandbox_and_nothing_else(rig: &Rig) {
    rig.sh("run 'echo kept > a'; oops commit");
    let before = rig.world.tree();
    assert_eq!(rig.sh("run 'rm b'; oops diff --porcelain"), "D b\n");
    assert!(rig.sh("oops undo").contains("Discarded the sandbox of `rm b`"));
    rig.world.expect(&before);
    assert_eq!(rig.sh("oops undo -f >&2; cat a b"), "a\nb\n");
}

fn a_commit_that_deletes_ignored_files_and_secrets_can_be_undone(rig: &Rig) {
    rig.sh("echo '.env\ndata/' > .gitignore; echo KEY=1 > .env; mkdir data; echo rows > data/db");
    let before = rig.world.tree();
    rig.sh("run 'rm -r .env data'; oops commit; test ! -e .env; oops undo -f");
    rig.world.expect(&before);
}

fn undo_is_promised_only_when_it_works(rig: &Rig) {
    assert!(rig.sh("run 'rm a'; oops commit").contains("`oops undo` takes it back"));
    let said = rig.sh("run 'mkdir node_modules; touch node_modules/x'; oops commit");
    assert!(said.contains("`oops undo` cannot take it back"), "{said}");
}

fn undo_does_not_pass_over_a_newer_sandbox_below(rig: &Rig) {
    rig.sh("run 'echo keep > a'; oops commit; cd src; run 'rm api.py'");
    assert!(rig.exits(0, "oops diff").stderr.contains("oops diff -C "));
    let refusal = rig.exits(3, "oops undo -f").stderr;
    assert_eq!(
        rig.sh(&format!("{} >&2; cat a; ls src", refusal.split('`').nth(1).unwrap())),
        "keep\napi.py\nsession.py\n"
    );
}

fn undo_leaves_a_sandbox_that_is_empty_or_older_than_the_last_change(rig: &Rig) {
    let event = |trigger: &str, call: &str| {
        format!(
            r#"echo '{{"trigger":"{trigger}","session":"s","turn":"{call}","call":"{call}"}}' | oops-snap --stdin > /dev/null"#
        )
    };
    let step =
        |call: &str, command: &str| format!("{}; {command}; {}", event("pre-bash", call), event("post-tool", call));
    rig.sh(&format!("{}; {}; run true; oops undo -f; test -e a", event("prompt", "1"), step("1", "rm a")));
    rig.sh(&format!("{}; run 'echo precious > result'; {}", event("prompt", "2"), step("2", "rm b")));
    assert!(rig.sh("oops undo -f; test -e b; oops diff --porcelain").contains("A result"));
}

fn status_shows_a_pending_sandbox(rig: &Rig) {
    assert!(rig.sh("run 'touch pending-file'; oops status").contains("touch pending-file"));
}

#[test]
fn what_the_discard_of_a_clone_replaces_is_saved() {
    let Some(rig) = Rig::new(crate::rig::Kind::CloneAsUser) else { return };
    let result = rig.exits(0, "run 'rm b'; echo mine | tee a new >&2; oops-run --discard").records().remove(0);
    let id = result["undo"].as_str().unwrap();
    assert_eq!(rig.sh(&format!("cat a; oops to {id} -f -- a new >&2; cat a new b")), "a\nmine\nmine\nb\n");
}

#[cfg(target_os = "linux")]
#[test]
fn an_edit_that_a_commit_overwrites_is_saved() {
    let Some(rig) = Rig::new(crate::rig::Kind::OverlayAsUser) else { return };
    rig.sh("run 'echo theirs > a'; echo mine > a; oops commit --overwrite; oops undo -f");
    assert_eq!(rig.world.read("a").unwrap(), "mine\n");
}
