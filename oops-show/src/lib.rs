//! `oops-show`: what a row did, a file at a point, or two points compared.
//!
//! `rows` finds out what each row did, and `file` what happened to one file. `text` prints that for people, and
//! `points` is all that is about snapshots and not rows.

mod file;
mod points;
mod rows;
mod text;

use std::{
    io::{self, IsTerminal},
    process::ExitCode,
};

use oops_common::{
    Error, Exit, Result,
    cli::{Args, Tool, flag},
    home, jsonl,
    record::Row,
    term,
};
use oops_store::{Store, identity, linked, patch, root};
use rows::Wanted;

/// The command's interface.
pub const TOOL: Tool = Tool {
    name: "oops-show",
    about: "show what a row did, a file at a point, or two points compared",
    usage: &["[ID]... [OPTION]... [-- PATH...]", "--cat ID PATH", "--diff ID ID [OPTION]... [--] [PATH]..."],
    flags: &[
        flag(&["-p", "--patch"], "", "show each row's patch (the default)"),
        flag(&["--stat"], "", "list its files, with their counts of lines"),
        flag(&["-s", "--no-patch"], "", "show only the prompt, the commands and the commits"),
        flag(&["--binary"], "", "spell binary files out"),
        flag(&["--cat"], "", "print a file's exact bytes at a point"),
        flag(&["--diff"], "", "print the patch from one point to another"),
    ],
    notes: "With no ID, it reads records from oops-list or oops-find on standard input.
As a point, an ID means the files just before its row. A snapshot's message or
a time, such as @15:00 or @10m, can stand for an ID. See oops-show(1).",
};

/// How much is shown of the files, and how.
#[derive(Clone, Copy, Debug)]
struct Form {
    stat: bool,
    patch: bool,
    /// It is printed as JSON.
    as_records: bool,
    options: patch::Options,
    on_terminal: bool,
}

impl Form {
    fn of(args: &Args) -> Form {
        let stat = args.has("--stat");
        Form {
            stat,
            patch: args.has("--patch") || !stat && !args.has("--no-patch"),
            as_records: !args.text(),
            options: patch::Options { paint: args.paint(), binary: args.has("--binary") },
            on_terminal: io::stdout().is_terminal(),
        }
    }
}

/// Runs the command.
pub fn main() -> ExitCode {
    TOOL.main(run)
}

fn run(args: &Args) -> Result<Exit> {
    match args.one_of(&["--cat", "--diff"])? {
        Some("--cat") => points::cat(args),
        Some(_) => points::diff(args),
        None => show_rows(args),
    }
}

fn show_rows(args: &Args) -> Result<Exit> {
    let form = Form::of(args);
    let dir = args.dir()?;
    let mut pages = Vec::new();
    let mut exit = Exit::Done;
    for (store, mut wanted) in by_project(args)? {
        if !args.rest.is_empty() {
            let paths: Vec<_> = args.rest.iter().map(|path| root::key_of(path, &dir, &store.root)).collect();
            wanted.iter_mut().for_each(|wanted| wanted.row.snapshot.set_paths(&paths));
        }
        for (wanted, shown) in wanted.iter().zip(rows::show(&store, &wanted, form)?) {
            match shown {
                Ok(shown) if form.as_records => pages.push((wanted.order, jsonl::line(&shown.row).into_bytes())),
                Ok(shown) => pages.push((wanted.order, text::row(&shown, form))),
                Err(error) => exit = TOOL.report(&Error { exit: Exit::Partial, ..error }),
            }
        }
    }
    if pages.is_empty() {
        return Ok(if exit == Exit::Done { exit } else { Exit::Failed });
    }
    pages.sort_by_key(|(order, _)| *order);
    let pages: Vec<Vec<u8>> = pages.into_iter().map(|(_, page)| page).collect();
    if form.as_records {
        term::print(pages.concat())?
    } else {
        term::page(&pages.join(&b'\n'))?
    }
    Ok(exit)
}

/// The rows that are asked for, by the store that has them.
fn by_project(args: &Args) -> Result<Vec<(Store, Vec<Wanted>)>> {
    let mut projects: Vec<(Store, Vec<Wanted>)> = Vec::new();
    let mut roots = Vec::new();
    for (order, row) in given(args)?.into_iter().enumerate() {
        let root = row.snapshot.root();
        let at = roots.iter().position(|known| *known == root).unwrap_or(roots.len());
        if at == roots.len() {
            projects.push((store_of(args, &row)?, Vec::new()));
            roots.push(root);
        }
        projects[at].1.push(Wanted { row, order });
    }
    Ok(projects)
}

fn given(args: &Args) -> Result<Vec<Row>> {
    if args.operands.is_empty() {
        if io::stdin().is_terminal() {
            return Err(Error::usage("which row? Give its ID, or try `oops log -p` for all of them"));
        }
        let mut rows = Row::read_stdin()?;
        // A turn shows all that its steps did.
        let whole = rows.iter().filter(|row| row.matches.is_empty());
        let ids: std::collections::HashSet<String> = whole.map(|row| row.snapshot.id.clone()).collect();
        rows.retain(|row| !row.matches.is_empty() || row.step_of.as_ref().is_none_or(|turn| !ids.contains(turn)));
        return Ok(rows);
    }
    let mut rows = Vec::new();
    for word in &args.operands {
        let mut row = Row::default();
        row.snapshot.id = word.to_string_lossy().into_owned();
        rows.push(row);
    }
    Ok(rows)
}

fn store_of(args: &Args, row: &Row) -> Result<Store> {
    if row.snapshot.root.is_empty() {
        return linked::store_at(&args.dir()?, Some(&row.snapshot.id));
    }
    let state_dir = home::state_dir()?;
    let root = identity::current(&state_dir, &row.snapshot.root().to_path())?;
    Store::open(&state_dir, &root)?.ok_or_else(|| Error::new(root::explain_empty(&state_dir, &root)))
}
