//! Names that differ only in case or in normal form. Most disks of macOS and Windows take them for one, and those of Linux do not.

use std::fs;

use crate::desk::{self, Desk};

#[test]
fn a_file_that_is_named_in_another_spelling_is_saved_under_its_own() {
    let desk = Desk::new();
    for (listed, typed) in [
        ("Keys/Server.pem", "Keys/Server.pem"),
        ("Keys/Server.pem", "keys/server.pem"),
        ("../Other/Plan.md", "../OTHER/plan.md"),
        ("../Other/cafe\u{301}.md", "../Other/caf\u{e9}.md"),
        ("build/Notes.LOG", "BUILD/notes.log"),
    ] {
        desk.write(listed, typed);
        let top = desk.root.parent().unwrap();
        let before = desk::files(top);
        if desk.root.join(typed).exists() {
            desk.bash(&format!("rm {typed}"), || desk.remove(typed));
            desk.oops("undo -f");
            assert_eq!(desk::files(top), before, "{typed}");
        }
    }
}

#[test]
fn the_user_may_type_any_spelling_that_the_disk_would_take() {
    let desk = Desk::new();
    let ignores_case = desk.root.join("readme.md").exists();
    desk.bash("./tidy", || {
        desk.remove("README.md");
        fs::remove_dir_all(desk.root.join("src")).unwrap();
    });
    assert_eq!(desk.run(&["list", "--", "SRC/Api.py"]).stdout.contains("prompt 1"), ignores_case);
    desk.run(&["undo", "-f", "--", "readme.md"]);
    assert_eq!(desk.files().contains_key("README.md"), ignores_case);
    assert!(!desk.root.join("src").exists());
}

#[test]
fn a_file_that_was_renamed_by_case_is_not_lost_to_an_undo_of_its_new_name() {
    let desk = Desk::new();
    let before = desk.files();
    desk.bash("mv README.md readme.md", || desk.rename("README.md", "readme.md"));
    let ignores_case = desk.root.join("README.md").exists();
    let paths = if ignores_case { "readme.md" } else { "readme.md README.md" };
    desk.oops(&format!("undo -f -- {paths}"));
    assert_eq!(desk.files(), before);
}

#[test]
fn a_directory_that_was_renamed_by_case_comes_back_around_its_ignored_files() {
    for command in ["git mv src SRC", "./rename"] {
        let desk = Desk::new();
        for path in ["src/debug.log", "src/dev.db", "src/deep/a.py", "src/deep/node_modules/x.js"] {
            desk.write(path, path);
        }
        let ignores_case = desk.root.join("readme.md").exists();
        let before = desk.files();
        desk.bash(command, || desk.rename("src", "SRC"));
        let after = desk.files();
        desk.oops("undo -f");
        if ignores_case {
            assert_eq!(desk.files(), before, "{command}");
            desk.oops("redo -f");
            assert_eq!(desk.files(), after, "{command}");
        } else {
            assert_eq!(desk.files()["src/deep/a.py"], before["src/deep/a.py"]);
        }
    }
}
