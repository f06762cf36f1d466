//! Whether a directory that a store has never seen holds its project all the same, as a new clone does.

use std::{collections::BTreeSet, path::Path};

use gix::objs::Exists;
use oops_common::{Result, name::Name};

use crate::{
    Body, Class, Id, Node, Store,
    git::{Files, Repository, View},
    key,
    log::Log,
    objects::{self, Kind},
    settings::{self, Config},
    state::{Reader, Top},
    sys,
};

/// So many files are compared.
const SAMPLE: usize = 100;

/// So many percent of them must be the same: in a repository whose history shows no tie, and where there is no history.
const PERCENT_DESPITE_HISTORY: usize = 90;
const PERCENT_WITHOUT_HISTORY: usize = 50;

/// Whether a directory has nothing in it, but perhaps a repository with no commit.
pub(super) fn is_empty_project(dir: &Path) -> bool {
    let mut entries = std::fs::read_dir(dir).into_iter().flatten().flatten();
    entries.all(|entry| entry.file_name() == ".git")
        && Repository::at(dir).is_none_or(|repository| repository.refs().head_commit().is_none())
}

/// Two repositories with commits are compared by their history, and anything else by its files. In doubt it is the
/// same: damage to a store must not make it look like another project's.
pub(super) fn holds_the_project_of(dir: &Path, store: &Store) -> bool {
    compare(dir, store).unwrap_or(store.root == dir)
}

fn compare(dir: &Path, store: &Store) -> Result<bool> {
    let objects = store.objects();
    let reader = Reader::new(&objects);
    let log = Log::read(store)?;
    // The newest snapshot in which the project was there, and had source.
    let mut last = None;
    for entry in log.entries.iter().rev().filter(|entry| !entry.is_import()) {
        let top = reader.top(entry.state())?;
        if top.meta.mode.is_some() && top.project.source != Id::NONE {
            last = Some(top);
            break;
        }
    }
    let Some(last) = last else { return Ok(store.root == dir) };
    let heads: BTreeSet<String> = log.entries.iter().filter_map(|entry| entry.head.clone()).collect();
    match Repository::at(dir) {
        Some(repository) if !heads.is_empty() && repository.refs().head_commit().is_some() => {
            Ok(shares_history(&repository, heads, &reader, &last)?
                || has_the_files(dir, &reader, &last, PERCENT_DESPITE_HISTORY)?)
        }
        _ => has_the_files(dir, &reader, &last, PERCENT_WITHOUT_HISTORY),
    }
}

/// Whether a repository has a commit that the saved one had, or the same origin.
fn shares_history(
    repository: &Repository,
    mut commits: BTreeSet<String>,
    reader: &Reader,
    saved: &Top,
) -> Result<bool> {
    let config = Config::load(Some(repository));
    let dot_git = reader.lookup(saved, b".git")?;
    if let Some(view) = View::read(reader, dot_git, dot_git)? {
        commits.extend(view.items.values().map(|value| value.text()));
    }
    let saved_config = (reader, dot_git).read(b"config").unwrap_or_default();
    if let Some(url) = config.get("remote.origin.url") {
        let wanted = format!("url = {url}");
        if saved_config.split(|byte| *byte == b'\n').any(|line| line.trim_ascii() == wanted.as_bytes()) {
            return Ok(true);
        }
    }
    let kind = settings::hash_kind(&config);
    let odb = gix::odb::at(repository.common.join("objects"), kind)?;
    let ids = commits.iter().filter_map(|hex| gix::ObjectId::from_hex(hex.as_bytes()).ok());
    Ok(ids.filter(|id| id.kind() == kind).any(|id| odb.exists(&id)))
}

/// Whether so many percent of a snapshot's first source files are in a directory, with the same content.
fn has_the_files(dir: &Path, reader: &Reader, saved: &Top, percent: usize) -> Result<bool> {
    let mut sample: Vec<(Name, Node)> = Vec::new();
    reader.walk(b"", &saved.node(b""), &mut |path, node| {
        if sample.len() < SAMPLE && node.is(Class::Source) && matches!(node.body, Body::File(_)) {
            sample.push((path.clone(), *node));
        }
        sample.len() < SAMPLE && node.is(Class::Source)
    })?;
    let is_there = |(path, node): &&(Name, Node)| {
        let bytes = sys::read_small(&key::to_path(path, dir));
        bytes.is_some_and(|bytes| objects::hash(Kind::Blob, &bytes).ok() == node.blob())
    };
    Ok(!sample.is_empty() && sample.iter().filter(is_there).count() * 100 >= sample.len() * percent)
}
