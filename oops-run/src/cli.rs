//! The flags, and what a command line asks for.

#![cfg_attr(not(unix), allow(dead_code, reason = "only a sandbox reads the details of an action"))]

use std::ffi::OsString;

use oops_common::{
    Error, Result,
    cli::{Args, Tool, flag},
};

/// The interface of `oops-run`.
pub const TOOL: Tool = Tool {
    name: "oops-run",
    about: "run a command in a copy-on-write sandbox",
    usage: &[
        "[--backend overlay|clone] [-q] \"SHELL TEXT\"",
        "[--backend overlay|clone] [-q] -- COMMAND ARG...",
        "--diff [--porcelain [-z] | --patch] [-- PATH...]",
        "--commit [-n] [--overwrite] [-- PATH...]",
        "--discard [-n] [--overwrite]",
        "--status [--all]",
    ],
    flags: &[
        flag(&["--backend"], "NAME", "overlay or clone (the default: the first that works)"),
        flag(&["--diff"], "", "show what the pending sandbox has changed"),
        flag(&["--porcelain"], "", "with --diff: one `A path`, `M path` or `D path` a line"),
        flag(&["-z"], "", "with --porcelain: end each with NUL, and quote nothing"),
        flag(&["--patch"], "", "with --diff: print a git patch"),
        flag(&["--commit"], "", "keep the changes, or only those at or under each PATH"),
        flag(&["--discard"], "", "throw the changes away"),
        flag(&["-n", "--dry-run"], "", "show what a commit or a discard would do"),
        flag(&["--overwrite"], "", "commit over newer real files; discard a clone unsaved"),
        flag(&["-f", "--force", "--yes"], "", "accepted and ignored: nothing here asks"),
        flag(&["--status"], "", "print the pending sandbox that covers the directory"),
        flag(&["--all"], "", "with --status: every pending sandbox"),
        flag(&["--clean"], "", "free the space of finished sandboxes (done for you)"),
        flag(&["-q", "--quiet"], "", "leave out the reminder after a run"),
    ],
    notes: "\
Only writes under the working directory are covered. Writes elsewhere, the
network, databases and daemons are real. Further runs stack on the pending one.

overlay (Linux 5.11+) never touches the real files before a commit; `git mv` of
a directory fails there. clone (APFS, btrfs, XFS) runs on the real files and
puts a copy back at a discard, which takes others' writes back too; keep it
away from cloud-synced folders.

A run exits with the command's status, or 125 if there is no sandbox, and then
the command has not run. A commit exits 3 if a real file has changed since.",
};

/// How a sandbox is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend {
    /// Writes go to a layer over the real files.
    Overlay,
    /// Writes are real, and a copy waits to be put back.
    Clone,
}

impl Backend {
    /// Every backend, the strongest first.
    pub const ALL: [Backend; 2] = [Backend::Overlay, Backend::Clone];

    /// Its name in flags and records.
    pub fn name(self) -> &'static str {
        match self {
            Backend::Overlay => "overlay",
            Backend::Clone => "clone",
        }
    }
}

/// What to run, and how.
#[derive(Debug, PartialEq, Eq)]
pub struct Job {
    pub program: OsString,
    pub arguments: Vec<OsString>,
    /// The command as the user would type it.
    pub text: String,
    pub backend: Option<Backend>,
}

/// What a command line asks for.
#[derive(Debug, PartialEq, Eq)]
pub enum Action {
    Run(Job),
    Diff,
    Commit,
    Discard,
    Status,
    Clean,
}

/// The flags that choose an action. With none of them, a command is run.
const VERBS: [&str; 5] = ["--diff", "--commit", "--discard", "--status", "--clean"];

/// Refuses a flag that means nothing with the action given. To ignore `-n` would be to do the thing for real.
fn require_fitting_flags(args: &Args) -> Result<()> {
    /// Each flag, and the actions that take it.
    const TAKEN_BY: &[(&str, &[&str])] = &[
        ("--porcelain", &["--diff"]),
        ("--patch", &["--diff"]),
        ("-z", &["--diff"]),
        ("--dry-run", &["--commit", "--discard"]),
        ("--overwrite", &["--commit", "--discard"]),
        ("--all", &["--status"]),
    ];
    if args.has("--backend") && VERBS.iter().any(|verb| args.has(verb)) {
        return Err(Error::usage("--backend goes with a command"));
    }
    for (flag, verbs) in TAKEN_BY {
        if args.has(flag) && !verbs.iter().any(|verb| args.has(verb)) {
            return Err(Error::usage(format!("{flag} goes with {}", verbs.join(" or "))));
        }
    }
    args.one_of(&["--porcelain", "--patch"])?;
    if args.has("-z") && !args.has("--porcelain") {
        return Err(Error::usage("-z goes with --porcelain"));
    }
    Ok(())
}

impl Action {
    /// Checks that the flags and operands fit together.
    pub fn of(args: &Args) -> Result<Action> {
        let verb = args.one_of(&VERBS)?;
        require_fitting_flags(args)?;
        let Some(verb) = verb else { return Job::of(args).map(Action::Run) };
        let action = match verb {
            "--diff" => Action::Diff,
            "--commit" => Action::Commit,
            "--discard" => Action::Discard,
            "--status" => Action::Status,
            _ => Action::Clean,
        };
        let has_paths = !args.operands.is_empty() || !args.rest.is_empty();
        if has_paths && !matches!(action, Action::Diff | Action::Commit) {
            let hint = if action == Action::Discard { "; commit the paths to keep, then discard the rest" } else { "" };
            return Err(Error::usage(format!("{verb} takes no paths{hint}")));
        }
        args.at_most(0, "paths go after --")?;
        if args.rest.iter().any(|path| path.is_empty()) {
            return Err(Error::usage("a path is empty; `.` names the whole directory"));
        }
        Ok(action)
    }
}

impl Job {
    fn of(args: &Args) -> Result<Job> {
        let backend = args.choice("--backend", &Backend::ALL.map(|backend| (backend.name(), backend)))?;
        match (&args.operands[..], &args.rest[..]) {
            ([], []) => Err(Error::usage("there is no command to run")),
            ([script], []) => Ok(Job {
                program: "/bin/sh".into(),
                arguments: vec!["-c".into(), "--".into(), script.clone()],
                text: script.to_string_lossy().into_owned(),
                backend,
            }),
            ([], words @ [program, arguments @ ..]) => {
                let quoted: Vec<_> =
                    words.iter().map(|word| oops_common::term::quote(word.as_encoded_bytes())).collect();
                Ok(Job { program: program.clone(), arguments: arguments.to_vec(), text: quoted.join(" "), backend })
            }
            _ => Err(Error::usage("quote the command as one word, or put -- before it")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn action(words: &str) -> Result<Action> {
        Action::of(&TOOL.parse(words.split_terminator(' ').map(OsString::from))?)
    }

    #[test]
    fn words_after_the_dashes_are_the_command() {
        let Ok(Action::Run(job)) = action("-- rm --diff *") else { panic!("not a run") };
        assert_eq!((job.program, job.text), ("rm".into(), "rm --diff '*'".into()));
    }

    #[test]
    fn nothing_that_narrows_an_action_is_ignored() {
        for words in
            ["", "rm a", "-n make", "--discard -- a", "--discard a", "--commit a", "--commit --  a", "--diff -z"]
        {
            assert_eq!(action(words).unwrap_err().exit, oops_common::Exit::Usage, "{words}");
        }
    }
}
