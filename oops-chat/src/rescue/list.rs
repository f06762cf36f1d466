//! The files that can be rescued, as a table or as records.

use jiff::Timestamp;
use oops_common::{
    Result,
    cli::Args,
    jsonl,
    record::millis,
    term::{self, Color},
};
use serde::Serialize;

use super::{
    candidate::{Candidate, Status},
    replay::Fidelity,
};

/// The `rescue` record.
#[derive(Serialize)]
#[serde(tag = "type", rename = "rescue")]
struct Rescue {
    path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    path_hex: Option<String>,
    status: Status,
    fidelity: Fidelity,
    #[serde(serialize_with = "millis")]
    time: Timestamp,
    bytes: u64,
    withheld: bool,
}

/// What happens after the list has been printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    /// Nothing, so the table ends with what to type to get the files.
    Nothing,
    Rescue,
}

pub fn print(args: &Args, candidates: &[Candidate], next: Next) -> Result<()> {
    if !args.text() {
        return candidates.iter().try_for_each(|candidate| jsonl::print(&record(candidate)));
    }
    if candidates.is_empty() {
        return Ok(());
    }
    let now = Timestamp::now();
    let mut text = String::from("Claude Code's transcripts have these, as it last saw them:\n");
    for candidate in candidates {
        let (color, fidelity) = match candidate.fidelity {
            _ if candidate.is_withheld => (Color::Red, "secret"),
            Fidelity::Exact => (Color::Green, "exact"),
            Fidelity::MayDiffer => (Color::Yellow, "may differ"),
            Fidelity::Partial => (Color::Red, "partial"),
        };
        let status = if candidate.status == Status::Missing { "missing" } else { "differs" };
        let fidelity = args.paint().with(color, format!("{fidelity:10}"));
        let size = term::size(candidate.size);
        let age = term::age(candidate.time, now);
        text += &format!("  {status}  {fidelity}  {size:>8}  {age:>8}  {}\n", candidate.path);
    }
    text += "\n";
    let has = |fidelity| candidates.iter().any(|candidate| candidate.fidelity == fidelity && !candidate.is_withheld);
    if has(Fidelity::MayDiffer) {
        text += "may differ: all the text, but perhaps not its line ends or byte-order mark.\n";
    }
    if has(Fidelity::Partial) {
        text += "partial: some of it is not known. Only --into writes it, as NAME.partial.\n";
    }
    if candidates.iter().any(|candidate| candidate.is_withheld) {
        text += "secret: it is not rescued while oops.secrets is `never`.\n";
    }
    if next == Next::Nothing {
        text += "`oops rescue PATH` previews bringing a file back, `oops rescue -f` brings back\n\
                 all that are missing, and `oops rescue --into DIR` writes all to a directory.\n";
    }
    term::print(text)
}

fn record(candidate: &Candidate) -> Rescue {
    Rescue {
        path: candidate.path.lossy(),
        path_hex: candidate.path.hex_if_lossy(),
        status: candidate.status,
        fidelity: candidate.fidelity,
        time: candidate.time,
        bytes: candidate.size,
        withheld: candidate.is_withheld,
    }
}
