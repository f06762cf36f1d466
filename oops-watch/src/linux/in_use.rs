//! Files that can change with no event. A write through a mapping is announced only when the file is closed, so a
//! directory with an open file counts as changing all the time.
//!
//! Opens and closes are counted. That misses what was open before its directory was watched, and drifts, since the kernel
//! merges two equal events in a row. So now and then a census of `/proc` takes the place of the counts.

use std::{
    ffi::OsStr,
    fs,
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::{Path, PathBuf},
};

use foldhash::{HashMap, HashSet};
use oops_common::name::Name;
use oops_store::key;

/// Which directories may have a file that is mapped for writing.
#[derive(Debug, Default)]
pub struct InUse {
    /// For each directory, how often each of its files is open.
    counts: HashMap<Name, HashMap<Name, u32>>,
    /// The directories whose open files may not have been counted, and that no census has seen since.
    unknown: HashSet<Name>,
    /// The directories that the running census is to decide about.
    in_question: HashSet<Name>,
    /// The directories in which the last census found a file in use.
    found: HashSet<Name>,
}

impl InUse {
    pub fn dirs(&self) -> impl Iterator<Item = &Name> {
        self.counts.keys().chain(&self.unknown).chain(&self.in_question).chain(&self.found)
    }

    pub fn note_unknown(&mut self, dir: &Name) {
        self.unknown.insert(dir.clone());
    }

    pub fn note_open(&mut self, dir: &Name, name: &[u8]) {
        *self.counts.entry(dir.clone()).or_default().entry(name.into()).or_default() += 1;
    }

    pub fn note_close(&mut self, dir: &Name, name: &[u8]) {
        let Some(files) = self.counts.get_mut(dir) else { return };
        match files.get_mut(name) {
            Some(count) if *count > 1 => *count -= 1,
            _ => {
                files.remove(name);
            }
        }
        if files.is_empty() {
            self.counts.remove(dir);
        }
    }

    /// How many directories a census might clear.
    pub fn doubts(&self) -> usize {
        self.counts.len() + self.unknown.len() + self.found.len()
    }

    pub fn begin_census(&mut self) {
        self.in_question.extend(self.counts.drain().map(|(dir, _)| dir));
        self.in_question.extend(std::mem::take(&mut self.unknown));
    }

    /// Takes in what the census has found. Gives the directories that were in doubt until now.
    pub fn end_census(&mut self, found: Vec<Name>) -> Vec<Name> {
        let earlier = std::mem::replace(&mut self.found, found.into_iter().collect());
        std::mem::take(&mut self.in_question).into_iter().chain(earlier).collect()
    }
}

/// The keys of the directories in which a file is open for writing, or has a shared mapping. Only this user's processes
/// can be seen.
pub fn dirs_under(root: &Path) -> Vec<Name> {
    let entries = |dir: &Path| fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path());
    let is_process = |dir: &PathBuf| dir.file_name().is_some_and(|name| name.as_bytes().iter().all(u8::is_ascii_digit));
    let mut dirs = Vec::new();
    let mut note = |file: &Path| {
        if let Some(dir) = file.parent().filter(|dir| dir.starts_with(root)) {
            dirs.push(key::of(dir, root));
        }
    };
    for process in entries(Path::new("/proc")).filter(is_process) {
        // Descriptors come first: a file is mapped before it is closed.
        for descriptor in entries(&process.join("fd")) {
            // The link's own mode says how the file was opened: it is writable if that was for writing.
            if descriptor.symlink_metadata().is_ok_and(|link| link.mode() & 0o200 != 0) {
                note(&fs::read_link(descriptor).unwrap_or_default());
            }
        }
        let maps = fs::read(process.join("maps")).unwrap_or_default();
        for file in maps.split(|byte| *byte == b'\n').filter_map(shared_file) {
            note(file);
        }
    }
    dirs
}

/// The file in a line such as `7f00-7f01 rw-s 00000000 fe:00 1234    /app/db`.
fn shared_file(line: &[u8]) -> Option<&Path> {
    let mut fields = line.splitn(6, |byte| *byte == b' ');
    let is_shared = fields.nth(1)?.ends_with(b"s");
    let file = fields.nth(3)?.trim_ascii_start();
    is_shared.then(|| Path::new(OsStr::from_bytes(file)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_shared_mapping_can_write_to_its_file() {
        let line = |mode: &str| format!("7f00-7f01 {mode} 00000000 fe:00 1234      /my app/db");
        assert_eq!(shared_file(line("rw-s").as_bytes()), Some(Path::new("/my app/db")));
        assert_eq!(shared_file(line("rw-p").as_bytes()), None);
    }
}
