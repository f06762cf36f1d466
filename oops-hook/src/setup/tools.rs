//! Running the other tools for `doctor` and `--purge`.

use std::process::{Command, Stdio};

use oops_common::{Error, Result, jsonl, record::Record, sibling};

/// Runs a tool, and gives its records or its complaint.
pub fn records(command: &mut Command, input: &[u8]) -> Result<Vec<Record>> {
    let output = sibling::feed(command.stderr(Stdio::piped()), input)?;
    if output.status.success() {
        return Ok(jsonl::parse(&output.stdout).unwrap_or_default());
    }
    match String::from_utf8_lossy(&output.stderr).trim() {
        "" => Err(Error::new(format!("{} failed ({})", command.get_program().display(), output.status))),
        complaint => Err(Error::new(complaint)),
    }
}
