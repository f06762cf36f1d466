//! What `--diff` and `--status` print.

use serde_json::json;

use crate::rig::Rig;

suite!(both:
    porcelain_is_sorted_and_folds_directories,
    content_decides,
    text_is_grouped_and_totalled,
    text_folds_crowds,
    json_is_change_records,
    names_stay_text,
    git_applies_the_patch,
    a_patch_shows_no_secret,
    status_names_the_nearest_sandbox,
    nothing_pending_is_no_error,
);

fn porcelain_is_sorted_and_folds_directories(rig: &Rig) {
    rig.sh("mkdir -p was-dir/x again; touch was-dir/x/y again/{old,same} was-file src.txt");
    rig.sh("run 'rm -r src src.txt was-* again; mkdir -p was-file/sub again d/e; touch was-dir again/same Z; chmod 600 b; ln -sf b a'");
    let all =
        "A Z\nM a\nD again/old\nM b\nA d/e/\nD src.txt\nD src/\nA was-dir\nD was-dir/\nD was-file\nA was-file/sub/\n";
    assert_eq!(rig.porcelain(), all);
    assert_eq!(rig.sh("oops-run --diff --porcelain -z"), all.replace('\n', "\0"));
    assert_eq!(rig.sh("oops-run --diff --porcelain -- a src/api.py"), "M a\nD src/api.py\n");
}

fn content_decides(rig: &Rig) {
    rig.sh("run 'touch a; cp b copy; mv copy b; mv src moved; mv moved src; touch gone; rm gone'");
    assert_eq!(rig.porcelain(), "");
    rig.sh("run 'cp -p a $TMPDIR/a; echo A > a; touch -r $TMPDIR/a a'");
    assert_eq!(rig.porcelain(), "M a\n");
}

fn text_is_grouped_and_totalled(rig: &Rig) {
    rig.sh("run 'rm -r src; echo x >> a; chmod 755 b; touch new'");
    let wanted = "Created\n  new\nModified\n  a\n  b  (mode 644 to 755)\nDeleted\n  src/  (2 files)\n";
    let totals = format!("\nSandbox of {}: 1 created, 2 modified, 1 deleted\n", rig.world.root.display());
    assert_eq!(rig.sh("oops-run --diff --text"), format!("{wanted}{totals}"));
    assert!(rig.sh("oops-run --diff --text --color always").contains("\x1b[32mnew\x1b[0m"));
}

fn text_folds_crowds(rig: &Rig) {
    rig.sh("run 'mkdir -p few many/in; touch few/1 few/2 .git/1 .git/2; cd many/in; touch $(seq 21)'");
    let text = rig.sh("oops-run --diff --text");
    assert!(text.starts_with("Created\n  .git/…  (2 paths)\n  few/1\n  few/2\n  many/…  (21 paths)\n\n"), "{text}");
    assert_eq!(rig.porcelain().lines().count(), 25);
}

fn json_is_change_records(rig: &Rig) {
    rig.sh("run 'rm -r src; echo x >> a; touch new'");
    let change = |op, path| json!({"type": "change", "op": op, "path": path});
    let wanted = [change("overwrite", "a"), change("create", "new"), change("delete", "src/")];
    assert_eq!(rig.exits(0, "oops-run --diff").records(), wanted);
}

fn names_stay_text(rig: &Rig) {
    rig.sh(r"run -- touch $'two\nlines' $'\e[2Jclear' 'café au lait'");
    assert_eq!(rig.porcelain(), "A \"\\033[2Jclear\"\nA café au lait\nA \"two\\nlines\"\n");
    assert!(rig.sh("oops-run --diff --porcelain -z").ends_with("A two\nlines\0"));
    for form in ["--diff --text", "--diff --json", "--status --text", "--discard -n --text"] {
        assert!(!rig.sh(&format!("oops-run {form}")).contains('\x1b'), "{form}");
    }
    // APFS takes only UTF-8.
    if cfg!(target_os = "linux") {
        rig.sh(r"run -- touch $'z\xe9'");
        assert_eq!(rig.exits(0, "oops-run --diff").records().last().unwrap()["path_hex"], "7ae9");
        rig.sh(r"oops-run --commit; test -e $'z\xe9'");
    }
}

fn git_applies_the_patch(rig: &Rig) {
    let script = r#"rm -r src a; mkdir a; echo in > a/in; ln -s b src; printf "\0\1" > blob; printf x >> b; chmod +x b; git add -A"#;
    let wanted = rig.for_real(script);
    rig.sh(&format!(
        "run '{script}'; oops-run --diff --patch > $TMPDIR/patch; oops-run --discard; git apply $TMPDIR/patch"
    ));
    rig.world.expect(&wanted);
}

fn a_patch_shows_no_secret(rig: &Rig) {
    let ran = rig.exits(0, "echo KEY=old > .env; run 'echo KEY=new > .env; echo x > a'; oops-run --diff --patch");
    assert!(ran.stdout.contains("+x\n") && !ran.stdout.contains("KEY") && ran.stderr.contains(".env"), "{ran:?}");
}

fn status_names_the_nearest_sandbox(rig: &Rig) {
    rig.sh("run true; run 'touch new'; mkdir ../other; run -C ../other true");
    let [record] = &rig.exits(0, "oops-run --status -C src").records()[..] else { panic!("not one record") };
    let found = json!([record["type"], record["dir"], record["backend"], record["message"]]);
    assert_eq!(found, json!(["sandbox", rig.world.root, rig.backend, "touch new"]));
    assert_eq!(rig.sh("oops-run --status -C .."), "");
    assert_eq!(rig.exits(0, "oops-run --status --all").records().len(), 2);
}

fn nothing_pending_is_no_error(rig: &Rig) {
    for verb in ["--diff", "--diff --porcelain", "--commit", "--discard -f"] {
        let ran = rig.exits(0, &format!("oops-run {verb}"));
        assert!(ran.stdout.is_empty() && ran.stderr.contains("no sandbox is pending"), "{ran:?}");
    }
    rig.exits(1, "oops-run --diff -C nowhere");
    rig.expect_no_sandbox();
}
