//! The place that a call is judged in.

use std::{
    borrow::Cow,
    cell::OnceCell,
    path::{Component, Path, PathBuf},
};

use oops_common::{home, root, system::System};

use crate::{
    path_form::{self, PathRules},
    worktree,
};

/// The longest path that a system call takes. A longer one is not looked up.
pub const MAX_PATH: usize = 4096;

/// Where a call runs. What takes a system call to learn is looked up on first use.
#[derive(Clone, Debug, Default)]
pub struct Place {
    pub(crate) cwd: PathBuf,
    system: System,
    /// Where the agent's session began.
    start: Option<PathBuf>,
    /// The environment variables that the agent's shell is sure to share with the hook.
    variables: Vec<(&'static str, String)>,
    project: OnceCell<PathBuf>,
    worktrees: OnceCell<Vec<PathBuf>>,
    store: OnceCell<Option<PathBuf>>,
}

impl Place {
    /// A directory, with no environment and no store.
    pub fn new(cwd: impl Into<PathBuf>) -> Place {
        Place { cwd: cwd.into(), store: None.into(), ..Place::default() }
    }

    /// A directory, in this process's environment.
    pub fn here(cwd: PathBuf, start: Option<PathBuf>) -> Place {
        const SHARED: &str = "HOME USER USERPROFILE TMPDIR OOPS_DIR CLAUDE_CONFIG_DIR \
            XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME";
        const ON_WINDOWS: &str =
            "APPDATA LOCALAPPDATA TEMP TMP USERNAME HOMEDRIVE HOMEPATH PUBLIC PROGRAMDATA ONEDRIVE";
        let mut names: Vec<&str> = SHARED.split(' ').collect();
        if System::HERE == System::Windows {
            names.extend(ON_WINDOWS.split(' '));
        }
        let mut place = Place { cwd, start, ..Place::default() };
        for name in names {
            place = place.with(name, std::env::var(name).unwrap_or_default());
        }
        place
    }

    /// The same place, by the rules of another system.
    #[cfg(test)]
    pub(crate) fn on(self, system: System) -> Place {
        Place { system, ..self }
    }

    pub(crate) fn system(&self) -> System {
        self.system
    }

    /// The same place with one more environment variable.
    pub fn with(mut self, name: &'static str, value: impl Into<String>) -> Place {
        let mut value = value.into();
        // A backslash would escape something if the value became part of a script.
        if self.system == System::Windows {
            value = value.replace('\\', "/");
        }
        self.variables.insert(0, (name, value));
        self
    }

    /// The same place with a store.
    pub fn with_store(self, store: impl Into<PathBuf>) -> Place {
        Place { store: Some(store.into()).into(), ..self }
    }

    /// The directory that the call runs in.
    pub fn cwd(&self) -> &Path {
        &self.cwd
    }

    /// Another directory of the same project.
    pub fn enter(&self, dir: &str) -> Place {
        Place { cwd: self.locate(dir), project: self.project().to_owned().into(), ..self.clone() }
    }

    pub(crate) fn variable(&self, name: &str) -> Option<&str> {
        let on_windows = self.system == System::Windows;
        let is_named = |known: &str| known == name || on_windows && known.eq_ignore_ascii_case(name);
        let value = self.variables.iter().find(|(known, _)| is_named(known)).map(|(_, value)| value.as_str());
        // Windows seldom has a `HOME`, and both its shells make one.
        if on_windows && is_named("HOME") && value.is_none_or(str::is_empty) {
            return self.variable("USERPROFILE");
        }
        value
    }

    pub(crate) fn home(&self) -> Option<&str> {
        self.variable("HOME").filter(|home| !home.is_empty())
    }

    /// A path as the system takes it. `is_git_bash` matters only on Windows.
    pub(crate) fn native<'a>(&self, text: &'a str, cwd: &str, is_git_bash: bool) -> Cow<'a, str> {
        let temp = self.variable("TEMP").unwrap_or_default();
        path_form::native(text, PathRules { system: self.system, is_git_bash, cwd, temp })
    }

    pub(crate) fn is_home(&self, dir: &Path) -> bool {
        self.home().is_some_and(|home| dir == Path::new(home))
    }

    /// Whether a directory is everybody's, so that what changes in it is seldom one call's doing.
    pub(crate) fn is_shared(&self, dir: &Path) -> bool {
        let temporary = ["/tmp", "/var/tmp", "/private/tmp", "/dev/shm"]
            .into_iter()
            .chain(self.variable("TMPDIR"))
            .chain(self.variable("TEMP"));
        dir.parent().is_none() || temporary.map(Path::new).any(|shared| shared == dir)
    }

    pub(crate) fn store(&self) -> Option<&Path> {
        self.store.get_or_init(|| home::state_dir().ok()).as_deref()
    }

    /// The directory that a snapshot will scan anyway. Only `oops-snap` knows which others have timelines.
    pub fn project(&self) -> &Path {
        self.project.get_or_init(|| root::find(&self.cwd, self.start.as_deref(), |_| false))
    }

    /// The linked worktrees of the project's repository, but for the project itself. A snapshot scans none of them.
    pub(crate) fn worktrees(&self) -> &[PathBuf] {
        let others = || worktree::all(self.project()).into_iter().filter(|dir| !self.project().starts_with(dir));
        self.worktrees.get_or_init(|| others().collect())
    }

    /// A path from a tool's input, made absolute.
    pub fn locate(&self, text: &str) -> PathBuf {
        let text = self.native(text, &self.cwd.to_string_lossy(), true);
        match (text.strip_prefix("~/"), self.home()) {
            (Some(rest), Some(home)) => tidy(&Path::new(home).join(rest), true),
            _ => tidy(&self.cwd.join(&*text), true),
        }
    }
}

/// A path without `.` and `..`. The kernel takes `link/..` from the link's target, which is
/// `physical`; `cd` takes it from the link.
pub fn tidy(path: &Path, physical: bool) -> PathBuf {
    let mut tidy = PathBuf::new();
    for part in path.components() {
        if part != Component::ParentDir {
            tidy.push(part);
            continue;
        }
        if physical && tidy.is_symlink() {
            tidy = home::resolve(&tidy);
        }
        tidy.pop();
    }
    tidy
}
