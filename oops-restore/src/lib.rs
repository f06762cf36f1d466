//! `oops-restore`: plans, previews and applies. This is the only code that writes snapshots back.
//!
//! An `order` and a `scene` go in. `choose` finds the rows, and `draft` plans them with `plan` for files and `git`
//! for repositories. `preview` and `ask` get the user's consent, `restore` does the work, and `report` says how it went.

mod apply;
mod ask;
mod choose;
mod context;
mod diff;
mod draft;
mod git;
mod order;
mod page;
mod plan;
mod preview;
mod report;
mod restore;
mod sandbox;
mod scene;
mod standing;

use std::{
    io::{self, IsTerminal},
    process::ExitCode,
};

use apply::Scaffold;
use ask::Proposal;
use choose::Choice;
use draft::{Answers, Draft, Drafter};
use oops_common::{
    Error, Exit, Result,
    cli::{Args, Tool, flag},
    home,
    record::Outcome,
    term,
};
use oops_store::{Store, patch, state::Reader};
use order::Order;
use scene::Scene;

/// The command's interface.
pub const TOOL: Tool = Tool {
    name: "oops-restore",
    about: "go back to a snapshot, or take one turn or command back",
    usage: &[
        "[ID] [OPTION]... [--] [PATH]...",
        "--revert [ID]... [OPTION]... [--] [PATH]...",
        "--undo | --redo [OPTION]... [--] [PATH]...",
    ],
    flags: &[
        flag(&["--revert"], "", "take back only its changes, and keep the rest"),
        flag(&["--undo"], "", "revert the last thing done"),
        flag(&["--redo"], "", "revert the last undo"),
        flag(&["-n", "--dry-run"], "", "preview, and change nothing"),
        flag(&["-f", "--force", "--yes"], "", "do not ask; alone, this takes back only files"),
        flag(&["--git"], "", "put branches, stash, HEAD and index back too"),
        flag(&["--ignored"], "", "roll modified local data back too"),
        flag(&["--all"], "", "both --git and --ignored"),
        flag(&["--except"], "PATH", "leave PATH as it is"),
        flag(&["--on-conflict"], "WHAT", "abort (the default), markers or skip"),
        flag(&["--diff"], "", "print what would be taken back as a patch"),
        flag(&["--binary"], "", "with --diff, spell binary files out"),
        flag(&["--into"], "DIR", "write the snapshot to an empty directory"),
        flag(&["--plan"], "FINGERPRINT", "stop unless the plan is that of an earlier dry run"),
        flag(&["--defaults"], "", "about git and local data, do as Enter would"),
        flag(&["--prefer-session"], "ID", "with --undo, take that session's last turn first"),
        flag(&["--patch"], "", "with --diff, show a pending sandbox as a patch too"),
        flag(&["--overwrite"], "", "with --undo, discard a pending clone unsaved"),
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
    let order = Order::read(args)?;
    let is_bare_undo =
        order.as_ref().map_or(args.has("--undo"), |order| matches!(order.rows, order::Rows::Undo { .. }));
    if is_bare_undo && let Some(exit) = sandbox::take_over(args, order.as_ref().ok())? {
        return Ok(exit);
    }
    let order = match order {
        Ok(order) => order,
        Err(why) => return Ok(nothing_to_do(&why)),
    };
    if is_bare_undo {
        oops_store::root::warn_if_unwired(&order.store);
    }
    let agreed = args.string("--plan");
    let only_looks = args.has("--dry-run") || args.has("--diff");
    if let Some(dir) = args.values("--into").last() {
        let dir = home::resolve(&order.dir.join(dir));
        let (plan, outcome) = restore::write_into(&order, &dir, args.has("--dry-run"))?;
        return report::copy(args, &plan, outcome, &dir);
    }
    if args.has("--force") && !only_looks {
        return match restore::carry_out(&order, None, agreed.as_deref())? {
            (Choice::Draft(draft), outcome) => report::restore(args, &order, &draft, outcome, true),
            (Choice::Nothing(why), _) => Ok(nothing_to_do(&why)),
        };
    }

    // Otherwise the preview would show what a killed restore has left, and the plan would then differ from it.
    if !only_looks && Scaffold::is_up(&order.store) {
        let _writing = order.store.lock_writing(Store::PATIENCE)?;
        Scaffold::clear_after_crash(&order.store);
    }
    let reading = order.store.lock_reading();
    let objects = order.store.objects();
    let reader = Reader::new(&objects);
    let scene = Scene::open(&order, false)?;
    let history = scene.history(&reader);
    let drafter = Drafter { order: &order, scene: &scene, history: &history };
    let choice = choose::choose(&order, &scene, &history)?;
    restore::hold_to(&choice, agreed.as_deref())?;
    let draft = match choice {
        Choice::Draft(draft) => *draft,
        Choice::Nothing(why) => return Ok(nothing_to_do(&why)),
    };
    if args.has("--diff") {
        // Where data is all that there is, that is what the user wants to see.
        let data = order.revert && Answers::suggested_for(&draft).data;
        let draft = if data { drafter.widen(&draft, Answers { git: false, data })? } else { draft };
        return show_diff(args, &order, &draft, reading);
    }
    if args.has("--dry-run") {
        return report::restore(args, &order, &draft, Outcome::default(), true);
    }
    let proposal = Proposal::of(draft, &drafter)?;
    drop(reading);
    ask_and_restore(args, &order, &proposal)
}

fn nothing_to_do(why: &str) -> Exit {
    term::say(why);
    Exit::Done
}

fn show_diff(args: &Args, order: &Order, draft: &Draft, reading: Option<oops_store::Lock>) -> Result<Exit> {
    let for_reading = io::stdout().is_terminal();
    let options = patch::Options { paint: args.paint(), binary: args.has("--binary") };
    let (text, remarks) = diff::render(draft, &order.store.objects(), options, for_reading)?;
    drop(reading);
    term::page(&if for_reading && !options.paint.0 { patch::for_terminal(&text) } else { text })?;
    remarks.iter().chain(&draft.passed).for_each(term::say);
    Ok(if draft.is_blocked() { Exit::Refused } else { Exit::Done })
}

fn ask_and_restore(args: &Args, order: &Order, proposal: &Proposal) -> Result<Exit> {
    let mut draft = &proposal.draft;
    let asks = proposal.has_questions();
    // A revert that an earlier run has all but finished changes no file, and needs no consent to be noted.
    if !asks && (draft.is_blocked() || draft.fingerprint().is_none()) {
        return report::restore(args, order, draft, Outcome::default(), true);
    }
    if asks {
        match proposal.ask(args, order) {
            Ok(Some(agreed)) => draft = agreed,
            answer => {
                if answer.is_err() || !args.text() {
                    report::restore(args, order, draft, Outcome::default(), true)?;
                }
                let why = if answer.is_ok() || !draft.changes_anything() {
                    ""
                } else {
                    ": there is no terminal to ask on; add -f to go ahead"
                };
                return Err(Error::refused(format!("nothing was changed{why}")));
            }
        }
    }
    if draft.fingerprint().is_none() {
        return report::restore(args, order, draft, Outcome::default(), !io::stdout().is_terminal());
    }
    match restore::carry_out(order, Some(draft), draft.fingerprint().as_deref())? {
        (Choice::Draft(done), outcome) => {
            report::restore(args, order, &done, outcome, !asks || !io::stdout().is_terminal())
        }
        (Choice::Nothing(why), _) => Ok(nothing_to_do(&why)),
    }
}
