//! Tables of commands and their verdicts, and what holds for any text at all.

mod classes;
mod mentions;
mod names;
mod platforms;
mod properties;

use std::{
    fs,
    path::{MAIN_SEPARATOR, PathBuf},
};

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
        let top = oops_common::home::resolve(scratch.path());
        let project = ".git/HEAD .env a b src/api.py src/session.py src/deep/x.py notes/plan.md notes/id_rsa";
        let home = ".zshrc Photos/1.jpg Photos/2.jpg Photos/.hidden.jpg Photos/list.txt .state/oops/log";
        for (dir, files) in [("work/app", project), ("home", home), ("work/other", ".git/HEAD x")] {
            for file in files.split(' ').map(|file| top.join(dir).join(file)) {
                fs::create_dir_all(file.parent().unwrap()).unwrap();
                fs::write(file, "").unwrap();
            }
        }
        #[cfg(unix)]
        std::os::unix::fs::symlink("../../home/Photos", top.join("work/app/link")).unwrap();
        let place = Place::new(top.join("work/app")).with("HOME", top.join("home").to_str().unwrap());
        Disk { place: place.with_store(top.join("home/.state/oops")), top, _scratch: scratch }
    }

    /// The scratch directory, as a command would name it.
    fn top(&self) -> String {
        self.top.to_str().unwrap().replace(MAIN_SEPARATOR, "/")
    }

    fn judge(&self, command: &str) -> Verdict {
        classify(command, Dialect::Posix, &self.place)
    }

    /// A verdict's paths in a line: relative to the project, from `~`, or from the top. `…` is a sweep.
    fn names(&self, verdict: &Verdict) -> String {
        let top = &self.top();
        let short = |path: &PathBuf| {
            let path = oops_common::name::Name::from(path.as_path()).to_string().replace(MAIN_SEPARATOR, "/");
            path.replace(&format!("{top}/work/app/"), "").replace(&format!("{top}/home"), "~").replace(top, "")
        };
        let mut names: Vec<String> = verdict.paths.iter().map(short).collect();
        names.sort();
        names.extend(verdict.sweep.then(|| "…".into()));
        names.join(" ")
    }
}

/// Each row is a command, `→`, and what it names.
#[track_caller]
fn names_on(disk: &Disk, dialect: Dialect, table: &str) {
    check(table, |row| {
        let (command, wanted) = row.split_once('→').unwrap();
        let command = command.trim_end_matches(' ').replace("TOP", &disk.top());
        let found = disk.names(&classify(&command, dialect, &disk.place));
        (found != wanted.trim()).then_some(found)
    });
}

/// Checks every line of a table, and reports all that are wrong. `⏎` is a line break. A row that starts with `unix:` needs a
/// symlink, or a name that Windows lacks.
#[track_caller]
fn check(table: &str, wrong: impl Fn(&str) -> Option<String>) {
    let rows = table.lines().map(|line| line.trim().replace('⏎', "\n")).filter(|row| !row.is_empty());
    let rows = rows.filter(|row| cfg!(unix) || !row.starts_with("unix:")).map(|row| row.replace("unix: ", ""));
    let failures: Vec<String> = rows.filter_map(|row| Some(format!("{row}\n    gave: {}", wrong(&row)?))).collect();
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}
