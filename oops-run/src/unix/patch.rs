//! A sandbox's changes as a git patch.

use std::io;

use oops_common::{name::Name, record::PathNote, secret};
use oops_store::patch::{self, MAX_TEXT, Options, Side};
use rustix::fs::Mode;

use super::{
    backend::Diff,
    files::{Entry, Tree},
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
        let in_git = |path: &Name| path.split(|byte| *byte == b'/').any(|name| name == b".git");
        for change in diff.changes.iter().filter(|change| change.visible && !in_git(&change.path)) {
            let [old, new] =
                [change.old, change.new].map(|side| side.filter(|it| it.kind.is_file() || it.kind.is_symlink()));
            if old.or(new).is_some() && secret::is_file(&change.path) {
                patch.secrets.push(change.path.clone());
                continue;
            }
            match (load(&mut diff.old, &change.path, old), load(&mut diff.new, &change.path, new)) {
                (Ok(old), Ok(new)) => {
                    let [old, new] =
                        [&old, &new].map(|side| side.as_ref().map(|(mode, content)| Side { mode: *mode, content }));
                    patch::file(&mut patch.text, &change.path, old, new, options);
                }
                (Err(error), _) | (_, Err(error)) => patch.failures.push(PathNote::new(&change.path, error)),
            }
        }
        patch
    }
}

/// An entry's mode as git has it, and its content.
fn load(tree: &mut Tree, path: &[u8], entry: Option<Entry>) -> io::Result<Option<(u32, Vec<u8>)>> {
    let Some(entry) = entry else { return Ok(None) };
    if entry.size > MAX_TEXT {
        return Err(io::Error::other(format!("it is over {} MiB", MAX_TEXT >> 20)));
    }
    let mode = match entry.kind.is_symlink() {
        true => 0o120000,
        false if entry.mode.contains(Mode::XUSR) => 0o100755,
        false => 0o100644,
    };
    Ok(Some((mode, tree.read(path, entry.kind)?)))
}
