//! `oops-restore`: plans, previews and applies. This is the only code that writes snapshots back.
//!
//! An `order` and a `scene` go in. `choose` finds the rows, and `draft` plans them with `plan` for files and `git`
//! for repositories. `preview` and `ask` get the user's consent, `restore` does the work, and `report` says how it went.
//! `group` does all that for a turn that is in several projects.

mod apply;
mod ask;
mod chat;
mod choose;
mod context;
mod diff;
mod draft;
mod git;
mod group;
mod hunks;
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
use oops_store::patch;
use order::Order;
use preview::Share;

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
        flag(&["--chat"], "", "rewind the Claude Code conversation too"),
        flag(&["--except"], "PATH", "leave PATH as it is"),
        flag(&["--hunk"], "ID", "of its file, take back only this hunk; see oops-show(1)"),
        flag(&["--on-conflict"], "WHAT", "abort (the default), markers or skip"),
        flag(&["--diff"], "", "print what would be taken back as a patch"),
        flag(&["--binary"], "", "with --diff, spell binary files out"),
        flag(&["-R", "--reverse"], "", "with --diff, go from the files to what they would become"),
        flag(&["--into"], "DIR", "write the snapshot to an empty directory"),
        flag(&["--plan"], "FINGERPRINT", "stop unless the plan is that of an earlier dry run"),
        flag(&["--defaults"], "", "about git and local data, do as Enter would"),
        flag(&["--prefer-session"], "ID", "with --undo, take that session's last turn first"),
        flag(&["--patch"], "", "with --diff, show a pending sandbox as a patch too"),
        flag(&["--overwrite"], "", "with --undo, discard a pending clone unsaved"),
    ],
    notes: "With no ID, it reads records from oops-list on standard input. It previews and
asks, and saves all that it replaces, so a restore can be taken back too.
To see what a row itself did, use `oops log -p`. See oops-restore(1).",
};

/// Runs the command.
pub fn main() -> ExitCode {
    TOOL.main(run)
}

fn run(args: &Args) -> Result<Exit> {
    // Staging recurses as deep as the directories do.
    let _ = rayon::ThreadPoolBuilder::new().stack_size(64 << 20).build_global();
    chat::check_usage(args)?;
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
    if let Some(dir) = args.values("--into").last() {
        let dir = home::resolve(&order.dir.join(dir));
        let (plan, outcome) = restore::write_into(&order, &dir, args.has("--dry-run"))?;
        return report::copy(args, &plan, outcome, &dir);
    }
    let orders = group::gather(order)?;
    let agreed = args.string("--plan");
    let only_looks = args.has("--dry-run") || args.has("--diff");
    if args.has("--force") && !only_looks {
        return carry_out(args, &orders, None, agreed.as_deref(), true);
    }
    // Otherwise the preview would show what a killed restore has left, and the plan would then differ from it.
    for order in orders.iter().filter(|order| !only_looks && Scaffold::is_up(&order.store)) {
        restore::lock(&order.store)?;
    }

    let propose = |draft: Draft, drafter: &Drafter| {
        // Where data is all that there is, that is what the user wants to see.
        if args.has("--diff") && drafter.order.revert && Answers::suggested_for(&[&draft]).data {
            return Ok(Proposal::only(drafter.widen(&draft, Answers { git: false, data: true })?));
        }
        if only_looks { Ok(Proposal::only(draft)) } else { Proposal::of(draft, drafter) }
    };
    let proposals = if let [order] = &orders[..]
        && !order.is_shared()
    {
        let chosen = group::with_drafter(order, false, |drafter| {
            let choice = choose::choose(order, drafter.scene, drafter.history)?;
            restore::hold_to(choice.fingerprint(), agreed.as_deref())?;
            match choice {
                Choice::Draft(draft) => propose(*draft, drafter).map(Ok),
                Choice::Nothing(why) => Ok(Err(why)),
            }
        })?;
        match chosen {
            Ok(proposal) => vec![proposal],
            Err(why) => return Ok(nothing_to_do(&why)),
        }
    } else {
        let proposals = group::plan(&orders, false, propose)?;
        let drafts: Vec<&Draft> = proposals.iter().map(|proposal| &proposal.draft).collect();
        restore::hold_to(Draft::fingerprint_of(&drafts), agreed.as_deref())?;
        proposals
    };
    let shares: Vec<Share> = orders.iter().zip(proposals.iter().map(|proposal| &proposal.draft)).collect();
    if args.has("--diff") {
        show_diff(args, &shares)
    } else if args.has("--dry-run") {
        finish(args, &shares, Vec::new(), true).inspect(|_| point_to_the_log(&orders[0]))
    } else {
        ask_and_restore(args, &orders, &proposals)
    }
}

/// Plans under the write locks, does the work, and says how it went. See [`restore::carry_out`] and [`report::restore`].
fn carry_out(
    args: &Args,
    orders: &[Order],
    shown: Option<&[&Draft]>,
    agreed: Option<&str>,
    is_new: bool,
) -> Result<Exit> {
    let done = if orders[0].is_shared() {
        group::carry_out(orders, shown, agreed)?
    } else {
        match restore::carry_out(&orders[0], shown.map(|shown| shown[0]), agreed)? {
            (Choice::Draft(draft), outcome) => vec![(*draft, outcome)],
            (Choice::Nothing(why), _) => return Ok(nothing_to_do(&why)),
        }
    };
    let (drafts, outcomes): (Vec<Draft>, Vec<Outcome>) = done.into_iter().unzip();
    finish(args, &orders.iter().zip(&drafts).collect::<Vec<_>>(), outcomes, is_new)
}

/// Reports a restore that the user has not declined, and has the conversation follow it.
fn finish(args: &Args, shares: &[Share], outcomes: Vec<Outcome>, is_new: bool) -> Result<Exit> {
    let exit = report::restore(args, shares, outcomes, is_new)?;
    if exit != Exit::Refused {
        chat::rewind(args, shares[0].0, shares[0].1);
    }
    Ok(exit)
}

/// Someone who looks at what going back to a row would do often wants to know what that row did.
fn point_to_the_log(order: &Order) {
    if let (order::Rows::Named(ids), false, true) = (&order.rows, order.revert, io::stdout().is_terminal()) {
        let id = term::quote(ids[0].as_bytes());
        term::say(format!(
            "This is all that going back would change. For what that row itself did: `oops log -p {id}`."
        ));
    }
}

fn nothing_to_do(why: &str) -> Exit {
    term::say(why);
    Exit::Done
}

fn show_diff(args: &Args, shares: &[Share]) -> Result<Exit> {
    let for_reading = io::stdout().is_terminal();
    let options = patch::Options { paint: args.paint(), binary: args.has("--binary") };
    let (text, remarks) = diff::render(shares, diff::Form { options, for_reading, reversed: args.has("--reverse") })?;
    term::page(&if for_reading && !options.paint.0 { patch::for_terminal(&text) } else { text })?;
    remarks.iter().chain(&shares[0].1.passed).for_each(term::say);
    point_to_the_log(shares[0].0);
    Ok(if shares.iter().any(|(_, draft)| draft.is_blocked()) { Exit::Refused } else { Exit::Done })
}

fn ask_and_restore(args: &Args, orders: &[Order], proposals: &[Proposal]) -> Result<Exit> {
    let mut drafts: Vec<&Draft> = proposals.iter().map(|proposal| &proposal.draft).collect();
    let show = |drafts: &[&Draft], is_new| {
        finish(args, &orders.iter().zip(drafts.iter().copied()).collect::<Vec<_>>(), Vec::new(), is_new)
    };
    let is_blocked = drafts.iter().any(|draft| draft.is_blocked());
    let asks = !is_blocked && proposals.iter().any(Proposal::has_questions);
    // A revert that an earlier run has all but finished changes no file, and needs no consent to be noted.
    if !asks && (is_blocked || Draft::fingerprint_of(&drafts).is_none()) {
        return show(&drafts, true);
    }
    if asks {
        match ask::ask(args, orders, proposals) {
            Ok(Some(agreed)) => drafts = agreed,
            answer => {
                if answer.is_err() || !args.text() {
                    let shares: Vec<Share> = orders.iter().zip(drafts.iter().copied()).collect();
                    report::restore(args, &shares, Vec::new(), true)?;
                }
                let why = if answer.is_ok() || !drafts.iter().any(|draft| draft.changes_anything()) {
                    ""
                } else {
                    ": there is no terminal to ask on; add -f to go ahead"
                };
                return Err(Error::refused(format!("nothing was changed{why}")));
            }
        }
    }
    let is_on_terminal = io::stdout().is_terminal();
    let Some(agreed) = Draft::fingerprint_of(&drafts) else { return show(&drafts, !is_on_terminal) };
    carry_out(args, orders, Some(&drafts), Some(&agreed), !asks || !is_on_terminal)
}
