//! The state of the simulated shell: its directories, its variables, what it has found, and how much work it may still do.

use std::{collections::BTreeMap, mem, path::PathBuf, rc::Rc};

use oops_common::home;

use crate::{
    arg::{Arg, weight},
    class::Class,
    mention::Mentions,
    place::{Place, tidy},
    syntax::{Grammar, MAX_DEPTH, Node, Word},
    verdict::Verdict,
};

/// The most directories that the shell is thought to be in at once.
const MAX_DIRS: usize = 8;

pub struct Shell<'a> {
    pub place: &'a Place,
    pub verdict: Verdict,
    pub scope: Scope,
    pub grammar: Grammar,
    /// What the last command printed, as far as it is known: the next one's input in a pipeline.
    pub stream: Vec<Arg>,
    pub mentions: Mentions,
    pub functions: BTreeMap<String, Function>,
    /// The here-documents of the text that is being read.
    pub documents: Rc<[Word]>,
    /// The most steps that it may take.
    pub budget: usize,
    depth: usize,
}

/// What a subshell cannot change for its parent.
#[derive(Clone, Default)]
pub struct Scope {
    /// Where the shell may be. There are several after a `cd` that may not have happened.
    pub dirs: Vec<Arg>,
    /// Where it still is if a `cd` failed, for the commands that run regardless.
    stayed: Vec<Arg>,
    /// The stack of `pushd`.
    pub pushed: Vec<Arg>,
    pub variables: BTreeMap<Rc<str>, Rc<[Arg]>>,
    pub guesses: Vec<Guess>,
    /// Globs match hidden files.
    pub dotglob: bool,
    /// Globs ignore case.
    pub nocaseglob: bool,
    /// zsh has been told to split variables into words, as bash does.
    pub splits_words: bool,
}

#[derive(Clone)]
pub struct Function {
    pub body: Rc<Node>,
    /// The here-documents of the text that defined it.
    pub documents: Rc<[Word]>,
}

/// The values that an unknown variable has if some branch is taken, or is not.
#[derive(Clone)]
pub struct Guess {
    pub name: Rc<str>,
    pub values: Rc<[Arg]>,
}

impl<'a> Shell<'a> {
    pub fn new(place: &'a Place, budget: usize, mentions: Mentions) -> Self {
        Shell {
            place,
            verdict: Verdict::default(),
            scope: Scope { dirs: vec![place.cwd.as_path().into()], ..Scope::default() },
            grammar: Grammar::Bash,
            stream: vec![Arg::unknown()],
            mentions,
            functions: BTreeMap::new(),
            documents: Rc::default(),
            budget,
            depth: 0,
        }
    }

    pub fn finish(self) -> (Verdict, Mentions) {
        let changes_cwd = self.scope.dirs != [self.place.cwd.as_path().into()];
        (Verdict { wanders: changes_cwd, ..self.verdict }, self.mentions)
    }

    /// Pays for some work, and says whether it could. If not, it gives up on knowing what the command does.
    pub fn spend(&mut self, steps: usize) -> bool {
        if self.verdict.steps.saturating_add(steps) <= self.budget {
            self.verdict.steps += steps;
            return true;
        }
        self.verdict.steps += 1;
        self.budget = 0;
        self.give_up();
        false
    }

    /// Takes the command to be one that may do anything.
    pub fn give_up(&mut self) {
        self.verdict.at_least(Class::Write);
        self.verdict.sweep = true;
    }

    /// Pays for some work that may recurse, and does it unless that goes too deep.
    pub fn nested(&mut self, steps: usize, work: impl FnOnce(&mut Self)) {
        self.depth += 1;
        if self.depth > 2 * MAX_DEPTH {
            self.give_up();
        } else if self.spend(steps) {
            work(self);
        }
        self.depth -= 1;
    }

    /// Does something in a copy of this shell.
    pub fn subshell(&mut self, work: impl FnOnce(&mut Self)) {
        if let Some(outer) = self.copy_scope() {
            work(self);
            self.scope = outer;
        }
    }

    pub fn copy_scope(&mut self) -> Option<Scope> {
        let Scope { dirs, stayed, pushed, variables, .. } = &self.scope;
        let size = weight(dirs) + weight(stayed) + weight(pushed) + variables.len();
        self.spend(size).then(|| self.scope.clone())
    }

    pub fn cwd(&self) -> Arg {
        self.scope.dirs.first().cloned().unwrap_or_default()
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

    pub fn change_dir(&mut self, to: &Arg) {
        let from = self.cwd();
        let mut to = self.absolute(to);
        if to.whole {
            let path = tidy(&to.path(), false);
            // An earlier command, such as `mkdir`, may have made it.
            let made = self.verdict.paths.range(path.clone()..).next().is_some_and(|named| named.starts_with(&path));
            if !made && !path.is_dir() && self.scope.stayed.len() < MAX_DIRS {
                self.scope.stayed.push(from.clone());
            }
            self.mentions.enter(&path);
            to = path.as_path().into();
        }
        self.spend(to.text.len());
        self.set("OLDPWD", vec![from]);
        self.scope.dirs = vec![to];
    }

    /// Adds to the directories that the shell may be in.
    pub fn may_be_in(&mut self, dirs: Vec<Arg>) {
        for dir in dirs {
            if !self.scope.dirs.contains(&dir) {
                self.scope.dirs.push(dir);
            }
        }
        if self.scope.dirs.len() > MAX_DIRS {
            self.scope.dirs.splice(MAX_DIRS - 1.., [Arg::unknown()]);
        }
    }

    /// Prepares for a command that runs even if the last one failed: it gets no pipe, and a `cd` may not have happened.
    pub fn start_regardless(&mut self) {
        self.stream = vec![Arg::unknown()];
        let stayed = mem::take(&mut self.scope.stayed);
        self.may_be_in(stayed);
    }

    pub fn lookup(&mut self, name: &str) -> Vec<Arg> {
        let name = &*self.variable_key(name);
        match self.scope.variables.get(if name == "*" { "@" } else { name }).cloned() {
            Some(values) if self.spend(weight(&values)) => values.to_vec(),
            None if name == "PWD" => vec![self.cwd()],
            None if name == "NULL" && self.grammar == Grammar::PowerShell => vec![Arg::known("/dev/null")],
            None => vec![self.place.variable(name).map(Arg::known).unwrap_or_default()],
            Some(_) => vec![Arg::unknown()],
        }
    }

    /// PowerShell ignores the case of a variable's name.
    fn variable_key(&self, name: &str) -> String {
        if self.grammar == Grammar::PowerShell { name.to_ascii_uppercase() } else { name.to_owned() }
    }

    /// Sets a variable.
    pub fn set(&mut self, name: &str, values: Vec<Arg>) {
        let name = &*self.variable_key(name);
        if can_run_code(name) {
            self.verdict.at_least(Class::Write);
        }
        self.scope.guesses.retain(|guess| *guess.name != *name);
        self.scope.variables.insert(name.into(), values.into());
    }

    /// Sets `$@`, `$1` and so on.
    pub fn set_parameters(&mut self, parameters: &[Arg]) {
        self.set("@", parameters.to_vec());
        for n in 1..=9 {
            self.set(&n.to_string(), vec![parameters.get(n - 1).cloned().unwrap_or_default()]);
        }
    }
}

/// Whether a variable can make a program that only reads run another, as `GIT_PAGER` and `LD_PRELOAD` can.
fn can_run_code(variable: &str) -> bool {
    const PREFIXES: [&str; 6] = ["LD_", "DYLD_", "GIT_", "LESS", "BASH_", "RIPGREP_"];
    let last_word = variable.rsplit('_').next().unwrap_or_default();
    PREFIXES.iter().any(|prefix| variable.starts_with(prefix))
        || matches!(last_word, "PATH" | "PAGER" | "EDITOR" | "ENV" | "PS4")
}
