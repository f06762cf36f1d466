//! `oops-list`: reads the timeline.

mod refs;
mod select;
mod since;
mod status;
mod table;

use std::{
    cell::{LazyCell, RefCell},
    io::{self, IsTerminal},
    path::Path,
    process::ExitCode,
    thread,
};

use jiff::{Timestamp, ZonedDateTime};
use oops_common::{
    Error, Exit, Result,
    cli::{Args, Tool, flag},
    home, jsonl, name,
    record::{File, Record, Request, Snapshot},
    term::{self, Style},
};
use oops_store::{
    Node, Store,
    log::{Entry, Log},
    objects::Objects,
    patch, root,
    state::{self, Delta, Reader},
    timeline::{Timeline, change},
};
use select::{Query, Row, View};

/// The command's interface.
pub const TOOL: Tool = Tool {
    name: "oops-list",
    about: "show which prompt or command changed what, newest first",
    usage: &["[OPTION]... [-- PATH...]", "--status | --projects"],
    flags: &[
        flag(&["-n", "--limit"], "N", "stop after N rows"),
        flag(&["--steps"], "", "add every step that changed something"),
        flag(&["-a", "--all"], "", "add every snapshot"),
        flag(&["--undoable"], "", "only what `oops undo` would take back, in its order"),
        flag(&["--redoable"], "", "only what `oops redo` would take back, in its order"),
        flag(&["--git"], "", "with --undoable, also what only moved a ref or lost a stash"),
        flag(&["--ignored"], "", "with --undoable, also what only modified local data"),
        flag(&["--trigger"], "A,B", "only these triggers, such as prompt or pre-bash"),
        flag(&["--session"], "ID", "only one session of an agent"),
        flag(&["--since"], "WHEN", "only since 10m, 2 hours, yesterday, 14:30 or a date"),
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
const ON_A_TERMINAL: usize = 200;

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
    let store = Store::open(&state_dir, &root)?;
    if mode == Some("--status") {
        let status = status::of(&store.unwrap_or_else(|| Store::locate(&state_dir, &root)), true)?;
        let text = || status::render(&status, Timestamp::now(), args.paint());
        term::print(if args.text() { text() } else { jsonl::line(&Record::Status(status.clone().into())) })?;
        return Ok(Exit::Done);
    }
    let Some(store) = store.filter(|_| root::has_timeline(&state_dir, &root)) else {
        term::say(root::explain_empty(&state_dir, &root));
        return Ok(Exit::Done);
    };
    query.paths = args.rest.iter().map(|path| root::key_of(path, &dir, &root)).collect();
    let (rows, remarks) = list(&store, &query, args.has("--files"))?;
    if !args.text() {
        term::print(rows.into_iter().map(|row| jsonl::line(&Record::Snapshot(Box::new(row)))).collect::<String>())?;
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
    let when = "a time such as 10m, '2 hours', yesterday, 14:30 or 2026-12-24";
    Ok(Query {
        view,
        limit: args.parsed("--limit", "a number", |text| text.parse().ok())?.unwrap_or(most),
        triggers: triggers
            .flat_map(|list| list.split(',').map(|name| name.trim().to_owned()).collect::<Vec<_>>())
            .collect(),
        session: args.string("--session"),
        since: args.parsed("--since", when, |text| since::parse(text, &ZonedDateTime::now()))?,
        grep: args.string("--grep").map(|text| text.to_lowercase()),
        paths: Vec::new(),
        git: args.has("--git"),
        ignored: args.has("--ignored"),
    })
}

/// The rows, and what to say beside them. It reads no more of the log than the limit needs.
fn list(store: &Store, query: &Query, with_files: bool) -> Result<(Vec<Snapshot>, Vec<String>)> {
    let (_reading, objects) = (store.lock_reading(), store.objects());
    let reader = Reader::new(&objects);
    let walks = matches!(query.view, View::Undoable | View::Redoable);
    let peek = {
        let store = store.clone();
        move || state::peek(&store, Request::default()).map(|(state, _)| state)
    };
    // The newest row of a plain list runs to the present, and the older ones are worked out meanwhile.
    let early = RefCell::new((!walks && !query.is_filtered() && query.limit > 0).then(|| thread::spawn(peek.clone())));
    let present = LazyCell::new(|| early.take().and_then(|thread| thread.join().ok()).unwrap_or_else(peek));
    let mut bytes = (query.limit as u64).saturating_add(8).saturating_mul(512);
    loop {
        let log = Log::tail(store, bytes)?;
        let log = if walks { log.sound()? } else { log };
        // What was saved can be listed even when the present cannot be looked at.
        let last = log.last().map(Entry::state).filter(|_| !walks);
        let timeline = Timeline::stored(&log.entries, &reader, || present.clone().or_else(|error| last.ok_or(error)));
        for at in (1..log.entries.len())
            .rev()
            .take_while(|_| early.borrow().as_ref().is_some_and(|thread| !thread.is_finished()))
            .take(query.limit)
        {
            // `select` meets any error again.
            let _ = timeline.diff(at - 1, at);
        }
        let Some(rows) = query.select(&timeline, &reader, log.cut)? else {
            bytes = bytes.saturating_mul(4);
            continue;
        };
        // No scan is left running behind our back.
        let _ = early.take().map(thread::JoinHandle::join);
        let troubles = [
            log.damage(),
            LazyCell::get(&present).and_then(|present| present.clone().err()),
            rows.iter().find_map(|row| row.trouble.clone()),
        ];
        let mut remarks: Vec<String> =
            troubles.iter().flatten().map(|error| format!("{}: {error}", TOOL.name)).collect();
        remarks.extend((rows.is_empty() && query.limit > 0).then(|| explain_empty(query, &log.entries)));
        if let Some(at) = rows.first().and_then(|row| query.passed_over(&timeline, &reader, row)) {
            let id = &log.entries[at].id;
            remarks.push(format!(
                "This passes over a newer turn that lost only something in git. For that one: oops revert {id} --git"
            ));
        }
        if rows.is_empty() && query.view == View::Undoable {
            let inner = Store::all(&store.home)?
                .into_iter()
                .flatten()
                .filter(|other| other.root != store.root && other.root.starts_with(&store.root));
            let hint = |inner: Store| {
                format!(
                    "What was done in a worktree is apart: oops undo -C {}",
                    term::quote(&name::Name::from(inner.root.as_path()))
                )
            };
            remarks.extend(inner.filter(|_| !root::is_off_limits(&store.root)).take(5).map(hint));
        }
        let record = |row: Row| record(store, &log.entries[row.at], &row, with_files.then_some(&objects));
        return Ok((rows.into_iter().map(record).collect(), remarks));
    }
}

fn record(store: &Store, entry: &Entry, row: &Row, objects: Option<&Objects>) -> Snapshot {
    let lossy = row.paths.iter().any(|path| path.hex_if_lossy().is_some());
    Snapshot {
        changes: change::counts(&row.changes),
        reverted: row.reverted,
        lost_refs: row.lost_refs,
        paths: row.paths.iter().map(|path| if path.is_empty() { ".".into() } else { path.lossy() }).collect(),
        paths_hex: row.paths.iter().filter(|_| lossy).map(|path| name::hex(path)).collect(),
        files: objects.map(|objects| row.changes.iter().map(|change| file(objects, change)).collect()),
        ..entry.record(store)
    }
}

fn file(objects: &Objects, change: &Delta) -> File {
    let content = |node: &Node| match node.blob() {
        Some(id) => objects.size(id).ok().filter(|size| *size <= patch::MAX_TEXT).and_then(|_| objects.read(id).ok()),
        None => node.is_absent().then(Vec::new),
    };
    let (added, removed) = content(&change.before)
        .zip(content(&change.after))
        .and_then(|(old, new)| patch::count_lines(&old, &new))
        .unzip();
    File {
        path: change.path.lossy(),
        path_hex: change.path.hex_if_lossy(),
        status: change::status(change),
        added,
        removed,
    }
}

fn explain_empty(query: &Query, entries: &[Entry]) -> String {
    let hidden = entries.iter().filter(|entry| query.admits(entry)).count();
    match query.view {
        View::Undoable if !query.paths.is_empty() => {
            "There is nothing to undo for that path. `oops list -- PATH` shows every change to it.".into()
        }
        View::Undoable => "There is nothing to undo: no turn, command or restore has changes that still stand.\n\
                           For damage to git, add --git; for an ignored file that was overwritten, --ignored.\n\
                           `oops list --all` shows every snapshot, and `oops to ID` goes back to one."
            .into(),
        View::Redoable => {
            "There is nothing to redo: nothing has been undone since the last turn that changed a file.".into()
        }
        _ if !query.paths.is_empty() => {
            "No listed change touches that path. `oops status` says whether it is covered.".into()
        }
        _ if hidden > 0 => format!(
            "Nothing to list: the {} that match changed no file or are not listed by default. Add --all to see them.",
            term::count(hidden, "snapshot")
        ),
        _ if query.is_filtered() => "No snapshot matches. `oops list --all` shows every one.".into(),
        _ => "Every snapshot has been dropped. `oops snap` takes a new one.".into(),
    }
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
            term::print(all.into_iter().map(|status| jsonl::line(&Record::Status(status.into()))).collect::<String>())?
        }
    }
    Ok(exit)
}
