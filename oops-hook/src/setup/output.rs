//! How the commands that set oops up print what they have done.

use oops_common::{Result, cli::Args, jsonl, term};
use serde_json::Value;

pub const WIDTH: usize = 79;

/// Prints a text for people with its lines wrapped, or else a record.
pub fn print(args: &Args, text: &str, record: &Value) -> Result<()> {
    if args.text() {
        term::print(text.lines().map(|line| term::wrap(line, "", WIDTH)).collect::<String>())
    } else {
        jsonl::print(record)
    }
}
