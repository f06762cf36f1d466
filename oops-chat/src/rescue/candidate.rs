//! Whether the transcripts have a version of a file that the disk lacks.

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    path::Path,
};

use jiff::Timestamp;
use oops_common::{name::Name, secret};
use oops_store::{key, sys};
use serde::Serialize;

use super::{
    index::Index,
    replay::{Fidelity, Replay, Version},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Missing,
    Differs,
}

/// A file that can be rescued, without its content.
#[derive(Debug)]
pub struct Candidate {
    pub path: Name,
    pub status: Status,
    pub fidelity: Fidelity,
    pub time: Timestamp,
    pub size: u64,
    pub mode: u16,
    /// It is a secret, and `oops.secrets` is `never`.
    pub is_withheld: bool,
}

impl Candidate {
    /// Whether all of it is known, and it may be written.
    pub fn can_come_back_whole(&self) -> bool {
        !self.is_withheld && self.fidelity != Fidelity::Partial
    }
}

pub struct Finder<'a> {
    pub index: &'a Index,
    pub root: &'a Path,
    /// Later sightings do not count.
    pub until: Timestamp,
    pub withholds_secrets: bool,
}

impl Finder<'_> {
    /// What there is to rescue of a key of the index.
    pub fn find(&self, path: &Name) -> io::Result<Option<Candidate>> {
        Ok(self.rebuild(path)?.map(|(candidate, _content)| candidate))
    }

    /// Replays all sightings of a file. It gives the candidate, if there is one, and its content.
    fn rebuild(&self, path: &Name) -> io::Result<Option<(Candidate, Vec<u8>)>> {
        let mut replay = Replay::default();
        for mention in self.index.files[path].iter().filter(|mention| mention.time <= self.until) {
            replay.see(self.index.load(mention)?, mention.time);
        }
        let file = key::to_path(path, self.root);
        let on_disk = match file.metadata() {
            Ok(meta) if meta.is_file() => Some(fs_err::read(&file)?),
            // Something else has taken the name.
            Ok(_) => return Ok(None),
            Err(_) => None,
        };
        let is_secret = secret::is_file(path);
        let usual_mode = if is_secret { 0o600 } else { 0o644 };
        let mode = match sys::stat_path(&file) {
            Ok(stat) => stat.stamp.mode,
            Err(_) => replay.mode.unwrap_or(usual_mode),
        };
        let Some(version) = choose(replay, on_disk.as_deref()) else { return Ok(None) };
        let candidate = Candidate {
            path: path.clone(),
            status: if on_disk.is_some() { Status::Differs } else { Status::Missing },
            fidelity: version.fidelity,
            time: version.time,
            size: version.bytes.len() as u64,
            mode,
            is_withheld: is_secret && self.withholds_secrets,
        };
        Ok(Some((candidate, version.bytes)))
    }

    /// The content of a candidate. It is made again, so that only one file is in memory at a time.
    pub fn content(&self, candidate: &Candidate) -> io::Result<Vec<u8>> {
        match self.rebuild(&candidate.path)? {
            Some((_, bytes)) => Ok(bytes),
            None => Err(io::Error::other(format!("{} has changed meanwhile; try again", candidate.path))),
        }
    }
}

/// A name may have been a file at one time and a directory at another. Only the later can come back.
pub fn drop_outlived(candidates: &mut Vec<Candidate>) {
    let times: BTreeMap<&[u8], Timestamp> =
        candidates.iter().map(|candidate| (&*candidate.path, candidate.time)).collect();
    let mut outlived = BTreeSet::new();
    for candidate in candidates.iter() {
        for dir in key::ancestors(&candidate.path) {
            let Some(time_as_file) = times.get(dir) else { continue };
            let older = if *time_as_file > candidate.time { candidate.path.clone() } else { Name::from(dir) };
            outlived.insert(older);
        }
    }
    candidates.retain(|candidate| !outlived.contains(&candidate.path));
}

/// The version to offer. It is not always the newest: the client may have seen the file again after the loss, as after
/// `git reset --hard`. Then the agent's own last version is the one that is wanted.
fn choose(replay: Replay, on_disk: Option<&[u8]>) -> Option<Version> {
    let newest = replay.newest?;
    let Some(on_disk) = on_disk else {
        return if newest.bytes.is_empty() { replay.displaced.or(Some(newest)) } else { Some(newest) };
    };
    let displaced = replay.displaced.filter(|version| !version.matches(on_disk));
    if newest.matches(on_disk) {
        displaced
    } else if newest.fidelity == Fidelity::Partial && on_disk.len() >= newest.bytes.len() {
        // A few lines cannot tell that a longer file has lost anything.
        displaced
    } else {
        Some(newest)
    }
}
