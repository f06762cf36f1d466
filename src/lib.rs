//! oops, the undo button for coding agents. This package installs every tool; the library is the `oops` command itself.

mod launch;
pub mod log;
pub mod verbs;
