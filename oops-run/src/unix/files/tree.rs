//! A directory tree, reached without ever passing through a symlink.
//!
//! A path in a tree is relative bytes, and the empty path is the tree's top.

use std::{
    fs::File,
    io::{self, Read},
    os::{
        fd::{AsFd, BorrowedFd, OwnedFd},
        unix::ffi::OsStrExt,
    },
    path::{Path, PathBuf},
};

use oops_common::name::{self, Name};
use rustix::{
    fs::{self, AtFlags, FileType, Mode, OFlags},
    io::Errno,
};

use super::{Entry, sys};

/// A tree, whose top need not exist.
#[derive(Debug)]
pub struct Tree {
    top: PathBuf,
    /// The directory of the last path used. Work in path order mostly stays in it.
    last: Option<(Option<Vec<u8>>, OwnedFd)>,
}

impl Tree {
    pub fn new(top: &Path) -> Tree {
        Tree { top: top.to_owned(), last: None }
    }

    /// A path in full.
    pub fn absolute(&self, path: &[u8]) -> Name {
        if path.is_empty() { self.top.as_path().into() } else { self.top.join(name::to_path(path)).as_path().into() }
    }

    /// The directory that holds a path, and the path's name in it.
    pub fn at<'a>(&'a mut self, path: &'a [u8]) -> rustix::io::Result<(BorrowedFd<'a>, &'a [u8])> {
        let top = self.top.file_name().ok_or(Errno::INVAL)?.as_bytes();
        let parent = ancestors(path).next();
        let dir = match self.last.take().filter(|(last, _)| last.as_deref() == parent) {
            Some(last) => last,
            None => {
                let flags = sys::SEARCH | OFlags::DIRECTORY | OFlags::CLOEXEC;
                let mut dir = fs::open(self.top.parent().ok_or(Errno::INVAL)?, flags, Mode::empty())?;
                let steps = parent.into_iter().flat_map(|parent| [top].into_iter().chain(parent.split(|b| *b == b'/')));
                for step in steps.filter(|step| !step.is_empty()) {
                    dir = fs::openat(&dir, step, flags | OFlags::NOFOLLOW, Mode::empty())?;
                }
                (parent.map(Vec::from), dir)
            }
        };
        let name = path.rsplit(|byte| *byte == b'/').next().filter(|name| !name.is_empty()).unwrap_or(top);
        Ok((self.last.insert(dir).1.as_fd(), name))
    }

    /// What is at a path. Nothing is under a file or a symlink.
    pub fn stat(&mut self, path: &[u8]) -> io::Result<Option<Entry>> {
        match self.at(path).and_then(|(dir, name)| fs::statat(dir, name, AtFlags::SYMLINK_NOFOLLOW)) {
            Ok(stat) => Ok(Some(stat.into())),
            Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => Ok(None),
            Err(errno) => Err(errno.into()),
        }
    }

    /// Opens a file or a directory for reading. A FIFO in its place does not block.
    pub fn open(&mut self, path: &[u8]) -> io::Result<File> {
        let (dir, name) = self.at(path)?;
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        Ok(fs::openat(dir, name, flags, Mode::empty())?.into())
    }

    /// What a directory holds, by path.
    pub fn list(&mut self, path: &[u8]) -> io::Result<Vec<(Name, Entry)>> {
        let (mut dir, mut found) = (fs::Dir::new(self.open(path)?)?, Vec::new());
        while let Some(item) = dir.read().transpose()? {
            let name = item.file_name().to_bytes();
            if name == b"." || name == b".." {
                continue;
            }
            match fs::statat(dir.fd()?, name, AtFlags::SYMLINK_NOFOLLOW) {
                Ok(stat) => found.push((join(path, name), stat.into())),
                Err(Errno::NOENT) => {}
                Err(errno) => return Err(errno.into()),
            }
        }
        Ok(found)
    }

    /// A file's bytes or a symlink's target. Other kinds have none.
    pub fn read(&mut self, path: &[u8], kind: FileType) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if kind.is_symlink() {
            let (dir, name) = self.at(path)?;
            bytes = fs::readlinkat(dir, name, bytes)?.into_bytes();
        } else if kind.is_file() {
            self.open(path)?.read_to_end(&mut bytes)?;
        }
        Ok(bytes)
    }

    /// Sets the mode of anything but a symlink.
    pub fn chmod(&mut self, path: &[u8], mode: Mode) -> io::Result<()> {
        let (dir, name) = self.at(path)?;
        Ok(fs::chmodat(dir, name, mode, AtFlags::empty())?)
    }
}

/// The path of a name in a directory.
pub fn join(dir: &[u8], name: &[u8]) -> Name {
    if dir.is_empty() { name.into() } else { Name([dir, b"/", name].concat()) }
}

/// The directories above a path, the nearest first and the top last.
pub fn ancestors(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    let cuts = (0..path.len()).rev().filter(move |at| *at == 0 || path[*at] == b'/');
    cuts.map(move |at| &path[..at])
}

/// Whether a path is `dir` or lies under it.
pub fn is_within(path: &[u8], dir: &[u8]) -> bool {
    path.strip_prefix(dir).is_some_and(|rest| dir.is_empty() || rest.first().is_none_or(|byte| *byte == b'/'))
}

/// A path as people read it, with `.` for the top.
pub fn shown(path: &[u8]) -> Name {
    if path.is_empty() { ".".into() } else { path.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_nest_by_whole_names() {
        assert_eq!(ancestors(b"a/bc/d").collect::<Vec<_>>(), [&b"a/bc"[..], b"a", b""]);
        assert_eq!(ancestors(b"").count(), 0);
        assert!(is_within(b"a/b", b"a") && is_within(b"a", b"a") && is_within(b"a", b""));
        assert!(!is_within(b"ab", b"a"));
    }

    #[test]
    fn nothing_is_under_a_symlink() {
        let scratch = tempfile::tempdir().unwrap();
        std::fs::create_dir_all(scratch.path().join("real/inner")).unwrap();
        std::os::unix::fs::symlink("real", scratch.path().join("link")).unwrap();
        let mut tree = Tree::new(scratch.path());
        assert!(tree.stat(b"real/inner").unwrap().is_some());
        assert!(tree.stat(b"link/inner").unwrap().is_none());
    }
}
