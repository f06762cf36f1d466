//! Copying in the snapshots that other tools keep in the project's own repository.

use std::collections::{BTreeMap, HashMap, HashSet};

use gix::{
    ObjectId,
    objs::{FindExt, tree::EntryKind},
};
use jiff::Timestamp;
use oops_common::{
    Context, Error, Result, jsonl,
    name::Name,
    record::{Snapshot, trigger},
    term::Progress,
};
use oops_store::{
    Body, Class, Folder, Node, Store, git, key,
    log::{Entry, Log, Rewrite},
    objects::{Batch, Kind},
    state::{MAX_DEPTH, Meta, Top},
    sys, tree,
};
use serde::Deserialize;

use crate::project::Project;

const PREFIXES: [&str; 2] = ["refs/claude-oops/", "refs/claude-snapshots/"];

/// A line of claude-oops's own index.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Label {
    id: String,
    stash_sha: String,
    trigger: String,
    message: Option<String>,
    timestamp: Option<i64>,
}

/// Copies objects from the project's repository into the store, each once.
struct Copier<'a> {
    odb: gix::odb::Handle,
    batch: &'a Batch<'a>,
    progress: Progress,
    blobs: HashMap<ObjectId, oops_store::Id>,
    folders: HashMap<Vec<ObjectId>, Folder>,
}

impl Copier<'_> {
    /// Copies git trees into one directory. The first that has a name wins.
    fn folder(&mut self, trees: Vec<ObjectId>, depth: usize) -> Result<Folder> {
        if let Some(folder) = self.folders.get(&trees) {
            return Ok(*folder);
        }
        let mut found = BTreeMap::<Name, (EntryKind, Vec<ObjectId>)>::new();
        let mut buffer = Vec::new();
        for id in &trees {
            for entry in self.odb.find_tree(id, &mut buffer).map_err(Error::new)?.entries {
                let (kind, ids) = found.entry(Name(entry.filename.to_vec())).or_insert((entry.mode.kind(), Vec::new()));
                if *kind == entry.mode.kind() {
                    ids.push(entry.oid.to_owned());
                }
            }
        }
        let mut entries = Vec::new();
        for (name, (kind, ids)) in found {
            if !key::is_plain(&name) || name.eq_ignore_ascii_case(b".git") {
                continue;
            }
            let node = match kind as u16 {
                tree::TREE if depth < MAX_DEPTH => {
                    Some(Node::new(Body::Dir(self.folder(ids, depth + 1)?), Class::Source, 0o755))
                }
                mode @ (tree::FILE | tree::EXECUTABLE | tree::LINK) => {
                    tree::implied(mode, self.blob(ids[0])?, Default::default())
                }
                _ => None,
            };
            entries.extend(node.map(|node| (name, node)));
        }
        let folder = tree::write(self.batch, entries.iter().map(|(name, node)| (&name[..], *node)), false)?;
        self.folders.insert(trees, folder);
        Ok(folder)
    }

    fn blob(&mut self, id: ObjectId) -> Result<oops_store::Id> {
        if let Some(copy) = self.blobs.get(&id) {
            return Ok(*copy);
        }
        let copy = self.batch.put(Kind::Blob, self.odb.find_blob(&id, &mut Vec::new()).map_err(Error::new)?.data)?;
        self.progress.tick();
        self.blobs.insert(id, copy);
        Ok(copy)
    }

    fn snapshot(&mut self, commit: &str, label: Option<&Label>) -> Result<Entry> {
        let id = ObjectId::from_hex(commit.as_bytes()).map_err(Error::new)?;
        let mut buffer = Vec::new();
        let found = self.odb.find_commit(&id, &mut buffer).map_err(Error::new)?;
        let mut trees = vec![found.tree()];
        let parents: Vec<_> = found.parents().collect();
        // A stash keeps untracked files in its third parent.
        if let Some(untracked) = parents.get(2) {
            trees.push(self.odb.find_commit(untracked, &mut Vec::new()).map_err(Error::new)?.tree());
        }
        let seconds = label.and_then(|label| label.timestamp).or(found.time().ok().map(|time| time.seconds));
        let message = match label {
            Some(label) => {
                label.message.clone().filter(|message| !message.is_empty()).unwrap_or_else(|| label.trigger.clone())
            }
            None => found.message_summary().to_string(),
        };
        let mut entry = Entry {
            time: seconds.and_then(|seconds| Timestamp::from_second(seconds).ok()).unwrap_or_default(),
            message: oops_common::mask::mask(&message),
            head: parents.first().map(ToString::to_string),
            ..Entry::new(trigger::IMPORT)
        };
        let top = Top {
            meta: Meta { imported: true, ..Meta::default() },
            project: self.folder(trees, 1)?,
            outside: Default::default(),
        };
        entry.set_state(top.write(self.batch, None)?, None, self.batch)?;
        Ok(entry)
    }
}

/// What an import did.
pub struct Imported {
    /// The new snapshots, oldest first.
    pub snapshots: Vec<Snapshot>,
    /// One for each ref that could not be read.
    pub failures: Vec<Error>,
}

/// Imports what has not been imported.
pub fn import(project: &Project) -> Result<Imported> {
    let root = project.root.display();
    let repository = project
        .repository
        .as_ref()
        .ok_or_else(|| Error::new(format!("{root} is not a git repository, so there is nothing to import")))?;
    let odb = gix::odb::at(repository.common.join("objects"), git::hash_kind(&project.config))
        .context(|| "cannot open the repository")?;
    let index = sys::read_small(&repository.common.join("claude-oops/index.jsonl")).unwrap_or_default();
    let labels: Vec<Label> = jsonl::decode(&index)
        .split(|byte| *byte == b'\n')
        .filter_map(|line| serde_json::from_slice(line).ok())
        .collect();

    let store = project.store()?;
    let _reading = store.lock_reading();
    let objects = store.objects();
    let batch = Batch::new(&objects);
    let mut copier = Copier {
        odb,
        batch: &batch,
        progress: Progress::start("Importing"),
        blobs: HashMap::new(),
        folders: HashMap::new(),
    };
    let known = imported_origins(&Log::read(&store)?);
    let mut new = Vec::new();
    let mut failures = Vec::new();
    for (name, commit) in repository.refs().all() {
        let origin = format!("{name} {commit}");
        if PREFIXES.iter().any(|prefix| name.starts_with(prefix.as_bytes())) && !known.contains(&origin) {
            let label = labels.iter().find(|label| label.id.as_bytes() == key::base(&name));
            let label = label.or_else(|| labels.iter().find(|label| label.stash_sha == commit));
            match copier.snapshot(&commit, label).context(|| format!("cannot import {name}")) {
                Ok(entry) => new.push(Entry { call: Some(origin), ..entry }),
                Err(error) => failures.push(error),
            }
        }
    }
    batch.finish().map_err(|error| store.cannot_write(&error))?;
    let snapshots = insert_by_time(&store, new)?;
    Ok(Imported { snapshots, failures })
}

/// The ref and the commit of each snapshot that has been imported. An import's entry keeps them in `call`.
fn imported_origins(log: &Log) -> HashSet<String> {
    log.entries.iter().filter(|entry| entry.is_import()).filter_map(|entry| entry.call.clone()).collect()
}

/// Puts entries into the log where their times belong, unless another process has imported them meanwhile.
fn insert_by_time(store: &Store, mut new: Vec<Entry>) -> Result<Vec<Snapshot>> {
    let _writing = store.lock_writing(Store::PATIENCE)?;
    let mut log = Log::read(store)?.sound()?;
    let known = imported_origins(&log);
    new.retain(|entry| entry.call.as_ref().is_none_or(|origin| !known.contains(origin)));
    new.sort_by_key(|entry| entry.time);
    for entry in &new {
        let at = log.entries.iter().rposition(|other| other.time <= entry.time).map_or(0, |before| before + 1);
        log.entries.insert(at, entry.clone());
    }
    if !new.is_empty() {
        Rewrite::new(store, &log.entries)
            .and_then(|rewrite| rewrite.publish(store))
            .map_err(|error| store.cannot_write(&error))?;
    }
    Ok(new.iter().map(|entry| entry.record(store)).collect())
}
