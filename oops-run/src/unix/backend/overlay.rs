//! The `overlay` backend: the command's writes land in a layer, and the real files stay as they are.

use std::{
    fs::File,
    os::unix::fs::{MetadataExt, chown},
};

use fs_err as fs;
use jiff::Timestamp;
use oops_common::{Context, Error, Result, name::Name, term::Progress};
use rustix::fs::{XattrFlags, setxattr};

use super::{Diff, Selection, namespace};
use crate::unix::{
    baseline::{Baseline, Verdict},
    files::{self, Change, Copying, Pair, Replay, Shape, Tree, ancestors},
    sandbox::{Sandbox, State},
    tell, trash,
};

/// Makes an empty layer.
pub fn create(sandbox: &Sandbox) -> Result<()> {
    namespace::require_support()?;
    // Without these OverlayFS mounts, and then fails when a directory is replaced.
    setxattr(&sandbox.store, "user.oops", b"", XattrFlags::empty()).context(|| {
        format!(
            "{} takes no extended attributes (set OOPS_DIR to a place on a local disk)",
            Name::from(&*sandbox.store)
        )
    })?;
    // The top of the layer is what the command sees as the directory itself.
    let (real, layer) = (fs::metadata(&sandbox.dir)?, sandbox.layer());
    fs::create_dir(&layer)?;
    let (user, group) = (rustix::process::geteuid(), rustix::process::getegid());
    if user.is_root() {
        let _ = chown(&layer, Some(real.uid()), Some(real.gid()));
    } else if (real.uid(), real.gid()) != (user.as_raw(), group.as_raw()) {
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

fn trees(sandbox: &Sandbox) -> (Tree, Tree) {
    (Tree::new(&sandbox.dir), Tree::new(&sandbox.layer()))
}

/// The baseline, brought up to date if a run has not been accounted for.
pub fn baseline(sandbox: &Sandbox, state: &State) -> Result<Baseline> {
    match (sandbox.baseline(), state.unsettled) {
        (Some(baseline), None) => Ok(baseline),
        (Some(baseline), Some(since)) => advance(sandbox, &baseline, since),
        (None, _) => advance(sandbox, &Baseline::default(), state.created),
    }
}

fn advance(sandbox: &Sandbox, baseline: &Baseline, since: Timestamp) -> Result<Baseline> {
    let (mut real, mut layer) = trees(sandbox);
    let pairs = files::walk(&mut real, &mut layer, Shape::Layer)?;
    files::outlast_tick(pairs.iter().filter_map(|pair| pair.old.as_ref()));
    let during = since.as_nanosecond()..=Timestamp::now().as_nanosecond();
    baseline.after(&pairs, during, |pair| files::same_content(pair, &mut real, &mut layer))
}

/// What the layer changes, leaving out what only the real files have changed since.
pub fn diff(sandbox: &Sandbox, state: &State, baseline: &Baseline) -> Result<Diff> {
    let (mut old, mut new) = trees(sandbox);
    let pairs = files::walk(&mut old, &mut new, Shape::Layer)?;
    let sealed = super::sealed(&pairs);
    let all = files::changes(pairs, &mut old, &mut new)?;
    let begun = state.span.as_ref().filter(|span| span.answered).map(|span| Selection(span.selection.clone()));
    let verdicts = baseline.judge(&all, |change| begun.as_ref().is_some_and(|begun| begun.needs(change)));
    let (mut changes, mut conflicts) = (Vec::new(), Vec::new());
    for (change, verdict) in all.into_iter().zip(verdicts).filter(|(_, verdict)| *verdict != Verdict::Skip) {
        conflicts.extend((verdict == Verdict::Conflict).then(|| change.path.clone()));
        changes.push(change);
    }
    Ok(Diff { old, new, changes, conflicts, sealed })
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
    for path in selection.0.iter().filter(|path| !path.is_empty() && !ancestors(path).any(hides)) {
        if layer.stat(path)?.is_some() {
            trash::throw(&sandbox.store, &layer.absolute(path).to_path())?;
        }
    }
    sandbox.store.parent().map(trash::empty_soon);
    sandbox.save_baseline(&advance(sandbox, &baseline, Timestamp::now())?)
}

/// Renews the layer's mere copies of files that have changed outside since, so that the next run does not read the old
/// ones. They are not just dropped: OverlayFS would confuse the real file with any other copy that it has made of it.
pub fn refresh(sandbox: &Sandbox, state: &State) -> Result<()> {
    let Some(mut baseline) = sandbox.baseline().filter(|_| state.unsettled.is_none()) else { return Ok(()) };
    let (mut real, mut layer) = trees(sandbox);
    let mut pairs = files::walk(&mut real, &mut layer, Shape::Layer)?;
    pairs.retain(|pair| pair.old.is_none_or(|real| !real.is_dir()) && baseline.is_stale_copy(pair));
    if pairs.is_empty() {
        return Ok(());
    }
    let progress = Progress::start("Copying");
    for pair in pairs {
        let change =
            [Change { path: pair.path.clone(), old: pair.new, new: pair.old, same_content: false, visible: true }];
        if Replay::new(&mut real, &mut layer, Copying::Any).apply(&change, &progress).is_empty() {
            baseline.copied(&pair.path, pair.old, layer.stat(&pair.path)?);
        }
    }
    sandbox.save_baseline(&baseline)
}

/// Refuses to go on while something that a command left behind can still write to the layer.
pub fn require_idle(sandbox: &Sandbox, state: &State) -> Result<()> {
    match state.unsettled.map(|_| namespace::occupants(sandbox, crate::unix::sandbox::PATIENCE)) {
        Some(left) if !left.is_empty() => Err(Error::new(format!(
            "still running in the sandbox: {}\nStop that first, or wait for it.",
            left.join(", ")
        ))),
        _ => Ok(()),
    }
}

/// Removes the temporary file of a commit that was killed.
pub fn tidy(sandbox: &Sandbox) -> Result<()> {
    let (mut real, mut layer) = trees(sandbox);
    let pairs = files::walk(&mut real, &mut layer, Shape::Layer)?;
    Replay::tidy(&mut real, pairs.iter().map(|pair| &pair.path));
    Ok(())
}
