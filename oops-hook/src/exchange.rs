//! A line to a child process and lines back, each within a time limit.
//!
//! Every step of an agent would pay for a thread, so there is one only where pipes cannot be polled.

use std::{
    io::{self, BufRead, BufReader, Write},
    process::{Child, ChildStdin, ChildStdout},
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

#[cfg(unix)]
pub use polled::Answers;
#[cfg(not(unix))]
pub use threaded::Answers;

/// Writes a question to a child's input, and closes that. What the child has not read by `end` is dropped: it may
/// still have something to say.
pub fn ask(child: &mut Child, question: String, end: Instant) -> io::Result<Answers> {
    let input = child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
    let output = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
    Answers::to(question, input, output, end)
}

/// How a child that has closed its output ended, in words.
pub fn how_it_ended(mut child: Child, end: Instant) -> String {
    match by(end, move || child.wait()) {
        Ok(status) => status.to_string(),
        Err(error) => error.to_string(),
    }
}

/// Does some work on another thread, and waits for it until `end`.
fn by<T: Send + 'static>(end: Instant, work: impl FnOnce() -> io::Result<T> + Send + 'static) -> io::Result<T> {
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().spawn(move || {
        let _ = sender.send(work());
    })?;
    receiver.recv_timeout(time_until(end)).map_err(|_| io::ErrorKind::TimedOut)?
}

fn time_until(end: Instant) -> Duration {
    end.saturating_duration_since(Instant::now())
}

#[cfg(not(unix))]
mod threaded {
    use super::*;

    /// A child's output.
    pub struct Answers(mpsc::Receiver<io::Result<String>>);

    impl Answers {
        pub(super) fn to(
            question: String,
            mut input: ChildStdin,
            output: ChildStdout,
            _: Instant,
        ) -> io::Result<Answers> {
            let (sender, receiver) = mpsc::channel();
            thread::Builder::new().spawn(move || {
                let _ = input.write_all(question.as_bytes());
                drop(input);
                let _ = BufReader::new(output).lines().try_for_each(|line| sender.send(line));
            })?;
            Ok(Answers(receiver))
        }

        /// The next line, which is empty if there is no more. At `end` this fails with [`io::ErrorKind::TimedOut`].
        pub fn line(&mut self, end: Instant) -> io::Result<String> {
            match self.0.recv_timeout(time_until(end)) {
                Ok(line) => line,
                Err(mpsc::RecvTimeoutError::Disconnected) => Ok(String::new()),
                Err(mpsc::RecvTimeoutError::Timeout) => Err(io::ErrorKind::TimedOut.into()),
            }
        }
    }
}

#[cfg(unix)]
mod polled {
    use std::{io::Read, os::fd::AsFd};

    use rustix::event::{PollFd, PollFlags, Timespec, poll};

    use super::*;

    /// A pipe that is ready for writing takes so many bytes without blocking. It is the least `PIPE_BUF` of POSIX.
    const ROOM: usize = 512;

    /// A child's output.
    pub struct Answers(BufReader<Pipe<ChildStdout>>);

    impl Answers {
        pub(super) fn to(
            question: String,
            input: ChildStdin,
            output: ChildStdout,
            end: Instant,
        ) -> io::Result<Answers> {
            let _ = Pipe { pipe: input, end }.write_all(question.as_bytes());
            Ok(Answers(BufReader::new(Pipe { pipe: output, end })))
        }

        /// The next line, which is empty if there is no more. At `end` this fails with [`io::ErrorKind::TimedOut`].
        pub fn line(&mut self, end: Instant) -> io::Result<String> {
            self.0.get_mut().end = end;
            let mut line = String::new();
            self.0.read_line(&mut line)?;
            Ok(line)
        }
    }

    /// One end of a pipe, which never blocks past `end`.
    struct Pipe<P> {
        pipe: P,
        end: Instant,
    }

    impl<P: AsFd> Pipe<P> {
        fn wait_for(&self, readiness: PollFlags) -> io::Result<()> {
            let left = Timespec::try_from(time_until(self.end)).map_err(io::Error::other)?;
            let ready = poll(&mut [PollFd::new(&self.pipe, readiness)], Some(&left))?;
            if ready == 0 { Err(io::ErrorKind::TimedOut.into()) } else { Ok(()) }
        }
    }

    impl<P: AsFd + Read> Read for Pipe<P> {
        fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
            self.wait_for(PollFlags::IN)?;
            self.pipe.read(out)
        }
    }

    impl<P: AsFd + Write> Write for Pipe<P> {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.wait_for(PollFlags::OUT)?;
            self.pipe.write(&bytes[..bytes.len().min(ROOM)])
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::process::{Command, Stdio};

    use super::*;

    /// More than a pipe holds.
    const LONG: usize = 2 << 20;

    fn ask_script(script: &str, length: usize, patience: Duration) -> Result<String, io::ErrorKind> {
        let mut command = Command::new("sh");
        let mut child = command.args(["-c", script]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let end = Instant::now() + patience;
        let answer = ask(&mut child, "x".repeat(length), end).and_then(|mut answers| answers.line(end));
        child.kill().unwrap();
        child.wait().unwrap();
        answer.map(|line| line.trim().to_owned()).map_err(|error| error.kind())
    }

    #[test]
    fn the_answer_is_the_first_line_whether_or_not_the_child_reads_or_ends() {
        let patience = Duration::from_secs(100);
        assert_eq!(ask_script("wc -c; exec sleep 200", LONG, patience), Ok(LONG.to_string()));
        assert_eq!(ask_script("echo one; echo two", LONG, patience), Ok("one".into()));
        assert_eq!(ask_script("exit 3", LONG, patience), Ok(String::new()));
    }

    #[test]
    fn a_child_that_hangs_is_given_up_on() {
        let patience = Duration::from_millis(100);
        for (script, length) in [("exec sleep 200", 1), ("exec sleep 200", LONG), ("printf half; exec sleep 200", 1)] {
            assert_eq!(ask_script(script, length, patience), Err(io::ErrorKind::TimedOut), "{script}");
        }
    }
}
