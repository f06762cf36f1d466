//! What a snapshot holds and what a restore must do, worked out from the manual with none of the engine's code.

use std::{
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use crate::{rig::is_dir, support::Tree};

type Entry = (u32, Vec<u8>);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Class {
    Source,
    Local,
    Secret,
    Regenerable,
    LeftOut,
}

/// The project at one moment.
#[derive(Clone)]
pub struct Moment {
    pub tree: Tree,
    /// What git's index has.
    pub tracked: &'static [&'static str],
    /// What was given to `--also`.
    pub named: Option<PathBuf>,
    /// What the snapshot before it named. That is saved at both ends of the span.
    pub named_before: Option<PathBuf>,
    /// The secrets that were held for a call that began here, and that it changed.
    pub held: Vec<PathBuf>,
}

fn is_file(entry: &Entry) -> bool {
    entry.0 & 0o170000 == 0o100000
}

fn with_ancestors(path: &Path) -> impl Iterator<Item = &Path> {
    path.ancestors().filter(|path| !path.as_os_str().is_empty())
}

impl Moment {
    /// Whether the rules in the files called `file` exclude this very entry. Deeper files and later lines win.
    fn excludes(&self, file: &str, path: &Path, dir: bool) -> bool {
        let name = path.file_name().unwrap().as_bytes();
        let texts = path.ancestors().skip(1).filter_map(|above| self.tree.get(&above.join(file)));
        let mut lines = texts.flat_map(|(_, text)| text.rsplit(|byte| *byte == b'\n'));
        let verdict = lines.find_map(|line| match line {
            [b'!', rest @ ..] => (rest == name).then_some(false),
            [b'*', rest @ ..] => name.ends_with(rest).then_some(true),
            [rest @ .., b'/'] => (dir && rest == name).then_some(true),
            _ => (line == name).then_some(true),
        });
        verdict == Some(true)
    }

    /// The class that an entry would have by this moment's rules, if git did not track it.
    fn untracked_class(&self, path: &Path, entry: &Entry) -> Class {
        let any =
            |test: &dyn Fn(&Path, bool) -> bool| with_ancestors(path).any(|at| test(at, at != path || is_dir(entry)));
        if any(&|at, dir| self.excludes(".oopsignore", at, dir)) {
            Class::LeftOut
        } else if any(&|at, dir| dir && at.ends_with("node_modules")) {
            Class::Regenerable
        } else if path.ends_with(".env") && is_file(entry) {
            Class::Secret
        } else if any(&|at, dir| self.excludes(".gitignore", at, dir)) {
            Class::Local
        } else {
            Class::Source
        }
    }

    pub fn class(&self, path: &Path) -> Option<Class> {
        let class = self.untracked_class(path, self.tree.get(path)?);
        let tracked = self.tracked.iter().any(|tracked| Path::new(tracked).starts_with(path));
        Some(if tracked && class != Class::LeftOut { Class::Source } else { class })
    }

    fn names(&self, path: &Path) -> bool {
        self.named.as_ref().is_some_and(|named| path.starts_with(named))
    }

    fn has_saved(&self, path: &Path) -> bool {
        match self.class(path) {
            Some(Class::Source | Class::Local) => true,
            Some(Class::Secret) => {
                self.named.iter().chain(&self.named_before).chain(&self.held).any(|named| path.starts_with(named))
            }
            _ => false,
        }
    }

    /// Whether something unsaved was at a path or above it, so that the snapshot knows nothing there.
    fn is_blind_at(&self, path: &Path) -> bool {
        with_ancestors(path).any(|at| self.tree.contains_key(at) && !self.has_saved(at))
    }

    /// The secrets that are no longer the same in a later tree.
    pub fn changed_secrets(&self, later: &Tree) -> Vec<PathBuf> {
        let changed = self.tree.iter().filter(|(path, entry)| later.get(*path) != Some(entry));
        changed.map(|(path, _)| path.clone()).filter(|path| self.class(path) == Some(Class::Secret)).collect()
    }

    /// All that a snapshot of this moment holds.
    pub fn saved(&self) -> Tree {
        self.tree
            .iter()
            .filter(|(path, _)| self.has_saved(path))
            .map(|(path, entry)| (path.clone(), entry.clone()))
            .collect()
    }
}

/// A restore of `then` that finds the project as `now`.
pub struct Rewind<'a> {
    pub then: &'a Moment,
    pub now: &'a Moment,
    pub ignored: bool,
    pub only: Option<&'a Path>,
}

impl Rewind<'_> {
    fn selects(&self, path: &Path) -> bool {
        self.only.is_none_or(|only| path.starts_with(only))
    }

    fn children(&self, dir: &Path) -> impl Iterator<Item = &PathBuf> {
        self.now.tree.keys().filter(move |path| path.parent() == Some(dir))
    }

    /// Promise 3: the snapshot looked and found none, and it is source by the rules of both.
    fn deletes(&self, path: &Path) -> bool {
        self.selects(path)
            && !self.then.tree.contains_key(path)
            && !self.then.is_blind_at(path)
            && self.now.class(path) == Some(Class::Source)
            && self.then.untracked_class(path, &self.now.tree[path]) == Class::Source
            && self.children(path).all(|child| self.deletes(child))
    }

    /// Whether the snapshot's version replaces another that is there now.
    fn overwrites(&self, path: &Path) -> bool {
        let is_source = [self.then, self.now].iter().any(|moment| moment.class(path) == Some(Class::Source));
        self.selects(path) && (is_source || self.ignored || self.only.is_some() || self.then.names(path))
    }

    /// Whether something that is not this restore's to remove stands where a saved path belongs.
    fn is_blocked(&self, path: &Path) -> bool {
        with_ancestors(path).any(|at| match self.now.tree.get(at) {
            None => false,
            Some(_) if self.now.class(at) == Some(Class::LeftOut) => true,
            Some(entry) if is_dir(entry) => {
                !is_dir(&self.then.tree[at]) && !self.children(at).all(|child| self.deletes(child))
            }
            Some(_) => at != path && !self.overwrites(at),
        })
    }

    /// Checks the files `after` it. `kept` are the paths that it said it would leave.
    pub fn check(&self, after: &Tree, kept: &[PathBuf]) {
        let (then, now) = (self.then, self.now);
        for path in then.tree.keys().chain(now.tree.keys()).chain(after.keys()) {
            let (was, is, got) = (then.tree.get(path), now.tree.get(path), after.get(path));
            let said = kept.iter().any(|kept| path.starts_with(kept));
            let either = got == was || got == is;
            let (holds, rule) = match (was, is) {
                _ if self.only.is_some_and(|only| only.starts_with(path) && only != path) => {
                    (either, "a way to the path")
                }
                _ if !self.selects(path) => (got == is, "what was not asked for stays"),
                _ if then.is_blind_at(path) => (got == is, "what the snapshot did not save stays"),
                (None, Some(_)) if self.deletes(path) => (got.is_none(), "new source goes"),
                (None, Some(_)) if then.names(path) => (either, "a named path may go"),
                (None, _) => (got == is, "only source is deleted"),
                _ if was == is => (got == is, "what is the same stays"),
                _ if self.is_blocked(path) => (either, "what is in the way stays"),
                (_, Some(_)) if !self.overwrites(path) => (got == is, "modified local data stays"),
                (Some(entry), None) if !self.overwrites(path) => {
                    (got == was || got.is_none() && (said || is_dir(entry)), "missing local data is back, or listed")
                }
                _ => (got == was, "what was saved comes back exactly"),
            };
            let show = |entry: Option<&Entry>| {
                entry.map(|(mode, bytes)| format!("{mode:o} {:.40}", bytes.escape_ascii().to_string()))
            };
            assert!(holds, "{rule}: {path:?} was {:?}, then {:?}, and is {:?}", show(was), show(is), show(got));
            let is_source = then.class(path) == Some(Class::Source) && self.selects(path);
            assert!(!is_source || got == was || said, "{path:?} was not restored, and nothing says so");
        }
    }
}
