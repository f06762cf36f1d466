//! Running the other tools, which answer the picker's queries.

use std::{
    ffi::OsString,
    mem,
    path::PathBuf,
    process::{Command, Output, Stdio},
    sync::mpsc,
    thread,
};

use oops_common::{Context, Error, Exit, Result, jsonl, record::Row, sibling};

use crate::{
    query::{Answer, Preview, Query},
    target::{self, Target},
};

/// The other tools: where they are run, and for which paths.
#[derive(Clone, Debug)]
pub struct Tools {
    /// The process's own directory.
    pub cwd: PathBuf,
    /// The one that `-C` names.
    pub dir: PathBuf,
    pub paths: Vec<OsString>,
}

impl Tools {
    /// The rows that a tool prints.
    pub fn rows(&self, tool: &str, words: &[OsString]) -> Result<Vec<Row>> {
        let mut command = sibling::command(tool);
        command.arg("--json").arg("-C").arg(&self.dir).args(words).arg("--").args(&self.paths);
        parse(run(&mut command, b"")?)
    }

    pub fn newest(&self, most: usize) -> Result<Vec<Row>> {
        self.rows("oops-list", &["--no-steps".into(), "-n".into(), most.to_string().into()])
    }

    fn answer(&self, query: &Query) -> Result<Answer> {
        match query {
            Query::Rows(most) => self.newest(*most).map(Answer::Rows),
            Query::Show(row) => {
                let mut command = sibling::command("oops-show");
                command.arg("--json").arg("-C").arg(&self.dir);
                match parse(run(&mut command, jsonl::line(&**row).as_bytes())?)?.pop() {
                    Some(shown) => Ok(Answer::Show(Box::new(shown))),
                    None => Err(Error::new("oops-show gave no answer")),
                }
            }
            Query::Undo(target) => self.preview(target).map(Answer::Undo),
        }
    }

    fn preview(&self, target: &Target) -> Result<Preview> {
        let diff = |on_conflict: &str| {
            let mut command = sibling::command("oops-restore");
            command.args(["--revert", "--diff", "-R", "--text", "--color", "never", "--on-conflict", on_conflict]);
            run(command.args(target::revert_words(std::slice::from_ref(target), &self.cwd)), b"")
        };
        let mut output = diff("abort")?;
        let is_blocked = output.status.code() == Some(Exit::Refused as i32);
        if is_blocked {
            output = diff("markers")?;
        }
        Ok(Preview {
            patch: String::from_utf8_lossy(&output.stdout).into_owned(),
            remarks: String::from_utf8_lossy(&output.stderr).into_owned(),
            is_blocked,
        })
    }
}

fn run(command: &mut Command, input: &[u8]) -> Result<Output> {
    sibling::feed(command.stderr(Stdio::piped()), input)
}

/// A tool's rows. If it has none to give, what it said instead is the error.
fn parse(output: Output) -> Result<Vec<Row>> {
    let rows: Vec<Row> = jsonl::parse(&output.stdout).context(|| "cannot read the rows")?;
    if rows.is_empty() && !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        return Err(Error::new(said.trim().split_once(": ").map_or("a tool gave no answer", |(_tool, why)| why)));
    }
    Ok(rows)
}

/// Gets answers in the background, one of each kind at a time, so that holding a key down does not start a process
/// for every row.
#[derive(Debug)]
pub struct Fetcher {
    tools: Tools,
    under_way: Vec<Query>,
    sender: mpsc::Sender<(Query, Answer)>,
    receiver: mpsc::Receiver<(Query, Answer)>,
}

impl Fetcher {
    pub fn new(tools: Tools) -> Fetcher {
        let (sender, receiver) = mpsc::channel();
        Fetcher { tools, under_way: Vec::new(), sender, receiver }
    }

    pub fn send(&mut self, query: Query) {
        if self.under_way.iter().any(|other| mem::discriminant(other) == mem::discriminant(&query)) {
            return;
        }
        self.under_way.push(query.clone());
        let tools = self.tools.clone();
        let sender = self.sender.clone();
        thread::spawn(move || {
            let answer = tools.answer(&query).unwrap_or_else(|error| Answer::Failed(error.to_string()));
            // Nobody listens once the picker has been left.
            let _ = sender.send((query, answer));
        });
    }

    pub fn is_busy(&self) -> bool {
        !self.under_way.is_empty()
    }

    pub fn receive(&mut self) -> Option<(Query, Answer)> {
        let (query, answer) = self.receiver.try_recv().ok()?;
        self.under_way.retain(|other| *other != query);
        Some((query, answer))
    }
}
