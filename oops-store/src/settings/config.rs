//! Git's configuration files, with what the store remembers of a project's own.

use std::{
    collections::BTreeSet,
    env,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use gix::{
    bstr::ByteSlice,
    config::{self, Source, file::init},
};
use oops_common::home;

use super::{
    memory::{self, Memory, Values},
    values::parse_bool,
};
use crate::{
    Store,
    git::{Repository, Target},
    sys,
};

/// What `oops.also` starts with, in the home directory: the shells' start-up files, and git's and ssh's settings.
const ALSO: &str = ".profile .bashrc .bash_profile .bash_login .bash_aliases .zshenv .zprofile .zshrc .zlogin \
    .config/fish/config.fish .gitconfig .ssh/config";

/// Git's configuration as one repository sees it.
#[derive(Debug)]
pub struct Config {
    file: config::File,
    /// A sentence for each file that could not be read.
    pub(super) problems: Vec<String>,
    /// The repository's own file is there, and valid.
    has_own_file: bool,
    memory: Memory,
    /// The store has not been told of `memory` yet.
    is_memory_unsaved: bool,
}

/// A file in git's directory under `XDG_CONFIG_HOME`.
fn xdg_file(name: &str) -> Option<PathBuf> {
    let base = env::var_os("XDG_CONFIG_HOME").filter(|dir| !dir.is_empty()).map(PathBuf::from);
    Some(base.or_else(|| Some(git_home()?.join(".config")))?.join("git").join(name))
}

impl Config {
    /// Reads the system's, the user's and the repository's files, with what they include.
    pub fn load(repository: Option<&Repository>) -> Config {
        let mut sources: Vec<(Source, PathBuf)> = [Source::System, Source::Git, Source::User]
            .into_iter()
            .filter_map(|source| Some((source, source.storage_location(&mut |name| env::var_os(name))?)))
            .collect();
        if let Some(repository) = repository {
            sources.push((Source::Local, repository.common.join("config")));
            sources.push((Source::Worktree, repository.own.join("config.worktree")));
        }
        let mut config = Config {
            file: config::File::default(),
            problems: Vec::new(),
            has_own_file: false,
            memory: Memory::default(),
            is_memory_unsaved: false,
        };
        for (source, path) in sources {
            let Some(mut bytes) = sys::read_small(&path) else { continue };
            let meta = config::file::Metadata::from(source).at(&path);
            if let Ok(file) = config::File::from_bytes_owned(&mut bytes, meta, Default::default())
                && config.file.append(file).is_ok()
            {
                config.has_own_file |= source == Source::Local;
            } else {
                config.problems.push(format!("{} is not valid git config, so oops ignores it", path.display()));
            }
        }
        config.follow_includes(repository);
        config
    }

    /// A condition in one file can be about the remotes in another, so this comes when all have been read.
    fn follow_includes(&mut self, repository: Option<&Repository>) {
        let has = |section| self.file.sections_by_name(section).is_some_and(|mut found| found.next().is_some());
        // Only a conditional include can ask for the branch, so without one HEAD is not read.
        let head = match repository {
            Some(repository) if has("includeIf") => repository.refs().head(),
            _ => None,
        };
        let branch = match head {
            Some(Target::Ref(name)) => gix::refs::FullName::try_from(name.as_bstr()).ok(),
            _ => None,
        };
        let home = git_home();
        let mut includes = config::file::includes::Options::follow(
            config::path::interpolate::Context { home_dir: home.as_deref(), ..Default::default() },
            config::file::includes::conditional::Context {
                git_dir: repository.map(|repository| repository.own.as_path()),
                branch_name: branch.as_ref().map(AsRef::as_ref),
            },
        );
        includes.err_on_interpolation_failure = false;
        includes.err_on_missing_config_path = false;
        if let Err(error) = self.file.resolve_includes(init::Options { includes, ..Default::default() }) {
            self.problems.push(format!("oops ignores some of what your git config includes: {error}"));
        }
    }

    /// A project's configuration, with the `oops.*` keys that its store remembers from a `.git` that has gone.
    pub fn of(store: &Store, repository: Option<&Repository>) -> Config {
        let mut config = Config::load(repository);
        let known = Memory::read(store);
        let identity = if config.has_own_file { repository.and_then(memory::identity) } else { None };
        // The system's and the user's files outlive the repository. What they include may depend on it, so that counts
        // too.
        let own = config.values(|meta| meta.level > 0 || matches!(meta.source, Source::Local | Source::Worktree));
        config.memory = known.updated(identity, own);
        config.is_memory_unsaved = config.memory != known;
        config
    }

    /// Has a store remember the project's own `oops.*` keys.
    pub fn remember(&self, store: &Store) -> std::io::Result<()> {
        if self.is_memory_unsaved { self.memory.write(store) } else { Ok(()) }
    }

    /// Each key that only the store remembers, as `key = value`.
    pub fn remembered(&self) -> Vec<String> {
        self.memory.inherited.iter().map(|(key, values)| format!("{key} = {}", values.join(", "))).collect()
    }

    /// The `oops.*` keys in some of the files.
    fn values(&self, is_wanted: impl Fn(&config::file::Metadata) -> bool) -> Values {
        let mut values = Values::new();
        for section in self.file.sections_by_name("oops").into_iter().flatten() {
            if !is_wanted(section.meta()) || section.header().subsection_name().is_some() {
                continue;
            }
            let names: BTreeSet<String> = section.value_names().map(|name| name.to_ascii_lowercase()).collect();
            for name in names {
                let all = values.entry(format!("oops.{name}")).or_default();
                match section.value_implicit(&name) {
                    Some(None) => all.push("true".into()),
                    _ => all.extend(section.values(&name).iter().map(|value| value.to_str_lossy().into_owned())),
                }
            }
        }
        values
    }

    /// A key's last value. A key with no `=` is `true`.
    pub fn get(&self, key: &str) -> Option<String> {
        if let Some(values) = self.memory.inherited.get(&key.to_ascii_lowercase()) {
            return values.last().cloned();
        }
        let value = self.file.string_implicit(key)?;
        Some(value.map_or("true".into(), |value| value.to_str_lossy().into_owned()))
    }

    /// The paths of `oops.also`, for the project at `root`. Each value adds one, and an empty one clears the list.
    pub fn also(&self, root: &Path) -> Vec<PathBuf> {
        let mut paths: Vec<PathBuf> = ALSO.split(' ').filter_map(|file| expand(&format!("~/{file}"), root)).collect();
        for values in [&self.values(|_| true), &self.memory.inherited] {
            for value in values.get("oops.also").into_iter().flatten() {
                if value.is_empty() {
                    paths.clear();
                } else {
                    paths.extend(expand(value, root));
                }
            }
        }
        paths
    }

    /// Whether a key is set to true.
    pub fn is_true(&self, key: &str) -> bool {
        self.get(key).as_deref().and_then(parse_bool).unwrap_or(false)
    }

    /// The user's own ignore file, for a working tree.
    pub fn excludes_file(&self, work_tree: &Path) -> Option<PathBuf> {
        let Some(value) = self.get("core.excludesFile") else { return xdg_file("ignore") };
        expand(&value, work_tree)
    }
}

/// Git heeds `HOME` on Windows too.
fn git_home() -> Option<PathBuf> {
    if cfg!(windows)
        && let Some(dir) = home::path_in("HOME")
    {
        return Some(home::resolve(&dir));
    }
    home::home_dir()
}

/// A setting's value as a path, with `~` and `~user` as git reads them. A relative one starts in `dir`.
fn expand(value: &str, dir: &Path) -> Option<PathBuf> {
    static HOME: LazyLock<Option<PathBuf>> = LazyLock::new(git_home);
    let context = config::path::interpolate::Context { home_dir: HOME.as_deref(), ..Default::default() };
    Some(dir.join(config::Path::from(value).interpolate(context).ok()?))
}

/// The hash function that `extensions.objectFormat` names.
pub fn hash_kind(config: &Config) -> gix::hash::Kind {
    match config.get("extensions.objectFormat").as_deref() {
        Some("sha256") => gix::hash::Kind::Sha256,
        _ => gix::hash::Kind::Sha1,
    }
}
