//! `oops log`: `oops-list | oops-show`, with each flag sent to the tool that has it.

use std::{
    ffi::OsString,
    io::{self, IsTerminal},
    process::{Command, ExitCode, Stdio},
    sync::LazyLock,
};

use oops_common::{
    Context, Error, Result,
    cli::{Args, Flag, Tool, flag},
    sibling,
};

use crate::launch;

/// Without `--limit`, a terminal gets so many rows, as from `oops list`.
const ROWS_ON_A_TERMINAL: &str = "100";

/// The flags of `oops-list` that choose no rows.
const NOT_FOR_LOG: [&str; 4] = ["--status", "--projects", "--files", "--no-steps"];
/// With one of these, a step is a row of its own.
const FINDS_STEPS: [&str; 4] = ["--steps", "--all", "--grep", "--trigger"];

const FOR_SHOW: [Flag; 3] = [
    flag(&["-p", "--patch"], "", "add each row's patch"),
    flag(&["--stat"], "", "add its files, with their counts of lines"),
    flag(&["--binary"], "", "in a patch, spell binary files out"),
];

fn for_list() -> impl Iterator<Item = &'static Flag> {
    oops_list::TOOL.flags.iter().filter(|flag| !NOT_FOR_LOG.iter().any(|name| flag.names.contains(name)))
}

/// The verb's interface.
pub static TOOL: LazyLock<Tool> = LazyLock::new(|| Tool {
    name: "oops log",
    about: "show what each row did, newest first",
    usage: &["[OPTION]... [-- PATH...]", "ID... [-p] [--stat] [-- PATH...]"],
    flags: FOR_SHOW.iter().chain(for_list()).copied().collect::<Vec<_>>().leak(),
    notes: "It runs `oops-list | oops-show`. A patch is what that row did, whatever came\nlater. See oops-show(1).",
});

/// The words that repeat those of some flags that the user gave, with their values.
fn given<'a>(args: &Args, flags: impl IntoIterator<Item = &'a Flag>) -> Vec<OsString> {
    let mut words = Vec::new();
    for flag in flags {
        for value in args.values(flag.names[0]) {
            words.push(flag.names[0].into());
            if !flag.value.is_empty() {
                words.push(value.into());
            }
        }
    }
    words
}

pub(crate) fn run(words: Vec<OsString>) -> Result<ExitCode> {
    let args = TOOL.parse([OsString::from("--text")].into_iter().chain(words))?;
    let dir = args.dir()?;
    let (mut paths, ids): (Vec<_>, Vec<_>) = args.operands.iter().partition(|word| dir.join(word).exists());
    paths.extend(&args.rest);
    let filters = given(&args, for_list());

    let mut show = sibling::command("oops-show");
    show.arg("-C").arg(&dir).arg(if args.text() { "--text" } else { "--json" }).args(given(&args, &FOR_SHOW));
    show.arg("--color").arg(args.string("--color").unwrap_or("auto".into()));
    if !args.has("--patch") && !args.has("--stat") {
        show.arg("--no-patch");
    }
    if let Some(id) = ids.first() {
        if !filters.is_empty() {
            return Err(Error::usage(format!(
                "`{}` is no file, and an ID takes no filter; paths go after --",
                id.display()
            )));
        }
        return launch::wait_for(show.args(ids).arg("--").args(paths));
    }

    let mut list = sibling::command("oops-list");
    list.arg("-C").arg(&dir).arg("--json");
    if !FINDS_STEPS.iter().any(|name| args.has(name)) {
        list.arg("--no-steps");
    }
    if io::stdout().is_terminal() {
        list.args(["--limit", ROWS_ON_A_TERMINAL]);
    }
    list.args(filters).arg("--").args(paths);
    pipe(list, show)
}

/// Runs `list | show`. If `list` fails, its status is the one that counts.
fn pipe(mut list: Command, mut show: Command) -> Result<ExitCode> {
    let mut listing = list.stdout(Stdio::piped()).spawn().context(|| sibling::cannot_run(&list))?;
    show.stdin(listing.stdout.take().map_or_else(Stdio::null, Stdio::from));
    let shown = launch::wait_for(&mut show);
    // The command holds the reading end of the pipe. While that is open, `list` may wait for ever to write the rest.
    drop(show);
    let listed = listing.wait().context(|| sibling::cannot_run(&list))?;
    if listed.success() { shown } else { Ok(launch::exit_code(listed)) }
}
