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
    cli::TOOL,
    draft::Draft,
    git, packages,
    page::{GROUP, Item, Page},
    plan::{Plan, Weight},
    preview::{self, Moment},
    request::RestoreRequest,
    share::Share,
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

/// Prints the records of every project's share, with the first project's keys.
fn print_shares(shares: &[Share], ending: &Ending) -> Result<()> {
    let mut changes = Vec::new();
    let mut moves = Vec::new();
    for share in shares {
        for change in share.draft.changes() {
            let path = key_in_first(shares, share, &change.path());
            changes.push(Change { path: path.lossy(), path_hex: path.hex_if_lossy(), ..change });
        }
        for one in share.draft.git.moves() {
            moves.push(RefMove { repository: key_in_first(shares, share, &one.repository), ..one });
        }
    }
    print_records(changes, moves, ending)
}

/// The first project's key for a path of some share.
fn key_in_first(shares: &[Share], Share { request, .. }: &Share, path: &Name) -> Name {
    let first = &shares[0].request.store.root;
    if request.store.root == *first { path.clone() } else { linked::translate(path, &request.store.root, first) }
}

/// Whether the user has just read the plan, above the questions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Previewed {
    Yes,
    No,
}

/// How the shares of a restore ended, taken together.
struct Summary {
    /// Its errors are those in `failed`, and then where the plans themselves fall short.
    outcome: Outcome,
    /// What went wrong during the work.
    failed: Vec<PathNote>,
    standing: Vec<Standing>,
    is_blocked: bool,
}

impl Summary {
    fn of(shares: &[Share], outcomes: &[Outcome]) -> Summary {
        let drafts: Vec<&Draft> = shares.iter().map(|share| share.draft).collect();
        let in_first = |share, note: &PathNote| PathNote::new(&key_in_first(shares, share, &note.path()), &note.reason);
        let mut failed = Vec::new();
        for (share, outcome) in shares.iter().zip(outcomes) {
            failed.extend(outcome.errors.iter().map(|note| in_first(share, note)));
        }
        let mut errors = failed.clone();
        let mut standing = Vec::new();
        for share in shares {
            errors.extend(shortfalls(&share.draft.plan).iter().map(|note| in_first(share, note)));
            if shares[0].request.revert {
                standing.extend(standing::of(share.draft));
            }
        }
        let outcome = Outcome {
            applied: outcomes.iter().any(|outcome| outcome.applied),
            undo: outcomes.iter().find_map(|outcome| outcome.undo.clone()),
            head_drift: drafts[0].context.drift.clone(),
            plan: Draft::fingerprint_of(&drafts),
            errors,
        };
        Summary { outcome, failed, standing, is_blocked: drafts.iter().any(|draft| draft.is_blocked()) }
    }

    fn exit(&self, args: &Args) -> Exit {
        let damage_stands = self.standing.iter().any(|one| !matches!(one.kind, Remedy::Live | Remedy::New));
        if self.is_blocked {
            Exit::Refused
        } else if args.has("--dry-run") {
            Exit::Done
        } else if !self.outcome.errors.is_empty() {
            Exit::Partial
        } else if !self.outcome.applied && damage_stands {
            Exit::Refused
        } else {
            Exit::Done
        }
    }
}

/// Prints a plan and how it ended, and gives the exit status. There is an outcome for each share, or none if nothing
/// was done.
pub fn restore(args: &Args, shares: &[Share], outcomes: &[Outcome], previewed: Previewed) -> Result<Exit> {
    let summary = Summary::of(shares, outcomes);
    if args.text() {
        print_text(args, shares, &summary, previewed)?;
    } else {
        print_json(shares, &summary)?;
    }
    Ok(summary.exit(args))
}

fn print_text(args: &Args, shares: &[Share], summary: &Summary, previewed: Previewed) -> Result<()> {
    let Summary { outcome, failed, .. } = summary;
    let mut page = Page::new(args.paint());
    // In several projects, one key may stand for several files.
    if shares.len() == 1 {
        page.failed = failed.iter().map(PathNote::path).collect();
    }
    if previewed == Previewed::No {
        preview::preview(&mut page, shares, if outcome.applied { Moment::After } else { Moment::Before });
    } else {
        // The preview did not cover the data that an answer has added, and that may have met an obstacle.
        let mut items = Vec::new();
        for share in shares {
            let short = share.draft.plan.kept_as(Weight::Retry).chain(share.draft.plan.kept_as(Weight::Shortfall));
            items.extend(short.map(|(path, why)| Item::new(key_in_first(shares, share, path), why)));
        }
        page.group(Color::Red.normal(), "NOT taken back", &items);
    }
    failures(&mut page, failed);
    match &outcome.undo {
        Some(undo) => after_work(&mut page, shares, undo, summary),
        None if summary.is_blocked => {}
        None if shares.iter().any(|share| share.draft.changes_anything()) => preview::safety_net(&mut page, shares),
        None => {
            let stuck = shares.iter().find(|share| !share.draft.is_idle() && is_stuck(share.draft));
            let Share { request, draft } = stuck.unwrap_or(&shares[0]);
            without_work(&mut page, request, draft);
        }
    }
    term::print(page.text)
}

/// Prints records, and on standard error what a person should not miss.
fn print_json(shares: &[Share], summary: &Summary) -> Result<()> {
    print_shares(shares, &Ending { outcome: &summary.outcome, standing: &summary.standing })?;
    for error in summary.outcome.errors.iter().take(GROUP) {
        term::say(format!("{}: {}: {}", TOOL.name, error.path(), error.reason));
    }
    shares[0].draft.passed.iter().for_each(term::say);
    if summary.is_blocked {
        term::say(
            "Nothing was changed. Add --on-conflict skip or markers, or have one file back with `oops to ID -- PATH`.",
        );
    } else if shares[0].request.revert {
        shares.iter().filter_map(|share| standing::sentence(share.request, share.draft)).for_each(term::say);
    }
    Ok(())
}

/// Says that the work is done, how to take it back, and what is left. `undo` is the ID of the snapshot before it.
fn after_work(page: &mut Page, shares: &[Share], undo: &str, summary: &Summary) {
    let Share { request, draft } = shares[0];
    let any = |test: fn(&Draft) -> bool| shares.iter().any(|Share { draft, .. }| test(draft));
    let mut left = Vec::new();
    if request.revert {
        left.extend(shares.iter().filter_map(|Share { request, draft }| standing::sentence(request, draft)));
    }
    if any(Draft::changes_anything) {
        let done = if !summary.outcome.errors.is_empty() {
            "Done in part."
        } else if !left.is_empty() && !any(|draft| draft.git.changes_anything()) {
            "Done with the files."
        } else {
            "Done."
        };
        let mut ways_back = Vec::new();
        if summary.failed.is_empty() || shares.len() > 1 {
            ways_back.push(format!("`{}`", preview::way_back(request, draft)));
        }
        // Going back is for one project.
        if shares.len() == 1 {
            ways_back.push(format!("`oops to {undo}{}`", request.dir_flag));
        }
        page.paragraph(Style::new().bold(), &format!("{done} To take this back: {}.", ways_back.join(", or ")));
    } else {
        page.paragraph(Style::new(), "No file had to change, and it now counts as taken back.");
    }
    let mut notes: Vec<String> =
        shares.iter().filter_map(|Share { draft, .. }| packages::install_again(&draft.plan)).collect();
    notes.extend(
        shares.iter().flat_map(|Share { request, draft }| programs_to_restart(&request.store.root, &draft.plan)),
    );
    if any(|draft| draft.plan.actions.values().any(|action| action.conflict)) {
        notes.push("Edit each file with conflict markers: both versions follow the `<<<<<<<` lines.".into());
    }
    if std::env::current_dir().is_err() && request.dir.is_dir() {
        notes.push("Your shell is still in the deleted directory: run `cd \"$PWD\"`.".into());
    }
    if any(|draft| !draft.plan.excepted.is_empty()) {
        let excepted = shares.iter().flat_map(|Share { draft, .. }| &draft.plan.excepted);
        notes.push(format!("Left out, as you asked: {}.", term::some_of(excepted, 3)));
    }
    let is_narrowed = draft.restore.reverted.is_empty() || !request.other_projects.is_empty();
    if request.revert && !draft.options.scope.only.is_empty() && is_narrowed {
        let has_hunks = !draft.options.hunks.is_empty();
        let rest = if has_hunks { "The rest of what it did" } else { "What it did to other paths" };
        notes.push(format!("{rest} still stands."));
    }
    notes.extend(shares.iter().filter_map(|Share { draft, .. }| standing::aside(draft)));
    notes.extend(left);
    for note in &notes {
        page.continue_paragraph(Color::Yellow, note);
    }
}

/// Whether a draft leaves something as it is that the user would want back.
fn is_stuck(draft: &Draft) -> bool {
    draft.leaves_more() || !draft.plan.lost.is_empty() || !shortfalls(&draft.plan).is_empty()
}

/// Says why nothing changes, and where to go from here.
fn without_work(page: &mut Page, request: &RestoreRequest, draft: &Draft) {
    let is_stuck = is_stuck(draft);
    let why = if !is_stuck && let Some(branch) = &draft.context.other_branch {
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
    if request.revert
        && let Some(sentence) = standing::sentence(request, draft)
    {
        page.continue_paragraph(Style::new(), &sentence);
    }
    if (is_stuck || draft.context.other_branch.is_some())
        && let Some(earlier) = &draft.context.earlier
    {
        page.continue_paragraph(
            Style::new(),
            &format!("To take back the one before it instead: `oops revert {earlier}{}`.", request.dir_flag),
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
        let sentence = format!("The snapshot {verb} in {}. The project was not touched.", Name::from(dir));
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
    // Only a few are checked, since each check looks at every process.
    for (path, _) in returned.take(GROUP) {
        if let Some(user) = database::stale_user_of(root, path) {
            sentences.push(format!("Restart {user}: it still uses the old {path}, so what it writes is lost."));
        }
    }
    sentences
}
