//! The calls on Windows's handles that std lacks.

#![expect(unsafe_code, reason = "std has no such calls")]

use std::{io, os::windows::io::AsRawHandle};

use windows_sys::Win32::{
    Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation},
    System::Console::GetConsoleMode,
};

/// Unlike `is_terminal`, this says no to the pipes of Git Bash's window, behind which the console is hidden.
pub fn is_console(stream: &impl AsRawHandle) -> bool {
    let mut mode = 0;
    // SAFETY: the call writes one number to `mode`, and fails on a handle that is no console's.
    unsafe { GetConsoleMode(stream.as_raw_handle(), &raw mut mode) != 0 }
}

/// Keeps this process's standard streams from its children. Otherwise each gets a copy, whichever streams it is given, and
/// an agent that reads the hook's output waits for them all. `Stdio::inherit` still works.
pub fn keep_streams_from_children() {
    for handle in [io::stdin().as_raw_handle(), io::stdout().as_raw_handle(), io::stderr().as_raw_handle()] {
        // SAFETY: the call takes only numbers, and fails on a handle that is not open.
        unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0) };
    }
}
