//! What every oops tool shares: the JSON-lines records, flags, exit codes, terminal output and
//! the way to call a sibling tool.

pub mod cli;
pub mod console;
pub mod digest;
mod error;
pub mod home;
pub mod jsonl;
pub mod mask;
pub mod name;
mod progress;
pub mod record;
pub mod root;
pub mod secret;
pub mod sibling;
pub mod spelling;
pub mod system;
pub mod term;
#[cfg(windows)]
mod win32;

pub use error::{Context, Error, Exit, Result};
