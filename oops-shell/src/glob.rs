//! Matching globs against the disk, within the reader's budget.

use std::{fs, path::Path};

use glob::{MatchOptions, Pattern};
use oops_common::{spelling, system::System};

use crate::{
    arg::{Arg, weight},
    shell::Shell,
    syntax::Grammar,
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
            let Some(pattern) = &arg.pattern else {
                matched.push(arg.clone());
                continue;
            };
            match self.matches(pattern, self.scope.dotglob) {
                None => matched.push(arg.inside()),
                Some(paths) if paths.is_empty() => matched.push(arg.clone()),
                Some(paths) => matched.extend(paths),
            }
        }
        matched
    }

    /// The names in a directory, or one unknown name if they cannot be listed.
    pub fn entries(&mut self, dir: &Arg) -> Vec<Arg> {
        let pattern = format!("{}/*", Pattern::escape(&dir.text));
        if dir.whole
            && let Some(paths) = self.matches(&pattern, true)
        {
            return paths.iter().map(Arg::base).collect();
        }
        vec![Arg::unknown()]
    }

    /// A name or a pattern in the form in which this shell compares them.
    fn comparable(&self, name: &str) -> String {
        if self.scope.nocaseglob || self.grammar == Grammar::PowerShell {
            String::from_utf8_lossy(&spelling::fold(name.as_bytes())).into_owned()
        } else if self.place.system() == System::MacOs {
            // The shells of macOS take `é` for `e` and an accent.
            spelling::composed(name)
        } else {
            name.to_owned()
        }
    }

    /// The paths that a pattern matches, or `None` if that cannot be told. With `hidden`, `*` matches a leading dot.
    fn matches(&mut self, pattern: &str, hidden: bool) -> Option<Vec<Arg>> {
        let options = MatchOptions { require_literal_leading_dot: !hidden, ..MatchOptions::new() };
        let system = self.place.system();
        let pattern = if system == System::Windows { pattern.replace('\\', "/") } else { pattern.into() };
        let mut paths = vec![String::new()];
        let mut entries_seen = 0;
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
            let matcher = Pattern::new(&self.comparable(name).replace("[^", "[!").replace("**", "*")).ok()?;
            let mut pending = if deep { paths.clone() } else { std::mem::take(&mut paths) };
            while let Some(dir) = pending.pop() {
                for entry in fs::read_dir(self.locate(&Arg::known(&dir))?).into_iter().flatten().flatten() {
                    entries_seen += 1;
                    if entries_seen > MAX_ENTRIES || !self.spend(name.len() + 8) {
                        return None;
                    }
                    let found = Arg::from(Path::new(&entry.file_name())).text;
                    if matcher.matches_with(&self.comparable(&found), options)
                        && (!deep || entry.file_type().is_ok_and(|t| t.is_dir()))
                    {
                        let path = format!("{dir}{found}{slash}");
                        if deep {
                            pending.push(path.clone());
                        }
                        paths.push(path);
                    }
                }
            }
        }
        paths.sort();
        let exists = |path: &Arg| self.absolute(path).path().symlink_metadata().is_ok();
        Some(paths.into_iter().map(Arg::known).filter(exists).collect())
    }
}
