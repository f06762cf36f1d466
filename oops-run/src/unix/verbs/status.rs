//! `--status`: listing pending sandboxes.

use jiff::Timestamp;
use oops_common::{Exit, Result, cli::Args, jsonl, record::Record, term};

use crate::unix::{layout, sandbox::Sandbox};

/// Prints the sandbox that covers the working directory, or with `--all` every one.
pub fn status(args: &Args) -> Result<Exit> {
    let home = layout::home()?;
    let found =
        if args.has("--all") { Sandbox::all(&home) } else { Vec::from_iter(Sandbox::covering(&home, &args.dir()?)) };
    for record in found.iter().map(Sandbox::record) {
        if args.text() {
            let age = term::age(record.time, Timestamp::now());
            let line = format!("{}  {}  {age}  {}", record.dir, record.backend, term::one_line(&record.message));
            term::print(term::cut(&line, term::width()) + "\n")?;
        } else {
            jsonl::print(&Record::Sandbox(record))?;
        }
    }
    Ok(Exit::Done)
}
