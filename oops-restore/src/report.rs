//! How a restore ended, as text or as records, and its exit status.

use std::path::Path;

use oops_common::{
    Exit, Result,
    cli::Args,
    jsonl,
    name::Name,
    record::{Change, Outcome, PathNote, Record, RefMove},
    term::{self, Color, Style},
};
use serde::Serialize;

use crate::{
    TOOL,
    draft::Draft,
    git,
    order::Order,
    page::{GROUP, Item, Page},
    plan::{Plan, Weight},
    preview::{self, Moment},
    standing::{self, Remedy, Standing},
};

/// The `result` record.
#[derive(Serialize)]
#[serde(tag = "type", rename = "result")]
struct Ending<'a> {
    #[serde(flatten)]
    outcome: &'a Outcome,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    standing: &'a [Standing],
}

/// Where a plan itself falls short.
fn shortfalls(plan: &Plan) -> Vec<PathNote> {
    let kept = plan.kept.iter().filter(|(_, kept)| !matches!(kept.weight, Weight::Remark | Weight::Data));
    let marked = plan.actions.iter().filter(|(_, action)| action.conflict);
    let mut notes: Vec<PathNote> = kept.map(|(path, kept)| PathNote::new(path, &kept.why)).collect();
    notes.extend(marked.map(|(path, _)| PathNote::new(path, "it has conflict markers")));
    notes.extend(plan.older.iter().map(|(path, why)| PathNote::new(path, why)));
    notes
}

fn print_records(changes: Vec<Change>, moves: Vec<RefMove>, ending: &Ending) -> Result<()> {
    let records = changes.into_iter().map(Record::Change).chain(moves.into_iter().map(Record::Ref));
    term::print(records.map(|record| jsonl::line(&record)).chain([jsonl::line(ending)]).collect::<String>())
}

fn failures(page: &mut Page, errors: &[PathNote]) {
    let items: Vec<_> = errors.iter().map(|error| Item::new(error.path(), term::one_line(&error.reason))).collect();
    page.group(Color::Red.normal(), "NOT restored", &items);
}

/// Prints a plan and how it ended, and gives the exit status. A plan that the user has just seen is not `new`.
pub fn restore(args: &Args, order: &Order, draft: &Draft, mut outcome: Outcome, is_new: bool) -> Result<Exit> {
    let failed = outcome.errors.clone();
    outcome.errors.extend(shortfalls(&draft.plan));
    outcome.head_drift = draft.context.drift.clone();
    outcome.plan = draft.fingerprint();
    let standing = if order.revert { standing::of(draft) } else { Vec::new() };
    if args.text() {
        let mut page = Page::new(args.paint());
        if is_new {
            preview::preview(&mut page, order, draft, if outcome.applied { Moment::After } else { Moment::Before });
        } else {
            // The data that an answer has added may have met an obstacle.
            let short = draft.plan.kept_as(Weight::Retry).chain(draft.plan.kept_as(Weight::Shortfall));
            let items: Vec<_> = short.map(|(path, why)| Item::new(path, why)).collect();
            page.group(Color::Red.normal(), "NOT taken back", &items);
        }
        failures(&mut page, &failed);
        match &outcome.undo {
            Some(undo) => after_work(&mut page, order, draft, undo, &outcome.errors, &failed),
            None if draft.is_blocked() => {}
            None if draft.changes_anything() => preview::safety_net(&mut page, order, draft),
            None => without_work(&mut page, order, draft),
        }
        term::print(page.text)?;
    } else {
        print_records(draft.changes(), draft.git.moves(), &Ending { outcome: &outcome, standing: &standing })?;
        for error in outcome.errors.iter().take(GROUP) {
            term::say(format!("{}: {}: {}", TOOL.name, error.path(), error.reason));
        }
        draft.passed.iter().for_each(term::say);
        if draft.is_blocked() {
            term::say(
                "Nothing was changed. Add --on-conflict skip or markers, or have one file back with `oops to ID -- PATH`.",
            );
        } else if order.revert {
            standing::sentence(order, draft).inspect(|sentence| term::say(sentence));
        }
    }
    Ok(if draft.is_blocked() {
        Exit::Refused
    } else if args.has("--dry-run") {
        Exit::Done
    } else if !outcome.errors.is_empty() {
        Exit::Partial
    } else if !outcome.applied && standing.iter().any(|one| !matches!(one.kind, Remedy::Live | Remedy::New)) {
        Exit::Refused
    } else {
        Exit::Done
    })
}

fn after_work(page: &mut Page, order: &Order, draft: &Draft, undo: &str, short: &[PathNote], failed: &[PathNote]) {
    let left = standing::sentence(order, draft).filter(|_| order.revert);
    if draft.changes_anything() {
        let done = if !short.is_empty() {
            "Done in part."
        } else if left.is_some() && !draft.git.changes_anything() {
            "Done with the files."
        } else {
            "Done."
        };
        let way_back =
            if failed.is_empty() { format!("`{}`, or ", preview::way_back(order, draft)) } else { String::new() };
        page.paragraph(
            Style::new().bold(),
            &format!("{done} To take this back: {way_back}`oops to {undo}{}`.", order.place),
        );
    } else {
        page.paragraph(Style::new(), "No file had to change, and it now counts as taken back.");
    }
    let mut notes: Vec<String> = preview::install_again(&draft.plan).into_iter().collect();
    if std::env::current_dir().is_err() && order.dir.is_dir() {
        notes.push("Your shell is still in the deleted directory: run `cd \"$PWD\"`.".into());
    }
    if !draft.plan.excepted.is_empty() {
        notes.push(format!("Left out, as you asked: {}.", term::some_of(&draft.plan.excepted, 3)));
    }
    if order.revert && !draft.options.scope.only.is_empty() && draft.restore.reverted.is_empty() {
        notes.push("What it did to other paths still stands.".into());
    }
    notes.extend(standing::aside(draft));
    notes.extend(left);
    notes.iter().for_each(|note| page.more(Color::Yellow, note));
}

/// Says why nothing changes, and where to go from here.
fn without_work(page: &mut Page, order: &Order, draft: &Draft) {
    let is_stuck = draft.leaves_more() || !draft.plan.lost.is_empty() || !shortfalls(&draft.plan).is_empty();
    let why = if let (Some(branch), false) = (&draft.context.other_branch, is_stuck) {
        let branch = git::short_name(branch);
        format!("Nothing to do on this branch. The work was done on {branch}: switch to that, and try again.")
    } else if is_stuck {
        "Nothing has been changed.".into()
    } else if draft.plan.kept.is_empty() && draft.plan.by_the_way.is_empty() && draft.plan.excepted.is_empty() {
        "Nothing to do: the files are that way already.".into()
    } else {
        "No file changes.".into()
    };
    page.paragraph(Style::new().bold(), &why);
    if order.revert {
        standing::sentence(order, draft).inspect(|sentence| page.more(Style::new(), sentence));
    }
    if let Some(earlier) = draft.context.earlier.as_ref().filter(|_| is_stuck || draft.context.other_branch.is_some()) {
        page.more(
            Style::new(),
            &format!("To take back the one before it instead: `oops revert {earlier}{}`.", order.place),
        );
    }
}

/// Prints what `--into` has written, or would write.
pub fn copy(args: &Args, plan: &Plan, mut outcome: Outcome, dir: &Path) -> Result<Exit> {
    let failed = outcome.errors.clone();
    outcome.errors.extend(shortfalls(plan));
    if args.text() {
        let mut page = Page::new(args.paint());
        let moment = if outcome.applied { Moment::After } else { Moment::Before };
        preview::changed_paths(&mut page, plan, moment, &|_| None);
        preview::kept_paths(&mut page, plan, moment);
        failures(&mut page, &failed);
        let verb = if outcome.applied { "is" } else { "would be" };
        let sentence = format!("The snapshot {verb} in {}. The project is as it was.", Name::from(dir));
        page.paragraph(Style::new().bold(), &sentence);
        term::print(page.text)?;
    } else {
        print_records(plan.changes(), Vec::new(), &Ending { outcome: &outcome, standing: &[] })?;
    }
    Ok(if outcome.errors.is_empty() || !outcome.applied { Exit::Done } else { Exit::Partial })
}
