//! Saving the objects of a repository that no remote branch has, where its whole history is too large.

use std::{
    collections::BTreeMap,
    io::{self, Write},
    path::Path,
};

use flate2::{Compression, write::ZlibEncoder};
use foldhash::HashSet;
use gix::{
    ObjectId,
    objs::{self, Find, FindExt},
};
use oops_common::name::Name;
use oops_store::{
    Body, Class, Folder, Node,
    git::{self, Repository},
    objects::{Batch, Kind},
    settings::Config,
    sys, tree,
};

use crate::scan::{fingerprint::fingerprint, repo};

/// A repository whose history is too large to save whole.
pub struct Unpushed {
    repository: Repository,
    /// What its own refs, HEAD and stash point to.
    local: Vec<ObjectId>,
    /// What its remote branches point to.
    remote: Vec<ObjectId>,
}

impl Unpushed {
    pub fn at(git_dir: &Path) -> Unpushed {
        let repository = Repository { own: git_dir.into(), common: git_dir.into() };
        let refs = repository.refs();
        let (remote, local): (Vec<_>, Vec<_>) =
            refs.all().into_iter().partition(|(name, _)| name.starts_with(b"refs/remotes/"));
        let parse = |hex: String| ObjectId::from_hex(hex.as_bytes()).ok();
        let local = local
            .into_iter()
            .map(|(_, id)| id)
            .chain(refs.head_commit())
            .chain(refs.stash().into_iter().map(|entry| entry.id));
        Unpushed {
            local: local.filter_map(parse).collect(),
            remote: remote.into_iter().filter_map(|(_, id)| parse(id)).collect(),
            repository,
        }
    }

    /// Changes when the unpushed objects may have.
    pub fn fingerprint(&self) -> u64 {
        fingerprint((
            &self.local,
            &self.remote,
            sys::stat_path(&self.repository.own.join("index")).ok().map(|stat| stat.stamp),
        ))
    }

    /// Changes with a push or a fetch.
    pub fn remote_fingerprint(&self) -> u64 {
        fingerprint(&self.remote)
    }

    /// Stores the objects that no remote branch has, as a partial `objects` directory of loose files. If they need more
    /// than `room`, none is stored.
    pub fn save(&self, batch: &Batch, room: u64, is_late: &dyn Fn() -> bool) -> io::Result<Option<Folder>> {
        // Then all of the history is unpushed, and that is known not to fit.
        if self.remote.is_empty() {
            return Ok(None);
        }
        let hash = git::hash_kind(&Config::load(Some(&self.repository)));
        let Ok(odb) = gix::odb::at(self.repository.common.join("objects"), hash) else { return Ok(None) };
        let Some(ids) = self.find(&odb, hash, is_late) else { return Ok(None) };
        if !fits(&odb, &ids, room, is_late)? {
            return Ok(None);
        }
        // Git keeps a loose object in a directory named after the first two digits of its ID.
        let mut fans = BTreeMap::<Name, BTreeMap<Name, Node>>::new();
        for id in ids {
            if is_late() {
                return Ok(None);
            }
            let Some(file) = loose_file(&odb, &id)? else { continue };
            let hex = id.to_string();
            let node = Node {
                size: file.len() as u64,
                ..Node::new(Body::File(batch.put(Kind::Blob, &file)?), Class::Git, 0o444)
            };
            fans.entry(hex[..2].into()).or_default().insert(hex[2..].into(), node);
        }
        let mut dirs = BTreeMap::new();
        for (name, files) in fans {
            let folder = tree::write(batch, nodes(&files), false)?;
            dirs.insert(name, Node::new(Body::Dir(folder), Class::Git, 0o755));
        }
        tree::write(batch, nodes(&dirs), true).map(Some)
    }

    /// The IDs of the unpushed objects, those of staged files included. `None` if time runs out or history is unreadable.
    fn find(&self, odb: &gix::odb::Handle, hash: gix::hash::Kind, is_late: &dyn Fn() -> bool) -> Option<Vec<ObjectId>> {
        let mut wanted = Vec::new();
        let local = peel_to_commits(odb, &self.local, &mut wanted);
        let remote = peel_to_commits(odb, &self.remote, &mut Vec::new());
        let mut commits = Vec::new();
        let mut parents = local.clone();
        for commit in gix::traverse::commit::Simple::new(local, odb).hide(remote).ok()? {
            if is_late() {
                return None;
            }
            let commit = commit.ok()?;
            commits.push(commit.id);
            parents.extend(commit.parent_ids);
        }
        // A remote has all that is in the pushed parents of the new commits. All else in the new commits is wanted.
        let new: HashSet<&ObjectId> = commits.iter().collect();
        let mut seen = HashSet::default();
        for commit in parents.iter().filter(|id| !new.contains(id)) {
            gather(odb, commit, &mut seen, &mut Vec::new());
        }
        for commit in &commits {
            if is_late() {
                return None;
            }
            gather(odb, commit, &mut seen, &mut wanted);
        }
        let index = repo::read(&self.repository, hash);
        let staged = index.iter().flat_map(|index| index.entries()).filter(|entry| !entry.mode.is_submodule());
        for entry in staged {
            if seen.insert(entry.id) {
                wanted.push(entry.id);
            }
        }
        Some([wanted, commits].concat())
    }
}

fn nodes(entries: &BTreeMap<Name, Node>) -> impl Iterator<Item = (&[u8], Node)> {
    entries.iter().map(|(name, node)| (&name[..], *node))
}

/// The commits that some IDs lead to. The annotated tags on the way are added to `tags`.
fn peel_to_commits(odb: &gix::odb::Handle, ids: &[ObjectId], tags: &mut Vec<ObjectId>) -> Vec<ObjectId> {
    let mut commits = Vec::new();
    let mut buffer = Vec::new();
    for mut id in ids.iter().copied() {
        while let Ok(Some(object)) = odb.try_find(&id, &mut buffer) {
            if object.kind == Kind::Commit {
                commits.push(id);
            }
            let Some(target) = object.try_into_tag_iter().and_then(|tag| tag.target_id().ok()) else { break };
            tags.push(id);
            id = target;
        }
    }
    commits
}

/// An object as a loose file. A partial clone lacks some, and its remote has them.
fn loose_file(odb: &gix::odb::Handle, id: &ObjectId) -> io::Result<Option<Vec<u8>>> {
    let mut buffer = Vec::new();
    let Ok(Some(object)) = odb.try_find(id, &mut buffer) else { return Ok(None) };
    let mut file = ZlibEncoder::new(Vec::new(), Compression::fast());
    file.write_all(&objs::encode::loose_header(object.kind, object.data.len() as u64))?;
    file.write_all(object.data)?;
    file.finish().map(Some)
}

/// Whether some objects fit into `room` as loose files. They are compressed to find out only if that matters.
fn fits(odb: &gix::odb::Handle, ids: &[ObjectId], mut room: u64, is_late: &dyn Fn() -> bool) -> io::Result<bool> {
    let size = |id: &ObjectId| objs::FindHeader::try_header(odb, id).ok().flatten().map_or(0, |header| header.size);
    if ids.iter().map(size).sum::<u64>() <= room {
        return Ok(true);
    }
    for id in ids {
        match room.checked_sub(loose_file(odb, id)?.map_or(0, |file| file.len() as u64)) {
            Some(left) if !is_late() => room = left,
            _ => return Ok(false),
        }
    }
    Ok(true)
}

/// Adds the trees and blobs of a commit that have not been seen to `new`.
fn gather(odb: &gix::odb::Handle, commit: &ObjectId, seen: &mut HashSet<ObjectId>, new: &mut Vec<ObjectId>) {
    let mut buffer = Vec::new();
    let root = odb.find_commit_iter(commit, &mut buffer).ok().and_then(|mut commit| commit.tree_id().ok());
    let mut pending: Vec<_> = root.into_iter().map(|id| (id, true)).collect();
    while let Some((id, is_tree)) = pending.pop() {
        if !seen.insert(id) {
            continue;
        }
        new.push(id);
        if is_tree && let Ok(entries) = odb.find_tree_iter(&id, &mut buffer) {
            let entries = entries.map_while(Result::ok).filter(|entry| !entry.mode.is_commit());
            pending.extend(entries.map(|entry| (entry.oid.to_owned(), entry.mode.is_tree())));
        }
    }
}
