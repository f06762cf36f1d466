//! What a line of a transcript shows of a file.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::Value;

/// One look at a file, or one change to it. The client reads text without its CRs and its byte-order mark.
#[derive(Clone, Debug)]
pub enum Sighting {
    /// The client's own copy.
    Backup {
        bytes: Vec<u8>,
        mode: u16,
    },
    Write {
        text: String,
        original: Option<String>,
    },
    Edit(Edit),
    /// Some lines, from `start` on and counted from 0, of a file of `total` lines. What follows the last newline counts
    /// as a line, even if it is empty.
    Read {
        text: String,
        start: usize,
        total: usize,
    },
}

#[derive(Clone, Debug, Default)]
pub struct Edit {
    pub old: String,
    pub new: String,
    pub replaces_all: bool,
    /// The text before, unless that was long.
    pub original: Option<String>,
    /// The lines around the change afterwards, by their number from 0. Their white space is not to be trusted.
    pub after: Vec<(usize, String)>,
}

/// What a tool's result or an `@` mention shows, and of which file.
pub fn of_tool(line: &Value) -> Option<(&str, Sighting)> {
    let result =
        if line["toolUseResult"].is_object() { &line["toolUseResult"] } else { &line["attachment"]["content"] };
    let text = |key: &str| result[key].as_str().map(String::from);
    if let Some(path) = result["file"]["filePath"].as_str() {
        return Some((path, read(&result["file"])?));
    }
    if let Some(path) = result["notebook_path"].as_str() {
        let text = text("updated_file").filter(|text| !text.is_empty())?;
        return Some((path, Sighting::Write { text, original: None }));
    }
    let path = result["filePath"].as_str()?;
    let original = text("originalFile");
    if let Some(text) = text("content") {
        return Some((path, Sighting::Write { text, original }));
    }
    let edit = Edit {
        old: text("oldString")?,
        new: text("newString")?,
        replaces_all: result["replaceAll"] == true,
        original,
        after: lines_after(&result["structuredPatch"]),
    };
    Some((path, Sighting::Edit(edit)))
}

fn number(value: &Value) -> Option<usize> {
    value.as_u64().and_then(|number| u32::try_from(number).ok()).map(|number| number as usize)
}

fn read(file: &Value) -> Option<Sighting> {
    let mut text = file["content"].as_str()?;
    if file["truncatedByTokenCap"] == true {
        // The cut may be in the middle of a line.
        text = text.rsplit_once('\n')?.0;
    }
    let start = number(&file["startLine"])?.saturating_sub(1);
    let total = number(&file["totalLines"])?.max(1);
    if start >= total {
        return None;
    }
    Some(Sighting::Read { text: text.into(), start, total })
}

fn lines_after(patch: &Value) -> Vec<(usize, String)> {
    let mut found = Vec::new();
    for hunk in patch.as_array().into_iter().flatten() {
        let first = number(&hunk["newStart"]).unwrap_or(1).saturating_sub(1);
        let lines = hunk["lines"].as_array().into_iter().flatten().filter_map(Value::as_str);
        found.extend((first..).zip(lines.filter_map(|line| line.strip_prefix([' ', '+'])).map(String::from)));
    }
    found
}

/// A copy in the client's file history.
#[derive(Debug)]
pub struct Backup<'a> {
    /// The file that it is of.
    pub path: PathBuf,
    /// Its name in its session's directory.
    pub name: &'a str,
    pub time: Timestamp,
}

/// The copies that a line lists. `start` is the directory that the session began in.
pub fn backups<'a>(line: &'a Value, start: &Path) -> Vec<Backup<'a>> {
    let listed = line["snapshot"]["trackedFileBackups"].as_object().into_iter().flatten();
    let added = line["trackingPath"].as_str().map(|path| (path, &line["backup"]));
    let backup = |(path, fields): (&str, &'a Value)| {
        let name = fields["backupFileName"].as_str().filter(|name| !name.contains(['/', '\\']))?;
        let path = match fields["realParentDir"].as_str() {
            Some(dir) => Path::new(dir).join(Path::new(path).file_name()?),
            None => start.join(path),
        };
        Some(Backup { path, name, time: fields["backupTime"].as_str()?.parse().ok()? })
    };
    listed.map(|(path, fields)| (path.as_str(), fields)).chain(added).filter_map(backup).collect()
}
