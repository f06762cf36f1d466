//! Undo and diff when the last thing done is a pending sandbox. `oops-run` does the work.

use std::{
    path::Path,
    process::{Command, Stdio},
};

use oops_common::{
    Context, Error, Exit, Result,
    cli::Args,
    home, jsonl,
    record::{Outcome, Record, Sandbox},
    sibling, term,
};

use crate::{
    choose::{self, Choice},
    drafter::with_drafter,
    request::RestoreRequest,
    scene::WriteLock,
};

fn oops_run(dir: &Path, flags: &[&str]) -> Command {
    let mut command = sibling::command("oops-run");
    command.arg("-C").arg(dir).args(flags);
    command
}

/// The records that a command prints, unless it fails.
fn records(command: &mut Command) -> Result<Option<Vec<Record>>> {
    let output = sibling::feed(command.stderr(Stdio::null()), b"")?;
    Ok(if output.status.success() { jsonl::parse(&output.stdout).ok() } else { None })
}

/// The pending sandboxes that cover a directory or lie below it, and hold changes to the paths that were given.
fn with_changes(args: &Args, dir: &Path) -> Result<Vec<Sandbox>> {
    if !home::state_dir()?.join("sandboxes").is_dir() {
        return Ok(Vec::new());
    }
    let mut found = Vec::new();
    for record in records(&mut oops_run(dir, &["--json", "--status", "--all"]))?.unwrap_or_default() {
        let Record::Sandbox(sandbox) = record else { continue };
        let place = sandbox.dir.to_path();
        let paths: Vec<_> = args.operands.iter().chain(&args.rest).map(|path| dir.join(path)).collect();
        let is_asked_about = paths.iter().all(|path| home::resolve_parent(path).starts_with(&place));
        if is_asked_about && (dir.starts_with(&place) || place.starts_with(dir)) {
            // One that cannot be read may hold anything.
            let changes = records(oops_run(&place, &["--json", "--diff", "--"]).args(paths))?;
            if changes.is_none_or(|changes| !changes.is_empty()) {
                found.push(sandbox);
            }
        }
    }
    Ok(found)
}

/// Has `oops-run` deal with a sandbox that is newer than all else there is to undo, and gives its exit status.
pub fn take_over(args: &Args, request: Option<&RestoreRequest>) -> Result<Option<Exit>> {
    let dir = args.dir()?;
    let mut sandboxes = with_changes(args, &dir)?;
    if sandboxes.is_empty() {
        return Ok(None);
    }
    let mut row = None;
    if let Some(request) = request
        && let Choice::Draft(draft) = with_drafter(request, WriteLock::NotHeld, choose::choose)?
    {
        sandboxes.retain(|sandbox| sandbox.time >= draft.last_active);
        row = Some(draft.context.subjects[0].entry.id.clone());
    }
    let is_diff = args.has("--diff");
    if let Some(here) =
        sandboxes.iter().filter(|sandbox| dir.starts_with(sandbox.dir.to_path())).max_by_key(|one| one.dir.len())
    {
        return hand_over(args, &dir, here).map(Some);
    }
    if let Some(below) = sandboxes.first() {
        let verb = if is_diff { "diff" } else { "undo" };
        let hint = format!("a newer sandbox is pending below here: `oops {verb} -C {}`", term::quote(&below.dir));
        match row {
            Some(row) if !is_diff => {
                return Err(Error::refused(format!("{hint}\nFor the row before it: `oops revert {row}`")));
            }
            _ => term::say(format!("oops: {hint}")),
        }
    }
    Ok(None)
}

fn hand_over(args: &Args, dir: &Path, sandbox: &Sandbox) -> Result<Exit> {
    let is_diff = args.has("--diff");
    let paths: Vec<_> = args.operands.iter().chain(&args.rest).collect();
    if args.has("--except") || !is_diff && !paths.is_empty() {
        return Err(Error::refused(
            "the last thing done is a pending sandbox, which is discarded only as a whole; \
             keep some of it with `oops commit -- PATH` first",
        ));
    }
    let plan = format!("sandbox-{}", sandbox.time.as_millisecond());
    if args.string("--plan").is_some_and(|agreed| agreed != plan) {
        return Err(Error::refused("a sandbox has run since the preview, so nothing was changed; look at it again"));
    }
    let (flag, doing) = if is_diff { ("--diff", "Showing") } else { ("--discard", "Undoing") };
    term::say(format!("{doing} the pending sandbox: {}", term::cut(&term::one_line(&sandbox.message), 50)));
    let mut command = oops_run(dir, &[flag, if args.text() { "--text" } else { "--json" }]);
    command.args(["--dry-run", "--patch", "--overwrite"].into_iter().filter(|flag| args.has(flag)));
    command.args(args.values("--color").flat_map(|when| ["--color".as_ref(), when]));
    if !paths.is_empty() {
        command.arg("--").args(paths);
    }
    let status = if args.has("--dry-run") && !args.text() {
        let output = sibling::feed(&mut command, b"")?;
        for record in jsonl::parse::<Record>(&output.stdout).unwrap_or_default() {
            jsonl::print(&match record {
                Record::Result(outcome) => Record::Result(Outcome { plan: Some(plan.clone()), ..outcome }),
                other => other,
            })?;
        }
        output.status
    } else {
        command.status().context(|| sibling::cannot_run(&command))?
    };
    let known = [Exit::Done, Exit::Usage, Exit::Refused, Exit::Partial];
    Ok(known.into_iter().find(|exit| status.code() == Some(*exit as i32)).unwrap_or(Exit::Failed))
}
