//! A sandbox's changes as a git patch.

use std::io;

use oops_common::{name::Name, record::PathNote, secret};
use oops_store::{
    key,
    patch::{self, MAX_TEXT, Options, Side},
};
use rustix::fs::Mode;

use super::{
    diff::Diff,
    files::{FileInfo, Tree},
};

/// A patch, and the changed files that are not in it.
#[derive(Debug, Default)]
pub struct Patch {
    pub text: Vec<u8>,
    /// Left out on purpose.
    pub secrets: Vec<Name>,
    pub failures: Vec<PathNote>,
}

impl Patch {
    /// The patch of all that git could hold: no directories, special files or `.git`.
    pub fn of(diff: &mut Diff, options: Options) -> Patch {
        let mut patch = Patch::default();
        let in_git = |path: &Name| key::parts(path).any(|name| name == b".git");
        let git_can_hold = |info: &FileInfo| info.kind.is_file() || info.kind.is_symlink();
        for change in diff.changes.iter().filter(|change| change.visible && !in_git(&change.path)) {
            let old = change.old.filter(git_can_hold);
            let new = change.new.filter(git_can_hold);
            if old.or(new).is_some() && secret::is_file(&change.path) {
                patch.secrets.push(change.path.clone());
                continue;
            }
            match (load(&mut diff.old, &change.path, old), load(&mut diff.new, &change.path, new)) {
                (Ok(old), Ok(new)) => {
                    let old = old.as_ref().map(Loaded::side);
                    let new = new.as_ref().map(Loaded::side);
                    patch::file(&mut patch.text, &change.path, old, new, options);
                }
                (Err(error), _) | (_, Err(error)) => patch.failures.push(PathNote::new(&change.path, error)),
            }
        }
        patch
    }
}

/// A file or a symlink that has been read.
struct Loaded {
    /// As git has it.
    mode: u32,
    content: Vec<u8>,
}

impl Loaded {
    fn side(&self) -> Side<'_> {
        Side { mode: self.mode, content: &self.content }
    }
}

fn load(tree: &mut Tree, path: &[u8], info: Option<FileInfo>) -> io::Result<Option<Loaded>> {
    let Some(info) = info else { return Ok(None) };
    if info.size > MAX_TEXT {
        return Err(io::Error::other(format!("it is over {} MiB", MAX_TEXT >> 20)));
    }
    let mode = if info.kind.is_symlink() {
        0o120000
    } else if info.mode.contains(Mode::XUSR) {
        0o100755
    } else {
        0o100644
    };
    Ok(Some(Loaded { mode, content: tree.read(path, info.kind)? }))
}
