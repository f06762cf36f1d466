//! `--chat`: has `oops-chat` rewind the conversation too. If that fails, the restore still succeeds.

use std::process::Stdio;

use oops_common::{Error, Result, cli::Args, sibling, term};

use crate::{draft::Draft, request::RestoreRequest};

pub fn check_usage(args: &Args) -> Result<()> {
    for other in ["--revert", "--redo", "--diff", "--into"] {
        if args.has("--chat") && args.has(other) {
            return Err(Error::usage(format!("--chat goes with `oops undo` and `oops to ID`, and not with {other}")));
        }
    }
    Ok(())
}

/// Cuts the conversation before a draft's row. In a dry run, it says where.
pub fn rewind(args: &Args, request: &RestoreRequest, draft: &Draft) {
    if !args.has("--chat") {
        return;
    }
    let Some(row) = draft.context.subjects.first() else { return };
    let mut command = sibling::command("oops-chat");
    command
        .args(["--cut", &row.entry.id, if args.text() { "--text" } else { "--json" }, "-C"])
        .arg(&request.store.root);
    if args.has("--dry-run") {
        command.arg("--dry-run");
    }
    command.stderr(Stdio::piped());
    let why = match sibling::feed(&mut command, b"") {
        Ok(answer) if answer.status.success() => {
            let _ = term::print(answer.stdout);
            return;
        }
        Ok(answer) => String::from_utf8_lossy(&answer.stderr).trim().trim_start_matches("oops-chat: ").to_owned(),
        Err(error) => error.message,
    };
    term::say(format!("The conversation stays as it is: {why}."));
}
