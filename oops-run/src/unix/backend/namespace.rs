//! Mounting the layer over the directory, where only the command sees it. Linux only.

#![allow(unsafe_code, reason = "`unshare` and work between `fork` and `exec` have no safe form")]

use std::{
    ffi::CString,
    fs,
    io::{self, PipeReader, Read, Write},
    os::{
        fd::AsRawFd,
        unix::{fs::MetadataExt, process::CommandExt},
    },
    path::{Path, PathBuf},
    process::Command,
    thread,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use oops_common::{Context, Error, Result, name::Name, term};
use rustix::{
    fs::{Mode, OFlags},
    mount::{self, MountFlags, MountPropagationFlags},
    process,
    thread::{self as task, CapabilitySet, UnshareFlags},
};

use crate::unix::sandbox::Sandbox;

/// Linux has namespaces. The function of this name in `no_namespace.rs` refuses.
pub fn require_support() -> Result<()> {
    Ok(())
}

/// Tells a failure to enter the sandbox from a failure to run the command in it.
#[derive(Debug)]
pub struct Entrance {
    /// The child writes here why it could not enter.
    reader: PipeReader,
}

impl Entrance {
    /// Makes `command` start in `cwd` inside the sandbox, or not at all.
    pub fn arrange(command: &mut Command, sandbox: &Sandbox, cwd: &Path) -> Result<Entrance> {
        // A volatile mount leaves a mark in its work directory that refuses the next one.
        let work = sandbox.own_dir.join(format!("work-{}", Timestamp::now().as_nanosecond()));
        fs_err::create_dir(&work)?;
        let mount = Mount { source: source(sandbox), lower: sandbox.dir.clone(), upper: sandbox.layer(), work };
        let (reader, mut writer) = io::pipe()?;
        let cwd = cwd.to_owned();
        let enter = move || {
            mount.enter(&cwd).map_err(|error| {
                let _ = writer.write_all(error.message.as_bytes());
                io::ErrorKind::Other.into()
            })
        };
        // SAFETY: this process has one thread when it forks, so the child may allocate.
        unsafe { command.pre_exec(enter) };
        Ok(Entrance { reader })
    }

    /// Why the command could not enter, if that is why it did not start. Drop the command first.
    pub fn failure(mut self) -> Option<Error> {
        let mut message = String::new();
        self.reader.read_to_string(&mut message).ok()?;
        if message.is_empty() { None } else { Some(Error::new(message)) }
    }
}

/// What the sandbox's mount is called in the mount table.
fn source(sandbox: &Sandbox) -> String {
    let layer = fs::metadata(sandbox.layer()).map_or(0, |layer| layer.ino());
    format!("oops-{}-{layer}", sandbox.hash)
}

struct Mount {
    source: String,
    /// The real directory, which is also where the mount goes.
    lower: PathBuf,
    /// The layer.
    upper: PathBuf,
    /// An empty directory for OverlayFS's own use.
    work: PathBuf,
}

impl Mount {
    fn enter(&self, cwd: &Path) -> Result<()> {
        // Root needs no user namespace, and in one would lose its hold on other users' files.
        if unshare(UnshareFlags::NEWNS).is_err() {
            become_own_admin(UnshareFlags::NEWNS).map_err(|cause| refusal("create a user namespace", cause))?;
        }
        let private = MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC;
        mount::mount_change("/", private).map_err(|cause| refusal("keep mounts private", cause.into()))?;
        self.mount().map_err(|cause| refusal("mount OverlayFS", cause))?;
        // The old working directory is still the real one, under the mount.
        process::chdir(cwd).context(|| format!("cannot enter {} in the sandbox", Name::from(cwd)))?;
        drop_admin().context(|| "cannot give up the right to unmount")
    }

    fn mount(&self) -> io::Result<()> {
        // Going through descriptors spares escaping the commas and colons of a path.
        let open = |dir| rustix::fs::open(dir, OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty());
        let dirs = [open(&self.lower)?, open(&self.upper)?, open(&self.work)?];
        let [lower, upper, work] = dirs.each_ref().map(|dir| format!("/proc/self/fd/{}", dir.as_raw_fd()));
        // The layer must hold whole files and plain directories, whatever the kernel's defaults.
        // Without `volatile`, the end of each run would sync the layer's whole file system.
        let options =
            format!("lowerdir={lower},upperdir={upper},workdir={work},userxattr,index=off,metacopy=off,volatile");
        Ok(mount::mount(&self.source, &self.lower, "overlay", MountFlags::empty(), &*CString::new(options)?)?)
    }
}

fn unshare(flags: UnshareFlags) -> io::Result<()> {
    // SAFETY: only unsharing the descriptor table is unsafe, and no caller asks for that.
    Ok(unsafe { task::unshare_unsafe(flags) }?)
}

/// Enters a user namespace in which we are who we were, with every capability until the next `exec`.
fn become_own_admin(also: UnshareFlags) -> io::Result<()> {
    let uid = process::geteuid().as_raw();
    let gid = process::getegid().as_raw();
    unshare(UnshareFlags::NEWUSER | also)?;
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{uid} {uid} 1"))?;
    fs::write("/proc/self/gid_map", format!("{gid} {gid} 1"))
}

/// Sees to it that no program run from here on can mount or unmount, even as root.
fn drop_admin() -> rustix::io::Result<()> {
    task::remove_capability_from_bounding_set(CapabilitySet::SYS_ADMIN)?;
    let mut sets = task::capabilities(None)?;
    sets.inheritable.remove(CapabilitySet::SYS_ADMIN);
    task::set_capabilities(None, sets)
}

/// Lets this process read and write the user's own files whatever their modes, which a command
/// may have set to anything. Call it before starting any thread.
pub fn override_modes() {
    if !process::geteuid().is_root() {
        let _ = become_own_admin(UnshareFlags::empty());
    }
}

/// A kernel setting that can forbid user namespaces.
struct Setting {
    file: &'static str,
    /// The value with which it does.
    forbidding: &'static str,
    advice: &'static str,
}

const SETTINGS: [Setting; 3] = [
    Setting {
        file: "/proc/sys/kernel/apparmor_restrict_unprivileged_userns",
        forbidding: "1",
        advice: "Ubuntu's AppArmor restriction on user namespaces is on: give oops-run a profile as oops-run(1) shows, \
                 or `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`",
    },
    Setting {
        file: "/proc/sys/kernel/unprivileged_userns_clone",
        forbidding: "0",
        advice: "allow them with `sudo sysctl kernel.unprivileged_userns_clone=1`",
    },
    Setting {
        file: "/proc/sys/user/max_user_namespaces",
        forbidding: "0",
        advice: "allow them with `sudo sysctl user.max_user_namespaces=10000`",
    },
];

/// The advice for the first setting that forbids user namespaces here.
fn advice_on_settings() -> Option<&'static str> {
    let forbids =
        |setting: &&Setting| fs::read_to_string(setting.file).is_ok_and(|text| text.trim() == setting.forbidding);
    SETTINGS.iter().find(forbids).map(|setting| setting.advice)
}

fn refusal(doing: &str, cause: io::Error) -> Error {
    let advice = match cause.kind() {
        io::ErrorKind::PermissionDenied | io::ErrorKind::StorageFull => advice_on_settings().unwrap_or(
            "a container or a security policy forbids it (Ubuntu's AppArmor restriction, Docker's default seccomp profile)",
        ),
        _ => "it takes Linux 5.11 or later, and OOPS_DIR on a local file system that is not itself an overlay",
    };
    Error::new(format!("cannot {doing}: {cause}; {advice}"))
}

/// The processes that are still in the sandbox after waiting for them, as `PID (NAME)`.
pub fn occupants(sandbox: &Sandbox, patience: Duration) -> Vec<String> {
    let our_mount = format!(" - overlay {} ", source(sandbox));
    let started = Instant::now();
    let occupant = |process: fs::DirEntry| {
        let pid: u32 = process.file_name().to_str()?.parse().ok()?;
        let read =
            |file| fs::read(process.path().join(file)).ok().map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        if !read("mountinfo")?.contains(&our_mount) {
            return None;
        }
        Some(format!("{pid} ({})", term::one_line(&read("comm")?)))
    };
    loop {
        let found: Vec<_> = fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(occupant).collect();
        if found.is_empty() || started.elapsed() >= patience {
            return found;
        }
        thread::sleep(Duration::from_millis(20));
    }
}
