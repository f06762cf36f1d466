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
use oops_store::{database, linked};
use serde::Serialize;

use crate::{
    TOOL,
    draft::Draft,
    git,
    order::Order,
    page::{GROUP, Item, Page},
    plan::{Plan, Weight},
    preview::{self, Moment, Share},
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

/// The records of every project's share, with paths as the first spells them.
fn print_shares(shares: &[Share], ending: &Ending) -> Result<()> {
    let mut changes = Vec::new();
    let mut moves = Vec::new();
    for share in shares {
        for change in share.1.changes() {
            let path = seen(shares, share, &change.path());
            changes.push(Change { path: path.lossy(), path_hex: path.hex_if_lossy(), ..change });
        }
        moves.extend(
            share
                .1
                .git
                .moves()
                .into_iter()
                .map(|one| RefMove { repository: seen(shares, share, &one.repository), ..one }),
        );
    }
    print_records(changes, moves, ending)
}

fn seen(shares: &[Share], (order, _): &Share, path: &Name) -> Name {
    let first = &shares[0].0.store.root;
    if order.store.root == *first { path.clone() } else { linked::translate(path, &order.store.root, first) }
}

/// Prints a plan and how it ended, and gives the exit status. There is an outcome for each share, or none if nothing was
/// done. A plan that the user has just seen is not `new`.
pub fn restore(args: &Args, shares: &[Share], outcomes: Vec<Outcome>, is_new: bool) -> Result<Exit> {
    let (order, draft) = shares[0];
    let drafts: Vec<&Draft> = shares.iter().map(|(_, draft)| *draft).collect();
    let is_blocked = drafts.iter().any(|draft| draft.is_blocked());
    let placed = |share, note: &PathNote| PathNote::new(&seen(shares, share, &note.path()), &note.reason);
    let mut outcome = Outcome {
        applied: outcomes.iter().any(|outcome| outcome.applied),
        undo: outcomes.iter().find_map(|outcome| outcome.undo.clone()),
        head_drift: draft.context.drift.clone(),
        plan: Draft::fingerprint_of(&drafts),
        ..Outcome::default()
    };
    for (share, done) in shares.iter().zip(&outcomes) {
        outcome.errors.extend(done.errors.iter().map(|note| placed(share, note)));
    }
    let failed = outcome.errors.clone();
    let mut standing = Vec::new();
    for share in shares {
        outcome.errors.extend(shortfalls(&share.1.plan).iter().map(|note| placed(share, note)));
        if order.revert {
            standing.extend(standing::of(share.1));
        }
    }

    if args.text() {
        let mut page = Page::new(args.paint());
        if is_new {
            preview::preview(&mut page, shares, if outcome.applied { Moment::After } else { Moment::Before });
        } else {
            // The data that an answer has added may have met an obstacle.
            let mut items = Vec::new();
            for share in shares {
                let short = share.1.plan.kept_as(Weight::Retry).chain(share.1.plan.kept_as(Weight::Shortfall));
                items.extend(short.map(|(path, why)| Item::new(seen(shares, share, path), why)));
            }
            page.group(Color::Red.normal(), "NOT taken back", &items);
        }
        failures(&mut page, &failed);
        match &outcome.undo {
            Some(undo) => after_work(&mut page, shares, undo, &outcome.errors, &failed),
            None if is_blocked => {}
            None if drafts.iter().any(|draft| draft.changes_anything()) => preview::safety_net(&mut page, shares),
            None => {
                let (order, draft) =
                    shares.iter().find(|(_, draft)| !draft.is_idle() && is_stuck(draft)).unwrap_or(&shares[0]);
                without_work(&mut page, order, draft);
            }
        }
        term::print(page.text)?;
    } else {
        print_shares(shares, &Ending { outcome: &outcome, standing: &standing })?;
        for error in outcome.errors.iter().take(GROUP) {
            term::say(format!("{}: {}: {}", TOOL.name, error.path(), error.reason));
        }
        draft.passed.iter().for_each(term::say);
        if is_blocked {
            term::say(
                "Nothing was changed. Add --on-conflict skip or markers, or have one file back with `oops to ID -- PATH`.",
            );
        } else if order.revert {
            shares.iter().filter_map(|(order, draft)| standing::sentence(order, draft)).for_each(term::say);
        }
    }
    Ok(if is_blocked {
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

fn after_work(page: &mut Page, shares: &[Share], undo: &str, short: &[PathNote], failed: &[PathNote]) {
    let (order, draft) = shares[0];
    let any = |test: fn(&Draft) -> bool| shares.iter().any(|(_, draft)| test(draft));
    let mut left = Vec::new();
    if order.revert {
        left.extend(shares.iter().filter_map(|(order, draft)| standing::sentence(order, draft)));
    }
    if any(Draft::changes_anything) {
        let done = if !short.is_empty() {
            "Done in part."
        } else if !left.is_empty() && !any(|draft| draft.git.changes_anything()) {
            "Done with the files."
        } else {
            "Done."
        };
        let mut ways_back = Vec::new();
        if failed.is_empty() || shares.len() > 1 {
            ways_back.push(format!("`{}`", preview::way_back(order, draft)));
        }
        // Going back is for one project.
        if shares.len() == 1 {
            ways_back.push(format!("`oops to {undo}{}`", order.place));
        }
        page.paragraph(Style::new().bold(), &format!("{done} To take this back: {}.", ways_back.join(", or ")));
    } else {
        page.paragraph(Style::new(), "No file had to change, and it now counts as taken back.");
    }
    let mut notes: Vec<String> = shares.iter().filter_map(|(_, draft)| preview::install_again(&draft.plan)).collect();
    notes.extend(shares.iter().flat_map(|(order, draft)| programs_to_restart(&order.store.root, &draft.plan)));
    if std::env::current_dir().is_err() && order.dir.is_dir() {
        notes.push("Your shell is still in the deleted directory: run `cd \"$PWD\"`.".into());
    }
    if any(|draft| !draft.plan.excepted.is_empty()) {
        let excepted = shares.iter().flat_map(|(_, draft)| &draft.plan.excepted);
        notes.push(format!("Left out, as you asked: {}.", term::some_of(excepted, 3)));
    }
    let is_narrowed = draft.restore.reverted.is_empty() || !order.ceded.is_empty();
    if order.revert && !draft.options.scope.only.is_empty() && is_narrowed {
        let has_hunks = !draft.options.hunks.is_empty();
        let rest = if has_hunks { "The rest of what it did" } else { "What it did to other paths" };
        notes.push(format!("{rest} still stands."));
    }
    notes.extend(shares.iter().filter_map(|(_, draft)| standing::aside(draft)));
    notes.extend(left);
    notes.iter().for_each(|note| page.more(Color::Yellow, note));
}

fn is_stuck(draft: &Draft) -> bool {
    draft.leaves_more() || !draft.plan.lost.is_empty() || !shortfalls(&draft.plan).is_empty()
}

/// Says why nothing changes, and where to go from here.
fn without_work(page: &mut Page, order: &Order, draft: &Draft) {
    let is_stuck = is_stuck(draft);
    let why = if let (Some(branch), false) = (&draft.context.other_branch, is_stuck) {
        let branch = git::short_name(branch);
        format!("Nothing to do on this branch. The work was done on {branch}: switch to that, and try again.")
    } else if is_stuck {
        "Nothing has been changed.".into()
    } else if draft.plan.kept.is_empty() && draft.plan.incidental_data.is_empty() && draft.plan.excepted.is_empty() {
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

/// A sentence for each program that goes on with a deleted database, and not with the one that has come back.
fn programs_to_restart(root: &Path, plan: &Plan) -> Vec<String> {
    let returned =
        plan.actions.iter().filter(|(path, action)| action.have.is_absent() && database::is_named_as_one(path));
    let mut sentences = Vec::new();
    // Each takes a look at every process.
    for (path, _) in returned.take(GROUP) {
        if let Some(user) = database::stale_user_of(root, path) {
            sentences.push(format!("Restart {user}: it still uses the old {path}, so what it writes is lost."));
        }
    }
    sentences
}
