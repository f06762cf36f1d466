//! A scratch home and project, a user who runs shell text there, and an agent that fires hooks.

#![allow(dead_code, reason = "each test binary uses its own part of this")]

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    fs,
    io::Write,
    os::unix::{ffi::OsStrExt, fs::MetadataExt, process::CommandExt},
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use serde_json::{Value, json};

/// The directory of the binaries under test.
pub fn bin_dir() -> &'static Path {
    Path::new(env!("CARGO_BIN_EXE_oops-snap")).parent().unwrap()
}

/// Says that this machine cannot run a test. In CI on Linux, that is a failure.
pub fn skip(why: &str) {
    assert!(std::env::var_os("OOPS_TEST_NO_SKIP").is_none(), "cannot run this test: {why}");
    // Past the harness's capture, so that it shows.
    let _ = writeln!(std::io::stderr(), "skipped {}: {why}", std::thread::current().name().unwrap_or("a test"));
}

/// The mode and the content of everything under a directory but `.git`.
pub type Tree = BTreeMap<PathBuf, (u32, Vec<u8>)>;

pub fn tree(top: &Path) -> Tree {
    let (mut found, mut pending) = (Tree::new(), vec![top.to_owned()]);
    while let Some(dir) = pending.pop() {
        for entry in fs::read_dir(dir).into_iter().flatten().flatten().filter(|entry| entry.file_name() != ".git") {
            let (path, meta) = (entry.path(), entry.metadata().unwrap());
            let content = match meta.file_type() {
                kind if kind.is_symlink() => fs::read_link(&path).unwrap().as_os_str().as_bytes().to_vec(),
                kind if kind.is_file() => fs::read(&path).unwrap(),
                _ => Vec::new(),
            };
            found.insert(path.strip_prefix(top).unwrap().to_owned(), (meta.mode(), content));
            pending.extend(meta.is_dir().then_some(path));
        }
    }
    found
}

/// The bytes of everything under a directory. A file with several names counts once.
pub fn size(top: &Path) -> u64 {
    let files: BTreeMap<u64, u64> = described(top).into_values().map(|meta| (meta.ino(), meta.len())).collect();
    files.values().sum()
}

/// What `lstat` says of a directory and of everything under it.
pub fn described(top: &Path) -> BTreeMap<PathBuf, fs::Metadata> {
    let mut found = BTreeMap::new();
    let mut pending = vec![top.to_owned()];
    while let Some(path) = pending.pop() {
        let Ok(meta) = path.symlink_metadata() else { continue };
        if meta.is_dir() {
            pending.extend(fs::read_dir(&path).into_iter().flatten().flatten().map(|entry| entry.path()));
        }
        found.insert(path, meta);
    }
    found
}

/// Shell text that ends a command after a minute. macOS has no `timeout`.
pub const WITHIN_A_MINUTE: &str = "perl -e 'alarm 60; exec @ARGV'";

#[track_caller]
pub fn assert_same(found: &Tree, wanted: &Tree) {
    let show = |entry: Option<&(u32, Vec<u8>)>| {
        entry.map(|(mode, bytes)| format!("{mode:o} {}", bytes[..bytes.len().min(200)].escape_ascii()))
    };
    let wrong: BTreeMap<_, _> = (found.keys().chain(wanted.keys()))
        .filter(|path| found.get(*path) != wanted.get(*path))
        .map(|path| (path, (show(found.get(path)), show(wanted.get(path)))))
        .collect();
    assert!(wrong.is_empty(), "(found, wanted): {wrong:#?}");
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

/// Runs a command to its end on some input.
pub fn finish(command: &mut Command, input: &[u8]) -> Ran {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().unwrap()
    });
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    Ran { code: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr: text(&output.stderr) }
}

pub struct World {
    _scratch: tempfile::TempDir,
    pub top: PathBuf,
    pub home: PathBuf,
    pub root: PathBuf,
    pub env: BTreeMap<String, String>,
}

impl World {
    /// An empty project directory.
    pub fn empty() -> World {
        let parent = std::env::var_os("OOPS_TEST_DIR").map_or_else(std::env::temp_dir, PathBuf::from);
        let scratch = tempfile::Builder::new().prefix("oops-test-").tempdir_in(parent).unwrap();
        let top = scratch.path().canonicalize().unwrap();
        let (home, root) = (top.join("home"), top.join("work/app"));
        for dir in [&home, &root, &top.join("tmp")] {
            fs::create_dir_all(dir).unwrap();
        }
        // CI puts programs here that take only what those of macOS take.
        let first = std::env::var("OOPS_TEST_PATH").map(|dir| format!("{dir}:")).unwrap_or_default();
        let env = [
            ("HOME", home.to_str().unwrap()),
            ("TMPDIR", top.join("tmp").to_str().unwrap()),
            (
                "PATH",
                &format!(
                    "{}:{first}/usr/local/bin:/opt/homebrew/bin:/usr/bin:/bin:/usr/sbin:/sbin",
                    bin_dir().display()
                ),
            ),
            ("LANG", "C.UTF-8"),
            ("TZ", "UTC"),
            ("GIT_CONFIG_NOSYSTEM", "1"),
            ("GIT_AUTHOR_NAME", "Test"),
            ("GIT_AUTHOR_EMAIL", "test@example.org"),
            ("GIT_COMMITTER_NAME", "Test"),
            ("GIT_COMMITTER_EMAIL", "test@example.org"),
        ]
        .map(|(name, value)| (name.to_owned(), value.to_owned()));
        World { _scratch: scratch, top, home, root, env: env.into() }
    }

    /// A repository with `a`, `b`, `src/api.py` and `src/session.py` committed, after `then`.
    pub fn project(then: &str) -> World {
        let world = World::empty();
        world.sh("mkdir src; seq 1 30 > src/api.py; echo session > src/session.py; echo a > a; echo b > b");
        world.sh(&format!("git init -qb main; git add -A; git commit -qm first\n{then}"));
        world
    }

    /// A command with nothing of the real environment, in the project or what is left of it.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        #[allow(unsafe_code, reason = "with no controlling terminal, a tool cannot ask whoever runs the tests")]
        // SAFETY: `setsid` is a bare system call, which is safe between fork and exec.
        unsafe {
            command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?));
        }
        command.env_clear().envs(&self.env).current_dir(self.root.ancestors().find(|dir| dir.is_dir()).unwrap());
        command
    }

    pub fn feed(&self, script: &str, input: &[u8]) -> Ran {
        finish(self.command("bash").arg("-c").arg(format!("umask 022; set -o pipefail; {script}")), input)
    }

    pub fn run(&self, script: &str) -> Ran {
        self.feed(script, b"")
    }

    /// Runs shell text that must end with `code`.
    #[track_caller]
    pub fn exits(&self, code: i32, script: &str) -> Ran {
        let ran = self.run(script);
        assert_eq!(ran.code, code, "`{script}`\n{}{}", ran.stdout, ran.stderr);
        ran
    }

    /// Runs shell text whose every command must succeed, and gives its output.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.exits(0, &format!("set -e; {script}")).stdout
    }

    #[track_caller]
    pub fn records(&self, script: &str) -> Vec<Value> {
        self.exits(0, script).records()
    }

    /// Runs shell text on a terminal of 80 columns on which something has been typed, and gives the screen.
    pub fn on_terminal(&self, script: &str, typed: &str) -> Option<String> {
        if self.run("script --version | grep -q util-linux").code != 0 {
            skip("there is no util-linux `script` to make a terminal");
            return None;
        }
        fs::write(self.top.join("typed"), script).unwrap();
        let command = format!(
            "NO_COLOR=1 COLUMNS=80 PAGER=cat script -qE never -c 'bash {}/typed' /dev/null",
            self.top.display()
        );
        Some(self.feed(&command, typed.as_bytes()).stdout.replace("\r\n", "\n"))
    }

    pub fn read(&self, path: impl AsRef<Path>) -> Option<String> {
        fs::read_to_string(self.root.join(path)).ok()
    }

    pub fn tree(&self) -> Tree {
        tree(&self.root)
    }

    #[track_caller]
    pub fn expect(&self, wanted: &Tree) {
        assert_same(&self.tree(), wanted);
    }

    /// The project's git directory in the store.
    pub fn store(&self) -> PathBuf {
        self.records("oops-list --status")[0]["store"].as_str().unwrap().into()
    }

    /// Whether any object or file in the state directory holds a text.
    pub fn store_holds(&self, text: &str) -> bool {
        let objects = format!("git --git-dir='{}' cat-file --batch-all-objects --batch", self.store().display());
        self.sh(&objects).contains(text) || self.run(&format!("grep -rqa '{text}' ~/.local/state/oops")).code == 0
    }

    /// Starts a Claude Code session with every hook installed.
    pub fn agent(&self, session: &str) -> Agent<'_> {
        self.sh("oops-hook install");
        let agent = Agent {
            world: self,
            session: session.into(),
            cwd: self.root.clone().into(),
            count: Cell::new(0),
            turn: RefCell::default(),
            notices: RefCell::default(),
        };
        agent.fire("SessionStart", json!({"source": "startup"}));
        agent
    }
}

/// Sends `oops-hook` what Claude Code sends it.
pub struct Agent<'a> {
    world: &'a World,
    session: String,
    pub cwd: RefCell<PathBuf>,
    count: Cell<u32>,
    turn: RefCell<Option<String>>,
    /// What the hook has shown the user.
    pub notices: RefCell<Vec<String>>,
}

impl Agent<'_> {
    fn next_id(&self) -> String {
        format!("{}-{}", self.session, self.count.replace(self.count.get() + 1))
    }

    /// Fires an event, and gives the hook's answer.
    #[track_caller]
    pub fn fire(&self, event: &str, mut payload: Value) -> Value {
        payload["hook_event_name"] = event.into();
        payload["session_id"] = self.session.as_str().into();
        payload["transcript_path"] = json!(self.world.home.join(".claude/transcript.jsonl"));
        payload["cwd"] = json!(*self.cwd.borrow());
        if let Some(turn) = &*self.turn.borrow() {
            payload["prompt_id"] = turn.as_str().into();
        }
        let mut hook = self.world.command(bin_dir().join("oops-hook"));
        hook.env("CLAUDE_PROJECT_DIR", &self.world.root).env("CLAUDECODE", "1");
        let ran = finish(&mut hook, payload.to_string().as_bytes());
        assert_eq!(ran.code, 0, "{event}: {ran:?}");
        let answer = ran.records().pop().unwrap_or_default();
        self.notices.borrow_mut().extend(answer["systemMessage"].as_str().map(String::from));
        answer
    }

    /// Begins a turn.
    pub fn prompt(&self, text: &str) -> Value {
        self.turn.replace(Some(self.next_id()));
        self.fire("UserPromptSubmit", json!({"prompt": text}))
    }

    /// Ends a turn.
    pub fn stop(&self) -> Value {
        self.fire("Stop", json!({"stop_hook_active": false, "background_tasks": []}))
    }

    /// A whole turn of shell commands.
    pub fn turn(&self, prompt: &str, commands: &[&str]) {
        self.prompt(prompt);
        commands.iter().for_each(|command| self.bash(command));
        self.stop();
    }

    /// Begins a call, and gives what [`Agent::end`] needs.
    pub fn begin(&self, tool: &str, input: Value) -> Value {
        let call = json!({"tool_name": tool, "tool_input": input, "tool_use_id": self.next_id()});
        self.fire("PreToolUse", call.clone());
        call
    }

    pub fn end(&self, call: Value) {
        self.fire("PostToolUse", call);
    }

    pub fn bash(&self, command: &str) {
        let call = self.begin("Bash", json!({"command": command}));
        let ran = self.world.run(&format!("cd '{}' 2>/dev/null; {command}", self.cwd.borrow().display()));
        self.fire(if ran.code == 0 { "PostToolUse" } else { "PostToolUseFailure" }, call);
    }

    pub fn write(&self, path: impl AsRef<Path>, content: &str) {
        let path = self.cwd.borrow().join(path);
        let call = self.begin("Write", json!({"file_path": path, "content": content}));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self.end(call);
    }

    /// Whether the user has been shown a text.
    pub fn told(&self, text: &str) -> bool {
        self.notices.borrow().iter().any(|notice| notice.contains(text))
    }
}
