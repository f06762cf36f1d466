//! The agents that oops plugs into: where their settings are, and what their events are called.

use std::{
    env,
    path::{Path, PathBuf},
};

use oops_common::{Error, Result, home};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Host {
    #[default]
    Claude,
    Codex,
    Gemini,
    Cursor,
}

/// What an event means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    Start,
    Prompt,
    Slash,
    Before,
    After,
    /// A turn ends, and the user sees what the hook says.
    Stop,
    /// A turn ends, and nobody reads the hook's answer.
    Abort,
}

/// A client's version.
pub type Version = [u32; 3];

/// The oldest Claude Code that is known to have every event, and hooks that run without a shell.
pub const CURRENT_CLAUDE: Version = [2, 1, 358];

/// An event that `install` wires.
#[derive(Clone, Copy, Debug)]
pub struct Hook {
    pub event: &'static str,
    pub moment: Moment,
    /// The oldest client that is known to have it.
    pub since: Version,
}

const fn hook(event: &'static str, moment: Moment) -> Hook {
    Hook { event, moment, since: [0; 3] }
}

const CLAUDE: &[Hook] = &[
    hook("SessionStart", Moment::Start),
    hook("UserPromptSubmit", Moment::Prompt),
    Hook { since: CURRENT_CLAUDE, ..hook("UserPromptExpansion", Moment::Slash) },
    hook("PreToolUse", Moment::Before),
    Hook { since: CURRENT_CLAUDE, ..hook("PreSkillShellCommand", Moment::Before) },
    hook("PostToolUse", Moment::After),
    Hook { since: [2, 1, 50], ..hook("PostToolUseFailure", Moment::After) },
    hook("Stop", Moment::Stop),
    Hook { since: CURRENT_CLAUDE, ..hook("StopFailure", Moment::Abort) },
    Hook { since: CURRENT_CLAUDE, ..hook("Interrupt", Moment::Abort) },
    Hook { since: [2, 1, 50], ..hook("SessionEnd", Moment::Abort) },
];

const CODEX: &[Hook] = &[
    hook("SessionStart", Moment::Start),
    hook("UserPromptSubmit", Moment::Prompt),
    hook("PreToolUse", Moment::Before),
    hook("PostToolUse", Moment::After),
    hook("Stop", Moment::Stop),
    hook("Interrupt", Moment::Abort),
    hook("SessionEnd", Moment::Abort),
];

const GEMINI: &[Hook] = &[
    hook("SessionStart", Moment::Start),
    hook("BeforeAgent", Moment::Prompt),
    hook("BeforeTool", Moment::Before),
    hook("AfterTool", Moment::After),
    hook("AfterAgent", Moment::Stop),
    hook("SessionEnd", Moment::Abort),
];

const CURSOR: &[Hook] = &[
    hook("sessionStart", Moment::Start),
    hook("beforeSubmitPrompt", Moment::Prompt),
    hook("preToolUse", Moment::Before),
    hook("postToolUse", Moment::After),
    hook("postToolUseFailure", Moment::After),
    hook("stop", Moment::Abort),
    hook("sessionEnd", Moment::Abort),
];

/// Cursor's events for one kind of tool. They are understood, for those who wire them by hand.
const CURSOR_BY_TOOL: &[Hook] = &[
    hook("beforeShellExecution", Moment::Before),
    hook("afterShellExecution", Moment::After),
    hook("beforeMCPExecution", Moment::Before),
    hook("afterMCPExecution", Moment::After),
    hook("afterFileEdit", Moment::After),
];

impl Host {
    pub const ALL: [Host; 4] = [Host::Claude, Host::Codex, Host::Gemini, Host::Cursor];

    /// Its name in `--agent` and in the timeline.
    pub fn name(self) -> &'static str {
        match self {
            Host::Claude => "claude",
            Host::Codex => "codex",
            Host::Gemini => "gemini",
            Host::Cursor => "cursor",
        }
    }

    /// What chooses it on a command line, with a space before that.
    pub fn flag(self) -> String {
        if self == Host::default() { String::new() } else { format!(" --agent {}", self.name()) }
    }

    pub fn title(self) -> &'static str {
        match self {
            Host::Claude => "Claude Code",
            Host::Codex => "Codex CLI",
            Host::Gemini => "Gemini CLI",
            Host::Cursor => "Cursor",
        }
    }

    pub fn hooks(self) -> &'static [Hook] {
        match self {
            Host::Claude => CLAUDE,
            Host::Codex => CODEX,
            Host::Gemini => GEMINI,
            Host::Cursor => CURSOR,
        }
    }

    /// What one of this host's events means.
    pub fn moment(self, event: &str) -> Option<Moment> {
        let more = if self == Host::Cursor { CURSOR_BY_TOOL } else { &[] };
        self.hooks().iter().chain(more).find(|hook| hook.event == event).map(|hook| hook.moment)
    }

    /// The directory of the user's settings.
    pub fn user_dir(self) -> Result<PathBuf> {
        let set = |name| env::var_os(name).filter(|dir| !dir.is_empty()).map(PathBuf::from);
        let moved = match self {
            Host::Claude => set("CLAUDE_CONFIG_DIR"),
            Host::Codex => set("CODEX_HOME"),
            Host::Gemini => set("GEMINI_CLI_HOME").map(|home| self.project_dir(&home)),
            Host::Cursor => None,
        };
        let dir = moved.or_else(|| Some(self.project_dir(&home::home_dir()?)));
        Ok(std::path::absolute(dir.ok_or_else(|| Error::new("there is no home directory; set HOME"))?)?)
    }

    /// The directory of a project's settings.
    pub fn project_dir(self, project: &Path) -> PathBuf {
        project.join(format!(".{}", self.name()))
    }

    /// The file, in such a directory, that holds the hooks.
    pub fn file_name(self) -> &'static str {
        match self {
            Host::Claude | Host::Gemini => "settings.json",
            Host::Codex | Host::Cursor => "hooks.json",
        }
    }
}
