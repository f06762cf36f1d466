//! Running one of the tools, whose exit status becomes that of `oops`.

use std::process::{Command, ExitCode, ExitStatus};

use oops_common::{Context, Result, sibling};

/// Replaces this process with the tool. It returns only if that fails.
#[cfg(unix)]
pub fn hand_over(command: &mut Command) -> Result<ExitCode> {
    use std::os::unix::process::CommandExt;

    let error = command.exec();
    Err(error).context(|| sibling::cannot_run(command))
}

/// This system cannot replace a process, so the tool runs as a child.
#[cfg(not(unix))]
pub fn hand_over(command: &mut Command) -> Result<ExitCode> {
    wait_for(command)
}

/// Runs a tool to its end.
pub fn wait_for(command: &mut Command) -> Result<ExitCode> {
    command.status().map(exit_code).context(|| sibling::cannot_run(command))
}

/// A tool's status as our own. One that a signal has killed has failed.
pub fn exit_code(status: ExitStatus) -> ExitCode {
    ExitCode::from(status.code().unwrap_or(1) as u8)
}
