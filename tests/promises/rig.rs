//! What the tests here share: running one tool with no shell, seeded choices, and checks of a store.

use std::{
    ffi::OsStr,
    fs,
    io::Write,
    os::unix::{ffi::OsStringExt, fs::PermissionsExt},
    path::{Path, PathBuf},
};

use serde_json::Value;

use crate::support::{self, Ran, Tree, World};

/// A number from the environment.
pub fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| text.parse().expect(name))
}

/// Prints a count past the harness's capture.
pub fn report(text: impl std::fmt::Display) {
    let _ = writeln!(std::io::stderr(), "{}: {text}", std::thread::current().name().unwrap_or_default());
}

/// Where the tools under test are.
pub fn bin_dir() -> PathBuf {
    std::env::var_os("OOPS_TEST_BIN").map_or(support::bin_dir().into(), PathBuf::from)
}

/// An empty project.
pub fn empty() -> World {
    let mut world = World::empty();
    world.env.insert("PATH".into(), format!("{}:{}", bin_dir().display(), world.env["PATH"]));
    world
}

/// A project with no repository, made by shell text.
pub fn world(setup: &str) -> World {
    let world = empty();
    world.sh(setup);
    world
}

/// The tools, with no shell in between.
pub trait Tools {
    fn tool(&self, name: &str, args: &[impl AsRef<OsStr>]) -> Ran;

    /// Runs words that need no quoting, and that must succeed.
    #[track_caller]
    fn ok(&self, line: &str) -> Ran {
        let words: Vec<_> = line.split(' ').collect();
        let ran = self.tool(words[0], &words[1..]);
        assert_eq!(ran.code, 0, "`{line}`\n{}{}", ran.stdout, ran.stderr);
        ran
    }

    #[track_caller]
    fn snap(&self) -> String {
        text(&self.ok("oops-snap").records()[0]["id"])
    }

    /// The ID and the trigger of every snapshot, newest first.
    #[track_caller]
    fn listed(&self) -> Vec<(String, String)> {
        self.ok("oops-list --all").records().iter().map(|row| (text(&row["id"]), text(&row["trigger"]))).collect()
    }

    /// What `--into` writes of a snapshot.
    fn written_out(&self, id: &str) -> Tree;
}

impl Tools for World {
    fn tool(&self, name: &str, args: &[impl AsRef<OsStr>]) -> Ran {
        let output = self.command(bin_dir().join(name)).args(args).output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let ran = Ran {
            code: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        };
        assert!((0..=4).contains(&ran.code), "{name} crashed: {ran:?}");
        ran
    }

    #[track_caller]
    fn written_out(&self, id: &str) -> Tree {
        let dir = self.top.join(format!("tmp/{id}"));
        let ran = self.tool("oops-restore", &[id, "--into", dir.to_str().unwrap()]);
        let lacks_secrets = ran.code == 4 && ran.stdout.contains("a secret that is gone");
        assert!(ran.code == 0 || lacks_secrets, "{ran:?}");
        let tree = support::tree(&dir);
        remove(&dir);
        tree
    }
}

#[track_caller]
pub fn text(value: &Value) -> String {
    value.as_str().expect("a string").into()
}

/// The path of a `change` record.
pub fn path_of(record: &Value) -> PathBuf {
    let Some(hex) = record["path_hex"].as_str() else { return text(&record["path"]).into() };
    let bytes = (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap());
    std::ffi::OsString::from_vec(bytes.collect()).into()
}

pub fn is_dir(entry: &(u32, Vec<u8>)) -> bool {
    entry.0 & 0o170000 == 0o040000
}

pub fn chmod(path: &Path, mode: u32) {
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
}

/// Removes whatever is at a path, read-only directories too.
pub fn remove(path: &Path) {
    match path.symlink_metadata() {
        Ok(meta) if meta.is_dir() => {
            chmod(path, 0o700);
            fs::read_dir(path).unwrap().for_each(|entry| remove(&entry.unwrap().path()));
            fs::remove_dir(path).unwrap();
        }
        Ok(_) => fs::remove_file(path).unwrap(),
        Err(_) => {}
    }
}

/// SplitMix64, so that a seed means the same everywhere and for good.
pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e3779b97f4a7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58476d1ce4e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d049bb133111eb);
        ((mixed ^ mixed >> 31) % limit as u64) as usize
    }

    pub fn one_in(&mut self, times: usize) -> bool {
        self.below(times) == 0
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }
}

/// Whether every fault is tried, and not a sample.
pub fn is_long() -> bool {
    std::env::var_os("OOPS_TEST_LONG").is_some()
}

pub fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

/// Words that make permissions count for the command after them, even as root.
pub fn unprivileged() -> &'static str {
    if is_root() { "setpriv --bounding-set=-dac_override,-dac_read_search,-fowner" } else { "" }
}

/// The only store of a world.
pub fn store(world: &World) -> PathBuf {
    fs::read_dir(world.home.join(".local/state/oops/projects")).unwrap().next().unwrap().unwrap().path()
}

/// A mounted file system, until it is dropped.
pub struct Mount(PathBuf);

impl Mount {
    /// Runs shell text that is given `dir` as its last word, or skips the test.
    pub fn new(world: &World, script: &str, dir: &Path) -> Option<Mount> {
        fs::create_dir_all(dir).unwrap();
        let ran = world.run(&format!("cd $TMPDIR; {script} '{}'", dir.display()));
        if ran.code != 0 {
            support::skip(&format!("`{script}` fails here: {}", ran.stderr.trim()));
        }
        (ran.code == 0).then(|| Mount(dir.into()))
    }
}

impl Drop for Mount {
    fn drop(&mut self) {
        let _ = std::process::Command::new("umount").arg("-l").arg(&self.0).status();
    }
}
