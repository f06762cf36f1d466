//! A directory tree, reached without ever passing through a symlink.
//!
//! A path in a tree is relative bytes, as the key of a path in a project is, and the empty path is the tree's top.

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
use oops_store::key;
use rustix::{
    fs::{self, AtFlags, FileType, Mode, OFlags},
    io::Errno,
};

use super::{info::FileInfo, sys};

/// The name of a file while a replay writes it. There is one at a time, and no comparison sees it.
pub const TEMPORARY: &[u8] = b".oops-tmp-sandbox";

/// A tree, whose top need not exist.
#[derive(Debug)]
pub struct Tree {
    top: PathBuf,
    /// The directory of the last path used. Work in path order mostly stays in it.
    last: Option<OpenDir>,
}

#[derive(Debug)]
struct OpenDir {
    /// `None` for the directory that holds the top.
    path: Option<Vec<u8>>,
    descriptor: OwnedFd,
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
        let parent = key::ancestors(path).next();
        let dir = match self.last.take().filter(|last| last.path.as_deref() == parent) {
            Some(last) => last,
            None => self.open_dir(top, parent)?,
        };
        let name = if path.is_empty() { top } else { key::base(path) };
        Ok((self.last.insert(dir).descriptor.as_fd(), name))
    }

    /// Opens a directory name by name, beginning with that of the top.
    fn open_dir(&self, top_name: &[u8], path: Option<&[u8]>) -> rustix::io::Result<OpenDir> {
        let flags = sys::SEARCH | OFlags::DIRECTORY | OFlags::CLOEXEC;
        let mut descriptor = fs::open(self.top.parent().ok_or(Errno::INVAL)?, flags, Mode::empty())?;
        if let Some(path) = path {
            for name in std::iter::once(top_name).chain(key::parts(path)) {
                descriptor = fs::openat(&descriptor, name, flags | OFlags::NOFOLLOW, Mode::empty())?;
            }
        }
        Ok(OpenDir { path: path.map(Vec::from), descriptor })
    }

    /// What is at a path. Nothing is under a file or a symlink.
    pub fn stat(&mut self, path: &[u8]) -> io::Result<Option<FileInfo>> {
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
    pub fn list(&mut self, path: &[u8]) -> io::Result<Vec<(Name, FileInfo)>> {
        let mut dir = fs::Dir::new(self.open(path)?)?;
        let mut found = Vec::new();
        while let Some(item) = dir.read().transpose()? {
            let name = item.file_name().to_bytes();
            if name == b"." || name == b".." {
                continue;
            }
            match fs::statat(dir.fd()?, name, AtFlags::SYMLINK_NOFOLLOW) {
                Ok(stat) => found.push((key::join(path, name), stat.into())),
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

    /// Removes a file, or with `AtFlags::REMOVEDIR` an empty directory.
    pub fn unlink(&mut self, path: &[u8], flags: AtFlags) -> io::Result<()> {
        let (dir, name) = self.at(path)?;
        Ok(fs::unlinkat(dir, name, flags)?)
    }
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
        assert_eq!(key::ancestors(b"a/bc/d").collect::<Vec<_>>(), [&b"a/bc"[..], b"a", b""]);
        assert_eq!(key::ancestors(b"").count(), 0);
        assert!(key::within(b"a/b", b"a") && key::within(b"a", b"a") && key::within(b"a", b""));
        assert!(!key::within(b"ab", b"a"));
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
