//! The `overlay` backend: the command's writes land in a layer, and the real files stay as they are.

use std::{
    fs::File,
    os::unix::fs::{MetadataExt, chown},
};

use fs_err as fs;
use jiff::Timestamp;
use oops_common::{Context, Error, Result, name::Name, term::Progress};
use oops_store::key;
use rustix::fs::{XattrFlags, setxattr};

use super::namespace;
use crate::unix::{
    baseline::{Baseline, Resolution},
    diff::{Diff, unreadable_dirs},
    files::{self, Change, Copying, Pair, Replay, Shape, Tree},
    sandbox::{PATIENCE, Sandbox},
    selection::Selection,
    state::State,
    tell::tell,
    trash,
};

/// Makes an empty layer.
pub fn create(sandbox: &Sandbox) -> Result<()> {
    namespace::require_support()?;
    // Without extended attributes, OverlayFS does mount, and then fails when a directory is replaced.
    setxattr(&sandbox.own_dir, "user.oops", b"", XattrFlags::empty()).context(|| {
        format!(
            "{} takes no extended attributes (set OOPS_DIR to a place on a local disk)",
            Name::from(&*sandbox.own_dir)
        )
    })?;
    // The top of the layer is what the command sees as the directory itself.
    let real = fs::metadata(&sandbox.dir)?;
    let layer = sandbox.layer();
    fs::create_dir(&layer)?;
    let user = rustix::process::geteuid();
    let group = rustix::process::getegid();
    if user.is_root() {
        let _ = chown(&layer, Some(real.uid()), Some(real.gid()));
    } else if real.uid() != user.as_raw() || real.gid() != group.as_raw() {
        tell(
            "files of another owner or group cannot be written under overlay (\"Value too large\"), and this directory is one",
        );
    }
    // A default ACL decides the modes of new files.
    if let (Ok(from), Ok(to)) = (File::open(&sandbox.dir), File::open(&layer)) {
        files::copy_attributes(&from, &to);
    }
    Ok(fs::set_permissions(&layer, real.permissions())?)
}

/// The real files, and the layer.
fn trees(sandbox: &Sandbox) -> (Tree, Tree) {
    (Tree::new(&sandbox.dir), Tree::new(&sandbox.layer()))
}

/// The baseline, brought up to date if a run has not been accounted for.
pub fn baseline(sandbox: &Sandbox, state: &State) -> Result<Baseline> {
    match (sandbox.baseline(), state.unsettled_since) {
        (Some(baseline), None) => Ok(baseline),
        (Some(baseline), Some(since)) => advance(sandbox, &baseline, since),
        (None, _) => advance(sandbox, &Baseline::default(), state.created),
    }
}

/// The baseline after the runs that began at `since`.
fn advance(sandbox: &Sandbox, baseline: &Baseline, since: Timestamp) -> Result<Baseline> {
    let (mut real, mut layer) = trees(sandbox);
    let pairs = files::walk(&mut real, &mut layer, Shape::Layer)?;
    files::wait_for_next_tick(pairs.iter().filter_map(|pair| pair.old.as_ref()));
    let during = since.as_nanosecond()..=Timestamp::now().as_nanosecond();
    baseline.after(&pairs, during, |pair| files::same_content(pair, &mut real, &mut layer))
}

/// What the layer changes, leaving out what only the real files have changed since.
pub fn diff(sandbox: &Sandbox, state: &State, baseline: &Baseline) -> Result<Diff> {
    let (mut old, mut new) = trees(sandbox);
    let pairs = files::walk(&mut old, &mut new, Shape::Layer)?;
    let unreadable = unreadable_dirs(&pairs);
    let all = files::changes(pairs, &mut old, &mut new)?;
    let begun = state.begun_span().map(|span| Selection { paths: span.selection.clone() });
    let resolutions = baseline.judge(&all, |change| begun.as_ref().is_some_and(|begun| begun.needs(change)));
    let mut changes = Vec::new();
    let mut conflicts = Vec::new();
    for (change, resolution) in all.into_iter().zip(resolutions) {
        match resolution {
            Resolution::Skip => continue,
            Resolution::Conflict => conflicts.push(change.path.clone()),
            Resolution::Apply => {}
        }
        changes.push(change);
    }
    Ok(Diff { old, new, changes, conflicts, unreadable })
}

/// Takes committed changes out of the sandbox, so that later runs see the real files there.
pub fn release(sandbox: &Sandbox, mut baseline: Baseline, committed: &[Change], selection: &Selection) -> Result<()> {
    let (mut real, mut layer) = trees(sandbox);
    for change in committed {
        baseline.copied(&change.path, real.stat(&change.path)?, change.new);
    }
    sandbox.save_baseline(&baseline)?;
    let pairs = files::walk(&mut real, &mut layer, Shape::Layer)?;
    let hides = |dir: &[u8]| pairs.binary_search_by(|pair: &Pair| pair.path[..].cmp(dir)).is_ok_and(|n| pairs[n].hides);
    // Inside a replaced directory the layer's copy has to stay, or the path would read as deleted.
    for path in selection.paths.iter().filter(|path| !path.is_empty() && !key::ancestors(path).any(hides)) {
        if layer.stat(path)?.is_some() {
            trash::throw(&sandbox.own_dir, &layer.absolute(path).to_path())?;
        }
    }
    sandbox.empty_trash_soon();
    sandbox.save_baseline(&advance(sandbox, &baseline, Timestamp::now())?)
}

/// Renews the layer's mere copies of files that have changed outside since, so that the next run does not read the old
/// ones. They are not just dropped: OverlayFS would confuse the real file with any other copy that it has made of it.
pub fn refresh(sandbox: &Sandbox, state: &State) -> Result<()> {
    let Some(mut baseline) = sandbox.baseline() else { return Ok(()) };
    if state.unsettled_since.is_some() {
        return Ok(());
    }
    let (mut real, mut layer) = trees(sandbox);
    let mut pairs = files::walk(&mut real, &mut layer, Shape::Layer)?;
    pairs.retain(|pair| !files::is_dir(pair.old) && baseline.is_stale_copy(pair));
    if pairs.is_empty() {
        return Ok(());
    }
    let progress = Progress::start("Copying");
    for pair in pairs {
        // This goes the other way round: from the real files into the layer.
        let change =
            Change { path: pair.path.clone(), old: pair.new, new: pair.old, same_content: false, visible: true };
        let failures = Replay::new(&mut real, &mut layer, Copying::Any).apply(&[change], &progress);
        if failures.is_empty() {
            baseline.copied(&pair.path, pair.old, layer.stat(&pair.path)?);
        }
    }
    sandbox.save_baseline(&baseline)
}

/// Refuses to go on while something that a command left behind can still write to the layer.
pub fn require_idle(sandbox: &Sandbox, state: &State) -> Result<()> {
    if state.unsettled_since.is_none() {
        return Ok(());
    }
    let left = namespace::occupants(sandbox, PATIENCE);
    if left.is_empty() {
        return Ok(());
    }
    Err(Error::new(format!("still running in the sandbox: {}\nStop that first, or wait for it.", left.join(", "))))
}

/// Removes the temporary file of a commit that was killed.
pub fn remove_temporaries(sandbox: &Sandbox) -> Result<()> {
    let (mut real, mut layer) = trees(sandbox);
    let pairs = files::walk(&mut real, &mut layer, Shape::Layer)?;
    Replay::remove_temporaries(&mut real, pairs.iter().map(|pair| &pair.path));
    Ok(())
}
