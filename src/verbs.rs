//! `oops`: the one word to remember. It only picks the tool, and passes the arguments on.

use std::{ffi::OsString, process::ExitCode};

use oops_common::{
    Context, Error, Exit, Result,
    cli::{self, Args, Tool},
    sibling, term,
};
use oops_store::{linked, log::Log};

use crate::log;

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
    verb("undo", "[PATH]", &["oops-restore", "--undo"], "take the last turn back, and keep all that happened since"),
    verb("redo", "", &["oops-restore", "--redo"], "take the last undo back"),
    verb("revert", "ID", &["oops-restore", "--revert"], "take one turn or command back"),
    verb("to", "ID", &["oops-restore"], "go back to a snapshot; with -- PATH, only that file"),
    verb("show", "ID", &["oops-restore", "--dry-run"], "say what `to` would do"),
    verb("diff", "[ID]", &["oops-restore", "--diff"], "show what `undo` or `to` would take back; or compare two IDs"),
    verb("log", "[-p]", &["oops-show"], "show what each row did: prompt, commands, commits, patch"),
    verb("cat", "ID PATH", &["oops-show", "--cat"], "print a file as it was just before a row"),
    verb("find", "TEXT", &["oops-find"], "find the rows that added or removed a text"),
    verb("blame", "PATH", &["oops-find", "--blame"], "say which prompt wrote each line"),
    verb("pick", "", &["oops-pick"], "browse turns, files and hunks, and choose what to take back"),
    verb("rescue", "", &["oops-chat", "--rescue"], "recover files that were lost before oops was installed"),
    verb("snap", "", &["oops-snap"], "save the project now"),
    verb("watch", "", &["oops-watch"], "save whenever files change; with -- COMMAND, run any agent"),
    verb("status", "", &["oops-list", "--status"], "say what is saved, where, and what is not covered"),
    verb("adopt", "OLD", &["oops-snap", "--adopt"], "take over the snapshots from before a move to another disk"),
    verb("drop", "ID", &["oops-prune", "--drop"], "remove a snapshot"),
    verb("clean", "", &["oops-prune"], "remove old snapshots, and give the space back"),
    verb("run", "COMMAND", &["oops-run"], "try a command in a sandbox; then `diff`, and `undo` or `commit`"),
    verb("commit", "", &["oops-run", "--commit"], "keep what the sandbox did"),
    verb("install", "", &["oops-hook", "install"], "have your agent save before each step"),
    verb("uninstall", "", &["oops-hook", "uninstall"], "take the hooks out again"),
    verb("doctor", "", &["oops-hook", "doctor"], "check that you are protected"),
];

/// What `oops help VERB` says of a verb that is only one of its tool's uses.
struct Topic {
    verb: &'static str,
    usage: &'static str,
    /// Those of the flags of `oops-restore` that go with it.
    flags: &'static [&'static str],
    notes: &'static str,
}

const TOPICS: &[Topic] = &[
    Topic {
        verb: "undo",
        usage: "[OPTION]... [PATH]...",
        flags: &["-n", "-f", "--git", "--ignored", "--all", "--chat", "--except", "--on-conflict"],
        notes: "It shows all that the last turn did, and asks: about the files, then about git,
then about local data. With a PATH, it takes back the last turn that changed
that, and only there. Run it again for the turn before. `oops redo` takes an
undo back. With -p alone, you choose among its hunks. See oops(1).",
    },
    Topic {
        verb: "redo",
        usage: "[OPTION]... [PATH]...",
        flags: &["-n", "-f", "--except", "--on-conflict"],
        notes: "It previews and asks. It works until an agent changes something again.\nSee oops(1).",
    },
    Topic {
        verb: "revert",
        usage: "ID... [OPTION]... [PATH]...",
        flags: &["-n", "-f", "--git", "--ignored", "--all", "--except", "--on-conflict"],
        notes: "It is `oops undo` for any row of `oops list`, or several. With one ID and -p,\nyou choose among its hunks. See oops(1).",
    },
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
        } else if ["ls", "history"].iter().any(|guess| name == *guess) {
            "; try `oops list`".into()
        } else if looks_like_id {
            format!("; for that snapshot, try `oops show {0}` or `oops to {0}`", name.display())
        } else {
            String::new()
        };
        Error::usage(format!("there is no verb `{}`{hint}", name.display()))
    })?;
    let has = |flag: &str| words.iter().take_while(|word| *word != "--").any(|word| word == flag);
    if has("--help") || has("-h") {
        if verb.name == "log" {
            return done(log::TOOL.help());
        }
        if let Some(topic) = TOPICS.iter().find(|topic| topic.verb == verb.name) {
            return done(topic_help(verb, topic));
        }
        term::print(format!("oops {}: {}.\nIt runs `{}`:\n\n", verb.name, verb.help, verb.runs.join(" ")))?;
        return pass_on(&verb.runs[..1], &[], &["--help".into()]);
    }
    match verb.name {
        // Only a sandbox has such a listing. With none pending, it is empty.
        "diff" if has("--porcelain") => pass_on(&["oops-run", "--diff"], &[], &words),
        "diff" if starts_with_two_ids(&words) => pass_on(&["oops-show", "--diff"], &[], &words),
        "log" => log::run(words),
        "undo" if has("-p") => pass_on(&["oops-pick", "--undo"], &[], &without("-p", words)),
        "revert" if has("-p") => pass_on(&["oops-pick"], &[], &without("-p", words)),
        "diff" if !starts_with_id(&words) => pass_on(verb.runs, &["--undo"], &words),
        "adopt" => pass_on(&verb.runs[..1], &[], &as_value_of("--adopt", words)?),
        _ => pass_on(verb.runs, &[], &words),
    }
}

/// The words for `oops-snap`, with the one operand made the value of a flag.
fn as_value_of(flag: &str, mut words: Vec<OsString>) -> Result<Vec<OsString>> {
    let args = oops_snap::TOOL.parse(words.clone())?;
    let operands: Vec<&OsString> = args.operands.iter().chain(&args.rest).collect();
    let [operand] = operands[..] else {
        return Err(Error::usage("name the one path that the project had before; `oops list --projects` shows them"));
    };
    words.retain(|word| word != "--");
    let at = words.iter().rposition(|word| word == operand).unwrap_or_default();
    words.insert(at, flag.into());
    Ok(words)
}

fn without(flag: &str, mut words: Vec<OsString>) -> Vec<OsString> {
    if let Some(at) = words.iter().position(|word| word == flag) {
        words.remove(at);
    }
    words
}

/// Whether the first operand of `oops diff` stands for a snapshot, and not for a file.
fn starts_with_id(words: &[OsString]) -> bool {
    let Ok(args) = oops_restore::TOOL.parse(words.to_vec()) else { return false };
    let Some(word) = args.operands.first().filter(|word| !is_file(&args, word)) else { return false };
    word.as_encoded_bytes().iter().all(u8::is_ascii_hexdigit) || names_a_snapshot(&args, word)
}

fn starts_with_two_ids(words: &[OsString]) -> bool {
    let Ok(args) = oops_show::TOOL.parse(words.to_vec()) else { return false };
    let [first, second, ..] = &args.operands[..] else { return false };
    !is_file(&args, first) && !is_file(&args, second) && names_a_snapshot(&args, second)
}

fn is_file(args: &Args, word: &OsString) -> bool {
    args.dir().is_ok_and(|dir| dir.join(word).exists())
}

/// A word that names none may be a file that has been deleted.
fn names_a_snapshot(args: &Args, word: &OsString) -> bool {
    let word = word.to_string_lossy();
    let store = args.dir().and_then(|dir| linked::store_at(&dir, Some(&word)));
    store.and_then(|store| Log::read(&store)).is_ok_and(|log| oops_store::log::is_address(&log.entries, &word))
}

fn topic_help(verb: &Verb, topic: &Topic) -> String {
    let own = oops_restore::TOOL.flags.iter().filter(|flag| topic.flags.iter().any(|name| flag.names.contains(name)));
    let flags = cli::list_flags(own.chain(cli::COMMON));
    format!("oops {0}: {1}\n\nUsage: oops {0} {2}\n\n{flags}\n{3}\n", verb.name, verb.help, topic.usage, topic.notes)
}

/// Becomes a tool. Text comes first, so that the user's own `--json` wins.
fn pass_on(runs: &[&str], more: &[&str], words: &[OsString]) -> Result<ExitCode> {
    let mut command = sibling::command(runs[0]);
    command.args(&runs[1..]).arg("--text").args(more).args(words);
    #[cfg(unix)]
    let status = Err::<std::process::ExitStatus, _>(std::os::unix::process::CommandExt::exec(&mut command));
    #[cfg(not(unix))]
    let status = command.status();
    status.map(exit_code).context(|| sibling::cannot_run(&command))
}

/// A tool's status as our own.
pub(crate) fn exit_code(status: std::process::ExitStatus) -> ExitCode {
    ExitCode::from(status.code().unwrap_or(1) as u8)
}
