//! What the project's own repository says about commits: their subjects, and which have been pushed.

use std::collections::HashSet;

use gix::{
    ObjectId,
    bstr::ByteSlice,
    objs::{Exists, FindExt},
};
use jiff::Timestamp;
use oops_common::term;

use super::{files::Files, repository::Repository, view::View};
use crate::{key, state::Reader};

/// No more commits than this are looked at for one ref.
pub const MOST_COMMITS: usize = 500;

/// Whether others can have seen a commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exposure {
    /// No remote has it.
    Local,
    /// It came from a remote, which keeps it.
    Fetched,
    /// It has been pushed.
    Pushed,
}

/// A commit.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Commit {
    /// Its ID.
    pub id: String,
    /// The first line of its message, safe for a terminal.
    pub subject: String,
    /// Who can have seen it.
    pub exposure: Exposure,
}

/// One line of a remote branch's reflog that a push wrote.
struct Push {
    old: ObjectId,
    new: ObjectId,
}

/// A repository's objects. What cannot be read is left out.
pub struct Commits {
    odb: Option<gix::odb::Handle>,
    remote_tips: Vec<ObjectId>,
    /// Without reflogs, a push cannot be told from a fetch.
    pushes: Option<Vec<Push>>,
}

fn parse(hex: &str) -> Option<ObjectId> {
    ObjectId::from_hex(hex.as_bytes()).ok()
}

/// The push that a line of a reflog records, if it is one and not older than `since`.
fn push_since(line: &[u8], since: Timestamp) -> Option<Push> {
    let line = gix::refs::file::log::LineRef::from_bytes(line).ok()?;
    let is_push = line.message.starts_with_str("update by push") && line.signature.seconds() >= since.as_second();
    is_push.then(|| Push { old: line.previous_oid(), new: line.new_oid() })
}

impl Commits {
    /// `since` is the time from which pushes count.
    pub fn open(repository: &Repository, now: &View, reader: &Reader, since: Timestamp) -> Commits {
        let remotes: Vec<_> = now.items.iter().filter(|(item, _)| item.is_remote()).collect();
        let read_log = |name: &[u8]| (reader, now.common).read(&key::join(b"logs", name));
        let logs: Vec<Vec<u8>> = remotes.iter().filter_map(|(item, _)| read_log(item.name())).collect();
        let pushes = logs.iter().flat_map(|log| log.lines()).filter_map(|line| push_since(line, since));
        Commits {
            odb: gix::odb::at(repository.common.join("objects"), now.hash_kind(reader)).ok(),
            remote_tips: remotes.iter().filter_map(|(_, value)| parse(&value.text())).collect(),
            pushes: (!logs.is_empty()).then(|| pushes.collect()),
        }
    }

    /// The first line of a commit's message.
    pub fn subject(&self, id: &str) -> Option<String> {
        let mut buffer = Vec::new();
        let commit = self.odb.as_ref()?.find_commit(&parse(id)?, &mut buffer).ok()?;
        Some(term::one_line(&commit.message_summary().to_str_lossy()))
    }

    /// The commits that `tip` leads to and none of `hidden` does, newest first.
    fn walk(&self, tip: ObjectId, hidden: impl Iterator<Item = ObjectId>) -> Vec<ObjectId> {
        let Some(odb) = &self.odb else { return Vec::new() };
        let is_commit = |id: &ObjectId| odb.exists(id) && odb.find_commit_iter(id, &mut Vec::new()).is_ok();
        let Ok(walk) = gix::traverse::commit::Simple::new([tip], odb).hide(hidden.filter(is_commit)) else {
            return Vec::new();
        };
        walk.map_while(Result::ok).take(MOST_COMMITS).map(|commit| commit.id).collect()
    }

    /// The commits that `tip` has and none of `others` has, newest first.
    pub fn only_in(&self, tip: &str, others: &[String]) -> Vec<Commit> {
        let Some(tip) = parse(tip) else { return Vec::new() };
        let others: Vec<ObjectId> = others.iter().filter_map(|id| parse(id)).collect();
        let not_in = |more: &[ObjectId]| -> HashSet<ObjectId> {
            self.walk(tip, others.iter().chain(more).copied()).into_iter().collect()
        };
        let local = not_in(&self.remote_tips);
        let mut pushed = HashSet::new();
        for push in self.pushes.iter().flatten() {
            // What the remote had after the push, and not before.
            pushed.extend(not_in(&[push.old]).difference(&not_in(&[push.new])).copied());
        }
        let commit = |id: ObjectId| Commit {
            id: id.to_string(),
            subject: self.subject(&id.to_string()).unwrap_or_default(),
            exposure: if pushed.contains(&id) {
                Exposure::Pushed
            } else if local.contains(&id) {
                Exposure::Local
            } else if self.pushes.is_some() {
                Exposure::Fetched
            } else {
                Exposure::Pushed
            },
        };
        self.walk(tip, others.iter().copied()).into_iter().map(commit).collect()
    }

    /// The object that a commit has at a path.
    pub fn object_at(&self, commit: &str, path: &[u8]) -> Option<ObjectId> {
        let odb = self.odb.as_ref()?;
        let mut buffer = Vec::new();
        let mut id = odb.find_commit_iter(&parse(commit)?, &mut buffer).ok()?.tree_id().ok()?;
        for part in key::parts(path) {
            let mut entries = odb.find_tree_iter(&id, &mut buffer).ok()?.map_while(Result::ok);
            id = entries.find(|entry| entry.filename == part)?.oid.to_owned();
        }
        Some(id)
    }
}
