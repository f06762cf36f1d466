//! Windows. Each item does what its twin in `unix.rs` says, by path: a directory that is swapped
//! for a link between two calls is not noticed, and a stamp has no inode number or change time.

#![allow(missing_docs, reason = "see the twins")]

use std::{
    fs::{self, File, Metadata},
    io,
    os::windows::fs::{FileExt, FileTypeExt, MetadataExt},
    path::{Path, PathBuf},
};

use oops_common::name::{self, Name};

use super::{Kind, Space, Stamp, Stat};

fn convert(meta: &Metadata) -> Stat {
    const TICKS_BEFORE_1970: i64 = 116_444_736_000_000_000;
    let nanos = |ticks: u64| (ticks as i64 - TICKS_BEFORE_1970).saturating_mul(100);
    let (kind, mode) = match meta.file_type() {
        kind if kind.is_symlink() => (Kind::Link, 0o777),
        kind if kind.is_dir() => (Kind::Dir, 0o755),
        _ => (Kind::File, if meta.permissions().readonly() { 0o444 } else { 0o644 }),
    };
    let (mtime, ctime) = (nanos(meta.last_write_time()), nanos(meta.creation_time()));
    Stat { stamp: Stamp { kind, mode, size: meta.len(), inode: 0, mtime, ctime }, ..Stat::default() }
}

/// A directory. The empty path stands above the drives.
#[derive(Debug)]
pub struct Dir(PathBuf);

impl Dir {
    fn path(&self, name: &[u8]) -> io::Result<PathBuf> {
        match self.0.as_os_str().is_empty() {
            true => Ok(name::to_path(&[name, b"\\"].concat())),
            // It would name a drive or an alternate stream.
            false if name.contains(&b':') => Err(io::ErrorKind::InvalidFilename.into()),
            false => Ok(self.0.join(name::to_path(name))),
        }
    }

    pub fn open(path: &Path) -> io::Result<Dir> {
        match path.as_os_str().is_empty() || fs::metadata(path)?.is_dir() {
            true => Ok(Dir(path.to_owned())),
            false => Err(io::ErrorKind::NotADirectory.into()),
        }
    }

    pub fn open_dir(&self, name: &[u8]) -> io::Result<Dir> {
        match self.stat(name)?.stamp.kind {
            Kind::Dir => self.path(name).map(Dir),
            _ => Err(io::ErrorKind::NotADirectory.into()),
        }
    }

    pub fn names(&self, most: usize) -> io::Result<Vec<Name>> {
        fs::read_dir(&self.0)?.take(most).map(|entry| Ok(entry?.file_name().as_os_str().into())).collect()
    }

    pub fn own_stat(&self) -> io::Result<Stat> {
        if self.0.as_os_str().is_empty() { Ok(Stat::default()) } else { stat_path(&self.0) }
    }

    pub fn stat(&self, name: &[u8]) -> io::Result<Stat> {
        Ok(convert(&fs::symlink_metadata(self.path(name)?)?))
    }

    pub fn stat_with_links(&self, name: &[u8]) -> io::Result<(Stat, u64)> {
        Ok((self.stat(name)?, 1))
    }

    pub fn open_file(&self, name: &[u8]) -> io::Result<File> {
        match self.stat(name)?.stamp.kind {
            Kind::File => File::open(self.path(name)?),
            _ => Err(io::Error::other("not a regular file")),
        }
    }

    pub fn read_link(&self, name: &[u8]) -> io::Result<Vec<u8>> {
        Ok(fs::read_link(self.path(name)?)?.into_os_string().into_encoded_bytes())
    }

    pub fn create_file(&self, name: &[u8]) -> io::Result<File> {
        File::create_new(self.path(name)?)
    }

    pub fn create_dir(&self, name: &[u8]) -> io::Result<()> {
        fs::create_dir(self.path(name)?)
    }

    pub fn create_link(&self, name: &[u8], target: &[u8]) -> io::Result<()> {
        let target = name::to_path(target);
        match self.0.join(&target).is_dir() {
            true => std::os::windows::fs::symlink_dir(target, self.path(name)?),
            false => std::os::windows::fs::symlink_file(target, self.path(name)?),
        }
    }

    pub fn remove_file(&self, name: &[u8]) -> io::Result<()> {
        let path = self.path(name)?;
        if fs::symlink_metadata(&path)?.file_type().is_symlink_dir() {
            fs::remove_dir(path)
        } else {
            fs::remove_file(path)
        }
    }

    pub fn remove_dir(&self, name: &[u8]) -> io::Result<()> {
        fs::remove_dir(self.path(name)?)
    }

    pub fn replace(&self, from: &[u8], to: &[u8]) -> io::Result<()> {
        fs::rename(self.path(from)?, self.path(to)?)
    }

    pub fn rename_new(&self, from: &[u8], to: &[u8]) -> io::Result<()> {
        self.move_new(from, self, to)
    }

    pub fn move_new(&self, from: &[u8], into: &Dir, to: &[u8]) -> io::Result<()> {
        match super::if_present(into.stat(to))? {
            Some(_) => Err(io::ErrorKind::AlreadyExists.into()),
            None => fs::rename(self.path(from)?, into.path(to)?),
        }
    }

    pub fn set_mode(&self, _: u16) -> io::Result<()> {
        Ok(())
    }

    pub fn is_writable(&self) -> bool {
        true
    }

    pub fn give(&self, _: &[u8], _: (u32, u32)) {}

    pub fn stamps_listings(&self) -> bool {
        false
    }
}

pub fn stat_of(file: &File) -> io::Result<Stat> {
    Ok(convert(&file.metadata()?))
}

pub fn stat_path(path: &Path) -> io::Result<Stat> {
    Ok(convert(&fs::metadata(path)?))
}

pub fn set_mode(file: &File, bits: u16) -> io::Result<()> {
    let mut permissions = file.metadata()?.permissions();
    permissions.set_readonly(bits & 0o200 == 0);
    file.set_permissions(permissions)
}

pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    let whole = file.seek_read(buffer, offset)? == buffer.len();
    if whole { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}

pub fn start_sync(_: &File) {}

pub fn sync(file: &File) -> io::Result<()> {
    file.sync_all()
}

pub fn sync_dir(_: &Path) -> io::Result<()> {
    Ok(())
}

pub fn space(_: &Path) -> Option<Space> {
    None
}

pub fn disk_size(meta: &Metadata) -> u64 {
    meta.len()
}

pub fn is_mine(_: &Stat) -> bool {
    true
}

/// This cannot be told here, so a process counts as running.
pub fn is_running(_: u32) -> bool {
    true
}

/// Windows itself refuses to replace a database that is open.
pub fn is_locked(_: &File) -> bool {
    false
}

pub fn terminal() -> io::Result<(File, File)> {
    Ok((File::open("CONIN$")?, File::options().write(true).open("CONOUT$")?))
}

/// SQLite's locks are not taken here, so a database is copied only while it stands still.
pub(crate) fn lock_range(_: &File, _: std::ops::Range<u64>) -> io::Result<bool> {
    Err(io::ErrorKind::Unsupported.into())
}

pub(crate) fn unlock_range(_: &File, _: std::ops::Range<u64>) -> io::Result<()> {
    Ok(())
}

pub(crate) fn is_range_write_locked(_: &File, _: std::ops::Range<u64>) -> bool {
    false
}

pub(crate) fn is_open_elsewhere(_: &File) -> Option<bool> {
    None
}

pub(crate) fn programs_using_deleted(_: &[std::path::PathBuf]) -> Vec<super::Program> {
    Vec::new()
}

pub(crate) fn programs_using(_: &File, _: &Path) -> Vec<super::Program> {
    Vec::new()
}

pub fn link_count(_: &Metadata) -> u64 {
    1
}
