//! How a host is set up for a project, and what can keep it from running hooks that are wired.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use oops_common::{home, name::Name};
use serde_json::Value;

use crate::wired::{Wired, our_hooks, our_program, plugin_enabled};

/// A settings file that has been read.
#[derive(Clone, Debug)]
pub struct SettingsFile {
    /// Where it is.
    pub path: PathBuf,
    /// What it holds.
    pub settings: Value,
}

/// The settings that a host has for a project, the weakest first.
#[derive(Debug)]
pub struct Setup {
    /// The host can load our plugin.
    pub takes_plugin: bool,
    /// The project's root.
    pub project: PathBuf,
    /// The user's and the project's files.
    pub files: Vec<SettingsFile>,
    /// The administrator's files.
    pub managed: Vec<SettingsFile>,
}

impl Setup {
    /// Our hooks.
    pub fn wired(&self) -> Vec<Wired<'_>> {
        self.files.iter().chain(&self.managed).flat_map(|file| our_hooks(&file.settings)).collect()
    }

    /// Those of the user's and the project's files that have our hooks.
    pub fn wired_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.iter().filter(|file| !our_hooks(&file.settings).is_empty()).map(|file| &file.path)
    }

    /// Whether our plugin is on.
    pub fn has_plugin(&self) -> bool {
        let mut files = self.files.iter().chain(&self.managed).rev();
        self.takes_plugin && files.find_map(|file| plugin_enabled(&file.settings)) == Some(true)
    }

    /// Whether any of our hooks runs.
    pub fn is_wired(&self) -> bool {
        self.has_plugin() || !self.wired().is_empty()
    }

    /// The programs that our hooks run.
    pub fn programs(&self) -> BTreeSet<String> {
        let mut programs: BTreeSet<String> = self.wired().iter().filter_map(|wired| our_program(wired.hook)).collect();
        if self.has_plugin() {
            programs.insert("oops-hook".into());
        }
        programs
    }
}

/// A reason why no hook runs.
#[derive(Debug)]
pub struct Obstacle {
    /// What is in the way.
    pub cause: String,
    /// What to do.
    pub fix: String,
}

impl Obstacle {
    pub(crate) fn new(cause: impl Into<String>, fix: impl Into<String>) -> Obstacle {
        Obstacle { cause: cause.into(), fix: fix.into() }
    }
}

/// The last of some files that has a setting, which is the one that counts, and its value.
pub(crate) fn strongest<'a>(files: &'a [SettingsFile], pointer: &str) -> Option<(&'a Path, &'a Value)> {
    files.iter().rev().find_map(|file| Some((file.path.as_path(), file.settings.pointer(pointer)?)))
}

/// What to say if a file has `disableAllHooks` on.
pub(crate) fn switched_off(switch: Option<(&Path, &Value)>) -> Option<Obstacle> {
    let (path, _) = switch.filter(|(_, value)| **value == true)?;
    Some(Obstacle::new("all hooks are disabled", format!("Remove \"disableAllHooks\": true from {}.", shown(path))))
}

/// A path for people, with `~` for the home directory.
pub fn shown(path: &Path) -> String {
    let at_home = home::home_dir().and_then(|home| Some(Path::new("~").join(path.strip_prefix(home).ok()?)));
    Name::from(at_home.as_deref().unwrap_or(path)).to_string()
}
