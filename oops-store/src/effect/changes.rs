//! What a row did, for showing it: to each file, whatever came later, and which commits it made.

use std::collections::BTreeSet;

use oops_common::{Result, name::Name};

use super::{history::History, kind::Kind};
use crate::{
    Body, Node,
    gate::Blobs,
    git::{Commit, Commits, Exposure, Item, Repository},
    key,
    merge::{self, Merged},
    state::Delta,
    timeline::{Role, Segment, change},
};

/// What some spans did to one path.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FileChange {
    /// The path before and after. If others changed it between the spans, `before` has their changes already.
    pub delta: Delta,
    /// The content of `before`, if that had to be worked out.
    pub blobs: Blobs,
    /// The positions of the snapshots around it.
    pub from: usize,
    /// See `from`.
    pub to: usize,
}

impl FileChange {
    /// The kinds of effect that are shown as a row's own.
    pub const KINDS: &[Kind] = Kind::SHOWN;

    /// Joins changes to a path that have nobody else's change between them.
    fn of_run(run: &[Segment]) -> FileChange {
        let first = &run[0];
        let last = &run[run.len() - 1];
        let delta = Delta { path: first.path.clone(), before: first.before, after: last.after };
        FileChange { from: first.from, to: last.to, ..delta.into() }
    }
}

impl From<Delta> for FileChange {
    fn from(delta: Delta) -> FileChange {
        FileChange { delta, blobs: Blobs::new(), from: 0, to: 0 }
    }
}

/// Whom a change is owed to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Author {
    /// The call, the turn without tool hooks, the restore or the sandbox commit that begins at this position.
    Span(usize),
    /// No agent was at work.
    User,
    /// The snapshots that would tell have been pruned.
    Unknown,
}

impl History<'_> {
    /// What some spans did to files and to local data, sorted by path. A path usually has one change. It has several,
    /// oldest first, if others changed it between the spans and their edits cannot be merged out.
    pub fn file_changes(&self, spans: &[usize]) -> Result<Vec<FileChange>> {
        let effects = self.effects(spans)?;
        let chains = effects.chains(FileChange::KINDS);
        let mut changes = Vec::new();
        for delta in effects.net(FileChange::KINDS) {
            let chain = &chains[&delta.path];
            let mut change = FileChange { from: chain[0].from, to: chain[chain.len() - 1].to, ..delta.into() };
            match merge::unwind(self.reader.objects, &mut change.blobs, change.delta.after, chain)? {
                Merged::Clean(before @ Node { body: Body::File(_), .. }) if chain.len() > 1 => {
                    change.delta.before = before;
                    changes.push(change);
                }
                Merged::Clean(_) => changes.push(change),
                _ => changes.extend(chain.chunk_by(|a, b| a.after.matches(&b.before)).map(FileChange::of_run)),
            }
        }
        changes.retain(|change| !change.delta.before.matches(&change.delta.after));
        Ok(changes)
    }

    /// What differs between two positions, as changes to files.
    pub fn changes_between(&self, from: usize, to: usize) -> Result<Vec<FileChange>> {
        // Unlike in `top`, the position of an import means its own files here.
        let state = |at: usize| self.log.entries.get(at).map_or_else(|| (self.look)(&[]), |entry| Ok(entry.state()));
        let mut deltas = self.reader.diff(state(from)?, state(to)?)?;
        // Many paths are saved only around the calls that name them. That one side lacks such a path is no change.
        let is_left_out =
            |node: &Node| node.reason().is_some_and(|reason| !change::is_mishap(reason)) && !node.is_pruned();
        deltas.retain(|Delta { before, after, .. }| !is_left_out(before) && !is_left_out(after));
        deltas.retain(|delta| !delta.before.matches(&delta.after) && !change::is_within_git(delta));
        deltas.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(change::without_implied_dirs(deltas)
            .into_iter()
            .map(|delta| FileChange { from, to, ..delta.into() })
            .collect())
    }

    /// Every difference that arose just after a snapshot, whoever made it, and of whatever class.
    pub fn differences_after(&self, at: usize) -> Result<Vec<Delta>> {
        let mut deltas = self.timeline.diff(at, at + 1)?.to_vec();
        // Only a call's own ends have saved what it names, and other snapshots may lie between them.
        if let Some(post) = self.timeline.spans[at].post.filter(|post| *post > at + 1) {
            let between = self.top(at + 1)?;
            for delta in self.timeline.diff(at, post)?.iter().filter(|it| self.timeline.is_named_extra(at, it)) {
                let is_unseen =
                    self.reader.lookup(&between, &delta.path)?.reason().is_some_and(|it| !change::is_mishap(it));
                if is_unseen {
                    deltas.push(delta.clone());
                }
            }
        }
        deltas.retain(|delta| !delta.before.matches(&delta.after) && !change::is_within_git(delta));
        Ok(deltas)
    }

    /// Who made a change between a snapshot and the next.
    pub fn author(&self, interval: usize, delta: &Delta) -> Author {
        let owner = self.timeline.owners(interval, delta).next();
        if self.log.entries[owner.unwrap_or(interval)].dropped {
            return Author::Unknown;
        }
        owner.map_or(Author::User, Author::Span)
    }

    /// The position of the prompt that led to a span, if one did.
    pub fn prompt_of(&self, at: usize) -> Option<usize> {
        let span = &self.timeline.spans[at];
        if span.role.is_turn() { Some(at) } else { span.turn }
    }

    /// The IDs of the hunks that restores after a row have taken back, and that stay so.
    pub fn hunks_taken_back(&self, row: usize) -> BTreeSet<String> {
        let ends = self.restores_after(row).filter_map(|at| self.timeline.spans[at].post);
        ends.flat_map(|end| self.log.details(end).hunks).collect()
    }

    /// The commits that some spans have put on branches or checked out detached, oldest first, each with the key of its
    /// working tree. Their subjects come from the project's repository, so a commit that has gone is left out.
    /// So is one that was fetched.
    pub fn commits_made(&self, spans: &[usize], root: &std::path::Path) -> Result<Vec<(Name, Commit)>> {
        let mut made: Vec<(Name, Commit)> = Vec::new();
        if spans.iter().any(|at| self.timeline.spans[*at].role == Role::Restore) {
            return Ok(made);
        }
        let began = spans.iter().map(|at| self.log.entries[*at].time).min().unwrap_or_default();
        for effect in self.git_effects(spans)? {
            let dir = |key: &Name| key::to_path(key, root);
            let repository = Repository { own: dir(&effect.dirs.own), common: dir(&effect.dirs.common) };
            let commits = Commits::open(&repository, effect.after(), self.reader, began);
            let before = effect.before();
            let is_ref = |item: &Item| matches!(item, Item::Ref(_));
            let old_tips = before.items.iter().filter(|(item, _)| is_ref(item)).map(|(_, value)| value.text());
            let known: Vec<String> = old_tips.chain(before.commit.clone()).collect();
            let moved = effect.changed().into_iter().filter(|item| item.is_branch_or_tag());
            let new_tips = moved.filter_map(|item| Some(effect.after().items.get(item)?.text()));
            for tip in new_tips.chain(effect.after().commit.clone()) {
                for commit in commits.only_in(&tip, &known).into_iter().rev() {
                    if commit.exposure != Exposure::Fetched && made.iter().all(|(_, other)| other.id != commit.id) {
                        made.push((effect.dirs.work_tree.clone(), commit));
                    }
                }
            }
        }
        Ok(made)
    }
}
