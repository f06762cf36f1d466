//! Sharing a file with other programs on Linux and macOS: record locks, and who has it open.

use std::{
    fs::File,
    io,
    ops::Range,
    os::fd::AsRawFd,
    path::{Path, PathBuf},
};

use rustix::process::{self, Flock, FlockOffsetType, FlockType};

use super::Program;

/// Linux has locks that belong to the descriptor. The usual ones end when the process closes any descriptor of the file.
#[cfg(target_os = "linux")]
const SET_LOCK: libc::c_int = libc::F_OFD_SETLK;
#[cfg(not(target_os = "linux"))]
const SET_LOCK: libc::c_int = libc::F_SETLK;

#[expect(unsafe_code, reason = "rustix sets locks only on whole files")]
fn set_lock(file: &File, kind: FlockType, range: Range<u64>) -> io::Result<()> {
    // SAFETY: `flock` holds only numbers, so zeros are a valid one.
    let mut lock: libc::flock = unsafe { std::mem::zeroed() };
    lock.l_type = kind as _;
    lock.l_whence = libc::SEEK_SET as _;
    lock.l_start = range.start as _;
    lock.l_len = (range.end - range.start) as _;
    // SAFETY: the descriptor is open, and this command only reads the `flock`.
    if unsafe { libc::fcntl(file.as_raw_fd(), SET_LOCK, &raw const lock) } == -1 {
        return Err(io::Error::last_os_error());
    }
    Ok(())
}

/// Takes a shared lock on some bytes of a file, and tells whether it could be had at once.
pub(crate) fn lock_range(file: &File, range: Range<u64>) -> io::Result<bool> {
    match set_lock(file, FlockType::ReadLock, range) {
        Err(error) if matches!(error.raw_os_error(), Some(libc::EAGAIN | libc::EACCES)) => Ok(false),
        result => result.map(|()| true),
    }
}

pub(crate) fn unlock_range(file: &File, range: Range<u64>) -> io::Result<()> {
    set_lock(file, FlockType::Unlocked, range)
}

/// Whether another process has some of these bytes to itself.
pub(crate) fn is_range_write_locked(file: &File, range: Range<u64>) -> bool {
    let length = range.end - range.start;
    let wanted =
        Flock { start: range.start, length, pid: None, typ: FlockType::ReadLock, offset_type: FlockOffsetType::Set };
    process::fcntl_getlk(file, &wanted).is_ok_and(|holder| holder.is_some())
}

/// Whether there is another descriptor of a file, in any process. Linux grants the owner a write lease only if there is none.
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "rustix has no leases")]
pub(crate) fn is_open_elsewhere(file: &File) -> Option<bool> {
    const F_SETSIG: libc::c_int = 10;
    // A network file system refuses leases for reasons of its own.
    if !super::is_local(file) {
        return None;
    }
    // SAFETY: the descriptor is open, and these commands take a number.
    let set = |command, value: libc::c_int| match unsafe { libc::fcntl(file.as_raw_fd(), command, value) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    };
    // Whoever opens the file meanwhile causes a signal, and this one is ignored by default.
    set(F_SETSIG, libc::SIGURG).ok()?;
    match set(libc::F_SETLEASE, libc::F_WRLCK) {
        Ok(()) => set(libc::F_SETLEASE, libc::F_UNLCK).ok().map(|()| false),
        Err(error) => (error.raw_os_error() == Some(libc::EAGAIN)).then_some(true),
    }
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn is_open_elsewhere(_: &File) -> Option<bool> {
    None
}

/// The other processes that have a file open, as far as this user can see.
#[cfg(target_os = "linux")]
pub(crate) fn programs_using(file: &File, _: &Path) -> Vec<Program> {
    let identity = |stat: super::Stat| (stat.device, stat.stamp.inode);
    let Ok(wanted) = super::stat_of(file).map(identity) else { return Vec::new() };
    programs_with(|descriptor| super::stat_path(descriptor).is_ok_and(|stat| identity(stat) == wanted))
}

/// The other processes that have a file open which was at one of some paths until it was deleted.
#[cfg(target_os = "linux")]
pub(crate) fn programs_using_deleted(paths: &[PathBuf]) -> Vec<Program> {
    programs_with(|descriptor| {
        let target = std::fs::read_link(descriptor).unwrap_or_default();
        let former = target.as_os_str().as_encoded_bytes().strip_suffix(b" (deleted)");
        paths.iter().any(|path| former == Some(path.as_os_str().as_encoded_bytes()))
    })
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn programs_using_deleted(_: &[PathBuf]) -> Vec<Program> {
    Vec::new()
}

/// The other processes that have a descriptor whose entry in `/proc` fits.
#[cfg(target_os = "linux")]
fn programs_with(fits: impl Fn(&Path) -> bool) -> Vec<Program> {
    let entries = |dir: &Path| std::fs::read_dir(dir).into_iter().flatten().flatten();
    let user = |process: std::fs::DirEntry| {
        let pid = process.file_name().to_str()?.parse().ok().filter(|pid| *pid != std::process::id())?;
        entries(&process.path().join("fd")).find(|descriptor| fits(&descriptor.path()))?;
        let name = std::fs::read(process.path().join("comm")).ok()?;
        Some(Program { pid, name: String::from_utf8_lossy(name.trim_ascii()).into_owned() })
    };
    entries(Path::new("/proc")).filter_map(user).collect()
}

/// The other processes that have a file open. `lsof` gives a line `pID` and a line `cNAME` for each.
#[cfg(not(target_os = "linux"))]
pub(crate) fn programs_using(_: &File, path: &Path) -> Vec<Program> {
    let output = std::process::Command::new("/usr/sbin/lsof").args(["-w", "-F", "pc", "--"]).arg(path).output();
    let text = output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default();
    let pids = text.lines().filter_map(|line| line.strip_prefix('p')?.parse().ok());
    let names = text.lines().filter_map(|line| line.strip_prefix('c'));
    let programs = pids.zip(names).map(|(pid, name)| Program { pid, name: name.into() });
    programs.filter(|program| program.pid != std::process::id()).collect()
}
