//! A project where one backend works, and someone to use it.

use std::{
    fs,
    os::unix::fs::MetadataExt,
    path::PathBuf,
    process::Command,
    thread,
    time::{Duration, Instant},
};

use crate::support::{self, Ran, World};

/// The ID of the user that root turns into. It needs no account.
pub const USER: u32 = 4711;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "OverlayFS is Linux's"))]
pub enum Kind {
    /// As whoever runs the tests.
    Overlay,
    /// Never as root.
    OverlayAsUser,
    /// As whoever runs the tests, on btrfs, with oops's state on the same volume.
    Clone,
    /// Never as root, on XFS, with oops's state on another volume.
    CloneAsUser,
}

/// Makes a test of each function for each of some kinds of rig.
macro_rules! suite {
    (both: $($test:ident),+ $(,)?) => {
        #[cfg(target_os = "linux")]
        suite!(overlay: $($test),+);
        suite!(clone: $($test),+);
    };
    (overlay: $($test:ident),+ $(,)?) => {
        suite!(@in overlay, Overlay: $($test),+);
        suite!(@in overlay_as_user, OverlayAsUser: $($test),+);
    };
    (clone: $($test:ident),+ $(,)?) => {
        suite!(@in clone, Clone: $($test),+);
        suite!(@in clone_as_user, CloneAsUser: $($test),+);
    };
    (@in $module:ident, $kind:ident: $($test:ident),+) => {
        #[cfg(test)]
        mod $module {
            $(#[test]
            fn $test() {
                if let Some(rig) = crate::rig::Rig::new(crate::rig::Kind::$kind) {
                    super::$test(&rig);
                }
            })+
        }
    };
}

/// A file system that is mounted until this is dropped.
pub struct Mounted(PathBuf);

impl Mounted {
    /// Runs `mount` with some arguments and then `point`.
    pub fn new(world: &World, arguments: &str, point: PathBuf) -> Result<Mounted, String> {
        let ran = world.run(&format!("mkdir -p '{0}' && mount {arguments} '{0}'", point.display()));
        if ran.code == 0 {
            Ok(Mounted(point))
        } else {
            Err(format!("cannot mount (that takes root): {}", ran.stderr.trim()))
        }
    }
}

impl Drop for Mounted {
    fn drop(&mut self) {
        let _ = Command::new("umount").arg("--lazy").arg(&self.0).status();
    }
}

pub struct Rig {
    // Before the world, so that it is unmounted before that is removed.
    _volume: Option<Mounted>,
    pub world: World,
    pub backend: &'static str,
    /// Root runs the tests, and the rig's commands run as [`USER`].
    pub demoted: bool,
}

impl Drop for Rig {
    /// OverlayFS leaves directories of mode 000, which only root could remove as they are.
    fn drop(&mut self) {
        let _ = Command::new("chmod").args(["-R", "u+rwX"]).arg(&self.world.top).output();
    }
}

impl Rig {
    /// A project with `a`, `b`, `src/api.py` and `src/session.py` committed, or a skipped test.
    pub fn new(kind: Kind) -> Option<Rig> {
        Rig::build(kind).inspect_err(|why| support::skip(why)).ok()
    }

    fn build(kind: Kind) -> Result<Rig, String> {
        let mut world = World::empty();
        let demoted =
            world.top.metadata().unwrap().uid() == 0 && matches!(kind, Kind::OverlayAsUser | Kind::CloneAsUser);
        let backend = if matches!(kind, Kind::Overlay | Kind::OverlayAsUser) { "overlay" } else { "clone" };
        let volume = if backend == "clone" { reflink_volume(&mut world, kind)? } else { None };
        if demoted {
            // The build directory may be closed to other users.
            let bin = world.top.join("bin");
            world.sh(&format!("chown -R {USER}:{USER} '{}'", world.top.display()));
            fs::create_dir(&bin).unwrap();
            let tools = fs::read_dir(support::bin_dir()).unwrap().flatten().map(|entry| entry.path());
            for tool in tools.filter(|path| path.is_file() && path.extension().is_none()) {
                let copy = bin.join(tool.file_name().unwrap());
                fs::hard_link(&tool, &copy).or_else(|_| fs::copy(&tool, &copy).map(drop)).unwrap();
            }
            let path = world.env["PATH"].replacen(support::bin_dir().to_str().unwrap(), bin.to_str().unwrap(), 1);
            world.env.insert("PATH".into(), path);
        }
        let rig = Rig { _volume: volume, world, backend, demoted };
        // The system is asked, so that a broken oops-run fails its tests and does not skip them.
        let probe = "mkdir l u w; unshare -Urm mount -t overlay -o lowerdir=l,upperdir=u,workdir=w,userxattr probe l";
        if backend == "overlay" && rig.run(&format!("cd $TMPDIR; {probe}")).code != 0 {
            return Err("this machine has no OverlayFS in user namespaces".into());
        }
        rig.sh("mkdir src; seq 1 30 > src/api.py; echo session > src/session.py; echo a > a; echo b > b");
        rig.sh("git init -qb main --template=; git add -A; git -c maintenance.auto=false commit -qm first");
        Ok(rig)
    }

    /// A command as the rig's user.
    pub fn command(&self, program: &str) -> Command {
        let mut command = self.world.command("env");
        if cfg!(target_os = "linux") {
            // Tests that were started in the background, or under `nohup`, would pass on ignored signals.
            command.arg("--default-signal");
        }
        if self.demoted {
            command.args(["setpriv", &format!("--reuid={USER}"), &format!("--regid={USER}"), "--clear-groups"]);
        }
        command.arg(program);
        command
    }

    /// Runs shell text, in which `run` is `oops-run` with the rig's backend.
    pub fn run(&self, script: &str) -> Ran {
        let prelude = format!("umask 022; set -o pipefail; run() {{ oops-run -q --backend {} \"$@\"; }}", self.backend);
        support::finish(self.command("bash").arg("-c").arg(format!("{prelude}\n{script}")), b"")
    }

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
    pub fn porcelain(&self) -> String {
        self.sh("oops-run --diff --porcelain")
    }

    /// The files after running shell text for real, in a copy of the project.
    #[track_caller]
    pub fn for_real(&self, script: &str) -> support::Tree {
        self.sh(&format!("rm -rf ../plain; cp -a . ../plain; cd ../plain; {script}"));
        support::tree(&self.world.root.with_file_name("plain"))
    }

    /// Where the state of all sandboxes is.
    pub fn sandboxes(&self) -> PathBuf {
        let state = self.world.env.get("OOPS_DIR").map_or(self.world.home.join(".local/state/oops"), PathBuf::from);
        state.join("sandboxes")
    }

    /// The directory of the only sandbox.
    pub fn store(&self) -> PathBuf {
        let stores = fs::read_dir(self.sandboxes()).unwrap().flatten().map(|entry| entry.path());
        stores.into_iter().find(|store| store.extension().is_none()).unwrap()
    }

    /// Checks that nothing is pending, and that all space comes back.
    #[track_caller]
    pub fn expect_no_sandbox(&self) {
        assert_eq!(self.sh("oops-run --status --all"), "");
        eventually("the sandbox's state is removed", || !self.sandboxes().exists());
        assert_eq!(self.sh("ls -A .. | grep oops || true"), "");
    }
}

/// Waits for something that another process is about to do.
#[track_caller]
pub fn eventually(what: &str, holds: impl Fn() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(120), "it never happened that {what}");
        thread::sleep(Duration::from_millis(10));
    }
}

/// Puts the project on a file system with reflinks, unless it is on one already.
fn reflink_volume(world: &mut World, kind: Kind) -> Result<Option<Mounted>, String> {
    let flag = if cfg!(target_os = "macos") { "-c" } else { "--reflink=always" };
    if world.run(&format!("cd $TMPDIR; echo probe > one; /bin/cp {flag} one two")).code == 0 {
        return Ok(None);
    }
    let (work, image) = (world.top.join("work"), world.top.join("volume.img"));
    let mkfs = if kind == Kind::Clone { "mkfs.btrfs" } else { "mkfs.xfs" };
    let made = world.run(&format!("/usr/bin/truncate -s 320M '{0}' && {mkfs} -q '{0}'", image.display()));
    if made.code != 0 {
        return Err(format!("cannot make a volume with reflinks: {}", made.stderr.trim()));
    }
    let volume = Mounted::new(world, &format!("-o loop '{}'", image.display()), work.clone())?;
    fs::create_dir(&world.root).unwrap();
    if kind == Kind::Clone {
        world.env.insert("OOPS_DIR".into(), work.join("state").display().to_string());
    }
    Ok(Some(volume))
}
