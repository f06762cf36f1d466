//! A repository as one snapshot has it: each thing in it that a turn can change and an undo can put back.

use std::collections::{BTreeMap, BTreeSet};

use oops_common::{Result, name::Name};

use super::{
    files::Files,
    index::Staged,
    refs::Refs,
    target::{Stash, Target},
};
use crate::{
    Node, Reason, key,
    state::{GitDir, Reader, Top},
};

/// What shows that an operation is in progress, and its name. A rebase may stop in a merge or a pick, so it is first.
const OPERATIONS: &[(&str, &str)] = &[
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
    ("sequencer", "cherry-pick or revert"),
    ("SQUASH_MSG", "squash merge"),
    ("MERGE_MSG", "commit"),
];

/// The files and directories that an operation keeps.
const OPERATION_FILES: &[&str] =
    &["rebase-merge", "rebase-apply", "sequencer", "MERGE_HEAD", "MERGE_MSG", "MERGE_MODE", "MERGE_RR", "SQUASH_MSG"];

/// The refs that an operation keeps. In the reftable format they have no files.
const OPERATION_REFS: &[&str] = &["CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD", "AUTO_MERGE", "MERGE_AUTOSTASH"];

/// The directories of which a view reads little or nothing, so that a gap in them does not spoil it.
const BULK: &[&str] = &["objects", "lfs", "annex", "modules", "worktrees"];

/// One thing in a repository. They are shown in this order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Item {
    /// A ref under `refs/`.
    Ref(Name),
    /// The entry of the stash that has this commit.
    Stash(String),
    /// What is checked out.
    Head,
    /// A ref of a merge, rebase, cherry-pick or revert in progress.
    OperationRef(Name),
    /// A file or directory of one, in the working tree's own git directory.
    OperationFile(Name),
    /// The config, a hook or a file in `info`, by its path in the shared git directory.
    Setting(Name),
}

impl Item {
    /// Its name in a `ref` record.
    pub fn name(&self) -> &[u8] {
        match self {
            Item::Ref(name) | Item::OperationRef(name) | Item::OperationFile(name) | Item::Setting(name) => name,
            Item::Stash(_) => b"stash",
            Item::Head => b"HEAD",
        }
    }

    /// Whether it belongs to an operation in progress.
    pub fn is_operation(&self) -> bool {
        matches!(self, Item::OperationRef(_) | Item::OperationFile(_))
    }

    /// Whether it is a branch or a tag.
    pub fn is_branch_or_tag(&self) -> bool {
        matches!(self, Item::Ref(name) if name.starts_with(b"refs/heads/") || name.starts_with(b"refs/tags/"))
    }

    /// Whether it is a ref that mirrors a remote.
    pub fn is_remote(&self) -> bool {
        matches!(self, Item::Ref(name) if name.starts_with(b"refs/remotes/"))
    }
}

/// What an item is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Value {
    /// Where a ref or HEAD points.
    Target(Target),
    /// An entry of the stash.
    Stash(Stash),
    /// A file or a directory.
    Node(Node),
}

impl Value {
    /// As a `ref` record gives it: an object's ID, or the name of the ref that it points to.
    pub fn text(&self) -> String {
        match self {
            Value::Target(Target::Object(id)) | Value::Stash(Stash { id, .. }) => id.clone(),
            Value::Target(Target::Ref(name)) => name.lossy(),
            Value::Node(node) => {
                node.blob().or(node.folder().map(|folder| folder.side)).unwrap_or_default().to_string()
            }
        }
    }
}

/// A repository at one moment. Where there is none, it has no items.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct View {
    /// The git directory with HEAD and the index.
    pub own: Node,
    /// The one with refs, settings and objects.
    pub common: Node,
    /// All that there is.
    pub items: BTreeMap<Item, Value>,
    /// The commit that is checked out.
    pub commit: Option<String>,
    /// The stash, oldest first.
    pub stash: Vec<Stash>,
    /// The name of the operation that is in progress.
    pub operation: Option<&'static str>,
    /// The branches that other working trees have checked out.
    pub checked_out_elsewhere: BTreeSet<Name>,
    /// The index file.
    pub index: Node,
    /// Git would take it for a repository.
    pub is_sound: bool,
}

/// Where each repository of a snapshot is or would be, the project's own first.
pub fn repositories(top: &Top) -> Vec<GitDir> {
    let mut work_trees: BTreeSet<&Name> = top.meta.excludes.iter().map(|excludes| &excludes.dir).collect();
    let project = Name::default();
    work_trees.insert(&project);
    work_trees.extend(top.meta.git_dirs.iter().map(|dirs| &dirs.work_tree));
    let locate = |work_tree: &Name| {
        let dot_git = key::join(work_tree, b".git");
        let elsewhere = top.meta.git_dirs.iter().find(|dirs| dirs.work_tree == *work_tree).cloned();
        elsewhere.unwrap_or_else(|| GitDir { work_tree: work_tree.clone(), own: dot_git.clone(), common: dot_git })
    };
    let is_plain = |dirs: &GitDir| key::parts(&dirs.work_tree).chain(key::parts(&dirs.own)).all(key::is_plain);
    work_trees.into_iter().map(locate).filter(is_plain).collect()
}

/// Whether all of a git directory that a view reads was saved. A ref that was not must not pass for deleted.
fn is_whole(reader: &Reader, git_dir: &Node) -> Result<bool> {
    let mut whole = git_dir.reason().is_none();
    reader.walk(b"", git_dir, &mut |path, node| {
        let is_bulk = BULK.iter().any(|dir| **path == *dir.as_bytes());
        whole &= is_bulk || node.reason().is_none_or(Reason::is_harmless);
        !is_bulk
    })?;
    Ok(whole)
}

impl View {
    /// Reads the repository whose directories a snapshot has as these nodes, unless it did not save them.
    pub(crate) fn read(reader: &Reader, own: Node, common: Node) -> Result<Option<View>> {
        if !is_whole(reader, &common)? || (own != common && !is_whole(reader, &own)?) {
            return Ok(None);
        }
        if !own.is_dir() || !common.is_dir() {
            return Ok(Some(View::default()));
        }
        let refs = Refs { own: (reader, own), common: (reader, common) };
        let head = refs.head();
        let has = |name: &str| reader.below(common, name.as_bytes()).is_ok_and(|node| !node.is_absent());
        let mut view = View {
            own,
            common,
            commit: refs.head_commit(),
            stash: refs.stash(),
            index: reader.below(own, b"index")?,
            is_sound: head.is_some() && has("objects") && has("refs"),
            ..View::default()
        };
        for (name, id) in refs.all() {
            if *name != *b"refs/stash" && !name.starts_with(b"refs/prefetch/") {
                view.items.insert(Item::Ref(name), Value::Target(Target::Object(id)));
            }
        }
        view.items.extend(view.stash.iter().map(|entry| (Item::Stash(entry.id.clone()), Value::Stash(entry.clone()))));
        if let Some(head) = head {
            view.items.insert(Item::Head, Value::Target(head));
        }
        view.add_operation(reader, &refs)?;
        view.add_settings(reader)?;
        view.add_other_work_trees(reader)?;
        Ok(Some(view))
    }

    /// Git leaves some of an operation's files and refs behind, so they count only while one is in progress.
    fn add_operation(&mut self, reader: &Reader, refs: &Refs<(&Reader, Node)>) -> Result<()> {
        let mut found = BTreeMap::new();
        for &name in OPERATION_FILES {
            let node = reader.below(self.own, name.as_bytes())?;
            if node.is_saved() {
                found.insert(name, (Item::OperationFile(name.into()), Value::Node(node)));
            }
        }
        for &name in OPERATION_REFS {
            if let Some(target) = refs.own_ref(name.as_bytes()) {
                found.insert(name, (Item::OperationRef(name.into()), Value::Target(target)));
            }
        }
        self.operation = OPERATIONS.iter().find(|(sign, _)| found.contains_key(sign)).map(|(_, name)| *name);
        if self.operation.is_some() {
            self.items.extend(found.into_values());
        }
        Ok(())
    }

    fn add_settings(&mut self, reader: &Reader) -> Result<()> {
        let mut found = vec![(Name::from("config"), reader.below(self.common, b"config")?)];
        for dir in ["hooks", "info"].map(str::as_bytes) {
            let listing = reader.list(&reader.below(self.common, dir)?)?;
            // `git init` writes the samples, and `git gc` the list of refs.
            let users_own = listing.iter().filter(|(name, _)| !name.ends_with(b".sample") && **name != *b"refs");
            found.extend(users_own.map(|(name, node)| (key::join(dir, name), *node)));
        }
        for (path, node) in found.into_iter().filter(|(_, node)| node.is_saved()) {
            self.items.insert(Item::Setting(path), Value::Node(node));
        }
        Ok(())
    }

    fn add_other_work_trees(&mut self, reader: &Reader) -> Result<()> {
        let linked = reader.list(&reader.below(self.common, b"worktrees")?)?;
        for own in linked.iter().map(|(_, node)| *node).chain([self.common]).filter(|node| *node != self.own) {
            if let Some(Target::Ref(branch)) = (Refs { own: (reader, own), common: (reader, self.common) }).head() {
                self.checked_out_elsewhere.insert(branch);
            }
        }
        Ok(())
    }

    /// Whether there is a git directory at all.
    pub fn exists(&self) -> bool {
        self.own.is_dir()
    }

    /// The full name of the branch that is checked out.
    pub fn branch(&self) -> Option<&Name> {
        match self.items.get(&Item::Head) {
            Some(Value::Target(Target::Ref(name))) => Some(name),
            _ => None,
        }
    }

    /// The hash function that names its objects.
    pub fn hash_kind(&self, reader: &Reader) -> gix::hash::Kind {
        let text = (reader, self.common).read(b"config").unwrap_or_default();
        let config = gix::config::File::try_from(gix::bstr::BStr::new(&text)).ok();
        match config.and_then(|config| config.string("extensions.objectFormat").map(|format| format.to_vec())) {
            Some(format) if format == b"sha256" => gix::hash::Kind::Sha256,
            _ => gix::hash::Kind::Sha1,
        }
    }

    /// What its index stages. That takes long in a large repository.
    pub fn staged(&self, reader: &Reader) -> Staged {
        Staged::read(&(reader, self.own), self.hash_kind(reader))
    }
}
