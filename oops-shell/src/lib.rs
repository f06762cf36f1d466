//! The shell reader: what a command line may change, found out without running any of it.
//!
//! `parse` turns text into the tree of `syntax`. `walk` goes through the tree as a shell would, with `expand` and `glob`
//! for the words, and looks each command up in `programs`, whose rules report files through `naming`. All of these add
//! methods to the `Shell` of `shell`. They call back into `walk` wherever commands nest, as in `$(…)` and `sh -c`.
//!
//! The reader is only ever sure about reading. Whatever it does not know or cannot parse may write, and no
//! protection in the project depends on it: it skips what reads, marks what is risky, and adds paths.

mod arg;
mod class;
mod expand;
mod glob;
mod guard;
mod mention;
mod naming;
mod options;
mod parse;
pub mod patch;
mod path_form;
mod place;
mod programs;
mod shell;
mod syntax;
#[cfg(test)]
mod tests;
mod verdict;
mod walk;
mod worktree;

use oops_common::system::System;
use syntax::Grammar;

pub use class::Class;
pub use mention::{Found, Mentions};
pub use path_form::host_path;
pub use place::{MAX_PATH, Place, tidy};
pub use syntax::Dialect;
pub use verdict::Verdict;

/// The longest command that is read, in bytes.
pub const MAX_COMMAND: usize = 1 << 20;

/// The steps that a command may take. Loops, braces and globs can ask for any number.
fn budget(command: &str) -> usize {
    3_000_000 + 16 * command.len()
}

/// Judges shell text. It runs nothing, and only looks at the file system to follow globs, links
/// and directories.
pub fn classify(command: &str, dialect: Dialect, place: &Place) -> Verdict {
    read(command, dialect, place).0
}

/// Like [`classify`]. It also gives the text, and each command's words as the shell would expand them.
pub fn read(command: &str, dialect: Dialect, place: &Place) -> (Verdict, Mentions) {
    if command.len() > MAX_COMMAND {
        return (Verdict::unreadable(), Mentions::default());
    }
    let mut verdict = Verdict::default();
    let mut mentions = Mentions::default();
    mentions.add(command, place.cwd());
    for grammar in grammars(dialect, place.system()) {
        let mut shell = shell::Shell::new(place, budget(command), mentions);
        shell.source(command, *grammar);
        let reading;
        (reading, mentions) = shell.finish();
        verdict.include(reading);
    }
    (verdict, mentions)
}

/// An agent runs its commands in the user's shell, and does not say which that is. So all that either would do counts.
fn grammars(dialect: Dialect, system: System) -> &'static [Grammar] {
    match dialect {
        Dialect::PowerShell => &[Grammar::PowerShell],
        Dialect::Posix if system == System::Windows => &[Grammar::Bash],
        Dialect::Posix => &[Grammar::Bash, Grammar::Zsh],
    }
}
