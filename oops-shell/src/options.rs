//! Tells a command's options from its operands, in any order and spelling.

use super::arg::Arg;

/// A command's arguments, sorted. Lists of option names are separated by spaces.
#[derive(Debug, Default)]
pub struct Options {
    given: Vec<(String, Option<Arg>)>,
    pub operands: Vec<Arg>,
    /// Some argument is unknown, and could be any option.
    pub uncertain: bool,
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
        let (mut options, mut args) = (Options::default(), args.iter());
        while let Some(arg) = args.next().filter(|arg| !arg.is("--")) {
            options.uncertain |= arg.may_be_option();
            if arg.text.starts_with("--") {
                options.given.push(match arg.text.split_once('=') {
                    Some((name, value)) => (name.into(), Some(arg.with(value))),
                    None => {
                        (arg.text.clone(), takes_a_value(valued, &arg.text).then(|| args.next().cloned()).flatten())
                    }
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

    fn cluster<'a>(&mut self, arg: &Arg, valued: &str, args: &mut impl Iterator<Item = &'a Arg>) {
        for (at, letter) in arg.text.char_indices().skip(1) {
            let name = format!("-{letter}");
            let takes_next = listed(valued, &name);
            if takes_next || listed(valued, &format!("{name}?")) {
                let rest = arg.with(&arg.text[at + letter.len_utf8()..]);
                let value = if rest.is("") { takes_next.then(|| args.next().cloned()).flatten() } else { Some(rest) };
                return self.given.push((name, value));
            }
            self.given.push((name, None));
        }
    }

    fn matching<'a>(&'a self, names: &'a str) -> impl Iterator<Item = &'a Option<Arg>> {
        let is_meant = move |given: &str| names.split(' ').any(|name| means(given, name));
        self.given.iter().filter(move |(given, _)| is_meant(given)).map(|(_, value)| value)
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
        !self.uncertain && self.given.iter().all(|(given, _)| listed(names, given))
    }

    pub fn has_starting(&self, start: &str) -> bool {
        self.given.iter().any(|(given, _)| given.starts_with(start))
    }

    pub fn values(&self, names: &str) -> Vec<Arg> {
        self.matching(names).flatten().cloned().collect()
    }

    pub fn value(&self, names: &str) -> Option<Arg> {
        self.values(names).pop()
    }

    /// The first operand's text, as for a subcommand.
    pub fn verb(&self) -> &str {
        self.operands.first().map_or("", |verb| if verb.whole { &verb.text } else { "?" })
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
