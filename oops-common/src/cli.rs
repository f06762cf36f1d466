//! Flags. One static table for each tool feeds the parser and the help, and tests hold the man
//! pages and completions to it.

use std::{
    ffi::{OsStr, OsString},
    fmt::Write,
    io::{self, IsTerminal},
    path::PathBuf,
    process::ExitCode,
};

use lexopt::Arg;

use crate::{Error, Exit, Result, home, term};

/// One flag.
#[derive(Clone, Copy, Debug)]
pub struct Flag {
    /// Its spellings, dashes included. Code asks for it by any of them.
    pub names: &'static [&'static str],
    /// What its value is called, or nothing for a switch.
    pub value: &'static str,
    /// One line of help.
    pub help: &'static str,
}

/// A row of a flag table.
pub const fn flag(names: &'static [&'static str], value: &'static str, help: &'static str) -> Flag {
    Flag { names, value, help }
}

/// The flags that every tool takes.
pub const COMMON: &[Flag] = &[
    flag(&["-C"], "DIR", "work as if started in DIR"),
    flag(&["--json"], "", "print JSON lines (the default in a pipe)"),
    flag(&["--text"], "", "print text (the default on a terminal)"),
    flag(&["--color"], "WHEN", "auto, always or never"),
    flag(&["-h", "--help"], "", "print this help"),
    flag(&["-V", "--version"], "", "print the version"),
];

/// A command's interface.
#[derive(Debug)]
pub struct Tool {
    /// The command's name.
    pub name: &'static str,
    /// What it is for, in a line.
    pub about: &'static str,
    /// Its forms, each without the name.
    pub usage: &'static [&'static str],
    /// Its own flags.
    pub flags: &'static [Flag],
    /// What follows the flags in the help.
    pub notes: &'static str,
}

impl Tool {
    /// Parses the process's arguments, calls `run`, and reports its error.
    pub fn main(&self, run: impl FnOnce(&Args) -> Result<Exit>) -> ExitCode {
        self.run(run).unwrap_or_else(|error| self.report(&error)).into()
    }

    /// Like [`Tool::main`], for a tool that has exit codes of its own.
    pub fn run<T: From<Exit>>(&self, run: impl FnOnce(&Args) -> Result<T>) -> Result<T> {
        let args = self.parse(std::env::args_os().skip(1))?;
        if args.has("--help") {
            term::print(self.help())?;
        } else if args.has("--version") {
            term::print(format!("{} {}\n", self.name, env!("CARGO_PKG_VERSION")))?;
        } else {
            return run(&args);
        }
        Ok(Exit::Done.into())
    }

    /// Tells the user about an error that does not end the run.
    pub fn warn(&self, error: &Error) {
        term::say(format!("{}: {error}", self.name));
    }

    /// Tells the user about an error, and gives its status.
    pub fn report(&self, error: &Error) -> Exit {
        self.warn(error);
        if error.exit == Exit::Usage {
            term::say(format!("Try `{} --help`.", self.name));
        }
        error.exit
    }

    /// Its own flags, then the common ones.
    pub fn all_flags(&self) -> impl Iterator<Item = &'static Flag> + use<> {
        self.flags.iter().chain(COMMON)
    }

    /// Records what the user typed, without looking at the environment.
    pub fn parse(&self, words: impl IntoIterator<Item = OsString>) -> Result<Args> {
        let mut args = Args::default();
        let mut parser = lexopt::Parser::from_args(words);
        loop {
            if let Some(mut raw) = parser.try_raw_args()
                && raw.next_if(|word| word == "--").is_some()
            {
                args.rest = raw.collect();
                break;
            }
            let name = match parser.next().map_err(Error::usage)? {
                None => break,
                Some(Arg::Short(letter)) => format!("-{letter}"),
                Some(Arg::Long(word)) => format!("--{word}"),
                Some(Arg::Value(operand)) => {
                    args.operands.push(operand);
                    continue;
                }
            };
            let flag = self.all_flags().find(|flag| flag.names.contains(&name.as_str()));
            let hint = if args.operands.is_empty() { "" } else { "; what is not meant for oops goes after --" };
            let flag = flag.ok_or_else(|| Error::usage(format!("unknown option {name}{hint}")))?;
            let value = match flag.value {
                "" => OsString::new(),
                what => parser.value().map_err(|_| Error::usage(format!("{name} needs a value: {what}")))?,
            };
            args.flags.push((flag, value));
        }
        args.choice("--color", &[("auto", ()), ("always", ()), ("never", ())])?;
        Ok(args)
    }

    /// The text of `--help`.
    pub fn help(&self) -> String {
        let mut help = format!("{}: {}\n\n", self.name, self.about);
        for (n, form) in self.usage.iter().enumerate() {
            let _ = writeln!(help, "{} {} {form}", if n == 0 { "Usage:" } else { "      " }, self.name);
        }
        let _ = writeln!(help, "\n{}\n{}", list_flags(self.all_flags()), self.notes.trim_end());
        help
    }
}

/// Some flags as a help lists them, a line each.
pub fn list_flags<'a>(flags: impl Iterator<Item = &'a Flag>) -> String {
    let synopsis = |flag: &Flag| format!("{} {}", flag.names.join(", "), flag.value).trim_end().to_owned();
    let flags: Vec<&Flag> = flags.collect();
    let width = flags.iter().map(|flag| synopsis(flag).len()).max().unwrap_or(0);
    flags.iter().map(|flag| format!("  {:width$}  {}\n", synopsis(flag), flag.help)).collect()
}

/// What the user typed.
#[derive(Debug, Default)]
pub struct Args {
    flags: Vec<(&'static Flag, OsString)>,
    /// The words before `--` that are not flags.
    pub operands: Vec<OsString>,
    /// The words after `--`.
    pub rest: Vec<OsString>,
}

impl Args {
    /// Every value given for a flag, in order.
    pub fn values<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a OsStr> {
        self.flags.iter().filter(move |(flag, _)| flag.names.contains(&name)).map(|(_, value)| value.as_os_str())
    }

    /// Whether a flag was given.
    pub fn has(&self, name: &str) -> bool {
        self.values(name).next().is_some()
    }

    /// The last value of a flag, as text.
    pub fn string(&self, name: &str) -> Option<String> {
        self.values(name).last().map(|value| value.to_string_lossy().into_owned())
    }

    /// The last value of a flag, through `parse`. `wanted` describes a good value.
    pub fn parsed<T>(&self, name: &str, wanted: &str, parse: impl FnOnce(&str) -> Option<T>) -> Result<Option<T>> {
        let refuse = |value: &str| Error::usage(format!("{name} takes {wanted}, not `{value}`"));
        self.string(name).map(|value| parse(&value).ok_or_else(|| refuse(&value))).transpose()
    }

    /// The last value of a flag that takes one of a few words.
    pub fn choice<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
        let words = choices.iter().map(|(word, _)| *word).collect::<Vec<_>>().join(", ");
        let find = |value: &str| choices.iter().find(|(word, _)| *word == value).map(|(_, choice)| *choice);
        self.parsed(name, &format!("one of {words}"), find)
    }

    /// Which of some flags that exclude each other was given.
    pub fn one_of<'a>(&self, names: &[&'a str]) -> Result<Option<&'a str>> {
        let mut given = names.iter().copied().filter(|name| self.has(name));
        match (given.next(), given.next()) {
            (Some(first), Some(second)) => Err(Error::usage(format!("{first} and {second} cannot be used together"))),
            (first, _) => Ok(first),
        }
    }

    /// Refuses more than `most` operands.
    pub fn at_most(&self, most: usize, hint: &str) -> Result<()> {
        match self.operands.get(most) {
            Some(word) => Err(Error::usage(format!("unexpected argument `{}`; {hint}", word.display()))),
            None => Ok(()),
        }
    }

    /// The directory to work in: absolute, with symlinks resolved. It need not exist any more.
    pub fn dir(&self) -> Result<PathBuf> {
        let given: PathBuf = self.values("-C").collect();
        Ok(home::resolve(&if given.is_absolute() { given } else { home::working_dir()?.join(given) }))
    }

    /// Whether to print text and not JSON lines. The later of `--text` and `--json` wins.
    pub fn text(&self) -> bool {
        let chosen = self.flags.iter().rev().find(|(flag, _)| matches!(flag.names, ["--text" | "--json"]));
        chosen.map_or_else(|| io::stdout().is_terminal(), |(flag, _)| flag.names == ["--text"])
    }

    /// How to colour standard output.
    pub fn paint(&self) -> term::Paint {
        let set = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        // The older Windows console shows colours only when asked.
        #[cfg(windows)]
        let _ = nu_ansi_term::enable_ansi_support();
        term::Paint(match self.string("--color").as_deref() {
            Some("always") => true,
            Some("never") => false,
            _ => io::stdout().is_terminal() && set("NO_COLOR").is_none() && set("TERM").is_none_or(|t| t != "dumb"),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TOOL: Tool = Tool {
        name: "tool",
        about: "",
        usage: &[],
        flags: &[flag(&["-f", "--force", "--yes"], "", ""), flag(&["-m"], "MSG", "")],
        notes: "",
    };

    fn parse(words: &str) -> Result<Args> {
        TOOL.parse(words.split(' ').map(OsString::from))
    }

    #[test]
    fn flags_operands_and_paths_are_told_apart() {
        let args = parse("id --yes -m -- -- -f a").unwrap();
        assert!(args.has("-f"));
        assert_eq!(args.string("-m").unwrap(), "--");
        assert_eq!((args.operands, args.rest), (vec!["id".into()], vec!["-f".into(), "a".into()]));
    }

    #[test]
    fn mistakes_are_usage_errors() {
        for words in ["--nope", "-m", "--force=1", "--color pink"] {
            assert_eq!(parse(words).unwrap_err().exit, Exit::Usage, "{words}");
        }
    }

    #[test]
    fn the_later_format_wins() {
        assert!(parse("--json --text").unwrap().text());
        assert!(!parse("--text --json").unwrap().text());
    }
}
