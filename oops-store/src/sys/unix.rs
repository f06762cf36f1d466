//! Linux and macOS.

#![allow(
    clippy::unnecessary_cast,
    clippy::useless_conversion,
    reason = "the widths of these fields differ by platform"
)]

use std::{
    fs::File,
    io,
    os::{
        fd::{AsFd, BorrowedFd, OwnedFd},
        unix::fs::{FileExt, MetadataExt},
    },
    path::Path,
};

use oops_common::name::Name;
use rustix::{
    fs::{self, AtFlags, FileType, Mode, OFlags},
    io::Errno,
    process,
};

use super::{Kind, Space, Stamp, Stat};

const DIRECTORY: OFlags = OFlags::DIRECTORY.union(OFlags::CLOEXEC);

fn convert(stat: fs::Stat) -> Stat {
    let nanos = |seconds: i64, nanos: i64| seconds.saturating_mul(1_000_000_000).saturating_add(nanos);
    let stamp = Stamp {
        kind: match FileType::from_raw_mode(stat.st_mode) {
            FileType::RegularFile => Kind::File,
            FileType::Directory => Kind::Dir,
            FileType::Symlink => Kind::Link,
            _ => Kind::Special,
        },
        mode: stat.st_mode as u16 & 0o7777,
        size: stat.st_size as u64,
        inode: stat.st_ino as u64,
        mtime: nanos(stat.st_mtime as i64, stat.st_mtime_nsec as i64),
        ctime: nanos(stat.st_ctime as i64, stat.st_ctime_nsec as i64),
    };
    Stat { stamp, device: stat.st_dev as u64, owner: (stat.st_uid, stat.st_gid) }
}

fn mode(bits: u16) -> Mode {
    Mode::from_raw_mode(bits.into())
}

/// An open directory. Names are single parts, and a symlink among them is never followed.
#[derive(Debug)]
pub struct Dir(OwnedFd);

impl AsFd for Dir {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl Dir {
    /// Opens a directory by its path, which may pass through symlinks.
    pub fn open(path: &Path) -> io::Result<Dir> {
        Ok(Dir(fs::open(path, DIRECTORY, Mode::empty())?))
    }

    /// Opens a subdirectory.
    pub fn open_dir(&self, name: &[u8]) -> io::Result<Dir> {
        let open = |flags| fs::openat(&self.0, name, DIRECTORY | OFlags::NOFOLLOW | flags, Mode::empty());
        match open(OFlags::RDONLY) {
            // A directory that cannot be listed may still be passed through.
            #[cfg(target_os = "linux")]
            Err(Errno::ACCESS) => Ok(Dir(open(OFlags::PATH)?)),
            Err(Errno::LOOP) => Err(Errno::NOTDIR.into()),
            result => Ok(Dir(result?)),
        }
    }

    /// Its first `most` names, in no order.
    pub fn names(&self, most: usize) -> io::Result<Vec<Name>> {
        #[cfg(target_os = "macos")]
        crate::volume::refuse_placeholder(fs::fstat(&self.0)?.st_flags)?;
        let names = fs::Dir::read_from(&self.0)?.map(|entry| Ok(Name::from(entry?.file_name().to_bytes())));
        names.filter(|name| !matches!(name.as_deref(), Ok(b"." | b".."))).take(most).collect()
    }

    /// Describes the directory itself.
    pub fn own_stat(&self) -> io::Result<Stat> {
        Ok(convert(fs::fstat(&self.0)?))
    }

    /// Describes an entry.
    pub fn stat(&self, name: &[u8]) -> io::Result<Stat> {
        Ok(convert(fs::statat(&self.0, name, AtFlags::SYMLINK_NOFOLLOW)?))
    }

    /// Describes an entry, and tells how many names it has.
    pub fn stat_with_links(&self, name: &[u8]) -> io::Result<(Stat, u64)> {
        let stat = fs::statat(&self.0, name, AtFlags::SYMLINK_NOFOLLOW)?;
        Ok((convert(stat), stat.st_nlink as u64))
    }

    /// Opens a file to read. This does not block if a FIFO has taken its place, and fetches nothing from a cloud.
    pub fn open_file(&self, name: &[u8]) -> io::Result<File> {
        #[cfg(target_os = "macos")]
        crate::volume::refuse_placeholder(fs::statat(&self.0, name, AtFlags::SYMLINK_NOFOLLOW)?.st_flags)?;
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
        Ok(fs::openat(&self.0, name, flags, Mode::empty())?.into())
    }

    /// A symlink's target.
    pub fn read_link(&self, name: &[u8]) -> io::Result<Vec<u8>> {
        Ok(fs::readlinkat(&self.0, name, Vec::new())?.into_bytes())
    }

    /// Creates a private file where there is nothing.
    pub fn create_file(&self, name: &[u8]) -> io::Result<File> {
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        Ok(fs::openat(&self.0, name, flags, mode(0o600))?.into())
    }

    /// Creates a private directory.
    pub fn create_dir(&self, name: &[u8]) -> io::Result<()> {
        Ok(fs::mkdirat(&self.0, name, mode(0o700))?)
    }

    /// Creates a symlink.
    pub fn create_link(&self, name: &[u8], target: &[u8]) -> io::Result<()> {
        Ok(fs::symlinkat(target, &self.0, name)?)
    }

    /// Removes anything but a directory.
    pub fn remove_file(&self, name: &[u8]) -> io::Result<()> {
        Ok(fs::unlinkat(&self.0, name, AtFlags::empty())?)
    }

    /// Removes an empty directory.
    pub fn remove_dir(&self, name: &[u8]) -> io::Result<()> {
        Ok(fs::unlinkat(&self.0, name, AtFlags::REMOVEDIR)?)
    }

    /// Renames an entry over whatever has the new name.
    pub fn replace(&self, from: &[u8], to: &[u8]) -> io::Result<()> {
        Ok(fs::renameat(&self.0, from, &self.0, to)?)
    }

    /// Renames an entry, unless the new name is taken.
    pub fn rename_new(&self, from: &[u8], to: &[u8]) -> io::Result<()> {
        self.move_new(from, self, to)
    }

    /// Moves an entry into a directory, unless the new name is taken there.
    pub fn move_new(&self, from: &[u8], into: &Dir, to: &[u8]) -> io::Result<()> {
        #[cfg(any(target_os = "linux", target_os = "macos"))]
        match fs::renameat_with(&self.0, from, &into.0, to, fs::RenameFlags::NOREPLACE) {
            // Some network file systems lack the flag.
            Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {}
            result => return Ok(result?),
        }
        match super::if_present(into.stat(to))? {
            Some(_) => Err(Errno::EXIST.into()),
            None => Ok(fs::renameat(&self.0, from, &into.0, to)?),
        }
    }

    /// Sets the directory's own permission bits.
    pub fn set_mode(&self, bits: u16) -> io::Result<()> {
        Ok(fs::fchmod(&self.0, mode(bits))?)
    }

    /// Whether this user may add and remove entries.
    pub fn is_writable(&self) -> bool {
        fs::accessat(&self.0, ".", fs::Access::WRITE_OK | fs::Access::EXEC_OK, AtFlags::empty()).is_ok()
    }

    /// Gives an entry to a user and a group, where that is allowed.
    pub fn give(&self, name: &[u8], (user, group): (u32, u32)) {
        let user = fs::Uid::from_raw(user);
        let group = fs::Gid::from_raw(group);
        let _ = fs::chownat(&self.0, name, Some(user), Some(group), AtFlags::SYMLINK_NOFOLLOW);
    }

    /// Whether this file system is known to stamp a directory whenever its list of names changes.
    /// FAT, many FUSE drivers and shared folders of virtual machines do not.
    pub fn stamps_listings(&self) -> bool {
        is_local(&self.0)
    }
}

/// Whether a file is on one of the usual file systems of a local disk.
pub(super) fn is_local(file: impl AsFd) -> bool {
    fs::fstatfs(file).is_ok_and(|info| {
        #[cfg(target_os = "linux")]
        // ext4, XFS, btrfs, tmpfs, F2FS, ZFS
        return matches!(info.f_type as u32, 0xef53 | 0x58465342 | 0x9123683e | 0x01021994 | 0xf2f52010 | 0x2fc12fc1);
        #[cfg(not(target_os = "linux"))]
        return info.f_fstypename.iter().map(|c| *c as u8).take(5).eq(*b"apfs\0");
    })
}

/// Describes an open file.
pub fn stat_of(file: &File) -> io::Result<Stat> {
    Ok(convert(fs::fstat(file)?))
}

/// Describes what a path leads to.
pub fn stat_path(path: &Path) -> io::Result<Stat> {
    Ok(convert(fs::stat(path)?))
}

/// Sets an open file's permission bits.
pub fn set_mode(file: &File, bits: u16) -> io::Result<()> {
    Ok(fs::fchmod(file, mode(bits))?)
}

/// Fills a buffer from a place in a file.
pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    file.read_exact_at(buffer, offset)
}

/// Asks the kernel to start writing a file out, so that several files share one wait for the disk.
pub fn start_sync(file: &File) {
    #[cfg(target_os = "linux")]
    let _ = fs::fadvise(file, 0, None, fs::Advice::DontNeed);
    #[cfg(not(target_os = "linux"))]
    let _ = file;
}

/// Sends a file to the disk. On macOS the drive may still hold it in its cache, and store it after later writes.
pub fn sync(file: impl AsFd) -> io::Result<()> {
    Ok(fs::fsync(file)?)
}

/// Like [`sync`]. The drive also stores all that has been synced so far before anything that comes later.
pub fn sync_in_order(file: &File) -> io::Result<()> {
    #[cfg(target_os = "macos")]
    {
        use std::os::fd::AsRawFd;
        #[expect(unsafe_code, reason = "rustix has no barrier")]
        // SAFETY: the descriptor is open, and this command takes no argument.
        if unsafe { libc::fcntl(file.as_raw_fd(), libc::F_BARRIERFSYNC) } == 0 {
            return Ok(());
        }
    }
    sync(file)
}

/// Like [`sync`]. All that has been synced so far then outlasts a power cut. On macOS that means emptying the drive's cache,
/// which is slow, so a snapshot does it once.
pub fn sync_fully(file: &File) -> io::Result<()> {
    // SMB and FUSE volumes refuse to empty it.
    #[cfg(target_os = "macos")]
    return Ok(fs::fcntl_fullfsync(file).or_else(|_| fs::fsync(file))?);
    #[cfg(not(target_os = "macos"))]
    return Ok(fs::fdatasync(file)?);
}

/// Makes the names in a directory durable, on file systems that can.
pub fn sync_dir(path: &Path) -> io::Result<()> {
    match fs::fsync(Dir::open(path)?.0) {
        Err(Errno::INVAL | Errno::NOTSUP) => Ok(()),
        result => Ok(result?),
    }
}

/// The size of the file system at a path.
pub fn space(path: &Path) -> Option<Space> {
    let info = fs::statvfs(path).ok().filter(|info| info.f_blocks > 0)?;
    Some(Space {
        free: info.f_bavail.saturating_mul(info.f_frsize),
        total: info.f_blocks.saturating_mul(info.f_frsize),
    })
}

/// What a file takes on disk.
pub fn disk_size(meta: &std::fs::Metadata) -> u64 {
    meta.blocks() * 512
}

/// How many names a file has.
pub fn link_count(meta: &std::fs::Metadata) -> u64 {
    meta.nlink().max(1)
}

/// Whether this user owns a file.
pub fn is_mine(stat: &Stat) -> bool {
    stat.owner.0 == process::geteuid().as_raw()
}

/// Whether this user has a process with this ID.
pub fn is_running(pid: u32) -> bool {
    let pid = i32::try_from(pid).ok().and_then(process::Pid::from_raw);
    pid.is_some_and(|pid| process::test_kill_process(pid).is_ok())
}

/// Whether another process holds a record lock on a file, as SQLite does on a database in use.
pub fn is_locked(file: &File) -> bool {
    process::fcntl_getlk(file, &process::FlockType::WriteLock.into()).is_ok_and(|holder| holder.is_some())
}
