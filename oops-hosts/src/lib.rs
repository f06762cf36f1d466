//! The coding agents that oops plugs into. Each has one file in `agents/`, with its events, tools, replies and settings.
//!
//! Most agents copy Claude Code, so that is what the methods of [`Agent`] do unless a file says otherwise.

mod agents;
mod event;
mod launch;
mod reply;
pub mod settings;
mod setup;
mod splice;
mod tool;

use std::{
    fmt,
    path::{Path, PathBuf},
};

pub use agents::{ALL, CLAUDE, sender};
pub use event::{Event, Kind};
use oops_common::{Error, Result, home};
pub use reply::Reply;
use serde_json::Value;
use settings::{Entry, Launch, Wired};
pub use setup::{Block, Setup, shown};
pub use tool::{Action, Call, Tool};

/// One of [`ALL`], or the sender of a neutral event.
pub type Host = &'static dyn Agent;

/// What an event means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    /// A session begins.
    Start,
    /// The user sends a prompt.
    Prompt,
    /// The user types a command such as `/oops`.
    Slash,
    /// A call is about to run.
    Before,
    /// A call has ended.
    After,
    /// A turn ends, and the user sees what the hook says.
    Stop,
    /// A turn ends, and nobody reads the hook's answer.
    Abort,
}

/// A client's version.
pub type Version = [u32; 3];

/// An event that `install` wires.
#[derive(Clone, Copy, Debug)]
pub struct Hook {
    /// The host's name for it.
    pub event: &'static str,
    /// What it means.
    pub moment: Moment,
    /// The oldest client that is known to have it.
    pub since: Version,
}

const fn hook(event: &'static str, moment: Moment) -> Hook {
    Hook { event, moment, since: [0; 3] }
}

/// All that oops knows of one agent.
pub trait Agent: Sync {
    /// Its name in `--agent` and in the timeline.
    fn name(&self) -> &'static str;

    /// Its name for people.
    fn title(&self) -> &'static str;

    // Its events.

    /// Those that are wired.
    fn hooks(&self) -> &'static [Hook];

    /// What one of them means.
    fn moment(&self, event: &str) -> Option<Moment> {
        self.hooks().iter().find(|hook| hook.event == event).map(|hook| hook.moment)
    }

    /// Whether a payload looks like its own. This is asked only if no `--agent` names the sender.
    fn has_sent(&self, payload: &Value, event: &str) -> bool;

    /// Gives a payload the fields that Claude Code's would have.
    fn translate(&self, _payload: &mut Value) {}

    /// The directory in which the session began, if it says.
    fn project_dir(&self, payload: &Value, cwd: &Path) -> Option<PathBuf>;

    /// Whether oops can read its transcripts.
    fn has_known_transcripts(&self) -> bool {
        false
    }

    // Its tools.

    /// Their names, with spaces between them, by what they do.
    fn tools(&self) -> &'static [(Tool, &'static str)];

    // Its replies.

    /// The lines of JSON to print. Whatever else the hook printed would reach the model.
    fn reply(&self, reply: Reply, event: &str) -> Vec<Value> {
        reply.as_for_claude(event)
    }

    /// Whether a hook that fails has its call denied, so that it must never fail.
    fn denies_on_failure(&self) -> bool {
        false
    }

    /// What to do when a snapshot has failed, if the way in which the host was started explains that.
    fn explain_failure(&self) -> Option<String> {
        None
    }

    // Its settings.

    /// The program that starts it.
    fn program(&self) -> &'static str {
        self.name()
    }

    /// Where the environment has moved the user's settings.
    fn moved_user_dir(&self) -> Option<PathBuf> {
        None
    }

    /// Where they are otherwise, in the home directory.
    fn user_dir_name(&self) -> String {
        format!(".{}", self.name())
    }

    /// Where a project's are, in its root.
    fn project_dir_name(&self) -> String {
        self.user_dir_name()
    }

    /// The file in either directory that gets the hooks.
    fn file_name(&self) -> &'static str {
        "settings.json"
    }

    /// The other files of a project that it reads hooks from, the weakest first.
    fn other_files(&self) -> &'static [&'static str] {
        &[]
    }

    /// The files that an administrator writes, the weakest first.
    fn managed_files(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    /// The form of those files.
    fn format(&self) -> Format {
        Format::Json
    }

    /// What goes into an event's list.
    fn entry(&self, hook: &Hook, launch: &Launch) -> Entry;

    /// Whether the matcher of one of our hooks can match a call.
    fn sees_some_call(&self, _wired: &Wired) -> bool {
        true
    }

    /// A setting for which it skips the whole file.
    fn mistyped(&self, _settings: &Value) -> Option<String> {
        None
    }

    /// The settings that turn our hooks off.
    fn switches(&self, _setup: &Setup) -> Vec<Block> {
        Vec::new()
    }

    /// Why it does not trust our hooks yet. A flag on its command line can overrule this.
    fn distrust(&self, _setup: &Setup) -> Option<Block> {
        None
    }

    /// What the user must still do after an install.
    fn next_step(&self) -> Option<&'static str> {
        None
    }

    /// The oldest version that is known to have every event, if older ones fail on those that they lack.
    fn current_version(&self) -> Option<Version> {
        None
    }

    /// The skill that makes `/oops` a command.
    fn skill(&self) -> Option<&'static str> {
        None
    }
}

/// The form of a file with hooks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Plain JSON.
    Json,
    /// The same, with a `version` of 1.
    VersionedJson,
    /// JSON that may have comments.
    CommentedJson,
    /// A program that is all ours, with the JSON between these two texts.
    Script(&'static str, &'static str),
}

impl dyn Agent {
    /// What chooses it on a command line, with a space before that.
    pub fn flag(&self) -> String {
        if self == CLAUDE { String::new() } else { format!(" --agent {}", self.name()) }
    }

    /// The directory of the user's settings.
    pub fn user_dir(&self) -> Result<PathBuf> {
        let dir = self.moved_user_dir().or_else(|| Some(home::home_dir()?.join(self.user_dir_name())));
        Ok(std::path::absolute(dir.ok_or_else(|| Error::new("there is no home directory; set HOME"))?)?)
    }

    /// The file that gets the user's hooks.
    pub fn user_file(&self) -> Result<PathBuf> {
        Ok(self.user_dir()?.join(self.file_name()))
    }

    /// The file that gets a project's hooks.
    pub fn project_file(&self, project: &Path) -> PathBuf {
        project.join(self.project_dir_name()).join(self.file_name())
    }

    /// The files that it reads hooks from, the weakest first.
    pub fn settings_files(&self, project: &Path) -> Vec<PathBuf> {
        let mut files: Vec<PathBuf> = self.user_file().into_iter().chain([self.project_file(project)]).collect();
        files.dedup();
        files.extend(self.other_files().iter().map(|file| project.join(file)));
        files
    }
}

impl PartialEq for dyn Agent {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl fmt::Debug for dyn Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
