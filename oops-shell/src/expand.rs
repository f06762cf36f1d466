//! From words to arguments: tildes, variables, command output, braces and field splitting.

use glob::Pattern;

use super::{
    MAX_DEPTH,
    arg::Arg,
    syntax::{Grammar, Part, Word},
    walk::Shell,
};
use crate::verdict::Class;

/// A character on its way through expansion, with what may still happen to it.
#[derive(Clone, Copy, PartialEq)]
enum Atom {
    /// Typed without quotes: it may be part of a brace or a glob.
    Bare(char),
    /// From an unquoted expansion: it may split the word, or be part of a glob.
    Loose(char),
    Quoted(char),
    /// A pair of quotes, which makes a word even of nothing.
    Quotes,
    /// The border between two elements of a list.
    Border,
    Unknown,
}

impl Shell<'_> {
    /// The arguments that words become. Globs are left for [`Shell::matched`].
    pub fn expand(&mut self, words: &[Word]) -> Vec<Arg> {
        let mut args = Vec::new();
        for word in words {
            let (atoms, mut spellings) = (self.atoms(word), Vec::new());
            self.braces(atoms, 0, &mut spellings);
            let splits = |atom: &Atom| matches!(atom, Atom::Border | Atom::Loose(' ' | '\t' | '\n'));
            let fields = spellings.iter().flat_map(|atoms| atoms.split(splits)).filter(|field| !field.is_empty());
            args.extend(fields.map(|field| self.argument(field)));
        }
        args
    }

    /// A word that is neither split nor matched, such as an assignment's value.
    pub fn value(&mut self, word: &Word) -> Vec<Arg> {
        let atoms = self.atoms(word);
        let fields = atoms.split(|atom| *atom == Atom::Border).map(|field| self.argument(field));
        fields.map(|arg| Arg { pattern: None, ..arg }).collect()
    }

    fn atoms(&mut self, word: &Word) -> Vec<Atom> {
        let mut atoms = Vec::new();
        for part in &word.0 {
            let (values, quoted) = match part {
                Part::Text { text, quoted } => {
                    if self.spend(text.len() + 1) {
                        atoms.extend(quoted.then_some(Atom::Quotes));
                        atoms.extend(text.chars().map(if *quoted { Atom::Quoted } else { Atom::Bare }));
                    }
                    continue;
                }
                Part::Variable { name, operator, operand, quoted } => {
                    let stays_whole = *quoted || self.grammar != Grammar::Bash && !self.scope.splits_words;
                    (self.variable(name, operator, operand), stays_whole)
                }
                Part::WithHidden => {
                    self.scope.dotglob = true;
                    continue;
                }
                Part::Output { nodes, quoted } => {
                    self.verdict.at_least(Class::Write);
                    (self.output_of(nodes), *quoted)
                }
                Part::Pipe(nodes) => {
                    self.verdict.at_least(Class::Write);
                    self.output_of(nodes);
                    (vec![Arg::known("/dev/fd/63")], true)
                }
                Part::Opaque(inner) => {
                    self.atoms(inner);
                    (vec![Arg::unknown()], true)
                }
            };
            for (n, value) in values.iter().enumerate() {
                let afforded = self.spend(value.text.len() + 1);
                let loose = value.whole && (!quoted || value.pattern.is_some());
                atoms.extend((n > 0).then_some(Atom::Border));
                if afforded {
                    atoms.extend(value.text.chars().map(if loose { Atom::Loose } else { Atom::Quoted }));
                }
                atoms.extend((!value.whole || !afforded).then_some(Atom::Unknown));
            }
        }
        atoms
    }

    fn variable(&mut self, name: &str, operator: &str, operand: &Word) -> Vec<Arg> {
        let (values, operand) = (self.lookup(name), self.atoms(operand));
        let operand = self.argument(&operand);
        let apply = |value: Arg| match operator {
            "" | "?" | ":?" => value,
            ":-" | ":=" | "-" if value.is("") => operand.clone(),
            ":-" | ":=" | "-" => value,
            ":h" | ":t" | ":r" | ":e" if operand.is("") => modified(&value, operator),
            ":h" | ":t" | ":r" | ":e" => Arg::unknown(),
            _ if value.whole && operand.whole => self.trimmed(&value.text, operator, &operand),
            // What is known of the beginning is likely to outlast a cut at the end.
            "%" | "%%" => Arg::starting(value.text),
            _ => Arg::unknown(),
        };
        values.into_iter().map(apply).collect()
    }

    /// `${text%affix}` and its three kin.
    fn trimmed(&mut self, text: &str, operator: &str, affix: &Arg) -> Arg {
        let source = affix.pattern.clone().unwrap_or_else(|| Pattern::escape(&affix.text));
        let cost = text.len().saturating_mul(text.len() / 16 + 1).saturating_mul(source.len());
        let Some(Ok(pattern)) = self.spend(cost).then(|| Pattern::new(&source)) else { return Arg::unknown() };
        let halves = (0..=text.len()).filter_map(|at| text.split_at_checked(at));
        let from_end = operator.starts_with('%');
        let remains = halves.map(|(head, tail)| if from_end { (head, tail) } else { (tail, head) });
        let remains = remains.filter(|(_, cut)| pattern.matches(cut)).map(|(kept, _)| kept);
        let kept = if operator.len() == 2 { remains.min_by_key(|s| s.len()) } else { remains.max_by_key(|s| s.len()) };
        Arg::known(kept.unwrap_or(text))
    }

    /// Spells out `{a,b}` and `{1..9}`.
    fn braces(&mut self, mut atoms: Vec<Atom>, depth: usize, spellings: &mut Vec<Vec<Atom>>) {
        if !self.spend(atoms.len() / 4) {
            return;
        }
        let Some((open, close, choices)) = innermost_brace(&atoms) else { return spellings.push(atoms) };
        if depth == MAX_DEPTH || choices.is_empty() {
            atoms.splice(open.., [Atom::Unknown]);
            return spellings.push(atoms);
        }
        for choice in choices {
            if self.spend(atoms.len()) {
                self.braces([&atoms[..open], &choice, &atoms[close + 1..]].concat(), depth + 1, spellings);
            }
        }
    }

    fn argument(&self, mut atoms: &[Atom]) -> Arg {
        let mut text = String::new();
        if let [Atom::Bare('~'), rest @ ..] = atoms {
            let (user, rest) = rest.split_at(rest.iter().take_while(|atom| **atom != Atom::Bare('/')).count());
            let mine = user.is_empty() || self.place.variable("USER") == Some(&bare_text(user));
            let Some(home) = self.place.home().filter(|_| mine) else { return Arg::unknown() };
            (text, atoms) = (home.into(), rest);
        }
        let (mut pattern, mut wild) = (Pattern::escape(&text), None);
        for atom in atoms {
            match *atom {
                Atom::Unknown => return Arg::starting(&text[..wild.unwrap_or(text.len())]),
                Atom::Quotes | Atom::Border => {}
                Atom::Quoted(c @ ('*' | '?' | '[' | ']')) => {
                    pattern.extend(['[', c, ']']);
                    text.push(c);
                }
                Atom::Bare(c) | Atom::Loose(c) | Atom::Quoted(c) => {
                    wild = wild.or("*?[".contains(c).then_some(text.len()));
                    pattern.push(c);
                    text.push(c);
                }
            }
        }
        let is_glob = wild.is_some() && (pattern.contains(['*', '?']) || pattern.contains(']'));
        Arg { text, whole: true, pattern: is_glob.then_some(pattern) }
    }
}

/// `$path:h` and its three kin, in zsh.
fn modified(path: &Arg, modifier: &str) -> Arg {
    let dotted = path.text.rsplit_once('.').filter(|(_, extension)| !extension.contains('/'));
    let (root, extension) = dotted.unwrap_or((&path.text, ""));
    match modifier {
        ":h" => path.parent(),
        ":t" => path.base(),
        ":r" => path.with(root),
        _ => path.with(extension),
    }
}

fn bare_text(atoms: &[Atom]) -> String {
    atoms.iter().map(|atom| if let Atom::Bare(c) = atom { *c } else { '\0' }).collect()
}

/// The first brace with no other inside it, and its choices: none, when they are too many.
fn innermost_brace(atoms: &[Atom]) -> Option<(usize, usize, Vec<Vec<Atom>>)> {
    let mut opened = None;
    for (at, atom) in atoms.iter().enumerate() {
        if *atom == Atom::Bare('{') {
            opened = Some(at);
        } else if let Some(open) = opened.take_if(|_| *atom == Atom::Bare('}')) {
            let inner = &atoms[open + 1..at];
            let list = || inner.split(|atom| *atom == Atom::Bare(',')).map(<[Atom]>::to_vec).collect();
            let choices = match bare_text(inner).split_once("..") {
                _ if inner.contains(&Atom::Bare(',')) => list(),
                Some((from, to)) => range(from, to).iter().map(|text| text.chars().map(Atom::Bare).collect()).collect(),
                None => continue,
            };
            return Some((open, at, choices));
        }
    }
    None
}

/// What `{from..to}` stands for, or nothing if it is long or odd.
fn range(from: &str, to: &str) -> Vec<String> {
    match (from.parse::<u32>(), to.parse::<u32>(), from.as_bytes(), to.as_bytes()) {
        (Ok(a), Ok(b), ..) if a.abs_diff(b) <= 1000 && from.len() + to.len() <= 20 => {
            let padded = [from, to].iter().any(|end| end.len() > 1 && end.starts_with('0'));
            let width = if padded { from.len().max(to.len()) } else { 0 };
            (a.min(b)..=a.max(b)).map(|n| format!("{n:0width$}")).collect()
        }
        (_, _, &[a], &[b]) => (a.min(b)..=a.max(b)).map(|letter| char::from(letter).into()).collect(),
        _ => Vec::new(),
    }
}
