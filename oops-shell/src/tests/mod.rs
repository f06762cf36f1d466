//! Tables of commands and their verdicts, and what holds for any text at all.

mod classes;
mod mentions;
mod names;
mod properties;

use std::{fs, os::unix::fs::symlink, path::PathBuf};

use super::*;

/// A home at `/home` and a project at `/work/app`, under a scratch directory.
struct Disk {
    _scratch: tempfile::TempDir,
    top: PathBuf,
    place: Place,
}

impl Disk {
    fn new() -> Disk {
        let scratch = tempfile::tempdir().unwrap();
        let top = scratch.path().canonicalize().unwrap();
        let project = ".git/HEAD .env a b src/api.py src/session.py src/deep/x.py notes/plan.md notes/id_rsa";
        let home = ".zshrc Photos/1.jpg Photos/2.jpg Photos/.hidden.jpg Photos/list.txt .state/oops/log";
        for (dir, files) in [("work/app", project), ("home", home), ("work/other", ".git/HEAD x")] {
            for file in files.split(' ').map(|file| top.join(dir).join(file)) {
                fs::create_dir_all(file.parent().unwrap()).unwrap();
                fs::write(file, "").unwrap();
            }
        }
        symlink("../../home/Photos", top.join("work/app/link")).unwrap();
        let place = Place::new(top.join("work/app")).with("HOME", top.join("home").to_str().unwrap());
        Disk { place: place.with_store(top.join("home/.state/oops")), top, _scratch: scratch }
    }

    fn judge(&self, command: &str) -> Verdict {
        classify(command, Dialect::Posix, &self.place)
    }

    /// A verdict's paths in a line: relative to the project, from `~`, or from the top. `…` is a sweep.
    fn names(&self, verdict: &Verdict) -> String {
        let top = self.top.to_str().unwrap();
        let short = |path: &PathBuf| {
            let path = oops_common::name::Name::from(path.as_path()).to_string();
            path.replace(&format!("{top}/work/app/"), "").replace(&format!("{top}/home"), "~").replace(top, "")
        };
        let mut names: Vec<String> = verdict.paths.iter().map(short).collect();
        names.sort();
        names.extend(verdict.sweep.then(|| "…".into()));
        names.join(" ")
    }
}

/// Checks every line of a table, and reports all that are wrong. `⏎` is a line break.
#[track_caller]
fn check(table: &str, wrong: impl Fn(&str) -> Option<String>) {
    let rows = table.lines().map(|line| line.trim().replace('⏎', "\n")).filter(|row| !row.is_empty());
    let failures: Vec<String> = rows.filter_map(|row| Some(format!("{row}\n    gave: {}", wrong(&row)?))).collect();
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}
