//! All that oops needs to know of an agent.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use oops_common::{Error, Result, home};
use serde_json::Value;

use crate::{
    entry::HookEntry,
    hook::{Hook, Moment, Version},
    launch::Launch,
    reply::Reply,
    setup::{Obstacle, Setup},
    tool::ToolKind,
    wired::Wired,
};

/// One of the listed agents, or the sender of a neutral event.
pub type Host = &'static dyn Agent;

/// One agent. Most copy Claude Code, so that is what a method does unless the agent's file says otherwise.
pub trait Agent: Sync {
    /// Its name in `--agent` and in the timeline.
    fn name(&self) -> &'static str;

    /// Its name for people.
    fn title(&self) -> &'static str;

    /// What chooses it on a command line, with a space before that.
    fn flag(&self) -> String {
        format!(" --agent {}", self.name())
    }

    // Its events.

    /// The events that `install` wires.
    fn hooks(&self) -> &'static [Hook];

    /// What the event of this name means.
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

    /// The names of its tools, with spaces between them, by what they do.
    fn tools(&self) -> &'static [(ToolKind, &'static str)];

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

    /// The usual directory of the user's settings, relative to the home directory.
    fn user_dir_name(&self) -> String {
        format!(".{}", self.name())
    }

    /// The directory of a project's settings, relative to its root.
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

    /// The form of its settings files.
    fn format(&self) -> Format {
        Format::Json
    }

    /// What goes into an event's list.
    fn entry(&self, hook: &Hook, launch: &Launch) -> HookEntry;

    /// Whether the matcher of one of our hooks can match a call.
    fn sees_some_call(&self, _wired: &Wired) -> bool {
        true
    }

    /// Names a setting whose value has the wrong type, if that makes it skip the whole file.
    fn mistyped(&self, _settings: &Value) -> Option<String> {
        None
    }

    /// The settings that turn our hooks off.
    fn obstacles(&self, _setup: &Setup) -> Vec<Obstacle> {
        Vec::new()
    }

    /// Why it does not trust our hooks yet. A flag on its command line can overrule this.
    fn distrust(&self, _setup: &Setup) -> Option<Obstacle> {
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

    // What follows from the above.

    /// The directory of the user's settings.
    fn user_dir(&self) -> Result<PathBuf> {
        let dir = self.moved_user_dir().or_else(|| Some(home::home_dir()?.join(self.user_dir_name())));
        Ok(std::path::absolute(dir.ok_or_else(|| Error::new("there is no home directory; set HOME"))?)?)
    }

    /// The file that gets the user's hooks.
    fn user_file(&self) -> Result<PathBuf> {
        Ok(self.user_dir()?.join(self.file_name()))
    }

    /// The file that gets a project's hooks.
    fn project_file(&self, project: &Path) -> PathBuf {
        project.join(self.project_dir_name()).join(self.file_name())
    }

    /// The files that it reads hooks from, the weakest first.
    fn settings_files(&self, project: &Path) -> Vec<PathBuf> {
        let mut files: Vec<PathBuf> = self.user_file().into_iter().chain([self.project_file(project)]).collect();
        files.dedup();
        files.extend(self.other_files().iter().map(|file| project.join(file)));
        files
    }

    /// Our hooks for those of its events that mean one thing.
    fn wired_at<'a>(&self, setup: &'a Setup, moment: Moment) -> Vec<Wired<'a>> {
        setup.wired().into_iter().filter(|wired| self.moment(wired.event) == Some(moment)).collect()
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
    /// A program that is all ours, with the JSON inside it.
    Script {
        /// The text before the JSON.
        head: &'static str,
        /// The text after it.
        tail: &'static str,
    },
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
