//! Windows. Each item does what its twin in `unix.rs` says, by path: a directory that is swapped
//! for a link between two calls is not noticed.

#![allow(missing_docs, reason = "see the twins")]

use std::{
    fs::{self, File, Metadata},
    io,
    os::windows::fs::{FileExt, FileTypeExt, MetadataExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

use oops_common::name::{self, Name};
use windows_sys::Win32::{
    Foundation::ERROR_SHARING_VIOLATION,
    Storage::FileSystem::{FILE_FLAG_BACKUP_SEMANTICS, FILE_FLAG_OPEN_REPARSE_POINT},
};

pub use super::win32::space;
use super::{Kind, Stamp, Stat, win32};
use crate::volume;

fn nanos(ticks: u64) -> i64 {
    const TICKS_BEFORE_1970: i64 = 116_444_736_000_000_000;
    (ticks as i64).saturating_sub(TICKS_BEFORE_1970).saturating_mul(100)
}

/// What std knows of a file. The time when it was made stands in for the time of its last change.
fn convert(meta: &Metadata) -> Stat {
    let (kind, mode) = match meta.file_type() {
        kind if kind.is_symlink() => (Kind::Link, 0o777),
        kind if kind.is_dir() => (Kind::Dir, 0o755),
        _ => (Kind::File, if meta.permissions().readonly() { 0o444 } else { 0o644 }),
    };
    let mtime = nanos(meta.last_write_time());
    let ctime = nanos(meta.creation_time());
    Stat { stamp: Stamp { kind, mode, size: meta.len(), inode: 0, mtime, ctime }, ..Stat::default() }
}

/// All that Windows knows of an open file, and how many names it has.
fn describe(file: &File) -> io::Result<(Stat, u64)> {
    let mut stat = convert(&file.metadata()?);
    // Some network drives do not answer.
    let Ok(details) = win32::details(file) else { return Ok((stat, 1)) };
    stat.device = details.volume.into();
    stat.stamp.inode = details.index;
    if details.changed != 0 {
        stat.stamp.ctime = nanos(details.changed);
    }
    Ok((stat, details.links.into()))
}

/// Opens anything with no right to its content, which neither disturbs its other users nor downloads it.
fn open_to_describe(path: &Path, flags: u32) -> io::Result<File> {
    File::options().access_mode(0).custom_flags(FILE_FLAG_BACKUP_SEMANTICS | flags).open(path)
}

/// Replaces or removes a file, which Windows refuses while it is read-only.
fn despite_read_only(path: &Path, change: impl Fn() -> io::Result<()>) -> io::Result<()> {
    let Err(error) = change() else { return Ok(()) };
    let read_only = match fs::symlink_metadata(path) {
        Ok(meta) if meta.is_file() && meta.permissions().readonly() => meta.permissions(),
        _ if is_held_open(path) => {
            return Err(io::Error::other("another program has it open; close that, and try again"));
        }
        _ => return Err(error),
    };
    let mut writable = read_only.clone();
    #[expect(clippy::permissions_set_readonly_false, reason = "on Windows this clears one attribute")]
    writable.set_readonly(false);
    fs::set_permissions(path, writable)?;
    let changed = change();
    if changed.is_err() {
        let _ = fs::set_permissions(path, read_only);
    }
    changed
}

fn is_held_open(path: &Path) -> bool {
    let alone = File::options().read(true).share_mode(0).custom_flags(FILE_FLAG_OPEN_REPARSE_POINT).open(path);
    alone.is_err_and(|error| error.raw_os_error() == Some(ERROR_SHARING_VIOLATION as i32))
}

/// A directory, by its verbatim path. The empty path stands above the volumes.
#[derive(Debug)]
pub struct Dir(PathBuf);

impl Dir {
    fn path(&self, name: &[u8]) -> io::Result<PathBuf> {
        if self.0.as_os_str().is_empty() {
            return Ok(volume::verbatim(&volume::path_of(&String::from_utf8_lossy(name))).into());
        }
        // It would name a drive or an alternate stream.
        if name.contains(&b':') {
            return Err(io::ErrorKind::InvalidFilename.into());
        }
        Ok(self.0.join(name::to_path(name)))
    }

    pub fn open(path: &Path) -> io::Result<Dir> {
        if path.as_os_str().is_empty() {
            return Ok(Dir(PathBuf::new()));
        }
        let path = PathBuf::from(volume::verbatim(&std::path::absolute(path)?.to_string_lossy()));
        if fs::metadata(&path)?.is_dir() { Ok(Dir(path)) } else { Err(io::ErrorKind::NotADirectory.into()) }
    }

    pub fn open_dir(&self, name: &[u8]) -> io::Result<Dir> {
        match self.stat(name)?.stamp.kind {
            Kind::Dir => self.path(name).map(Dir),
            _ => Err(io::ErrorKind::NotADirectory.into()),
        }
    }

    pub fn names(&self, most: usize) -> io::Result<Vec<Name>> {
        volume::refuse_placeholder(fs::metadata(&self.0)?.file_attributes())?;
        fs::read_dir(&self.0)?.take(most).map(|entry| Ok(entry?.file_name().as_os_str().into())).collect()
    }

    pub fn own_stat(&self) -> io::Result<Stat> {
        if self.0.as_os_str().is_empty() { Ok(Stat::default()) } else { stat_path(&self.0) }
    }

    pub fn stat(&self, name: &[u8]) -> io::Result<Stat> {
        Ok(self.stat_with_links(name)?.0)
    }

    pub fn stat_with_links(&self, name: &[u8]) -> io::Result<(Stat, u64)> {
        let path = self.path(name)?;
        match open_to_describe(&path, FILE_FLAG_OPEN_REPARSE_POINT) {
            Ok(file) => describe(&file),
            Err(error) if super::is_missing(&error) => Err(error),
            // Of a file that cannot be opened at all, std asks the directory.
            Err(_) => Ok((convert(&fs::symlink_metadata(path)?), 1)),
        }
    }

    pub fn open_file(&self, name: &[u8]) -> io::Result<File> {
        let path = self.path(name)?;
        let meta = fs::symlink_metadata(&path)?;
        if !meta.is_file() {
            return Err(io::Error::other("not a regular file"));
        }
        volume::refuse_placeholder(meta.file_attributes())?;
        File::open(path)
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

    /// A symlink takes a privilege that most users lack. A junction takes none, and leads to a directory by its whole path.
    pub fn create_link(&self, name: &[u8], target: &[u8]) -> io::Result<()> {
        let path = self.path(name)?;
        let target = name::to_path(target);
        let made = if self.0.join(&target).is_dir() {
            std::os::windows::fs::symlink_dir(&target, &path)
                .or_else(|error| if target.is_absolute() { junction::create(&target, &path) } else { Err(error) })
        } else {
            std::os::windows::fs::symlink_file(&target, &path)
        };
        match made {
            Ok(()) if path.is_symlink() => Ok(()),
            Err(error) if matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::AlreadyExists) => {
                Err(error)
            }
            _ => {
                // A junction starts as an empty directory.
                let _ = fs::remove_dir(&path);
                Err(io::Error::new(io::ErrorKind::Unsupported, "it takes Developer Mode, and a disk that has symlinks"))
            }
        }
    }

    pub fn remove_file(&self, name: &[u8]) -> io::Result<()> {
        let path = self.path(name)?;
        if fs::symlink_metadata(&path)?.file_type().is_symlink_dir() {
            return fs::remove_dir(path);
        }
        despite_read_only(&path, || fs::remove_file(&path))
    }

    pub fn remove_dir(&self, name: &[u8]) -> io::Result<()> {
        fs::remove_dir(self.path(name)?)
    }

    pub fn replace(&self, from: &[u8], to: &[u8]) -> io::Result<()> {
        let from = self.path(from)?;
        let to = self.path(to)?;
        despite_read_only(&to, || fs::rename(&from, &to))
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
    Ok(describe(file)?.0)
}

pub fn stat_path(path: &Path) -> io::Result<Stat> {
    stat_of(&open_to_describe(path, 0)?)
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

pub fn sync_in_order(file: &File) -> io::Result<()> {
    file.sync_all()
}

pub fn sync_fully(file: &File) -> io::Result<()> {
    file.sync_all()
}

pub fn sync_dir(_: &Path) -> io::Result<()> {
    Ok(())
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
