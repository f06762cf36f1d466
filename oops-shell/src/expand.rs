//! From words to arguments: tildes, variables, command output, braces and field splitting.

use glob::Pattern;

use crate::{
    arg::Arg,
    class::Class,
    shell::Shell,
    syntax::{Grammar, MAX_DEPTH, Part, Word},
};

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
            let atoms = self.atoms(word);
            let mut spellings = Vec::new();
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
            match part {
                Part::Text { text, quoted } => self.push_text(&mut atoms, text, *quoted),
                Part::Variable { name, operator, operand, quoted } => {
                    let stays_whole = *quoted || self.grammar != Grammar::Bash && !self.scope.splits_words;
                    let values = self.variable(name, operator, operand);
                    self.push_values(&mut atoms, &values, stays_whole);
                }
                Part::WithHidden => self.scope.dotglob = true,
                Part::Output { nodes, quoted } => {
                    self.verdict.at_least(Class::Write);
                    let values = self.output_of(nodes);
                    self.push_values(&mut atoms, &values, *quoted);
                }
                Part::Pipe(nodes) => {
                    self.verdict.at_least(Class::Write);
                    self.output_of(nodes);
                    self.push_values(&mut atoms, &[Arg::known("/dev/fd/63")], true);
                }
                Part::Opaque(inner) => {
                    self.atoms(inner);
                    self.push_values(&mut atoms, &[Arg::unknown()], true);
                }
            }
        }
        atoms
    }

    /// Adds text that was typed.
    fn push_text(&mut self, atoms: &mut Vec<Atom>, text: &str, quoted: bool) {
        if !self.spend(text.len() + 1) {
            return;
        }
        if quoted {
            atoms.push(Atom::Quotes);
            atoms.extend(text.chars().map(Atom::Quoted));
        } else {
            atoms.extend(text.chars().map(Atom::Bare));
        }
    }

    /// Adds what an expansion has given.
    fn push_values(&mut self, atoms: &mut Vec<Atom>, values: &[Arg], quoted: bool) {
        for (n, value) in values.iter().enumerate() {
            if n > 0 {
                atoms.push(Atom::Border);
            }
            let afforded = self.spend(value.text.len() + 1);
            if afforded {
                let loose = value.whole && (!quoted || value.pattern.is_some());
                atoms.extend(value.text.chars().map(if loose { Atom::Loose } else { Atom::Quoted }));
            }
            if !value.whole || !afforded {
                atoms.push(Atom::Unknown);
            }
        }
    }

    fn variable(&mut self, name: &str, operator: &str, operand: &Word) -> Vec<Arg> {
        let values = self.lookup(name);
        let operand = self.atoms(operand);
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
        if !self.spend(cost) {
            return Arg::unknown();
        }
        let Ok(pattern) = Pattern::new(&source) else { return Arg::unknown() };
        let halves = (0..=text.len()).filter_map(|at| text.split_at_checked(at));
        let from_end = operator.starts_with('%');
        let remains = halves.map(|(head, tail)| if from_end { (head, tail) } else { (tail, head) });
        let remains = remains.filter(|(_, cut)| pattern.matches(cut)).map(|(kept, _)| kept);
        let cuts_most = matches!(operator, "%%" | "##");
        let kept = if cuts_most { remains.min_by_key(|s| s.len()) } else { remains.max_by_key(|s| s.len()) };
        Arg::known(kept.unwrap_or(text))
    }

    /// Spells out `{a,b}` and `{1..9}`.
    fn braces(&mut self, mut atoms: Vec<Atom>, depth: usize, spellings: &mut Vec<Vec<Atom>>) {
        if !self.spend(atoms.len() / 4) {
            return;
        }
        let Some(Brace { open, close, choices }) = innermost_brace(&atoms) else { return spellings.push(atoms) };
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
            let is_own_home = user.is_empty() || self.place.variable("USER") == Some(&bare_text(user));
            if !is_own_home {
                return Arg::unknown();
            }
            let Some(home) = self.place.home() else { return Arg::unknown() };
            text = home.into();
            atoms = rest;
        }
        let mut pattern = Pattern::escape(&text);
        let mut first_wildcard = None;
        for atom in atoms {
            match *atom {
                Atom::Unknown => return Arg::starting(&text[..first_wildcard.unwrap_or(text.len())]),
                Atom::Quotes | Atom::Border => {}
                Atom::Quoted(c @ ('*' | '?' | '[' | ']')) => {
                    pattern.extend(['[', c, ']']);
                    text.push(c);
                }
                Atom::Bare(c) | Atom::Loose(c) | Atom::Quoted(c) => {
                    if first_wildcard.is_none() && "*?[".contains(c) {
                        first_wildcard = Some(text.len());
                    }
                    pattern.push(c);
                    text.push(c);
                }
            }
        }
        let is_glob = first_wildcard.is_some() && pattern.contains(['*', '?', ']']);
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

/// A brace expression among some atoms.
struct Brace {
    open: usize,
    close: usize,
    /// What it stands for: nothing, when that is too much.
    choices: Vec<Vec<Atom>>,
}

/// The first brace expression with no other inside it.
fn innermost_brace(atoms: &[Atom]) -> Option<Brace> {
    let mut opened = None;
    for (at, atom) in atoms.iter().enumerate() {
        if *atom == Atom::Bare('{') {
            opened = Some(at);
        } else if *atom == Atom::Bare('}')
            && let Some(open) = opened.take()
        {
            let inner = &atoms[open + 1..at];
            let choices = if inner.contains(&Atom::Bare(',')) {
                inner.split(|atom| *atom == Atom::Bare(',')).map(<[Atom]>::to_vec).collect()
            } else if let Some((from, to)) = bare_text(inner).split_once("..") {
                range(from, to).iter().map(|text| text.chars().map(Atom::Bare).collect()).collect()
            } else {
                continue;
            };
            return Some(Brace { open, close: at, choices });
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
