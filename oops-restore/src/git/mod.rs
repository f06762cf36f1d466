//! `--git`: what to do to each repository so that its refs, stash and index are as they were saved.

mod write;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use oops_common::{Result, name::Name, record::RefMove};
use oops_store::{
    Id, Node,
    git::{self, Files, Refs, Repository, Stash, Target},
    key,
    settings::Config,
    state::{Reader, Top},
    sys::Dir,
};
pub use write::carry_out;

use crate::apply::Piece;

pub const HEAD: &[u8] = b"HEAD";
pub const INDEX: &[u8] = b"index";
pub const CONFIG: &[u8] = b"config";
pub const STASH: &[u8] = b"stash";

/// What a repository is at one moment.
#[derive(Clone, Debug, Default)]
struct View {
    /// Remote branches are left out: they mirror the remote, and a fetch brings them back.
    refs: BTreeMap<Name, String>,
    head: Option<Target>,
    stash: Vec<Stash>,
}

impl View {
    fn of(refs: &Refs<impl Files>) -> View {
        let mut all = refs.all();
        all.retain(|name, _| {
            **name != *b"refs/stash" && !name.starts_with(b"refs/remotes/") && !name.starts_with(b"refs/prefetch/")
        });
        View { refs: all, head: refs.head(), stash: refs.stash() }
    }
}

/// Which refs a restore may move.
pub enum Scope<'a> {
    /// None, but a repository that has been emptied is filled again.
    Nothing,
    All,
    /// Those that are different in this later snapshot, or in the present.
    ChangedBy(Option<&'a Top>),
    /// Those that an earlier restore moved. What it created goes again.
    MovedBy(&'a [RefMove]),
}

/// What happens to one repository.
#[derive(Debug)]
pub struct RepositoryPlan {
    repository: Repository,
    pub moves: Vec<RefMove>,
    /// The stash now, and as it will be.
    stash: [Vec<Stash>; 2],
    /// The index and the config, if they are replaced: the directory, the name and the content.
    replaced: Vec<(PathBuf, &'static str, Id)>,
}

/// What happens to all of them.
#[derive(Debug, Default)]
pub struct GitPlan {
    pub repositories: Vec<RepositoryPlan>,
    /// Files that a git directory lacks. Adding them moves nothing.
    pub files: Vec<Piece>,
    /// Those worth a line: hooks, and git directories that were no repository any more.
    pub refilled: Vec<Name>,
    /// The branches and stashes that were saved, are missing now, and stay so.
    pub missing: Vec<String>,
}

impl GitPlan {
    pub fn moves(&self) -> Vec<RefMove> {
        self.repositories.iter().flat_map(|plan| plan.moves.clone()).collect()
    }
}

/// The directories of a working tree's repository in a snapshot.
fn saved<'a>(reader: &'a Reader<'a>, top: &Top, work_tree: &Name) -> Result<Option<Refs<(&'a Reader<'a>, Node)>>> {
    let dot_git = key::join(work_tree, b".git");
    let dirs = top.meta.git_dirs.iter().find(|dirs| dirs.work_tree == *work_tree);
    let [own, common] = dirs.map_or([&dot_git; 2], |dirs| [&dirs.own, &dirs.common]).map(|dir| reader.lookup(top, dir));
    let (own, common) = (own?, common?);
    Ok((own.is_dir() && common.is_dir()).then_some(Refs { own: (reader, own), common: (reader, common) }))
}

/// Plans for every repository that `top` has saved and that is still there.
pub fn plan(reader: &Reader, root: &Path, top: &Top, scope: &Scope) -> Result<GitPlan> {
    let mut plan = GitPlan::default();
    let mut work_trees: BTreeSet<&Name> = top.meta.excludes.iter().map(|excludes| &excludes.dir).collect();
    let project = Name::default();
    work_trees.insert(&project);
    // A symlink in a nested repository's place may lead to any other.
    work_trees
        .retain(|dir| !key::is_outside(dir) && key::parts(dir).all(key::is_plain) && Dir::at_key(root, dir).is_ok());
    for work_tree in work_trees {
        let (Some(then), path) = (saved(reader, top, work_tree)?, key::to_path(work_tree, root)) else { continue };
        let Some(repository) = Repository::at(&path) else {
            let dot_git = key::join(work_tree, b".git");
            if Dir::at_key(root, &dot_git).is_ok() && reader.lookup(top, &dot_git)?.is_dir() {
                let before = plan.files.len();
                missing_files(reader, root, &dot_git, &then.own.1, &|_| true, &mut plan.files)?;
                plan.refilled.extend((plan.files.len() > before).then_some(dot_git));
            }
            continue;
        };
        let (was, now) = (View::of(&then), View::of(&repository.refs()));
        let mut moves = differences(&was, &now);
        let index = reader.below(then.own.1, INDEX)?.blob();
        let staging = |bytes: Option<Vec<u8>>| bytes.map(|bytes| staged(&bytes, &repository));
        if !matches!(scope, Scope::Nothing)
            && index.is_some()
            && staging(then.own.read(INDEX)) != staging(repository.own.read(INDEX))
        {
            moves.push(RefMove { name: INDEX.into(), to: index.map(|id| id.to_string()), ..RefMove::default() });
        }
        let config = reader.below(then.common.1, CONFIG)?.blob();
        let [saved_config, live_config] =
            [then.common.read(CONFIG), repository.common.read(CONFIG)].map(Option::unwrap_or_default);
        if config.is_some()
            && saved_config != live_config
            && (matches!(scope, Scope::MovedBy(_)) || only_lost_lines(&saved_config, &live_config))
        {
            moves.push(RefMove { name: CONFIG.into(), to: config.map(|id| id.to_string()), ..RefMove::default() });
        }
        let own = key::of(&repository.own, root);
        moves.iter_mut().for_each(|one| one.repository = own.clone());
        let all = moves.clone();
        match scope {
            Scope::Nothing => moves.clear(),
            Scope::All | Scope::ChangedBy(None) => {}
            Scope::ChangedBy(Some(later)) => {
                let later = saved(reader, later, work_tree)?;
                let changed = differences(&was, &later.as_ref().map(View::of).unwrap_or_default());
                let restaged = staging(later.and_then(|later| later.own.read(INDEX))) != staging(then.own.read(INDEX));
                moves.retain(|one| {
                    changed.iter().any(|c| c.name == one.name && c.to == one.to)
                        || restaged && *one.name == *INDEX
                        || *one.name == *CONFIG
                });
            }
            Scope::MovedBy(earlier) => {
                let earlier: Vec<_> = earlier.iter().filter(|one| one.repository == own).collect();
                moves.retain(|one| earlier.iter().any(|earlier| earlier.name == one.name));
                let stands = |one: &&RefMove| {
                    now.refs
                        .get(&one.name)
                        .or_else(|| now.stash.iter().map(|entry| &entry.id).find(|id| Some(*id) == one.to.as_ref()))
                        == one.to.as_ref()
                };
                let created = earlier.into_iter().filter(|one| one.from.is_none() && one.to.is_some()).filter(stands);
                moves.extend(created.map(|one| RefMove { from: one.to.clone(), to: None, ..one.clone() }));
            }
        }
        let lost = all.iter().filter(|one| one.from.is_none() && !moves.contains(one));
        plan.missing.extend(lost.filter_map(|one| match one.name.strip_prefix(b"refs/heads/") {
            Some(branch) => Some(format!("the branch {}", Name::from(branch))),
            None => (*one.name == *STASH).then(|| "a stash".into()),
        }));
        if matches!(scope, Scope::Nothing) {
            continue;
        }

        if !matches!(scope, Scope::MovedBy(_)) {
            let (before, common) = (plan.files.len(), key::of(&repository.common, root));
            for dir in ["hooks", "info"]
                .map(str::as_bytes)
                .into_iter()
                .filter(|dir| Dir::at_key(root, &key::join(&common, dir)).is_ok())
            {
                let is_the_users = |name: &[u8]| !name.ends_with(b".sample") && name != b"refs";
                missing_files(
                    reader,
                    root,
                    &key::join(&common, dir),
                    &reader.below(then.common.1, dir)?,
                    &is_the_users,
                    &mut plan.files,
                )?;
            }
            plan.refilled.extend(plan.files[before..].iter().map(|piece| piece.path.clone()));
        }

        // What only speeds git up would not fit the packs that are there now.
        let is_content =
            |name: &[u8]| name != b"info" && !name.starts_with(b"multi-pack-index") && !name.ends_with(b".bitmap");
        let objects = key::of(&repository.common.join("objects"), root);
        if !moves.is_empty() {
            missing_files(
                reader,
                root,
                &objects,
                &reader.below(then.common.1, b"objects")?,
                &is_content,
                &mut plan.files,
            )?;
            missing_files(reader, root, &own, &then.own.1, &|name| name.starts_with(b"sharedindex."), &mut plan.files)?;
        }
        let stash = [now.stash.clone(), restacked(&was.stash, &now.stash, &moves)];
        let files = [(&repository.own, "index", index), (&repository.common, "config", config)];
        let moved = files.into_iter().filter(|(_, name, _)| moves.iter().any(|one| *one.name == *name.as_bytes()));
        let replaced = moved.filter_map(|(dir, name, id)| Some((dir.clone(), name, id?))).collect();
        plan.repositories.push(RepositoryPlan { repository, moves, stash, replaced });
    }
    plan.missing.dedup();
    Ok(plan)
}

/// Whether a config has nothing that the saved one lacks. Otherwise it holds newer settings, or
/// belongs to another repository, and stays.
fn only_lost_lines(saved: &[u8], live: &[u8]) -> bool {
    let lines = |text| <[u8]>::split(text, |byte| *byte == b'\n').map(<[u8]>::trim_ascii).collect::<BTreeSet<_>>();
    let sets_format = |line: &&[u8]| line.starts_with(b"[extensions");
    lines(live).is_subset(&lines(saved))
        && (live.trim_ascii().is_empty() || !lines(saved).difference(&lines(live)).any(sets_format))
}

/// What `was` has that `now` has not. A newer ref is no difference.
fn differences(was: &View, now: &View) -> Vec<RefMove> {
    let one = |name: &[u8], from, to| RefMove { name: name.into(), from, to, ..RefMove::default() };
    let spell = |target: &Option<Target>| {
        target.as_ref().map(|target| match target {
            Target::Object(id) => id.clone(),
            Target::Ref(name) => name.lossy(),
        })
    };
    let refs = was.refs.iter().map(|(name, id)| one(name, now.refs.get(name).cloned(), Some(id.clone())));
    let dropped = was.stash.iter().filter(|entry| now.stash.iter().all(|other| other.id != entry.id));
    let moves = refs.chain(dropped.map(|entry| one(STASH, None, Some(entry.id.clone())))).chain([one(
        HEAD,
        spell(&now.head),
        spell(&was.head),
    )]);
    moves.filter(|one| one.from != one.to && one.to.is_some()).collect()
}

/// The stash after some moves: the saved entries in their order, and newer ones on top.
fn restacked(was: &[Stash], now: &[Stash], moves: &[RefMove]) -> Vec<Stash> {
    let moves: Vec<_> = moves.iter().filter(|one| *one.name == *STASH).collect();
    if moves.is_empty() {
        return now.to_vec();
    }
    let among = |entries: &[Stash], entry: &Stash| entries.iter().any(|other| other.id == entry.id);
    let old =
        was.iter().filter(|entry| among(now, entry) || moves.iter().any(|one| one.to.as_ref() == Some(&entry.id)));
    let newer =
        now.iter().filter(|entry| !among(was, entry) && moves.iter().all(|one| one.from.as_ref() != Some(&entry.id)));
    old.chain(newer).cloned().collect()
}

/// What an index stages, without the timestamps that git refreshes at a glance.
fn staged(index: &[u8], repository: &Repository) -> Result<Vec<(Name, String)>, Vec<u8>> {
    let hash = git::hash_kind(&Config::load(Some(repository)));
    let state =
        gix::index::State::from_bytes(index, std::time::SystemTime::UNIX_EPOCH.into(), hash, Default::default());
    let (state, _) = state.map_err(|_| index.to_vec())?;
    let entry = |entry: &gix::index::Entry| {
        (Name(entry.path(&state).to_vec()), format!("{} {:?} {:?}", entry.id, entry.mode, entry.stage()))
    };
    Ok(state.entries().iter().map(entry).collect())
}

/// Adds what a saved directory has and the one at `dir` lacks.
fn missing_files(
    reader: &Reader,
    root: &Path,
    dir: &Name,
    saved: &Node,
    wanted: &dyn Fn(&[u8]) -> bool,
    files: &mut Vec<Piece>,
) -> Result<()> {
    for (name, node) in reader.list(saved)?.iter().filter(|(name, node)| node.is_saved() && wanted(name)) {
        let path = key::join(dir, name);
        match key::to_path(&path, root).symlink_metadata() {
            Ok(meta) if meta.is_dir() => missing_files(reader, root, &path, node, wanted, files)?,
            Ok(_) => {}
            Err(_) => files.push(Piece::whole(reader, path, *node)?),
        }
    }
    Ok(())
}
