//! The `clone` backend: the command writes the real files, and a copy that shares their blocks
//! waits to be put back.

use std::{
    os::unix::fs::{DirBuilderExt, MetadataExt},
    path::{Path, PathBuf},
};

use fs_err as fs;
use jiff::Timestamp;
use oops_common::{Error, Result, home, name::Name, record::PathNote, term::Progress};
use rustix::fs::Mode;

use super::Diff;
use crate::unix::{
    baseline::Baseline,
    files::{self, Copying, Pair, Replay, Shape, Tree},
    sandbox::Sandbox,
};

/// The link in a sandbox's directory to a clone that is kept on another volume.
const AWAY: &str = "away";
/// How the name of such a place begins. The sandbox's key follows.
const PREFIX: &str = ".oops-clone-";

/// The place on another volume that a sandbox's directory links to, trashed or not. A link to
/// anything but a directory of ours that is named after this very sandbox is not followed.
pub fn kept_away(store: &Path) -> Option<PathBuf> {
    let key = store.file_name()?.to_str()?.split('.').next()?;
    let place = std::fs::read_link(store.join(AWAY)).ok().filter(|place| place.is_absolute())?;
    let named = place.file_name()?.to_str()?.strip_prefix(PREFIX)?.split('-').next()? == key;
    let meta = place.symlink_metadata().ok()?;
    (named && meta.is_dir() && meta.uid() == rustix::process::geteuid().as_raw()).then_some(place)
}

fn top(sandbox: &Sandbox) -> PathBuf {
    kept_away(&sandbox.store).unwrap_or_else(|| sandbox.store.clone()).join("clone")
}

/// Finds the clone a place on the directory's own volume: with the sandbox if that is there, or
/// else as high up as the user may write, outside every repository.
fn make_room(sandbox: &Sandbox) -> Result<()> {
    let volume = files::volume(&sandbox.dir)?;
    let on_volume = |dir: &&Path| files::volume(dir).is_ok_and(|other| other == volume);
    if on_volume(&&*sandbox.store) {
        return Ok(());
    }
    let above: Vec<&Path> = sandbox.dir.ancestors().skip(1).take_while(on_volume).collect();
    let is_project = |dir: &Path| dir.join(".git").exists() && Some(dir) != home::home_dir().as_deref();
    let name = format!("{PREFIX}{}-{}", sandbox.key, Timestamp::now().as_nanosecond());
    for place in above.iter().rev().filter(|dir| !dir.ancestors().any(is_project)).map(|dir| dir.join(&name)) {
        // The link comes first, so that a kill leaves nothing that nobody knows of.
        fs::os::unix::fs::symlink(&place, sandbox.store.join(AWAY))?;
        if std::fs::DirBuilder::new().mode(0o700).create(place).is_ok() {
            return Ok(());
        }
        fs::remove_file(sandbox.store.join(AWAY))?;
    }
    Err(Error::new("the project's volume has no place for a clone outside the project; set OOPS_DIR to one"))
}

/// Clones the directory, all of it or not at all.
pub fn create(sandbox: &Sandbox) -> Result<()> {
    make_room(sandbox)?;
    let top = top(sandbox);
    if !top.parent().map_or(Ok(false), files::can_reflink)? {
        return Err(Error::new("this file system cannot share blocks between files; it takes APFS, btrfs or XFS"));
    }
    let (mut clone, mut real) = (Tree::new(&top), Tree::new(&sandbox.dir));
    let pairs = files::walk(&mut clone, &mut real, Shape::Whole)?;
    let refuse = |path: &Name, cause: &str| Err(Error::new(format!("cannot clone {}: {cause}", files::shown(path))));
    if let Some(dir) = super::sealed(&pairs).first() {
        return refuse(dir, "it may not be read");
    }
    // From here on any write shows in a stamp, also one made while the file is being cloned.
    files::outlast_tick(pairs.iter().filter_map(|pair| pair.new.as_ref()));
    let baseline = Baseline::of(pairs.iter().filter_map(|pair| Some((&pair.path, pair.new?))));
    let changes = files::changes(pairs, &mut clone, &mut real)?;
    let failures = Replay::new(&mut real, &mut clone, Copying::Reflink).apply(&changes, &Progress::start("Cloning"));
    if let Some(failure) = failures.first() {
        return refuse(&failure.path(), &failure.reason);
    }
    sandbox.save_baseline(&baseline)?;
    Ok(files::sync(&top)?)
}

/// The clone. Without one there is nothing to compare with: an empty tree would mean "delete all".
fn open(sandbox: &Sandbox) -> Result<Tree> {
    let mut clone = Tree::new(&top(sandbox));
    if !clone.stat(b"")?.is_some_and(|top| top.is_dir()) {
        return Err(Error::new(format!(
            "the sandbox of {} has lost its copy of the files; `oops-run --discard --overwrite` closes it and leaves them as they are",
            sandbox.name()
        )));
    }
    Ok(clone)
}

/// Refuses a sandbox whose clone is gone.
pub fn require(sandbox: &Sandbox) -> Result<()> {
    open(sandbox).map(drop)
}

fn compare(sandbox: &Sandbox, mut old: Tree, mut new: Tree, real: fn(&Pair) -> Option<files::Entry>) -> Result<Diff> {
    let (baseline, mut pairs) =
        (sandbox.baseline().unwrap_or_default(), files::walk(&mut old, &mut new, Shape::Whole)?);
    let sealed = super::sealed(&pairs);
    pairs.retain(|pair| !baseline.vouches_for(&pair.path, real(pair)));
    let changes = files::changes(pairs, &mut old, &mut new)?;
    Ok(Diff { old, new, changes, conflicts: Vec::new(), sealed })
}

/// How the real files differ from the clone.
pub fn diff(sandbox: &Sandbox) -> Result<Diff> {
    compare(sandbox, open(sandbox)?, Tree::new(&sandbox.dir), |pair| pair.new)
}

/// What putting the clone back takes. Directories that the command has locked are opened up.
pub fn way_back(sandbox: &Sandbox) -> Result<Diff> {
    if let Some(parent) = sandbox.dir.parent() {
        fs::create_dir_all(parent)?;
    }
    loop {
        let mut diff = compare(sandbox, Tree::new(&sandbox.dir), open(sandbox)?, |pair| pair.old)?;
        let mut unlock = |dir: &&Name| {
            let locked = diff.old.stat(dir).ok().flatten().filter(|dir| dir.is_dir() && !dir.mode.contains(Mode::RWXU));
            locked.is_some_and(|locked| diff.old.chmod(dir, locked.mode | Mode::RWXU).is_ok())
        };
        if diff.sealed.iter().filter(&mut unlock).count() == 0 {
            return Ok(diff);
        }
    }
}

/// Copies real changes into the clone, so that a discard keeps them.
pub fn keep(sandbox: &Sandbox, diff: &mut Diff) -> Result<Vec<PathNote>> {
    let mut baseline = sandbox.baseline().unwrap_or_default();
    diff.changes.iter().for_each(|change| baseline.forget(&change.path));
    sandbox.save_baseline(&baseline)?;
    Replay::tidy(&mut diff.old, diff.changes.iter().map(|change| &change.path));
    let failures =
        Replay::new(&mut diff.new, &mut diff.old, Copying::Any).apply(&diff.changes, &Progress::start("Committing"));
    files::sync(&top(sandbox))?;
    Ok(failures)
}
