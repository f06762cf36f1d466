//! A line to a child process and a line back, within a time limit.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    process::Child,
    sync::mpsc,
    thread,
    time::Instant,
};

/// Writes a question to a child's input, closes that, and reads a line of its output. The line is empty if the child
/// ends without one. At `end` this fails with [`io::ErrorKind::TimedOut`].
pub fn ask(child: &mut Child, question: String, end: Instant) -> io::Result<String> {
    let input = child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
    let output = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
    // Every step of an agent would pay for a thread, so there is one only where pipes cannot be polled.
    #[cfg(unix)]
    return write_and_read(polled::Pipe { pipe: input, end }, polled::Pipe { pipe: output, end }, &question);
    #[cfg(not(unix))]
    return by(end, move || write_and_read(input, output, &question));
}

/// How a child that has closed its output ended, in words.
pub fn how_it_ended(mut child: Child, end: Instant) -> String {
    match by(end, move || child.wait()) {
        Ok(status) => status.to_string(),
        Err(error) => error.to_string(),
    }
}

fn write_and_read(mut input: impl Write, output: impl Read, question: &str) -> io::Result<String> {
    // A child that does not read may still have something to say.
    let _ = input.write_all(question.as_bytes());
    drop(input);
    let mut answer = String::new();
    BufReader::new(output).read_line(&mut answer)?;
    Ok(answer)
}

/// Does some work on another thread, and waits for it until `end`.
fn by<T: Send + 'static>(end: Instant, work: impl FnOnce() -> io::Result<T> + Send + 'static) -> io::Result<T> {
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().spawn(move || {
        let _ = sender.send(work());
    })?;
    receiver.recv_timeout(end.saturating_duration_since(Instant::now())).map_err(|_| io::ErrorKind::TimedOut)?
}

#[cfg(unix)]
mod polled {
    use std::os::fd::AsFd;

    use rustix::event::{PollFd, PollFlags, Timespec, poll};

    use super::*;

    /// A pipe that is ready for writing takes so many bytes without blocking. It is the least `PIPE_BUF` of POSIX.
    const ROOM: usize = 512;

    /// One end of a pipe, which never blocks past `end`.
    pub struct Pipe<P> {
        pub pipe: P,
        pub end: Instant,
    }

    impl<P: AsFd> Pipe<P> {
        fn wait_for(&self, readiness: PollFlags) -> io::Result<()> {
            let left =
                Timespec::try_from(self.end.saturating_duration_since(Instant::now())).map_err(io::Error::other)?;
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
    use std::{
        process::{Command, Stdio},
        time::Duration,
    };

    use super::*;

    /// More than a pipe holds.
    const LONG: usize = 2 << 20;

    fn ask_script(script: &str, length: usize, patience: Duration) -> Result<String, io::ErrorKind> {
        let mut command = Command::new("sh");
        let mut child = command.args(["-c", script]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answer = ask(&mut child, "x".repeat(length), Instant::now() + patience);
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
