//! The flags, and what a command line asks for.

use std::time::Duration;

use oops_common::{
    Error, Result,
    cli::{Args, Tool, flag},
};
use oops_store::settings;

/// The command's interface.
pub const TOOL: Tool = Tool {
    name: "oops-prune",
    about: "remove old snapshots, give the space back, and check the store",
    usage: &[
        "[--all-projects] [--keep-last N] [--keep-within SPAN] [--max-size SIZE] [-n] [-q]",
        "--drop [ID...] | --pin ID | --unpin ID | --forget PATH",
        "--check [--repair] [--all-projects]",
        "--purge",
    ],
    flags: &[
        flag(&["--all-projects"], "", "work on every project"),
        flag(&["--keep-last"], "N", "keep the last N listed snapshots (30)"),
        flag(&["--keep-within"], "SPAN", "and all that is younger than SPAN (7d)"),
        flag(&["--max-size"], "SIZE", "but no more than fits in SIZE (5g)"),
        flag(&["-n", "--dry-run"], "", "say what would go, and change nothing"),
        flag(&["-q", "--quiet"], "", "print nothing unless something is wrong"),
        flag(&["--drop"], "", "remove the turns with these IDs, or those on stdin"),
        flag(&["--pin"], "ID", "never prune this snapshot or its turn"),
        flag(&["--unpin"], "ID", "take a pin away"),
        flag(&["--forget"], "PATH", "take a file out of every snapshot, bytes and all"),
        flag(&["--check"], "", "hash all that is stored, and walk every snapshot"),
        flag(&["--repair"], "", "with --check, drop what is damaged, and name it"),
        flag(&["--purge"], "", "remove every project's store, pins and all, unasked"),
        flag(&["--auto"], "", "prune every project if that is due, as the hook does"),
    ],
    notes: "Nobody has to run this: the hook starts it when it is due. See oops-prune(1).",
};

/// What a command line asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Prune,
    Drop,
    Pin,
    Unpin,
    Forget,
    Check,
    Auto,
    Purge,
}

/// The flag of each action but [`Action::Prune`], which needs none.
const ACTIONS: [(&str, Action); 7] = [
    ("--drop", Action::Drop),
    ("--pin", Action::Pin),
    ("--unpin", Action::Unpin),
    ("--forget", Action::Forget),
    ("--check", Action::Check),
    ("--auto", Action::Auto),
    ("--purge", Action::Purge),
];

impl Action {
    /// Checks that the flags and operands fit together.
    pub fn of(args: &Args) -> Result<Action> {
        args.one_of(&ACTIONS.map(|(flag, _)| flag))?;
        let action = match ACTIONS.iter().find(|(flag, _)| args.has(flag)) {
            Some((_, action)) => *action,
            None => Action::Prune,
        };
        if action == Action::Purge && args.has("--dry-run") {
            return Err(Error::usage("--purge has no dry run; `oops-list --projects` shows what it would remove"));
        }
        if action != Action::Drop {
            args.at_most(0, "to remove one snapshot, use --drop ID")?;
        }
        if !args.rest.is_empty() {
            return Err(Error::usage("to remove a path, use --forget PATH"));
        }
        if args.has("--repair") && (action != Action::Check || args.has("--dry-run")) {
            return Err(Error::usage("--repair goes with --check, and has no dry run"));
        }
        if args.has("--all-projects") && !matches!(action, Action::Prune | Action::Check | Action::Auto) {
            return Err(Error::usage("--all-projects goes only with pruning and --check"));
        }
        Ok(action)
    }
}

/// How to prune. The first three fields override the settings `oops.keepLast`, `oops.keepWithin` and `oops.maxStore`.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub keep_last: Option<usize>,
    pub keep_within: Option<Duration>,
    pub max_size: Option<u64>,
    pub dry_run: bool,
    /// The hook has started this run, with `--auto`, and nobody reads its output.
    pub is_automatic: bool,
}

impl Options {
    pub fn of(args: &Args) -> Result<Options> {
        Ok(Options {
            keep_last: args.parsed("--keep-last", "a number", |text| text.parse().ok())?,
            keep_within: args.parsed("--keep-within", "a length of time such as 7d or 12h", settings::parse_span)?,
            max_size: args.parsed("--max-size", "a size such as 500m or 5g", settings::parse_size)?,
            dry_run: args.has("--dry-run"),
            is_automatic: args.has("--auto"),
        })
    }
}
