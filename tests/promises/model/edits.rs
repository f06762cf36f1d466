//! Random changes to a project. There are few names, so that every kind of entry replaces every other.

use std::{
    ffi::OsStr,
    fs,
    os::unix::{ffi::OsStrExt, fs::symlink},
    path::{Path, PathBuf},
};

use crate::{
    rig::{self, Dice},
    support,
};

const NAMES: &[&str] = &["a", "a", "b", "b", "c", "data", "data", "x.db", "keep.db", ".env", "node_modules", "skip"];

/// The last three need a file system that tells case apart and takes any bytes.
const ODD_NAMES: &[&[u8]] = &[
    b"-rf *",
    b"two\nlines",
    b"back\\slash%5C",
    b"git~1",
    b"notes",
    b"+a",
    b".gitmodules",
    b"A",
    b".GIT",
    b"\xff\xfe",
];

const GIT_RULES: &[&str] = &["data", "*.db", "!keep.db", "a", "c/"];
const OOPS_RULES: &[&str] = &["skip", "b"];

/// Several have one size, and several are what git would convert.
const CONTENTS: &[&[u8]] = &[
    b"",
    b"one\n",
    b"two\n",
    b"six\n",
    b"cr\r\nlf\r\n",
    b"\0\xff\x01",
    b"1\n2\n3\n4\n",
    b"X\n2\n3\n4\n",
    b"1\n2\n3\nY\n",
];

fn name(dice: &mut Dice) -> &'static OsStr {
    let odd = &ODD_NAMES[..ODD_NAMES.len() - if cfg!(target_os = "linux") { 0 } else { 3 }];
    OsStr::from_bytes(if dice.one_in(5) { dice.pick(odd) } else { dice.pick(NAMES).as_bytes() })
}

fn write(path: &Path, bytes: &[u8], mode: u32) {
    match path.symlink_metadata() {
        Ok(meta) if meta.is_file() => rig::chmod(path, 0o600),
        _ => rig::remove(path),
    }
    fs::write(path, bytes).unwrap();
    rig::chmod(path, mode);
}

/// Makes one change under `root`.
pub fn change(root: &Path, dice: &mut Dice) {
    let tree = support::tree(root);
    let dirs = tree.iter().filter(|(_, entry)| rig::is_dir(entry)).map(|(path, _)| root.join(path));
    let dirs: Vec<PathBuf> = dirs.chain([root.to_owned()]).collect();
    let is_rules = |path: &&PathBuf| path.ends_with(".gitignore") || path.ends_with(".oopsignore");
    let old: Vec<PathBuf> = tree.keys().filter(|path| !is_rules(path)).map(|path| root.join(path)).collect();
    let fresh = dice.pick(&dirs).join(name(dice));
    let path = if !old.is_empty() && dice.one_in(3) { dice.pick(&old) } else { fresh.clone() };
    let (file_mode, dir_mode) =
        (dice.pick(&[0o644, 0o644, 0o755, 0o600, 0o444, 0o4750]), dice.pick(&[0o755, 0o755, 0o700, 0o1777]));
    match (dice.below(20), path.symlink_metadata().ok()) {
        (0..=5, _) if dice.one_in(150) => write(&path, &vec![dice.below(3) as u8; 1 << 20], file_mode),
        (0..=5, _) => write(&path, dice.pick(CONTENTS), file_mode),
        (6..=10, meta) => {
            if !meta.is_some_and(|meta| meta.is_dir()) {
                rig::remove(&path);
                fs::create_dir(&path).unwrap();
            }
            rig::chmod(&path, dir_mode);
            for _ in 0..dice.below(3) {
                write(&path.join(name(dice)), dice.pick(CONTENTS), 0o644);
            }
        }
        (11 | 12, _) => {
            rig::remove(&path);
            symlink(dice.pick(&["a", "data", "..", "../outside", "nowhere"]), &path).unwrap();
        }
        (13 | 14, Some(_)) => rig::remove(&path),
        (15, Some(meta)) if meta.is_file() && dice.one_in(2) => rig::chmod(&path, file_mode),
        (15, Some(meta)) if meta.is_file() => drop(fs::hard_link(&path, &fresh)),
        (16, Some(_)) => drop(fs::rename(&path, &fresh)),
        _ => {
            let (file, rules) = if dice.one_in(4) { (".oopsignore", OOPS_RULES) } else { (".gitignore", GIT_RULES) };
            let path = if dice.one_in(3) { dice.pick(&dirs) } else { root.into() }.join(file);
            let lines: String = rules.iter().filter(|_| dice.one_in(2)).map(|rule| format!("{rule}\n")).collect();
            if lines.is_empty() { rig::remove(&path) } else { write(&path, lines.as_bytes(), 0o644) }
        }
    }
}
