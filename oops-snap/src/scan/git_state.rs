//! What a scan knows about the inside of a git directory. Otherwise its files are files like any other.

use std::{collections::BTreeMap, io::Write, path::Path};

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

use super::{cache::fingerprint, repo};

/// Which part of a git directory a directory is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// `objects`
    Objects,
    /// `objects/pack`
    Packs,
    /// `objects/ab`
    Loose,
    /// `lfs` or `annex`, which hold large files.
    Annex,
    /// Anything else, or no part at all.
    Other,
}

impl Part {
    /// The part that a subdirectory is. `is_git_dir` says that this directory has a HEAD.
    pub fn below(self, name: &[u8], is_git_dir: bool) -> Part {
        match (self, name) {
            (Part::Objects, b"pack") => Part::Packs,
            (Part::Objects, [a, b]) if a.is_ascii_hexdigit() && b.is_ascii_hexdigit() => Part::Loose,
            (_, b"objects") if is_git_dir => Part::Objects,
            (_, b"lfs" | b"annex") if is_git_dir => Part::Annex,
            _ => Part::Other,
        }
    }

    /// Whether it counts against `oops.maxGit`.
    pub fn is_store(self) -> bool {
        matches!(self, Part::Objects | Part::Annex)
    }

    /// Whether a file in it is named after its content. Git touches such files, so their times mean nothing.
    pub fn is_immutable(self, name: &[u8]) -> bool {
        self == Part::Loose
            || self == Part::Packs
                && name.starts_with(b"pack-")
                && (name.ends_with(b".pack") || name.ends_with(b".idx"))
    }
}

/// Whether a name in a git directory belongs to a running git. Brought back, it would only be in the way.
pub fn is_transient(name: &[u8], part: Part) -> bool {
    let unfinished = part != Part::Other && (name.starts_with(b"tmp_") || name.starts_with(b".tmp-"));
    unfinished || name.ends_with(b".lock") || name == b"gc.pid" || name.starts_with(b"fsmonitor--daemon")
}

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

    /// Stores the objects that no remote branch has, as a partial `objects` directory of loose files.
    /// `go_on` is told the size of each, and can give up.
    pub fn save(&self, batch: &Batch, go_on: &mut dyn FnMut(u64) -> bool) -> std::io::Result<Option<Folder>> {
        let hash = git::hash_kind(&Config::load(Some(&self.repository)));
        let Ok(odb) = gix::odb::at(self.repository.common.join("objects"), hash) else { return Ok(None) };
        let Some(ids) = self.find(&odb, hash, go_on) else { return Ok(None) };
        let (mut fans, mut buffer) = (BTreeMap::<Name, BTreeMap<Name, Node>>::new(), Vec::new());
        for id in ids {
            // A partial clone lacks some, and its remote has them.
            let Ok(Some(object)) = odb.try_find(&id, &mut buffer) else { continue };
            let mut file = ZlibEncoder::new(Vec::new(), Compression::fast());
            file.write_all(&objs::encode::loose_header(object.kind, object.data.len() as u64))?;
            file.write_all(object.data)?;
            let (file, hex) = (file.finish()?, id.to_string());
            if !go_on(file.len() as u64) {
                return Ok(None);
            }
            let node = Node {
                size: file.len() as u64,
                ..Node::new(Body::File(batch.put(Kind::Blob, &file)?), Class::Git, 0o444)
            };
            fans.entry(hex[..2].into()).or_default().insert(hex[2..].into(), node);
        }
        let write = |entries: &BTreeMap<Name, Node>, partial| {
            tree::write(batch, entries.iter().map(|(name, node)| (&name[..], *node)), partial)
        };
        let fan = |(name, files)| Ok((name, Node::new(Body::Dir(write(&files, false)?), Class::Git, 0o755)));
        write(&fans.into_iter().map(fan).collect::<std::io::Result<_>>()?, true).map(Some)
    }

    fn find(
        &self,
        odb: &gix::odb::Handle,
        hash: gix::hash::Kind,
        go_on: &mut dyn FnMut(u64) -> bool,
    ) -> Option<Vec<ObjectId>> {
        let (mut wanted, mut buffer) = (Vec::new(), Vec::new());
        let mut peel = |mut id: ObjectId, tags: &mut Vec<ObjectId>| loop {
            match odb.try_find(&id, &mut buffer).ok()?? {
                object if object.kind == Kind::Tag => {
                    tags.push(std::mem::replace(&mut id, object.try_into_tag_iter()?.target_id().ok()?))
                }
                object => return (object.kind == Kind::Commit).then_some(id),
            }
        };
        let local: Vec<_> = self.local.iter().filter_map(|id| peel(*id, &mut wanted)).collect();
        let remote: Vec<_> = self.remote.iter().filter_map(|id| peel(*id, &mut Vec::new())).collect();
        let (mut commits, mut parents) = (Vec::new(), local.clone());
        for commit in gix::traverse::commit::Simple::new(local, odb).hide(remote).ok()? {
            let commit = commit.ok().filter(|_| go_on(0))?;
            commits.push(commit.id);
            parents.extend(commit.parent_ids);
        }
        // What the pushed commits at the edge hold is known. All else in the new ones is wanted.
        let new: HashSet<&ObjectId> = commits.iter().collect();
        let mut seen = HashSet::default();
        for commit in parents.iter().filter(|id| !new.contains(id)) {
            gather(odb, commit, &mut seen, &mut Vec::new());
        }
        for commit in &commits {
            go_on(0).then(|| gather(odb, commit, &mut seen, &mut wanted))?;
        }
        let index = repo::read(&self.repository, hash);
        let staged = index.iter().flat_map(|index| index.entries()).filter(|entry| !entry.mode.is_submodule());
        wanted.extend(staged.map(|entry| entry.id).filter(|id| seen.insert(*id)));
        Some([wanted, commits].concat())
    }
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
        if let Some(entries) = is_tree.then(|| odb.find_tree_iter(&id, &mut buffer).ok()).flatten() {
            let entries = entries.map_while(Result::ok).filter(|entry| !entry.mode.is_commit());
            pending.extend(entries.map(|entry| (entry.oid.to_owned(), entry.mode.is_tree())));
        }
    }
}
