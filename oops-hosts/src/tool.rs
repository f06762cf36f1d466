//! The kinds of tool that agents have.

use oops_common::system::System;
use oops_shell::Dialect;

/// What a host's tool is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ToolKind {
    /// It changes no file. A subagent's calls come as events of their own.
    Reader,
    /// A POSIX shell, on every system.
    Bash,
    /// PowerShell, on every system.
    PowerShell,
    /// PowerShell on Windows, and a POSIX shell elsewhere.
    Shell,
    /// The same, but Git Bash for an agent that was started there.
    InheritedShell,
    /// A POSIX shell, for a command that goes on after the call.
    BackgroundShell,
    /// It writes one file, or applies a patch.
    Edit,
    /// It removes one file.
    Delete,
    /// It applies a patch in Codex's form.
    Patch,
    /// It leaves the session's worktree, and may remove it.
    LeaveWorktree,
}

impl ToolKind {
    /// The language of its commands, if it is a shell.
    pub(crate) fn dialect(self, system: System, is_in_git_bash: bool) -> Option<Dialect> {
        match self {
            ToolKind::PowerShell => Some(Dialect::PowerShell),
            ToolKind::Shell if system == System::Windows => Some(Dialect::PowerShell),
            ToolKind::InheritedShell if system == System::Windows && !is_in_git_bash => Some(Dialect::PowerShell),
            ToolKind::Bash | ToolKind::Shell | ToolKind::InheritedShell | ToolKind::BackgroundShell => {
                Some(Dialect::Posix)
            }
            _ => None,
        }
    }
}
