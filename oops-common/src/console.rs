//! The terminal of the person who runs a tool, which is there even when the tool is in a pipeline.

use std::{
    fs::File,
    io::{self, Write},
};

/// What a person types, and where they read.
#[non_exhaustive]
pub struct Console {
    /// The keyboard.
    pub input: File,
    /// The screen.
    pub output: Box<dyn Write + Send>,
}

/// Opens it, unless nobody is there.
#[cfg(unix)]
pub fn open() -> io::Result<Console> {
    let terminal = File::options().read(true).write(true).open("/dev/tty")?;
    Ok(Console { input: terminal.try_clone()?, output: Box::new(terminal) })
}

/// Opens it, unless nobody is there.
///
/// Agents and the Task Scheduler give a program a hidden console, where a question would wait for ever. So a console counts
/// only if standard error or standard output leads to it. Written through those, UTF-8 is right in any code page.
#[cfg(windows)]
pub fn open() -> io::Result<Console> {
    let output: Box<dyn Write + Send> = if crate::win32::is_console(&io::stderr()) {
        Box::new(io::stderr())
    } else if crate::win32::is_console(&io::stdout()) {
        Box::new(io::stdout())
    } else {
        return Err(io::Error::new(io::ErrorKind::NotFound, "there is no console"));
    };
    Ok(Console { input: File::options().read(true).write(true).open("CONIN$")?, output })
}
