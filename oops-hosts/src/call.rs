//! A tool call, whichever host's tool it is.

use oops_common::{mask::MAX_MESSAGE, record::trigger, system::System};
use oops_shell::{
    Dialect, MAX_PATH,
    patch::{self, EditedFile},
};
use serde_json::Value;

use crate::{agent::Host, agents, tool::ToolKind};

/// What a host's tool is for. Agents borrow each other's names, so a name that its own table lacks is looked up in theirs.
fn kind_of(host: Host, name: &str) -> Option<ToolKind> {
    let mut rows = [host].into_iter().chain(agents::all()).flat_map(|host| host.tools());
    rows.find(|(_, names)| names.split(' ').any(|known| known == name)).map(|(tool, _)| *tool)
}

/// One call.
#[derive(Debug)]
pub struct Call {
    /// The ID that the events before and after it share, if the host gives one.
    pub id: Option<String>,
    /// It goes on after it has returned.
    pub background: bool,
    /// The host's name for the tool.
    pub tool: String,
    /// What it does.
    pub action: Action,
    /// The strings in the input of a tool that is no shell.
    pub texts: Vec<String>,
}

/// What a call does.
#[derive(Debug)]
pub enum Action {
    /// It changes no file.
    Read,
    /// It runs a command.
    Shell {
        /// The text.
        command: String,
        /// Its language.
        dialect: Dialect,
        /// Where, if not in the agent's directory.
        dir: Option<String>,
    },
    /// It changes these files.
    Edit(Vec<EditedFile>),
    /// It deletes the worktree that the session is in.
    RemoveWorktree,
    /// A tool that oops does not know, and the inputs that look like paths.
    Other(Vec<String>),
    /// Its input is missing, or past a limit. This is the trigger of its snapshot.
    Unreadable(&'static str),
}

/// The first of some fields that has any text.
fn text<'a>(input: &'a Value, keys: &[&str]) -> Option<&'a str> {
    keys.iter().find_map(|key| input[key].as_str().filter(|text| !text.is_empty()))
}

impl Call {
    pub(crate) fn read(host: Host, payload: &Value) -> Call {
        let name = payload["tool_name"].as_str().unwrap_or_default();
        let input = &payload["tool_input"];
        let tool = kind_of(host, name);
        let action = Action::of(tool, input);
        let mut texts = Vec::new();
        if matches!(action, Action::Edit(_) | Action::Other(_)) {
            collect_texts(input, &mut texts);
        }
        let is_asked_to_stay = input["run_in_background"] == true || input["is_background"] == true;
        // The host may have sent a slow command to the background by itself.
        let has_stayed = payload["tool_response"]["backgroundTaskId"].is_string();
        Call {
            id: payload["tool_use_id"].as_str().filter(|id| (1..=200).contains(&id.len())).map(String::from),
            background: tool == Some(ToolKind::BackgroundShell) || is_asked_to_stay || has_stayed,
            tool: name.chars().take(MAX_MESSAGE).collect(),
            action,
            texts,
        }
    }

    /// The trigger of the snapshot before it.
    pub fn trigger(&self) -> &'static str {
        match self.action {
            Action::Shell { .. } => trigger::PRE_BASH,
            Action::Edit(_) => trigger::PRE_EDIT,
            Action::Read | Action::Other(_) | Action::RemoveWorktree => trigger::PRE_TOOL,
            Action::Unreadable(trigger) => trigger,
        }
    }

    /// Whether the tool's name has one of some words in it, which are given with spaces between them.
    pub fn is_named_with(&self, verbs: &str) -> bool {
        words(&self.tool).iter().any(|word| verbs.split(' ').any(|verb| verb == word))
    }
}

impl Action {
    fn of(tool: Option<ToolKind>, input: &Value) -> Action {
        let file = text(input, &["file_path", "filePath", "notebook_path", "path", "target_file"]);
        let is_in_git_bash = std::env::var_os("MSYSTEM").is_some();
        if let Some(dialect) = tool.and_then(|tool| tool.dialect(System::HERE, is_in_git_bash)) {
            return shell(input, dialect);
        }
        match (tool, file) {
            (Some(ToolKind::Reader), _) => Action::Read,
            (Some(ToolKind::Edit | ToolKind::Delete), Some(file)) => {
                edit(vec![EditedFile { path: file.into(), is_removed: tool == Some(ToolKind::Delete) }])
            }
            (Some(ToolKind::Patch | ToolKind::Edit | ToolKind::Delete), _) => {
                let patch = text(input, &["command", "input", "patch", "patchText"]).or(input.as_str());
                edit(patch::files(patch.unwrap_or_default()))
            }
            (Some(ToolKind::LeaveWorktree), _) if input["action"] == "remove" => Action::RemoveWorktree,
            _ if input.is_null() => Action::Unreadable(trigger::PRE_TOOL),
            _ => {
                let mut paths = Vec::new();
                // Cursor sends an MCP tool's input as JSON in a string.
                let inner = input.as_str().and_then(|json| serde_json::from_str(json).ok());
                collect_paths(inner.as_ref().unwrap_or(input), false, &mut paths);
                Action::Other(paths)
            }
        }
    }
}

fn shell(input: &Value, dialect: Dialect) -> Action {
    let dir = text(input, &["dir_path", "directory", "workdir", "working_directory", "cwd"]);
    let dir = dir.filter(|dir| dir.len() <= MAX_PATH).map(String::from);
    let command = command_line(input.get("command").unwrap_or(&input["cmd"]));
    command.map_or(Action::Unreadable(trigger::PRE_BASH), |command| Action::Shell { command, dialect, dir })
}

fn edit(files: Vec<EditedFile>) -> Action {
    if files.is_empty() || files.iter().any(|file| file.path.len() > MAX_PATH) {
        Action::Unreadable(trigger::PRE_TOOL)
    } else {
        Action::Edit(files)
    }
}

/// Shell text, or a list of arguments as shell text.
fn command_line(command: &Value) -> Option<String> {
    let quoted = |word: &Value| Some(oops_common::term::quote(word.as_str()?.as_bytes()));
    match command {
        Value::Array(words) => words.iter().map(quoted).collect::<Option<Vec<_>>>().map(|words| words.join(" ")),
        other => other.as_str().map(String::from),
    }
}

/// The lower-case words of `snake_case` or `camelCase`.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for c in name.chars() {
        if c.is_uppercase() {
            spaced.push(' ');
        }
        spaced.push(c);
    }
    spaced.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

fn collect_texts(input: &Value, texts: &mut Vec<String>) {
    match input {
        Value::String(text) => texts.push(text.clone()),
        Value::Array(items) => items.iter().for_each(|item| collect_texts(item, texts)),
        Value::Object(fields) => fields.values().for_each(|value| collect_texts(value, texts)),
        _ => {}
    }
}

/// Collects the strings under keys such as `file` or `targetPath`.
fn collect_paths(input: &Value, is_under_path_key: bool, paths: &mut Vec<String>) {
    const KEYS: &str =
        "path paths file files filename filepath dir directory folder source src destination dest dst target";
    let looks_like_path =
        |text: &str| (1..MAX_PATH).contains(&text.len()) && !text.contains(['\n', '\0']) && !text.contains("://");
    match input {
        Value::String(text) if is_under_path_key && looks_like_path(text) && paths.len() < 1000 => {
            paths.push(text.clone())
        }
        Value::Array(items) => items.iter().for_each(|item| collect_paths(item, is_under_path_key, paths)),
        Value::Object(fields) => fields.iter().for_each(|(key, value)| {
            let last = words(key).into_iter().rfind(|word| word != "name").unwrap_or_default();
            collect_paths(value, KEYS.split(' ').any(|known| known == last), paths);
        }),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn on_windows_only_some_tools_named_bash_are_bash() {
        use Dialect::{Posix, PowerShell};
        for (agent, tool, from_powershell, from_git_bash) in [
            ("claude", "Bash", Posix, Posix),
            ("claude", "Monitor", Posix, Posix),
            ("codex", "Bash", PowerShell, PowerShell),
            ("copilot", "Bash", PowerShell, PowerShell),
            ("cursor", "Shell", PowerShell, PowerShell),
            ("gemini", "run_shell_command", PowerShell, PowerShell),
            ("opencode", "bash", PowerShell, Posix),
            ("qwen", "run_shell_command", PowerShell, Posix),
        ] {
            let host = agents::all().find(|host| host.name() == agent).unwrap();
            let tool = kind_of(host, tool).unwrap();
            let on_windows = [false, true].map(|is_in_git_bash| tool.dialect(System::Windows, is_in_git_bash));
            assert_eq!(on_windows, [Some(from_powershell), Some(from_git_bash)], "{agent}");
            assert_eq!(tool.dialect(System::MacOs, false), Some(Posix), "{agent}");
        }
    }
}
