//! Matching globs against the disk, within the reader's budget.

use std::{fs, path::Path};

use glob::{MatchOptions, Pattern};
use oops_common::{spelling, system::System};

use super::{
    arg::Arg,
    syntax::Grammar,
    walk::{Shell, weight},
};

/// The most directory entries that one glob looks at. Past that, it is an unknown operand.
const MAX_ENTRIES: usize = 10_000;

impl Shell<'_> {
    /// Arguments with their globs matched. One that matches nothing stays as it is.
    pub fn matched(&mut self, args: &[Arg]) -> Vec<Arg> {
        if !self.spend(weight(args)) {
            return Vec::new();
        }
        let mut matched = Vec::new();
        for arg in args {
            match arg.pattern.as_ref().map(|pattern| self.matches(pattern, self.scope.dotglob)) {
                Some(None) => matched.push(arg.inside()),
                Some(Some(paths)) if !paths.is_empty() => matched.extend(paths),
                _ => matched.push(arg.clone()),
            }
        }
        matched
    }

    /// The names in a directory, or one unknown name if they cannot be listed.
    pub fn entries(&mut self, dir: &Arg) -> Vec<Arg> {
        let pattern = format!("{}/*", Pattern::escape(&dir.text));
        let paths = dir.whole.then(|| self.matches(&pattern, true)).flatten();
        paths.map_or_else(|| vec![Arg::unknown()], |paths| paths.iter().map(Arg::base).collect())
    }

    fn matches(&mut self, pattern: &str, hidden: bool) -> Option<Vec<Arg>> {
        let options = MatchOptions { require_literal_leading_dot: !hidden, ..MatchOptions::new() };
        let system = self.place.system();
        let pattern = if system == System::Windows { pattern.replace('\\', "/") } else { pattern.into() };
        let ignores_case = self.scope.nocaseglob || self.grammar == Grammar::PowerShell;
        // The shells of macOS take `é` for `e` and an accent.
        let comparable = |name: &str| match (ignores_case, system) {
            (true, _) => String::from_utf8_lossy(&spelling::fold(name.as_bytes())).into_owned(),
            (false, System::MacOs) => spelling::composed(name),
            (false, _) => name.to_owned(),
        };
        let (mut paths, mut left) = (vec![String::new()], MAX_ENTRIES);
        for component in pattern.split_inclusive('/') {
            let (name, slash) = component.strip_suffix('/').map_or((component, ""), |name| (name, "/"));
            if !self.spend(paths.iter().map(|path| path.len() / 16 + name.len() + 1).sum()) || name.contains("[:") {
                return None;
            }
            if !name.contains(['*', '?', '[']) {
                paths.iter_mut().for_each(|path| path.push_str(component));
                continue;
            }
            // As in zsh, `**/` is any number of directories. That covers what bash matches.
            let deep = component == "**/";
            let matcher = Pattern::new(&comparable(name).replace("[^", "[!").replace("**", "*")).ok()?;
            let mut pending = if deep { paths.clone() } else { std::mem::take(&mut paths) };
            while let Some(dir) = pending.pop() {
                for entry in fs::read_dir(self.locate(&Arg::known(&dir))?).into_iter().flatten().flatten() {
                    left = left.checked_sub(1).filter(|_| self.spend(name.len() + 8))?;
                    let found = Arg::from(Path::new(&entry.file_name())).text;
                    if matcher.matches_with(&comparable(&found), options)
                        && (!deep || entry.file_type().is_ok_and(|t| t.is_dir()))
                    {
                        paths.push(format!("{dir}{found}{slash}"));
                        pending.extend(paths.last().filter(|_| deep).cloned());
                    }
                }
            }
        }
        paths.sort();
        let exists = |path: &Arg| self.absolute(path).path().symlink_metadata().is_ok();
        Some(paths.into_iter().map(Arg::known).filter(exists).collect())
    }
}
