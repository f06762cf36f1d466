//! Running the command as if nothing stood between it and the user.
//!
//! It shares our terminal and process group, so the keyboard's signals and job control reach it directly.

pub use system::*;

#[cfg(unix)]
mod system {
    use std::{
        io,
        os::unix::process::ExitStatusExt,
        process::{Child, Command, ExitCode, ExitStatus},
    };

    use rustix::process::{self, Pid, Resource, Rlimit, Signal};
    use signal_hook::{consts::*, iterator::Signals};

    pub struct Running {
        child: Child,
        signals: Signals,
    }

    pub fn start(command: &mut Command) -> io::Result<Running> {
        let signals = Signals::new([SIGCHLD])?;
        let child = command.spawn()?;
        // Only now, so that the command still ignores what we were started to ignore, as under `nohup`.
        for signal in [SIGINT, SIGQUIT, SIGHUP, SIGTERM, SIGUSR1, SIGUSR2] {
            signals.add_signal(signal)?;
        }
        Ok(Running { child, signals })
    }

    impl Running {
        /// Waits for its end, and passes on the signals that no keyboard sends.
        pub fn wait(&mut self) -> io::Result<ExitStatus> {
            loop {
                if let Some(status) = self.child.try_wait()? {
                    return Ok(status);
                }
                let passed_on = self.signals.wait().filter(|signal| ![SIGCHLD, SIGINT, SIGQUIT].contains(signal));
                for signal in passed_on.filter_map(Signal::from_named_raw) {
                    let _ = process::kill_process(Pid::from_child(&self.child), signal);
                }
            }
        }
    }

    /// Ends as the command did. A shell stops its loop only for a child that really died of SIGINT.
    pub fn end_like(status: ExitStatus) -> ExitCode {
        let Some(signal) = status.signal() else { return (status.code().unwrap_or(1) as u8).into() };
        // A core file of ours would land in the project.
        let _ = process::setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
        let _ = signal_hook::low_level::emulate_default_handler(signal);
        (128 + signal as u8).into()
    }
}

#[cfg(not(unix))]
mod system {
    use std::{
        io,
        process::{Child, Command, ExitCode, ExitStatus},
    };

    use signal_hook::{consts::SIGINT, flag};

    pub fn start(command: &mut Command) -> io::Result<Child> {
        // Ctrl-C is the command's to act on.
        flag::register(SIGINT, Default::default())?;
        command.spawn()
    }

    /// An `ExitCode` has room for only 8 of the 32 bits.
    pub fn end_like(status: ExitStatus) -> ExitCode {
        std::process::exit(status.code().unwrap_or(1))
    }
}
