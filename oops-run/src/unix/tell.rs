//! Messages on standard error.

use std::fmt::Display;

use oops_common::term;

use crate::cli::TOOL;

/// Tells the user something, under the tool's name.
pub fn tell(message: impl Display) {
    term::say(format!("{}: {message}", TOOL.name));
}
