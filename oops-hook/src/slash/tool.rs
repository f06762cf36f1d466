//! Running a tool for `/oops`, and fitting what it says into the client's window.

use std::{path::Path, process::Stdio};

use oops_common::{Error, Exit, Result, jsonl, name::Name, record::Record, sibling, term};

/// On a terminal of 80 columns, the client folds the answer at this width.
const WIDTH: usize = 70;

pub struct ToolOutput {
    code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// Runs a tool in a project, with some flags of ours before the user's words.
pub fn run(tool: &str, dir: &Path, flags: &[&str], words: &[Name]) -> Result<ToolOutput> {
    let mut command = sibling::command(tool);
    command.arg("-C").arg(dir).args(["--color", "never"]).args(flags).args(words.iter().map(Name::to_path));
    if dir.is_dir() {
        command.current_dir(dir);
    }
    let output = sibling::feed(command.env("COLUMNS", WIDTH.to_string()).stderr(Stdio::piped()), b"")?;
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    Ok(ToolOutput { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) })
}

impl ToolOutput {
    pub fn refused(&self) -> bool {
        self.code == Some(Exit::Refused as i32)
    }

    pub fn failed(&self) -> bool {
        ![Exit::Done, Exit::Refused, Exit::Partial].iter().any(|exit| self.code == Some(*exit as i32))
    }

    pub fn or_failure(self) -> Result<ToolOutput> {
        if !self.failed() {
            return Ok(self);
        }
        match self.stderr.trim_end() {
            "" => Err(Error::new("An oops tool stopped without a word. Run `oops doctor` in a terminal.")),
            cause => Err(Error::new(cause)),
        }
    }

    pub fn records(&self) -> impl Iterator<Item = Record> + use<> {
        jsonl::parse(self.stdout.as_bytes()).unwrap_or_default().into_iter()
    }

    pub fn text(&self) -> String {
        format!("{}{}", self.stdout, self.stderr).trim_end().into()
    }
}

/// Folds the lines that are too long, between words where it can.
pub fn fit(text: &str) -> String {
    let mut lines = Vec::new();
    for mut line in text.lines() {
        while term::columns(line) > WIDTH {
            let (head, rest) = line.split_at(fold_at(line));
            lines.push(head);
            line = rest.trim_start();
        }
        lines.push(line);
    }
    lines.join("\n")
}

/// Where to fold a long line: at the last space in the second half of the width, or else where the width ends.
fn fold_at(line: &str) -> usize {
    let fitting = term::cut(line, WIDTH + 1).trim_end_matches('…').len();
    // Each of the two parts gets at least one character.
    let most = line.floor_char_boundary(fitting.max(line.ceil_char_boundary(1)).min(line.len() - 1));
    line[..most].rfind(' ').filter(|at| *at > WIDTH / 2).unwrap_or(most)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_lines_are_folded_and_nothing_is_lost() {
        let text = format!("short\n\n{}\n{}", "some words ".repeat(30), "日本語".repeat(40));
        let fitted = fit(&text);
        assert!(fitted.lines().all(|line| term::columns(line) <= WIDTH), "{fitted}");
        assert_eq!(fitted.replace([' ', '\n'], ""), text.replace([' ', '\n'], ""));
    }
}
