//! How much is shown of the files, and how.

use std::io::{self, IsTerminal};

use oops_common::cli::Args;
use oops_store::patch;

#[derive(Clone, Copy, Debug)]
pub struct Form {
    /// The files are listed, with their counts of lines.
    pub stat: bool,
    pub patch: bool,
    /// It is printed as JSON.
    pub as_records: bool,
    pub options: patch::Options,
    pub on_terminal: bool,
}

impl Form {
    pub fn of(args: &Args) -> Form {
        let stat = args.has("--stat");
        let is_patch_by_default = !stat && !args.has("--no-patch");
        Form {
            stat,
            patch: args.has("--patch") || is_patch_by_default,
            as_records: !args.text(),
            options: patch::Options { paint: args.paint(), binary: args.has("--binary") },
            on_terminal: io::stdout().is_terminal(),
        }
    }
}
