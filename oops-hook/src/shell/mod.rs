//! The shell reader: what a command line may change, found out without running any of it.
//!
//! `parse` and `words` turn text into the tree of `syntax`. `walk` goes through the tree as a shell
//! would, with `expand` and `glob` for the words, and looks each command up in `programs`, whose
//! rules report files through `naming`.
//!
//! The reader is only ever sure about reading. Whatever it does not know or cannot parse may write.

mod arg;
mod cursor;
mod expand;
mod glob;
mod naming;
mod options;
mod parse;
mod programs;
mod syntax;
#[cfg(all(test, unix))]
mod tests;
mod walk;
mod words;

pub use syntax::Dialect;

use crate::verdict::{Place, Verdict};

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
    if command.len() > MAX_COMMAND {
        return Verdict::unreadable();
    }
    let mut shell = walk::Shell::new(place, budget(command));
    shell.source(command, dialect);
    shell.finish()
}
