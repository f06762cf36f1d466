//! The command's name, flags and help.

use oops_common::cli::{Tool, flag};

/// The command's interface.
pub const TOOL: Tool = Tool {
    name: "oops-find",
    about: "find the rows that added or removed a text, or who wrote each line",
    usage: &["TEXT [OPTION]... [-- PATH...]", "--deleted [-- PATH...]", "--blame PATH [-L A,B]"],
    flags: &[
        flag(&["-e", "--pattern"], "TEXT", "the text to find, even if it starts with a dash"),
        flag(&["-i", "--ignore-case"], "", "take upper and lower case for the same"),
        flag(&["-E", "--regex"], "", "TEXT is a regular expression"),
        flag(&["--deleted"], "", "list the files that are gone"),
        flag(&["--blame"], "", "say for each line of a file who wrote it"),
        flag(&["-L"], "A,B", "with --blame, only the lines from A to B"),
    ],
    notes: "It searches source and local data, and never a secret. To get a file back as it
was before the text went:  oops-find TEXT | oops-restore
See oops-find(1).",
};
