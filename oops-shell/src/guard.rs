//! The paths that an agent must ask before it touches, because no snapshot could bring them back.
//!
//! Each function gives the end of the sentence "this would …", or `None` if the agent may go ahead.

use std::path::Path;

use oops_common::home;

use crate::place::Place;

const DELETE_HOME: &str = "delete the home directory";

/// For a path that is written.
pub fn writing(path: &Path, place: &Place) -> Option<&'static str> {
    let store = place.store()?;
    home::resolve(path).starts_with(store).then_some("write to the store that holds the snapshots")
}

/// For a path that is removed with all that it holds. The home directory is too much to save.
pub fn removing(path: &Path, place: &Place) -> Option<&'static str> {
    let path = home::resolve_parent(path);
    if place.home().is_some_and(|home| home::resolve(Path::new(home)).starts_with(&path)) {
        Some(DELETE_HOME)
    } else if place.store().is_some_and(|store| store.starts_with(&path)) {
        Some("delete the store that holds the snapshots")
    } else {
        None
    }
}

/// For a directory whose entries are all removed, as by `rm -rf ~/*`.
pub fn emptying(dir: &Path, place: &Place) -> Option<&'static str> {
    place.is_home(dir).then_some(DELETE_HOME)
}
