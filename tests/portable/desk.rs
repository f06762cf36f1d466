//! A scratch home and project, and an agent that works there.

use std::{
    cell::Cell,
    collections::BTreeMap,
    env, fs,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use oops_common::home;
use serde_json::{Value, json};

pub fn tool_path(tool: &str) -> PathBuf {
    Path::new(env!("CARGO_BIN_EXE_oops")).with_file_name(format!("{tool}{}", env::consts::EXE_SUFFIX))
}

/// Makes a file, and the directories above it.
pub fn write(path: impl AsRef<Path>, content: &str) {
    fs::create_dir_all(path.as_ref().parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

/// The files under a directory, by their names as listed.
pub fn files(top: &Path) -> BTreeMap<String, Vec<u8>> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(top).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        if entry.file_type().unwrap().is_dir() {
            found.extend(files(&entry.path()).into_iter().map(|(path, bytes)| (format!("{name}/{path}"), bytes)));
        } else {
            found.insert(name, fs::read(entry.path()).unwrap());
        }
    }
    found
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn records(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).expect(line)).collect()
    }
}

pub fn finish(command: &mut Command, input: &str) -> Ran {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    Ran { code: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr: text(&output.stderr) }
}

pub struct Desk {
    _scratch: tempfile::TempDir,
    pub home: PathBuf,
    pub temp: PathBuf,
    pub root: PathBuf,
    last_id: Cell<u32>,
}

impl Desk {
    /// A repository with no commit, `README.md`, `src/api.py` and `src/session.py`. It ignores `*.log` and `*.db`.
    pub fn new() -> Desk {
        let parent = env::var_os("OOPS_TEST_DIR").map_or_else(env::temp_dir, PathBuf::from);
        let scratch = tempfile::Builder::new().prefix("oops-test-").tempdir_in(parent).unwrap();
        let top = home::resolve(scratch.path());
        let desk = Desk {
            home: top.join("Ada O'Neil"),
            temp: top.join("temp"),
            root: top.join("work").join("app"),
            last_id: Cell::new(0),
            _scratch: scratch,
        };
        for dir in [&desk.home, &desk.temp, &desk.root.join(".git/objects"), &desk.root.join(".git/refs/heads")] {
            fs::create_dir_all(dir).unwrap();
        }
        desk.write(".git/HEAD", "ref: refs/heads/main\n");
        desk.write(".git/config", "[core]\n\trepositoryformatversion = 0\n");
        desk.write(".gitignore", "*.log\n*.db\n");
        desk.write("README.md", "read me\r\n");
        desk.write("src/api.py", "one\ntwo\nthree\n");
        desk.write("src/session.py", "def refresh_token(): pass\n");
        desk
    }

    pub fn write(&self, path: &str, content: &str) {
        write(self.root.join(path), content);
    }

    pub fn remove(&self, path: &str) {
        fs::remove_file(self.root.join(path)).unwrap();
    }

    pub fn rename(&self, from: &str, to: &str) {
        fs::rename(self.root.join(from), self.root.join(to)).unwrap();
    }

    pub fn files(&self) -> BTreeMap<String, Vec<u8>> {
        files(&self.root)
    }

    /// A command in the project, with a home of its own. On Windows it has no `HOME`, as is usual there.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        let needed = |name: &str| name.starts_with("WINE") || ["SYSTEMROOT", "COMSPEC", "LANG"].contains(&name);
        command.env_clear().envs(env::vars().filter(|(name, _)| needed(&name.to_uppercase())));
        command.env(if cfg!(windows) { "USERPROFILE" } else { "HOME" }, &self.home);
        command.envs(["TEMP", "TMP", "TMPDIR"].map(|name| (name, &self.temp)));
        command.env("PATH", tool_path("oops").parent().unwrap()).current_dir(&self.root);
        command
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        finish(self.command(tool_path("oops")).args(args), "")
    }

    /// Runs `oops` with some words, and expects it to succeed.
    #[track_caller]
    pub fn oops(&self, words: &str) -> Ran {
        let ran = self.run(&words.split_whitespace().collect::<Vec<_>>());
        assert_eq!(ran.code, 0, "oops {words}:\n{}{}", ran.stdout, ran.stderr);
        ran
    }

    #[track_caller]
    pub fn records(&self, words: &str) -> Vec<Value> {
        self.oops(&format!("{words} --json")).records()
    }

    /// Sends the hook an event, and gives its answer.
    #[track_caller]
    pub fn send(&self, args: &[&str], payload: &Value) -> Value {
        let ran = finish(self.command(tool_path("oops-hook")).args(args), &payload.to_string());
        assert_eq!(ran.code, 0, "{payload}: {ran:?}");
        ran.records().pop().unwrap_or_default()
    }

    /// Sends an event of the current turn, as Claude Code does.
    #[track_caller]
    pub fn fire(&self, event: &str, mut payload: Value) -> Value {
        payload["hook_event_name"] = event.into();
        payload["session_id"] = "session".into();
        payload["prompt_id"] = format!("turn-{}", self.last_id.get()).into();
        payload["cwd"] = json!(self.root);
        self.send(&[], &payload)
    }

    /// A turn of one call to a tool, during which `work` is done.
    #[track_caller]
    pub fn turn(&self, tool: &str, input: Value, work: impl FnOnce()) {
        let id = self.last_id.get() + 1;
        self.last_id.set(id);
        let call = json!({"tool_name": tool, "tool_input": input, "tool_use_id": format!("call-{id}")});
        self.fire("UserPromptSubmit", json!({"prompt": format!("prompt {id}")}));
        assert_eq!(self.fire("PreToolUse", call.clone()), Value::Null);
        work();
        self.fire("PostToolUse", call);
        self.fire("Stop", json!({}));
    }

    /// A turn of one command for bash.
    #[track_caller]
    pub fn bash(&self, command: &str, work: impl FnOnce()) {
        self.turn("Bash", json!({"command": command}), work);
    }
}
