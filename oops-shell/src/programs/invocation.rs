//! What a rule is given.

use crate::arg::Arg;

/// One run of a program.
pub struct Invocation<'a> {
    pub name: &'a str,
    pub args: &'a [Arg],
    /// What is known of its standard input.
    pub input: Vec<Arg>,
}
