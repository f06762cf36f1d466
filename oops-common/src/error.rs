//! Exit codes, and the one error type that carries one.

use std::{fmt, io, process::ExitCode};

/// How a tool ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// Done, or nothing to do.
    Done = 0,
    /// Failed.
    Failed = 1,
    /// Bad usage.
    Usage = 2,
    /// Not confirmed, or a conflict. Nothing changed.
    Refused = 3,
    /// Done in part, with the rest named.
    Partial = 4,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        ExitCode::from(exit as u8)
    }
}

/// A failure, worded for the user: the cause, then the way out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// The status to exit with.
    pub exit: Exit,
    /// What to say.
    pub message: String,
}

/// The result of anything that can fail in front of the user.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// An error that exits with [`Exit::Failed`].
    pub fn new(message: impl fmt::Display) -> Self {
        Error { exit: Exit::Failed, message: message.to_string() }
    }

    /// An error that exits with [`Exit::Usage`].
    pub fn usage(message: impl fmt::Display) -> Self {
        Error { exit: Exit::Usage, message: message.to_string() }
    }

    /// An error that exits with [`Exit::Refused`].
    pub fn refused(message: impl fmt::Display) -> Self {
        Error { exit: Exit::Refused, message: message.to_string() }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Error::new(error)
    }
}

/// Says what was being done when an error happened.
pub trait Context<T> {
    /// Turns the error into `WHAT: CAUSE`.
    fn context<D: fmt::Display>(self, what: impl FnOnce() -> D) -> Result<T>;
}

impl<T, E: fmt::Display> Context<T> for std::result::Result<T, E> {
    fn context<D: fmt::Display>(self, what: impl FnOnce() -> D) -> Result<T> {
        self.map_err(|cause| Error::new(format!("{}: {cause}", what())))
    }
}
