//! The shell reader: what a command line may change, found out without running any of it.
//!
//! `parse` and `words` turn text into the tree of `syntax`. `walk` goes through the tree as a shell
//! would, with `expand` and `glob` for the words, and looks each command up in `programs`, whose
//! rules report files through `naming`.
//!
//! The reader is only ever sure about reading. Whatever it does not know or cannot parse may write, and no
//! protection in the project depends on it: it skips what reads, marks what is risky, and adds paths.

mod arg;
mod cursor;
mod expand;
mod glob;
mod mention;
mod naming;
mod options;
mod parse;
pub mod patch;
mod place;
mod programs;
mod syntax;
#[cfg(all(test, unix))]
mod tests;
mod verdict;
mod walk;
mod words;
mod worktree;

pub use mention::{Found, Mentions};
pub use place::{MAX_PATH, Place, tidy};
pub use syntax::Dialect;
pub use verdict::{Class, Verdict};

/// The longest command that is read, in bytes.
pub const MAX_COMMAND: usize = 1 << 20;

/// How deep constructs, wrappers and braces may nest.
const MAX_DEPTH: usize = 48;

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
    let mut shell = walk::Shell::new(place, budget(command));
    shell.mentions.add(command, place.cwd());
    shell.source(command, dialect);
    shell.finish()
}
