//! Qwen Code. It has Claude Code's events and replies, and Gemini CLI's tools.

use std::path::{Path, PathBuf};

use oops_common::{
    home::{self, path_in},
    system::System,
};
use serde_json::Value;

use super::common::{by_system, has};
use crate::{
    agent::{Agent, Format},
    entry::{HookCommand, HookEntry, TIMEOUT},
    hook::{Hook, Moment, hook},
    launch::Launch,
    setup::{Obstacle, Setup, strongest, switched_off},
    tool::ToolKind,
};

const HOOKS: &[Hook] = &[
    hook("SessionStart", Moment::Start),
    hook("UserPromptSubmit", Moment::Prompt),
    hook("PreToolUse", Moment::Before),
    hook("PostToolUse", Moment::After),
    hook("PostToolUseFailure", Moment::After),
    hook("Stop", Moment::Stop),
    hook("StopFailure", Moment::Abort),
    hook("SessionEnd", Moment::Abort),
];

const TOOLS: &[(ToolKind, &str)] = &[
    (
        ToolKind::Reader,
        "read_file list_directory glob grep_search web_fetch todo_write skill agent tool_search ask_user_question",
    ),
    (ToolKind::InheritedShell, "run_shell_command"),
    (ToolKind::Edit, "write_file edit notebook_edit"),
];

pub struct Qwen;

impl Agent for Qwen {
    fn name(&self) -> &'static str {
        "qwen"
    }

    fn title(&self) -> &'static str {
        "Qwen Code"
    }

    fn hooks(&self) -> &'static [Hook] {
        HOOKS
    }

    fn has_sent(&self, payload: &Value, _: &str) -> bool {
        let transcript = Path::new(payload["transcript_path"].as_str().unwrap_or_default());
        has(payload, "timestamp") && has(payload, "permission_mode") && transcript.with_file_name("").ends_with("chats")
    }

    fn translate(&self, payload: &mut Value) {
        // It submits an empty prompt after every tool result.
        if payload["hook_event_name"] == "UserPromptSubmit"
            && payload["prompt"] == ""
            && !has(payload, "submitted_prompt")
        {
            payload["hook_event_name"] = "ToolResultSubmit".into();
        }
        if payload["tool_name"] == "tool_call" && payload["tool_input"]["name"].is_string() {
            let mut wrapper = payload["tool_input"].take();
            payload["tool_name"] = wrapper["name"].take();
            payload["tool_input"] = wrapper["arguments"].take();
        }
    }

    fn project_dir(&self, _: &Value, _: &Path) -> Option<PathBuf> {
        path_in("QWEN_PROJECT_DIR")
    }

    fn tools(&self) -> &'static [(ToolKind, &'static str)] {
        TOOLS
    }

    fn moved_user_dir(&self) -> Option<PathBuf> {
        let dir = path_in("QWEN_HOME")?;
        match dir.strip_prefix("~") {
            Ok(rest) => Some(home::home_dir()?.join(rest)),
            Err(_) => Some(dir),
        }
    }

    fn managed_files(&self) -> Vec<PathBuf> {
        let dir = by_system("/etc/qwen-code", "/Library/Application Support/QwenCode", r"C:\ProgramData\qwen-code");
        vec![path_in("QWEN_CODE_SYSTEM_SETTINGS_PATH").unwrap_or(dir.join("settings.json"))]
    }

    fn format(&self) -> Format {
        Format::CommentedJson
    }

    /// The timeout is in seconds. Qwen Code would take one of 1000 or more for milliseconds.
    fn entry(&self, _: &Hook, launch: &Launch) -> HookEntry {
        let mut command = HookCommand::new(launch.line_for(self.name()), TIMEOUT.as_secs());
        // On Windows it would use cmd or Git Bash, by how it was started.
        if launch.system == System::Windows && !launch.is_plain() {
            command.shell = Some("powershell");
        }
        HookEntry::Group { matcher: None, hooks: [command] }
    }

    fn obstacles(&self, setup: &Setup) -> Vec<Obstacle> {
        let switch = strongest(&setup.managed, "/disableAllHooks").or(strongest(&setup.files, "/disableAllHooks"));
        switched_off(switch).into_iter().collect()
    }
}
