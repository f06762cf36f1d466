//! From operands to the paths that a snapshot should save.

use std::path::{Path, PathBuf};

use oops_common::{home, system::System};

use super::{arg::Arg, syntax::Grammar, walk::Shell};
use crate::{place::tidy, verdict::Class};

/// The steps that it takes to look a path up.
const LOOKUP: usize = 128;

/// What a command does to an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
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

    /// An operand as a path from the top, in the system's own form, as far as that is known.
    pub fn absolute(&self, operand: &Arg) -> Arg {
        let cwd = self.cwd();
        let is_git_bash = self.grammar != Grammar::PowerShell;
        cwd.join(&operand.with(self.place.native(&operand.text, &cwd.text, is_git_bash)))
    }

    /// The absolute path of an operand, if it is known.
    pub fn locate(&self, operand: &Arg) -> Option<PathBuf> {
        let full = self.absolute(operand);
        let path = full.whole.then(|| tidy(&full.path(), true))?;
        let follows = full.text.ends_with('/') || full.text.ends_with("/.");
        Some(if follows && path.is_symlink() { home::resolve(&path) } else { path })
    }

    pub fn is_dir(&self, operand: &Arg) -> bool {
        self.locate(operand).is_some_and(|path| path.is_dir())
    }

    pub fn exists(&self, operand: &Arg) -> bool {
        self.locate(operand).is_some_and(|path| path.symlink_metadata().is_ok())
    }

    /// Records what a command does to each of some operands.
    pub fn changes_all(&mut self, class: Class, effect: Effect, operands: &[Arg]) {
        self.verdict.at_least(class);
        if self.spend(operands.len()) {
            operands.iter().for_each(|operand| self.changes(class, effect, operand));
        }
    }

    /// Records what a command does to an operand.
    pub fn changes(&mut self, class: Class, effect: Effect, operand: &Arg) {
        if self.is_sink(operand) {
            return;
        }
        self.verdict.at_least(class);
        // A glob that is still one has matched nothing.
        if operand.is("") || operand.pattern.is_some() || !self.spend(LOOKUP + 4 * operand.text.len()) {
            return;
        }
        match (self.locate(operand), effect) {
            (None, Effect::Create) => {}
            (None, _) => self.changes_unknown(effect, operand),
            (Some(path), Effect::Create) if path.is_dir() => self.verdict.guard_store(&path, self.place),
            (Some(path), Effect::Modify) if self.place.project().starts_with(&path) || self.place.is_home(&path) => {
                self.changes_unknown(effect, &operand.inside());
            }
            (Some(path), _) => {
                self.guard_holder(effect, &path);
                self.verdict.name(path, self.place);
            }
        }
    }

    /// Asks before a directory goes that is too much to save, or has the store somewhere in it.
    fn guard_holder(&mut self, effect: Effect, dir: &Path) {
        if effect != Effect::Remove {
            return;
        }
        let dir = home::resolve_parent(dir);
        if self.place.home().is_some_and(|home| home::resolve(Path::new(home)).starts_with(&dir)) {
            self.verdict.ask = Some("delete the home directory");
        } else if self.place.store().is_some_and(|store| store.starts_with(&dir)) {
            self.verdict.ask = Some("delete the store that holds the snapshots");
        }
    }

    /// Asks before all that is in the home directory goes, as by `rm -rf ~/*`.
    pub fn guard_home(&mut self, operands: &[Arg]) {
        let takes_all = |operand: &&Arg| operand.pattern.is_some() && ["*", ".*"].contains(&&*operand.base().text);
        for operand in operands.iter().filter(takes_all) {
            if self.locate(&operand.parent()).is_some_and(|dir| self.place.is_home(&dir)) {
                self.verdict.ask = Some("delete the home directory");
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

    /// An operand of which only the beginning is known.
    fn changes_unknown(&mut self, effect: Effect, operand: &Arg) {
        let full = self.absolute(operand);
        let Some((dir, start)) = full.text.rsplit_once('/') else { return self.verdict.sweep = true };
        let (dir, project) = (Arg::known(format!("{dir}/")), self.place.project());
        let path = tidy(&dir.path(), true);
        let toward_project = project.strip_prefix(&path).is_ok_and(|rest| Arg::from(rest).text.starts_with(start));
        self.verdict.sweep |= operand.text.is_empty() || toward_project || path.starts_with(project);
        self.changes_under(effect, &dir);
        if effect == Effect::Remove && path.starts_with(project) && path != project {
            let reach = format!("{}/{start}", Arg::from(path.as_path()).text);
            self.changes_worktrees(|worktree| Arg::from(worktree).text.starts_with(&reach));
        }
    }

    /// Records that a command puts files of unknown names into a directory, over any that are there.
    pub fn fills(&mut self, dir: &Arg) {
        if self.locate(dir).is_none_or(|path| self.place.project().starts_with(path)) {
            return self.changes(Class::Write, Effect::Modify, &dir.inside());
        }
        self.changes_under(Effect::Modify, dir);
    }

    /// Records that a command changes unnamed files under a directory. In the project a snapshot
    /// finds them. Elsewhere the directory is named, unless it holds everybody's files.
    pub fn changes_under(&mut self, effect: Effect, dir: &Arg) {
        self.verdict.at_least(Class::Write);
        let (Some(path), place) = (self.locate(&dir.join(&Arg::known("."))), self.place) else { return };
        self.verdict.guard_store(&path, place);
        if path == place.project() || !self.spend(place.worktrees().len()) {
            return;
        }
        let in_worktree = place.worktrees().iter().any(|worktree| path.starts_with(worktree));
        let scanned = path.starts_with(place.project()) && !place.is_home(place.project()) && !in_worktree;
        let too_wide = place.is_home(&path) || place.project().starts_with(&path);
        if !scanned && !place.is_shared(&path) && (effect == Effect::Remove || !too_wide) {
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
