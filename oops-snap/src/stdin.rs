//! `--stdin`: serving requests that come as JSON lines, with exactly one line for each in answer.

use std::{path::Path, sync::mpsc, time::Instant};

use oops_common::{
    Error, Exit, Result, jsonl,
    record::{CallRequest, Record, Served},
};
use rayon::ThreadPool;

use crate::{answer::Answer, spread::Spread};

const LATE: &str =
    "saving took longer than oops.deadline and goes on in the background, so this step is not covered yet";

/// Serves each request on standard input. `dir` stands in for a request's missing `cwd`.
pub fn serve_all(dir: &Path, workers: &ThreadPool) -> Result<Exit> {
    let calls: Vec<CallRequest> = jsonl::read_stdin("requests as JSON lines")?;
    let mut exit = Exit::Done;
    for call in &calls {
        if serve(call, dir, workers)? == Exit::Failed {
            exit = Exit::Failed;
        }
    }
    Ok(exit)
}

/// An agent has its answer by the deadline even if the disk hangs. The work then goes on, and this returns once it is done.
fn serve(call: &CallRequest, dir: &Path, workers: &ThreadPool) -> Result<Exit> {
    let start = Instant::now();
    let spread = match Spread::of(call, dir) {
        Ok(spread) => spread,
        Err(error) => return reply(Err(error)),
    };
    if call.request.agent.is_none() {
        return reply(workers.install(|| spread.serve(start)));
    }
    workers.in_place_scope(|scope| {
        let (sender, receiver) = mpsc::channel();
        let spread = &spread;
        scope.spawn(move |_| {
            // After the deadline nobody is listening.
            let _ = sender.send(spread.serve(start));
        });
        let time_left = spread.main.settings.deadline.saturating_sub(start.elapsed());
        reply(receiver.recv_timeout(time_left).unwrap_or_else(|_| Err(Error::new(LATE))))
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
