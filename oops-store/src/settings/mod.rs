//! Settings, which are git config keys. The files are read here: no `git` is run.

mod memory;

use std::{
    collections::BTreeSet,
    env,
    path::{Path, PathBuf},
    time::Duration,
};

use gix::{
    bstr::ByteSlice,
    config::{self, Source, file::init},
};
use memory::{Memory, Values};
use oops_common::{home, name};

use crate::{
    Store,
    git::{Repository, Target},
    sys, watch,
};

/// What `oops.also` starts with, in the home directory: the shells' start-up files, and git's and ssh's settings.
const ALSO: &str = ".profile .bashrc .bash_profile .bash_login .bash_aliases .zshenv .zprofile .zshrc .zlogin \
    .config/fish/config.fish .gitconfig .ssh/config";

/// When secrets are saved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Secrets {
    /// At both ends of a call that names or changes them.
    Threatened,
    /// Never.
    Never,
    /// Like local data.
    Always,
}

/// The `oops.*` keys. `oops-config(5)` describes each.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "each is the key of the same name")]
pub struct Settings {
    pub enabled: bool,
    pub keep_last: usize,
    pub keep_within: Duration,
    pub max_store: u64,
    pub max_file: u64,
    pub max_ignored: u64,
    pub max_git: u64,
    pub secrets: Secrets,
    pub deadline: Duration,
    /// What could not be understood. A typing mistake must not switch protection off, so the default stands in.
    pub problems: Vec<String>,
}

/// Reads a size such as `512m`, `1.5g` or `100`.
pub fn parse_size(text: &str) -> Option<u64> {
    let (number, unit) = split_unit(text)?;
    let unit = unit.strip_suffix("ib").or(unit.strip_suffix('b')).unwrap_or(&unit);
    let power = ["", "k", "m", "g", "t"].iter().position(|known| *known == unit)?;
    Some((number * 1024f64.powi(power as i32)) as u64)
}

/// Reads a length of time such as `7d`, `500ms`, `2 hours` or `1h30m`. A bare number is seconds.
pub fn parse_span(text: &str) -> Option<Duration> {
    if let Some((seconds, _)) = split_unit(text).filter(|(_, unit)| unit.is_empty()) {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    let span: jiff::Span = text.trim().parse().ok()?;
    span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok()?.try_into().ok()
}

fn split_unit(text: &str) -> Option<(f64, String)> {
    let text = text.trim();
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    Some((number.parse().ok()?, unit.trim().to_ascii_lowercase()))
}

/// Git's configuration as one repository sees it.
#[derive(Debug)]
pub struct Config {
    file: config::File,
    problems: Vec<String>,
    /// The repository's own file is there, and valid.
    has_own_file: bool,
    memory: Memory,
    /// The store has not been told of `memory` yet.
    is_news: bool,
}

fn xdg_file(name: &str) -> Option<PathBuf> {
    let base = env::var_os("XDG_CONFIG_HOME").filter(|dir| !dir.is_empty()).map(PathBuf::from);
    Some(base.or_else(|| Some(home::home_dir()?.join(".config")))?.join("git").join(name))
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
            is_news: false,
        };
        for (source, path) in sources {
            let Some(mut bytes) = sys::read_small(&path) else { continue };
            let meta = config::file::Metadata::from(source).at(&path);
            let file = config::File::from_bytes_owned(&mut bytes, meta, Default::default());
            if file.is_ok_and(|file| config.file.append(file).is_ok()) {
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
        let head = repository.filter(|_| has("includeIf")).and_then(|repository| repository.refs().head());
        let branch = match head {
            Some(Target::Ref(name)) => gix::refs::FullName::try_from(name.as_bstr()).ok(),
            _ => None,
        };
        let home = home::home_dir();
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
        let identity = repository.filter(|_| config.has_own_file).and_then(memory::identity);
        // Only the user's own files apply as well without the repository.
        let own = config.values(|meta| meta.level > 0 || matches!(meta.source, Source::Local | Source::Worktree));
        config.memory = known.updated(identity, own);
        config.is_news = config.memory != known;
        config
    }

    /// Has a store remember the project's own `oops.*` keys.
    pub fn remember(&self, store: &Store) -> std::io::Result<()> {
        if self.is_news { self.memory.write(store) } else { Ok(()) }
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
        let home = home::home_dir();
        let at_home = |rest: &str| home.as_ref().map(|home| home.join(rest));
        let mut paths: Vec<PathBuf> = ALSO.split(' ').filter_map(at_home).collect();
        for values in [&self.values(|_| true), &self.memory.inherited] {
            for value in values.get("oops.also").into_iter().flatten() {
                match value.strip_prefix("~/") {
                    Some(rest) => paths.extend(at_home(rest)),
                    None if value.is_empty() => paths.clear(),
                    None => paths.push(root.join(value)),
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
        match value.strip_prefix("~/") {
            Some(rest) => Some(home::home_dir()?.join(rest)),
            None => Some(work_tree.join(name::to_path(value.as_bytes()))),
        }
    }

    /// `oops.watch`
    pub fn watch(&self) -> watch::Setting {
        Keys { config: self, problems: Vec::new() }.watch()
    }

    /// The other `oops.*` keys.
    pub fn settings(&self) -> Settings {
        let mut reader = Keys { config: self, problems: self.problems.clone() };
        // A mistake in it is one of the problems.
        reader.watch();
        let secrets = |word: &str| match word.to_ascii_lowercase().as_str() {
            "threatened" => Some(Secrets::Threatened),
            "never" => Some(Secrets::Never),
            "always" => Some(Secrets::Always),
            _ => None,
        };
        Settings {
            enabled: reader.get("oops.enabled", "true", parse_bool),
            keep_last: reader.get("oops.keepLast", "30", |text| text.parse().ok()),
            keep_within: reader.get("oops.keepWithin", "7d", parse_span),
            max_store: reader.get("oops.maxStore", "5g", parse_size),
            max_file: reader.get("oops.maxFile", "512m", parse_size),
            max_ignored: reader.get("oops.maxIgnored", "1g", parse_size),
            max_git: reader.get("oops.maxGit", "1g", parse_size),
            secrets: reader.get("oops.secrets", "threatened", secrets),
            deadline: reader.get("oops.deadline", "5s", parse_span),
            problems: reader.problems,
        }
    }
}

impl Settings {
    /// The settings of the project at `root`, or with no root the user's own.
    pub fn load(root: Option<&Path>) -> Settings {
        Config::load(root.and_then(Repository::at).as_ref()).settings()
    }

    /// The settings of a store's project, also when that or its `.git` is gone.
    pub fn of(store: &Store) -> Settings {
        Config::of(store, Repository::at(&store.root).as_ref()).settings()
    }
}

struct Keys<'a> {
    config: &'a Config,
    problems: Vec<String>,
}

impl Keys<'_> {
    fn watch(&mut self) -> watch::Setting {
        self.get("oops.watch", "auto", |text| match parse_bool(text) {
            Some(true) => Some(watch::Setting::Always),
            Some(false) => Some(watch::Setting::Never),
            None => text.eq_ignore_ascii_case("auto").then_some(watch::Setting::Auto),
        })
    }

    fn get<T>(&mut self, key: &str, default: &str, parse: impl Fn(&str) -> Option<T>) -> T {
        let given = self.config.get(key).and_then(|text| {
            let problem =
                || format!("{key} is `{text}`, which oops cannot read, so it uses {default}; set it with `git config`");
            parse(&text).ok_or_else(|| self.problems.push(problem())).ok()
        });
        given.or_else(|| parse(default)).expect("every default is valid")
    }
}

fn parse_bool(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Some(true),
        "false" | "no" | "off" | "0" | "" => Some(false),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes() {
        for (text, bytes) in
            [("0", 0), ("12", 12), ("1k", 1024), ("8M", 8 << 20), ("1.5 GiB", 3 << 29), ("2gb", 2 << 30)]
        {
            assert_eq!(parse_size(text), Some(bytes), "{text}");
        }
        assert_eq!(["", "big", "-1", "1x", "1.2.3"].map(parse_size), [None; 5]);
    }

    #[test]
    fn spans() {
        for (text, millis) in
            [("0s", 0), ("5", 5000), ("250ms", 250), ("10m", 600_000), ("2 hours", 7_200_000), ("1w", 604_800_000)]
        {
            assert_eq!(parse_span(text), Some(Duration::from_millis(millis)), "{text}");
        }
        assert_eq!(["", "soon", "-5s", "1 month"].map(parse_span), [None; 4]);
    }
}
