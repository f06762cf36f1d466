//! `oops-pick`: a person chooses among rows, files and hunks. It never opens a store, and asks the other tools.
//!
//! `browser` holds a stack of `level`s, whose items each have a `target`. `view` draws it, with the `pane`, on the
//! `screen`. `event_loop` feeds it keys, and the answer to each `query`, which `tools` gets from the other tools.

mod browser;
mod event_loop;
mod level;
mod pane;
mod query;
mod screen;
mod target;
mod tools;
mod view;

use std::{
    ffi::OsString,
    io::{self, IsTerminal},
    process::{ExitCode, Stdio},
    sync::Arc,
};

use browser::Browser;
use event_loop::EventLoop;
use level::Level;
use oops_common::{
    Context, Error, Exit, Result,
    cli::{Args, Tool, flag},
    home, jsonl,
    record::Row,
    sibling, term,
};
use query::{Answer, Answers, Query};
use target::Target;
use tools::{Fetcher, Tools};
use view::View;

/// The command's interface.
pub const TOOL: Tool = Tool {
    name: "oops-pick",
    about: "browse turns, commands, files and hunks, and choose what to take back",
    usage: &["[OPTION]... [-- PATH...]", "ID [OPTION]... [--] [PATH]...", "--undo [OPTION]... [--] [PATH]..."],
    flags: &[flag(&["--undo"], "", "choose among the hunks of the last turn")],
    notes: "With an ID, it starts at that row's hunks. Records from oops-list or oops-find
on standard input replace the timeline. `?` lists the keys. What you choose goes
to oops-restore, which previews and asks; in a pipe it is printed as records.
See oops-pick(1).",
};

/// So many rows are fetched for the first screen.
const FIRST_ROWS: usize = 60;

/// Runs the command.
pub fn main() -> ExitCode {
    TOOL.run(run).unwrap_or_else(|error| TOOL.report(&error).into())
}

fn run(args: &Args) -> Result<ExitCode> {
    if !screen::exists() {
        return Err(Error::usage(
            "it needs a terminal; without one, `oops log -p` shows what each row did, and `oops revert ID -- PATH` \
             takes that back",
        ));
    }
    let mut paths: Vec<OsString> = args.operands.iter().chain(&args.rest).cloned().collect();
    let id = if args.has("--undo") || args.operands.is_empty() { None } else { Some(paths.remove(0)) };
    let starts_at_hunks = id.is_some() || args.has("--undo");
    let dir = args.dir()?;
    let cwd = home::working_dir().map_or_else(|_| dir.clone(), |cwd| home::resolve(&cwd));
    let tools = Tools { cwd, dir, paths };

    let mut answers = Answers::default();
    let browser = if starts_at_hunks { hunks_of(id, &tools, &mut answers)? } else { timeline(&tools)? };
    let Some(browser) = browser else {
        term::say(if starts_at_hunks {
            "There is no hunk to take back. `oops undo -n` says what else there is."
        } else {
            "There is no row to choose from. `oops status` says what is saved."
        });
        return Ok(Exit::Done.into());
    };
    // `oops undo -p | tee log` still means an undo.
    let is_asked_to_undo = starts_at_hunks && args.has("--text");
    let prints = args.has("--json") || !(io::stdout().is_terminal() || is_asked_to_undo);
    let view = View { has_colour: has_colour(args), prints, cwd: &tools.cwd };
    let event_loop = EventLoop { browser, answers, fetcher: Fetcher::new(tools.clone()) };
    match event_loop.run(&view).context(|| "cannot use the terminal")? {
        None => Ok(Exit::Done.into()),
        Some(targets) if prints => {
            term::print(target::records(&targets).iter().map(jsonl::line).collect::<String>())?;
            Ok(Exit::Done.into())
        }
        Some(targets) => take_back(args, &targets, &tools),
    }
}

/// Unlike `Args::paint`, it does not ask about standard output: the screen is a terminal even when that is a pipe.
fn has_colour(args: &Args) -> bool {
    match args.string("--color").as_deref() {
        Some("always") => true,
        Some("never") => false,
        _ => std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()),
    }
}

/// The rows on standard input, or else the newest.
fn timeline(tools: &Tools) -> Result<Option<Browser>> {
    let is_piped = !io::stdin().is_terminal();
    if is_piped && !tools.paths.is_empty() {
        return Err(Error::usage("give the paths to the tool that prints the records, as in `oops-list -- PATH`"));
    }
    let rows = if is_piped { Row::read_stdin()? } else { tools.newest(FIRST_ROWS)? };
    if rows.is_empty() {
        return Ok(None);
    }
    let may_have_more = !is_piped && rows.len() >= FIRST_ROWS;
    Ok(Some(Browser::new(Level::of_rows(rows), may_have_more.then_some(FIRST_ROWS))))
}

/// The hunks of a row, or of the one that undo would take back.
fn hunks_of(id: Option<OsString>, tools: &Tools, answers: &mut Answers) -> Result<Option<Browser>> {
    let id = match id {
        Some(id) => id,
        None => match tools.rows("oops-list", &["--undoable".into(), "-n".into(), "1".into()])?.pop() {
            Some(row) => row.snapshot.id.into(),
            None => return Ok(None),
        },
    };
    let Some(shown) = tools.rows("oops-show", &[id])?.pop() else { return Ok(None) };
    let mut row = shown.clone();
    row.patches.clear();
    let row = Arc::new(row);
    let level = Level::of_all_hunks(&row, &shown);
    answers.add(Query::Show(row), Answer::Show(Box::new(shown)));
    Ok(if level.items.is_empty() { None } else { Some(Browser::new(level, None)) })
}

fn take_back(args: &Args, targets: &[Target], tools: &Tools) -> Result<ExitCode> {
    term::say(format!("$ {}", target::command_line(targets, &tools.cwd)));
    let mut command = sibling::command("oops-restore");
    command.args(["--revert", "--text", "--color", &args.string("--color").unwrap_or("auto".into())]);
    command.args(target::revert_words(targets, &tools.cwd)).stdin(Stdio::null());
    let status = command.status().context(|| sibling::cannot_run(&command))?;
    Ok(ExitCode::from(status.code().map_or(Exit::Failed as u8, |code| code as u8)))
}
