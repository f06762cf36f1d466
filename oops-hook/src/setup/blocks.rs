//! What keeps a host from running hooks that are wired: its administrator, a switch, or a lack of trust.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use oops_common::home;
use serde_json::Value;

use super::{
    settings,
    wiring::{Setup, shown},
};
use crate::host::{Host, Moment};

/// A reason why no hook runs.
pub struct Block {
    pub cause: String,
    pub fix: String,
}

fn block(cause: impl Into<String>, fix: impl Into<String>) -> Block {
    Block { cause: cause.into(), fix: fix.into() }
}

fn by_system(linux: &str, macos: &str, windows: &str) -> PathBuf {
    match env::consts::OS {
        "macos" => macos.into(),
        "windows" => windows.into(),
        _ => linux.into(),
    }
}

/// The settings files that an administrator writes, the weakest first.
pub fn managed_files(host: Host) -> Vec<PathBuf> {
    match host {
        Host::Claude => {
            let dir = by_system(
                "/etc/claude-code",
                "/Library/Application Support/ClaudeCode",
                r"C:\Program Files\ClaudeCode",
            );
            let parts = fs::read_dir(dir.join("managed-settings.d")).into_iter().flatten().flatten();
            let mut files: Vec<PathBuf> = parts.map(|part| part.path()).collect();
            files.retain(|file| file.extension().is_some_and(|extension| extension == "json"));
            files.sort();
            files.insert(0, dir.join("managed-settings.json"));
            files
        }
        Host::Gemini => {
            let dir =
                by_system("/etc/gemini-cli", "/Library/Application Support/GeminiCli", r"C:\ProgramData\gemini-cli");
            vec![env::var_os("GEMINI_CLI_SYSTEM_SETTINGS_PATH").map_or(dir.join("settings.json"), PathBuf::from)]
        }
        Host::Codex | Host::Cursor => Vec::new(),
    }
}

/// The strongest of some files that sets something, and its value.
fn strongest<'a>(files: &'a [(PathBuf, Value)], pointer: &str) -> Option<(&'a Path, &'a Value)> {
    files.iter().rev().find_map(|(path, settings)| Some((path.as_path(), settings.pointer(pointer)?)))
}

/// The settings that turn our hooks off.
pub fn switches(setup: &Setup) -> Vec<Block> {
    match setup.host {
        Host::Claude => claude(setup),
        Host::Codex => codex(setup),
        Host::Gemini => gemini(setup),
        Host::Cursor => Vec::new(),
    }
}

/// Why the host does not trust our hooks yet. A flag on its command line can overrule this.
pub fn distrust(setup: &Setup) -> Option<Block> {
    if setup.host != Host::Codex {
        return None;
    }
    let config = setup.host.user_dir().ok().and_then(|dir| read_toml(&dir.join("config.toml"))).unwrap_or_default();
    let untrusted = untrusted_events(setup, &config["hooks"]["state"]);
    let cause = format!("Codex has not been told to trust and run the hooks at {}", untrusted.join(", "));
    (!untrusted.is_empty()).then(|| block(cause, "Type /hooks in Codex, and trust them."))
}

fn claude(setup: &Setup) -> Vec<Block> {
    let mut blocks = Vec::new();
    let managed = &setup.managed;
    let is_managed = managed.iter().any(|(_, settings)| {
        !settings::wired(settings).is_empty() || super::wiring::plugin_enabled(settings) == Some(true)
    });
    // Only the administrator can switch the administrator's hooks off.
    let switch = strongest(managed, "/disableAllHooks");
    let switch = if is_managed { switch } else { switch.or(strongest(&setup.files, "/disableAllHooks")) };
    if let Some((path, Value::Bool(true))) = switch {
        blocks.push(block("all hooks are disabled", format!("Remove \"disableAllHooks\": true from {}.", shown(path))));
    }
    if is_managed {
        return blocks;
    }
    let ask = |path| format!("Ask your administrator to wire oops in {}.", shown(path));
    if let Some((path, Value::Bool(true))) = strongest(managed, "/allowManagedHooksOnly") {
        blocks.push(block("allowManagedHooksOnly lets only the administrator's hooks run", ask(path)));
    }
    if let Some((path, locked)) = strongest(managed, "/strictPluginOnlyCustomization")
        && (*locked == true || locked.as_array().is_some_and(|kinds| kinds.iter().any(|kind| kind == "hooks")))
        && !setup.has_plugin()
    {
        let fix = format!("Install the oops plugin. {}", ask(path));
        blocks.push(block("strictPluginOnlyCustomization lets only plugins' hooks run", fix));
    }
    blocks
}

fn read_toml(path: &Path) -> Option<Value> {
    toml::from_slice(&fs::read(path).ok()?).ok()
}

fn codex(setup: &Setup) -> Vec<Block> {
    let system = by_system("/etc/codex", "/etc/codex", r"C:\ProgramData\OpenAI\Codex");
    let dirs = [Some(system.clone()), setup.host.user_dir().ok(), Some(setup.host.project_dir(&setup.project))];
    let paths = dirs.into_iter().flatten().map(|dir| dir.join("config.toml")).chain([system.join("requirements.toml")]);
    let files: Vec<(PathBuf, Value)> = paths.filter_map(|path| Some((path.clone(), read_toml(&path)?))).collect();
    let mut blocks = Vec::new();
    if let Some((path, Value::Bool(false))) = strongest(&files, "/features/hooks") {
        blocks.push(block("all hooks are disabled", format!("Remove hooks = false from {}.", shown(path))));
    }
    if let Some((path, Value::Bool(true))) = strongest(&files, "/allow_managed_hooks_only")
        && path.ends_with("requirements.toml")
    {
        let fix = format!("Ask your administrator to wire oops in {}.", shown(path));
        blocks.push(block("allow_managed_hooks_only lets only the administrator's hooks run", fix));
    }
    blocks
}

/// Codex notes its trust in each hook under `FILE:EVENT:GROUP:HOOK`, with the event in snake case.
fn untrusted_events<'a>(setup: &'a Setup, state: &Value) -> Vec<&'a str> {
    let is_trusted = |file: &Path, wired: &settings::Wired| {
        state.as_object().into_iter().flatten().any(|(key, note)| {
            let [hook, group, event, path] = key.rsplitn(4, ':').collect::<Vec<_>>()[..] else { return false };
            event.replace('_', "").eq_ignore_ascii_case(wired.event)
                && (group.parse(), hook.parse()) == (Ok(wired.place.0), Ok(wired.place.1.unwrap_or(0)))
                && home::resolve(Path::new(path)) == home::resolve(file)
                && note["trusted_hash"].is_string()
                && note["enabled"] != false
        })
    };
    let mut events = Vec::new();
    for (file, settings) in &setup.files {
        // A client that does not know one of the rarer events never asks about it.
        let matters = |wired: &settings::Wired| setup.host.moment(wired.event) != Some(Moment::Abort);
        let untrusted =
            settings::wired(settings).into_iter().filter(|wired| matters(wired) && !is_trusted(file, wired));
        events.extend(untrusted.map(|wired| wired.event));
    }
    events
}

fn gemini(setup: &Setup) -> Vec<Block> {
    let files = [&setup.files[..], &setup.managed[..]].concat();
    let mut blocks = Vec::new();
    if let Some((path, Value::Bool(false))) = strongest(&files, "/hooksConfig/enabled") {
        let fix = format!("Remove \"enabled\": false under \"hooksConfig\" from {}.", shown(path));
        blocks.push(block("all hooks are disabled", fix));
    }
    let wired = setup.wired();
    let is_ours =
        |name: &Value| wired.iter().any(|wired| *name == *wired.hook.get("name").unwrap_or(&wired.hook["command"]));
    for (path, settings) in &files {
        if settings["hooksConfig"]["disabled"].as_array().is_some_and(|names| names.iter().any(is_ours)) {
            let fix = format!("Take it off \"disabled\" under \"hooksConfig\" in {}.", shown(path));
            blocks.push(block("oops's hook is disabled", fix));
        }
    }
    let asks_for_trust =
        strongest(&files, "/security/folderTrust/enabled").is_none_or(|(_, enabled)| *enabled != false);
    if asks_for_trust && is_refused_by_gemini(&setup.project) {
        blocks
            .push(block("Gemini CLI runs no hook in this folder, which it does not trust", "Type /permissions in it."));
    }
    blocks
}

/// Whether the user has told Gemini CLI not to trust a folder. About one that it does not know, it asks when it starts.
fn is_refused_by_gemini(dir: &Path) -> bool {
    if let Ok(answer @ ("true" | "false")) = env::var("GEMINI_CLI_TRUST_WORKSPACE").as_deref() {
        return answer == "false";
    }
    let usual = Host::Gemini.user_dir().ok().map(|dir| dir.join("trustedFolders.json"));
    let file = env::var_os("GEMINI_CLI_TRUSTED_FOLDERS_PATH").map(PathBuf::from).or(usual);
    let text = file.and_then(|file| fs::read_to_string(file).ok()).unwrap_or_default();
    let rules = settings::parse(Host::Gemini, &text).unwrap_or_default();
    let applies = |(path, level): &(&String, &Value)| {
        let path = Path::new(path);
        let path = if **level == "TRUST_PARENT" { path.parent().unwrap_or(path) } else { path };
        home::resolve(dir).starts_with(home::resolve(path))
    };
    let longest = rules.as_object().into_iter().flatten().filter(applies).max_by_key(|(path, _)| path.len());
    longest.is_some_and(|(_, level)| level == "DO_NOT_TRUST")
}
