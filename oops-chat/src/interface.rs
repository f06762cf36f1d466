//! The command's name, flags and help.

use oops_common::cli::{Tool, flag};

/// The command's interface.
pub const TOOL: Tool = Tool {
    name: "oops-chat",
    about: "rewind a Claude Code conversation, or rescue files from its transcripts",
    usage: &["--rescue [OPTION]... [PATH]...", "--cut ID [-n]", "--abandoned TRANSCRIPT"],
    flags: &[
        flag(&["--rescue"], "", "list what can be rescued; with a PATH, bring that back"),
        flag(&["-f", "--force", "--yes"], "", "do not ask; with no PATH, bring back all that is missing"),
        flag(&["-n", "--dry-run"], "", "say what would be done, and write nothing"),
        flag(&["--into"], "DIR", "write the rescued files to an empty directory"),
        flag(&["--until"], "TIME", "rescue the files as they were by then"),
        flag(&["--cut"], "ID", "copy the conversation up to that row's prompt"),
        flag(&["--abandoned"], "TRANSCRIPT", "list the rewound turns whose changes still stand"),
    ],
    notes: "A rescue needs no snapshot: it works for losses from before oops was installed.
`oops undo --chat` runs --cut for you. No transcript is ever changed.
See oops-chat(1).",
};
