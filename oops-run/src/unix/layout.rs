//! Where sandboxes keep their files.
//!
//! Each sandbox has its *own directory* in `sandboxes/`, named by a hash of the directory that it covers. It is pending
//! while that holds `sandbox.json`. No path that is written or removed comes from that file: the covered directory is the
//! one that the user is in, and the rest follows from the hash.

use std::{
    fs::{File, TryLockError},
    io::{self, ErrorKind},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use oops_common::{Result, home, name};

pub const STATE: &str = "sandbox.json";
pub const BASELINE: &str = "baseline.json";

/// The symlink in a sandbox's own directory to the place of a clone that is kept on another volume.
pub const AWAY: &str = "away";
/// How the name of such a place begins. The sandbox's hash follows, then `-` and a time.
pub const AWAY_PREFIX: &str = ".oops-clone-";

/// The directory of all sandboxes. It exists only while there are some.
pub fn home() -> Result<PathBuf> {
    Ok(home::state_dir()?.join("sandboxes"))
}

/// Whether a path is named as a sandbox's own directory is.
pub fn is_own_dir(path: &Path) -> bool {
    path.file_name().and_then(|name| name::unhex(name.to_str()?)).is_some_and(|hash| hash.len() == 16)
}

/// Whether a sandbox's own directory has a state. If that cannot be found out, it counts as having one.
pub fn is_pending(own_dir: &Path) -> bool {
    match own_dir.join(STATE).symlink_metadata() {
        Ok(_) => true,
        Err(error) => !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory),
    }
}

/// Locks a directory of ours. Gives `None` if someone else has locked it, or has moved it away meanwhile.
pub fn try_lock(dir: &Path) -> io::Result<Option<File>> {
    let file = File::open(dir)?;
    let locked = file.metadata()?;
    if locked.uid() != rustix::process::geteuid().as_raw() {
        return Err(io::Error::other("another user owns it"));
    }
    match file.try_lock() {
        Ok(()) => Ok(dir.metadata().is_ok_and(|now| now.ino() == locked.ino()).then_some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

/// The place on another volume that a sandbox's own directory links to, even from the trash. A link to
/// anything but a directory of ours that is named after this very sandbox is not followed.
pub fn kept_away(own_dir: &Path) -> Option<PathBuf> {
    let hash = own_dir.file_name()?.to_str()?.split('.').next()?;
    let place = std::fs::read_link(own_dir.join(AWAY)).ok().filter(|place| place.is_absolute())?;
    let its_hash = place.file_name()?.to_str()?.strip_prefix(AWAY_PREFIX)?.split('-').next()?;
    let meta = place.symlink_metadata().ok()?;
    let is_ours = its_hash == hash && meta.is_dir() && meta.uid() == rustix::process::geteuid().as_raw();
    is_ours.then_some(place)
}
