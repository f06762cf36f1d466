//! `oops`: the one word to remember. It only picks the tool, and passes the arguments on.

use std::{
    ffi::OsString,
    path::Path,
    process::{Command, ExitCode, Stdio},
};

use oops_common::{
    Context, Error, Exit, Result,
    cli::Tool,
    home, jsonl,
    record::{Record, Sandbox, Snapshot},
    sibling, term,
};

/// What a verb stands for.
#[derive(Debug)]
pub struct Verb {
    /// The word.
    pub name: &'static str,
    /// What follows it in the help.
    pub operand: &'static str,
    /// The tool, and its first arguments.
    pub runs: &'static [&'static str],
    /// One line of help.
    pub help: &'static str,
}

const fn verb(name: &'static str, operand: &'static str, runs: &'static [&'static str], help: &'static str) -> Verb {
    Verb { name, operand, runs, help }
}

/// Every verb.
pub const VERBS: &[Verb] = &[
    verb("list", "", &["oops-list"], "show which prompt or command changed what (the default)"),
    verb("undo", "", &["oops-restore", "--revert"], "take the last turn back, and keep all that happened since"),
    verb("redo", "", &["oops-restore", "--revert"], "take the last undo back"),
    verb("revert", "ID", &["oops-restore", "--revert"], "take one turn or command back"),
    verb("to", "ID", &["oops-restore"], "go back to a snapshot; with -- PATH, only that file"),
    verb("show", "ID", &["oops-restore", "--dry-run"], "say what `to` would do"),
    verb("diff", "[ID]", &["oops-restore", "--diff"], "show what `undo` or `to` would take back, as a patch"),
    verb("snap", "", &["oops-snap"], "save the project now"),
    verb("status", "", &["oops-list", "--status"], "say what is saved, where, and what is not covered"),
    verb("drop", "ID", &["oops-prune", "--drop"], "remove a snapshot"),
    verb("clean", "", &["oops-prune"], "remove old snapshots, and give the space back"),
    verb("run", "COMMAND", &["oops-run"], "try a command in a sandbox; then `diff`, and `undo` or `commit`"),
    verb("commit", "", &["oops-run", "--commit"], "keep what the sandbox did"),
    verb("install", "", &["oops-hook", "install"], "have your agent save before each step"),
    verb("uninstall", "", &["oops-hook", "uninstall"], "take the hooks out again"),
    verb("doctor", "", &["oops-hook", "doctor"], "check that you are protected"),
];

/// The command's interface. Its flags are those of the verb's tool.
pub const TOOL: Tool = Tool {
    name: "oops",
    about: "the undo button for coding agents",
    usage: &["[VERB] [OPTION]..."],
    flags: &[],
    notes: "",
};

fn help() -> String {
    let verbs: String = VERBS
        .iter()
        .map(|verb| format!("  {:12} {}\n", format!("{} {}", verb.name, verb.operand), verb.help))
        .collect();
    format!(
        "oops: {}\n\nUsage: oops {}\n\n{verbs}\n\
         Lost something? Run `oops undo`. It previews and asks before it changes anything.\n\
         Every verb takes -C DIR, --json, --text, --color WHEN and -h, --help.\n\
         -V, --version prints the version. See oops(1) and oops(7).\n",
        TOOL.about, TOOL.usage[0]
    )
}

/// Runs the command.
pub fn main() -> ExitCode {
    run(std::env::args_os().skip(1).collect()).unwrap_or_else(|error| TOOL.report(&error).into())
}

fn run(mut words: Vec<OsString>) -> Result<ExitCode> {
    let done = |text: String| term::print(text).map(|()| Exit::Done.into());
    // Common flags may stand before the verb.
    let mut at = 0;
    while let Some(word) = words.get(at).and_then(|word| word.to_str()) {
        at += match word {
            "-h" | "--help" => return done(help()),
            "-V" | "--version" => return done(format!("oops {}\n", env!("CARGO_PKG_VERSION"))),
            "-C" | "--color" => 2,
            "--json" | "--text" => 1,
            _ if word.starts_with("--color=") || word.starts_with("-C") => 1,
            _ => break,
        };
    }
    let is_verb = words.get(at).is_some_and(|word| !word.as_encoded_bytes().starts_with(b"-"));
    let mut name = if is_verb { words.remove(at) } else { "list".into() };
    if name == "help" {
        let Some(verb) = words.pop() else { return done(help()) };
        (name, words) = (verb, vec!["--help".into()]);
    }
    let verb = VERBS.iter().find(|verb| name == verb.name).ok_or_else(|| {
        let looks_like_id = name.as_encoded_bytes().iter().all(u8::is_ascii_hexdigit);
        let hint = if ["restore", "checkout", "reset", "rewind", "back"].iter().any(|guess| name == *guess) {
            "; try `oops undo`, or `oops to ID -- PATH`".into()
        } else if ["log", "ls", "history"].iter().any(|guess| name == *guess) {
            "; try `oops list`".into()
        } else if looks_like_id {
            format!("; for that snapshot, try `oops show {0}` or `oops to {0}`", name.display())
        } else {
            String::new()
        };
        Error::usage(format!("there is no verb `{}`{hint}", name.display()))
    })?;
    if words.iter().take_while(|word| *word != "--").any(|word| word == "--help" || word == "-h") {
        term::print(format!("oops {}: {}.\nIt runs `{}`:\n\n", verb.name, verb.help, verb.runs.join(" ")))?;
        return pass_on(&verb.runs[..1], &[], &["--help".into()]);
    }
    if matches!(verb.name, "undo" | "redo" | "diff")
        && let Some(exit) = walk(verb, &words)?
    {
        return Ok(exit);
    }
    pass_on(verb.runs, &[], &words)
}

/// The records that a tool prints, its exit status if that is a failure, and what else it says.
fn records(command: &mut Command) -> Result<(Vec<Record>, Option<ExitCode>, Vec<u8>)> {
    let output = sibling::feed(command.stderr(Stdio::piped()), b"")?;
    let records = jsonl::parse(&output.stdout).unwrap_or_default();
    Ok((records, (!output.status.success()).then(|| Exit::Failed.into()), output.stderr))
}

/// `undo`, `redo` and `diff` without an ID: finds what they are about. Gives `None` if the user has said.
fn walk(verb: &Verb, words: &[OsString]) -> Result<Option<ExitCode>> {
    let tool = Tool { flags: oops_restore::TOOL.flags, ..TOOL };
    let sandbox_tool = Tool { flags: oops_run::TOOL.flags, ..TOOL };
    let parsed = tool.parse(words.to_vec()).or_else(|error| sandbox_tool.parse(words.to_vec()).map_err(|_| error));
    let args = parsed.map_err(|error| Error::usage(format!("{error}; `oops help {}` lists the options", verb.name)))?;
    // `oops undo 2` may well mean two turns, and must not be taken for an ID that starts with 2.
    let is_id = |word: &OsString| word.len() >= 4 && word.as_encoded_bytes().iter().all(u8::is_ascii_hexdigit);
    if verb.name != "diff" && !args.operands.iter().all(is_id) {
        let name = verb.name;
        return Err(Error::usage(format!(
            "`oops {name}` goes one step: run it again for the next. For one file: oops {name} -- PATH"
        )));
    }
    if !args.operands.is_empty() || args.has("--version") {
        return Ok(None);
    }
    let dir = args.dir()?;
    let view = if verb.name == "redo" { "--redoable" } else { "--undoable" };
    let mut list = sibling::command("oops-list");
    list.args(["--json", view, "--limit", "1"])
        .args(["--git", "--ignored"].into_iter().filter(|flag| args.has(flag)))
        .args(args.values("-C").flat_map(|dir| ["-C".as_ref(), dir]));
    if verb.name == "undo" {
        list.arg("--").args(&args.rest);
    }
    let (mut rows, failed, remarks) = records(&mut list)?;
    let row: Option<Box<Snapshot>> =
        rows.pop().and_then(|record| if let Record::Snapshot(row) = record { Some(row) } else { None });

    let pending = |sandbox: &Sandbox| verb.name != "redo" && row.as_ref().is_none_or(|row| row.time <= sandbox.time);
    if let Some(sandbox) = sandboxes(&dir, &[])?.into_iter().find(pending) {
        let (flag, doing) = if verb.name == "diff" { ("--diff", "Showing") } else { ("--discard", "Undoing") };
        term::say(format!("{doing} the pending sandbox: {}", term::cut(&term::one_line(&sandbox.message), 50)));
        return pass_on(&["oops-run", flag], &[], words).map(Some);
    }
    let is_below = |sandbox: &Sandbox| sandbox.dir.to_path().starts_with(&dir);
    if let Some(below) = sandboxes(&dir, &["--all"])?.into_iter().filter(pending).find(is_below) {
        let (name, place) = (verb.name, term::quote(&below.dir));
        let hint = format!("a newer sandbox is pending below here: `oops {name} -C {place}`");
        match row.as_ref().filter(|_| verb.name == "undo") {
            Some(row) => {
                return Err(Error::refused(format!("{hint}\nFor the row before it: `oops revert {}`", row.id)));
            }
            None => term::say(format!("oops: {hint}")),
        }
    }
    // With nothing pending, a sandbox's listing is empty.
    if args.has("--porcelain") {
        return pass_on(&["oops-run", "--diff"], &[], words).map(Some);
    }
    if !remarks.is_empty() {
        term::say(String::from_utf8_lossy(&remarks).trim_end());
    }
    let words: Vec<OsString> = words.iter().filter(|word| *word != "--patch").cloned().collect();
    match row {
        Some(row) => pass_on(verb.runs, &["--revert", &row.id], &words).map(Some),
        None => Ok(Some(failed.unwrap_or(Exit::Done.into()))),
    }
}

/// The pending sandboxes that `oops-run --status` names.
fn sandboxes(dir: &Path, flags: &[&str]) -> Result<Vec<Sandbox>> {
    if !home::state_dir()?.join("sandboxes").is_dir() {
        return Ok(Vec::new());
    }
    let (found, ..) =
        records(sibling::command("oops-run").args(["--json", "--status"]).args(flags).arg("-C").arg(dir))?;
    Ok(found
        .into_iter()
        .filter_map(|record| if let Record::Sandbox(one) = record { Some(one) } else { None })
        .collect())
}

/// Becomes a tool. Text comes first, so that the user's own `--json` wins.
fn pass_on(runs: &[&str], more: &[&str], words: &[OsString]) -> Result<ExitCode> {
    let mut command = sibling::command(runs[0]);
    command.args(&runs[1..]).arg("--text").args(more).args(words);
    #[cfg(unix)]
    let status = Err::<std::process::ExitStatus, _>(std::os::unix::process::CommandExt::exec(&mut command));
    #[cfg(not(unix))]
    let status = command.status();
    Ok(ExitCode::from(status.context(|| sibling::cannot_run(&command))?.code().unwrap_or(1) as u8))
}
