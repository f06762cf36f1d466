//! `oops-show`: what a row did, a file at a point, or two points compared.
//!
//! `wanted` says which rows are asked for, `rows` finds out what each did, and `file` what happened to one file. `text`
//! prints that for people, in a `form`. `cat` and `diff` are about snapshots, and not about rows.

mod cat;
mod diff;
mod file;
mod form;
mod rows;
mod text;
mod wanted;

use std::process::ExitCode;

use form::Form;
use oops_common::{
    Error, Exit, Result,
    cli::{Args, Tool, flag},
    jsonl, term,
};
use oops_store::root;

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

/// Runs the command.
pub fn main() -> ExitCode {
    TOOL.main(run)
}

fn run(args: &Args) -> Result<Exit> {
    match args.one_of(&["--cat", "--diff"])? {
        Some("--cat") => cat::run(args),
        Some(_) => diff::run(args),
        None => show_rows(args),
    }
}

/// What is printed for one row.
struct Page {
    /// Its place in the output.
    order: usize,
    bytes: Vec<u8>,
}

fn show_rows(args: &Args) -> Result<Exit> {
    let form = Form::of(args);
    let dir = args.dir()?;
    let mut pages = Vec::new();
    let mut exit = Exit::Done;
    for mut project in wanted::by_project(args)? {
        if !args.rest.is_empty() {
            let paths: Vec<_> =
                args.rest.iter().flat_map(|path| root::keys_of(path, &dir, &project.store.root)).collect();
            for wanted in &mut project.rows {
                wanted.row.snapshot.set_paths(&paths);
            }
        }
        for (wanted, shown) in project.rows.iter().zip(rows::show(&project.store, &project.rows, form)?) {
            let order = wanted.order;
            match shown {
                Ok(shown) if form.as_records => pages.push(Page { order, bytes: jsonl::line(&shown.row).into_bytes() }),
                Ok(shown) => pages.push(Page { order, bytes: text::row(&shown, form) }),
                Err(error) => exit = TOOL.report(&Error { exit: Exit::Partial, ..error }),
            }
        }
    }
    if pages.is_empty() {
        // If no row could be shown, nothing was done even in part.
        return Ok(if exit == Exit::Done { Exit::Done } else { Exit::Failed });
    }
    pages.sort_by_key(|page| page.order);
    let pages: Vec<Vec<u8>> = pages.into_iter().map(|page| page.bytes).collect();
    if form.as_records {
        term::print(pages.concat())?;
    } else {
        term::page(&pages.join(&b'\n'))?;
    }
    Ok(exit)
}
