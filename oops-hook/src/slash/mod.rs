//! `/oops`, answered by the hook with no model call. It only calls the other tools, and never
//! through a shell.

mod parse;
mod tool;

use std::path::{Path, PathBuf};

use oops_common::{Error, Result, home, name::Name, record::Record, term};
use oops_hosts::{Event, Reply};
use oops_shell::Place;
use parse::{SlashCommand, Verb, Word};
use serde::{Deserialize, Serialize};
use tool::{fit, run};

use crate::state::Notes;

const ROWS: &str = "10";

/// A patch is cut after so many lines. The client has no pager.
const PATCH_LINES: usize = 200;

const HELP: &str = "\
/oops               list what changed
/oops undo [PATH]   preview taking back the last turn; with --all,
                    git and local data too; with --chat, the
                    conversation too
/oops redo          preview taking back the last undo
/oops revert ID     preview taking back one turn or command
/oops ID [PATH…]    preview going back to a snapshot
/oops yes           do what was just previewed
/oops diff [ID]     show what undo would take back, as a patch
/oops status        say what is saved, and what is not covered
/oops snap -m NOTE  save the project now

Each takes the flags that it takes after `oops` in a terminal.";

pub const TOO_OLD: &str = "\
This Claude Code is too old to let oops answer /oops. In a terminal,
run `oops` to see what changed, or `oops undo` to take back a turn.";

/// A restore that has been previewed.
#[derive(Serialize, Deserialize)]
struct Preview {
    dir: Name,
    /// What the user typed.
    typed: String,
    /// The arguments for `oops-restore`.
    words: Vec<Name>,
    /// The plan's fingerprint.
    plan: String,
}

impl Preview {
    fn has_chat(&self) -> bool {
        self.words.contains(&"--chat".into())
    }
}

pub fn answer(event: &Event, arguments: &str) -> Reply {
    let session = Notes::of_session(event);
    // A plugin and the settings both deliver the command, at once. The second gets the first's answer.
    let _lock = session.lock();
    let delivery = event.turn.as_ref().map(|turn| format!("{turn} {arguments}"));
    if let Some((answered, text)) = session.get::<(String, String)>("answer")
        && Some(answered) == delivery
    {
        return Reply::answer(text);
    }
    let text = respond(event, &session, arguments)
        .unwrap_or_else(|error| format!("{error}\n\nType /oops to see what changed."));
    let text = fit(&text);
    let _ = session.set("answer", &(delivery, &text));
    Reply::answer(text)
}

/// Once the conversation has moved on, `/oops yes` has nothing to mean.
pub fn forget_preview(session: &Notes) {
    session.remove("preview");
}

fn respond(event: &Event, session: &Notes, arguments: &str) -> Result<String> {
    let dir = project(event, session);
    let place = event.place();
    let Some(command) = parse::parse(arguments, |word| place.locate(word).exists()) else {
        forget_preview(session);
        return Ok(format!("oops does not understand `{}`.\n\n{HELP}", term::cut(&term::one_line(arguments), 40)));
    };
    let words = resolve(&command, &place);
    let own_session = event.session.iter().flat_map(|id| ["--prefer-session", id]);
    if command.has(&["-h", "--help"]) {
        return Ok(HELP.into());
    }
    let flags: Vec<&str> = match command.verb {
        Verb::Help => return Ok(HELP.into()),
        Verb::Yes => return apply(session),
        Verb::List => return list(&dir, &words),
        Verb::Status => return show("oops-list", &dir, &["--status"], &words),
        Verb::Snap => return show("oops-snap", &dir, &[], &words),
        Verb::Diff if command.has_id => return show("oops-restore", &dir, &["--diff"], &words),
        Verb::Diff => {
            let flags: Vec<&str> = ["--diff", "--undo", "--patch"].into_iter().chain(own_session).collect();
            return show("oops-restore", &dir, &flags, &words);
        }
        Verb::To if command.has(&["--into"]) => return show("oops-restore", &dir, &[], &words),
        Verb::Undo => ["--undo", "--defaults"].into_iter().chain(own_session).collect(),
        Verb::Redo => vec!["--redo"],
        Verb::Revert => vec!["--revert", "--defaults"],
        Verb::To => Vec::new(),
    };
    forget_preview(session);
    let mut words: Vec<Name> = flags.into_iter().map(Name::from).chain(words).collect();
    if command.has(&["-f", "--force", "--yes"]) && !command.has(&["-n", "--dry-run"]) {
        // As in a terminal, `-f` alone is for files only.
        words.retain(|word| **word != *b"--defaults");
        return show("oops-restore", &dir, &[], &words);
    }
    words.retain(|word| **word != *b"-n" && **word != *b"--dry-run");
    preview(
        session,
        Preview { dir: dir.as_path().into(), typed: term::one_line(arguments), words, plan: String::new() },
    )
}

/// A command's words as a tool takes them, with every path absolute.
fn resolve(command: &SlashCommand, place: &Place) -> Vec<Name> {
    // The client completes a file's name behind an `@`.
    let locate = |path: &str| {
        let bare = if place.locate(path).exists() { path } else { path.strip_prefix('@').unwrap_or(path) };
        Name::from(place.locate(bare).as_path())
    };
    let mut words = Vec::new();
    let mut paths = Vec::new();
    for word in &command.words {
        match word {
            Word::Plain(word) => words.push(word.as_str().into()),
            Word::PathValue(path) => words.push(locate(path)),
            Word::Path(path) => match path.strip_prefix(":!").or(path.strip_prefix(":^")) {
                Some(excluded) => words.extend(["--except".into(), locate(excluded)]),
                None => paths.push(locate(path)),
            },
        }
    }
    if !paths.is_empty() {
        words.push("--".into());
    }
    [words, paths].concat()
}

/// The root that the session's snapshots go to, though the agent may be in a nested repository.
fn project(event: &Event, session: &Notes) -> PathBuf {
    let root = session.get::<Name>("root").map(|root| root.to_path());
    root.unwrap_or_else(|| home::resolve(&event.cwd))
}

fn list(dir: &Path, words: &[Name]) -> Result<String> {
    let output = run("oops-list", dir, &["--text", "--limit", ROWS], words)?.or_failure()?;
    Ok(match output.stdout.trim_end() {
        "" => format!("{}\n\nType /oops again once the agent has changed something.", output.stderr.trim_end()),
        _ => format!("{}\n\nType /oops undo to take back the last turn, or /oops help for more.", output.text()),
    })
}

/// Answers with all that a tool says, as text that is safe for a terminal.
fn show(tool: &str, dir: &Path, flags: &[&str], words: &[Name]) -> Result<String> {
    let output = run(tool, dir, &[&["--text"], flags].concat(), words)?.or_failure()?;
    let visible = |line: &str| term::escape(line.replace('\t', "    ").as_bytes());
    let mut lines: Vec<String> = output.stdout.lines().take(PATCH_LINES).map(visible).collect();
    if let Some(more) = term::and_more(output.stdout.lines().count().saturating_sub(PATCH_LINES)) {
        lines.push(format!("{more} lines, which `oops` shows in a terminal"));
    }
    lines.extend(output.stderr.lines().map(String::from));
    let text = if lines.is_empty() { "There is nothing to show.".into() } else { lines.join("\n") };
    Ok(format!("{text}\n\nType /oops to see what changed."))
}

fn preview(session: &Notes, mut preview: Preview) -> Result<String> {
    let dir = preview.dir.to_path();
    let planned = run("oops-restore", &dir, &["--dry-run", "--json"], &preview.words)?;
    let plan = planned.records().find_map(|record| match record {
        // The conversation is still to be rewound, though the files are right.
        Record::Result(outcome) if outcome.plan.is_none() && preview.has_chat() => Some("none".into()),
        Record::Result(outcome) => outcome.plan,
        _ => None,
    });
    let plan = match plan {
        Some(plan) if !planned.refused() && !planned.failed() => plan,
        _ => return nothing_to_apply(&preview),
    };
    // With the fingerprint, what is shown is the very plan that `yes` will apply.
    let shown = run("oops-restore", &dir, &["--dry-run", "--text", "--plan", &plan], &preview.words)?.or_failure()?;
    if shown.refused() {
        return Err(Error::new("The files are still changing, so there is no plan to show yet."));
    }
    preview.plan = plan;
    session.set("preview", &preview)?;
    let hint = if preview.typed == "undo" { "\nTo rewind the conversation too, type /oops undo --chat." } else { "" };
    Ok(format!("{}\n\nNothing has changed yet. Type /oops yes to do this.{hint}", shown.text()))
}

/// Shows why a restore has no plan.
fn nothing_to_apply(preview: &Preview) -> Result<String> {
    let shown = run("oops-restore", &preview.dir.to_path(), &["--dry-run", "--text"], &preview.words)?.or_failure()?;
    let next = if shown.refused() {
        "Each of these also works here, with /oops in place of oops."
    } else {
        "There is nothing to apply. Type /oops to see what changed."
    };
    Ok(format!("{}\n\n{next}", shown.text()))
}

fn apply(session: &Notes) -> Result<String> {
    let Some(preview) = session.take::<Preview>("preview") else {
        return Ok("There is no preview to say yes to. Type /oops undo to see one.".into());
    };
    let flags = ["--force", "--text", "--plan", &preview.plan];
    let applied = run("oops-restore", &preview.dir.to_path(), &flags, &preview.words)?.or_failure()?;
    if applied.refused() {
        let again = &preview.typed;
        return Ok(format!(
            "The files have changed since the preview, so nothing was done.\n\nType /oops {again} to see a new one."
        ));
    }
    if preview.has_chat() {
        return Ok(applied.text());
    }
    Ok(format!("{}\n\nType /oops to see the timeline, with this restore on top.", applied.text()))
}
