//! Finding a working tree's repository on the disk.

use std::path::{Path, PathBuf};

use oops_common::{home, name};

use super::refs::Refs;
use crate::sys;

/// Where a working tree's repository is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repository {
    /// The directory with its HEAD and index.
    pub own: PathBuf,
    /// The directory with its refs, config and objects. Linked worktrees share one.
    pub common: PathBuf,
}

impl Repository {
    /// The repository that a directory's `.git` is or points to.
    pub fn at(work_tree: &Path) -> Option<Repository> {
        let dot_git = work_tree.join(".git");
        let follow = |base: &Path, text: &[u8]| home::resolve(&base.join(name::to_path(text.trim_ascii())));
        let own = match dot_git.symlink_metadata().ok()? {
            meta if meta.is_dir() => dot_git,
            _ if dot_git.is_dir() => home::resolve(&dot_git),
            _ => follow(work_tree, sys::read_small(&dot_git)?.strip_prefix(b"gitdir:")?),
        };
        let common = sys::read_small(&own.join("commondir")).map_or_else(|| own.clone(), |text| follow(&own, &text));
        // Without this, a `.git` file could have any directory saved as git state.
        (own.join("HEAD").is_file() && common.join("objects").is_dir()).then_some(Repository { own, common })
    }

    /// Whether the working tree is a linked worktree.
    pub fn is_linked(&self) -> bool {
        self.own != self.common
    }

    /// Its refs.
    pub fn refs(&self) -> Refs<PathBuf> {
        Refs { own: self.own.clone(), common: self.common.clone() }
    }
}
