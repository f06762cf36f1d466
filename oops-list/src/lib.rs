//! `oops-list`: reads the timeline.

mod nested;
mod read;
mod row;
mod select;
mod status;
mod table;

use std::{
    io::{self, IsTerminal},
    path::Path,
    process::ExitCode,
};

use jiff::{Timestamp, ZonedDateTime};
use oops_common::{
    Error, Exit, Result,
    cli::{Args, Tool, flag},
    home, jsonl,
    record::Status,
    term::{self, Style},
};
use oops_store::{Store, identity, linked, log::Scope, root, when};
use select::{Query, View};

/// The command's interface.
pub const TOOL: Tool = Tool {
    name: "oops-list",
    about: "show which prompt or command changed what, newest first",
    usage: &["[OPTION]... [-- PATH...]", "--status | --projects"],
    flags: &[
        flag(&["-n", "--limit"], "N", "stop after N rows"),
        flag(&["--steps"], "", "add every step that changed something"),
        flag(&["--no-steps"], "", "leave out the steps of turns, even risky ones"),
        flag(&["-a", "--all"], "", "add every snapshot"),
        flag(&["--undoable"], "", "only what `oops undo` would take back, in its order"),
        flag(&["--redoable"], "", "only what `oops redo` would take back, in its order"),
        flag(&["--git"], "", "with --undoable, the order of `oops undo --git`"),
        flag(&["--ignored"], "", "with --undoable, the order of `oops undo --ignored`"),
        flag(&["--trigger"], "A,B", "only these triggers, such as prompt or pre-bash"),
        flag(&["--session"], "ID", "only one session of an agent"),
        flag(&["--since"], "WHEN", "only since 10m, 2 hours, yesterday, 14:30 or a date"),
        flag(&["--until"], "WHEN", "only up to such a time"),
        flag(&["--grep"], "TEXT", "only rows whose message holds TEXT, steps included"),
        flag(&["--files"], "", "list each row's files"),
        flag(&["--status"], "", "say what is saved, where, and what is not covered"),
        flag(&["--projects"], "", "the same for every project, gone ones too"),
    ],
    notes: "With PATH, only rows that changed it. To get a file back as it was before its
last change:  oops-list -- PATH | oops-restore
See oops-list(1).",
};

/// Without `--limit`, a terminal gets so many rows. Working out a busy week's would take seconds.
const ON_A_TERMINAL: usize = 100;

/// Runs the command.
pub fn main() -> ExitCode {
    TOOL.main(run)
}

fn run(args: &Args) -> Result<Exit> {
    args.at_most(0, "paths go after --")?;
    let mode = args.one_of(&["--status", "--projects"])?;
    let mut query = query(args)?;
    let state_dir = home::state_dir()?;
    if mode == Some("--projects") {
        return projects(args, &state_dir);
    }
    let dir = args.dir()?;
    let root = root::for_user(&state_dir, &dir)?;
    let stores = linked::holders(&state_dir, &root)?;
    if mode == Some("--status") {
        return show_status(args, &stores, Store::locate(&state_dir, &root));
    }
    let Some(store) = stores.first() else {
        term::say(root::explain_empty(&state_dir, &root));
        return Ok(Exit::Done);
    };
    let is_exclusion = |word: &&std::ffi::OsString| matches!(word.as_encoded_bytes(), [b':', b'!' | b'^', ..]);
    if let Some(word) = args.rest.iter().filter(is_exclusion).find(|word| !dir.join(word).exists()) {
        return Err(Error::usage(format!(
            "the list cannot leave a path out, as `{}` asks; name those you want",
            word.display()
        )));
    }
    query.scope.only = args.rest.iter().map(|path| root::key_of(path, &dir, &root)).collect();
    let (rows, remarks) = nested::list(&stores, &root, &query, args.has("--files"))?;
    if !args.text() {
        term::print(rows.iter().map(|row| jsonl::line(&row.record)).collect::<String>())?;
    } else if !rows.is_empty() {
        let mut text = table::render(&rows, Timestamp::now(), term::width(), args.paint());
        if io::stdout().is_terminal() {
            if rows.len() == ON_A_TERMINAL && !args.has("--limit") {
                text += "(for older rows, add a larger --limit)\n";
            }
            let hint = "`oops undo` takes back the last turn, `oops revert ID` one row, and `oops to ID` all since that row. Each asks first.";
            text += &format!(
                "\n{}\n",
                args.paint().with(Style::new().dimmed(), term::wrap(hint, "", term::width().min(80)).trim_end())
            );
        }
        term::page(text.as_bytes())?;
    }
    remarks.iter().for_each(term::say);
    if args.text() {
        root::warn_if_unwired(store);
    }
    Ok(Exit::Done)
}

/// `stores` are those that hold the files of the project whose `own` store need not exist.
fn show_status(args: &Args, stores: &[Store], own: Store) -> Result<Exit> {
    let store = stores.first().unwrap_or(&own);
    let mut status = status::of(store, true)?;
    status
        .uncovered
        .retain(|gap| store.root == own.root || store.root.join(gap.path().to_path()).starts_with(&own.root));
    if args.text() {
        let around = stores.iter().skip(1).map(|store| status::of(store, false)).collect::<Result<Vec<_>>>()?;
        term::print(status::render(store, &status, &around, Timestamp::now(), args.paint()))?;
    } else {
        term::print(status::record(store, status))?;
    }
    identity::suggest_adoption(&own.home, &own.root).inspect(|sentence| term::say(sentence));
    root::warn_if_unwired(store);
    Ok(Exit::Done)
}

fn query(args: &Args) -> Result<Query> {
    let view = match args.one_of(&["--undoable", "--redoable"])? {
        Some("--undoable") => View::Undoable,
        Some(_) => View::Redoable,
        None if args.has("--all") => View::All,
        None if args.has("--steps") => View::Steps,
        None => View::Quiet,
    };
    let triggers = args.values("--trigger").map(|list| list.to_string_lossy());
    let most = if args.text() && io::stdout().is_terminal() { ON_A_TERMINAL } else { usize::MAX };
    let a_time = "a time such as 10m, '2 hours', yesterday, 14:30 or 2026-12-24";
    let mut scope = Scope::default();
    scope.git = args.has("--git");
    scope.data = args.has("--ignored");
    Ok(Query {
        view,
        without_steps: args.has("--no-steps"),
        limit: args.parsed("--limit", "a number", |text| text.parse().ok())?.unwrap_or(most),
        triggers: triggers
            .flat_map(|list| list.split(',').map(|name| name.trim().to_owned()).collect::<Vec<_>>())
            .collect(),
        session: args.string("--session"),
        since: args.parsed("--since", a_time, |text| when::parse(text, &ZonedDateTime::now()))?,
        until: args.parsed("--until", a_time, |text| when::parse(text, &ZonedDateTime::now()))?,
        grep: args.string("--grep").map(|text| text.to_lowercase()),
        scope,
        within: None,
    })
}

fn projects(args: &Args, state_dir: &Path) -> Result<Exit> {
    let (mut all, mut exit) = (Vec::new(), Exit::Done);
    for store in Store::all(state_dir)? {
        match store.and_then(|store| status::of(&store, false)) {
            Ok(status) => all.extend((status.snapshots > 0).then_some(status)),
            Err(error) => exit = TOOL.report(&Error { exit: Exit::Partial, ..error }),
        }
    }
    all.sort_by_key(|status| std::cmp::Reverse(status.latest.as_ref().map(|latest| latest.time)));
    match (all.is_empty(), args.text()) {
        (true, _) => {
            term::say(format!("There is no project in {} yet. `oops install` sets oops up.", state_dir.display()))
        }
        (_, true) => term::print(status::render_all(&all, Timestamp::now()))?,
        (_, false) => {
            let record = |status: Status| status::record(&Store::locate(state_dir, &status.root().to_path()), status);
            term::print(all.into_iter().map(record).collect::<String>())?
        }
    }
    Ok(exit)
}
