//! `--stdin`: serving requests that come as JSON lines, with one answer for each.

use std::{
    path::Path,
    sync::{
        atomic::{AtomicBool, Ordering::SeqCst},
        mpsc,
    },
    thread,
    time::{Duration, Instant},
};

use oops_common::{
    Error, Exit, Result, jsonl,
    record::{CallRequest, Deadline, Record, Served},
};

use crate::{answer::Answer, spread::Spread};

const LATE: &str =
    "saving took longer than oops.deadline and goes on in the background, so this step is not covered yet";

/// Serves each request on standard input. `dir` stands in for a request's missing `cwd`.
pub fn serve_all(dir: &Path) -> Result<Exit> {
    let calls: Vec<CallRequest> = jsonl::read_stdin("requests as JSON lines")?;
    let mut exit = Exit::Done;
    for call in &calls {
        if serve(call, dir)? == Exit::Failed {
            exit = Exit::Failed;
        }
    }
    Ok(exit)
}

fn serve(call: &CallRequest, dir: &Path) -> Result<Exit> {
    let start = Instant::now();
    let spread = match Spread::of(call, dir) {
        Ok(spread) => spread,
        Err(error) => return reply(Err(error)),
    };
    if call.request.agent.is_none() {
        return reply(spread.serve(start));
    }
    let left = spread.main.settings.deadline.saturating_sub(start.elapsed());
    if call.keeps_time {
        // The work goes on even if the caller has stopped listening.
        let _ = jsonl::print(&Deadline::new(left, LATE));
        return reply(spread.serve(start));
    }
    reply_within(left, || spread.serve(start))
}

/// Answers in time even if the disk hangs. The work then goes on, and this returns once it is done.
fn reply_within(time: Duration, work: impl FnOnce() -> Result<Answer>) -> Result<Exit> {
    // The first of the two threads to set this gives the answer.
    let is_answered = &AtomicBool::new(false);
    thread::scope(|scope| {
        // Dropping the sender ends the timer.
        let (_at_work, done) = mpsc::channel::<()>();
        let timer = move || {
            let _ = done.recv_timeout(time);
            if !is_answered.swap(true, SeqCst) {
                let _ = reply(Err(Error::new(LATE)));
            }
        };
        let result = match thread::Builder::new().spawn_scoped(scope, timer) {
            Ok(_) => work(),
            Err(error) => Err(Error::new(format!("cannot start a thread to keep oops.deadline: {error}"))),
        };
        if is_answered.swap(true, SeqCst) { Ok(Exit::Failed) } else { reply(result) }
    })
}

/// Prints the line for a request, and gives the exit status that it calls for.
fn reply(result: Result<Answer>) -> Result<Exit> {
    match result {
        Ok(answer) => {
            let mut line = Served::from(answer.record);
            line.roots = answer.roots.iter().map(|root| root.as_path().into()).collect();
            jsonl::print(&line)?;
            Ok(Exit::Done)
        }
        Err(error) => {
            jsonl::print(&Served::from(Record::Error { message: error.message }))?;
            Ok(Exit::Failed)
        }
    }
}
