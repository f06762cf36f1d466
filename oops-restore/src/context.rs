//! What a preview says around a plan: whose rows these are, and what has happened since.

use std::collections::{BTreeMap, BTreeSet};

use oops_common::{Result, name::Name, record::HeadDrift, term};
use oops_store::{
    effect::{Effects, History, Kind},
    git::{Item, View},
    key,
    log::{Entry, Purpose},
    timeline::Role,
};

use crate::{draft::Draft, git, plan::Weight};

/// A row, as a preview names it.
#[derive(Clone, Debug)]
pub struct Subject {
    pub role: Role,
    pub entry: Entry,
    /// What it is, such as `turn`.
    pub noun: &'static str,
    /// Its prompt or command, or for a restore what that was about.
    pub quote: String,
}

/// A later row whose changes are in a revert's way.
#[derive(Clone, Debug)]
pub struct Obstacle {
    pub id: String,
    /// Such as `the turn "tidy up"`.
    pub name: String,
}

#[derive(Debug, Default)]
pub struct Context {
    /// The rows, newest first.
    pub subjects: Vec<Subject>,
    /// The paths that changed during a call that did not name them, each with that call.
    pub unnamed: BTreeMap<Name, String>,
    /// The end of some step was not seen, so the user's own edits may be among its changes.
    pub unsure: bool,
    /// HEAD then and now, if it has moved and stays so.
    pub drift: Option<HeadDrift>,
    /// The same in a sentence, if it matters.
    pub drift_warning: Option<String>,
    /// The branch that the rows worked on, if another is checked out now.
    pub other_branch: Option<Name>,
    /// Oldest first.
    pub obstacles: Vec<Obstacle>,
    /// The row that undo would come to next, for when it cannot get past this one.
    pub earlier: Option<String>,
}

impl Context {
    pub fn of(history: &History, draft: &Draft, parts: &[usize], effects: &Effects) -> Result<Context> {
        let timeline = &history.timeline;
        let entries = &history.log.entries;
        let is_revert = draft.restore.purpose != Purpose::Restore;
        let mut context = Context {
            subjects: draft.rows.iter().rev().map(|row| subject(history, *row)).collect(),
            ..Context::default()
        };
        let held: key::Set =
            parts.iter().flat_map(|part| history.log.details(*part).held).collect::<Vec<_>>().iter().collect();
        for effect in effects.iter() {
            let path = &effect.segment.path;
            context.unsure |= timeline.is_unsure(effect.span) && draft.plan.actions.contains_key(path);
            let is_the_row = draft.rows == [effect.span];
            let is_named = timeline.named(effect.span).meets(path) && !held.contains(path);
            if timeline.spans[effect.span].role == Role::Call && !is_the_row && !is_named && effect.kind != Kind::Live {
                context.unnamed.insert(path.clone(), entries[effect.span].message.clone());
            }
        }
        let then = &entries[draft.rows[0]].head;
        let git_comes_back = draft.plan.actions.contains_key(&b".git"[..]) || draft.git.changes_anything();
        if *then != draft.present.head && !git_comes_back {
            context.drift = Some(HeadDrift { snapshot: then.clone(), current: draft.present.head.clone() });
        }
        if is_revert {
            context.other_branch = history.branch_if_left(parts)?;
        }
        let matters = if is_revert {
            context.other_branch.is_some()
        } else {
            context.drift.is_some() && draft.changes_anything()
        };
        if matters {
            let since = parts.iter().map(|part| timeline.spans[*part].end).max().filter(|_| is_revert);
            context.drift_warning = drift_warning(history, since.unwrap_or(draft.rows[0]))?;
        }
        if draft.plan.has_conflict() && is_revert {
            context.obstacles = obstacles(history, draft, parts)?;
        }
        if is_revert && !draft.changes_anything() && draft.options.scope.only.is_empty() {
            context.earlier = earlier_target(history, draft.rows[0]);
        }
        Ok(context)
    }
}

fn subject(history: &History, row: usize) -> Subject {
    let entry = history.log.entries[row].clone();
    let quote = match history.subject_of(row) {
        Some(about) if history.noun(row) == "restore" => format!("back to {}", history.describe(about)),
        Some(about) => format!("of {}", history.describe(about)),
        None => term::one_line(&entry.message),
    };
    Subject { role: history.timeline.spans[row].role, noun: history.noun(row), quote, entry }
}

/// This is only a hint, so damage to older snapshots just leaves it out.
fn earlier_target(history: &History, row: usize) -> Option<String> {
    let is_target = |at: &usize| {
        history.rule_on_undo(*at, &Default::default()).is_ok_and(|it| it == oops_store::effect::Ruling::Target)
    };
    (0..row).rev().find(is_target).map(|at| history.log.entries[at].id.clone())
}

/// The row that a span is a part of, unless that is among `ours`.
fn row_of(history: &History, span: usize, ours: &[usize]) -> usize {
    let spans = &history.timeline.spans;
    let is_ours = |turn: &usize| ours.iter().any(|part| spans[*part].turn == Some(*turn));
    spans[span].turn.filter(|turn| !is_ours(turn)).unwrap_or(span)
}

fn drift_warning(history: &History, since: usize) -> Result<Option<String>> {
    let (Some(then), Some(now)) = (history.project_view(since)?, history.project_view(history.present())?) else {
        return Ok(None);
    };
    let has_switched = then.branch() != now.branch();
    let place = |view: &View| match view.branch() {
        Some(branch) if has_switched => git::short_name(branch),
        _ => view.commit.as_deref().map_or("no commit".into(), git::short_id),
    };
    let mut mover = "You".to_owned();
    for interval in (since..history.present()).rev() {
        let is_elsewhere = |view: &View| place(view) != place(&now);
        if history.project_view(interval)?.is_some_and(|view| is_elsewhere(&view)) {
            let is_call = |at: &&usize| history.timeline.spans[**at].role != Role::Edit;
            if let Some(&span) = history.timeline.covering(interval).iter().rfind(is_call) {
                mover = history.describe(row_of(history, span, &[])).replacen('t', "T", 1);
            }
            break;
        }
    }
    Ok(Some(format!(
        "HEAD has moved since, from {} to {}. {mover} moved it, and it stays there.",
        place(&then),
        place(&now)
    )))
}

/// The later rows that changed what is in conflict, and those that are in the way of these in turn.
fn obstacles(history: &History, draft: &Draft, parts: &[usize]) -> Result<Vec<Obstacle>> {
    let mut paths: BTreeSet<Name> = draft.plan.kept_as(Weight::Conflict).map(|(path, _)| path.clone()).collect();
    let mut items: BTreeSet<Item> = draft.git.conflicts().cloned().collect();
    let mut rows = BTreeSet::new();
    for span in parts.first().map_or(0, |first| first + 1)..history.present() {
        let row = row_of(history, span, parts);
        let is_a_part = history.timeline.spans[span].role.is_step() || history.is_undoable_kind(span);
        if !is_a_part || parts.contains(&span) || history.log.entries[row].dropped {
            continue;
        }
        let is_in_the_way =
            history.unreverted(&[span])?.net(&[Kind::File]).iter().any(|delta| paths.contains(&delta.path))
                || draft.git.has_conflict() && {
                    let in_git = history.git_effects(&history.unreverted_in_git(&[span]))?;
                    let moves_checkout =
                        |effect: &oops_store::effect::GitEffect| effect.before().commit != effect.after().commit;
                    in_git.iter().any(|effect| {
                        moves_checkout(effect) || effect.changed().iter().any(|item| items.contains(item))
                    })
                };
        if is_in_the_way && rows.insert(row) {
            let its_parts = history.timeline.parts(row);
            paths.extend(history.unreverted(&its_parts)?.net(&[Kind::File]).into_iter().map(|delta| delta.path));
            for effect in history.git_effects(&its_parts)? {
                items.extend(effect.changed().into_iter().cloned());
            }
        }
    }
    Ok(rows
        .into_iter()
        .map(|row| Obstacle { id: history.log.entries[row].id.clone(), name: history.describe(row) })
        .collect())
}
