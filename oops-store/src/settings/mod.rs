//! Settings, which are git config keys. The files are read here: no `git` is run.

mod config;
mod memory;
mod values;

use std::{path::Path, time::Duration};

pub use config::{Config, hash_kind};
use values::parse_bool;
pub use values::{parse_size, parse_span};

use crate::{Store, git::Repository, watch};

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

impl Config {
    /// `oops.watch`
    pub fn watch(&self) -> watch::Setting {
        KeyReader::new(self).watch()
    }

    /// The first mistake in the keys that say how much a prune keeps.
    pub fn problem_with_limits(&self) -> Option<String> {
        let mut reader = KeyReader::new(self);
        reader.keep_last();
        reader.keep_within();
        reader.max_store();
        let BadValue { key, text, .. } = reader.bad_values.first()?;
        Some(format!("{key} is `{text}`, which oops cannot read; set it with `git config`"))
    }

    /// The other `oops.*` keys.
    pub fn settings(&self) -> Settings {
        let mut reader = KeyReader::new(self);
        // `oops.watch` is no field of the settings, but a mistake in it belongs among the problems.
        reader.watch();
        let secrets = |word: &str| match word.to_ascii_lowercase().as_str() {
            "threatened" => Some(Secrets::Threatened),
            "never" => Some(Secrets::Never),
            "always" => Some(Secrets::Always),
            _ => None,
        };
        Settings {
            enabled: reader.get("oops.enabled", "true", parse_bool),
            keep_last: reader.keep_last(),
            keep_within: reader.keep_within(),
            max_store: reader.max_store(),
            max_file: reader.get("oops.maxFile", "512m", parse_size),
            max_ignored: reader.get("oops.maxIgnored", "1g", parse_size),
            max_git: reader.get("oops.maxGit", "1g", parse_size),
            secrets: reader.get("oops.secrets", "threatened", secrets),
            deadline: reader.get("oops.deadline", "5s", parse_span),
            problems: self
                .problems
                .iter()
                .cloned()
                .chain(reader.bad_values.iter().map(BadValue::with_default))
                .collect(),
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

/// Reads keys, and collects what is wrong with their values.
struct KeyReader<'a> {
    config: &'a Config,
    bad_values: Vec<BadValue>,
}

/// A value that cannot be read.
struct BadValue {
    key: &'static str,
    text: String,
    default: &'static str,
}

impl BadValue {
    /// What is wrong, and what is used in its place.
    fn with_default(&self) -> String {
        let BadValue { key, text, default } = self;
        format!("{key} is `{text}`, which oops cannot read, so it uses {default}; set it with `git config`")
    }
}

impl KeyReader<'_> {
    fn new(config: &Config) -> KeyReader<'_> {
        KeyReader { config, bad_values: Vec::new() }
    }

    fn keep_last(&mut self) -> usize {
        self.get("oops.keepLast", "30", |text| text.parse().ok())
    }

    fn keep_within(&mut self) -> Duration {
        self.get("oops.keepWithin", "7d", parse_span)
    }

    fn max_store(&mut self) -> u64 {
        self.get("oops.maxStore", "5g", parse_size)
    }

    fn watch(&mut self) -> watch::Setting {
        self.get("oops.watch", "auto", |text| match parse_bool(text) {
            Some(true) => Some(watch::Setting::Always),
            Some(false) => Some(watch::Setting::Never),
            None => text.eq_ignore_ascii_case("auto").then_some(watch::Setting::Auto),
        })
    }

    fn get<T>(&mut self, key: &'static str, default: &'static str, parse: impl Fn(&str) -> Option<T>) -> T {
        if let Some(text) = self.config.get(key) {
            if let Some(value) = parse(&text) {
                return value;
            }
            self.bad_values.push(BadValue { key, text: text.to_string(), default });
        }
        parse(default).expect("every default is valid")
    }
}
