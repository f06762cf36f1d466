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

use oops_common::{Result, home};
use oops_hosts::{Event, Host, Moment, SettingsFile, Setup, Version, settings};
use oops_shell::Place;
use serde_json::{Value, json};

use super::file::TextFile;
use crate::{history::History, platform};

/// A file's settings. One that is missing or blank has none.
pub fn load(host: Host, file: &TextFile) -> Result<Value> {
    match &file.text {
        Some(text) if !text.trim().is_empty() => settings::parse(host, text),
        _ => Ok(json!({})),
    }
}

/// Reads those of a host's files that it would accept.
pub fn read(host: Host, project: &Path) -> Setup {
    let read = |path: PathBuf| {
        let settings = load(host, &TextFile::read(&path).ok()?).ok()?;
        host.mistyped(&settings).is_none().then_some(SettingsFile { path, settings })
    };
    Setup {
        takes_plugin: host.skill().is_some(),
        project: project.into(),
        files: host.settings_files(project).into_iter().filter_map(read).collect(),
        managed: host.managed_files().into_iter().filter_map(read).collect(),
    }
}

/// The agents that this machine has, going by their programs and their settings.
pub fn found() -> Vec<Host> {
    let is_here =
        |host: &Host| host.user_dir().is_ok_and(|dir| dir.is_dir()) || platform::find_program(host.program()).is_some();
    oops_hosts::all().filter(is_here).collect()
}

/// The files of a host's own that have our hooks. One agent may read another's too.
pub fn own_wired_files(host: Host, project: &Path) -> Vec<PathBuf> {
    let own_dir = project.join(host.project_dir_name());
    let is_own = |file: &&PathBuf| file.starts_with(&own_dir) || host.user_file().is_ok_and(|users| users == **file);
    read(host, project).wired_files().filter(is_own).cloned().collect()
}

/// The agents that oops has been installed into, for the user or for the project that a directory is in.
pub fn wired_hosts(dir: &Path) -> Vec<Host> {
    let project = project_root(dir);
    let is_wired = |host: &Host| !own_wired_files(*host, &project).is_empty() || read(*host, &project).has_plugin();
    oops_hosts::all().filter(is_wired).collect()
}

/// The file that a hook's program is, as a shell would find it.
pub fn find_program(program: &str) -> Option<PathBuf> {
    let rest = ["~/", "$HOME/", "${HOME}/"].iter().find_map(|start| program.strip_prefix(start));
    match rest.zip(home::home_dir()) {
        Some((rest, home)) => platform::find_program(&home.join(rest).to_string_lossy()),
        None => platform::find_program(program),
    }
}

/// Whether it is plain that oops hears of this host's prompts and of none of its calls. It notes that the host is wired.
pub fn lacks_tool_hooks(event: &Event) -> bool {
    let host = event.host;
    let setup = read(host, event.project_dir.as_ref().unwrap_or(&event.cwd));
    if setup.is_wired() {
        History::of(host).note_wired();
    }
    let hears_of_calls = host.wired_at(&setup, Moment::Before).iter().any(|wired| host.sees_some_call(wired));
    let has_plugin = setup.has_plugin() || env::var_os("CLAUDE_PLUGIN_ROOT").is_some();
    !host.wired_at(&setup, Moment::Prompt).is_empty() && !hears_of_calls && !has_plugin
}

/// The version of a host's client on `PATH`, if it is too old to have every event.
pub fn old_version(host: Host) -> Option<Version> {
    let current = host.current_version()?;
    let mut command = Command::new(platform::find_program(host.program())?);
    let mut child =
        command.arg("--version").stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
    let stdout = child.stdout.take()?;
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        sender.send(BufReader::new(stdout).lines().map_while(Result::ok).find_map(|line| version(&line)))
    });
    let version = receiver.recv_timeout(Duration::from_secs(10)).ok().flatten();
    let _ = child.kill().and_then(|()| child.wait());
    version.filter(|version| *version < current)
}

/// The first three numbers with dots between them, such as `2.1.50`.
fn version(line: &str) -> Option<Version> {
    let numbers =
        |word: &str| word.split('.').map(|part| part.parse().ok()).collect::<Option<Vec<u32>>>()?.try_into().ok();
    line.split(|c: char| !c.is_ascii_digit() && c != '.').find_map(numbers)
}

/// The root of the repository that a directory is in, or else the directory.
pub fn project_root(dir: &Path) -> PathBuf {
    Place::here(dir.into(), None).project().into()
}
