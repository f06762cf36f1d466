//! The grammar of commands. The parser never backs up, and gives `None` for what it cannot read.

mod cursor;
mod documents;
mod words;

use cursor::Parser;
use words::Until;

use crate::syntax::{Assignment, Grammar, Node, Part, Redirect, Script, Word, declares_variables, is_name};

/// The reserved words that end a list of commands.
const CLOSERS: [&str; 8] = ["then", "elif", "else", "fi", "do", "done", "esac", "}"];

/// The left side of an assignment.
struct Assigned<'a> {
    name: &'a str,
    /// The operator is `+=`.
    appends: bool,
}

pub fn parse(text: &str, grammar: Grammar) -> Script {
    let mut parser = Parser::new(text, grammar);
    let mut nodes = Vec::new();
    let broken = parser.list_into(&mut nodes).is_none() || !parser.rest.is_empty();
    Script { nodes, broken, ..parser.script }
}

impl<'a> Parser<'a> {
    pub fn list(&mut self) -> Option<Vec<Node>> {
        let mut nodes = Vec::new();
        self.nested(|parser| parser.list_into(&mut nodes)).map(|()| nodes)
    }

    fn list_into(&mut self, nodes: &mut Vec<Node>) -> Option<()> {
        loop {
            self.lines();
            let closed = self.peek().is_none_or(|c| c == ')' || c == '`' && self.in_backticks);
            let arm_ends = self.rest.starts_with(";;") || self.rest.starts_with(";&");
            if closed || arm_ends || CLOSERS.iter().any(|closer| self.at_keyword(closer)) {
                return Some(());
            }
            let node = self.alternatives()?;
            let is_disowned = self.grammar == Grammar::Zsh && (self.eat("&!") || self.eat("&|"));
            nodes.push(if is_disowned || self.eat("&") { Node::Background(node.into()) } else { node });
            if !self.rest.starts_with(";;") && !self.rest.starts_with(";&") {
                self.eat(";");
            }
        }
    }

    /// One `rule`, or several with a `separator` between them.
    fn separated(
        &mut self,
        rule: fn(&mut Self) -> Option<Node>,
        separator: fn(&mut Self) -> bool,
        join: fn(Vec<Node>) -> Node,
    ) -> Option<Node> {
        let mut nodes = vec![rule(self)?];
        while separator(self) {
            self.lines();
            nodes.push(rule(self)?);
        }
        if nodes.len() == 1 { nodes.pop() } else { Some(join(nodes)) }
    }

    fn alternatives(&mut self) -> Option<Node> {
        let chain = |parser: &mut Self| parser.separated(Self::pipeline, |parser| parser.eat("&&"), Node::And);
        self.separated(chain, |parser| parser.eat("||"), Node::Or)
    }

    fn pipeline(&mut self) -> Option<Node> {
        let pipe = |parser: &mut Self| !parser.rest.starts_with("||") && (parser.eat("|&") || parser.eat("|"));
        self.separated(Self::command, pipe, Node::Pipeline)
    }

    fn command(&mut self) -> Option<Node> {
        while self.keyword("!").is_some() || self.eat("time -p ") || self.keyword("time").is_some() {}
        let mut redirects = Vec::new();
        let node = match self.grammar {
            Grammar::Bash | Grammar::Zsh => self.compound(&mut redirects)?,
            Grammar::PowerShell => {
                // The call operator. Blocks and parentheses are parts of words.
                self.eat("&");
                self.simple(&mut redirects)?
            }
        };
        while self.redirect(&mut redirects)? {}
        Some(if redirects.is_empty() { node } else { Node::Redirected(node.into(), redirects) })
    }

    fn compound(&mut self, redirects: &mut Vec<Redirect>) -> Option<Node> {
        if self.eat("((") {
            Some(Node::Words(vec![self.arithmetic()?]))
        } else if self.eat("(") {
            let nodes = self.list()?;
            self.expect(")").map(|()| Node::Subshell(nodes))
        } else if self.keyword("{").is_some() {
            self.block("}").map(Node::Sequence)
        } else if self.keyword("[[").is_some() {
            self.test()
        } else if self.keyword("if").is_some() {
            self.conditional()
        } else if self.keyword("while").or_else(|| self.keyword("until")).is_some() {
            let mut nodes = self.block("do")?;
            nodes.extend(self.block("done")?);
            Some(Node::Branch(nodes))
        } else if self.keyword("for").is_some() {
            self.for_loop()
        } else if self.keyword("case").is_some() {
            self.case()
        } else if self.keyword("function").is_some() {
            let name = self.word()?;
            self.function(&name)
        } else {
            self.simple(redirects)
        }
    }

    fn block(&mut self, closer: &str) -> Option<Vec<Node>> {
        let nodes = self.list()?;
        self.keyword(closer).map(|()| nodes)
    }

    fn test(&mut self) -> Option<Node> {
        let mut words = Vec::new();
        while self.keyword("]]").is_none() {
            let operator = !self.rest.starts_with("<(") && !self.take_while(|c| "()<>&|\n".contains(c)).is_empty();
            if !operator {
                words.push(self.word()?);
            }
        }
        Some(Node::Words(words))
    }

    fn conditional(&mut self) -> Option<Node> {
        let mut nodes = Vec::new();
        loop {
            nodes.extend(self.block("then")?);
            nodes.push(Node::Branch(self.list()?));
            if self.keyword("elif").is_none() {
                break;
            }
        }
        if self.keyword("else").is_some() {
            nodes.push(Node::Branch(self.list()?));
        }
        self.keyword("fi").map(|()| Node::Sequence(nodes))
    }

    fn for_loop(&mut self) -> Option<Node> {
        self.blanks();
        let mut name = String::new();
        let mut items = Vec::new();
        if self.eat("((") {
            items.push(self.arithmetic()?);
        } else {
            name = self.word()?.bare()?.into();
            self.lines();
            if self.keyword("in").is_none() {
                items.push(Word(vec![Part::quoted_variable("@")]));
            }
            while !self.at_keyword("do") && self.at_word() {
                items.push(self.word()?);
            }
        }
        self.blanks();
        self.eat(";");
        self.lines();
        self.keyword("do")?;
        Some(Node::For { name, items, body: self.block("done")? })
    }

    fn case(&mut self) -> Option<Node> {
        let mut nodes = vec![Node::Words(vec![self.word()?])];
        self.lines();
        self.keyword("in")?;
        loop {
            self.lines();
            if self.keyword("esac").is_some() {
                return Some(Node::Sequence(nodes));
            }
            self.eat("(");
            let mut patterns = vec![self.word()?];
            while self.eat("|") {
                patterns.push(self.word()?);
            }
            self.expect(")")?;
            nodes.extend([Node::Words(patterns), Node::Branch(self.list()?)]);
            self.take_while(|c| c == ';' || c == '&');
        }
    }

    /// What follows a function's name.
    fn function(&mut self, name: &Word) -> Option<Node> {
        if self.eat("(") {
            self.blanks();
            self.expect(")")?;
        }
        self.lines();
        let name = if let [Part::Text { text, .. }] = &name.0[..] { text.clone() } else { String::new() };
        Some(Node::Function(name, self.nested(Self::command)?.into()))
    }

    fn at_word(&mut self) -> bool {
        self.blanks();
        self.rest.starts_with("<(") || self.rest.starts_with(">(") || self.peek().is_some_and(|c| !self.ends_word(c))
    }

    /// A word, and the blanks around it.
    fn word(&mut self) -> Option<Word> {
        if !self.at_word() {
            return None;
        }
        let mut word = Word::default();
        self.parts(&mut word, Until::Blank)?;
        self.blanks();
        Some(word)
    }

    fn simple(&mut self, redirects: &mut Vec<Redirect>) -> Option<Node> {
        let mut assignments = Vec::new();
        let mut words: Vec<Word> = Vec::new();
        loop {
            if self.redirect(redirects)? {
                continue;
            }
            if !self.at_word() {
                break;
            }
            let may_assign = words.first().is_none_or(|command| command.bare().is_some_and(declares_variables));
            if may_assign && let Some(target) = self.assigned() {
                assignments.push(Assignment { name: target.name.into(), words: self.value(&target)? });
            } else {
                words.push(self.word()?);
            }
        }
        if words.len() == 1 && assignments.is_empty() && redirects.is_empty() && self.rest.starts_with('(') {
            return self.function(&words[0]);
        }
        let empty = assignments.is_empty() && words.is_empty() && redirects.is_empty();
        (!empty && !self.rest.starts_with('(')).then_some(Node::Simple { assignments, words })
    }

    /// Takes `NAME=` or `NAME+=`.
    fn assigned(&mut self) -> Option<Assigned<'a>> {
        if self.grammar == Grammar::PowerShell && self.rest.starts_with('$') {
            return self.assigned_in_powershell().map(|name| Assigned { name, appends: false });
        }
        let (name, after) = self.rest.split_at(self.look(|c| c.is_ascii_alphanumeric() || c == '_'));
        let operator = ["=", "+="].into_iter().find(|operator| is_name(name) && after.starts_with(operator))?;
        self.advance(name.len() + operator.len());
        Some(Assigned { name, appends: operator == "+=" })
    }

    /// Takes `$name = `, if a string or a variable follows. Anything else there is a command.
    fn assigned_in_powershell(&mut self) -> Option<&'a str> {
        let length = self.look(|c| c.is_ascii_alphanumeric() || c == '_' || c == '$');
        let (name, after) = self.rest[1..].split_at(length - 1);
        let value = after.trim_start_matches(' ').strip_prefix('=')?.trim_start_matches(' ');
        if !is_name(name) || !value.starts_with(['"', '\'', '$']) {
            return None;
        }
        self.advance(self.rest.len() - value.len());
        Some(name)
    }

    /// An assignment's one word, or the words of an array.
    fn value(&mut self, target: &Assigned) -> Option<Vec<Word>> {
        let mut first = Word::default();
        if target.appends {
            first.0.push(Part::quoted_variable(target.name));
        }
        let mut words = vec![first];
        if !self.eat("(") {
            return self.parts(&mut words[0], Until::Blank).map(|()| words);
        }
        // Two words or more, one of which may be empty, tell an array from a string.
        self.lines();
        while !self.eat(")") {
            words.push(self.word()?);
            self.lines();
        }
        Some(words)
    }

    /// Takes a redirection if there is one.
    fn redirect(&mut self, redirects: &mut Vec<Redirect>) -> Option<bool> {
        const OPERATORS: [&str; 12] = ["&>>", "&>", "<<<", "<<-", "<<", "<>", "<&", "<", ">>", ">|", ">&", ">"];
        self.blanks();
        let after = &self.rest[self.look(|c| c.is_ascii_digit())..];
        let Some(operator) = OPERATORS.into_iter().find(|operator| after.starts_with(operator)) else {
            return Some(false);
        };
        let substitutes = after.starts_with("<(") || after.starts_with(">(");
        let has_descriptor = after.len() < self.rest.len();
        // In `echo 2&>file`, the number is an argument.
        if substitutes || has_descriptor && operator.starts_with('&') {
            return Some(false);
        }
        self.advance(self.rest.len() - after.len() + operator.len());
        // In zsh, either of these after any `>` overrides `noclobber`.
        if self.grammar == Grammar::Zsh && operator.contains('>') && !self.eat("!") {
            self.eat("|");
        }
        let word = self.word()?;
        redirects.push(match operator {
            "<<" | "<<-" => self.await_document(&word, operator == "<<-")?,
            "<<<" => Redirect::Text(word),
            "<" | "<&" => Redirect::Read(word),
            ">>" | "&>>" | "<>" => Redirect::Append(word),
            ">&" => Redirect::Duplicate(word),
            _ => Redirect::Replace(word),
        });
        Some(true)
    }
}
