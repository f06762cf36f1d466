//! Goes through a tree as a shell would run it, keeping track of directories, variables and pipes.

use std::{mem, rc::Rc, slice};

use crate::{
    arg::{Arg, weight},
    class::Class,
    naming::FileAction,
    parse::parse,
    shell::{Function, Guess, Shell},
    syntax::{Assignment, Grammar, Node, Part, Redirect, Word, declares_variables},
};

/// The most guesses at uncertain variables that each command is read with.
const MAX_GUESSES: usize = 8;

impl Shell<'_> {
    /// Reads text in this shell.
    pub fn source(&mut self, text: &str, grammar: Grammar) {
        if !self.spend(text.len()) {
            return;
        }
        let script = parse(text, grammar);
        self.verdict.steps += script.steps;
        if script.broken {
            self.give_up();
        }
        let outer_documents = mem::replace(&mut self.documents, script.documents.into());
        let outer_grammar = mem::replace(&mut self.grammar, grammar);
        self.sequence(&script.nodes);
        self.documents = outer_documents;
        self.grammar = outer_grammar;
    }

    /// What some commands print, as in `$(…)`.
    pub fn output_of(&mut self, nodes: &[Node]) -> Vec<Arg> {
        let input = mem::replace(&mut self.stream, vec![Arg::unknown()]);
        self.subshell(|shell| shell.sequence(nodes));
        mem::replace(&mut self.stream, input)
    }

    fn sequence(&mut self, nodes: &[Node]) {
        for (n, node) in nodes.iter().enumerate() {
            if n > 0 {
                self.start_regardless();
            }
            self.node(node);
        }
        if nodes.len() > 1 {
            self.stream.push(Arg::unknown());
        }
    }

    fn node(&mut self, node: &Node) {
        self.nested(1, |shell| match node {
            Node::Simple { assignments, words } => shell.with_each_guess(|shell| shell.simple(assignments, words)),
            Node::Redirected(node, redirects) => {
                shell.with_each_guess(|shell| redirects.iter().for_each(|redirect| shell.redirect(redirect)));
                shell.node(node);
            }
            Node::Pipeline(nodes) => nodes.iter().for_each(|node| shell.subshell(|shell| shell.node(node))),
            Node::And(nodes) => nodes.iter().for_each(|node| shell.node(node)),
            Node::Or(nodes) => {
                if let [first, fallbacks @ ..] = &nodes[..] {
                    shell.node(first);
                    for node in fallbacks {
                        shell.start_regardless();
                        shell.branch(slice::from_ref(node));
                    }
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
                let function = Function { body: Rc::clone(body), documents: Rc::clone(&shell.documents) };
                shell.functions.insert(name.clone(), function);
            }
            Node::For { name, items, body } => shell.in_each_dir(|shell| shell.for_loop(name, items, body)),
            Node::Words(words) => {
                shell.expand(words);
            }
        });
    }

    /// Reads commands that may not run. A variable that they set becomes unknown, with its old and new values as guesses.
    fn branch(&mut self, nodes: &[Node]) {
        let Some(before) = self.copy_scope() else { return };
        self.sequence(nodes);
        let mut guesses = before.guesses;
        guesses.append(&mut self.scope.guesses);
        for (name, values) in &mut self.scope.variables {
            let old = before.variables.get(name);
            if old.is_some_and(|old| Rc::ptr_eq(old, values)) {
                continue;
            }
            if let Some(old) = old {
                guesses.push(Guess { name: Rc::clone(name), values: Rc::clone(old) });
            }
            let new = mem::replace(values, [Arg::unknown()].into());
            guesses.push(Guess { name: Rc::clone(name), values: new });
        }
        self.scope.guesses = newest_useful(guesses);
        self.may_be_in(before.dirs);
    }

    fn for_loop(&mut self, name: &str, items: &[Word], body: &[Node]) {
        let items = self.expand(items);
        for item in self.matched(&items) {
            if !self.spend(1) {
                break;
            }
            self.start_regardless();
            self.set(name, vec![item]);
            self.sequence(body);
        }
        self.stream = vec![Arg::unknown()];
    }

    /// Does something once for each guess, which may name more, and then with what is certain.
    fn with_each_guess(&mut self, work: impl Fn(&mut Self)) {
        // Most of the budget is kept for what is certain.
        let guesses = if self.verdict.steps < self.budget / 8 { self.scope.guesses.clone() } else { Vec::new() };
        for Guess { name, values } in guesses {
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

    /// Does something once for each directory that the shell may be in.
    fn in_each_dir(&mut self, work: impl Fn(&mut Self)) {
        if self.scope.dirs.len() == 1 {
            return work(self);
        }
        let input = self.stream.clone();
        let mut reached = Vec::new();
        for dir in self.scope.dirs.clone() {
            if self.spend(weight(&input) + dir.text.len() / 16) {
                self.scope.dirs = vec![dir];
                self.stream = input.clone();
                work(self);
                reached.append(&mut self.scope.dirs);
            }
        }
        self.may_be_in(reached);
    }

    fn simple(&mut self, assignments: &[Assignment], words: &[Word]) {
        let args = self.expand(words);
        self.call_function(&args);
        let stay_set = args.first().is_none_or(|command| declares_variables(&command.text));
        if stay_set || assignments.is_empty() {
            self.assign(assignments);
            self.run(&args);
        } else if let Some(before) = self.copy_scope() {
            // In `A=1 make`, the variable is set for that command alone.
            self.assign(assignments);
            self.run(&args);
            for Assignment { name, .. } in assignments {
                let name = name.as_str();
                match before.variables.get(name) {
                    Some(old) => self.scope.variables.insert(name.into(), old.clone()),
                    None => self.scope.variables.remove(name),
                };
            }
        }
    }

    fn assign(&mut self, assignments: &[Assignment]) {
        for Assignment { name, words } in assignments {
            let values = if let [word] = &words[..] { self.value(word) } else { self.array(words) };
            self.set(name, values);
        }
    }

    /// Reads a function's body with the arguments of a call, if the command is one.
    fn call_function(&mut self, args: &[Arg]) {
        let Some(Function { body, documents }) = args.first().and_then(|name| self.functions.get(&name.text)).cloned()
        else {
            return;
        };
        let outer = mem::replace(&mut self.documents, documents);
        let parameters = self.matched(&args[1..]);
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
        match redirect {
            Redirect::Replace(word) => self.write_to(Class::Risky, word),
            Redirect::Append(word) => self.write_to(Class::Write, word),
            Redirect::Duplicate(word) => {
                for target in self.array(slice::from_ref(word)) {
                    let is_descriptor = target.whole && target.text.chars().all(|c| c.is_ascii_digit() || c == '-');
                    if !is_descriptor {
                        self.changes(Class::Risky, FileAction::Modify, &target);
                    }
                }
            }
            Redirect::Text(word) => self.stream = self.value(word),
            Redirect::Document(index) => self.stream = self.value(&self.documents.clone()[*index]),
            Redirect::Read(Word(parts)) if let [Part::Pipe(nodes)] = &parts[..] => {
                self.verdict.at_least(Class::Write);
                self.stream = self.output_of(nodes);
            }
            Redirect::Read(word) => {
                // Commands may hide in the file's name.
                self.value(word);
                self.stream = vec![Arg::unknown()];
            }
        }
    }

    fn write_to(&mut self, class: Class, word: &Word) {
        for target in self.array(slice::from_ref(word)) {
            self.changes(class, FileAction::Modify, &target);
        }
    }
}

/// The last few guesses whose values are known, each once and in the same order.
fn newest_useful(guesses: Vec<Guess>) -> Vec<Guess> {
    let mut kept: Vec<Guess> = Vec::new();
    for guess in guesses.into_iter().rev() {
        let is_known = guess.values.first().is_some_and(|value| value.whole);
        let is_repeated = kept.iter().any(|other| Rc::ptr_eq(&other.values, &guess.values));
        if is_known && !is_repeated && kept.len() < MAX_GUESSES {
            kept.insert(0, guess);
        }
    }
    kept
}
