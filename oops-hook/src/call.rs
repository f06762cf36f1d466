//! A tool call, whichever host's tool it is, and what it may do.

use std::path::Path;

use oops_common::{
    mask::{self, MAX_MESSAGE},
    record::trigger,
    secret,
};
use oops_shell::{Class, Dialect, MAX_PATH, Mentions, Place, Verdict, patch};
use serde_json::Value;

use crate::state;

/// The tools that change no file. A subagent's calls come as events of their own.
const READERS: &str = "Read Grep Glob LS NotebookRead WebFetch WebSearch Agent Task TodoRead TodoWrite TaskCreate \
    TaskGet TaskList TaskOutput TaskUpdate BashOutput AskUserQuestion EnterPlanMode ExitPlanMode Skill ToolSearch LSP \
    SendMessage CronList ListMcpResourcesTool ReadMcpResourceTool \
    update_plan view_image web_search spawn_agent wait_agent request_user_input \
    read_file read_many_files list_directory glob grep_search search_file_content google_web_search web_fetch \
    write_todos ask_user activate_skill get_internal_docs enter_plan_mode exit_plan_mode update_topic \
    list_background_processes read_background_output";

#[derive(Debug)]
pub struct Call {
    /// What both of its ends share.
    pub id: String,
    pub background: bool,
    tool: String,
    action: Action,
    /// The strings in the input of a tool that is no shell.
    texts: Vec<String>,
}

#[derive(Debug)]
enum Action {
    Read,
    Shell {
        command: String,
        dialect: Dialect,
        dir: Option<String>,
    },
    /// An edit tool's files, and whether each is gone afterwards.
    Edit(Vec<(String, bool)>),
    /// It deletes the worktree that the session is in.
    RemoveWorktree,
    /// A tool that oops does not know, and the inputs that look like paths.
    Other(Vec<String>),
    /// Its input is missing, or past a limit.
    Unreadable(&'static str),
}

impl Call {
    pub fn new(tool: &str, input: &Value, id: Option<&str>) -> Call {
        let text = |keys: &[&str]| keys.iter().find_map(|key| input[key].as_str().filter(|text| !text.is_empty()));
        let action = match tool {
            _ if READERS.split(' ').any(|reader| reader == tool) => Action::Read,
            "Bash" | "PowerShell" | "Shell" | "Monitor" | "shell" | "exec_command" | "run_shell_command" => {
                let powershell = tool == "PowerShell" || cfg!(windows) && tool != "Bash";
                let dialect = if powershell { Dialect::PowerShell } else { Dialect::Posix };
                let dir = text(&["dir_path", "directory", "workdir", "working_directory", "cwd"]);
                let dir = dir.filter(|dir| dir.len() <= MAX_PATH).map(String::from);
                let command = command_line(input.get("command").unwrap_or(&input["cmd"]));
                command.map_or(Action::Unreadable(trigger::PRE_BASH), |command| Action::Shell { command, dialect, dir })
            }
            "apply_patch" => {
                let files = patch::files(text(&["command", "input", "patch"]).or(input.as_str()).unwrap_or_default());
                edit(files.into_iter().map(|(file, gone)| (file.into(), gone)).collect())
            }
            "Write" | "Edit" | "MultiEdit" | "NotebookEdit" | "StrReplace" | "Delete" | "write_file" | "replace" => {
                let file = text(&["file_path", "notebook_path", "path", "target_file"]);
                edit(file.map(|file| (file.into(), tool == "Delete")).into_iter().collect())
            }
            "ExitWorktree" if input["action"] == "remove" => Action::RemoveWorktree,
            _ if input.is_null() => Action::Unreadable(trigger::PRE_TOOL),
            _ => {
                let mut paths = Vec::new();
                // Cursor sends an MCP tool's input as JSON in a string.
                let inner = input.as_str().and_then(|json| serde_json::from_str(json).ok());
                collect_paths(inner.as_ref().unwrap_or(input), false, &mut paths);
                Action::Other(paths)
            }
        };
        let mut texts = Vec::new();
        if matches!(action, Action::Edit(_) | Action::Other(_)) {
            collect_texts(input, &mut texts);
        }
        let id = id.filter(|id| (1..=200).contains(&id.len()));
        Call {
            id: id.map_or_else(|| state::digest(format!("{tool} {action:?}").as_bytes()), String::from),
            background: tool == "Monitor" || input["run_in_background"] == true || input["is_background"] == true,
            tool: tool.chars().take(MAX_MESSAGE).collect(),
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

    /// What it may do, and its text.
    pub fn judge(&self, place: &Place) -> (Verdict, Mentions) {
        let mut verdict = Verdict { class: Class::Write, ..Verdict::default() };
        match &self.action {
            Action::Read => verdict.class = Class::Read,
            Action::Unreadable(_) => verdict = Verdict::unreadable(),
            Action::Shell { command, dialect, dir: None } => return oops_shell::read(command, *dialect, place),
            Action::Shell { command, dialect, dir: Some(dir) } => {
                let place = place.enter(dir);
                let (verdict, mut mentions) = oops_shell::read(command, *dialect, &place);
                mentions.enter(place.cwd());
                return (verdict, mentions);
            }
            Action::RemoveWorktree => {
                verdict.at_least(Class::Risky);
                verdict.name(place.project().into(), place);
            }
            Action::Edit(files) => {
                for (file, gone) in files {
                    verdict.at_least(if *gone { Class::Risky } else { Class::Write });
                    verdict.name(place.locate(file), place);
                }
            }
            Action::Other(paths) => {
                let has = |verbs: &str| words(&self.tool).any(|word| verbs.split(' ').any(|verb| verb == word));
                let destroys = has("delete remove move rename drop truncate reset");
                let looks = has("read get list search find") && !has("write edit replace create update") && !destroys;
                verdict.at_least(if destroys && !paths.is_empty() { Class::Risky } else { Class::Write });
                // Naming a directory or a secret saves it, which a tool that only seems to look has not earned.
                for path in paths.iter().filter(|_| !looks).map(|path| place.locate(path)) {
                    if destroys || !path.is_dir() {
                        verdict.name(path, place);
                    }
                }
            }
        }
        let mut mentions = Mentions::default();
        self.texts.iter().for_each(|text| mentions.add(text, place.cwd()));
        (verdict, mentions)
    }

    /// How the timeline shows it.
    pub fn message(&self, verdict: &Verdict, place: &Place) -> String {
        if let Action::Shell { command, .. } = &self.action {
            return mask::command(
                command,
                verdict.paths.iter().any(|path| secret::may_be_file(&path.to_string_lossy())),
            );
        }
        let short = |path: &Path| path.strip_prefix(place.cwd()).unwrap_or(path).to_string_lossy().into_owned();
        let words = [self.tool.clone()].into_iter().chain(verdict.paths.iter().take(20).map(|path| short(path)));
        mask::mask(&words.collect::<Vec<_>>().join(" "))
    }
}

fn edit(files: Vec<(String, bool)>) -> Action {
    if files.is_empty() || files.iter().any(|(file, _)| file.len() > MAX_PATH) {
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
fn words(name: &str) -> impl Iterator<Item = String> {
    let starts = name.match_indices(|c: char| c.is_uppercase()).map(|(at, _)| at).chain([name.len()]);
    let humps = starts.scan(0, |from, to| Some(&name[std::mem::replace(from, to)..to]));
    humps
        .flat_map(|hump| hump.split(|c: char| !c.is_alphanumeric()))
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
}

fn collect_texts(input: &Value, texts: &mut Vec<String>) {
    match input {
        Value::String(text) => texts.push(text.clone()),
        Value::Array(items) => items.iter().for_each(|item| collect_texts(item, texts)),
        Value::Object(fields) => fields.values().for_each(|value| collect_texts(value, texts)),
        _ => {}
    }
}

fn collect_paths(input: &Value, named_so: bool, paths: &mut Vec<String>) {
    const KEYS: &str =
        "path paths file files filename filepath dir directory folder source src destination dest dst target";
    let looks_like_path =
        |text: &str| (1..MAX_PATH).contains(&text.len()) && !text.contains(['\n', '\0']) && !text.contains("://");
    match input {
        Value::String(text) if named_so && looks_like_path(text) && paths.len() < 1000 => paths.push(text.clone()),
        Value::Array(items) => items.iter().for_each(|item| collect_paths(item, named_so, paths)),
        Value::Object(fields) => fields.iter().for_each(|(key, value)| {
            let last = words(key).filter(|word| word != "name").last().unwrap_or_default();
            collect_paths(value, KEYS.split(' ').any(|known| known == last), paths);
        }),
        _ => {}
    }
}
