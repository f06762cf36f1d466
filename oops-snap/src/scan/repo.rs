//! What a scan needs of a repository: the ignore rules outside its tree, and its index.

use std::{path::Path, sync::OnceLock};

use gix::index;
use oops_common::name::Name;
use oops_store::{
    git::{self, Repository},
    rules::Excludes,
    settings::Config,
    sys::{self, Stamp},
};

use super::{clock::Clock, fingerprint::fingerprint};

/// The rules of a working tree that no `.gitignore` holds.
pub fn excludes(key: &Name, work_tree: &Path, repository: Option<&Repository>, config: &Config) -> Excludes {
    let files = [config.excludes_file(work_tree), repository.map(|found| found.common.join("info/exclude"))];
    let mut patterns = Vec::new();
    for text in files.iter().flatten().filter_map(|path| sys::read_small(path)) {
        // Git passes over UTF-8's byte-order mark and decodes nothing. `jsonl::decode` would read UTF-16 too, and
        // oops would then ignore files that git does not.
        let lines = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text).split(|byte| *byte == b'\n');
        for line in lines.filter(|line| !line.is_empty() && !line.starts_with(b"#")) {
            patterns.extend([line, b"\n"].concat());
        }
    }
    Excludes { dir: key.clone(), patterns: Name(patterns), ignore_case: config.is_true("core.ignoreCase") }
}

/// A repository's index, which is read only if some answer depends on it.
#[derive(Debug)]
pub struct Index {
    /// The key of the working tree.
    pub dir: Name,
    /// Changes when the index does.
    pub fingerprint: u64,
    repository: Repository,
    hash: gix::hash::Kind,
    file: OnceLock<Option<index::File>>,
}

impl Index {
    pub fn new(dir: Name, repository: Repository, config: &Config, clock: &Clock) -> Index {
        let fingerprint = match sys::stat_path(&repository.own.join("index")) {
            Ok(stat) if clock.trusts(&stat) => fingerprint(stat.stamp),
            // An index this new can change again and keep its stamp, so the next scan must not take it for the same.
            Ok(_) => fingerprint(oops_store::random_hex()),
            Err(_) => 1,
        };
        Index { dir, fingerprint, repository, hash: git::hash_kind(config), file: OnceLock::new() }
    }

    /// The index, and the path that a key has in its working tree.
    fn locate<'a>(&self, key: &'a [u8]) -> Option<(&index::File, &'a [u8])> {
        let file = self.file.get_or_init(|| read(&self.repository, self.hash)).as_ref()?;
        Some((file, key.get(self.dir.len() + usize::from(!self.dir.is_empty())..)?))
    }

    /// Whether it has a path, or anything below it.
    pub fn tracks(&self, key: &[u8]) -> bool {
        self.locate(key).is_some_and(|(file, path)| {
            let below = [path, b"/"].concat();
            first_from(file, path).is_some_and(|entry| entry.path(file) == path)
                || first_from(file, &below).is_some_and(|entry| entry.path(file).starts_with(&below))
        })
    }

    /// Whether git seems to have this very file. That only decides what is saved first.
    pub fn is_clean(&self, key: &[u8], stamp: &Stamp) -> bool {
        let same = |stat: &index::entry::Stat| {
            stat.size == stamp.size as u32 && stat.mtime.secs == (stamp.mtime / 1_000_000_000) as u32
        };
        self.locate(key)
            .is_some_and(|(file, path)| first_from(file, path).is_some_and(|e| e.path(file) == path && same(&e.stat)))
    }
}

/// Reads a repository's index, if it has a sound one.
pub fn read(repository: &Repository, hash: gix::hash::Kind) -> Option<index::File> {
    let path = repository.own.join("index");
    if !path.is_file() {
        return None;
    }
    let options = index::decode::Options { thread_limit: Some(1), ..Default::default() };
    index::File::at(path, hash, true, options).ok()
}

/// The first entry whose path does not sort before `path`.
fn first_from<'a>(file: &'a index::File, path: &[u8]) -> Option<&'a index::Entry> {
    file.entries().get(file.entries().partition_point(|entry| entry.path(file) < path))
}
