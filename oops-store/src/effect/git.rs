//! What spans did to repositories: to refs, the index and the other parts of a git directory.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use oops_common::{Result, name::Name};

use super::history::History;
use crate::{
    Class, Node,
    git::{self, Item, Staged, Value, View},
    key,
    state::{Delta, GitDir},
    timeline::{self, Role},
};

/// What a repository cannot do without, or cannot make again, beside its items and its objects.
const PARTS: &[&str] = &["HEAD", "objects", "refs", "shallow", "objects/info/alternates", "lfs/objects", "annex"];

/// The directories that hold a git directory for each submodule and each linked worktree.
const NESTED: &[&str] = &["modules", "worktrees"];

/// A few indexes are remembered. That of a large repository takes megabytes.
const MOST_INDEXES: usize = 6;

/// A repository on both sides of a stretch of a span.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Transition {
    /// The position of the snapshot before.
    pub from: usize,
    /// The repository then.
    pub before: Rc<View>,
    /// The repository afterwards.
    pub after: Rc<View>,
    /// The items that the span changed.
    pub items: BTreeSet<Item>,
    /// The span rewrote the index, though perhaps only its timestamps.
    pub rewrote_index: bool,
    /// The other parts of the git directory that it removed, by key.
    pub lost: BTreeMap<Name, Node>,
}

/// What some spans did to one repository.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GitEffect {
    /// Where the repository is.
    pub dirs: GitDir,
    /// Oldest first. There is at least one.
    pub transitions: Vec<Transition>,
    /// It is to be made what it was, whatever has happened since.
    pub forced: bool,
}

impl GitEffect {
    /// The repository before the first transition.
    pub fn before(&self) -> &View {
        &self.transitions[0].before
    }

    /// The repository after the last one.
    pub fn after(&self) -> &View {
        &self.transitions[self.transitions.len() - 1].after
    }

    /// The items that are not what they were before the spans.
    pub fn changed(&self) -> BTreeSet<&Item> {
        let touched = self.transitions.iter().flat_map(|transition| &transition.items);
        touched.filter(|item| self.before().items.get(item) != self.after().items.get(item)).collect()
    }

    /// Whether a branch, a tag, a stash or a part of the git directory is gone from a repository that is still there.
    pub fn has_lost_refs(&self) -> bool {
        let is_gone = |item: &&Item| {
            let matters = item.is_branch_or_tag() || matches!(item, Item::Stash(_) | Item::Setting(_));
            matters && !self.after().items.contains_key(item)
        };
        let lost_parts = self.transitions.iter().any(|transition| !transition.lost.is_empty());
        self.after().exists() && (lost_parts || self.changed().iter().any(is_gone))
    }
}

/// The items that differ between two views, and whose change can be this working tree's doing.
fn changed_items(before: &View, after: &View) -> BTreeSet<Item> {
    let config = Item::Setting("config".into());
    let is_effect = |item: &&Item| match item {
        _ if before.items.get(item) == after.items.get(item) => false,
        // Any fetch moves a remote branch, so it counts only if it is deleted along with its remote.
        _ if item.is_remote() => {
            !after.items.contains_key(item) && before.items.get(&config) != after.items.get(&config)
        }
        // Someone at work in another working tree moves that one's branch.
        Item::Ref(name) if after.checked_out_elsewhere.contains(name) => false,
        // Other tools keep their checkpoints under `refs/`.
        Item::Ref(_) => item.is_branch_or_tag() || before.items.contains_key(item),
        _ => true,
    };
    before.items.keys().chain(after.items.keys()).filter(is_effect).cloned().collect()
}

/// Whether an item belongs to one working tree alone: HEAD, its branch, or an operation such as a rebase.
fn is_own(item: &Item, view: &View) -> bool {
    match item {
        Item::Ref(name) => view.branch() == Some(name),
        _ => *item == Item::Head || item.is_operation(),
    }
}

impl History<'_> {
    /// A repository at a position, unless it was not saved there.
    pub fn view(&self, at: usize, dirs: &GitDir) -> Result<Option<Rc<View>>> {
        let top = self.top(at)?;
        let own = self.reader.lookup(&top, &dirs.own)?;
        let common = self.reader.lookup(&top, &dirs.common)?;
        if own.reason().or(common.reason()).is_some() {
            return Ok(None);
        }
        let folders = [own.folder(), common.folder()];
        if let Some(known) = self.views.borrow().by_dirs.get(&folders) {
            return Ok(Some(Rc::clone(known)));
        }
        let view = View::read(self.reader, own, common)?.map(Rc::new);
        if let Some(view) = &view {
            self.views.borrow_mut().by_dirs.insert(folders, Rc::clone(view));
        }
        Ok(view)
    }

    /// The project's own repository at a position.
    pub fn project_view(&self, at: usize) -> Result<Option<Rc<View>>> {
        match git::repositories(&*self.top(at)?).first() {
            Some(dirs) => self.view(at, dirs),
            None => Ok(None),
        }
    }

    /// What a view's index stages.
    pub fn staged(&self, view: &View) -> Rc<Staged> {
        let indexes = &mut self.views.borrow_mut().indexes;
        if let Some((_, known)) = indexes.iter().find(|(index, _)| *index == view.index) {
            return Rc::clone(known);
        }
        let staged = Rc::new(view.staged(self.reader));
        indexes.insert(0, (view.index, Rc::clone(&staged)));
        indexes.truncate(MOST_INDEXES);
        staged
    }

    pub(super) fn stage_alike(&self, one: &View, other: &View) -> bool {
        one.index == other.index || self.staged(one) == self.staged(other)
    }

    /// Whether some spans left any repository other than they found it.
    pub fn changes_git(&self, spans: &[usize]) -> Result<bool> {
        let effects = self.git_effects(spans)?;
        let has_moved = |effect: &GitEffect| {
            !effect.changed().is_empty() || effect.transitions.iter().any(|transition| !transition.lost.is_empty())
        };
        // Reading an index takes long, so that comes last.
        Ok(effects.iter().any(has_moved) || effects.iter().any(|one| !self.stage_alike(one.before(), one.after())))
    }

    /// What some spans did to each repository.
    pub fn git_effects(&self, spans: &[usize]) -> Result<Vec<GitEffect>> {
        let mut found: BTreeMap<GitDir, Vec<Transition>> = BTreeMap::new();
        for &at in spans {
            for (dirs, transition) in self.transitions(at)? {
                let transitions = found.entry(dirs).or_default();
                // Calls that ran side by side share what happened meanwhile.
                if transitions.iter().all(|known| known.from != transition.from) {
                    transitions.push(transition);
                }
            }
        }
        let effect = |(dirs, mut transitions): (GitDir, Vec<Transition>)| {
            transitions.sort_by_key(|transition| transition.from);
            GitEffect { dirs, transitions, forced: false }
        };
        Ok(found.into_iter().map(effect).collect())
    }

    /// All that has happened to each repository since a snapshot, but for what is new since.
    pub fn git_since(&self, at: usize) -> Result<Vec<GitEffect>> {
        let mut effects = Vec::new();
        for (dirs, mut transition) in self.compare_repositories(at, self.present(), &key::Set::default(), |_| true)? {
            transition.items.retain(|item| item.is_operation() || transition.before.items.contains_key(item));
            if transition.before.exists() {
                effects.push(GitEffect { dirs, transitions: vec![transition], forced: true });
            }
        }
        Ok(effects)
    }

    fn transitions(&self, at: usize) -> Result<Vec<(GitDir, Transition)>> {
        let span = &self.timeline.spans[at];
        if let (Role::Restore, Some(post)) = (span.role, span.post) {
            return self.transitions_of_restore(at, post);
        }
        let mut transitions = Vec::new();
        for interval in at..span.end {
            let deltas = self.timeline.diff(interval, interval + 1)?;
            let is_its_own = |delta: &&Delta| {
                (delta.before.is(Class::Git) || delta.after.is(Class::Git)) && self.timeline.owns(at, interval, delta)
            };
            let changed: key::Set = deltas.iter().filter(is_its_own).map(|delta| &delta.path).collect();
            if !changed.is_empty() {
                let is_changed = |dirs: &GitDir| changed.covers(&dirs.common) || changed.covers(&dirs.own);
                transitions.extend(self.compare_repositories(
                    interval,
                    interval + 1,
                    self.timeline.named(at),
                    is_changed,
                )?);
            }
        }
        Ok(transitions)
    }

    /// In format 1 the snapshot after a restore does not show what that moved in git. The next one does.
    fn transitions_of_restore(&self, at: usize, post: usize) -> Result<Vec<(GitDir, Transition)>> {
        let moves = self.log.entries[at].restore.as_ref().map_or(&[][..], |restore| &restore.moves);
        if moves.is_empty() {
            return Ok(Vec::new());
        }
        let is_format_1 = self.log.details(at).rows.is_empty();
        let to = if is_format_1 { post + 1 } else { post };
        let is_moved = |dirs: &GitDir| moves.iter().any(|one| one.repository == dirs.own);
        let mut transitions = self.compare_repositories(at, to, &key::Set::default(), is_moved)?;
        for (dirs, transition) in &mut transitions {
            let has_moved = |name: &[u8]| moves.iter().any(|one| one.repository == dirs.own && *one.name == *name);
            let Transition { before, after, .. } = &*transition;
            let differs = |item: &&Item| before.items.get(item) != after.items.get(item) && has_moved(item.name());
            transition.items = before.items.keys().chain(after.items.keys()).filter(differs).cloned().collect();
            transition.rewrote_index &= has_moved(b"index");
        }
        Ok(transitions)
    }

    /// Compares the `wanted` repositories at two positions. `named` is what the call in between has named.
    fn compare_repositories(
        &self,
        from: usize,
        to: usize,
        named: &key::Set,
        wanted: impl Fn(&GitDir) -> bool,
    ) -> Result<Vec<(GitDir, Transition)>> {
        let mut all = git::repositories(&*self.top(from)?);
        for dirs in git::repositories(&*self.top(to)?) {
            if all.iter().all(|known| known.work_tree != dirs.work_tree) {
                all.push(dirs);
            }
        }
        let mut transitions = Vec::new();
        for (position, dirs) in all.iter().enumerate().filter(|(_, dirs)| wanted(dirs)) {
            let Some(before) = self.view(from, dirs)? else { continue };
            let Some(after) = self.first_view_from(to, dirs)? else { continue };
            let mut items = changed_items(&before, &after);
            let mut lost = BTreeMap::new();
            if all[..position].iter().all(|other| other.common != dirs.common) {
                lost = self.lost_parts(dirs, &before, &after, named)?;
            } else if before.exists() {
                // The first working tree of a repository answers for what they share.
                items.retain(|item| is_own(item, &before) || is_own(item, &after));
            } else {
                continue;
            }
            let rewrote_index = before.index != after.index;
            if rewrote_index || !items.is_empty() || !lost.is_empty() {
                transitions.push((dirs.clone(), Transition { from, before, after, items, rewrote_index, lost }));
            }
        }
        Ok(transitions)
    }

    /// A snapshot that ran out of time does not show the repository, and one of the next stands in.
    fn first_view_from(&self, at: usize, dirs: &GitDir) -> Result<Option<Rc<View>>> {
        if self.reader.lookup(&*self.top(at)?, &dirs.own)?.reason() == Some(crate::Reason::NotLooked) {
            return Ok(None);
        }
        for position in [at].into_iter().chain(timeline::after(&self.log.entries, at)) {
            if let Some(view) = self.view(position, dirs)? {
                return Ok(Some(view));
            }
        }
        Ok(None)
    }

    fn lost_parts(&self, dirs: &GitDir, before: &View, after: &View, named: &key::Set) -> Result<BTreeMap<Name, Node>> {
        let mut parts: Vec<Name> = PARTS.iter().map(|part| Name::from(*part)).collect();
        for dir in NESTED.iter().map(|dir| dir.as_bytes()) {
            let listing = self.reader.list(&self.reader.below(before.common, dir)?)?;
            parts.extend(listing.iter().map(|(name, _)| key::join(dir, name)));
        }
        // `git gc` removes objects too, so they count only if the call has named them.
        if named.has_below(&key::join(&dirs.common, b"objects")) {
            self.reader.walk(b"objects", &self.reader.below(before.common, b"objects")?, &mut |path, _| {
                if named.covers(&key::join(&dirs.common, path)) {
                    parts.push(path.clone());
                }
                true
            })?;
        }
        let mut lost = BTreeMap::new();
        for part in parts {
            let node = self.reader.below(before.common, &part)?;
            if node.is_saved() && self.reader.below(after.common, &part)?.is_absent() {
                lost.insert(key::join(&dirs.common, &part), node);
            }
        }
        Ok(lost)
    }
}

impl Transition {
    /// What an item was, and what it became.
    pub(super) fn ends(&self, item: &Item) -> (Option<&Value>, Option<&Value>) {
        (self.before.items.get(item), self.after.items.get(item))
    }
}
