//! The `clone` backend: the command writes the real files, and a copy that shares their blocks
//! waits to be put back.

use std::{
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use fs_err as fs;
use jiff::Timestamp;
use oops_common::{Error, Result, home, name::Name, record::PathNote, term::Progress};
use rustix::fs::Mode;

use crate::unix::{
    baseline::Baseline,
    diff::{Diff, unreadable_dirs},
    files::{self, Copying, FileInfo, Pair, Replay, Shape, Tree},
    layout::{AWAY, AWAY_PREFIX, kept_away},
    sandbox::Sandbox,
};

/// Where a sandbox's clone is.
fn top(sandbox: &Sandbox) -> PathBuf {
    kept_away(&sandbox.own_dir).unwrap_or_else(|| sandbox.own_dir.clone()).join("clone")
}

/// Finds the clone a place on the directory's own volume: with the sandbox if that is there, or
/// else as high up as the user may write, outside every repository.
fn find_place(sandbox: &Sandbox) -> Result<()> {
    let volume = files::volume(&sandbox.dir)?;
    let on_volume = |dir: &Path| files::volume(dir).is_ok_and(|other| other == volume);
    if on_volume(&sandbox.own_dir) {
        return Ok(());
    }
    let above: Vec<&Path> = sandbox.dir.ancestors().skip(1).take_while(|dir| on_volume(dir)).collect();
    let is_project = |dir: &Path| dir.join(".git").exists() && Some(dir) != home::home_dir().as_deref();
    let name = format!("{AWAY_PREFIX}{}-{}", sandbox.hash, Timestamp::now().as_nanosecond());
    for place in above.iter().rev().filter(|dir| !dir.ancestors().any(is_project)).map(|dir| dir.join(&name)) {
        // The link comes first, so that a kill leaves nothing that nobody knows of.
        fs::os::unix::fs::symlink(&place, sandbox.own_dir.join(AWAY))?;
        if std::fs::DirBuilder::new().mode(0o700).create(place).is_ok() {
            return Ok(());
        }
        fs::remove_file(sandbox.own_dir.join(AWAY))?;
    }
    Err(Error::new("the project's volume has no place for a clone outside the project; set OOPS_DIR to one"))
}

/// Clones the directory, all of it or not at all.
pub fn create(sandbox: &Sandbox) -> Result<()> {
    find_place(sandbox)?;
    let top = top(sandbox);
    let can_reflink = match top.parent() {
        Some(place) => files::can_reflink(place)?,
        None => false,
    };
    if !can_reflink {
        return Err(Error::new("this file system cannot share blocks between files; it takes APFS, btrfs or XFS"));
    }
    let mut clone = Tree::new(&top);
    let mut real = Tree::new(&sandbox.dir);
    let pairs = files::walk(&mut clone, &mut real, Shape::Whole)?;
    let refuse = |path: &Name, cause: &str| Err(Error::new(format!("cannot clone {}: {cause}", files::shown(path))));
    if let Some(dir) = unreadable_dirs(&pairs).first() {
        return refuse(dir, "it may not be read");
    }
    // From here on any write shows in a stamp, also one made while the file is being cloned.
    files::wait_for_next_tick(pairs.iter().filter_map(|pair| pair.new.as_ref()));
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
    if !files::is_dir(clone.stat(b"")?) {
        return Err(Error::new(format!(
            "the sandbox of {} has lost its copy of the files; `oops-run --discard --overwrite` closes it and leaves them as they are",
            sandbox.name()
        )));
    }
    Ok(clone)
}

/// Refuses a sandbox whose clone is gone.
pub fn require(sandbox: &Sandbox) -> Result<()> {
    open(sandbox)?;
    Ok(())
}

/// Compares the clone and the real files, either way round. `real` picks the real side of a pair.
fn compare(sandbox: &Sandbox, mut old: Tree, mut new: Tree, real: fn(&Pair) -> Option<FileInfo>) -> Result<Diff> {
    let baseline = sandbox.baseline().unwrap_or_default();
    let mut pairs = files::walk(&mut old, &mut new, Shape::Whole)?;
    let unreadable = unreadable_dirs(&pairs);
    pairs.retain(|pair| !baseline.vouches_for(&pair.path, real(pair)));
    let changes = files::changes(pairs, &mut old, &mut new)?;
    Ok(Diff { old, new, changes, conflicts: Vec::new(), unreadable })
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
        let mut has_opened_one = false;
        for dir in &diff.unreadable {
            if let Ok(Some(info)) = diff.old.stat(dir)
                && info.is_dir()
                && !info.mode.contains(Mode::RWXU)
            {
                has_opened_one |= diff.old.chmod(dir, info.mode | Mode::RWXU).is_ok();
            }
        }
        // One that has just been opened up may hold more that are locked.
        if !has_opened_one {
            return Ok(diff);
        }
    }
}

/// Copies real changes into the clone, so that a discard keeps them.
pub fn keep(sandbox: &Sandbox, diff: &mut Diff) -> Result<Vec<PathNote>> {
    let mut baseline = sandbox.baseline().unwrap_or_default();
    for change in &diff.changes {
        baseline.forget(&change.path);
    }
    sandbox.save_baseline(&baseline)?;
    Replay::remove_temporaries(&mut diff.old, diff.changes.iter().map(|change| &change.path));
    let failures =
        Replay::new(&mut diff.new, &mut diff.old, Copying::Any).apply(&diff.changes, &Progress::start("Committing"));
    files::sync(&top(sandbox))?;
    Ok(failures)
}
