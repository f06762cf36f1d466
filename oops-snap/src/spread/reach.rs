//! Which projects a call reaches.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use oops_common::{Result, home, record::CallRequest, root::shared_repository};
use oops_store::{identity, root, sys};

/// Whether a repository is an installed program, which a command mentions only to run it.
fn is_installed(root: &Path) -> bool {
    let at_home = home::home_dir().and_then(|home| Some(root.strip_prefix(home).ok()?.to_owned()));
    let is_hidden = at_home.as_ref().is_some_and(|rest| rest.as_os_str().as_encoded_bytes().starts_with(b"."));
    let is_the_systems =
        ["/opt/homebrew", "/usr/local/Homebrew", "/home/linuxbrew"].iter().any(|dir| root.starts_with(dir));
    let is_mine = sys::stat_path(root).is_ok_and(|stat| sys::is_mine(&stat));
    (is_hidden || is_the_systems || !is_mine) && shared_repository(root).is_none()
}

/// The roots of the projects that a call's paths lie in. `origin` is the project where its turn began.
pub fn projects(call: &CallRequest, state_dir: &Path, origin: Option<&PathBuf>) -> Result<Vec<PathBuf>> {
    let start = call.request.project_dir.as_ref().map(|dir| home::resolve(&dir.to_path()));
    // A path that the call runs in or names is meant. One that its arguments only point at may be a program to run.
    let certain = call.entered.iter().chain(&call.request.paths).map(|path| (path, true));
    let mut roots: Vec<PathBuf> = Vec::new();
    let mut seen_dirs = BTreeSet::new();
    for (path, is_certain) in certain.chain(call.pointed.iter().map(|path| (path, false))) {
        let path = path.to_path();
        let dir = if path.is_dir() { &path } else { path.parent().unwrap_or(&path) };
        let is_new = seen_dirs.insert(dir.to_owned());
        if !is_new {
            continue;
        }
        let real = home::resolve(dir);
        let root = root::find(state_dir, &real, start.as_deref());
        let is_project = root.join(".git").exists() || root.is_dir() && root::has_timeline(state_dir, &root);
        let is_meant = is_certain || origin == Some(&root) || !is_installed(&root);
        if real.starts_with(&root) && is_project && is_meant && !root::is_off_limits(&root) && !roots.contains(&root) {
            roots.push(identity::current(state_dir, &root)?);
        }
    }
    Ok(roots)
}
