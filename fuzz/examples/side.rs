//! A directory's trees and notes, and a project's refs in both of git's formats.

#![no_main]

use std::{fs, sync::LazyLock};

use oops_common::name::Name;
use oops_store::{
    Folder, Id,
    git::{Files, Refs},
    key,
    objects::{Batch, Kind, Objects, Recent},
    tree::{self, Entry},
};
use tempfile::TempDir;

/// Objects are synced as they are written, so memory is the place for them.
static SCRATCH: LazyLock<TempDir> =
    LazyLock::new(|| tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap());

/// A git directory in which every file has the same content.
struct Same<'a>(&'a [u8], bool);

impl Files for Same<'_> {
    fn read(&self, path: &[u8]) -> Option<Vec<u8>> {
        if path == b"reftable/tables.list" { self.1.then(|| b"table\n".to_vec()) } else { Some(self.0.to_vec()) }
    }

    fn list(&self, _: &[u8]) -> Vec<Name> {
        Vec::new()
    }
}

fn directory(kind: u8, bytes: &[u8]) {
    let objects = Objects::at(SCRATCH.path().join("objects"), SCRATCH.path().into());
    let batch = Batch::new(&objects);
    let entry = |name: &[u8], mode, id| Entry { name: name.into(), mode, id };
    let put = |entries| batch.put(Kind::Tree, &tree::encode(entries)).unwrap();
    let (some, notes) = (Id([1; 20]), batch.put(Kind::Blob, if kind & 1 == 0 { bytes } else { b"" }).unwrap());
    let source = match kind & 3 {
        1 => batch.put(Kind::Tree, bytes).unwrap(),
        3 => put(bytes.split(|byte| *byte == 0).map(|name| entry(name, tree::FILE, some)).collect()),
        _ => put(vec![entry(b"a", tree::FILE, some), entry(b"d", tree::TREE, some)]),
    };
    let side =
        put(vec![entry(b"notes", tree::FILE, notes), entry(b"+b", tree::FILE, some), entry(b"=c", tree::LINK, some)]);
    batch.finish().unwrap();
    if let Ok(listing) = tree::read(&Recent::new(&objects), Folder { source, side, partial: false }) {
        assert!(listing.iter().all(|(name, _)| key::is_plain(name)));
        assert!(listing.is_sorted_by(|a, b| a.0 < b.0));
    }
    fs::remove_dir_all(SCRATCH.path().join("objects")).unwrap();
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let [kind, bytes @ ..] = bytes else { return };
    if kind & 4 == 0 {
        return directory(*kind, bytes);
    }
    let refs = Refs { own: Same(bytes, kind & 1 == 0), common: Same(bytes, kind & 1 == 0) };
    let _ = (refs.all(), refs.head_commit(), refs.stash());
});
