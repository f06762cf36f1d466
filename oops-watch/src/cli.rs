//! The flags, and what a command line with no command asks for.

use oops_common::{
    Result,
    cli::{Args, Tool, flag},
};

/// The command's interface.
pub const TOOL: Tool = Tool {
    name: "oops-watch",
    about: "save whenever files change, with or without an agent's hooks",
    usage: &["[-q]", "-- COMMAND [ARG]...", "--status | --stop [--all-projects] | --auto"],
    flags: &[
        flag(&["-q", "--quiet"], "", "do not print the snapshots"),
        flag(&["--status"], "", "say whether the project has a watcher"),
        flag(&["--stop"], "", "end the project's watcher"),
        flag(&["--all-projects"], "", "with --stop, end every project's"),
        flag(&["--auto"], "", "do as oops.watch says; this is what a hook starts"),
    ],
    notes: "With COMMAND, its run is one turn, which `oops undo` takes back. Without, it
saves until you press Ctrl-C. To get a lost file back:
  oops-list -- PATH | oops-restore
See oops-watch(1).",
};

/// What a command line with nothing after `--` asks for.
#[derive(Clone, Copy, Debug)]
pub enum Action {
    Watch,
    Auto,
    Status,
    Stop,
}

impl Action {
    pub fn of(args: &Args) -> Result<Action> {
        args.at_most(0, "a command goes after --, as in `oops watch -- aider`")?;
        match args.one_of(&["--status", "--stop", "--auto"])? {
            Some("--status") => Ok(Action::Status),
            Some("--stop") => Ok(Action::Stop),
            Some(_) => Ok(Action::Auto),
            None => Ok(Action::Watch),
        }
    }
}
