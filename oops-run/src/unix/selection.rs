//! The paths after `--`, to which a diff or a commit is limited.

use std::path::{Component, Path, PathBuf};

use oops_common::{Error, Result, cli::Args, home, name::Name};
use oops_store::key;

use super::{
    files::{Change, is_dir},
    sandbox::Sandbox,
};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    /// Relative to the covered directory. With none, everything is selected.
    pub paths: Vec<Name>,
}

impl Selection {
    pub fn of(args: &Args, sandbox: &Sandbox) -> Result<Selection> {
        let cwd = args.dir()?;
        let mut paths = Vec::new();
        for given in &args.rest {
            let path = resolve_up_to(&cwd.join(given), &sandbox.dir);
            let Ok(inside) = path.strip_prefix(&sandbox.dir) else {
                let given = Name::from(&**given);
                return Err(Error::new(format!("{given} is outside the sandbox of {}", sandbox.name())));
            };
            paths.push(inside.into());
        }
        Ok(Selection { paths })
    }

    /// Whether a path is selected, or lies under one that is.
    pub fn covers(&self, path: &[u8]) -> bool {
        self.paths.is_empty() || key::within_any(path, &self.paths)
    }

    /// Whether a selected path is this directory, or lies under it.
    pub fn reaches_into(&self, dir: &[u8]) -> bool {
        self.paths.iter().any(|selected| key::within(selected, dir))
    }

    /// Whether a change is selected, or makes a directory for one that is.
    pub fn needs(&self, change: &Change) -> bool {
        let makes_dir = is_dir(change.new) && !change.same_content;
        self.covers(&change.path) || (makes_dir && self.reaches_into(&change.path))
    }
}

/// Resolves the symlinks in a path until it enters the covered directory. Names in there stand for themselves: what is a
/// symlink among the real files may be a directory in the sandbox.
fn resolve_up_to(path: &Path, covered: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            resolved.pop();
        } else if resolved.starts_with(covered) {
            resolved.push(part);
        } else {
            resolved = home::resolve(&resolved.join(part));
        }
    }
    resolved
}
