//! The terminal, which is given back as it was however the picker ends.
//!
//! It is opened by name, since standard input and output may both be pipes.

use std::{
    io::{self, BufWriter},
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
};

use crossterm::{cursor, execute, terminal};
use ratatui::{Terminal, backend::CrosstermBackend};
use signal_hook::consts;

#[cfg(unix)]
const FATAL_SIGNALS: &[i32] = &[consts::SIGINT, consts::SIGTERM, consts::SIGHUP, consts::SIGQUIT];
#[cfg(not(unix))]
const FATAL_SIGNALS: &[i32] = &[consts::SIGINT, consts::SIGTERM];

type Device = Box<dyn io::Write + Send>;

fn device() -> io::Result<Device> {
    Ok(oops_common::console::open()?.output)
}

/// Whether there is a terminal that can move its cursor.
pub fn exists() -> bool {
    device().is_ok() && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
}

pub struct Screen {
    pub terminal: Terminal<CrosstermBackend<BufWriter<Device>>>,
    /// The fatal signal that has come, or 0.
    signal: Arc<AtomicUsize>,
    /// Once this is set, a signal has its usual effect again.
    is_closed: Arc<AtomicBool>,
}

impl Screen {
    pub fn open() -> io::Result<Screen> {
        let signal = Arc::new(AtomicUsize::new(0));
        let is_closed = Arc::default();
        for &number in FATAL_SIGNALS {
            signal_hook::flag::register_conditional_default(number, Arc::clone(&is_closed))?;
            signal_hook::flag::register_usize(number, signal.clone(), number as usize)?;
        }
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            give_back();
            report(panic);
        }));
        Ok(Screen { terminal: take_over().inspect_err(|_| give_back())?, signal, is_closed })
    }

    /// If a fatal signal has come, gives the terminal back and dies of it.
    pub fn heed_signals(&self) -> io::Result<()> {
        match self.signal.load(Ordering::Relaxed) {
            0 => Ok(()),
            number => {
                give_back();
                signal_hook::low_level::emulate_default_handler(number as i32)
            }
        }
    }

    /// Stops the whole pipeline until the shell lets it go on, as Ctrl-Z does outside raw mode.
    pub fn suspend(&mut self) -> io::Result<()> {
        give_back();
        #[cfg(unix)]
        rustix::process::kill_current_process_group(rustix::process::Signal::TSTP)?;
        self.terminal = take_over()?;
        Ok(())
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        give_back();
        self.is_closed.store(true, Ordering::SeqCst);
    }
}

/// Puts the terminal in raw mode, on its alternate screen.
fn take_over() -> io::Result<Terminal<CrosstermBackend<BufWriter<Device>>>> {
    let mut device = BufWriter::new(device()?);
    terminal::enable_raw_mode()?;
    execute!(device, terminal::EnterAlternateScreen, terminal::Clear(terminal::ClearType::All))?;
    Terminal::new(CrosstermBackend::new(device))
}

/// A terminal that has gone away needs nothing, so errors are passed over.
fn give_back() {
    if let Ok(mut device) = device() {
        let _ = execute!(device, terminal::LeaveAlternateScreen, cursor::Show);
    }
    let _ = terminal::disable_raw_mode();
}
