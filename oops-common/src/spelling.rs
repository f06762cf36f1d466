//! Names on file systems that ignore case or Unicode's normal forms, where `readme.md` opens `README.md`.
//!
//! Snapshots hold names as directories list them, so a name that somebody has typed is given that spelling first.

use std::{
    cell::RefCell,
    collections::HashMap,
    ffi::{OsStr, OsString},
    fs,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use unicode_normalization::UnicodeNormalization;

/// How long a directory's listing is used. One command can name thousands of its files.
const LISTING_LIFE: Duration = Duration::from_secs(1);

/// A directory's names, by their folded form.
struct Listing {
    read_at: Instant,
    names: HashMap<Vec<u8>, Vec<OsString>>,
}

thread_local! {
    static LISTINGS: RefCell<HashMap<PathBuf, Listing>> = RefCell::default();
}

/// What all the spellings of a name have in common.
pub fn fold(name: &[u8]) -> Vec<u8> {
    match str::from_utf8(name) {
        // By way of upper case, since some letters have two lower ones.
        Ok(text) => {
            text.nfd().flat_map(char::to_uppercase).flat_map(char::to_lowercase).nfc().collect::<String>().into()
        }
        Err(_) => name.to_ascii_lowercase(),
    }
}

/// A name with each accent joined to its letter, as a keyboard types it.
pub fn composed(name: &str) -> String {
    name.nfc().collect()
}

/// Some other spellings of a name. One such as `2024` has none.
fn respellings(name: &OsStr) -> Vec<String> {
    let Some(name) = name.to_str() else { return Vec::new() };
    let has_capitals = name.chars().any(char::is_uppercase);
    let recased = if has_capitals { name.to_lowercase() } else { name.to_uppercase() };
    let mut spellings = vec![recased];
    if !name.is_ascii() {
        spellings.extend([composed(name), name.nfd().collect()]);
    }
    spellings.retain(|spelling| spelling != name);
    spellings
}

/// Whether an entry can also be reached under another spelling. `None` if its name has no other to try.
fn answers_to_others(dir: &Path, name: &OsStr) -> Option<bool> {
    let others = respellings(name);
    if others.is_empty() {
        return None;
    }
    Some(others.iter().any(|other| dir.join(other).symlink_metadata().is_ok()))
}

/// An absolute path that exists, with each part spelled as its directory lists it. On most Linux disks this is one `lstat`.
pub fn on_disk(path: &Path) -> PathBuf {
    let (Some(dir), Some(name)) = (path.parent(), path.file_name()) else { return path.to_owned() };
    // To find another spelling, some file systems search the whole directory.
    let is_listed = LISTINGS.with_borrow(|listings| listings.contains_key(dir));
    let may_differ = if is_listed { Some(true) } else { answers_to_others(dir, name) };
    match may_differ {
        Some(false) => path.to_owned(),
        Some(true) => on_disk(dir).join(as_listed(dir, name)),
        None => on_disk(dir).join(name),
    }
}

/// Whether the directory that has a path, or would have it, takes two spellings of a name for one.
pub fn is_loose_at(path: &Path) -> bool {
    let Some(dir) = path.ancestors().skip(1).find(|dir| dir.is_dir()) else { return false };
    // Its entries tell best. The directory's own name may be on another file system.
    let entries = fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path());
    for sample in entries.chain(dir.ancestors().map(Path::to_owned)) {
        let (Some(dir), Some(name)) = (sample.parent(), sample.file_name()) else { break };
        let Some(other) = respellings(name).into_iter().next() else { continue };
        return dir.join(&other).symlink_metadata().is_ok() && as_listed(dir, other.as_ref()) != *other;
    }
    false
}

fn as_listed(dir: &Path, name: &OsStr) -> OsString {
    LISTINGS.with_borrow_mut(|listings| {
        listings.retain(|_, listing| listing.read_at.elapsed() < LISTING_LIFE);
        let listing = listings.entry(dir.to_owned()).or_insert_with(|| list(dir));
        match listing.names.get(&fold(name.as_encoded_bytes())).map(Vec::as_slice) {
            Some([only]) => only.clone(),
            // A directory that has two such names tells them apart.
            _ => name.to_owned(),
        }
    })
}

fn list(dir: &Path) -> Listing {
    let mut names: HashMap<_, Vec<_>> = HashMap::new();
    for entry in fs::read_dir(dir).into_iter().flatten().flatten() {
        let name = entry.file_name();
        names.entry(fold(name.as_encoded_bytes())).or_default().push(name);
    }
    Listing { read_at: Instant::now(), names }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_and_normal_form_are_folded_away() {
        for (one, other) in [("README.md", "readme.MD"), ("Caf\u{e9}", "cafe\u{301}"), ("ΟΔΟΣ", "οδος")] {
            assert_eq!(fold(one.as_bytes()), fold(other.as_bytes()), "{one}");
        }
        assert_ne!(fold(b"cafe"), fold("caf\u{e9}".as_bytes()));
        assert_eq!(fold(b"A\xe9"), b"a\xe9");
    }

    #[test]
    fn a_path_is_spelled_as_its_directories_list_it() {
        let scratch = tempfile::tempdir().unwrap();
        let top = crate::home::resolve(scratch.path());
        let file = top.join("Keys").join("2024").join("Server.pem");
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(&file, "").unwrap();
        let typed = top.join("keys").join("2024").join("server.PEM");
        let ignores_case = typed.exists();
        assert_eq!(is_loose_at(&file), ignores_case);
        if ignores_case {
            assert_eq!(on_disk(&typed), file);
        } else {
            let twin = file.with_file_name("server.pem");
            fs::write(&twin, "").unwrap();
            assert_eq!([on_disk(&file), on_disk(&twin)], [file, twin]);
        }
    }
}
