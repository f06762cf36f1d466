//! Files that one system treats unlike the others.

use std::{fs, time::Duration};

use crate::desk::{self, Desk};

#[test]
fn an_edit_that_keeps_size_and_time_is_seen() {
    let desk = Desk::new();
    let file = desk.root.join("src/api.py");
    // No stamp is trusted that may be within one tick of the disk's clock.
    std::thread::sleep(Duration::from_millis(2200));
    let before = desk.files();
    desk.bash("./patch-quietly", || {
        let time = file.metadata().unwrap().modified().unwrap();
        desk.write("src/api.py", "ONE\ntwo\nthree\n");
        fs::File::options().write(true).open(&file).unwrap().set_modified(time).unwrap();
    });
    desk.oops("undo -f");
    assert_eq!(desk.files(), before);
}

#[test]
fn read_only_files_are_replaced_and_removed() {
    let desk = Desk::new();
    let before = desk.files();
    desk.bash("./generate", || {
        for path in ["README.md", "generated.py"] {
            desk.write(path, "do not edit\n");
            let mut permissions = desk.root.join(path).metadata().unwrap().permissions();
            permissions.set_readonly(true);
            fs::set_permissions(desk.root.join(path), permissions).unwrap();
        }
    });
    desk.oops("undo -f");
    assert_eq!(desk.files(), before);
    desk.oops("redo -f");
    assert!(desk.root.join("generated.py").metadata().unwrap().permissions().readonly());
}

#[test]
fn a_name_that_windows_takes_for_a_device_is_a_file() {
    let desk = Desk::new();
    // On Windows this is the verbatim path, which takes every name as it is.
    let root = desk.root.canonicalize().unwrap();
    desk::write(root.join("aux.c"), "int main;\n");
    let before = desk::files(&root);
    desk.bash("make > nul", || {
        desk::write(root.join("nul"), "output\n");
        fs::remove_file(root.join("aux.c")).unwrap();
    });
    let after = desk::files(&root);
    desk.oops("undo -f");
    assert_eq!(desk::files(&root), before);
    desk.oops("redo -f");
    assert_eq!(desk::files(&root), after);
}

/// Most Windows programs let nobody replace a file that they have open.
#[test]
fn an_open_file_holds_up_no_other_and_a_second_undo_finishes() {
    let desk = Desk::new();
    let before = desk.files();
    desk.bash("./refactor", || {
        desk.remove("src/session.py");
        desk.write("README.md", "rewritten\n");
    });
    let mut options = fs::File::options();
    #[cfg(windows)]
    std::os::windows::fs::OpenOptionsExt::share_mode(&mut options, 1);
    let open = options.read(true).open(desk.root.join("README.md")).unwrap();
    let ran = desk.run(&["undo", "-f"]);
    assert!(desk.root.join("src/session.py").exists(), "{ran:?}");
    drop(open);
    if cfg!(windows) {
        assert!(
            ran.code == 4
                && ran.stdout.contains("README.md  another program has it open")
                && !ran.stdout.contains("Overwritten"),
            "{ran:?}"
        );
        desk.oops("undo -f");
    }
    assert_eq!(desk.files(), before);
}

#[test]
fn what_finder_writes_holds_up_no_undo() {
    let desk = Desk::new();
    desk.write("src/.DS_Store", "\0one");
    desk.bash("./refactor", || {
        desk.remove("src/session.py");
        desk.write("src/.DS_Store", "\0two");
    });
    desk.write("src/.DS_Store", "\0three");
    desk.oops("undo -f");
    assert!(desk.root.join("src/session.py").exists());
    assert_eq!(desk.files()["src/.DS_Store"], b"\0three");
}
