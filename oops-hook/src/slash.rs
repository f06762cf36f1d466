//! `/oops`, answered by the hook with no model call. It only calls the other tools, and never
//! through a shell.

use std::{
    path::{Path, PathBuf},
    process::Stdio,
};

use oops_common::{
    Error, Exit, Result, home, jsonl,
    name::Name,
    record::{Record, Snapshot},
    sibling, term,
};
use serde::{Deserialize, Serialize};

use crate::{event::Event, reply::Reply, state::Notes};

/// On a terminal of 80 columns, the client folds the answer at this width.
const WIDTH: usize = 70;
const ROWS: &str = "10";

const HELP: &str = "\
/oops               list what changed
/oops undo          preview taking back the last turn
/oops redo          preview taking back the last undo
/oops revert ID     preview taking back one turn or command
/oops ID [PATH…]    preview going back to a snapshot
/oops yes           do what was just previewed";

pub const TOO_OLD: &str = "\
This Claude Code is too old to let oops answer /oops. In a terminal,
run `oops` to see what changed, or `oops undo` to take back a turn.";

#[derive(Debug, PartialEq)]
enum Command {
    Help,
    List,
    /// `undo` or `redo`, as the flag that has `oops-list` pick the row.
    Step(&'static str),
    Restore {
        id: String,
        revert: bool,
        paths: Vec<String>,
    },
    Yes,
}

/// A restore that has been previewed.
#[derive(Serialize, Deserialize)]
struct Preview {
    dir: Name,
    id: String,
    revert: bool,
    paths: Vec<Name>,
    /// The plan's fingerprint.
    plan: String,
}

pub fn answer(event: &Event, arguments: &str) -> Reply {
    let session = Notes::of_session(event);
    // A plugin and the settings both deliver the command, at once. The second gets the first's answer.
    let _lock = session.lock();
    let delivery = event.turn.as_ref().map(|turn| format!("{turn} {arguments}"));
    if let Some((_, text)) =
        session.get::<(String, String)>("answer").filter(|(last, _)| Some(last) == delivery.as_ref())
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

fn parse(arguments: &str) -> Option<Command> {
    let words = split(arguments);
    let words: Vec<&str> = words.iter().map(String::as_str).filter(|word| *word != "--").collect();
    let restore = |id: &str, revert, paths: &[&str]| {
        let paths = paths.iter().map(|path| path.to_string()).collect();
        let is_id = !id.is_empty() && id.chars().all(|c| c.is_ascii_hexdigit());
        is_id.then(|| Command::Restore { id: id.to_lowercase(), revert, paths })
    };
    match words[..] {
        [] | ["list"] => Some(Command::List),
        ["help" | "--help" | "-h"] => Some(Command::Help),
        ["undo"] => Some(Command::Step("--undoable")),
        ["redo"] => Some(Command::Step("--redoable")),
        ["yes"] => Some(Command::Yes),
        ["revert", id, ref paths @ ..] => restore(id, true, paths),
        ["to" | "show", id, ref paths @ ..] | [id, ref paths @ ..] => restore(id, false, paths),
    }
}

/// Words, of which one in quotes may have spaces. Nothing else is special.
fn split(mut text: &str) -> Vec<String> {
    let mut words = Vec::new();
    while let Some(first) = text.trim_start().chars().next() {
        text = text.trim_start();
        let quoted = text.strip_prefix(['"', '\'']).and_then(|rest| rest.split_once(first));
        let (word, rest) = quoted.or_else(|| text.split_once(char::is_whitespace)).unwrap_or((text, ""));
        words.push(word.to_owned());
        text = rest;
    }
    words
}

fn respond(event: &Event, session: &Notes, arguments: &str) -> Result<String> {
    let dir = project(event, session);
    let command = parse(arguments);
    if !matches!(command, Some(Command::Help | Command::List | Command::Yes)) {
        forget_preview(session);
    }
    let (id, revert, paths) = match command {
        None => {
            return Ok(format!("oops does not understand `{}`.\n\n{HELP}", term::cut(&term::one_line(arguments), 40)));
        }
        Some(Command::Help) => return Ok(HELP.into()),
        Some(Command::List) => return list(&dir),
        Some(Command::Yes) => return apply(session),
        Some(Command::Restore { id, revert, paths }) => (id, revert, paths),
        Some(Command::Step(flag)) => {
            let nothing = || Error::new(format!("There is nothing to {}.", &flag[2..6]));
            (newest(&dir, flag)?.ok_or_else(nothing)?.id, true, Vec::new())
        }
    };
    let place = event.place();
    // The client completes a file's name behind an `@`.
    let locate = |path: &String| {
        Name::from(
            place.locate(path.strip_prefix('@').filter(|_| !place.locate(path).exists()).unwrap_or(path)).as_path(),
        )
    };
    let paths = paths.iter().map(locate).collect();
    preview(session, Preview { dir: dir.as_path().into(), id, revert, paths, plan: String::new() })
}

/// The root that the session's snapshots go to, though the agent may be in a nested repository.
fn project(event: &Event, session: &Notes) -> PathBuf {
    let root = session.get::<Name>("root").map(|root| root.to_path());
    root.unwrap_or_else(|| home::resolve(&event.cwd))
}

fn list(dir: &Path) -> Result<String> {
    let ran = run("oops-list", dir, &["--text", "--limit", ROWS], &[])?.or_failure()?;
    Ok(match ran.stdout.trim_end() {
        "" => format!("{}\n\nType /oops again once the agent has changed something.", ran.stderr.trim_end()),
        table => format!("{table}\n\nType /oops undo to take back the last turn, or /oops help for more."),
    })
}

fn newest(dir: &Path, flag: &str) -> Result<Option<Box<Snapshot>>> {
    let ran = run("oops-list", dir, &[flag, "--limit", "1", "--json"], &[])?.or_failure()?;
    Ok(ran.records().find_map(|record| if let Record::Snapshot(snapshot) = record { Some(snapshot) } else { None }))
}

fn preview(session: &Notes, mut preview: Preview) -> Result<String> {
    let planned = preview.restore(&["--dry-run", "--json"])?;
    let plan =
        planned.records().find_map(|record| if let Record::Result(outcome) = record { outcome.plan } else { None });
    let Some(plan) = plan.filter(|_| !planned.refused() && !planned.failed()) else {
        let shown = preview.restore(&["--dry-run", "--text"])?.or_failure()?;
        if !shown.refused() {
            return Ok(format!("{}\n\nThere is nothing to apply. Type /oops to see what changed.", shown.text()));
        }
        let id = &preview.id;
        return Ok(format!(
            "{}\n\nThose are for a terminal, as in:\n  oops revert {id} --on-conflict skip",
            shown.text()
        ));
    };
    // With the fingerprint, what is shown is the very plan that `yes` will apply.
    let shown = preview.restore(&["--dry-run", "--text", "--plan", &plan])?.or_failure()?;
    if shown.refused() {
        return Err(Error::new("The files are still changing, so there is no plan to show yet."));
    }
    preview.plan = plan;
    session.set("preview", &preview)?;
    let next = match planned.records().any(|record| matches!(record, Record::Change(_) | Record::Ref(_))) {
        true => "Nothing has changed yet. Type /oops yes to do this.",
        false => "Type /oops yes to count it as taken back.",
    };
    Ok(format!("{}\n\n{next}", shown.stdout.trim_end()))
}

fn apply(session: &Notes) -> Result<String> {
    let Some(preview) = session.take::<Preview>("preview") else {
        return Ok("There is no preview to say yes to. Type /oops undo to see one.".into());
    };
    let applied = preview.restore(&["--force", "--text", "--plan", &preview.plan])?.or_failure()?;
    if applied.refused() {
        let again = format!("/oops {}{}", if preview.revert { "revert " } else { "" }, preview.id);
        return Ok(format!(
            "The files have changed since the preview, so nothing was done.\n\nType {again} to see a new one."
        ));
    }
    Ok(format!("{}\n\nType /oops to see the timeline, with this restore on top.", applied.text()))
}

impl Preview {
    fn restore(&self, flags: &[&str]) -> Result<Ran> {
        let revert = self.revert.then_some("--revert");
        let args: Vec<&str> = [&*self.id].into_iter().chain(revert).chain(flags.iter().copied()).collect();
        run("oops-restore", &self.dir.to_path(), &args, &self.paths)
    }
}

struct Ran {
    code: Option<i32>,
    stdout: String,
    stderr: String,
}

fn run(tool: &str, dir: &Path, args: &[&str], paths: &[Name]) -> Result<Ran> {
    let mut command = sibling::command(tool);
    command.arg("-C").arg(dir).args(["--color", "never"]).args(args);
    command.args(paths.first().map(|_| "--")).args(paths.iter().map(Name::to_path));
    let output = sibling::feed(command.env("COLUMNS", WIDTH.to_string()).stderr(Stdio::piped()), b"")?;
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    Ok(Ran { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) })
}

impl Ran {
    fn refused(&self) -> bool {
        self.code == Some(Exit::Refused as i32)
    }

    fn failed(&self) -> bool {
        ![Exit::Done, Exit::Refused, Exit::Partial].iter().any(|exit| self.code == Some(*exit as i32))
    }

    fn or_failure(self) -> Result<Ran> {
        match self.stderr.trim_end() {
            _ if !self.failed() => Ok(self),
            "" => Err(Error::new("An oops tool stopped without a word. Run `oops doctor` in a terminal.")),
            cause => Err(Error::new(cause)),
        }
    }

    fn records(&self) -> impl Iterator<Item = Record> + use<> {
        jsonl::parse(self.stdout.as_bytes()).unwrap_or_default().into_iter()
    }

    fn text(&self) -> String {
        format!("{}{}", self.stdout, self.stderr).trim_end().into()
    }
}

/// Folds the lines that are too long, between words where it can.
fn fit(text: &str) -> String {
    let mut lines = Vec::new();
    for mut line in text.lines() {
        while term::columns(line) > WIDTH {
            let most = term::cut(line, WIDTH + 1).trim_end_matches('…').len().max(line.ceil_char_boundary(1));
            let most = line.floor_char_boundary(most.min(line.len() - 1));
            let (head, rest) = line.split_at(line[..most].rfind(' ').filter(|at| *at > WIDTH / 2).unwrap_or(most));
            lines.push(head);
            line = rest.trim_start();
        }
        lines.push(line);
    }
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_are_words_and_never_flags() {
        let restore = |paths: &[&str]| {
            Some(Command::Restore {
                id: "3f9c".into(),
                revert: false,
                paths: paths.iter().map(|s| s.to_string()).collect(),
            })
        };
        assert_eq!(parse(" 3F9C  don't 'a b' $(x); -f"), restore(&["don't", "a b", "$(x);", "-f"]));
        for arguments in ["-f", "undo -f", "yes please", "revert", "revert --force", "''"] {
            assert_eq!(parse(arguments), None, "{arguments}");
        }
    }

    #[test]
    fn long_lines_are_folded_and_nothing_is_lost() {
        let text = format!("short\n\n{}\n{}", "some words ".repeat(30), "日本語".repeat(40));
        let fitted = fit(&text);
        assert!(fitted.lines().all(|line| term::columns(line) <= WIDTH), "{fitted}");
        assert_eq!(fitted.replace([' ', '\n'], ""), text.replace([' ', '\n'], ""));
    }
}
