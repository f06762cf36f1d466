//! `--purge`: removing every store.

use std::path::Path;

use oops_common::Result;
use oops_store::{Store, sys};

use crate::gone;

/// Removes every project's store, damaged ones too, and all else that the engine keeps in the state directory.
pub fn run(state_dir: &Path) -> Result<()> {
    for store in Store::all(state_dir)?.into_iter().flatten() {
        gone::remove_store(&store)?;
    }
    let projects = state_dir.join("projects");
    for entry in sys::if_present(fs_err::read_dir(&projects))?.into_iter().flatten() {
        // OOPS_DIR may be a directory that the user has other things in.
        let dir = entry?.path();
        if dir.extension().is_some_and(|extension| extension == "git") && dir.join("oops/tmp").is_dir() {
            fs_err::remove_dir_all(dir)?;
        }
    }
    let _ = std::fs::remove_dir(projects);
    for name in ["removing", "absorbed"] {
        sys::if_present(fs_err::remove_dir_all(state_dir.join(name)))?;
    }
    for name in ["usage.json", "prune.lock", "moving.lock"] {
        sys::if_present(fs_err::remove_file(state_dir.join(name)))?;
    }
    Ok(())
}
