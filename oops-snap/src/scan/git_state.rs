//! What a scan knows about the inside of a git directory. Otherwise its files are files like any other.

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
use oops_common::{
    home,
    name::{self, Name},
};
use oops_store::{
    Body, Class, Folder, Node, Store,
    git::{self, Files, Repository},
    key,
    objects::{Batch, Kind, Objects},
    settings::Config,
    sys, tree,
};

use super::{
    cache::{Item, fingerprint},
    repo,
};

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

/// The lineages of the largest pack in a directory and of its index, by their names. `git gc` writes much the same
/// again under new ones.
pub fn pack_lineages(dir: &[u8], items: &[Item]) -> BTreeMap<Name, Name> {
    let mut lineages = BTreeMap::new();
    if dir.ends_with(b"objects/pack") {
        for ending in [".pack", ".idx"].map(str::as_bytes) {
            let largest = items.iter().filter(|item| item.name.ends_with(ending)).max_by_key(|item| item.stamp.size);
            lineages.extend(largest.map(|item| (item.name.clone(), key::join(dir, ending))));
        }
    }
    lineages
}

/// The objects in the stores of the other working trees of a project's repository.
pub fn sibling_stores(store: &Store) -> Vec<Objects> {
    let Some(Repository { common, .. }) = Repository::at(&store.root) else { return Vec::new() };
    let mut dot_gits = vec![common.clone()];
    for linked in common.list(b"worktrees") {
        let own = common.join("worktrees").join(linked.to_path());
        dot_gits.extend(own.read(b"gitdir").map(|text| home::resolve(&own.join(name::to_path(text.trim_ascii())))));
    }
    let others = dot_gits.iter().filter_map(|dot_git| dot_git.parent()).filter(|root| *root != store.root);
    others.filter_map(|root| Store::open(&store.home, root).ok()?).map(|other| other.objects()).collect()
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
        let write = |entries: &BTreeMap<Name, Node>, partial| {
            tree::write(batch, entries.iter().map(|(name, node)| (&name[..], *node)), partial)
        };
        let fan = |(name, files)| Ok((name, Node::new(Body::Dir(write(&files, false)?), Class::Git, 0o755)));
        write(&fans.into_iter().map(fan).collect::<io::Result<_>>()?, true).map(Some)
    }

    fn find(&self, odb: &gix::odb::Handle, hash: gix::hash::Kind, is_late: &dyn Fn() -> bool) -> Option<Vec<ObjectId>> {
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
            if is_late() {
                return None;
            }
            let commit = commit.ok()?;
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
            if is_late() {
                return None;
            }
            gather(odb, commit, &mut seen, &mut wanted);
        }
        let index = repo::read(&self.repository, hash);
        let staged = index.iter().flat_map(|index| index.entries()).filter(|entry| !entry.mode.is_submodule());
        wanted.extend(staged.map(|entry| entry.id).filter(|id| seen.insert(*id)));
        Some([wanted, commits].concat())
    }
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
        if let Some(entries) = is_tree.then(|| odb.find_tree_iter(&id, &mut buffer).ok()).flatten() {
            let entries = entries.map_while(Result::ok).filter(|entry| !entry.mode.is_commit());
            pending.extend(entries.map(|entry| (entry.oid.to_owned(), entry.mode.is_tree())));
        }
    }
}
