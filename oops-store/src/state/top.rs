//! The top of a snapshot: its two trees, and what it says about itself.

use std::io;

use oops_common::{Result, jsonl, name::Name, record::is_default};
use serde::{Deserialize, Serialize};

use crate::{
    Body, Class, Folder, Id, Node,
    damage::damaged,
    key,
    objects::{self, Batch, Kind, Recent},
    rules::Excludes,
    tree::{self, Entry},
};

/// The files at one moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct State {
    /// The git tree of the source files.
    pub tree: Id,
    /// The git tree of everything else: `meta`, `project` and `outside`.
    pub side: Id,
}

/// What a snapshot says about itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Meta {
    /// The root's permission bits, unless the root was gone.
    pub mode: Option<u16>,
    /// Only named paths were looked at.
    #[serde(skip_serializing_if = "is_default")]
    pub partial: bool,
    /// Another tool made it, so it cannot say what did not exist.
    #[serde(skip_serializing_if = "is_default")]
    pub imported: bool,
    /// The ignore rules that no `.gitignore` holds, for each repository.
    #[serde(skip_serializing_if = "is_default")]
    pub excludes: Vec<Excludes>,
    /// The keys of the git directories that `.git` files in the project lead to.
    #[serde(skip_serializing_if = "is_default")]
    pub git_dirs: Vec<GitDir>,
}

/// Where the repository of a submodule or a linked worktree is.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct GitDir {
    /// The directory with the `.git` file.
    pub work_tree: Name,
    /// The directory with its HEAD and index.
    pub own: Name,
    /// The directory with its refs and objects.
    pub common: Name,
}

/// The top of a snapshot.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Top {
    /// What it says about itself.
    pub meta: Meta,
    /// The project root.
    pub project: Folder,
    /// The side tree of `/`, which leads to what was saved outside the project.
    pub outside: Id,
}

impl Top {
    /// The node where a key's path starts.
    pub fn node(&self, key: &[u8]) -> Node {
        if key::is_outside(key) {
            Node::new(Body::Dir(Folder { source: Id::NONE, side: self.outside, partial: true }), Class::Local, 0o755)
        } else {
            Node::new(Body::Dir(self.project), Class::Source, self.meta.mode.unwrap_or(0o755))
        }
    }

    /// Reads the top of a stored state.
    pub(super) fn read(objects: &Recent, state: State) -> Result<Top> {
        let side = objects.read(state.side)?;
        let parts = tree::entries(state.side, &side)?;
        let part =
            |wanted: &str| parts.iter().find(|(name, ..)| *name == wanted.as_bytes()).map_or(Id::NONE, |&(.., id)| id);
        let meta: Meta = serde_json::from_slice(&objects.read(part("meta"))?)
            .map_err(|_| damaged(part("meta"), "does not describe a snapshot"))?;
        let source = if objects::hash(Kind::Tree, b"")? == state.tree { Id::NONE } else { state.tree };
        let project = Folder { source, side: part("project"), partial: meta.partial };
        Ok(Top { meta, project, outside: part("outside") })
    }

    /// The git tree of the source files. A commit needs one, so with no source the empty tree is stored.
    pub(super) fn source_tree(&self, batch: &Batch) -> io::Result<Id> {
        match self.project.source.some() {
            Some(tree) => Ok(tree),
            None => batch.put(Kind::Tree, b""),
        }
    }

    /// Stores it, but for the parts that it shares with `known`, a state that is stored.
    pub fn write(&self, batch: &Batch, known: Option<State>) -> io::Result<State> {
        let meta = jsonl::line(&self.meta);
        let parts = [
            ("meta", tree::FILE, objects::hash(Kind::Blob, meta.as_bytes())?),
            ("project", tree::TREE, self.project.side),
            ("outside", tree::TREE, self.outside),
        ];
        let parts = parts.into_iter().filter(|(.., id)| *id != Id::NONE);
        let side = tree::encode(parts.map(|(name, mode, id)| Entry { name: name.into(), mode, id }).collect());
        let state = State { tree: self.source_tree(batch)?, side: objects::hash(Kind::Tree, &side)? };
        if known.is_none_or(|known| known.side != state.side) {
            batch.put(Kind::Blob, meta.as_bytes())?;
            batch.put_hashed(state.side, Kind::Tree, &side)?;
        }
        Ok(state)
    }
}
