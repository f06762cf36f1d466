//! `oops`: the one word to remember. It only picks the tool, and passes the arguments on.

mod help;
mod table;
mod words;

use std::{ffi::OsString, process::ExitCode};

use oops_common::{Exit, Result, sibling, term};
pub use table::{TOOL, VERBS, Verb};
use words::has_flag;

use crate::{launch, log};

/// Runs the command.
pub fn main() -> ExitCode {
    run(std::env::args_os().skip(1).collect()).unwrap_or_else(|error| TOOL.report(&error).into())
}

fn run(mut words: Vec<OsString>) -> Result<ExitCode> {
    // Common flags may stand before the verb.
    let mut at = 0;
    while let Some(word) = words.get(at).and_then(|word| word.to_str()) {
        match word {
            "-h" | "--help" => return print(help::overview()),
            "-V" | "--version" => return print(format!("oops {}\n", env!("CARGO_PKG_VERSION"))),
            "-C" | "--color" => at += 2,
            "--json" | "--text" => at += 1,
            _ if word.starts_with("--color=") || word.starts_with("-C") => at += 1,
            _ => break,
        }
    }
    let is_verb = words.get(at).is_some_and(|word| !word.as_encoded_bytes().starts_with(b"-"));
    let name = if is_verb { words.remove(at) } else { "list".into() };
    if name == "help" {
        return match words.last() {
            Some(name) => print_help(verb_named(name)?),
            None => print(help::overview()),
        };
    }
    let verb = verb_named(&name)?;
    if has_flag(&words, "--help") || has_flag(&words, "-h") {
        return print_help(verb);
    }
    run_verb(verb, words)
}

fn verb_named(name: &OsString) -> Result<&'static Verb> {
    VERBS.iter().find(|verb| name == verb.name).ok_or_else(|| help::no_such_verb(name))
}

fn print(text: String) -> Result<ExitCode> {
    term::print(text)?;
    Ok(Exit::Done.into())
}

/// A verb with no help of its own has its tool print that.
fn print_help(verb: &Verb) -> Result<ExitCode> {
    if verb.name == "log" {
        return print(log::TOOL.help());
    }
    if let Some(text) = help::topic(verb) {
        return print(text);
    }
    term::print(format!("oops {}: {}.\nIt runs `{}`:\n\n", verb.name, verb.help, verb.runs.join(" ")))?;
    pass_on(&verb.runs[..1], &["--help".into()])
}

/// A few verbs run another tool than the table says, depending on their words.
fn run_verb(verb: &Verb, mut words: Vec<OsString>) -> Result<ExitCode> {
    match verb.name {
        // Only a sandbox has such a listing. With none pending, it is empty.
        "diff" if has_flag(&words, "--porcelain") => pass_on(&["oops-run", "--diff"], &words),
        "diff" if words::starts_with_two_ids(&words) => pass_on(&["oops-show", "--diff"], &words),
        "diff" if !words::starts_with_id(&words) => {
            words.insert(0, "--undo".into());
            pass_on(verb.runs, &words)
        }
        "log" => log::run(words),
        "undo" if has_flag(&words, "-p") => pass_on(&["oops-pick", "--undo"], &words::without("-p", words)),
        "revert" if has_flag(&words, "-p") => pass_on(&["oops-pick"], &words::without("-p", words)),
        "adopt" => pass_on(&verb.runs[..1], &words::for_adopt(words)?),
        _ => pass_on(verb.runs, &words),
    }
}

/// Hands over to a tool. `runs` is its name and its first arguments. `--text` goes before the user's words, so that
/// their own `--json` wins.
fn pass_on(runs: &[&str], words: &[OsString]) -> Result<ExitCode> {
    launch::hand_over(sibling::command(runs[0]).args(&runs[1..]).arg("--text").args(words))
}
