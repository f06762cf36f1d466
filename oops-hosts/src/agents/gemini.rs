//! Gemini CLI.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use oops_common::{
    home::{self, path_in},
    system::System,
};
use serde_json::{Value, json};

use super::{
    claude::Claude,
    common::{by_system, has},
};
use crate::{
    agent::{Agent, Format},
    entry::{HookCommand, HookEntry, TIMEOUT},
    hook::{Hook, Moment, hook},
    launch::Launch,
    reply::Reply,
    settings,
    setup::{Obstacle, SettingsFile, Setup, shown, strongest},
    tool::ToolKind,
};

const HOOKS: &[Hook] = &[
    hook("SessionStart", Moment::Start),
    hook("BeforeAgent", Moment::Prompt),
    hook("BeforeTool", Moment::Before),
    hook("AfterTool", Moment::After),
    hook("AfterAgent", Moment::Stop),
    hook("SessionEnd", Moment::Abort),
];

const TOOLS: &[(ToolKind, &str)] = &[
    (
        ToolKind::Reader,
        "read_file read_many_files list_directory glob grep_search search_file_content google_web_search web_fetch \
         write_todos ask_user activate_skill get_internal_docs enter_plan_mode exit_plan_mode update_topic \
         list_background_processes read_background_output",
    ),
    (ToolKind::Shell, "run_shell_command"),
    (ToolKind::Edit, "write_file replace"),
];

pub struct Gemini;

impl Agent for Gemini {
    fn name(&self) -> &'static str {
        "gemini"
    }

    fn title(&self) -> &'static str {
        "Gemini CLI"
    }

    fn hooks(&self) -> &'static [Hook] {
        HOOKS
    }

    fn has_sent(&self, payload: &Value, event: &str) -> bool {
        let is_its_own_event = self.moment(event).is_some() && Claude.moment(event).is_none();
        is_its_own_event || has(payload, "timestamp") && !has(payload, "permission_mode")
    }

    fn project_dir(&self, _: &Value, _: &Path) -> Option<PathBuf> {
        path_in("GEMINI_PROJECT_DIR")
    }

    fn tools(&self) -> &'static [(ToolKind, &'static str)] {
        TOOLS
    }

    /// It takes "ask", but without a terminal it then waits for ever.
    fn reply(&self, reply: Reply, event: &str) -> Vec<Value> {
        let Some(refusal) = reply.refusal() else { return reply.as_for_claude(event) };
        let mut line = Reply { ask: None, ..reply }.as_for_claude(event).pop().unwrap_or_default();
        line["decision"] = json!("deny");
        line["reason"] = json!(refusal);
        vec![line]
    }

    /// It sets `SANDBOX` for all that runs in its sandbox.
    fn explain_failure(&self) -> Option<String> {
        env::var_os("SANDBOX").map(|_| format!("Gemini CLI's sandbox may be the cause. {}", sandbox_advice()))
    }

    fn moved_user_dir(&self) -> Option<PathBuf> {
        path_in("GEMINI_CLI_HOME").map(|home| home.join(self.user_dir_name()))
    }

    fn managed_files(&self) -> Vec<PathBuf> {
        let dir = by_system("/etc/gemini-cli", "/Library/Application Support/GeminiCli", r"C:\ProgramData\gemini-cli");
        vec![path_in("GEMINI_CLI_SYSTEM_SETTINGS_PATH").unwrap_or(dir.join("settings.json"))]
    }

    fn format(&self) -> Format {
        Format::CommentedJson
    }

    fn entry(&self, _: &Hook, launch: &Launch) -> HookEntry {
        let milliseconds = TIMEOUT.as_secs() * 1000;
        HookEntry::Group { matcher: None, hooks: [HookCommand::new(launch.line_for(self.name()), milliseconds)] }
    }

    fn obstacles(&self, setup: &Setup) -> Vec<Obstacle> {
        obstacles(setup)
    }
}

fn obstacles(setup: &Setup) -> Vec<Obstacle> {
    let files = [&setup.files[..], &setup.managed[..]].concat();
    let mut obstacles = Vec::new();
    if let Some((path, Value::Bool(false))) = strongest(&files, "/hooksConfig/enabled") {
        let fix = format!("Remove \"enabled\": false under \"hooksConfig\" from {}.", shown(path));
        obstacles.push(Obstacle::new("all hooks are disabled", fix));
    }
    let wired = setup.wired();
    let is_ours =
        |name: &Value| wired.iter().any(|wired| *name == *wired.hook.get("name").unwrap_or(&wired.hook["command"]));
    for SettingsFile { path, settings } in &files {
        if settings["hooksConfig"]["disabled"].as_array().is_some_and(|names| names.iter().any(is_ours)) {
            let fix = format!("Take it off \"disabled\" under \"hooksConfig\" in {}.", shown(path));
            obstacles.push(Obstacle::new("oops's hook is disabled", fix));
        }
    }
    let by_setting = strongest(&files, "/tools/sandbox").map(|(_, value)| value);
    if is_sandboxed(env::var("GEMINI_SANDBOX").ok().as_deref(), by_setting) && !sandbox_reaches_store(&files) {
        obstacles
            .push(Obstacle::new("Gemini CLI runs in a sandbox, which cannot write oops's store", sandbox_advice()));
    }
    let asks_for_trust =
        strongest(&files, "/security/folderTrust/enabled").is_none_or(|(_, enabled)| *enabled != false);
    if asks_for_trust && is_refused(setup) {
        obstacles.push(Obstacle::new(
            "Gemini CLI runs no hook in this folder, which it does not trust",
            "Type /permissions in it.",
        ));
    }
    obstacles
}

/// Whether all of Gemini CLI runs in a sandbox, its hooks too. The variable outranks the setting.
fn is_sandboxed(variable: Option<&str>, setting: Option<&Value>) -> bool {
    let is_on = |word: &str| !["", "0", "false"].contains(&&*word.trim().to_lowercase());
    match (variable.filter(|word| !word.is_empty()), setting) {
        (Some(word), _) => is_on(word),
        (None, Some(Value::String(word))) => is_on(word),
        (None, Some(Value::Object(options))) => options.get("enabled") == Some(&Value::Bool(true)),
        (None, setting) => setting == Some(&Value::Bool(true)),
    }
}

/// The sandbox lets the included directories be written, and on macOS `~/.cache` too.
fn sandbox_reaches_store(files: &[SettingsFile]) -> bool {
    let (Ok(store), Some(home)) = (home::state_dir(), home::home_dir()) else { return false };
    let lists = files.iter().filter_map(|file| file.settings["context"]["includeDirectories"].as_array());
    let mut writable: Vec<&str> = lists.flatten().filter_map(Value::as_str).collect();
    if System::HERE == System::MacOs {
        writable.push("~/.cache");
    }
    writable.iter().any(|dir| store.starts_with(home::resolve(&home.join(dir.strip_prefix("~/").unwrap_or(dir)))))
}

fn sandbox_advice() -> String {
    let store = home::state_dir().map(|dir| shown(&dir)).unwrap_or("the store".into());
    format!(
        "Add {store} to \"includeDirectories\" under \"context\" in its settings.json, or start it without the sandbox."
    )
}

/// Whether the user has told Gemini CLI not to trust a folder. About one that it does not know, it asks when it starts.
fn is_refused(setup: &Setup) -> bool {
    if let Ok(answer @ ("true" | "false")) = env::var("GEMINI_CLI_TRUST_WORKSPACE").as_deref() {
        return answer == "false";
    }
    let usual = Gemini.user_dir().ok().map(|dir| dir.join("trustedFolders.json"));
    let file = env::var_os("GEMINI_CLI_TRUSTED_FOLDERS_PATH").map(PathBuf::from).or(usual);
    let text = file.and_then(|file| fs::read_to_string(file).ok()).unwrap_or_default();
    let rules = settings::parse(&Gemini, &text).unwrap_or_default();
    let applies = |(path, level): &(&String, &Value)| {
        let path = Path::new(path);
        let path = if **level == "TRUST_PARENT" { path.parent().unwrap_or(path) } else { path };
        home::resolve(&setup.project).starts_with(home::resolve(path))
    };
    let longest = rules.as_object().into_iter().flatten().filter(applies).max_by_key(|(path, _)| path.len());
    longest.is_some_and(|(_, level)| level == "DO_NOT_TRUST")
}
