//! The two ways to make a sandbox, and the one way to ask what it has changed.

pub mod clone;
#[cfg_attr(not(target_os = "linux"), path = "no_namespace.rs")]
pub mod namespace;
pub mod overlay;

use oops_common::{Error, Result, name::Name};

use super::{diff::Diff, files, sandbox::Sandbox, state::State};
use crate::cli::Backend;

/// What a sandbox has changed.
pub fn diff(sandbox: &Sandbox, state: &State) -> Result<Diff> {
    match sandbox.backend() {
        Backend::Overlay => overlay::diff(sandbox, state, &overlay::baseline(sandbox, state)?),
        Backend::Clone => clone::diff(sandbox),
    }
}

/// Refuses a directory with another file system inside. A layer would not cover it, and a replay
/// would take its files for the sandbox's.
pub fn require_no_mounts(sandbox: &Sandbox) -> Result<()> {
    let Some(point) = files::mount_under(&sandbox.dir) else { return Ok(()) };
    let point = Name::from(&*point);
    Err(Error::new(format!(
        "{point} is a mount point, which a sandbox cannot cover; unmount it, or work in another directory"
    )))
}
