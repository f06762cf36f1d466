//! From the paths in a request to the keys that are saved or held for them.

use std::path::Path;

use oops_common::{home, name::Name};
use oops_store::{Store, database, key, objects::LARGE, sys};

/// The keys of absolute paths. A write to a symlink lands in its target, so that is named too,
/// and so are a database's logs.
pub fn named(paths: &[Name], root: &Path) -> Vec<Name> {
    let mut keys = Vec::new();
    for path in paths.iter().map(|path| home::resolve_parent(&root.join(path.to_path()))) {
        let target = match path.read_link() {
            Ok(target) if !path.is_dir() => Some(home::resolve(&path.with_file_name(target))),
            _ => None,
        };
        for path in [path].into_iter().chain(target) {
            let key = key::of(&path, root);
            keys.extend(database::logs(&key).into_iter().filter(|file| key::to_path(file, root).is_file()));
            keys.push(key);
        }
    }
    // Reading what the kernel shows there can block, or have effects.
    let is_virtual = |key: &Name| ["/dev", "/proc", "/sys"].iter().any(|dir| key::within(key, dir.as_bytes()));
    keys.retain(|key| !is_virtual(key) || key::within(key, b"/dev/shm"));
    keys.sort();
    keys.dedup();
    keys
}

/// The keys to hold copies of for some paths. They are those of [`named`], without the store's own files, and without
/// large programs such as `/usr/bin/python3`, which commands mention all the time.
pub fn to_hold(paths: &[Name], store: &Store) -> Vec<Name> {
    let root = store.root.as_path();
    let store_key = key::of(&store.home, root);
    let is_program = |key: &Name| {
        let stat = sys::stat_path(&key::to_path(key, root));
        stat.is_ok_and(|stat| stat.stamp.mode & 0o100 != 0 && stat.stamp.size >= LARGE && is_in_bin(key))
    };
    let mut keys = named(paths, root);
    keys.retain(|key| !key::within(key, &store_key) && !is_program(key));
    keys
}

fn is_in_bin(key: &[u8]) -> bool {
    key::split(key).is_some_and(|(dir, _)| matches!(key::base(dir), b"bin" | b"sbin"))
}
