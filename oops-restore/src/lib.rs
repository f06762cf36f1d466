//! `oops-restore`: plans, previews and applies. This is the only code that writes snapshots back.

mod apply;
mod diff;
mod draft;
mod git;
mod order;
mod plan;
mod preview;
mod restore;

use std::{
    io::{self, BufRead, BufReader, IsTerminal, Write},
    process::ExitCode,
};

use apply::Scaffold;
use draft::Draft;
use oops_common::{
    Error, Exit, Result,
    cli::{Args, Tool, flag},
    home, jsonl,
    name::Name,
    record::{Change, Outcome, PathNote, Record, RefMove},
    term::{self, Color, Paint, Style},
};
use oops_store::{Store, patch, state::Reader, sys};
use order::Order;
use plan::{Plan, Weight};
use preview::Page;

/// The command's interface.
pub const TOOL: Tool = Tool {
    name: "oops-restore",
    about: "go back to a snapshot, or take one turn or command back",
    usage: &["[ID] [OPTION]... [-- PATH...]"],
    flags: &[
        flag(&["--revert"], "", "take back only its changes, and keep the rest"),
        flag(&["-n", "--dry-run"], "", "preview, and change nothing"),
        flag(&["--diff"], "", "print what would be taken back as a patch"),
        flag(&["--binary"], "", "with --diff, spell binary files out"),
        flag(&["-f", "--force", "--yes"], "", "do not ask"),
        flag(&["--plan"], "FINGERPRINT", "stop unless the plan is that of an earlier dry run"),
        flag(&["--ignored"], "", "roll modified local data back too"),
        flag(&["--git"], "", "put branches, stash, HEAD and index back too"),
        flag(&["--into"], "DIR", "write the snapshot to an empty directory"),
        flag(&["--on-conflict"], "WHAT", "abort (the default), markers or skip"),
    ],
    notes: "With no ID, it reads records from oops-list on standard input. It previews and
asks, and saves all that it replaces, so a restore can be taken back too.
See oops-restore(1).",
};

/// Runs the command.
pub fn main() -> ExitCode {
    TOOL.main(run)
}

fn run(args: &Args) -> Result<Exit> {
    // Staging recurses as deep as the directories do.
    let _ = rayon::ThreadPoolBuilder::new().stack_size(64 << 20).build_global();
    let Some(order) = Order::read(args)? else {
        term::say("No snapshot was given, so there is nothing to restore.");
        return Ok(Exit::Done);
    };
    let (dry_run, agreed) = (args.has("--dry-run"), args.string("--plan"));
    if let Some(dir) = args.values("--into").last() {
        return into(args, &order, &home::resolve(&order.dir.join(dir)));
    }
    if args.has("--force") && !dry_run && !args.has("--diff") {
        let (draft, outcome) = restore::carry_out(&order, agreed.as_deref())?;
        return report(args, &order, &draft, outcome, true);
    }

    // Otherwise the preview would show what a killed restore has left, and the plan would then differ from it.
    if !dry_run && !args.has("--diff") && Scaffold::is_up(&order.store) {
        let _writing = order.store.lock_writing(Store::PATIENCE)?;
        Scaffold::clear_after_crash(&order.store);
    }
    let (reading, objects) = (order.store.lock_reading(), order.store.objects());
    let draft = draft::make(&order, &Reader::new(&objects), false)?;
    restore::hold_to(&draft, agreed.as_deref())?;
    if args.has("--diff") {
        let for_reading = io::stdout().is_terminal();
        let options = patch::Options { paint: args.paint(), binary: args.has("--binary") };
        let (text, remarks) = diff::render(&draft.plan, &objects, options, for_reading)?;
        drop(reading);
        term::page(&if for_reading && !options.paint.0 { patch::for_terminal(&text) } else { text })?;
        remarks.iter().for_each(term::say);
        return Ok(if restore::is_blocked(&order, &draft) { Exit::Refused } else { Exit::Done });
    }
    drop(reading);
    if dry_run || restore::is_blocked(&order, &draft) || draft.fingerprint().is_none() {
        return report(args, &order, &draft, Outcome::default(), true);
    }
    // A revert whose work has been done by hand changes no file, and needs no consent to be noted.
    let asked = draft.changes_anything();
    match asked.then(|| ask(args, &order, &draft)) {
        None | Some(Ok(true)) => {}
        Some(answer) => {
            if answer.is_err() || !args.text() {
                report(args, &order, &draft, Outcome::default(), true)?;
            }
            let why = if answer.is_ok() { "" } else { ": there is no terminal to ask on; add -f to go ahead" };
            return Err(Error::refused(format!("nothing was changed{why}")));
        }
    }
    let (draft, outcome) = restore::carry_out(&order, draft.fingerprint().as_deref())?;
    report(args, &order, &draft, outcome, !asked || !io::stdout().is_terminal())
}

fn safety_net(page: &mut Page, draft: &Draft) {
    page.paragraph(
        Style::new(),
        &format!("All that this replaces is saved first, and `{}` takes it back.", preview::way_back(draft)),
    );
}

/// Previews and asks on the controlling terminal, since standard input may be a pipe.
fn ask(args: &Args, order: &Order, draft: &Draft) -> io::Result<bool> {
    let (input, mut output) = sys::terminal()?;
    let mut page = Page::new(if io::stdout().is_terminal() { args.paint() } else { Paint(false) });
    page.preview(order, draft);
    safety_net(&mut page, draft);
    write!(output, "{}Go ahead? [y/N] ", page.text)?;
    let mut answer = String::new();
    BufReader::new(input).read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

/// Adds what a plan itself could not restore to the errors of carrying it out.
fn with_shortfalls(plan: &Plan, mut outcome: Outcome) -> Outcome {
    let kept = plan
        .kept
        .iter()
        .filter(|(_, (weight, _))| *weight != Weight::Remark)
        .map(|(path, (_, why))| PathNote::new(path, why));
    let marked = plan
        .actions
        .iter()
        .filter(|(_, action)| action.conflict)
        .map(|(path, _)| PathNote::new(path, "it has conflict markers"));
    outcome.errors.extend(kept.chain(marked));
    outcome
}

fn print_records(changes: Vec<Change>, moves: Vec<RefMove>, outcome: &Outcome) -> Result<()> {
    let records = changes.into_iter().map(Record::Change).chain(moves.into_iter().map(Record::Ref));
    term::print(records.chain([Record::Result(outcome.clone())]).map(|record| jsonl::line(&record)).collect::<String>())
}

fn failures(page: &mut Page, errors: &[PathNote]) {
    let lines: Vec<_> = errors.iter().map(|error| (error.path().to_string(), term::one_line(&error.reason))).collect();
    page.group(Color::Red.normal(), "NOT restored", &lines);
}

/// Prints a plan and how it ended, and gives the exit status.
fn report(args: &Args, order: &Order, draft: &Draft, outcome: Outcome, with_preview: bool) -> Result<Exit> {
    let (blocked, failed) = (restore::is_blocked(order, draft), outcome.errors.clone());
    let outcome =
        Outcome { head_drift: draft.drift.clone(), plan: draft.fingerprint(), ..with_shortfalls(&draft.plan, outcome) };
    if args.text() {
        let mut page = Page::new(args.paint());
        if with_preview {
            page.preview(order, draft);
        }
        failures(&mut page, &failed);
        match &outcome.undo {
            Some(undo) if draft.changes_anything() => {
                let done = if outcome.errors.is_empty() { "Done." } else { "Done in part." };
                let way_back =
                    if failed.is_empty() { format!("`{}`, or ", preview::way_back(draft)) } else { String::new() };
                page.paragraph(Style::new().bold(), &format!("{done} To take this back: {way_back}`oops to {undo}`."));
                if std::env::current_dir().is_err() && order.dir.is_dir() {
                    page.paragraph(Style::new(), "Your shell is still in the deleted directory: run `cd \"$PWD\"`.");
                }
            }
            None if !blocked && draft.changes_anything() => safety_net(&mut page, draft),
            _ => {}
        }
        term::print(page.text)?;
    } else {
        print_records(draft.changes(), draft.git.moves(), &outcome)?;
        outcome
            .errors
            .iter()
            .take(20)
            .for_each(|error| term::say(format!("{}: {}: {}", TOOL.name, error.path(), error.reason)));
        if blocked {
            term::say(
                "Nothing was changed. Add --on-conflict skip or markers, or have one file back with `oops to ID -- PATH`.",
            );
        }
    }
    Ok(match () {
        _ if blocked => Exit::Refused,
        _ if outcome.errors.is_empty() || args.has("--dry-run") => Exit::Done,
        _ => Exit::Partial,
    })
}

fn into(args: &Args, order: &Order, dir: &std::path::Path) -> Result<Exit> {
    let (plan, outcome) = restore::write_into(order, dir, args.has("--dry-run"))?;
    let (failed, outcome) = (outcome.errors.clone(), with_shortfalls(&plan, outcome));
    if args.text() {
        let mut page = Page::new(args.paint());
        page.changes(&plan.changes(), &[]);
        failures(&mut page, &failed);
        let verb = if outcome.applied { "is" } else { "would be" };
        page.paragraph(
            Style::new().bold(),
            &format!("The snapshot {verb} in {}. The project is as it was.", Name::from(dir)),
        );
        term::print(page.text)?;
    } else {
        print_records(plan.changes(), Vec::new(), &outcome)?;
    }
    Ok(if outcome.errors.is_empty() || !outcome.applied { Exit::Done } else { Exit::Partial })
}
