//! A counter on the terminal for work that takes a while.

use std::{
    io::{self, IsTerminal, Write},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
        mpsc,
    },
    thread,
    time::Duration,
};

/// A line on a terminal that counts work once it has taken half a second. Dropping it clears it.
#[derive(Debug, Default)]
pub struct Progress {
    done: Arc<AtomicU64>,
    painter: Option<(mpsc::Sender<()>, thread::JoinHandle<()>)>,
}

impl Progress {
    /// Starts the clock. The line reads `DOING: N files`.
    pub fn start(doing: &'static str) -> Progress {
        let done = Arc::new(AtomicU64::new(0));
        let painter = io::stderr().is_terminal().then(|| {
            let (stop, stopped) = mpsc::channel();
            let done = Arc::clone(&done);
            (stop, thread::spawn(move || paint(doing, &done, &stopped)))
        });
        Progress { done, painter }
    }

    /// Counts one more file.
    pub fn tick(&self) {
        self.done.fetch_add(1, Ordering::Relaxed);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((stop, painter)) = self.painter.take() {
            let _ = stop.send(());
            let _ = painter.join();
        }
    }
}

/// Redraws the line until it is told to stop, and then clears it.
fn paint(doing: &str, done: &AtomicU64, stopped: &mpsc::Receiver<()>) {
    const CLEAR_LINE: &str = "\r\x1b[K";
    let mut pause = Duration::from_millis(500);
    let mut has_painted = false;
    while stopped.recv_timeout(pause).is_err() {
        let _ = write!(io::stderr(), "{CLEAR_LINE}{doing}: {} files", done.load(Ordering::Relaxed));
        pause = Duration::from_millis(100);
        has_painted = true;
    }
    if has_painted {
        let _ = write!(io::stderr(), "{CLEAR_LINE}");
    }
}
