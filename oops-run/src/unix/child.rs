//! Running the command as if nothing stood between it and the user.
//!
//! It shares our terminal and process group, so the keyboard's signals and job control reach it
//! directly. Signals sent to us are passed on, and we end the way that it did.

#![allow(unsafe_code, reason = "neither std nor rustix handles signals")]

use std::{
    io, mem,
    os::unix::process::ExitStatusExt,
    process::{Command, ExitStatus},
    ptr,
    sync::atomic::{AtomicI32, Ordering::SeqCst},
};

use libc::{SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, c_int};
use rustix::{
    io::Errno,
    process::{self, Resource, Rlimit, WaitOptions},
};

use crate::exit::Status;

const PASSED_ON: [c_int; 7] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM];

/// The command's process ID, or 0 before it has one.
static CHILD: AtomicI32 = AtomicI32::new(0);
/// A signal that came before the command had started.
static EARLY: AtomicI32 = AtomicI32::new(0);

extern "C" fn pass_on(signal: c_int, info: *mut libc::siginfo_t, _: *mut libc::c_void) {
    let child = CHILD.load(SeqCst);
    // SAFETY: the kernel gives a handler with SA_SIGINFO a valid `siginfo_t`.
    let sender = unsafe { (*info).si_pid() };
    let from_keyboard = sender == 0 && matches!(signal, SIGINT | SIGQUIT);
    if child == 0 {
        EARLY.store(signal, SeqCst);
    } else if !from_keyboard && sender != child {
        // SAFETY: `kill` takes no pointers and may be called in a handler.
        unsafe { libc::kill(child, signal) };
    }
}

/// Sets what a signal does, unless it was ignored from the start, as under `nohup`.
fn handle(signal: c_int, handler: libc::sighandler_t) {
    // SAFETY: all zeroes is a valid `sigaction`, and `pass_on` does only what a handler may.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action);
        if action.sa_sigaction != libc::SIG_IGN {
            action.sa_sigaction = handler;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
            libc::sigaction(signal, &action, ptr::null_mut());
        }
    }
}

/// Runs a command to its end. The outer error means that it did not start, and the inner one that it could not be
/// waited for.
pub fn run(command: &mut Command) -> io::Result<io::Result<ExitStatus>> {
    // SAFETY: this sets no handler. Were SIGCHLD ignored, the command's status would be lost.
    unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
    // What the command leaves running becomes our child, so that we know of it.
    #[cfg(target_os = "linux")]
    process::set_child_subreaper(Some(process::getpid()))?;
    #[cfg(target_os = "linux")]
    // SAFETY: the closure makes one system call. With it, `kill -9` of us ends the command too.
    unsafe {
        let follow = || Ok(process::set_parent_process_death_signal(Some(process::Signal::KILL))?);
        std::os::unix::process::CommandExt::pre_exec(command, follow);
    }
    for signal in PASSED_ON {
        handle(signal, pass_on as *const () as libc::sighandler_t);
    }
    let ended = command.spawn().map(|child| wait(child.id() as i32));
    for signal in PASSED_ON {
        handle(signal, libc::SIG_DFL);
    }
    ended
}

fn wait(child: i32) -> io::Result<ExitStatus> {
    CHILD.store(child, SeqCst);
    // SAFETY: `kill` takes no pointers. Signal 0 does nothing.
    unsafe { libc::kill(child, EARLY.load(SeqCst)) };
    loop {
        // Orphans of the command may have become our children too.
        match process::wait(WaitOptions::empty()) {
            Ok(Some((pid, status))) if pid.as_raw_pid() == child => return Ok(ExitStatus::from_raw(status.as_raw())),
            Ok(_) | Err(Errno::INTR) => {}
            Err(errno) => return Err(errno.into()),
        }
    }
}

/// Whether the command has left processes running. Only Linux can tell.
pub fn has_stragglers() -> bool {
    loop {
        match process::wait(WaitOptions::NOHANG) {
            Ok(Some(_)) => {}
            Ok(None) => return true,
            // There is no child left.
            Err(_) => return false,
        }
    }
}

/// Ends as the command did. A shell stops its loop only for a child that really died of SIGINT.
pub fn end_like(status: ExitStatus) -> Status {
    let Some(signal) = status.signal() else { return Status(status.code().unwrap_or(1) as u8) };
    // A core file of ours would land among the real files.
    let _ = process::setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
    // SAFETY: neither call takes a pointer or sets a handler.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
    Status(128 + signal as u8)
}
