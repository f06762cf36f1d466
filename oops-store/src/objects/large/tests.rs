//! Large objects in a scratch store, as oops and stock git read them back.

use std::{cell::Cell, fs, process::Command};

use super::*;
use crate::Store;

struct Scratch {
    _dir: tempfile::TempDir,
    store: Store,
}

impl Scratch {
    fn new() -> Scratch {
        let dir = tempfile::tempdir().unwrap();
        Scratch { store: Store::create(&dir.path().join("state"), &dir.path().join("app")).unwrap(), _dir: dir }
    }

    fn put(&self, bytes: &[u8]) -> Id {
        let objects = self.store.objects();
        let batch = Batch::new(&objects);
        let id = batch.put_next(Kind::Blob, b"file", bytes).unwrap();
        batch.finish().unwrap();
        id
    }

    fn put_all(&self, versions: &[Vec<u8>]) {
        for version in versions {
            self.put(version);
        }
    }

    fn series(&self) -> Vec<Series> {
        self.store.objects().packs().iter().filter_map(Series::of).collect()
    }

    fn size(&self) -> u64 {
        crate::usage::disk_use(&self.store.dir.join("objects"))
    }

    /// What git prints. Under Wine there is none.
    fn git(&self, args: &[&str]) -> Option<Vec<u8>> {
        let output = match Command::new("git").arg("--git-dir").arg(&self.store.dir).args(args).output() {
            Err(_) if cfg!(windows) => return None,
            output => output.unwrap(),
        };
        assert!(output.status.success(), "{}", output.stderr.escape_ascii());
        Some(output.stdout)
    }

    /// Both oops and git must read it.
    #[track_caller]
    fn assert_has(&self, bytes: &[u8]) {
        let id = hash(Kind::Blob, bytes).unwrap();
        assert_eq!(self.store.objects().size(id).unwrap(), bytes.len() as u64);
        assert!(self.store.objects().read(id).unwrap() == bytes);
        assert!(self.git(&["cat-file", "blob", &id.to_string()]).is_none_or(|read| read == bytes));
    }
}

/// Bytes that do not compress.
fn noise(seed: u64, size: usize) -> Vec<u8> {
    (0..size.div_ceil(16) as u64)
        .flat_map(|at| twox_hash::XxHash3_128::oneshot_with_seed(seed, &at.to_le_bytes()).to_le_bytes())
        .collect()
}

const MIB: usize = 1 << 20;

/// Each is made from the one before, in another way.
fn versions(size: usize) -> Vec<Vec<u8>> {
    let edits: [fn(&mut Vec<u8>); 7] = [
        |bytes| bytes.extend(b"one more line\n"),
        |bytes| drop(bytes.splice(..0, noise(1, 1000))),
        |bytes| (0..bytes.len()).step_by(400_000).for_each(|at| bytes[at] ^= 1),
        |bytes| bytes.rotate_left(700_000),
        |bytes| bytes.extend_from_within(100_000..300_000),
        |bytes| drop(bytes.splice(500_000..500_000, vec![0; 200_000])),
        |bytes| drop(bytes.drain(10_000..90_000)),
    ];
    let mut all = vec![noise(0, size)];
    for edit in edits {
        let mut next = all[all.len() - 1].clone();
        edit(&mut next);
        all.push(next);
    }
    all
}

#[test]
fn every_version_comes_back_and_costs_what_changed() {
    // The first starts out loose, and the second needs several windows.
    for size in [3 * MIB, 18 * MIB] {
        let scratch = Scratch::new();
        let versions = versions(size);
        scratch.put_all(&versions);
        versions.iter().for_each(|version| scratch.assert_has(version));
        assert_eq!(scratch.series().len(), 1);
        assert!(scratch.size() < (size + size / 5) as u64, "{} for {size}", scratch.size());
        scratch.git(&["fsck", "--strict", "--no-dangling"]);
    }
}

#[test]
fn a_version_that_shares_little_stands_alone() {
    let scratch = Scratch::new();
    let versions = [noise(1, 2 * MIB), noise(2, 2 * MIB)];
    scratch.put_all(&versions);
    versions.iter().for_each(|version| scratch.assert_has(version));
    assert!(scratch.series().is_empty());
}

#[test]
fn any_versions_can_be_kept_without_the_others() {
    let versions = versions(2 * MIB);
    for kept in [&[7][..], &[0, 1], &[2, 3, 6], &[0, 4, 5, 7]] {
        let scratch = Scratch::new();
        let ids: Vec<Id> = versions.iter().map(|version| scratch.put(version)).collect();
        let old = scratch.series().remove(0);
        old.copy_only(&scratch.store.objects(), |id| kept.iter().any(|at| ids[*at] == *id)).unwrap();
        crate::objects::remove_file(old.pack.path()).unwrap();
        assert_eq!(scratch.series()[0].versions.len(), kept.len());
        kept.iter().for_each(|at| scratch.assert_has(&versions[*at]));
        // On Windows the old pack's space is free only when nothing has it mapped.
        drop(old);
        assert!(scratch.size() < 3 * MIB as u64);
    }
}

fn flip(path: &std::path::Path, at: u64) {
    // Windows does not let a mapped file be emptied.
    let mut bytes = fs::read(path).unwrap();
    bytes[at as usize] ^= 4;
    std::io::Write::write_all(&mut fs::File::options().write(true).open(path).unwrap(), &bytes).unwrap();
}

#[test]
fn a_new_version_inherits_no_damage() {
    let versions = versions(2 * MIB);
    for earlier in [1, 2] {
        let scratch = Scratch::new();
        let ids: Vec<Id> = versions[..earlier].iter().map(|version| scratch.put(version)).collect();
        let home = scratch
            .series()
            .first()
            .map_or(scratch.store.objects().loose_path(ids[0]), |series| series.pack.path().into());
        flip(&home, MIB as u64);
        assert!(scratch.store.objects().read(ids[earlier - 1]).unwrap_err().message.contains("damaged"));
        scratch.put(&versions[earlier]);
        scratch.assert_has(&versions[earlier]);
    }
}

#[test]
fn a_damaged_sketch_costs_only_space() {
    let scratch = Scratch::new();
    let versions = versions(2 * MIB);
    scratch.put(&versions[0]);
    flip(&scratch.store.objects().stale_sketches(|_| false)[0], 100);
    scratch.put(&versions[1]);
    scratch.assert_has(&versions[1]);
}

#[test]
fn the_versions_before_a_damaged_one_are_salvaged_without_an_index() {
    let scratch = Scratch::new();
    let versions = versions(2 * MIB);
    scratch.put_all(&versions);
    let old = scratch.series().remove(0);
    let path = old.pack.path().to_owned();
    flip(&path, 12 + old.versions[..4].iter().map(Version::stored_size).sum::<u64>() + 20);
    drop(old);
    fs::remove_file(path.with_extension("idx")).unwrap();
    Series::salvage(&scratch.store.objects(), &path).unwrap();
    assert_eq!(scratch.series()[0].versions.len(), 4);
    versions[..4].iter().for_each(|version| scratch.assert_has(version));
}

/// Content that is another at its second reading.
struct Fickle<'a> {
    first: &'a [u8],
    later: &'a [u8],
    was_read: Cell<bool>,
}

impl Content for Fickle<'_> {
    fn size(&self) -> u64 {
        self.first.size()
    }

    fn open(&self) -> io::Result<Box<dyn Read + '_>> {
        let was_read = self.was_read.replace(true);
        Ok(Box::new(if was_read { self.later } else { self.first }))
    }
}

#[test]
fn content_that_changes_between_its_readings_leaves_nothing() {
    let versions = versions(2 * MIB);
    let mut torn = versions[1].clone();
    torn[MIB] ^= 1;
    for has_a_base in [false, true] {
        let scratch = Scratch::new();
        if has_a_base {
            scratch.put(&versions[0]);
        }
        let before = scratch.size();
        let objects = scratch.store.objects();
        let content = Fickle { first: &versions[1], later: &torn, was_read: Cell::new(false) };
        let measured = objects.measure(Kind::Blob, b"file", &content).unwrap();
        let outcome = Batch::new(&objects).put_measured(&measured).unwrap();
        assert_eq!(outcome.unwrap_err().kind(), io::ErrorKind::UnexpectedEof);
        assert_eq!((scratch.size(), fs::read_dir(scratch.store.temp_dir()).unwrap().count()), (before, 0));
    }
}

#[test]
fn a_reader_follows_a_version_into_a_longer_series() {
    let scratch = Scratch::new();
    let versions = versions(2 * MIB);
    let first = scratch.put(&versions[0]);
    let objects = scratch.store.objects();
    for version in &versions[1..3] {
        assert!(objects.find(first).is_some());
        scratch.put(version);
        assert!(objects.read(first).unwrap() == versions[0]);
    }
}
