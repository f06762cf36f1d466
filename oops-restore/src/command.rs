//! The command from its arguments to its exit status: whether it shows, asks or restores.

use std::io::{self, IsTerminal};

use oops_common::{Error, Exit, Result, cli::Args, home, record::Outcome, term};
use oops_store::{patch, root};

use crate::{
    apply::Scaffold,
    arguments::{self, Parsed},
    ask::{self, Proposal},
    chat,
    choose::{self, Choice},
    diff,
    draft::{Answers, Draft},
    drafter::{Drafter, with_drafter},
    gather::gather,
    group, into,
    report::{self, Previewed},
    request::{RestoreRequest, Rows},
    restore, sandbox,
    scene::WriteLock,
    share::Share,
};

pub fn run(args: &Args) -> Result<Exit> {
    // Staging recurses as deep as the directories do.
    let _ = rayon::ThreadPoolBuilder::new().stack_size(64 << 20).build_global();
    chat::check_usage(args)?;
    let request = match arguments::parse(args)? {
        Parsed::Request(request) => *request,
        Parsed::Nothing(why) => {
            // A directory with no timeline can still have a pending sandbox.
            if args.has("--undo")
                && let Some(exit) = sandbox::take_over(args, None)?
            {
                return Ok(exit);
            }
            return Ok(nothing_to_do(&why));
        }
    };
    if matches!(request.rows, Rows::Undo { .. }) {
        if let Some(exit) = sandbox::take_over(args, Some(&request))? {
            return Ok(exit);
        }
        root::warn_if_unwired(&request.store);
    }
    if let Some(dir) = args.values("--into").last() {
        let dir = home::resolve(&request.dir.join(dir));
        let (plan, outcome) = into::write(args, &request, &dir)?;
        return report::copy(args, &plan, outcome, &dir);
    }
    let requests = gather(request)?;
    let agreed = args.string("--plan");
    if args.has("--force") && !only_looks(args) {
        return carry_out(args, &requests, None, agreed.as_deref(), Previewed::No);
    }
    plan_and_show(args, &requests, agreed.as_deref())
}

fn only_looks(args: &Args) -> bool {
    args.has("--dry-run") || args.has("--diff")
}

/// Plans with no write lock held. Then it prints a diff, prints a preview, or asks whether to go ahead.
fn plan_and_show(args: &Args, requests: &[RestoreRequest], agreed: Option<&str>) -> Result<Exit> {
    // Taking the lock tidies up after a killed restore. Otherwise the preview would show what that has left, and the
    // plan under the lock would differ from it.
    for request in requests {
        if !only_looks(args) && Scaffold::is_up(&request.store) {
            restore::lock(&request.store)?;
        }
    }
    let mut proposals = Vec::new();
    if let [request] = requests
        && !request.is_shared()
    {
        let why_nothing = with_drafter(request, WriteLock::NotHeld, |drafter| {
            let choice = choose::choose(drafter)?;
            restore::check_fingerprint(choice.fingerprint(), agreed)?;
            match choice {
                Choice::Draft(draft) => proposals.push(propose(args, *draft, drafter)?),
                Choice::Nothing(why) => return Ok(Some(why)),
            }
            Ok(None)
        })?;
        if let Some(why) = why_nothing {
            return Ok(nothing_to_do(&why));
        }
    } else {
        proposals = group::plan(requests, WriteLock::NotHeld, |draft, drafter| propose(args, draft, drafter))?;
        restore::check_fingerprint(Draft::fingerprint_of(&drafts_of(&proposals)), agreed)?;
    }
    let shares = Share::pair(requests, drafts_of(&proposals));
    if args.has("--diff") {
        show_diff(args, &shares)
    } else if args.has("--dry-run") {
        let exit = finish(args, &shares, &[], Previewed::No)?;
        point_to_the_log(&requests[0]);
        Ok(exit)
    } else {
        ask_and_restore(args, requests, &proposals)
    }
}

fn propose(args: &Args, draft: Draft, drafter: &Drafter) -> Result<Proposal> {
    // If a row has changed only local data, that is what the user wants to see in its diff.
    if args.has("--diff") && drafter.request.revert && Answers::suggested_for(&[&draft]).data {
        return Ok(Proposal::only(drafter.widen(&draft, Answers { git: false, data: true })?));
    }
    if only_looks(args) { Ok(Proposal::only(draft)) } else { Proposal::of(draft, drafter) }
}

fn drafts_of(proposals: &[Proposal]) -> Vec<&Draft> {
    proposals.iter().map(|proposal| &proposal.draft).collect()
}

fn ask_and_restore(args: &Args, requests: &[RestoreRequest], proposals: &[Proposal]) -> Result<Exit> {
    let drafts = drafts_of(proposals);
    let shares = Share::pair(requests, drafts.clone());
    if drafts.iter().any(|draft| draft.is_blocked()) {
        return finish(args, &shares, &[], Previewed::No);
    }
    if !proposals.iter().any(Proposal::has_questions) {
        // A revert that an earlier run has all but finished changes no file, and needs no consent to be recorded.
        return carry_out_as_shown(args, requests, &drafts, Previewed::No);
    }
    match ask::ask(args, requests, proposals) {
        Ok(Some(agreed)) => {
            let previewed = if io::stdout().is_terminal() { Previewed::Yes } else { Previewed::No };
            carry_out_as_shown(args, requests, &agreed, previewed)
        }
        Ok(None) => {
            if !args.text() {
                report::restore(args, &shares, &[], Previewed::No)?;
            }
            Err(Error::refused("nothing was changed"))
        }
        Err(_) => {
            report::restore(args, &shares, &[], Previewed::No)?;
            let force_would_help = drafts.iter().any(|draft| draft.changes_anything());
            let hint = if force_would_help { ": there is no terminal to ask on; add -f to go ahead" } else { "" };
            Err(Error::refused(format!("nothing was changed{hint}")))
        }
    }
}

/// Carries out drafts that were planned with no write lock, unless they come out differently under it.
fn carry_out_as_shown(
    args: &Args,
    requests: &[RestoreRequest],
    drafts: &[&Draft],
    previewed: Previewed,
) -> Result<Exit> {
    match Draft::fingerprint_of(drafts) {
        Some(agreed) => carry_out(args, requests, Some(drafts), Some(&agreed), previewed),
        None => finish(args, &Share::pair(requests, drafts.iter().copied()), &[], previewed),
    }
}

/// Plans under the write locks, does the work, and says how it went. See [`restore::carry_out`] and
/// [`report::restore`].
fn carry_out(
    args: &Args,
    requests: &[RestoreRequest],
    shown: Option<&[&Draft]>,
    agreed: Option<&str>,
    previewed: Previewed,
) -> Result<Exit> {
    let done = if requests[0].is_shared() {
        group::carry_out(requests, shown, agreed)?
    } else {
        match restore::carry_out(&requests[0], shown.map(|shown| shown[0]), agreed)? {
            (Choice::Draft(draft), outcome) => vec![(*draft, outcome)],
            (Choice::Nothing(why), _) => return Ok(nothing_to_do(&why)),
        }
    };
    let (drafts, outcomes): (Vec<Draft>, Vec<Outcome>) = done.into_iter().unzip();
    finish(args, &Share::pair(requests, &drafts), &outcomes, previewed)
}

/// Reports a restore that the user has not declined, and has the conversation follow it.
fn finish(args: &Args, shares: &[Share], outcomes: &[Outcome], previewed: Previewed) -> Result<Exit> {
    let exit = report::restore(args, shares, outcomes, previewed)?;
    if exit != Exit::Refused {
        chat::rewind(args, shares[0].request, shares[0].draft);
    }
    Ok(exit)
}

/// Someone who looks at what going back to a row would do often wants to know what that row did.
fn point_to_the_log(request: &RestoreRequest) {
    if !request.revert
        && io::stdout().is_terminal()
        && let Rows::Named(ids) = &request.rows
    {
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
    remarks.iter().chain(&shares[0].draft.passed).for_each(term::say);
    point_to_the_log(shares[0].request);
    Ok(if shares.iter().any(|share| share.draft.is_blocked()) { Exit::Refused } else { Exit::Done })
}
