//! How a host is set up for a project, and what can keep it from running hooks that are wired.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use oops_common::{home, name::Name};
use serde_json::Value;

use crate::{
    Host, Moment,
    settings::{self, Wired},
};

/// The settings that a host has for a project, the weakest first.
#[derive(Debug)]
pub struct Setup {
    /// Whose they are.
    pub host: Host,
    /// The project's root.
    pub project: PathBuf,
    /// The user's and the project's.
    pub files: Vec<(PathBuf, Value)>,
    /// The administrator's.
    pub managed: Vec<(PathBuf, Value)>,
}

impl Setup {
    /// Our hooks.
    pub fn wired(&self) -> Vec<Wired<'_>> {
        self.files.iter().chain(&self.managed).flat_map(|(_, settings)| settings::wired(settings)).collect()
    }

    /// Those of the user's and the project's files that have our hooks.
    pub fn wired_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.iter().filter(|(_, settings)| !settings::wired(settings).is_empty()).map(|(path, _)| path)
    }

    /// Whether our plugin is on.
    pub fn has_plugin(&self) -> bool {
        let mut files = self.files.iter().chain(&self.managed).rev();
        self.host.skill().is_some() && files.find_map(|(_, settings)| settings::plugin_enabled(settings)) == Some(true)
    }

    /// Whether any of our hooks runs.
    pub fn is_wired(&self) -> bool {
        self.has_plugin() || !self.wired().is_empty()
    }

    /// Our hooks for the events that mean one thing.
    pub fn wired_at(&self, moment: Moment) -> Vec<Wired<'_>> {
        self.wired().into_iter().filter(|wired| self.host.moment(wired.event) == Some(moment)).collect()
    }

    /// The programs that our hooks run.
    pub fn programs(&self) -> BTreeSet<String> {
        let named = self.wired().into_iter().filter_map(|wired| settings::our_program(wired.hook));
        named.chain(self.has_plugin().then(|| "oops-hook".into())).collect()
    }
}

/// A reason why no hook runs.
#[derive(Debug)]
pub struct Block {
    /// What is in the way.
    pub cause: String,
    /// What to do.
    pub fix: String,
}

impl Block {
    pub(crate) fn new(cause: impl Into<String>, fix: impl Into<String>) -> Block {
        Block { cause: cause.into(), fix: fix.into() }
    }
}

/// The strongest of some files that sets something, and its value.
pub(crate) fn strongest<'a>(files: &'a [(PathBuf, Value)], pointer: &str) -> Option<(&'a Path, &'a Value)> {
    files.iter().rev().find_map(|(path, settings)| Some((path.as_path(), settings.pointer(pointer)?)))
}

/// What to say if a file has `disableAllHooks` on.
pub(crate) fn switched_off(switch: Option<(&Path, &Value)>) -> Option<Block> {
    let (path, _) = switch.filter(|(_, value)| **value == true)?;
    Some(Block::new("all hooks are disabled", format!("Remove \"disableAllHooks\": true from {}.", shown(path))))
}

/// A path for people, with `~` for the home directory.
pub fn shown(path: &Path) -> String {
    let at_home = home::home_dir().and_then(|home| Some(Path::new("~").join(path.strip_prefix(home).ok()?)));
    Name::from(at_home.as_deref().unwrap_or(path)).to_string()
}
