//! Codex CLI.

use std::{
    fs,
    path::{Path, PathBuf},
};

use oops_common::home::{self, path_in};
use serde_json::{Value, json};

use super::common::{by_system, has, rename};
use crate::{
    agent::Agent,
    entry::{HookCommand, HookEntry, TIMEOUT},
    hook::{Hook, Moment, hook},
    launch::Launch,
    reply::Reply,
    setup::{Obstacle, SettingsFile, Setup, shown, strongest},
    tool::ToolKind,
    wired::{Wired, our_hooks},
};

const HOOKS: &[Hook] = &[
    hook("SessionStart", Moment::Start),
    hook("UserPromptSubmit", Moment::Prompt),
    hook("PreToolUse", Moment::Before),
    hook("PostToolUse", Moment::After),
    hook("Stop", Moment::Stop),
    hook("Interrupt", Moment::Abort),
    hook("SessionEnd", Moment::Abort),
];

const TOOLS: &[(ToolKind, &str)] = &[
    (ToolKind::Reader, "update_plan view_image web_search spawn_agent wait_agent request_user_input"),
    (ToolKind::Shell, "Bash shell exec_command"),
    (ToolKind::Patch, "apply_patch"),
];

pub struct Codex;

impl Agent for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn title(&self) -> &'static str {
        "Codex CLI"
    }

    fn hooks(&self) -> &'static [Hook] {
        HOOKS
    }

    fn has_sent(&self, payload: &Value, _: &str) -> bool {
        has(payload, "turn_id") || payload["transcript_path"].as_str().is_some_and(|path| path.contains("rollout-"))
    }

    fn translate(&self, payload: &mut Value) {
        rename(payload, &[("turn_id", "prompt_id")]);
    }

    fn project_dir(&self, payload: &Value, _: &Path) -> Option<PathBuf> {
        payload["workspace_cwd"].as_str().map(PathBuf::from)
    }

    fn tools(&self) -> &'static [(ToolKind, &'static str)] {
        TOOLS
    }

    /// It cannot ask, so the call is refused.
    fn reply(&self, reply: Reply, event: &str) -> Vec<Value> {
        let Some(refusal) = reply.refusal() else { return reply.as_for_claude(event) };
        let mut lines = reply.as_for_claude(event);
        for line in &mut lines {
            line["hookSpecificOutput"]["permissionDecision"] = json!("deny");
            line["hookSpecificOutput"]["permissionDecisionReason"] = json!(refusal);
        }
        lines
    }

    fn moved_user_dir(&self) -> Option<PathBuf> {
        path_in("CODEX_HOME")
    }

    fn file_name(&self) -> &'static str {
        "hooks.json"
    }

    fn entry(&self, hook: &Hook, launch: &Launch) -> HookEntry {
        let seconds = if hook.moment == Moment::Abort { 3 } else { TIMEOUT.as_secs() };
        HookEntry::Group { matcher: None, hooks: [HookCommand::new(launch.line_for(self.name()), seconds)] }
    }

    fn obstacles(&self, setup: &Setup) -> Vec<Obstacle> {
        obstacles(setup)
    }

    fn distrust(&self, setup: &Setup) -> Option<Obstacle> {
        let config = self.user_dir().ok().and_then(|dir| read_toml(&dir.join("config.toml"))).unwrap_or_default();
        let untrusted = untrusted_events(setup, &config["hooks"]["state"]);
        let cause = format!("Codex has not been told to trust and run the hooks at {}", untrusted.join(", "));
        (!untrusted.is_empty()).then(|| Obstacle::new(cause, "Type /hooks in Codex, and trust them."))
    }

    fn next_step(&self) -> Option<&'static str> {
        Some("Nothing is saved until you trust the new hooks: type /hooks in Codex.")
    }
}

fn read_toml(path: &Path) -> Option<Value> {
    toml::from_slice(&fs::read(path).ok()?).ok()
}

fn obstacles(setup: &Setup) -> Vec<Obstacle> {
    let system = by_system("/etc/codex", "/etc/codex", r"C:\ProgramData\OpenAI\Codex");
    let dirs = [Some(system.clone()), Codex.user_dir().ok(), Some(setup.project.join(".codex"))];
    let paths = dirs.into_iter().flatten().map(|dir| dir.join("config.toml")).chain([system.join("requirements.toml")]);
    let files: Vec<SettingsFile> =
        paths.filter_map(|path| Some(SettingsFile { settings: read_toml(&path)?, path })).collect();
    let mut obstacles = Vec::new();
    if let Some((path, Value::Bool(false))) = strongest(&files, "/features/hooks") {
        obstacles.push(Obstacle::new("all hooks are disabled", format!("Remove hooks = false from {}.", shown(path))));
    }
    if let Some((path, Value::Bool(true))) = strongest(&files, "/allow_managed_hooks_only")
        && path.ends_with("requirements.toml")
    {
        let fix = format!("Ask your administrator to wire oops in {}.", shown(path));
        obstacles.push(Obstacle::new("allow_managed_hooks_only lets only the administrator's hooks run", fix));
    }
    obstacles
}

/// The events at which Codex does not trust our hooks. `state` is where it notes its trust.
fn untrusted_events<'a>(setup: &'a Setup, state: &Value) -> Vec<&'a str> {
    let mut events = Vec::new();
    for file in &setup.files {
        for wired in our_hooks(&file.settings) {
            // A client that does not know one of the rarer events never asks about it.
            let is_rare = Codex.moment(wired.event) == Some(Moment::Abort);
            if !is_rare && !is_trusted(state, &file.path, &wired) {
                events.push(wired.event);
            }
        }
    }
    events
}

/// Codex notes its trust in each hook under `FILE:EVENT:GROUP:HOOK`, with the event in snake case.
fn is_trusted(state: &Value, file: &Path, wired: &Wired) -> bool {
    state.as_object().into_iter().flatten().any(|(key, note)| {
        let [position, group, event, path] = key.rsplitn(4, ':').collect::<Vec<_>>()[..] else { return false };
        event.replace('_', "").eq_ignore_ascii_case(wired.event)
            && group.parse() == Ok(wired.group)
            && position.parse() == Ok(wired.position.unwrap_or(0))
            && home::resolve(Path::new(path)) == home::resolve(file)
            && note["trusted_hash"].is_string()
            && note["enabled"] != false
    })
}
