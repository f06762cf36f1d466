//! The flags and the help text.

use oops_common::cli::{Tool, flag};

/// The command's interface.
pub const TOOL: Tool = Tool {
    name: "oops-restore",
    about: "go back to a snapshot, or take one turn or command back",
    usage: &[
        "[ID] [OPTION]... [--] [PATH]...",
        "--revert [ID]... [OPTION]... [--] [PATH]...",
        "--undo | --redo [OPTION]... [--] [PATH]...",
    ],
    flags: &[
        flag(&["--revert"], "", "take back only its changes, and keep the rest"),
        flag(&["--undo"], "", "revert the last thing done"),
        flag(&["--redo"], "", "revert the last undo"),
        flag(&["-n", "--dry-run"], "", "preview, and change nothing"),
        flag(&["-f", "--force", "--yes"], "", "do not ask; alone, this takes back only files"),
        flag(&["--git"], "", "put branches, stash, HEAD and index back too"),
        flag(&["--ignored"], "", "roll modified local data back too"),
        flag(&["--all"], "", "both --git and --ignored"),
        flag(&["--chat"], "", "rewind the Claude Code conversation too"),
        flag(&["--except"], "PATH", "leave PATH as it is"),
        flag(&["--hunk"], "ID", "of its file, take back only this hunk; see oops-show(1)"),
        flag(&["--on-conflict"], "WHAT", "abort (the default), markers or skip"),
        flag(&["--diff"], "", "print what would be taken back as a patch"),
        flag(&["--binary"], "", "with --diff, spell binary files out"),
        flag(&["-R", "--reverse"], "", "with --diff, go from the files to what they would become"),
        flag(&["--into"], "DIR", "write the snapshot to an empty directory"),
        flag(&["--plan"], "FINGERPRINT", "stop unless the plan is that of an earlier dry run"),
        flag(&["--defaults"], "", "about git and local data, do as Enter would"),
        flag(&["--prefer-session"], "ID", "with --undo, take that session's last turn first"),
        flag(&["--patch"], "", "with --diff, show a pending sandbox as a patch too"),
        flag(&["--overwrite"], "", "with --undo, discard a pending clone unsaved"),
    ],
    notes: "With no ID, it reads records from oops-list on standard input. It previews and
asks, and saves all that it replaces, so a restore can be taken back too.
To see what a row itself did, use `oops log -p`. See oops-restore(1).",
};
