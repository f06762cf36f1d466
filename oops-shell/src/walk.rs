//! Goes through a tree as a shell would run it, keeping track of directories, variables and pipes.

use std::{collections::BTreeMap, mem, rc::Rc, slice};

use super::{
    MAX_DEPTH,
    arg::Arg,
    mention::Mentions,
    naming::Effect,
    parse::parse,
    syntax::{Grammar, Node, Part, Redirect, Word},
};
use crate::{
    place::{Place, tidy},
    verdict::{Class, Verdict},
};

/// The most directories that the shell is thought to be in at once.
const MAX_DIRS: usize = 8;

/// The most guesses at uncertain variables that each command is read with.
const MAX_GUESSES: usize = 8;

pub struct Shell<'a> {
    pub place: &'a Place,
    pub verdict: Verdict,
    pub scope: Scope,
    pub grammar: Grammar,
    /// What the last command printed, as far as it is known: the next one's input in a pipeline.
    pub stream: Vec<Arg>,
    pub mentions: Mentions,
    /// Each function's body, and the here-documents of the text that it is in.
    functions: BTreeMap<String, (Rc<Node>, Rc<[Word]>)>,
    documents: Rc<[Word]>,
    budget: usize,
    depth: usize,
}

/// What a subshell cannot change for its parent.
#[derive(Clone, Default)]
pub struct Scope {
    /// Where the shell may be. There are several after a `cd` that may not have happened.
    dirs: Vec<Arg>,
    /// Where it still is if a `cd` failed, for the commands that run regardless.
    stayed: Vec<Arg>,
    /// The stack of `pushd`.
    pub pushed: Vec<Arg>,
    pub variables: BTreeMap<Rc<str>, Rc<[Arg]>>,
    /// The values that unknown variables have if some branch is taken, or is not.
    guesses: Vec<(Rc<str>, Rc<[Arg]>)>,
    /// Globs match hidden files.
    pub dotglob: bool,
    /// Globs ignore case.
    pub nocaseglob: bool,
    /// zsh has been told to split variables into words, as bash does.
    pub splits_words: bool,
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
        let wanders = self.scope.dirs != [self.place.cwd.as_path().into()];
        (Verdict { wanders, ..self.verdict }, self.mentions)
    }

    /// Pays for some work, or gives up on knowing what the command does.
    pub fn spend(&mut self, steps: usize) -> bool {
        let afforded = self.verdict.steps.saturating_add(steps) <= self.budget;
        self.verdict.steps += if afforded { steps } else { 1 };
        if !afforded {
            self.give_up();
            self.budget = 0;
        }
        afforded
    }

    fn give_up(&mut self) {
        self.verdict.at_least(Class::Write);
        self.verdict.sweep = true;
    }

    /// Does something that may come back to itself.
    pub fn nested(&mut self, steps: usize, work: impl FnOnce(&mut Self)) {
        self.depth += 1;
        if self.depth > 2 * MAX_DEPTH {
            self.give_up();
        } else if self.spend(steps) {
            work(self);
        }
        self.depth -= 1;
    }

    /// Reads text in this shell.
    pub fn source(&mut self, text: &str, grammar: Grammar) {
        if !self.spend(text.len()) {
            return;
        }
        let program = parse(text, grammar);
        self.verdict.steps += program.steps;
        if program.broken {
            self.give_up();
        }
        let outer_documents = mem::replace(&mut self.documents, program.documents.into());
        let outer_grammar = mem::replace(&mut self.grammar, grammar);
        self.sequence(&program.nodes);
        self.documents = outer_documents;
        self.grammar = outer_grammar;
    }

    /// Does something in a copy of this shell.
    pub fn subshell(&mut self, work: impl FnOnce(&mut Self)) {
        if let Some(outer) = self.copy_scope() {
            work(self);
            self.scope = outer;
        }
    }

    fn copy_scope(&mut self) -> Option<Scope> {
        let Scope { dirs, stayed, pushed, variables, .. } = &self.scope;
        let size = weight(dirs) + weight(stayed) + weight(pushed) + variables.len();
        self.spend(size).then(|| self.scope.clone())
    }

    pub fn output_of(&mut self, nodes: &[Node]) -> Vec<Arg> {
        let input = mem::replace(&mut self.stream, vec![Arg::unknown()]);
        self.subshell(|shell| shell.sequence(nodes));
        mem::replace(&mut self.stream, input)
    }

    pub fn cwd(&self) -> Arg {
        self.scope.dirs.first().cloned().unwrap_or_default()
    }

    pub fn change_dir(&mut self, to: &Arg) {
        let from = self.cwd();
        let mut to = self.absolute(to);
        if to.whole {
            let path = tidy(&to.path(), false);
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

    fn may_be_in(&mut self, dirs: Vec<Arg>) {
        for dir in dirs {
            if !self.scope.dirs.contains(&dir) {
                self.scope.dirs.push(dir);
            }
        }
        if self.scope.dirs.len() > MAX_DIRS {
            self.scope.dirs.splice(MAX_DIRS - 1.., [Arg::unknown()]);
        }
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

    /// Sets a variable. Some make a program that only reads run another.
    pub fn set(&mut self, name: &str, values: Vec<Arg>) {
        let name = &*self.variable_key(name);
        let starts = ["LD_", "DYLD_", "GIT_", "LESS", "BASH_", "RIPGREP_"].iter().any(|start| name.starts_with(start));
        if starts || ["PATH", "PAGER", "EDITOR", "ENV", "PS4"].iter().any(|end| name.rsplit('_').next() == Some(end)) {
            self.verdict.at_least(Class::Write);
        }
        self.scope.guesses.retain(|(guessed, _)| **guessed != *name);
        self.scope.variables.insert(name.into(), values.into());
    }

    /// Sets `$@`, `$1` and so on.
    pub fn set_parameters(&mut self, parameters: &[Arg]) {
        self.set("@", parameters.to_vec());
        for n in 1..=9 {
            self.set(&n.to_string(), vec![parameters.get(n - 1).cloned().unwrap_or_default()]);
        }
    }

    fn sequence(&mut self, nodes: &[Node]) {
        for (n, node) in nodes.iter().enumerate() {
            if n > 0 {
                self.regardless();
            }
            self.node(node);
        }
        if nodes.len() > 1 {
            self.stream.push(Arg::unknown());
        }
    }

    /// Prepares for a command that runs whatever became of the last one.
    fn regardless(&mut self) {
        self.stream = vec![Arg::unknown()];
        let stayed = mem::take(&mut self.scope.stayed);
        self.may_be_in(stayed);
    }

    fn node(&mut self, node: &Node) {
        self.nested(1, |shell| match node {
            Node::Simple { assignments, words } => shell.in_each_case(|shell| shell.simple(assignments, words)),
            Node::Redirected(node, redirects) => {
                shell.in_each_case(|shell| redirects.iter().for_each(|redirect| shell.redirect(redirect)));
                shell.node(node);
            }
            Node::Pipeline(nodes) => nodes.iter().for_each(|node| shell.subshell(|shell| shell.node(node))),
            Node::And(nodes) => nodes.iter().for_each(|node| shell.node(node)),
            Node::Or(nodes) => {
                nodes.iter().take(1).for_each(|node| shell.node(node));
                for node in nodes.iter().skip(1) {
                    shell.regardless();
                    shell.branch(slice::from_ref(node));
                }
                shell.stream.push(Arg::unknown());
            }
            Node::Sequence(nodes) => shell.sequence(nodes),
            Node::Subshell(nodes) => shell.subshell(|shell| shell.sequence(nodes)),
            Node::Background(node) => {
                shell.subshell(|shell| shell.node(node));
                shell.verdict.background = true;
            }
            Node::Branch(nodes) => shell.branch(nodes),
            Node::Function(name, body) => {
                // It may be called in ways that are not seen.
                shell.branch(slice::from_ref(body));
                shell.functions.insert(name.clone(), (Rc::clone(body), Rc::clone(&shell.documents)));
            }
            Node::For { name, items, body } => shell.in_each_dir(|shell| shell.for_loop(name, items, body)),
            Node::Words(words) => drop(shell.expand(words)),
        });
    }

    /// After commands that may not have run, what they changed is uncertain.
    fn branch(&mut self, nodes: &[Node]) {
        let Some(before) = self.copy_scope() else { return };
        self.sequence(nodes);
        let mut guesses = [before.guesses, mem::take(&mut self.scope.guesses)].concat();
        for (name, values) in &mut self.scope.variables {
            let old = before.variables.get(name);
            if old.is_none_or(|old| !Rc::ptr_eq(old, values)) {
                let new = mem::replace(values, [Arg::unknown()].into());
                guesses.extend(old.cloned().into_iter().chain([new]).map(|values| (Rc::clone(name), values)));
            }
        }
        for guess in guesses.into_iter().rev().filter(|(_, values)| values.first().is_some_and(|value| value.whole)) {
            let kept = &mut self.scope.guesses;
            if kept.len() < MAX_GUESSES && !kept.iter().any(|(_, values)| Rc::ptr_eq(values, &guess.1)) {
                kept.insert(0, guess);
            }
        }
        self.may_be_in(before.dirs);
    }

    fn for_loop(&mut self, name: &str, items: &[Word], body: &[Node]) {
        let items = self.expand(items);
        for item in self.matched(&items) {
            if !self.spend(1) {
                break;
            }
            self.regardless();
            self.set(name, vec![item]);
            self.sequence(body);
        }
        self.stream = vec![Arg::unknown()];
    }

    /// Does something once for each guess, which may name more, and then with what is certain.
    fn in_each_case(&mut self, work: impl Fn(&mut Self)) {
        // Most of the budget is kept for what is certain.
        let guesses = if self.verdict.steps < self.budget / 8 { self.scope.guesses.clone() } else { Vec::new() };
        for (name, values) in guesses {
            let input = if self.spend(weight(&self.stream)) { self.stream.clone() } else { Vec::new() };
            self.subshell(|shell| {
                shell.scope.guesses.clear();
                shell.scope.variables.insert(name, values);
                shell.in_each_dir(&work);
            });
            self.stream = input;
        }
        self.in_each_dir(work);
    }

    fn in_each_dir(&mut self, work: impl Fn(&mut Self)) {
        if self.scope.dirs.len() == 1 {
            return work(self);
        }
        let (input, mut reached) = (self.stream.clone(), Vec::new());
        for dir in self.scope.dirs.clone() {
            if self.spend(weight(&input) + dir.text.len() / 16) {
                (self.scope.dirs, self.stream) = (vec![dir], input.clone());
                work(self);
                reached.append(&mut self.scope.dirs);
            }
        }
        self.may_be_in(reached);
    }

    fn simple(&mut self, assignments: &[(String, Vec<Word>)], words: &[Word]) {
        let args = self.expand(words);
        self.call_function(&args);
        let assign = |shell: &mut Self| {
            for (name, words) in assignments {
                let values = if let [word] = &words[..] { shell.value(word) } else { shell.array(words) };
                shell.set(name, values);
            }
        };
        let declares = args.first().is_none_or(|arg| matches!(&*arg.text, "export" | "local" | "declare" | "readonly"));
        if declares || assignments.is_empty() {
            assign(self);
            self.run(&args);
        } else if let Some(before) = self.copy_scope() {
            assign(self);
            self.run(&args);
            for name in assignments.iter().map(|(name, _)| name.as_str()) {
                match before.variables.get(name) {
                    Some(old) => drop(self.scope.variables.insert(name.into(), old.clone())),
                    None => drop(self.scope.variables.remove(name)),
                }
            }
        }
    }

    /// Reads a function's body with the arguments of a call, if the command is one.
    fn call_function(&mut self, args: &[Arg]) {
        let Some((body, documents)) = args.first().and_then(|name| self.functions.get(&name.text)).cloned() else {
            return;
        };
        let (outer, parameters) = (mem::replace(&mut self.documents, documents), self.matched(&args[1..]));
        self.subshell(|shell| {
            shell.set_parameters(&parameters);
            shell.node(&body);
        });
        self.documents = outer;
    }

    fn array(&mut self, words: &[Word]) -> Vec<Arg> {
        let args = self.expand(words);
        self.matched(&args)
    }

    fn redirect(&mut self, redirect: &Redirect) {
        let (word, class) = match redirect {
            Redirect::Replace(word) | Redirect::Duplicate(word) => (word, Class::Risky),
            Redirect::Append(word) => (word, Class::Write),
            Redirect::Text(word) => return self.stream = self.value(word),
            Redirect::Document(index) => return self.stream = self.value(&self.documents.clone()[*index]),
            Redirect::Read(Word(parts)) if let [Part::Pipe(nodes)] = &parts[..] => {
                self.verdict.at_least(Class::Write);
                return self.stream = self.output_of(nodes);
            }
            Redirect::Read(word) => {
                self.value(word);
                return self.stream = vec![Arg::unknown()];
            }
        };
        for target in self.array(slice::from_ref(word)) {
            let descriptor = target.whole && target.text.chars().all(|c| c.is_ascii_digit() || c == '-');
            if !(descriptor && matches!(redirect, Redirect::Duplicate(_))) {
                self.changes(class, Effect::Modify, &target);
            }
        }
    }
}

/// What it costs to copy arguments.
pub fn weight(args: &[Arg]) -> usize {
    args.iter().map(|arg| 1 + arg.text.len() / 8).sum()
}
