//! What a scan knows about the inside of a git directory. Otherwise its files are files like any other.

use std::collections::BTreeMap;

use oops_common::{
    home,
    name::{self, Name},
};
use oops_store::{
    Store,
    git::{Files, Repository},
    key,
    objects::Objects,
};

use super::cache::Item;

/// Which part of a git directory a directory is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// `objects`
    Objects,
    /// `objects/pack`
    Packs,
    /// `objects/ab`
    Loose,
    /// `lfs` or `annex`, which hold large files.
    Annex,
    /// Anything else, or no part at all.
    Other,
}

impl Part {
    /// The part that a subdirectory is, in a directory that has no HEAD.
    pub fn below(self, name: &[u8]) -> Part {
        match (self, name) {
            (Part::Objects, b"pack") => Part::Packs,
            (Part::Objects, [a, b]) if a.is_ascii_hexdigit() && b.is_ascii_hexdigit() => Part::Loose,
            _ => Part::Other,
        }
    }

    /// The part that a subdirectory is, in a directory that has a HEAD.
    pub fn below_git_dir(self, name: &[u8]) -> Part {
        match name {
            b"objects" => Part::Objects,
            b"lfs" | b"annex" => Part::Annex,
            _ => self.below(name),
        }
    }

    /// Whether it holds the bulk of a repository, which counts against `oops.maxGit`.
    pub fn is_bulk(self) -> bool {
        matches!(self, Part::Objects | Part::Annex)
    }

    /// Whether a file in it is named after its content. Git touches such files, so their times mean nothing.
    pub fn is_immutable(self, name: &[u8]) -> bool {
        self == Part::Loose
            || self == Part::Packs
                && name.starts_with(b"pack-")
                && (name.ends_with(b".pack") || name.ends_with(b".idx"))
    }
}

/// Whether a name in a git directory belongs to a running git. Brought back, it would only be in the way.
pub fn is_transient(name: &[u8], part: Part) -> bool {
    let unfinished = part != Part::Other && (name.starts_with(b"tmp_") || name.starts_with(b".tmp-"));
    unfinished || name.ends_with(b".lock") || name == b"gc.pid" || name.starts_with(b"fsmonitor--daemon")
}

/// The lineages of the largest pack in a directory and of its index, by their names. A lineage is the key under which
/// the store looks for an earlier version of a large file. A pack's own key will not do, since `git gc` writes much the
/// same bytes again under a new name.
pub fn pack_lineages(dir: &[u8], items: &[Item]) -> BTreeMap<Name, Name> {
    let mut lineages = BTreeMap::new();
    if dir.ends_with(b"objects/pack") {
        for ending in [".pack", ".idx"].map(str::as_bytes) {
            let largest = items.iter().filter(|item| item.name.ends_with(ending)).max_by_key(|item| item.stamp.size);
            lineages.extend(largest.map(|item| (item.name.clone(), key::join(dir, ending))));
        }
    }
    lineages
}

/// The objects in the stores of the other working trees of a project's repository.
pub fn sibling_stores(store: &Store) -> Vec<Objects> {
    let Some(Repository { common, .. }) = Repository::at(&store.root) else { return Vec::new() };
    let mut dot_gits = vec![common.clone()];
    for linked in common.list(b"worktrees") {
        let own = common.join("worktrees").join(linked.to_path());
        dot_gits.extend(own.read(b"gitdir").map(|text| home::resolve(&own.join(name::to_path(text.trim_ascii())))));
    }
    let others = dot_gits.iter().filter_map(|dot_git| dot_git.parent()).filter(|root| *root != store.root);
    others.filter_map(|root| Store::open(&store.home, root).ok()?).map(|other| other.objects()).collect()
}
