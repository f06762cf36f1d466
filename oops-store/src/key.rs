//! Paths as snapshots name them. A *key* is relative to the project root, or starts with `/` for a
//! path outside it. Its parts are joined by `/` on every platform, and the root's own key is empty.

use std::path::{Component, Path, PathBuf};

use foldhash::HashSet;
use oops_common::name::{self, Name};

use crate::volume;

/// The key of the top of the file system.
pub const OUTSIDE: &[u8] = b"/";

/// Whether a key is outside the project.
pub fn is_outside(key: &[u8]) -> bool {
    key.starts_with(OUTSIDE)
}

/// The key where a path to `key` starts: the root's, or [`OUTSIDE`].
pub fn top(key: &[u8]) -> &'static [u8] {
    if is_outside(key) { OUTSIDE } else { b"" }
}

/// The key of an entry in a directory.
pub fn join(dir: &[u8], name: &[u8]) -> Name {
    let separator: &[u8] = if dir == top(dir) { b"" } else { b"/" };
    Name([dir, separator, name].concat())
}

/// A key's directory and its last part, unless it is a top.
pub fn split(key: &[u8]) -> Option<(&[u8], &[u8])> {
    let start = key.iter().rposition(|byte| *byte == b'/').map_or(0, |slash| slash + 1);
    let dir = if start > 1 { &key[..start - 1] } else { top(key) };
    (start < key.len()).then(|| (dir, &key[start..]))
}

/// A key's last part.
pub fn base(key: &[u8]) -> &[u8] {
    split(key).map_or(b"", |(_, name)| name)
}

/// The directories above a key, nearest first, down to its top.
pub fn ancestors(key: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::successors(split(key), |(dir, _)| split(dir)).map(|(dir, _)| dir)
}

/// A key's parts.
pub fn parts(key: &[u8]) -> impl Iterator<Item = &[u8]> {
    key.split(|byte| *byte == b'/').filter(|part| !part.is_empty())
}

/// Whether `key` is `dir` or lies under it.
pub fn within(key: &[u8], dir: &[u8]) -> bool {
    match key.strip_prefix(dir) {
        Some(_) if dir == top(dir) => top(key) == dir,
        Some(rest) => rest.first().is_none_or(|byte| *byte == b'/'),
        None => false,
    }
}

/// Whether `key` is within any of `dirs`.
pub fn within_any(key: &[u8], dirs: &[Name]) -> bool {
    dirs.iter().any(|dir| within(key, dir))
}

/// Some keys. What [`within_any`] answers in the time of them all, this answers in the time of one.
#[derive(Clone, Debug, Default)]
pub struct Set {
    keys: HashSet<Name>,
    /// The directories above them.
    above: HashSet<Name>,
}

impl Set {
    /// Whether it has no key.
    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    /// Whether it has this very key.
    pub fn contains(&self, key: &[u8]) -> bool {
        self.keys.contains(key)
    }

    /// Whether a key is one of them, or lies under one.
    pub fn covers(&self, key: &[u8]) -> bool {
        self.contains(key) || ancestors(key).any(|dir| self.contains(dir))
    }

    /// Whether one of them lies under a directory.
    pub fn has_below(&self, dir: &[u8]) -> bool {
        self.above.contains(dir)
    }

    /// Whether a key is one of them, or lies under or above one.
    pub fn meets(&self, key: &[u8]) -> bool {
        self.covers(key) || self.has_below(key)
    }
}

impl<'a> FromIterator<&'a Name> for Set {
    fn from_iter<I: IntoIterator<Item = &'a Name>>(keys: I) -> Set {
        let mut set = Set::default();
        for key in keys {
            set.keys.insert(key.clone());
            for dir in ancestors(key) {
                if !set.above.insert(dir.into()) {
                    break;
                }
            }
        }
        set
    }
}

/// Whether a name can stand in a directory, and lead nowhere else.
pub fn is_plain(name: &[u8]) -> bool {
    let forbidden: &[u8] = if cfg!(windows) { b"/\0\\" } else { b"/\0" };
    !matches!(name, b"" | b"." | b"..") && !name.iter().any(|byte| forbidden.contains(byte))
}

/// The key of an absolute, resolved path.
pub fn of(path: &Path, root: &Path) -> Name {
    path.strip_prefix(root).map_or_else(|_| outside(path), |rest| below(b"", rest))
}

/// The key that an absolute, resolved path has as seen from outside any project.
pub fn outside(path: &Path) -> Name {
    below(OUTSIDE, path)
}

fn below(top: &[u8], rest: &Path) -> Name {
    let mut key = Name::from(top);
    for part in rest.components() {
        match part {
            Component::Normal(name) => key = join(&key, name.as_encoded_bytes()),
            Component::Prefix(prefix) => {
                key = join(&key, volume::part_of(&prefix.as_os_str().to_string_lossy()).as_bytes())
            }
            _ => {}
        }
    }
    key
}

/// The absolute path of a key.
pub fn to_path(key: &[u8], root: &Path) -> PathBuf {
    match key {
        [] => root.to_owned(),
        [b'/', rest @ ..] if cfg!(windows) => volume::path_of(&String::from_utf8_lossy(rest)).into(),
        _ if cfg!(windows) => root.join(String::from_utf8_lossy(key).replace('/', r"\")),
        _ => root.join(name::to_path(key)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_split_down_to_their_top() {
        assert!(ancestors(b"a/b/c").eq([&b"a/b"[..], b"a", b""]));
        assert!(ancestors(b"/a/b").eq([&b"/a"[..], b"/"]));
        assert_eq!((join(b"", b"a"), join(b"/", b"a"), join(b"a", b"b")), ("a".into(), "/a".into(), "a/b".into()));
    }

    #[test]
    fn within_stops_at_whole_parts_and_at_the_project() {
        assert!(within(b"a/b", b"a") && within(b"a", b"a") && within(b"a", b"") && within(b"/a", b"/"));
        assert!(!within(b"ab", b"a") && !within(b"/a", b"") && !within(b"a", b"/"));
    }
}
