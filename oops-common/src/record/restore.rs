//! A restore's plan, and how it ended.

use serde::{Deserialize, Serialize};

use super::is_default;
use crate::name::Name;

/// What a restore does to a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Op {
    /// Brings it back.
    Create,
    /// Replaces it.
    Overwrite,
    /// Takes some changes out of it, and keeps later ones.
    Merge,
    /// Removes it.
    Delete,
    /// Leaves it, for a reason.
    Keep,
}

/// One line of a restore's plan.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    /// What is done.
    pub op: Op,
    /// Relative to the root, or absolute outside it.
    pub path: String,
    /// The path's bytes, when they are not UTF-8.
    #[serde(default, skip_serializing_if = "is_default")]
    pub path_hex: Option<String>,
    /// Why it is kept.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reason: Option<String>,
    /// Both the reverted step and later work changed it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub conflict: bool,
}

impl Change {
    /// The path, losslessly.
    pub fn path(&self) -> Name {
        Name::from_fields(&self.path, self.path_hex.as_deref())
    }
}

/// One thing that `--git` moves.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct RefMove {
    /// The repository's git directory, relative to the root or absolute.
    pub repository: Name,
    /// A full ref name, `HEAD`, `stash`, `index` or `config`.
    pub name: Name,
    /// What it is now.
    pub from: Option<String>,
    /// What it becomes.
    pub to: Option<String>,
}

/// How a restore ended.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Outcome {
    /// The plan was carried out, at least in part.
    pub applied: bool,
    /// The snapshot that takes this restore back.
    pub undo: Option<String>,
    /// Set when HEAD is not where it was.
    pub head_drift: Option<HeadDrift>,
    /// What could not be restored.
    pub errors: Vec<PathNote>,
    /// The plan's fingerprint, for `--plan`. Absent when there is nothing to apply.
    #[serde(skip_serializing_if = "is_default")]
    pub plan: Option<String>,
}

/// HEAD then and now.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HeadDrift {
    /// When the snapshot was taken.
    pub snapshot: Option<String>,
    /// Now.
    pub current: Option<String>,
}

/// A path, and what is wrong with it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PathNote {
    /// Relative to the root, or absolute outside it.
    pub path: String,
    /// The path's bytes, when they are not UTF-8.
    #[serde(skip_serializing_if = "is_default")]
    pub path_hex: Option<String>,
    /// In words.
    pub reason: String,
}

impl PathNote {
    /// A note about a path.
    pub fn new(path: &Name, reason: impl ToString) -> PathNote {
        PathNote { path: path.lossy(), path_hex: path.hex_if_lossy(), reason: reason.to_string() }
    }

    /// The path, losslessly.
    pub fn path(&self) -> Name {
        Name::from_fields(&self.path, self.path_hex.as_deref())
    }
}
