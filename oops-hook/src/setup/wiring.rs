//! Finds out how a host is set up: its settings files, our plugin, and the client's version.

use std::{
    collections::BTreeSet,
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

use super::{blocks, file::TextFile, settings, wired};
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

/// The settings that a host has for a project, the weakest first.
pub struct Setup {
    pub host: Host,
    pub project: PathBuf,
    /// The user's and the project's.
    pub files: Vec<(PathBuf, Value)>,
    /// The administrator's.
    pub managed: Vec<(PathBuf, Value)>,
}

impl Setup {
    /// Reads the files that the host would accept.
    pub fn read(host: Host, project: &Path) -> Setup {
        let read = |path: PathBuf| {
            let settings = load(host, &TextFile::read(&path).ok()?).ok()?;
            settings::mistyped(host, &settings).is_none().then_some((path, settings))
        };
        Setup {
            host,
            project: project.into(),
            files: settings_files(host, project).into_iter().filter_map(read).collect(),
            managed: blocks::managed_files(host).into_iter().filter_map(read).collect(),
        }
    }

    pub fn wired(&self) -> Vec<settings::Wired<'_>> {
        self.files.iter().chain(&self.managed).flat_map(|(_, settings)| settings::wired(settings)).collect()
    }

    /// Those of the user's and the project's files that have our hooks.
    pub fn wired_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.iter().filter(|(_, settings)| !settings::wired(settings).is_empty()).map(|(path, _)| path)
    }

    pub fn has_plugin(&self) -> bool {
        self.files.iter().chain(&self.managed).rev().find_map(|(_, settings)| plugin_enabled(settings)) == Some(true)
    }

    pub fn is_wired(&self) -> bool {
        self.has_plugin() || !self.wired().is_empty()
    }

    /// The programs that our hooks run.
    pub fn programs(&self) -> BTreeSet<String> {
        let named = self.wired().into_iter().filter_map(|wired| settings::our_program(wired.hook));
        named.chain(self.has_plugin().then(|| "oops-hook".into())).collect()
    }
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
    let setup = Setup::read(event.host, event.project_dir.as_ref().unwrap_or(&event.cwd));
    if setup.is_wired() {
        wired::note_wired(event.host);
    }
    let wired = setup.wired();
    let has = |moment| wired.iter().any(|wired| event.host.moment(wired.event) == Some(moment));
    has(Moment::Prompt) && !has(Moment::Before) && !setup.has_plugin() && env::var_os("CLAUDE_PLUGIN_ROOT").is_none()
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
