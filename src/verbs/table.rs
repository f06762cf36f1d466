//! The verbs, and the tool that each stands for.

use oops_common::cli::Tool;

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

/// The command's interface. Its flags are those of the verb's tool.
pub const TOOL: Tool = Tool {
    name: "oops",
    about: "the undo button for coding agents",
    usage: &["[VERB] [OPTION]..."],
    flags: &[],
    notes: "",
};
