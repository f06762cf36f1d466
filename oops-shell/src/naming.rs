//! From operands to the paths that a snapshot should save.

use std::path::Path;

use oops_common::system::System;

use crate::{arg::Arg, class::Class, guard, place::tidy, shell::Shell, syntax::Grammar};

/// The steps that it takes to look a path up.
const LOOKUP: usize = 128;

/// What a command does to an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileAction {
    /// Makes it, and harms nothing that is there.
    Create,
    Modify,
    /// Deletes or moves it, with all that it holds.
    Remove,
}

impl Shell<'_> {
    /// Whether a file takes output and keeps none of it. In Git Bash, `nul` is a file like any other.
    fn is_sink(&self, path: &Arg) -> bool {
        if self.grammar == Grammar::PowerShell && self.place.system() == System::Windows {
            return path.whole && ["nul", "/dev/null"].contains(&&*path.text.to_lowercase());
        }
        let device = path.text.strip_prefix("/dev/").unwrap_or_default();
        device.starts_with("fd/") || path.whole && ["null", "stdout", "stderr", "tty", "zero"].contains(&device)
    }

    /// Records that a command writes, if it does, without naming a file.
    pub fn writes_if(&mut self, writes: bool) {
        if writes {
            self.verdict.at_least(Class::Write);
        }
    }

    /// Records a file that a command writes in passing, which is risky if there is one to lose.
    pub fn overwrites(&mut self, file: &Arg) {
        let class = if self.spend(1) && self.exists(file) { Class::Risky } else { Class::Write };
        self.changes(class, FileAction::Modify, file);
    }

    /// Records what a command does to each of some operands.
    pub fn changes_all(&mut self, class: Class, action: FileAction, operands: &[Arg]) {
        self.verdict.at_least(class);
        if self.spend(operands.len()) {
            operands.iter().for_each(|operand| self.changes(class, action, operand));
        }
    }

    /// Records what a command does to an operand.
    pub fn changes(&mut self, class: Class, action: FileAction, operand: &Arg) {
        if self.is_sink(operand) {
            return;
        }
        self.verdict.at_least(class);
        // A glob that is still one has matched nothing.
        if operand.is("") || operand.pattern.is_some() || !self.spend(LOOKUP + 4 * operand.text.len()) {
            return;
        }
        match (self.locate(operand), action) {
            (None, FileAction::Create) => {}
            (None, _) => self.changes_unknown(action, operand),
            (Some(path), FileAction::Create) if path.is_dir() => self.verdict.guard_store(&path, self.place),
            (Some(path), FileAction::Modify)
                if self.place.project().starts_with(&path) || self.place.is_home(&path) =>
            {
                self.changes_unknown(action, &operand.inside());
            }
            (Some(path), _) => {
                if action == FileAction::Remove {
                    self.verdict.ask = guard::removing(&path, self.place).or(self.verdict.ask);
                }
                self.verdict.name(path, self.place);
            }
        }
    }

    /// Asks before all that is in the home directory goes, as by `rm -rf ~/*`.
    pub fn guard_home(&mut self, operands: &[Arg]) {
        let takes_all = |operand: &&Arg| operand.pattern.is_some() && ["*", ".*"].contains(&&*operand.base().text);
        for operand in operands.iter().filter(takes_all) {
            if let Some(dir) = self.locate(&operand.parent()) {
                self.verdict.ask = guard::emptying(&dir, self.place).or(self.verdict.ask);
            }
        }
    }

    /// Notes the words that a program is given, any of which may be a file that it writes.
    pub fn mention(&mut self, words: &[Arg]) {
        let cwd = self.cwd();
        if cwd.whole && self.spend(words.len() * (1 + cwd.text.len() / 8)) {
            let cwd = cwd.path();
            words.iter().for_each(|word| self.mentions.add(&word.text, &cwd));
        }
    }

    /// Records a change to an operand of which only the beginning is known, such as `build/tmp$N`.
    fn changes_unknown(&mut self, action: FileAction, operand: &Arg) {
        let full = self.absolute(operand);
        let Some((dir, start)) = full.text.rsplit_once('/') else {
            self.verdict.sweep = true;
            return;
        };
        let dir = Arg::known(format!("{dir}/"));
        let project = self.place.project();
        let path = tidy(&dir.path(), true);
        let toward_project = project.strip_prefix(&path).is_ok_and(|rest| Arg::from(rest).text.starts_with(start));
        self.verdict.sweep |= operand.text.is_empty() || toward_project || path.starts_with(project);
        self.changes_under(action, &dir);
        if action == FileAction::Remove && path.starts_with(project) && path != project {
            let reach = format!("{}/{start}", Arg::from(path.as_path()).text);
            self.changes_worktrees(|worktree| Arg::from(worktree).text.starts_with(&reach));
        }
    }

    /// Records that a command puts files of unknown names into a directory, over any that are there.
    pub fn fills(&mut self, dir: &Arg) {
        if self.locate(dir).is_none_or(|path| self.place.project().starts_with(path)) {
            return self.changes(Class::Write, FileAction::Modify, &dir.inside());
        }
        self.changes_under(FileAction::Modify, dir);
    }

    /// Records that a command changes unnamed files under a directory. In the project a snapshot
    /// finds them. Elsewhere the directory is named, unless it holds everybody's files.
    pub fn changes_under(&mut self, action: FileAction, dir: &Arg) {
        self.verdict.at_least(Class::Write);
        let Some(path) = self.locate(&dir.join(&Arg::known("."))) else { return };
        let place = self.place;
        self.verdict.guard_store(&path, place);
        if path == place.project() || !self.spend(place.worktrees().len()) {
            return;
        }
        let in_worktree = place.worktrees().iter().any(|worktree| path.starts_with(worktree));
        let scanned = path.starts_with(place.project()) && !place.is_home(place.project()) && !in_worktree;
        let too_wide = place.is_home(&path) || place.project().starts_with(&path);
        if !scanned && !place.is_shared(&path) && (action == FileAction::Remove || !too_wide) {
            self.verdict.name(path, place);
        }
    }

    /// Names some of the project's linked worktrees.
    pub fn changes_worktrees(&mut self, wanted: impl Fn(&Path) -> bool) {
        let place = self.place;
        for worktree in place.worktrees() {
            if self.spend(1) && wanted(worktree) && self.spend(LOOKUP) {
                self.verdict.name(worktree.clone(), place);
            }
        }
    }
}
