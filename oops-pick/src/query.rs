//! What the picker asks the other tools, and what they have answered.

use std::{
    ffi::OsString,
    mem,
    path::PathBuf,
    process::{Command, Output, Stdio},
    sync::{Arc, mpsc},
    thread,
};

use oops_common::{Context, Error, Exit, Result, jsonl, record::Row, sibling};

use crate::target::{self, Target};

/// So many answers are remembered. A row's patches can be large.
const REMEMBERED: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub enum Query {
    /// The newest so many rows.
    Rows(usize),
    /// What a row did.
    Did(Arc<Row>),
    /// What taking this back would do now.
    Undo(Target),
}

#[derive(Debug)]
pub enum Answer {
    Rows(Vec<Row>),
    Did(Box<Row>),
    Undo(Preview),
    Failed(String),
}

/// What a revert would do.
#[derive(Debug)]
pub struct Preview {
    /// From the files as they are to what they would become, with markers at the conflicts.
    pub patch: String,
    pub remarks: String,
    /// As it stands, it would be refused.
    pub is_blocked: bool,
}

/// Where the tools are run, and for which paths.
#[derive(Clone, Debug)]
pub struct Place {
    /// The process's own directory.
    pub cwd: PathBuf,
    /// The one that `-C` names.
    pub dir: PathBuf,
    pub paths: Vec<OsString>,
}

impl Place {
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
            Query::Did(row) => {
                let mut command = sibling::command("oops-show");
                command.arg("--json").arg("-C").arg(&self.dir);
                let shown = parse(run(&mut command, jsonl::line(&**row).as_bytes())?)?.pop();
                shown.map(|row| Answer::Did(Box::new(row))).ok_or_else(|| Error::new("oops-show gave no answer"))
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

/// The answers so far.
#[derive(Debug, Default)]
pub struct Known(Vec<(Query, Answer)>);

impl Known {
    pub fn get(&self, query: &Query) -> Option<&Answer> {
        self.0.iter().find(|(known, _)| known == query).map(|(_, answer)| answer)
    }

    pub fn add(&mut self, query: Query, answer: Answer) {
        if self.0.len() == REMEMBERED {
            self.0.remove(0);
        }
        self.0.push((query, answer));
    }

    /// The files may have changed since a preview was made.
    pub fn forget_previews(&mut self) {
        self.0.retain(|(query, _)| !matches!(query, Query::Undo(_)));
    }
}

/// Gets answers in the background, one of each kind at a time, so that a held key starts no crowd of processes.
#[derive(Debug)]
pub struct Courier {
    place: Place,
    under_way: Vec<Query>,
    sender: mpsc::Sender<(Query, Answer)>,
    receiver: mpsc::Receiver<(Query, Answer)>,
}

impl Courier {
    pub fn new(place: Place) -> Courier {
        let (sender, receiver) = mpsc::channel();
        Courier { place, under_way: Vec::new(), sender, receiver }
    }

    pub fn send(&mut self, query: Query) {
        if self.under_way.iter().any(|other| mem::discriminant(other) == mem::discriminant(&query)) {
            return;
        }
        self.under_way.push(query.clone());
        let place = self.place.clone();
        let sender = self.sender.clone();
        thread::spawn(move || {
            let answer = place.answer(&query).unwrap_or_else(|error| Answer::Failed(error.to_string()));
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
