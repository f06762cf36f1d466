//! The file operations that differ between Linux and macOS.

use std::{
    fs::File,
    io,
    os::{
        fd::{AsFd, BorrowedFd},
        unix::fs::MetadataExt,
    },
    path::{Path, PathBuf},
};

pub use platform::*;
use rustix::{
    buffer::spare_capacity,
    fs::{self, Mode, OFlags, SeekFrom, XattrFlags},
    io::Errno,
};

use super::info::FileInfo;

/// Creates a file that must not exist, for the user's eyes only.
pub fn create(dir: BorrowedFd, name: &[u8]) -> io::Result<File> {
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    Ok(fs::openat(dir, name, flags, Mode::RUSR | Mode::WUSR)?.into())
}

/// Copies a file's content, and leaves its holes empty.
pub fn copy(from: &mut File, to: &mut File) -> io::Result<()> {
    let meta = from.metadata()?;
    let has_holes = meta.blocks() * 512 < meta.len();
    if !has_holes {
        io::copy(from, to)?;
        return Ok(());
    }
    let mut end = 0;
    loop {
        let start = match fs::seek(&*from, SeekFrom::Data(end)) {
            Ok(start) => start,
            // There is no more data, though there may be a last hole.
            Err(Errno::NXIO) => return to.set_len(meta.len()),
            // This file system does not say where the holes are.
            Err(_) if end == 0 => {
                io::copy(from, to)?;
                return Ok(());
            }
            Err(errno) => return Err(errno.into()),
        };
        end = fs::seek(&*from, SeekFrom::Hole(start))?;
        fs::seek(&*from, SeekFrom::Start(start))?;
        fs::seek(&*to, SeekFrom::Start(start))?;
        io::copy(&mut io::Read::take(&*from, end - start), to)?;
    }
}

/// Whether files in a directory of ours can share blocks.
pub fn can_reflink(dir: &Path) -> io::Result<bool> {
    let probe = dir.join("probe");
    std::fs::write(&probe, "probe")?;
    let works = reflink(&File::open(&probe)?, File::open(dir)?.as_fd(), b"twin").is_ok();
    let _ = std::fs::remove_file(probe);
    let _ = std::fs::remove_file(dir.join("twin"));
    Ok(works)
}

/// Copies the extended attributes that it may. Those of OverlayFS and SELinux describe where the original is
/// kept, and are left out.
pub fn copy_attributes(from: &File, to: &File) {
    const LONGEST: usize = 1 << 16;
    let mut names = Vec::with_capacity(LONGEST);
    let _ = fs::flistxattr(from, spare_capacity(&mut names));
    let wanted = |name: &&[u8]| !name.is_empty() && !name.starts_with(b"user.overlay.") && name != b"security.selinux";
    for name in names.split(|byte| *byte == 0).filter(wanted) {
        let mut value = Vec::with_capacity(LONGEST);
        if fs::fgetxattr(from, name, spare_capacity(&mut value)).is_ok() {
            let _ = fs::fsetxattr(to, name, &value, XattrFlags::empty());
        }
    }
}

/// Whether OverlayFS has marked a directory as replacing the one beneath it.
pub fn is_opaque(dir: &File) -> io::Result<bool> {
    let mut value = [0u8; 1];
    match fs::fgetxattr(dir, "user.overlay.opaque", &mut value[..]) {
        Err(Errno::NODATA) => Ok(false),
        found => Ok(found? == 1 && value == *b"y"),
    }
}

#[cfg(target_os = "linux")]
mod platform {
    use super::*;

    /// How to open a directory only to reach what it holds.
    pub const SEARCH: OFlags = OFlags::PATH;

    /// Creates a file that shares another's blocks.
    pub fn reflink(from: &File, dir: BorrowedFd, name: &[u8]) -> io::Result<File> {
        let to = create(dir, name)?;
        fs::ioctl_ficlone(&to, from)?;
        Ok(to)
    }

    /// Creates a FIFO, a socket or a device file, and says whether this system can.
    pub fn make_special(dir: BorrowedFd, name: &[u8], like: &FileInfo) -> io::Result<bool> {
        fs::mknodat(dir, name, like.kind, like.mode, like.device)?;
        Ok(true)
    }

    /// Makes everything on a directory's file system durable.
    pub fn sync(dir: &Path) -> io::Result<()> {
        Ok(fs::syncfs(File::open(dir)?)?)
    }

    /// Which mount a directory is on. Its device would not do: btrfs subvolumes each have their own, and yet can
    /// share blocks.
    pub fn volume(dir: &Path) -> io::Result<u64> {
        match fs::statx(fs::CWD, dir, fs::AtFlags::empty(), fs::StatxFlags::MNT_ID) {
            Ok(found) if found.stx_mask & fs::StatxFlags::MNT_ID.bits() != 0 => Ok(found.stx_mnt_id),
            _ => Ok(dir.metadata()?.dev()),
        }
    }

    /// Something that is mounted below a directory.
    pub fn mount_under(dir: &Path) -> Option<PathBuf> {
        let table = std::fs::read("/proc/self/mountinfo").ok()?;
        let points = table.split(|byte| *byte == b'\n').filter_map(|line| line.split(|byte| *byte == b' ').nth(4));
        points
            .map(|point| oops_common::name::to_path(&unescape(point)))
            .find(|point| point.starts_with(dir) && point != dir)
    }

    /// The kernel writes white space and backslashes as `\040` and the like.
    fn unescape(field: &[u8]) -> Vec<u8> {
        let mut pieces = field.split(|byte| *byte == b'\\');
        let mut bytes = pieces.next().unwrap_or_default().to_vec();
        for (digits, rest) in pieces.filter_map(|piece| piece.split_at_checked(3)) {
            bytes.push(digits.iter().fold(0, |byte, digit| byte << 3 | digit & 7));
            bytes.extend(rest);
        }
        bytes
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    use super::*;

    /// How to open a directory only to reach what it holds.
    pub const SEARCH: OFlags = OFlags::RDONLY;

    /// Creates a file that shares another's blocks.
    pub fn reflink(from: &File, dir: BorrowedFd, name: &[u8]) -> io::Result<File> {
        fs::fclonefileat(from, dir, name, fs::CloneFlags::NOFOLLOW)?;
        Ok(fs::openat(dir, name, OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())?.into())
    }

    /// Creates a FIFO, a socket or a device file, and says whether this system can.
    pub fn make_special(_: BorrowedFd, _: &[u8], _: &FileInfo) -> io::Result<bool> {
        Ok(false)
    }

    /// Makes everything on a directory's file system durable.
    pub fn sync(dir: &Path) -> io::Result<()> {
        fs::sync();
        oops_store::sys::sync_fully(&File::open(dir)?)
    }

    /// Which mount a directory is on.
    pub fn volume(dir: &Path) -> io::Result<u64> {
        Ok(dir.metadata()?.dev())
    }

    /// Something that is mounted below a directory.
    pub fn mount_under(dir: &Path) -> Option<PathBuf> {
        // Each line reads `DEVICE on POINT (OPTIONS)`.
        let table = String::from_utf8(std::process::Command::new("/sbin/mount").output().ok()?.stdout).ok()?;
        let points = table.lines().filter_map(|line| {
            let (_device, rest) = line.split_once(" on ")?;
            let (point, _options) = rest.rsplit_once(" (")?;
            Some(point)
        });
        points.map(PathBuf::from).find(|point| point.starts_with(dir) && point != dir)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_files_attributes_are_copied_and_the_layers_are_not() {
        let from = tempfile::tempfile().unwrap();
        let to = tempfile::tempfile().unwrap();
        for name in ["user.tag", "user.overlay.origin"] {
            fs::fsetxattr(&from, name, b"value", XattrFlags::empty()).unwrap();
        }
        copy_attributes(&from, &to);
        let mut value = [0; 5];
        fs::fgetxattr(&to, "user.tag", &mut value).unwrap();
        assert_eq!(&value, b"value");
        assert!(fs::fgetxattr(&to, "user.overlay.origin", &mut value).is_err());
    }
}
