//! Where the transcripts speak of each file of a project. It holds no content, so a transcript may be of any size.

use std::{
    collections::{BTreeMap, HashSet},
    io,
    path::{Path, PathBuf},
};

use jiff::Timestamp;
use memchr::memmem::Finder;
use oops_common::{
    home,
    name::Name,
    term::{self, Progress},
};
use oops_store::{key, sys};
use serde_json::Value;

use super::sighting::{self, Sighting};
use crate::transcript::{self, Line, Lines, Transcript};

/// Where a sighting is kept.
#[derive(Debug)]
enum Location {
    /// In a transcript, by its number.
    Line {
        transcript: usize,
        offset: u64,
    },
    Backup(PathBuf),
}

/// A sighting that has not been loaded.
#[derive(Debug)]
pub struct Mention {
    pub time: Timestamp,
    location: Location,
}

#[derive(Debug, Default)]
pub struct Index {
    root: PathBuf,
    transcripts: Vec<PathBuf>,
    /// The IDs of the lines, and the paths of the backups, that have been added. Both repeat: a conversation that was
    /// forked has its lines in two transcripts, and every prompt lists the old backups again.
    seen: HashSet<String>,
    /// By key, the oldest first.
    pub files: BTreeMap<Name, Vec<Mention>>,
    /// What could not be read.
    pub troubles: Vec<String>,
}

impl Index {
    /// Reads every transcript: a session that began elsewhere may have worked here.
    pub fn build(client_dir: &Path, root: &Path) -> Index {
        let mut index = Index { root: root.into(), ..Index::default() };
        let progress = Progress::start("Reading transcripts");
        for transcript in transcript::all(client_dir) {
            progress.tick();
            index.transcripts.push(transcript.path.clone());
            match index.add(&transcript, &client_dir.join("file-history").join(&transcript.session)) {
                Ok(0) => {}
                Ok(unread) => index.troubles.push(format!(
                    "cannot read {} of {}, so a file may lack a change",
                    term::count(unread, "line"),
                    Name::from(transcript.path.as_path())
                )),
                Err(error) => index.troubles.push(error.to_string()),
            }
        }
        for mentions in index.files.values_mut() {
            mentions.sort_by_key(|mention| mention.time);
        }
        index
    }

    /// Reads the transcript that is last in `transcripts`, and gives how many lines about this project's files were not
    /// JSON. To be quick, it parses only a line that has certain words.
    fn add(&mut self, transcript: &Transcript, backup_dir: &Path) -> io::Result<usize> {
        // The name of the root, as JSON escapes it.
        let root_name = Value::from(self.root.file_name().unwrap_or_default().to_string_lossy()).to_string();
        let root_name = Finder::new(root_name.trim_matches('"'));
        let file = Finder::new(r#""filePath""#);
        let notebook = Finder::new(r#""notebook_path""#);
        let backup = Finder::new(r#""backupFileName""#);
        let start = first_dir(&transcript.path)?;
        let mut lines = Lines::open(&transcript.path)?;
        let mut unread = 0;
        loop {
            let offset = lines.offset;
            let Some(bytes) = lines.read()? else { return Ok(unread) };
            let has = |word: &Finder| word.find(bytes).is_some();
            let may_be_ours = (has(&file) || has(&notebook)) && has(&root_name);
            if !may_be_ours && !has(&backup) {
                continue;
            }
            match serde_json::from_slice(bytes) {
                Ok(line) => {
                    self.add_tool(&line, offset);
                    self.add_backups(&line, &start, backup_dir);
                }
                Err(_) if has(&root_name) => unread += 1,
                Err(_) => {}
            }
        }
    }

    fn add_tool(&mut self, line: &Value, offset: u64) {
        let Some((path, _)) = sighting::of_tool(line) else { return };
        let Some(time) = line["timestamp"].as_str().and_then(|time| time.parse().ok()) else { return };
        if let Some(uuid) = line["uuid"].as_str() {
            let is_new = self.seen.insert(uuid.into());
            if !is_new {
                return;
            }
        }
        let path = Path::new(line["cwd"].as_str().unwrap_or_default()).join(path);
        let location = Location::Line { transcript: self.transcripts.len() - 1, offset };
        self.note(&path, Mention { time, location });
    }

    fn add_backups(&mut self, line: &Value, start: &Path, backup_dir: &Path) {
        for backup in sighting::backups(line, start) {
            let copy = backup_dir.join(backup.name);
            let is_new = self.seen.insert(copy.to_string_lossy().into_owned());
            if is_new && copy.is_file() {
                self.note(&backup.path, Mention { time: backup.time, location: Location::Backup(copy) });
            }
        }
    }

    /// Keeps a mention if its file is in the project, and not in a `.git`.
    fn note(&mut self, path: &Path, mention: Mention) {
        if !path.is_absolute() {
            return;
        }
        let key = key::of(&home::resolve(path), &self.root);
        let is_plain = key::parts(&key).all(|part| key::is_plain(part) && !part.eq_ignore_ascii_case(b".git"));
        if is_plain && !key.is_empty() && !key::is_outside(&key) {
            self.files.entry(key).or_default().push(mention);
        }
    }

    pub fn load(&self, mention: &Mention) -> io::Result<Sighting> {
        match &mention.location {
            Location::Backup(path) => {
                Ok(Sighting::Backup { bytes: fs_err::read(path)?, mode: sys::stat_path(path)?.stamp.mode })
            }
            Location::Line { transcript, offset } => {
                let mut lines = Lines::open(&self.transcripts[*transcript])?;
                lines.go_to(*offset)?;
                let line = serde_json::from_slice(lines.read()?.unwrap_or_default())?;
                let found = sighting::of_tool(&line).map(|(_, sighting)| sighting);
                found.ok_or_else(|| io::Error::other("a transcript has changed meanwhile; try again"))
            }
        }
    }
}

/// The directory that a session began in.
fn first_dir(transcript: &Path) -> io::Result<PathBuf> {
    let mut lines = Lines::open(transcript)?;
    while let Some(bytes) = lines.read()? {
        if let Some(dir) = Line::parse(bytes).and_then(|line| line.cwd) {
            return Ok(dir);
        }
    }
    Ok(PathBuf::new())
}
