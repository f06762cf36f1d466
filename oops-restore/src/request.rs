//! What the user has asked for.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use oops_common::{Result, name::Name, term};
use oops_store::{Store, linked};

use crate::plan::Options;

/// Which rows a restore is about.
#[derive(Clone, Debug)]
pub enum Rows {
    /// The rows whose IDs start with these words. Only a revert has more than one.
    Named(Vec<String>),
    /// Only the turns and steps among these rows. A filter in a pipeline has picked them, so the others may be the
    /// user's own work.
    Filtered(Vec<String>),
    /// This project's part of rows that have reached several projects.
    Shared {
        ids: Vec<String>,
        /// The revert is recorded even if it has nothing to do here.
        is_noted_anyway: bool,
    },
    /// The last turn. With a session, its own last turn is preferred.
    Undo { session: Option<String> },
    /// The last undo.
    Redo,
}

impl Rows {
    /// The IDs that were given. Undo and redo have none, since they look for their row.
    pub fn ids(&self) -> &[String] {
        match self {
            Rows::Named(ids) | Rows::Filtered(ids) | Rows::Shared { ids, .. } => ids,
            Rows::Undo { .. } | Rows::Redo => &[],
        }
    }
}

/// Another project that the same turn has reached. It takes back itself what its `calls` did to its files.
#[derive(Clone, Debug)]
pub struct OtherProject {
    /// The key of its root.
    pub dir: Name,
    pub calls: BTreeSet<String>,
}

/// A restore, resolved against the environment.
#[derive(Clone, Debug)]
pub struct RestoreRequest {
    pub store: Store,
    pub rows: Rows,
    /// Only the rows' own changes are taken back. Otherwise the files go back to the row's snapshot.
    pub revert: bool,
    pub options: Options,
    /// Git and local data are taken back as far as the questions about them would suggest.
    pub defaults: bool,
    /// Only a patch is wanted.
    pub is_diff: bool,
    /// The directory that the user works in.
    pub dir: PathBuf,
    /// ` -C DIR` if the commands that we suggest need that to find the project, and otherwise empty.
    pub dir_flag: String,
    /// A word that was taken for a path, though no such file is there.
    pub missing_path: Option<String>,
    /// The root of the project that the user is in, which may lie inside the store's.
    pub user_root: PathBuf,
    pub other_projects: Vec<OtherProject>,
    /// The roots of the projects whose share of its rows cannot be taken back, and why.
    pub out_of_reach: Vec<(Name, &'static str)>,
    /// What to say about the newer rows that were passed over when the rows were chosen.
    pub remarks: Vec<String>,
}

impl RestoreRequest {
    /// Whether it is one project's part of a restore in several.
    pub fn is_shared(&self) -> bool {
        matches!(self.rows, Rows::Shared { .. })
    }

    pub fn is_redo(&self) -> bool {
        matches!(self.rows, Rows::Redo)
    }

    /// The same request in another project, unless its paths all lie elsewhere.
    pub fn moved_to(&self, store: Store) -> Option<RestoreRequest> {
        let mut request = self.clone();
        if store.root != self.store.root {
            request.options.scope = linked::scope_in(&self.options.scope, &self.store.root, &store.root)?;
            request.dir_flag = dir_flag(&store.root);
            request.store = store;
        }
        Some(request)
    }

    /// For undo and redo: the same request in each project around this one.
    pub fn around(&self) -> Result<Vec<RestoreRequest>> {
        if !matches!(self.rows, Rows::Undo { .. } | Rows::Redo) {
            return Ok(Vec::new());
        }
        let stores = linked::around(&self.store.home, &self.store.root)?.into_iter();
        Ok(stores
            .filter_map(|store| self.moved_to(store))
            .map(|request| RestoreRequest { dir_flag: self.dir_flag.clone(), ..request })
            .collect())
    }
}

/// The words that make a command work on the project at `root`, with a space before them.
pub fn dir_flag(root: &Path) -> String {
    format!(" -C {}", term::quote(&Name::from(root)))
}
