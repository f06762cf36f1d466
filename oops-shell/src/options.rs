//! Tells a command's options from its operands, in any order and spelling.

use crate::arg::Arg;

/// A command's arguments, as options and operands. Lists of option names are separated by spaces.
#[derive(Debug, Default)]
pub struct Options {
    given: Vec<Given>,
    pub operands: Vec<Arg>,
    /// Some argument is unknown, and could be any option.
    pub uncertain: bool,
}

/// One option, such as `-o` with the value `out.txt`.
#[derive(Debug)]
struct Given {
    name: String,
    value: Option<Arg>,
}

impl Options {
    /// Reads options wherever they stand. `valued` lists those that take a value; with a `?`
    /// behind it, one takes a value only when that is attached.
    pub fn parse(args: &[Arg], valued: &str) -> Options {
        Options::read(args, valued, false)
    }

    /// Like [`Options::parse`], but the first operand ends the options.
    pub fn leading(args: &[Arg], valued: &str) -> Options {
        Options::read(args, valued, true)
    }

    fn read(args: &[Arg], valued: &str, leading: bool) -> Options {
        let mut options = Options::default();
        let mut args = args.iter();
        while let Some(arg) = args.next().filter(|arg| !arg.is("--")) {
            options.uncertain |= arg.may_be_option();
            if arg.text.starts_with("--") {
                options.given.push(match arg.text.split_once('=') {
                    Some((name, value)) => Given { name: name.into(), value: Some(arg.with(value)) },
                    None if takes_a_value(valued, &arg.text) => {
                        Given { name: arg.text.clone(), value: args.next().cloned() }
                    }
                    None => Given { name: arg.text.clone(), value: None },
                });
            } else if arg.text.len() > 1 && arg.text.starts_with('-') {
                options.cluster(arg, valued, &mut args);
            } else {
                options.operands.push(arg.clone());
                if leading {
                    break;
                }
            }
        }
        options.operands.extend(args.cloned());
        options
    }

    /// Reads short options that share a dash, such as `-rf` or `-ofile`.
    fn cluster<'a>(&mut self, arg: &Arg, valued: &str, args: &mut impl Iterator<Item = &'a Arg>) {
        for (at, letter) in arg.text.char_indices().skip(1) {
            let name = format!("-{letter}");
            let takes_next = listed(valued, &name);
            if takes_next || listed(valued, &format!("{name}?")) {
                let rest = arg.with(&arg.text[at + letter.len_utf8()..]);
                let value = if !rest.is("") {
                    Some(rest)
                } else if takes_next {
                    args.next().cloned()
                } else {
                    None
                };
                self.given.push(Given { name, value });
                return;
            }
            self.given.push(Given { name, value: None });
        }
    }

    fn matching<'a>(&'a self, names: &'a str) -> impl Iterator<Item = &'a Option<Arg>> {
        let is_meant = move |given: &str| names.split(' ').any(|name| means(given, name));
        self.given.iter().filter(move |given| is_meant(&given.name)).map(|given| &given.value)
    }

    pub fn has(&self, names: &str) -> bool {
        self.matching(names).next().is_some()
    }

    pub fn count(&self, names: &str) -> usize {
        self.matching(names).count()
    }

    /// Whether one of these is given, or an unknown argument could be one.
    pub fn may_have(&self, names: &str) -> bool {
        self.uncertain || self.has(names)
    }

    /// Whether it is certain that no option but these is given.
    pub fn only(&self, names: &str) -> bool {
        !self.uncertain && self.given.iter().all(|given| listed(names, &given.name))
    }

    pub fn has_starting(&self, start: &str) -> bool {
        self.given.iter().any(|given| given.name.starts_with(start))
    }

    pub fn values(&self, names: &str) -> Vec<Arg> {
        self.matching(names).flatten().cloned().collect()
    }

    pub fn value(&self, names: &str) -> Option<Arg> {
        self.values(names).pop()
    }

    /// The first operand's text, as for a subcommand: empty if there is none, and `?` if it is not known.
    pub fn verb(&self) -> &str {
        self.operands.first().map_or("", |verb| if verb.whole { &verb.text } else { "?" })
    }

    /// The operands after the first, such as grep's pattern. If one of these options stands in for that, all of them.
    pub fn after_operand_unless(&self, names: &str) -> &[Arg] {
        if self.has(names) { &self.operands } else { self.after(1) }
    }

    /// The operands without the first few.
    pub fn after(&self, skipped: usize) -> &[Arg] {
        self.operands.get(skipped..).unwrap_or_default()
    }
}

/// GNU programs and git take any beginning of a long option.
fn means(given: &str, name: &str) -> bool {
    name == given || given.len() > 2 && given.starts_with("--") && name.starts_with(given)
}

/// Whether the word after a long option is its value.
fn takes_a_value(valued: &str, given: &str) -> bool {
    !listed(valued, &format!("{given}?")) && valued.split_ascii_whitespace().any(|name| means(given, name))
}

/// Whether a word is in a list of words.
pub fn listed(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|entry| entry == word)
}

/// Splits arguments at the first that `is_separator`, such as `--`. What follows it is `None` if there is none.
pub fn split_at_separator(args: &[Arg], is_separator: impl Fn(&Arg) -> bool) -> (&[Arg], Option<&[Arg]>) {
    match args.iter().position(is_separator) {
        Some(at) => (&args[..at], Some(&args[at + 1..])),
        None => (args, None),
    }
}
