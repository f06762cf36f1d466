//! Finds out how a host is set up: its settings files, our plugin, and the client's version.

use std::{
    env,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::mpsc,
    thread,
    time::Duration,
};

use oops_common::{Result, home, name::Name};
use serde_json::{Value, json};

use super::{file::TextFile, settings};
use crate::{
    event::Event,
    host::{Host, Moment, Version},
    platform,
};

/// The files that a host reads hooks from, the weakest first.
pub fn settings_files(host: Host, project: &Path) -> Vec<PathBuf> {
    let mut files: Vec<PathBuf> = host.user_dir().into_iter().chain([host.project_dir(project)]).collect();
    files.dedup();
    files.iter_mut().for_each(|dir| dir.push(host.file_name()));
    files.extend((host == Host::Claude).then(|| host.project_dir(project).join("settings.local.json")));
    files
}

/// A file's settings. One that is missing or blank has none.
pub fn load(host: Host, file: &TextFile) -> Result<Value> {
    file.text.as_ref().filter(|text| !text.trim().is_empty()).map_or(Ok(json!({})), |text| settings::parse(host, text))
}

/// Whether settings turn our plugin on or off.
pub fn plugin_enabled(settings: &Value) -> Option<bool> {
    settings["enabledPlugins"].as_object()?.iter().find(|(name, _)| name.starts_with("oops@"))?.1.as_bool()
}

/// Whether settings turn all hooks off or on, and the key that does it.
pub fn hooks_disabled(host: Host, settings: &Value) -> Option<(bool, &'static str)> {
    match host {
        Host::Claude => Some((settings["disableAllHooks"].as_bool()?, "\"disableAllHooks\": true")),
        Host::Gemini => {
            Some((!settings["hooksConfig"]["enabled"].as_bool()?, "\"enabled\": false under \"hooksConfig\""))
        }
        Host::Codex | Host::Cursor => None,
    }
}

/// Whether it is plain that oops hears of this host's prompts and of none of its calls.
pub fn lacks_tool_hooks(event: &Event) -> bool {
    let files = settings_files(event.host, event.project_dir.as_ref().unwrap_or(&event.cwd));
    let all: Vec<Value> = files.iter().filter_map(|path| load(event.host, &TextFile::read(path).ok()?).ok()).collect();
    let has = |moment| all.iter().flat_map(settings::wired).any(|wired| event.host.moment(wired.event) == Some(moment));
    let plugin =
        || env::var_os("CLAUDE_PLUGIN_ROOT").is_some() || all.iter().rev().find_map(plugin_enabled) == Some(true);
    has(Moment::Prompt) && !has(Moment::Before) && !plugin()
}

/// The version of the Claude Code on `PATH`, if there is one and it says.
pub fn claude_version() -> Option<Version> {
    let mut command = Command::new(platform::find_program("claude")?);
    let mut child =
        command.arg("--version").stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
    let (stdout, (sender, receiver)) = (child.stdout.take()?, mpsc::channel());
    thread::spawn(move || {
        sender.send(BufReader::new(stdout).lines().map_while(Result::ok).find_map(|line| version(&line)))
    });
    let version = receiver.recv_timeout(Duration::from_secs(10)).ok().flatten();
    let _ = child.kill().and_then(|()| child.wait());
    version
}

fn version(line: &str) -> Option<Version> {
    let numbers =
        |word: &str| word.split('.').map(|part| part.parse().ok()).collect::<Option<Vec<u32>>>()?.try_into().ok();
    line.split(|c: char| !c.is_ascii_digit() && c != '.').find_map(numbers)
}

/// The root of the repository that a directory is in, or else the directory.
pub fn project_root(dir: &Path) -> PathBuf {
    crate::Place::here(dir.into(), None).project().into()
}

/// A path for people, with `~` for the home directory.
pub fn shown(path: &Path) -> String {
    let at_home = home::home_dir().and_then(|home| Some(Path::new("~").join(path.strip_prefix(home).ok()?)));
    Name::from(at_home.as_deref().unwrap_or(path)).to_string()
}
