//! Who has a database open. An idle connection holds no lock, so only the list of open files shows it.

use std::{io::Read, path::Path};

use super::names;
use crate::{
    key,
    sys::{self, Dir, Kind},
};

/// Both SQLite and DuckDB write whole pages, and none is shorter than this.
const LEAST_PAGE: u64 = 512;

/// Describes a running program that still has a deleted database open, or a deleted log of it. Only Linux tells.
pub fn stale_user_of(root: &Path, path: &[u8]) -> Option<String> {
    let members = [path.into()].into_iter().chain(names::logs(path));
    let paths: Vec<_> = members.map(|member| key::to_path(&member, root)).collect();
    sys::programs_using_deleted(&paths).first().map(describe)
}

fn describe(program: &sys::Program) -> String {
    format!("{} (process {})", program.name, program.pid)
}

/// Describes a running program that has the file at a key open, if that is a database: `sqlite3 (process 41)`.
pub fn user_of(root: &Path, path: &[u8]) -> Option<String> {
    let (dir, name) = key::split(path)?;
    let dir = Dir::at_key(root, dir).ok()?;
    let stamp = dir.stat(name).ok()?.stamp;
    if stamp.kind != Kind::File || stamp.size % LEAST_PAGE != 0 {
        return None;
    }
    let file = dir.open_file(name).ok()?;
    let mut start = Vec::new();
    (&file).take(names::HEADER as u64).read_to_end(&mut start).ok()?;
    let has_index = || dir.stat(&names::with_ending(name, names::SHM)).is_ok();
    if !names::has_header(&start) && !names::is_named_as_one(name) && !has_index() {
        return None;
    }

    let is_open_elsewhere = sys::is_open_elsewhere(&file);
    if is_open_elsewhere == Some(false) {
        return None;
    }
    let programs = sys::programs_using(&file, &key::to_path(path, root));
    if let Some(program) = programs.iter().find(|program| !program.name.starts_with("oops")) {
        return Some(describe(program));
    }
    // Another user's programs, and those in a container, cannot be looked into.
    let is_hidden = programs.is_empty() && (is_open_elsewhere == Some(true) || sys::is_locked(&file));
    is_hidden.then(|| "a running program".into())
}
