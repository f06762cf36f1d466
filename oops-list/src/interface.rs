//! The command's name, flags and help.

use oops_common::cli::{Tool, flag};

/// The command's interface.
pub const TOOL: Tool = Tool {
    name: "oops-list",
    about: "show which prompt or command changed what, newest first",
    usage: &["[OPTION]... [-- PATH...]", "--status | --projects"],
    flags: &[
        flag(&["-n", "--limit"], "N", "stop after N rows"),
        flag(&["--steps"], "", "add every step that changed something"),
        flag(&["--no-steps"], "", "leave out the steps of turns, even risky ones"),
        flag(&["-a", "--all"], "", "add every snapshot"),
        flag(&["--undoable"], "", "only what `oops undo` would take back, in its order"),
        flag(&["--redoable"], "", "only what `oops redo` would take back, in its order"),
        flag(&["--git"], "", "with --undoable, the order of `oops undo --git`"),
        flag(&["--ignored"], "", "with --undoable, the order of `oops undo --ignored`"),
        flag(&["--trigger"], "A,B", "only these triggers, such as prompt or pre-bash"),
        flag(&["--session"], "ID", "only one session of an agent"),
        flag(&["--since"], "WHEN", "only since 10m, 2 hours, yesterday, 14:30 or a date"),
        flag(&["--until"], "WHEN", "only up to such a time"),
        flag(&["--grep"], "TEXT", "only rows whose message holds TEXT, steps included"),
        flag(&["--files"], "", "list each row's files"),
        flag(&["--status"], "", "say what is saved, where, and what is not covered"),
        flag(&["--projects"], "", "the same for every project, gone ones too"),
    ],
    notes: "With PATH, only rows that changed it. To get a file back as it was before its
last change:  oops-list -- PATH | oops-restore
See oops-list(1).",
};
