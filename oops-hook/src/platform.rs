//! All that differs between operating systems.

use std::{
    fs::{File, Metadata},
    io,
    path::{Path, PathBuf},
};

pub use system::*;

#[cfg(unix)]
mod system {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};

    use super::*;

    /// A name in the temporary directory that is this user's.
    pub fn own_temp_dir() -> PathBuf {
        std::env::temp_dir().join(format!("oops-hook-{}", rustix::process::geteuid().as_raw()))
    }

    /// Whether this user owns a directory, and nobody else can enter it.
    pub fn is_private(dir: &Path) -> bool {
        let me = rustix::process::geteuid().as_raw();
        dir.symlink_metadata().is_ok_and(|meta| meta.is_dir() && meta.uid() == me && meta.mode() & 0o077 == 0)
    }

    pub fn is_executable(path: &Path) -> bool {
        path.metadata().is_ok_and(|meta| meta.is_file() && meta.permissions().mode() & 0o111 != 0)
    }

    /// Gives a file another's mode and, where that is allowed, its owner.
    pub fn take_over(file: &File, old: &Metadata) -> io::Result<()> {
        let _ = fchown(file, Some(old.uid()), Some(old.gid()));
        file.set_permissions(old.permissions())
    }

    /// On macOS, std's way also empties the drive's cache, which a home directory on SMB refuses.
    pub fn sync(file: &File) -> io::Result<()> {
        file.sync_all()
            .or_else(|error| if cfg!(target_os = "macos") { Ok(rustix::fs::fsync(file)?) } else { Err(error) })
    }

    pub fn sync_dir(dir: &Path) -> io::Result<()> {
        sync(&File::open(dir)?)
    }

    pub fn free_bytes(dir: &Path) -> Option<u64> {
        rustix::fs::statvfs(dir).ok().map(|stats| stats.f_bavail.saturating_mul(stats.f_frsize))
    }

    /// What may follow a program's name in the name of its file.
    pub const PROGRAM_SUFFIXES: &[&str] = &[""];
}

#[cfg(not(unix))]
mod system {
    use super::*;

    pub fn own_temp_dir() -> PathBuf {
        std::env::temp_dir().join("oops-hook")
    }

    /// The temporary directory is in the user's profile.
    pub fn is_private(dir: &Path) -> bool {
        dir.is_dir()
    }

    pub fn is_executable(path: &Path) -> bool {
        path.is_file()
    }

    pub fn take_over(file: &File, old: &Metadata) -> io::Result<()> {
        file.set_permissions(old.permissions())
    }

    pub fn sync(file: &File) -> io::Result<()> {
        file.sync_all()
    }

    pub fn sync_dir(_: &Path) -> io::Result<()> {
        Ok(())
    }

    pub fn free_bytes(_: &Path) -> Option<u64> {
        None
    }

    pub const PROGRAM_SUFFIXES: &[&str] = &["", ".exe", ".cmd"];
}

/// The file that a program's name or path stands for.
pub fn find_program(name: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let on_path = std::env::split_paths(&path).filter(|dir| dir.is_absolute());
    let dirs: Vec<PathBuf> = if name.contains(['/', '\\']) { vec![PathBuf::new()] } else { on_path.collect() };
    let files =
        dirs.iter().flat_map(|dir| PROGRAM_SUFFIXES.iter().rev().map(|suffix| dir.join(format!("{name}{suffix}"))));
    files.into_iter().find(|file| is_executable(file))
}
