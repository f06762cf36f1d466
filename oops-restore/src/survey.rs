//! Working a draft's [`Context`] out from the history.

use std::collections::BTreeSet;

use oops_common::{Result, name::Name, record::HeadDrift, term};
use oops_store::{
    effect::{Effects, History, Kind, Ruling},
    git::{Item, View},
    key,
    log::Purpose,
    timeline::Role,
};

use crate::{
    context::{Context, Obstacle, Subject},
    draft::Draft,
    git,
    plan::Weight,
};

/// `parts` are the spans of the draft's rows, and `effects` what it takes back of them.
pub fn context(history: &History, draft: &Draft, parts: &[usize], effects: &Effects) -> Result<Context> {
    let timeline = &history.timeline;
    let entries = &history.log.entries;
    let is_revert = draft.restore.purpose != Purpose::Restore;
    let mut context =
        Context { subjects: draft.rows.iter().rev().map(|row| subject(history, *row)).collect(), ..Context::default() };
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
    // Files that were brought in from elsewhere have no commit that HEAD could have left.
    let has_no_head = then.is_none() && timeline.spans[draft.rows[0]].role == Role::Import;
    if *then != draft.present.head && !git_comes_back && !has_no_head {
        context.drift = Some(HeadDrift { snapshot: then.clone(), current: draft.present.head.clone() });
    }
    if is_revert {
        context.other_branch = history.branch_if_left(parts)?;
    }
    let drift_matters =
        if is_revert { context.other_branch.is_some() } else { context.drift.is_some() && draft.changes_anything() };
    if drift_matters {
        let last_end = parts.iter().map(|part| timeline.spans[*part].end).max();
        let since = match last_end {
            Some(end) if is_revert => end,
            _ => draft.rows[0],
        };
        context.drift_warning = drift_warning(history, since)?;
    }
    if draft.plan.has_conflict() && is_revert {
        context.obstacles = obstacles(history, draft, parts)?;
    }
    if is_revert && !draft.changes_anything() && draft.options.scope.only.is_empty() {
        context.earlier = earlier_target(history, draft.rows[0]);
    }
    Ok(context)
}

fn subject(history: &History, row: usize) -> Subject {
    let entry = history.log.entries[row].clone();
    let quote = match history.subject_of(row) {
        Some(about) if history.goes_back(row) => format!("back to {}", history.describe(about)),
        Some(about) => format!("of {}", history.describe(about)),
        None => term::one_line(&entry.message),
    };
    Subject { role: history.timeline.spans[row].role, noun: history.noun(row), quote, entry }
}

/// The row that undo would come to after this one. It is only a hint, so a damaged older snapshot is passed over.
fn earlier_target(history: &History, row: usize) -> Option<String> {
    let is_target = |at: &usize| history.rule_on_undo(*at, &Default::default()).is_ok_and(|it| it == Ruling::Target);
    (0..row).rev().find(is_target).map(|at| history.log.entries[at].id.clone())
}

/// The turn that a span is a step of. It is the span itself if it has no turn, or if one of `ours` is in the same turn.
fn row_of(history: &History, span: usize, ours: &[usize]) -> usize {
    let spans = &history.timeline.spans;
    let is_ours = |turn: &usize| ours.iter().any(|part| spans[*part].turn == Some(*turn));
    spans[span].turn.filter(|turn| !is_ours(turn)).unwrap_or(span)
}

/// Says where HEAD has gone since a snapshot, and who moved it.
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
                mover = capitalized(history.describe(row_of(history, span, &[])));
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
        let changes = history.unreverted(&[span])?.net(&[Kind::File]);
        let is_in_the_way = changes.iter().any(|delta| paths.contains(&delta.path))
            || draft.git.has_conflict() && is_in_the_way_in_git(history, span, &items)?;
        if is_in_the_way && !rows.contains(&row) {
            rows.insert(row);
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

/// Whether a span has checked out another commit or changed one of `items`, and that has not been taken back.
fn is_in_the_way_in_git(history: &History, span: usize, items: &BTreeSet<Item>) -> Result<bool> {
    let effects = history.git_effects(&history.unreverted_in_git(&[span]))?;
    Ok(effects.iter().any(|effect| {
        effect.before().commit != effect.after().commit || effect.changed().iter().any(|item| items.contains(item))
    }))
}

fn capitalized(mut words: String) -> String {
    if let Some(first) = words.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    words
}
