//! What a person can point at, and the command that takes it back.

use std::{ffi::OsString, path::Path, sync::Arc};

use oops_common::{
    name::Name,
    record::{Row, trigger},
    term,
};

/// A row, one of its files, or one of that file's hunks.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub row: Arc<Row>,
    pub path: Option<Name>,
    /// The hunk's ID.
    pub hunk: Option<String>,
}

impl Target {
    pub fn whole(row: Arc<Row>) -> Target {
        Target { row, path: None, hunk: None }
    }

    /// Why it cannot be taken back. A row for what the user changed beside a call has the call's ID, so a revert of
    /// that ID would take back the call.
    pub fn obstacle(&self) -> Option<&'static str> {
        let of_a_call = [trigger::PROMPT, trigger::PRE_BASH, trigger::PRE_EDIT, trigger::PRE_TOOL];
        if self.row.what == "you" && of_a_call.contains(&&*self.row.snapshot.trigger) {
            return Some("No agent made these changes. To go back to before them: oops to ID -- PATH");
        }
        None
    }

    /// Whether one revert can take both back: it takes whole rows of a project, or parts of one row.
    pub fn goes_with(&self, other: &Target) -> bool {
        match (&self.path, &other.path) {
            (None, None) => {
                let ours = &self.row.snapshot;
                let theirs = &other.row.snapshot;
                ours.root() == theirs.root() && ours.paths() == theirs.paths()
            }
            (Some(_), Some(_)) => self.row == other.row,
            _ => false,
        }
    }

    /// Whether one is a file, and the other a hunk of it.
    pub fn overlaps(&self, other: &Target) -> bool {
        self.row == other.row && self.path == other.path && self.hunk.is_some() != other.hunk.is_some()
    }
}

/// Targets that go with each other, as one record for each row.
pub fn records(targets: &[Target]) -> Vec<Row> {
    let mut records: Vec<Row> = Vec::new();
    for target in targets {
        if records.iter().any(|record| record.snapshot.id == target.row.snapshot.id) {
            continue;
        }
        let mut record = Row::clone(&target.row);
        record.picked = true;
        let mut paths: Vec<Name> = targets.iter().filter_map(|target| target.path.clone()).collect();
        paths.sort();
        paths.dedup();
        if !paths.is_empty() {
            record.snapshot.set_paths(&paths);
        }
        record.hunks = targets.iter().filter_map(|target| target.hunk.clone()).collect();
        records.push(record);
    }
    records
}

/// What follows `oops revert`, typed in `cwd`, to take the targets back.
pub fn revert_words(targets: &[Target], cwd: &Path) -> Vec<OsString> {
    let records = records(targets);
    let Some(first) = records.first() else { return Vec::new() };
    let mut words: Vec<OsString> = records.iter().map(|record| (&record.snapshot.id).into()).collect();
    let root = first.snapshot.root().to_path();
    let mut dir = cwd;
    if !cwd.starts_with(&root) {
        words.extend(["-C".into(), root.clone().into()]);
        dir = &root;
    }
    for hunk in &first.hunks {
        words.extend(["--hunk".into(), hunk.into()]);
    }
    if !first.snapshot.paths.is_empty() {
        words.push("--".into());
    }
    for path in first.snapshot.paths() {
        let path = root.join(path.to_path());
        let typed = path.strip_prefix(dir).unwrap_or(&path);
        // A word such as `:!x` would leave a path out.
        let needs_dot = typed.as_os_str().is_empty() || typed.as_os_str().as_encoded_bytes().starts_with(b":");
        words.push(if needs_dot { Path::new(".").join(typed).into() } else { typed.into() });
    }
    words
}

/// The whole command, as it would be typed.
pub fn command_line(targets: &[Target], cwd: &Path) -> String {
    let words = revert_words(targets, cwd);
    let words: Vec<String> = words.iter().map(|word| term::quote(word.as_encoded_bytes())).collect();
    format!("oops revert {}", words.join(" "))
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    fn target(id: &str, path: Option<&str>, hunk: Option<&str>) -> Target {
        let mut row = Row::default();
        row.snapshot.id = id.into();
        row.snapshot.root = "/p".into();
        Target { row: Arc::new(row), path: path.map(|path| Name(path.into())), hunk: hunk.map(String::from) }
    }

    #[test]
    fn the_command_names_paths_as_they_are_seen_from_the_working_directory() {
        let targets = [target("a1", Some("src/a b"), Some("h1")), target("a1", Some(":!x"), None)];
        let line = |cwd: &str| command_line(&targets, Path::new(cwd));
        assert_eq!(line("/p"), "oops revert a1 --hunk h1 -- './:!x' 'src/a b'");
        assert_eq!(line("/p/src"), "oops revert a1 --hunk h1 -- '/p/:!x' 'a b'");
        assert_eq!(line("/q"), "oops revert a1 -C /p --hunk h1 -- './:!x' 'src/a b'");
    }

    #[test]
    fn a_revert_takes_whole_rows_or_parts_of_one() {
        let file = target("a1", Some("f"), None);
        assert!(target("a1", None, None).goes_with(&target("b2", None, None)));
        assert!(file.goes_with(&target("a1", Some("g"), Some("h1"))));
        assert!(!file.goes_with(&target("b2", Some("f"), None)));
        assert!(!file.goes_with(&target("b2", None, None)));
    }
}
