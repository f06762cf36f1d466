//! `oops-chat`: the only code that reads an agent's transcripts.
//!
//! `transcript` knows where Claude Code keeps them, and how their lines form a tree. `cut` copies a conversation up to
//! a prompt, `abandoned` finds the turns that Claude Code's own rewind has left behind, and `rescue` recovers files.

mod abandoned;
mod cut;
mod interface;
mod rescue;
mod transcript;

use std::process::ExitCode;

pub use interface::TOOL;
use oops_common::{Error, Exit, Result, cli::Args};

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
