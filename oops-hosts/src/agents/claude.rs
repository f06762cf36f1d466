//! Claude Code.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use oops_common::home::path_in;
use serde_json::Value;

use super::{common::by_system, copilot};
use crate::{
    agent::Agent,
    entry::{ALL_BUT_READERS, HookCommand, HookEntry, TIMEOUT},
    hook::{Hook, Moment, Version, hook},
    launch::Launch,
    setup::{Obstacle, Setup, shown, strongest, switched_off},
    tool::ToolKind,
    wired::{our_hooks, plugin_enabled},
};

/// The oldest that is known to have every event, and hooks that run without a shell.
const CURRENT: Version = [2, 1, 358];

const HOOKS: &[Hook] = &[
    hook("SessionStart", Moment::Start),
    hook("UserPromptSubmit", Moment::Prompt),
    Hook { since: CURRENT, ..hook("UserPromptExpansion", Moment::Slash) },
    hook("PreToolUse", Moment::Before),
    Hook { since: CURRENT, ..hook("PreSkillShellCommand", Moment::Before) },
    hook("PostToolUse", Moment::After),
    Hook { since: [2, 1, 50], ..hook("PostToolUseFailure", Moment::After) },
    hook("Stop", Moment::Stop),
    Hook { since: CURRENT, ..hook("StopFailure", Moment::Abort) },
    Hook { since: CURRENT, ..hook("Interrupt", Moment::Abort) },
    Hook { since: [2, 1, 50], ..hook("SessionEnd", Moment::Abort) },
];

const TOOLS: &[(ToolKind, &str)] = &[
    (
        ToolKind::Reader,
        "Read Grep Glob LS NotebookRead WebFetch WebSearch Agent Task TodoRead TodoWrite TaskCreate TaskGet TaskList \
         TaskOutput TaskUpdate BashOutput AskUserQuestion EnterPlanMode ExitPlanMode Skill ToolSearch LSP SendMessage \
         CronList ListMcpResourcesTool ReadMcpResourceTool",
    ),
    (ToolKind::Bash, "Bash"),
    (ToolKind::PowerShell, "PowerShell"),
    (ToolKind::BackgroundShell, "Monitor"),
    (ToolKind::Edit, "Write Edit MultiEdit NotebookEdit"),
    (ToolKind::LeaveWorktree, "ExitWorktree"),
];

pub struct Claude;

impl Agent for Claude {
    fn name(&self) -> &'static str {
        "claude"
    }

    fn title(&self) -> &'static str {
        "Claude Code"
    }

    /// It is the default.
    fn flag(&self) -> String {
        String::new()
    }

    fn hooks(&self) -> &'static [Hook] {
        HOOKS
    }

    /// It is the sender when no other is.
    fn has_sent(&self, _: &Value, _: &str) -> bool {
        true
    }

    fn project_dir(&self, _: &Value, _: &Path) -> Option<PathBuf> {
        path_in("CLAUDE_PROJECT_DIR")
    }

    fn has_known_transcripts(&self) -> bool {
        true
    }

    fn tools(&self) -> &'static [(ToolKind, &'static str)] {
        TOOLS
    }

    fn moved_user_dir(&self) -> Option<PathBuf> {
        path_in("CLAUDE_CONFIG_DIR")
    }

    fn other_files(&self) -> &'static [&'static str] {
        &[".claude/settings.local.json"]
    }

    fn managed_files(&self) -> Vec<PathBuf> {
        let dir =
            by_system("/etc/claude-code", "/Library/Application Support/ClaudeCode", r"C:\Program Files\ClaudeCode");
        let parts = fs::read_dir(dir.join("managed-settings.d")).into_iter().flatten().flatten();
        let mut files: Vec<PathBuf> = parts.map(|part| part.path()).collect();
        files.retain(|file| file.extension().is_some_and(|extension| extension == "json"));
        files.sort();
        files.insert(0, dir.join("managed-settings.json"));
        files
    }

    fn entry(&self, hook: &Hook, launch: &Launch) -> HookEntry {
        // A restore has no deadline.
        let timeout = if hook.moment == Moment::Slash { Duration::from_secs(3600) } else { TIMEOUT };
        // No `--agent`, since Cursor runs these hooks too.
        let mut command = HookCommand::new(launch.in_sh(), timeout.as_secs());
        if launch.is_current {
            command.command.clone_from(&launch.program);
            command.args = Some(Vec::new());
        }
        if launch.is_for_project {
            copilot::guard(&mut command, hook, launch);
        }
        let matcher = match hook.moment {
            Moment::Before | Moment::After => Some(ALL_BUT_READERS),
            Moment::Slash => Some("^(oops:)?oops$"),
            _ => None,
        };
        HookEntry::Group { matcher, hooks: [command] }
    }

    fn mistyped(&self, settings: &Value) -> Option<String> {
        type Test = fn(&Value) -> bool;
        let shapes: [(&str, Test, &str); 5] = [
            ("text", Value::is_string, "model apiKeyHelper outputStyle language"),
            ("true or false", Value::is_boolean, "disableAllHooks includeCoAuthoredBy alwaysThinkingEnabled"),
            ("a number", Value::is_number, "cleanupPeriodDays"),
            ("an object", Value::is_object, "env permissions statusLine enabledPlugins sandbox"),
            ("a list", Value::is_array, "permissions/allow permissions/deny permissions/ask"),
        ];
        for (shape, fits, keys) in shapes {
            for key in keys.split(' ') {
                if settings.pointer(&format!("/{key}")).is_some_and(|value| !fits(value)) {
                    return Some(format!("its `{}` is not {shape}", key.replace('/', ".")));
                }
            }
        }
        None
    }

    fn obstacles(&self, setup: &Setup) -> Vec<Obstacle> {
        obstacles(setup)
    }

    fn current_version(&self) -> Option<Version> {
        Some(CURRENT)
    }

    fn skill(&self) -> Option<&'static str> {
        Some(include_str!("SKILL.md"))
    }
}

fn obstacles(setup: &Setup) -> Vec<Obstacle> {
    let mut obstacles = Vec::new();
    let managed = &setup.managed;
    let is_managed = managed
        .iter()
        .any(|file| !our_hooks(&file.settings).is_empty() || plugin_enabled(&file.settings) == Some(true));
    // Only the administrator can switch the administrator's hooks off.
    let switch = strongest(managed, "/disableAllHooks");
    let switch = if is_managed { switch } else { switch.or(strongest(&setup.files, "/disableAllHooks")) };
    obstacles.extend(switched_off(switch));
    if is_managed {
        return obstacles;
    }
    let ask = |path| format!("Ask your administrator to wire oops in {}.", shown(path));
    if let Some((path, Value::Bool(true))) = strongest(managed, "/allowManagedHooksOnly") {
        obstacles.push(Obstacle::new("allowManagedHooksOnly lets only the administrator's hooks run", ask(path)));
    }
    if let Some((path, locked)) = strongest(managed, "/strictPluginOnlyCustomization")
        && (*locked == true || locked.as_array().is_some_and(|kinds| kinds.iter().any(|kind| kind == "hooks")))
        && !setup.has_plugin()
    {
        let fix = format!("Install the oops plugin. {}", ask(path));
        obstacles.push(Obstacle::new("strictPluginOnlyCustomization lets only plugins' hooks run", fix));
    }
    obstacles
}
