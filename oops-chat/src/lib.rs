//! `oops-chat`: the only code that reads an agent's transcripts.
//!
//! `transcript` knows where Claude Code keeps them, and how their lines form a tree. `cut` copies a conversation up to a
//! prompt, `abandoned` finds the turns that the client's own rewind has left behind, and `rescue` recovers files.

mod abandoned;
mod cut;
mod rescue;
mod transcript;

use std::process::ExitCode;

use oops_common::{
    Error, Exit, Result,
    cli::{Args, Tool, flag},
};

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

/// Runs the command.
pub fn main() -> ExitCode {
    TOOL.main(run)
}

fn run(args: &Args) -> Result<Exit> {
    let mode = args.one_of(&["--rescue", "--cut", "--abandoned"])?;
    if mode == Some("--rescue") {
        return rescue::run(args);
    }
    for flag in ["--force", "--into", "--until"] {
        args.one_of(&[flag, "--cut", "--abandoned"])?;
    }
    if let Some(id) = args.string("--cut") {
        args.at_most(0, "--cut takes one ID")?;
        cut::run(args, &id)
    } else if let Some(transcript) = args.values("--abandoned").last() {
        args.at_most(0, "--abandoned takes one transcript")?;
        abandoned::run(args, transcript.as_ref())
    } else {
        Err(Error::usage("say what to do: --rescue, --cut ID or --abandoned TRANSCRIPT"))
    }
}
