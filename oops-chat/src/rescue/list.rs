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
    find::{Find, Status},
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

/// With `is_all`, nothing follows the table, so it says what to type next.
pub fn print(args: &Args, finds: &[Find], is_all: bool) -> Result<()> {
    if !args.text() {
        return finds.iter().try_for_each(|find| jsonl::print(&record(find)));
    }
    if finds.is_empty() {
        return Ok(());
    }
    let now = Timestamp::now();
    let mut text = String::from("Claude Code's transcripts have these, as it last saw them:\n");
    for find in finds {
        let (color, fidelity) = match find.fidelity {
            _ if find.is_withheld => (Color::Red, "secret"),
            Fidelity::Exact => (Color::Green, "exact"),
            Fidelity::MayDiffer => (Color::Yellow, "may differ"),
            Fidelity::Partial => (Color::Red, "partial"),
        };
        let status = if find.status == Status::Missing { "missing" } else { "differs" };
        let fidelity = args.paint().with(color, format!("{fidelity:10}"));
        let size = term::size(find.size);
        let age = term::age(find.time, now);
        text += &format!("  {status}  {fidelity}  {size:>8}  {age:>8}  {}\n", find.path);
    }
    text += "\n";
    let has = |fidelity| finds.iter().any(|find| find.fidelity == fidelity && !find.is_withheld);
    if has(Fidelity::MayDiffer) {
        text += "may differ: all the text, but perhaps not its line ends or byte-order mark.\n";
    }
    if has(Fidelity::Partial) {
        text += "partial: some of it is not known. Only --into writes it, as NAME.partial.\n";
    }
    if finds.iter().any(|find| find.is_withheld) {
        text += "secret: it is not rescued while oops.secrets is `never`.\n";
    }
    if is_all {
        text += "`oops rescue PATH` previews bringing a file back, `oops rescue -f` brings back\n\
                 all that are missing, and `oops rescue --into DIR` writes all to a directory.\n";
    }
    term::print(text)
}

fn record(find: &Find) -> Rescue {
    Rescue {
        path: find.path.lossy(),
        path_hex: find.path.hex_if_lossy(),
        status: find.status,
        fidelity: find.fidelity,
        time: find.time,
        bytes: find.size,
        withheld: find.is_withheld,
    }
}
