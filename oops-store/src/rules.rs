//! Ignore rules: git's, and those of `.oopsignore`. A directory's files are read only when a verdict needs them.

use std::sync::{Arc, LazyLock};

use gix::{
    bstr::ByteSlice,
    glob::{Pattern, pattern::Case, wildmatch::Mode},
};
use oops_common::{jsonl, name::Name, record::is_default};
use serde::{Deserialize, Serialize};

use crate::key;

/// The files that hold a directory's rules: git's, then ours.
pub const FILES: [&[u8]; 2] = [b".gitignore", b".oopsignore"];

/// The rules of a repository that no `.gitignore` holds.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Excludes {
    /// The key of its working tree.
    pub dir: Name,
    /// `core.excludesFile`, then `info/exclude`.
    pub patterns: Name,
    /// `core.ignoreCase`.
    #[serde(skip_serializing_if = "is_default")]
    pub ignore_case: bool,
}

/// The content of a directory's [`FILES`].
#[derive(Debug, Default)]
pub struct Texts {
    /// `.gitignore`
    pub git: Vec<u8>,
    /// `.oopsignore`
    pub oops: Vec<u8>,
}

struct Patterns {
    git: Vec<Pattern>,
    oops: Vec<Pattern>,
}

/// The rules in force in a directory.
pub struct Rules {
    above: Option<Arc<Rules>>,
    dir: Name,
    /// A repository starts here, and the `.gitignore` files above do not reach into it.
    is_repository: bool,
    case: Case,
    patterns: LazyLock<Patterns, Box<dyn FnOnce() -> Patterns + Send>>,
}

fn parse(text: &[u8]) -> Vec<Pattern> {
    gix::ignore::parse(text, false).map(|(pattern, ..)| pattern).collect()
}

impl Rules {
    /// The rules of a directory that has files of its own, or where a repository with `excludes` starts.
    pub fn below(
        above: Option<Arc<Rules>>,
        dir: &[u8],
        excludes: Option<&Excludes>,
        read: impl FnOnce() -> Texts + Send + 'static,
    ) -> Arc<Rules> {
        let case = match excludes {
            Some(excludes) if excludes.ignore_case => Case::Fold,
            Some(_) => Case::Sensitive,
            None => above.as_ref().map_or(Case::Sensitive, |above| above.case),
        };
        let weaker = excludes.map(|excludes| excludes.patterns.clone()).unwrap_or_default();
        let load = move || {
            let texts = read();
            Patterns { git: [parse(&weaker), parse(&texts.git)].concat(), oops: parse(&jsonl::decode(&texts.oops)) }
        };
        let patterns = LazyLock::new(Box::new(load) as Box<_>);
        Arc::new(Rules { above, dir: dir.into(), is_repository: excludes.is_some(), case, patterns })
    }

    /// No rules at all.
    pub fn none() -> Arc<Rules> {
        Rules::below(None, b"", None, Texts::default)
    }

    fn levels(&self) -> impl Iterator<Item = &Rules> {
        std::iter::successors(Some(self), |level| level.above.as_deref())
    }

    fn relative<'a>(&self, path: &'a [u8]) -> &'a [u8] {
        path.get(self.dir.len() + usize::from(!self.dir.is_empty())..).unwrap_or_default()
    }

    /// Whether the last of one level's patterns that matches a path excludes it.
    fn last_match(&self, patterns: &[Pattern], path: &[u8], is_dir: bool) -> Option<bool> {
        let path = self.relative(path);
        let base = path.rfind_byte(b'/').map(|slash| slash + 1);
        let matches = |pattern: &&Pattern| {
            pattern.matches_repo_relative_path(
                path.as_bstr(),
                base,
                Some(is_dir),
                self.case,
                Mode::NO_MATCH_SLASH_LITERAL,
            )
        };
        patterns.iter().rfind(matches).map(|pattern| !pattern.is_negative())
    }

    /// Whether git ignores an entry of this directory, which it does not ignore as a whole.
    pub fn git_ignores(&self, path: &[u8], is_dir: bool) -> bool {
        for level in self.levels() {
            match level.last_match(&level.patterns.git, path, is_dir) {
                None if !level.is_repository => {}
                verdict => return verdict.unwrap_or(false),
            }
        }
        false
    }

    /// Whether `.oopsignore` leaves an entry out, or asks for it, if it says anything.
    pub fn oops_ignores(&self, path: &[u8], is_dir: bool) -> Option<bool> {
        self.levels().find_map(|level| level.last_match(&level.patterns.oops, path, is_dir))
    }

    /// Whether a `!pattern` in `.oopsignore` spells out a way into a directory.
    pub fn wants_below(&self, dir: &[u8]) -> bool {
        self.levels().any(|level| level.patterns.oops.iter().any(|pattern| leads_into(pattern, level.relative(dir))))
    }
}

/// Whether a pattern asks for something below a directory by its path, as `!dist/keep.js` does below `dist`.
fn leads_into(pattern: &Pattern, dir: &[u8]) -> bool {
    if !pattern.is_negative() || pattern.text.starts_with(b"**") {
        return false;
    }
    let mut globs = key::parts(&pattern.text);
    for part in key::parts(dir) {
        let Some(glob) = globs.next() else { return false };
        if !gix::glob::wildmatch(glob.as_bstr(), part.as_bstr(), Mode::empty()) {
            return false;
        }
    }
    globs.next().is_some()
}
