//! The status to exit with, which may be any that the command has ended with.

use std::process::ExitCode;

use oops_common::Exit;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status(pub u8);

impl Status {
    /// No sandbox could be set up, so the command did not run.
    pub const NO_SANDBOX: Status = Status(125);
    /// The command is there, and could not be started.
    #[cfg(unix)]
    pub const CANNOT_RUN: Status = Status(126);
    #[cfg(unix)]
    pub const NOT_FOUND: Status = Status(127);
}

impl From<Exit> for Status {
    fn from(exit: Exit) -> Status {
        Status(exit as u8)
    }
}

impl From<Status> for ExitCode {
    fn from(Status(code): Status) -> ExitCode {
        code.into()
    }
}
