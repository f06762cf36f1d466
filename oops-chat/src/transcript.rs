//! Where Claude Code keeps its transcripts, and what every line of one has.
//!
//! The format is Claude Code's own; "the client" in this crate means Claude Code. A transcript only grows, and its
//! lines that have a `uuid` form a tree.

use std::{
    env,
    io::{self, BufRead, BufReader},
    path::{Path, PathBuf},
};

use fs_err::File;
use oops_common::{Error, Result, home};
use serde::Deserialize;

/// A line's place in the tree.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Line {
    /// A line that is no part of the conversation, such as its title, has none.
    pub uuid: Option<String>,
    pub parent_uuid: Option<String>,
    /// The turn, as the hooks name it.
    pub prompt_id: Option<String>,
    #[serde(rename = "type")]
    pub kind: String,
    pub subtype: Option<String>,
    /// It is a subagent's.
    pub is_sidechain: bool,
    pub cwd: Option<PathBuf>,
}

impl Line {
    pub fn parse(bytes: &[u8]) -> Option<Line> {
        serde_json::from_slice(bytes).ok()
    }

    /// Whether it stands for all that went before, which a summary has replaced.
    pub fn is_compaction(&self) -> bool {
        self.subtype.as_deref() == Some("compact_boundary")
    }
}

/// Reads a file of any size, a line at a time.
pub struct Lines {
    reader: BufReader<File>,
    line: Vec<u8>,
    /// Where the next line starts.
    pub offset: u64,
}

impl Lines {
    pub fn open(path: &Path) -> io::Result<Lines> {
        Ok(Lines { reader: BufReader::with_capacity(256 << 10, File::open(path)?), line: Vec::new(), offset: 0 })
    }

    /// The next line, with its end.
    pub fn read(&mut self) -> io::Result<Option<&[u8]>> {
        self.line.clear();
        self.offset += self.reader.read_until(b'\n', &mut self.line)? as u64;
        Ok(if self.line.is_empty() { None } else { Some(&self.line) })
    }

    pub fn go_to(&mut self, offset: u64) -> io::Result<()> {
        self.reader.seek_relative(offset as i64 - self.offset as i64)?;
        self.offset = offset;
        Ok(())
    }
}

/// The client's own directory.
pub fn client_dir() -> Result<PathBuf> {
    match env::var_os("CLAUDE_CONFIG_DIR").filter(|dir| !dir.is_empty()) {
        Some(dir) => Ok(dir.into()),
        None => match home::home_dir() {
            Some(home) => Ok(home.join(".claude")),
            None => Err(Error::new("cannot tell where Claude Code keeps its files; set HOME or CLAUDE_CONFIG_DIR")),
        },
    }
}

/// A transcript on the disk.
#[derive(Debug)]
pub struct Transcript {
    pub path: PathBuf,
    /// For a subagent's transcript, the session that the subagent worked for.
    pub session: String,
    pub is_of_subagent: bool,
}

/// Every transcript of every project. Two projects can get the same directory name, so the name does not tell
/// whose a transcript is.
pub fn all(client_dir: &Path) -> Vec<Transcript> {
    let mut found = Vec::new();
    for path in children(&client_dir.join("projects")).iter().flat_map(|project| children(project)) {
        let session = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        if is_jsonl(&path) {
            found.push(Transcript { path, session, is_of_subagent: false });
            continue;
        }
        for path in children(&path.join("subagents")).into_iter().filter(|path| is_jsonl(path)) {
            found.push(Transcript { path, session: session.clone(), is_of_subagent: true });
        }
    }
    found
}

fn is_jsonl(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "jsonl") && path.is_file()
}

fn children(dir: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = dir.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}
